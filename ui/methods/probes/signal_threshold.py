"""The threshold for a hit, dragged on the histogram of the intensities."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout

from ui.views.plugins import SettingsPanel
from ui.widgets.chart import ChartPlot
from ui.widgets.controls import create_label
from ui.widgets.limit_line import LimitLine
from ui.widgets.settings_form import SettingsForm
from workbench.core.arrays import compute_prefix_sums
from workbench.methods.probes.datasets import Hybridizations
from workbench.methods.probes.review.signal_chart import build_signal_chart


class SignalThresholdPanel(SettingsPanel):
    """Hidden for a table of plain calls."""

    def __init__(self, form: SettingsForm) -> None:
        super().__init__(form)
        self._table: Hybridizations | None = None
        self.plot = ChartPlot()
        self.summary = create_label(role="caption", wrap=True)
        self.line = LimitLine(self.plot.axes)
        self.line.sigPositionChanged.connect(self._update_summary)
        self.line.sigPositionChangeFinished.connect(self._commit_threshold)
        self.plot.axes.setMouseEnabled(False, False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.plot, 1)
        layout.addWidget(self.summary)
        self.plot.setMaximumHeight(210)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()

    def show_datasets(self, datasets: Sequence[Any]) -> None:
        self._table = next(
            (dataset for dataset in datasets if dataset.signal_threshold is not None), None
        )
        self.setVisible(self._table is not None)
        if self._table:
            chart = build_signal_chart(self._table)
            self.plot.show_chart(replace(chart, series=(replace(chart.series[0], label=""),)))
            self.line.setBounds(self._table.signal_edges[[0, -1]].tolist())
            self.line.setValue(self._table.signal_threshold)
            self._update_summary()

    def _update_summary(self) -> None:
        if table := self._table:
            cumulative = compute_prefix_sums(table.signal_counts) / table.signal_counts.sum()
            hit_fraction = 1 - np.interp(self.line.value(), table.signal_edges, cumulative)
            self.summary.setText(
                f"About {hit_fraction:.1%} of the cells are hits. Drag the line into the "
                "valley between the background and the true signals."
            )

    def _commit_threshold(self) -> None:
        if self._table:
            digits = 3 - int(np.log10(np.ptp(self._table.signal_edges)))
            self.form.set_value("signal_threshold", round(float(self.line.value()), digits))
