"""Proximity of two contigs on the source maps, for the shared heat map and link graph."""

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.maps.thresholds import ItemLinks
from workbench.methods.anchoring.model.links import EvidenceLinks
from workbench.methods.anchoring.model.statistics import (
    compute_group_medians,
    encode_key_tuples,
    find_group_argmax,
    iter_groups,
)

HALF_WEIGHT_CONTIGS = 5  # a map's weight for a pair halves with this many contigs between them


class ContigProximity:
    """Scores a pair by the weights of the maps with both in one group, decaying with distance."""

    def __init__(self, links: EvidenceLinks) -> None:
        markers = links.markers.select_rows(links.markers.concordant)
        spans = links.find_spans(links.create_contig_layout())
        item, group = np.append(markers.item, spans.row), np.append(markers.group, spans.group)
        entry, first = encode_key_tuples(item, group)
        position = compute_group_medians(
            entry, np.append(markers.cm, (spans.map_first + spans.map_last) / 2)
        )
        item, group = item[first], group[first]
        size = np.bincount(entry, np.append(markers.weight, spans.last - spans.first + 1))
        self._orders: list[tuple[float, IntArray, IntArray, IntArray]] = []
        for source, indices in iter_groups(links.groups.source[group]):
            indices = indices[find_group_argmax(item[indices], size[indices])]
            indices = indices[np.lexsort((position[indices], group[indices]))]
            groups, ranks = np.full((2, len(links.lengths)), -1)
            groups[item[indices]], ranks[item[indices]] = group[indices], np.arange(len(indices))
            self._orders.append((links.sources[source].weight, item[indices], groups, ranks))

    def score_pairs(self, first: IntArray, second: IntArray) -> FloatArray:
        total = np.zeros(np.broadcast(first, second).shape)
        for weight, _, groups, ranks in self._orders:
            between = (np.abs(ranks[first] - ranks[second]) - 1).clip(0)
            together = (groups[first] == groups[second]) & (groups[first] >= 0)
            total += weight * together * np.exp2(-between / HALF_WEIGHT_CONTIGS)
        return total

    def find_neighbours(self, items: IntArray) -> ItemLinks:
        """Return the pairs that include one of `items` and are adjacent on some map."""
        blocks = [np.empty((2, 0), np.int64)]
        for _, order, groups, _ in self._orders:
            pairs = np.stack([order[:-1], order[1:]])[:, np.diff(groups[order]) == 0]
            blocks.append(np.sort(pairs[:, np.isin(pairs, items).any(axis=0)], axis=0))
        first, second = np.unique(np.concatenate(blocks, axis=1), axis=1)
        return ItemLinks(first, second, self.score_pairs(first, second))
