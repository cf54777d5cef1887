"""Histograms of the molecules, on which the filter's limits can be dragged."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QVBoxLayout

from ui.views.plugins import SettingsPanel
from ui.widgets.background import LatestTaskRunner
from ui.widgets.chart import draw_chart
from ui.widgets.controls import create_label
from ui.widgets.limit_line import LimitLine
from ui.widgets.plot import Axes, PlotGrid
from ui.widgets.settings_form import SettingsForm
from workbench.core.charts import Chart
from workbench.core.errors import WorkbenchError
from workbench.methods.optical.datasets import Molecules, SiteMaps
from workbench.methods.optical.preprocessing.filters import filter_labels, find_rejection_reasons
from workbench.methods.optical.review.filter_histograms import create_filter_histograms
from workbench.methods.optical.settings import MoleculeFilter

DRAG_HINT = "Drag a line to leave out what lies to its left."


class FilterPanel(SettingsPanel):
    def __init__(self, form: SettingsForm) -> None:
        super().__init__(form)
        self.plot = PlotGrid()
        self.summary = create_label(role="caption", wrap=True)
        self.axes: dict[str, Axes] = {}
        self.lines: dict[str, LimitLine] = {}
        self._datasets: Sequence[SiteMaps] = ()
        self._histogram_runner = LatestTaskRunner(self, self.summary.setText)
        self._summary_runner = LatestTaskRunner(self, self.summary.setText)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.plot, 1)
        layout.addWidget(self.summary)
        form.changed.connect(self._sync_with_form)

    def show_datasets(self, datasets: Sequence[Any]) -> None:
        molecules = [dataset for dataset in datasets if isinstance(dataset, Molecules)]
        self._datasets = inputs = (
            molecules or [maps for maps in datasets if isinstance(maps, SiteMaps)][:1]
        )
        self._histogram_runner.submit_task(
            lambda _: create_filter_histograms(inputs), self._draw_histograms
        )

    def _draw_histograms(self, charts: dict[str, Chart]) -> None:
        self.plot.clear()
        self.axes = {}
        self.lines = {}
        for index, (name, chart) in enumerate(charts.items()):
            self.axes[name] = axes = self.plot.add_axes(*divmod(index, 2))
            draw_chart(axes, chart)
            axes.setMouseEnabled(False, False)
            self.lines[name] = line = LimitLine(axes)
            line.setBounds((0, chart.series[0].x[-1]))
            line.sigDragged.connect(partial(self._on_line_dragged, name))
            axes.setXRange(0, chart.series[0].x[-1], 0.05)
        self._sync_with_form()

    def _on_line_dragged(self, name: str, line: LimitLine) -> None:
        value = line.value()
        self.form.set_value(name, round(value, 1) if "snr" in name else round(value))

    def _sync_with_form(self) -> None:
        try:
            values = self.form.get_values()
            limits = MoleculeFilter(
                **{setting.name: values[setting.name] for setting in MoleculeFilter.list_settings()}
            )
        except WorkbenchError as error:
            self._summary_runner.cancel_task()
            self.summary.setText(str(error))
            return
        for name, line in self.lines.items():
            line.setValue(values[name])
        inputs = self._datasets
        self._summary_runner.submit_task(
            lambda _: _format_pass_summary(inputs, limits), self.summary.setText
        )


def _format_pass_summary(datasets: Sequence[SiteMaps], limits: MoleculeFilter) -> str:
    count, mb = 0, 0.0
    for maps in datasets:
        passes = find_rejection_reasons(filter_labels(maps, limits), limits) == ""
        count, mb = count + int(passes.sum()), mb + maps.lengths[passes].sum() / 1e6
    return f"{count:,} of {sum(map(len, datasets)):,} molecules pass ({mb:,.0f} Mb). {DRAG_HINT}"
