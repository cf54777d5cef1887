"""The open project, the current map and the selection that all views share."""

import threading
from collections.abc import Callable, Iterable, Sequence
from enum import Flag, auto
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, QPoint, Signal

from ui.widgets.background import (
    ErrorCallback,
    LatestTaskRunner,
    ResultCallback,
    SerialTaskQueue,
    Task,
    prioritize_drawing,
)
from ui.widgets.prompts import call_after_dialogs
from workbench.compute.jobs import Job, count_available_cores
from workbench.core.array_types import IntArray
from workbench.core.datasets import Dataset
from workbench.core.errors import EditError
from workbench.maps.analyzer import GroupScores, MapAnalyzer
from workbench.maps.doubts import Doubt
from workbench.maps.history import Edit, History
from workbench.maps.model import DELETED_RANK, NO_ROWS, UNPLACED, Map
from workbench.plugins.interfaces import Method
from workbench.plugins.registry import load_method
from workbench.project.project import Project


class SessionChange(Flag):
    MAP = auto()  # the current map was replaced or its analyzer is ready; every view reacts
    EDIT = auto()  # an edit, undo or redo
    GROUP = auto()  # the current group was replaced or its layout changed
    SCORES = auto()  # `Session.group_scores` became available
    SELECTION = auto()
    DOUBT = auto()
    SPAN = auto()  # the contig view was panned or zoomed, or its cursor was set
    PARTNER = auto()
    PROJECT = auto()  # a project was opened or closed, or data were added to it


class Session(QObject):
    """`map`, `method`, `analyzer` and `project` raise if absent; see the `has_` properties."""

    changed = Signal(SessionChange)
    edited = Signal(History, History, str)  # history before, history after, description
    reveal_requested = Signal(float, float)  # left and right end of a range to scroll into view
    view_requested = Signal(str)  # the `name` of a view to raise
    menu_requested = Signal(QPoint)  # global position of the selection's context menu
    task_started = Signal(str, LatestTaskRunner)
    status_posted = Signal(str)  # text for the status bar
    failed = Signal(str)
    file_updated = Signal()  # an edit was journalled, or work on the project file has ended
    map_built = Signal(Map)  # emitted after the map is saved

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.group: int | None = None
        self.partner_group: int | None = None  # a second group, to be joined to the current one
        self.rows: IntArray = NO_ROWS  # selected placement rows, in selection order
        self.doubt: Doubt | None = None
        self.span = 0.0, 1.0  # visible range of the contig view, in map units
        self.cursor: float | None = None  # position of the last click, in map units
        # Left by the last session on this map: the span to show first, and the review queue's rows.
        self.saved_span: tuple[float, float] | None = None
        self.saved_queue: Sequence[Sequence[Any]] = ()
        self.score_changes: dict[float, float] = {}  # by the edit's timestamp
        # Edits and journal writes.
        self.edit_queue = SerialTaskQueue(self, self.failed.emit, urgent=True)
        # Reads and writes of the whole project.
        self.file_queue = SerialTaskQueue(self, self.failed.emit)
        self.file_activity = ""  # description of the task in `file_queue`
        self.dialog_directory = Path.home()  # where file dialogs start
        self.scheduler = ""  # address of the Dask cluster for builds, or ""
        self._project: Project | None = None
        self._history: History | None = None
        self._analyzer: MapAnalyzer | None = None
        self.analyzer_runner = LatestTaskRunner(self, self.failed.emit)
        self._score_runner = LatestTaskRunner(self, self.failed.emit)
        self._lookup_runner = LatestTaskRunner(self, self.failed.emit)

    @property
    def has_project(self) -> bool:
        return self._project is not None

    @property
    def has_map(self) -> bool:
        return self._history is not None

    @property
    def has_analyzer(self) -> bool:
        return self._analyzer is not None

    @property
    def project(self) -> Project:
        assert self._project
        return self._project

    @property
    def history(self) -> History:
        assert self._history
        return self._history

    @property
    def map(self) -> Map:
        return self.history.map

    @property
    def method(self) -> Method:
        return load_method(self.map.method)

    @property
    def analyzer(self) -> MapAnalyzer:
        assert self._analyzer
        return self._analyzer

    @property
    def group_scores(self) -> GroupScores | None:
        """Scores of the current group, or None until they are computed."""
        if self._analyzer is None or self.group is None:
            return None
        return self._analyzer.get_cached_scores(self.map, self.group)

    @property
    def selected_items(self) -> IntArray:
        return self.map.placements.item[self.rows]

    def show_project(self, project: Project | None, map: Map | None = None) -> None:
        """Make `project` current and show `map`, by default the newest one."""
        self._project = project
        with prioritize_drawing():
            self._set_map(map or (project.map() if project and project.maps else None))
            self.changed.emit(~SessionChange(0))

    def show_map(self, map: Map) -> None:
        with prioritize_drawing():
            self._set_map(map)
            self.changed.emit(~SessionChange.PROJECT)

    def _set_map(self, map: Map | None) -> None:
        for runner in (self.analyzer_runner, self._score_runner, self._lookup_runner):
            runner.cancel_task()
        self._history = self.project.history(map) if map else None
        self._analyzer = self.group = self.partner_group = self.doubt = self.cursor = None
        self.rows = NO_ROWS
        self.saved_span = None
        self.saved_queue = ()
        if map:
            project, current_map = self.project, self.map
            self.group = next(iter(current_map.groups), None)

            def load_analyzer(job: Job) -> MapAnalyzer:
                current_map.rows_named(())  # builds the name index, which each edit then uses
                with job.report_compilation():
                    return project.get_analyzer(current_map)

            self.analyzer_runner.submit_task(load_analyzer, self._set_analyzer)

    def _set_analyzer(self, analyzer: MapAnalyzer) -> None:
        self._analyzer = analyzer
        self._request_group_scores()
        self.changed.emit(SessionChange.MAP)

    def _request_group_scores(self) -> None:
        if self._analyzer is None or self.group is None or self.group_scores:
            return
        analyzer, map, group = self._analyzer, self.map, self.group
        self._score_runner.submit_task(
            lambda _: analyzer.get_group_scores(map, group),
            lambda _: self.changed.emit(SessionChange.SCORES),
        )

    def show_group(self, group: int) -> None:
        if group != self.group:
            self.group = group
            self.cursor = None
            with prioritize_drawing():
                self._request_group_scores()
                self.changed.emit(SessionChange.GROUP)

    def set_partner(self, group: int | None) -> None:
        self.partner_group = group
        self.changed.emit(SessionChange.PARTNER)

    def select_rows(self, rows: ArrayLike, reveal: bool = True) -> None:
        """Replace the selection. With `reveal`, scroll the contig view to the first placed row."""
        self.rows = np.asarray(rows, np.int64)
        placements = self.map.placements
        placed = self.rows[placements.group[self.rows] != UNPLACED]
        if reveal and len(placed):
            self.show_group(int(placements.group[placed[0]]))
            group_rows = placed[placements.group[placed] == self.group]
            self.reveal_requested.emit(
                placements.start[group_rows].min(), placements.end[group_rows].max()
            )
        self.changed.emit(SessionChange.SELECTION)

    def pick_rows(self, rows: ArrayLike, extend: object, reveal: bool = True) -> None:
        """Select `rows` for a click. With `extend` (Ctrl), add them, or toggle a single row."""
        picked, selected = np.atleast_1d(np.asarray(rows, np.int64)), self.rows
        if not extend:
            self.select_rows(picked, reveal)
        elif len(picked) == 1 and picked[0] in selected:
            self.select_rows(selected[selected != picked[0]], reveal=False)
        else:
            self.select_rows(
                np.concatenate([selected, picked[~np.isin(picked, selected)]]), reveal=False
            )

    def select_items(self, items: ArrayLike, reveal: bool = True) -> None:
        self.select_rows(self.map.best_rows[np.asarray(items, np.int64)], reveal)

    def select_names(self, names: Iterable[str]) -> None:
        """Select items by name in the background: the first lookup in a large map is slow."""
        map = self.map
        self._lookup_runner.submit_task(lambda _: map.rows_named(names), self.select_rows)

    def show_doubt(self, doubt: Doubt | None) -> None:
        self.doubt = doubt
        if doubt:
            self.partner_group = None
            self.select_rows(doubt.rows)
            self.set_cursor(doubt.position)
        self.changed.emit(SessionChange.DOUBT)

    def set_span(self, left: float, right: float) -> None:
        self.span = left, right
        self.changed.emit(SessionChange.SPAN)

    def set_cursor(self, position: float | None) -> None:
        self.cursor = position
        self.changed.emit(SessionChange.SPAN)

    def apply_edit(
        self, create_edit: Callable[[Map], Edit], on_done: Callable[[], object] | None = None
    ) -> None:
        """Run `create_edit` in the background after all earlier edits; it may use the analyzer."""
        self._submit_history_change(
            lambda project, map: project.edit(map, create_edit(map)), "{done}", on_done
        )

    def apply_previewed_edit(self, previewed_map: Map, edit: Edit) -> None:
        """Apply `edit`, which was made from `previewed_map`, unless that map has been edited."""

        def get_edit(map: Map) -> Edit:
            if map is not previewed_map:
                raise EditError("The map has changed since the preview. Please try again.")
            return edit

        self.apply_edit(get_edit)

    def undo_edit(self, on_done: Callable[[], object] | None = None) -> None:
        self._submit_history_change(Project.undo, "Undone: {undone}", on_done)

    def redo_edit(self) -> None:
        self._submit_history_change(Project.redo, "Redone: {done}")

    def annotate_edit(self, position: int, remark: str) -> None:
        self._submit_history_change(
            lambda project, map: project.annotate(map, position, remark), "Remark saved"
        )

    def _submit_history_change(
        self,
        operation: Callable[[Project, Map], Map],
        message_template: str,
        on_done: Callable[[], object] | None = None,
    ) -> None:
        project, map_id = self.project, self.map.id

        def change_history() -> History:
            return project.history(operation(project, project.map(map_id)))

        def show_history(history: History) -> None:
            self.file_updated.emit()
            if self._project is project and self.has_map and self.map.id == map_id:
                stacks = {"done": history.done, "undone": history.undone}
                newest = {name: stack[-1].text for name, stack in stacks.items() if stack}
                self._set_history(history, message_template.format(**newest))
                if on_done:
                    on_done()

        self.edit_queue.submit_task(change_history, show_history)

    def _set_history(self, history: History, text: str) -> None:
        before = self.history
        self._history = history
        old, new, change = before.map, history.map, SessionChange.EDIT
        self.rows = self.rows[new.placements.rank[self.rows] != DELETED_RANK]
        if self.group is None or old.get_revision(self.group) != new.get_revision(self.group):
            change |= SessionChange.GROUP
        if self.group not in new.groups:
            self.group = self._find_successor_group(old)
            self.cursor = None
            change = change | SessionChange.GROUP
        if self.partner_group not in new.groups:
            self.partner_group = None
        if self.doubt and not are_rows_unchanged(old, new, self.doubt.rows):
            self.doubt = None
            change = change | SessionChange.DOUBT
        self.edited.emit(before, history, text)
        self._request_group_scores()
        self.changed.emit(change)

    def _find_successor_group(self, old: Map) -> int | None:
        """Return the group that received most rows of the current group in the `old` map."""
        rows = NO_ROWS if self.group is None else old.rows(self.group)
        groups = self.map.placements.group[rows]
        groups = groups[groups != UNPLACED]
        if len(groups):
            return int(np.bincount(groups).argmax())
        return next(iter(self.map.groups), None)

    def submit_file_task(
        self,
        activity: str,
        task: Callable[[], object],
        on_done: ResultCallback,
        on_error: ErrorCallback | None = None,
    ) -> None:
        """Run a slow task on the project file after the pending edits; later edits do not wait."""
        edits_applied = threading.Event()
        self.edit_queue.submit_task(edits_applied.set, lambda _: None)
        self.file_activity = activity

        def handle_result(result: object) -> None:
            on_done(result)
            self.file_updated.emit()

        self.file_queue.submit_task(
            lambda: edits_applied.wait() and task(), handle_result, on_error
        )

    def add_to_project(
        self,
        datasets: Iterable[Dataset] = (),
        maps: Iterable[Map] = (),
        on_done: Callable[[list[Map]], object] | None = None,
    ) -> None:
        """Add `datasets` and `maps` to the project, save it, and show the last of the maps."""
        project = self.project

        def show_added(added: list[Map]) -> None:
            if self._project is not project:
                return
            if added:
                self.show_project(project, added[-1])
            else:
                self.changed.emit(SessionChange.PROJECT)
            if on_done:
                on_done(added)

        def schedule_display(added: list[Map]) -> None:
            call_after_dialogs(self, lambda: show_added(added))

        self.submit_file_task(
            "Saving the project", lambda: project.add(datasets, maps), schedule_display
        )

    def run_build(
        self, title: str, task: Callable[[Job], Map], on_error: ErrorCallback | None = None
    ) -> None:
        """Run a job that returns a new map, then save and show that map."""

        def save_map(map: Map) -> None:
            self.add_to_project((), [map], lambda added: self.map_built.emit(added[0]))

        self.run_job(title, task, save_map, on_error)

    def run_job(
        self,
        title: str,
        task: Task,
        on_done: ResultCallback | None = None,
        on_error: ErrorCallback | None = None,
    ) -> LatestTaskRunner:
        """Run `task` on all cores, with progress and a Cancel button in the status bar."""
        runner = LatestTaskRunner(self, on_error or self.failed.emit, count_available_cores())
        runner.scheduler = self.scheduler
        runner.busy_changed.connect(lambda busy: None if busy else runner.deleteLater())
        runner.submit_task(task, on_done or (lambda _: None))
        self.task_started.emit(title, runner)
        return runner


def are_rows_unchanged(old: Map, new: Map, rows: IntArray) -> bool:
    """Return whether `rows` are in the same groups, at the same revisions, in `old` and `new`."""
    groups = old.placements.group[rows]
    unmoved = np.array_equal(groups, new.placements.group[rows])
    return unmoved and all(
        new.get_revision(key) == old.get_revision(key) for key in set(groups.tolist())
    )
