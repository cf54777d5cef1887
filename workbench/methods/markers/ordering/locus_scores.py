"""Score markers against ordered loci, using the genotypes inferred from other markers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import split_range
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.markers.ordering.hmm import (
    Calls,
    GenotypeModel,
    add_calls_to_totals,
    compute_posterior,
    has_likelihoods,
)
from workbench.methods.markers.ordering.likelihood_scores import score_likelihoods
from workbench.methods.markers.ordering.locus_order import LocusOrder

BLOCK_SIZE = 256  # markers scored against one stretch of loci in one matrix product
SEARCH_RADIUS = 40  # loci on each side of a marker's previous locus
MIN_COARSE_LOCI = 96  # tried in the first, coarse search


class LocusScoreBlock(NamedTuple):
    """Scores of some markers against a stretch of loci."""

    markers: IntArray
    first_locus: int
    scores: FloatArray  # [marker, locus]: log likelihoods

    def compute_posterior_weights(self, prior: FloatArray) -> FloatArray:
        stretch = prior[self.first_locus :][: self.scores.shape[1]]
        weights = self.scores + np.log(stretch).astype(np.float32)
        weights -= weights.max(1, keepdims=True)
        return np.exp(np.maximum(weights, -40, out=weights), out=weights)


def score_loci(calls: Calls, scores: FloatArray) -> FloatArray:
    """Return the log likelihoods [marker, locus], given `GenotypeModel.compute_call_scores`."""
    if has_likelihoods(calls):
        loci = np.tile(np.arange(len(scores)), (len(calls), 1))
        return score_likelihoods(np.ascontiguousarray(calls), scores, loci)
    return calls.reshape(len(calls), -1).astype(np.float32) @ scores.reshape(len(scores), -1).T


def sum_locus_scores(calls: Calls, loci: IntArray, scores: FloatArray) -> FloatArray:
    """Return the log likelihood of each marker at its own locus."""
    if has_likelihoods(calls):
        return score_likelihoods(calls, scores, loci.reshape(-1, 1).astype(np.int64))[:, 0]
    return _sum_products(calls.reshape(len(calls), -1), loci, scores.reshape(len(scores), -1))


@kernel
def _sum_products(calls: IntArray, loci: IntArray, table: FloatArray) -> FloatArray:
    sums = np.zeros(len(loci))
    for marker in range(len(loci)):
        marker_calls, values, total = calls[marker], table[loci[marker]], np.float32(0)
        for column in range(len(marker_calls)):
            total += np.float32(marker_calls[column]) * values[column]
        sums[marker] = total
    return sums


def find_best_loci(calls: IntArray, scores: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return each marker's best locus, and its score there."""
    loci, best = np.empty(len(calls), np.int64), np.empty(len(calls))
    for start, stop in split_range(len(calls), 4 * BLOCK_SIZE):
        block_scores = score_loci(calls[start:stop], scores)
        loci[start:stop] = block_scores.argmax(1)
        best[start:stop] = block_scores[np.arange(stop - start), loci[start:stop]]
    return loci, best


def find_rough_loci(calls: IntArray, scores: FloatArray) -> IntArray:
    count = max(MIN_COARSE_LOCI, 2 * len(scores) // SEARCH_RADIUS)
    candidates = np.unique(np.linspace(0, len(scores) - 1, count).astype(int))
    return candidates[find_best_loci(calls, scores[candidates])[0]]


def iter_score_blocks(
    calls: IntArray, previous_loci: IntArray, scores: FloatArray
) -> Iterator[LocusScoreBlock]:
    order = np.argsort(previous_loci.astype(np.int16), kind="stable")
    size = int(np.clip(SEARCH_RADIUS * len(order) // len(scores), BLOCK_SIZE // 8, BLOCK_SIZE))
    for start, end in split_range(len(order), size):
        markers = order[start:end]
        low = max(previous_loci[markers[0]] - SEARCH_RADIUS, 0)
        high = previous_loci[markers[-1]] + SEARCH_RADIUS + 1
        yield LocusScoreBlock(markers, int(low), score_loci(calls[markers], scores[low:high]))


@kernel
def find_weighted_quantiles(weights: FloatArray, fractions: FloatArray) -> IntArray:
    """Return the index at which each row's cumulative weight passes its entry of `fractions`."""
    indices = np.zeros(len(weights), np.int64)
    for marker in range(len(weights)):
        row, total = weights[marker], np.float32(0)
        for locus in range(len(row)):
            total += row[locus]
        remaining, locus = fractions[marker] * total - row[0], 0
        while remaining > 0 and locus < len(row) - 1:
            locus += 1
            remaining -= row[locus]
        indices[marker] = locus
    return indices


def find_central_loci(calls: IntArray, scores: FloatArray, prior: FloatArray) -> IntArray:
    """Return each marker's posterior mean locus, or its mode if the mean is between peaks."""
    loci = find_rough_loci(calls, scores)
    for block in iter_score_blocks(calls, loci.copy(), scores):
        weights = block.compute_posterior_weights(prior)
        offsets = np.arange(weights.shape[1], dtype=np.float32)
        mean_locus = np.round(weights @ offsets / weights.sum(1)).astype(int)
        plausible = weights[np.arange(len(mean_locus)), mean_locus] > 0.02
        loci[block.markers] = block.first_locus + np.where(plausible, mean_locus, weights.argmax(1))
    return loci


def iter_held_out_folds(
    calls: IntArray,
    locus_order: LocusOrder,
    model: GenotypeModel,
    fold_count: int,
    weights: FloatArray | None = None,
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield each fold's markers and the genotypes without them. The caller may move the markers."""
    weights = np.ones(len(calls)) if weights is None else weights
    totals = locus_order.sum_calls(calls, weights)
    order = np.argsort(locus_order.loci.astype(np.int16), kind="stable")
    for fold in range(min(fold_count, len(order))):
        held_out = order[fold::fold_count]
        fold_calls = calls[held_out]
        add_calls_to_totals(totals, fold_calls, locus_order.loci[held_out], -weights[held_out])
        yield held_out, compute_posterior(totals, locus_order.gaps, model).genotypes
        add_calls_to_totals(totals, fold_calls, locus_order.loci[held_out], weights[held_out])
