"""Everything about one item: its position, data, remarks, verdicts and best matches."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.controls import create_label, create_scroll_area, create_splitter
from ui.widgets.formatting import (
    format_cell,
    format_distance,
    format_heading,
    format_with_nouns,
    get_physical_unit,
)
from ui.widgets.table import TableWidget
from workbench.core.array_types import IntArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.model import UNPLACED, Map
from workbench.services.provenance_tables import CONSTRAINT_LABELS

MAX_MATCHES = 50


class ItemDetails(NamedTuple):
    fields: dict[str, str]
    match_items: IntArray
    matches: Columns


class InspectorView(View):
    name, title = "inspector", "Inspector"
    observed_changes = SessionChange.EDIT | SessionChange.SELECTION

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.details: ItemDetails | None = None
        self.fields_label = create_label(wrap=True)
        self.fields_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.fields_label.setContentsMargins(8, 6, 8, 6)
        self.fields_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.matches_table = TableWidget({"best match": "Double-click a row to inspect it."})
        self.matches_table.set_formatters({"score": "{:.1f}".format})
        self.body.addWidget(
            create_splitter(create_scroll_area(self.fields_label), self.matches_table, 0.55)
        )
        self.matches_table.doubleClicked.connect(self._select_match)

    def refresh_content(self) -> None:
        session = self.session
        map, analyzer, rows = session.map, session.analyzer, session.rows
        if len(rows):
            self.submit_task(lambda _: _collect_details(map, analyzer, rows[0]), self._show_details)
        else:
            self.show_placeholder(format_with_nouns(session.method, "Select one {item}."))

    def _show_details(self, details: ItemDetails) -> None:
        self.details = details
        self.fields_label.setText(
            "\n".join(f"{format_heading(name)}: {value}" for name, value in details.fields.items())
        )
        self.matches_table.highlight_rows([])
        self.matches_table.show_columns(details.matches)

    def _select_match(self) -> None:
        if self.details:
            rows = self.matches_table.get_selected_rows()[:1]
            self.session.select_items(self.details.match_items[rows])


def _get_group_name(map: Map, row: int) -> str:
    group = int(map.placements.group[row])
    return "" if group == UNPLACED else map.groups[group].name


def _collect_details(map: Map, analyzer: MapAnalyzer, row: int) -> ItemDetails:
    placements, (unit, scale) = map.placements, get_physical_unit(map)
    item = int(placements.item[row])
    name, position, score = str(map.items[item]), "unplaced", np.nan
    if (group := int(placements.group[row])) != UNPLACED:
        ends = (side[row] * scale for side in (placements.start, placements.end))
        span = " to ".join(dict.fromkeys(format_distance(end, unit) for end in ends))
        position = f"{_get_group_name(map, row)}, {span}"
        scores = analyzer.get_group_scores(map, group)
        score = scores.item_scores[scores.rows == row].max(initial=-np.inf)
    fields = {
        "Name": name,
        "Position": position,
        "Score": format_cell(score),
        "Flaw": str(placements.flaw[row]),
        "Remark": map.remarks.get(name, ""),
        "Your verdicts": ", ".join(
            dict.fromkeys(
                CONSTRAINT_LABELS[constraint.type]
                for constraint in map.constraints.values()
                if name in constraint.names
            )
        ),
        **analyzer.inspect_item(item),
    }
    links = analyzer.find_links(np.array([item]))
    links = links.select_rows(np.argsort(-links.score, kind="stable")[:MAX_MATCHES])
    others = np.where(links.first == item, links.second, links.first)
    matches = {
        "best match": map.items[others],
        "in": to_text_array([_get_group_name(map, other) for other in map.best_rows[others]]),
        "score": links.score,
        **analyzer.describe_pairs(np.full(len(others), item), others),
    }
    return ItemDetails({name: text for name, text in fields.items() if text}, others, matches)
