"""Align contigs to each other, to find containments, dovetail overlaps and repeats."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.methods.optical.aligner.aligner import EXHAUSTIVE, INDEX, Aligner, AlignerOptions
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.results import (
    LEFT,
    RIGHT,
    SIDES,
    Alignments,
    merge_alignments,
)
from workbench.methods.optical.assembly.contigs import (
    ConsensusContigs,
    ContigLayout,
    ContigSegment,
    get_identity_layout,
)
from workbench.methods.optical.assembly.join_support import BranchPoints, SiteRanges
from workbench.methods.optical.assembly.pileup import MIN_INFORMATIVE_SITES, Pileup
from workbench.methods.optical.noise.imaging import extract_regions
from workbench.methods.optical.noise.model import OpticalNoiseModel

CONFIDENT_MARGIN = 6.0  # above the aligner's chance score
END_INTERVALS = 30  # the length of a contig end, in mean intervals
END_MAX_ALIGNMENTS = 12  # per end; its match with itself takes several
MAX_END_SEARCH_CONTIGS = 1000  # the time is quadratic in this count
STAGE = "Comparing the contigs"


def derive_consensus_noise(noise: OpticalNoiseModel) -> OpticalNoiseModel:
    """Return the noise model for maps that are each the mean of at least a few molecules."""
    return replace(
        noise,
        detected=0.92,
        false_per_100kb=8 / noise.spacing_kb,
        sizing_sd=0.7 * noise.sizing_sd,
        scale=1.0,
        stretch_sd=noise.stretch_sd / 2,
    )


class Dovetail(NamedTuple):
    """Two overlapping contig ends, and a pair of matched sites at which to splice them."""

    score: float
    ends: tuple[tuple[int, int], tuple[int, int]]  # contig, side
    sites: tuple[int, int]  # within their contigs


def _drop_self_alignments(alignments: Alignments) -> Alignments:
    middle = alignments.pairs.select_rows(alignments.middle_pairs)
    is_self = (alignments.query == alignments.target) & (alignments.strand > 0)
    return alignments.select_rows(~(is_self & (middle.query_site == middle.target_site)))


def _align_contig_ends(contig_aligner: Aligner, contigs: ConsensusContigs, job: Job) -> Alignments:
    """Align the ends exhaustively, since the index misses overlaps of a few sites.

    A match must only beat the chance score among the ends, which is low for the ends of one circle.
    """
    noise = contig_aligner.noise
    longest = np.argsort(-contigs.lengths, kind="stable")[:MAX_END_SEARCH_CONTIGS]
    owner = longest[~contigs.circular[longest]]
    first, last = contigs.positions[
        np.stack([contigs.offsets[owner], contigs.offsets[owner + 1] - 1])
    ]
    size = np.minimum(last - first, END_INTERVALS * noise.spacing_kb * 1000)
    has_two_ends = last - first > size
    owner = np.append(owner, owner[has_two_ends])
    start = np.append(first, (last - size)[has_two_ends])
    ends = extract_regions(contigs, owner, start, np.append(size, size[has_two_ends]) + 1)
    aligner = Aligner(
        ends,
        noise,
        AlignerOptions(strategy=EXHAUSTIVE, anchor_count=END_MAX_ALIGNMENTS, weak_anchor_ratio=0),
    )
    alignments = aligner.align_queries(ends, job, STAGE)
    query, target, strand, query_bp, target_bp = AlignmentAnchors.from_alignments(
        alignments.select_rows(alignments.query != alignments.target), ends, ends
    )
    anchors = AlignmentAnchors(
        owner[query], owner[target], strand, start[query] + query_bp, start[target] + target_bp
    )
    alignments = contig_aligner.with_options(min_score=aligner.null_score).align_at_anchors(
        contigs, anchors, job
    )
    return alignments.select_rows(alignments.score >= aligner.null_score)


class ContigOverlaps:
    def __init__(
        self,
        contigs: ConsensusContigs,
        noise: OpticalNoiseModel,
        job: Job,
        include_weak: bool = False,
    ) -> None:
        """With `include_weak`, also keep the overlaps that barely beat the chance score."""
        # In an exhaustive search, a contig's match with itself would mask all others.
        aligner = Aligner(
            contigs, noise, AlignerOptions(strategy=INDEX, anchor_count=6, weak_anchor_ratio=0)
        )
        alignments = aligner.align_queries(contigs, job, STAGE)
        alignments = alignments.select_rows(
            alignments.score >= aligner.null_score + (0 if include_weak else CONFIDENT_MARGIN)
        )
        if include_weak:
            alignments = merge_alignments(alignments, _align_contig_ends(aligner, contigs, job))
        self.alignments = _drop_self_alignments(alignments)
        self.contigs = contigs
        self.null_score = aligner.null_score
        self.pileup = pileup = Pileup(self.alignments, contigs, contigs)
        open_query = ~contigs.circular[self.alignments.query]
        self.query_ends = [
            open_query & (pileup.count_molecule_overhang(side) < MIN_INFORMATIVE_SITES)
            for side in SIDES
        ]
        self.target_ends = [
            pileup.count_contig_overhang(side) < MIN_INFORMATIVE_SITES for side in SIDES
        ]

    def find_repeats(self) -> SiteRanges:
        """Return the ranges that match another locus and diverge from it at both ends."""
        inner = ~np.any([*self.query_ends, *self.target_ends], axis=0)
        first, last = (sites[inner] for sites in self.pileup.end_sites)
        return SiteRanges(first, last)

    def find_branch_points(self) -> BranchPoints:
        alignments = self.alignments
        pileup = self.pileup
        coverage = self.contigs.coverage
        parts = []
        for side in SIDES:
            rows = ~self.query_ends[side] & ~self.target_ends[side]
            reaches_end = (self.query_ends[1 - side] | self.target_ends[1 - side])[rows]
            pair = pileup.end_pairs[side][rows]
            target_site = pileup.site[pair]
            query_site = (
                self.contigs.offsets[alignments.query[rows]] + alignments.pairs.query_site[pair]
            )
            # The search may find a match from one of its two sides only.
            parts.append((target_site, np.full(len(pair), side), coverage[query_site], reaches_end))
            parts.append(
                (
                    query_site,
                    np.where(alignments.strand[rows] > 0, side, 1 - side),
                    coverage[target_site],
                    reaches_end,
                )
            )
        points = BranchPoints(*map(np.concatenate, zip(*parts, strict=True)))
        key = 4 * points.site + 2 * points.side + points.reaches_end
        return points.select_rows(np.unique(key, return_index=True)[1])

    def find_contained(self) -> IntArray:
        """Return the contigs that lie within another; of two equal contigs, the later one."""
        alignments, counts = self.alignments, self.contigs.site_counts
        rank = counts * len(counts) - np.arange(len(counts))
        within = self.query_ends[LEFT] & self.query_ends[RIGHT]
        return np.unique(
            alignments.query[within & (rank[alignments.query] < rank[alignments.target])]
        )

    def find_dovetails(self) -> list[Dovetail]:
        """Return the dovetails, highest score first."""
        alignments, pileup, coverage = self.alignments, self.pileup, self.contigs.coverage
        dovetails = []
        for side in (LEFT, RIGHT):
            for row in np.flatnonzero(self.target_ends[side] & self.query_ends[1 - side]).tolist():
                pairs, query = alignments.get_pairs(row), int(alignments.query[row])
                depths = (
                    coverage[pileup.site[alignments.offsets[row] : alignments.offsets[row + 1]]],
                    coverage[self.contigs.offsets[query] + pairs.query_site],
                )
                splice_pair = np.argmax(np.minimum(*depths))
                query_side = 1 - side if alignments.strand[row] > 0 else side
                ends = (int(alignments.target[row]), side), (query, query_side)
                sites = int(pairs.target_site[splice_pair]), int(pairs.query_site[splice_pair])
                dovetails.append(Dovetail(float(alignments.score[row]), ends, sites))
        return sorted(dovetails, reverse=True)

    def build_merged_layouts(self) -> tuple[list[ContigLayout], IntArray]:
        """Join each end to its best partner. Return the layouts and the splice sites."""
        contigs, consumed = self.contigs, set(self.find_contained().tolist())
        partners: SplicePartners = {}
        for _, (first_end, second_end), sites in self.find_dovetails():
            available = (
                first_end not in partners and second_end not in partners and first_end != second_end
            )
            if available and consumed.isdisjoint([first_end[0], second_end[0]]):
                partners[first_end] = second_end, sites[0]
                partners[second_end] = first_end, sites[1]
                if _has_crossed_splices(partners, first_end[0]) or _has_crossed_splices(
                    partners, second_end[0]
                ):
                    del partners[first_end], partners[second_end]
        starts = [
            (contig, side)
            for contig in range(len(contigs))
            for side in (LEFT, RIGHT)
            if contig not in consumed
        ]
        layouts = []
        for start in sorted(starts, key=lambda end: end in partners):
            if start[0] not in consumed:
                layouts.append(_follow_chain(contigs, partners, start))
                consumed.update(segment.source for segment in layouts[-1].segments)
        splice_sites = [
            contigs.offsets[contig] + site for (contig, _), (_, site) in partners.items()
        ]
        return layouts, np.array(splice_sites, np.int64)


SplicePartners = dict[tuple[int, int], tuple[tuple[int, int], int]]  # end -> (partner, splice site)


def _has_crossed_splices(partners: SplicePartners, contig: int) -> bool:
    left, right = partners.get((contig, LEFT)), partners.get((contig, RIGHT))
    return bool(left and right and left[1] >= right[1])


def _follow_chain(
    contigs: ConsensusContigs, partners: SplicePartners, start: tuple[int, int]
) -> ContigLayout:
    if contigs.circular[start[0]]:
        return get_identity_layout(contigs, start[0])
    segments, (contig, entry) = [], start
    while True:
        first = partners.get((contig, LEFT), (None, 0))[1]
        last = partners.get((contig, RIGHT), (None, int(contigs.site_counts[contig]) - 1))[1]
        segments.append(ContigSegment(contig, first, last, flip=entry == RIGHT))
        following = partners.get((contig, 1 - entry))
        if following is None or following[0] == start:
            return ContigLayout(segments, circular=following is not None)
        contig, entry = following[0]
