"""The statistics of the map beside the previous build's, and what changed between the two."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.controls import create_label, create_splitter
from ui.widgets.formatting import format_with_nouns
from ui.widgets.table import TableWidget
from workbench.core.array_types import IntArray
from workbench.core.charts import Columns
from workbench.maps.summaries import build_changes_table, find_previous_build, format_changes
from workbench.services.map_summary import build_summary_table


class SummaryView(View):
    name, title = "summary", "Summary"
    observed_changes = SessionChange.EDIT | SessionChange.PROJECT
    needs_analyzer = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.statistics_table = TableWidget(sortable=False)
        self.changes_table = TableWidget()
        self.changes_label = create_label(role="caption", wrap=True)
        self._changes_panel = QWidget()
        layout = QVBoxLayout(self._changes_panel)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.changes_label)
        layout.addWidget(self.changes_table, 1)
        self.body.addWidget(create_splitter(self.statistics_table, self._changes_panel, 0.56))
        self.changes_table.rows_selected.connect(self._show_group)

    def refresh_content(self) -> None:
        map, maps = self.session.map, self.session.project.maps

        def build_tables(_: object) -> tuple[Columns, str, Columns | None]:
            previous = find_previous_build(maps, map)
            changes = build_changes_table(previous, map) if previous else None
            return build_summary_table(maps, map), previous.name if previous else "", changes

        self.submit_task(build_tables, lambda result: self._show_tables(*result))

    def _show_tables(
        self, statistics: Columns, previous_name: str, changes: Columns | None
    ) -> None:
        self.statistics_table.show_columns(statistics)
        self._changes_panel.setVisible(changes is not None)
        if changes is not None:
            subject = format_with_nouns(self.session.method, "{Group}s")
            self.changes_label.setText(
                f'{subject} compared with "{previous_name}": {format_changes(changes)}.'
            )
            self.changes_table.show_columns(changes)

    def _show_group(self, rows: IntArray) -> None:
        names = self.changes_table.get_columns()["group"][rows[:1]].tolist()
        for key, group in self.session.map.groups.items():
            if group.name in names:
                self.session.show_group(key)
