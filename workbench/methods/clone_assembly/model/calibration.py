"""The calibration of a library's scores, as its map stores it. Imports no kernel."""

from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import FloatArray, IntArray

MAX_TAIL_DISCOUNT = 4.0  # natural log ratio; keeps a margin where the decoys are too few
# Natural log. A score averages over all overlaps, but unjoined ends have only the shorter half.
SHORT_OVERLAP_GAIN = 0.7
MIN_END_COUNT = 10  # prior odds against a join, since an end may be that of a chromosome


@dataclass(frozen=True)
class NullDistribution:
    """Scores of unrelated end pairs: a fraction exp((origin - s) / spread) exceeds score s."""

    origin: float = 0.0
    spread: float = 1.0
    full_score: float = 100.0  # of a typical true join, where the clones overlap almost fully
    depth: float = 10.0  # coverage of the library

    def compute_tail_probability(self, score: FloatArray | float) -> FloatArray:
        return np.exp(np.minimum((self.origin - score) / self.spread, 0))

    def compute_threshold(self, end_count: int, false_joins: float) -> float:
        """Return the score that `false_joins` unrelated end pairs are expected to exceed."""
        neg_log_rate = np.log(max(end_count * (end_count - 1) / 2, 6) / false_joins)
        # An exact likelihood ratio has this tail, since true scores spread over `full_score`.
        exact = neg_log_rate - min(np.log(self.full_score), MAX_TAIL_DISCOUNT)
        # Among few ends, the error probability of a single join must still be within the budget.
        single = np.log(max(end_count, MIN_END_COUNT) / false_joins)
        return float(max(self.origin + self.spread * neg_log_rate, exact, single))

    def compute_join_probability(self, score: FloatArray | float, end_count: int) -> FloatArray:
        """Return the probability that a join is true, assuming that each end has one partner."""
        from scipy.special import expit

        true_density = min(self.depth / self.full_score, 0.5)
        calibrated = np.log(true_density * self.spread) + (score - self.origin) / self.spread
        return expit(
            np.minimum(calibrated, score + SHORT_OVERLAP_GAIN)
            - np.log(max(end_count, MIN_END_COUNT))
        )


@dataclass(frozen=True, eq=False)
class PairCalibration:
    """Log odds of overlap at given log ratios, extrapolated with slope 1 beyond them."""

    log_ratios: FloatArray
    log_odds: FloatArray

    def compute_probability(self, log_ratio: FloatArray | float) -> FloatArray:
        from scipy.special import expit

        excess = log_ratio - np.clip(log_ratio, self.log_ratios[0], self.log_ratios[-1])
        return expit(np.interp(log_ratio, self.log_ratios, self.log_odds) + excess)


@dataclass(frozen=True, eq=False)
class AssemblyCalibration:
    """The calibration of scores and the flagged clones that an assembly yields."""

    null_distribution: NullDistribution
    pair_calibration: PairCalibration
    end_count: int  # contig ends among which the joins were chosen
    threshold: float  # natural log ratio
    chimeras: IntArray  # rows of a clone that fits two loci, and a neighbour at each
    bridging_clones: IntArray  # clones that were not allowed to join contigs

    def compute_join_probability(self, log_ratio: FloatArray | float) -> FloatArray:
        return self.null_distribution.compute_join_probability(log_ratio, self.end_count)
