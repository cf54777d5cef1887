"""The planner's window, for any method that has a planner."""

import html
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDialog, QHBoxLayout, QTabBar, QVBoxLayout, QWidget

from ui.output import export, figures
from ui.output.charts import render_chart
from ui.session import Session
from ui.views.plugins import MenuTool
from ui.widgets.background import LatestTaskRunner
from ui.widgets.chart import CaptionedChart
from ui.widgets.controls import (
    create_button,
    create_label,
    create_row,
    create_scroll_area,
    escape_mnemonics,
)
from ui.widgets.settings_form import SettingsForm
from workbench.core.charts import Chart
from workbench.core.errors import WorkbenchError
from workbench.plugins.planner import Plan, ProjectProgress, rescale_genome_size
from workbench.plugins.registry import load_method

WINDOW_SIZE, SIDEBAR_WIDTH = (1160, 640), 350  # pixels


def create_planner_tool(method: str, title: str) -> MenuTool:
    def open_planner(session: Session, window: QWidget) -> None:
        PlannerWindow(session, window, method, title.rstrip("…")).show()

    return MenuTool(title, open_planner, needs_map=False)


class PlannerWindow(QDialog):
    """Takes its initial design from the current map, if that is of `method`, and marks it on the
    curve.
    """

    def __init__(self, session: Session, parent: QWidget | None, method: str, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(*WINDOW_SIZE)
        planner = load_method(method).planner
        assert planner
        self._planner = planner
        self._session = session
        self._map_status: ProjectProgress | None = None
        self._requested_design: Any = None
        self._observed_values: dict[str, Any] = {}
        self.plan: Plan | None = None
        self._plan_runner = LatestTaskRunner(self, self._show_error)
        self.form = SettingsForm(planner.design)
        self.tabs = QTabBar()
        self.summary_label = create_label(wrap=True)
        self.error_label = create_label(role="error", wrap=True)
        self.chart = CaptionedChart()
        self._status_label = create_label(role="muted")
        self._build_layout()
        self.tabs.currentChanged.connect(self._show_chart)
        if session.has_map and session.map.method == method:
            self._load_design_from_map()
        else:
            self._start_planning()

    def _build_layout(self) -> None:
        content = QWidget()
        sidebar, chart_layout, root_layout = QVBoxLayout(content), QVBoxLayout(), QHBoxLayout(self)
        for widget in (create_label("Design", "heading"), self.form, self.error_label):
            sidebar.addWidget(widget)
        sidebar.addSpacing(8)
        sidebar.addWidget(create_label("What to expect", "heading"))
        sidebar.addWidget(self.summary_label)
        sidebar.addStretch(1)
        scroll_area = create_scroll_area(content)
        scroll_area.setFixedWidth(SIDEBAR_WIDTH)
        self.summary_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.summary_label.setTextFormat(Qt.TextFormat.RichText)
        self.error_label.hide()
        self.tabs.setExpanding(False)
        self.save_table_button = create_button("Save the curves…", self._prompt_save_table)
        self.save_figure_button = create_button("Save this figure…", self._prompt_save_figure)
        chart_layout.setSpacing(0)
        chart_layout.addWidget(self.tabs)
        chart_layout.addWidget(self.chart, 1)
        chart_layout.addSpacing(8)
        buttons = create_row(
            self._status_label,
            None,
            self.save_figure_button,
            self.save_table_button,
            create_button("Close", self.close),
        )
        buttons.setSpacing(6)
        chart_layout.addLayout(buttons)
        root_layout.addWidget(scroll_area)
        root_layout.addLayout(chart_layout, 1)

    def _load_design_from_map(self) -> None:
        map, observe = self._session.map, self._planner.estimate_design
        datasets = self._session.project.datasets_of(map)

        def apply_observation(result: tuple[dict[str, Any], ProjectProgress]) -> None:
            self._observed_values, self._map_status = result
            for name, value in self._observed_values.items():
                self.form.set_value(name, value)
            self._start_planning()

        self._status_label.setText(f"Taking the design from {map.name}…")
        self._plan_runner.submit_task(
            lambda _: (observe(map, datasets), ProjectProgress.from_map(map)), apply_observation
        )

    def _start_planning(self) -> None:
        self.form.changed.connect(self._request_plan)
        self._request_plan()

    def _request_plan(self) -> None:
        try:
            self._rescale_genome_size()
            design = self.form.get_settings()
        except WorkbenchError as error:
            self._show_error(str(error))
            return
        if design != self._requested_design:
            self._requested_design = design
            self._status_label.setText("Working…")
            self._plan_runner.submit_task(
                partial(self._planner.create_plan, design, self._map_status), self._show_plan
            )

    def _rescale_genome_size(self) -> None:
        """Keep the genome size at the map's, counted in inserts, until the user overrides it."""
        values, observed = self.form.get_values(), self._observed_values
        if "genome_mb" in observed and values["genome_mb"] == observed["genome_mb"]:
            self._observed_values = rescale_genome_size(observed, values["insert_kb"])
            with QSignalBlocker(self.form):
                self.form.set_value("genome_mb", self._observed_values["genome_mb"])

    def _show_error(self, error_message: str) -> None:
        """Show `error_message`, and disable the results, which belong to an earlier design."""
        self._plan_runner.cancel_task()
        self._requested_design = None
        self._status_label.setText("")
        self.error_label.setText(error_message)
        self.error_label.setVisible(bool(error_message))
        for widget in (
            self.summary_label,
            self.tabs,
            self.save_figure_button,
            self.save_table_button,
        ):
            widget.setEnabled(not error_message)

    def _show_plan(self, plan: Plan) -> None:
        design = self._requested_design
        tab_index = self.tabs.currentIndex()
        self.plan = plan
        self._show_error("")
        self._requested_design = design
        lines = (
            f"<p style='margin:4px 0'>{html.escape(figure.text)}</p>" for figure in plan.figures
        )
        self.summary_label.setText("".join(lines))
        titles = [escape_mnemonics(chart.title) for chart in plan.charts]
        if titles != [self.tabs.tabText(tab) for tab in range(self.tabs.count())]:
            while self.tabs.count():
                self.tabs.removeTab(0)
            for title in titles:
                self.tabs.addTab(title)
            self.tabs.setCurrentIndex(max(tab_index, 0))
        self._show_chart()

    def _show_chart(self) -> None:
        if self.plan and 0 <= self.tabs.currentIndex() < len(self.plan.charts):
            self.chart.show_chart(self.plan.charts[self.tabs.currentIndex()])

    def _prompt_save_table(self) -> None:
        if self.plan:
            export.prompt_save_table(self._session, self, "plan", self.plan.to_table())

    def _prompt_save_figure(self) -> None:
        def save_figure(chart: Chart, path: Path) -> None:
            encode = render_chart(chart, path)
            export.run_export(
                self._session, self, path, partial(figures.write_figure, encode=encode)
            )

        if self.plan:
            on_selected = partial(save_figure, self.plan.charts[self.tabs.currentIndex()])
            export.prompt_export_path(
                self._session, self, "Save the figure", "plan", figures.FIGURE_SUFFIXES, on_selected
            )
