"""Operations on intervals of one axis, given as arrays of starts and ends."""

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray


def overlaps_any(
    start: FloatArray, end: FloatArray, other_starts: FloatArray, other_ends: FloatArray
) -> BoolArray:
    """Return whether each interval (`start`, `end`) overlaps any of the other intervals."""
    return np.searchsorted(np.sort(other_starts), end) > np.searchsorted(
        np.sort(other_ends), start, "right"
    )


def split_at_origin(
    start: FloatArray, end: FloatArray, length: FloatArray | float
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Split intervals that cross a circle's origin; return source indices, starts and ends."""
    wrapping = np.flatnonzero(end > length + 1)
    return (
        np.append(np.arange(len(start)), wrapping),
        np.append(start, np.zeros(len(wrapping))),
        np.append(np.minimum(end, length), (end - length)[wrapping]),
    )


def measure_union(start: FloatArray, end: FloatArray) -> tuple[float, int]:
    """Return the total length of the intervals' union and its number of components."""
    order = np.argsort(start)
    max_end = np.append(-np.inf, np.maximum.accumulate(end[order]))
    covered = max_end[1:] - np.maximum(start[order], max_end[:-1])
    return float(covered.sum()), int(np.count_nonzero(start[order] > max_end[:-1]))
