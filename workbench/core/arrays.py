"""Array helpers shared by all methods.

Ragged lists are stored concatenated in one array: list i is at offsets[i]:offsets[i + 1].
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.array_types import AnyArray, IntArray, NumericArray, TextArray


def compute_prefix_sums(increments: ArrayLike) -> AnyArray:
    """Return the cumulative sums starting at 0, so one more than there are `increments`."""
    return np.append(0, np.cumsum(increments))


def compute_offsets(sizes: ArrayLike) -> IntArray:
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def concatenate_ranges(starts: IntArray, counts: IntArray) -> IntArray:
    """Return the concatenated ranges that begin at `starts` and have lengths `counts`."""
    offsets = compute_offsets(counts)
    return np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])


def gather_ragged(offsets: IntArray, list_indices: IntArray) -> tuple[IntArray, IntArray]:
    """Return the offsets of the selected lists, and the source indices of their entries."""
    sizes = offsets[list_indices + 1] - offsets[list_indices]
    return compute_offsets(sizes), concatenate_ranges(offsets[list_indices], sizes)


def split_at_gaps(positions: NumericArray, gap: float = 0) -> list[IntArray]:
    """Return the indices of ascending `positions`, split wherever a step exceeds `gap`."""
    cuts = np.flatnonzero(np.diff(positions) > gap) + 1
    return np.split(np.arange(len(positions)), cuts) if len(positions) else []


def group_indices_by_key(keys: IntArray) -> list[IntArray]:
    """Return the indices of each distinct integer key, in ascending key order."""
    order = np.argsort(keys, kind="stable")
    return [order[run] for run in split_at_gaps(keys[order])]


def deduplicate_pairs(pair_arrays: Iterable[ArrayLike]) -> IntArray:
    """Return the sorted distinct pairs, lower index first. All arrays have shape (2, n)."""
    low, high = np.sort(np.concatenate([np.empty((2, 0), np.int64), *pair_arrays], axis=1), axis=0)
    base = int(high.max(initial=0)) + 1
    codes = np.sort(low * base + high)
    return np.array(np.divmod(codes[np.diff(codes, prepend=-1) > 0], base))


def are_anticorrelated(first_positions: NumericArray, second_positions: NumericArray) -> bool:
    """Return whether two layouts of the same items run in opposite directions."""
    return bool(len(first_positions)) and bool(
        (first_positions - first_positions.mean()) @ (second_positions - second_positions.mean())
        < 0
    )


def encode_names(names: Iterable[str], codes: dict[str, int]) -> IntArray:
    """Return the code of each name, adding unknown names to `codes` with the next free code."""
    return np.array([codes.setdefault(name, len(codes)) for name in names], np.int64)


def sample_shared_indices(
    names: TextArray, other_names: TextArray, max_count: int
) -> tuple[IntArray, IntArray]:
    """Return the indices in both arrays of at most `max_count` evenly spaced shared names."""
    other_indices = {name: index for index, name in enumerate(other_names.tolist())}
    matches = np.array([other_indices.get(name, -1) for name in names.tolist()], np.int64)
    indices = np.flatnonzero(matches >= 0)
    indices = indices[:: len(indices) // max_count + 1]
    return indices, matches[indices]


def compute_n50(lengths: NumericArray) -> float:
    descending = np.sort(lengths)[::-1]
    median_index = np.searchsorted(descending.cumsum(), descending.sum() / 2)
    return float(descending[median_index]) if len(descending) else 0.0
