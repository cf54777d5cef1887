"""Render a `Chart` that belongs to no view, such as a planner's, as a figure."""

from functools import partial
from pathlib import Path

from ui.output import figures
from ui.widgets.application import get_application, use_offscreen_platform
from ui.widgets.chart import ChartPlot
from workbench.core.charts import Chart

FIGURE_SIZE = figures.FigureSize(150, 95)


def render_chart(chart: Chart, path: Path) -> figures.Encoder:
    with figures.create_print_widget(partial(ChartPlot, chart)) as plot:
        return figures.render_figure(plot, FIGURE_SIZE, path)


def save_chart(chart: Chart, path: Path) -> None:
    """Write `chart` to `path` as a figure. This needs no display."""
    use_offscreen_platform()
    get_application()
    figures.write_figure(path, render_chart(chart, path))
