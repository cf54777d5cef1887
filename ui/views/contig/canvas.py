"""Mouse and keyboard interaction with the drawing of a group."""

from collections.abc import Callable
from enum import Enum, auto

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip

from ui.views.contig.drawing import LABEL_COLUMN_WIDTH, ContigDrawing
from ui.views.contig.lanes import LaneRenderer
from ui.widgets import painting, theme
from ui.widgets.controls import format_tooltip

ZOOM_STEP = 1.3  # magnification per wheel notch
MIN_SPAN_ITEM_LENGTHS = 1 / 200  # narrowest span, in typical item lengths
CONTEXT_ITEM_LENGTHS = 8  # typical item lengths shown around a revealed range
PICK_RADIUS = 2  # pixels within which a click hits an item
EXTEND_MODIFIER = Qt.KeyboardModifier.ControlModifier
RUBBER_BAND_MODIFIERS = Qt.KeyboardModifier.ShiftModifier | EXTEND_MODIFIER


class Gesture(Enum):
    CLICK = auto()
    PAN = auto()
    RUBBER_BAND = auto()
    MOVE = auto()
    OVERVIEW = auto()


class ContigCanvas(ContigDrawing):
    rows_picked = Signal(object, bool)  # rows, and whether they extend the selection
    label_clicked = Signal(str)
    cursor_placed = Signal(float)
    selection_dragged = Signal(float)  # shift in map units
    viewport_changed = Signal()  # the visible span or lanes changed

    def __init__(self, get_tooltip: Callable[[int], str]) -> None:
        super().__init__()
        self.movable = False
        self._get_tooltip = get_tooltip
        self._gesture: Gesture | None = None
        self._press_position = self._pointer_position = QPointF()
        self._press_modifiers = Qt.KeyboardModifier.NoModifier
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_span(self, left: float, right: float) -> None:
        if self.group_layout:
            first, last = self.get_full_span()
            width = min(
                max(right - left, self.group_layout.typical_length * MIN_SPAN_ITEM_LENGTHS),
                last - first,
            )
            self.left = min(max((left + right - width) / 2, first), last - width)
            self.right = self.left + width
            self.scroll_to_lane(self.first_lane)

    def scroll_to_lane(self, first_lane: float) -> None:
        self.first_lane = first_lane
        self.update()
        self.viewport_changed.emit()

    def show_full_span(self) -> None:
        if self.group_layout:
            self.first_lane = 0
            self.show_span(*self.get_full_span())

    def zoom_span(self, factor: float, centre: float | None = None) -> None:
        centre = (self.left + self.right) / 2 if centre is None else centre
        self.show_span(
            centre + (self.left - centre) / factor, centre + (self.right - centre) / factor
        )

    def reveal_span(self, left: float, right: float) -> None:
        """Pan and zoom as little as needed to show `left` to `right` and the selected items."""
        assert self.group_layout
        width = self.right - self.left
        context_width = self.group_layout.typical_length * CONTEXT_ITEM_LENGTHS
        min_width = max((right - left) * 1.3, context_width / 4)
        new_width = max(min_width, context_width if width > 1.5 * context_width else width)
        if new_width != width or left < self.left or right > self.right:
            self.show_span((left + right - new_width) / 2, (left + right + new_width) / 2)
        frame = self.create_lane_renderer().frame
        lanes = self.group_layout.lane[self.selected_indices]
        if len(lanes) and not (frame.top <= lanes.min() and lanes.max() + 1 <= frame.bottom):
            self.scroll_to_lane(
                max(min(lanes.min(), lanes.max() + 2 - (frame.bottom - frame.top)), 0)
            )

    def find_item(self, point: QPointF) -> int | None:
        """Return the index in the group layout of the item at `point`."""
        area = self.get_items_area()
        if not area.contains(point):
            return None
        local_point = point - area.topLeft()
        for radius in (0, PICK_RADIUS):
            hits = self.create_lane_renderer().find_items_in_rect(
                QRectF(local_point.x() - radius, local_point.y(), 2 * radius, 0)
            )
            if len(hits):
                return int(hits[-1])
        return None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.group_layout:
            return
        self._press_position = self._pointer_position = point = event.position()
        if event.button() == Qt.MouseButton.RightButton:
            if (
                self.find_item(point) not in self.selected_indices
                and self.find_item(point) is not None
            ):
                self._pick_item(point, extend=False)
            self.cursor_placed.emit(self.to_map_position(point.x()))
        elif self.is_on_overview(point):
            self._gesture = Gesture.OVERVIEW
            self.mouseMoveEvent(event)
        else:
            self._gesture = Gesture.CLICK
            self._press_modifiers = event.modifiers()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.group_layout and self.find_item(event.position()) is None:
            self.show_full_span()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._gesture is Gesture.CLICK:
            if (
                point - self._press_position
            ).manhattanLength() < QApplication.startDragDistance() / 2:
                return
            self._gesture = self._classify_drag()
        step = point - self._pointer_position
        self._pointer_position = point
        if self._gesture is Gesture.PAN:
            lanes = self.create_lane_renderer()
            self.first_lane = lanes.frame.top - step.y() / lanes.pitch
            self._pan_span(-step.x())
        elif self._gesture is Gesture.OVERVIEW and self.group_layout:
            fraction = (point.x() - LABEL_COLUMN_WIDTH) / self.get_plot_width()
            half_width = (self.right - self.left) / 2
            middle = self.group_layout.left + fraction * (
                self.group_layout.right - self.group_layout.left
            )
            self.show_span(middle - half_width, middle + half_width)
        self.update()

    def _classify_drag(self) -> Gesture:
        if self._press_modifiers & RUBBER_BAND_MODIFIERS:
            return Gesture.RUBBER_BAND
        on_selection = self.find_item(self._press_position) in self.selected_indices.tolist()
        return Gesture.MOVE if self.movable and on_selection else Gesture.PAN

    def _pan_span(self, pixels: float) -> None:
        shift = pixels / self.get_plot_width() * (self.right - self.left)
        self.show_span(self.left + shift, self.right + shift)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gesture = self._gesture
        self._gesture = None
        point = event.position()
        if gesture is Gesture.CLICK:
            self._pick_item(point, extend=bool(event.modifiers() & RUBBER_BAND_MODIFIERS))
            self.cursor_placed.emit(self.to_map_position(point.x()))
            if label := self.find_label(point):
                self.label_clicked.emit(label)
        elif gesture is Gesture.RUBBER_BAND and self.group_layout:
            rows = self.group_layout.rows[
                self.create_lane_renderer().find_items_in_rect(self._get_rubber_band())
            ]
            self.rows_picked.emit(rows, bool(event.modifiers() & EXTEND_MODIFIER))
        elif gesture is Gesture.MOVE:
            self.selection_dragged.emit(
                self.to_map_position(point.x()) - self.to_map_position(self._press_position.x())
            )
        self.update()

    def _pick_item(self, point: QPointF, extend: bool) -> None:
        assert self.group_layout
        item = self.find_item(point)
        if self.get_items_area().contains(point):
            self.rows_picked.emit(self.group_layout.rows[[] if item is None else [item]], extend)

    def _get_rubber_band(self) -> QRectF:
        return (
            QRectF(self._press_position, self._pointer_position)
            .normalized()
            .translated(-self.get_items_area().topLeft())
        )

    def resizeEvent(self, event: object) -> None:
        if self.group_layout:
            self.viewport_changed.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not self.group_layout:
            return
        notches = QPointF(event.angleDelta()) / 120
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.scroll_to_lane(
                max(self.create_lane_renderer().frame.top - 3 * (notches.y() or notches.x()), 0)
            )
        elif abs(notches.x()) > abs(notches.y()):
            self._pan_span(-60 * notches.x())
        else:
            self.zoom_span(ZOOM_STEP ** notches.y(), self.to_map_position(event.position().x()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        direction = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if event.key() == Qt.Key.Key_Escape and self._gesture:
            self._gesture = None
            self.update()
        elif event.key() == Qt.Key.Key_Escape and self.group_layout:
            self.rows_picked.emit(self.group_layout.rows[:0], False)
        elif direction and self.group_layout and len(self.selected_indices):
            self._step_selection(direction)
        elif direction:
            self._pan_span(direction * self.get_plot_width() / 8)
        else:
            super().keyPressEvent(event)

    def _step_selection(self, direction: int) -> None:
        group_layout = self.group_layout
        assert group_layout
        item = int(
            np.clip(
                self.selected_indices[0 if direction < 0 else -1] + direction,
                0,
                len(group_layout.rows) - 1,
            )
        )
        self.rows_picked.emit(group_layout.rows[[item]], False)
        self.selected_indices = np.array([item])
        self.reveal_span(group_layout.start[item], group_layout.end[item])

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent) or not self.group_layout:
            return super().event(event)
        point = QPointF(event.pos())
        item, strip = self.find_item(point), self.find_strip(point)
        text = self._get_tooltip(item) if item is not None else strip.tooltip if strip else ""
        QToolTip.showText(event.globalPos(), format_tooltip(text), self)
        return True

    def paintEvent(self, event: object) -> None:
        with QPainter(self) as painter:
            self.paint_group(painter)
            if self.group_layout:
                self._paint_overlay(painter, self.create_lane_renderer())

    def _paint_overlay(self, painter: QPainter, lanes: LaneRenderer) -> None:
        """Paint the cursor and the current gesture, which exported figures omit."""
        colours, area = theme.get_colours(), self.get_items_area()
        painter.setClipRect(area.adjusted(0, -area.top(), 0, 0))
        painter.translate(area.topLeft())
        if self.cursor_position is not None:
            x, top = lanes.frame.to_pixel_x(self.cursor_position), self.get_ruler_top() - area.top()
            painting.draw_lines(
                painter,
                (x, top, x, area.height()),
                painting.create_pen(colours.foreground, 1, True),
            )
        if self._gesture is Gesture.RUBBER_BAND:
            fill = theme.with_opacity(colours.accent, 0.15)
            edge = painting.create_pen(colours.accent)
            band = self._get_rubber_band()
            corners = band.left(), band.top(), band.right(), band.bottom()
            painting.draw_boxes(painter, corners, fill, edge)
        elif self._gesture is Gesture.MOVE:
            lanes.draw_selection(
                painter,
                self.selected_indices,
                self._pointer_position.x() - self._press_position.x(),
            )
