"""The stored result of an edit. Applying a patch recomputes nothing and yields its inverse."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.core.array_types import AnyArray, BoolArray, IntArray
from workbench.maps.model import (
    NO_ROWS,
    UNPLACED,
    Constraint,
    Group,
    Map,
    Placements,
    allocate_revision,
)

_DICT_FIELDS = ("groups", "constraints", "remarks", "reviews", "selections")
SCALAR_FIELDS = ("name", "threshold", "kb_per_unit")


@dataclass(frozen=True, eq=False)
class Patch:
    """The new values of everything that changes. In the dictionaries, None deletes an entry."""

    rows: IntArray = field(default_factory=NO_ROWS.copy)
    columns: dict[str, AnyArray] = field(default_factory=dict)
    groups: dict[int, Group | None] = field(default_factory=dict)
    constraints: dict[str, Constraint | None] = field(default_factory=dict)
    remarks: dict[str, str | None] = field(default_factory=dict)
    reviews: dict[str, str | None] = field(default_factory=dict)
    selections: dict[str, tuple[str, ...] | None] = field(default_factory=dict)
    scalars: dict[str, Any] = field(default_factory=dict)


def compute_patch(old: Map, new: Map) -> Patch:
    before = old.placements.pad_rows(len(new.placements)).to_columns()
    after = new.placements.to_columns()
    differing = {
        name: _find_differences(before[name], values)
        for name, values in after.items()
        if values is not before[name]
    }
    changed = [name for name, mask in differing.items() if mask.any()]
    rows = np.flatnonzero(np.any([differing[name] for name in changed], axis=0))
    dict_changes = {
        name: _diff_entries(getattr(old, name), getattr(new, name)) for name in _DICT_FIELDS
    }
    return Patch(
        rows=rows.astype(np.int32),
        columns={name: after[name][rows] for name in changed},
        scalars={n: getattr(new, n) for n in SCALAR_FIELDS if getattr(new, n) != getattr(old, n)},
        **dict_changes,
    )


def apply_patch(old: Map, patch: Patch) -> tuple[Map, Patch]:
    """Return the patched map and the inverse patch."""
    rows = patch.rows
    before = old.placements.pad_rows(int(rows.max(initial=-1)) + 1)
    after = before.replace_rows(rows, **patch.columns) if len(rows) else before
    changes = {
        name: _merge_entries(getattr(old, name), getattr(patch, name)) for name in _DICT_FIELDS
    }
    if patch.groups:  # an undo restores a group's position in the order
        changes["groups"] = dict(sorted(changes["groups"].items()))
    affected_groups = _find_affected_groups(rows, before, after)
    new = old.replace(
        placements=after,
        revisions=old.revisions | dict.fromkeys(affected_groups, allocate_revision()),
        next_group_id=max(old.get_unused_group_id(), max(patch.groups, default=-1) + 1),
        **changes,
        **patch.scalars,
    )
    new.copy_row_cache(old, affected_groups)
    dict_changes = {
        name: {key: getattr(old, name).get(key) for key in getattr(patch, name)}
        for name in _DICT_FIELDS
    }
    old_columns = before.to_columns()
    inverse = Patch(
        rows=rows,
        columns={name: old_columns[name][rows] for name in patch.columns},
        scalars={name: getattr(old, name) for name in patch.scalars},
        **dict_changes,
    )
    return new, inverse


def find_changed_groups(old: Map, new: Map) -> tuple[list[int], list[int]]:
    """Return the groups whose layout differs between two states: those in `old`, those in `new`."""
    changed = [g for g in old.groups | new.groups if old.get_revision(g) != new.get_revision(g)]
    return [g for g in changed if g in old.groups], [g for g in changed if g in new.groups]


def _find_affected_groups(rows: IntArray, before: Placements, after: Placements) -> list[int]:
    groups = np.union1d(before.group[rows], after.group[rows])
    return groups[groups != UNPLACED].tolist()


def _find_differences(before: AnyArray, after: AnyArray) -> BoolArray:
    unequal = before != after
    return unequal & ~(np.isnan(before) & np.isnan(after)) if after.dtype.kind == "f" else unequal


def _diff_entries(old: Mapping[Any, Any], new: Mapping[Any, Any]) -> dict[Any, Any]:
    if old is new:
        return {}
    keys = {**old, **new}
    return {
        k: new.get(k) for k in keys if old.get(k) is not new.get(k) and old.get(k) != new.get(k)
    }


def _merge_entries(old: dict[Any, Any], changes: Mapping[Any, Any]) -> dict[Any, Any]:
    if not changes:
        return old
    return {key: value for key, value in {**old, **changes}.items() if value is not None}
