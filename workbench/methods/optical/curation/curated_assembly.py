"""The contigs and variants of an assembly, updated for the curator's edits."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.errors import WorkbenchError
from workbench.maps.model import Map
from workbench.methods.optical.aligner.results import concatenate_alignments
from workbench.methods.optical.alignment.placements import index_alignments_by_row
from workbench.methods.optical.assembly.contigs import ConsensusContigs, concatenate_contigs
from workbench.methods.optical.assembly.join_support import JoinSupport
from workbench.methods.optical.assembly.molecule_mapper import MoleculeMapper
from workbench.methods.optical.assembly.pileup import Pileup
from workbench.methods.optical.assembly.placements import build_placements
from workbench.methods.optical.assembly.reference_alignment import align_to_reference
from workbench.methods.optical.assembly.result import OpticalAssemblyResult
from workbench.methods.optical.assembly.variant_calling import AssemblyVariantCaller
from workbench.methods.optical.curation.redrafting import (
    build_members,
    find_member_rows,
    rebuild_consensus,
)
from workbench.methods.optical.datasets import ReferenceMaps, split_site_maps
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.preprocessing.filters import find_rejection_reasons
from workbench.methods.optical.preprocessing.inputs import combine_molecules, combine_references
from workbench.methods.optical.variants.calling import (
    remap_molecules,
    sort_variants,
)
from workbench.methods.optical.variants.comparison import ReferenceComparison
from workbench.methods.optical.variants.records import Variant
from workbench.methods.optical.variants.sites import SiteVariantCaller


class GroupConsensus:
    """The consensus of one group, in the group's coordinates."""

    def __init__(self, pileup: Pileup, rows: IntArray, noise: OpticalNoiseModel) -> None:
        self.pileup = pileup
        self.contig = pileup.contigs
        self.noise = noise
        self.rows = rows  # the placement row of each alignment

    @cached_property
    def join_support(self) -> JoinSupport:
        return JoinSupport(self.pileup, self.noise)


class VariantCalls(NamedTuple):
    comparison: ReferenceComparison
    variants: tuple[Variant, ...]


class CuratedAssembly:
    """Caches the results by group revision. Thread-safe."""

    def __init__(self, map: Map, datasets: Sequence[Dataset]) -> None:
        self.result = result = map.get_model(OpticalAssemblyResult)
        self.noise = result.noise
        self.settings = result.settings
        molecule_sets, references = split_site_maps(datasets, result.molecule_sets)
        self.molecules = combine_molecules(molecule_sets, self.settings, map.items)
        self.reference = combine_references(references, self.settings) if references else None
        self.row_alignment = index_alignments_by_row(result.alignments, len(self.molecules))
        self.original_placements = build_placements(result, self.molecules)
        self._original_row_counts = np.bincount(
            self.original_placements.group + 1, minlength=len(result.contigs) + 1
        )[1:]
        self._consensus_cache: dict[int, tuple[int, GroupConsensus]] = {}
        self._variant_cache: tuple[object, VariantCalls] | None = None
        self._structural_variants = result.variants
        self._variant_lock = threading.Lock()

    @cached_property
    def _original_pileup(self) -> Pileup:
        return Pileup(self.result.alignments, self.molecules, self.result.contigs)

    def create_mapper(self, job: Job | None = None) -> MoleculeMapper:
        return MoleculeMapper(
            self.molecules.strip_metadata(), self.noise, job or Job(), self.result.margins
        )

    def get_consensus(self, map: Map, group: int) -> GroupConsensus:
        revision, consensus = self._consensus_cache.get(group, (-1, None))
        if consensus is None or revision != map.get_revision(group):
            consensus = self._compute_consensus(map, group)
            self._consensus_cache[group] = map.get_revision(group), consensus
        return consensus

    def _compute_consensus(self, map: Map, group: int) -> GroupConsensus:
        rows, current, original = map.rows(group), map.placements, self.original_placements
        origin = int(original.group[rows[0]]) if len(rows) else group
        unmoved = all(
            np.array_equal(getattr(current, name)[rows], getattr(original, name)[rows])
            for name in ("start", "strand")
        )
        if (
            unmoved
            and (original.group[rows] == origin).all()
            and len(rows) == self._original_row_counts[origin]
        ):
            rows = rows[np.argsort(self.row_alignment[rows])]
            alignments = self.result.alignments.select_rows(self.row_alignment[rows])
            alignments = alignments.replace(target=np.zeros_like(alignments.target))
            pileup = Pileup(alignments, self.molecules, self.result.contigs.select_maps([origin]))
            return GroupConsensus(pileup, rows, self.noise)
        members = build_members(current, rows, self.row_alignment[rows], self._original_pileup)
        depth = self.settings.end_depth
        pileup = rebuild_consensus(
            members, map.groups[group], self._original_pileup, self.create_mapper(), depth
        )
        return GroupConsensus(pileup, rows[find_member_rows(pileup, members)], self.noise)

    def get_all_consensus(self, map: Map, job: Job) -> list[GroupConsensus]:
        """Return the consensus of each group, in the order of `map.groups`."""
        map.get_rows_by_group()
        return job.map_blocks(
            "Working out the consensus", lambda key: self.get_consensus(map, key), list(map.groups)
        )

    def get_contigs(self, map: Map, job: Job) -> ConsensusContigs:
        """Return the contigs in the order of `map.groups`, with the groups' names."""
        empty = self.result.contigs.select_maps([])
        contigs = concatenate_contigs(
            empty, *(consensus.contig for consensus in self.get_all_consensus(map, job))
        )
        names = to_text_array([group.name for group in map.groups.values()])
        return contigs.replace(names=names, name=map.name, enzyme=self.molecules.enzyme)

    def build_pileup(self, map: Map, job: Job) -> Pileup:
        parts = [
            consensus.pileup.alignments.replace(
                target=consensus.pileup.alignments.target + np.int32(index)
            )
            for index, consensus in enumerate(self.get_all_consensus(map, job))
        ]
        alignments = concatenate_alignments(
            [self.result.alignments.select_rows(np.arange(0)), *parts]
        )
        alignments = alignments.select_rows(np.lexsort((-alignments.score, alignments.query)))
        return Pileup(alignments, self.molecules, self.get_contigs(map, job))

    def get_variants(self, map: Map, job: Job) -> VariantCalls:
        if self.reference is None:
            raise WorkbenchError("Variants need an assembly that was made with a reference.")
        cache_key = [(key, group.name, map.get_revision(key)) for key, group in map.groups.items()]
        with self._variant_lock:
            if not self._variant_cache or self._variant_cache[0] != cache_key:
                self._variant_cache = cache_key, self._locate_variants(map, self.reference, job)
            return self._variant_cache[1]

    def _locate_variants(self, map: Map, reference: ReferenceMaps, job: Job) -> VariantCalls:
        """Structural variants come from the molecules alone; changed sites need the consensus."""
        if self._structural_variants is None:
            used = np.flatnonzero(find_rejection_reasons(self.molecules, self.settings) == "")
            caller = AssemblyVariantCaller(
                self.molecules.select_maps(used), reference, self.noise, job
            )
            variants = caller.call_variants(self.settings.least_variant_kb, self.result.contigs)
            self._structural_variants = remap_molecules(variants, used)
        pileup = self.build_pileup(map, job)
        alignments = align_to_reference(reference, pileup.contigs, self.noise, job)
        comparison = ReferenceComparison(alignments, pileup.contigs, reference)
        located = [comparison.locate_variant(variant) for variant in self._structural_variants]
        if len(alignments):
            located += SiteVariantCaller(comparison, pileup, self.noise, located).call_variants()
        return VariantCalls(comparison, sort_variants(located, comparison.axis))
