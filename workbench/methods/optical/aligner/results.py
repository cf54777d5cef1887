"""Alignments as column tables, in bp and in the site indices of the input maps."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import compute_offsets, concatenate_ranges
from workbench.core.column_table import ColumnTable
from workbench.methods.optical.datasets import SiteMaps

LEFT, RIGHT = SIDES = 0, 1
# Below this probability, a molecule is reported as having two placements.
UNIQUENESS_THRESHOLD = 0.99


@dataclass(frozen=True, eq=False)
class SitePairs(ColumnTable):
    """Matched sites, in target order. Site indices are 0-based within their map."""

    query_site: IntArray
    query_sites: IntArray  # the number of merged sites; above 1 where neighbours are unresolved
    target_site: IntArray
    target_sites: IntArray
    outlier: BoolArray  # the chunk that ends here is an insertion or a deletion


@dataclass(frozen=True, eq=False)
class Alignments:
    """Sorted by query, and within a query by descending score.

    The alignments that cover different parts of a query are its pieces. The others are secondary:
    alternative locations for one of those parts.
    """

    query: IntArray
    target: IntArray
    strand: IntArray  # 1 or -1
    score: FloatArray
    stretch: FloatArray  # query size over target size
    piece: IntArray  # shared by a piece and its secondary alignments; 0 for the query's best
    is_secondary: BoolArray
    uniqueness: FloatArray  # posterior probability among a piece and its secondary alignments
    # The aligned region in bp, start <= end, including end fragments unless clipped. On a circle,
    # the end may exceed the length.
    query_start: FloatArray
    query_end: FloatArray
    target_start: FloatArray
    target_end: FloatArray
    matched: IntArray  # number of matched pairs
    pairs: SitePairs

    def __len__(self) -> int:
        return len(self.query)

    @cached_property
    def offsets(self) -> IntArray:
        """Alignment i has the pairs offsets[i]:offsets[i + 1]."""
        return compute_offsets(self.matched)

    @property
    def is_best(self) -> BoolArray:
        return np.diff(self.query, prepend=-1) != 0

    @property
    def best_indices(self) -> IntArray:
        """For each alignment, the index of its query's best alignment."""
        return np.searchsorted(self.query, self.query)

    @property
    def alignment_indices(self) -> IntArray:
        """The index of the alignment that contains each pair."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.matched)

    @property
    def end_pairs(self) -> tuple[IntArray, IntArray]:
        return self.offsets[:-1], self.offsets[1:] - 1

    @property
    def middle_pairs(self) -> IntArray:
        return self.offsets[:-1] + self.matched // 2

    def get_pairs(self, alignment: int) -> SitePairs:
        return self.pairs.select_rows(slice(self.offsets[alignment], self.offsets[alignment + 1]))

    def get_best_scores(self, query_count: int) -> FloatArray:
        scores, is_best = np.full(query_count, -np.inf), self.is_best
        scores[self.query[is_best]] = self.score[is_best]
        return scores

    def select_rows(self, selection: ArrayLike) -> "Alignments":
        """Select alignments by mask or by index."""
        rows = np.arange(len(self))[np.asarray(selection)]
        pairs = self.pairs.select_rows(concatenate_ranges(self.offsets[rows], self.matched[rows]))
        return Alignments(**{name: getattr(self, name)[rows] for name in _COLUMNS}, pairs=pairs)

    def replace(self, **columns: Any) -> "Alignments":
        return dataclasses.replace(self, **columns)

    def remap_queries(self, query_indices: IntArray) -> "Alignments":
        """Convert query indices within a subset, given by `query_indices`, to the full set's."""
        return self.replace(query=query_indices[self.query].astype(np.int32))

    def compute_pair_positions(
        self, queries: SiteMaps, targets: SiteMaps
    ) -> tuple[FloatArray, FloatArray]:
        """Return each pair's position in bp in its query and in its target.

        Target positions keep increasing past a circle's origin, and so exceed its length.
        """
        pairs, alignment_index = self.pairs, self.alignment_indices
        query_positions = _compute_centres(
            queries, self.query[alignment_index], pairs.query_site, pairs.query_sites
        )
        target_positions = _compute_centres(
            targets, self.target[alignment_index], pairs.target_site, pairs.target_sites
        )
        wrap_counts = np.cumsum(np.diff(pairs.target_site, prepend=0) < 0, dtype=np.int64)
        wrap_counts -= wrap_counts[self.offsets[:-1]][alignment_index]
        wrap_offsets = wrap_counts * targets.lengths[self.target[alignment_index]]
        return query_positions, target_positions + wrap_offsets


_COLUMNS = tuple(field.name for field in dataclasses.fields(Alignments) if field.name != "pairs")


def _compute_centres(
    maps: SiteMaps, map_index: IntArray, site: IntArray, count: IntArray
) -> FloatArray:
    first = maps.offsets[map_index] + site
    return (maps.positions[first] + maps.positions[first + count - 1]) / 2


def concatenate_alignments(parts: Sequence[Alignments]) -> Alignments:
    pairs = {
        name: np.concatenate([getattr(part.pairs, name) for part in parts])
        for name in vars(parts[0].pairs)
    }
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    return Alignments(**columns, pairs=SitePairs(**pairs))


def merge_alignments(*parts: Alignments) -> Alignments:
    """Merge `parts`, each sorted by query, into one table sorted by query."""
    if len(parts) == 1:
        return parts[0]
    alignments = concatenate_alignments(parts)
    return alignments.select_rows(np.argsort(alignments.query, kind="stable"))
