"""The linkage group chart: every group as a bar, with its bins and as many names as fit."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from ui.methods.markers.base import NO_GROUP_MESSAGE
from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.figure_style import get_figure_style
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.formatting import format_count
from workbench.maps.model import Map

BAR_OFFSET = 0.14  # fraction of a column's width; the rest holds names
MAX_BAR_WIDTH, MIN_NAME_WIDTH, LINE_HEIGHT = 14, 60, 13  # pixels
MAX_INITIAL_GROUPS, MAX_HIGHLIGHTED_ROWS = 50, 500  # keep the chart legible and fast


class GroupBar(NamedTuple):
    group: int
    rows: IntArray
    bin_offsets: IntArray  # index in `rows` at which each bin starts, and finally their count
    cm: FloatArray  # one per bin


def _build_bars(map: Map) -> tuple[Map, list[GroupBar]]:
    bars = []
    for group, rows in map.get_rows_by_group().items():
        cm, offsets = np.unique(map.placements.start[rows], return_index=True)
        bars.append(GroupBar(group, rows, np.append(offsets, len(rows)), cm))
    return map, bars


class GroupChart(View):
    name, title = "group-chart", "Group chart"
    needs_analyzer = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.bars: list[GroupBar] = []
        self._map: Map | None = None
        self.plot = Plot(y_label="cM")
        axes = self.add_plot(self.plot, self._paint_groups, self._describe_bin, self._select_bin)
        axes.invertY()
        axes.hideAxis("bottom")

    def refresh_content(self) -> None:
        map = self.session.map
        if not map.groups:
            self.show_placeholder(NO_GROUP_MESSAGE)
        elif self.pending_changes & (SessionChange.MAP | SessionChange.EDIT):
            self.submit_task(lambda _: _build_bars(map), self._show_bars)
        else:
            self.plot.axes.request_repaint()

    def _show_bars(self, result: tuple[Map, list[GroupBar]]) -> None:
        same_groups = (
            self._map and self._map.id == result[0].id and len(result[1]) == len(self.bars)
        )
        self._map, self.bars = result
        colours, axes = theme.get_colours(), self.plot.axes
        lengths = [float(np.ptp(bar.cm)) for bar in self.bars]
        keys = [LegendEntry("bin", colours.get_series_colour(0), "line")]
        keys.append(LegendEntry("selected, with its 95% interval", colours.warning))
        title = f"{format_count(len(lengths), 'linkage group')}, {sum(lengths):,.0f} cM"
        axes.set_legend(keys, title)
        if not same_groups:
            longest = max(*(float(bar.cm[-1]) for bar in self.bars), 1)
            axes.set_default_range(
                (0, min(len(lengths), MAX_INITIAL_GROUPS)), (-longest / 8, longest * 1.04), 0
            )
        axes.request_repaint()

    def _paint_groups(self, painter: QPainter, frame: PlotFrame) -> None:
        if not self._map:
            return
        width = frame.to_pixel_x(1) - frame.to_pixel_x(0)
        half_width = min(MAX_BAR_WIDTH, width / 3) / 2
        for column in range(max(int(frame.left), 0), min(int(frame.right) + 1, len(self.bars))):
            bar, x = self.bars[column], frame.to_pixel_x(column + BAR_OFFSET) + half_width / 2
            self._paint_bar(painter, frame, bar, x, half_width)
            self._paint_selection(painter, frame, bar, x, half_width)
            if width * (1 - BAR_OFFSET) > MIN_NAME_WIDTH and get_figure_style().labels:
                self._paint_names(
                    painter, frame, bar, x + half_width, width * 0.92 - 2 * half_width - 12
                )
            name = _elide_text(painter, self._map.groups[bar.group].name, width - 2)
            y = max(frame.to_pixel_y(bar.cm[0]) - 16, 8)
            painting.draw_labels(
                painter, frame, [max(x - half_width - 4, frame.to_pixel_x(column))], [y], [name]
            )

    def _paint_bar(
        self, painter: QPainter, frame: PlotFrame, bar: GroupBar, x: float, half_width: float
    ) -> None:
        colours, y = theme.get_colours(), frame.to_pixel_y(bar.cm)
        is_current = bar.group == self.session.group and get_figure_style().selection
        edge = painting.create_pen(
            colours.foreground if is_current else colours.muted, 2 if is_current else 1
        )
        corners = x - half_width, y[0] - 2, x + half_width, y[-1] + 2
        painting.draw_boxes(painter, corners, colours.background)
        ticks = np.unique(np.rint(y[(y >= 0) & (y <= frame.height)]))
        painting.draw_lines(
            painter,
            (x - half_width, ticks, x + half_width, ticks),
            painting.create_pen(colours.get_series_colour(0)),
        )
        painting.draw_boxes(painter, corners, None, edge)

    def _paint_names(
        self, painter: QPainter, frame: PlotFrame, bar: GroupBar, x: float, max_width: float
    ) -> None:
        assert self._map
        colours, y = theme.get_colours(), frame.to_pixel_y(bar.cm)
        index = int(y.searchsorted(LINE_HEIGHT * 1.5))
        while index < len(y) and y[index] < frame.height - LINE_HEIGHT / 2:
            first = bar.bin_offsets[index]
            (name,) = self._map.names(bar.rows[first : first + 1])
            if painter.fontMetrics().horizontalAdvance(name) > max_width:
                index += 1  # a shortened marker name identifies nothing
                continue
            painting.draw_lines(
                painter, (x, y[index], x + 5, y[index]), painting.create_pen(colours.muted)
            )
            painting.draw_text(painter, x + 7, y[index], name, colours.foreground)
            index = int(y.searchsorted(y[index] + LINE_HEIGHT))

    def _paint_selection(
        self, painter: QPainter, frame: PlotFrame, bar: GroupBar, x: float, half_width: float
    ) -> None:
        assert self._map
        placements, rows = self._map.placements, self.session.rows
        rows = rows[:: len(rows) // MAX_HIGHLIGHTED_ROWS + 1]
        rows = rows[placements.group[rows] == bar.group]
        cm = placements.start[rows]
        low = np.fmin(placements.extra.get("low", placements.start)[rows], cm)
        high = np.fmax(placements.extra.get("high", placements.start)[rows], cm)
        corners = (
            x - half_width - 4,
            frame.to_pixel_y(low) - 1.5,
            x + half_width,
            frame.to_pixel_y(high) + 1.5,
        )
        painting.draw_boxes(painter, corners, theme.get_colours().warning)

    def _find_bin_rows(self, point: QPointF) -> IntArray | None:
        if not 0 <= point.x() < len(self.bars):
            return None
        bar = self.bars[int(point.x())]
        index = int(np.abs(bar.cm - point.y()).argmin())
        return bar.rows[bar.bin_offsets[index] : bar.bin_offsets[index + 1]]

    def _describe_bin(self, point: QPointF) -> str:
        if (rows := self._find_bin_rows(point)) is None or not (map := self._map):
            return ""
        group, cm = map.placements.group[rows[0]], map.placements.start[rows[0]]
        names = ", ".join([*map.names(rows[:5]), *["…"] * (len(rows) > 5)])
        return (
            f"{map.groups[group].name}, {cm:.1f} cM: {format_count(len(rows), 'marker')}\n{names}"
        )

    def _select_bin(self, point: QPointF) -> None:
        if (rows := self._find_bin_rows(point)) is not None:
            self.session.select_rows(rows)


def _elide_text(painter: QPainter, text: str, max_width: float) -> str:
    return painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(max_width))
