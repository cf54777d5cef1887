"""Preview the effect of another threshold, and apply it."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QVBoxLayout, QWidget

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.background import LatestTaskRunner
from ui.widgets.chart import ChartPlot
from ui.widgets.controls import create_button, create_label, create_splitter, format_tooltip
from ui.widgets.formatting import format_cell, format_with_nouns
from ui.widgets.limit_line import LimitLine
from ui.widgets.table import TableWidget
from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.core.formatting import format_count
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.history import Edit, History
from workbench.maps.model import Map
from workbench.maps.rebuilds import replace_layout
from workbench.maps.tables import count_items
from workbench.maps.thresholds import ItemLinks, ThresholdOutcome, ThresholdProfile

MAX_LISTED_JOINS = 5_000  # those nearest to the current threshold
MAX_LISTED_LOSSES = 3  # the tooltip has all
METRIC_TITLES = ("{Group}s", "{Unplaced}", "Expected false joins", "Expected missed joins")


class ThresholdPreview(NamedTuple):
    current: ThresholdOutcome
    candidate: ThresholdOutcome
    changed_count: int  # number of joins that would change
    joins: ItemLinks  # the first `MAX_LISTED_JOINS` of them
    table: Columns
    edit: Edit | None = None  # once it is computed, the counts of `candidate` are exact


class ThresholdView(View):
    name, title = "threshold", "Threshold"
    observed_changes = SessionChange.EDIT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.profile: ThresholdProfile | None = None
        self.preview: ThresholdPreview | None = None
        self._previewed_map: Map | None = None
        self._preview_runner = LatestTaskRunner(self, self.show_placeholder)
        self.value_box = QDoubleSpinBox(decimals=2, singleStep=0.25)
        self.value_box.setKeyboardTracking(False)
        self.suggest_button = create_button(
            "Suggested", self._use_suggested_threshold, "The threshold that the data suggest."
        )
        tooltip = "Lay the map out again. Your verdicts are kept, and this is one step to undo."
        self.apply_button = create_button("Apply", self._apply_candidate, tooltip, "primary")
        hint_label = create_label("Drag the line to see what would change.", "muted")
        for control in (
            create_label("Threshold", "muted"),
            self.value_box,
            self.suggest_button,
            hint_label,
        ):
            self.controls.addWidget(control)
        self.controls.addStretch()
        self.controls.addWidget(self.apply_button)
        self.plot = ChartPlot()
        self.limit_line = LimitLine(self.plot.axes)
        self.body.addWidget(create_splitter(self.plot, self._create_preview_panel(), 0.65))
        self.limit_line.sigDragged.connect(lambda: self.value_box.setValue(self.limit_line.value()))
        self.plot.axes.clicked.connect(lambda point: self.value_box.setValue(point.x()))
        self.value_box.valueChanged.connect(self._request_preview)
        self.joins_table.rows_selected.connect(self._on_rows_selected)

    def _create_preview_panel(self) -> QWidget:
        grid = QGridLayout()
        self.metric_labels = [
            [create_label() for _ in range(3)] for _ in range(len(METRIC_TITLES) + 1)
        ]
        for row_index, cells in enumerate(self.metric_labels):
            for column, cell in enumerate(cells):
                cell.setProperty(
                    "role", "heading" if column == 2 else "muted" if not row_index else ""
                )
                grid.addWidget(
                    cell,
                    row_index,
                    column,
                    Qt.AlignmentFlag.AlignRight if column else Qt.AlignmentFlag.AlignLeft,
                )
        grid.setVerticalSpacing(2)
        self.changes_label = create_label(role="muted", wrap=True)
        self.losses_label = create_label(role="error", wrap=True)
        self.joins_table = TableWidget()
        panel = QWidget()
        layout = QVBoxLayout(panel)
        layout.setContentsMargins(6, 2, 6, 0)
        layout.addLayout(grid)
        layout.addWidget(self.changes_label)
        layout.addWidget(self.losses_label)
        layout.addWidget(self.joins_table, 1)
        return panel

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return session.map.threshold is not None

    def refresh_content(self) -> None:
        map, analyzer = self.session.map, self.session.analyzer
        self.apply_button.setEnabled(False)
        self._preview_runner.cancel_task()
        self.submit_task(
            lambda job: analyzer.compute_threshold_profile(map, job), self._show_profile
        )

    def _get_current_threshold(self) -> float:
        assert self.profile
        threshold = self.session.map.threshold
        return self.profile.suggested if threshold is None else threshold

    def _show_profile(self, profile: ThresholdProfile) -> None:
        is_new = profile is not self.profile
        self.profile = profile
        self.plot.show_chart(profile.build_chart(self._get_current_threshold()))
        if is_new:
            limits = (
                min(profile.edges[0], self._get_current_threshold()),
                max(profile.edges[-1], self._get_current_threshold()),
            )
            self.limit_line.setBounds(limits)
            with QSignalBlocker(self.value_box):
                self.value_box.setRange(*limits)
                self.value_box.setValue(self._get_current_threshold())
        if is_new or self._previewed_map is not self.session.map:
            self._request_preview()

    def _use_suggested_threshold(self) -> None:
        if self.profile:
            self.value_box.setValue(self.profile.suggested)

    def _get_candidate_threshold(self) -> float:
        """Return the spin box's value, or the current threshold if it differs only by rounding."""
        return (
            self._get_current_threshold()
            if abs(self.value_box.value() - self._get_current_threshold()) < 0.0051
            else self.value_box.value()
        )

    def _request_preview(self) -> None:
        if not (profile := self.profile):
            return
        map, analyzer, method = self.session.map, self.session.analyzer, self.session.method
        current = self._get_current_threshold()
        candidate = self._get_candidate_threshold()
        self.limit_line.setValue(candidate)
        self.apply_button.setEnabled(False)

        def show_estimate(preview: ThresholdPreview) -> None:
            is_applicable = candidate != current and "replace_layout" in method.operations
            self._show_preview(preview, is_estimate=is_applicable)
            if is_applicable:
                self._preview_runner.submit_task(
                    partial(_compute_result, map, analyzer, candidate, preview), self._show_preview
                )

        self._previewed_map = map
        self._preview_runner.submit_task(
            lambda _: _compute_preview(map, profile, current, candidate), show_estimate
        )

    def _show_preview(self, preview: ThresholdPreview, is_estimate: bool = False) -> None:
        self.preview = preview
        self.apply_button.setEnabled(bool(preview.edit) and not self.session.project.read_only)
        losses = preview.edit.remark.splitlines() if preview.edit else []
        self.losses_label.setVisible(bool(losses))
        self.losses_label.setText(
            " ".join(["Not kept:", *losses[:MAX_LISTED_LOSSES]])
            + " …" * bool(losses[MAX_LISTED_LOSSES:])
        )
        self.losses_label.setToolTip(format_tooltip("\n".join(losses)))
        method = self.session.method
        lines = [("", "In use", "Estimate…" if is_estimate else "At the line")]
        for name, current, candidate in zip(
            METRIC_TITLES, preview.current, preview.candidate, strict=True
        ):
            lines.append(
                (
                    format_with_nouns(method, name),
                    _format_metric(current),
                    _format_metric(candidate),
                )
            )
        for cells, line in zip(self.metric_labels, lines, strict=True):
            for cell, text in zip(cells, line, strict=True):
                cell.setText(text)
        outcome_text = (
            "undone" if self._get_candidate_threshold() > self._get_current_threshold() else "made"
        )
        self.changes_label.setText(
            f"{format_count(preview.changed_count, 'join')} would be {outcome_text}:"
            if preview.changed_count
            else "No join would change."
        )
        self.joins_table.set_formatters({"score": "{:.2f}".format})
        self.joins_table.show_columns(preview.table)

    def _on_rows_selected(self, rows: IntArray) -> None:
        if self.preview and self.profile and len(rows):
            first, second, _ = self.preview.joins.select_rows(rows[:1])
            self.session.select_items(first if self.profile.anchored else [*first, *second])

    def _apply_candidate(self) -> None:
        if self.preview and self.preview.edit and self._previewed_map:
            self.apply_button.setEnabled(False)
            self.session.apply_previewed_edit(self._previewed_map, self.preview.edit)


def apply_threshold(session: Session, threshold: float, text: str) -> None:
    """Rebuild at `threshold` in a cancellable job, and apply it as one edit named `text`."""
    map, analyzer = session.map, session.analyzer

    def apply_layout(rebuilt: Map) -> None:
        if session.has_map and session.map.id == map.id:
            session.apply_edit(lambda current: replace_layout(current, rebuilt, text))

    session.run_job(
        "Applying the threshold",
        partial(analyzer.rebuild_at_threshold, map, threshold),
        apply_layout,
    )


def _format_metric(value: float) -> str:
    if isinstance(value, int) or value >= 10:
        return format_cell(round(value))
    return f"{value:.2g}" if value >= 0.01 else "<0.01" if np.isfinite(value) else "not known"


def _compute_preview(
    map: Map, profile: ThresholdProfile, current: float, candidate: float
) -> ThresholdPreview:
    changed = profile.find_joins_between(current, candidate)
    joins = changed.select_rows(np.argsort(np.abs(changed.score - current))[:MAX_LISTED_JOINS])
    if profile.anchored:
        partner_names = to_text_array(
            [
                map.groups[group_id].name if group_id in map.groups else ""
                for group_id in joins.second.tolist()
            ]
        )
    else:
        partner_names = map.items[joins.second]
    table = {"name": map.items[joins.first], "with": partner_names, "score": joins.score}
    current_outcome = profile.predict_outcome(current)
    if not profile.anchored:  # count from the map, since edits also change joins
        totals = count_items(map)
        unplaced_count = totals["items"] - totals["placed"]
        current_outcome = current_outcome._replace(
            groups=totals["groups"], singletons=unplaced_count
        )
    outcome = current_outcome if candidate == current else profile.predict_outcome(candidate)
    return ThresholdPreview(current_outcome, outcome, len(changed.score), joins, table)


def _compute_result(
    map: Map, analyzer: MapAnalyzer, threshold: float, estimate: ThresholdPreview, job: Job
) -> ThresholdPreview:
    """Return `estimate` with the edit that applies `threshold`, and the counts of its result."""
    rebuilt = analyzer.rebuild_at_threshold(map, threshold, job)
    edit = replace_layout(map, rebuilt, f"Set the threshold to {threshold:g}")
    result = History(map).apply_edit(edit).map
    totals = count_items(result)
    outcome = estimate.candidate._replace(
        groups=sum(bool(len(rows)) for rows in result.get_rows_by_group().values()),
        singletons=totals["items"] - totals["placed"],
    )
    return estimate._replace(candidate=outcome, edit=edit)
