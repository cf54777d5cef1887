"""Copy numbers from binned molecule counts, by a hidden Markov model."""

import math

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import BoolArray, FloatArray, IntArray

# Fifths are for a change in only some cells. Sparse at high values, which counts cannot resolve.
COPY_NUMBER_STATES = np.array([*np.arange(20) / 5, *range(4, 9), 10, 12, 16, 24, 40, 80])
FRACTIONAL_LOG_RATIO = 3.0  # by which a segment must fit better than with a whole number of copies
BACKGROUND_FRACTION = 0.02  # of the normal coverage, from misplaced molecules at copy number 0
BINS_PER_WINDOW = 10  # pooled for the initial median, since single bins have small counts
PREDICTION_ERROR = 0.5  # relative error of the predicted fraction of molecules that fail to align


def call_copy_numbers(
    observed: FloatArray,
    unique: FloatArray,
    rate: FloatArray,
    width: FloatArray,
    group: IntArray,
    ploidy: int,
) -> tuple[FloatArray, FloatArray]:
    """Return each bin's expected count at the normal copy number, and its call (-1 if none).

    The baseline comes from bins where most molecules are `unique`, since a reference may contain
    more copies of a region than the genome does.
    """
    is_known, exposure = np.isfinite(rate), rate * width
    counts = observed[is_known]
    known_exposure = exposure[is_known]
    is_contig_start = np.diff(group[is_known], prepend=-1) != 0
    rate_variance = (PREDICTION_ERROR * (1 - rate[is_known]) / rate[is_known]) ** 2
    window = np.arange(len(known_exposure)) // BINS_PER_WINDOW
    is_unique = 2 * unique[is_known] >= counts
    is_unique |= not counts[is_unique].any()
    baselines = np.bincount(window, counts * is_unique) / np.bincount(
        window, known_exposure * is_unique
    ).clip(1e-9)
    baseline = np.median(baselines[baselines > 0])
    ratios = np.maximum(COPY_NUMBER_STATES / ploidy, BACKGROUND_FRACTION)
    normal_state = int(np.searchsorted(COPY_NUMBER_STATES, ploidy))
    transition_cost = math.log(len(known_exposure)) / 2 + 1.5  # a segment pays it at both ends
    for _ in range(2):
        mean = baseline * known_exposure[:, None] * ratios
        dispersion = (
            _estimate_dispersion(counts, baseline * known_exposure)
            + baseline * known_exposure * rate_variance
        )
        log_likelihoods = (counts[:, None] * np.log(mean) - mean) / dispersion[:, None]
        states = find_viterbi_path(log_likelihoods, is_contig_start, normal_state, transition_cost)
        # A segment adjacent to another costs one transition, but must justify two on its own.
        run = np.cumsum(is_contig_start | (np.diff(states, prepend=-1) != 0))
        totals = np.add.reduceat(log_likelihoods, np.flatnonzero(np.diff(run, prepend=0)))
        best = (totals - FRACTIONAL_LOG_RATIO * (COPY_NUMBER_STATES % 1 > 0)).argmax(axis=1)
        gain = totals.max(axis=1) - totals[:, normal_state]
        states = np.where(gain < 2 * transition_cost, normal_state, best)[run - 1]
        if counts[is_normal := is_unique & (states == normal_state)].any():
            baseline = counts[is_normal].sum() / known_exposure[is_normal].sum()
    called = np.full(len(exposure), -1.0)
    called[is_known] = COPY_NUMBER_STATES[states]
    return baseline * exposure, called


def _estimate_dispersion(counts: FloatArray, expected: FloatArray) -> float:
    """Return the variance relative to Poisson, from adjacent bins to avoid bias by segments."""
    pair_totals, fraction = counts[1:] + counts[:-1], expected[1:] / (expected[1:] + expected[:-1])
    squares = (
        (counts[1:] - pair_totals * fraction) ** 2
        / (pair_totals * fraction * (1 - fraction)).clip(1e-9)
    )[pair_totals > 0]
    return max(float(squares.clip(max=16).mean()), 1.0) if len(squares) else 1.0


@kernel
def find_viterbi_path(
    log_likelihoods: FloatArray,
    is_contig_start: BoolArray,
    normal_state: int,
    transition_cost: float,
) -> IntArray:
    """Return the most likely states. Each contig starts from and returns to `normal_state`."""
    bin_count, state_count = log_likelihoods.shape
    totals = np.full(state_count, -transition_cost)
    backpointers = np.empty((bin_count, state_count), np.int64)
    totals[normal_state] = 0
    for index in range(bin_count):
        best = (
            _choose_final_state(totals, normal_state, transition_cost)
            if is_contig_start[index]
            else int(totals.argmax())
        )
        best_total = totals[best] - transition_cost * (
            is_contig_start[index] and best != normal_state
        )
        for state in range(state_count):
            entry_total = best_total - transition_cost * (
                not is_contig_start[index] or state != normal_state
            )
            stays = not is_contig_start[index] and totals[state] >= entry_total
            backpointers[index, state] = state if stays else best
            totals[state] = log_likelihoods[index, state] + (
                totals[state] if stays else entry_total
            )
    states = np.empty(bin_count, np.int64)
    state = _choose_final_state(totals, normal_state, transition_cost)
    for index in range(bin_count - 1, -1, -1):
        states[index], state = state, backpointers[index, state]
    return states


@kernel
def _choose_final_state(totals: FloatArray, normal_state: int, transition_cost: float) -> int:
    return (
        normal_state
        if totals[normal_state] >= totals.max() - transition_cost
        else int(totals.argmax())
    )
