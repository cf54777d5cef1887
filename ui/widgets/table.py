"""A sortable table over numpy columns, of any length."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    Qt,
    Signal,
)
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QTableView

from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import format_tooltip
from ui.widgets.formatting import format_cell, format_heading
from workbench.core.array_types import AnyArray, IntArray, TextArray
from workbench.core.charts import Columns
from workbench.io.names import collapse_line_breaks, escape_formula

SAMPLE_ROWS = 30  # rows measured to set the column widths
MAX_MEASURED_ROWS = 20_000  # searched for the widest cell; bounds the time on the GUI thread
MAX_COLUMN_WIDTH = 320  # pixels
MAX_HIGHLIGHTED_RUNS = 200  # contiguous ranges of rows; bounds the time to update Qt's selection
MAX_COPIED_ROWS = 10_000  # bounds the time for which a copy blocks the window

_DISPLAY, _ALIGNMENT, _TOOLTIP = (
    int(getattr(Qt.ItemDataRole, f"{name}Role")) for name in ("Display", "TextAlignment", "ToolTip")
)
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_ROOT = QModelIndex()


class _ColumnsModel(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.names: list[str] = []
        self.values: list[TextArray] = []
        self.order: IntArray = np.arange(0)
        self.tooltips: Mapping[str, str] = {}
        self.formatters: Mapping[str, Callable[[Any], str]] = {}

    def get_text(self, column: int, row: int) -> str:
        return self.formatters.get(self.names[column], format_cell)(self.values[column][row])

    def rowCount(self, parent: Any = _ROOT) -> int:
        return len(self.order)

    def columnCount(self, parent: Any = _ROOT) -> int:
        return len(self.names)

    def data(self, index: Any, role: int = _DISPLAY) -> Any:
        if role == _ALIGNMENT:
            return self._get_alignment(index.column())
        if role in (_DISPLAY, _TOOLTIP):
            text = self.get_text(index.column(), self.order[index.row()])
            return text if role == _DISPLAY else format_tooltip(text) if len(text) > 8 else None
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _TOOLTIP, _ALIGNMENT) or orientation is Qt.Orientation.Vertical:
            return None
        if section >= len(self.names):
            return None
        if role == _ALIGNMENT:
            return self._get_alignment(section)
        name = self.names[section]
        return (
            format_heading(name)
            if role == _DISPLAY
            else format_tooltip(self.tooltips.get(name, ""))
        )

    def _get_alignment(self, column: int) -> Qt.AlignmentFlag:
        return _RIGHT if self.values[column].dtype.kind in "iuf" else _LEFT


class TableWidget(QTableView):
    """Rows are identified by their index in the columns, whatever the sort order."""

    rows_selected = Signal(object)  # the rows that the user has selected

    def __init__(
        self,
        tooltips: Mapping[str, str] | None = None,
        sortable: bool = True,
        stretch_column: str = "",
    ) -> None:
        """`stretch_column` takes the width that the other columns leave."""
        super().__init__()
        self._stretch_column = stretch_column
        self._fitted_widths = dict[str, int]()
        self._model = _ColumnsModel(self)
        self._model.tooltips = tooltips or {}
        self._sort_runner = LatestTaskRunner(self, print)
        self._suppress_signal = False
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setStretchLastSection(not stretch_column)
        header.setMinimumSectionSize(20)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        header.setSectionsClickable(sortable)
        header.sortIndicatorChanged.connect(lambda: self.show_columns(self.get_columns()))
        self.selectionModel().selectionChanged.connect(self._emit_selection)

    def set_formatters(self, formatters: Mapping[str, Callable[[Any], str]]) -> None:
        """Set the formatters by column name. Sorting still uses the values."""
        self._model.formatters = formatters

    def show_columns(self, columns: Columns) -> None:
        """Display `columns`. The sort order and scroll position are kept if the headings are
        unchanged.
        """
        header = self.horizontalHeader()
        values = [np.asarray(column) for column in columns.values()]
        if list(columns) != self._model.names:
            header.blockSignals(True)
            header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
            header.blockSignals(False)
        sort_column = header.sortIndicatorSection()
        header.setSortIndicatorShown(sort_column >= 0)
        self._sort_runner.cancel_task()
        if sort_column < 0:
            self._reset_model(list(columns), values, np.arange(len(values[0]) if values else 0))
        else:
            descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
            self._sort_runner.submit_task(
                lambda _: _compute_sort_order(values[sort_column], descending),
                lambda order: self._reset_model(list(columns), values, order),
            )

    def _reset_model(self, names: list[str], values: list[TextArray], order: IntArray) -> None:
        model = self._model
        scroll_position = self.verticalScrollBar().value()
        selected_rows = self.get_selected_rows()
        is_new_table = names != model.names or not len(model.order)
        model.beginResetModel()
        model.names, model.values, model.order = names, values, order
        model.endResetModel()
        if is_new_table:
            self._fitted_widths.clear()
        self._fit_columns()
        if not is_new_table:
            self.highlight_rows(selected_rows, scroll=False)
            self.verticalScrollBar().setValue(scroll_position)

    def _fit_columns(self) -> None:
        """Widen a column only when its texts grow, so that a width set by the user is kept."""
        model, metrics = self._model, self.fontMetrics()
        sample = np.linspace(0, len(model.order) - 1, min(SAMPLE_ROWS, len(model.order)), dtype=int)
        for column, name in enumerate(model.names):
            rows = np.append(sample, _find_widest_rows(model.values[column])).tolist()
            texts = [format_heading(name), *(model.get_text(column, row) for row in rows)]
            width = min(max(map(metrics.horizontalAdvance, texts)) + 16, MAX_COLUMN_WIDTH)
            if name == self._stretch_column:
                self.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
            elif width > self._fitted_widths.get(name, 0):
                self._fitted_widths[name] = width
                self.setColumnWidth(column, width)

    def get_columns(self) -> Columns:
        """Return the columns in their original row order."""
        return dict(zip(self._model.names, self._model.values, strict=True))

    def get_selected_rows(self) -> IntArray:
        ranges = self.selectionModel().selection()
        parts = [
            self._model.order[selection_range.top() : selection_range.bottom() + 1]
            for selection_range in ranges  # type: ignore[attr-defined]
        ]
        return np.concatenate([np.arange(0), *parts])

    def highlight_rows(self, rows: Any, scroll: bool = True) -> None:
        """Select `rows` without emitting `rows_selected`."""
        model, selection = self._model, QItemSelection()
        positions = np.flatnonzero(np.isin(model.order, rows))
        runs = np.split(
            positions, np.flatnonzero(np.diff(positions) > 1)[:MAX_HIGHLIGHTED_RUNS] + 1
        )
        for run in runs[: MAX_HIGHLIGHTED_RUNS * bool(len(positions))]:
            selection.select(model.index(run[0], 0), model.index(run[-1], len(model.names) - 1))
        flags = QItemSelectionModel.SelectionFlag
        self._suppress_signal = True
        self.selectionModel().select(selection, flags.ClearAndSelect)
        if len(positions):
            self.setAutoScroll(scroll)
            self.selectionModel().setCurrentIndex(model.index(positions[0], 0), flags.NoUpdate)
            self.setAutoScroll(True)
        self._suppress_signal = False

    def _emit_selection(self) -> None:
        if not self._suppress_signal:
            self.rows_selected.emit(self.get_selected_rows())

    def keyboardSearch(self, search: str) -> None:
        """Disable type-ahead search: letter keys are the window's shortcuts."""

    def event(self, event: QEvent) -> bool:
        """Override the window's Select All and Copy shortcuts while the table has the focus."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            keys = QKeySequence.StandardKey
            if event.matches(keys.SelectAll) or (
                event.matches(keys.Copy) and len(self.get_selected_rows())
            ):
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.StandardKey.Copy):
            super().keyPressEvent(event)
            return
        rows = self.get_selected_rows()[:MAX_COPIED_ROWS]
        lines = (
            "\t".join(format_for_clipboard(column[row]) for column in self._model.values)
            for row in rows
        )
        QGuiApplication.clipboard().setText("\n".join(lines))


def _find_widest_rows(values: AnyArray) -> IntArray:
    """Return the rows with the longest text or the extreme numbers among the first rows."""
    values = values[:MAX_MEASURED_ROWS]
    if not len(values) or values.dtype.kind == "O":
        return np.arange(0)
    sizes = np.strings.str_len(values) if values.dtype.kind in "TU" else np.nan_to_num(values)
    return np.array([sizes.argmin(), sizes.argmax()])


def format_for_clipboard(value: object) -> str:
    """Format `value` so that a name stays text when it is pasted into a spreadsheet."""
    return (
        escape_formula(collapse_line_breaks(format_cell(value)))
        if isinstance(value, str)
        else format_cell(value)
    )


def _compute_sort_order(values: AnyArray, descending: bool) -> IntArray:
    """Return the natural sort order (ctg2 before ctg10), with blanks last in both directions."""
    if values.dtype.kind == "f":
        return np.argsort(-values if descending else values, kind="stable")
    if values.dtype.kind in "iub":
        return np.argsort(values, kind="stable")[:: -1 if descending else 1]
    import polars as pl  # unlike numpy, it releases the GIL while it sorts text

    text = pl.Series(values.tolist(), dtype=pl.String).replace("", None)
    parts = text.str.extract_groups(r"(?s)^(\D*)(\d*)(.*)$").struct.unnest()
    keys = pl.col("1").str.to_lowercase(), pl.col("2").cast(pl.Float64, strict=False), pl.col("3")
    order = parts.select(pl.arg_sort_by(keys, descending=descending, nulls_last=True))
    return order.to_series().to_numpy().astype(np.int64)
