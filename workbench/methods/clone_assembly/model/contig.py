"""The assembler's representation of a contig."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.array_types import (
    FloatArray,
    IntArray,
    RowSelector,
)
from workbench.core.arrays import are_anticorrelated


@dataclass(frozen=True, eq=False)
class Contig:
    """Clones sorted by midpoint. Immutable and hashed by identity, so it can key a cache."""

    items: IntArray
    start: FloatArray
    end: FloatArray

    @classmethod
    def from_bounds(cls, items: ArrayLike, start: ArrayLike, end: ArrayLike) -> "Contig":
        start, end = np.asarray(start, np.float64), np.asarray(end, np.float64)
        order = np.argsort(start + end, kind="stable")
        return cls(np.asarray(items, np.int64)[order], start[order], end[order])

    @classmethod
    def from_midpoints(cls, items: IntArray, middle: FloatArray, length: FloatArray) -> "Contig":
        return cls.from_bounds(items, middle - length / 2, middle + length / 2)

    @classmethod
    def from_parts(cls, parts: "list[Contig]") -> "Contig":
        columns = zip(*((part.items, part.start, part.end) for part in parts), strict=True)
        return cls.from_bounds(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, selection: RowSelector) -> "Contig":
        return Contig(self.items[selection], self.start[selection], self.end[selection])

    @cached_property
    def middle(self) -> FloatArray:
        return (self.start + self.end) / 2

    @cached_property
    def left(self) -> float:
        return float(self.start.min())

    @cached_property
    def right(self) -> float:
        return float(self.end.max())

    @property
    def bounds(self) -> tuple[FloatArray, FloatArray]:
        return self.start, self.end

    def to_arrays(self) -> tuple[IntArray, FloatArray, FloatArray]:
        """Return the fields with the one dtype and memory layout that kernels are compiled for."""
        return (
            np.array(self.items, np.int64),
            np.array(self.start, np.float64),
            np.array(self.end, np.float64),
        )

    def shift_by(self, distance: float) -> "Contig":
        return Contig(self.items, self.start + distance, self.end + distance)

    def flip_orientation(self) -> "Contig":
        """Return the contig mirrored within its own extent."""
        axis = self.left + self.right
        return Contig(self.items[::-1].copy(), axis - self.end[::-1], axis - self.start[::-1])

    def transfer_layout(self, other: "Contig") -> tuple[FloatArray, FloatArray]:
        """Return the midpoints and lengths of these clones in `other`, oriented like `self`."""
        other = other[np.argsort(other.items)[np.argsort(np.argsort(self.items))]]
        sign = -1 if are_anticorrelated(self.middle, other.middle) else 1
        return sign * other.middle, other.end - other.start

    def split_before(self, indices: IntArray) -> "list[Contig]":
        bounds = [0, *indices.tolist(), len(self)]
        return [self[start:stop] for start, stop in pairwise(bounds)]

    @cached_property
    def cut_overlaps(self) -> FloatArray:
        """For each i > 0, the distance by which items[:i] extend past the start of items[i:]."""
        return (
            np.maximum.accumulate(self.end)[:-1] - np.minimum.accumulate(self.start[::-1])[-2::-1]
        )


def select_longest_contigs(contigs: Sequence[Contig], item_count: int) -> list[Contig]:
    """Return the fewest longest contigs that together hold `item_count` clones."""
    ranked = sorted(contigs, key=len, reverse=True)
    return ranked[: np.searchsorted(np.cumsum([len(contig) for contig in ranked]), item_count) + 1]


class ClonePositionIndex:
    """The contig and coordinates of each clone; `inset` is its distance from the nearer end."""

    def __init__(self, contigs: Sequence[Contig], item_count: int) -> None:
        self.contig = np.full(item_count, -1)
        self.start, self.end = np.zeros((2, item_count))
        for contig_index, contig in enumerate(contigs):
            self.contig[contig.items] = contig_index
            self.start[contig.items], self.end[contig.items] = contig.start, contig.end
        self.middle = (self.start + self.end) / 2
        extents = np.array([(contig.left, contig.right) for contig in contigs] + [(0, 0)])[
            self.contig
        ]
        self.inset = np.minimum(self.start - extents[:, 0], extents[:, 1] - self.end)

    def compute_overlap(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return overlap lengths: negative for a gap, and -inf unless both are in one contig."""
        same_contig = (self.contig[first] == self.contig[second]) & (self.contig[first] >= 0)
        overlap_end = np.minimum(self.end[first], self.end[second])
        return np.where(
            same_contig, overlap_end - np.maximum(self.start[first], self.start[second]), -np.inf
        )
