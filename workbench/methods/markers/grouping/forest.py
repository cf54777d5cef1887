"""A forest of scored joins, which a threshold cuts into linkage groups."""

from collections.abc import Sequence

import numpy as np

from workbench.core.array_types import IntArray
from workbench.maps.thresholds import ItemLinks

MIN_CHROMOSOME_FRACTION = 0.1  # of the mean size; a smaller group is not counted as a chromosome


def label_trees(
    forest: ItemLinks, node_count: int, threshold: float, forced: Sequence[tuple[int, ...]] = ()
) -> IntArray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = np.column_stack([forest.first, forest.second])[forest.score >= threshold]
    edges = np.concatenate([edges, np.array(forced, int).reshape(-1, 2)])
    graph = coo_array((np.ones(len(edges)), edges.T), (node_count, node_count))
    return connected_components(graph, directed=False)[1]


def count_chromosomes(sizes: IntArray, expected_count: int) -> int:
    """Count the groups that are large enough to be one of `expected_count` chromosomes."""
    min_size = max(MIN_CHROMOSOME_FRACTION * sizes.sum() / expected_count, 2)
    return int(np.count_nonzero(sizes >= min_size))


def raise_threshold(
    forest: ItemLinks, sizes: IntArray, threshold: float, chromosome_count: int
) -> float:
    """Return the lowest threshold from `threshold` that gives `chromosome_count` groups or more.

    Only the weakest joins are tried, so that a wrong count cannot cut sound chromosomes.
    """
    scores = np.sort(forest.score[(forest.score >= threshold) & (forest.score < 3 * threshold)])
    for candidate in np.unique([threshold, *np.floor(scores * 10 + 1) / 10]).tolist():
        group_sizes = np.bincount(label_trees(forest, len(sizes), candidate), sizes).astype(int)
        if count_chromosomes(group_sizes, chromosome_count) >= chromosome_count:
            return candidate
    return threshold
