"""Draw arrays of shapes in one call each. All coordinates are pixels."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from ui.widgets import theme
from ui.widgets.figure_style import get_figure_style
from workbench.core.array_types import FloatArray, IntArray

Colour = str | QColor

MAX_COORDINATE = 1e5  # pixels; Qt's rasteriser overflows on much larger coordinates
MAX_ROUND_DOTS = 2_000  # more are drawn as squares in one call; each round dot takes a call


class PlotFrame(NamedTuple):
    """The data values at the edges of a plot, and its size in pixels."""

    left: float
    right: float
    top: float
    bottom: float
    width: float
    height: float

    def to_pixel_x(self, values: Any) -> Any:
        return (values - self.left) * (self.width / (self.right - self.left))

    def to_pixel_y(self, values: Any) -> Any:
        return (values - self.top) * (self.height / (self.bottom - self.top))


def create_pen(colour: Colour, width: float = 1, dashed: bool = False) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return QPen(QColor(colour), width, style, Qt.PenCapStyle.FlatCap)


def _create_primitives(
    primitive_type: type, *columns: ArrayLike
) -> tuple[PrimitiveArray, FloatArray]:
    values = np.column_stack(np.broadcast_arrays(*columns))
    shapes = PrimitiveArray(primitive_type, 4)
    shapes.resize(len(values))
    return shapes, np.clip(values, -MAX_COORDINATE, MAX_COORDINATE, out=shapes.ndarray())


def draw_boxes(
    painter: QPainter, corners: tuple[Any, ...], fill: Colour | None, edge: Any = None
) -> None:
    """`corners` is (left, top, right, bottom), each an array or a number; `edge` is a pen."""
    shapes, values = _create_primitives(QRectF, *corners)
    if len(values):
        values[:, 2:] -= values[:, :2]
        painter.setPen(edge or Qt.PenStyle.NoPen)
        painter.setBrush(QColor(fill) if fill else Qt.BrushStyle.NoBrush)
        painter.drawRects(*shapes.drawargs())


def draw_lines(painter: QPainter, ends: tuple[Any, ...], pen: QPen) -> None:
    """`ends` is (x1, y1, x2, y2), each an array or a number."""
    shapes, values = _create_primitives(QLineF, *ends)
    if len(values):
        painter.setPen(pen)
        painter.drawLines(*shapes.drawargs())


def draw_curve(painter: QPainter, x: FloatArray, y: FloatArray, pen: QPen) -> None:
    """Draw a polyline, with a gap at each value that is not finite."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    y = np.where(np.isfinite(y), np.clip(y, -MAX_COORDINATE, MAX_COORDINATE), np.nan)
    if pen.style() == Qt.PenStyle.SolidLine:  # Qt strokes a wide path far slower than segments
        finite = np.isfinite(x[:-1] + x[1:] + y[:-1] + y[1:])
        draw_lines(
            painter,
            tuple(coordinates[finite] for coordinates in (x[:-1], y[:-1], x[1:], y[1:])),
            pen,
        )
    else:
        painter.strokePath(pg.arrayToQPath(x, y, connect="finite"), pen)
    painter.restore()


def draw_dots(
    painter: QPainter, frame: PlotFrame, x: Any, y: Any, colour: Colour, size: float = 5
) -> None:
    """Draw the visible dots; above `MAX_ROUND_DOTS`, one square per occupied 2 x 2 pixel cell."""
    visible = (x >= 0) & (x < frame.width) & (y >= 0) & (y < frame.height)
    x, y = x[visible], y[visible]
    if len(x) > MAX_ROUND_DOTS:
        occupied = np.zeros((int(frame.width) // 2 + 1, int(frame.height) // 2 + 1), bool)
        occupied[x.astype(np.intp) >> 1, y.astype(np.intp) >> 1] = True
        x, y = (2 * cells for cells in np.nonzero(occupied))
        draw_boxes(painter, (x, y, x + 2, y + 2), colour)
        return
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    for centre in zip(x.tolist(), y.tolist(), strict=True):
        painter.drawEllipse(QPointF(*centre), size / 2, size / 2)
    painter.restore()


def draw_selected_dots(painter: QPainter, frame: PlotFrame, x: Any, y: Any) -> None:
    if not get_figure_style().selection:
        return
    draw_dots(painter, frame, x, y, theme.get_colours().foreground, 11)
    draw_dots(painter, frame, x, y, theme.get_colours().warning, 7)


def draw_labels(
    painter: QPainter,
    frame: PlotFrame,
    x: Any,
    y: Any,
    names: Iterable[str],
    shifts: Sequence[int] = (0,),
) -> None:
    """Draw `names` on a background, omitting any that overlaps another at every one of `shifts`."""
    colours, occupied = theme.get_colours(), list[QRectF]()
    for left, middle, name in zip(x, y, names, strict=True):
        width = painter.fontMetrics().horizontalAdvance(name) + 4
        candidates = (QRectF(left, middle - 7 + shift, width, 14) for shift in shifts)
        box = next(
            (candidate for candidate in candidates if not any(map(candidate.intersects, occupied))),
            None,
        )
        if box and 0 <= left < frame.width:
            painter.fillRect(box, theme.with_opacity(colours.background, 0.85))
            draw_text(painter, left + 2, box.center().y(), name, colours.foreground)
            occupied.append(box)


def draw_image(painter: QPainter, target: QRectF, rgba: IntArray) -> None:
    """`rgba` has the shape (rows, columns, 4)."""
    pixels = np.ascontiguousarray(rgba, np.uint8)
    height, width, _ = pixels.shape
    image = QImage(pixels.data, width, height, 4 * width, QImage.Format.Format_RGBA8888)
    painter.drawImage(target, image.copy())


def draw_text(
    painter: QPainter, x: float, y: float, text: str, colour: Colour, align: float = 0
) -> None:
    """Draw `text` centred on `y`. It starts at `x` if `align` is 0, and ends there if it is 1."""
    metrics = painter.fontMetrics()
    shift = metrics.horizontalAdvance(text) * align if align else 0
    painter.setPen(QColor(colour))
    painter.drawText(QPointF(x - shift, y + metrics.capHeight() / 2), text)


def round_up_step(min_step: float) -> float:
    """Return the smallest 1, 2 or 5 times a power of ten that is at least `min_step`."""
    magnitude = 10.0 ** math.floor(math.log10(min_step))
    return next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= min_step)
