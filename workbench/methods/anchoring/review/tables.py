"""Tables of an anchored map: its scaffolds, source maps, conflicts and unplaced contigs."""

import numpy as np

from workbench.core.arrays import compute_n50
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.model import Map
from workbench.methods.anchoring.ordering.spacing import UNKNOWN_GAP_BP
from workbench.methods.anchoring.ordering.support import LayoutSupport
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.methods.anchoring.review.descriptions import describe_segment, format_length
from workbench.methods.anchoring.review.discrepancy_tables import build_discrepancy_tables

ALONE_REASON = "nothing else lies on its map"


def build_scaffolds_table(
    map: Map, result: AnchoringResult, supports: dict[int, LayoutSupport]
) -> Columns:
    anchored, rows = result.find_anchored_groups(map), []
    for key, support in supports.items():
        lengths, gaps = support.layout.lengths, support.spacing.gaps[1:]
        oriented = map.placements.strand[map.rows(key)] != 0
        for first, last in support.find_unoriented_blocks(result.min_strand_log_odds):
            oriented[first : last + 1] = False
        measured = gaps > UNKNOWN_GAP_BP
        sizes = lengths.sum(), lengths[oriented].sum(), measured.sum(), (~measured).sum()
        rows.append((len(lengths), *sizes, lengths.sum() + gaps.sum()))
    headings = "contigs", "bases", "oriented_bases", "measured_gaps", "other_gaps", "length"
    return {
        "scaffold": to_text_array([group.name for group in map.groups.values()]),
        "on_a_chromosome": np.array(list(anchored.values()), bool),
        **dict(zip(headings, np.array(rows, np.int64).reshape(-1, 6).T, strict=True)),
    }


def build_sources_table(result: AnchoringResult) -> Columns:
    links, rows = result.links, []
    for index, source in enumerate(links.sources):
        table = links.markers if source.is_genetic else links.matches
        mask = links.groups.source[table.group] == index
        items = np.unique(table.item[mask])
        if source.is_genetic:
            count, error = mask.sum(), f"{source.error:.2g} cM"
            discordant_count = np.count_nonzero(~links.markers.concordant[mask])
        else:
            count = links.matches.anchor_count[mask].sum()
            error = format_length(source.error)
            discordant_count = np.intp(0)
        rows.append((error, count, discordant_count, len(items), links.lengths[items].sum()))
    errors, *counts = zip(*rows, strict=True)
    return {
        "map": to_text_array([source.name for source in links.sources]),
        "kind": to_text_array([source.kind for source in links.sources]),
        "weight": np.array([source.weight for source in links.sources], float),
        "error": to_text_array(errors),
        **dict(zip(("links", "stray_markers", "contigs", "bases"), np.array(counts), strict=True)),
    }


def build_conflicts_table(map: Map, result: AnchoringResult) -> Columns:
    breakpoints, links = result.breakpoints, result.links
    live = layouts.extract_layout(map, layouts.list_live_rows(map), breakpoints)
    unbroken = np.zeros(len(breakpoints), bool)
    for _, indices in layouts.find_unresolved_breakpoints(live, breakpoints):
        unbroken[indices] = True
    sides = [
        [
            describe_segment(links, breakpoints.item[n], *bounds)
            for bounds in result.get_flanking_ranges(n)
        ]
        for n in range(len(breakpoints))
    ]
    return {
        "name": map.items[breakpoints.item],
        "break_after_base": breakpoints.position,
        "broken": ~unbroken,
        "before_it": to_text_array([left for left, _ in sides]),
        "after_it": to_text_array([right for _, right in sides]),
    }


def build_unplaced_table(map: Map, result: AnchoringResult) -> Columns:
    rows = layouts.list_unplaced_rows(map)
    layout, flaws = layouts.extract_layout(map, rows, result.breakpoints), map.placements.flaw[rows]
    links, reasons = result.links, to_text_array(["no link to any map"] * len(rows))
    reasons[links.find_spans(layout).row] = ALONE_REASON
    reasons[links.locate_concordant_markers(layout).row] = "taken out"
    reasons = np.where(flaws == "", reasons, flaws)
    for overlap in result.overlaps:
        is_other = (layout.item == overlap.other_item) & (flaws == "")
        is_own = (layout.item == overlap.item) & (flaws != layouts.CONFLICT)
        is_own &= (layout.start < overlap.end) & (overlap.start < layout.end)
        reasons[is_own] = f"overlaps {map.items[overlap.other_item]}"
        reasons[is_other & (reasons == ALONE_REASON)] = "only contigs that it covers lie on its map"
    order = np.argsort(-layout.lengths, kind="stable")
    return {
        "name": map.items[layout.item[order]],
        "bases": layout.lengths[order],
        "why": reasons[order],
    }


def build_totals_table(map: Map, result: AnchoringResult, scaffolds: Columns) -> Columns:
    lengths = result.links.lengths
    unplaced = layouts.extract_layout(
        map, layouts.list_unplaced_rows(map), result.breakpoints
    ).lengths
    anchored = scaffolds["on_a_chromosome"]
    entries = {
        "Input": (len(lengths), lengths.sum(), compute_n50(lengths)),
        **{
            title: (
                scaffolds["contigs"][mask].sum(),
                scaffolds["bases"][mask].sum(),
                compute_n50(scaffolds["length"][mask]),
            )
            for title, mask in (("On chromosomes", anchored), ("In other scaffolds", ~anchored))
        },
        "Unplaced": (len(unplaced), unplaced.sum(), compute_n50(unplaced)),
    }
    contigs, bases, n50s = np.array(list(entries.values()), np.int64).T
    percent = (100 * bases / lengths.sum()).round(2)
    return {
        "part": to_text_array(list(entries)),
        "contigs": contigs,
        "bases": bases,
        "%": percent,
        "N50": n50s,
    }


def build_tables(
    map: Map, result: AnchoringResult, supports: dict[int, LayoutSupport]
) -> dict[str, Columns]:
    scaffolds = build_scaffolds_table(map, result, supports)
    return {
        "Totals": build_totals_table(map, result, scaffolds),
        "Scaffolds": scaffolds,
        "Maps used": build_sources_table(result),
        "Conflicts": build_conflicts_table(map, result),
        **build_discrepancy_tables(map, result),
        "Unplaced contigs": build_unplaced_table(map, result),
    }
