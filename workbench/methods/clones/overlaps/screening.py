"""Screening of all pairs of lanes for the few that are worth scoring.

Targets are processed one tile at a time. For each gel bin and target, a table holds one byte of
evidence for a band in that bin; summing the rows of a query's bands scores the whole tile.
"""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.arrays import compute_offsets
from workbench.methods.clones.noise.lanes import PAIR_VARIANCE, Lanes, compute_error_density

TILE_SIZE = 128  # targets; one row of the table is summed with vector instructions
BIN_WIDTH = 1.5  # band SDs
BIN_RADIUS = 3  # bins on each side of a band that receive its weight
ROWS_PER_STEP = 8  # the unrolling of `_add_rows`
MAX_WEIGHT = 255 // ROWS_PER_STEP  # the rows of one step must sum within a byte
POINTS_PER_NAT = 5  # quantization of the log-likelihood weights
PILOT_QUERIES, PILOT_TILES = 256, 16  # the sample that sets the cutoff
CAPACITY_FACTOR = 8  # times a tile's expected pairs; beyond that its cutoff is raised


class _Queries(NamedTuple):
    offsets: IntArray
    rows: IntArray  # of the table; each query is padded with the empty row 0


def screen_pairs(
    targets: Lanes, partners: float, job: Job, queries: Lanes | None = None
) -> tuple[IntArray, IntArray]:
    """Return the highest-scoring pairs (query, target), about `partners` for each query.

    Without `queries`, the targets are compared among themselves, each pair once.
    """
    target_count, is_self_join = len(targets.sizes), queries is None
    row_of_bin, binned = _bin_lanes(queries or targets)
    query_count = len(binned.offsets) - 1
    if not target_count or not query_count:
        return np.empty(0, np.int32), np.empty(0, np.int32)
    tile_count = -(-target_count // TILE_SIZE)
    # Round-robin tiles keep each tile's mean unbiased when the file is in map order.
    tile_targets = [np.arange(tile, target_count, tile_count) for tile in range(tile_count)]
    order = np.concatenate(tile_targets) if is_self_join else np.arange(query_count)
    ends = (
        np.cumsum([len(members) for members in tile_targets])
        if is_self_join
        else np.full(tile_count, query_count)
    )

    def scan_tile(
        tile: int, query_indices: IntArray, cutoff: float, capacity: int
    ) -> tuple[IntArray, IntArray, FloatArray]:
        table, sizes = _build_table(targets, tile_targets[tile], row_of_bin)
        pairs, z_scores = np.empty((2, capacity), np.int32), np.empty(capacity, np.float32)
        while (
            pair_count := _scan_tile(table, sizes, binned, query_indices, cutoff, (pairs, z_scores))
        ) > capacity:
            cutoff = float(np.median(z_scores)) + 1e-3
        return (
            pairs[0, :pair_count].copy(),
            tile_targets[tile][pairs[1, :pair_count]],
            z_scores[:pair_count].copy(),
        )

    cutoff = -np.inf
    if partners < target_count:
        pilots = np.unique(np.linspace(0, query_count - 1, PILOT_QUERIES).astype(np.int64))
        capacity = len(pilots) * TILE_SIZE
        z_scores = [
            scan_tile(tile, pilots, cutoff, capacity)[2]
            for tile in range(min(tile_count, PILOT_TILES))
        ]
        cutoff = float(
            np.quantile(
                np.concatenate(z_scores), 1 - (partners + is_self_join) / (target_count + 1)
            )
        )
    capacity = (
        int(CAPACITY_FACTOR * (partners + 1) * query_count / tile_count) + TILE_SIZE * TILE_SIZE
    )

    def screen_tile(tile: int) -> IntArray:
        query, target, _ = scan_tile(tile, order[: ends[tile]], cutoff, capacity)
        unique = (query % tile_count != tile) | (query < target) if is_self_join else slice(None)
        return np.stack([query[unique], target[unique]]).astype(np.int32)

    result = job.map_distributed("Screening all pairs", screen_tile, range(tile_count))
    first, second = np.concatenate(result, axis=1)
    return first, second


def _bin_lanes(lanes: Lanes) -> tuple[IntArray, _Queries]:
    """Return each bin's table row and the queries. Only bins that a query uses get a row."""
    bins = (lanes.value * np.float32(1 / BIN_WIDTH)).astype(np.int32)
    used = np.bincount(bins, minlength=1) > 0
    row_of_bin = (np.cumsum(used) * used).astype(np.uint32)
    offsets = compute_offsets(-(-lanes.sizes // ROWS_PER_STEP) * ROWS_PER_STEP)
    rows = np.zeros(offsets[-1], np.uint32)
    _pad_rows(lanes.offsets, row_of_bin[bins], _Queries(offsets, rows))
    return row_of_bin, _Queries(offsets, rows)


@kernel
def _pad_rows(offsets: IntArray, rows: IntArray, padded: _Queries) -> None:
    for lane in range(len(offsets) - 1):
        for band in range(offsets[lane], offsets[lane + 1]):
            padded.rows[padded.offsets[lane] + band - offsets[lane]] = rows[band]


@kernel
def _build_table(
    lanes: Lanes, targets: IntArray, row_of_bin: IntArray
) -> tuple[IntArray, FloatArray]:
    """Return the table of match weights, computed for clones that overlap by half."""
    offsets, value, inverse_density = lanes
    table = np.zeros((row_of_bin.max() + 1, TILE_SIZE), np.uint8)
    sizes = np.zeros(len(targets), np.float32)
    for column, lane in enumerate(targets):
        sizes[column] = offsets[lane + 1] - offsets[lane]
        for band in range(offsets[lane], offsets[lane + 1]):
            band_bin = int(value[band] / BIN_WIDTH)
            scale = 1.5 * inverse_density[band] / sizes[column]
            for bin_index in range(
                max(band_bin - BIN_RADIUS, 0), min(band_bin + BIN_RADIUS + 1, len(row_of_bin))
            ):
                row = row_of_bin[bin_index]
                if row:
                    density = compute_error_density(
                        (bin_index + 0.5) * BIN_WIDTH - value[band], PAIR_VARIANCE
                    )
                    weight = int(POINTS_PER_NAT * np.log(np.float32(1 + scale * density)) + 0.5)
                    table[row, column] = max(table[row, column], min(weight, MAX_WEIGHT))
    return table, sizes


@kernel
def _scan_tile(
    table: IntArray,
    sizes: FloatArray,
    queries: _Queries,
    query_indices: IntArray,
    cutoff: float,
    out: tuple[IntArray, FloatArray],
) -> int:
    """Collect the pairs whose approximate z-score, against the query's mean, exceeds `cutoff`."""
    pairs, z_scores = out
    sums, z_score = np.empty(TILE_SIZE, np.uint16), np.empty(TILE_SIZE, np.float32)
    total_bands, pair_count, limit = max(sizes.sum(), np.float32(1)), 0, np.float32(cutoff)
    for query in query_indices:
        _add_rows(table, queries.rows[queries.offsets[query] : queries.offsets[query + 1]], sums)
        total, above_count = np.uint32(0), np.uint32(0)
        for column in range(TILE_SIZE):
            total = np.uint32(total + sums[column])
        rate = np.float32(total) / total_bands
        for column in range(len(sizes)):
            mean = rate * sizes[column]
            z_score[column] = (np.float32(sums[column]) - mean) / np.sqrt(mean + np.float32(10))
            above_count = np.uint32(above_count + (z_score[column] > limit))
        for column in range(len(sizes) if above_count else 0):
            if z_score[column] > limit:
                if pair_count == len(z_scores):
                    return pair_count + 1
                pairs[0, pair_count], pairs[1, pair_count], z_scores[pair_count] = (
                    query,
                    column,
                    z_score[column],
                )
                pair_count += 1
    return pair_count


@kernel
def _add_rows(table: IntArray, rows: IntArray, sums: IntArray) -> None:
    for column in range(TILE_SIZE):
        sums[column] = 0
    for step in range(0, len(rows), ROWS_PER_STEP):
        a, b, c, d = rows[step], rows[step + 1], rows[step + 2], rows[step + 3]
        e, f, g, h = rows[step + 4], rows[step + 5], rows[step + 6], rows[step + 7]
        for column in range(TILE_SIZE):
            first_half = table[a, column] + table[b, column] + table[c, column] + table[d, column]
            second_half = table[e, column] + table[f, column] + table[g, column] + table[h, column]
            sums[column] += np.uint8(first_half + second_half)
