"""The hybridization matrix in map order, with the likely errors marked."""

from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.cell_axis import CellAxis, find_cell
from ui.widgets.controls import ChoiceBox, ElidedLabel
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.core.array_types import IntArray, TextArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.core.formatting import format_percent
from workbench.maps.model import Map
from workbench.methods.probes.datasets import HIT, NEGATIVE, UNTESTED

if TYPE_CHECKING:
    from workbench.methods.probes.review.analyzer import ProbeAnalyzer
    from workbench.methods.probes.review.comparison import ProbeCallMatrix

SCOPE_SELECTION, SCOPE_VISIBLE = "Around the selection", "The stretch on show"
CONTEXT_ROWS, MAX_ROWS, MAX_SPARSE_ROWS = 12, 60, 400  # clones
MIN_ERROR_PROBABILITY = 0.7  # a cell above this is marked
FALSE_HIT, MISSED_HIT = 3, 4  # kinds of cell, after the three calls
HINT_TEXT = (
    "In a sound order a probe's hits form unbroken columns. A row full of marks is misplaced."
)


class HybridizationMatrixData(NamedTuple):
    map: Map
    rows: IntArray
    probes: TextArray  # names
    cells: "ProbeCallMatrix"
    kinds: IntArray
    omitted_count: int  # clones of the stretch


class HybridizationMatrixView(View):
    name, title = "matrix", "Matrix"
    observed_changes = View.observed_changes | SessionChange.SPAN

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.matrix: HybridizationMatrixData | None = None
        self._name_axes = {side: CellAxis(side) for side in ("left", "bottom")}
        self.scope = ChoiceBox(self.refresh_content, [SCOPE_SELECTION, SCOPE_VISIBLE])
        self.plot = Plot("Probes, in the order of their first site", axisItems=self._name_axes)
        self._hint_label = ElidedLabel(HINT_TEXT, "muted")
        axes = self.plot.axes
        axes.invertY()
        axes.set_paint_callback(self._paint_cells)
        axes.tooltip_callback = self._describe_cell
        axes.clicked.connect(self._select_clone)
        self.controls.addWidget(self.scope)
        self.controls.addWidget(self._hint_label, 1)
        self.body.addWidget(self.plot)
        self.enable_context_menu(self.plot)

    def get_table(self) -> Columns | None:
        """Return a row for each marked cell."""
        if not (matrix := self.matrix):
            return None
        row, column = np.nonzero(matrix.kinds >= FALSE_HIT)
        return {
            "name": to_text_array(matrix.map.names(matrix.rows))[row],
            "probe": matrix.probes[column],
            "error": to_text_array(["false positive", "false negative"])[
                matrix.kinds[row, column] - FALSE_HIT
            ],
            "chance": matrix.cells.error_probability[row, column],
        }

    def refresh_content(self) -> None:
        session, analyzer = self.session, cast("ProbeAnalyzer", self.session.analyzer)
        map, group, span = session.map, session.group, session.span
        if group is None:
            self.show_placeholder("The map has no contig.")
            return
        selected = session.rows[map.placements.group[session.rows] == group]
        around_selection = self.scope.currentText() == SCOPE_SELECTION and len(selected) > 0
        if self.pending_changes == SessionChange.SPAN and around_selection:
            return

        def compute_matrix(_: object) -> HybridizationMatrixData | None:
            contig, rows = analyzer.get_contig(map, group), map.rows(group)
            if around_selection:
                selected_indices = np.flatnonzero(np.isin(rows, selected))
                indices = np.arange(
                    max(selected_indices[0] - CONTEXT_ROWS, 0),
                    min(selected_indices[-1] + CONTEXT_ROWS + 1, len(rows)),
                )
            else:
                indices = np.flatnonzero((contig.end >= span[0]) & (contig.start <= span[1]))
            max_rows = MAX_SPARSE_ROWS if analyzer.panel.is_sparse else MAX_ROWS
            shown = indices[max(len(indices) - max_rows, 0) // 2 :][:max_rows]
            if not len(shown):
                return None
            cells = analyzer.build_call_matrix(contig, shown)
            errors = np.where(cells.calls == HIT, FALSE_HIT, MISSED_HIT)
            kinds = np.where(cells.error_probability > MIN_ERROR_PROBABILITY, errors, cells.calls)
            names = analyzer.table.probes[cells.probes]
            return HybridizationMatrixData(
                map, rows[shown], names, cells, kinds, len(indices) - len(shown)
            )

        self.submit_task(compute_matrix, self._show_matrix)

    def _show_matrix(self, matrix: HybridizationMatrixData | None) -> None:
        if not matrix or not matrix.kinds.size:
            self.show_placeholder("No clone with a hit is on show here.")
            return
        axes, colours, (height, width) = self.plot.axes, theme.get_colours(), matrix.kinds.shape
        self._name_axes["left"].show_names(height, matrix.map.names(matrix.rows).__getitem__)
        self._name_axes["bottom"].show_names(width, matrix.probes.__getitem__)
        if not self.matrix or not np.array_equal(self.matrix.rows, matrix.rows):
            axes.set_default_range((0, width), (0, height), 0)
        self.matrix = matrix
        shades = colours.background, colours.good, colours.border, colours.bad, colours.warning
        self._palette = np.array([QColor(shade).getRgb() for shade in shades], np.uint8)
        counts = np.bincount(matrix.kinds.ravel(), minlength=len(shades))
        labels = {
            HIT: "hit",
            FALSE_HIT: "likely false",
            MISSED_HIT: "likely missed",
            UNTESTED: "untested",
        }
        keys = [
            LegendEntry(f"{text} ({counts[kind]:,})", QColor(*self._palette[kind].tolist()))
            for kind, text in labels.items()
            if counts[kind]
        ]
        axes.set_legend(keys)
        omission_text = (
            f"The middle {height:,} of {height + matrix.omitted_count:,} clones on show. "
        )
        self._hint_label.set_full_text(omission_text * bool(matrix.omitted_count) + HINT_TEXT)
        axes.request_repaint()

    def _paint_cells(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (matrix := self.matrix):
            return
        height, width = matrix.kinds.shape
        bounds = QRectF(
            QPointF(frame.to_pixel_x(0), frame.to_pixel_y(0)),
            QPointF(frame.to_pixel_x(width), frame.to_pixel_y(height)),
        )
        painting.draw_image(painter, bounds, self._palette[matrix.kinds])
        marked = np.flatnonzero(np.isin(matrix.rows, self.session.rows))
        edges = (
            bounds.left() + 1,
            frame.to_pixel_y(marked),
            bounds.right() - 1,
            frame.to_pixel_y(marked + 1),
        )
        painting.draw_boxes(
            painter, edges, None, painting.create_pen(theme.get_colours().foreground, 1.5)
        )

    def _find_cell(self, point: QPointF) -> tuple[int, int] | None:
        return find_cell(point, self.matrix.kinds.shape) if self.matrix else None

    def _describe_cell(self, point: QPointF) -> str:
        if not (cell := self._find_cell(point)) or not (matrix := self.matrix):
            return ""
        call, (clone,) = matrix.cells.calls[cell], matrix.map.names(matrix.rows[[cell[0]]])
        call_text = {NEGATIVE: "no hit", HIT: "a hit", UNTESTED: "not tested"}[call]
        error_text = (
            f", wrong with a chance of {format_percent(matrix.cells.error_probability[cell])}"
            * bool(call != UNTESTED)
        )
        return f"{matrix.probes[cell[1]]} on {clone}: {call_text}{error_text}"

    def _select_clone(self, point: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        if (cell := self._find_cell(point)) and self.matrix:
            self.session.pick_rows(self.matrix.rows[cell[0]], modifiers, reveal=False)
