"""Evidence from physical maps for a layout: which joins they span, and the gap sizes."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.anchoring.model.links import (
    CONFIDENT_LOG_ODDS,
    EvidenceLinks,
    ScaffoldLayout,
)

UNKNOWN_GAP_BP = 100  # as AGP prescribes; no map can measure a smaller gap
UNSPANNED = -1
MAX_LOG_ODDS = 9.0  # cap, since a map itself can be wrong


class Spacing(NamedTuple):
    """Entry i is about row i, or about the join on its left."""

    gaps: IntArray  # bp; 0 for the first
    group: IntArray  # the physical group that spans the join, or UNSPANNED
    join_log_odds: FloatArray  # 0 where no map has both neighbours
    strand_log_odds: FloatArray  # that the row is oriented correctly among its neighbours
    linked: BoolArray  # a physical map links it to another row

    @property
    def block(self) -> IntArray:
        return np.cumsum(self.group == UNSPANNED) - 1

    @property
    def inserted(self) -> BoolArray:
        """A mask of the rows that only their markers have put into a measured gap."""
        return ~self.linked & (self.group != UNSPANNED)


class MapNeighbours(NamedTuple):
    """Neighbours on a physical map, as rows of a layout with `left` < `right`."""

    left: IntArray
    right: IntArray
    group: IntArray
    gap_bp: FloatArray  # between them on the map, less the rows in between
    log_odds: FloatArray
    strand_log_odds: FloatArray  # [side, pair]: for the strand that the row has


def compute_spacing(links: EvidenceLinks, layout: ScaffoldLayout) -> Spacing:
    row_count, pairs = len(layout), _find_map_neighbours(links, layout)
    gaps = np.zeros(row_count)
    group = np.full(row_count, UNSPANNED)
    linked = np.zeros(row_count, bool)
    join_log_odds, strand_log_odds = np.zeros((2, row_count))
    for pair in np.lexsort((pairs.right - pairs.left, links.precedence[pairs.group])).tolist():
        left, right = pairs.left[pair], pairs.right[pair]
        joins = np.arange(left + 1, right + 1)
        if len(unsized := joins[group[joins] == UNSPANNED]):
            gaps[unsized] = (pairs.gap_bp[pair] - gaps[joins].sum()) / len(unsized)
            group[unsized] = pairs.group[pair]
    adjacent = pairs.right - pairs.left == 1
    np.add.at(join_log_odds, pairs.right[adjacent], pairs.log_odds[adjacent])
    for rows, votes in zip((pairs.left, pairs.right), pairs.strand_log_odds, strict=True):
        np.add.at(strand_log_odds, rows, votes)
        linked[rows] = True
    strand_log_odds /= np.bincount(np.append(pairs.left, pairs.right), minlength=row_count).clip(
        1, 2
    )
    is_exact = np.append(links.is_agp_object, False)[group] & (gaps > -0.5)
    sizes = np.maximum(gaps.round(), UNKNOWN_GAP_BP * ~is_exact).astype(np.int64)
    sizes[:1] = 0
    return Spacing(sizes, group, join_log_odds.clip(max=MAX_LOG_ODDS), strand_log_odds, linked)


def _find_map_neighbours(links: EvidenceLinks, layout: ScaffoldLayout) -> MapNeighbours:
    """Return the map neighbours whose order, strands and distance agree with the layout."""
    layout = layout.assign_offsets()
    spans = links.find_spans(layout).sort_by_map_position()
    lower = np.flatnonzero((np.diff(spans.group) == 0) & (np.diff(spans.row) != 0))
    sides = np.stack([lower, lower + 1])
    rows, match, group = spans.row[sides], spans.match[sides], spans.group[lower]
    direction = np.sign(rows[1] - rows[0])
    agrees = layout.strand[rows] * spans.strand[sides] * direction
    votes = agrees * links.matches.strand_log_odds[match].clip(max=MAX_LOG_ODDS)
    (high_bp, high), (low_bp, low) = spans.get_end_positions(1), spans.get_end_positions(-1)
    facing = layout.to_scaffold_position(rows, np.stack([high_bp[lower], low_bp[lower + 1]]))
    gap_bp = low[lower + 1] - high[lower] - np.abs(facing[1] - facing[0])
    fits = (np.abs(rows[1] - rows[0]) == 1) | (gap_bp > -links.overlap_tolerances[group])
    kept = fits & (votes > -CONFIDENT_LOG_ODDS).all(axis=0)
    middles = (spans.map_first + spans.map_last)[sides] / 2
    order_log_odds = ((middles[1] - middles[0]) / links.errors[group]) ** 2 / 4
    log_odds = np.minimum(links.matches.log_odds[match].min(axis=0, initial=np.inf), order_log_odds)
    left, right = np.sort(rows, axis=0)
    votes = np.where(direction > 0, votes, votes[::-1])
    return MapNeighbours(
        left[kept], right[kept], group[kept], gap_bp[kept], log_odds[kept], votes[:, kept]
    )
