"""Banded dynamic programming with exact scores.

Rows are the merged sites of one strand of a query, and columns are those of the target.
"""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.merged_sites import PackedTarget
from workbench.methods.optical.aligner.results import LEFT, RIGHT
from workbench.methods.optical.aligner.scores import (
    BASE,
    FORBIDDEN_SCORE,
    PRECISION,
    SIZE,
    ScoringParameters,
    score_chunk,
)

ROW, COLUMN, OUTLIER = range(3)
# Only this part of an end fragment is scored, to allow for sizing error.
END_FRAGMENT_FRACTION = 0.95


class QueryStrand(NamedTuple):
    kb: FloatArray
    length: float
    stretch: float


class AlignmentBand(NamedTuple):
    """Row `first + k` covers the columns low[k]:high[k]."""

    first: int
    low: IntArray
    high: IntArray


@kernel
def score_end(
    query: QueryStrand,
    row: int,
    column: int,
    side: int,
    target: PackedTarget,
    scoring: ScoringParameters,
) -> float:
    """Return the score of the unclipped query end on one `side` of a matched pair.

    Up to the target's end, its query sites count as false and the target's sites as missed.
    """
    kb, step = query.kb, 2 * side - 1
    extent = (
        END_FRAGMENT_FRACTION
        * (query.length - kb[row] if side == RIGHT else kb[row])
        / query.stretch
    )
    clearance = target.clearance[side, column]
    overlap = min(extent, clearance)
    score = scoring.per_kb * min(overlap, scoring.max_scored_kb)
    if extent > clearance:
        score += scoring.overhang
    index = row + step
    while 0 <= index < len(kb):
        if extent > clearance and abs(kb[index] - kb[row]) > clearance * query.stretch:
            break
        if abs(index - row) > scoring.max_query_intervals:
            return FORBIDDEN_SCORE
        score += scoring.false_site
        index += step
    index = column + step
    while 0 <= index < len(target.kb) and abs(target.kb[index] - target.kb[column]) < overlap:
        score += target.missed_scores[index]
        index += step
    return score


@kernel
def _index_cells(band: AlignmentBand) -> tuple[IntArray, int, int]:
    """Return each row's start in the flat cell array, and the band's range of columns."""
    _, low, high = band
    starts = np.zeros(len(low) + 1, np.int64)
    leftmost, rightmost = low[0], high[0]
    for k in range(len(low)):
        starts[k + 1] = starts[k] + high[k] - low[k]
        leftmost, rightmost = min(leftmost, low[k]), max(rightmost, high[k])
    return starts, leftmost, rightmost


@kernel
def find_best_path(
    query: QueryStrand,
    band: AlignmentBand,
    target: PackedTarget,
    chunks: FloatArray,
    scoring: ScoringParameters,
    clip: float,
) -> tuple[float, IntArray]:
    """Return the best score and a row (ROW, COLUMN, OUTLIER) for each matched pair."""
    first, low, high = band
    starts, leftmost, rightmost = _index_cells(band)
    scores, backpointers = np.empty(starts[-1]), np.empty((starts[-1], 3), np.int32)
    # For each column, the best start of an outlier chunk among the earlier rows.
    outlier_scores = np.full(rightmost - leftmost, -np.inf)
    outlier_rows = np.zeros(rightmost - leftmost, np.int64)
    best_score, best_k, best_column = -np.inf, -1, -1
    kb, inverse_stretch = query.kb, 1 / query.stretch
    for k in range(len(low)):
        row = first + k
        outlier_score, outlier_k, outlier_column = -np.inf, -1, -1
        may_start = row <= scoring.max_query_intervals
        may_end = len(kb) - 1 - row <= scoring.max_query_intervals
        for column in range(low[k], high[k]):
            score, from_k, from_column, outlier = clip, -1, -1, 0
            if may_start or target.clearance[LEFT, column] < scoring.max_scored_kb:
                score = max(score, score_end(query, row, column, LEFT, target, scoring))
            for query_span in range(1, min(scoring.max_query_intervals, k) + 1):
                previous_k = k - query_span
                size = (kb[row] - kb[row - query_span]) * inverse_stretch
                for previous_column in range(
                    max(low[previous_k], column - chunks.shape[1]), min(high[previous_k], column)
                ):
                    span_index = column - previous_column - 1
                    total = scores[
                        starts[previous_k] + previous_column - low[previous_k]
                    ] + score_chunk(
                        scoring,
                        size,
                        query_span,
                        chunks[column, span_index, SIZE],
                        chunks[column, span_index, PRECISION],
                        chunks[column, span_index, BASE],
                    )
                    if total > score:
                        score, from_k, from_column = total, previous_k, previous_column
            slot = column - leftmost
            skip_score = scoring.outlier_site * (k + slot)
            total = outlier_score + skip_score + scoring.outlier - 2 * scoring.outlier_site
            if total > score:
                score, from_k, from_column, outlier = total, outlier_k, outlier_column, 1
            if outlier_scores[slot] > outlier_score:
                outlier_score = outlier_scores[slot]
                outlier_k = outlier_rows[slot]
                outlier_column = column
            if score - skip_score > outlier_scores[slot]:
                outlier_scores[slot], outlier_rows[slot] = score - skip_score, k
            cell = starts[k] + column - low[k]
            scores[cell] = score
            backpointers[cell, ROW], backpointers[cell, COLUMN], backpointers[cell, OUTLIER] = (
                from_k,
                from_column,
                outlier,
            )
            end_score = clip
            if may_end or target.clearance[RIGHT, column] < scoring.max_scored_kb:
                end_score = max(end_score, score_end(query, row, column, RIGHT, target, scoring))
            if from_k >= 0 and score + end_score > best_score:
                best_score, best_k, best_column = score + end_score, k, column
    return best_score, _trace_path(band, starts, backpointers, best_k, best_column)


@kernel
def _trace_path(
    band: AlignmentBand, starts: IntArray, backpointers: IntArray, k: int, column: int
) -> IntArray:
    steps = np.empty((k + 1, 3), np.int32)
    index = len(steps)
    while k >= 0:
        index -= 1
        cell = starts[k] + column - band.low[k]
        steps[index, ROW], steps[index, COLUMN] = band.first + k, column
        steps[index, OUTLIER] = backpointers[cell, OUTLIER]
        k, column = backpointers[cell, ROW], backpointers[cell, COLUMN]
    return steps[index:]
