"""Diagnostics of an anchored map."""

import numpy as np

from workbench.core.array_types import FloatArray
from workbench.core.charts import Chart, Series
from workbench.maps.model import UNPLACED, Map
from workbench.methods.anchoring.model.statistics import iter_groups
from workbench.methods.anchoring.ordering.spacing import UNKNOWN_GAP_BP
from workbench.methods.anchoring.ordering.support import LayoutSupport
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult

HISTOGRAM_BINS = 24
MAX_CHROMOSOME_CHARTS = 60


def build_charts(
    map: Map, result: AnchoringResult, supports: dict[int, LayoutSupport]
) -> list[Chart]:
    anchored_groups = [
        key for key, anchored in result.find_anchored_groups(map).items() if anchored
    ]
    gaps = np.concatenate([[], *(support.spacing.gaps for support in supports.values())])
    return [
        *(
            _build_marey_chart(map.groups[key].name, supports[key], result)
            for key in anchored_groups[:MAX_CHROMOSOME_CHARTS]
        ),
        _build_length_chart(map, result),
        *([_build_gap_chart(gaps[gaps > UNKNOWN_GAP_BP])] if (gaps > UNKNOWN_GAP_BP).any() else []),
    ]


def _build_marey_chart(name: str, support: LayoutSupport, result: AnchoringResult) -> Chart:
    links = result.links
    placed = links.locate_concordant_markers(support.layout)
    series = tuple(
        Series(
            links.sources[source].name,
            placed.position[indices] / 1e6,
            placed.markers.cm[indices],
            "points",
            placed.markers.item[indices],
        )
        for source, indices in iter_groups(links.groups.source[placed.markers.group])
    )
    caption = (
        "Each map should rise or fall steadily. It is flat where there is no recombination, and "
        "there markers cannot order contigs."
    )
    return Chart(f"Markers on {name}", f"Position in {name} (Mb)", "cM", series, caption)


def _compute_bin_edges(kb: FloatArray) -> FloatArray:
    return np.geomspace(kb.min() * 0.99, kb.max() * 1.01, HISTOGRAM_BINS + 1)


def _build_length_chart(map: Map, result: AnchoringResult) -> Chart:
    rows = layouts.list_live_rows(map)
    kb = layouts.extract_layout(map, rows, result.breakpoints).lengths / 1000
    placed, edges = map.placements.group[rows] != UNPLACED, _compute_bin_edges(kb)
    subsets = {
        "all": kb,
        "placed": kb[placed],
        "oriented": kb[placed & (map.placements.strand[rows] != 0)],
    }
    series = tuple(Series(k, edges, np.histogram(v, edges)[0], "bars") for k, v in subsets.items())
    caption = "Short contigs have few markers and sites, so they are the ones left over."
    return Chart("Contigs by length", "Length (kb)", "Contigs", series, caption, log_x=True)


def _build_gap_chart(sizes: FloatArray) -> Chart:
    edges = _compute_bin_edges(sizes / 1000)
    series = (Series("gaps", edges, np.histogram(sizes / 1000, edges)[0], "bars"),)
    caption = "As optical and clone maps measure them. A wide one may belong to an unplaced contig."
    return Chart("Measured gaps", "Size (kb)", "Gaps", series, caption, log_x=True)
