"""The evidence for and against a join: the best pairs across it, and the rival partners."""

from contextlib import suppress

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.errors import EditError
from workbench.maps.analyzer import JoinFit, MapAnalyzer
from workbench.maps.doubts import BRANCH, WEAK_JOIN, Doubt
from workbench.maps.edits import Join, get_junction_positions
from workbench.maps.model import UNPLACED, Map
from workbench.maps.thresholds import ItemLinks

END_ITEM_COUNT = 20  # items on each side of a join that are examined
MIN_CROSSING_ROWS = 3  # on each side, for a gap or for items without a length
MAX_RIVALS_PER_END = 3  # each takes one search for the best join


def find_nearest_rows(map: Map, group: int, position: float) -> IntArray:
    rows = map.rows(group)
    distance = np.abs(map.placements.middle[rows] - position)
    return rows[np.argsort(distance, kind="stable")[:END_ITEM_COUNT]]


def find_junction_rows(map: Map, join: Join) -> tuple[IntArray, IntArray]:
    in_keep, in_other = get_junction_positions(map, join)
    return find_nearest_rows(map, join.keep, in_keep), find_nearest_rows(map, join.other, in_other)


def _select_crossing_rows(map: Map, rows: IntArray, position: float) -> IntArray:
    """Return those of `rows` that cover `position`, or at least the few nearest to it."""
    distance = np.maximum(
        map.placements.start[rows] - position, position - map.placements.end[rows]
    )
    count = np.clip(np.count_nonzero(distance <= 0), MIN_CROSSING_ROWS, END_ITEM_COUNT)
    return rows[np.argsort(distance, kind="stable")[:count]]


def find_crossing_rows(map: Map, join: Join) -> tuple[IntArray, IntArray]:
    """Return the rows of each group that `join` makes overlap; other pairs match by chance."""
    in_keep, in_other = get_junction_positions(map, join)
    return (
        _select_crossing_rows(map, map.rows(join.keep), in_keep),
        _select_crossing_rows(map, map.rows(join.other), in_other),
    )


def is_split_doubt(doubt: Doubt) -> bool:
    return doubt.join is None and doubt.position is not None and doubt.type in (WEAK_JOIN, BRANCH)


def find_doubt_sides(map: Map, doubt: Doubt) -> tuple[IntArray, IntArray] | None:
    """Return the rows on each side of the join that `doubt` proposes or questions, if it does."""
    if doubt.join:
        return find_crossing_rows(map, doubt.join)
    if not is_split_doubt(doubt) or doubt.position is None:
        return None
    rows = map.rows(int(map.placements.group[doubt.rows[0]]))
    index = int(np.searchsorted(map.placements.middle[rows], doubt.position))
    return (
        _select_crossing_rows(map, rows[:index], doubt.position),
        _select_crossing_rows(map, rows[index:], doubt.position),
    )


def find_best_pairs(
    map: Map, analyzer: MapAnalyzer, sides: tuple[IntArray, IntArray], count: int
) -> ItemLinks:
    """Return the `count` highest-scoring pairs with one item from each of `sides`."""
    first, second = (map.placements.item[rows] for rows in sides)
    scores = np.nan_to_num(analyzer.score_pairs(first, second), nan=-np.inf)
    best = np.unravel_index(np.argsort(-scores, axis=None, kind="stable")[:count], scores.shape)
    return ItemLinks(first[best[0]], second[best[1]], scores[best])


def list_linked_groups(map: Map, analyzer: MapAnalyzer, rows: IntArray) -> list[int]:
    """Return the other groups that have links to `rows` of one group, strongest first."""
    links = analyzer.find_links(map.placements.item[rows])
    linked = np.column_stack([links.first, links.second])[np.argsort(-links.score)].ravel()
    groups = dict.fromkeys(map.placements.group[map.best_rows[linked]].tolist())
    own_groups = map.placements.group[rows[:1]].tolist()
    return [group for group in groups if group not in (*own_groups, UNPLACED)]


def fit_partners(
    map: Map, analyzer: MapAnalyzer, keep: int, partners: list[int], job: Job
) -> list[JoinFit]:
    """Return the best join of `keep` with each of `partners` that has one, best first."""
    fits = []
    for partner in partners:
        job.raise_if_cancelled()
        with suppress(EditError):
            fits.append(analyzer.find_best_join(map, keep, partner))
    return sorted(fits, key=lambda fit: -fit.score)


def find_rival_joins(map: Map, analyzer: MapAnalyzer, join: Join, job: Job) -> list[JoinFit]:
    """Return the joins of third groups to the two ends that `join` uses, best first."""
    rivals = []
    for group, position in zip(join[:2], get_junction_positions(map, join), strict=True):
        linked = list_linked_groups(map, analyzer, find_nearest_rows(map, group, position))
        partners = [key for key in linked if key not in join[:2]][:MAX_RIVALS_PER_END]
        centre = sum(map.get_extent(group)) / 2
        rivals += [
            fit
            for fit in fit_partners(map, analyzer, group, partners, job)
            if (get_junction_positions(map, fit.join)[0] > centre) == (position > centre)
        ]
    return sorted(rivals, key=lambda fit: -fit.score)
