"""The selected molecule's alignment to the reference or consensus, and its other placements."""

from functools import partial
from typing import TYPE_CHECKING, cast

from ui.methods.optical.ladder import LadderPlot
from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.controls import ChoiceBox, ElidedLabel, create_button
from workbench.core.charts import Columns
from workbench.maps import edits
from workbench.methods.optical.plugin import is_assembly, is_variant_list

if TYPE_CHECKING:
    from workbench.methods.optical.review.molecule_analyzer import (
        MoleculeAnalyzer,
        PlacementDetails,
    )


class AlignmentView(View):
    name, title = "alignment", "Alignment"
    observed_changes = SessionChange.SELECTION | SessionChange.EDIT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.details: PlacementDetails | None = None
        self.plot = LadderPlot()
        self.placement_selector = ChoiceBox(self._select_placement)
        self.summary = ElidedLabel(role="muted")
        self.choose_button = create_button(
            "Choose this place", self._choose_placement, "The molecule moves here."
        )
        self.controls.addWidget(self.placement_selector)
        self.controls.addWidget(self.choose_button)
        self.controls.addWidget(self.summary, 1)
        self.body.addWidget(self.plot)
        self.enable_context_menu(self.plot)

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return not is_variant_list(session.map)

    def get_table(self) -> Columns | None:
        return self.details.ladder.to_columns() if self.details else None

    def refresh_content(self) -> None:
        if len(self.session.rows):
            analyzer = cast("MoleculeAnalyzer", self.session.analyzer)
            map, row = self.session.map, int(self.session.rows[0])
            self.submit_task(lambda _: analyzer.inspect_placement(map, row), self._draw_details)
        else:
            self.show_placeholder("Select a molecule to see how it aligns.")

    def show_placeholder(self, text: str) -> None:
        super().show_placeholder(text)
        self.details = None
        self.placement_selector.hide()
        self.choose_button.hide()
        self.summary.set_full_text("")

    def _draw_details(self, details: "PlacementDetails") -> None:
        self.details = details
        current = next(text for text, row in details.rows_by_label.items() if row == details.row)
        self.placement_selector.set_options(details.rows_by_label, current)
        self.placement_selector.show()
        self.choose_button.setVisible(details.is_selectable and not self.session.project.read_only)
        self.summary.set_full_text(details.summary)
        target = "consensus" if is_assembly(self.session.map) else "reference"
        self.plot.show_ladder(details.ladder, target, details.contig)

    def _select_placement(self) -> None:
        if self.details:
            self.session.select_rows(
                [self.details.rows_by_label[self.placement_selector.currentText()]]
            )

    def _choose_placement(self) -> None:
        if self.details:
            self.session.apply_edit(partial(edits.choose, row=self.details.row))
