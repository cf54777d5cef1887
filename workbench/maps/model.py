"""A map: items placed in groups. Maps are immutable, so a background job can hold one safely."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.array_types import AnyArray, BoolArray, FloatArray, IntArray, TextArray
from workbench.core.datasets import TEXT, generate_id

ModelT = TypeVar("ModelT")

UNPLACED = -1
DELETED_RANK = -1  # the rank of a row whose creation was undone; its id is not reused
NO_ROWS = np.empty(0, np.int64)
MAX_SINGLE_GROUP_LOOKUPS = 30  # after this many, one pass over all groups is faster

_COLUMN_DEFAULTS: dict[str, tuple[Any, Any]] = {
    "item": (np.int32, 0),
    "group": (np.int32, UNPLACED),
    "start": (np.float64, np.nan),
    "end": (np.float64, np.nan),
    "strand": (np.int8, 0),
    "score": (np.float32, np.nan),
    "confidence": (np.float32, np.nan),
    "rank": (np.int16, 0),
    "item_start": (np.float32, 0),
    "item_end": (np.float32, 1),
    "move_group_id": (np.int32, -1),
    "flaw": (TEXT, ""),
}


@dataclass(frozen=True, eq=False)
class Placements:
    """One row for each placement, and at least one for each item. A row's index is its id."""

    item: IntArray  # index into Map.items
    group: IntArray  # UNPLACED, or a key of Map.groups
    start: FloatArray  # start <= end, in the map's unit
    end: FloatArray
    strand: IntArray  # 1, -1, or 0 where unknown or meaningless
    score: FloatArray  # the method's evidence for this position
    confidence: FloatArray  # probability that the join to the rows on its left is correct
    rank: IntArray  # 0 for an item's best placement
    item_start: FloatArray  # the placed part of the item, as fractions of its length
    item_end: FloatArray
    move_group_id: IntArray  # rows with the same value >= 0 move together, like a bin's markers
    flaw: TextArray  # a short reason why the item is suspect or excluded; "" if it is not
    extra: dict[str, AnyArray] = field(default_factory=dict)  # the method's additional columns

    @classmethod
    def from_columns(cls, row_count: int, **values: ArrayLike) -> "Placements":
        """Create placements. Omitted columns get defaults (row i is item i); unknown ones are
        extra.
        """
        values.setdefault("item", np.arange(row_count))
        columns = {
            name: np.full(row_count, values.pop(name, default), dtype)
            for name, (dtype, default) in _COLUMN_DEFAULTS.items()
        }
        return cls(**columns, extra={name: np.asarray(column) for name, column in values.items()})

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def middle(self) -> FloatArray:
        return (self.start + self.end) / 2

    def to_columns(self) -> dict[str, AnyArray]:
        return {name: getattr(self, name) for name in _COLUMN_DEFAULTS} | self.extra

    def replace_rows(self, rows: IntArray, **values: ArrayLike) -> "Placements":
        """Return a copy with `rows` changed. Columns not in `values` are shared, not copied."""
        columns = self.to_columns()
        for name, value in values.items():
            columns[name] = columns[name].copy()
            columns[name][rows] = value
        return self._from_dict(columns)

    def pad_rows(self, row_count: int) -> "Placements":
        """Return a copy padded to `row_count` rows with deleted rows."""
        if row_count <= len(self):
            return self
        added_count = row_count - len(self)
        extra: dict[str, Any] = {k: np.zeros(added_count, v.dtype) for k, v in self.extra.items()}
        padding = Placements.from_columns(
            added_count, item=0, rank=DELETED_RANK, **extra
        ).to_columns()
        return self._from_dict(
            {name: np.concatenate([old, padding[name]]) for name, old in self.to_columns().items()}
        )

    @classmethod
    def _from_dict(cls, columns: dict[str, AnyArray]) -> "Placements":
        standard = {name: columns.pop(name) for name in _COLUMN_DEFAULTS}
        return cls(**standard, extra=columns)


@dataclass(frozen=True)
class Group:
    name: str
    length: float | None = None  # given for a reference or a circle; else the rows' extent
    circular: bool = False
    fixed: bool = False  # a reference: it cannot be merged, split or flipped
    checked: bool = False
    renamed: bool = False  # by the curator, so the name survives a rebuild
    remark: str = ""
    edited: bool = False  # its stored scores predate an edit
    details: dict[str, Any] = field(default_factory=dict)  # attributes from an imported file
    title: str = ""  # the name of its sequence, where `name` is only a number in a file


class ConstraintType(StrEnum):
    FORCE = "force"  # the two sides overlap or adjoin
    FORBID = "forbid"  # the two items do not overlap
    BREAK = "break"  # no join leads from one side to the other
    EXCLUDE = "exclude"  # the item is left out of the map
    TRUST = "trust"  # the item is accepted, whatever the quality checks say
    CUT = "cut"  # the item is broken after the base that `second` gives
    POSITION = "position"  # the items keep their order and strands among their neighbours
    ORIENT = "orient"  # the groups of the items keep their direction


@dataclass(frozen=True)
class Constraint:
    """A curator's constraint on later builds. It names items, so it applies to any map of them."""

    type: ConstraintType
    first: tuple[str, ...]
    second: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Equal for constraints on the same items, so that a later one replaces an earlier one."""
        key = "\n".join(sorted("\t".join(sorted(side)) for side in (self.first, self.second)))
        is_independent = self.type in (ConstraintType.POSITION, ConstraintType.ORIENT)
        return f"{key}\n{self.type}" if is_independent else key

    @property
    def names(self) -> tuple[str, ...]:
        return self.first + self.second


@dataclass(frozen=True)
class Provenance:
    recipe: str = ""  # "" for an imported map
    settings: dict[str, Any] = field(default_factory=dict)
    version: str = ""
    time: float = 0.0
    notes: tuple[str, ...] = ()  # messages from the build for the user, one sentence each


_revision_counter = itertools.count(1)


def allocate_revision() -> int:
    return next(_revision_counter)


@dataclass(frozen=True, eq=False, kw_only=True)
class Map:
    name: str
    method: str
    datasets: tuple[str, ...]  # their ids
    items: TextArray  # names
    placements: Placements
    groups: dict[int, Group]
    unit: str  # "bands", "bp", "cM"
    kb_per_unit: float | None = None
    threshold: float | None = None
    model: object = None  # what the method fitted, if anything; read it with `get_model`
    provenance: Provenance = field(default_factory=Provenance)
    constraints: dict[str, Constraint] = field(default_factory=dict)  # by Constraint.key
    remarks: dict[str, str] = field(default_factory=dict)  # by item name
    reviews: dict[str, str] = field(default_factory=dict)  # Doubt.key -> Decision
    selections: dict[str, tuple[str, ...]] = field(default_factory=dict)  # named lists of items
    revisions: dict[int, int] = field(default_factory=dict, metadata={"stored": False})
    next_group_id: int = 0  # with `groups`, prevents the reuse of ids
    id: str = field(default_factory=generate_id)

    def replace(self, **changes: Any) -> "Map":
        new = dataclasses.replace(self, **changes)
        old_placements, new_placements = self.placements, new.placements
        if new.items is self.items:
            vars(new)["_item_index"] = self._item_index
            if (
                "best_rows" in vars(self)
                and new_placements.item is old_placements.item
                and new_placements.rank is old_placements.rank
            ):
                vars(new)["best_rows"] = self.best_rows
        return new

    def get_model(self, model_type: type[ModelT]) -> ModelT:
        """Return `model`, which must be an instance of `model_type`."""
        if not isinstance(self.model, model_type):
            raise TypeError(f"Expected a {model_type.__name__}, got {type(self.model).__name__}.")
        return self.model

    def copy_row_cache(self, old: "Map", changed_groups: Iterable[int]) -> None:
        """Reuse the sorted rows of `old` for all groups except `changed_groups`."""
        stale = {UNPLACED, *changed_groups}
        cached = old._rows_by_group.copy()
        self._rows_by_group.update((key, cached[key]) for key in cached.keys() - stale)

    def get_revision(self, group: int) -> int:
        """Return a number that changes with the group's layout, as a key for derived data."""
        return self.revisions.get(group, 0)

    def get_unused_group_id(self) -> int:
        return max(self.next_group_id, max(self.groups, default=-1) + 1)

    def rows(self, group: int) -> IntArray:
        """Return the group's rows from left to right, ordered by their middles."""
        if group not in self._rows_by_group and len(self._rows_by_group) > MAX_SINGLE_GROUP_LOOKUPS:
            self.get_rows_by_group()
        if group not in self._rows_by_group:
            placements = self.placements
            rows = np.flatnonzero((placements.group == group) & (placements.rank != DELETED_RANK))
            self._rows_by_group[group] = rows[np.argsort(placements.middle[rows], kind="stable")]
        return self._rows_by_group[group]

    @cached_property
    def _rows_by_group(self) -> dict[int, IntArray]:
        return {}

    def get_rows_by_group(self) -> Mapping[int, IntArray]:
        """Return `rows` of every group, computed in one pass."""
        missing = [group for group in self.groups if group not in self._rows_by_group]
        if missing:
            order = np.argsort(self.placements.group, kind="stable")
            sorted_groups = self.placements.group[order]
            bounds = np.searchsorted(sorted_groups, np.add.outer([0, 1], missing))
            for group, (first, last) in zip(missing, bounds.T, strict=True):
                rows = order[first:last]
                by_middle = np.argsort(self.placements.middle[rows], kind="stable")
                self._rows_by_group[group] = rows[by_middle]
        return {group: self._rows_by_group[group] for group in self.groups}

    def get_extent(self, group: int) -> tuple[float, float]:
        length, rows = self.groups[group].length, self.rows(group)
        if length is not None or not len(rows):
            return 0.0, length or 0.0
        return float(self.placements.start[rows].min()), float(self.placements.end[rows].max())

    @cached_property
    def best_rows(self) -> IntArray:
        """The row of each item's best placement."""
        rows = np.flatnonzero(self.placements.rank == 0)
        best = np.zeros(len(self.items), np.int64)
        best[self.placements.item[rows]] = rows
        return best

    def is_alternative_placement(self, rows: IntArray) -> BoolArray:
        """Return which `rows` are another position for the item part that the best row covers."""
        placements = self.placements
        best = self.best_rows[placements.item[rows]]
        middle = (placements.item_start[rows] + placements.item_end[rows]) / 2
        return (
            (rows != best)
            & (placements.item_start[best] <= middle)
            & (middle <= placements.item_end[best])
        )

    def names(self, rows: IntArray) -> tuple[str, ...]:
        return tuple(self.items[self.placements.item[rows]].tolist())

    @cached_property
    def _item_index(self) -> list[dict[str, int]]:
        """Empty until `item_index` is first used. All states of a map share this list."""
        return []

    @property
    def item_index(self) -> dict[str, int]:
        if not self._item_index:
            self._item_index.append({name: item for item, name in enumerate(self.items.tolist())})
        return self._item_index[0]

    def list_constrained_items(self, constraint_type: ConstraintType) -> list[str]:
        """Return the items named by single-item constraints of a type, such as EXCLUDE."""
        return [
            constraint.first[0]
            for constraint in self.constraints.values()
            if constraint.type is constraint_type
        ]

    def rows_named(self, names: Iterable[str]) -> IntArray:
        """Return the best rows of the named items, skipping names that the map lacks."""
        index = self.item_index
        return self.best_rows[[index[name] for name in names if name in index]]
