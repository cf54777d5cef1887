"""The QC table of individuals, with buttons to exclude or include them."""

from functools import partial

import numpy as np

from ui.methods.markers.base import get_marker_analyzer, has_genotypes
from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.controls import ElidedLabel, create_button
from ui.widgets.table import TableWidget
from workbench.core.charts import Columns

COLUMN_HINTS = {
    "crossovers": "In the corrected genotypes, over all the linkage groups.",
    "errors (%)": "The share of its calls that disagree with the markers around them.",
    "alike (%)": "The share of its calls that equal those of the individual most like it.",
}
TOOLTIP_SUFFIX = (
    " Distances are estimated again and the order stays; rebuild the map for a new order."
)


class IndividualsView(View):
    name, title = "individuals", "Individuals"
    observed_changes = SessionChange.EDIT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.table_widget = TableWidget(COLUMN_HINTS, stretch_column="set aside")
        self.summary_label = ElidedLabel("", "muted")
        self.exclude_button = create_button(
            "Set aside",
            partial(self._set_included, False),
            "Leave the selected individuals out." + TOOLTIP_SUFFIX,
        )
        self.include_button = create_button(
            "Take back",
            partial(self._set_included, True),
            "Use the selected individuals again." + TOOLTIP_SUFFIX,
        )
        self.controls.addWidget(self.summary_label, 1)
        self.controls.addWidget(self.exclude_button)
        self.controls.addWidget(self.include_button)
        self.body.addWidget(self.table_widget)
        self.table_widget.rows_selected.connect(self._update_buttons)
        self._update_buttons()

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return has_genotypes(session)

    def refresh_content(self) -> None:
        self.submit_task(
            partial(get_marker_analyzer(self.session).build_individuals_table, self.session.map),
            self._show_table,
        )

    def _show_table(self, table: Columns) -> None:
        excluded_count = np.count_nonzero(table["set aside"] != "")
        self.summary_label.set_full_text(
            f"{len(table['individual']) - excluded_count:,} in use, {excluded_count:,} set aside"
        )
        self.table_widget.show_columns(table)
        self._update_buttons()

    def _get_selected_names(self, excluded: bool) -> list[str]:
        """Return the selected individuals whose state equals `excluded`."""
        table, rows = self.table_widget.get_columns(), self.table_widget.get_selected_rows()
        if not len(rows) or self.session.project.read_only:
            return []
        return table["individual"][rows][(table["set aside"][rows] != "") == excluded].tolist()

    def _update_buttons(self, *_: object) -> None:
        self.exclude_button.setEnabled(bool(self._get_selected_names(excluded=False)))
        self.include_button.setEnabled(bool(self._get_selected_names(excluded=True)))

    def _set_included(self, included: bool) -> None:
        analyzer = get_marker_analyzer(self.session)
        names = self._get_selected_names(excluded=included)
        self.session.apply_edit(lambda map: analyzer.set_individuals_included(map, names, included))
