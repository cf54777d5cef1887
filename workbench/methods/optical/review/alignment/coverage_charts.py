"""Charts of molecule counts and copy number on one axis in Mb, with contigs concatenated."""

import math
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.arrays import compute_prefix_sums
from workbench.core.charts import Chart, Series
from workbench.methods.optical.copy_number.coverage import BinnedCoverage
from workbench.methods.optical.datasets import SiteMaps, format_contig_title, get_sequence_names

# Pooling bins reduces the scatter and the drawing time.
MAX_POINT_COUNT, MIN_BINS_PER_POINT = 3000, 4
MAX_BORDER_COUNT = 60  # more contig borders would hide the data


class CoverageCharts(NamedTuple):
    counts: Chart
    copies: Chart
    groups: IntArray
    names: TextArray
    bounds: FloatArray  # of the groups on the axis
    window_bp: float  # the length that one point represents


def create_coverage_charts(
    coverage: BinnedCoverage, reference: SiteMaps, group: int | None
) -> CoverageCharts:
    """Return the charts of contig `group`, or of all contigs if it is None."""
    groups = np.arange(len(reference)) if group is None else np.array([group])
    bounds = compute_prefix_sums(reference.lengths[groups]) / 1e6
    bins = np.arange(len(coverage.group))[
        slice(None) if group is None else coverage.get_bins(group)
    ]
    origin = bounds[coverage.group[bins] - groups[0]]
    start, end = origin + coverage.start[bins] / 1e6, origin + coverage.end[bins] / 1e6
    bins_per_point = max(math.ceil(len(bins) / MAX_POINT_COUNT), MIN_BINS_PER_POINT)
    point = np.cumsum((bins - coverage.offsets[coverage.group[bins]]) % bins_per_point == 0) - 1
    is_known = np.isfinite(coverage.expected[bins])
    validity = np.where(np.bincount(point, is_known) > bins_per_point / 2, 1, np.nan)
    x = np.bincount(point, start + end) / np.bincount(point) / 2
    width, observed, expected = (
        np.bincount(point, np.where(is_known, values, 0)) * validity
        for values in (end - start, coverage.observed[bins], coverage.expected[bins])
    )
    edges = np.column_stack([start, end]).ravel()
    borders = Series.create_marker_lines(
        "", bounds[1:-1] if len(groups) <= MAX_BORDER_COUNT else bounds[:0]
    )
    # Extends the axes to 0 and to both ends.
    span = Series("", bounds[[0, -1]], np.array([0, np.nan]))
    counts = (
        Series("molecules in each Mb", x, observed / width, "points"),
        Series("expected, from the chance of aligning", x, expected / width),
    )
    copies = (
        Series(
            "found over expected, as copies", x, coverage.ploidy * observed / expected, "points"
        ),
        Series("copy number", edges, np.repeat(coverage.copy_number[bins], 2)),
    )
    names = get_sequence_names(reference)[groups]
    label = (
        "Position (Mb)" if len(groups) > 1 else f"Position on {format_contig_title(names[0])} (Mb)"
    )
    return CoverageCharts(
        Chart("", label, "Molecules", (*counts, borders, span)),
        Chart("", label, "Copies", (*copies, borders, span)),
        groups,
        names,
        bounds,
        bins_per_point * float((coverage.end - coverage.start).max()),
    )
