"""The search box."""

from PySide6.QtCore import QModelIndex, QStringListModel, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from ui.session import Session, SessionChange
from ui.widgets.background import LatestTaskRunner
from workbench.maps.model import UNPLACED
from workbench.maps.search import SearchResult, format_result_location, search_map


class SearchBox(QLineEdit):
    """Lists the matches while the user types; Enter goes to the best one."""

    def __init__(self, session: Session, next_focus: QWidget) -> None:
        super().__init__(clearButtonEnabled=True, placeholderText="Find a name (Ctrl+F)")
        self._session = session
        self._next_focus = next_focus
        self._results: list[SearchResult] = []
        self._search_runner = LatestTaskRunner(self, session.failed.emit)
        self._result_model = QStringListModel(self)
        self.result_completer = QCompleter(self._result_model, self, maxVisibleItems=12)
        self.result_completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.result_completer.setWidget(self)
        self.result_completer.activated[QModelIndex].connect(self._on_result_activated)  # type: ignore[index]
        self.textEdited.connect(lambda: self._start_search(jump=False))
        self.returnPressed.connect(self._on_return_pressed)
        session.changed.connect(self._on_session_changed)

    def focus_and_select(self) -> None:
        self.setFocus()
        self.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._next_focus.setFocus()
        super().keyPressEvent(event)

    def _on_session_changed(self, change: SessionChange) -> None:
        if SessionChange.MAP in change and not self._session.has_analyzer:
            self.clear()
        if change & (SessionChange.MAP | SessionChange.EDIT):
            self._search_runner.cancel_task()
            self._show_results([])

    def _on_return_pressed(self) -> None:
        popup = self.result_completer.popup()
        if not (popup and popup.isVisible() and popup.currentIndex().isValid()):
            self._start_search(jump=True)

    def _start_search(self, jump: bool) -> None:
        session, text = self._session, self.text().strip()
        if not text:
            self._search_runner.cancel_task()
            self._show_results([])
            return
        map, analyzer = session.map, session.analyzer if session.has_analyzer else None

        def handle_results(results: list[SearchResult]) -> None:
            session.status_posted.emit("" if results else f"Nothing in this map is called {text}.")
            self._show_results([] if jump else results)
            if jump and results:
                self._show_result_in_map(results[0])

        self._search_runner.submit_task(
            lambda job: search_map(map, analyzer, text, job), handle_results
        )

    def _show_results(self, results: list[SearchResult]) -> None:
        self._results = results
        self._result_model.setStringList([self._format_result(result) for result in results])
        if results:
            self.result_completer.complete()
        elif popup := self.result_completer.popup():
            popup.hide()

    def _format_result(self, result: SearchResult) -> str:
        if result.kind == "group":
            return f"{result.name}   ({self._session.method.group_noun})"
        kind = "" if result.kind == "item" else f"{result.kind.lower()}, "
        return f"{result.name}   ({kind}{format_result_location(self._session.map, result)})"

    def _on_result_activated(self, index: QModelIndex) -> None:
        if 0 <= index.row() < len(self._results):
            self._show_result_in_map(self._results[index.row()])

    def _show_result_in_map(self, result: SearchResult) -> None:
        session = self._session
        self.setText(result.name)
        self._next_focus.setFocus()
        if result.row is not None:
            session.select_rows([result.row])
            if result.group == UNPLACED:
                session.status_posted.emit(
                    f"{result.name} is selected. It has no place in the map."
                )
            return
        session.show_group(result.group)
        if result.position is not None:
            session.set_cursor(result.position)
            session.reveal_requested.emit(result.position, result.position)
        session.select_rows([], reveal=False)
