"""The links between contigs and maps, in one form for every kind of evidence.

A genetic map gives marker hits: single contig positions with a position in cM. A physical map
(optical or clone) gives matches: contig ranges aligned to one of its groups by anchor points. All
log odds are natural logarithms.
"""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray, NumericArray, TextArray
from workbench.core.arrays import compute_offsets, concatenate_ranges
from workbench.core.column_table import ColumnTable
from workbench.core.datasets import to_text_array
from workbench.methods.anchoring.model.record_table import RecordTable

GENETIC = "genetic"  # the kind of evidence that gives marker hits; all others give matches
AGP = "AGP"  # the kind of evidence that is itself a scaffolding, which the other kinds check
CONFIDENT_LOG_ODDS = 3.0  # at which a strand counts as known (95%)
MARKER_LOG_ODDS = 3.9  # -ln of the probability that a marker is misplaced, about 2%
MIN_OVERLAP_TOLERANCE_BP = 30_000  # apparent overlap of two contigs that any physical map allows
HALF_WEIGHT_RADIUS_CM = 5.0  # a marker with this `locus_radius` counts half in a mean of loci
CORRELATED_MARKER_BP = 5000  # markers this close are misplaced together, so they share one weight
MIN_SPAN_BP = 100_000  # a part of a match counts if it is this long, or half of the match


@dataclass(frozen=True)
class SourceMap:
    """A map that is used as evidence."""

    name: str
    kind: str  # an `EvidenceKind.name`
    weight: float = 1.0
    error: float = 0.0  # SD of a position on it: cM for a genetic map, else bp

    @property
    def is_genetic(self) -> bool:
        """Whether it has marker hits in cM, as opposed to matches in bp."""
        return self.kind == GENETIC


@dataclass(frozen=True, eq=False)
class SourceGroups(RecordTable):
    """Linkage groups, consensus maps and clone contigs."""

    source: IntArray
    name: TextArray
    low: FloatArray  # cM, or bp at the scale of the sequence
    high: FloatArray


@dataclass(frozen=True, eq=False)
class MarkerHits(RecordTable):
    """Markers in contigs, sorted by item and bp. Contig positions are 0-based."""

    item: IntArray
    bp: FloatArray
    name: TextArray
    group: IntArray
    cm: FloatArray
    weight: FloatArray  # below 1 where markers are so close that their errors are correlated
    chromosome: IntArray  # with `locus`, the position on the consensus of the genetic maps
    locus: FloatArray
    concordant: BoolArray  # it agrees with the surrounding markers
    locus_radius: FloatArray  # cM within which the other maps put the markers at this `locus`

    @classmethod
    def from_columns(
        cls, item: IntArray, bp: FloatArray, name: TextArray, group: IntArray, cm: FloatArray
    ) -> Self:
        """Create concordant hits of weight 1, with each group as its own chromosome."""
        ones = np.ones(len(item))
        return cls(item, bp.astype(float), name, group, cm, ones, group, cm, ones > 0, 0 * ones)

    def find_resolved(self) -> BoolArray:
        """Return a mask without the markers whose loci are far less certain than the others'."""
        return self.locus_radius <= 3 * HALF_WEIGHT_RADIUS_CM + self.locus_radius.min(
            initial=np.inf
        )

    @property
    def locus_weight(self) -> FloatArray:
        """The weight in a mean of loci, which is low where the marker's map resolves little."""
        return self.weight / (1 + (self.locus_radius / HALF_WEIGHT_RADIUS_CM) ** 2)


@dataclass(frozen=True, eq=False)
class ContigMatches(RecordTable):
    """Contig ranges on physical maps, sorted by item. Those of one source do not overlap."""

    item: IntArray
    group: IntArray
    strand: IntArray
    strand_log_odds: FloatArray
    log_odds: FloatArray  # that the position is correct
    anchor_count: IntArray
    # Log odds that contig and map diverge before the first anchor point, and after the last.
    # Positive where both continue and disagree.
    left_divergence: FloatArray
    right_divergence: FloatArray


@dataclass(frozen=True, eq=False)
class AnchorPoints(RecordTable):
    """Matched coordinates, match by match and ascending in the contig."""

    bp: FloatArray
    map_position: FloatArray  # bp in the match's group


@dataclass(frozen=True, eq=False)
class MisassemblyBreakpoints(RecordTable):
    """Positions where contigs conflict with the maps, sorted by item and position."""

    item: IntArray
    position: IntArray  # bases on its left
    low: IntArray
    high: IntArray
    log_odds: FloatArray


@dataclass(frozen=True, eq=False)
class ScaffoldLayout(RecordTable):
    """Contig segments in order. Only the evidence from `low` to `high` counts for a segment."""

    item: IntArray
    start: IntArray
    end: IntArray
    low: IntArray
    high: IntArray
    strand: IntArray  # 1 or -1
    offset: FloatArray  # of its left edge in the scaffold

    @classmethod
    def from_ranges(cls, item: IntArray, start: IntArray, end: IntArray) -> Self:
        return cls(item, start, end, start, end, np.ones(len(item), np.int8), np.zeros(len(item)))

    @cached_property
    def lengths(self) -> IntArray:
        return self.end - self.start

    def to_scaffold_position(self, rows: IntArray, bp: NumericArray) -> FloatArray:
        inset = np.where(self.strand[rows] < 0, self.end[rows] - bp, bp - self.start[rows])
        return self.offset[rows] + inset

    def assign_offsets(self, gaps: IntArray | float = 0) -> Self:
        """Return the layout with its segments end to end in their order, with a gap before each."""
        return self.replace(offset=(np.cumsum(self.lengths + gaps) - self.lengths).astype(float))


@dataclass(frozen=True, eq=False)
class MatchSpans(RecordTable):
    """The parts of matches that lie in the rows of a layout; `first` <= `last`, in contig bp."""

    row: IntArray
    match: IntArray
    group: IntArray
    strand: IntArray
    first: FloatArray
    last: FloatArray
    map_first: FloatArray
    map_last: FloatArray

    def get_end_positions(self, side: int) -> tuple[FloatArray, FloatArray]:
        """Return the contig and map positions of the low (`side` -1) or high (1) end on the map."""
        is_last = self.strand == side
        bp = np.where(is_last, self.last, self.first)
        return bp, np.where(is_last, self.map_last, self.map_first)

    def sort_by_map_position(self) -> Self:
        return self.select_rows(np.lexsort((self.map_first + self.map_last, self.group)))


@dataclass(frozen=True, eq=False)
class PlacedMarkers(ColumnTable):
    """The marker hits in the rows of a layout."""

    markers: MarkerHits
    hit_index: IntArray  # into `EvidenceLinks.markers`
    row: IntArray
    position: FloatArray


_NO_INTEGERS = np.empty(0, np.int64)
_NO_FLOATS = np.empty(0)
_NO_MARKERS = MarkerHits.from_columns(
    _NO_INTEGERS, _NO_FLOATS, to_text_array([]), _NO_INTEGERS, _NO_FLOATS
)


@dataclass(frozen=True, eq=False)
class EvidenceLinks:
    lengths: IntArray  # of the contigs
    sources: tuple[SourceMap, ...] = ()
    groups: SourceGroups = SourceGroups(_NO_INTEGERS, to_text_array([]), _NO_FLOATS, _NO_FLOATS)
    markers: MarkerHits = _NO_MARKERS
    matches: ContigMatches = ContigMatches(
        _NO_INTEGERS,
        _NO_INTEGERS,
        _NO_INTEGERS,
        _NO_FLOATS,
        _NO_FLOATS,
        _NO_INTEGERS,
        _NO_FLOATS,
        _NO_FLOATS,
    )
    anchors: AnchorPoints = AnchorPoints(_NO_FLOATS, _NO_FLOATS)
    chromosomes: tuple[str, ...] = ()  # their names

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def merge_links(self, other: "EvidenceLinks") -> "EvidenceLinks":
        """Return the links of both, with markers and matches in their sort orders."""
        group_offset = len(self.groups)
        groups = other.groups.replace(source=other.groups.source + len(self.sources))
        markers = MarkerHits.concatenate(
            [self.markers, other.markers.replace(group=other.markers.group + group_offset)]
        )
        added = other.matches.replace(group=other.matches.group + group_offset)
        merged = self.replace(
            sources=self.sources + other.sources,
            groups=SourceGroups.concatenate([self.groups, groups]),
            markers=markers.select_rows(np.lexsort((markers.bp, markers.item))),
            matches=ContigMatches.concatenate([self.matches, added]),
            anchors=AnchorPoints.concatenate([self.anchors, other.anchors]),
        )
        return merged.select_matches(np.lexsort((merged.match_bounds[0], merged.matches.item)))

    def select_matches(self, indices: IntArray) -> Self:
        anchors = concatenate_ranges(
            self.anchor_offsets[indices], self.matches.anchor_count[indices]
        )
        return self.replace(
            matches=self.matches.select_rows(indices), anchors=self.anchors.select_rows(anchors)
        )

    @cached_property
    def weights(self) -> FloatArray:
        """The source's weight, for each group."""
        return np.array([source.weight for source in self.sources])[self.groups.source]

    @cached_property
    def mean_genetic_weight(self) -> float:
        return float(
            np.mean([source.weight for source in self.sources if source.is_genetic] or [1])
        )

    @cached_property
    def errors(self) -> FloatArray:
        return np.array([source.error for source in self.sources])[self.groups.source]

    @cached_property
    def overlap_tolerances(self) -> FloatArray:
        """The bp by which two contigs may appear to overlap, for each physical group."""
        return np.maximum(3 * self.errors, MIN_OVERLAP_TOLERANCE_BP)

    @cached_property
    def precedence(self) -> IntArray:
        """The rank of each group's source: by descending weight, then by ascending error.

        An AGP file is what the maps check, so it ranks after maps of its weight.
        """
        ranks = [
            (-source.weight, source.kind == AGP, source.error, index)
            for index, source in enumerate(self.sources)
        ]
        return np.array([sorted(ranks).index(rank) for rank in ranks])[self.groups.source]

    @cached_property
    def is_agp_object(self) -> BoolArray:
        """A mask of the groups that come from an AGP file."""
        return np.array([source.kind == AGP for source in self.sources], bool)[self.groups.source]

    def get_source(self, group: int) -> SourceMap:
        return self.sources[self.groups.source[group]]

    @cached_property
    def anchor_offsets(self) -> IntArray:
        return compute_offsets(self.matches.anchor_count)

    @cached_property
    def match_bounds(self) -> tuple[FloatArray, FloatArray]:
        """The contig positions of the first and last anchor point of each match."""
        offsets = self.anchor_offsets
        return self.anchors.bp[offsets[:-1]], self.anchors.bp[offsets[1:] - 1]

    @cached_property
    def _anchor_axis(self) -> tuple[FloatArray, FloatArray]:
        """The shift of each match's bp onto one ascending axis, and the anchor points on it."""
        first, last = self.match_bounds
        shift = np.cumsum(last - first + 1) - last
        return shift, self.anchors.bp + np.repeat(shift, self.matches.anchor_count)

    def to_map_position(self, match: IntArray, bp: FloatArray) -> FloatArray:
        """Convert contig bp to map positions; beyond the anchor points, extrapolate at scale 1."""
        if not len(match):
            return _NO_FLOATS
        (first, last), (shift, axis) = self.match_bounds, self._anchor_axis
        clipped = np.clip(bp, first[match], last[match])
        overhang = (bp - clipped) * self.matches.strand[match]
        return np.interp(clipped + shift[match], axis, self.anchors.map_position) + overhang

    def find_spans(self, layout: ScaffoldLayout) -> MatchSpans:
        begin, stop = (
            self.matches.item.searchsorted(layout.item, side) for side in ("left", "right")
        )
        row = np.repeat(np.arange(len(layout)), stop - begin)
        match = concatenate_ranges(begin, stop - begin)
        first, last = (ends[match] for ends in self.match_bounds)
        low, high = np.maximum(first, layout.low[row]), np.minimum(last, layout.high[row])
        kept = high - low >= np.minimum((last - first) / 2, MIN_SPAN_BP)
        row, match, low, high = row[kept], match[kept], low[kept], high[kept]
        return MatchSpans(
            *(row, match, self.matches.group[match], self.matches.strand[match], low, high),
            *(self.to_map_position(match, low), self.to_map_position(match, high)),
        )

    @cached_property
    def origins(self) -> IntArray:
        """The start of each contig on the axis of concatenated contigs."""
        return compute_offsets(self.lengths)

    @cached_property
    def _marker_axis(self) -> FloatArray:
        return self.origins[self.markers.item] + self.markers.bp

    def locate_markers(self, layout: ScaffoldLayout) -> PlacedMarkers:
        origin = self.origins[layout.item]
        begin, stop = (
            self._marker_axis.searchsorted(origin + edge) for edge in (layout.low, layout.high)
        )
        row = np.repeat(np.arange(len(layout)), stop - begin)
        index = concatenate_ranges(begin, stop - begin)
        markers = self.markers.select_rows(index)
        return PlacedMarkers(markers, index, row, layout.to_scaffold_position(row, markers.bp))

    def locate_concordant_markers(self, layout: ScaffoldLayout) -> PlacedMarkers:
        placed = self.locate_markers(layout)
        return placed.select_rows(placed.markers.concordant)

    def create_contig_layout(self) -> ScaffoldLayout:
        return ScaffoldLayout.from_ranges(
            np.arange(len(self.lengths)), np.zeros_like(self.lengths), self.lengths
        )
