"""A filtered table of items: those of the current group, the unplaced, the flagged, and so on."""

import numpy as np

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.controls import ChoiceBox, create_label
from ui.widgets.formatting import create_column_formatter, format_heading, format_with_nouns
from ui.widgets.table import TableWidget
from workbench.core.array_types import IntArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.core.formatting import format_count
from workbench.maps.model import NO_ROWS, UNPLACED, ConstraintType, Map
from workbench.services.map_summary import CLONE_NOUN, format_unit

GROUP_FILTER = "In this {group}"
SELECTED_FILTER = "Selected"
UNPLACED_FILTER, SINGLETON_FILTER = "Unplaced", "Singletons"
FLAGGED_FILTER = "Flagged"
REMOVED_FILTER = "Removed"
REMARKED_FILTER = "With a remark"


class ItemListView(View):
    name, title = "items", "{Item}s"
    needs_analyzer = False

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.filter_box = ChoiceBox(self._list_items)
        self.table_widget = TableWidget()
        self._count_label = create_label(role="muted")
        self._rows: IntArray = NO_ROWS
        self.controls.addWidget(self.filter_box)
        self.controls.addWidget(self._count_label, 1)
        self.body.addWidget(self.table_widget)
        self.enable_context_menu(self.table_widget)
        self.table_widget.rows_selected.connect(lambda rows: session.select_rows(self._rows[rows]))

    def refresh_content(self) -> None:
        session = self.session
        selection_matches = np.array_equal(
            self._rows[self.table_widget.get_selected_rows()], session.rows
        )
        group_changed = (
            SessionChange.GROUP in self.pending_changes and self.filter_box.currentIndex() == 0
        )
        selection_changed = (
            self.filter_box.currentText() == SELECTED_FILTER and not selection_matches
        )
        if (
            self.pending_changes & (SessionChange.MAP | SessionChange.EDIT)
            or group_changed
            or selection_changed
        ):
            standard_filters = (
                format_with_nouns(session.method, GROUP_FILTER),
                SELECTED_FILTER,
                SINGLETON_FILTER if session.method.item_noun == CLONE_NOUN else UNPLACED_FILTER,
                FLAGGED_FILTER,
                REMOVED_FILTER,
                REMARKED_FILTER,
            )
            self.filter_box.set_options(
                [*standard_filters, *map(format_heading, session.map.selections)]
            )
            self._list_items()
        elif not selection_matches:
            self._update_selection()

    def _list_items(self) -> None:
        session, filter_name = self.session, self.filter_box.currentText()
        map, group, selected = session.map, session.group, session.rows
        in_one_group = self.filter_box.currentIndex() == 0

        def build_table(_: object) -> tuple[IntArray, Columns]:
            rows = (
                selected
                if filter_name == SELECTED_FILTER
                else _filter_rows(map, filter_name, group)
            )
            columns = dict(_build_columns(map, rows))
            if in_one_group:
                columns.pop("in", None)
            return rows, columns

        self.submit_task(build_table, lambda result: self._show_items(*result))

    def _show_items(self, rows: IntArray, columns: Columns) -> None:
        self._rows = rows
        self._count_label.setText(format_count(len(rows), self.session.method.item_noun))
        float_columns = {
            name: values for name, values in columns.items() if values.dtype.kind == "f"
        }
        self.table_widget.set_formatters(
            dict.fromkeys(
                float_columns, create_column_formatter(np.ravel([*float_columns.values()]))
            )
        )
        self.table_widget.show_columns(columns)
        self._update_selection()

    def _update_selection(self) -> None:
        self.table_widget.highlight_rows(np.flatnonzero(np.isin(self._rows, self.session.rows)))


def _find_removed_rows(map: Map) -> IntArray:
    return map.rows_named(map.list_constrained_items(ConstraintType.EXCLUDE))


def _filter_rows(map: Map, filter_name: str, group: int | None) -> IntArray:
    placements = map.placements
    if filter_name in (UNPLACED_FILTER, SINGLETON_FILTER):
        return np.flatnonzero((placements.group == UNPLACED) & (placements.rank == 0))
    if filter_name == FLAGGED_FILTER:
        return np.flatnonzero((placements.flaw != "") & (placements.rank == 0))
    if filter_name == REMOVED_FILTER:
        return _find_removed_rows(map)
    if filter_name == REMARKED_FILTER:
        return map.rows_named(map.remarks)
    selections = {format_heading(title): names for title, names in map.selections.items()}
    if filter_name in selections:
        return map.rows_named(selections[filter_name])
    return NO_ROWS if group is None else map.rows(group)


def _build_columns(map: Map, rows: IntArray) -> Columns:
    """Return the table for `rows`, without blank columns."""
    placements, names = map.placements, map.items[map.placements.item[rows]]
    group_ids, group_indices = np.unique(placements.group[rows], return_inverse=True)
    placed = placements.group[rows] != UNPLACED
    group_names = to_text_array(
        [
            map.groups[group_id].name if group_id != UNPLACED else ""
            for group_id in group_ids.tolist()
        ]
    )
    flaws = placements.flaw[rows]
    flaws[np.isin(rows, _find_removed_rows(map))] = "removed"
    columns = {"name": names, "in": group_names[group_indices], "flaw": flaws}
    if placed.any():
        unit, scale = (
            ("kb", map.kb_per_unit) if map.kb_per_unit and map.unit != "bp" else (map.unit, 1)
        )
        for side in ("start", "end"):
            columns[f"{side} ({format_unit(unit)})"] = np.where(
                placed, getattr(placements, side)[rows] * scale, np.nan
            )
    if map.remarks:
        columns["remark"] = to_text_array([map.remarks.get(name, "") for name in names.tolist()])
    return {
        name: values
        for name, values in columns.items()
        if name == "name" or values.dtype.kind == "f" or (values != "").any()
    }
