"""Maps in the kernels' layout: positions in kb, with unresolvable sites merged."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_offsets, concatenate_ranges
from workbench.methods.optical.aligner.scores import (
    ScoringParameters,
    TargetColumns,
    build_chunk_table,
    compute_missed_scores,
    score_identical_intervals,
)
from workbench.methods.optical.datasets import SiteMaps, get_circular_flags
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.regions.gaps import find_reference_gaps

SPACER_KB = 200.0  # between maps on the target's axis, so that no chunk spans two maps
MAX_DETECTION_PROBABILITY = 0.998  # keeps the score of a missed site finite

# numba compiles a kernel once for each integer type, so arguments are cast to this one.
to_int64: Callable[[Any], Any] = np.int64


class MergedSites(NamedTuple):
    offsets: IntArray  # of each map's merged sites
    map_index: IntArray
    kb: FloatArray  # within its map
    first_site: IntArray  # within its map
    site_count: IntArray
    variance: FloatArray  # of the merged positions, kb²


def merge_close_sites(maps: SiteMaps, merge_distance_kb: float, scale: float = 1.0) -> MergedSites:
    kb, map_indices = maps.positions / (1000 * scale), maps.map_indices
    is_first = (np.diff(kb, prepend=-np.inf) > merge_distance_kb) | (
        np.diff(map_indices, prepend=-1) != 0
    )
    first, merged_index = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    site_count = np.diff(first, append=len(kb))
    centre = np.bincount(merged_index, kb) / site_count
    variance = np.bincount(merged_index, (kb - centre[merged_index]) ** 2) / site_count
    first_site = (first - maps.offsets[map_indices[first]]).astype(np.int32)
    offsets = compute_offsets(is_first)[maps.offsets]
    return MergedSites(offsets, map_indices[first], centre, first_site, site_count, variance)


class PackedQueries(NamedTuple):
    """kb[0] holds each query's merged sites on the forward strand, and kb[1] on the reverse."""

    offsets: IntArray
    kb: FloatArray
    lengths: FloatArray


def pack_queries(merged_sites: MergedSites, lengths_kb: FloatArray) -> PackedQueries:
    mirrored = (merged_sites.offsets[:-1] + merged_sites.offsets[1:] - 1)[
        merged_sites.map_index
    ] - np.arange(len(merged_sites.kb))
    kb = np.stack([merged_sites.kb, lengths_kb[merged_sites.map_index] - merged_sites.kb[mirrored]])
    return PackedQueries(merged_sites.offsets, kb, lengths_kb)


class PackedTarget(NamedTuple):
    """All maps on one axis, with a column for each merged site. A circle is laid out twice."""

    offsets: IntArray  # of each map's columns
    origins: FloatArray  # of each map on the axis
    map_index: IntArray
    merged_site: IntArray
    kb: FloatArray
    clearance: FloatArray  # kb to the nearest map end or gap: [0] on the left, [1] on the right
    missed_scores: FloatArray
    initial_chunks: FloatArray  # the chunk table for a query whose stretch is unknown
    fitted_chunks: FloatArray  # the chunk table once the stretch is fitted


def pack_target(
    maps: SiteMaps, merged_sites: MergedSites, noise: OpticalNoiseModel, scoring: ScoringParameters
) -> PackedTarget:
    copy_counts, lengths = 1 + get_circular_flags(maps), maps.lengths / 1000
    origins = np.cumsum(copy_counts * lengths + SPACER_KB) - copy_counts * lengths
    copy_map = np.repeat(np.arange(len(maps), dtype=np.int32), copy_counts)
    copy_origin = origins[copy_map] + lengths[copy_map] * (np.diff(copy_map, prepend=-1) == 0)
    counts = np.diff(merged_sites.offsets)
    merged_site = concatenate_ranges(merged_sites.offsets[copy_map], counts[copy_map])
    kb = merged_sites.kb[merged_site] + np.repeat(copy_origin, counts[copy_map])

    gaps = find_reference_gaps(maps)
    gap_kb = origins[gaps[:, :1]] + gaps[:, 1:] / 1000
    region_starts = np.sort(np.concatenate([origins, gap_kb[:, 1]]))
    region_ends = np.sort(np.concatenate([origins + copy_counts * lengths, gap_kb[:, 0]]))
    region = np.searchsorted(region_starts, kb, "right") - 1
    clearance = (
        np.stack([kb - region_starts[region], region_ends[region] - kb]).clip(0).astype(np.float32)
    )
    run_length = np.arange(len(kb)) - np.searchsorted(kb, region_starts)[region]

    columns = _build_columns(
        kb,
        merged_sites.site_count[merged_site],
        merged_sites.variance[merged_site],
        run_length,
        noise,
    )
    return PackedTarget(
        compute_offsets(counts * copy_counts),
        origins,
        merged_sites.map_index[merged_site],
        merged_site,
        kb,
        clearance,
        compute_missed_scores(columns, scoring),
        build_chunk_table(columns, noise.with_unknown_stretch(), scoring),
        build_chunk_table(columns, noise, scoring),
    )


def _build_columns(
    kb: FloatArray,
    site_count: IntArray,
    variance: FloatArray,
    run_length: IntArray,
    noise: OpticalNoiseModel,
) -> TargetColumns:
    """The position variance comes from missed constituent sites and merging with neighbours."""
    missed = 1 - noise.detected
    distance = np.where(run_length > 0, np.diff(kb, prepend=0), 0)
    merge_variance = (
        noise.detected * noise.compute_merge_probability(distance) * (distance / 2) ** 2
    )
    position_variance = (
        variance * 2 * missed / (1 + missed) + merge_variance + np.roll(merge_variance, -1)
    )
    return TargetColumns(
        kb,
        np.minimum(1 - missed**site_count, MAX_DETECTION_PROBABILITY),
        position_variance,
        run_length,
    )


def score_self_intervals(
    merged_sites: MergedSites, noise: OpticalNoiseModel, scoring: ScoringParameters
) -> FloatArray:
    """Return for each merged site the score of the preceding interval against itself."""
    run_length = np.arange(len(merged_sites.kb)) - merged_sites.offsets[merged_sites.map_index]
    columns = _build_columns(
        merged_sites.kb, merged_sites.site_count, merged_sites.variance, run_length, noise
    )
    table = build_chunk_table(columns, noise, scoring._replace(max_target_intervals=1))
    return score_identical_intervals(table, scoring)
