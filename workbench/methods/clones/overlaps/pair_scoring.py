"""The likelihood ratio that two clones overlap, against their being unrelated.

Bands are a Poisson process on the gel. Overlapping clones with a and b bands expect s of them to
be seen in both, which gives, over the matched bands with w = error density / band density,

    L(s) = e^s (1 - s/a)^a (1 - s/b)^b  prod(1 + w s / ((a - s)(b - s)))

The ratio is the mean of L over the amount of overlap.
"""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.methods.clones.noise.lanes import (
    MATCH_RADIUS,
    PAIR_VARIANCE,
    Lanes,
    compute_error_density,
)
from workbench.methods.clones.overlaps.matching import (
    MatchCandidates,
    allocate_candidates,
    keep_best_matching,
)

OVERLAP_STEPS = 16  # grid points of the integral over the overlap
PAIRS_PER_BLOCK = 20_000  # in one task
FACTORS_PER_LOG = 24  # a product of this many factors cannot overflow


class PairScores(NamedTuple):
    log_ratio: FloatArray  # natural log
    overlap: FloatArray  # the posterior mean, as a fraction of the shorter clone
    shift: FloatArray  # the mean of first minus second over the matched bands


def score_pairs(
    lanes: Lanes, first: IntArray, second: IntArray, agreement: float, job: Job
) -> PairScores:
    """Score the pairs. `agreement` is the fraction of a clone's bands that a replicate shows."""
    pairs = np.stack([first, second], dtype=np.int64)
    max_bands = int(lanes.sizes.max(initial=0))

    def score_block(span: tuple[int, int]) -> FloatArray:
        block = np.ascontiguousarray(pairs[:, slice(*span)])
        scores = np.empty((3, block.shape[1]), np.float32)
        _score_pairs(lanes, block, agreement, max_bands, scores)
        return scores

    blocks = job.map_distributed(
        "Scoring overlaps", score_block, split_range(len(first), PAIRS_PER_BLOCK) or [(0, 0)]
    )
    return PairScores(*np.concatenate(blocks, axis=1))


def find_matched_bands(
    lanes: Lanes, first: int, second: int
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return each lane's matched bands, as indices into `lanes`, and each match's weight w."""
    candidates = allocate_candidates(int(lanes.offsets[first + 1] - lanes.offsets[first]))
    count = match_lanes(lanes, first, second, candidates)
    return (
        candidates.first[:count] + lanes.offsets[first],
        candidates.second[:count] + lanes.offsets[second],
        candidates.odds[:count] - 1,
    )


@kernel
def _score_pairs(
    lanes: Lanes, pairs: IntArray, agreement: float, max_bands: int, scores: FloatArray
) -> None:
    candidates, scratch = allocate_candidates(max_bands), np.empty((3, OVERLAP_STEPS))
    offsets, value = lanes.offsets, lanes.value
    for pair in range(pairs.shape[1]):
        first_lane, second_lane = pairs[0, pair], pairs[1, pair]
        count = match_lanes(lanes, first_lane, second_lane, candidates)
        sizes = (
            float(offsets[first_lane + 1] - offsets[first_lane]),
            float(offsets[second_lane + 1] - offsets[second_lane]),
        )
        scores[0, pair], scores[1, pair] = _integrate_overlaps(
            candidates.odds, count, sizes, agreement, scratch
        )
        shift = 0.0
        for match in range(count):
            shift += value[offsets[first_lane] + candidates.first[match]]
            shift -= value[offsets[second_lane] + candidates.second[match]]
        scores[2, pair] = shift / max(count, 1)


@kernel
def match_lanes(
    lanes: Lanes, first_lane: int, second_lane: int, candidates: MatchCandidates
) -> int:
    offsets, value, inverse_density = lanes
    first, second, odds = candidates.first, candidates.second, candidates.odds
    low, stop, count = offsets[second_lane], offsets[second_lane + 1], 0
    for band in range(offsets[first_lane], offsets[first_lane + 1]):
        while low < stop and value[low] < value[band] - MATCH_RADIUS:
            low += 1
        other_band = low
        while (
            other_band < stop
            and value[other_band] <= value[band] + MATCH_RADIUS
            and count < len(odds)
        ):
            first[count], second[count] = (
                band - offsets[first_lane],
                other_band - offsets[second_lane],
            )
            density = compute_error_density(value[band] - value[other_band], PAIR_VARIANCE)
            odds[count] = 1 + density * min(inverse_density[band], inverse_density[other_band])
            other_band, count = other_band + 1, count + 1
    return keep_best_matching(candidates, count)


@kernel
def _integrate_overlaps(
    odds: FloatArray, count: int, sizes: tuple[float, float], agreement: float, scratch: FloatArray
) -> tuple[float, float]:
    """Return the log ratio and the mean overlap. Containment has its own prior mass."""
    a, b = sizes
    if min(a, b) == 0:
        return 0.0, 0.0
    for step in range(OVERLAP_STEPS):
        shared = agreement * min(a, b) * (step + 1) / OVERLAP_STEPS
        scratch[0, step] = shared + a * np.log1p(-shared / a) + b * np.log1p(-shared / b)
        scratch[1, step] = shared / ((a - shared) * (b - shared))
    _add_matches(odds, count, scratch)
    peak, contained = scratch[0].max(), abs(a - b) / (a + b)
    total = moment = 0.0
    for step in range(OVERLAP_STEPS):
        prior = (1 - contained) / OVERLAP_STEPS + (contained if step == OVERLAP_STEPS - 1 else 0)
        weight = prior * np.exp(scratch[0, step] - peak)
        total, moment = total + weight, moment + weight * (step + 1) / OVERLAP_STEPS
    return peak + np.log(total), moment / total


@kernel
def _add_matches(odds: FloatArray, count: int, scratch: FloatArray) -> None:
    for block in range(0, count, FACTORS_PER_LOG):
        for step in range(OVERLAP_STEPS):
            scratch[2, step] = 1
        for match in range(block, min(block + FACTORS_PER_LOG, count)):
            weight = odds[match] - 1.0
            for step in range(OVERLAP_STEPS):
                scratch[2, step] *= 1 + weight * scratch[1, step]
        for step in range(OVERLAP_STEPS):
            scratch[0, step] += np.log(scratch[2, step])
