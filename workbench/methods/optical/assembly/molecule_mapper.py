"""Map molecules to contigs: realign at known anchors, and search only where there is none."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.aligner import (
    EXHAUSTIVE,
    INDEX,
    Aligner,
    AlignerOptions,
    estimate_null_score,
)
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.results import Alignments, merge_alignments
from workbench.methods.optical.assembly.contigs import ConsensusContigs
from workbench.methods.optical.assembly.pileup import MIN_INFORMATIVE_SITES, Pileup
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.significance.calibration import ScoreCalibration, to_neg_log10_p
from workbench.methods.optical.significance.shuffling import sample_null_scores

MAX_ALIGNMENTS = 3  # per molecule
MIN_SCORE_MARGIN = 2.0  # above the chance score; alignments that cannot reach it are pruned
# Below either, exhaustive search is cheap.
MAX_EXHAUSTIVE_SITES, MAX_EXHAUSTIVE_MOLECULES = 4_000, 300
TRIAL_SCORE_MARGIN = 5.0  # above the chance score, for a trial molecule to count as aligned
TRIAL_MOLECULES = 100  # on which the two search strategies are compared
NULL_MOLECULES = 250  # aligned to shuffled contigs, for the calibration
# The trial molecules that only exhaustive search must align for it to be chosen. It is cheap if it
# costs no more than all molecules on `MAX_EXHAUSTIVE_SITES`. Later rounds recover what the index
# misses.
MIN_GAIN_IF_CHEAP, MIN_GAIN_IF_EXPENSIVE = 3, 15


@dataclass(frozen=True)
class MoleculeMapper:
    molecules: SiteMaps
    noise: OpticalNoiseModel
    job: Job
    margins: FloatArray  # the score that each molecule needs above the chance score

    def with_draft_noise(self) -> "MoleculeMapper":
        """Return a mapper for contigs of which some part is still a single molecule."""
        return replace(self, noise=replace(self.noise.to_pairwise_model(), scale=self.noise.scale))

    def realign_molecules(self, contigs: ConsensusContigs, anchors: AlignmentAnchors) -> Alignments:
        """Realign the molecules at `anchors`."""
        lengths = contigs.lengths[anchors.target]
        bp = contigs.wrap_positions(anchors.target, anchors.target_bp)
        # The aligner unrolls a circle twice; a molecule needs room on both sides.
        bp = bp + lengths * (contigs.circular[anchors.target] & (bp < lengths / 2))
        anchors = anchors.replace(target_bp=bp).select_rows(
            np.argsort(anchors.query, kind="stable")
        )
        selected, query = np.unique(anchors.query, return_inverse=True)
        aligner = Aligner(contigs, self.noise)
        alignments = aligner.align_at_anchors(
            self.molecules.select_maps(selected), anchors.replace(query=query), self.job
        )
        alignments = alignments.select_rows(
            ~alignments.is_secondary & (alignments.score >= aligner.null_score)
        )
        return _restore_molecule_indices(alignments, selected)

    def search_molecules(
        self, contigs: ConsensusContigs, selected: IntArray, keep_secondary: bool = False
    ) -> Alignments:
        aligner = self.choose_aligner(contigs, selected)
        alignments = _restore_molecule_indices(
            aligner.align_queries(self.molecules.select_maps(selected), self.job), selected
        )
        return self.filter_significant(
            contigs,
            alignments if keep_secondary else alignments.select_rows(~alignments.is_secondary),
        )

    def filter_significant(self, contigs: ConsensusContigs, alignments: Alignments) -> Alignments:
        return alignments.select_rows(
            alignments.score
            >= estimate_null_score(len(contigs.positions)) + self.margins[alignments.query]
        )

    def calibrate_margins(self, contigs: ConsensusContigs, specificity: float) -> "MoleculeMapper":
        """Return a mapper whose thresholds come from a regression on shuffled contigs."""
        molecules = self.molecules
        aligner = self.choose_aligner(contigs, np.arange(len(molecules))).with_options(
            min_best_score=-np.inf
        )
        null = ScoreCalibration(
            sample_null_scores(aligner, molecules, self.job, max_size=NULL_MOLECULES)
        )
        sizes = molecules.site_counts + 1, molecules.lengths / 1000
        thresholds = null.compute_score_thresholds(to_neg_log10_p(specificity), *sizes)
        return replace(
            self, margins=(thresholds - estimate_null_score(len(contigs.positions))).clip(0)
        )

    def choose_aligner(self, contigs: ConsensusContigs, selected: IntArray) -> Aligner:
        """Prefer the index if it is sensitive enough; only its time is linear in the genome."""
        min_score = estimate_null_score(len(contigs.positions)) + MIN_SCORE_MARGIN
        search = AlignerOptions(
            strategy=EXHAUSTIVE, anchor_count=MAX_ALIGNMENTS, min_best_score=min_score
        )
        exhaustive = Aligner(contigs, self.noise, search)
        if (
            len(contigs.positions) <= MAX_EXHAUSTIVE_SITES
            or len(selected) <= MAX_EXHAUSTIVE_MOLECULES
        ):
            return exhaustive
        indexed = exhaustive.with_options(strategy=INDEX)
        trial = self.molecules.select_maps(selected[:: len(selected) // TRIAL_MOLECULES])
        exhaustive_hits, indexed_hits = (
            np.count_nonzero(
                aligner.align_queries(trial, self.job).get_best_scores(len(trial))
                > aligner.null_score + TRIAL_SCORE_MARGIN
            )
            for aligner in (exhaustive, indexed)
        )
        cheap = len(selected) * len(contigs.positions) <= len(self.molecules) * MAX_EXHAUSTIVE_SITES
        min_gain = MIN_GAIN_IF_CHEAP if cheap else max(MIN_GAIN_IF_EXPENSIVE, 1.5 * indexed_hits)
        return exhaustive if exhaustive_hits - indexed_hits >= min_gain else indexed

    def build_pileup(self, contigs: ConsensusContigs, *parts: Alignments) -> Pileup:
        return Pileup(merge_alignments(*parts), self.molecules, contigs)


def _restore_molecule_indices(alignments: Alignments, selected: IntArray) -> Alignments:
    return alignments.select_rows(alignments.matched > MIN_INFORMATIVE_SITES).remap_queries(
        selected
    )
