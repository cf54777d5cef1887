"""The scaffolding stage: which contig parts are joined, and which contigs are in conflict.

Contigs are cut wherever any map suggests it, and the parts are rejoined along the physical maps.
Blocks are then split where their markers change locus. A cut that is closed at the end was a bridge
or a false alarm; one that stays open is a conflict.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.methods.anchoring.datasets import ContigSequences
from workbench.methods.anchoring.model.discrepancies import ContigOverlap, MapBreak, Rearrangement
from workbench.methods.anchoring.model.links import EvidenceLinks, PlacedMarkers, ScaffoldLayout
from workbench.methods.anchoring.scaffolding.blocks import DirectedPosition, RigidBlocks
from workbench.methods.anchoring.scaffolding.bridges import (
    GroupBridge,
    join_bridged_groups,
)
from workbench.methods.anchoring.scaffolding.cuts import CandidateCut, find_cuts
from workbench.methods.anchoring.scaffolding.map_breaks import split_misjoined_maps
from workbench.methods.anchoring.scaffolding.marker_faults import (
    align_with_cuts,
    find_marker_faults,
)
from workbench.methods.anchoring.scaffolding.overlaps import find_overlaps, find_redundant_rows
from workbench.methods.anchoring.scaffolding.segmentation import (
    CONTIG_BREAK_COST,
    MAP_BREAK_COST,
    MarkerSegmenter,
)

REJECTED_BRIDGE_LOG_ODDS = 1.0  # against a contig that bridges two incompatible maps


class Scaffolding(NamedTuple):
    links: EvidenceLinks  # with `concordant` set and bridged linkage groups joined
    blocks: RigidBlocks  # of parts
    open_cuts: list[CandidateCut]
    bridges: list[GroupBridge]
    rejected_joins: list[tuple[int, int]]  # neighbours on a physical map that the markers separate
    rearrangements: tuple[Rearrangement, ...]
    map_breaks: tuple[MapBreak, ...]
    overlaps: tuple[ContigOverlap, ...]


def scaffold_contigs(
    links: EvidenceLinks, manual_cuts: list[CandidateCut], sequences: ContigSequences | None
) -> Scaffolding:
    links, map_breaks = split_misjoined_maps(links)
    parts = split_contigs(links, manual_cuts)
    transitions = MarkerSegmenter(links).find_transitions(
        links.locate_markers(parts), np.arange(len(parts)), CONTIG_BREAK_COST
    )
    links, bridges = join_bridged_groups(links, *transitions)
    links, marker_cuts, rearrangements = find_marker_faults(links)
    segmenter = MarkerSegmenter(links)
    gaps = sequences.find_gaps() if sequences else np.empty((0, 3), np.int64)
    cuts = find_cuts(segmenter, manual_cuts + marker_cuts, gaps)
    blocks = RigidBlocks(split_contigs(links, cuts))
    # By the part before it.
    cut_by_left_part = {cut.item + index: cut for index, cut in enumerate(cuts)}
    overlaps = find_overlaps(links, blocks.layout, sequences)
    blocks.join_along_maps(links, find_redundant_rows(blocks.layout, overlaps))
    for left in [left for left, cut in cut_by_left_part.items() if cut.log_odds == 0]:
        _close_cut(blocks, left)
    separated = _split_at_transitions(blocks, segmenter)
    separated_parts = {part for pair in separated for part in pair}
    for left, cut in cut_by_left_part.items():
        if cut.log_odds >= 0 and not cut.from_markers and not cut.manual:
            is_explained = cut.log_odds == 0 or not separated_parts.isdisjoint([left, left + 1])
            separated += _close_if_map_is_wrong(blocks, left, segmenter, is_explained)
    concordant = np.zeros(len(links.markers), bool)
    concordant[
        segmenter.select_majority(
            links.locate_concordant_markers(blocks.layout), blocks.block
        ).hit_index
    ] = True
    item = blocks.layout.item
    open_cuts = [
        replace(cut, log_odds=cut.log_odds or REJECTED_BRIDGE_LOG_ODDS)
        for left, cut in cut_by_left_part.items()
        if cut.manual or (cut.log_odds >= 0 and not blocks.are_consecutive(left, left + 1))
    ]
    return Scaffolding(
        links.replace(markers=links.markers.replace(concordant=concordant)),
        blocks,
        open_cuts,
        bridges,
        [(first, second) for first, second in separated if item[first] != item[second]],
        align_with_cuts(rearrangements, open_cuts, links.lengths),
        map_breaks,
        overlaps,
    )


def split_contigs(links: EvidenceLinks, cuts: list[CandidateCut]) -> ScaffoldLayout:
    """Return the parts between `cuts`, sorted by item and start."""
    contig_count = len(links.lengths)
    item = np.append(np.arange(contig_count), [cut.item for cut in cuts]).astype(np.int64)
    start = np.append(np.zeros(contig_count), [cut.position for cut in cuts]).astype(np.int64)
    order = np.lexsort((start, item))
    item, start = item[order], start[order]
    following = np.roll(start, -1)
    return ScaffoldLayout.from_ranges(
        item, start, np.where(following > 0, following, links.lengths[item])
    )


def _close_if_map_is_wrong(
    blocks: RigidBlocks, left: int, segmenter: MarkerSegmenter, is_explained: bool
) -> list[tuple[int, int]]:
    """Close a cut if the map is wrong there, and return the neighbours that this separates.

    A cut `is_explained` if it is a bridge, or if the markers have split the map beside it. It is
    also closed if the contig leads from the end of one map into the middle of another, and the
    markers on both sides agree with it.
    """
    if blocks.block[left] == blocks.block[left + 1]:
        return []
    markers_agree, separated = _compare_flanking_markers(blocks, left, segmenter), []
    neighbours = [
        (part, blocks.get_neighbour(part, direction))
        for part, direction in ((left, 1), (left + 1, -1))
    ]
    blocking = [(part, neighbour) for part, neighbour in neighbours if neighbour is not None]
    if (
        markers_agree
        and len(blocking) == 1
        and not blocks.is_singleton(left)
        and not blocks.is_singleton(left + 1)
    ):
        separated = blocking
        blocks.split_before(max(blocking[0], key=blocks.get_rank))
    if separated or (is_explained and markers_agree is not False):
        _close_cut(blocks, left)
    return separated


def _close_cut(blocks: RigidBlocks, left: int) -> None:
    position = blocks.layout.end[left]
    blocks.join_parts(
        DirectedPosition(left, position, 1), DirectedPosition(left + 1, position, 1), 0
    )


def _split_at_transitions(blocks: RigidBlocks, segmenter: MarkerSegmenter) -> list[tuple[int, int]]:
    """Split each block where its markers change locus, and return the separated neighbours."""
    placed, transitions = segmenter.find_transitions(
        segmenter.links.locate_concordant_markers(blocks.layout), blocks.block, MAP_BREAK_COST
    )
    separated = []
    for left, right in zip(transitions.left, transitions.right, strict=True):
        order = blocks.members[blocks.block[placed.row[left]]]
        ranks = _find_suspect_joins(blocks, segmenter.links, placed, left, right)
        separated += [(int(order[rank - 1]), int(order[rank])) for rank in ranks]
    for _, right in separated:
        blocks.split_before(right)
    return separated


def _find_suspect_joins(
    blocks: RigidBlocks, links: EvidenceLinks, placed: PlacedMarkers, left: int, right: int
) -> list[int]:
    """Return the ranks of the parts, between two markers of a block, whose left join is suspect.

    A join at a contig cut is preferred. Without one, all parts between the markers are detached.
    """
    layout, order = blocks.layout, blocks.members[blocks.block[placed.row[left]]]
    first, last = blocks.get_rank(placed.row[left]), blocks.get_rank(placed.row[right])
    if first >= last:
        inset = placed.position[[left, right]].mean() - layout.offset[order[first]]
        rank = first + int(2 * inset > layout.lengths[order[first]])
        return [rank] if 0 < rank < len(order) else []
    is_cut = np.stack(
        [layout.start[order] > 0, layout.end[order] < links.lengths[layout.item[order]]]
    )
    cut_left, cut_right = np.where(layout.strand[order] < 0, is_cut[::-1], is_cut)
    ranks = np.arange(first + 1, last + 1)
    suspects = ranks[cut_right[ranks - 1] | cut_left[ranks]]
    return np.unique((suspects if len(suspects) else ranks)[[0, -1]]).tolist()


def _compare_flanking_markers(
    blocks: RigidBlocks, left: int, segmenter: MarkerSegmenter
) -> bool | None:
    """Return whether the markers nearest to a cut on both sides share a locus; None if absent."""
    nearest = []
    for part in (left, left + 1):
        block_layout = blocks.layout.select_rows(blocks.members[blocks.block[part]])
        placed = segmenter.select_majority(
            segmenter.links.locate_concordant_markers(block_layout),
            np.zeros(len(block_layout), np.int64),
        )
        if not len(placed.row):
            return None
        edge = blocks.layout.to_scaffold_position(np.array(part), blocks.layout.end[left])
        distance = np.abs(placed.position - edge)
        nearest.append((placed.hit_index[distance.argmin()], distance.min()))
    (first, first_distance), (second, second_distance) = nearest
    cm_distance = abs(segmenter.locus[first] - segmenter.locus[second])
    same = segmenter.links.markers.chromosome[first] == segmenter.links.markers.chromosome[second]
    return bool(
        same
        and cm_distance
        <= segmenter.tolerance + segmenter.slope * (first_distance + second_distance)
    )
