"""The correspondence between the rows of two maps of the same items."""

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.arrays import are_anticorrelated, group_indices_by_key
from workbench.maps.model import UNPLACED, Map

NO_MATCH = -1


def match_items(old: Map, new: Map) -> IntArray:
    """Return, for each item of `old`, the index of its namesake in `new`, or NO_MATCH."""
    if old.items is new.items or np.array_equal(old.items, new.items):
        return np.arange(len(old.items))
    index = new.item_index
    return np.array([index.get(name, NO_MATCH) for name in old.items.tolist()], np.int64)


def match_rows(old: Map, new: Map) -> IntArray:
    """Return, for each row of `old`, the row of `new` with the same part of the same item.

    The mapping is one to one; alternative placements and missing items give NO_MATCH.
    """
    items, matches = match_items(old, new), np.full(len(old.placements), NO_MATCH)
    matches[old.best_rows[items >= 0]] = new.best_rows[items[items >= 0]]
    old_parts, new_parts = _list_parts(old), _list_parts(new)
    for item, rows in old_parts.items():
        if items[item] == NO_MATCH:
            continue
        candidates = new_parts.get(int(items[item]), new.best_rows[[items[item]]])
        overlap = np.minimum.outer(
            old.placements.item_end[rows], new.placements.item_end[candidates]
        ) - np.maximum.outer(old.placements.item_start[rows], new.placements.item_start[candidates])
        best = overlap.argmax(axis=1)
        is_mutual = overlap.argmax(axis=0)[best] == np.arange(len(rows))
        matches[rows] = np.where(is_mutual, candidates[best], NO_MATCH)
    return matches


def _list_parts(map: Map) -> dict[int, IntArray]:
    """Return the rows of each item that is placed in several parts."""
    rows = np.flatnonzero(map.placements.rank > 0)
    rows = rows[~map.is_alternative_placement(rows)]
    items = map.placements.item[rows]
    return {
        int(items[indices[0]]): np.append(map.best_rows[items[indices[0]]], rows[indices])
        for indices in group_indices_by_key(items)
        if len(indices)
    }


def select_placed_pairs(
    new: Map, matches: IntArray, old_rows: IntArray
) -> tuple[IntArray, IntArray]:
    """Return those of `old_rows` whose match is placed in `new`, and their matches."""
    old_rows = old_rows[matches[old_rows] != NO_MATCH]
    old_rows = old_rows[new.placements.group[matches[old_rows]] != UNPLACED]
    return old_rows, matches[old_rows]


def is_mirrored(old: Map, old_rows: IntArray, new: Map, new_rows: IntArray) -> bool:
    """Return whether corresponding rows, each set in one group, run in opposite directions."""
    old_middle, new_middle = old.placements.middle[old_rows], new.placements.middle[new_rows]
    if len(old_rows) > 1 and np.ptp(old_middle) > 0 and np.ptp(new_middle) > 0:
        return are_anticorrelated(old_middle, new_middle)
    agreement = old.placements.strand[old_rows] * new.placements.strand[new_rows]
    return bool(agreement.sum(dtype=np.int64) < 0)
