"""Assembly gaps: regions of a reference whose sequence is unknown."""

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.optical.datasets import SiteMaps, compute_fragment_bounds, to_reference
from workbench.methods.optical.regions.intervals import overlaps_any

MIN_GAP_BP = 2000  # a shorter run of N is unlikely to contain a site
GAP_INTERVAL_FACTOR = 40  # an interval longer than this many median intervals is treated as a gap


def find_reference_gaps(maps: SiteMaps) -> IntArray:
    """Return rows of (map, start, end): the runs of N if known, otherwise inferred gaps."""
    annotated, intervals = to_reference(maps).gaps, maps.compute_intervals()
    if len(annotated) or not len(intervals):
        return annotated[annotated[:, 2] - annotated[:, 1] >= MIN_GAP_BP]
    map_indices, starts, ends = compute_fragment_bounds(maps)
    is_gap = ends - starts > GAP_INTERVAL_FACTOR * max(np.median(intervals), intervals.mean() / 2)
    return np.column_stack([map_indices[is_gap], starts[is_gap] + 1, ends[is_gap] - 1]).astype(
        np.int64
    )


def overlaps_gap(
    maps: SiteMaps, map_index: IntArray, start: FloatArray, end: FloatArray
) -> BoolArray:
    """Return whether each region (`map_index`, `start`, `end`) overlaps a gap."""
    origins, gaps = maps.origins, find_reference_gaps(maps)
    gap_starts, gap_ends = (origins[gaps[:, 0]] + gaps[:, side] for side in (1, 2))
    start, end = (
        origins[map_index] + bound.clip(0, maps.lengths[map_index]) for bound in (start, end)
    )
    return overlaps_any(start, end, gap_starts, gap_ends)
