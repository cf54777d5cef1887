"""Detection of classes of lanes that were calibrated differently over part of the gel.

When one band of the size standard is assigned differently on some gels, all readings between its
neighbours move, by many SDs. Overlapping clones of the two classes then disagree on those bands,
and each class forms a consensus that contradicts the other's.
"""

from dataclasses import replace

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.clone_assembly.assembler.seed_contigs import compute_pair_threshold
from workbench.methods.clones.noise.lanes import MATCH_RADIUS, Lanes, create_lanes
from workbench.methods.clones.noise.model import LaneWarp
from workbench.methods.clones.overlaps.matching import allocate_candidates
from workbench.methods.clones.overlaps.pair_scoring import match_lanes, score_pairs

MAX_SAMPLED_PAIRS = 20_000  # strong pairs in which a warp is sought; bounds the time
TRIAL_PAIRS = 12_000  # on which a ridge is tested before all lanes are classified
BIN_WIDTH = 4  # band SDs along the gel
MAX_DISPLACEMENT = 40  # band SDs; about the gap between neighbouring bands of a lane
MAX_STEP = 3  # band SDs of displacement from one bin to the next
RIDGE_EXCESS = 3.0  # times the background, which repeats alone make vary about twofold
MAX_BIN_GAIN = 5.0  # natural log ratio; a repeat family fills one or two bins, and must not suffice
STEP_COST = 0.9  # natural log; -ln of a step's prior probability is this times (1 + its size)
MIN_RIDGE_GAIN = 8.0  # natural log ratio; a weaker ridge is not worth testing on the pairs
MIN_CLASS_FRACTION = 0.01  # of the lanes; fewer gain from any warp by chance
MIN_PAIR_GAIN = 2.5  # natural log ratio; the weight of one matched band
MARGIN_BINS = 16  # on each side of a ridge, where the warp is too small to break a match
REFINEMENT_ROUNDS = 3  # alternations of classifying the lanes and fitting the curve
PROPAGATION_ROUNDS = 12  # of belief propagation; a class spreads one overlap in each
MIN_PAIR_LOG_RATIO = 5.0  # weaker pairs say nothing about the classes of their lanes
PRIOR_MATCH_COUNT = 10  # pseudo-counts that keep a sparse bin's displacement as it is


def fit_lane_warp(
    lanes: Lanes, pairs: IntArray, log_ratios: FloatArray, agreement: float, job: Job
) -> LaneWarp | None:
    """Return the most evident warp among `lanes`, or None. `pairs` has shape (2, n)."""
    threshold = compute_pair_threshold(len(lanes.sizes))
    strong = pairs[:, log_ratios > threshold].astype(np.int64)
    sample = np.ascontiguousarray(strong[:, :: strong.shape[1] // MAX_SAMPLED_PAIRS + 1])
    warp = _find_ridge(lanes, sample)
    if warp is None:
        return None
    informative = log_ratios > MIN_PAIR_LOG_RATIO
    pairs, log_ratios = pairs[:, informative].astype(np.int64), log_ratios[informative]
    in_trial = _select_neighbourhoods(strong, len(lanes.sizes))
    trial_pairs = in_trial[pairs].all(axis=0)
    trial, trial_strong = (
        (pairs[:, trial_pairs], log_ratios[trial_pairs]),
        strong[:, in_trial[strong].all(axis=0)],
    )
    for round_index in range(REFINEMENT_ROUNDS):
        both = _append_warped_lanes(lanes, warp)
        is_warped = _classify_lanes(both, *trial, threshold, agreement, job)
        # The first curve covers only the ridge's top, so it gains less.
        min_gain = MIN_PAIR_GAIN * (round_index + 1) / REFINEMENT_ROUNDS
        if _measure_gain(both, trial_strong, is_warped, agreement, job) < min_gain:
            return None
        warp = _refine_curve(both, trial_strong, is_warped, warp)
    both = _append_warped_lanes(lanes, warp)
    is_warped = _classify_lanes(both, pairs, log_ratios, threshold, agreement, job)
    warp = _refine_curve(both, sample, is_warped, replace(warp, lanes=np.flatnonzero(is_warped)))
    if not MIN_CLASS_FRACTION < is_warped.mean() < 1 - MIN_CLASS_FRACTION:
        return None
    return warp if is_warped.mean() <= 0.5 else _invert_warp(warp, ~is_warped & (lanes.sizes > 0))


def _select_neighbourhoods(pairs: IntArray, lane_count: int) -> BoolArray:
    """Return a mask of some lanes and their partners, among which are about TRIAL_PAIRS pairs."""
    degree = 2 * pairs.shape[1] / lane_count
    is_seed = np.arange(lane_count) % (int(lane_count * degree**2 / 2 / TRIAL_PAIRS) + 1) == 0
    selected = np.zeros(lane_count, bool)
    selected[pairs[:, is_seed[pairs].any(axis=0)]] = True
    return selected


def _find_ridge(lanes: Lanes, pairs: IntArray) -> LaneWarp | None:
    """Return the curve along which unmatched bands of overlapping lanes lie unusually often."""
    bin_count = int(lanes.value.max(initial=0)) // BIN_WIDTH + 1
    observed = np.zeros((bin_count, MAX_DISPLACEMENT))
    unmatched = np.zeros((bin_count + 1) * BIN_WIDTH + MAX_DISPLACEMENT)
    _count_unmatched(lanes, pairs, observed, unmatched)
    windows = np.lib.stride_tricks.sliding_window_view(unmatched, MAX_DISPLACEMENT)
    expected = (windows[:, :1] * windows)[: bin_count * BIN_WIDTH]
    expected = expected.reshape(bin_count, BIN_WIDTH, -1).sum(axis=1)
    # Each distance has its own level, because ordinary errors have long tails.
    expected *= observed.sum(axis=0) / np.maximum(expected.sum(axis=0), 1)
    nearest = int(MATCH_RADIUS) + 1
    gain = _compute_ridge_gain(observed[:, nearest - 1 :], expected[:, nearest - 1 :])
    total, first_bin, path = _find_best_path(gain)
    if total < MIN_RIDGE_GAIN:
        return None
    displacement = np.pad(path + nearest + 0.5, 2, "linear_ramp")
    displacement = np.pad(displacement, MARGIN_BINS - 2)
    knots = (first_bin - MARGIN_BINS + np.arange(len(displacement)) + 0.5) * BIN_WIDTH
    return LaneWarp(knots, displacement, np.empty(0, np.int64))


def _compute_ridge_gain(observed: FloatArray, expected: FloatArray) -> FloatArray:
    """Return the log ratio of a ridge over each three adjacent columns, one fewer on each side."""
    observed, expected = (x[:, :-2] + x[:, 1:-1] + x[:, 2:] for x in (observed, expected))
    populated = expected > expected.mean() / 10
    if not populated.any():
        return np.full(expected.shape, -MAX_BIN_GAIN)
    # All pairs of clones at one locus count the same bands, so the counts are overdispersed.
    chi_square = (observed - expected)[populated] ** 2 / expected[populated]
    dispersion = max(float(chi_square.clip(max=np.quantile(chi_square, 0.98)).mean()), 1)
    gain = (observed * np.log(RIDGE_EXCESS) - expected * (RIDGE_EXCESS - 1)) / dispersion
    return gain.clip(max=MAX_BIN_GAIN)


@kernel
def _count_unmatched(
    lanes: Lanes, pairs: IntArray, observed: FloatArray, unmatched: FloatArray
) -> None:
    """Count each pair's unmatched bands by value, and their pairs by lower value and distance."""
    offsets, value = lanes.offsets, lanes.value
    max_bands = (offsets[1:] - offsets[:-1]).max()
    candidates, is_free = allocate_candidates(max_bands), np.empty((2, max_bands), np.bool_)
    for pair in range(pairs.shape[1]):
        is_free[:] = True
        for match in range(match_lanes(lanes, pairs[0, pair], pairs[1, pair], candidates)):
            is_free[0, candidates.first[match]] = is_free[1, candidates.second[match]] = False
        for side in range(2):
            lower = value[offsets[pairs[side, pair]] : offsets[pairs[side, pair] + 1]]
            upper = value[offsets[pairs[1 - side, pair]] : offsets[pairs[1 - side, pair] + 1]]
            _count_distances(lower, is_free[side], upper, is_free[1 - side], observed, unmatched)


@kernel
def _count_distances(
    lower: FloatArray,
    is_lower_free: BoolArray,
    upper: FloatArray,
    is_upper_free: BoolArray,
    observed: FloatArray,
    unmatched: FloatArray,
) -> None:
    start = 0
    for band, value in enumerate(lower):
        while start < len(upper) and upper[start] < value:
            start += 1
        unmatched[int(value)] += is_lower_free[band]
        for other in range(start, len(upper) if is_lower_free[band] else 0):
            if upper[other] - value >= MAX_DISPLACEMENT:
                break
            observed[int(value) // BIN_WIDTH, int(upper[other] - value)] += is_upper_free[other]


@kernel
def _find_best_path(gain: FloatArray) -> tuple[float, int, IntArray]:
    """Return the total, first row and columns of the best path through consecutive rows."""
    total, predecessor = gain.copy(), np.full(gain.shape, -1)
    for row in range(1, len(gain)):
        for column in range(gain.shape[1]):
            for source in range(
                max(column - MAX_STEP, 0), min(column + MAX_STEP + 1, gain.shape[1])
            ):
                cost = STEP_COST * (1 + abs(column - source))
                extended = total[row - 1, source] + gain[row, column] - cost
                if extended > total[row, column]:
                    total[row, column], predecessor[row, column] = extended, source
    last, column = divmod(total.argmax(), gain.shape[1])
    best, path, row = total[last, column], np.empty(len(gain), np.int64), last + 1
    while column >= 0:
        row -= 1
        path[row], column = column, predecessor[row, column]
    return best, row, path[row : last + 1]


def _append_warped_lanes(lanes: Lanes, warp: LaneWarp) -> Lanes:
    """Return the n lanes followed by their warped copies, so lane i has the copy n + i."""
    both = lanes.append_lanes(lanes._replace(value=warp.apply_to(lanes.value)))
    return create_lanes(both.offsets, both.value)


def _classify_lanes(
    both: Lanes,
    pairs: IntArray,
    log_ratios: FloatArray,
    threshold: float,
    agreement: float,
    job: Job,
) -> BoolArray:
    """Return a mask of the lanes that need the warp, by belief propagation over the overlaps."""
    lane_count, pair_count = len(both.sizes) // 2, pairs.shape[1]
    source, target = np.append(pairs, pairs[::-1], axis=1)
    warped = score_pairs(both, source + lane_count, target, agreement, job).log_ratio
    # A pair that is weak under both hypotheses may be unrelated, and then says nothing.
    only_source = np.logaddexp(warped, threshold / 2) - np.logaddexp(
        np.tile(log_ratios, 2), threshold / 2
    )
    only_target = np.roll(only_source, pair_count)
    messages: FloatArray = np.zeros(2 * pair_count)
    log_odds: FloatArray = np.zeros(lane_count)
    prior = 0.0
    for _ in range(PROPAGATION_ROUNDS):
        cavity = log_odds[source] - np.roll(messages, pair_count)
        updated = np.logaddexp(only_target, cavity) - np.logaddexp(0, cavity + only_source)
        messages = (messages + updated) / 2
        log_odds = prior + np.bincount(target, messages, lane_count)
        prior = float(np.log((np.sum(log_odds > 2) + 1) / (np.sum(log_odds < -2) + 1)))
    return log_odds > 0


def _select_mixed_pairs(pairs: IntArray, is_warped: BoolArray) -> IntArray:
    """Return the pairs with one lane of each class, the warped one first."""
    directed = np.append(pairs, pairs[::-1], axis=1)
    return np.ascontiguousarray(directed[:, is_warped[directed[0]] & ~is_warped[directed[1]]])


def _measure_gain(
    both: Lanes, pairs: IntArray, is_warped: BoolArray, agreement: float, job: Job
) -> float:
    """Return the mean increase in the log ratio of the pairs that have a lane of each class."""
    source, target = _select_mixed_pairs(pairs, is_warped)
    before, after = (
        score_pairs(both, first, target, agreement, job).log_ratio
        for first in (source, source + len(is_warped))
    )
    return float(np.sum(after - before)) / max(len(source), 1)


def _refine_curve(both: Lanes, pairs: IntArray, is_warped: BoolArray, warp: LaneWarp) -> LaneWarp:
    """Add the mean residual of the bands that match between the classes."""
    sums, counts = np.zeros((2, len(warp.knots)))
    _sum_residuals(both, _select_mixed_pairs(pairs, is_warped), warp.knots[0], sums, counts)
    displacement = warp.displacement + sums / (counts + PRIOR_MATCH_COUNT)
    displacement[[0, -1]] = 0
    # Bands must keep their order, and the warp must be invertible.
    minimum_steps = 0.1 * BIN_WIDTH * np.arange(len(sums))
    moved = np.maximum.accumulate(warp.knots + displacement - minimum_steps) + minimum_steps
    return LaneWarp(warp.knots, moved - warp.knots, warp.lanes)


@kernel
def _sum_residuals(
    both: Lanes, pairs: IntArray, first_knot: float, sums: FloatArray, counts: FloatArray
) -> None:
    offsets, value = both.offsets, both.value
    lane_count = (len(offsets) - 1) // 2
    candidates = allocate_candidates((offsets[1:] - offsets[:-1]).max())
    for pair in range(pairs.shape[1]):
        source, target = pairs[0, pair], pairs[1, pair]
        for match in range(match_lanes(both, source + lane_count, target, candidates)):
            band = candidates.first[match]
            knot = int(np.floor((value[offsets[source] + band] - first_knot) / BIN_WIDTH + 0.5))
            if 0 <= knot < len(sums):
                sums[knot] += value[offsets[target] + candidates.second[match]]
                sums[knot] -= value[offsets[source + lane_count] + band]
                counts[knot] += 1


def _invert_warp(warp: LaneWarp, is_warped: BoolArray) -> LaneWarp:
    """Return the warp that moves the other class, so that the majority keeps its readings."""
    return LaneWarp(warp.knots + warp.displacement, -warp.displacement, np.flatnonzero(is_warped))
