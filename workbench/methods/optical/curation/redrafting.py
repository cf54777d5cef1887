"""Rebuild the consensus of a group that the curator has edited.

Edits move rows in rigid blocks, so each block carries its range of the old consensus. Where blocks
overlap, the deeper one is used. That draft is then refined with the group's molecules.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.maps.model import Group, Placements
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.assembly.consensus import (
    compute_site_statistics,
    merge_unresolved_sites,
    refine_consensus,
)
from workbench.methods.optical.assembly.contigs import END_MARGIN_BP, ConsensusContigs
from workbench.methods.optical.assembly.join_support import JoinSupport
from workbench.methods.optical.assembly.molecule_mapper import MoleculeMapper
from workbench.methods.optical.assembly.pileup import MIN_INFORMATIVE_SITES, Pileup
from workbench.methods.optical.datasets import ReferenceMaps

SHIFT_TOLERANCE_BP = 10.0  # rows whose shifts differ by less moved as one block
REFINEMENT_STEPS = 2


class GroupMembers(NamedTuple):
    """A group's rows, and the transform of each since the assembly."""

    item: IntArray
    start: FloatArray
    end: FloatArray
    alignment: IntArray  # the original alignment, or negative
    orientation: IntArray  # -1 if the row has been flipped
    shift: FloatArray  # position x of the old contig is now at shift + orientation * x


def build_members(
    placements: Placements, rows: IntArray, alignment: IntArray, original: Pileup
) -> GroupMembers:
    alignments, start = original.alignments, placements.start[rows]
    orientation = placements.strand[rows] * alignments.strand[alignment]
    shift = start + np.where(
        orientation < 0, alignments.target_end[alignment], -alignments.target_start[alignment]
    )
    size = (alignments.target_end - alignments.target_start)[alignment]
    rigid = np.abs(placements.end[rows] - start - size) < SHIFT_TOLERANCE_BP
    return GroupMembers(
        placements.item[rows],
        start,
        placements.end[rows],
        np.where(rigid, alignment, -1),
        orientation,
        shift,
    )


def _compute_depth(members: GroupMembers, selected: IntArray, positions: FloatArray) -> IntArray:
    started = np.searchsorted(np.sort(members.start[selected]), positions + 1)
    return started - np.searchsorted(np.sort(members.end[selected]), positions - 1)


def _iter_rigid_blocks(
    members: GroupMembers, original: Pileup
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield each block's members, and the positions of the sites that it carries."""
    contigs, aligned = original.contigs, np.flatnonzero(members.alignment >= 0)
    origin = original.alignments.target[members.alignment[aligned]]
    order = np.lexsort((members.shift[aligned], members.orientation[aligned], origin))
    aligned, origin = aligned[order], origin[order]
    differs = (
        np.abs(
            np.diff(
                [origin, members.orientation[aligned], members.shift[aligned] / SHIFT_TOLERANCE_BP]
            )
        )
        >= 1
    )
    for block in np.split(np.arange(len(aligned)), np.flatnonzero(differs.any(axis=0)) + 1):
        if len(block):
            contig, first = origin[block[0]], aligned[block[0]]
            laps = np.arange(1 + contigs.circular[contig]) * contigs.lengths[contig]
            sites = np.add.outer(laps, contigs.get_sites(contig)).ravel()
            yield aligned[block], members.shift[first] + members.orientation[first] * sites


def _merge_block_sites(members: GroupMembers, original: Pileup) -> FloatArray:
    blocks = [
        (block, sites[_compute_depth(members, block, sites) > 0])
        for block, sites in _iter_rigid_blocks(members, original)
    ]
    positions = np.concatenate([np.empty(0), *(sites for _, sites in blocks)])
    source = np.repeat(np.arange(len(blocks)), [len(sites) for _, sites in blocks])
    max_depth, best_block = np.zeros(len(positions)), source.copy()
    for index, (block, _) in enumerate(blocks):
        depth = _compute_depth(members, block, positions)
        best_block[depth > max_depth], max_depth = index, np.maximum(max_depth, depth)
    return np.sort(positions[best_block == source])


def _build_draft(
    members: GroupMembers, group: Group, original: Pileup, mapper: MoleculeMapper
) -> ConsensusContigs:
    sites, length = _merge_block_sites(members, original), members.end.max() + END_MARGIN_BP
    if not len(sites):  # all molecules were unplaced before, so one of them is the draft
        molecule_sites = mapper.molecules.get_sites(members.item[0]) / mapper.noise.scale
        sites = np.append(members.start[0], members.start[0] + molecule_sites)[
            bool(len(molecule_sites)) :
        ]
        length = max(length, sites[-1] + END_MARGIN_BP)
    if group.circular and group.length:
        sites, length = np.sort(sites % group.length), group.length
    maps = ReferenceMaps.from_sites([sites], [length], circular=np.array([group.circular]))
    return merge_unresolved_sites(ConsensusContigs.from_draft(maps), mapper.noise)


def _build_anchors(members: GroupMembers, original: Pileup) -> AlignmentAnchors:
    aligned = members.alignment >= 0
    anchors = original.anchors.select_rows(members.alignment[aligned])
    orientation = members.orientation[aligned]
    middle = original.alignments.middle_pairs[members.alignment[aligned]]
    return anchors.replace(
        target=np.zeros(len(orientation), np.int32),
        strand=anchors.strand * orientation,
        target_bp=members.shift[aligned] + orientation * original.contig_bp[middle],
    )


def _align_members(
    contig: ConsensusContigs,
    anchors: AlignmentAnchors,
    members: GroupMembers,
    mapper: MoleculeMapper,
) -> Pileup:
    """Return the pileup. A manually placed molecule counts if it aligns near its placement."""
    alignments = mapper.realign_molecules(contig, anchors)
    searched = mapper.search_molecules(contig, np.setdiff1d(members.item, alignments.query))
    pileup = mapper.build_pileup(contig, alignments, searched)
    return mapper.build_pileup(
        contig, pileup.alignments.select_rows(find_member_rows(pileup, members) >= 0)
    )


def find_member_rows(pileup: Pileup, members: GroupMembers) -> IntArray:
    """Return for each alignment the row of its molecule that it overlaps most, or -1."""
    alignments, order = pileup.alignments, np.argsort(members.item, kind="stable")
    first, last = np.searchsorted(members.item[order], [alignments.query, alignments.query + 1])
    best, best_overlap = np.full(len(alignments), -1), np.zeros(len(alignments))
    laps = np.array([[-1], [0], [1]]) * pileup.contigs.lengths[0] * pileup.contigs.circular[0]
    for rank in range(int((last - first).max(initial=0))):
        row = order[np.minimum(first + rank, last - 1)]
        ends = np.minimum(members.end[row], alignments.target_end + laps)
        overlap = (ends - np.maximum(members.start[row], alignments.target_start + laps)).max(
            axis=0
        )
        best = np.where(overlap > best_overlap, row, best)
        best_overlap = np.maximum(overlap, best_overlap)
    return best


def _trim_contig(contig: ConsensusContigs, min_depth: int) -> ConsensusContigs:
    """Trim shallow ends. Coordinates are kept, so the part before the first site becomes a gap."""
    if contig.circular[0]:
        return contig
    deep = np.flatnonzero(contig.coverage >= min_depth)
    if len(deep) >= MIN_INFORMATIVE_SITES:
        sites = np.arange(len(contig.positions))
        contig = contig.select_sites((sites >= deep[0]) & (sites <= deep[-1]))
    gaps = np.array([[0, 0, max(contig.positions[0] - END_MARGIN_BP, 0)]], np.int64)
    return contig.replace(lengths=contig.positions[-1:] + END_MARGIN_BP, gaps=gaps)


def rebuild_consensus(
    members: GroupMembers, group: Group, original: Pileup, mapper: MoleculeMapper, min_depth: int
) -> Pileup:
    noise, anchors = mapper.noise, _build_anchors(members, original)
    contig = _trim_contig(_build_draft(members, group, original, mapper), min_depth)
    mapper = replace(mapper, margins=np.zeros_like(mapper.margins))
    for _ in range(REFINEMENT_STEPS):
        pileup = _align_members(contig, anchors, members, mapper)
        if not len(pileup.alignments):
            break
        refinement = refine_consensus(
            pileup, noise, np.ones(len(contig.positions), bool), contig.joins
        )
        contig, anchors = refinement.contigs, refinement.map_anchors(pileup.anchors)
    pileup = _align_members(_trim_contig(contig, min_depth), anchors, members, mapper)
    joins = JoinSupport(pileup, noise).score_joins(np.ones(len(pileup.contigs.positions), bool))
    return mapper.build_pileup(
        compute_site_statistics(pileup, noise).replace(joins=joins), pileup.alignments
    )
