"""Actions whose text and enabled state follow the session."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QToolBar, QWidget

from ui.session import Session, SessionChange
from ui.widgets.controls import format_tooltip
from ui.widgets.formatting import format_with_nouns
from ui.widgets.icons import create_icon

Shortcut = str | QKeySequence.StandardKey


class ActionSpec(NamedTuple):
    """`title` and `tooltip` may contain {item} and {group}."""

    title: str
    callback: Callable[[], object]
    shortcut: Shortcut = ""
    icon: str = ""
    tooltip: str = ""
    is_enabled: Callable[[], object] = lambda: True
    operation: str = ""  # the edit operation; hidden for a method that does not support it
    short_title: str = ""  # for the tool bar
    auto_repeat: bool = False  # while its key is held


class ActionRegistry(QObject):
    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session = session
        self._window = window
        self._actions: dict[str, QAction] = {}
        self._specs: dict[str, ActionSpec] = {}
        self._cursor: float | None = None
        session.changed.connect(self._on_session_changed)

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def add_actions(self, specs: dict[str, ActionSpec]) -> None:
        for name, spec in specs.items():
            action = QAction(self._window)
            shortcut = spec.shortcut
            if isinstance(shortcut, str):
                action.setShortcuts(QKeySequence.listFromString(shortcut) if shortcut else [])
            else:
                action.setShortcuts(shortcut)
            action.setAutoRepeat(spec.auto_repeat)
            action.triggered.connect(lambda _=False, callback=spec.callback: callback())
            self._window.addAction(action)
            self._actions[name], self._specs[name] = action, spec

    def apply_theme(self) -> None:
        for name, spec in self._specs.items():
            if spec.icon:
                self[name].setIcon(create_icon(spec.icon))

    def update_actions(self) -> None:
        self._on_session_changed(SessionChange.MAP)

    def _on_session_changed(self, change: SessionChange) -> None:
        if change == SessionChange.SPAN and self._cursor == self._session.cursor:
            return
        self._cursor = self._session.cursor
        if SessionChange.MAP in change:
            self._update_texts()
        for name, spec in self._specs.items():
            self[name].setEnabled(self[name].isVisible() and bool(spec.is_enabled()))

    def _update_texts(self) -> None:
        method = self._session.method if self._session.has_map else None
        for name, spec in self._specs.items():
            action, title = self[name], format_with_nouns(method, spec.title)
            plain_title = title.replace("&", "").rstrip("…")
            shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            on_tool_bar = any(isinstance(owner, QToolBar) for owner in action.associatedObjects())
            first_line = (plain_title + f" ({shortcut})" * bool(shortcut)) * on_tool_bar
            lines = first_line, format_with_nouns(method, spec.tooltip)
            action.setText(title)
            action.setIconText(spec.short_title or plain_title)
            action.setToolTip(format_tooltip("\n".join(filter(None, lines))))
            action.setVisible(
                not (method and spec.operation) or spec.operation in method.operations
            )
