"""Molecules aligned to contigs: their chunks, their overhangs, and counts for each site."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import concatenate_ranges
from workbench.core.column_table import ColumnTable
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.results import LEFT, RIGHT, Alignments
from workbench.methods.optical.assembly.contigs import ConsensusContigs
from workbench.methods.optical.datasets import SiteMaps

MIN_INFORMATIVE_SITES = 4  # fewer sites are often missed, or matched, by chance


@dataclass(frozen=True, eq=False)
class PileupChunks(ColumnTable):
    """A chunk runs from one matched pair to the next."""

    pair: IntArray  # the pair at its left end
    site: IntArray  # of that pair
    spanned: IntArray  # the number of contig intervals
    size: FloatArray  # bp in the molecule, corrected for stretch
    contig_size: FloatArray  # bp


class Pileup:
    """Site indices run through all contigs; left and right are those of the contig."""

    def __init__(
        self, alignments: Alignments, molecules: SiteMaps, contigs: ConsensusContigs
    ) -> None:
        self.alignments = alignments
        self.molecules = molecules
        self.contigs = contigs
        self.pair_alignment = alignments.alignment_indices
        self.molecule_bp, self.contig_bp = alignments.compute_pair_positions(molecules, contigs)
        self.site = (
            contigs.offsets[alignments.target][self.pair_alignment] + alignments.pairs.target_site
        )
        self.end_pairs = alignments.end_pairs

    @property
    def end_sites(self) -> tuple[IntArray, IntArray]:
        """The first and the last site that each alignment matches."""
        return self.site[self.end_pairs[LEFT]], self.site[self.end_pairs[RIGHT]]

    @cached_property
    def anchors(self) -> AlignmentAnchors:
        """A point from which each alignment can be recomputed after the contigs change."""
        alignments, middle = self.alignments, self.alignments.middle_pairs
        positions = self.molecule_bp[middle], self.contigs.positions[self.site[middle]]
        return AlignmentAnchors(alignments.query, alignments.target, alignments.strand, *positions)

    def measure_distance(self, pair: IntArray, molecule_bp: FloatArray) -> FloatArray:
        """Return the rightward distance from `pair` to `molecule_bp`, corrected for stretch."""
        scale = (self.alignments.strand / self.alignments.stretch)[self.pair_alignment[pair]]
        return (molecule_bp - self.molecule_bp[pair]) * scale

    def _build_chunks(self, outliers: bool) -> PileupChunks:
        inner = np.diff(self.pair_alignment) == 0
        pair = np.flatnonzero(inner & (self.alignments.pairs.outlier[1:] == outliers))
        site = self.site[pair]
        return PileupChunks(
            pair,
            site,
            self.contigs.count_steps(site, self.site[pair + 1]),
            self.measure_distance(pair, self.molecule_bp[pair + 1]),
            self.contig_bp[pair + 1] - self.contig_bp[pair],
        )

    @cached_property
    def chunks(self) -> PileupChunks:
        return self._build_chunks(outliers=False)

    @cached_property
    def outliers(self) -> PileupChunks:
        """The chunks that contain an insertion or a deletion."""
        return self._build_chunks(outliers=True)

    @cached_property
    def support(self) -> IntArray:
        """The number of molecules that have each site."""
        return np.bincount(self.site, minlength=len(self.contigs.positions))

    @cached_property
    def depth(self) -> IntArray:
        """The number of molecules that have each site or span it."""
        passing = self.chunks.select_rows(self.chunks.spanned > 1)
        skipped = self.contigs.compute_coverage(
            self.contigs.advance_sites(passing.site, 1), passing.spanned - 1
        )
        return self.support + skipped

    @cached_property
    def interval_depth(self) -> IntArray:
        return self.contigs.compute_coverage(self.chunks.site, self.chunks.spanned)

    def find_unmatched_sites(self, chunks: PileupChunks) -> tuple[IntArray, FloatArray]:
        """Return the chunk of each unmatched molecule site, and its fractional position in it."""
        pairs, left, right = self.alignments.pairs, chunks.pair, chunks.pair + 1
        lower = np.where(pairs.query_site[left] < pairs.query_site[right], left, right)
        first = pairs.query_site[lower] + pairs.query_sites[lower]
        counts = pairs.query_site[left + right - lower] - first
        first = first + self.molecules.offsets[self.alignments.query[self.pair_alignment[left]]]
        chunk = np.repeat(np.arange(len(left)), counts)
        positions = self.molecules.positions[concatenate_ranges(first, counts)]
        return chunk, self.measure_distance(left[chunk], positions) / chunks.size[chunk]

    def count_molecule_overhang(self, side: int, pair: IntArray | None = None) -> IntArray:
        """Return each molecule's number of sites beyond `pair`, by default the outermost pair."""
        alignments, pair = self.alignments, self.end_pairs[side] if pair is None else pair
        before = alignments.pairs.query_site[pair]
        after = (
            self.molecules.site_counts[alignments.query]
            - before
            - alignments.pairs.query_sites[pair]
        )
        return np.where((alignments.strand > 0) == (side == RIGHT), after, before)

    def count_contig_overhang(self, side: int, pair: IntArray | None = None) -> IntArray:
        alignments, pair = self.alignments, self.end_pairs[side] if pair is None else pair
        before = alignments.pairs.target_site[pair]
        count = self.contigs.site_counts[alignments.target]
        beyond = count - 1 - before if side == RIGHT else before
        return np.where(self.contigs.circular[alignments.target], count, beyond)

    def find_stops(self, side: int, pair: IntArray | None = None) -> BoolArray:
        """Mark the alignments that end on `side` although molecule and contig both continue."""
        overhangs = self.count_molecule_overhang(side, pair), self.count_contig_overhang(side, pair)
        return np.minimum(*overhangs) >= MIN_INFORMATIVE_SITES
