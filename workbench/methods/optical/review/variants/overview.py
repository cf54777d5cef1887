"""A whole genome on a circle: its contigs, copy number and variants. Angles are in radians."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.maps.model import Map
from workbench.methods.optical.copy_number.coverage import BinnedCoverage
from workbench.methods.optical.datasets import SiteMaps, get_numeric_ids
from workbench.methods.optical.variants import records
from workbench.methods.optical.variants.records import Variant
from workbench.methods.optical.variants.triage import SequenceNames

GAP_FRACTION = 0.08  # of the circle, shared among the gaps between contigs
MAX_COPY_POINTS, MIN_BINS_PER_POINT = 1200, 4


class GenomeOverview(NamedTuple):
    names: list[str]
    contig_angles: FloatArray  # rows of (start, end), clockwise from the top
    lengths: FloatArray  # bp
    variants: list[Variant]
    variant_angles: FloatArray  # rows of (first flank, second flank)
    copy_angles: FloatArray  # empty if there is no copy number
    measured_copies: FloatArray
    called_copies: FloatArray
    ploidy: int

    def locate_angle(self, angle: float) -> tuple[int, float]:
        """Return the contig and the position in bp at `angle`."""
        contig = max(int(np.searchsorted(self.contig_angles[:, 0], angle)) - 1, 0)
        return contig, float(
            np.interp(angle, self.contig_angles[contig], [0, self.lengths[contig]])
        )


def build_overview(
    variants: Sequence[Variant],
    map: Map,
    reference: SiteMaps | None,
    coverage: BinnedCoverage | None,
) -> GenomeOverview:
    """Without `reference`, each contig ends at its last variant."""
    if reference is None:
        length_by_id = records.measure_reference_extents(variants)
    else:
        length_by_id = dict(
            zip(get_numeric_ids(reference).tolist(), reference.lengths, strict=True)
        )
    lengths = np.array(list(length_by_id.values()))
    scale = 2 * np.pi * (1 - GAP_FRACTION) / lengths.sum()
    gap = 2 * np.pi * GAP_FRACTION / len(lengths)
    starts = np.cumsum(scale * lengths + gap) - scale * lengths - gap / 2
    start_by_id = dict(zip(length_by_id, starts.tolist(), strict=True))
    shown = [
        variant
        for variant in records.drop_rejected(variants, map)
        if variant.kind not in (records.GAINED_SITE, records.LOST_SITE)
        and variant.second.bp >= 0
        and {variant.first.reference, variant.second.reference} <= start_by_id.keys()
    ]
    angles = [
        start_by_id[flank.reference] + scale * flank.bp
        for variant in shown
        for flank in (variant.first, variant.second)
    ]
    names = SequenceNames(reference)
    contig, bp, measured, called = _pool_bins(coverage)
    return GenomeOverview(
        [names.get_name(contig_id) for contig_id in length_by_id],
        np.column_stack([starts, starts + scale * lengths]),
        lengths,
        shown,
        np.reshape(angles, (-1, 2)),
        starts[contig] + scale * bp,
        measured,
        called,
        coverage.ploidy if coverage else 2,
    )


def _pool_bins(
    coverage: BinnedCoverage | None,
) -> tuple[IntArray, FloatArray, FloatArray, FloatArray]:
    """Return each point's contig, its position, and its measured and called copy number."""
    if coverage is None:
        return np.arange(0), np.empty(0), np.empty(0), np.empty(0)
    bins = np.flatnonzero(np.isfinite(coverage.expected))
    bins_per_point = max(len(bins) // MAX_COPY_POINTS, MIN_BINS_PER_POINT)
    contig = coverage.group[bins]
    first = np.flatnonzero(np.diff(bins // bins_per_point + contig, prepend=-1))
    counts = np.diff(first, append=len(bins))
    middles = (coverage.start + coverage.end) / 2
    bp, observed, expected, called = (
        np.add.reduceat(values[bins], first) / counts
        for values in (middles, coverage.observed, coverage.expected, coverage.copy_number)
    )
    return contig[first], bp, coverage.ploidy * observed / expected, called
