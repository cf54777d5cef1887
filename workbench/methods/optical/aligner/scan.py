"""The exhaustive search: local alignment of every window to the whole target, with int8 scores.

Query sizes are binned, so that the scores of a target tile can be tabulated once for all queries as
profile[shape, size bin, column]. A row of the matrix then takes a few saturating additions and
maxima, on up to 64 bytes per instruction.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import Job, split_range
from workbench.compute.simd import (
    LANE_COUNT,
    add_saturating,
    broadcast_scalar,
    compute_maximum,
    load_vector,
    reduce_maximum,
    select_where_greater,
    store_vector,
)
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.hits import (
    SCORE,
    QueryWindows,
    allocate_hits,
    compute_size_bin_edges,
    insert_hit,
)
from workbench.methods.optical.aligner.merged_sites import PackedQueries, PackedTarget
from workbench.methods.optical.aligner.scores import (
    BASE,
    FORBIDDEN_SCORE,
    PRECISION,
    SIZE,
    ScoringParameters,
    score_chunk,
)
from workbench.methods.optical.noise.model import OpticalNoiseModel

# Columns; the common part of a tile's profile fits the L2 cache.
TILE_COLUMNS, TILE_OVERLAP = 1024, 64
TILES_PER_PASS = 32  # bounds the memory of the profiles
TILE_WINDOWS_PER_BLOCK, MAX_WINDOWS_PER_BLOCK = 32_768, 256  # keep blocks short enough to cancel
ROW_PADDING = 64  # columns left of a row, where chunks that begin before the tile read a zero score
ZERO_SCORE, MAX_SCORE = -128, 127  # offset, so that saturation clamps a local score at zero
# int8 steps per score unit; SOMA-like scores are smaller
QUANTIZATION_SCALE, SOMA_QUANTIZATION_SCALE = 4, 12
BIN_WIDTH_SD = 1.0  # standard deviations; keeps the rounding error below the sizing error
MAX_CHUNK_INTERVALS = 16  # mean intervals; bounds the number of size bins
MIN_SHAPE_PROBABILITY = 0.002  # rarer chunk shapes are omitted, since each costs time in every cell
RING_ROWS = 8  # size of the ring buffer: a power of two above a chunk's query intervals
PEAKS, PEAK_ROWS, ROW_BYTES = RING_ROWS, RING_ROWS + 1, ROW_PADDING + TILE_COLUMNS
CACHE_LINE_BYTES = 64


class ScanPlan(NamedTuple):
    shapes: IntArray  # a row for each chunk shape: query intervals, target intervals
    sizes: FloatArray  # the centre of each size bin, kb
    size_bins: IntArray  # [strand, site, query intervals - 1], for the chunk that ends at the site


def scan_target(
    queries: PackedQueries,
    windows: QueryWindows,
    target: PackedTarget,
    model: tuple[OpticalNoiseModel, ScoringParameters],
    anchor_count: int,
    job: Job,
) -> FloatArray:
    noise, scoring = model
    plan, hits = _create_plan(queries, noise, scoring), allocate_hits(windows, anchor_count)
    starts = np.arange(0, max(len(target.kb) - TILE_OVERLAP, 1), TILE_COLUMNS - TILE_OVERLAP)
    shape = (min(len(starts), TILES_PER_PASS), len(plan.shapes), len(plan.sizes) + 1, TILE_COLUMNS)
    profiles = allocate_scores(shape)
    silent_job = job.create_child(lambda _: None)

    def fill_tile(tiles: IntArray, index: int) -> None:
        _fill_profile(
            profiles[index], target.initial_chunks[tiles[index] :][:TILE_COLUMNS], plan, scoring
        )

    def search_block(tiles: IntArray, span: tuple[int, int]) -> None:
        block = QueryWindows(*(column[slice(*span)] for column in windows))
        rows = allocate_scores((PEAK_ROWS + 1, ROW_BYTES))
        _scan_tiles(profiles, tiles, plan, queries, block, target.kb, hits[slice(*span)], rows)

    for first, last in split_range(len(starts) if len(hits) else 0, TILES_PER_PASS):
        job.report_progress("Searching the whole reference", first, len(starts))
        tiles = starts[first:last]
        silent_job.map_blocks("", partial(fill_tile, tiles), range(len(tiles)))
        windows_per_block = min(TILE_WINDOWS_PER_BLOCK // len(tiles), MAX_WINDOWS_PER_BLOCK)
        silent_job.map_blocks(
            "", partial(search_block, tiles), split_range(len(hits), windows_per_block)
        )
    hits[:, :, SCORE] /= _get_quantization_scale(scoring)
    return hits


def allocate_scores(shape: tuple[int, ...]) -> IntArray:
    """Return zero scores aligned to a cache line, so that no vector load spans an extra line."""
    buffer = np.full(math.prod(shape) + CACHE_LINE_BYTES, ZERO_SCORE, np.int8)
    return buffer[-buffer.ctypes.data % CACHE_LINE_BYTES :][: math.prod(shape)].reshape(shape)


def _create_plan(
    queries: PackedQueries, noise: OpticalNoiseModel, scoring: ScoringParameters
) -> ScanPlan:
    shapes = np.array(
        [
            (query_span, target_span)
            for query_span in range(1, min(scoring.max_query_intervals + 1, RING_ROWS))
            for target_span in range(1, scoring.max_target_intervals + 1)
            if noise.false_site_fraction ** (query_span - 1)
            * (1 - noise.detected) ** (target_span - 1)
            > MIN_SHAPE_PROBABILITY
            or query_span + target_span <= 3
        ]
    )
    edges = compute_size_bin_edges(noise, BIN_WIDTH_SD, MAX_CHUNK_INTERVALS * noise.spacing_kb)
    size_bins = np.zeros((*queries.kb.shape, shapes[:, 0].max()), np.int16)
    for query_span in range(1, size_bins.shape[2] + 1):
        sizes = queries.kb[:, query_span:] - queries.kb[:, :-query_span]
        size_bins[:, query_span:, query_span - 1] = np.searchsorted(edges[1:], sizes)
    return ScanPlan(shapes, (edges[1:] + edges[:-1]) / 2, size_bins)


@kernel
def _get_quantization_scale(scoring: ScoringParameters) -> int:
    return SOMA_QUANTIZATION_SCALE if scoring.is_soma else QUANTIZATION_SCALE


@kernel
def _fill_profile(
    profile: IntArray, chunks: FloatArray, plan: ScanPlan, scoring: ScoringParameters
) -> None:
    """Tabulate the chunk scores of one tile; the overflow size bin keeps the lowest score."""
    sizes, precisions = np.zeros(TILE_COLUMNS, np.float32), np.zeros(TILE_COLUMNS, np.float32)
    bases = np.full(TILE_COLUMNS, FORBIDDEN_SCORE, np.float32)
    scale = _get_quantization_scale(scoring)
    for shape in range(len(plan.shapes)):
        query_span, target_span = plan.shapes[shape]
        for column in range(len(chunks)):
            entry = chunks[column, target_span - 1]
            sizes[column], precisions[column] = entry[SIZE], entry[PRECISION]
            bases[column] = entry[BASE]
        for size_bin in range(len(plan.sizes)):
            kb, row = plan.sizes[size_bin], profile[shape, size_bin]
            for column in range(TILE_COLUMNS):
                score = score_chunk(
                    scoring, kb, query_span, sizes[column], precisions[column], bases[column]
                )
                steps = min(max(score * scale - ZERO_SCORE + 0.5, 0), MAX_SCORE - ZERO_SCORE)
                row[column] = np.int32(steps) + ZERO_SCORE


@kernel
def _scan_tiles(
    profiles: IntArray,
    starts: IntArray,
    plan: ScanPlan,
    queries: PackedQueries,
    windows: QueryWindows,
    target_kb: FloatArray,
    hits: FloatArray,
    rows: IntArray,
) -> None:
    for tile, start in enumerate(starts):
        profile, width = profiles[tile], min(TILE_COLUMNS, len(target_kb) - start)
        for window in range(len(windows.query)):
            first = windows.first[window]
            site = queries.offsets[windows.query[window]] + first
            for strand in range(2):
                size_bins = plan.size_bins[strand, site : site + windows.size[window]]
                best = sweep_tile(profile, plan.shapes, size_bins, width, rows)
                if best - ZERO_SCORE <= hits[window, -1, SCORE]:
                    continue
                for column in range(width):
                    score = float(rows[PEAKS, ROW_PADDING + column] - ZERO_SCORE)
                    if score > hits[window, -1, SCORE]:
                        row = rows[PEAK_ROWS, ROW_PADDING + column]
                        diagonal = target_kb[start + column] - queries.kb[strand, site + row]
                        insert_hit(
                            hits[window], score, strand, first + row, start + column, diagonal
                        )


@kernel
def sweep_tile(
    profile: IntArray, shapes: IntArray, size_bins: IntArray, width: int, rows: IntArray
) -> int:
    """Store each column's best score in rows[PEAKS] and its row in rows[PEAK_ROWS]."""
    best = broadcast_scalar(ZERO_SCORE)
    for column in range(0, width, LANE_COUNT):
        store_vector(rows, ROW_PADDING + column, best)
        store_vector(rows, PEAKS * ROW_BYTES + ROW_PADDING + column, best)
    for row in range(1, len(size_bins)):
        for column in range(0, width, LANE_COUNT):
            score, offset = broadcast_scalar(ZERO_SCORE), ROW_PADDING + column
            for shape in range(len(shapes)):
                query_span, target_span = shapes[shape, 0], shapes[shape, 1]
                if query_span <= row:
                    profile_row = shape * profile.shape[1] + size_bins[row, query_span - 1]
                    previous = load_vector(
                        rows,
                        ((row - query_span) & (RING_ROWS - 1)) * ROW_BYTES + offset - target_span,
                    )
                    score = compute_maximum(
                        score,
                        add_saturating(
                            previous, load_vector(profile, profile_row * TILE_COLUMNS + column)
                        ),
                    )
            store_vector(rows, (row & (RING_ROWS - 1)) * ROW_BYTES + offset, score)
            peak, peak_row = PEAKS * ROW_BYTES + offset, PEAK_ROWS * ROW_BYTES + offset
            peak_score = load_vector(rows, peak)
            store_vector(
                rows,
                peak_row,
                select_where_greater(
                    score, peak_score, broadcast_scalar(row), load_vector(rows, peak_row)
                ),
            )
            store_vector(rows, peak, compute_maximum(score, peak_score))
            best = compute_maximum(best, score)
    return int(reduce_maximum(best))
