"""Enforcement of a curated map's structure on any method's rebuilt layout."""

import numpy as np

from workbench.core.array_types import IntArray
from workbench.maps import edits
from workbench.maps.constraint_checks import (
    SEPARATING_TYPES,
    find_majority_group,
    find_placed_rows,
    is_satisfied,
    list_constraints,
)
from workbench.maps.correspondence import NO_MATCH, is_mirrored, match_rows, select_placed_pairs
from workbench.maps.edit_builder import EditBuilder
from workbench.maps.grafts import BlockGrafter
from workbench.maps.model import UNPLACED, Constraint, ConstraintType, Map

STRUCTURE_TYPES = ConstraintType.FORCE, ConstraintType.POSITION


class CurationEnforcer:
    """Edits `new` until it has the structure that the curator gave to `old`.

    With `keep_whole`, a group that holds a merge or a move stays in one piece; otherwise only the
    parts around that merge or move do.
    """

    def __init__(self, old: Map, new: Map, keep_whole: bool) -> None:
        self.old = old
        self.keep_whole = keep_whole
        self.builder = EditBuilder(new.replace(constraints={}))
        self.matches = match_rows(old, new)
        self._grafter = BlockGrafter(old, self.builder, self.matches)
        self._isolated_groups: set[int] = set()
        self._anchors = self._list_anchors()
        self._flipped_groups = {
            group
            for constraint in list_constraints(old, ConstraintType.ORIENT)
            for group in self._list_editable_groups(constraint)
        }

    @property
    def curated_groups(self) -> set[int]:
        """The old groups that are ticked, or that hold a merge, a move or a flip."""
        checked = {key for key, group in self.old.groups.items() if group.checked}
        return self._flipped_groups | checked | {group for group, _, _ in self._anchors}

    def enforce_all(self) -> list[str]:
        """Edit the map of `builder`, and return a sentence for each flip or move that is lost."""
        self._remove_excluded_items()
        for constraint in list_constraints(self.old, ConstraintType.FORCE):
            if not is_satisfied(self.old, constraint) and (
                edit := edits.enforce_join(self.builder.map, constraint)
            ):
                self.builder.apply_edit(edit)
        for constraint in list_constraints(self.old, *SEPARATING_TYPES):
            self._separate_sides(constraint)
        for group, rows, is_ordered in self._anchors:
            if not self._is_kept(group, rows, is_ordered):
                self._grafter.graft_block(self._select_block(group, rows), isolate=False)
        for key, old_group in self.old.groups.items():
            if old_group.checked and not old_group.fixed and not self._is_unchanged(key):
                self._isolate_group(key)
        # An isolated group is a copy of the old one and no later step edits it, so this ends.
        while groups := self._find_violated_groups() - self._isolated_groups:
            for group in sorted(groups):
                self._isolate_group(group)
        return [*self._describe_missing_items(), *self._orient_groups()]

    def _list_editable_groups(self, constraint: Constraint) -> list[int]:
        groups = self.old.placements.group[find_placed_rows(self.old, constraint.names)]
        return [group for group in np.unique(groups).tolist() if not self.old.groups[group].fixed]

    def _list_anchors(self) -> list[tuple[int, IntArray, bool]]:
        """Return (old group, old rows that must stay together, whether their order must stay)."""
        old, anchors = self.old, []
        for constraint in list_constraints(old, *STRUCTURE_TYPES):
            is_ordered = constraint.type is ConstraintType.POSITION
            if not is_ordered and not is_satisfied(old, constraint):
                continue
            items = old.placements.item[old.rows_named(constraint.names)]
            for group in self._list_editable_groups(constraint):
                order = old.rows(group)
                order = order[self.matches[order] != NO_MATCH]
                is_named = np.isin(old.placements.item[order], items)
                if is_ordered and len(order):  # a position is relative to the neighbours
                    is_named = np.convolve(is_named, np.ones(3))[1:-1] > 0
                if is_named.any():
                    anchors.append((group, order[is_named], is_ordered))
        return anchors

    def _remove_excluded_items(self) -> None:
        map = self.builder.map
        excluded = map.rows_named(self.old.list_constrained_items(ConstraintType.EXCLUDE))
        rows = np.flatnonzero(np.isin(map.placements.item, map.placements.item[excluded]))
        if (map.placements.group[rows] != UNPLACED).any():
            self.builder.apply_edit(edits.remove(map, rows))

    def _separate_sides(self, constraint: Constraint) -> None:
        for _ in constraint.names:  # interleaved sides may need one edit for each item
            if not (edit := edits.enforce_separation(self.builder.map, constraint)):
                return
            self.builder.apply_edit(edit)
            self.builder.set_fields(constraints={})

    def _is_kept(self, group: int, rows: IntArray, is_ordered: bool) -> bool:
        map, new_rows = self.builder.map, self.matches[rows]
        scope = select_placed_pairs(map, self.matches, self.old.rows(group))[1]
        groups = map.placements.group[np.append(new_rows, scope) if self.keep_whole else new_rows]
        if groups[0] == UNPLACED or (groups != groups[0]).any():
            return False
        if not is_ordered:
            return True
        sign = -1 if is_mirrored(self.old, rows, map, new_rows) else 1
        old_steps = np.sign(np.diff(self.old.placements.middle[rows]).round(6))
        new_steps = np.sign(np.diff(map.placements.middle[new_rows]).round(6))
        strands = self.old.placements.strand[rows] * map.placements.strand[new_rows]
        return bool((old_steps == sign * new_steps).all() and (sign * strands >= 0).all())

    def _is_unchanged(self, group: int) -> bool:
        rows = self._select_matched_rows(group)
        if not len(rows):
            return True
        if not self._is_kept(group, rows, is_ordered=True):
            return False
        map = self.builder.map
        members = map.rows(int(map.placements.group[self.matches[rows[0]]]))
        return int(np.isin(members, self.matches).sum()) == len(rows)

    def _select_matched_rows(self, group: int) -> IntArray:
        rows = self.old.rows(group)
        return rows[self.matches[rows] != NO_MATCH]

    def _select_block(self, group: int, anchor_rows: IntArray) -> IntArray:
        """Return the old rows to graft. Items that the rebuild rejected as flawed stay out."""
        rows, placements = self._select_matched_rows(group), self.builder.map.placements
        new_groups = placements.group[self.matches[rows]]
        is_rejected = (new_groups == UNPLACED) & (placements.flaw[self.matches[rows]] != "")
        is_anchor = np.isin(rows, anchor_rows)
        is_selected = is_anchor | (~is_rejected & self.keep_whole)
        is_selected |= (new_groups != UNPLACED) & np.isin(new_groups, new_groups[is_anchor])
        first, last = np.flatnonzero(is_selected)[[0, -1]]
        is_selected[first:last] |= ~is_rejected[first:last]
        return rows[is_selected]

    def _isolate_group(self, group: int) -> None:
        self._isolated_groups.add(group)
        if len(rows := self._select_matched_rows(group)):
            self._grafter.graft_block(rows, isolate=True)

    def _find_violated_groups(self) -> set[int]:
        """Return the old groups that hold a constraint which the rebuilt map still violates."""
        groups = {anchor[0] for anchor in self._anchors if not self._is_kept(*anchor)}
        for constraint in list_constraints(self.old, ConstraintType.FORCE, *SEPARATING_TYPES):
            if not is_satisfied(self.builder.map, constraint) and is_satisfied(
                self.old, constraint
            ):
                groups.update(self._list_editable_groups(constraint))
        return groups

    def _describe_missing_items(self) -> list[str]:
        index = self.builder.map.item_index
        names = self.old.names(
            find_placed_rows(
                self.old,
                (
                    name
                    for constraint in list_constraints(self.old, ConstraintType.POSITION)
                    for name in constraint.first
                    if name not in index
                ),
            )
        )
        return [f"{name} was positioned manually, but is not in the new data." for name in names]

    def _orient_groups(self) -> list[str]:
        """Orient the successor of each curated group like it. Flips win, then larger groups."""
        old, builder, losses = self.old, self.builder, []
        flipped = self._flipped_groups
        oriented: set[int] = set()
        for group in sorted(
            self.curated_groups, key=lambda key: (key not in flipped, -len(old.rows(key)), key)
        ):
            rows, new_rows = select_placed_pairs(builder.map, self.matches, old.rows(group))
            target = find_majority_group(builder.map, new_rows)
            if target == UNPLACED or builder.map.groups[target].fixed:
                continue
            in_target = builder.map.placements.group[new_rows] == target
            if is_mirrored(old, rows[in_target], builder.map, new_rows[in_target]):
                if target not in oriented:
                    builder.mirror_rows(builder.map.rows(target))
                    builder.finalize_groups(target)
                elif group in flipped:
                    losses.append(
                        f"The flip of {old.groups[group].name} is reversed: it is now joined to "
                        "another flipped group that runs the other way."
                    )
            oriented.add(target)
        return losses
