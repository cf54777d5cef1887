"""Copying a block of a curated layout into a rebuilt map, and reattaching what lay around it."""

import numpy as np

from workbench.core.array_types import BoolArray, IntArray
from workbench.core.arrays import group_indices_by_key
from workbench.maps.constraint_checks import MAX_END_DISTANCE_ROWS
from workbench.maps.correspondence import NO_MATCH, is_mirrored
from workbench.maps.edit_builder import EditBuilder
from workbench.maps.model import UNPLACED, Map

MIN_ANCHOR_ROWS = 3  # fewer rows of a block in a group do not tie that group to the block


class BlockGrafter:
    """Grafts blocks of `old` into the map of `builder`. `matches` is from `match_rows`."""

    def __init__(self, old: Map, builder: EditBuilder, matches: IntArray) -> None:
        self.old = old
        self.builder = builder
        self.matches = matches
        self._old_rows = np.full(len(builder.map.placements), NO_MATCH)
        self._old_rows[matches[matches != NO_MATCH]] = np.flatnonzero(matches != NO_MATCH)
        self._old_groups = np.append(old.placements.group, UNPLACED)[self._old_rows]

    def graft_block(self, block: IntArray, isolate: bool) -> None:
        """Make a group of `block`, ordered rows of one old group, at their old positions.

        Items that the rebuild put among them or beyond an end of the block follow them. With
        `isolate`, only items that the old map lacks follow.
        """
        builder, before, rows = self.builder, self.builder.map, self.matches[block]
        source = self.old.groups[int(self.old.placements.group[block[0]])]
        target = builder.add_group()
        builder.set_group(target, name=source.name, details=source.details)
        if source.circular and len(block) == len(self.old.rows(self._old_groups[rows[0]])):
            builder.set_group(target, circular=True, length=source.length)
            isolate = True
        self._copy_positions(block, rows, target)
        donors = before.placements.group[rows]
        free_ends = set() if isolate else {-1, 1}
        for indices in sorted(group_indices_by_key(donors), key=len, reverse=True):
            donor = int(donors[indices[0]])
            if donor != UNPLACED and not before.groups[donor].fixed:
                self._distribute_rows(before, donor, block, indices, target, free_ends, isolate)
        builder.finalize_groups(target, *(builder.map.groups.keys() & set(donors.tolist())))
        if not builder.map.groups[target].circular:
            builder.shift_to_origin(target)

    def _copy_positions(self, block: IntArray, rows: IntArray, target: int) -> None:
        old, new = self.old.placements, self.builder.map.placements
        is_same_part = np.isclose(old.item_start[block], new.item_start[rows]) & np.isclose(
            old.item_end[block], new.item_end[rows]
        )
        length = new.end[rows] - new.start[rows]
        keeps_length = ~is_same_part & np.isfinite(length)
        start = np.where(keeps_length, old.middle[block] - length / 2, old.start[block])
        end = np.where(keeps_length, start + length, old.end[block])
        intervals = {
            name: old.extra[name][block] + start - old.start[block]
            for name in self.builder.get_interval_columns()
            if name in old.extra
        }
        self.builder.set_rows(
            rows, group=target, start=start, end=end, strand=old.strand[block], **intervals
        )

    def _distribute_rows(
        self,
        before: Map,
        donor: int,
        block: IntArray,
        indices: IntArray,
        target: int,
        free_ends: set[int],
        isolate: bool,
    ) -> None:
        """Move the other rows of `donor`, which held `block[indices]`, into or off the block."""
        order, members = before.rows(donor), self.matches[block[indices]]
        is_member = np.isin(order, members)
        first, last = np.flatnonzero(is_member)[[0, -1]]
        if len(members) < min(MIN_ANCHOR_ROWS, len(block)) or self._is_stray(
            before, order, is_member
        ):
            return
        self.builder.set_group(donor, circular=False, length=None)
        mirrored = is_mirrored(self.old, block[indices], before, members)
        tails, inner = self._partition_rows(order, is_member, first, last)
        follows = (self._old_rows[inner] == NO_MATCH) | (not isolate)
        self._move_with_members(before, inner[follows], order[is_member], mirrored, target)
        self.builder.set_rows(inner[~follows], group=UNPLACED, move_group_id=-1)
        detached = []
        for side, tail, anchor in ((-1, tails[0], order[first]), (1, tails[1], order[last])):
            end = -side if mirrored else side
            index = int(np.flatnonzero(block == self._old_rows[anchor])[0])
            inset = index if end < 0 else len(block) - 1 - index
            if len(tail) and end in free_ends and inset <= MAX_END_DISTANCE_ROWS:
                free_ends.remove(end)
                self._move_with_members(before, tail, np.array([anchor]), mirrored, target)
            elif len(tail):
                detached.append(tail)
        for number, tail in enumerate(detached):
            self._detach_rows(tail, self.builder.add_group() if number else donor)

    @staticmethod
    def _is_stray(before: Map, order: IntArray, is_member: BoolArray) -> bool:
        """Return whether the rows around the members stay connected without them."""
        first, last = np.flatnonzero(is_member)[[0, -1]]
        if first == 0 or last == len(order) - 1 or 2 * is_member.sum() > len(order):
            return False
        others = order[~is_member]
        start, end = before.placements.start[others], before.placements.end[others]
        gaps = np.minimum.accumulate(start[::-1])[-2::-1] - np.maximum.accumulate(end)[:-1]
        return bool((gaps[first - 1 : last + 1 - is_member.sum()] < 0).all())

    def _partition_rows(
        self, order: IntArray, is_member: BoolArray, first: int, last: int
    ) -> tuple[list[IntArray], IntArray]:
        """Return the rows on each side of the members, and the remaining rows among them.

        Overlapping groups interleave, so a row goes to a side that holds others of its old group.
        """
        tails = [order[:first], order[last + 1 :]]
        inner = order[first:last][~is_member[first:last]]
        for side, tail in enumerate(tails):
            groups = self._old_groups[inner]
            belongs = (groups != UNPLACED) & np.isin(groups, self._old_groups[tail])
            tails[side], inner = np.append(tail, inner[belongs]), inner[~belongs]
        return tails, inner

    def _move_with_members(
        self, before: Map, rows: IntArray, members: IntArray, mirrored: bool, target: int
    ) -> None:
        """Put each of `rows` in `target`, at its former distance from the nearest of `members`."""
        if not len(rows):
            return
        middle, builder = before.placements.middle, self.builder
        boundaries = (middle[members][1:] + middle[members][:-1]) / 2
        nearest = members[np.searchsorted(boundaries, middle[rows])]
        distance = (middle[rows] - middle[nearest]) * (-1 if mirrored else 1)
        if mirrored:
            builder.mirror_rows(rows)
        current = builder.map.placements.middle
        builder.shift_rows(rows, current[nearest] + distance - current[rows])
        builder.set_rows(rows, group=target)

    def _detach_rows(self, rows: IntArray, group: int) -> None:
        builder = self.builder
        if len(rows) == 1 and self._old_groups[rows[0]] == UNPLACED:
            builder.set_rows(rows, group=UNPLACED, move_group_id=-1)
        else:
            builder.set_rows(rows, group=group)
            builder.shift_to_origin(group)
        builder.finalize_groups(group)
