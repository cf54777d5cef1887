"""Open, import into, build in and close the window's project."""

import gc
import itertools
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFileDialog, QWidget

from ui.dialogs.build import BuildDialog, find_applicable_recipes
from ui.dialogs.delete import DeleteDialog
from ui.dialogs.help import show_guide
from ui.dialogs.import_files import PROJECT_SUFFIXES, ImportDialog
from ui.dialogs.job_page import JobSpec
from ui.session import Session, SessionChange
from ui.shell.bookmarks import Bookmark, create_bookmark, load_bookmark, save_bookmark
from ui.shell.notices import NoticeBar
from ui.shell.status import StatusBar
from ui.views.plugins import get_build_tools, load_method_ui
from ui.widgets import prompts
from ui.widgets.preferences import Preferences
from workbench.compute.jobs import Job
from workbench.core.datasets import Dataset
from workbench.maps.model import Map
from workbench.plugins.interfaces import Imported
from workbench.project.project import PROJECT_SUFFIX, Project
from workbench.services.build_map import build_map, summary

PROJECT_FILE_TYPE = ("Projects", PROJECT_SUFFIXES)
INITIAL_DEMO_METHOD = "clones"
DEMO_JOB_TITLE = "Making the demo"
WELCOME_MESSAGE = (
    "This practice map of a simulated genome has two mistakes in it. Press Space to see the "
    "top-ranked doubt, and A to accept its remedy. The Map list has the other kinds of maps."
)

IDLE_SAVE_DELAY_MS = 2000  # after the last edit; longer than the pauses in a run of key presses

DoneCallback = Callable[[], object]


class ProjectController:
    def __init__(
        self,
        session: Session,
        window: QWidget,
        preferences: Preferences,
        notices: NoticeBar,
        status: StatusBar,
        get_queue: Callable[[], Sequence[Sequence[Any]]],
    ) -> None:
        """`get_queue` returns the open rows of the review queue, for the project's bookmark."""
        self._session = session
        self._get_queue = get_queue
        self._window = window
        self._preferences = preferences
        self._notices = notices
        self._status = status
        self._opening_path: Path | None = None  # keeps a double click from opening it twice
        self._shown_path: Path | None = None
        self._idle_timer = QTimer(window, singleShot=True, interval=IDLE_SAVE_DELAY_MS)
        self._idle_timer.timeout.connect(self._fold_journal)
        session.map_built.connect(self._on_map_built)
        session.file_updated.connect(self._handle_file_update)
        session.failed.connect(lambda _: self._follow_project_path())

    def _handle_file_update(self) -> None:
        if self._session.has_project and (conflict := self._session.project.pop_conflict()):
            self._notices.show_error(conflict)
        self._follow_project_path()
        self._idle_timer.start()

    def _follow_project_path(self) -> None:
        """Update the title and the recent files after a switch to a conflict copy."""
        session = self._session
        if session.has_project and self._shown_path not in (None, session.project.path):
            self._shown_path = session.project.path
            self._preferences.add_recent_path(self._shown_path)
            session.changed.emit(SessionChange.PROJECT)

    def _fold_journal(self) -> None:
        """Save, so that a copy of the open project's file is current."""
        project = self._session.project if self._session.has_project else None
        if project and project.has_unfolded_edits and not project.read_only:
            self._session.submit_file_task("Saving", project.save, lambda _: None)

    def _set_dialog_directory(self, file: Path) -> None:
        if not file.is_relative_to(self._preferences.directory):
            self._session.dialog_directory = file.parent

    def handle_dropped_files(self, paths: Sequence[Path]) -> None:
        """Open a single project file, or import anything else."""
        if len(paths) == 1 and paths[0].suffix.lower() in PROJECT_SUFFIXES:
            self.open_project(paths[0])
        elif paths:
            self.import_files(paths)

    def prompt_open(self) -> None:
        prompts.prompt_open_paths(
            self._window,
            "Open a project",
            self._session.dialog_directory,
            lambda paths: self.open_project(paths[0]),
            [PROJECT_FILE_TYPE, ("All files", ())],
            QFileDialog.FileMode.ExistingFile,
        )

    def open_project(
        self, path: Path, on_done: DoneCallback | None = None, method: str = ""
    ) -> None:
        """Open `path`. The current project stays open if that fails."""
        session = self._session
        is_writable = session.has_project and not session.project.read_only
        if path == self._opening_path or (is_writable and session.project.path == path.resolve()):
            return

        def start_opening() -> None:
            self._opening_path = path
            session.submit_file_task(
                f"Opening {path.name}",
                partial(_load_project, path, self._preferences.directory),
                show_project,
                show_error,
            )

        def show_error(error_message: str) -> None:
            self._opening_path = None
            self._notices.show_error(error_message)

        def show_project(loaded: tuple[Project, Bookmark | None]) -> None:
            project, bookmark = loaded
            self._opening_path = None
            map = next((map for map in project.maps if map.method == method), None)
            self._switch_project(project, project.map(bookmark.map_id) if bookmark else map)
            if bookmark and bookmark.group in session.map.groups:
                session.show_group(bookmark.group)
                session.saved_span = bookmark.span[0], bookmark.span[1]
                session.saved_queue = bookmark.queue
            if on_done:
                on_done()

        self._confirm_stop_jobs(start_opening)

    def _save_bookmark(self) -> None:
        session = self._session
        if session.has_map:
            bookmark = create_bookmark(session, self._get_queue())
            task = partial(save_bookmark, self._preferences.directory, session.project, bookmark)
            session.submit_file_task("Saving the project", task, lambda _: None)

    def _switch_project(self, project: Project, map: Map | None = None) -> None:
        session = self._session
        self._save_bookmark()
        if session.has_project:
            session.submit_file_task(
                "Saving the project", session.project.close, lambda _: gc.collect()
            )
        self._notices.clear_all()
        self._shown_path = project.path
        self._preferences.add_recent_path(project.path)
        self._set_dialog_directory(project.path)
        session.show_project(project, map)
        if project.notes:
            self._notices.show_message(" ".join(project.notes))
        if project.read_only:
            self._notices.show_message(
                f"{project.path.name} is read-only: {project.read_only_reason}.",
                ("Work on a copy…", partial(self.prompt_save_copy, open_copy=True)),
            )

    def open_demo(self, fresh: bool = False) -> None:
        """Open the newest demo, with its edits; with `fresh`, create a further demo file."""
        if DEMO_JOB_TITLE in self._status.running_jobs:
            return
        directory = self._preferences.directory
        names = (f"Demo {number}" if number > 1 else "Demo" for number in itertools.count(1))
        paths = (directory / f"{name}{PROJECT_SUFFIX}" for name in names)

        def find_or_build_demo(job: Job) -> Path:
            from workbench.services.demo.demo_project import build_demo

            newest = None
            while (path := next(paths)).exists():
                newest = path
            if newest and not fresh:
                return newest
            directory.mkdir(parents=True, exist_ok=True)
            build_demo(path, job)
            return path

        def show_welcome() -> None:
            if self._session.has_map and not self._session.history.done:
                self._notices.show_message(
                    WELCOME_MESSAGE, ("Quick guide", partial(show_guide, self._window))
                )

        open_path = partial(self.open_project, on_done=show_welcome, method=INITIAL_DEMO_METHOD)
        self._session.run_job(DEMO_JOB_TITLE, find_or_build_demo, open_path)

    def prompt_import(self, select_directory: bool = False) -> None:
        mode = (
            QFileDialog.FileMode.Directory
            if select_directory
            else QFileDialog.FileMode.ExistingFiles
        )
        directory = self._session.dialog_directory
        prompts.prompt_open_paths(
            self._window, "Import data", directory, self.import_files, mode=mode
        )

    def import_files(self, paths: Sequence[Path]) -> None:
        session = self._session
        self._set_dialog_directory(paths[0])
        project = session.project if session.has_project else None
        if project and (project.read_only or project.path.parent == self._preferences.directory):
            project = None  # import into a new project, not a read-only one or the demo
        ImportDialog(self._window, session, paths, project, self._add_imported).open()

    def _add_imported(self, imported: Imported, new_project: Project | None) -> None:
        """`new_project`, if given, already contains the imported data."""

        def report_import(maps: Sequence[Map]) -> None:
            summaries = "; ".join(dataset.summary() for dataset in imported.datasets)
            self._session.status_posted.emit(f"Imported {summaries or maps[0].name}.")
            prompt_build = partial(self.prompt_build, imported.datasets)
            if tools := get_build_tools(imported.datasets):
                run_tool = partial(tools[0].run, self._session, self._window)
                self._notices.show_message(f"Imported {summaries}.", (tools[0].title, run_tool))
                return
            if not find_applicable_recipes(self._session.project, imported.datasets):
                return
            if maps:
                text = f'"{maps[-1].name}" is the map as the file has it: {summary(maps[-1])}.'
                self._notices.show_message(text, ("Build a new map from the data…", prompt_build))
            else:
                prompt_build()

        if new_project:
            self._status.cancel_all()
            self._switch_project(new_project)
            report_import(new_project.maps)
        else:
            self._session.add_to_project(imported.datasets, imported.maps, report_import)

    def prompt_delete(self) -> None:
        self._confirm_stop_jobs(lambda: DeleteDialog(self._window, self._session).open())

    def prompt_build(
        self, datasets: Sequence[Dataset] = (), previous_spec: JobSpec | None = None
    ) -> None:
        dialog = BuildDialog(
            self._window, self._session, datasets, self._start_build, self.prompt_import
        )
        if previous_spec:
            dialog.restore_job(previous_spec)
        dialog.open()

    def _start_build(self, job_spec: JobSpec) -> None:
        session, project = self._session, self._session.project
        recipe, request, name = job_spec

        def build_named_map(job: Job) -> Map:
            map = build_map(recipe, request, job, lambda previous: project.map(previous.id))
            return map.replace(name=name or map.name)

        def show_error(error_message: str) -> None:
            retry = partial(self.prompt_build, request.datasets, job_spec)
            self._notices.show_message(
                error_message, ("Change the settings…", retry), is_error=True
            )

        self._notices.clear_all()
        session.run_build(recipe.title, build_named_map, show_error)

    def _on_map_built(self, map: Map) -> None:
        self._notices.clear_messages()
        is_rebuild = any(other.method == map.method for other in self._session.project.maps[:-1])
        show_summary = partial(self._session.view_requested.emit, "summary")
        self._notices.show_message(
            " ".join([f'Built "{map.name}": {summary(map)}.', *map.provenance.notes]),
            ("What changed", show_summary) if is_rebuild else None,
        )

    def save_project(self) -> None:
        session = self._session
        message = "Saved. Each edit is also kept the moment that it is made."
        session.submit_file_task(
            "Saving", session.project.save, lambda _: session.status_posted.emit(message)
        )

    def prompt_save_copy(self, open_copy: bool = False) -> None:
        session, project = self._session, self._session.project

        def save_copy(path: Path) -> None:
            session.submit_file_task(
                "Saving a copy",
                partial(project.save_copy, path),
                lambda _: (
                    self.open_project(path)
                    if open_copy
                    else session.status_posted.emit(f"Saved {path}")
                ),
            )

        suggestion = self._session.dialog_directory / f"{project.path.stem} copy"
        prompts.prompt_save_path(
            self._window, "Save a copy", suggestion, [PROJECT_FILE_TYPE], save_copy, False
        )

    def close_project(self, on_done: DoneCallback | None = None) -> None:
        """Save and close. A failed save skips `on_done`, so that the error stays visible."""
        session = self._session

        def show_error(project: Project | None, error_message: str) -> None:
            if project and project.has_unfolded_edits:
                error_message += " Your edits are in the journal beside it."
            self._notices.show_error(error_message)

        def start_closing() -> None:
            project = session.project if session.has_project else None
            self._save_bookmark()
            self._notices.clear_all()
            session.show_project(None)
            session.submit_file_task(
                "Saving the project",
                project.close if project else lambda: None,
                lambda _: (on_done or gc.collect)(),
                partial(show_error, project),
            )

        self._confirm_stop_jobs(start_closing)

    def _confirm_stop_jobs(self, on_confirmed: DoneCallback) -> None:
        def stop_jobs() -> None:
            self._status.cancel_all()
            on_confirmed()

        if self._status.running_jobs:
            question = f'"{self._status.running_jobs[-1]}" is still running. Stop it?'
            prompts.prompt_confirmation(
                self._window,
                "A job is running",
                question,
                ("Stop the job", "Let it run"),
                stop_jobs,
            )
        else:
            on_confirmed()


def _load_project(path: Path, preferences_directory: Path) -> tuple[Project, Bookmark | None]:
    project = Project(path)
    for map in project.maps:
        load_method_ui(map.method)  # a slow import, kept off the GUI thread
    return project, load_bookmark(preferences_directory, project)
