"""The edits that doubts propose, in a form that can follow earlier edits of the same batch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.errors import EditError
from workbench.maps import edits
from workbench.maps.correspondence import is_mirrored
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Map


@dataclass(frozen=True)
class GroupTransform:
    """Maps a position in a group of one state to `group` in a later state."""

    group: int
    sign: int
    offset: float

    def transform_positions(self, positions: FloatArray | float) -> FloatArray:
        return self.sign * np.asarray(positions) + self.offset


def track_position(listed: Map, current: Map, group: int, position: float) -> GroupTransform:
    """Return how the part of `group` near `position` has moved from `listed` to `current`."""
    rows = listed.rows(group)
    rows = rows[current.placements.group[rows] != UNPLACED]
    if not len(rows):
        raise EditError(f"{listed.groups[group].name} has been dissolved.")
    anchor = rows[np.abs(listed.placements.middle[rows] - position).argmin()]
    target = int(current.placements.group[anchor])
    rows = rows[current.placements.group[rows] == target]
    sign = -1 if is_mirrored(listed, rows, current, rows) else 1
    offset = current.placements.middle[anchor] - sign * listed.placements.middle[anchor]
    return GroupTransform(target, sign, float(offset))


class Proposal(ABC):
    """A `Doubt.create_edit` that stays valid when its groups are shifted, flipped or merged."""

    @abstractmethod
    def __call__(self, map: Map) -> Edit: ...

    @abstractmethod
    def rebase(self, listed: Map, current: Map) -> "Proposal":
        """Return the proposal for `current`, a later state of `listed`, or raise EditError."""


@dataclass(frozen=True)
class MergeProposal(Proposal):
    join: edits.Join

    def __call__(self, map: Map) -> Edit:
        return edits.merge(map, self.join)

    def rebase(self, listed: Map, current: Map) -> "MergeProposal":
        join = self.join
        junction, in_other = edits.get_junction_positions(listed, join)
        keep = track_position(listed, current, join.keep, junction)
        other = track_position(listed, current, join.other, in_other)
        if keep.group == other.group:
            raise EditError("Both ends are in one group already.")
        flip = join.flip != (keep.sign != other.sign)
        position = float(other.transform_positions(in_other))
        if flip:
            position = sum(current.get_extent(other.group)) - position
        offset = float(keep.transform_positions(junction)) - position
        return MergeProposal(edits.Join(keep.group, other.group, offset, flip))


@dataclass(frozen=True)
class SplitProposal(Proposal):
    group: int
    position: float

    def __call__(self, map: Map) -> Edit:
        return edits.split(map, self.group, self.position)

    def rebase(self, listed: Map, current: Map) -> "SplitProposal":
        transform = track_position(listed, current, self.group, self.position)
        return SplitProposal(transform.group, float(transform.transform_positions(self.position)))


@dataclass(frozen=True, eq=False)
class RemovalProposal(Proposal):
    rows: IntArray

    def __call__(self, map: Map) -> Edit:
        return edits.remove(map, self.rows)

    def rebase(self, listed: Map, current: Map) -> "RemovalProposal":
        return self


@dataclass(frozen=True)
class PlacementProposal(Proposal):
    row: int
    group: int
    start: float
    end: float

    def __call__(self, map: Map) -> Edit:
        columns = (np.array([value]) for value in (self.row, self.group, self.start, self.end))
        return edits.place(map, edits.Places(*columns))

    def rebase(self, listed: Map, current: Map) -> "PlacementProposal":
        transform = track_position(listed, current, self.group, (self.start + self.end) / 2)
        start, end = sorted(transform.transform_positions(np.array([self.start, self.end])))
        return PlacementProposal(self.row, transform.group, float(start), float(end))
