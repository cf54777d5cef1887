"""The method's charts."""

from functools import partial

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets.chart import CaptionedChart
from ui.widgets.controls import ChoiceBox
from workbench.core.charts import Chart, Columns


class DiagnosticsView(View):
    name, title = "diagnostics", "Diagnostics"
    observed_changes = SessionChange.EDIT | SessionChange.SELECTION

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._charts: dict[str, Chart] = {}
        self.chart_box = ChoiceBox(self._show_selected_chart)
        self.chart = CaptionedChart()
        self.controls.addWidget(self.chart_box)
        self.controls.addStretch()
        self.body.addWidget(self.chart)
        self.chart.plot.item_clicked.connect(lambda item: session.select_items([item]))

    def get_table(self) -> Columns | None:
        chart = self._charts.get(self.chart_box.currentText())
        return chart.to_columns() if chart else None

    def refresh_content(self) -> None:
        if self.pending_changes & (SessionChange.MAP | SessionChange.EDIT):
            self.submit_task(
                partial(self.session.analyzer.build_charts, self.session.map), self._show_charts
            )
        else:
            self.chart.plot.highlight_items(self.session.selected_items)

    def _show_charts(self, charts: list[Chart]) -> None:
        self._charts = {chart.title: chart for chart in charts}
        self.chart_box.set_options(self._charts)
        if charts:
            self._show_selected_chart()
        else:
            self.show_placeholder("This map has no diagnostics.")

    def _show_selected_chart(self) -> None:
        self.chart.show_chart(
            self._charts[self.chart_box.currentText()], self.session.selected_items
        )
