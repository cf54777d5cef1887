"""The main window."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QPoint, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import (
    QMainWindow,
    QMenu,
    QSizePolicy,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from ui.dialogs.cluster import ClusterDialog
from ui.dialogs.help import show_about, show_guide
from ui.session import Session, SessionChange
from ui.shell import menus
from ui.shell.actions import ActionRegistry, ActionSpec
from ui.shell.edit_actions import EditActions
from ui.shell.edit_scores import EditScoreReporter
from ui.shell.export_menu import ExportActions
from ui.shell.navigation_actions import NavigationActions
from ui.shell.notices import NoticeBar
from ui.shell.pages import CardButton, DataPage, StartPage
from ui.shell.projects import ProjectController
from ui.shell.search import SearchBox
from ui.shell.status import StatusBar
from ui.shell.tools import ToolsMenu
from ui.shell.workspace import Workspace
from ui.widgets import theme
from ui.widgets.application import APPLICATION_NAME, get_application
from ui.widgets.controls import (
    ChoiceBox,
    create_label,
    create_menu_button,
    escape_mnemonics,
    format_tooltip,
)
from ui.widgets.icons import create_icon, load_application_icon
from ui.widgets.preferences import Preferences

DEFAULT_SIZE, FRAME_MARGIN = QSize(1500, 920), QSize(20, 60)  # pixels
STANDARD_KEY = QKeySequence.StandardKey


class MainWindow(QMainWindow):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.preferences = preferences
        self.session = session = Session(self)
        session.dialog_directory = Path(
            preferences.get_value("folder", str(session.dialog_directory))
        )
        self._closed = False
        self.notices = NoticeBar()
        self.status_bar = StatusBar(session)
        self.workspace = Workspace(session, preferences)
        self.projects = ProjectController(
            session, self, preferences, self.notices, self.status_bar, self.workspace.get_open_queue
        )
        self.export_actions = ExportActions(session, self.workspace)
        self.start_page = StartPage(self.projects)
        self.data_page = DataPage(self.projects)
        self.search_box = SearchBox(session, self.workspace.contig_view.canvas)
        self.map_box = ChoiceBox(self._on_map_selected)
        self.tools_menu = ToolsMenu(session, self)
        self.action_registry = ActionRegistry(session, self)
        self.action_registry.add_actions(self._create_window_specs())
        self.action_registry.add_actions(EditActions(session, self).create_specs())
        self.action_registry.add_actions(NavigationActions(session, self.workspace).create_specs())
        self.action_registry["unlock"].setCheckable(True)
        self._build_layout()
        self._add_menus()
        self._add_tool_bar()
        EditScoreReporter(session)
        session.failed.connect(self.notices.show_error)
        session.edited.connect(self.notices.clear_messages)
        self.status_bar.activity_changed.connect(self.data_page.show_activity)
        session.menu_requested.connect(self._show_context_menu)
        session.changed.connect(self._on_session_changed)
        self.set_theme(preferences.get_value("theme", "system"))
        self.action_registry.update_actions()
        self._on_session_changed(SessionChange.PROJECT)

    def _create_window_specs(self) -> dict[str, ActionSpec]:
        session, projects, workspace = self.session, self.projects, self.workspace
        project_spec = partial(ActionSpec, is_enabled=lambda: session.has_project)
        writable_spec = partial(
            ActionSpec, is_enabled=lambda: session.has_project and not session.project.read_only
        )
        map_spec = partial(ActionSpec, is_enabled=lambda: session.has_map)
        return {
            "open": ActionSpec(
                "&Open a project…", projects.prompt_open, STANDARD_KEY.Open, "folder-open-outline"
            ),
            "close": project_spec("&Close the project", projects.close_project, "Ctrl+W"),
            "import": ActionSpec(
                "&Import data…", projects.prompt_import, "Ctrl+I", "tray-arrow-down"
            ),
            "import_folder": ActionSpec("Import a &folder…", partial(projects.prompt_import, True)),
            "build": writable_spec(
                "&Build a map…",
                projects.prompt_build,
                "Ctrl+B",
                "play-circle-outline",
                short_title="Build",
            ),
            "cluster": ActionSpec("Use a c&luster…", self._open_cluster_dialog),
            "delete": writable_spec("&Delete maps or data…", projects.prompt_delete),
            "save": writable_spec(
                "&Save", projects.save_project, STANDARD_KEY.Save, "content-save-outline"
            ),
            "copy_project": project_spec("Save a co&py…", projects.prompt_save_copy),
            "quit": ActionSpec("&Quit", self.close, "Ctrl+Q"),
            "find": map_spec(
                "&Find…", self.search_box.focus_and_select, STANDARD_KEY.Find, "magnify"
            ),
            "unlock": map_spec(
                "Let me &move the panels",
                lambda: workspace.set_unlocked(self.action_registry["unlock"].isChecked()),
            ),
            "reset": map_spec("&Reset the layout", workspace.reset_layout),
            "guide": ActionSpec(
                "Quick &guide", partial(show_guide, self), "F1", "help-circle-outline"
            ),
            "demo": ActionSpec("Open the &demo", projects.open_demo),
            "fresh_demo": ActionSpec("Start the demo a&fresh", partial(projects.open_demo, True)),
            "about": ActionSpec("&About", partial(show_about, self)),
        }

    def _open_cluster_dialog(self) -> None:
        ClusterDialog(self, self.session, self.preferences, self.status_bar.cluster_badge).open()

    def _build_layout(self) -> None:
        self._pages = QStackedWidget()
        central_widget = QWidget()
        for page in (self.start_page, self.data_page, self.workspace):
            self._pages.addWidget(page)
        layout = QVBoxLayout(central_widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.notices)
        layout.addWidget(self._pages, 1)
        self.setCentralWidget(central_widget)
        self.setStatusBar(self.status_bar)
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setWindowIcon(load_application_icon())
        self.resize(DEFAULT_SIZE.boundedTo(self.screen().availableSize() - FRAME_MARGIN))

    def restore_and_show(self) -> None:
        """Restore the saved geometry. Without one, maximize on a screen that is too small."""
        is_small_screen = self.size() != DEFAULT_SIZE
        if (
            not self.restoreGeometry(self.preferences.get_value("geometry", QByteArray()))
            and is_small_screen
        ):
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.show()

    def _add_menus(self) -> None:
        self.export_menu = menus.create_dynamic_menu(
            "&Export", self, self.export_actions.populate_menu
        )
        submenus = {
            "export": self.export_menu,
            "recent": menus.create_dynamic_menu("Open &recent", self, self._populate_recent_menu),
            "panels": menus.create_dynamic_menu("&Panels", self, self._populate_panel_menu),
            "theme": menus.create_dynamic_menu("&Theme", self, self._populate_theme_menu),
        }
        for title, names in menus.MENUS.items():
            if title == "&Help":
                self.menuBar().addMenu(self.tools_menu)
            menu = QMenu(title, self, toolTipsVisible=title == "&Edit")
            menus.populate_menu(menu, names, self.action_registry, submenus)
            self.menuBar().addMenu(menu)

    def _add_tool_bar(self) -> None:
        self.tool_bar = bar = menus.create_tool_bar(self.action_registry)
        self.map_box.setMaximumWidth(230)
        self.map_box.setToolTip(format_tooltip("The map on show. A project can hold any number."))
        for widget in (create_label(" Map ", "muted"), self.map_box):
            bar.insertWidget(self.action_registry["build"], widget)
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.search_box.setMinimumWidth(110)
        self.search_box.setMaximumWidth(240)
        self.export_button = create_menu_button("Export", self.export_menu)
        for control in (spacer, self.search_box, self.export_button):
            bar.addWidget(control)
        self.addToolBar(bar)

    def _populate_recent_menu(self, menu: QMenu) -> None:
        for path in self.preferences.recent_paths:
            menu.addAction(escape_mnemonics(str(path)), partial(self.projects.open_project, path))
        if menu.isEmpty():
            menu.addAction("None yet").setEnabled(False)

    def _populate_panel_menu(self, menu: QMenu) -> None:
        menu.addActions([dock.toggleViewAction() for dock in self.workspace.docks.values()])

    def _populate_theme_menu(self, menu: QMenu) -> None:
        for name, title in (("system", "As the system"), ("light", "Light"), ("dark", "Dark")):
            action = menu.addAction(title, partial(self.set_theme, name))
            action.setCheckable(True)
            action.setChecked(name == self.preferences.get_value("theme", "system"))

    def set_theme(self, name: str) -> None:
        app = get_application()
        is_system_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        scheme = theme.THEMES.get(name, theme.DARK if is_system_dark else theme.LIGHT)
        self.preferences.setValue("theme", name)
        if scheme is not theme.get_colours():
            theme.apply_scheme(app, scheme)
        self.action_registry.apply_theme()
        self.workspace.apply_theme()
        for card in self.findChildren(CardButton):
            card.apply_theme()
        self.export_button.setIcon(create_icon("tray-arrow-up"))

    def _on_session_changed(self, change: SessionChange) -> None:
        session = self.session
        if session.has_map and change & (
            SessionChange.PROJECT | SessionChange.MAP | SessionChange.EDIT
        ):
            self._update_map_box()
        if not change & (SessionChange.PROJECT | SessionChange.MAP):
            return
        self.tool_bar.setVisible(session.has_map)
        self.export_menu.menuAction().setEnabled(session.has_map)
        name = session.project.path.name if session.has_project else ""
        self.setWindowTitle(
            f"{name} – {APPLICATION_NAME}".replace("[*]", "[*][*]") if name else APPLICATION_NAME
        )
        if session.has_map:
            self._pages.setCurrentWidget(self.workspace)
        elif session.has_project:
            self.data_page.show_datasets(session.project.path.stem, session.project.datasets)
            self._pages.setCurrentWidget(self.data_page)
        else:
            self.start_page.show_recent(self.preferences.recent_paths)
            self._pages.setCurrentWidget(self.start_page)

    def _update_map_box(self) -> None:
        """List the maps. The current one is named from the session, which may lag the project."""
        current, maps = self.session.map, self.session.project.maps
        self.map_box.set_options(
            [(current if map.id == current.id else map).name for map in maps], current.name
        )

    def _on_map_selected(self) -> None:
        self.notices.clear_messages()
        self.session.show_map(self.session.project.maps[self.map_box.currentIndex()])

    def _show_context_menu(self, position: QPoint) -> None:
        menus.show_context_menu(
            self, self.action_registry, self.tools_menu.get_selection_actions(), position
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        event.setDropAction(Qt.DropAction.CopyAction)  # a move would delete the user's file
        event.accept()
        self.projects.handle_dropped_files(
            [Path(url.toLocalFile()) for url in urls if url.isLocalFile()]
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        """Defer closing until the project is saved, so that a failure can be displayed."""
        if self._closed:
            self.preferences.setValue("geometry", self.saveGeometry())
            self.preferences.setValue("folder", str(self.session.dialog_directory))
            self.preferences.sync()
        else:
            event.ignore()
            self.projects.close_project(self._finish_closing)

    def _finish_closing(self) -> None:
        self._closed = True
        self.close()
