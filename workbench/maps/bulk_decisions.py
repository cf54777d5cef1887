"""Filtering of doubts, and one decision on many of them as a single edit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.errors import EditError
from workbench.core.formatting import format_count
from workbench.maps.constraint_checks import are_rows_adjacent
from workbench.maps.doubts import Decision, Doubt
from workbench.maps.edit_builder import EditBuilder
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Map
from workbench.maps.proposals import Proposal


@dataclass(frozen=True)
class DoubtFilter:
    kinds: tuple[str, ...] = ()  # values of `Doubt.kind`; empty for all
    min_chance: float = 0.0
    max_chance: float = 1.0
    group: int | None = None

    def select_doubts(self, map: Map, doubts: Iterable[Doubt]) -> list[Doubt]:
        return [doubt for doubt in doubts if self.accepts_doubt(map, doubt)]

    def accepts_doubt(self, map: Map, doubt: Doubt) -> bool:
        return (
            (not self.kinds or doubt.kind in self.kinds)
            and not (doubt.chance < self.min_chance or doubt.chance > self.max_chance)
            and (self.group is None or self.group in map.placements.group[doubt.rows])
        )


class BulkDecision(NamedTuple):
    edit: Edit
    result: Map  # the map after `edit`
    decided: list[Doubt]
    deferred: list[Doubt]  # left open: an earlier proposal of the batch conflicts with theirs


def decide_all(
    map: Map, doubts: Sequence[Doubt], decision: Decision, job: Job | None = None
) -> BulkDecision:
    """Return one undoable edit that decides `doubts`, which were listed for `map`, in order."""
    builder, job = EditBuilder(map), job or Job()
    decided, deferred = [], []
    merged_ends: dict[int, list[Doubt]] = {}
    for index, doubt in enumerate(doubts):
        job.report_progress("Deciding doubts", index, len(doubts))
        try:
            if decision is Decision.ACCEPTED:
                _accept_doubt(builder, doubt, merged_ends)
        except EditError:
            deferred.append(doubt)
        else:
            decided.append(doubt)
    if decision is Decision.REJECTED:
        builder.add_constraints(
            *(constraint for doubt in decided for constraint in doubt.rejection_constraints)
        )
    reviews = {doubt.key: decision.value for doubt in decided}
    builder.set_fields(reviews=map.reviews | reviews)
    text = f"{decision.capitalize()} {format_count(len(decided), 'doubt')}"
    edit = Edit("decide", text, builder.compute_patch())
    return BulkDecision(edit, builder.map, decided, deferred)


def _accept_doubt(builder: EditBuilder, doubt: Doubt, merged_ends: dict[int, list[Doubt]]) -> None:
    """Apply the proposal of `doubt`. `merged_ends` has the batch's merges, by original group."""
    listed, current, create_edit = builder.original, builder.map, doubt.create_edit
    if create_edit is None:
        return
    groups = set(listed.placements.group[doubt.rows].tolist()) - {UNPLACED}
    joined_groups = (doubt.join.keep, doubt.join.other) if doubt.join else ()
    for group in joined_groups:
        if any(_share_end(listed, group, doubt, rival) for rival in merged_ends.get(group, ())):
            raise EditError("That end has been joined to another group.")
    if any(listed.get_revision(key) != current.get_revision(key) for key in groups):
        if not isinstance(create_edit, Proposal):
            raise EditError("The proposal predates an edit of its group.")
        create_edit = create_edit.rebase(listed, current)
    edit = create_edit(current)
    if None in edit.patch.constraints.values():
        raise EditError("The proposal overrides an earlier decision.")
    builder.apply_edit(edit)
    for group in joined_groups:
        merged_ends.setdefault(group, []).append(doubt)


def _share_end(map: Map, group: int, first: Doubt, second: Doubt) -> bool:
    """Return whether two merges attach to `group` at the same end."""
    placements, center = map.placements, sum(map.get_extent(group)) / 2
    sides = [doubt.rows[placements.group[doubt.rows] == group] for doubt in (first, second)]
    if not all(len(rows) for rows in sides):
        return True
    ends = {bool(np.mean(placements.middle[rows[:1]]) > center) for rows in sides}
    return len(ends) == 1 and are_rows_adjacent(map, *sides)
