"""A vertical line that the user drags along a plot, to choose a limit."""

import pyqtgraph as pg
from PySide6.QtCore import Qt

from ui.widgets import theme


class LimitLine(pg.InfiniteLine):
    """A draggable limit. It is hidden in exported figures."""

    def __init__(self, axes: pg.PlotItem) -> None:
        super().__init__(movable=True)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.addMarker("<|>", 0.9, 12)
        self.apply_theme()
        axes.addItem(self, ignoreBounds=True)

    def apply_theme(self) -> None:
        self.setPen(pg.mkPen(theme.get_colours().accent, width=2))
        self.setHoverPen(pg.mkPen(theme.get_colours().accent, width=4))
