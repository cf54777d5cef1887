"""Consensus contigs under construction, and their rearrangement from segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, overload

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray, NumericArray
from workbench.core.arrays import compute_offsets, compute_prefix_sums
from workbench.core.datasets import to_text_array
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.datasets import ReferenceMaps, SiteMaps, get_circular_flags

END_MARGIN_BP = 20.0  # the extent of a linear contig beyond its outermost sites
UNTESTED_SCORE = np.inf  # of a join that has not yet been tested with molecules
_DRAFT_DEFAULTS = {
    "spread": 0,
    "coverage": 1,
    "occurrence": 1,
    "joins": UNTESTED_SCORE,
    "passes": 0,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class ConsensusContigs(ReferenceMaps):
    """Interval i runs from site i to the next; on a circle the last one runs to the first site."""

    site_columns = (*ReferenceMaps.site_columns, "joins", "passes")

    joins: FloatArray  # the log odds that the contig is correct across each interval
    passes: FloatArray  # the rounds that each site has completed since its neighbourhood changed

    @classmethod
    def from_draft(cls, maps: SiteMaps) -> "ConsensusContigs":
        """Convert site maps of any kind to draft contigs."""
        count = len(maps.positions)
        defaults = {
            name: np.full(count, value, np.float32) for name, value in _DRAFT_DEFAULTS.items()
        }
        return cls(**vars(maps.strip_metadata()), circular=get_circular_flags(maps), **defaults)  # type: ignore[arg-type]

    @cached_property
    def map_indices(self) -> IntArray:
        return super().map_indices

    @cached_property
    def bases(self) -> FloatArray:
        """Each contig's origin on a common axis, on which the contigs are far apart."""
        return compute_prefix_sums(2 * self.lengths + 1e7)[:-1]

    @cached_property
    def axis(self) -> FloatArray:
        return self.positions + self.bases[self.map_indices]

    @cached_property
    def is_last(self) -> BoolArray:
        return np.diff(self.map_indices, append=-1) != 0

    @cached_property
    def is_open_end(self) -> BoolArray:
        """The mask of the sites that no interval follows."""
        return self.is_last & ~self.circular[self.map_indices]

    @cached_property
    def sizes(self) -> FloatArray:
        """The size of each interval, in bp."""
        following = self.advance_sites(np.arange(len(self.positions)), 1)
        laps = self.is_last * self.lengths[self.map_indices]
        return np.where(self.is_open_end, 0, self.positions[following] + laps - self.positions)

    def advance_sites(self, site: IntArray, steps: IntArray | int) -> IntArray:
        """Return the site `steps` further on: wrapped on a circle, clamped on a linear contig."""
        owner = self.map_indices[site]
        first, count = self.offsets[owner], self.site_counts[owner]
        local = site - first + steps
        return first + np.where(self.circular[owner], local % count, local.clip(0, count - 1))

    def count_steps(self, site: IntArray, later: IntArray) -> IntArray:
        return (later - site) % self.site_counts[self.map_indices[site]]

    @overload
    def compute_coverage(self, first: IntArray, count: IntArray) -> IntArray: ...

    @overload
    def compute_coverage(
        self, first: IntArray, count: IntArray, weights: FloatArray | None
    ) -> NumericArray: ...

    def compute_coverage(
        self, first: IntArray, count: IntArray, weights: FloatArray | None = None
    ) -> NumericArray:
        """Return for each site the number, or weight, of the runs (`first`, `count`) over it."""
        owner, size = self.map_indices[first], len(self.positions) + 1
        start, end = self.offsets[owner], self.offsets[owner + 1]
        last = first + count.clip(0, end - start)
        wrapped = (last - end).clip(0) * self.circular[owner]
        changes = np.bincount(first, weights, size) - np.bincount(last.clip(max=end), weights, size)
        changes += np.bincount(start, weights, size) - np.bincount(start + wrapped, weights, size)
        return np.cumsum(changes)[:-1]

    def find_preceding_site(self, contig: IntArray, bp: FloatArray) -> IntArray:
        """Return the last site at or before each position, or else the contig's first site."""
        site = np.searchsorted(
            self.axis, self.bases[contig] + self.wrap_positions(contig, bp), "right"
        )
        return (site - 1).clip(self.offsets[contig], self.offsets[contig + 1] - 1)

    def wrap_positions(self, contig: IntArray, bp: FloatArray) -> FloatArray:
        return np.where(self.circular[contig], bp % self.lengths[contig], bp)


class ContigSegment(NamedTuple):
    """The sites `first` to `last`, inclusive, of one contig.

    The last site is also the next segment's first, unless `gap` (in bp) is given.
    """

    source: int
    first: int
    last: int
    flip: bool = False
    gap: float = 0.0


class ContigLayout(NamedTuple):
    segments: Sequence[ContigSegment]
    circular: bool = False  # the last segment connects to the first


def get_identity_layout(contigs: ConsensusContigs, contig: int) -> ContigLayout:
    last = int(contigs.offsets[contig + 1]) - 1
    segment = ContigSegment(contig, 0, last - int(contigs.offsets[contig]))
    if contigs.circular[contig]:
        return ContigLayout([segment._replace(gap=float(contigs.sizes[last]))], circular=True)
    return ContigLayout([segment])


def rearrange_contigs(
    sources: ConsensusContigs, layouts: Sequence[ContigLayout], anchors: AlignmentAnchors
) -> tuple[ConsensusContigs, AlignmentAnchors]:
    """Build new contigs from segments. Anchors follow their sites, or are dropped with them."""
    sites, positions, counts, lengths, transforms = [], [], [], [], []
    for contig, (segments, circular) in enumerate(layouts):
        position, count = END_MARGIN_BP, 0
        for index, segment in enumerate(segments):
            strand = -1 if segment.flip else 1
            segment_sites = sources.offsets[segment.source] + np.arange(
                segment.first, segment.last + 1
            )
            segment_sites = segment_sites[::strand]
            shift = position - strand * sources.positions[segment_sites[0]]
            position = shift + strand * sources.positions[segment_sites[-1]] + segment.gap
            shared = not segment.gap and (circular or index < len(segments) - 1)
            segment_sites = segment_sites[: len(segment_sites) - shared]
            sites.append(segment_sites)
            positions.append(shift + strand * sources.positions[segment_sites])
            transforms.append((contig, strand, shift))
            count += len(segment_sites)
        counts.append(count)
        lengths.append(position + (-END_MARGIN_BP if circular else END_MARGIN_BP))

    source_sites = np.concatenate([np.empty(0, np.int64), *sites])
    transform = np.repeat(
        np.reshape(transforms, (-1, 3)), [len(segment_sites) for segment_sites in sites], axis=0
    )
    columns = {name: getattr(sources, name)[source_sites] for name in _DRAFT_DEFAULTS}
    interval = np.where(transform[:, 1] < 0, sources.advance_sites(source_sites, -1), source_sites)
    columns["joins"] = sources.joins[interval]
    contigs = ConsensusContigs(
        name=sources.name,
        enzyme=sources.enzyme,
        names=to_text_array(np.arange(1, len(layouts) + 1)),
        offsets=compute_offsets(counts),
        positions=np.concatenate([np.empty(0), *positions]),
        lengths=np.array(lengths, np.float64),
        circular=np.array([layout.circular for layout in layouts], bool),
        **columns,
    )
    return contigs, _transfer_anchors(anchors, sources, source_sites, transform)


def _transfer_anchors(
    anchors: AlignmentAnchors,
    sources: ConsensusContigs,
    source_sites: IntArray,
    transform: FloatArray,
) -> AlignmentAnchors:
    new_site = np.full(len(sources.positions), -1)
    new_site[source_sites] = np.arange(len(source_sites))
    site = new_site[sources.find_preceding_site(anchors.target, anchors.target_bp)]
    anchors, (contig, strand, shift) = anchors.select_rows(site >= 0), transform[site[site >= 0]].T
    return anchors.replace(
        target=contig.astype(np.int32),
        strand=(anchors.strand * strand).astype(np.int8),
        target_bp=shift + strand * sources.wrap_positions(anchors.target, anchors.target_bp),
    )


def concatenate_anchors(*parts: AlignmentAnchors) -> AlignmentAnchors:
    return AlignmentAnchors(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


NO_ANCHORS = AlignmentAnchors(
    *(np.empty(0, kind) for kind in (np.int32, np.int32, np.int8, float, float))
)


def concatenate_contigs(*parts: ConsensusContigs) -> ConsensusContigs:
    """Concatenate the sets of contigs, and renumber their names."""
    columns = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in (*ConsensusContigs.site_columns, "lengths", "circular")
    }
    counts = np.concatenate([part.site_counts for part in parts])
    names = to_text_array(np.arange(1, len(counts) + 1))
    return parts[0].replace(names=names, offsets=compute_offsets(counts), **columns)
