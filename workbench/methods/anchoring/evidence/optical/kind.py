"""The `EvidenceKind` of optical consensus maps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.maps.model import Map
from workbench.methods.anchoring.evidence.contig_sets import ContigSet, is_keyed_digest
from workbench.methods.anchoring.evidence.interface import (
    EvidenceKind,
    EvidenceSource,
    LinkingContext,
    LinkingResult,
)
from workbench.methods.anchoring.evidence.notes import describe_matches
from workbench.methods.anchoring.model.links import EvidenceLinks
from workbench.methods.anchoring.settings import AnchorSettings
from workbench.methods.optical.datasets import ReferenceMaps, SiteMaps

ADVICE = "Is the enzyme right?"
NO_SITES_REASON = "an optical map needs the contigs as FASTA or CMAP, not only their lengths"
MIN_DIGEST_FRACTION = 0.9  # of a CMAP's lengths equal to a contig's, for it to be their digest


class OpticalEvidenceKind(EvidenceKind):
    """Its sources are optical assemblies and imported CMAP files."""

    name = "optical"
    group_noun = "map"

    def find_map_source(
        self, map: Map, datasets: Sequence[Dataset], contigs: ContigSet
    ) -> EvidenceSource | None:
        if map.method != "optical" or map.provenance.recipe != "assemble" or contigs.map:
            return None
        return _exclude_without_sites(self.create_map_source(map, datasets), contigs)

    def find_dataset_source(self, dataset: Dataset, contigs: ContigSet) -> EvidenceSource | None:
        if not isinstance(dataset, ReferenceMaps) or contigs.map or dataset is contigs.digests:
            return None
        source = EvidenceSource(dataset.name, self, dataset.summary(), (dataset,))
        equal_fraction = np.isin(dataset.lengths.round(), contigs.lengths).mean()
        if is_keyed_digest(dataset) or equal_fraction > MIN_DIGEST_FRACTION:
            return replace(source, weight=0, exclusion_reason="it is a digest of sequence")
        return _exclude_without_sites(source, contigs)

    def validate_source(
        self, source: EvidenceSource, contigs: ContigSet, settings: AnchorSettings
    ) -> None:
        if contigs.sequences:
            _get_enzyme(source, settings)
        elif contigs.digests is None:
            raise WorkbenchError(f"{source.name} cannot be used: {NO_SITES_REASON}.")

    def link_sources(
        self, sources: Sequence[EvidenceSource], context: LinkingContext
    ) -> LinkingResult:
        links, notes = [], []
        for source in sources:
            first, *others = _link_source(source, context)
            links += [first, *others]
            notes.append(describe_matches(first, ADVICE))
            if count := sum(len(part.groups) for part in others):
                notes.append(
                    f"{source.name}: {count:,} of its maps repeat the locus of a longer one, and "
                    "are used as a further haplotype."
                )
        return LinkingResult(links, notes)


def _exclude_without_sites(source: EvidenceSource, contigs: ContigSet) -> EvidenceSource:
    if contigs.sequences or contigs.digests:
        return source
    return replace(source, weight=0, exclusion_reason=NO_SITES_REASON)


def _link_source(source: EvidenceSource, context: LinkingContext) -> list[EvidenceLinks]:
    from workbench.methods.anchoring.evidence.optical.linking import link_optical_map

    source.kind.validate_source(source, context.contigs, context.settings)
    job = context.job
    job.report_progress(f"Linking the contigs to {source.name}")
    digests = _digest_contigs(source, context)
    maps = _get_consensus_maps(source, job)
    return link_optical_map(digests, maps, source.to_source_map(), context.genetic_links, job)


def _get_site_maps(source: EvidenceSource) -> SiteMaps:
    """Return the imported consensus maps, or the molecules of an assembly."""
    assert isinstance(source.datasets[0], SiteMaps)
    return source.datasets[0]


def _get_enzyme(source: EvidenceSource, settings: AnchorSettings) -> str:
    if enzyme := _get_site_maps(source).enzyme or settings.enzyme:
        return enzyme
    raise WorkbenchError(
        f"{source.name} does not name its enzyme. Give the optical enzyme (--enzyme), such as "
        "BspQI or DLE-1."
    )


def _get_consensus_maps(source: EvidenceSource, job: Job) -> SiteMaps:
    if source.map is None:
        return _get_site_maps(source)
    from workbench.methods.optical.curation.curated_assembly import CuratedAssembly

    contigs = CuratedAssembly(source.map, source.datasets).get_contigs(source.map, job)
    return contigs.replace(enzyme=_get_site_maps(source).enzyme)


def _digest_contigs(source: EvidenceSource, context: LinkingContext) -> SiteMaps:
    from workbench.methods.optical.io.digestion import digest_sequences

    contigs = context.contigs
    if contigs.digests is not None:
        return contigs.digests
    assert contigs.sequences is not None
    silent_job = Job(listener=lambda _: context.job.raise_if_cancelled())
    enzyme = _get_enzyme(source, context.settings)
    return digest_sequences(contigs.sequences.iter_records(), enzyme, silent_job)
