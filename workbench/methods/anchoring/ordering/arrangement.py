"""Ordering and orientation of the blocks of one chromosome."""

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.anchoring.model.links import MARKER_LOG_ODDS, EvidenceLinks, ScaffoldLayout
from workbench.methods.anchoring.model.statistics import compute_group_means
from workbench.methods.anchoring.ordering.marker_odds import (
    compute_direction_log_odds,
    summarise_markers,
)
from workbench.methods.anchoring.ordering.slots import MIN_SLOT_WEIGHT, InsertionSlots
from workbench.methods.anchoring.ordering.spacing import compute_spacing
from workbench.methods.anchoring.ordering.support import compute_support

MAX_MOVE_RANKS = 60  # of a block in one step; bounds the run time
MAX_SWEEPS = 20  # passes over all blocks; guarantees termination
MIN_MOVE_LOG_ODDS = 0.3  # smaller gains are noise


def arrange_chromosome(
    links: EvidenceLinks, layout: ScaffoldLayout, block: IntArray
) -> tuple[IntArray, IntArray]:
    """Return the rows from left to right, without those that fit no gap, and their strands.

    `layout` holds each row's position in its block. Every block must have concordant markers.
    """
    block = np.unique(block, return_inverse=True)[1]
    block_count, placed = int(block.max()) + 1, links.locate_concordant_markers(layout)
    weights = placed.markers.locus_weight * links.weights[placed.markers.group]
    locus = compute_group_means(block[placed.row], placed.markers.locus, weights)
    rank, orientation = np.argsort(np.argsort(locus, kind="stable")), np.ones(block_count, np.int8)

    def build_layout() -> tuple[IntArray, ScaffoldLayout]:
        order = np.lexsort((orientation[block] * (layout.offset + layout.lengths / 2), rank[block]))
        return order, layout.replace(strand=layout.strand * orientation[block]).select_rows(
            order
        ).assign_offsets()

    covariance = (
        placed.position
        - compute_group_means(block[placed.row], placed.position, weights)[block[placed.row]]
    ) * (placed.markers.locus - locus[block[placed.row]])
    orientation[np.bincount(block[placed.row], weights * covariance) < 0] = -1
    order, ordered = build_layout()
    summary = summarise_markers(links, links.locate_concordant_markers(ordered), block[order])
    orientation[compute_direction_log_odds(summary, block_count) < 0] *= -1
    line = np.unique(summary.line, return_inverse=True)[1]
    table = np.zeros((block_count, line.max() + 1, 3))
    table[summary.unit, line] = np.column_stack([summary.cm, summary.variance, summary.weight])
    rank = np.argsort(_polish_order(np.argsort(rank), table))
    order, ordered = build_layout()
    kept = _insert_into_gaps(links, ordered, np.bincount(block)[block[order]] == 1)
    return order[kept], choose_strands(links, ordered.select_rows(kept))


def choose_strands(links: EvidenceLinks, layout: ScaffoldLayout) -> IntArray:
    """Return the more likely strand of each row, keeping the order."""
    return np.where(compute_support(links, layout).row_log_odds < 0, -1, 1) * layout.strand


@kernel
def _polish_order(order: IntArray, table: FloatArray) -> IntArray:
    """Move single blocks while that improves the agreement with the maps' own orders.

    table[block, line] holds the mean cM, its variance, and the map's weight or 0.
    """
    for _ in range(MAX_SWEEPS):
        move_count = 0
        for rank in range(len(order)):
            block, best, target = order[rank], MIN_MOVE_LOG_ODDS, rank
            for step in (-1, 1):
                gain, other_rank = 0.0, rank + step
                while 0 <= other_rank < len(order) and abs(other_rank - rank) <= MAX_MOVE_RANKS:
                    gain += step * _score_order(table[block], table[order[other_rank]])
                    if gain > best:
                        best, target = gain, other_rank
                    other_rank += step
            step = 1 if target > rank else -1
            for index in range(rank, target, step):
                order[index], order[index + step] = order[index + step], block
            move_count += target != rank
        if not move_count:
            break
    return order


@kernel
def _score_order(first: FloatArray, second: FloatArray) -> float:
    """Return the approximate log odds that block `first` belongs after block `second`."""
    total = 0.0
    for line in range(len(first)):
        if first[line, 2] > 0 and second[line, 2] > 0:
            z = (first[line, 0] - second[line, 0]) / np.sqrt(first[line, 1] + second[line, 1])
            total += first[line, 2] * min(max(1.6 * z, -MARKER_LOG_ODDS), MARKER_LOG_ODDS)
    return total


def _insert_into_gaps(
    links: EvidenceLinks, layout: ScaffoldLayout, is_single: BoolArray
) -> IntArray:
    """Return a new order, with the `is_single` rows moved into the measured gaps that they fit."""
    rows = np.arange(len(layout))
    if is_single.all() or not is_single.any():
        return rows
    backbone = layout.select_rows(~is_single)
    spacing, placed = compute_spacing(links, backbone), links.locate_concordant_markers(layout)
    slots = InsertionSlots(links, backbone, spacing)
    slot: IntArray = np.cumsum(~is_single) - ~is_single
    counts = np.bincount(placed.row, placed.markers.weight, len(layout))
    locus = compute_group_means(
        placed.row, placed.markers.locus, placed.markers.locus_weight, len(layout)
    )
    kept = np.ones(len(layout), bool)
    for row in sorted(np.flatnonzero(is_single), key=lambda row: -layout.lengths[row]):
        slot[row], weight = slots.find_best_slot(locus[row], counts[row], layout.lengths[row])
        kept[row] = weight >= MIN_SLOT_WEIGHT
        slots.free_bp[slot[row]] -= layout.lengths[row] * kept[row]
    order = np.lexsort((rows, ~is_single, slot))
    return order[kept[order]]
