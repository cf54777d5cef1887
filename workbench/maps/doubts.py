"""Doubts (the entries of the review queue) and the curator's decisions on them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import IntArray
from workbench.maps.constraint_checks import (
    SEPARATING_TYPES,
    are_rows_adjacent,
    find_forced_ranges,
    find_placed_rows,
    list_constraints,
)
from workbench.maps.edit_builder import EditBuilder
from workbench.maps.edits import FLANKING_ITEM_COUNT, Join, create_junction_constraint
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Constraint, ConstraintType, Map
from workbench.maps.proposals import MergeProposal, SplitProposal


class Decision(StrEnum):
    ACCEPTED = "accepted"  # the proposal was applied
    REJECTED = "rejected"  # the map is left unchanged
    SKIPPED = "skipped"


class DoubtType(NamedTuple):
    id: str  # stored with each decision, so it never changes
    label: str  # shown to the user


WEAK_JOIN = DoubtType("weak_join", "weak join")
POSSIBLE_JOIN = DoubtType("possible_join", "possible join")
BRANCH = DoubtType("branch", "branch")
AMBIGUOUS_PLACEMENT = DoubtType("ambiguous_placement", "two places")


@dataclass(frozen=True, eq=False)
class Doubt:
    """A possible error in a map. It is valid only for the map state that it was listed for."""

    type: DoubtType
    why: str  # one plain sentence
    chance: float  # probability that the map is wrong here
    affected_count: float  # approximate number of items affected
    rows: IntArray  # the placements involved; the views scroll to the first
    names: tuple[str, ...]  # the items that identify it, in this map and in a rebuild
    proposal: str  # what accepting does, as in "Split here"
    create_edit: Callable[[Map], Edit] | None  # None if accepting only records the decision
    rejection_constraints: tuple[Constraint, ...] = ()
    join: Join | None = None  # for the join editor
    position: float | None = None  # for the cursor, in the group of the first row
    key_fields: tuple[str, ...] = ()  # replace `names` in the key, if those include display text

    @property
    def kind(self) -> str:
        """The type as it is shown: "weak join", "possible join", "branch", "two places", ..."""
        return self.type.label

    @property
    def key(self) -> str:
        """Identifies the doubt in this map and in a rebuild; its decision is stored under it."""
        return "\t".join([self.type.id, *(self.key_fields or sorted(self.names))])

    @property
    def priority(self) -> float:
        return self.chance * self.affected_count


def create_split_doubt(
    map: Map, group: int, position: float, kind: DoubtType, why: str, chance: float
) -> Doubt | None:
    """Return a doubt about the join at `position`, or None if all rows lie on one side of it."""
    rows = map.rows(group)
    split_index = int(np.searchsorted(map.placements.middle[rows], position))
    if not 0 < split_index < len(rows):
        return None
    left = rows[max(split_index - FLANKING_ITEM_COUNT, 0) : split_index]
    right = rows[split_index : split_index + FLANKING_ITEM_COUNT]
    return Doubt(
        kind,
        why,
        chance,
        affected_count=min(split_index, len(rows) - split_index),
        rows=np.concatenate([right[:1], left, right[1:]]),
        names=map.names(rows[split_index - 1 : split_index + 1]),
        proposal="Split here",
        create_edit=SplitProposal(group, position),
        rejection_constraints=(create_junction_constraint(map, ConstraintType.FORCE, left, right),),
        position=position,
    )


def create_merge_doubt(
    map: Map, join: Join, sides: Sequence[IntArray], kind: DoubtType, why: str, chance: float
) -> Doubt:
    """Return a doubt about a missing join. Each of `sides` has an end's rows, outermost first."""
    first_side, second_side = sides
    return Doubt(
        kind,
        why,
        chance,
        affected_count=min(len(map.rows(join.keep)), len(map.rows(join.other))),
        rows=np.concatenate([first_side[:1], second_side[:1], first_side[1:], second_side[1:]]),
        names=(*map.names(first_side[:1]), *map.names(second_side[:1])),
        proposal="Merge the two",
        create_edit=MergeProposal(join),
        rejection_constraints=(
            Constraint(
                ConstraintType.BREAK, *(map.names(side[:FLANKING_ITEM_COUNT]) for side in sides)
            ),
        ),
        join=join,
    )


def rank_doubts(doubts: Iterable[Doubt]) -> list[Doubt]:
    """Return the doubts by descending priority, keeping only the first of each key."""
    by_key: dict[str, Doubt] = {}
    for doubt in sorted(
        doubts, key=lambda doubt: (-doubt.priority, doubt.kind, sorted(doubt.names))
    ):
        by_key.setdefault(doubt.key, doubt)
    return list(by_key.values())


def select_open_doubts(map: Map, doubts: Iterable[Doubt]) -> list[Doubt]:
    """Return the doubts that no decision or edit has answered, by descending priority."""
    return [
        doubt
        for doubt in drop_overruled_doubts(map, rank_doubts(doubts))
        if map.reviews.get(doubt.key) in (None, Decision.SKIPPED)
    ]


def drop_overruled_doubts(map: Map, doubts: Iterable[Doubt]) -> list[Doubt]:
    """Return `doubts` without the undecided ones that question a curator's edit or tick."""
    forced_ranges, groups = find_forced_ranges(map), map.placements.group
    separations: dict[frozenset[int], list[IntArray]] = {}
    for constraint in list_constraints(map, *SEPARATING_TYPES):
        rows = find_placed_rows(map, constraint.names)
        separations.setdefault(frozenset(groups[rows].tolist()), []).append(rows)
    trusted_names = {
        constraint.first
        for constraint in list_constraints(map, ConstraintType.TRUST, ConstraintType.POSITION)
        if len(constraint.names) == 1
    }

    def is_overruled(doubt: Doubt) -> bool:
        if doubt.join:
            candidates = separations.get(frozenset(doubt.join[:2]), ())
            return any(_are_at_same_ends(map, doubt.rows, rows) for rows in candidates)
        if not len(doubt.rows) or (group := int(groups[doubt.rows[0]])) == UNPLACED:
            return False
        if (
            doubt.type in (WEAK_JOIN, BRANCH)
            and doubt.position is not None
            and any(low <= doubt.position <= high for low, high in forced_ranges.get(group, ()))
        ):
            return True
        return map.groups[group].checked or doubt.names in trusted_names

    return [
        doubt
        for doubt in doubts
        if map.reviews.get(doubt.key, Decision.SKIPPED) != Decision.SKIPPED
        or not is_overruled(doubt)
    ]


def _are_at_same_ends(map: Map, doubt_rows: IntArray, constraint_rows: IntArray) -> bool:
    groups = map.placements.group
    for group in np.unique(groups[constraint_rows]):
        first, second = (rows[groups[rows] == group] for rows in (doubt_rows, constraint_rows))
        if len(first) and not are_rows_adjacent(map, first, second):
            return False
    return True


def decide(map: Map, doubt: Doubt, decision: Decision) -> Edit:
    """Return one undoable edit that records `decision` and applies its consequences."""
    builder = EditBuilder(map)
    text = f"{decision.capitalize()}: {doubt.kind} at {', '.join(doubt.names[:2])}"
    if decision is Decision.ACCEPTED and doubt.create_edit:
        proposed_edit = doubt.create_edit(map)
        builder.apply_edit(proposed_edit)
        text = f"{proposed_edit.text} ({doubt.kind})"
    elif decision is Decision.REJECTED:
        builder.add_constraints(*doubt.rejection_constraints)
    builder.set_fields(reviews=builder.map.reviews | {doubt.key: decision.value})
    return builder.build_edit("decide", text)
