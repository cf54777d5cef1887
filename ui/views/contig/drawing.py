"""Geometry and painting of a group at one zoom level."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QWidget

from ui.views.contig.colouring import ItemColouring
from ui.views.contig.lanes import LABELLED_PITCH, MAX_PITCH, LaneRenderer
from ui.views.contig.layout import GroupLayout
from ui.views.contig.tracks import TrackStrip, create_overview, create_ruler, create_strips
from ui.widgets import legend, painting, theme
from ui.widgets.figure_style import get_figure_style
from ui.widgets.formatting import format_distance, get_physical_unit
from ui.widgets.painting import PlotFrame
from workbench.core.array_types import IntArray
from workbench.core.formatting import format_count
from workbench.maps.model import NO_ROWS
from workbench.plugins.registry import load_method

LABEL_COLUMN_WIDTH, RIGHT_MARGIN, STRIP_GAP = 84, 10, 3  # pixels
MIN_LABELLED_ITEM_WIDTH = 45  # pixels of a typical item; narrower ones do not widen the lanes
NAME_SAMPLE_SIZE = 20  # names that are measured for the width of a label
LABEL_PICK_RADIUS = 3  # pixels
MARGIN_FRACTION = 0.015  # of the group's length, left empty at each end


def format_caption(group_layout: GroupLayout) -> str:
    map = group_layout.map
    group, (left, right) = map.groups[group_layout.group], map.get_extent(group_layout.group)
    size = format_distance(right - left, map.unit)
    unit, scale = get_physical_unit(map)
    if unit != map.unit:
        size += f" ({format_distance((right - left) * scale, unit)})"
    row_count = len(map.rows(group_layout.group))
    hidden_count = row_count - len(group_layout.rows)
    count = format_count(row_count, load_method(map.method).item_noun)
    fields = [count + f" ({hidden_count:,} buried)" * bool(hidden_count), size]
    return ", ".join([*fields, *["circular"] * group.circular, *["checked"] * group.checked])


class ContigDrawing(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.group_layout: GroupLayout | None = None
        self.left = 0.0
        self.right = 1.0
        self.first_lane = 0.0
        self.selected_indices: IntArray = NO_ROWS  # indices into `group_layout`
        self.cursor_position: float | None = None
        self.hidden_strips: set[str] = set()
        self.strips: list[TrackStrip] = []
        self._draw_heading = False  # only figures do; the window shows it beside the controls
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(300, 130)

    def set_group_layout(self, group_layout: GroupLayout, colouring: ItemColouring) -> None:
        self.group_layout = group_layout
        self._colouring = colouring
        self.selected_indices = NO_ROWS
        self.strips = create_strips(group_layout)
        self._overview = create_overview(group_layout)
        self._caption = format_caption(group_layout)
        names = group_layout.map.names(group_layout.rows[:NAME_SAMPLE_SIZE])
        name_width = max(map(self.fontMetrics().horizontalAdvance, names), default=0)
        self._labelled_width = max(name_width + 6, MIN_LABELLED_ITEM_WIDTH)
        self.update()

    def get_full_span(self) -> tuple[float, float]:
        group_layout = self.group_layout
        assert group_layout
        margin = (group_layout.right - group_layout.left) * MARGIN_FRACTION
        return (
            group_layout.left - margin,
            group_layout.right
            + margin
            + group_layout.typical_length * group_layout.has_point_items,
        )

    def _layout_strips(self) -> list[tuple[TrackStrip, QRectF]]:
        assert self.group_layout
        strips = [self._overview, create_ruler(self.group_layout.map, self.right - self.left)]
        if (
            self._draw_heading
            and self.right - self.left >= self.group_layout.right - self.group_layout.left
        ):
            del strips[0]
        strips += [strip for strip in self.strips if strip.label not in self.hidden_strips]
        heading_height = (
            legend.compute_legend_height(self.font(), self.get_plot_width(), *self.get_heading())
            * self._draw_heading
        )
        areas, top = [], float(heading_height + 2)
        for strip in strips:
            areas.append(
                (strip, QRectF(LABEL_COLUMN_WIDTH, top, self.get_plot_width(), strip.height))
            )
            top += strip.height + STRIP_GAP
        return areas

    def get_heading(self) -> tuple[str, list[legend.LegendEntry]]:
        assert self.group_layout
        caption_entry = legend.LegendEntry(self._caption, shape="none")
        map, group = self.group_layout.map, self.group_layout.map.groups[self.group_layout.group]
        if (name := group.name).isdigit():
            name = group.title or f"{load_method(map.method).group_noun.capitalize()} {name}"
        return name, [caption_entry, *self._colouring.get_legend_entries()]

    def get_plot_width(self) -> int:
        return self.width() - LABEL_COLUMN_WIDTH - RIGHT_MARGIN

    def find_strip(self, point: QPointF) -> TrackStrip | None:
        areas = self._layout_strips()
        return next(
            (strip for strip, area in areas if area.top() <= point.y() < area.bottom()), None
        )

    def find_label(self, point: QPointF) -> str:
        """Return the label of a track whose tick or text is at `point`, or ""."""
        strip = self.find_strip(point)
        if not strip or not (track := strip.labels):
            return ""
        position = self.to_map_position(point.x() + LABEL_PICK_RADIUS)
        index = int(track.position.searchsorted(position, "right")) - 1
        if index < 0:
            return ""
        index = int(track.position.searchsorted(track.position[index]))
        name = str(track.value[index])
        width = self.fontMetrics().horizontalAdvance(name) + LABEL_PICK_RADIUS
        return name if self.to_map_position(point.x() - width) <= track.position[index] else ""

    def is_on_overview(self, point: QPointF) -> bool:
        return self.find_strip(point) is self._overview

    def get_ruler_top(self) -> float:
        return self._layout_strips()[1][1].top()

    def get_items_area(self) -> QRectF:
        top = self._layout_strips()[-1][1].bottom() + STRIP_GAP + 1
        return QRectF(
            LABEL_COLUMN_WIDTH, top, self.get_plot_width(), max(self.height() - top - 2, 10)
        )

    def create_lane_renderer(self) -> LaneRenderer:
        """Return a renderer in the coordinates of `get_items_area`."""
        assert self.group_layout
        group_layout, area = self.group_layout, self.get_items_area()
        show_names = (
            group_layout.typical_length / (self.right - self.left) * area.width()
            >= self._labelled_width
        )
        show_names &= get_figure_style().labels
        # The full span shows all lanes.
        show_names &= self.right - self.left < group_layout.right - group_layout.left
        pitch = min(area.height() / group_layout.typical_lane_count, MAX_PITCH)
        pitch = max(int(pitch) if pitch >= 2 else pitch, LABELLED_PITCH if show_names else 0.25)
        visible_lane_count = area.height() / pitch
        first = max(min(self.first_lane, group_layout.lane_count - visible_lane_count), 0)
        frame = PlotFrame(
            self.left, self.right, first, first + visible_lane_count, area.width(), area.height()
        )
        return LaneRenderer(group_layout, frame)

    def to_map_position(self, x: float) -> float:
        return self.left + (x - LABEL_COLUMN_WIDTH) / self.get_plot_width() * (
            self.right - self.left
        )

    def paintEvent(self, event: object) -> None:
        with QPainter(self) as painter:
            self.paint_group(painter)

    def paint_figure(self, painter: QPainter) -> None:
        self._draw_heading = True
        try:
            self.paint_group(painter)
            with _clip_and_translate(
                painter,
                QRectF(LABEL_COLUMN_WIDTH, 0, self.get_plot_width() + RIGHT_MARGIN, self.height()),
            ):
                legend.paint_legend(painter, self.get_plot_width(), *self.get_heading())
        finally:
            self._draw_heading = False

    def paint_group(self, painter: QPainter) -> None:
        colours = theme.get_colours()
        painter.fillRect(self.rect(), QColor(colours.background))
        if not self.group_layout:
            return
        painter.setFont(self.font())
        for strip, area in self._layout_strips():
            name = _shorten_label(strip.label, painter.fontMetrics(), LABEL_COLUMN_WIDTH - 8)
            painting.draw_text(
                painter, LABEL_COLUMN_WIDTH - 6, area.center().y(), name, colours.muted, align=1
            )
            with _clip_and_translate(painter, area):
                strip.draw(
                    painter, PlotFrame(self.left, self.right, 1, 0, area.width(), area.height())
                )
        with _clip_and_translate(painter, self.get_items_area()):
            self.paint_items(painter, self.create_lane_renderer())

    def paint_items(self, painter: QPainter, lanes: LaneRenderer) -> None:
        frame, group_layout = lanes.frame, lanes.group_layout
        if not get_figure_style().selection:
            lanes.draw_items(painter, self._colouring)
            return
        if len(self.selected_indices):
            span = np.array(
                [
                    group_layout.start[self.selected_indices].min(),
                    group_layout.end[self.selected_indices].max(),
                ]
            )
            left, right = frame.to_pixel_x(span)
            painting.draw_boxes(
                painter, (left - 2, 0, right + 2, frame.height), theme.get_colours().highlight
            )
        lanes.draw_items(painter, self._colouring)
        lanes.draw_selection(painter, self.selected_indices)
        lanes.draw_callouts(painter, self.selected_indices)


def _shorten_label(name: str, metrics: QFontMetrics, max_width: int) -> str:
    if metrics.horizontalAdvance(name) > max_width:
        name = name.partition(" ")[0]
    return metrics.elidedText(name, Qt.TextElideMode.ElideRight, max_width)


@contextmanager
def _clip_and_translate(painter: QPainter, area: QRectF) -> Iterator[None]:
    painter.save()
    painter.setClipRect(area)
    painter.translate(area.topLeft())
    yield
    painter.restore()
