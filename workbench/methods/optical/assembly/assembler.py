"""The iterative assembly: merge, align, extend and seed, refine, cut and trim until it converges.

A round processes only the active sites, those near an end or a change, and their molecules. When
rounds stop improving, a full round checks every join again.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job, Progress
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.results import LEFT, RIGHT, UNIQUENESS_THRESHOLD, Alignments
from workbench.methods.optical.assembly.consensus import (
    compute_site_statistics,
    merge_unresolved_sites,
    refine_consensus,
)
from workbench.methods.optical.assembly.contigs import (
    NO_ANCHORS,
    ConsensusContigs,
    concatenate_anchors,
    concatenate_contigs,
    get_identity_layout,
    rearrange_contigs,
)
from workbench.methods.optical.assembly.cutting import cut_at_weak_joins
from workbench.methods.optical.assembly.growth import (
    extend_contigs,
    has_plausible_length,
    seed_contigs,
)
from workbench.methods.optical.assembly.join_support import JoinSupport
from workbench.methods.optical.assembly.molecule_mapper import MoleculeMapper
from workbench.methods.optical.assembly.overlaps import ContigOverlaps, derive_consensus_noise
from workbench.methods.optical.assembly.pileup import Pileup
from workbench.methods.optical.assembly.refitting import refit_noise
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.settings import OpticalAssemblySettings

CONVERGED_PASSES = 2  # rounds after which an unchanged site becomes inactive
# Of the unplaced molecules; doubles each round.
INITIAL_SEED_FRACTION, MAX_SEED_FRACTION = 1 / 40, 1 / 5
REFINEMENT_STEPS, FIRST_ROUND_STEPS = 2, 3  # per round
FIRST_BRIDGING_ROUND = 3  # counted from 0; from here on, contigs also merge through templates
PILOT_SITES = 1800  # in the first seeds; until the noise is known, the index is too insensitive
MAX_STALLED_ROUNDS = 2  # rounds without improvement before a full round
MAX_FULL_ROUNDS = 3  # ends a run whose full rounds keep cutting contigs
INITIAL_MARGIN = 5.0  # above the chance score, until there are contigs to calibrate on
CALIBRATED_ROUNDS = (2, 4)  # counted from 0; the margins are also calibrated in each full round


@dataclass(frozen=True, eq=False)
class AssemblerState:
    """The complete input of the next round."""

    contigs: ConsensusContigs
    anchors: AlignmentAnchors  # a point on a contig for each aligned piece of a molecule
    noise: OpticalNoiseModel
    margins: FloatArray  # see `MoleculeMapper`
    use_counts: IntArray  # how often each molecule has been a template
    aligned_count: int = 0  # molecules that aligned in the last round, before contigs were cut
    round: int = 0
    stalled_rounds: int = 0  # since the last improvement
    full_rounds: int = 0
    max_placed_count: int = 0
    contiguity: float = 0.0  # the highest sum of squared contig lengths so far
    converged: bool = False
    resolution_known: bool = False  # from a reference, whose close sites determine it

    @property
    def placed_count(self) -> int:
        return len(np.unique(self.anchors.query))

    def schedule_full_round(self) -> "AssemblerState":
        return replace(self, stalled_rounds=MAX_STALLED_ROUNDS)


class FinishedAssembly(NamedTuple):
    contigs: ConsensusContigs
    alignments: Alignments  # the pieces of molecules, without secondary alignments
    ambiguous: IntArray  # molecules that align about as well at a second locus


def create_initial_state(
    molecules: SiteMaps, noise: OpticalNoiseModel, reference: SiteMaps | None
) -> AssemblerState:
    drafts = ConsensusContigs.from_draft(
        molecules.select_maps([]) if reference is None else reference
    )
    drafts = merge_unresolved_sites(
        drafts.select_maps(np.flatnonzero(drafts.site_counts > 1)), noise
    )
    return AssemblerState(
        drafts,
        NO_ANCHORS,
        noise,
        np.full(len(molecules), INITIAL_MARGIN),
        np.zeros(len(molecules), np.int16),
    )


class OpticalAssembler:
    def __init__(self, molecules: SiteMaps, settings: OpticalAssemblySettings, job: Job) -> None:
        self.molecules = molecules
        self.settings = settings
        self.job = job
        self._mean_length = float(molecules.lengths[has_plausible_length(molecules)].mean())

    def _create_mapper(self, state: AssemblerState, stage: str) -> MoleculeMapper:
        def report_progress(progress: Progress) -> None:
            self.job.report_progress(stage, progress.done, progress.total)

        self.job.report_progress(stage)
        return MoleculeMapper(
            self.molecules, state.noise, self.job.create_child(report_progress), state.margins
        )

    def run_round(self, state: AssemblerState) -> AssemblerState:
        title, full = f"Round {state.round + 1}", state.stalled_rounds >= MAX_STALLED_ROUNDS
        mapper = self._create_mapper(state, f"{title}: aligning and extending")
        contigs, anchors = state.contigs, state.anchors
        if state.round:
            contigs, anchors = self._merge_contigs(
                contigs,
                anchors,
                ContigOverlaps(contigs, derive_consensus_noise(state.noise), mapper.job),
            )
        if len(contigs) and (full or state.round in CALIBRATED_ROUNDS):
            mapper = mapper.calibrate_margins(contigs, self.settings.specificity)
            state = replace(state, margins=mapper.margins)
        if full:
            contigs = contigs.replace(passes=np.zeros_like(contigs.passes))
        ends = np.flatnonzero(contigs.is_open_end)
        contigs = self._activate_sites(
            contigs, np.append(ends, contigs.offsets[contigs.map_indices[ends]])
        )
        contigs, anchors, use_counts = self._grow_contigs(contigs, anchors, mapper, state)
        if not len(contigs):
            return replace(state, contigs=contigs, round=state.round + 1, converged=True)
        aligned_count = len(np.unique(anchors.query))

        mapper = self._create_mapper(state, f"{title}: working out the consensus")
        contigs, anchors, noise = self._polish_contigs(contigs, anchors, mapper, state)
        contigs, anchors = self._prune_contigs(contigs, anchors)
        next_state = replace(
            state,
            contigs=contigs,
            anchors=anchors,
            noise=noise,
            use_counts=use_counts,
            aligned_count=aligned_count,
        )
        return _update_convergence(next_state, full, cut=len(contigs) > len(state.contigs))

    def _activate_sites(self, contigs: ConsensusContigs, sites: IntArray) -> ConsensusContigs:
        """Activate the sites within one mean molecule length of `sites`."""
        positions = np.sort(contigs.axis[sites])
        before, after = (
            np.searchsorted(positions, contigs.axis + self._mean_length * sign) for sign in (-1, 1)
        )
        return contigs.replace(passes=np.where(after > before, 0, contigs.passes))

    def _merge_contigs(
        self, contigs: ConsensusContigs, anchors: AlignmentAnchors, overlaps: ContigOverlaps
    ) -> tuple[ConsensusContigs, AlignmentAnchors]:
        layouts, splice_sites = overlaps.build_merged_layouts()
        branch_points = overlaps.find_branch_points()
        changed = np.append(splice_sites, branch_points.site[branch_points.reaches_end])
        return rearrange_contigs(self._activate_sites(contigs, changed), layouts, anchors)

    def _merge_through_templates(
        self, contigs: ConsensusContigs, anchors: AlignmentAnchors, mapper: MoleculeMapper
    ) -> tuple[ConsensusContigs, AlignmentAnchors]:
        """Merge through the templates, where each end alone has too few molecules to extend.

        A weak overlap is enough, since the molecules test the join immediately.
        """
        noise = replace(mapper.noise, scale=1.0)
        contigs, kept = self._merge_contigs(
            contigs, anchors, ContigOverlaps(contigs, noise, mapper.job, include_weak=True)
        )
        alignments = mapper.search_molecules(contigs, np.setdiff1d(anchors.query, kept.query))
        return contigs, concatenate_anchors(kept, mapper.build_pileup(contigs, alignments).anchors)

    def _partition_anchors(
        self, contigs: ConsensusContigs, anchors: AlignmentAnchors
    ) -> tuple[AlignmentAnchors, AlignmentAnchors]:
        """Return the anchors of the molecules that may cover an active site, and the rest."""
        active_sites = contigs.axis[contigs.passes < CONVERGED_PASSES]
        lengths = self.molecules.lengths[anchors.query]
        before = np.where(anchors.strand > 0, anchors.query_bp, lengths - anchors.query_bp)
        start = anchors.target_bp - before + contigs.bases[anchors.target]
        touches = np.searchsorted(active_sites, start + lengths) > np.searchsorted(
            active_sites, start
        )
        active = np.isin(anchors.query, anchors.query[touches | contigs.circular[anchors.target]])
        return anchors.select_rows(active), anchors.select_rows(~active)

    def _recruit_molecules(
        self,
        contigs: ConsensusContigs,
        active: AlignmentAnchors,
        inactive: AlignmentAnchors,
        mapper: MoleculeMapper,
    ) -> Pileup:
        """Realign `active`, and search again for unplaced and partly aligned molecules."""
        alignments = mapper.realign_molecules(contigs, active)
        pileup = mapper.build_pileup(contigs, alignments)
        partial = alignments.query[pileup.find_stops(LEFT) | pileup.find_stops(RIGHT)]
        alignments = alignments.select_rows(~np.isin(alignments.query, partial))
        unplaced = self._find_other_molecules(np.append(alignments.query, inactive.query))
        return mapper.build_pileup(contigs, alignments, mapper.search_molecules(contigs, unplaced))

    def _find_other_molecules(self, molecules: IntArray) -> IntArray:
        return np.flatnonzero(np.bincount(molecules, minlength=len(self.molecules)) == 0)

    def _grow_contigs(
        self,
        contigs: ConsensusContigs,
        anchors: AlignmentAnchors,
        mapper: MoleculeMapper,
        state: AssemblerState,
    ) -> tuple[ConsensusContigs, AlignmentAnchors, IntArray]:
        active, inactive = self._partition_anchors(contigs, anchors)
        pileup = self._recruit_molecules(contigs, active, inactive, mapper)
        use_counts = state.use_counts.copy()
        anchors = concatenate_anchors(pileup.anchors, inactive)
        contigs, anchors, templates = extend_contigs(
            pileup, anchors, use_counts, self.settings.end_depth
        )
        use_counts[templates] += 1
        if state.round >= FIRST_BRIDGING_ROUND:
            contigs, anchors = self._merge_through_templates(contigs, anchors, mapper)
        fraction = min(INITIAL_SEED_FRACTION * 2 ** max(state.round - 1, 0), MAX_SEED_FRACTION)
        max_sites = np.inf if state.round else PILOT_SITES
        unplaced = self._find_other_molecules(anchors.query)
        seeds, seed_anchors, templates = seed_contigs(
            mapper, unplaced, use_counts, fraction, max_sites
        )
        use_counts[templates] += 1
        seed_anchors = seed_anchors.replace(target=seed_anchors.target + len(contigs))
        grown = merge_unresolved_sites(concatenate_contigs(contigs, seeds), state.noise)
        return grown, concatenate_anchors(anchors, seed_anchors), use_counts

    def _polish_contigs(
        self,
        contigs: ConsensusContigs,
        anchors: AlignmentAnchors,
        mapper: MoleculeMapper,
        state: AssemblerState,
    ) -> tuple[ConsensusContigs, AlignmentAnchors, OpticalNoiseModel]:
        """Refine the consensus. The first round takes more steps, since its noise is a guess."""
        active, inactive = self._partition_anchors(contigs, anchors)
        noise, steps = mapper.noise, REFINEMENT_STEPS if state.round else FIRST_ROUND_STEPS
        for index in range(steps):
            step_mapper = replace(mapper, noise=noise) if index else mapper.with_draft_noise()
            pileup = step_mapper.build_pileup(
                contigs, step_mapper.realign_molecules(contigs, active)
            )
            active_sites, joins = contigs.passes < CONVERGED_PASSES, contigs.joins
            if index == steps - 1:
                overlaps = ContigOverlaps(contigs, derive_consensus_noise(noise), step_mapper.job)
                support = JoinSupport(pileup, noise, self.settings.end_depth)
                joins = support.score_joins(
                    active_sites, overlaps.find_repeats(), overlaps.find_branch_points()
                )
            if index:
                noise = refit_noise(pileup, noise, state.resolution_known)
            refinement = refine_consensus(pileup, noise, active_sites, joins)
            contigs, inactive = refinement.contigs, refinement.map_anchors(inactive)
            active = refinement.map_anchors(pileup.anchors)
        return (
            contigs.replace(passes=contigs.passes + 1),
            concatenate_anchors(active, inactive),
            noise,
        )

    def _prune_contigs(
        self, contigs: ConsensusContigs, anchors: AlignmentAnchors
    ) -> tuple[ConsensusContigs, AlignmentAnchors]:
        settings = self.settings
        layouts = cut_at_weak_joins(contigs, settings.join_score, settings.end_depth)
        contigs, anchors = rearrange_contigs(contigs, layouts, anchors)
        member_counts = np.bincount(anchors.target, minlength=len(contigs))
        kept = np.flatnonzero(member_counts >= settings.least_molecules)
        kept = kept[np.argsort(-contigs.lengths[kept], kind="stable")]
        return rearrange_contigs(
            contigs, [get_identity_layout(contigs, contig) for contig in kept.tolist()], anchors
        )

    def finish_assembly(self, state: AssemblerState) -> FinishedAssembly:
        """Search for every molecule once more, and refine every site."""
        mapper, contigs = self._create_mapper(state, "Placing the molecules"), state.contigs
        alignments = mapper.search_molecules(
            contigs, np.arange(len(self.molecules)), keep_secondary=True
        )
        anchors = concatenate_anchors(
            mapper.build_pileup(contigs, alignments).anchors, state.anchors
        )
        alignments = mapper.filter_significant(contigs, mapper.realign_molecules(contigs, anchors))
        ambiguous = alignments.query[
            alignments.is_best & (alignments.uniqueness < UNIQUENESS_THRESHOLD)
        ]

        mapper = self._create_mapper(state, "Finishing the consensus")
        pileup = mapper.build_pileup(contigs, alignments)
        refinement = refine_consensus(
            pileup, state.noise, np.ones(len(contigs.positions), bool), contigs.joins
        )
        contigs, anchors = self._prune_contigs(
            refinement.contigs, refinement.map_anchors(pileup.anchors)
        )
        recovered = mapper.search_molecules(contigs, np.setdiff1d(alignments.query, anchors.query))
        pileup = mapper.build_pileup(contigs, mapper.realign_molecules(contigs, anchors), recovered)
        return FinishedAssembly(
            compute_site_statistics(pileup, state.noise), pileup.alignments, ambiguous
        )


def _update_convergence(state: AssemblerState, full: bool, cut: bool) -> AssemblerState:
    contiguity = float(state.contigs.lengths @ state.contigs.lengths)
    improved = (
        state.placed_count > state.max_placed_count + 2 or contiguity > 1.002 * state.contiguity
    )
    full_rounds = state.full_rounds + full
    return replace(
        state,
        round=state.round + 1,
        stalled_rounds=0 if improved or full else state.stalled_rounds + 1,
        full_rounds=full_rounds,
        max_placed_count=state.placed_count
        if full
        else max(state.placed_count, state.max_placed_count),
        contiguity=contiguity if full else max(contiguity, state.contiguity),
        converged=full and (not cut or full_rounds >= MAX_FULL_ROUNDS),
    )
