"""The status bar: the last message, the selection, and the running jobs."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QStatusBar

from ui.session import Session, SessionChange
from ui.widgets import background
from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import ElidedLabel, create_button, create_label, format_tooltip
from workbench.compute.jobs import COMPILING_STAGE, Progress
from workbench.core.formatting import format_count

POLL_MS = 100  # interval of progress updates
COMPILING_HOLD_POLLS = 8  # the compiling message outlasts the gap between two kernels


def show_progress(bar: QProgressBar, progress: Progress | None) -> None:
    bar.setVisible(progress is not None)
    if progress:
        bar.setRange(0, 1000 if progress.total else 0)
        bar.setValue(1000 * progress.done // (progress.total or 1))


class StatusBar(QStatusBar):
    activity_changed = Signal(object)  # a `Progress`, or None

    def __init__(self, session: Session) -> None:
        super().__init__(sizeGripEnabled=False)
        self._session = session
        self._job_titles: dict[LatestTaskRunner, str] = {}  # oldest first
        self._compiling_polls = 0
        self.message_label = ElidedLabel()
        self.selection_label = create_label(role="muted")
        self.stage_label = create_label()
        self.read_only_badge = create_label("Read-only", "badge")
        self.cluster_badge = create_label("Cluster", "badge")
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setFixedWidth(130)
        self.cancel_button = create_button("Cancel", self._cancel_newest, role="small")
        self.setContentsMargins(6, 0, 6, 0)
        self.setMinimumHeight(self.fontMetrics().height() + 12)
        self.addWidget(self.message_label, 1)
        badges = self.cluster_badge, self.read_only_badge
        for widget in (
            self.stage_label,
            self.progress_bar,
            self.cancel_button,
            self.selection_label,
            *badges,
        ):
            self.addPermanentWidget(widget)
            widget.hide()
        poll_timer = QTimer(self, interval=POLL_MS)
        poll_timer.timeout.connect(self._show_progress)
        poll_timer.start()
        session.status_posted.connect(self.message_label.set_full_text)
        session.task_started.connect(self._add_job)
        session.changed.connect(self._on_session_changed)

    @property
    def running_jobs(self) -> list[str]:
        return list(self._job_titles.values())

    def cancel_all(self) -> None:
        for runner in self._job_titles:
            runner.cancel_task()

    def _cancel_newest(self) -> None:
        for runner, title in list(self._job_titles.items())[-1:]:
            runner.cancel_task()
            del self._job_titles[runner]
            self.message_label.set_full_text(f"{title}: cancelled.")
        self._show_progress()

    def _add_job(self, title: str, runner: LatestTaskRunner) -> None:
        self._job_titles[runner] = title
        runner.busy_changed.connect(lambda busy: busy or self._job_titles.pop(runner, None))
        self._show_progress()

    def _get_activity(self) -> Progress | None:
        # Kernels compile in sequence; hold the message so that it does not flicker between them.
        self._compiling_polls = (
            COMPILING_HOLD_POLLS if background.is_compiling() else max(self._compiling_polls - 1, 0)
        )
        for runner, title in reversed(self._job_titles.items()):
            stage = COMPILING_STAGE if self._compiling_polls else runner.progress.stage
            # A job's total is unknown, so its bar only shows activity; the text has its steps.
            _, done, total = runner.progress
            percent = f" {done / total:.0%}" if total and not self._compiling_polls else ""
            return Progress(f"{title}: {stage}{percent}" if stage else title)
        if self._compiling_polls:
            return Progress(COMPILING_STAGE)
        if self._session.file_queue.pending_count:
            return Progress(self._session.file_activity)
        return Progress("Loading the evidence") if self._session.analyzer_runner.busy else None

    def _show_progress(self) -> None:
        activity = self._get_activity()
        self.activity_changed.emit(activity)
        show_progress(self.progress_bar, activity)
        self.stage_label.setVisible(activity is not None)
        self.cancel_button.setVisible(bool(self._job_titles))
        if activity:
            self.stage_label.setText(f"{activity.stage}…")

    def _on_session_changed(self, change: SessionChange) -> None:
        session = self._session
        if SessionChange.PROJECT in change:
            reason = session.project.read_only_reason if session.has_project else ""
            self.read_only_badge.setVisible(bool(reason))
            self.read_only_badge.setToolTip(
                format_tooltip(f"The project cannot be changed: {reason}.")
            )
        if SessionChange.MAP in change and not session.has_analyzer:
            self.message_label.set_full_text("")
        if change & (SessionChange.SELECTION | SessionChange.MAP):
            rows = session.rows
            self.selection_label.setVisible(bool(len(rows)))
            if len(rows) > 2:
                self.selection_label.setText(
                    f"{format_count(len(rows), session.method.item_noun)} selected"
                )
            elif len(rows):
                names = " and ".join(dict.fromkeys(session.map.names(rows)))
                self.selection_label.setText(f"Selected: {names[:80]}")
