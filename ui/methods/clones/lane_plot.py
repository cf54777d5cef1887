"""A plot with a lane for each clone: names on the left, notes on the right, and a scroll bar."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QScrollBar, QWidget

from ui.widgets.controls import create_row
from ui.widgets.plot import NumberAxis, Plot

MAX_LABEL_WIDTH = 260  # pixels
FRAME_HEIGHT = 66  # pixels that the legend and the bottom axis take


class LanePlot(QWidget):
    """Visible lane k is centred at y = k. The wheel zooms along the lanes."""

    page_changed = Signal()

    def __init__(
        self, min_pitch: int, header_lanes: int = 0, bottom: NumberAxis | None = None
    ) -> None:
        """`header_lanes` lanes are left empty above the first."""
        super().__init__()
        self._min_pitch = min_pitch
        self._header_lanes = header_lanes
        self._count = 0
        sides = {"right": NumberAxis("right"), "bottom": bottom or NumberAxis("bottom")}
        self.plot = Plot(axisItems=sides)
        self.scroll_bar = QScrollBar(Qt.Orientation.Vertical)
        self.axes = self.plot.axes
        self.axes.invertY()
        self.axes.setMouseEnabled(y=False)
        self.axes.showAxis("right")
        for side in ("left", "right"):
            self.axes.getAxis(side).setStyle(tickLength=0, tickTextOffset=5, textFillLimits=[])
        layout = create_row(self.plot, self.scroll_bar)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        self.setLayout(layout)
        self.scroll_bar.valueChanged.connect(self.page_changed)

    @property
    def capacity(self) -> int:
        """The number of lanes that fit."""
        return max((self.height() - FRAME_HEIGHT) // self._min_pitch - self._header_lanes, 2)

    @property
    def page(self) -> slice:
        first = self.scroll_bar.value()
        return slice(first, min(first + self.capacity, self._count))

    def set_count(self, count: int, focus_lane: int | None = None) -> None:
        """Set the number of lanes, and centre `focus_lane` unless it is already visible."""
        self._count = count
        with QSignalBlocker(self.scroll_bar):
            self.scroll_bar.setRange(0, max(count - self.capacity, 0))
            self.scroll_bar.setPageStep(self.capacity)
            if focus_lane is not None and not self.page.start <= focus_lane < self.page.stop:
                self.scroll_bar.setValue(focus_lane - self.capacity // 2)
        self.scroll_bar.setVisible(count > self.capacity)

    def set_labels(self, side: str, positions: Sequence[float], labels: Sequence[str]) -> None:
        metrics, axis = self.fontMetrics(), self.axes.getAxis(side)
        elided = [
            metrics.elidedText(t, Qt.TextElideMode.ElideMiddle, MAX_LABEL_WIDTH) for t in labels
        ]
        axis.setTicks([list(zip(positions, elided, strict=True))])
        axis.setWidth(max(map(metrics.horizontalAdvance, elided), default=0) + 10)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._count and self.scroll_bar.pageStep() != self.capacity:
            self.set_count(self._count)
            self.page_changed.emit()


def get_lane_at(y: float, count: int) -> int | None:
    lane = math.floor(y + 0.5)
    return lane if 0 <= lane < count else None
