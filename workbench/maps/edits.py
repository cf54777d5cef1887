"""Edit operations. Each takes a map and returns an `Edit`, which `Project.edit` applies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.column_table import ColumnTable
from workbench.core.errors import EditError
from workbench.maps.constraint_checks import find_adjacent_sides, find_placed_rows, is_satisfied
from workbench.maps.edit_builder import (
    EditBuilder,
    expand_move_groups,
    format_item_names,
    get_common_group,
    get_nearest_end,
    require_editable,
)
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Constraint, ConstraintType, Map

FLANKING_ITEM_COUNT = 3  # items named on each side of a join, in case a rebuild drops some

# Operations that change a layout. A method declares which it supports; all others always apply.
LAYOUT_OPERATIONS = frozenset(
    {"merge", "split", "flip", "flip_stretch", "move", "place", "remove", "restore"}
    | {"reorder", "force", "forbid", "replace_layout"}
)


class Join(NamedTuple):
    """`other`, flipped in place if `flip`, is shifted by `offset` into the frame of `keep`."""

    keep: int
    other: int
    offset: float
    flip: bool = False


@dataclass(frozen=True, eq=False)
class Places(ColumnTable):
    """New positions for some rows, with one array entry for each row."""

    rows: IntArray
    group: IntArray
    start: FloatArray
    end: FloatArray
    strand: IntArray | None = None  # None leaves the strands unchanged


def create_end_to_end_join(
    map: Map, keep: int, other: int, flip: bool = False, before: bool = False
) -> Join:
    """Return the join that puts `other` after the right end of `keep`, or `before` its left end."""
    (left, right), (start, end) = map.get_extent(keep), map.get_extent(other)
    return Join(keep, other, left - end if before else right - start, flip)


def get_junction_positions(map: Map, join: Join) -> tuple[float, float]:
    """Return the centre of the overlap or gap, in the frames of `join.keep` and `join.other`."""
    (left, right), (start, end) = map.get_extent(join.keep), map.get_extent(join.other)
    position = (max(left, start + join.offset) + min(right, end + join.offset)) / 2
    return position, start + end + join.offset - position if join.flip else position - join.offset


def merge(map: Map, join: Join) -> Edit:
    """Merge group `join.other` into `join.keep`, and constrain rebuilds to keep the join."""
    keep, other = join.keep, join.other
    require_editable(map, keep, other)
    if keep == other:
        raise EditError("Merging needs two different groups.")
    if map.groups[keep].circular or map.groups[other].circular:
        raise EditError("A circle has no ends to merge; split it first.")
    builder, kept_rows, moved_rows = EditBuilder(map), map.rows(keep), map.rows(other)
    if join.flip:
        builder.mirror_rows(moved_rows)
    builder.shift_rows(moved_rows, join.offset)
    builder.set_rows(moved_rows, group=keep)
    builder.add_constraints(
        create_junction_constraint(builder.map, ConstraintType.FORCE, kept_rows, moved_rows)
    )
    remarks = [map.groups[group].remark for group in (keep, other)]
    builder.set_group(keep, remark="\n".join(filter(None, remarks)))
    builder.finalize_groups(keep, other)
    return builder.build_edit(
        "merge", f"Merge {map.groups[other].name} into {map.groups[keep].name}"
    )


def split(map: Map, group: int, position: float) -> Edit:
    """Move the rows with middles from `position` on to a new group, or open a circle there."""
    require_editable(map, group)
    rows, original = map.rows(group), map.groups[group]
    is_right = map.placements.middle[rows] >= position
    left, right = rows[~is_right], rows[is_right]
    if not len(left) or not len(right):
        raise EditError(f"Nothing of {original.name} lies on one side of that place.")
    builder = EditBuilder(map)
    builder.add_constraints(create_junction_constraint(map, ConstraintType.BREAK, left, right))
    if original.circular:
        builder.shift_rows(left, map.get_extent(group)[1])
        builder.set_group(group, circular=False, length=None)
        new_group = group
    else:
        new_group = builder.add_group()
        builder.set_rows(right, group=new_group)
    builder.shift_to_origin(new_group)
    builder.finalize_groups(group, new_group)
    return builder.build_edit(
        "split", f"Split {original.name} before {format_item_names(map, right[:1])}"
    )


def create_junction_constraint(
    map: Map, constraint_type: ConstraintType, first: IntArray, second: IntArray
) -> Constraint:
    """Return a constraint that names the items of each side that are nearest to the other side."""
    middle = map.placements.middle

    def get_nearest_names(rows: IntArray, opposite_rows: IntArray) -> tuple[str, ...]:
        best_rows = rows[map.placements.rank[rows] == 0]  # an item name resolves only to these rows
        rows = best_rows if len(best_rows) else rows
        distance = np.abs(middle[rows] - np.median(middle[opposite_rows]))
        return map.names(rows[np.argsort(distance, kind="stable")[:FLANKING_ITEM_COUNT]])

    return Constraint(
        constraint_type, get_nearest_names(first, second), get_nearest_names(second, first)
    )


def flip(map: Map, group: int) -> Edit:
    """Reverse the order and the strands of all rows of `group`."""
    require_editable(map, group)
    builder = EditBuilder(map)
    builder.mirror_rows(rows := map.rows(group))
    names = map.names(np.union1d(rows[:FLANKING_ITEM_COUNT], rows[-FLANKING_ITEM_COUNT:]))
    builder.add_constraints(Constraint(ConstraintType.ORIENT, names))
    builder.finalize_groups(group)
    return builder.build_edit("flip", f"Flip {map.groups[group].name}")


def flip_stretch(map: Map, rows: ArrayLike) -> Edit:
    """Reverse everything from the first to the last of `rows`."""
    selected = expand_move_groups(map, rows)
    group = get_common_group(map, selected)
    require_editable(map, group)
    members = map.rows(group)
    first, last = np.flatnonzero(np.isin(members, selected))[[0, -1]]
    stretch = expand_move_groups(map, members[first : last + 1])
    builder = EditBuilder(map)
    builder.mirror_rows(stretch)
    builder.finalize_groups(group)
    return builder.build_edit(
        "flip_stretch", f"Flip {format_item_names(map, stretch)} in {map.groups[group].name}"
    )


def move(map: Map, rows: ArrayLike, distance: float, group: int | None = None) -> Edit:
    """Shift `rows` by `distance`, in the map's unit, within their group or into `group`."""
    moved = expand_move_groups(map, rows)
    source = get_common_group(map, moved)
    target = source if group is None else group
    require_editable(map, source, target)
    builder = EditBuilder(map)
    builder.shift_rows(moved, distance)
    builder.set_rows(moved, group=target)
    builder.finalize_groups(source, target)
    destination = (
        f"by {distance:+.4g} {map.unit}" if target == source else f"to {map.groups[target].name}"
    )
    return builder.build_edit("move", f"Move {format_item_names(map, moved)} {destination}")


def place(map: Map, places: Places, operation: str = "place") -> Edit:
    """Put rows at the positions in `places`."""
    builder = EditBuilder(map)
    _set_positions(builder, places)
    return builder.build_edit(
        operation, f"{operation.capitalize()} {format_item_names(map, places.rows)}"
    )


def reorder(map: Map, places: Places) -> Edit:
    """Apply `places` from `api.best_order`."""
    return place(map, places, "reorder")


def _set_positions(builder: EditBuilder, places: Places) -> None:
    source_groups = builder.map.placements.group[places.rows]
    builder.shift_rows(places.rows, places.start - builder.map.placements.start[places.rows])
    builder.set_rows(places.rows, group=places.group, start=places.start, end=places.end)
    if places.strand is not None:
        builder.set_rows(places.rows, strand=places.strand)
    builder.finalize_groups(*np.union1d(source_groups, places.group).tolist())


def remove(map: Map, rows: ArrayLike) -> Edit:
    """Unplace exactly `rows`, and exclude their items from rebuilds."""
    removed = np.unique(np.asarray(rows, np.int64))
    if not len(removed):
        raise EditError("Nothing is selected.")
    builder = EditBuilder(map)
    builder.set_rows(removed, group=UNPLACED, move_group_id=-1, score=np.nan, confidence=np.nan)
    builder.add_constraints(
        *(Constraint(ConstraintType.EXCLUDE, (name,)) for name in map.names(removed))
    )
    builder.finalize_groups(*np.unique(map.placements.group[removed]).tolist())
    return builder.build_edit("remove", f"Remove {format_item_names(map, removed)}")


def restore(map: Map, places: Places) -> Edit:
    """Mark removed or flagged items as trusted, and put them at `places`."""
    builder = EditBuilder(map)
    builder.add_constraints(
        *(Constraint(ConstraintType.TRUST, (name,)) for name in map.names(places.rows))
    )
    builder.set_rows(places.rows, flaw="")
    _set_positions(builder, places)
    return builder.build_edit("restore", f"Restore {format_item_names(map, places.rows)}")


def force(map: Map, first_row: int, second_row: int) -> Edit:
    """Require two items to overlap. They are joined at once if at two group ends or unplaced."""
    return _constrain_pair(map, ConstraintType.FORCE, first_row, second_row)


def forbid(map: Map, first_row: int, second_row: int) -> Edit:
    """Require two items not to overlap. If they do, `enforce_separation` parts them at once."""
    return _constrain_pair(map, ConstraintType.FORBID, first_row, second_row)


def _constrain_pair(
    map: Map, constraint_type: ConstraintType, first_row: int, second_row: int
) -> Edit:
    first, second = map.names(np.array([first_row, second_row]))
    if first == second:
        raise EditError("An overlap needs two different items.")
    builder = EditBuilder(map)
    constraint = Constraint(constraint_type, (first,), (second,))
    enforce = enforce_join if constraint_type is ConstraintType.FORCE else enforce_separation
    text = f"{constraint_type.capitalize()} the overlap of {first} and {second}"
    if edit := enforce(map, constraint):
        builder.apply_edit(edit)
        text += f": {edit.text[0].lower()}{edit.text[1:]}"
    builder.add_constraints(constraint)
    if not is_satisfied(builder.map, constraint):
        text += " (not met by this layout)"
    return builder.build_edit(constraint_type.value, text)


def enforce_separation(map: Map, constraint: Constraint) -> Edit | None:
    """Return an edit that parts the sides of a BREAK or FORBID constraint, if they meet.

    The group is split between them. Of two forbidden items inside a group that holds together
    without it, the one with the lower score is unplaced instead.
    """
    if (sides := find_adjacent_sides(map, constraint)) is None:
        return None
    placements = map.placements
    group = int(placements.group[sides[0][0]])
    if map.groups[group].fixed:
        return None
    left, right = sorted(sides, key=lambda rows: float(placements.middle[rows].mean()))
    position = float(placements.middle[left].max() + placements.middle[right].min()) / 2
    rows = np.append(left, right)
    weakest = rows[[np.nan_to_num(placements.score[rows]).argmin()]]
    can_split = placements.middle[rows].min() < position <= placements.middle[rows].max()
    is_forbidden = constraint.type is ConstraintType.FORBID
    if can_split and not (is_forbidden and _is_redundant(map, int(weakest[0]))):
        return split(map, group, position)
    builder = EditBuilder(map)
    builder.set_rows(weakest, group=UNPLACED, move_group_id=-1, score=np.nan, confidence=np.nan)
    builder.finalize_groups(group)
    return builder.build_edit("remove", f"Unplace {format_item_names(map, weakest)}")


def _is_redundant(map: Map, row: int) -> bool:
    """Return whether the rows on the two sides of `row` overlap each other."""
    placements, rows = map.placements, map.rows(int(map.placements.group[row]))
    index = int(np.flatnonzero(rows == row)[0])
    reach = placements.end[rows[:index]].max(initial=-np.inf)
    return bool(placements.start[rows[index + 1 :]].min(initial=np.inf) < reach)


def enforce_join(map: Map, constraint: Constraint) -> Edit | None:
    """Return the edit that satisfies a FORCE constraint, or None if no simple one does.

    Two groups are merged if the items lie at an end of each; an unplaced item joins the other.
    """
    first, second = (find_placed_rows(map, side) for side in (constraint.first, constraint.second))
    if not len(first) or not len(second):
        return _attach_unplaced_item(map, constraint)
    keep, other = (int(map.placements.group[side[0]]) for side in (first, second))
    ends = get_nearest_end(map, first[0]), get_nearest_end(map, second[0])
    has_no_ends = any(map.groups[key].fixed or map.groups[key].circular for key in (keep, other))
    if keep == other or has_no_ends or not all(ends):
        return None
    join = create_end_to_end_join(map, keep, other, flip=ends[0] == ends[1], before=ends[0] < 0)
    if len(constraint.first) == 1:  # two items that overlap, not two sides that merely adjoin
        join = join._replace(
            offset=join.offset - ends[0] * _compute_end_overlap(map, first[0], second[0])
        )
    return merge(map, join)


def _compute_end_overlap(map: Map, *rows: int) -> float:
    """Return the overlap of two group ends at which `rows` share half of the shorter item."""
    start, end = map.placements.start[list(rows)], map.placements.end[list(rows)]
    left, right = np.array([map.get_extent(int(map.placements.group[row])) for row in rows]).T
    inset = np.where([get_nearest_end(map, row) < 0 for row in rows], start - left, right - end)
    return float(inset.sum() + (end - start).min() / 2) * bool((end > start).all())


def _attach_unplaced_item(map: Map, constraint: Constraint) -> Edit | None:
    placements = map.placements
    names = [constraint.first[0], constraint.second[0]]
    rows = map.rows_named(names)
    excluded = any(
        map.constraints.get(exclusion.key) == exclusion
        for exclusion in (Constraint(ConstraintType.EXCLUDE, (name,)) for name in names)
    )
    placed = placements.group[rows] != UNPLACED
    if len(rows) < 2 or excluded or not placed.any():
        return None
    partner_row = rows[placed][:1]
    places = Places(
        rows[~placed],
        placements.group[partner_row],
        placements.start[partner_row],
        placements.end[partner_row],
    )
    return place(map, places) if len(places.rows) else None


def choose(map: Map, row: int) -> Edit:
    """Make placement `row` the best (rank 0) of its item."""
    placements = map.placements
    rows = np.array([row, map.best_rows[placements.item[row]]])
    builder = EditBuilder(map)
    builder.set_rows(rows, rank=placements.rank[rows[::-1]])
    return builder.build_edit(
        "choose", f"Choose another place for {format_item_names(map, rows[:1])}"
    )


def rename(map: Map, group: int, name: str) -> Edit:
    name = _validate_name(
        name, [existing.name for key, existing in map.groups.items() if key != group]
    )
    builder = EditBuilder(map)
    builder.set_group(group, name=name, renamed=True)
    return builder.build_edit("rename", f"Rename {map.groups[group].name} to {name}")


def rename_map(map: Map, name: str, maps: Sequence[Map] = ()) -> Edit:
    """Rename the map. `maps` are the project's maps, whose names are in use."""
    builder = EditBuilder(map)
    builder.set_fields(
        name=_validate_name(name, [existing.name for existing in maps if existing.id != map.id])
    )
    return builder.build_edit("rename_map", f"Rename the map {map.name} to {builder.map.name}")


def _validate_name(name: str, used_names: Sequence[str]) -> str:
    if not (name := " ".join(name.split())):
        raise EditError("A name cannot be empty.")
    if name in used_names:
        raise EditError(f"The name {name} is taken.")
    return name


def remark_group(map: Map, group: int, text: str) -> Edit:
    builder = EditBuilder(map)
    builder.set_group(group, remark=text)
    return builder.build_edit("remark", f"Remark on {map.groups[group].name}: {text}")


def remark_items(map: Map, rows: ArrayLike, text: str) -> Edit:
    selected = np.asarray(rows, np.int64)
    remarks = map.remarks | dict.fromkeys(map.names(selected), text)
    builder = EditBuilder(map)
    builder.set_fields(remarks={name: remark for name, remark in remarks.items() if remark})
    return builder.build_edit("remark", f"Remark on {format_item_names(map, selected)}: {text}")


def mark_checked(map: Map, group: int, checked: bool = True) -> Edit:
    builder = EditBuilder(map)
    builder.set_group(group, checked=checked)
    state = "checked" if checked else "not checked"
    return builder.build_edit("mark_checked", f"Mark {map.groups[group].name} as {state}")


def keep_selection(map: Map, title: str, names: Sequence[str]) -> Edit:
    """Store a named list of items, such as a tiling path."""
    builder = EditBuilder(map)
    builder.set_fields(selections=map.selections | {title: tuple(names)})
    return builder.build_edit(
        "keep_selection", f"Set the {title.replace('_', ' ')} ({len(names):,})"
    )


def set_scale(map: Map, kb_per_unit: float) -> Edit:
    builder = EditBuilder(map)
    builder.set_fields(kb_per_unit=kb_per_unit)
    return builder.build_edit(
        "set_scale", f"Set the scale to {kb_per_unit:.4g} kb for each of the {map.unit}"
    )
