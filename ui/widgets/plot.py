"""Themed pyqtgraph plots that also support painting in pixel coordinates."""

import html
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QPainter
from PySide6.QtWidgets import QGraphicsItem, QToolTip

from ui.widgets import theme
from ui.widgets.controls import format_tooltip
from ui.widgets.formatting import choose_display_unit, get_physical_unit
from ui.widgets.legend import LegendEntry, PlotLegend
from ui.widgets.limit_line import LimitLine
from ui.widgets.painting import PlotFrame, round_up_step
from workbench.maps.model import Map

PaintCallback = Callable[[QPainter, PlotFrame], object]

LOG_TICK_PIXELS = 28  # minimum distance between the ticks of a log axis, so that labels fit


class _PaintLayer(pg.GraphicsObject):
    def __init__(self, axes: "Axes") -> None:
        super().__init__()
        self._axes = axes
        self.setParentItem(axes.vb)
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemClipsToShape)
        self.setZValue(-200)  # under the items that pyqtgraph draws
        axes.vb.sigRangeChanged.connect(self._invalidate_geometry)
        axes.vb.sigResized.connect(self._invalidate_geometry)

    def _invalidate_geometry(self) -> None:
        self.prepareGeometryChange()
        self.update()

    def boundingRect(self) -> QRectF:
        return self._axes.vb.rect()

    def paint(self, painter: QPainter, *_: Any) -> None:
        frame = self._axes.get_frame()
        if self._axes.paint_callback and frame.width > 1 and frame.height > 1:
            painter.setFont(self._axes.font())
            try:
                self._axes.paint_callback(painter, frame)
            except Exception as error:  # Qt crashes if one escapes from an item's `paint`
                sys.excepthook(type(error), error, error.__traceback__)


class NumberAxis(pg.AxisItem):
    """Writes large numbers in full, with thousands separators."""

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.logMode or spacing * scale < 1:
            return super().tickStrings(values, scale, spacing)
        return [f"{value * scale:,.0f}".replace("-", "−") for value in values]

    def logTickValues(self, low: float, high: float, size: float, standard_ticks: Any) -> Any:
        """Return powers of ten, with their multiples of 2 and 5 if these fit."""
        if 0 < high - low < 1 and abs(low) < 6:  # under a decade: use linear ticks
            step = round_up_step((10**high - 10**low) * 2 * LOG_TICK_PIXELS / max(size, 1))
            counts = range(math.ceil(10**low / step), math.floor(10**high / step) + 1)
            return [(1, [math.log10(count * step) for count in counts])]
        step = max(math.ceil((high - low) * LOG_TICK_PIXELS / max(size, 1)), 1)
        factors = (1, 2, 5) if 3.5 * (high - low) * LOG_TICK_PIXELS < size else (1,)
        powers = range(math.floor(low / step) * step, math.ceil(high) + 1, step)
        ticks = (power + math.log10(factor) for power in powers for factor in factors)
        return [(1, [tick for tick in ticks if low <= tick <= high])]

    def logTickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if not all(-4.01 < value < 6.01 for value in values):
            return super().logTickStrings(values, scale, spacing)
        return [f"{10**value:,.7g}" for value in values]


class Axes(pg.PlotItem):
    """Accepts pyqtgraph items, and a paint callback, which is far faster for many shapes.

    A double click restores the range of `set_default_range`.
    """

    clicked = Signal(QPointF, object)  # position in data coordinates, keyboard modifiers

    def __init__(self, x_label: str = "", y_label: str = "", **options: Any) -> None:
        sides = {side: NumberAxis(side) for side in ("left", "bottom")} | options.pop(
            "axisItems", {}
        )
        super().__init__(axisItems=sides, enableMenu=False, **options)
        self.paint_callback: PaintCallback | None = None
        self.tooltip_callback: Callable[[QPointF], str] | None = None  # takes data coordinates
        self._default_range: dict[str, Any] = {}
        self._layer = _PaintLayer(self)
        self._legend = PlotLegend()
        self.layout.removeItem(self.titleLabel)
        self.layout.addItem(self._legend, 0, 1)
        self.layout.setRowMaximumHeight(0, 200)
        self.layout.setContentsMargins(4, 4, 12, 2)
        self.hideButtons()
        for side in sides.values():
            side.enableAutoSIPrefix(False)
            side.setStyle(tickLength=4, maxTickLevel=1, maxTextLevel=1, tickAlpha=255)
        self.set_labels(x_label, y_label)

    def set_labels(self, x_label: str, y_label: str) -> None:
        for side, text in (("bottom", x_label), ("left", y_label)):
            self.getAxis(side).setLabel(html.escape(text))
        self.apply_theme()

    def set_position_axis(self, group_name: str, map: Map, span: float) -> None:
        """Scale and label the bottom axis in the unit of the contig view's ruler."""
        unit, scale = get_physical_unit(map)
        unit, size = choose_display_unit(unit, span * scale)
        self.getAxis("bottom").setScale(scale / size)
        self.set_labels(f"Position in {group_name} ({unit})", "")

    def set_legend(self, entries: Sequence[LegendEntry], title: str = "") -> None:
        self._legend.set_entries(title, entries)

    def set_paint_callback(self, paint: PaintCallback | None) -> None:
        """Set `paint(painter, frame)`, which draws the visible data in pixel coordinates."""
        self.paint_callback = paint
        self.request_repaint()

    def request_repaint(self) -> None:
        self._layer.update()

    def get_frame(self) -> PlotFrame:
        (left, right), (bottom, top) = self.vb.viewRange()
        if self.vb.yInverted():
            top, bottom = bottom, top
        return PlotFrame(left, right, top, bottom, self.vb.width(), self.vb.height())

    def set_default_range(self, x: Any, y: Any, padding: float = 0.02) -> None:
        self._default_range = {"xRange": x, "yRange": y, "padding": padding}
        self.reset_range()

    def reset_range(self) -> None:
        if self._default_range:
            self.setRange(**self._default_range)
        else:
            self.autoRange()

    def apply_theme(self) -> None:
        colours = theme.get_colours()
        for side in self.axes:
            self.getAxis(side).setPen(colours.muted)
            self.getAxis(side).setTextPen(colours.foreground)
        if view := self.getViewWidget():
            view.setBackground(colours.background)
        for item in self.items:
            if isinstance(item, LimitLine):
                item.apply_theme()
        self._legend.update()
        self.request_repaint()

    def mouseClickEvent(self, event: Any) -> None:
        inside = self.vb.sceneBoundingRect().contains(event.scenePos())
        if inside and event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            if event.double():
                self.reset_range()
            else:
                self.clicked.emit(self.vb.mapSceneToView(event.scenePos()), event.modifiers())


class PlotGrid(pg.GraphicsLayoutWidget):
    """Several axes that make one figure."""

    def __init__(self) -> None:
        super().__init__()
        self.setBackground(theme.get_colours().background)
        self.setMinimumSize(120, 80)
        self.ci.setContentsMargins(0, 0, 0, 0)
        self.ci.setSpacing(0)

    def add_axes(self, row: int = 0, column: int = 0, **options: Any) -> Axes:
        axes = Axes(**options)
        self.ci.addItem(axes, row, column)
        return axes

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent) or event.type() != QEvent.Type.ToolTip:
            return super().viewportEvent(event)
        point, text = self.mapToScene(event.pos()), ""
        for axes in self.ci.items:
            if getattr(axes, "tooltip_callback", None) and axes.vb.sceneBoundingRect().contains(
                point
            ):
                text = axes.tooltip_callback(axes.vb.mapSceneToView(point))
        QToolTip.showText(event.globalPos(), format_tooltip(text), self)
        return True


class Plot(PlotGrid):
    def __init__(self, x_label: str = "", y_label: str = "", **options: Any) -> None:
        super().__init__()
        self.axes = self.add_axes(x_label=x_label, y_label=y_label, **options)
