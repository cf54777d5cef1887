"""Local haplotypes: the sites that a sample would have if it carried a candidate variant."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray
from workbench.methods.optical.variants import records
from workbench.methods.optical.variants.axis import ReferenceAxis

FLANK_BP = 400e3  # of the reference on either side; few molecules reach further

Interval = tuple[float, float]


class HaplotypeSegment(NamedTuple):
    """A range of the `ReferenceAxis`, or a novel sequence with `novel_sites` from 0 to `high`."""

    low: float
    high: float
    strand: int = 1
    novel_sites: FloatArray | None = None
    # Anchors this far outside the range are tried on its diagonal too.
    anchor_margin: float = 0

    @property
    def length(self) -> float:
        return self.high - self.low

    def get_sites(self, axis: ReferenceAxis) -> FloatArray:
        """Return the sites in bp from the segment's start in the haplotype."""
        if self.novel_sites is not None:
            return self.novel_sites
        sites = axis.get_sites_between(self.low, self.high)
        return sites - self.low if self.strand > 0 else self.high - sites[::-1]


Haplotype = list[HaplotypeSegment]


class VariantHypothesis(NamedTuple):
    kind: str
    subtype: str
    start: float  # the two breakpoints, on the `ReferenceAxis`
    end: float
    size: float
    arms: tuple[int, int]
    haplotype: Haplotype
    # A molecule that spans one of these ranges of the reference cannot carry the variant.
    excluded_ranges: list[Interval]

    @property
    def junctions(self) -> list[Interval]:
        """The haplotype's junctions, in its own coordinates, as empty ranges."""
        ends = np.cumsum([segment.length for segment in self.haplotype])[:-1]
        return [(end, end) for end in ends.tolist()]


class HypothesisFactory:
    def __init__(self, axis: ReferenceAxis) -> None:
        self.axis = axis

    def _create_arm(self, position: float, arm: int, strand: int = 1) -> HaplotypeSegment:
        low, high = np.clip(
            sorted([position, position + arm * FLANK_BP]), *self.axis.get_contig_bounds(position)
        )
        return HaplotypeSegment(low, high, strand)

    def _replace_range(self, start: float, end: float, *segments: HaplotypeSegment) -> Haplotype:
        return [self._create_arm(start, -1), *segments, self._create_arm(end, 1)]

    def create_reference_haplotypes(self, hypothesis: VariantHypothesis) -> list[Haplotype]:
        """Return the reference around the breakpoints, with the haplotype's outer ends."""
        start, end = hypothesis.start, hypothesis.end
        ranges = [(start, end)] if end - start < 2 * FLANK_BP else [(start, start), (end, end)]
        return [
            [HaplotypeSegment(self._create_arm(low, -1).low, self._create_arm(high, 1).high)]
            for low, high in ranges
        ]

    def create_deletion(self, start: float, size: float) -> VariantHypothesis:
        end = start + size
        # If one copy of a repeat is deleted, molecules that aligned to it belong to the other.
        margin, excluded = min(size, FLANK_BP), [(start, start), (end, end)]
        haplotype = [arm._replace(anchor_margin=margin) for arm in self._replace_range(start, end)]
        return VariantHypothesis(
            records.DELETION, "", start, end, size, (0, 0), haplotype, excluded
        )

    def create_insertion(
        self, start: float, end: float, size: float, sites: FloatArray
    ) -> VariantHypothesis:
        """`sites` replace those from `start` to `end`, as fractions of the new length."""
        length = end - start + size
        haplotype = self._replace_range(start, end, HaplotypeSegment(0, length, 1, sites * length))
        excluded = [(start, start), (end, end)]
        return VariantHypothesis(
            records.INSERTION, "", start, end, size, (0, 0), haplotype, excluded
        )

    def create_tandem_duplication(self, start: float, size: float) -> VariantHypothesis:
        end = start + size
        haplotype = [
            HaplotypeSegment(self._create_arm(start, -1).low, end),
            HaplotypeSegment(start, self._create_arm(end, 1).high),
        ]
        return VariantHypothesis(
            records.DUPLICATION,
            records.TANDEM,
            start,
            end,
            size,
            (1, -1),
            haplotype,
            [(start, end)],
        )

    def create_inverted_duplication(self, fold: float, size: float, side: int) -> VariantHypothesis:
        """The reversed copy is inserted at `fold`; its source lies on `side` (-1 is left)."""
        start, end = sorted([fold, fold + side * size])
        haplotype = [
            HaplotypeSegment(self._create_arm(start, -1).low, fold),
            HaplotypeSegment(start, end, -1),
            HaplotypeSegment(fold, self._create_arm(end, 1).high),
        ]
        arms, excluded = (-side, -side), [(fold, fold)]
        return VariantHypothesis(
            records.DUPLICATION, records.INVERTED, start, end, size, arms, haplotype, excluded
        )

    def create_inversion(self, start: float, end: float) -> VariantHypothesis:
        haplotype = self._replace_range(start, end, HaplotypeSegment(start, end, -1))
        excluded = [(start, start), (end, end)]
        return VariantHypothesis(
            records.INVERSION, "", start, end, end - start, (-1, 1), haplotype, excluded
        )

    def create_single_junction(
        self, start: float, end: float, arms: tuple[int, int], is_foldback: bool = False
    ) -> VariantHypothesis:
        """A translocation, or a foldback: an inverted duplication whose other end is unknown."""
        haplotype = [
            self._create_arm(start, arms[0], -arms[0]),
            self._create_arm(end, arms[1], arms[1]),
        ]
        kind = records.DUPLICATION if is_foldback else records.TRANSLOCATION
        excluded = [(start, start), (end, end)]
        return VariantHypothesis(
            kind, records.INVERTED * is_foldback, start, end, 0, arms, haplotype, excluded
        )
