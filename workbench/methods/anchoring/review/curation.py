"""Edits specific to anchored maps: break, trim, move or orient a contig, and size the gaps."""

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.errors import EditError
from workbench.maps.edit_builder import EditBuilder, format_item_names
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Constraint, ConstraintType, Map
from workbench.methods.anchoring.model.discrepancies import Rearrangement
from workbench.methods.anchoring.model.links import ScaffoldLayout
from workbench.methods.anchoring.ordering.arrangement import choose_strands
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.methods.anchoring.review.destinations import Destination, DestinationFinder


def _split_row(builder: EditBuilder, result: AnchoringResult, row: int, after: int) -> int:
    """Return a new, unplaced row with the part that has not given `row` its position."""
    map = builder.map
    old = layouts.extract_layout(map, np.array([row]), result.breakpoints)
    name = format_item_names(map, np.array([row]))
    placements = map.placements
    new_row = len(map.placements)
    if not old.start[0] < after < old.end[0]:
        raise EditError(f"Choose a base from {old.start[0] + 1:,} to {old.end[0] - 1:,} of {name}.")
    parts = ScaffoldLayout.from_ranges(
        old.item[[0, 0]], np.append(old.start, after), np.append(after, old.end)
    )
    kept_part = int(after <= old.low[0] or (after < old.high[0] and parts.lengths.argmax() == 1))
    rows, rank = np.array([row, new_row]), placements.rank[placements.item == old.item[0]].max() + 1
    parts = layouts.restrict_evidence_ranges(
        parts.select_rows(np.array([kept_part, 1 - kept_part])), result.breakpoints
    )
    builder.set_fields(placements=placements.pad_rows(new_row + 1))
    builder.set_rows(
        rows, item=parts.item, **layouts.compute_range_columns(parts, result.links.lengths)
    )
    builder.set_rows(rows[1:], rank=rank)
    in_conflict = (parts.low > parts.start) | (parts.high < parts.end)
    builder.set_rows(rows, flaw=np.where(in_conflict, layouts.CONFLICT, ""))
    builder.add_constraints(Constraint(ConstraintType.CUT, (name,), (str(after),)))
    return new_row


def _split_at_positions(
    builder: EditBuilder, result: AnchoringResult, row: int, positions: list[int]
) -> IntArray:
    """Return the rows of the parts in contig order. `positions` are ascending."""
    rows = [row]
    for position in positions:
        rows.append(_split_row(builder, result, rows[-1], position))
        rows.sort(key=builder.map.placements.extra["first_base"].__getitem__)
    return np.array(rows)


def repair_rearrangement(
    map: Map, result: AnchoringResult, row: int, rearrangement: Rearrangement
) -> Edit:
    """Break a contig at the edges of its blocks, and put them in the maps' order and direction."""
    builder, (name,) = EditBuilder(map), map.names(np.array([row]))
    old = layouts.extract_layout(map, np.array([row]), result.breakpoints)
    positions = [bp for bp in rearrangement.edges if old.start[0] < bp < old.end[0]]
    if len(positions) == 1:  # possibly a chimera, whose parts are no neighbours
        return break_contig(map, result, row, positions[0])
    rows = _split_at_positions(builder, result, row, positions)
    if (group := int(map.placements.group[row])) != UNPLACED:
        first_block = int(rearrangement.edges[0] > old.start[0])
        blocks = slice(first_block, first_block + len(rearrangement.inverted))
        strands = np.ones(len(rows), np.int64)
        rows[blocks] = rows[blocks][::-1].copy()
        strands[blocks] = np.where(rearrangement.inverted[::-1], -1, 1)
        direction = int(old.strand[0] * strands[rows == row][0])
        middle = map.placements.middle[row] + direction * np.arange(len(rows))
        builder.set_rows(rows, group=group, start=middle, end=middle, strand=direction * strands)
        size_gaps(builder, result, group, None if map.placements.strand[row] else rows)
    return builder.build_edit("break", f"Rearrange {name} in {len(rows)} parts")


def trim_overlap(map: Map, result: AnchoringResult, row: int, after: int, side: int) -> Edit:
    """Break a contig after `after` bases, and unplace its first (`side` -1) or last (1) part."""
    builder, (name,) = EditBuilder(map), map.names(np.array([row]))
    trimmed, kept = _split_at_positions(builder, result, row, [after])[::-side].tolist()
    builder.set_rows(
        np.array([trimmed]), group=UNPLACED, flaw=layouts.REDUNDANT, score=np.nan, confidence=np.nan
    )
    placements, kept_rows = map.placements, np.array([kept])
    destination = Destination(
        int(placements.group[row]), placements.middle[row], int(placements.strand[row])
    )
    if destination.group == UNPLACED:
        destination = DestinationFinder(builder.map, result, kept_rows).find_best(
            layouts.extract_layout(builder.map, kept_rows, result.breakpoints)
        )
    _insert_row(builder, result, kept, destination)
    word = "up to" if side < 0 else "after"
    return builder.build_edit("break", f"Trim {name} {word} base {after:,}")


def break_contig(map: Map, result: AnchoringResult, row: int, after: int) -> Edit:
    """Break a contig after `after` bases, and move the shorter part to its best position."""
    builder, (name,), placements = EditBuilder(map), map.names(np.array([row])), map.placements
    new_row = _split_row(builder, result, row, after)
    new_rows = np.array([new_row])
    destination = DestinationFinder(builder.map, result, new_rows).find_best(
        layouts.extract_layout(builder.map, new_rows, result.breakpoints)
    )
    _insert_row(builder, result, new_row, destination)
    size_gaps(builder, result, int(placements.group[row]))
    suffix = (
        f"; its shorter part goes to {map.groups[destination.group].name}"
        if destination.group != UNPLACED
        else ""
    )
    return builder.build_edit("break", f"Break {name} after base {after:,}{suffix}")


def move_contig(map: Map, result: AnchoringResult, row: int, destination: Destination) -> Edit:
    builder, name = EditBuilder(map), format_item_names(map, np.array([row]))
    if destination.group == UNPLACED:
        raise EditError(f"No map gives {name} a place.")
    _insert_row(builder, result, row, destination)
    if map.placements.flaw[row] != layouts.CONFLICT:
        builder.set_rows(np.array([row]), flaw="")
    size_gaps(builder, result, int(map.placements.group[row]))
    return builder.build_edit("move", f"Move {name} to {map.groups[destination.group].name}")


def _insert_row(
    builder: EditBuilder, result: AnchoringResult, row: int, destination: Destination
) -> None:
    rows = np.array([row])
    builder.set_rows(
        rows,
        group=destination.group,
        start=destination.position,
        end=destination.position,
        strand=destination.strand,
    )
    size_gaps(builder, result, destination.group, rows)


def size_gaps(
    builder: EditBuilder,
    result: AnchoringResult,
    group: int,
    reoriented_rows: IntArray | None = None,
) -> None:
    """Set a group's gaps from the maps, keeping its order. `reoriented_rows` get new strands."""
    if group in builder.map.groups and len(rows := builder.map.rows(group)):
        links = result.links
        layout = layouts.extract_layout(builder.map, rows, result.breakpoints)
        strands = builder.map.placements.strand[rows]
        if reoriented_rows is not None:
            reorient = np.isin(rows, reoriented_rows)
            layout = layout.replace(
                strand=np.where(reorient, choose_strands(links, layout), layout.strand)
            )
            strands = np.where(
                reorient,
                layouts.determine_strands(links, layout, result.min_strand_log_odds),
                strands,
            )
        builder.set_rows(rows, **layouts.compute_placement_columns(links, layout, strands))
    if group in builder.map.groups:
        builder.finalize_groups(group)


def resize_gaps(map: Map, result: AnchoringResult, group: int) -> Edit:
    """Recompute a group's gaps, and orient its contigs of unknown orientation where possible."""
    builder, rows = EditBuilder(map), map.rows(group)
    size_gaps(builder, result, group, rows[map.placements.strand[rows] == 0])
    return builder.build_edit("resize_gaps", f"Size the gaps of {map.groups[group].name}")


def orient_contigs(map: Map, result: AnchoringResult, rows: IntArray, strand: int) -> Edit:
    builder, groups = EditBuilder(map), map.placements.group[rows]
    if not len(rows) or (groups == UNPLACED).any():
        raise EditError("Only placed contigs have an orientation.")
    builder.set_rows(rows, strand=strand)
    for group in np.unique(groups).tolist():
        size_gaps(builder, result, group)
    state = {1: "forward", -1: "reverse", 0: "unknown"}[strand]
    return builder.build_edit(
        "orient", f"Set the orientation of {format_item_names(map, rows)} to {state}"
    )
