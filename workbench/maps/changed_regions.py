"""Regions where two states of a map differ by more than a shift or flip of whole groups."""

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import split_at_gaps
from workbench.maps.model import NO_ROWS, UNPLACED, Map
from workbench.maps.patches import find_changed_groups

RowRuns = list[IntArray]  # each array holds consecutive rows of one group, in map order


def find_changed_regions(old: Map, new: Map, margin_rows: int) -> tuple[RowRuns, RowRuns]:
    """Return the runs of rows within `margin_rows` of a change, in `old` and in `new`.

    Both are truncated at the same rows, so edge effects cancel in a score difference.
    """
    row_count = max(len(old.placements), len(new.placements))
    old, new = (map.replace(placements=map.placements.pad_rows(row_count)) for map in (old, new))
    before, after = find_changed_groups(old, new)
    orders = [old.rows(group) for group in before], [new.rows(group) for group in after]
    changed, near_change = np.zeros(row_count, bool), np.zeros(row_count, bool)
    for (map, other_map), groups in zip(((old, new), (new, old)), orders, strict=True):
        for rows in groups:
            changed[_find_changed_rows(map, other_map, rows)] = True
    for rows in (*orders[0], *orders[1]):
        cumulative_changes = np.cumsum(np.pad(changed[rows], (margin_rows + 1, margin_rows)))
        near_change[rows] |= (
            cumulative_changes[2 * margin_rows + 1 :] > cumulative_changes[: len(rows)]
        )
    old_runs, new_runs = (
        [run for rows in groups for run in _split_into_runs(rows, near_change)] for groups in orders
    )
    return old_runs, new_runs


def _find_changed_rows(map: Map, other_map: Map, rows: IntArray) -> IntArray:
    """Return those of a group's `rows` whose length or neighbour differs in `other_map`."""
    placements, other_placements = map.placements, other_map.placements
    lengths = (state.end[rows] - state.start[rows] for state in (placements, other_placements))
    steps = (np.abs(np.diff(state.middle[rows])) for state in (placements, other_placements))
    separated = (np.diff(other_placements.group[rows]) != 0) | _are_different(*steps)
    changed = (other_placements.group[rows] == UNPLACED) | _are_different(*lengths)
    return np.concatenate([NO_ROWS, rows[changed], rows[:-1][separated], rows[1:][separated]])


def _are_different(first: FloatArray, second: FloatArray) -> BoolArray:
    return ~np.isclose(first, second, atol=1e-6)


def _split_into_runs(rows: IntArray, mask: BoolArray) -> RowRuns:
    indices = np.flatnonzero(mask[rows])
    return [rows[indices[run]] for run in split_at_gaps(indices, 1)]
