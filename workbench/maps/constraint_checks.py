"""Tests of a layout against a curator's constraints."""

from collections.abc import Iterable

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.maps.model import UNPLACED, Constraint, ConstraintType, Map

MAX_END_DISTANCE_ROWS = 10  # items further apart in a group's order are not adjacent
SEPARATING_TYPES = ConstraintType.BREAK, ConstraintType.FORBID
PAIR_TYPES = ConstraintType.FORCE, *SEPARATING_TYPES

_UNMET_TEMPLATES = {
    ConstraintType.FORCE: "{} and {} were to be joined, but lie apart.",
    ConstraintType.FORBID: "{} and {} were not to overlap, but lie together.",
    ConstraintType.BREAK: "The join between {} and {} was broken, but they lie together.",
}


def find_placed_rows(map: Map, names: Iterable[str]) -> IntArray:
    rows = map.rows_named(names)
    return rows[map.placements.group[rows] != UNPLACED]


def list_constraints(map: Map, *types: ConstraintType) -> list[Constraint]:
    return [constraint for constraint in map.constraints.values() if constraint.type in types]


def find_majority_group(map: Map, rows: IntArray) -> int:
    """Return the group that holds most of the placed `rows`, or UNPLACED if there are none."""
    groups, counts = np.unique(map.placements.group[rows], return_counts=True)
    counts[groups == UNPLACED] = 0
    return int(groups[counts.argmax()]) if counts.any() else UNPLACED


def find_adjacent_sides(map: Map, constraint: Constraint) -> tuple[IntArray, IntArray] | None:
    """Return the rows of both sides of `constraint` in a group where they meet, if there is one."""
    placements = map.placements
    sides = [find_placed_rows(map, side) for side in (constraint.first, constraint.second)]
    first_groups, second_groups = (set(placements.group[side].tolist()) for side in sides)
    for group in sorted(first_groups & second_groups):
        first, second = (side[placements.group[side] == group] for side in sides)
        if are_rows_adjacent(map, first, second, constraint.type is ConstraintType.FORBID):
            return first, second
    return None


def are_rows_adjacent(
    map: Map, first: IntArray, second: IntArray, require_overlap: bool = False
) -> bool:
    """Return whether a row of `first` overlaps or is near one of `second`, all in one group.

    `require_overlap` has no effect on items without a length, which cannot overlap.
    """
    start, end, middle = map.placements.start, map.placements.end, map.placements.middle
    overlaps = np.maximum.outer(start[first], start[second]) < np.minimum.outer(
        end[first], end[second]
    )
    if overlaps.any() or (require_overlap and (end[first] > start[first]).any()):
        return bool(overlaps.any())
    ordered = middle[map.rows(int(map.placements.group[first[0]]))]
    first_index = np.searchsorted(ordered, np.minimum.outer(middle[first], middle[second]), "right")
    last_index = np.searchsorted(ordered, np.maximum.outer(middle[first], middle[second]))
    return bool((last_index - first_index).min() < MAX_END_DISTANCE_ROWS)


def is_satisfied(map: Map, constraint: Constraint) -> bool:
    """Return whether the layout meets `constraint`, whose type is one of PAIR_TYPES."""
    sides = find_adjacent_sides(map, constraint)
    if constraint.type is not ConstraintType.FORCE:
        return sides is None
    return sides is not None and all(
        2 * len(rows) >= len(find_placed_rows(map, names))
        for rows, names in zip(sides, (constraint.first, constraint.second), strict=True)
    )


def list_unmet_constraints(map: Map) -> list[Constraint]:
    return [
        constraint
        for constraint in list_constraints(map, *PAIR_TYPES)
        if not is_satisfied(map, constraint)
    ]


def describe_unmet_constraints(map: Map) -> list[str]:
    """Return a sentence for each constraint on a pair that the layout violates."""
    return [
        _UNMET_TEMPLATES[constraint.type].format(constraint.first[0], constraint.second[0])
        for constraint in list_unmet_constraints(map)
    ]


def find_overridden_constraints(old: Map, new: Map, changed_rows: IntArray) -> list[Constraint]:
    """Return the constraints that `old` meets and `new`, the result of an edit, does not."""
    candidates = list_constraints(old, *PAIR_TYPES)
    if not candidates or not len(changed_rows):
        return []
    changed = np.zeros(len(new.items), bool)
    changed[new.placements.item[changed_rows]] = True
    index = old.item_index
    return [
        constraint
        for constraint in candidates
        if any(changed[index[name]] for name in constraint.names if name in index)
        and new.constraints.get(constraint.key) is constraint
        and not is_satisfied(new, constraint)
        and is_satisfied(old, constraint)
    ]


def find_forced_ranges(map: Map) -> dict[int, list[tuple[float, float]]]:
    """Return, by group, the ranges of positions covered by the items of each curated join."""
    ranges: dict[int, list[tuple[float, float]]] = {}
    for constraint in list_constraints(map, ConstraintType.FORCE):
        if sides := find_adjacent_sides(map, constraint):
            rows, placements = np.concatenate(sides), map.placements
            ranges.setdefault(int(placements.group[rows[0]]), []).append(
                (float(placements.start[rows].min()), float(placements.end[rows].max()))
            )
    return ranges


def are_within_ranges(positions: FloatArray, ranges: Iterable[tuple[float, float]]) -> BoolArray:
    mask = np.zeros(len(positions), bool)
    for low, high in ranges:
        mask |= (low <= positions) & (positions <= high)
    return mask
