"""Extend an anchor to a full alignment: align in a band, fit the stretch, widen, and repeat."""

import math
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.banded import (
    COLUMN,
    OUTLIER,
    ROW,
    AlignmentBand,
    QueryStrand,
    find_best_path,
)
from workbench.methods.optical.aligner.merged_sites import PackedTarget, to_int64
from workbench.methods.optical.aligner.results import LEFT, RIGHT
from workbench.methods.optical.aligner.scores import CLIP_SCORE, PRECISION, SIZE, ScoringParameters

MIN_LOOKAHEAD_ROWS = 64  # a longer path looks ahead by its own length, so its length can double
BAND_SLACK_KB = 3.0  # half-width at a path's end; covers the position error of an anchor
MAX_INDEL_KB = 80.0  # in one outlier chunk; a larger one splits the alignment
MAX_DRIFT_KB = 60.0  # caps the band's width, and so the time per row
BAND_WIDTH_SD = 3.0  # standard deviations of sizing drift that the band covers
BAND_PADDING_COLUMNS = 2  # on each side of a path, so that realignment can shift a match
MIN_UNALIGNED_SITES = 3  # fewer unaligned sites at an end do not justify an indel search
STRETCH_TOLERANCE_SD = 0.25  # a smaller change of the stretch counts as converged


class AlignmentPath(NamedTuple):
    score: float
    strand: int  # 0 forward, 1 reverse
    stretch: float
    steps: IntArray


@kernel
def align_near_anchor(
    query: QueryStrand,
    strand: int,
    row: int,
    column: int,
    target: PackedTarget,
    scoring: ScoringParameters,
) -> AlignmentPath:
    """Return an initial alignment, whose ends may be clipped whatever the final end mode is."""
    anchor = np.zeros((1, 3), np.int32)
    anchor[0, ROW], anchor[0, COLUMN] = row, column
    band = _build_band(anchor, query, BAND_SLACK_KB, target, scoring)
    score, steps = find_best_path(query, band, target, target.initial_chunks, scoring, CLIP_SCORE)
    return AlignmentPath(score, strand, 1.0, steps)


@kernel
def extend_path(
    path: AlignmentPath, query: QueryStrand, target: PackedTarget, scoring: ScoringParameters
) -> AlignmentPath:
    steps, best = path.steps, AlignmentPath(-np.inf, path.strand, 1.0, path.steps)
    stretch, cost = _fit_stretch(steps, query, target, scoring)
    # If two parts are significant together across an indel, the better one reaches this alone.
    is_promising = scoring.is_soma or path.score >= math.log(2 * len(target.kb)) + scoring.clip
    while True:
        query = QueryStrand(query.kb, query.length, stretch)
        unaligned_count = max(steps[0, ROW], len(query.kb) - 1 - steps[-1, ROW])
        slack = (
            MAX_INDEL_KB
            if is_promising and unaligned_count >= MIN_UNALIGNED_SITES
            else BAND_SLACK_KB
        )
        band = _build_band(steps, query, slack, target, scoring)
        score, new_steps = find_best_path(
            query, band, target, target.fitted_chunks, scoring, scoring.clip
        )
        if score - cost <= best.score or not len(new_steps):
            return best
        best = AlignmentPath(score - cost, path.strand, stretch, new_steps)
        is_longer = new_steps[0, ROW] < steps[0, ROW] or new_steps[-1, ROW] > steps[-1, ROW]
        steps = new_steps
        stretch, cost = _fit_stretch(steps, query, target, scoring)
        if (
            not is_longer
            and abs(stretch - best.stretch) <= STRETCH_TOLERANCE_SD * scoring.stretch_sd
        ):
            return best


@kernel
def _fit_stretch(
    steps: IntArray, query: QueryStrand, target: PackedTarget, scoring: ScoringParameters
) -> tuple[float, float]:
    """Return the maximum a posteriori stretch, and the score penalty for fitting it."""
    if scoring.is_soma:
        return 1.0, 0.0
    prior_precision = 1 / scoring.stretch_sd**2
    gradient, information = 0.0, prior_precision
    for step in range(1, len(steps)):
        if not steps[step, OUTLIER]:
            entry = target.fitted_chunks[
                steps[step, COLUMN], steps[step, COLUMN] - steps[step - 1, COLUMN] - 1
            ]
            size = query.kb[steps[step, ROW]] - query.kb[steps[step - 1, ROW]]
            gradient += 2 * entry[PRECISION] * entry[SIZE] * (size - entry[SIZE])
            information += 2 * entry[PRECISION] * entry[SIZE] ** 2
    excess = gradient / information
    # Rescaling changes the density of the query's sizes and the length that `per_kb` scores.
    span = query.kb[steps[-1, ROW]] - query.kb[steps[0, ROW]]
    rescaling = (len(steps) - 1) * math.log1p(excess) - scoring.per_kb * span * excess / (
        1 + excess
    )
    return 1 + excess, (
        excess * excess * prior_precision + math.log(information / prior_precision)
    ) / 2 + rescaling


@kernel
def _build_band(
    steps: IntArray,
    query: QueryStrand,
    slack: float,
    target: PackedTarget,
    scoring: ScoringParameters,
) -> AlignmentBand:
    """Return a band that is narrow along the path and widens beyond each of its ends."""
    lookahead = max(MIN_LOOKAHEAD_ROWS, len(steps))
    first = max(steps[0, ROW] - lookahead, 0)
    last = min(steps[-1, ROW] + lookahead + 1, len(query.kb))
    map_index = target.map_index[steps[0, COLUMN]]
    min_column, max_column = target.offsets[map_index], target.offsets[map_index + 1]
    band = AlignmentBand(
        first, np.full(last - first, max_column), np.full(last - first, min_column)
    )
    for step in range(1, len(steps)):
        for k in range(steps[step - 1, ROW] - first, steps[step, ROW] - first + 1):
            band.low[k] = max(
                min(band.low[k], steps[step - 1, COLUMN] - BAND_PADDING_COLUMNS), min_column
            )
            band.high[k] = min(
                max(band.high[k], steps[step, COLUMN] + BAND_PADDING_COLUMNS + 1), max_column
            )
    for side in (LEFT, RIGHT):
        row, column = steps[-side, ROW], steps[-side, COLUMN]
        low = high = to_int64(column)
        for other_row in range(row, last if side == RIGHT else first - 1, 2 * side - 1):
            distance = (query.kb[other_row] - query.kb[row]) / query.stretch
            drift = scoring.stretch_sd * abs(distance) + scoring.sizing_sd * math.sqrt(
                abs(distance)
            )
            half_width = slack + min(BAND_WIDTH_SD * drift, MAX_DRIFT_KB)
            low = _find_column(
                target.kb, low, target.kb[column] + distance - half_width, min_column, max_column
            )
            high = _find_column(
                target.kb, high, target.kb[column] + distance + half_width, min_column, max_column
            )
            band.low[other_row - first] = min(band.low[other_row - first], low)
            band.high[other_row - first] = max(band.high[other_row - first], high)
    return band


@kernel
def _find_column(
    kb: FloatArray, column: int, position: float, min_column: int, max_column: int
) -> int:
    """Return the first column at or after `position`, searching linearly from `column`."""
    while column > min_column and kb[column - 1] >= position:
        column -= 1
    while column < max_column and kb[column] < position:
        column += 1
    return column
