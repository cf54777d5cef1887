"""The link graph around selected items, with a 2D layout that shows branches and bridges."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import are_anticorrelated
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.model import UNPLACED, Map
from workbench.maps.thresholds import ItemLinks

MAX_SEEDS = 12  # a larger selection is subsampled
MAX_ITEMS = 110  # keeps the graph legible
MAX_DEPTH = 4  # links from a seed
MAX_LINKS_PER_ITEM = 5  # separately for links that the map satisfies and for others
MAX_WEAK_LINKS_PER_SEED = 2
LAYOUT_ITERATIONS = 60


class Neighbourhood(NamedTuple):
    map: Map
    items: IntArray  # the seeds first
    seed_count: int
    groups: IntArray  # of each item
    x: FloatArray  # from 0 to 1
    y: FloatArray
    links: ItemLinks  # between indices into `items`
    satisfied: BoolArray  # for each link: the map puts its two items together
    strong: BoolArray  # for each link: it passes the map's threshold


def build_neighbourhood(map: Map, analyzer: MapAnalyzer, selected_items: IntArray) -> Neighbourhood:
    seeds = list(dict.fromkeys(selected_items[:: len(selected_items) // MAX_SEEDS + 1].tolist()))
    items, links = _traverse_links(map, analyzer, seeds)
    rows = map.best_rows[items]
    satisfied = _are_satisfied(map, rows[links.first], rows[links.second])
    x, y = _compute_layout(len(items), links)
    groups = map.placements.group[rows]
    in_first_group = (groups == groups[0]) & (groups != UNPLACED)
    if are_anticorrelated(x[in_first_group], map.placements.middle[rows[in_first_group]]):
        x = 1 - x
    strong = links.score >= (-np.inf if map.threshold is None else map.threshold)
    return Neighbourhood(map, items, len(seeds), groups, x, y, links, satisfied, strong)


def _are_satisfied(map: Map, first: IntArray, second: IntArray) -> BoolArray:
    """Return which pairs of rows are adjacent. Zero-length items need only share a group."""
    placements = map.placements
    start, end = placements.start, placements.end
    gap = np.maximum(start[first], start[second]) - np.minimum(end[first], end[second])
    length = np.minimum(end[first] - start[first], end[second] - start[second])
    same_group = (placements.group[first] == placements.group[second]) & (
        placements.group[first] != UNPLACED
    )
    return same_group & ((gap <= length / 2) | (length == 0))


def _traverse_links(
    map: Map, analyzer: MapAnalyzer, seeds: list[int]
) -> tuple[IntArray, ItemLinks]:
    """Search breadth-first along the best links, stopping at weak links and unplaced items."""
    node_index = {item: index for index, item in enumerate(seeds)}
    scores: dict[tuple[int, int], float] = {}
    frontier, visited = seeds, set(seeds)
    for depth in range(MAX_DEPTH + 1):
        reached = []
        for source, target, score, confident in _select_best_links(
            map, analyzer, np.array(frontier), depth == 0
        ):
            if depth < MAX_DEPTH and len(node_index) < MAX_ITEMS:
                node_index.setdefault(target, len(node_index))
            if target in node_index:
                scores[
                    min(node_index[source], node_index[target]),
                    max(node_index[source], node_index[target]),
                ] = score
                placed = map.placements.group[map.best_rows[target]] != UNPLACED
                reached += [target] * bool(confident and placed and target not in visited)
        if not (frontier := list(dict.fromkeys(reached))):
            break
        visited.update(frontier)
    pairs = np.array(list(scores), np.int64).reshape(-1, 2)
    return np.array(list(node_index)), ItemLinks(
        pairs[:, 0], pairs[:, 1], np.array(list(scores.values()))
    )


def _select_best_links(
    map: Map, analyzer: MapAnalyzer, items: IntArray, are_seeds: bool
) -> list[tuple[int, int, float, bool]]:
    """Return (source, target, score, confident) for the best links of `items`.

    A link is confident if the map satisfies it or it passes the threshold. Only seeds get weak
    ones.
    """
    directed = analyzer.find_links(items)
    symmetric = ItemLinks(
        np.append(directed.first, directed.second),
        np.append(directed.second, directed.first),
        np.tile(directed.score, 2),
    )
    links = symmetric.select_rows(
        np.isin(symmetric.first, items) & (symmetric.first != symmetric.second)
    )
    links = links.select_rows(np.argsort(-links.score, kind="stable"))
    satisfied = _are_satisfied(map, map.best_rows[links.first], map.best_rows[links.second])
    confident = satisfied | (links.score >= (-np.inf if map.threshold is None else map.threshold))
    max_links = MAX_LINKS_PER_ITEM * (1 + are_seeds)
    categories = (
        (confident & ~satisfied, max_links),
        (satisfied, max_links),
        (~confident, MAX_WEAK_LINKS_PER_SEED * are_seeds),
    )
    kept = []
    for item in items:
        for mask, limit in categories:
            indices = np.flatnonzero((links.first == item) & mask)
            indices = indices[np.unique(links.second[indices], return_index=True)[1]]
            kept += np.sort(indices)[:limit].tolist()
    return list(zip(*(column[kept].tolist() for column in (*links, confident)), strict=True))


def _compute_layout(node_count: int, links: ItemLinks) -> tuple[FloatArray, FloatArray]:
    """Return x and y by stress majorisation on graph distances, starting from classical scaling."""
    if node_count < 3:
        return np.linspace(0.3, 0.7, node_count), np.full(node_count, 0.5)
    distances = np.full((node_count, node_count), np.inf)
    distances[links.first, links.second] = distances[links.second, links.first] = 1
    np.fill_diagonal(distances, 0)
    for via in range(node_count):
        distances = np.minimum(distances, distances[:, via, None] + distances[via])
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max() + 2
    centring = np.eye(node_count) - 1 / node_count
    eigenvalues, eigenvectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    points = eigenvectors[:, :-3:-1] * np.sqrt(np.abs(eigenvalues[:-3:-1]))
    points += np.random.default_rng(0).normal(0, 0.05, points.shape)
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    for _ in range(LAYOUT_ITERATIONS):
        offsets = points[:, None] - points
        attraction = weights * distances / np.maximum(np.linalg.norm(offsets, axis=2), 1e-9)
        targets = weights @ points + np.einsum("ij,ijk->ik", attraction, offsets)
        points = (points + targets / weights.sum(axis=1, keepdims=True)) / 2
    x, y = (
        0.5 + (axis - (axis.min() + axis.max()) / 2) / max(np.ptp(axis), 2) for axis in points.T
    )
    return x, y
