"""Burying: a clone that adds nothing to its contig is assigned to a clone that contains it."""

from bisect import bisect
from collections.abc import Sequence

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Columns
from workbench.core.datasets import Dataset
from workbench.maps.model import UNPLACED, Map
from workbench.methods.clones.datasets import Fingerprints

MAX_UNCOVERED_FRACTION = 0.1  # of a buried clone outside its parent, as in FPC
UNBURIED = -1


def bury_clones(map: Map, datasets: Sequence[Dataset] = (), group: int | None = None) -> IntArray:
    """Return each clone's parent, or UNBURIED. With `group`, other groups may be left out.

    An imported map keeps the burials of its file for as long as edits leave them valid.
    """
    imported = (data.buried_in for data in datasets if isinstance(data, Fingerprints))
    if (buried_in := next(imported, None)) and not map.provenance.recipe:
        return _restore_imported_parents(map, buried_in)
    placements, parents = map.placements, np.full(len(map.items), UNBURIED)
    for members in map.get_rows_by_group().values() if group is None else [map.rows(group)]:
        rows = members[placements.flaw[members] == ""]
        parent_indices = _find_parents(placements.start[rows], placements.end[rows])
        items = placements.item[rows]
        parents[items] = np.where(parent_indices == UNBURIED, UNBURIED, items[parent_indices])
    return parents


def create_buried_table(map: Map, datasets: Sequence[Dataset] = ()) -> Columns:
    parents = bury_clones(map, datasets)
    buried = np.flatnonzero(parents != UNBURIED)
    return {"name": map.items[buried], "buried_in": map.items[parents[buried]]}


def _find_parents(start: FloatArray, end: FloatArray) -> IntArray:
    """Return each clone's parent. Longer clones go first, so that no parent is buried."""
    parents = np.full(len(start), UNBURIED)
    starts, ends = start.tolist(), end.tolist()
    unburied: list[int] = []  # sorted by start; none contains another, so by end too
    for clone in np.argsort(start - end, kind="stable").tolist():
        left, right = starts[clone], ends[clone]
        index = bisect(unburied, left, key=starts.__getitem__)
        nearest = unburied[max(index - 1, 0) : index + 1]
        overlaps = [
            (min(right, ends[other]) - max(left, starts[other]), other) for other in nearest
        ]
        overlap, parent = max(overlaps, default=(-1, UNBURIED))
        if overlap >= (1 - MAX_UNCOVERED_FRACTION) * (right - left):
            parents[clone] = parent
        else:
            unburied.insert(index, clone)
    return parents


def _restore_imported_parents(map: Map, buried_in: dict[str, str]) -> IntArray:
    index, placements = map.item_index, map.placements
    pairs = [(index[a], index[b]) for a, b in buried_in.items() if a in index and b in index]
    child, parent = np.array(pairs, np.int64).reshape(-1, 2).T
    child_rows, parent_rows = map.best_rows[child], map.best_rows[parent]
    edited = [key for key, group in map.groups.items() if group.edited]
    disjoint = (placements.start[child_rows] >= placements.end[parent_rows]) | (
        placements.start[parent_rows] >= placements.end[child_rows]
    )
    separated = (
        disjoint
        & np.isin(placements.group[child_rows], edited)
        & (placements.group[child_rows] != UNPLACED)
    )
    valid = (placements.group[child_rows] == placements.group[parent_rows]) & ~separated
    parents = np.full(len(map.items), UNBURIED)
    parents[child[valid]] = parent[valid]
    return parents
