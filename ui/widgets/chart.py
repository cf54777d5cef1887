"""Widgets that draw a `Chart`."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QVBoxLayout, QWidget

from ui.widgets import painting, theme
from ui.widgets.controls import create_label
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Axes, Plot
from workbench.core.array_types import FloatArray, IntArray, NumericArray
from workbench.core.charts import Chart, Series

PICK_RADIUS = 8  # pixels within which a click hits a point
LEGEND_SHAPES = {
    "line": "line",
    "dashed": "dashed",
    "points": "dot",
    "bars": "box",
    "mark": "dashed",
}


class ChartPlot(Plot):
    item_clicked = Signal(int)

    def __init__(self, chart: Chart | None = None) -> None:
        super().__init__()
        self._series: list[Series] = []
        self.axes.clicked.connect(self._on_clicked)
        if chart:
            self.show_chart(chart)

    def show_chart(self, chart: Chart) -> None:
        self._series = draw_chart(self.axes, chart)

    def highlight_items(self, items: IntArray) -> None:
        marked = [
            (curve.x[mask], curve.y[mask])
            for curve in self._series
            if curve.items is not None and (mask := np.isin(curve.items, items)).any()
        ]

        def paint_highlighted(painter: QPainter, frame: PlotFrame) -> None:
            _paint_series(self._series, self.axes.getAxis("left").logMode, painter, frame)
            for x, y in marked:
                painting.draw_selected_dots(
                    painter, frame, frame.to_pixel_x(x), frame.to_pixel_y(y)
                )

        self.axes.set_paint_callback(paint_highlighted)

    def _on_clicked(self, point: QPointF) -> None:
        frame = self.axes.get_frame()
        hits = [
            (hit[0], int(curve.items[hit[1]]))
            for curve in self._series
            if curve.items is not None
            and (hit := find_nearest_point(frame, curve.x, curve.y, point))
        ]
        if hits:
            self.item_clicked.emit(min(hits)[1])


class CaptionedChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = ChartPlot()
        self.caption = create_label(role="caption", wrap=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.plot, 1)
        layout.addWidget(self.caption)

    def show_chart(self, chart: Chart, marked: IntArray | None = None) -> None:
        self.plot.show_chart(chart)
        if marked is not None:
            self.plot.highlight_items(marked)
        self.caption.setText(chart.caption)
        self.caption.setVisible(bool(chart.caption))


def find_nearest_point(
    frame: PlotFrame, x: FloatArray, y: FloatArray, point: QPointF
) -> tuple[float, int] | None:
    """Return the pixel distance and index of the point nearest to `point` within `PICK_RADIUS`."""
    distance = np.hypot(
        frame.to_pixel_x(x) - frame.to_pixel_x(point.x()),
        frame.to_pixel_y(y) - frame.to_pixel_y(point.y()),
    )
    candidates = np.flatnonzero(distance <= PICK_RADIUS)
    return (
        (distance[candidates].min(), int(candidates[distance[candidates].argmin()]))
        if len(candidates)
        else None
    )


def draw_chart(axes: Axes, chart: Chart) -> list[Series]:
    """Draw `chart`, and return its series as plotted: as logarithms on a log axis."""
    series = [
        replace(curve, x=_scale_values(curve.x, chart.log_x), y=_scale_values(curve.y, chart.log_y))
        for curve in chart.series
    ]
    axes.set_labels(chart.x_label, chart.y_label)
    axes.getAxis("bottom").setLogMode(chart.log_x)
    axes.getAxis("left").setLogMode(chart.log_y)
    entries = [
        LegendEntry(curve.label, colour, LEGEND_SHAPES[curve.style])  # type: ignore[arg-type]
        for curve, colour in zip(series, _choose_colours(series), strict=True)
        if curve.label
    ]
    axes.set_legend(entries, chart.title)
    axes.set_paint_callback(partial(_paint_series, series, chart.log_y))
    low, high = _compute_limits([curve.y for curve in series if curve.style != "mark"])
    if any(curve.style == "bars" for curve in series):
        bars = _compute_limits([curve.y for curve in series if curve.style == "bars"])
        peaks = [_compute_limits([curve.y])[1] for curve in series if curve.style == "line"]
        low = max(min([bars[0], *peaks]), bars[0] - 3) - 0.7 if chart.log_y else min(low, 0)
    axes.set_default_range(
        _compute_limits([curve.x for curve in series]), (low, high + (high - low) * 0.03), 0.01
    )
    return series


def _scale_values(values: NumericArray, log: bool) -> FloatArray:
    values = np.asarray(values, np.float64)
    return np.log10(np.where(values > 0, values, np.nan)) if log else values


def _compute_limits(arrays: list[FloatArray]) -> tuple[float, float]:
    values = np.concatenate([[], *arrays])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    return (low, high) if low < high else (low - 0.5, high + 0.5)


def _choose_colours(series: list[Series]) -> list[painting.Colour]:
    colours = theme.get_colours()
    has_single_mark = sum(curve.style == "mark" for curve in series) == 1
    opacity = {"bars": 0.5, "points": 0.75}
    return [
        colours.foreground
        if curve.style == "mark" and has_single_mark
        else theme.with_opacity(colours.get_series_colour(index), opacity.get(curve.style, 1))
        for index, curve in enumerate(series)
    ]


def _paint_series(series: list[Series], log_y: bool, painter: QPainter, frame: PlotFrame) -> None:
    for curve, colour in zip(series, _choose_colours(series), strict=True):
        x, y = frame.to_pixel_x(curve.x), frame.to_pixel_y(curve.y)
        if curve.style == "bars":
            finite = np.isfinite(y)
            base = frame.height if log_y else frame.to_pixel_y(0)
            painting.draw_boxes(painter, (x[:-1][finite], y[finite], x[1:][finite], base), colour)
        elif curve.style == "points":
            painting.draw_dots(painter, frame, x, y, colour, 13 if len(x) == 1 else 5)
        elif curve.style == "mark":
            painting.draw_lines(
                painter, (x, 0, x, frame.height), painting.create_pen(colour, 1.5, True)
            )
        else:
            painting.draw_curve(
                painter, x, y, painting.create_pen(colour, 2, curve.style == "dashed")
            )
