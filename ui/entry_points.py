"""What the window adds to the command line; pyproject.toml registers it. Imports no Qt."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workbench.cli.command_table import DEFAULT_COMMAND, LazyCommand, select_command

if TYPE_CHECKING:
    from workbench.core.charts import Chart


def _load_window_commands() -> list[click.Command]:
    from ui.shell import commands

    return [commands.show_start_page, commands.open_demo, commands.open_project]


def _load_output_commands() -> list[click.Command]:
    from ui.output import commands

    return [commands.write_figure, commands.write_view_table, commands.write_report]


def render_chart(chart: "Chart", path: Path) -> None:
    from ui.output.charts import save_chart

    save_chart(chart, path)


COMMANDS = {
    name: LazyCommand(summary, partial(select_command, name or "start", load_commands))
    for name, summary, load_commands in (
        (DEFAULT_COMMAND, "Open the window on its start page.", _load_window_commands),
        ("demo", "Open the window on a simulated project.", _load_window_commands),
        ("open", "Open the window on a project.", _load_window_commands),
        ("figure", "Draw a view of a map as PNG, SVG or PDF.", _load_output_commands),
        ("table", "Write the table of a view.", _load_output_commands),
        ("report", "Write an HTML report of a map and its curation.", _load_output_commands),
    )
}
