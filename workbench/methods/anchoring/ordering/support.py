"""The support of all evidence for a given layout of contigs."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray
from workbench.methods.anchoring.model.links import (
    CONFIDENT_LOG_ODDS,
    MARKER_LOG_ODDS,
    EvidenceLinks,
    PlacedMarkers,
    ScaffoldLayout,
)
from workbench.methods.anchoring.model.statistics import (
    compute_group_means,
    compute_group_sums,
    iter_groups,
)
from workbench.methods.anchoring.ordering.marker_odds import (
    compute_direction_log_odds,
    compute_order_log_odds,
    summarise_markers,
)
from workbench.methods.anchoring.ordering.slots import InsertionSlots
from workbench.methods.anchoring.ordering.spacing import (
    MAX_LOG_ODDS,
    UNSPANNED,
    Spacing,
    compute_spacing,
)


class LayoutSupport(NamedTuple):
    """Entry i is about row i, or about the join on its left."""

    layout: ScaffoldLayout  # with offsets
    spacing: Spacing
    join_log_odds: FloatArray
    row_log_odds: FloatArray  # that the row is oriented correctly within its block
    block_log_odds: FloatArray  # that its block is oriented correctly on the chromosome
    scores: FloatArray  # concordant markers and anchor points, times their maps' weights

    @property
    def is_single(self) -> BoolArray:
        block = self.spacing.block
        return np.bincount(block)[block] == 1

    def find_unoriented_blocks(self, min_log_odds: float) -> list[tuple[int, int]]:
        """Return the first and last row of each multi-row block below `min_log_odds`."""
        blocks = (rows for _, rows in iter_groups(self.spacing.block) if len(rows) > 1)
        return [
            (rows[0], rows[-1]) for rows in blocks if self.block_log_odds[rows[0]] < min_log_odds
        ]

    @property
    def strand_log_odds(self) -> FloatArray:
        return np.where(
            self.is_single, self.row_log_odds, np.minimum(self.row_log_odds, self.block_log_odds)
        )


def compute_support(links: EvidenceLinks, layout: ScaffoldLayout) -> LayoutSupport:
    spacing, row_count = compute_spacing(links, layout), len(layout)
    layout, block = layout.assign_offsets(spacing.gaps), spacing.block
    placed, block_count = links.locate_concordant_markers(layout), int(block[-1]) + 1
    summary = summarise_markers(links, placed, block)
    order_log_odds = compute_order_log_odds(summary, block_count)
    if np.isnan(order_log_odds[1:]).any():
        consensus = compute_order_log_odds(
            summarise_markers(links, placed, block, use_consensus=True), block_count
        )
        has_markers = np.bincount(block[placed.row], minlength=block_count) > 0
        fallback = np.where(has_markers & np.roll(has_markers, 1), -MARKER_LOG_ODDS, 0)
        order_log_odds = np.where(
            np.isnan(order_log_odds),
            np.where(np.isnan(consensus), fallback, consensus),
            order_log_odds,
        )
    join_log_odds = np.where(
        spacing.group == UNSPANNED, order_log_odds[block], spacing.join_log_odds
    )
    _rescore_insertion_joins(join_log_odds, links, layout, spacing, placed)
    join_log_odds[0] = np.nan
    marker_log_odds = compute_direction_log_odds(
        summarise_markers(links, placed, np.arange(row_count)), row_count
    )
    # Only markers give a scaffold a direction that one of its blocks could run against.
    has_direction = block_count > 1 and len(placed.row)
    block_log_odds = (
        compute_direction_log_odds(summary, block_count)
        if has_direction
        else np.full(block_count, MAX_LOG_ODDS)
    )
    # The markers of a row that a physical map orients count for its block, not for the row.
    row_log_odds = spacing.strand_log_odds + marker_log_odds * (
        np.abs(spacing.strand_log_odds) < CONFIDENT_LOG_ODDS
    )
    spans = links.find_spans(layout)
    if row_count == 1:  # an AGP file orients even a scaffold's only contig
        votes = links.matches.strand_log_odds[spans.match] * spans.strand * layout.strand
        row_log_odds += votes @ links.is_agp_object[spans.group]
    anchor_weights = (
        links.matches.anchor_count[spans.match]
        * links.weights[spans.group]
        * spacing.linked[spans.row]
    )
    scores = compute_group_sums(spans.row, anchor_weights, row_count) + compute_group_sums(
        placed.row, links.weights[placed.markers.group] * _has_matching_neighbour(placed), row_count
    )
    return LayoutSupport(
        layout, spacing, join_log_odds, row_log_odds, block_log_odds[block], scores
    )


def _has_matching_neighbour(placed: PlacedMarkers) -> BoolArray:
    """Return whether each marker's chromosome is that of the nearest marked row on either side."""
    rows, first, entry = np.unique(placed.row, return_index=True, return_inverse=True)
    same = np.diff(placed.markers.chromosome[first]) == 0
    return (np.append(same, len(rows) == 1) | np.append(False, same))[entry]


def _rescore_insertion_joins(
    join_log_odds: FloatArray,
    links: EvidenceLinks,
    layout: ScaffoldLayout,
    spacing: Spacing,
    placed: PlacedMarkers,
) -> None:
    """Set both joins of each inserted row to the log odds of its slot against all others."""
    inserted = spacing.inserted
    if not inserted.any():
        return
    backbone = layout.select_rows(~inserted)
    slots = InsertionSlots(links, backbone, compute_spacing(links, backbone))
    slot = np.cumsum(~inserted)
    counts = np.bincount(placed.row, placed.markers.weight, len(layout))
    locus = compute_group_means(
        placed.row, placed.markers.locus, placed.markers.locus_weight, len(layout)
    )
    for row in np.flatnonzero(inserted & (counts > 0)):
        join_log_odds[row : row + 2] = slots.compute_log_odds(
            slot[row], locus[row], counts[row], layout.lengths[row]
        )
    join_log_odds[1:][inserted[1:] & inserted[:-1]] = 0
