"""Ordered loci with markers assigned to them: construction, spacing and reduction to bins."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums
from workbench.methods.markers.ordering.hmm import GenotypeModel, run_em_step, sum_calls_by_locus

MAX_LOCI = 3_000  # per group; bounds the quadratic steps
MAX_CELLS = 6_000_000  # loci times individuals; bounds memory
INNER_LOCI, MIN_LOCI = 3, 64  # empty loci per gap; more if the total would be below MIN_LOCI
OUTER_LOCUS_STEPS = np.array([1, 3, 9, 27, 81])  # empty loci past each end, in steps
EMPTY_PRIOR, OUTER_PRIOR = 0.3, 0.05  # prior weight of an empty locus, in markers
MAX_EM_STEPS, LENGTH_TOLERANCE = 60, 2e-4  # EM stops at this relative change of the length
MIN_INITIAL_GAP = 1e-4  # chain scale; EM can never grow a gap of 0


class LocusOrder(NamedTuple):
    loci: IntArray  # one per marker
    gaps: FloatArray  # between neighbouring loci, on the chain scale

    @property
    def size(self) -> int:
        return len(self.gaps) + 1

    @property
    def positions(self) -> FloatArray:
        return compute_prefix_sums(self.gaps)

    @property
    def counts(self) -> IntArray:
        return np.bincount(self.loci, minlength=self.size)

    def sum_calls(self, calls: IntArray, weights: FloatArray | float = 1.0) -> FloatArray:
        return sum_calls_by_locus(calls, self.loci, self.size, weights)

    def merge_loci(self, targets: IntArray) -> "LocusOrder":
        """Merge loci with equal, ascending `targets`, and drop the empty ones."""
        new_index = np.cumsum(np.bincount(targets, self.counts) > 0) - 1
        loci = new_index[targets[self.loci]]
        centers = np.bincount(loci, self.positions[self.loci]) / np.bincount(loci)
        return LocusOrder(loci, np.maximum(np.diff(centers), 0))

    def drop_empty_loci(self) -> "LocusOrder":
        return self.merge_loci(np.arange(self.size))

    def snap_to_grid(self, step: float) -> "LocusOrder":
        return self.merge_loci(np.round(self.positions / step).astype(int))


def get_max_loci(individual_count: int) -> int:
    return min(MAX_LOCI, MAX_CELLS // individual_count)


def create_locus_order(positions: FloatArray, max_loci: int = MAX_LOCI) -> LocusOrder:
    """Create one locus per distinct position, merging neighbours if there are over `max_loci`."""
    unique_positions, loci = np.unique(positions, return_inverse=True)
    locus_order = LocusOrder(loci, np.diff(unique_positions))
    return (
        locus_order
        if locus_order.size <= max_loci
        else locus_order.merge_loci(np.arange(locus_order.size) * max_loci // locus_order.size)
    )


def insert_empty_loci(
    locus_order: LocusOrder, step: float, extend_ends: bool = True
) -> tuple[LocusOrder, FloatArray]:
    """Add empty loci in the gaps and past the ends; also return each locus's prior weight."""
    max_parts = max(INNER_LOCI + 1, MIN_LOCI // locus_order.size)
    parts = np.clip(np.round(locus_order.gaps / step), 1, max_parts).astype(int)
    outer = np.diff(OUTER_LOCUS_STEPS, prepend=0) * step if extend_ends else np.empty(0)
    gaps = np.concatenate([outer[::-1], np.repeat(locus_order.gaps / parts, parts), outer])
    new_index = len(outer) + compute_prefix_sums(parts)
    prior = np.pad(np.full(parts.sum() + 1, EMPTY_PRIOR), len(outer), constant_values=OUTER_PRIOR)
    return LocusOrder(new_index[locus_order.loci], gaps), prior


def estimate_gaps(
    totals: FloatArray, gaps: FloatArray, model: GenotypeModel
) -> tuple[FloatArray, GenotypeModel, FloatArray]:
    """Return the maximum-likelihood gaps and model for this order, and the loci's genotypes."""
    gaps = np.maximum(gaps, MIN_INITIAL_GAP)
    for _ in range(MAX_EM_STEPS):
        previous_length = gaps.sum()
        gaps, model, posterior = run_em_step(totals, gaps, model)
        if abs(gaps.sum() - previous_length) <= LENGTH_TOLERANCE * previous_length:
            break
    return gaps, model, posterior.genotypes


def merge_into_bins(
    calls: IntArray,
    locus_order: LocusOrder,
    model: GenotypeModel,
    weights: FloatArray | float = 1.0,
) -> tuple[LocusOrder, GenotypeModel, FloatArray]:
    """Estimate the gaps, merging runs of loci whose corrected genotypes are equal."""
    while True:
        gaps, model, genotypes = estimate_gaps(
            locus_order.sum_calls(calls, weights), locus_order.gaps, model
        )
        locus_order = locus_order._replace(gaps=gaps)
        corrected = call_genotypes(genotypes)
        changes = (corrected[1:] != corrected[:-1]).any(1)
        if changes.all():
            return locus_order, model, genotypes
        locus_order = locus_order.merge_loci(compute_prefix_sums(changes))


def call_genotypes(genotypes: FloatArray) -> IntArray:
    """Return the most likely genotype [locus, individual]; argmax is slow on so short an axis."""
    best, highest = np.zeros(genotypes[:, 0].shape, np.int8), genotypes[:, 0]
    for state in range(1, genotypes.shape[1]):
        best = np.maximum(best, (genotypes[:, state] > highest) * np.int8(state))
        highest = np.maximum(highest, genotypes[:, state])
    return best
