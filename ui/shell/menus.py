"""The arrangement of actions in the menu bar, the tool bar and the context menu."""

from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QToolBar, QToolButton, QWidget

from ui.shell.actions import ActionRegistry

# Names of actions and submenus; | is a separator.
MENUS = {
    "&File": "open recent close | import import_folder build cluster | rename_map delete | export "
    "| save copy_project | quit",
    "&Edit": "undo redo | merge split flip | flip_stretch reorder place choose | remove restore "
    "force forbid | rename remark_group remark check | select_all copy find",
    "&Review": "next_doubt | accept reject skip back | decide_all",
    "&View": "zoom_in zoom_out whole | next_group previous_group | panels unlock reset | theme",
    "&Help": "guide | demo fresh_demo | about",
}
CONTEXT_MENU = (
    "split merge flip | flip_stretch reorder place choose | remove restore force forbid | "
    "remark copy | rename remark_group check"
)
TOOL_BAR = "build | undo redo | split merge flip reorder remove check | zoom_in zoom_out whole"
LABELLED_BUTTONS = "build split merge flip reorder remove check"


def populate_menu(
    menu: QMenu, names: str, actions: ActionRegistry, submenus: dict[str, QMenu]
) -> None:
    for name in names.split():
        if name == "|":
            menu.addSeparator()
        elif name in submenus:
            menu.addMenu(submenus[name])
        else:
            menu.addAction(actions[name])


def create_dynamic_menu(title: str, parent: QWidget, populate: Callable[[QMenu], object]) -> QMenu:
    """Return a menu that calls `populate` each time that it opens."""
    menu = QMenu(title, parent)
    menu.aboutToShow.connect(menu.clear)
    menu.aboutToShow.connect(partial(populate, menu))
    return menu


def show_context_menu(
    parent: QWidget, actions: ActionRegistry, extra_actions: Iterable[QAction], position: QPoint
) -> None:
    """Show the enabled actions at the global `position`."""
    menu = QMenu(parent, toolTipsVisible=True)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for name in CONTEXT_MENU.split():
        if name == "|":
            menu.addSeparator()
        elif actions[name].isEnabled():
            menu.addAction(actions[name])
    menu.addSeparator()
    menu.addActions([action for action in extra_actions if action.isEnabled()])
    menu.popup(position)


def create_tool_bar(actions: ActionRegistry) -> QToolBar:
    bar = QToolBar("Tools", movable=False, iconSize=QSize(18, 18))
    bar.setObjectName("tools")
    for name in TOOL_BAR.split():
        if name == "|":
            bar.addSeparator()
            continue
        bar.addAction(actions[name])
        if name in LABELLED_BUTTONS.split() and isinstance(
            tool_button := bar.widgetForAction(actions[name]), QToolButton
        ):
            tool_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return bar
