"""Tables of rearrangements, misjoined maps, overlaps, and changed joins of an AGP file."""

from collections.abc import Iterator

import numpy as np

from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.model import UNPLACED, Map
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.methods.anchoring.review.descriptions import (
    describe_rearrangement,
    format_group_title,
    format_source_names,
)

TableRecord = dict[str, str | int | bool]


def build_discrepancy_tables(map: Map, result: AnchoringResult) -> dict[str, Columns]:
    """Return the tables that have rows."""
    tables = {
        "Rearrangements": list(_iter_rearrangements(map, result)),
        "Misjoined maps": list(_iter_map_breaks(map, result)),
        "Overlaps": list(_iter_overlaps(map, result)),
        "Changed joins": list(iter_changed_joins(map, result)),
    }
    return {title: _to_columns(records) for title, records in tables.items() if records}


def _to_columns(records: list[TableRecord]) -> Columns:
    return {
        key: (to_text_array if isinstance(value, str) else np.array)([row[key] for row in records])
        for key, value in records[0].items()
    }


def _iter_rearrangements(map: Map, result: AnchoringResult) -> Iterator[TableRecord]:
    for entry in result.rearrangements:
        yield {
            "name": map.items[entry.item],
            "what": describe_rearrangement(entry),
            "shown_by": format_source_names(result.links, entry.supporting),
            "not_shown_by": format_source_names(result.links, entry.opposing),
            "in_conflict": entry.is_fault,
        }


def _iter_map_breaks(map: Map, result: AnchoringResult) -> Iterator[TableRecord]:
    for entry in result.map_breaks:
        yield {
            "map": format_group_title(result.links, entry.group),
            "position": round(entry.position),
            "contigs_that_stop_matching": ", ".join(map.items[list(entry.items)].tolist()),
        }


def _iter_overlaps(map: Map, result: AnchoringResult) -> Iterator[TableRecord]:
    for entry in result.overlaps:
        yield {
            "name": map.items[entry.item],
            "first_base": entry.start + 1,
            "last_base": entry.end,
            "overlaps": map.items[entry.other_item],
            "map": format_group_title(result.links, entry.group),
            "confirmed_by_sequence": entry.is_confirmed,
        }


def iter_changed_joins(map: Map, result: AnchoringResult) -> Iterator[TableRecord]:
    """Yield the neighbours of an AGP file that `map` separates, or joins by other ends."""
    links, placements = result.links, map.placements
    if not links.is_agp_object.any():
        return
    rows = np.append(layouts.list_placed_rows(map), layouts.list_unplaced_rows(map))
    layout = layouts.extract_layout(map, rows, result.breakpoints)
    spans = links.find_spans(layout.replace(low=layout.start, high=layout.end))
    spans = spans.select_rows(links.is_agp_object[spans.group]).sort_by_map_position()
    group, direction = placements.group[rows[spans.row]], spans.strand * layout.strand[spans.row]
    is_oriented = links.matches.strand_log_odds[spans.match] > 0
    steps = np.diff(spans.row)
    is_kept = (np.diff(group) == 0) & (group[1:] != UNPLACED) & (np.abs(steps) == 1)
    for side in (slice(1, None), slice(-1)):
        is_kept &= (direction[side] == steps) | ~is_oriented[side]
    for left in np.flatnonzero((np.diff(spans.group) == 0) & ~is_kept).tolist():
        names = map.names(rows[spans.row[left : left + 2]])
        yield {
            "name": names[0],
            "was_followed_by": names[1],
            "in": format_group_title(links, spans.group[left]),
        }
