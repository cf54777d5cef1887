"""Pair scores in map order."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.cell_axis import find_cell
from ui.widgets.controls import ChoiceBox, ElidedLabel
from ui.widgets.figure_style import get_figure_style
from ui.widgets.formatting import format_cell, format_heading, format_with_nouns
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Columns
from workbench.maps.model import NO_ROWS, UNPLACED, Map

MAX_ROWS = 240  # more are subsampled, so that the cells stay distinguishable
NEIGHBOUR_ROWS = 60  # shown around the selection, divided among its groups
MAX_GROUPS = 4  # of the selection, so that each keeps enough neighbours
SELECTION_MARGIN = 5  # pixels of the margin that show the selection
SELECTION_SCOPE = "Around the selection"
VISIBLE_SCOPE = "The stretch on show"
MAP_SCOPE = "The whole map"
HINT_TEXT = (
    "A good order is one strong band. It pinches at a weak join; patches off it mean a misorder."
)


class HeatMapData(NamedTuple):
    map: Map
    rows: IntArray
    scores: FloatArray
    max_score: float  # the top of the colour scale
    is_subsampled: bool


class HeatMapView(View):
    name, title = "heat-map", "Heat map"
    observed_changes = View.observed_changes | SessionChange.SPAN

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.matrix: HeatMapData | None = None
        self.scope_box = ChoiceBox(
            self.refresh_content, [SELECTION_SCOPE, VISIBLE_SCOPE, MAP_SCOPE]
        )
        self.plot = Plot()
        axes = self.add_plot(self.plot, self._paint_matrix, self._get_tooltip, self._on_clicked)
        axes.invertY()
        axes.setAspectLocked(True)
        axes.hideAxis("left")
        axes.getAxis("bottom").setTicks([])
        axes.getAxis("bottom").setStyle(showValues=False)
        self.controls.addWidget(self.scope_box)
        self.controls.addWidget(ElidedLabel(HINT_TEXT, "muted"), 1)

    def get_table(self) -> Columns | None:
        if not self.matrix:
            return None
        map, rows, scores, *_ = self.matrix
        names = map.items[map.placements.item[rows]]
        first, second = np.triu_indices(len(rows), 1)
        return {"name": names[first], "other": names[second], "score": scores[first, second]}

    def refresh_content(self) -> None:
        session, scope = self.session, self.scope_box.currentText()
        map, analyzer, group = session.map, session.analyzer, session.group
        selected, span = session.rows, session.span
        around_selection = scope == SELECTION_SCOPE and len(selected)
        if self.pending_changes == SessionChange.SPAN and (around_selection or scope == MAP_SCOPE):
            return

        def compute_matrix(_: object) -> HeatMapData:
            if scope == MAP_SCOPE:
                rows = np.concatenate([NO_ROWS, *map.get_rows_by_group().values()])
            else:
                rows = (
                    _find_neighbour_rows(map, selected)
                    if around_selection
                    else _find_rows_in_span(map, group, span)
                )
            sampled = _subsample_rows(map, rows, selected if around_selection else NO_ROWS)
            items = map.placements.item[sampled]
            scores = np.array(analyzer.score_pairs(items, items), np.float64)
            np.fill_diagonal(scores, np.nan)
            positive = scores[np.isfinite(scores) & (scores > 0)]
            max_score = np.quantile(positive, 0.98) if len(positive) else 1
            return HeatMapData(map, sampled, scores, float(max_score), len(sampled) < len(rows))

        self.submit_task(compute_matrix, self._show_matrix)

    def _show_matrix(self, matrix: HeatMapData) -> None:
        method, axes, row_count = self.session.method, self.plot.axes, len(matrix.rows)
        if row_count < 2:
            self.show_placeholder(
                format_with_nouns(method, "Fewer than two {item}s are on show here.")
            )
            return
        if not self.matrix or not np.array_equal(self.matrix.rows, matrix.rows):
            axes.set_default_range((0, row_count), (0, row_count), 0)
        self.matrix = matrix
        fractions = np.sqrt(np.maximum(matrix.scores, 0) / matrix.max_score)
        np.fill_diagonal(fractions, 1)
        self._pixels = theme.get_colours().to_rgba(fractions)
        entries = [
            LegendEntry("0 or less", shape="none"),
            LegendEntry(f"{matrix.max_score:.3g}", shape="ramp"),
        ]
        entries += [LegendEntry("selected", theme.get_colours().warning)] * bool(
            len(self.session.rows)
        )
        axes.set_legend(entries, format_heading(method.score_label))
        subject = "A sample of the {item}s" if matrix.is_subsampled else "{Item}s"
        axes.set_labels(format_with_nouns(method, subject + " in map order, across and down"), "")
        axes.request_repaint()

    def _paint_matrix(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (matrix := self.matrix):
            return
        row_count, colours = len(matrix.rows), theme.get_colours()
        corners = (
            QPointF(frame.to_pixel_x(edge), frame.to_pixel_y(edge)) for edge in (0, row_count)
        )
        rect = QRectF(*corners)
        painting.draw_image(painter, rect, self._pixels)
        groups = matrix.map.placements.group[matrix.rows]
        group_starts = np.flatnonzero(np.diff(groups, prepend=UNPLACED - 1))
        x, y = frame.to_pixel_x(group_starts), frame.to_pixel_y(group_starts)
        if len(group_starts) <= MAX_ROWS / 8:
            painting.draw_lines(
                painter,
                (x[1:], rect.top(), x[1:], rect.bottom()),
                painting.create_pen(colours.muted),
            )
            painting.draw_lines(
                painter,
                (rect.left(), y[1:], rect.right(), y[1:]),
                painting.create_pen(colours.muted),
            )
            names = [
                matrix.map.groups[group].name if group != UNPLACED else "unplaced"
                for group in groups[group_starts]
            ]
            painting.draw_labels(painter, frame, np.full(len(y), rect.right() + 6), y + 8, names)
        selected = np.flatnonzero(np.isin(matrix.rows, self.session.rows))
        first, last = selected, selected + 1
        left, top = max(rect.left(), 0), max(rect.top(), 0)
        top_margin = frame.to_pixel_x(first), top, frame.to_pixel_x(last), top + SELECTION_MARGIN
        left_margin = left, frame.to_pixel_y(first), left + SELECTION_MARGIN, frame.to_pixel_y(last)
        for margin in (top_margin, left_margin):
            painting.draw_boxes(painter, margin, colours.warning)
        if get_figure_style().labels:
            self._paint_names(painter, frame, rect)

    def _paint_names(self, painter: QPainter, frame: PlotFrame, rect: QRectF) -> None:
        """Name as many rows as fit, beside the matrix. The columns are in the same order."""
        assert self.matrix
        map, rows, colours = self.matrix.map, self.matrix.rows, theme.get_colours()
        step = max(math.ceil(painter.fontMetrics().height() * len(rows) / rect.height()), 1)
        indices = np.arange(step // 2, len(rows), step)
        y, x = frame.to_pixel_y(indices + 0.5), rect.left()
        painting.draw_lines(painter, (x - 4, y, x, y), painting.create_pen(colours.muted))
        for name, middle in zip(map.names(rows[indices]), y, strict=True):
            if 5 <= middle <= frame.height - 5:
                painting.draw_text(painter, x - 7, middle, name, colours.foreground, align=1)

    def _find_cell(self, point: QPointF) -> list[int]:
        cell = self.matrix and find_cell(point, self.matrix.scores.shape)
        return list(cell[::-1]) if cell else []

    def _get_tooltip(self, point: QPointF) -> str:
        if not (cell := self._find_cell(point)) or not (matrix := self.matrix):
            return ""
        first, second = matrix.map.names(matrix.rows[cell])
        return (
            first
            if first == second
            else f"{first} and {second}: {format_cell(matrix.scores[*cell])}"
        )

    def _on_clicked(self, point: QPointF) -> None:
        if (cell := self._find_cell(point)) and self.matrix:
            self.session.select_rows(self.matrix.rows[list(dict.fromkeys(cell))])


def _collapse_move_groups(map: Map, rows: IntArray, preferred: IntArray) -> IntArray:
    move_group_id = map.placements.move_group_id[rows]
    is_first = (move_group_id < 0) | (np.diff(move_group_id, prepend=-1) != 0)
    return rows[is_first | np.isin(rows, preferred[:MAX_GROUPS])]


def _find_neighbour_rows(map: Map, selected: IntArray) -> IntArray:
    """Return the neighbours of `selected` in each of its groups, then its unplaced rows.

    Two groups are oriented so that their selected ends are adjacent.
    """
    groups = map.placements.group[selected]
    group_ids = [group_id for group_id in dict.fromkeys(groups.tolist()) if group_id != UNPLACED][
        :MAX_GROUPS
    ]
    parts = []
    for group_id in group_ids:
        rows = _collapse_move_groups(map, map.rows(group_id), selected)
        radius = NEIGHBOUR_ROWS // (2 * len(group_ids))
        middles = map.placements.middle
        first, last = middles[rows].searchsorted(
            np.quantile(middles[selected[groups == group_id]], [0, 1])
        )
        part = rows[max(first - radius, 0) : last + radius + 1]
        near_left_end = first + last < len(rows)
        reverse = len(group_ids) == 2 and near_left_end == (group_id == group_ids[0])
        parts.append(part[::-1] if reverse else part)
    return np.concatenate([*parts, selected[groups == UNPLACED]])


def _find_rows_in_span(map: Map, group: int | None, span: tuple[float, float]) -> IntArray:
    rows = NO_ROWS if group is None else map.rows(group)
    return rows[(map.placements.end[rows] >= span[0]) & (map.placements.start[rows] <= span[1])]


def _subsample_rows(map: Map, rows: IntArray, preferred: IntArray) -> IntArray:
    rows = _collapse_move_groups(map, rows, preferred)
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_ROWS)).round().astype(np.intp)]
