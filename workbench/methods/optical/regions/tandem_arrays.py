"""Tandem arrays: regions with periodic intervals, where a molecule's position is ambiguous."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums, split_at_gaps
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.regions.intervals import overlaps_any

MAX_UNIT_SITES = 12  # the longest period that is tested; each costs one pass
# Must equal the interval one period later; allows a few errors.
WINDOW_INTERVALS, MIN_PERIODIC_INTERVALS = 20, 16
SIZE_TOLERANCE = 0.05  # relative difference below which two intervals count as equal


class TandemArrays(NamedTuple):
    map_index: IntArray
    start: FloatArray
    end: FloatArray


def find_tandem_arrays(maps: SiteMaps) -> TandemArrays:
    map_indices = maps.map_indices
    sizes = np.where(np.diff(map_indices) == 0, np.diff(maps.positions), np.nan)
    in_array = np.zeros(len(sizes), bool)
    for period in range(1, MAX_UNIT_SITES + 1):
        is_periodic = np.abs(sizes[period:] - sizes[:-period]) < SIZE_TOLERANCE * sizes[period:]
        periodic_counts = compute_prefix_sums(is_periodic)
        windows = np.flatnonzero(
            periodic_counts[WINDOW_INTERVALS:] - periodic_counts[:-WINDOW_INTERVALS]
            >= MIN_PERIODIC_INTERVALS
        )
        members = np.unique(np.add.outer(windows, np.arange(WINDOW_INTERVALS)))
        members = members[is_periodic[members]]
        in_array[members] = in_array[members + period] = True
    intervals = np.flatnonzero(in_array)
    separated = intervals + WINDOW_INTERVALS * map_indices[intervals].astype(np.int64)
    ends = [
        intervals[members][[0, -1]]
        for members in split_at_gaps(separated, WINDOW_INTERVALS - MIN_PERIODIC_INTERVALS + 1)
    ]
    first, last = np.reshape(ends, (-1, 2)).astype(np.int64).T
    return TandemArrays(map_indices[first], maps.positions[first], maps.positions[last + 1])


def is_in_tandem_array(
    maps: SiteMaps, map_index: IntArray, bp: FloatArray, min_length: float = 0
) -> BoolArray:
    """Return whether each position lies in an array longer than `min_length` bp."""
    arrays, origins = find_tandem_arrays(maps), maps.origins
    is_long, positions = arrays.end - arrays.start > min_length, origins[map_index] + bp
    start, end = (
        (origins[arrays.map_index] + side)[is_long] for side in (arrays.start, arrays.end)
    )
    return overlaps_any(positions, positions, start, end)


def remove_tandem_arrays(maps: SiteMaps) -> SiteMaps:
    """Remove all sites of each array except its two outermost."""
    return maps.select_sites(~is_in_tandem_array(maps, maps.map_indices, maps.positions))
