"""The table of groups."""

from functools import partial

import numpy as np

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import create_label
from ui.widgets.formatting import (
    choose_display_unit,
    create_column_formatter,
    format_probability,
    get_physical_unit,
)
from ui.widgets.table import TableWidget
from workbench.core.array_types import IntArray
from workbench.core.charts import Columns
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.model import Map
from workbench.maps.tables import build_groups_table
from workbench.services.build_map import summary

COLUMN_TOOLTIPS = {
    "weakest": "The chance that the least certain join is right.",
    "✓": "Marked as checked.",
}


class GroupListView(View):
    name, title = "groups", "{Group}s"
    observed_changes = (
        SessionChange.EDIT | SessionChange.GROUP | SessionChange.SCORES | SessionChange.PARTNER
    )
    needs_analyzer = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.table_widget = TableWidget(COLUMN_TOOLTIPS)
        self._summary_label = create_label(role="caption", wrap=True)
        self._score_runner = LatestTaskRunner(self, session.status_posted.emit)
        self._group_ids = np.arange(0)
        self._all_columns: Columns = {}
        self._listed_map: Map | None = None
        self.body.addWidget(self.table_widget)
        self.body.addWidget(self._summary_label)
        self.enable_context_menu(self.table_widget)
        self.table_widget.rows_selected.connect(self._on_rows_selected)

    def get_table(self) -> Columns:
        return self._all_columns

    def refresh_content(self) -> None:
        session, map = self.session, self.session.map
        analyzer = session.analyzer if session.has_analyzer else None
        has_new_scores = SessionChange.SCORES in self.pending_changes and any(
            group.edited for group in map.groups.values()
        )
        if SessionChange.MAP in self.pending_changes:
            self._score_runner.cancel_task()
        if analyzer and self.pending_changes & (SessionChange.MAP | SessionChange.EDIT):
            self._score_edited_groups(map, analyzer)
        if map is self._listed_map and not (
            has_new_scores or SessionChange.MAP in self.pending_changes
        ):
            self._update_selection()
        else:
            self.submit_task(
                lambda _: (map, _build_current_table(map, analyzer), summary(map)),
                self._show_groups,
            )

    def _score_edited_groups(self, map: Map, analyzer: MapAnalyzer) -> None:
        edited = [group_id for group_id, group in map.groups.items() if group.edited]
        if not all(analyzer.get_cached_scores(map, group_id) for group_id in edited):
            self._score_runner.submit_task(
                partial(analyzer.list_group_scores, map, edited),
                lambda _: self.session.changed.emit(SessionChange.SCORES),
            )

    def _show_groups(self, result: tuple[Map, Columns, str]) -> None:
        map, table, text = result
        self._listed_map = map
        self._all_columns = table
        self._group_ids = np.array(list(map.groups))
        unit, scale = get_physical_unit(map)
        lengths = table["length"] * scale
        unit, size = choose_display_unit(unit, np.median(lengths) if len(lengths) else 0)
        columns = {
            "name": table["group"],
            **({"sequence": table["sequence"]} if "sequence" in table else {}),
            **({"chr": table["chr"]} if "chr" in table else {}),
            f"{self.session.method.item_noun}s": table["items"],
            unit: lengths / size,
            "weakest": table["weakest_join"],
            "✓": table["checked"],
            "remark": table["remark"],
        }
        if np.isnan(columns["weakest"]).all() and not any(
            group.edited for group in map.groups.values()
        ):
            del columns["weakest"]
        if not any(group.remark for group in map.groups.values()):
            del columns["remark"]
        self.table_widget.set_formatters(
            {unit: create_column_formatter(columns[unit]), "weakest": format_probability}
        )
        self.table_widget.show_columns(columns)
        self._summary_label.setText(text)
        self._update_selection()

    def _update_selection(self) -> None:
        group_ids = [
            group_id
            for group_id in (self.session.group, self.session.partner_group)
            if group_id is not None
        ]
        rows = np.flatnonzero(np.isin(self._group_ids, group_ids))
        if set(rows) != set(self.table_widget.get_selected_rows()[:2]):
            self.table_widget.highlight_rows(rows, scroll=len(rows) == 1)

    def _on_rows_selected(self, rows: IntArray) -> None:
        session = self.session
        group_ids = [
            group_id
            for group_id in self._group_ids[rows[:2]].tolist()
            if group_id in session.map.groups
        ]
        if group_ids and group_ids[0] != session.group:
            session.select_rows([])
            session.show_group(group_ids[0])
        session.set_partner(group_ids[1] if group_ids[1:] else None)


def _build_current_table(map: Map, analyzer: MapAnalyzer | None) -> Columns:
    """Return the table of groups. An edited group's weakest join is NaN until it is rescored."""
    table = build_groups_table(map) | (analyzer.describe_groups(map) if analyzer else {})
    for row, (group_id, group) in enumerate(map.groups.items()):
        if group.edited:
            scores = analyzer.get_cached_scores(map, group_id) if analyzer else None
            confidence = scores.confidence if scores else np.zeros(0)
            table["weakest_join"][row] = np.fmin.reduce(confidence, initial=np.nan)
    return table
