"""A plot's title and legend, on lines of their own above the data."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QWidget

from ui.widgets import painting, theme
from ui.widgets.figure_style import get_figure_style
from ui.widgets.painting import PlotFrame

LINE_HEIGHT, SWATCH_WIDTH, RAMP_WIDTH, ENTRY_GAP = 18, 14, 70, 14  # pixels


class LegendEntry(NamedTuple):
    """A "ramp" entry draws the colour scale between the previous entry's text and its own."""

    text: str
    colour: painting.Colour = ""
    shape: Literal["box", "line", "dashed", "dot", "outline", "ramp", "none"] = "box"

    @property
    def swatch_width(self) -> int:
        return {"ramp": RAMP_WIDTH + 4, "none": 0}.get(self.shape, SWATCH_WIDTH + 4)


def _create_bold_font(font: QFont) -> QFont:
    bold = QFont(font)
    bold.setBold(True)
    return bold


def _select_entries(entries: Sequence[LegendEntry]) -> list[LegendEntry]:
    """Return the entries that the figure's style shows."""
    style = get_figure_style()
    return [
        entry
        for entry in entries
        if style.legend and (style.selection or not entry.text.startswith("selected"))
    ]


def _iter_entry_positions(
    font: QFont, max_width: float, title: str, entries: Sequence[LegendEntry]
) -> Iterator[tuple[int, int]]:
    metrics = QFontMetrics(font)
    x, y = QFontMetrics(_create_bold_font(font)).horizontalAdvance(title), LINE_HEIGHT // 2 + 1
    for entry in entries:
        x += (4 if entry.shape == "ramp" else ENTRY_GAP) if x else 0
        width = entry.swatch_width + metrics.horizontalAdvance(entry.text)
        if x and x + width > max(max_width, 200):
            x, y = 0, y + LINE_HEIGHT
        yield x, y
        x += width


def compute_legend_height(
    font: QFont, max_width: float, title: str, entries: Sequence[LegendEntry]
) -> int:
    entries = _select_entries(entries)
    lines = {y for _, y in _iter_entry_positions(font, max_width, title, entries)}
    return LINE_HEIGHT * max(len(lines), 1) + 3 if title or entries else 0


def paint_legend(
    painter: QPainter, max_width: float, title: str, entries: Sequence[LegendEntry]
) -> None:
    entries = _select_entries(entries)
    text_colour, font = theme.get_colours().foreground, QFont(painter.font())
    painter.setFont(_create_bold_font(font))
    painting.draw_text(painter, 0, LINE_HEIGHT // 2 + 1, title, text_colour)
    painter.setFont(font)
    for entry, (x, y) in zip(
        entries, _iter_entry_positions(font, max_width, title, entries), strict=True
    ):
        _paint_swatch(painter, x, y, entry)
        painting.draw_text(painter, x + entry.swatch_width, y, entry.text, text_colour)


def _paint_swatch(painter: QPainter, x: float, y: float, entry: LegendEntry) -> None:
    corners = x, y - 4, x + SWATCH_WIDTH, y + 5
    match entry.shape:
        case "box":
            painting.draw_boxes(painter, corners, entry.colour)
        case "outline":
            painting.draw_boxes(painter, corners, None, painting.create_pen(entry.colour, 2))
        case "line" | "dashed":
            pen = painting.create_pen(entry.colour, 1.5, entry.shape == "dashed")
            painting.draw_lines(painter, (x, y, x + SWATCH_WIDTH, y), pen)
        case "dot":
            unbounded_frame = PlotFrame(
                0, 1, 0, 1, painting.MAX_COORDINATE, painting.MAX_COORDINATE
            )
            painting.draw_dots(
                painter,
                unbounded_frame,
                np.array([x + SWATCH_WIDTH / 2]),
                np.array([y]),
                entry.colour,
                8,
            )
        case "ramp":
            shades = theme.get_colours().to_rgba(np.linspace(0, 1, RAMP_WIDTH)[None])
            painting.draw_image(painter, QRectF(x, y - 4, RAMP_WIDTH, 9), shades)


class PlotLegend(pg.GraphicsWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumWidth(0)
        self._content: tuple[str, Sequence[LegendEntry]] = "", ()
        self.setFixedHeight(0)

    def set_entries(self, title: str, entries: Sequence[LegendEntry]) -> None:
        self._content = title, entries
        self.resizeEvent(None)
        self.update()

    def resizeEvent(self, event: Any) -> None:
        self.setFixedHeight(compute_legend_height(self.font(), self.width(), *self._content))

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setFont(self.font())
        paint_legend(painter, self.width(), *self._content)


class LegendWidget(QWidget):
    """A legend outside a plot, such as among a view's controls."""

    def __init__(self) -> None:
        super().__init__()
        self.content: tuple[str, Sequence[LegendEntry]] = "", ()

    def set_entries(self, title: str, entries: Sequence[LegendEntry]) -> None:
        self.content = title, entries
        self.resizeEvent(None)
        self.update()

    def resizeEvent(self, event: Any) -> None:
        self.setFixedHeight(compute_legend_height(self.font(), self.width(), *self.content))

    def paintEvent(self, event: Any) -> None:
        with QPainter(self) as painter:
            paint_legend(painter, self.width(), *self.content)
