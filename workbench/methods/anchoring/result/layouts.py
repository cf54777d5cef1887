"""Conversion between a map's placements and scaffold layouts."""

import numpy as np

from workbench.core.array_types import IntArray, NumericArray
from workbench.maps.model import DELETED_RANK, UNPLACED, Map
from workbench.methods.anchoring.model.links import (
    EvidenceLinks,
    MisassemblyBreakpoints,
    ScaffoldLayout,
)
from workbench.methods.anchoring.model.statistics import to_probability
from workbench.methods.anchoring.ordering.support import compute_support

# The values of `flaw`.
CONFLICT = "conflict"
NO_ROOM = "no room"
DISCORDANT = "markers disagree"
REDUNDANT = "redundant"
UNPLACED_PREFIX = "unplaced_"  # of the exported name of a whole unplaced contig


def compute_range_columns(layout: ScaffoldLayout, lengths: IntArray) -> dict[str, NumericArray]:
    return {
        "item_start": layout.start / lengths[layout.item],
        "item_end": layout.end / lengths[layout.item],
        "first_base": layout.start + 1,
        "last_base": layout.end,
    }


def extract_layout(map: Map, rows: IntArray, breakpoints: MisassemblyBreakpoints) -> ScaffoldLayout:
    """Return the layout of `rows`. An unknown strand counts as forward, as in an AGP file."""
    placements = map.placements
    first, last = (placements.extra[name][rows] for name in ("first_base", "last_base"))
    strand = np.where(placements.strand[rows] < 0, -1, 1)
    layout = ScaffoldLayout.from_ranges(placements.item[rows].astype(np.int64), first - 1, last)
    return restrict_evidence_ranges(
        layout.replace(strand=strand, offset=np.nan_to_num(placements.start[rows])), breakpoints
    )


def list_live_rows(map: Map) -> IntArray:
    return np.flatnonzero(map.placements.rank != DELETED_RANK)


def list_placed_rows(map: Map) -> IntArray:
    """Return the placed rows, group by group and from left to right."""
    return np.concatenate([np.empty(0, np.int64), *map.get_rows_by_group().values()])


def list_unplaced_rows(map: Map) -> IntArray:
    placements, rows = map.placements, list_live_rows(map)
    rows = rows[placements.group[rows] == UNPLACED]
    return rows[np.lexsort((placements.extra["first_base"][rows], placements.item[rows]))]


def find_unresolved_breakpoints(
    layout: ScaffoldLayout, breakpoints: MisassemblyBreakpoints
) -> list[tuple[int, IntArray]]:
    """Return each row that contains breakpoints, with the indices of those breakpoints."""
    unresolved = []
    for row in np.flatnonzero(np.isin(layout.item, breakpoints.item)).tolist():
        candidates = np.arange(*np.searchsorted(breakpoints.item, layout.item[row] + np.arange(2)))
        position = breakpoints.position[candidates]
        if len(inside := candidates[(position > layout.start[row]) & (position < layout.end[row])]):
            unresolved.append((row, inside))
    return unresolved


def restrict_evidence_ranges(
    layout: ScaffoldLayout, breakpoints: MisassemblyBreakpoints
) -> ScaffoldLayout:
    """Restrict the evidence of each unbroken contig in conflict to its longest segment."""
    low, high = layout.start.copy(), layout.end.copy()
    for row, indices in find_unresolved_breakpoints(layout, breakpoints):
        edges = np.concatenate([[low[row]], breakpoints.position[indices], [high[row]]])
        low[row], high[row] = edges[np.diff(edges).argmax() :][:2]
    return layout.replace(low=low, high=high)


def determine_strands(
    links: EvidenceLinks, layout: ScaffoldLayout, min_log_odds: float
) -> IntArray:
    return layout.strand * (compute_support(links, layout).row_log_odds > min_log_odds)


def compute_placement_columns(
    links: EvidenceLinks, layout: ScaffoldLayout, strands: IntArray
) -> dict[str, NumericArray]:
    """Return the placement columns for the rows in this order, with the gaps that the maps give."""
    support = compute_support(links, layout.replace(strand=np.where(strands < 0, -1, 1)))
    return {
        "start": support.layout.offset,
        "end": support.layout.offset + layout.lengths,
        "strand": strands,
        "score": support.scores,
        "confidence": to_probability(support.join_log_odds),
    }
