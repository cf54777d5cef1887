"""Cached computations behind the significance figures and tables of Sarkar et al."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.errors import WorkbenchError
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.alignment.context import AlignmentContext
from workbench.methods.optical.significance import probability
from workbench.methods.optical.significance.calibration import ScoreCalibration
from workbench.methods.optical.significance.probability import SimulatedMolecules
from workbench.methods.optical.significance.samples import SHUFFLED_COPY, AlignmentTrial, NullSample
from workbench.methods.optical.significance.shuffling import (
    DIRECT_SHUFFLE_COUNT,
    SHUFFLE_COUNT,
    compute_null_scores,
)

# The maximum bounds the time of a figure that realigns.
MIN_MOLECULE_COUNT, MAX_REALIGNED_COUNT = 30, 500
RATE_MOLECULE_COUNT, RATE_REGION_BP = 3000, 30e6  # dense enough for a smooth alignment rate


class ScoredSample(NamedTuple):
    """Real molecules with their scores against the reference and against six shuffles."""

    items: IntArray
    real_scores: FloatArray
    null: NullSample
    calibration: ScoreCalibration

    @property
    def null_mean(self) -> FloatArray:
        return self.calibration.compute_null_mean(self.null.scores[:, :DIRECT_SHUFFLE_COUNT])

    def compute_statistic(self, scores: FloatArray, direct: bool) -> FloatArray:
        measured = self.null_mean if direct else None
        return self.calibration.compute_statistic(
            scores, self.null.fragments, self.null.kb, measured
        )

    def is_significant(self, threshold: float, direct: bool) -> BoolArray:
        sizes, measured = (self.null.fragments, self.null.kb), self.null_mean if direct else None
        return self.calibration.compute_neg_log10_p(self.real_scores, *sizes, measured) >= threshold


class SignificanceDiagnostics:
    def __init__(self, context: AlignmentContext) -> None:
        self.context = context
        self._cache: dict[str, Any] = {}
        self._lock = threading.RLock()

    def _get_or_compute(self, key: str, compute: Callable[[], Any]) -> Any:
        with self._lock:
            if key not in self._cache:
                self._cache[key] = compute()
            return self._cache[key]

    def get_sample(self) -> ScoredSample:
        """Return the molecules of the build's null sample that are neither copies nor truncated."""
        context, calibration = self.context, self.context.calibration
        null, molecules = calibration.null, context.molecules
        is_complete = (null.query != SHUFFLED_COPY) & (
            null.fragments == molecules.site_counts[null.query] + 1
        )
        if is_complete.sum() < MIN_MOLECULE_COUNT:
            raise WorkbenchError(
                f"This figure needs at least {MIN_MOLECULE_COUNT} single molecules."
            )
        real_scores = context.alignments.get_best_scores(len(molecules))[null.query[is_complete]]
        return ScoredSample(
            null.query[is_complete], real_scores, null.select_rows(is_complete), calibration
        )

    def thin_sample(self) -> ScoredSample:
        items, real_scores, null, calibration = self.get_sample()
        selection = np.arange(0, len(items), len(items) // MAX_REALIGNED_COUNT + 1)
        return ScoredSample(
            items[selection],
            real_scores[selection],
            null.select_rows(selection),
            calibration,
        )

    def _realign_sample(self, aligner: Aligner, first_seed: int, job: Job) -> ScoredSample:
        items, _, null, _ = self.thin_sample()
        queries = self.context.molecules.strip_metadata().select_maps(items)
        scores = compute_null_scores(
            aligner, queries, range(first_seed, first_seed + SHUFFLE_COUNT), job
        )
        null = replace(null, scores=scores)
        real_scores = aligner.align_queries(queries, job).get_best_scores(len(items))
        return ScoredSample(
            items, real_scores, null, ScoreCalibration(null, aligner.scoring.is_soma)
        )

    def reshuffle_sample(self, job: Job) -> ScoredSample:
        return self._get_or_compute(
            "shuffles", lambda: self._realign_sample(self.context.aligner, SHUFFLE_COUNT, job)
        )

    def rescore_sample(self, score: str, job: Job) -> ScoredSample:
        context = self.context
        if score == context.settings.score:
            return self.thin_sample()

        def realign_sample() -> ScoredSample:
            options = replace(context.aligner.options, score=score)
            return self._realign_sample(
                Aligner(context.reference, context.result.noise, options), 0, job
            )

        return self._get_or_compute(score, realign_sample)

    def require_trial(self) -> AlignmentTrial:
        if self.context.result.trial is None:
            raise WorkbenchError("This figure needs single molecules aligned by `optical align`.")
        return self.context.result.trial

    def score_trial_under_null(self, job: Job) -> FloatArray:
        context = self.context

        def compute_scores() -> FloatArray:
            molecules = probability.simulate_trial_molecules(context.aligner, context.molecules)
            return np.column_stack(
                [
                    context.aligner.compute_self_scores(molecules),
                    compute_null_scores(context.aligner, molecules, range(1), job),
                ]
            )

        return self._get_or_compute("trial", compute_scores)

    def simulate_along_contig(
        self, group: int, job: Job
    ) -> tuple[SimulatedMolecules, AlignmentTrial]:
        """Simulate molecules from the start of contig `group` and align them to the reference."""
        context, rng = self.context, np.random.default_rng(group)

        def simulate_and_align() -> tuple[SimulatedMolecules, AlignmentTrial]:
            middle = rng.uniform(
                0, min(context.reference.lengths[group], RATE_REGION_BP), RATE_MOLECULE_COUNT
            )
            size = probability.sample_lengths(
                context.aligner, context.molecules, RATE_MOLECULE_COUNT, rng
            )
            target = np.full(RATE_MOLECULE_COUNT, group)
            simulated = probability.simulate_molecules_at(
                context.aligner, target, middle, size, rng
            )
            if len(simulated.middle) < MIN_MOLECULE_COUNT:
                raise WorkbenchError("This contig is too short; choose a longer one.")
            return simulated, probability.run_trial(context.aligner, simulated.molecules, job)

        return self._get_or_compute(f"along {group}", simulate_and_align)
