"""Axes and hit testing for matrix plots, in which cell k spans k to k + 1."""

import math
from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QFontMetrics

from ui.widgets.plot import NumberAxis

MAX_LABEL_WIDTH, LABEL_GAP = 150, 12  # pixels
SAMPLED_LABEL_COUNT = 20  # labels measured to choose the tick spacing


class CellAxis(NumberAxis):
    """Labels as many of the visible cells as fit."""

    cell_count = 0

    def show_names(self, cell_count: int, get_name: Callable[[int], str]) -> None:
        self.cell_count = cell_count
        self._get_name = get_name
        self.picture = None
        self.update()

    def _get_elided_name(self, cell: int) -> str:
        elide = QFontMetrics(self.font()).elidedText
        return elide(self._get_name(cell), Qt.TextElideMode.ElideMiddle, MAX_LABEL_WIDTH)

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        low, high = sorted([low, high])
        cells = range(max(math.ceil(low - 0.5), 0), min(math.floor(high + 0.5), self.cell_count))
        metrics = QFontMetrics(self.font())
        label_size = metrics.height()
        if self.orientation == "bottom":
            sample = map(self._get_elided_name, cells[:: -(len(cells) // SAMPLED_LABEL_COUNT + 1)])
            label_size = max(map(metrics.horizontalAdvance, sample), default=0) + LABEL_GAP
        step = max(math.ceil((high - low) * label_size / max(size, 1)), 1)
        return [(step, [cell + 0.5 for cell in cells[-cells.start % step :: step]])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self._get_elided_name(int(value)) for value in values]


def find_cell(point: QPointF, shape: tuple[int, ...]) -> tuple[int, int] | None:
    """Return the row and column at `point`, or None outside `shape`."""
    row, column = math.floor(point.y()), math.floor(point.x())
    return (row, column) if 0 <= row < shape[0] and 0 <= column < shape[1] else None
