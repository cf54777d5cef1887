"""Realign the gaps in which an alignment skips many sites as if they were an indel.

The sites may match in reverse, or between two indels that together exceed the aligner's range.
"""

from dataclasses import dataclass, replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import concatenate_ranges
from workbench.core.column_table import ColumnTable
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.chunks import extract_chunks
from workbench.methods.optical.aligner.results import Alignments, merge_alignments
from workbench.methods.optical.assembly.pileup import MIN_INFORMATIVE_SITES
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.imaging import extract_regions
from workbench.methods.optical.regions.intervals import overlaps_any

MIN_PIECE_SCORE = -4.0  # after the penalty for two unaligned ends
GAP_MERGE_PAIRS = 16  # gaps this close are one gap, with chance matches between them
# Twice the distance from a gap's middle to the inversion's.
DIAGONAL_SHIFTS_BP = np.arange(-80e3, 81e3, 5e3)


@dataclass(frozen=True, eq=False)
class _AlignmentGaps(ColumnTable):
    middles: AlignmentAnchors
    query_radius: FloatArray  # bp to either side of the middle
    target_radius: FloatArray
    first_pair: IntArray  # of the pairs that are matched inside the gap
    matched: IntArray


def _find_gaps(alignments: Alignments, queries: SiteMaps, targets: SiteMaps) -> _AlignmentGaps:
    """Return the gaps that skip several sites, and whose middle no other piece covers."""
    rows, original = np.unique(alignments.alignment_indices[alignments.pairs.outlier]), alignments
    alignments = original.select_rows(rows)
    chunks = extract_chunks(alignments, queries, targets)
    chunks = chunks.select_rows(chunks.outlier)
    starts_gap = np.diff(chunks.alignment, prepend=-1) != 0
    starts_gap |= np.diff(chunks.pair, prepend=0) > GAP_MERGE_PAIRS
    first = chunks.pair[starts_gap] - 1
    last = chunks.pair[np.roll(starts_gap, -1)]
    row = chunks.alignment[starts_gap]
    pairs, positions = alignments.pairs, alignments.compute_pair_positions(queries, targets)
    sites = [
        np.abs(values[last] - values[first]) for values in (pairs.query_site, pairs.target_site)
    ]
    middles = [(values[first] + values[last]) / 2 for values in positions]
    query_radius, target_radius = (np.abs(values[last] - values[first]) / 2 for values in positions)
    anchors = AlignmentAnchors(
        alignments.query[row], alignments.target[row], alignments.strand[row], *middles
    )
    middle = queries.origins[anchors.query] + anchors.query_bp
    uncovered = ~overlaps_any(
        middle, middle, *_get_query_ranges(original.select_rows(~original.is_best), queries)
    )
    inner = original.offsets[rows[row]] + first + 1 - alignments.offsets[row]
    gaps = _AlignmentGaps(anchors, query_radius, target_radius, inner, last - first - 1)
    return gaps.select_rows(uncovered & (np.minimum(*sites) >= MIN_INFORMATIVE_SITES))


def _get_query_ranges(alignments: Alignments, queries: SiteMaps) -> tuple[FloatArray, FloatArray]:
    origins = queries.origins[alignments.query]
    return origins + alignments.query_start, origins + alignments.query_end


def realign_gaps_reversed(
    alignments: Alignments, queries: SiteMaps, aligner: Aligner, job: Job
) -> Alignments:
    """Return a new piece for each gap that matches in reverse."""
    gaps = _find_gaps(alignments, queries, aligner.targets)
    anchors = gaps.middles.select_rows(np.arange(len(gaps.matched)).repeat(len(DIAGONAL_SHIFTS_BP)))
    selected, query = np.unique(anchors.query, return_inverse=True)
    shifted = anchors.target_bp + np.resize(DIAGONAL_SHIFTS_BP, len(query))
    anchors = anchors.replace(query=query, strand=-anchors.strand, target_bp=shifted)
    aligner = aligner.with_options(min_score=MIN_PIECE_SCORE)
    pieces = aligner.align_at_anchors(
        queries.strip_metadata().select_maps(selected), anchors, job
    ).remap_queries(selected)
    # Chance matches far along the same diagonal also reach so low a score.
    middle, radius = queries.origins[gaps.middles.query] + gaps.middles.query_bp, gaps.query_radius
    near = overlaps_any(*_get_query_ranges(pieces, queries), middle - radius, middle + radius)
    return pieces.select_rows(
        near
        & ~pieces.is_secondary
        & (pieces.score >= MIN_PIECE_SCORE)
        & (pieces.matched > MIN_INFORMATIVE_SITES)
    )


def realign_gaps_forward(
    alignments: Alignments, queries: SiteMaps, aligner: Aligner, job: Job
) -> Alignments:
    """Replace a gap's pairs by a new piece if the gap, aligned alone, matches more sites there."""
    gaps = _find_gaps(alignments, queries, aligner.targets)
    start = gaps.middles.query_bp - gaps.query_radius + 1
    parts = extract_regions(queries, gaps.middles.query, start, 2 * gaps.query_radius)
    pieces = aligner.align_queries(parts, job)
    piece_gaps = gaps.select_rows(pieces.query)
    distance = np.abs((pieces.target_start + pieces.target_end) / 2 - piece_gaps.middles.target_bp)
    same_strand = (pieces.target == piece_gaps.middles.target) & (
        pieces.strand == piece_gaps.middles.strand
    )
    better = (pieces.matched > piece_gaps.matched + MIN_INFORMATIVE_SITES) & (
        pieces.score > aligner.null_score
    )
    pieces = pieces.select_rows(
        same_strand & (distance < piece_gaps.target_radius) & better & ~pieces.is_secondary
    )

    replaced, start = gaps.select_rows(pieces.query), start[pieces.query]
    query = replaced.middles.query
    before = [
        np.searchsorted(queries.get_sites(index), bp)
        for index, bp in zip(query, start, strict=True)
    ]
    sites = pieces.pairs.query_site + np.array(before, np.int32)[pieces.alignment_indices]
    pieces = replace(
        pieces,
        query=query,
        query_start=start + pieces.query_start,
        query_end=start + pieces.query_end,
        pairs=replace(pieces.pairs, query_site=sites),
    )
    return merge_alignments(
        _drop_pairs(alignments, concatenate_ranges(replaced.first_pair, replaced.matched)), pieces
    )


def _drop_pairs(alignments: Alignments, dropped: IntArray) -> Alignments:
    kept = np.delete(np.arange(len(alignments.alignment_indices)), dropped)
    matched = np.bincount(alignments.alignment_indices[kept], minlength=len(alignments)).astype(
        np.int32
    )
    return replace(alignments, matched=matched, pairs=alignments.pairs.select_rows(kept))
