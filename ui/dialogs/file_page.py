"""One tab of the import dialog: files of one format, read again whenever an option changes."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from ui.views.plugins import SettingsPanel, load_method_ui
from ui.widgets.background import LatestTaskRunner, call_later
from ui.widgets.controls import ChoiceBox, ElidedLabel, create_label, create_row, create_scroll_area
from ui.widgets.settings_form import SettingsForm
from ui.widgets.table import TableWidget
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.io.numbers import parse_number
from workbench.io.paths import get_suffix
from workbench.io.tables import SPREADSHEET_SUFFIXES, read_rows
from workbench.io.text import read_head
from workbench.plugins.interfaces import Imported, Reader
from workbench.plugins.registry import list_methods
from workbench.services.build_map import summary
from workbench.services.import_files import read_files

PREVIEW_LINES, PREVIEW_COLUMNS, PREVIEW_CHARACTERS = 60, 40, 400  # keep the preview fast
MAX_HEADER_ROWS = 6  # leading rows searched for column headings
TABULAR_SUFFIXES = (".csv", ".tsv", *SPREADSHEET_SUFFIXES)
UNKNOWN_FORMAT = "Not recognised: choose the format"
SKIP_FORMAT = "Nothing: leave it out"
POLL_MS = 150  # interval of progress updates

FilePreview = tuple[str, list[list[str]]]  # the first lines, as text and as rows of cells


class FilePage(QWidget):
    result_changed = Signal()  # `imported` or `error_message` has changed

    def __init__(
        self,
        paths: Sequence[Path],
        readers: Sequence[Reader],
        reader: Reader | None,
        optional: bool,
    ) -> None:
        """An `optional` page can be excluded from the import."""
        super().__init__()
        self._hints: dict[str, Any] = {}
        self.title = paths[0].name + f" and {len(paths) - 1:,} more" * (len(paths) > 1)
        self.imported: Imported | None = None
        self.error_message = ""
        self._paths = paths
        self._headings = list[str]()
        self.readers: list[Reader | None] = [*([] if reader else [None]), *readers]
        self._read_runner = LatestTaskRunner(self, self._show_error)
        self._last_request: object = None
        self.format_box = ChoiceBox(self._show_options, wide=True)
        titles = [candidate.title if candidate else UNKNOWN_FORMAT for candidate in self.readers]
        self.format_box.set_options(
            titles + [SKIP_FORMAT] * optional, reader.title if reader else UNKNOWN_FORMAT
        )
        self.text_preview = QPlainTextEdit(readOnly=True)
        self.table_preview = TableWidget(sortable=False)
        self.result_label = create_label(wrap=True)
        self.form: SettingsForm | None = None
        self.panel: SettingsPanel | None = None
        self._build_layout()
        self._show_options()
        LatestTaskRunner(self, self.text_preview.setPlainText).submit_task(
            lambda _: _read_preview(paths[0]), self._show_preview
        )
        poll_timer = QTimer(self, interval=POLL_MS)
        poll_timer.timeout.connect(self._show_progress)
        poll_timer.start()

    def _build_layout(self) -> None:
        self.text_preview.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text_preview.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.table_preview.setProperty("role", "field")
        self.table_preview.hide()
        self.result_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.result_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.result_label.setContentsMargins(8, 6, 8, 6)
        self._left_layout = QVBoxLayout()
        self._options_area = create_scroll_area(QWidget())
        self._left_layout.addWidget(self.text_preview, 1)
        self._left_layout.addWidget(self.table_preview, 1)
        middle = QHBoxLayout()
        middle.addLayout(self._left_layout, 5)
        middle.addWidget(self._options_area, 4)
        result_area = create_scroll_area(self.result_label)
        result_area.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 16)
        root_layout = QVBoxLayout(self)
        root_layout.setContentsMargins(0, 6, 0, 0)
        top = create_row(
            ElidedLabel(self.title, "subtitle"), create_label("Read as"), self.format_box
        )
        top.setStretch(0, 1)
        root_layout.addLayout(top)
        root_layout.addLayout(middle, 1)
        root_layout.addWidget(result_area)

    def _show_preview(self, preview: FilePreview) -> None:
        text, rows = preview
        self.text_preview.setPlainText(text)
        cells = (cell for row_cells in rows[:MAX_HEADER_ROWS] for cell in row_cells)
        self._headings = list(
            dict.fromkeys(value for value in cells if value and parse_number(value) is None)
        )
        if self.form:
            self.form.set_column_choices(self._headings)
        if rows and get_suffix(self._paths[0]) in TABULAR_SUFFIXES:
            self.text_preview.hide()
            self.table_preview.show()
            self.table_preview.show_columns(
                {
                    str(column + 1): to_text_array(
                        ["".join(row_cells[column : column + 1]) for row_cells in rows]
                    )
                    for column in range(max(map(len, rows)))
                }
            )

    def _show_options(self) -> None:
        for widget in filter(None, (self._options_area.takeWidget(), self.panel)):
            widget.hide()
            widget.deleteLater()
        self.form = self.panel = None
        reader = self._get_reader()
        if reader and reader.options.list_settings():
            self.form = SettingsForm(reader.options, self._hints, show_help=True)
            self.form.set_column_choices(self._headings)
            self.form.changed.connect(self._request_read)
            self._options_area.setWidget(self.form)
            if panel_class := load_method_ui(find_reader_method(reader)).reader_panels.get(
                reader.name
            ):
                self.panel = panel_class(self.form)
                self._left_layout.addWidget(self.panel, 2)
        self._options_area.setVisible(self.form is not None)
        call_later(self, self._request_read)

    def apply_hints(self, hints: Mapping[str, Any]) -> None:
        """Suggest `hints` as values for the options that the user has not set."""
        new_hints = {name: value for name, value in hints.items() if name not in self._hints}
        self._hints |= new_hints
        if self.form and new_hints:
            self.form.suggest_values(new_hints)

    def _get_reader(self) -> Reader | None:
        return next(iter(self.readers[self.format_box.currentIndex() :]), None)

    def _request_read(self) -> None:
        reader, paths = self._get_reader(), self._paths
        if self.format_box.currentText() == SKIP_FORMAT:
            self._last_request = None
            self._read_runner.cancel_task()
            self._set_result("It will not be imported.", Imported(()))
            return
        try:
            options = vars(self.form.get_settings()) if self.form else {}
        except WorkbenchError as error:
            self._last_request = None
            self._read_runner.cancel_task()
            self._show_error(str(error))
            return
        if self._last_request != (reader, options):
            self._last_request = (reader, options)
            name = reader.name if reader else None
            self._set_result("Reading…")
            self._read_runner.submit_task(
                lambda job: read_files(paths, None, name, options, job), self._show_imported
            )

    def _set_result(
        self, text: str, imported: Imported | None = None, is_error: bool = False
    ) -> None:
        self.imported = imported
        self.error_message = text * is_error
        self.result_label.setText(text)
        self.result_label.setProperty("role", "problem" if is_error else "notice")
        self.result_label.style().polish(self.result_label)
        self.result_changed.emit()

    def _show_error(self, error_message: str) -> None:
        self._set_result(error_message, is_error=True)

    def _show_imported(self, imported: Imported) -> None:
        lines = [f"Found {dataset.summary()}." for dataset in imported.datasets]
        lines += [f"Found a finished map: {summary(map)}." for map in imported.maps]
        self._set_result("\n".join([*lines, *imported.notes]), imported)
        if self.panel:
            self.panel.show_datasets(imported.datasets)

    def _show_progress(self) -> None:
        if self._read_runner.busy and not (self.error_message or self.imported):
            self.result_label.setText(self._read_runner.progress_text)


@cache
def find_reader_method(reader: Reader) -> str:
    return next(method.name for method in list_methods() if reader in method.readers)


def _read_preview(path: Path) -> FilePreview:
    if path.is_dir():
        return "\n".join(sorted(entry.name for entry in path.iterdir())[:PREVIEW_LINES]), []
    lines = read_head(path).splitlines()[:PREVIEW_LINES]
    try:
        rows = [entry.cells[:PREVIEW_COLUMNS] for entry in read_rows(path, head=True)]
    except WorkbenchError:
        rows = []
    return "\n".join(line[:PREVIEW_CHARACTERS] for line in lines), rows[:PREVIEW_LINES]
