"""The trinomial model of two fingerprints (Branscomb et al. 1990, Genomics 8:351).

Each slot of a gel has a band in both clones, in one, or in neither. Ratios are log10.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, gammaln, logsumexp, xlogy

from workbench.core.array_types import (
    FloatArray,
)
from workbench.core.formatting import LN_10

MAX_OVERLAP_STEPS = 300  # overlap sizes in the sum; one per fragment up to this limit
RANGE_SDS = 8  # the outcomes beyond hold under 1e-12 of an overlap's probability


class TrinomialOutcomes(NamedTuple):
    """Every possible outcome by ascending ratio, with its probability under each hypothesis."""

    log_ratio: FloatArray
    overlapping: FloatArray
    unrelated: FloatArray

    def compute_tail_rates(self, log_ratio: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """Return the fractions of overlapping and of unrelated pairs that exceed `log_ratio`."""
        first = np.searchsorted(self.log_ratio, log_ratio, "right")
        return _sum_tails(self.overlapping)[first], _sum_tails(self.unrelated)[first]

    def find_threshold(self, false_rate: float) -> float:
        """Return the lowest ratio that at most `false_rate` of the unrelated pairs exceed."""
        return float(self.log_ratio[np.argmax(_sum_tails(self.unrelated)[1:] <= false_rate)])


def _sum_tails(probabilities: FloatArray) -> FloatArray:
    return np.append(np.cumsum(probabilities[::-1])[::-1], 0)


@dataclass(frozen=True)
class TrinomialModel:
    slots: int
    empty_probability: float  # of a slot in one clone

    @property
    def fragments(self) -> float:
        """The number of fragments in one clone; some of them share a slot."""
        return math.log(self.empty_probability) / math.log(1 - 1 / self.slots)

    @cached_property
    def overlaps(self) -> FloatArray:
        """The fractions of a clone by which two may overlap, all equally likely."""
        steps = min(max(round(self.fragments), 1), MAX_OVERLAP_STEPS)
        return np.arange(1, steps + 1) / steps

    def compute_slot_probabilities(
        self, overlap: ArrayLike
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the probabilities of a band in both clones, in one and in neither."""
        fraction = np.asarray(overlap)
        neither = self.empty_probability ** (2 - fraction)
        one = 2 * self.empty_probability * (1 - self.empty_probability ** (1 - fraction))
        return 1 - neither - one, one, neither

    def _compute_log_probability(
        self, both: ArrayLike, one: ArrayLike, overlap: ArrayLike
    ) -> FloatArray:
        """Return the natural log probability of one arrangement of the slots."""
        in_both, in_one, in_neither = self.compute_slot_probabilities(overlap)
        neither = self.slots - np.asarray(both) - one
        return xlogy(both, in_both) + xlogy(one, in_one) + neither * np.log(in_neither)

    def compute_log_ratio_at(
        self, both: ArrayLike, one: ArrayLike, overlap: ArrayLike
    ) -> FloatArray:
        """Return the log10 ratio of `overlap` against no overlap."""
        return (
            self._compute_log_probability(both, one, overlap)
            - self._compute_log_probability(both, one, 0)
        ) / LN_10

    def compute_log_ratio(self, both: ArrayLike, one: ArrayLike) -> FloatArray:
        """Return the log10 ratio of any overlap against no overlap."""
        ratios = self.compute_log_ratio_at(
            np.expand_dims(both, -1), np.expand_dims(one, -1), self.overlaps
        )
        return logsumexp(ratios * LN_10, axis=-1, b=1 / len(self.overlaps)) / LN_10

    def _get_likely_range(self, probability: float) -> slice:
        mean = self.slots * probability
        spread = RANGE_SDS * (math.sqrt(mean * (1 - probability)) + 1)
        return slice(max(int(mean - spread), 0), min(int(mean + spread), self.slots) + 1)

    def _iter_windows(self) -> Iterator[tuple[tuple[slice, slice], FloatArray]]:
        """Yield each overlap's window in the (both, one) table, with its probabilities."""
        log_factorial = gammaln(np.arange(self.slots + 1) + 1)
        for overlap in self.overlaps:
            probabilities = self.compute_slot_probabilities(overlap)
            window = (
                self._get_likely_range(float(probabilities[0])),
                self._get_likely_range(float(probabilities[1])),
            )
            # Each count's term is computed once; no outcome has fewer than 0 empty slots.
            counts = np.arange(self.slots + 1)
            both, one, neither = (
                xlogy(counts, probability) - log_factorial for probability in probabilities
            )
            by_filled = np.append(neither[::-1], np.full(self.slots, -np.inf)) + log_factorial[-1]
            filled = np.add.outer(counts[window[0]], counts[window[1]])
            yield window, np.exp(both[window[0], None] + one[window[1]] + by_filled[filled])

    @cached_property
    def _tables(self) -> tuple[FloatArray, FloatArray]:
        """The probability among overlapping pairs, and the log ratio, indexed by (both, one)."""
        extremes = (
            float(self.compute_slot_probabilities(1)[0]),
            float(self.compute_slot_probabilities(0)[1]),
        )
        shape = [
            max(self._get_likely_range(c * s).stop for s in np.linspace(0, 1, 50)) for c in extremes
        ]
        overlapping = np.zeros(np.add(shape, 1))
        for window, probabilities in self._iter_windows():
            overlapping[window] += probabilities / len(self.overlaps)
        both, one = np.nonzero(overlapping)
        log_factorial = gammaln(np.arange(self.slots + 1) + 1)
        arrangements = log_factorial[-1] - log_factorial[[both, one, self.slots - both - one]].sum(
            0
        )
        unrelated = arrangements + self._compute_log_probability(both, one, 0)
        ratios = np.full(overlapping.shape, -np.inf)
        ratios[both, one] = (np.log(overlapping[both, one]) - unrelated) / LN_10
        return overlapping, ratios

    @cached_property
    def outcomes(self) -> TrinomialOutcomes:
        overlapping, ratios = (table[self._tables[0] > 0] for table in self._tables)
        order = np.argsort(ratios)
        overlapping, ratios = overlapping[order], ratios[order]
        return TrinomialOutcomes(ratios, overlapping, np.exp(np.log(overlapping) - ratios * LN_10))

    @property
    def information(self) -> float:
        """The Kullback-Leibler information: the mean log ratio of overlapping pairs."""
        overlapping, ratios = self._tables
        return float(overlapping[overlapping > 0] @ ratios[overlapping > 0])

    def compute_detection_rates(self, threshold: float) -> FloatArray:
        """Return, for each of `overlaps`, the probability of a ratio above `threshold`."""
        passing = self._tables[1] > threshold
        return np.array(
            [probabilities[passing[window]].sum() for window, probabilities in self._iter_windows()]
        )


def compute_posterior(log_ratio: ArrayLike, inserts: float) -> FloatArray:
    """Return the probability of an overlap in a genome that is `inserts` inserts long."""
    return expit(np.asarray(log_ratio) * LN_10 + math.log(2 / inserts))
