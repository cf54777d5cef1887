"""`workbench figure`, `table` and `report`: the window's exports, without a display."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ui.widgets.unhandled_errors import redirect_unhandled_errors
from workbench.cli import options
from workbench.core.errors import WorkbenchError
from workbench.project.project import Project
from workbench.services.output_guard import OutputGuard

if TYPE_CHECKING:
    from ui.session import Session


def _add_common_parameters(command: Callable[..., None]) -> Callable[..., None]:
    for parameter in (
        options.force_option,
        click.option("--map", "name", help="The map's name.  [default: the newest]"),
        click.argument("out", type=options.PATH),
        click.argument("path", metavar="PROJECT", type=options.PATH),
    ):
        command = parameter(command)
    return command


def _add_view_options(default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def decorate_command(command: Callable[..., None]) -> Callable[..., None]:
        for option in (
            click.option("--choose", multiple=True, help="An entry of one of the view's lists."),
            click.option("--select", multiple=True, help="The name of an item to select."),
            click.option("--group", help="The contig or group on show.  [default: the first]"),
            click.option("--view", default=default, show_default=True, help="A view's name."),
        ):
            command = option(command)
        return _add_common_parameters(command)

    return decorate_command


@click.command("figure")
@_add_view_options("contig")
@click.option("--width", type=float, default=180, show_default=True, help="In mm.")
@click.option("--height", type=float, default=75, show_default=True, help="In mm.")
@click.option("--font-size", type=float, default=7, show_default=True, help="In points.")
@click.option("--font", help="A font family.  [default: the window's]")
@click.option("--labels/--no-labels", default=True, help="The names of items and markers.")
@click.option("--legend/--no-legend", default=True, help="The key to the colours.")
@click.option("--from", "start", type=float, help="The left end, in the map's unit.")
@click.option("--to", "end", type=float, help="The right end, in the map's unit.")
def write_figure(
    path: Path,
    out: Path,
    name: str | None,
    force: bool,
    width: float,
    height: float,
    font_size: float,
    **view_options: Any,
) -> None:
    """Draw one of the window's views to OUT, a .png, .svg or .pdf file."""
    from ui.output import figures
    from ui.output.offscreen import create_offscreen_view

    size = figures.FigureSize(width, height, font_size)
    style = figures.FigureOptions(
        **{
            entry.name: view_options.pop(entry.name)
            for entry in figures.FigureOptions.list_settings()
        }
    )
    guard, project = _open_project(path, out, force)
    with (
        _open_session(project, name) as session,
        figures.prepare_view_figure(
            create_offscreen_view(session, **view_options), style
        ) as widget,
    ):
        encode = figures.render_figure(widget, size, out)
    with guard.stage_file(out) as staged_path:
        figures.write_figure(staged_path, encode)
    click.echo(f"Wrote {out}")


@click.command("table")
@_add_view_options("groups")
def write_view_table(
    path: Path, out: Path, name: str | None, force: bool, **view_options: Any
) -> None:
    """Write the table of one of the window's views to OUT, a .tsv, .csv or .xlsx file."""
    from ui.output.offscreen import create_offscreen_view
    from workbench.io.table_output import write_table

    guard, project = _open_project(path, out, force)
    with _open_session(project, name) as session:
        view = create_offscreen_view(session, **view_options)
        if not (columns := view.get_table()):
            raise WorkbenchError(view.message or f"The view {view.name} has no table.")
    with guard.stage_file(out) as staged_path:
        write_table(staged_path, columns)
    click.echo(f"Wrote {out}")


@click.command("report")
@_add_common_parameters
def write_report(path: Path, out: Path, name: str | None, force: bool) -> None:
    """Write a map, its settings and its curation to OUT, as one HTML file."""
    from ui.output.report import ReportWriter

    _, project = _open_project(path, out, force)
    with _open_session(project, name) as session:
        ReportWriter(session, out, lambda: click.echo(f"Wrote {out}"), force)


def _open_project(path: Path, output_path: Path, force: bool) -> tuple[OutputGuard, Project]:
    project = Project(path, read_only=True)
    guard = OutputGuard(project, force)
    guard.check_destination(output_path)
    return guard, project


@contextmanager
def _open_session(project: Project, name: str | None) -> Iterator["Session"]:
    """Yield a session on the map `name`, and raise the first error that it reports."""
    from shiboken6 import delete

    from ui.session import Session
    from ui.widgets.application import get_application, use_offscreen_platform
    from ui.widgets.background import wait_until_idle

    use_offscreen_platform()
    get_application()
    session, errors = Session(), list[str]()
    session.failed.connect(errors.append)
    with redirect_unhandled_errors(errors.append):
        session.show_project(project, project.map(name))
        try:
            wait_until_idle()
            if not errors:
                yield session
        finally:
            wait_until_idle()
            delete(session)  # with its views: Qt crashes if they are left to the end of Python
    if errors:
        raise WorkbenchError(errors[0])
