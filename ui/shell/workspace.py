"""The views of a map: the contig view in the centre, and docks whose layout is saved."""

from typing import Any, Literal

from PySide6.QtCore import QByteArray, QEvent, QObject, Qt
from PySide6.QtGui import QCloseEvent, QMouseEvent, QShowEvent
from PySide6.QtWidgets import QDockWidget, QLabel, QMainWindow, QTabBar, QTabWidget, QWidget

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.views.contig.view import ContigView
from ui.views.registry import LIST_VIEWS, get_evidence_views
from ui.views.review import ReviewView
from ui.views.review_queue import QueueEntry
from ui.widgets.background import call_later
from ui.widgets.controls import create_label
from ui.widgets.formatting import format_with_nouns
from ui.widgets.preferences import Preferences

DOCK_AREA = Qt.DockWidgetArea
LEFT_WIDTH_LINES = 26  # line heights, so that it scales with the font
EVIDENCE_FRACTION, REVIEW_FRACTION = 0.52, 0.64  # of the window's height
FLOATING_FRACTION = 0.85  # of the window's size

TitleStyle = Literal["bar", "name", "none"]  # "bar" is Qt's title bar with buttons


class ViewDock(QDockWidget):
    """Creates its view on first use."""

    def __init__(self, view_class: type[View], session: Session) -> None:
        super().__init__()
        self.view_class = view_class
        self._session = session
        self.setObjectName(view_class.name)
        self.setMinimumSize(160, 110)
        self.is_raised = False
        self._title_style: TitleStyle = "bar"
        self.visibilityChanged.connect(self._on_visibility_changed)

    @property
    def view(self) -> View:
        if (view := self.widget()) is None:
            self.setWidget(view := self.view_class(self._session))
            view.show()
        assert isinstance(view, View)
        return view

    def _on_visibility_changed(self, visible: bool) -> None:
        # A dock behind another tab still counts as visible, so its view would keep refreshing.
        self.is_raised = visible or (self.isFloating() and self.isVisible())
        call_later(self, self._update_suspension)

    def _update_suspension(self) -> None:
        if self.is_raised and self._session.has_map:
            self.view.set_suspended(False)
        elif self.widget():
            self.view.set_suspended(True)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.isFloating():
            event.ignore()
            self.setFloating(False)
            self.raise_()
        else:
            super().closeEvent(event)

    def set_title_style(self, style: TitleStyle) -> None:
        if style != self._title_style:
            old_widget: Any = self.titleBarWidget()
            new_widget: Any = (
                None
                if style == "bar"
                else create_label(role="dock")
                if style == "name"
                else QWidget()
            )
            self._title_style = style
            self.setTitleBarWidget(new_widget)
            if old_widget:
                old_widget.deleteLater()
        if isinstance(title_label := self.titleBarWidget(), QLabel):
            title_label.setText(self.windowTitle())


class Workspace(QMainWindow):
    def __init__(self, session: Session, preferences: Preferences) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self._session = session
        self._preferences = preferences
        self._layout_key = ""  # preferences key for the layout of the current docks
        self._arranged = False
        self._unlocked = self._titles_scheduled = False
        self.docks: dict[str, ViewDock] = {}
        self.contig_view = ContigView(session)
        self.setCentralWidget(self.contig_view)
        self.setDockOptions(self.DockOption.AllowNestedDocks | self.DockOption.AllowTabbedDocks)
        self.setTabPosition(DOCK_AREA.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setCorner(Qt.Corner.BottomLeftCorner, DOCK_AREA.LeftDockWidgetArea)
        self.setCorner(Qt.Corner.BottomRightCorner, DOCK_AREA.RightDockWidgetArea)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        session.changed.connect(self._on_session_changed)
        session.view_requested.connect(self.raise_view)

    def get_view(self, name: str) -> Any:
        return self.contig_view if name == self.contig_view.name else self.docks[name].view

    def get_open_queue(self) -> list[QueueEntry]:
        dock = self.docks.get(ReviewView.name)
        view = dock.widget() if dock else None
        return view.controller.list_open_entries() if isinstance(view, ReviewView) else []

    def raise_view(self, name: str) -> None:
        if dock := self.docks.get(name):
            dock.show()
            dock.raise_()

    def get_visible_views(self) -> list[View]:
        return [self.contig_view, *(dock.view for dock in self.docks.values() if dock.is_raised)]

    def apply_theme(self) -> None:
        for view in self.findChildren(View):
            view.apply_theme()

    def set_unlocked(self, unlocked: bool) -> None:
        """Show or hide the title bars by which docks are dragged."""
        self._unlocked = unlocked
        self._update_titles()

    def save_layout(self) -> None:
        if self._arranged:
            self._preferences.setValue(self._layout_key, self.saveState())

    def reset_layout(self) -> None:
        for dock in self.docks.values():
            dock.setFloating(False)
            self.removeDockWidget(dock)
        self._arrange_docks()

    def _on_session_changed(self, change: SessionChange) -> None:
        session = self._session
        if SessionChange.MAP not in change:
            return
        view_classes = (
            [*LIST_VIEWS, ReviewView, *get_evidence_views(session)] if session.has_map else []
        )
        if view_classes != [dock.view_class for dock in self.docks.values()]:
            self._replace_docks(view_classes)
        for dock in self.docks.values():
            dock.setWindowTitle(format_with_nouns(session.method, dock.view_class.title))

    def _replace_docks(self, view_classes: list[type[View]]) -> None:
        self.save_layout()
        for dock in self.docks.values():
            if dock.widget():
                dock.view.stop_updates()
            self.removeDockWidget(dock)
            dock.setObjectName("")
            dock.deleteLater()
        self.docks = {
            view_class.name: ViewDock(view_class, self._session) for view_class in view_classes
        }
        self._layout_key = f"layouts/{'.'.join(self.docks)}"
        self._arranged = False
        for dock in self.docks.values():
            for signal in (dock.topLevelChanged, dock.dockLocationChanged, dock.visibilityChanged):
                signal.connect(self._schedule_title_update)
        if self.isVisible():
            self._restore_layout()

    def showEvent(self, event: QShowEvent) -> None:
        self._restore_layout()

    def _restore_layout(self) -> None:
        if self.docks and not self._arranged:
            self._arrange_docks()
            if saved_state := self._preferences.get_value(self._layout_key, QByteArray()):
                self.restoreState(saved_state)
            self._arranged = True

    def _arrange_docks(self) -> None:
        docks = list(self.docks.values())
        list_docks = docks[: len(LIST_VIEWS)]
        review_dock = docks[len(LIST_VIEWS)]
        evidence_docks = docks[len(LIST_VIEWS) + 1 :]
        self.addDockWidget(DOCK_AREA.LeftDockWidgetArea, list_docks[0])
        self.addDockWidget(DOCK_AREA.LeftDockWidgetArea, review_dock)
        self.addDockWidget(DOCK_AREA.BottomDockWidgetArea, evidence_docks[0])
        for first, *others in (list_docks, evidence_docks):
            for other in others:
                self.tabifyDockWidget(first, other)
        for dock in docks:
            dock.show()
        list_docks[0].raise_()
        evidence_docks[0].raise_()
        self._update_titles()
        height = self.window().height() - 100
        width = int(LEFT_WIDTH_LINES * self.fontMetrics().height())
        fractions = [1 - REVIEW_FRACTION, REVIEW_FRACTION, EVIDENCE_FRACTION]
        self.resizeDocks([list_docks[0], review_dock], [width] * 2, Qt.Orientation.Horizontal)
        self.resizeDocks(
            [list_docks[0], review_dock, evidence_docks[0]],
            [int(height * fraction) for fraction in fractions],
            Qt.Orientation.Vertical,
        )

    def _schedule_title_update(self) -> None:
        if not self._titles_scheduled:
            self._titles_scheduled = True
            call_later(self, self._update_titles)

    def _update_titles(self) -> None:
        """Hide the title of a tabbed dock, since its tab already names it."""
        self._titles_scheduled = False
        for dock in self.docks.values():
            tabbed = any(not other.isHidden() for other in self.tabifiedDockWidgets(dock))
            movable = self._unlocked or dock.isFloating()
            dock.set_title_style("bar" if movable else "none" if tabbed else "name")
        for bar in self.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
            bar.setExpanding(False)
            bar.setElideMode(Qt.TextElideMode.ElideNone)
            bar.setUsesScrollButtons(True)
            bar.installEventFilter(self)

    def eventFilter(self, bar: QObject, event: QEvent) -> bool:
        """Open a view in a large floating window when its tab is double-clicked."""
        if event.type() == QEvent.Type.MouseButtonDblClick:
            assert isinstance(bar, QTabBar) and isinstance(event, QMouseEvent)
            title = bar.tabText(bar.tabAt(event.position().toPoint()))
            for dock in self.docks.values():
                if dock.windowTitle() == title:
                    call_later(dock, lambda dock=dock: self._float_dock(dock))  # type: ignore[misc]
        return False

    def _float_dock(self, dock: ViewDock) -> None:
        dock.raise_()
        dock.set_title_style("bar")
        dock.setFloating(True)
        window_rect = self.window().geometry()
        dock.resize(window_rect.size() * FLOATING_FRACTION)
        dock.move(window_rect.center() - dock.rect().center())
