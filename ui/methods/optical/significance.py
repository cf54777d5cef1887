"""Diagnostics of the significance thresholds, with a slider for the specificity."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider

from ui.methods.optical.base import AlignmentMapView
from ui.session import Session, SessionChange
from ui.views.threshold import apply_threshold
from ui.widgets.chart import ChartPlot
from ui.widgets.controls import ChoiceBox, create_button, create_label, format_tooltip
from ui.widgets.table import TableWidget
from workbench.core.charts import Chart, Columns
from workbench.methods.optical.plugin import is_alignment

if TYPE_CHECKING:
    from workbench.methods.optical.review.alignment.figures import CaptionedTable

STEPS_PER_DECADE = 20  # slider steps for a factor of ten in the p-value
MIN_THRESHOLD, MAX_THRESHOLD = 1, 6  # as -log10 p
CITATION = "Numbered as in Sarkar and others, Statistical Significance of Optical Map Alignments."


class SignificanceView(AlignmentMapView):
    name, title = "significance", "Significance"
    observed_changes = SessionChange.EDIT | SessionChange.SELECTION | SessionChange.GROUP

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.result: Chart | CaptionedTable | None = None
        self.figure_selector = ChoiceBox(self._update_figure)
        self.plot = ChartPlot()
        self.result_table = TableWidget(sortable=False)
        self.figure_selector.setMaximumWidth(420)
        self.figure_selector.setToolTip(format_tooltip(CITATION))
        self.result_table.horizontalHeader().setStretchLastSection(False)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setPageStep(STEPS_PER_DECADE)
        self.slider.setTickInterval(STEPS_PER_DECADE)
        self.slider.setRange(MIN_THRESHOLD * STEPS_PER_DECADE, MAX_THRESHOLD * STEPS_PER_DECADE)
        self.slider.setTickPosition(QSlider.TickPosition.TicksBelow)
        self.slider.setMinimumWidth(100)
        self.slider.setToolTip(
            format_tooltip("The share of unrelated molecules that are rejected.")
        )
        self.threshold_label = create_label()
        self.caption = create_label(role="caption", wrap=True)
        self.threshold_label.setFixedWidth(
            self.fontMetrics().horizontalAdvance("99.9999%: 1,000,000 pass")
        )
        hint = "Place the molecules that pass at this specificity. This is one step to undo."
        self.apply_button = create_button("Apply", self._apply_slider_threshold, hint, "primary")
        self.controls.addWidget(self.figure_selector)
        self.controls.addWidget(create_label("Specificity", "muted"))
        self.controls.addWidget(self.slider, 1)
        self.controls.addWidget(self.threshold_label)
        self.controls.addWidget(self.apply_button)
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.result_table, 1)
        self.body.addWidget(self.caption)
        self.slider.valueChanged.connect(self._update_figure)
        self.plot.item_clicked.connect(lambda item: session.select_items([item]))

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return is_alignment(session.map) and bool(session.map.provenance.recipe)

    def get_table(self) -> Columns | None:
        return self.result.to_columns() if isinstance(self.result, Chart) else super().get_table()

    def _get_current_threshold(self) -> float:
        return self.analyzer.context.get_threshold(self.session.map)

    def _get_current_step(self) -> int:
        return round(
            min(max(self._get_current_threshold(), MIN_THRESHOLD), MAX_THRESHOLD) * STEPS_PER_DECADE
        )

    def _get_slider_threshold(self) -> float:
        step = self.slider.value()
        return (
            self._get_current_threshold()
            if step == self._get_current_step()
            else step / STEPS_PER_DECADE
        )

    def refresh_content(self) -> None:
        from workbench.methods.optical.review.alignment.figures import FIGURES

        if self.pending_changes & (SessionChange.MAP | SessionChange.EDIT):
            self.figure_selector.set_options(FIGURES)
            with QSignalBlocker(self.slider):
                self.slider.setValue(self._get_current_step())
        if self.pending_changes & (SessionChange.MAP | SessionChange.EDIT | SessionChange.GROUP):
            self._update_figure()
        elif isinstance(self.result, Chart):
            self.plot.highlight_items(self.session.selected_items)

    def _update_figure(self) -> None:
        from workbench.methods.optical.review.alignment.figures import (
            FIGURES,
            FigureRequest,
            format_specificity,
        )

        if not self.session.has_analyzer:
            return
        session, analyzer, threshold = self.session, self.analyzer, self._get_slider_threshold()
        pass_count = np.count_nonzero(
            analyzer.context.neg_log10_p[: len(session.map.items)] >= threshold
        )
        self.threshold_label.setText(f"{format_specificity(threshold)}: {pass_count:,} pass")
        is_editable = session.map.threshold is not None and not session.project.read_only
        self.apply_button.setEnabled(is_editable and threshold != self._get_current_threshold())
        create_figure = FIGURES[self.figure_selector.currentText()]
        create_request = partial(FigureRequest, analyzer.diagnostics, threshold, session.group or 0)
        self.submit_task(lambda job: create_figure(create_request(job)), self._draw_result)

    def _draw_result(self, result: "Chart | CaptionedTable") -> None:
        self.result = result
        self.plot.setVisible(isinstance(result, Chart))
        self.result_table.setVisible(not isinstance(result, Chart))
        self.caption.setText(result.caption)
        if isinstance(result, Chart):
            self.plot.show_chart(result)
            self.plot.highlight_items(self.session.selected_items)
        else:
            self.result_table.show_columns(result.columns)

    def _apply_slider_threshold(self) -> None:
        text = f"Set the specificity to {self.threshold_label.text().partition(':')[0]}"
        apply_threshold(self.session, self._get_slider_threshold(), text)
