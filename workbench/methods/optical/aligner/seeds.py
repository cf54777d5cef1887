"""The indexed search: seeds of consecutive intervals are looked up, and vote for a diagonal."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from workbench.compute.jit import kernel
from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.hits import (
    SCORE,
    QueryWindows,
    allocate_hits,
    compute_size_bin_edges,
    insert_hit,
)
from workbench.methods.optical.aligner.merged_sites import PackedQueries, PackedTarget, to_int64
from workbench.methods.optical.noise.model import OpticalNoiseModel

BIN_WIDTH_SD = 5.0  # standard deviations; wide, so that noise seldom changes a seed's key
MAX_BINNED_INTERVAL = 6  # mean intervals; longer ones are rare and share the last bin
STEP_KB = 0.05  # resolution of the size-to-bin lookup table
MAX_EXPECTED_MATCHES = 100  # random matches per seed; determines the seed length
MAX_SEED_MATCHES = 3000  # a seed with more matches lies in a repeat and is skipped
SEED_LENGTHS = range(3, 7)  # intervals; a longer seed seldom survives the noise
QUERY_SKIP_THRESHOLD = 0.1  # above this fraction of false sites, query seeds also skip a site
DIAGONAL_BIN_KB = 16.0  # wide enough for the sizing drift within a window
WINDOWS_PER_BLOCK = 512  # keeps blocks short enough for progress and cancellation
NO_KEY = -1


class SeedScheme(NamedTuple):
    length: int  # intervals
    size_bins: IntArray  # the bin of each size, in steps of STEP_KB
    neighbours: IntArray  # the bin beyond the nearer edge
    margins: FloatArray  # the distance to that edge, as a fraction of the bin
    bucket_count: int
    query_skips: bool


class IntervalSeedIndex(NamedTuple):
    """The seeds with key k begin at the columns columns[offsets[k]:offsets[k + 1]]."""

    scheme: SeedScheme
    offsets: IntArray
    columns: IntArray
    kb: FloatArray  # the position of each of `columns`, copied for sequential access


def build_index(target: PackedTarget, noise: OpticalNoiseModel) -> IntervalSeedIndex:
    scheme = _choose_scheme(target, noise)
    keys = _compute_target_keys(target.kb, scheme)
    offsets, columns = _sort_into_buckets(keys, scheme.bucket_count)
    return IntervalSeedIndex(scheme, offsets, columns, target.kb[columns].astype(np.float32))


def _choose_scheme(target: PackedTarget, noise: OpticalNoiseModel) -> SeedScheme:
    edges = compute_size_bin_edges(noise, BIN_WIDTH_SD, MAX_BINNED_INTERVAL * noise.spacing_kb)
    bin_position = np.interp(np.arange(0, edges[-1], STEP_KB), edges, np.arange(len(edges)))
    size_bins, bin_fraction = bin_position.astype(np.int64), bin_position % 1
    bin_frequencies = np.histogram(np.diff(target.kb), edges)[0] / max(len(target.kb), 1)
    collision_probability = float(bin_frequencies @ bin_frequencies)
    length = next(
        (
            n
            for n in SEED_LENGTHS
            if len(target.kb) * (n + 1) * collision_probability**n <= MAX_EXPECTED_MATCHES
        ),
        SEED_LENGTHS[-1],
    )
    neighbours = np.abs(size_bins + np.where(bin_fraction < 0.5, -1, 1))
    margins = np.where(bin_position < 0.5, 1, np.minimum(bin_fraction, 1 - bin_fraction))
    bucket_count = 2 * len(target.kb) + 1009
    return SeedScheme(
        length,
        size_bins,
        neighbours,
        margins,
        bucket_count,
        noise.false_site_fraction > QUERY_SKIP_THRESHOLD,
    )


@kernel
def _compute_seed_keys(
    kb: FloatArray, first: int, skipped: int, scheme: SeedScheme
) -> tuple[int, int]:
    """Return the seed's key, and the key with its most ambiguous interval in the adjacent bin.

    The seed skips the site that ends interval `skipped`, unless `skipped` equals its length.
    """
    if first + scheme.length + (skipped < scheme.length) >= len(kb):
        return NO_KEY, NO_KEY
    key, change, min_margin, weight, site = 0, 0, 1.0, 1, first
    for interval in range(scheme.length):
        next_site = site + 1 + (interval == skipped)
        step = min(int((kb[next_site] - kb[site]) / STEP_KB), len(scheme.size_bins) - 1)
        key += weight * scheme.size_bins[step]
        if scheme.margins[step] < min_margin:
            min_margin = scheme.margins[step]
            change = weight * (scheme.neighbours[step] - scheme.size_bins[step])
        weight, site = weight * 131, next_site
    return key % scheme.bucket_count, (key + change) % scheme.bucket_count


@kernel
def _compute_target_keys(kb: FloatArray, scheme: SeedScheme) -> IntArray:
    keys = np.empty((len(kb), scheme.length + 1), np.int32)
    for column in range(len(kb)):
        for skipped in range(scheme.length + 1):
            keys[column, skipped] = _compute_seed_keys(kb, column, skipped, scheme)[0]
    return keys


@kernel
def _sort_into_buckets(keys: IntArray, bucket_count: int) -> tuple[IntArray, IntArray]:
    """Sort the columns by key with a counting sort; return the bucket offsets and the columns."""
    offsets = np.zeros(bucket_count + 2, np.int64)
    for key in keys.flat:
        if key != NO_KEY:
            offsets[key + 2] += 1
    for bucket in range(2, len(offsets)):
        offsets[bucket] += offsets[bucket - 1]
    columns = np.empty(offsets[-1], np.int32)
    for column in range(len(keys)):
        for key in keys[column]:
            if key != NO_KEY:
                columns[offsets[key + 1]] = column
                offsets[key + 1] += 1
    return offsets, columns


_TALLY_DTYPE = np.dtype([("votes", "f4"), ("column", "i4"), ("row", "i4"), ("round", "i4")])


_Tallies: TypeAlias = NDArray[np.void]  # of _TALLY_DTYPE, one for each diagonal


def search_index(
    queries: PackedQueries,
    windows: QueryWindows,
    target: PackedTarget,
    index: IntervalSeedIndex,
    anchor_count: int,
    job: Job,
) -> FloatArray:
    hits = allocate_hits(windows, anchor_count)
    diagonal_count = int(target.kb.max(initial=0) / DIAGONAL_BIN_KB) + 3

    def search_block(span: tuple[int, int]) -> None:
        block = QueryWindows(*(column[slice(*span)] for column in windows))
        _search_windows(
            queries,
            block,
            target.kb,
            index,
            np.zeros(diagonal_count, _TALLY_DTYPE),
            hits[slice(*span)],
        )

    job.map_blocks("Looking up the index", search_block, split_range(len(hits), WINDOWS_PER_BLOCK))
    return hits


@kernel
def _search_windows(
    queries: PackedQueries,
    windows: QueryWindows,
    target_kb: FloatArray,
    index: IntervalSeedIndex,
    tallies: _Tallies,
    hits: FloatArray,
) -> None:
    voted = np.empty(len(tallies), np.int32)
    for window in range(len(hits)):
        first = windows.first[window]
        site = queries.offsets[windows.query[window]] + first
        for strand in range(2):
            kb = queries.kb[strand][site : site + windows.size[window]]
            generation = 2 * window + strand + 1
            for diagonal in voted[: _accumulate_votes(kb, index, tallies, generation, voted)]:
                tally, adjacent = tallies[diagonal], tallies[diagonal + 1]
                votes = float(tally.votes)
                if adjacent.round == generation and adjacent.row != tally.row:
                    votes += min(adjacent.votes, tally.votes) / 2
                if votes > hits[window, -1, SCORE]:
                    row, column = to_int64(tally.row), to_int64(tally.column)
                    diagonal_kb = target_kb[column] - kb[row]
                    insert_hit(hits[window], votes, strand, first + row, column, diagonal_kb)


@kernel
def _accumulate_votes(
    kb: FloatArray, index: IntervalSeedIndex, tallies: _Tallies, generation: int, voted: IntArray
) -> int:
    """Add each seed's log rarity to its diagonal, less its overlap with the previous seed.

    Return the number of diagonals that were written to `voted`.
    """
    scheme, count = index.scheme, 0
    for row in range(len(kb)):
        shift = kb[0] - kb[row]
        for skipped in range(0 if scheme.query_skips else scheme.length, scheme.length + 1):
            for key in _compute_seed_keys(kb, row, skipped, scheme):
                if key == NO_KEY:
                    continue
                first, last = index.offsets[key], index.offsets[key + 1]
                if not 0 < last - first <= MAX_SEED_MATCHES:
                    continue
                weight = math.log(1 + len(index.columns) / (last - first)) / scheme.length
                for entry in range(first, last):
                    diagonal = max(int((index.kb[entry] + shift) / DIAGONAL_BIN_KB), 0)
                    tally = tallies[diagonal]
                    if tally.round != generation:
                        tally.round, tally.votes, tally.row = generation, 0, -scheme.length
                        voted[count] = diagonal
                        count += 1
                    tally.votes += weight * min(row - tally.row, scheme.length)
                    tally.row, tally.column = row, index.columns[entry]
    return count
