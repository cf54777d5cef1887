"""The edits of the map, newest first."""

from datetime import date, datetime

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.controls import create_button, create_label
from ui.widgets.formatting import format_signed
from ui.widgets.prompts import prompt_text
from ui.widgets.table import TableWidget
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.history import Edit
from workbench.services.provenance_tables import build_history_table

COLUMN_TOOLTIPS = {
    "score": "The change in the map's score, for edits made since the program was started."
}
INITIAL_STATE_TEXT = "Before any edit"


class HistoryView(View):
    name, title = "history", "History"
    observed_changes = SessionChange.EDIT | SessionChange.SCORES
    needs_analyzer = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.table_widget = TableWidget(COLUMN_TOOLTIPS, sortable=False, stretch_column="edit")
        self.table_widget.setSelectionMode(TableWidget.SelectionMode.SingleSelection)
        self.go_to_button = create_button(
            "Go to this state",
            self._restore_selected_state,
            "Undo or redo up to the selected edit.",
        )
        self.remark_button = create_button(
            "Remark…", self._prompt_remark, "Note why the selected edit was made."
        )
        self.controls.addWidget(self.go_to_button)
        self.controls.addWidget(self.remark_button)
        self.controls.addStretch()
        self.detail_label = create_label(role="caption", wrap=True)
        self.body.addWidget(self.table_widget, 1)
        self.body.addWidget(self.detail_label)
        self.table_widget.rows_selected.connect(self._update_controls)
        self.table_widget.doubleClicked.connect(self._prompt_remark)

    def get_table(self) -> Columns:
        return build_history_table(self.session.history)

    def refresh_content(self) -> None:
        history, score_changes = self.session.history, dict(self.session.score_changes)
        edits = history.edits

        def build_columns(_: object) -> Columns:
            lines = [
                _format_edit(edit, index >= len(history.done)) for index, edit in enumerate(edits)
            ]
            columns = {
                "edit": lines,
                "score": [
                    format_signed(score_changes[edit.time]) if edit.time in score_changes else ""
                    for edit in edits
                ],
                "when": [_format_short_time(edit.time) for edit in edits],
            }
            return {
                name: to_text_array([*values[::-1], INITIAL_STATE_TEXT * (name == "edit")])
                for name, values in columns.items()
            }

        if edits:
            self.submit_task(build_columns, self._show_edits)
        else:
            self.show_placeholder(
                "No edits yet. Each edit is saved as it is made and can be undone."
            )
            self._update_controls()

    def _show_edits(self, columns: Columns) -> None:
        if len(columns["edit"]) != self.table_widget.model().rowCount():
            self.table_widget.highlight_rows([])
        self.table_widget.show_columns(columns)
        self._update_controls()

    def _get_selected_index(self) -> int | None:
        """Return the index of the selected edit, oldest first; -1 for the initial state."""
        history, rows = self.session.history, self.table_widget.get_selected_rows()
        edit_count = len(history.edits)
        return edit_count - 1 - int(rows[0]) if len(rows) and rows[0] <= edit_count else None

    def _update_controls(self) -> None:
        history = self.session.history
        edit_index, done_count = self._get_selected_index(), len(history.done)
        self.detail_label.setVisible(edit_index not in (None, -1))
        if edit_index is not None and edit_index >= 0:
            edit = history.edits[edit_index]
            timestamp = f"{datetime.fromtimestamp(edit.time):%Y-%m-%d %H:%M}"
            self.detail_label.setText(
                f"{timestamp}: {_format_edit(edit, edit_index >= done_count)[:300]}"
            )
        writable = edit_index is not None and not self.session.project.read_only
        self.go_to_button.setEnabled(writable and edit_index != done_count - 1)
        self.remark_button.setEnabled(
            writable and edit_index is not None and 0 <= edit_index < done_count
        )

    def _restore_selected_state(self) -> None:
        edit_index = self._get_selected_index()
        assert edit_index is not None
        steps = edit_index + 1 - len(self.session.history.done)
        for _ in range(abs(steps)):
            (self.session.redo_edit if steps > 0 else self.session.undo_edit)()

    def _prompt_remark(self) -> None:
        edit_index = self._get_selected_index()
        if edit_index is not None and self.remark_button.isEnabled():
            edit = self.session.history.done[edit_index]
            prompt_text(
                self,
                "Remark",
                edit.text,
                edit.remark,
                lambda text: self.session.annotate_edit(edit_index, text),
            )


def _format_edit(edit: Edit, undone: bool) -> str:
    return "Undone: " * undone + edit.text + f" – “{edit.remark}”" * bool(edit.remark)


def _format_short_time(seconds: float) -> str:
    timestamp = datetime.fromtimestamp(seconds)
    return (
        f"{timestamp:%H:%M}"
        if timestamp.date() == date.today()
        else f"{timestamp.day} {timestamp:%b}"
    )
