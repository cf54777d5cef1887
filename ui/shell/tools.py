"""The Tools menu, which the methods fill."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from ui.session import Session, SessionChange
from ui.views.plugins import MenuTool, load_method_ui
from ui.widgets.background import LatestTaskRunner
from workbench.plugins.names import METHOD_DESCRIPTIONS


class ToolsMenu(QMenu):
    """The tools of the map's method, and those of all methods that need no map."""

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__("&Tools", window)
        self._session = session
        self._window = window
        self._tools: dict[QAction, MenuTool] = {}
        self._general_tools: list[MenuTool] | None = None
        self._load_runner = LatestTaskRunner(self, session.failed.emit)
        self.aboutToShow.connect(self.load_tools)
        session.changed.connect(self._on_session_changed)
        self._populate_menu()

    def get_selection_actions(self) -> list[QAction]:
        return [action for action, tool in self._tools.items() if tool.needs_selection]

    def load_tools(self) -> None:
        """Load the general tools in the background, since that imports every method."""
        if self._general_tools is None and not self._load_runner.busy:
            self._load_runner.submit_task(lambda _: _load_general_tools(), self._set_general_tools)

    def _set_general_tools(self, tools: list[MenuTool]) -> None:
        self._general_tools = tools
        self._populate_menu()

    def _on_session_changed(self, change: SessionChange) -> None:
        if SessionChange.MAP in change:
            self._populate_menu()
        elif SessionChange.SELECTION in change:
            self._update_enabled()

    def _populate_menu(self) -> None:
        session = self._session
        method_tools = load_method_ui(session.map.method).tools if session.has_map else ()
        self.clear()
        self._tools = {}
        for tools in (
            method_tools,
            [tool for tool in self._general_tools or () if tool not in method_tools],
        ):
            self.addSeparator()
            for tool in tools:
                action = self.addAction(tool.title)
                action.setShortcut(tool.shortcut)
                action.triggered.connect(lambda _=False, run=tool.run: run(session, self._window))
                self._tools[action] = tool
        if self._general_tools is None or not self._tools:
            self.addAction("Loading…" if self._general_tools is None else "None").setEnabled(False)
        self._update_enabled()

    def _update_enabled(self) -> None:
        session = self._session
        for action, tool in self._tools.items():
            ready = session.has_analyzer or not tool.needs_map
            action.setEnabled(ready and (len(session.rows) > 0 or not tool.needs_selection))


def _load_general_tools() -> list[MenuTool]:
    return [
        tool
        for name in METHOD_DESCRIPTIONS
        for tool in load_method_ui(name).tools
        if not tool.needs_map
    ]
