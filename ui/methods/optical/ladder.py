"""One alignment as a ladder, with the sizing error of each chunk beneath it."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from ui.widgets import painting, theme
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import PlotGrid
from workbench.methods.optical.review.site_states import MATCHED, OUTSIDE, UNMATCHED, UNRESOLVED

if TYPE_CHECKING:
    from workbench.methods.optical.review.ladder import Ladder, LadderRail

TARGET_Y, QUERY_Y, RAIL_HALF_HEIGHT = 0.82, 0.18, 0.12  # fractions of the plot's height
MAX_Z_SCORE = 4.0  # larger errors are clipped, so that typical ones stay visible
AXIS_WIDTH = 74  # pixels


class LadderPlot(PlotGrid):
    """Positions are in kb along the target."""

    def __init__(self) -> None:
        super().__init__()
        self.ladder: Ladder | None = None
        self._target_label = ""
        self.rail_axes, self.error_axes = self.add_axes(0), self.add_axes(1, y_label="Error (SD)")
        self.ci.layout.setRowStretchFactor(0, 5)
        self.ci.layout.setRowStretchFactor(1, 4)
        self.rail_axes.hideAxis("bottom")
        self.error_axes.getAxis("left").setTicks([[(-2, "−2"), (0, "0"), (2, "+2")]])
        self.error_axes.setXLink(self.rail_axes)
        for axes, paint in (
            (self.rail_axes, self._paint_rails),
            (self.error_axes, self._paint_errors),
        ):
            axes.getAxis("left").setWidth(AXIS_WIDTH)
            axes.setMouseEnabled(y=False)
            axes.set_paint_callback(paint)
            axes.tooltip_callback = self._format_tooltip

    def show_ladder(self, ladder: "Ladder", target_label: str, contig: str) -> None:
        self.ladder = ladder
        self._target_label = target_label
        colours = theme.get_colours()
        self.rail_axes.getAxis("left").setTicks([[(TARGET_Y, target_label), (QUERY_Y, "molecule")]])
        target, query = ladder.target, ladder.query
        keys = [
            (len(target.rungs), "matched", colours.get_series_colour(0), "line"),
            (np.sum(target.states == UNMATCHED), "missed", colours.warning, "dot"),
            (np.sum(query.states == UNMATCHED), "false", colours.bad, "dot"),
            (np.sum(target.states == UNRESOLVED), "too close to be seen", colours.muted, "dot"),
            (ladder.outlier.sum(), "insertion or deletion", colours.get_series_colour(3), "box"),
            (np.sum(query.states == OUTSIDE), "not aligned here", colours.neutral, "line"),
        ]
        self.rail_axes.set_legend(
            [
                LegendEntry(f"{count:,} {text}", colour, shape)  # type: ignore[arg-type]
                for index, (count, text, colour, shape) in enumerate(keys)
                if count or index < 3
            ]
        )
        self.error_axes.set_labels(f"Position on {contig} (kb)", "Error (SD)")
        span = min(target.start, query.start) / 1000, max(target.end, query.end) / 1000
        self.rail_axes.set_default_range(span, (0, 1), 0.005)
        self.error_axes.set_default_range(span, (-MAX_Z_SCORE, MAX_Z_SCORE), 0.005)
        self.rail_axes.request_repaint()

    def _paint_rails(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (ladder := self.ladder):
            return
        colours = theme.get_colours()
        top = frame.to_pixel_x(ladder.target.rungs / 1000)
        bottom = frame.to_pixel_x(ladder.query.rungs / 1000)
        upper = frame.to_pixel_y(TARGET_Y - RAIL_HALF_HEIGHT)
        lower = frame.to_pixel_y(QUERY_Y + RAIL_HALF_HEIGHT)
        _paint_rail(painter, frame, ladder.target, TARGET_Y, colours.warning)
        _paint_rail(painter, frame, ladder.query, QUERY_Y, colours.bad)
        painter.setRenderHint(painter.RenderHint.Antialiasing)
        painter.setPen(painting.create_pen(theme.with_opacity(colours.get_series_colour(3), 0)))
        painter.setBrush(theme.with_opacity(colours.get_series_colour(3), 0.45))
        for chunk in np.flatnonzero(ladder.outlier).tolist():
            corners = (top[chunk], top[chunk + 1], bottom[chunk + 1], bottom[chunk])
            x = np.clip(corners, -painting.MAX_COORDINATE, painting.MAX_COORDINATE).tolist()
            painter.drawPolygon(list(map(QPointF, x, (upper, upper, lower, lower))))
        stroke = painting.create_pen(theme.with_opacity(colours.get_series_colour(0), 0.7))
        painting.draw_lines(painter, (top, upper, bottom, lower), stroke)

    def _paint_errors(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (ladder := self.ladder):
            return
        colours, x = theme.get_colours(), frame.to_pixel_x(ladder.target.rungs / 1000)
        y = frame.to_pixel_y(ladder.z_scores.clip(-MAX_Z_SCORE, MAX_Z_SCORE))
        painting.draw_boxes(
            painter, (0, frame.to_pixel_y(2), frame.width, frame.to_pixel_y(-2)), colours.panel
        )
        for mask, colour in (
            (~ladder.outlier, colours.good),
            (ladder.outlier, colours.get_series_colour(3)),
        ):
            left, right = x[:-1][mask], x[1:][mask]
            right = np.maximum(right - 1, left + 0.5)
            painting.draw_boxes(painter, (left, frame.to_pixel_y(0), right, y[mask]), colour)
        painting.draw_lines(
            painter,
            (0, frame.to_pixel_y(0), frame.width, frame.to_pixel_y(0)),
            painting.create_pen(colours.muted),
        )

    def _format_tooltip(self, point: QPointF) -> str:
        if not (ladder := self.ladder):
            return ""
        chunk = int(np.searchsorted(ladder.target.rungs, point.x() * 1000)) - 1
        if not 0 <= chunk < len(ladder.outlier):
            return ""
        return (
            f"{ladder.target_kb[chunk]:.2f} kb in the {self._target_label}, "
            f"{ladder.query_kb[chunk]:.2f} kb in the molecule "
            f"({ladder.z_scores[chunk]:+.1f} standard deviations); "
            f"{ladder.missed[chunk]} sites not seen, {ladder.false[chunk]} false"
        )


def _paint_rail(
    painter: QPainter, frame: PlotFrame, rail: "LadderRail", y: float, unmatched_colour: str
) -> None:
    colours, x = theme.get_colours(), frame.to_pixel_x(rail.sites / 1000)
    top, bottom = frame.to_pixel_y(y + RAIL_HALF_HEIGHT), frame.to_pixel_y(y - RAIL_HALF_HEIGHT)
    corners = frame.to_pixel_x(rail.start / 1000), top, frame.to_pixel_x(rail.end / 1000), bottom
    painting.draw_boxes(painter, corners, colours.panel, painting.create_pen(colours.border))
    state_colours = {
        OUTSIDE: colours.neutral,
        UNRESOLVED: colours.muted,
        MATCHED: colours.get_series_colour(0),
        UNMATCHED: unmatched_colour,
    }
    for state, colour in state_colours.items():
        site_x = x[rail.states == state]
        painting.draw_lines(
            painter, (site_x, top, site_x, bottom), painting.create_pen(colour, 1.5)
        )
        if state in (UNRESOLVED, UNMATCHED):
            painting.draw_dots(
                painter, frame, site_x, np.full(len(site_x), frame.to_pixel_y(y)), colour, 7
            )
