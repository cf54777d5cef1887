"""Draw a group's items: as labelled bars when zoomed in, and as an image when zoomed out."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter

from ui.views.contig.colouring import ItemColouring
from ui.views.contig.layout import GroupLayout
from ui.widgets import painting, theme
from ui.widgets.figure_style import get_figure_style
from ui.widgets.painting import PlotFrame
from workbench.core.array_types import FloatArray, IntArray

MAX_BARS = 3_000  # visible items; more are drawn faster as one image
MAX_LABELS = 400  # visible items; each label takes a draw call
MAX_CALLOUTS = 8  # selected items; more callouts would cover the bars
LABELLED_PITCH, MAX_PITCH = 12, 19  # pixels from lane to lane
POINT_WIDTH, MIN_LABEL_WIDTH = 4, 16  # pixels


class LaneRenderer(NamedTuple):
    """Draws a layout in a frame whose y values are lane numbers. Items are layout indices."""

    group_layout: GroupLayout
    frame: PlotFrame

    @property
    def pitch(self) -> float:
        return abs(self.frame.to_pixel_y(1) - self.frame.to_pixel_y(0))

    def find_visible_items(self) -> IntArray:
        frame, lane = self.frame, self.group_layout.lane
        visible = self.group_layout.find_items_in_span(*sorted([frame.left, frame.right]))
        first, last = sorted([frame.top, frame.bottom])
        if first <= 0 and last >= self.group_layout.lane_count:
            return visible
        return visible[(lane[visible] > first - 1) & (lane[visible] < last)]

    def compute_corners(self, indices: IntArray) -> tuple[FloatArray, ...]:
        group_layout, frame = self
        ends = (
            frame.to_pixel_x(group_layout.start[indices]),
            frame.to_pixel_x(group_layout.end[indices]),
        )
        left, right = np.rint(np.minimum(*ends)), np.rint(np.maximum(*ends))
        lane = group_layout.lane[indices]
        top = np.rint(np.minimum(frame.to_pixel_y(lane), frame.to_pixel_y(lane + 1)))
        height = max(int(self.pitch) - (2 if self.pitch > 13 else 1), 1)
        if group_layout.has_point_items:
            return left - POINT_WIDTH / 2, top, left + POINT_WIDTH / 2, top + max(height, 3)
        return left, top, np.maximum(right, left + 1), top + height

    def find_items_in_rect(self, area: QRectF) -> IntArray:
        visible = self.find_visible_items()
        left, top, right, _ = self.compute_corners(visible)
        overlaps_x = (right >= area.left()) & (left <= area.right())
        return visible[overlaps_x & (top + self.pitch > area.top()) & (top <= area.bottom())]

    def draw_items(self, painter: QPainter, colouring: ItemColouring) -> None:
        visible, colours = self.find_visible_items(), colouring.get_colours()
        codes = colouring.codes[visible]
        if len(visible) > MAX_BARS:
            self._draw_image(painter, visible, codes, colours)
            return
        corners = self.compute_corners(visible)
        for code in np.unique(codes).tolist():
            painting.draw_boxes(
                painter, tuple(side[codes == code] for side in corners), colours[code]
            )
        if (
            self.pitch >= LABELLED_PITCH - 1
            and len(visible) <= MAX_LABELS
            and get_figure_style().labels
        ):
            self._draw_names(
                painter, visible, [_choose_text_colour(colour) for colour in colours], codes
            )

    def _draw_image(
        self, painter: QPainter, visible: IntArray, codes: IntArray, colours: list[QColor]
    ) -> None:
        """Rasterize to one cell per lane and pixel, holding 0 if empty and otherwise the code plus
        1.
        """
        group_layout, frame = self
        width, lane = int(frame.width) + 1, group_layout.lane[visible]
        first, last = int(lane.min()), int(lane.max())
        ends = (
            frame.to_pixel_x(group_layout.start[visible]),
            frame.to_pixel_x(group_layout.end[visible]),
        )
        left, right = (
            np.clip(bound(*ends), 0, width - 1).astype(np.intp)
            for bound in (np.minimum, np.maximum)
        )
        lengths = np.maximum(right - left, 1)
        offsets = (lane - first) * width + left - (np.cumsum(lengths) - lengths)
        cells = np.zeros((last - first + 1) * width, np.intp)
        covered = np.repeat(offsets, lengths) + np.arange(lengths.sum())
        np.maximum.at(cells, covered, np.repeat(codes + 1, lengths))
        palette = np.array([(0, 0, 0, 0), *(colour.getRgb() for colour in colours)], np.uint8)
        pixels = palette.view(np.uint32)[:, 0][cells].view(np.uint8).reshape(-1, width, 4)
        top, bottom = frame.to_pixel_y(first), frame.to_pixel_y(last + 1)
        target = QRectF(0, min(top, bottom), width, abs(bottom - top))
        painting.draw_image(painter, target, pixels if top < bottom else pixels[::-1])

    def _draw_names(
        self, painter: QPainter, visible: IntArray, text_colours: list[QColor], codes: IntArray
    ) -> None:
        group_layout, frame = self
        left, top, right, bottom = self.compute_corners(visible)
        if group_layout.has_point_items:
            left, right = right, _find_next_in_lane(left, group_layout.lane[visible], frame.width)
            text_colours = [QColor(theme.get_colours().foreground)] * len(text_colours)
        left, right = np.maximum(left, 0) + 4, np.minimum(right, frame.width) - 1
        wide_enough = np.flatnonzero(right - left >= MIN_LABEL_WIDTH)
        painter.save()
        painter.setFont(self._create_label_font(painter))
        measure_width = painter.fontMetrics().horizontalAdvance
        for index, name in zip(
            wide_enough,
            group_layout.map.names(group_layout.rows[visible[wide_enough]]),
            strict=True,
        ):
            if measure_width(name) <= right[index] - left[index]:
                middle = (top[index] + bottom[index]) / 2
                painting.draw_text(painter, left[index], middle, name, text_colours[codes[index]])
        painter.restore()

    def _create_label_font(self, painter: QPainter) -> QFont:
        font = QFont(painter.font())
        font.setPixelSize(int(np.clip(self.pitch - 2, 1, 11)))
        return font

    def draw_selection(self, painter: QPainter, selected: IntArray, shift: float = 0) -> None:
        """Outline the `selected` items, offset by `shift` pixels."""
        if not get_figure_style().selection:
            return
        selected = np.intersect1d(selected, self.find_visible_items(), assume_unique=True)
        selected = selected[:: len(selected) // MAX_BARS + 1]
        left, top, right, bottom = self.compute_corners(selected)
        edge = painting.create_pen(
            theme.get_colours().foreground, 2 if len(selected) < MAX_LABELS else 1
        )
        painting.draw_boxes(painter, (left + shift, top, right + shift, bottom + 1), None, edge)

    def draw_callouts(self, painter: QPainter, selected: IntArray) -> None:
        """Label a few `selected` items whose bars are too small for their names."""
        if len(selected) > MAX_CALLOUTS:
            return
        colours, metrics = theme.get_colours(), painter.fontMetrics()
        selected = np.intersect1d(selected, self.find_visible_items())
        names = self.group_layout.map.names(self.group_layout.rows[selected])
        occupied = list[QRectF]()
        for name, left, top, right, bottom in zip(
            names, *self.compute_corners(selected), strict=True
        ):
            width = metrics.horizontalAdvance(name) + 6
            inline_width = (
                QFontMetrics(self._create_label_font(painter)).horizontalAdvance(name) + 5
            )
            if self.pitch >= LABELLED_PITCH - 1 and right - left >= max(
                inline_width, MIN_LABEL_WIDTH + 5
            ):
                continue
            y = min(max((top + bottom) / 2 - 7, 0), self.frame.height - 15)
            for x in (right + 3, left - width - 3):
                box = QRectF(x, y, width, 15)
                if 0 <= x <= self.frame.width - width and not any(map(box.intersects, occupied)):
                    painter.fillRect(box, QColor(colours.foreground))
                    painting.draw_text(painter, x + 3, box.center().y(), name, colours.background)
                    occupied.append(box)
                    break


def _choose_text_colour(fill: QColor) -> QColor:
    luma = 0.3 * fill.redF() + 0.59 * fill.greenF() + 0.11 * fill.blueF()
    return QColor(theme.LIGHT.foreground if luma > 0.5 else theme.LIGHT.background)


def _find_next_in_lane(left: FloatArray, lane: IntArray, edge: float) -> FloatArray:
    order = np.argsort(lane, kind="stable")
    next_left = np.full(len(left), edge)
    same_lane = lane[order[1:]] == lane[order[:-1]]
    next_left[order[:-1][same_lane]] = left[order[1:][same_lane]]
    return next_left
