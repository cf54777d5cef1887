"""The dialog that previews one decision on many doubts, and applies it as one edit."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from ui.session import Session
from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import ChoiceBox, create_label, create_row
from ui.widgets.formatting import format_signed
from ui.widgets.prompts import BaseDialog
from ui.widgets.table import TableWidget
from workbench.compute.jobs import Job
from workbench.core.charts import Columns
from workbench.core.formatting import format_count
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.bulk_decisions import BulkDecision, decide_all
from workbench.maps.doubts import Decision, Doubt
from workbench.maps.model import Map
from workbench.maps.summaries import build_changes_table
from workbench.services.map_summary import format_comparison

DECISIONS = {"Accept": Decision.ACCEPTED, "Reject": Decision.REJECTED, "Skip": Decision.SKIPPED}


class BulkPreview(NamedTuple):
    outcome: BulkDecision
    lines: list[str]
    changes: Columns  # of the groups that differ


class BulkDecisionDialog(BaseDialog):
    def __init__(
        self, parent: QWidget, session: Session, doubts: Sequence[Doubt], decision: Decision
    ) -> None:
        super().__init__(parent, "Decide many doubts", "Apply")
        self._session = session
        self._map = session.map
        self._doubts = doubts
        self.preview: BulkPreview | None = None
        self._runner = LatestTaskRunner(self, self.show_error)
        self.decision_box = ChoiceBox(self._request_preview)
        self.decision_box.set_options(
            DECISIONS, next(label for label, value in DECISIONS.items() if value is decision)
        )
        self.outcome_label = create_label(wrap=True)
        self.changes_table = TableWidget()
        subject = create_label(f"{format_count(len(doubts), 'doubt')}, as one step to undo.")
        self.body.addLayout(create_row(self.decision_box, subject, None))
        self.body.addWidget(self.outcome_label)
        self.body.addWidget(self.changes_table, 1)
        self.fit_on_screen(640, 480)
        self._request_preview()

    def _request_preview(self) -> None:
        map, analyzer, doubts = self._map, self._session.analyzer, self._doubts
        decision = DECISIONS[self.decision_box.currentText()]
        self.ok_button.setEnabled(False)
        self.outcome_label.setText("Computing the result…")
        self._runner.submit_task(
            lambda job: _compute_preview(map, analyzer, doubts, decision, job), self._show_preview
        )

    def _show_preview(self, preview: BulkPreview) -> None:
        self.preview = preview
        self.outcome_label.setText("\n".join(preview.lines))
        self.changes_table.show_columns(preview.changes)
        self.ok_button.setEnabled(bool(preview.outcome.decided))

    def submit_form(self) -> None:
        if self.preview and self.ok_button.isEnabled():
            self._session.apply_previewed_edit(self._map, self.preview.outcome.edit)
            self.accept()


def _compute_preview(
    map: Map, analyzer: MapAnalyzer, doubts: Sequence[Doubt], decision: Decision, job: Job
) -> BulkPreview:
    outcome = decide_all(map, doubts, decision, job)
    lines = format_comparison(map, outcome.result)
    if len(outcome.edit.patch.rows):
        score_change = analyzer.compute_score_change(map, outcome.result, job)
        lines.append(f"Score: {format_signed(score_change)}")
        expected = sum(1 - doubt.chance for doubt in outcome.decided if doubt.create_edit)
        lines.append(f"Proposals expected to be wrong: {expected:.2g} of {len(outcome.decided):,}")
    else:
        lines.append("The layout stays as it is.")
    if outcome.deferred:
        count = format_count(len(outcome.deferred), "doubt")
        lines.append(f"Left open, in conflict with another decision: {count}.")
    changes = build_changes_table(map, outcome.result)
    differs = changes["change"] != "unchanged"
    return BulkPreview(outcome, lines, {name: values[differs] for name, values in changes.items()})
