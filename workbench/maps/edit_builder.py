"""The primitive steps of edits, applied to a working copy of a map."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.errors import EditError
from workbench.core.formatting import format_count
from workbench.maps.constraint_checks import MAX_END_DISTANCE_ROWS, find_overridden_constraints
from workbench.maps.history import Edit
from workbench.maps.model import NO_ROWS, UNPLACED, Constraint, ConstraintType, Group, Map
from workbench.maps.patches import Patch, apply_patch, compute_patch

INTERVAL_COLUMNS = "low", "high"  # extra columns that bound a position and move with it
# Operations whose result a rebuild must keep as a POSITION constraint.
POSITIONING_OPERATIONS = frozenset(
    {"move", "place", "restore", "reorder", "flip_stretch", "orient"}
)


class EditBuilder:
    def __init__(self, original: Map) -> None:
        self.original = self.map = original

    def set_fields(self, **fields: Any) -> None:
        self.map = self.map.replace(**fields)

    def apply_edit(self, edit: Edit) -> None:
        self.map = apply_patch(self.map, edit.patch)[0]

    def set_rows(self, rows: IntArray, **values: ArrayLike) -> None:
        self.set_fields(placements=self.map.placements.replace_rows(rows, **values))

    def set_group(self, group: int, **fields: Any) -> None:
        self.set_fields(groups=self.map.groups | {group: replace(self.map.groups[group], **fields)})

    def add_group(self) -> int:
        """Add a group, numbered after the highest number in a group name, and return its id."""
        group = self.map.get_unused_group_id()
        matches = [
            re.fullmatch(r"(\D*)(\d+)", existing.name) for existing in self.map.groups.values()
        ]
        number, prefix = max(
            ((int(match[2]), match[1]) for match in matches if match), default=(0, "ctg")
        )
        groups = self.map.groups | {group: Group(f"{prefix}{number + 1}")}
        self.set_fields(groups=groups, next_group_id=group + 1)
        return group

    def add_constraints(self, *constraints: Constraint) -> None:
        self.set_fields(
            constraints=self.map.constraints
            | {constraint.key: constraint for constraint in constraints}
        )

    def get_interval_columns(self) -> list[str]:
        return [name for name in INTERVAL_COLUMNS if name in self.map.placements.extra]

    def shift_rows(self, rows: IntArray, distance: float | FloatArray) -> None:
        columns = self.map.placements.to_columns()
        names = ["start", "end", *self.get_interval_columns()]
        self.set_rows(rows, **{name: columns[name][rows] + distance for name in names})

    def mirror_rows(self, rows: IntArray) -> None:
        placements = self.map.placements
        start, end = placements.start[rows], placements.end[rows]
        axis = start.min() + end.max()
        self.set_rows(rows, start=axis - end, end=axis - start, strand=-placements.strand[rows])
        if set(INTERVAL_COLUMNS) <= placements.extra.keys():
            low, high = (placements.extra[name][rows] for name in INTERVAL_COLUMNS)
            self.set_rows(rows, low=axis - high, high=axis - low)

    def shift_to_origin(self, group: int) -> None:
        self.shift_rows(self.map.rows(group), -self.map.get_extent(group)[0])

    def finalize_groups(self, *groups: int) -> None:
        """Drop those of `groups` that are empty, and mark the others as edited."""
        for group in set(groups) - {UNPLACED}:
            if not len(self.map.rows(group)) and not self.map.groups[group].fixed:
                remaining = {key: value for key, value in self.map.groups.items() if key != group}
                self.set_fields(groups=remaining, next_group_id=self.map.get_unused_group_id())
                continue
            self.set_group(group, edited=True, checked=False)
            if self.map.get_extent(group)[0] < 0:
                self.shift_to_origin(group)

    def compute_patch(self) -> Patch:
        return compute_patch(self.original, self.map)

    def build_edit(self, operation: str, text: str) -> Edit:
        """Return the edit. It deletes the constraints that it overrides, and its text says so."""
        patch = self.compute_patch()
        constraints = dict(patch.constraints)
        overridden = find_overridden_constraints(self.original, self.map, patch.rows)
        constraints |= dict.fromkeys(constraint.key for constraint in overridden)
        if overridden:
            text += f", overriding {format_count(len(overridden), 'earlier decision')}"
        if operation in POSITIONING_OPERATIONS:
            rows = _find_repositioned_rows(self.original, self.map, patch.rows)
            if names := tuple(dict.fromkeys(self.map.names(rows))):
                constraint = Constraint(ConstraintType.POSITION, names)
                constraints[constraint.key] = constraint
        return Edit(operation, text, replace(patch, constraints=constraints))


def _find_repositioned_rows(old: Map, new: Map, changed_rows: IntArray) -> IntArray:
    """Return the changed rows that have another group, strand or predecessor in `new`."""
    before, after = old.placements.pad_rows(len(new.placements)), new.placements
    repositioned = [NO_ROWS]
    for group in np.unique(after.group[changed_rows]).tolist():
        if group == UNPLACED or new.groups[group].fixed:
            continue
        order = new.rows(group)
        differs = (before.group[order] != group) | (before.strand[order] != after.strand[order])
        retained = np.flatnonzero(~differs)
        inversions = np.flatnonzero(np.diff(before.middle[order[retained]]) < 0)
        differs[retained[inversions]] = differs[retained[inversions + 1]] = True
        repositioned.append(order[differs])
    return np.concatenate(repositioned)


def require_editable(map: Map, *groups: int) -> None:
    for group in groups:
        if group not in map.groups:
            raise EditError("That is not placed in any group.")
        if map.groups[group].fixed:
            raise EditError(f"{map.groups[group].name} is a reference and cannot be rearranged.")


def expand_move_groups(map: Map, rows: ArrayLike) -> IntArray:
    """Return `rows` and all rows that share a `move_group_id` with one of them."""
    selected = np.unique(np.asarray(rows, np.int64))
    if not len(selected):
        raise EditError("Nothing is selected.")
    move_group_id = map.placements.move_group_id
    ids = move_group_id[selected][move_group_id[selected] >= 0]
    return (
        np.union1d(selected, np.flatnonzero(np.isin(move_group_id, ids))) if len(ids) else selected
    )


def get_common_group(map: Map, rows: IntArray) -> int:
    groups = np.unique(map.placements.group[rows])
    if len(groups) != 1 or groups[0] == UNPLACED:
        raise EditError("The selection must lie within one group.")
    return int(groups[0])


def format_item_names(map: Map, rows: IntArray) -> str:
    names = map.names(rows[:2])
    return " and ".join(names) if len(rows) <= 2 else f"{names[0]} and {len(rows) - 1:,} more"


def get_nearest_end(map: Map, row: int) -> int:
    """Return -1 if `row` is near the left end of its group, 1 near the right end, else 0."""
    order = map.rows(int(map.placements.group[row]))
    left_count = int(np.flatnonzero(order == row)[0])
    right_count = len(order) - 1 - left_count
    return (
        0
        if min(left_count, right_count) > MAX_END_DISTANCE_ROWS
        else -1
        if left_count < right_count
        else 1
    )
