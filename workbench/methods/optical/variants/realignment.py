"""Align the molecules of a locus to local haplotypes, from anchors on their collinear runs."""

from collections.abc import Sequence

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import compute_offsets, compute_prefix_sums, concatenate_ranges
from workbench.methods.optical.aligner.aligner import Aligner, AlignerOptions
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.variants.evidence import VariantEvidence
from workbench.methods.optical.variants.haplotypes import Haplotype, Interval
from workbench.methods.optical.variants.paths import CollinearRuns, MatchedSitePath

ANCHOR_RADIUS_BP = 200e3  # a run's anchor is the middle of its part this close to a breakpoint
FLANK_SITES = 3  # matched on each side of a range, for a molecule to span it
BEST_ONLY = AlignerOptions(min_score=np.inf)
UNFILTERED = AlignerOptions(min_score=-np.inf)


class LocalAlignments:
    """The best alignment of each of some molecules to a set of haplotypes."""

    def __init__(self, alignments: Alignments, molecules: SiteMaps, targets: SiteMaps) -> None:
        self.alignments = alignments
        self.scores = alignments.get_best_scores(len(molecules)).clip(0)
        self.query_bp, target_bp = alignments.compute_pair_positions(molecules, targets)
        self._target_bp = target_bp + targets.origins[alignments.target].repeat(alignments.matched)
        self._origins = targets.origins

    def locate_interval(self, target: int, interval: Interval) -> FloatArray:
        """Return the position of the middle of `interval` in each molecule.

        It is NaN unless the molecule spans `interval` and `FLANK_SITES` beyond, without an indel.
        """
        alignments, positions = self.alignments, np.full(len(self.scores), np.nan)
        low, high = self._origins[target] + np.array(interval)
        starts, stops = alignments.offsets[:-1], alignments.offsets[1:]
        before = np.diff(compute_prefix_sums(self._target_bp < low)[alignments.offsets])
        after = np.diff(compute_prefix_sums(self._target_bp > high)[alignments.offsets])
        rows = np.flatnonzero(np.minimum(before, after) >= FLANK_SITES)
        left, right = (starts + before)[rows] - 1, (stops - after)[rows]
        outlier_counts = compute_prefix_sums(alignments.pairs.outlier)
        has_indel = outlier_counts[right + FLANK_SITES] > outlier_counts[left - FLANK_SITES + 2]
        middles = (self.query_bp[left] + self.query_bp[right]) / 2
        positions[alignments.query[rows]] = np.where(has_indel, np.nan, middles)
        return positions

    def list_matched_chunks(
        self, mask: BoolArray, interval: Interval
    ) -> tuple[IntArray, FloatArray]:
        """Return the molecule and its two ends of each chunk that has no indel.

        Only the molecules of `mask` count, and only within `interval` of the first haplotype.
        """
        alignments, row = self.alignments, self.alignments.alignment_indices
        is_chunk = (np.diff(row) == 0) & ~alignments.pairs.outlier[1:]
        is_chunk &= (self._target_bp[1:] > interval[0]) & (self._target_bp[:-1] < interval[1])
        first = np.flatnonzero(is_chunk & mask[alignments.query[row[1:]]])
        ends = np.sort([self.query_bp[first], self.query_bp[first + 1]], axis=0)
        return alignments.query[row[first]], ends


class LocusRealigner:
    """Holds the molecules with a run near a breakpoint, optionally only those in `selected`."""

    def __init__(
        self,
        evidence: VariantEvidence,
        breakpoints: Sequence[float],
        selected: IntArray | None = None,
    ) -> None:
        self._axis = evidence.axis
        self._noise = evidence.noise
        runs, tolerance = evidence.runs, evidence.tolerance_bp
        points = [_find_anchor_points(runs, position, tolerance) for position in breakpoints]
        run, point = np.concatenate(points, axis=1)
        anchors = runs.path.select_rows(point[np.unique(run, return_index=True)[1]])
        self._anchors: MatchedSitePath = (
            anchors if selected is None else anchors.select_rows(np.isin(anchors.owner, selected))
        )
        self.indices, self._query = np.unique(self._anchors.owner, return_inverse=True)
        self._molecules = evidence.molecules.select_maps(self.indices)

    def align_best(self, haplotypes: Sequence[Haplotype]) -> LocalAlignments:
        alignments, targets = self._align_molecules(haplotypes, BEST_ONLY)
        return LocalAlignments(alignments, self._molecules, targets)

    def compute_scores(self, haplotypes: Sequence[Haplotype]) -> FloatArray:
        """Return the score of each molecule (rows) on each haplotype (columns)."""
        alignments, _ = self._align_molecules(haplotypes, UNFILTERED)
        scores = np.zeros((len(self.indices), len(haplotypes)))
        np.maximum.at(scores, (alignments.query, alignments.target), alignments.score)
        return scores

    def _align_molecules(
        self, haplotypes: Sequence[Haplotype], options: AlignerOptions
    ) -> tuple[Alignments, SiteMaps]:
        site_lists, lengths, anchor_columns = [], [], []
        for target, haplotype in enumerate(haplotypes):
            starts = compute_prefix_sums([segment.length for segment in haplotype])
            parts = []
            for segment, start in zip(haplotype, starts.tolist(), strict=False):
                parts.append(start + segment.get_sites(self._axis))
                offset = self._anchors.reference_bp - segment.low
                margin = segment.anchor_margin
                rows = np.flatnonzero((offset >= -margin) & (offset < segment.length + margin))
                offset = offset[rows] if segment.strand > 0 else segment.length - offset[rows]
                strand = self._anchors.direction[rows] * segment.strand
                columns = self._query[rows], np.full(len(rows), target), strand
                anchor_columns.append((*columns, self._anchors.bp[rows], start + offset))
            site_lists.append(np.concatenate(parts))
            lengths.append(starts[-1])
        targets = SiteMaps.from_sites(site_lists, lengths)
        anchors = AlignmentAnchors(*map(np.concatenate, zip(*anchor_columns, strict=True)))
        aligner = Aligner(targets, self._noise, options)
        return aligner.align_at_anchors(self._molecules, anchors, Job(1)), targets


def _find_anchor_points(runs: CollinearRuns, position: float, tolerance_bp: float) -> IntArray:
    """Return two rows: each run within `tolerance_bp` of `position`, and its anchor's index."""
    nearby = runs.find_overlapping(position - tolerance_bp, position + tolerance_bp)
    counts = runs.last[nearby] - runs.first[nearby] + 1
    points = concatenate_ranges(runs.first[nearby], counts)
    is_near = np.abs(runs.path.reference_bp[points] - position) < ANCHOR_RADIUS_BP
    bounds = compute_prefix_sums(is_near)[compute_offsets(counts)]
    has_point = np.diff(bounds) > 0
    middles = ((bounds[:-1] + bounds[1:]) // 2)[has_point]
    return np.array([nearby[has_point], points[is_near][middles]], np.int64)
