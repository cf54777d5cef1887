"""Report how each edit changed the map's score."""

from functools import partial

from PySide6.QtCore import QObject

from ui.session import Session, SessionChange
from ui.widgets.background import LatestTaskRunner
from ui.widgets.formatting import format_signed
from workbench.maps.history import History
from workbench.maps.patches import find_changed_groups

MIN_REPORTED_CHANGE = 0.05  # score units; a smaller change would be displayed as 0.0


class EditScoreReporter(QObject):
    """Shows each edit in the status bar at once, and again when its score change is known."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._score_runner = LatestTaskRunner(self, session.status_posted.emit)
        session.edited.connect(self._report_edit)

    def _report_edit(self, before: History, after: History, text: str) -> None:
        session, score_changes = self._session, self._session.score_changes
        self._score_runner.cancel_task()
        if not any(find_changed_groups(before.map, after.map)) or not session.has_analyzer:
            session.status_posted.emit(text)
            return
        is_undo = len(after.done) < len(before.done)
        edit, sign = (after.undone[-1], -1) if is_undo else (after.done[-1], 1)

        def report_change(change: float) -> None:
            score_changes[edit.time] = sign * change
            session.status_posted.emit(f"{text}. {_format_score_change(change)}")
            session.changed.emit(SessionChange.SCORES)

        if edit.time in score_changes:
            session.status_posted.emit(
                f"{text}. {_format_score_change(sign * score_changes[edit.time])}"
            )
        else:
            session.status_posted.emit(f"{text}. Working out the effect…")
            task = partial(session.analyzer.compute_score_change, before.map, after.map)
            self._score_runner.submit_task(task, report_change)


def _format_score_change(change: float) -> str:
    if abs(change) < MIN_REPORTED_CHANGE:
        return "The score is unchanged."
    direction = "better" if change > 0 else "worse"
    return f"Score {format_signed(change)}: the map fits the data {direction}."
