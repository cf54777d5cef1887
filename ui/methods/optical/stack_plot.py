"""Molecules stacked under a map, each as a bar with its sites."""

from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPainter

from ui.widgets import painting, theme
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.core.array_types import FloatArray, TextArray
from workbench.methods.optical.review.stacks import MoleculeStack

HEADER_HEIGHT, SECTION_GAP = 22, 7  # pixels
MAX_OUTLINED = 3  # more outlines would hide the sites
MAX_LANE_HEIGHT = 12  # pixels


class StackPlot(Plot):
    """Positions are in kb. The lanes divide the available height equally."""

    picked = Signal(int)  # a molecule

    def __init__(self) -> None:
        super().__init__()
        self.stack: MoleculeStack | None = None
        self._names: TextArray = np.empty(0)
        self._site_keys: Mapping[int, LegendEntry] = {}
        self._outlined: Sequence[int] = ()
        self.axes.setMouseEnabled(y=False)
        self.axes.hideAxis("left")
        self.axes.set_paint_callback(self._paint_stack)
        self.axes.tooltip_callback = self._describe_point
        self.axes.clicked.connect(self._pick_molecule)

    def show_stack(
        self,
        stack: MoleculeStack,
        names: TextArray,
        keys: Sequence[LegendEntry],
        site_keys: Mapping[int, LegendEntry],
        map_name: str,
    ) -> None:
        """`site_keys` has a legend key for each state of a site."""
        self.stack = stack
        self._names = names
        self._site_keys = site_keys
        self.axes.set_legend([*keys, *site_keys.values()])
        self.axes.set_labels(f"Position on {map_name} (kb)", "")
        self.axes.set_default_range((stack.window[0] / 1000, stack.window[1] / 1000), (0, 1), 0)
        self.axes.request_repaint()

    def outline_molecules(self, molecules: Sequence[int]) -> None:
        self._outlined = molecules if len(molecules) <= MAX_OUTLINED else ()
        self.axes.request_repaint()

    def compute_lane_tops(self, frame: PlotFrame) -> tuple[FloatArray, float]:
        """Return the top of each strip and the lane height, in pixels."""
        assert self.stack
        lanes = np.array([strip.lane for strip in self.stack.strips], int)
        opposing = np.array([not strip.supports for strip in self.stack.strips], bool)
        pitch = min(
            (frame.height - HEADER_HEIGHT - 2 * SECTION_GAP) / (lanes.max(initial=0) + 1),
            MAX_LANE_HEIGHT,
        )
        return HEADER_HEIGHT + SECTION_GAP / 2 + lanes * pitch + SECTION_GAP * opposing, pitch

    def _paint_stack(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (stack := self.stack):
            return
        colours, (tops, pitch) = theme.get_colours(), self.compute_lane_tops(frame)
        left, right = frame.to_pixel_x(np.array(stack.marked) / 1000)
        painting.draw_boxes(
            painter,
            (left - 1, 0, right + 1, frame.height),
            theme.with_opacity(colours.get_series_colour(3), 0.18),
        )
        sites = frame.to_pixel_x(stack.sites / 1000)
        painting.draw_boxes(
            painter,
            (0, 2, frame.width, HEADER_HEIGHT - 2),
            colours.panel,
            painting.create_pen(colours.border),
        )
        painting.draw_lines(
            painter,
            (sites, 2, sites, 2 + (HEADER_HEIGHT - 4) * stack.heights),
            painting.create_pen(colours.foreground, 1.5),
        )
        for strip, top in zip(stack.strips, tops.tolist(), strict=True):
            bottom = top + max(pitch - 1, pitch * 0.8)
            bar = (
                frame.to_pixel_x(strip.start / 1000),
                top,
                frame.to_pixel_x(strip.end / 1000),
                bottom,
            )
            fill = theme.with_opacity(
                colours.warning if strip.supports and stack.has_sides else colours.neutral, 0.3
            )
            outline = (
                painting.create_pen(colours.foreground)
                if strip.molecule in self._outlined
                else None
            )
            painting.draw_boxes(painter, bar, fill, outline)
            for state, key in self._site_keys.items():
                x = frame.to_pixel_x(strip.sites[strip.states == state] / 1000)
                painting.draw_lines(
                    painter, (x, top, x, bottom), painting.create_pen(key.colour, 2)
                )

    def _find_molecule(self, point: QPointF) -> int | None:
        if not self.stack:
            return None
        frame = self.axes.get_frame()
        (tops, pitch), y, bp = (
            self.compute_lane_tops(frame),
            frame.to_pixel_y(point.y()),
            point.x() * 1000,
        )
        for strip, top in zip(self.stack.strips, tops, strict=True):
            if top <= y < top + pitch and strip.start <= bp <= strip.end:
                return strip.molecule
        return None

    def _describe_point(self, point: QPointF) -> str:
        if (molecule := self._find_molecule(point)) is not None:
            return f"Molecule {self._names[molecule]}"
        if (
            self.stack
            and len(self.stack.tooltips)
            and self.axes.get_frame().to_pixel_y(point.y()) < HEADER_HEIGHT
        ):
            return self.stack.tooltips[int(np.abs(self.stack.sites - point.x() * 1000).argmin())]
        return ""

    def _pick_molecule(self, point: QPointF, _: Qt.KeyboardModifier) -> None:
        if (molecule := self._find_molecule(point)) is not None:
            self.picked.emit(molecule)
