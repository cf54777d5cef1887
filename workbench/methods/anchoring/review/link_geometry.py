"""The geometry of the links between a layout and its source maps, for drawing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray, TextArray
from workbench.core.arrays import concatenate_ranges
from workbench.core.datasets import to_text_array
from workbench.maps.model import Map
from workbench.methods.anchoring.model.links import (
    EvidenceLinks,
    ScaffoldLayout,
    SourceMap,
)
from workbench.methods.anchoring.model.record_table import RecordTable
from workbench.methods.anchoring.model.statistics import (
    estimate_direction,
    iter_groups,
)
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult

ORIENTED, UNKNOWN, IN_CONFLICT = range(3)


@dataclass(frozen=True, eq=False)
class Connectors(RecordTable):
    """Marker hits and anchor points together, sorted by `x`."""

    x: FloatArray  # in the layout
    row: IntArray  # of the layout
    group: IntArray
    map_position: FloatArray  # cM or bp
    direction: IntArray  # 1 if the group runs in the layout's direction here, else -1
    concordant: BoolArray  # it supports the row's position
    name: TextArray  # a marker's

    def clip_to_range(self, left: float, right: float) -> "Connectors":
        return self.select_rows(slice(*self.x.searchsorted([left, right])))


class SourceConnectors(NamedTuple):
    source: SourceMap
    connectors: Connectors


def build_source_connectors(links: EvidenceLinks, layout: ScaffoldLayout) -> list[SourceConnectors]:
    """Return the connectors of each source map, even if it has none here."""
    unrestricted = layout.replace(low=layout.start, high=layout.end)
    connectors = Connectors.concatenate(
        [
            _build_marker_connectors(links, layout, unrestricted),
            _build_anchor_connectors(links, layout, unrestricted),
        ]
    )
    connectors = connectors.select_rows(np.argsort(connectors.x, kind="stable"))
    source_index = links.groups.source[connectors.group]
    return [
        SourceConnectors(source, connectors.select_rows(source_index == n))
        for n, source in enumerate(links.sources)
    ]


def _is_in_evidence_range(layout: ScaffoldLayout, row: IntArray, bp: FloatArray) -> BoolArray:
    return (bp >= layout.low[row]) & (bp < layout.high[row])


def _build_marker_connectors(
    links: EvidenceLinks, layout: ScaffoldLayout, unrestricted: ScaffoldLayout
) -> Connectors:
    markers, _, row, x = links.locate_markers(unrestricted)
    concordant = markers.concordant & _is_in_evidence_range(layout, row, markers.bp)
    direction = np.ones(len(x), np.int64)
    for _, indices in iter_groups(markers.group):
        direction[indices] = estimate_direction(
            x[indices][concordant[indices]], markers.cm[indices][concordant[indices]]
        )
    return Connectors(x, row, markers.group, markers.cm, direction, concordant, markers.name)


def _build_anchor_connectors(
    links: EvidenceLinks, layout: ScaffoldLayout, unrestricted: ScaffoldLayout
) -> Connectors:
    spans = links.find_spans(unrestricted)
    counts = links.matches.anchor_count[spans.match]
    anchors = links.anchors.select_rows(
        concatenate_ranges(links.anchor_offsets[spans.match], counts)
    )
    spans = spans.select_rows(np.repeat(np.arange(len(spans)), counts))
    connectors = Connectors(
        layout.to_scaffold_position(spans.row, anchors.bp),
        spans.row,
        spans.group,
        anchors.map_position,
        spans.strand * layout.strand[spans.row],
        _is_in_evidence_range(layout, spans.row, anchors.bp),
        to_text_array([""] * len(anchors)),
    )
    return connectors.select_rows((anchors.bp >= spans.first) & (anchors.bp <= spans.last))


class SourceGroupAxis(NamedTuple):
    """The transform of one source group onto the layout: x = origin + scale * position."""

    group: int
    origin: float
    scale: float

    def to_x(self, map_position: FloatArray) -> FloatArray:
        return self.origin + self.scale * map_position


def fit_group_axes(source: SourceMap, connectors: Connectors) -> list[SourceGroupAxis]:
    """Return the axes. A physical group keeps its scale; a linkage group spans its markers."""
    axes, connectors = [], connectors.select_rows(connectors.concordant)
    for group, rows in iter_groups(connectors.group):
        group_connectors = connectors.select_rows(rows)
        direction = -1 if group_connectors.direction.sum() < 0 else 1
        if source.is_genetic:
            scale = (
                direction
                * max(float(np.ptp(group_connectors.x)), 1)
                / max(float(np.ptp(group_connectors.map_position)), 4 * source.error)
            )
            middle = (group_connectors.x[0] + group_connectors.x[-1]) / 2 - scale * (
                group_connectors.map_position.min() + group_connectors.map_position.max()
            ) / 2
            axes.append(SourceGroupAxis(group, middle, scale))
        else:
            axes.append(
                SourceGroupAxis(
                    group,
                    float(
                        np.median(group_connectors.x - direction * group_connectors.map_position)
                    ),
                    direction,
                )
            )
    return axes


def classify_rows(map: Map, rows: IntArray) -> IntArray:
    placements = map.placements
    unknown = np.where(placements.strand[rows] == 0, UNKNOWN, ORIENTED)
    return np.where(placements.flaw[rows] == layouts.CONFLICT, IN_CONFLICT, unknown)


class ContigEvidence(NamedTuple):
    """The evidence for one placement, in the contig's own coordinates."""

    row: int
    name: str
    start: int
    end: int
    sources: list[SourceConnectors]
    breakpoints: IntArray  # rows of position, low and high


def collect_contig_evidence(map: Map, result: AnchoringResult, row: int) -> ContigEvidence:
    layout = layouts.extract_layout(map, np.array([row]), result.breakpoints)
    layout = layout.replace(strand=np.ones(1, np.int64), offset=layout.start.astype(float))
    unresolved = [
        indices for _, indices in layouts.find_unresolved_breakpoints(layout, result.breakpoints)
    ]
    breakpoints = result.breakpoints.select_rows(unresolved[0] if unresolved else slice(0))
    return ContigEvidence(
        row,
        map.names(np.array([row]))[0],
        int(layout.start[0]),
        int(layout.end[0]),
        build_source_connectors(result.links, layout),
        np.column_stack([breakpoints.position, breakpoints.low, breakpoints.high]),
    )
