"""Recover the bins that ordering missed because their markers were outvoted at a locus.

A *padded* order has the bins at its odd loci, with an empty locus on both sides of each.
"""

import math

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.markers.genetics.linkage import ALLOWED_GENOTYPES
from workbench.methods.markers.ordering.hmm import GenotypeModel, compute_posterior, has_likelihoods
from workbench.methods.markers.ordering.locus_order import LocusOrder, call_genotypes
from workbench.methods.markers.ordering.locus_scores import sum_locus_scores

MAX_ROUNDS = 4  # bounds the time; the loop stops early
NEARBY_BINS = 3  # a call that a bin this close allows does not support a split
FALSE_SPLITS = 0.01  # expected at each end of a group, and in its interior
# Markers of one read or assay share errors, so a double crossover needs this many supporting
# markers, and this fraction of the bin's calls.
MIN_SUPPORTING_MARKERS, MIN_SUPPORT_FRACTION = 5, 0.1


def recover_missed_bins(
    calls: IntArray, locus_order: LocusOrder, model: GenotypeModel, weights: FloatArray
) -> LocusOrder:
    for _ in range(MAX_ROUNDS):
        gaps = np.pad(np.repeat(locus_order.gaps / 2, 2), 1, constant_values=1 / calls.shape[2])
        padded = LocusOrder(2 * locus_order.loci + 1, gaps)
        totals = padded.sum_calls(calls, weights)
        genotypes = compute_posterior(totals, gaps, model).genotypes
        shifts = _compute_intermediate_shifts(calls, padded, genotypes, model, weights)
        if not has_likelihoods(calls):
            minority_shifts = _compute_minority_shifts(
                calls, locus_order, totals[1::2], call_genotypes(genotypes[1::2]), model
            )
            shifts = np.where(shifts == 0, minority_shifts, shifts)
        if not shifts.any():
            break
        locus_order = padded._replace(loci=padded.loci + shifts).drop_empty_loci()
    return locus_order


def _compute_intermediate_shifts(
    calls: IntArray,
    padded: LocusOrder,
    genotypes: FloatArray,
    model: GenotypeModel,
    weights: FloatArray,
) -> IntArray:
    """Shift markers that match one bin in some individuals and the next bin in others."""
    scores = model.compute_call_scores(genotypes, calls.shape[1])
    candidates = np.clip(padded.loci + np.array([[0], [-1], [1]]), 1, padded.size - 2)
    fits = np.array([sum_locus_scores(calls, loci, scores) for loci in candidates]) * weights
    fits[0] += np.log(1 + padded.counts[padded.loci] / 2)
    return np.choose(fits.argmax(0), candidates) - padded.loci


def _compute_minority_shifts(
    calls: IntArray,
    locus_order: LocusOrder,
    totals: FloatArray,
    corrected: IntArray,
    model: GenotypeModel,
) -> IntArray:
    """Shift the markers of a bin that share one discordant call more often than chance allows."""
    disallowed = (ALLOWED_GENOTYPES[calls.shape[1]] == 0)[:, corrected].transpose(1, 0, 2)
    for _ in range(NEARBY_BINS):  # a call that a nearby bin allows suggests a misplaced marker
        both = disallowed[1:] & disallowed[:-1]
        disallowed[1:] &= both
        disallowed[:-1] &= both
    counts, called = (totals * disallowed).sum(1), totals.sum(1)
    neg_log_p = _compute_poisson_neg_log_p(counts, model.error_rate * called)
    supported = (counts >= MIN_SUPPORTING_MARKERS) & (counts >= MIN_SUPPORT_FRACTION * called)
    neg_log_p[1:-1] = np.where(supported, neg_log_p - math.log(locus_order.size), 0)[1:-1]
    individual = neg_log_p.argmax(1)[locus_order.loci]
    split = neg_log_p.max(1) > math.log(calls.shape[2] / FALSE_SPLITS)
    markers = np.flatnonzero(split[locus_order.loci])
    loci, individual = locus_order.loci[markers], individual[markers]
    wrong = (calls[markers, :, individual] * disallowed[loci, :, individual]).any(1)
    shifts = np.zeros(len(calls), int)
    shifts[markers[wrong]] = np.where(loci[wrong] < locus_order.size / 2, -1, 1)
    return shifts


def _compute_poisson_neg_log_p(counts: FloatArray, expected: FloatArray) -> FloatArray:
    """Return -log probability of each count above its expectation, by Stirling's formula."""
    above = counts > np.maximum(expected, 0.9)
    observed, mean, neg_log_p = counts[above], expected[above], np.zeros(counts.shape)
    neg_log_p[above] = (
        observed * np.log(observed / mean) - observed + mean + np.log(math.tau * observed) / 2
    )
    return neg_log_p
