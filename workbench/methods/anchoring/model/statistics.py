"""Statistics over groups of rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, NumericArray
from workbench.core.arrays import group_indices_by_key


def encode_key_tuples(*keys: NumericArray) -> tuple[IntArray, IntArray]:
    """Return the code of each row's tuple of `keys`, in sorted order, and one row for each code."""
    order = np.lexsort(keys[::-1])
    is_first = np.arange(len(order)) == 0
    for key in keys:
        is_first[1:] |= np.diff(key[order]) != 0
    codes = np.empty(len(order), np.int64)
    codes[order] = np.cumsum(is_first) - 1
    return codes, order[is_first]


def iter_groups(keys: IntArray) -> Iterator[tuple[int, IntArray]]:
    """Yield each distinct key, ascending, with its row indices."""
    return ((int(keys[rows[0]]), rows) for rows in group_indices_by_key(keys))


def compute_group_sums(key: IntArray, values: NumericArray, key_count: int = 0) -> FloatArray:
    return np.asarray(np.bincount(key, values, key_count), np.float64)


def compute_group_means(
    key: IntArray, values: FloatArray, weights: FloatArray, key_count: int = 0
) -> FloatArray:
    """Return the weighted mean of `values` for each key; NaN for a key without rows."""
    total = np.bincount(key, weights, key_count)
    return np.bincount(key, weights * values, key_count) / np.where(total > 0, total, np.nan)


def compute_group_medians(key: IntArray, values: FloatArray) -> FloatArray:
    """Return the median of `values` for each key. Every key from 0 must have rows."""
    counts, ranked = np.bincount(key), values[np.lexsort((values, key))]
    first = np.cumsum(counts) - counts
    return (ranked[first + (counts - 1) // 2] + ranked[first + counts // 2]) / 2


def find_group_argmax(key: IntArray, weights: NumericArray) -> IntArray:
    """Return the row of the greatest weight for each key that has rows; the first among equals."""
    order = np.lexsort((-weights, key))
    return order[np.diff(key[order], prepend=-1) != 0]


def compute_running_median(values: FloatArray, radius: int = 2) -> FloatArray:
    padded = np.pad(values, radius, "edge")
    return np.median(np.lib.stride_tricks.sliding_window_view(padded, 2 * radius + 1), axis=1)


def estimate_direction(x: FloatArray, y: FloatArray) -> int:
    """Return -1 if `y` falls with `x`, else 1. Robust to outliers."""
    if len(x) < 2:
        return 1
    return -1 if np.sign(x - np.median(x)) @ np.sign(y - np.median(y)) < 0 else 1


def fit_monotone_curve(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the knots of a robust non-decreasing curve through points that mostly rise."""
    order = np.lexsort((y, x))
    knots, knot_index = np.unique(x[order], return_inverse=True)
    return knots, compute_group_means(
        knot_index, np.sort(compute_running_median(y[order])), np.ones(len(y))
    )


def to_probability(log_odds: Any) -> Any:
    return 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))


def is_chance_agreement(agreement: float, expected: float) -> bool:
    """Return whether the fraction `agreement` barely exceeds `expected`, if that is not near 1."""
    return bool(expected < 0.7 and agreement - expected < 0.15 * (1 - expected))
