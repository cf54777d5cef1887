"""The output of a search: a short list of the best anchors for each window of a query."""

import math
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import concatenate_ranges
from workbench.methods.optical.aligner.merged_sites import PackedQueries
from workbench.methods.optical.noise.model import OpticalNoiseModel

# Windows give each part of a long query its own anchors.
WINDOW_SITES, WINDOW_OVERLAP_SITES = 64, 16
MIN_ALIGNABLE_SITES = 3  # fewer sites give at most one interval, which matches anywhere
SAME_DIAGONAL_KB = 30.0  # anchors whose diagonals are closer extend to the same alignment
SCORE, STRAND, ROW, COLUMN, DIAGONAL = range(5)


class QueryWindows(NamedTuple):
    """`first` counts from the start of the strand that is searched."""

    query: IntArray
    first: IntArray
    size: IntArray


def split_into_windows(queries: PackedQueries, query_indices: IntArray) -> QueryWindows:
    site_counts = np.diff(queries.offsets)[query_indices]
    counts = (
        np.ceil((site_counts - WINDOW_OVERLAP_SITES) / (WINDOW_SITES - WINDOW_OVERLAP_SITES))
        .clip(1)
        .astype(np.int64)
    )
    counts[site_counts < MIN_ALIGNABLE_SITES] = 0
    window_index = concatenate_ranges(np.zeros_like(counts), counts)
    site_counts, window_counts = np.repeat(site_counts, counts), np.repeat(counts, counts)
    size = np.minimum(
        -(-(site_counts + (window_counts - 1) * WINDOW_OVERLAP_SITES) // window_counts), site_counts
    )
    return QueryWindows(
        np.repeat(query_indices, counts),
        window_index * (site_counts - size) // (window_counts - 1).clip(1),
        size,
    )


def allocate_hits(windows: QueryWindows, anchor_count: int) -> FloatArray:
    """Return empty lists: hits[window] is sorted by descending score, and 0 marks a free slot."""
    return np.zeros((len(windows.query), anchor_count, DIAGONAL + 1))


@kernel
def insert_hit(
    hits: FloatArray, score: float, strand: int, row: int, column: int, diagonal: float
) -> None:
    """Add an anchor to one window's list, which keeps only the best of each diagonal."""
    slot = len(hits) - 1
    for index in range(len(hits)):
        is_near = abs(hits[index, DIAGONAL] - diagonal) < SAME_DIAGONAL_KB
        if hits[index, SCORE] == 0 or (is_near and hits[index, STRAND] == strand):
            slot = index
            break
    if score <= hits[slot, SCORE]:
        return
    while slot > 0 and hits[slot - 1, SCORE] < score:
        for field in range(DIAGONAL + 1):
            hits[slot, field] = hits[slot - 1, field]
        slot -= 1
    hits[slot, SCORE], hits[slot, STRAND], hits[slot, DIAGONAL] = score, strand, diagonal
    hits[slot, ROW], hits[slot, COLUMN] = row, column


def compute_size_bin_edges(noise: OpticalNoiseModel, width: float, max_kb: float) -> FloatArray:
    """Return the edges in kb of size bins that are each `width` standard deviations wide."""
    edges, marginal_noise = [0.0], noise.with_unknown_stretch()
    while edges[-1] < max_kb:
        edges.append(
            edges[-1] + width * math.sqrt(marginal_noise.compute_variance(max(edges[-1], 1.0)))
        )
    return np.array(edges)
