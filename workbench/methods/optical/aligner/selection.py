"""Extend each query's anchors, and classify the distinct alignments as pieces or secondary."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.banded import COLUMN, ROW, QueryStrand, score_end
from workbench.methods.optical.aligner.extension import (
    BAND_PADDING_COLUMNS,
    AlignmentPath,
    align_near_anchor,
    extend_path,
)
from workbench.methods.optical.aligner.merged_sites import PackedQueries, PackedTarget, to_int64
from workbench.methods.optical.aligner.results import LEFT, RIGHT
from workbench.methods.optical.aligner.scores import FORBIDDEN_SCORE, ScoringParameters

# nats; fitting the stretch and indels seldom adds more to an initial alignment
MAX_EXTENSION_GAIN = 7.0
# Nats above `min_score`, at which weak anchors are no longer worth extending.
CONFIDENT_MARGIN = 12.0
QUERY, SCORE, STRAND, STRETCH, PAIRS, PIECE, CLIPPED_LEFT, CLIPPED_RIGHT = range(8)


class AnchorBlock(NamedTuple):
    """The anchors of query[k] are cells[offsets[k]:offsets[k + 1]], in descending score."""

    query: IntArray
    offsets: IntArray
    cells: IntArray  # rows of (strand, row, column, 1 if the anchor is weak)
    min_best_score: float  # a query's best alignment is dropped below this score


@kernel
def extend_anchors(
    queries: PackedQueries,
    anchors: AnchorBlock,
    min_score: float,
    target: PackedTarget,
    scoring: ScoringParameters,
) -> tuple[FloatArray, IntArray]:
    """Return a record for each alignment, and their concatenated steps.

    A query keeps its best alignment, and the others that reach `min_score`.
    """
    records, step_arrays = [], []
    for index, query in enumerate(anchors.query):
        first, last = queries.offsets[query], queries.offsets[query + 1]
        strands = (
            QueryStrand(queries.kb[0][first:last], queries.lengths[query], 1.0),
            QueryStrand(queries.kb[1][first:last], queries.lengths[query], 1.0),
        )
        cells = anchors.cells[anchors.offsets[index] : anchors.offsets[index + 1]]
        paths = _find_paths(strands, cells, min_score, anchors.min_best_score, target, scoring)
        pieces = np.full(last - first, -1)  # the piece in which each merged site is matched
        kept = paths[:0]
        for path in paths:
            if path.score < (min_score if kept else FORBIDDEN_SCORE / 2) or _is_duplicate(
                path, kept, target.merged_site
            ):
                continue
            strand = QueryStrand(strands[path.strand].kb, queries.lengths[query], path.stretch)
            record = np.zeros(CLIPPED_RIGHT + 1)
            record[QUERY], record[SCORE], record[STRAND] = query, path.score, path.strand
            record[STRETCH], record[PAIRS] = path.stretch, len(path.steps)
            record[PIECE] = _assign_piece(path, len(kept), pieces)
            for side in (LEFT, RIGHT):
                row, column = to_int64(path.steps[-side, ROW]), to_int64(path.steps[-side, COLUMN])
                end_score = score_end(strand, row, column, to_int64(side), target, scoring)
                record[CLIPPED_LEFT + side] = end_score <= scoring.clip
            kept.append(path)
            records.append(record)
            step_arrays.append(path.steps)
    return _stack_results(records, step_arrays)


@kernel
def _find_paths(
    strands: tuple[QueryStrand, QueryStrand],
    cells: IntArray,
    min_score: float,
    min_best_score: float,
    target: PackedTarget,
    scoring: ScoringParameters,
) -> list[AlignmentPath]:
    """Return the paths through `cells`, in descending score."""
    paths = [AlignmentPath(0.0, 0, 1.0, np.empty((0, 3), np.int32)) for _ in range(0)]
    for index in range(len(cells)):
        strand, row, column = cells[index, 0], cells[index, 1], cells[index, 2]
        is_redundant = cells[index, 3] and _is_covered(
            paths, strand, row, len(strands[0].kb), min_score
        )
        if is_redundant or _is_on_path(paths, strand, row, column):
            continue
        path = align_near_anchor(strands[strand], strand, row, column, target, scoring)
        required_score = (
            max(min(paths[0].score, min_score), min_best_score) if paths else min_best_score
        )
        if not len(path.steps) or path.score + MAX_EXTENSION_GAIN < required_score:
            continue
        path = extend_path(path, strands[strand], target, scoring)
        paths.append(path)
        rank = len(paths) - 1
        while rank and paths[rank - 1].score < path.score:
            paths[rank], paths[rank - 1] = paths[rank - 1], path
            rank -= 1
    return paths


@kernel
def _find_step(steps: IntArray, row: int) -> int:
    """Return the index of the first step at or after `row`, or of the last step if none is."""
    low, high = 0, len(steps) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if steps[middle, ROW] < row else (low, middle)
    return low


@kernel
def _is_covered(
    paths: list[AlignmentPath], strand: int, row: int, row_count: int, min_score: float
) -> bool:
    """Return whether a confident alignment already covers `row` of the query."""
    for path in paths:
        path_row = row if path.strand == strand else row_count - 1 - row
        if (
            path.score > min_score + CONFIDENT_MARGIN
            and path.steps[0, ROW] <= path_row <= path.steps[-1, ROW]
        ):
            return True
    return False


@kernel
def _is_on_path(paths: list[AlignmentPath], strand: int, row: int, column: int) -> bool:
    for path in paths:
        steps = path.steps
        if path.strand == strand and steps[0, ROW] <= row <= steps[-1, ROW]:
            step = _find_step(steps, row)
            is_near = abs(steps[step, COLUMN] - column) <= BAND_PADDING_COLUMNS
            if is_near and steps[step, ROW] - row <= BAND_PADDING_COLUMNS:
                return True
    return False


@kernel
def _is_duplicate(
    path: AlignmentPath, better_paths: list[AlignmentPath], column_sites: IntArray
) -> bool:
    """Return whether `path` shares a matched pair with one of `better_paths`."""
    for other in better_paths:
        if other.strand == path.strand:
            for step in range(len(path.steps)):
                row, column = path.steps[step, ROW], path.steps[step, COLUMN]
                other_step = _find_step(other.steps, to_int64(row))
                if (
                    other.steps[other_step, ROW] == row
                    and column_sites[other.steps[other_step, COLUMN]] == column_sites[column]
                ):
                    return True
    return False


@kernel
def _assign_piece(path: AlignmentPath, rank: int, pieces: IntArray) -> int:
    """Return `rank` if most of the path's sites are unassigned, else the rank of their piece."""
    assigned_count, primary_rank = 0, rank
    for row in path.steps[:, ROW]:
        piece = pieces[len(pieces) - 1 - row if path.strand else row]
        if piece >= 0:
            assigned_count, primary_rank = assigned_count + 1, min(primary_rank, piece)
    if 2 * assigned_count > len(path.steps):
        return primary_rank
    for row in path.steps[:, ROW]:
        site = len(pieces) - 1 - row if path.strand else row
        if pieces[site] < 0:
            pieces[site] = rank
    return rank


@kernel
def _stack_results(
    records: Sequence[FloatArray], step_arrays: Sequence[IntArray]
) -> tuple[FloatArray, IntArray]:
    step_count = 0
    for path_steps in step_arrays:
        step_count += len(path_steps)
    table, steps = np.empty((len(records), CLIPPED_RIGHT + 1)), np.empty((step_count, 3), np.int32)
    step_index = 0
    for index in range(len(records)):
        for field in range(CLIPPED_RIGHT + 1):
            table[index, field] = records[index][field]
        for step in step_arrays[index]:
            for field in range(3):
                steps[step_index, field] = step[field]
            step_index += 1
    return table, steps
