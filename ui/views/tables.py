"""The map's settings, the method's tables, and the curator's constraints and remarks."""

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.controls import ChoiceBox, create_label
from ui.widgets.table import TableWidget
from workbench.core.array_types import IntArray
from workbench.core.charts import Columns
from workbench.core.formatting import format_count
from workbench.services.provenance_tables import (
    build_constraints_table,
    build_provenance_table,
    build_remarks_table,
)

MAX_SELECTED_ROWS = 10_000  # bounds the number of name lookups for one selection


class TablesView(View):
    name, title = "tables", "Tables"
    observed_changes = SessionChange.EDIT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._tables: dict[str, Columns] = {}
        self.table_box = ChoiceBox(self._show_selected_table)
        self.table_widget = TableWidget()
        self._count_label = create_label(role="muted")
        self.controls.addWidget(self.table_box)
        self.controls.addWidget(self._count_label, 1)
        self.body.addWidget(self.table_widget)
        self.enable_context_menu(self.table_widget)
        self.table_widget.rows_selected.connect(self._on_rows_selected)

    def refresh_content(self) -> None:
        map, analyzer = self.session.map, self.session.analyzer
        datasets = self.session.project.datasets_of(map)
        self.submit_task(
            lambda job: {
                "About this map": build_provenance_table(map, datasets),
                **analyzer.build_tables(map, job),
                "Your verdicts": build_constraints_table(map),
                "Remarks": build_remarks_table(map),
            },
            self._show_tables,
        )

    def _show_tables(self, tables: dict[str, Columns]) -> None:
        self._tables = tables
        self.table_box.set_options(tables)
        self._show_selected_table()

    def _show_selected_table(self) -> None:
        table = self._tables[self.table_box.currentText()]
        self.table_widget.highlight_rows([])
        self.table_widget.show_columns(table)
        self._count_label.setText(format_count(len(next(iter(table.values()), ())), "row"))

    def _on_rows_selected(self, rows: IntArray) -> None:
        if (names := self.table_widget.get_columns().get("name")) is not None:
            self.session.select_names(names[rows[:MAX_SELECTED_ROWS]].tolist())
