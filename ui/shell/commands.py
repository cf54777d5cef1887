"""The commands that open the window."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

import click

from ui.widgets.unhandled_errors import describe_internal_error
from workbench.core.errors import WorkbenchError

if TYPE_CHECKING:
    from ui.shell.window import MainWindow

NO_DISPLAY_MESSAGE = (
    "There is no display to open the window on. `workbench --help` lists the commands."
)
SHUTDOWN_TIMEOUT_SECONDS = 2  # for cancelled tasks to clean up after the window has closed


@click.command("start")
def show_start_page() -> None:
    _run_window(lambda window: window.tools_menu.load_tools())


@click.command("demo")
@click.option("--fresh", is_flag=True, help="Start afresh; the demo with your edits is kept.")
def open_demo(fresh: bool) -> None:
    """Open the window on a simulated project."""
    _run_window(lambda window: window.projects.open_demo(fresh))


@click.command("open")
@click.argument("path", metavar="PROJECT", type=click.Path(exists=True, path_type=Path))
def open_project(path: Path) -> None:
    """Open the window on a project."""
    _run_window(lambda window: window.projects.open_project(path))


def _run_window(on_start: Callable[["MainWindow"], object]) -> None:
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, display_variables)):
        raise WorkbenchError(NO_DISPLAY_MESSAGE)
    from shiboken6 import delete

    from ui.shell.window import MainWindow
    from ui.widgets.application import Application, get_application
    from ui.widgets.background import is_idle_within
    from ui.widgets.preferences import Preferences
    from workbench.services.precompile import precompile_in_background

    app = get_application()
    window = MainWindow(Preferences())

    def report_exception(
        error_type: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        traceback.print_exception(error_type, error, trace)
        window.notices.show_error(f"{describe_internal_error(error)} Your edits are safe.")

    sys.excepthook = report_exception
    signal.signal(signal.SIGINT, lambda *_: window.close())
    if isinstance(app, Application):
        app.file_opened.connect(window.projects.open_project)
    on_start(window)
    window.restore_and_show()
    with precompile_in_background():
        app.exec()
    # The project is saved by now. A normal exit would wait minutes for a compiling thread.
    if not is_idle_within(SHUTDOWN_TIMEOUT_SECONDS):
        os._exit(0)
    delete(window)  # Qt crashes if plots are destroyed at interpreter shutdown
