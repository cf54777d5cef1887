"""Kernels that score genotype likelihoods against the genotype probabilities of loci."""

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray

PRODUCT_LENGTH = 96  # likelihood ratios multiplied per logarithm; float64 holds their product


@kernel
def score_individuals(
    likelihoods: FloatArray, rows: IntArray, genotypes: FloatArray, start: int, stop: int
) -> float:
    """Return the log likelihood of individuals `start` to `stop` at one marker and one locus.

    State s of `genotypes` [state, individual] has the likelihoods in row `rows[s]`.
    """
    state_count = len(genotypes)
    third, fourth = min(2, state_count - 1), state_count - 1
    has_third, has_fourth = np.float32(state_count > 2), np.float32(state_count > 3)
    row_0, row_1, row_2, row_3 = rows[0], rows[1], rows[third], rows[fourth]
    total = 0.0
    for first in range(start, stop, PRODUCT_LENGTH):
        product = 1.0
        # An unsigned index needs no wraparound check, so the loop vectorises.
        for index in range(np.uint64(first), np.uint64(min(first + PRODUCT_LENGTH, stop))):
            product *= (
                likelihoods[row_0, index] * genotypes[0, index]
                + likelihoods[row_1, index] * genotypes[1, index]
                + likelihoods[row_2, index] * genotypes[third, index] * has_third
                + likelihoods[row_3, index] * genotypes[fourth, index] * has_fourth
            )
        total += np.log(max(product, 1e-300))
    return total


@kernel
def score_likelihoods(calls: FloatArray, genotypes: FloatArray, loci: IntArray) -> FloatArray:
    """Return the log likelihood of each marker at each of its `loci` [marker, candidate]."""
    scores, states = np.empty(loci.shape, np.float32), np.arange(calls.shape[1])
    for marker in range(len(calls)):
        marker_calls = calls[marker]
        for candidate in range(loci.shape[1]):
            scores[marker, candidate] = score_individuals(
                marker_calls, states, genotypes[loci[marker, candidate]], 0, calls.shape[2]
            )
    return scores
