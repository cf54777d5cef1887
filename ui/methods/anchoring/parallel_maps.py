"""The view of one chromosome's source maps in parallel, with their links to the contigs."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from ui.methods.anchoring.base import create_state_keys, get_anchoring_result, paint_contigs
from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.model import Map
from workbench.methods.anchoring.model.links import EvidenceLinks, ScaffoldLayout
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.methods.anchoring.review.descriptions import format_group_name, format_map_position
from workbench.methods.anchoring.review.link_geometry import (
    Connectors,
    SourceConnectors,
    SourceGroupAxis,
    build_source_connectors,
    classify_rows,
    fit_group_axes,
)

MB = 1e6
STRIP_HEIGHT = 10  # pixels
BAR_HEIGHT = 4  # pixels
TEXT_HEIGHT = 15  # pixels
STUB_FRACTION = 0.4  # of a link's height, for a link to another chromosome
LINK_PITCH = 4  # pixels between the links that are drawn
TICK_PITCH = 90  # least pixels between cM ticks


class ParallelMapsScene(NamedTuple):
    map: Map
    group: int
    rows: IntArray
    layout: ScaffoldLayout
    links: EvidenceLinks
    sources: list[SourceConnectors]  # those with a link here


def build_scene(map: Map, group: int, result: AnchoringResult) -> ParallelMapsScene:
    rows = map.rows(group)
    layout = layouts.extract_layout(map, rows, result.breakpoints)
    linked = [
        entry for entry in build_source_connectors(result.links, layout) if len(entry.connectors)
    ]
    return ParallelMapsScene(map, group, rows, layout, result.links, linked)


class ParallelMapsView(View):
    name, title = "maps-side-by-side", "Maps side by side"
    observed_changes = View.observed_changes | SessionChange.SPAN

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.scene: ParallelMapsScene | None = None
        self.plot = Plot()
        axes = self.add_plot(self.plot, self._paint_maps, self._format_tooltip, self._select_contig)
        axes.hideAxis("left")
        axes.setMouseEnabled(y=False)

    def get_table(self) -> Columns | None:
        if not (scene := self.scene) or not scene.sources:
            return None
        connectors = Connectors.concatenate([entry.connectors for entry in scene.sources])
        links = scene.links
        return {
            "name": scene.map.items[scene.layout.item[connectors.row]],
            "position": connectors.x,
            "map": to_text_array([entry.name for entry in links.sources])[
                links.groups.source[connectors.group]
            ],
            "group": links.groups.name[connectors.group],
            "cM_or_bp": connectors.map_position,
            "marker": connectors.name,
            "agrees": connectors.concordant,
        }

    def refresh_content(self) -> None:
        session, result = self.session, get_anchoring_result(self.session)
        map, group = session.map, session.group
        if group is None:
            self.show_placeholder("No contig is placed, so there is nothing to lay side by side.")
        elif (
            not self.scene or self.scene.map is not map or self.scene.group != group or self.message
        ):
            self.submit_task(lambda _: build_scene(map, group, result), self._show_scene)
        elif SessionChange.SPAN in self.pending_changes:
            self._sync_range()
        self.plot.axes.request_repaint()

    def _show_scene(self, scene: ParallelMapsScene) -> None:
        self.scene, axes, name = scene, self.plot.axes, scene.map.groups[scene.group].name
        axes.set_labels(f"Position in {name} (Mb)", "")
        axes.set_legend(
            [
                *create_state_keys(),
                LegendEntry("link that disagrees", theme.get_colours().bad, "line"),
            ]
        )
        axes.set_default_range(np.array(scene.map.get_extent(scene.group)) / MB, (0, 1), 0.005)
        self._sync_range()

    def _sync_range(self) -> None:
        """Show the range of the contig view, if that is on this group."""
        assert self.scene
        (left, right), (first, last) = (
            self.session.span,
            self.scene.map.get_extent(self.scene.group),
        )
        if right - left > 1 and right > first and left < last:
            self.plot.axes.setXRange(left / MB, right / MB, padding=0)

    def _paint_maps(self, painter: QPainter, frame: PlotFrame) -> None:
        """Paint the maps in pairs, one above and one below each strip of contigs."""
        if not (scene := self.scene):
            return
        frame = frame._replace(left=frame.left * MB, right=frame.right * MB)
        source_count, layout = len(scene.sources), scene.layout
        band_height = (frame.height - STRIP_HEIGHT * max(-(-source_count // 2), 1) - 2) / max(
            source_count, 1
        )
        ends = frame.to_pixel_x(layout.offset), frame.to_pixel_x(layout.offset + layout.lengths)
        visible = (ends[1] >= 0) & (ends[0] <= frame.width)
        states = classify_rows(scene.map, scene.rows)
        selected = np.isin(scene.rows, self.session.rows)
        for pair in range(max(-(-source_count // 2), 1)):
            top = pair * (2 * band_height + STRIP_HEIGHT) + band_height
            for index in range(2 * pair, min(2 * pair + 2, source_count)):
                side = 1 if index % 2 else -1
                band = _MapBand(painter, frame, top + STRIP_HEIGHT * (side > 0), side, band_height)
                band.paint_map(scene.sources[index], scene.links, index, selected)
            corners = (
                ends[0][visible],
                np.array(top),
                ends[1][visible],
                np.array(top + STRIP_HEIGHT),
            )
            paint_contigs(painter, corners, states[visible], selected[visible])

    def _find_row(self, point: QPointF) -> int | None:
        if not self.scene:
            return None
        layout, position = self.scene.layout, point.x() * MB
        inside = np.flatnonzero(
            (layout.offset <= position) & (position <= layout.offset + layout.lengths)
        )
        return int(self.scene.rows[inside[0]]) if len(inside) else None

    def _format_tooltip(self, point: QPointF) -> str:
        if (row := self._find_row(point)) is None or not self.scene:
            return ""
        item = int(self.scene.map.placements.item[row])
        return "\n".join(
            [self.scene.map.items[item], *self.session.analyzer.describe_item(item).values()]
        )

    def _select_contig(self, point: QPointF) -> None:
        if (row := self._find_row(point)) is not None:
            self.session.select_rows([row], reveal=False)


class _MapBand(NamedTuple):
    """The area of one map, from the edge of the contig strip outwards."""

    painter: QPainter
    frame: PlotFrame
    edge: float
    side: int
    height: float

    def to_y(self, distance: float) -> float:
        return self.edge + self.side * distance

    def paint_map(
        self, source_links: SourceConnectors, links: EvidenceLinks, index: int, selected: BoolArray
    ) -> None:
        frame, colours = self.frame, theme.get_colours()
        colour = colours.get_series_colour(2 * index if index < 3 else index)
        connectors = source_links.connectors.clip_to_range(frame.left, frame.right)
        group_axes = sorted(
            fit_group_axes(source_links.source, connectors),
            key=lambda axis: _get_left_end(axis, links),
        )
        far_ends = np.full((2, len(connectors)), np.nan)
        link_height = max(self.height - TEXT_HEIGHT - 2 * BAR_HEIGHT - 3, 4)
        labels = [(2.0, source_links.source.name)]
        for rank, axis in enumerate(group_axes):
            mask = connectors.group == axis.group
            distance = link_height + (BAR_HEIGHT + 1) * (rank % 2)
            far_ends[:, mask] = (
                frame.to_pixel_x(axis.to_x(connectors.map_position[mask])),
                np.full(mask.sum(), self.to_y(distance)),
            )
            extent = np.array([links.groups.low[axis.group], links.groups.high[axis.group]])
            left, right = np.sort(frame.to_pixel_x(axis.to_x(extent)))
            top, bottom = sorted([self.to_y(distance), self.to_y(distance + BAR_HEIGHT)])
            painting.draw_boxes(self.painter, (left, top, right, bottom), colour)
            labels += self._create_labels(axis, links, left, right, labels[0][1])
        self._paint_links(connectors, far_ends, colour, selected[connectors.row], link_height)
        self._paint_destinations(
            connectors.select_rows(selected[connectors.row] & ~connectors.concordant),
            links,
            link_height,
        )
        width = self.painter.fontMetrics().horizontalAdvance
        visible = [(x, text) for x, text in labels[1:] if x + width(text) < frame.width - 4]
        x, names = zip(labels[0], *visible, strict=True)
        painting.draw_labels(
            self.painter, frame, x, np.full(len(x), self.to_y(self.height - TEXT_HEIGHT / 2)), names
        )

    def _paint_destinations(
        self, connectors: Connectors, links: EvidenceLinks, link_height: float
    ) -> None:
        groups, first = np.unique(connectors.group, return_index=True)
        y = np.full(len(first), self.to_y(STUB_FRACTION * link_height + TEXT_HEIGHT / 2))
        names = [
            f"to {format_group_name(links, group)} at {format_map_position(links, group, position)}"
            for group, position in zip(groups, connectors.map_position[first], strict=True)
        ]
        painting.draw_labels(
            self.painter, self.frame, self.frame.to_pixel_x(connectors.x[first]), y, names
        )

    def _create_labels(
        self, axis: SourceGroupAxis, links: EvidenceLinks, left: float, right: float, title: str
    ) -> list[tuple[float, str]]:
        """Return the group's name and, for a linkage group, its cM ticks."""
        frame, name = self.frame, format_group_name(links, axis.group)
        title_width = self.painter.fontMetrics().horizontalAdvance(title) + 16
        labels = [(max(left, title_width), name)] if right > title_width else []
        if links.get_source(axis.group).is_genetic:
            visible = np.clip([left, right], 0, frame.width) / frame.width
            low, high = np.sort(
                (frame.left + visible * (frame.right - frame.left) - axis.origin) / axis.scale
            )
            min_step = (high - low) * TICK_PITCH / max(np.ptp(visible) * frame.width, 1)
            step = painting.round_up_step(max(min_step, 1e-3))
            for cm in np.arange(np.ceil(low / step), high / step) * step:
                labels.append((frame.to_pixel_x(axis.to_x(cm)) - 3, f"| {cm + 0:.6g} cM"))
        return labels

    def _paint_links(
        self,
        connectors: Connectors,
        far_ends: FloatArray,
        colour: str,
        selected: BoolArray,
        link_height: float,
    ) -> None:
        """Paint the links. One to a group that is not on this chromosome is a stub."""
        colours, x = theme.get_colours(), self.frame.to_pixel_x(connectors.x)
        off_screen = np.isnan(far_ends[0]) | (
            np.abs(far_ends[0] - self.frame.width / 2) > 2 * self.frame.width
        )
        far_ends[0, off_screen], far_ends[1, off_screen] = (
            x[off_screen],
            self.to_y(STUB_FRACTION * link_height),
        )
        self.painter.save()
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for mask, shade in (
            (connectors.concordant & ~selected, theme.with_opacity(colour, 0.55)),
            (connectors.concordant & selected, colours.foreground),
            (~connectors.concordant, colours.bad),
        ):
            indices = np.flatnonzero(mask)
            indices = indices[np.diff(x[indices] // LINK_PITCH, prepend=-9) != 0]
            ends = x[indices], self.to_y(1), far_ends[0, indices], far_ends[1, indices]
            painting.draw_lines(self.painter, ends, painting.create_pen(shade))
        self.painter.restore()


def _get_left_end(axis: SourceGroupAxis, links: EvidenceLinks) -> float:
    return float(axis.to_x((links.groups.low if axis.scale > 0 else links.groups.high)[axis.group]))
