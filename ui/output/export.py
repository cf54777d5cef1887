"""Prompt for an output path, and write the file in the background."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from ui.session import Session
from ui.widgets.formatting import sanitize_file_name
from ui.widgets.prompts import prompt_confirmation, prompt_save_path
from workbench.compute.jobs import Job
from workbench.core.charts import Columns
from workbench.core.errors import ProtectedFileError, WorkbenchError
from workbench.services.export_map import export, list_writers
from workbench.services.output_guard import OutputGuard

TABLE_SUFFIXES = ".xlsx", ".tsv", ".csv"
FILE_TYPE_TITLES = {
    ".tsv": "Tab-separated text",
    ".csv": "Comma-separated text",
    ".xlsx": "Excel workbook",
    ".html": "Web page",
    ".png": "Picture at 300 dpi",
    ".svg": "Drawing that can be edited",
    ".pdf": "PDF",
}


def prompt_export_path(
    session: Session,
    parent: QWidget,
    title: str,
    name: str,
    suffixes: Sequence[str],
    on_selected: Callable[[Path], object],
) -> None:
    """Prompt for a path, suggesting `name`. A `WorkbenchError` from `on_selected` is displayed."""

    def accept_path(path: Path) -> None:
        session.dialog_directory = path.parent
        try:
            on_selected(path)
        except WorkbenchError as error:
            session.failed.emit(str(error))

    file_types = [(FILE_TYPE_TITLES.get(suffix, title), (suffix,)) for suffix in suffixes]
    prompt_save_path(
        parent, title, session.dialog_directory / sanitize_file_name(name), file_types, accept_path
    )


def run_guarded_output(
    session: Session,
    parent: QWidget,
    task: Callable[[OutputGuard, Job], object],
    on_success: Callable[[OutputGuard], object],
) -> None:
    """Run `work` in the background; if it meets a protected file, offer to force it."""
    project = session.project if session.has_project else None

    def start_attempt(guard: OutputGuard) -> None:
        session.run_job("Exporting", partial(try_export, guard), partial(handle_result, guard))

    def try_export(guard: OutputGuard, job: Job) -> ProtectedFileError | None:
        try:
            task(guard, job)
        except ProtectedFileError as error:
            return error
        return None

    def handle_result(guard: OutputGuard, error: ProtectedFileError | None) -> None:
        if error is None:
            on_success(guard)
            return
        prompt_confirmation(
            parent if isValid(parent) else cast(QWidget, session.parent()),
            "Replace a protected file?",
            f"{error.reason} Replacing it cannot be undone.",
            ("Replace", "Cancel"),
            partial(start_attempt, OutputGuard(project, force=True)),
            is_destructive=True,
        )

    start_attempt(OutputGuard(project))


def run_export(
    session: Session, parent: QWidget, path: Path, write: Callable[[Path], object]
) -> None:
    """`write` receives the staged path, on a background thread."""

    def write_checked(guard: OutputGuard, _: Job) -> None:
        with guard.stage_file(path) as staged_path:
            write(staged_path)

    run_guarded_output(
        session, parent, write_checked, lambda _: session.status_posted.emit(f"Wrote {path}")
    )


def prompt_save_table(session: Session, parent: QWidget, name: str, columns: Columns) -> None:
    def write_columns(path: Path) -> None:
        from workbench.io.table_output import write_table

        write_table(path, columns)

    def start_export(path: Path) -> None:
        run_export(session, parent, path, write_columns)

    prompt_export_path(session, parent, "Save the table", name, TABLE_SUFFIXES, start_export)


def prompt_export_map(session: Session, parent: QWidget, format: str) -> None:
    """Export the current map with the writer named `format`."""
    project, map = session.project, session.map
    writer = next(candidate for candidate in list_writers(map) if candidate.name == format)
    is_named_by_suffix = f".{format}" in writer.suffixes
    name = map.name if is_named_by_suffix else f"{map.name} {format}"

    def start_export(path: Path) -> None:
        current_map = project.map(map.id)
        run_guarded_output(
            session,
            parent,
            lambda guard, job: export(project, current_map, path, format, job, force=guard.force),
            lambda _: session.status_posted.emit(f"Wrote {path}"),
        )

    prompt_export_path(session, parent, writer.title, name, writer.suffixes, start_export)
