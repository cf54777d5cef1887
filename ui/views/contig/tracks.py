"""Draw the strips above the items: overview, ruler, join confidence and the method's tracks."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor, QPainter

from ui.views.contig.colouring import HIGH_CONFIDENCE, LOW_CONFIDENCE, classify_confidence
from ui.views.contig.layout import GroupLayout
from ui.widgets import painting, theme
from ui.widgets.figure_style import get_figure_style
from ui.widgets.formatting import (
    choose_display_unit,
    format_cell,
    format_heading,
    get_physical_unit,
)
from ui.widgets.painting import PlotFrame
from workbench.core.array_types import AnyArray, FloatArray
from workbench.maps.analyzer import Track
from workbench.maps.model import Map

JOINS_TOOLTIP = (
    f"Join confidence: amber marks are under {HIGH_CONFIDENCE:.0%}, "
    f"red ones under {LOW_CONFIDENCE:.0%}."
)
OVERVIEW_TOOLTIP = "The whole length, with its doubtful joins. Click or drag to go there."
MIN_TICK_SPACING = 90  # pixels


class TrackStrip(NamedTuple):
    """`draw` receives a frame whose y values run from 0 at the bottom to 1 at the top."""

    label: str
    height: int
    draw: Callable[[QPainter, PlotFrame], object]
    tooltip: str = ""
    labels: Track | None = None  # if it draws labels, which can be clicked


def create_strips(group_layout: GroupLayout) -> list[TrackStrip]:
    strips = [_create_track_strip(track) for track in group_layout.tracks if len(track.position)]
    if np.isfinite(group_layout.confidence).any():
        draw = partial(_draw_joins, group_layout, _find_doubtful_joins(group_layout))
        strips.insert(1, TrackStrip("Joins", 14, draw, JOINS_TOOLTIP))
    return strips


def _create_track_strip(track: Track) -> TrackStrip:
    label = format_heading(track.label)
    if track.style == "labels":
        return TrackStrip(label, 17, partial(_draw_labels, track), label, track)
    if track.style == "ticks":
        return TrackStrip(label, 13, partial(_draw_ticks, track), label)
    finite_values = track.value[np.isfinite(track.value)]
    limits = finite_values.min(initial=0), finite_values.max(initial=0) or 1
    return TrackStrip(
        label, 22, partial(_draw_curve, track, limits), f"{label}, up to {format_cell(limits[1])}"
    )


def create_overview(group_layout: GroupLayout) -> TrackStrip:
    """Return a strip that draws the entire group, and marks the visible range."""
    doubtful = _find_doubtful_joins(group_layout)

    def draw_overview(painter: QPainter, visible_frame: PlotFrame) -> None:
        colours, bottom = theme.get_colours(), visible_frame.height
        full_frame = visible_frame._replace(left=group_layout.left, right=group_layout.right)
        painting.draw_boxes(painter, (0, 4, full_frame.width, bottom - 4), colours.border)
        _draw_doubtful_joins(painter, full_frame, doubtful, inset=3)
        left, right = np.clip(
            full_frame.to_pixel_x(np.array([visible_frame.left, visible_frame.right])),
            1,
            full_frame.width - 4,
        )
        window = left, 1, max(right + 3, left + 3), bottom - 1
        painting.draw_boxes(
            painter,
            window,
            theme.with_opacity(colours.accent, 0.15),
            painting.create_pen(colours.accent),
        )

    return TrackStrip("Overview", 15, draw_overview, OVERVIEW_TOOLTIP)


def create_ruler(map: Map, span: float) -> TrackStrip:
    unit, scale = get_physical_unit(map)
    name, size = choose_display_unit(unit, span * scale)
    size /= scale

    def draw_ruler(painter: QPainter, frame: PlotFrame) -> None:
        colours, bottom = theme.get_colours(), frame.height - 1
        step = painting.round_up_step(span / size * MIN_TICK_SPACING / frame.width)
        ticks = np.arange(math.ceil(frame.left / size / step), frame.right / size / step) * step
        x, decimals = frame.to_pixel_x(ticks * size), max(-math.floor(math.log10(step)), 0)
        painting.draw_lines(
            painter, (0, bottom, frame.width, bottom), painting.create_pen(colours.muted)
        )
        painting.draw_lines(
            painter, (x, bottom - 11, x, bottom), painting.create_pen(colours.muted)
        )
        for tick_x, value in zip(x, ticks, strict=True):
            text = f"{value:,.{decimals}f}"
            if tick_x + 3 + painter.fontMetrics().horizontalAdvance(text) < frame.width:
                painting.draw_text(painter, tick_x + 3, bottom - 8, text, colours.foreground)

    return TrackStrip(name, 18, draw_ruler)


def _find_doubtful_joins(group_layout: GroupLayout) -> list[FloatArray]:
    classes = classify_confidence(group_layout.confidence)
    return [group_layout.join_position[classes == confidence_class] for confidence_class in (1, 2)]


def _draw_doubtful_joins(
    painter: QPainter, frame: PlotFrame, joins: list[FloatArray], inset: int
) -> None:
    for positions, colour in zip(
        joins, (theme.get_colours().warning, theme.get_colours().bad), strict=True
    ):
        x = frame.to_pixel_x(positions)
        x = np.unique(np.rint(x[(x >= 0) & (x <= frame.width)]))
        painting.draw_boxes(painter, (x - 1, inset, x + 2, frame.height - inset), colour)


def _draw_joins(
    group_layout: GroupLayout, joins: list[FloatArray], painter: QPainter, frame: PlotFrame
) -> None:
    middle = frame.height // 2
    line = (
        frame.to_pixel_x(group_layout.left),
        middle - 1,
        frame.to_pixel_x(group_layout.right),
        middle + 2,
    )
    painting.draw_boxes(painter, line, theme.get_colours().good)
    _draw_doubtful_joins(painter, frame, joins, inset=0)


def _get_visible_points(track: Track, frame: PlotFrame) -> tuple[FloatArray, AnyArray]:
    first, last = track.position.searchsorted([frame.left, frame.right])
    return frame.to_pixel_x(track.position[first:last]), track.value[first:last]


def _draw_curve(
    track: Track, limits: tuple[float, float], painter: QPainter, frame: PlotFrame
) -> None:
    """Draw `track` as an area, averaging the values that fall in one pixel."""
    pixels = np.arange(int(frame.width) + 1)
    positions = np.linspace(frame.left, frame.right, len(pixels))
    values: FloatArray = np.interp(
        positions, track.position, track.value, left=np.nan, right=np.nan
    )
    x, visible_values = _get_visible_points(track, frame)
    if len(x) > len(pixels):
        values = _compute_pixel_means(x, visible_values, values)
    frame = frame._replace(bottom=limits[0], top=limits[1])
    _fill_under_curve(painter, frame, values)
    painter.save()
    font = painter.font()
    font.setPixelSize(9)
    painter.setFont(font)
    painting.draw_text(
        painter, frame.width - 1, 5, format_cell(limits[1]), theme.get_colours().foreground, align=1
    )
    painter.restore()


def _compute_pixel_means(x: FloatArray, values: FloatArray, fallback: FloatArray) -> FloatArray:
    bounds = x.searchsorted(np.arange(len(fallback) + 1))
    sums = np.diff(np.concatenate([[0], np.nancumsum(values)])[bounds])
    return np.divide(sums, np.diff(bounds), out=fallback, where=np.diff(bounds) > 0)


def _fill_under_curve(painter: QPainter, frame: PlotFrame, values: FloatArray) -> None:
    y = frame.to_pixel_y(np.concatenate([[0], np.nan_to_num(values), [0]]))
    x = np.concatenate([[0], np.arange(len(values)), [len(values)]]).astype(np.float64)
    painter.fillPath(pg.arrayToQPath(x, y), QColor(theme.get_colours().neutral))


def _draw_ticks(track: Track, painter: QPainter, frame: PlotFrame) -> None:
    x, heights = _get_visible_points(track, frame)
    if len(x) > frame.width:
        _fill_under_curve(
            painter, frame, _compute_pixel_means(x, heights, np.zeros(int(frame.width) + 1))
        )
    else:
        tops = frame.to_pixel_y(np.maximum(heights, 0.15))
        painting.draw_lines(
            painter, (x, tops, x, frame.height), painting.create_pen(theme.get_colours().muted)
        )


def _draw_labels(track: Track, painter: QPainter, frame: PlotFrame) -> None:
    x, names = _get_visible_points(track, frame)
    x, first_indices = np.unique(np.rint(x), return_index=True)
    colours = theme.get_colours()
    painting.draw_lines(
        painter,
        (x, frame.height - 4, x, frame.height),
        painting.create_pen(colours.get_series_colour(2), 2),
    )
    index = 0
    while index < len(x) and get_figure_style().labels:
        name = str(names[first_indices[index]])
        end = x[index] + painter.fontMetrics().horizontalAdvance(name)
        if end <= frame.width:
            painting.draw_text(painter, x[index], 6, name, colours.foreground)
        index = int(x.searchsorted(end + 8))
