"""Open views and operate them by mouse and keyboard, for the tests of any method."""

from contextlib import contextmanager

from PySide6.QtCore import QCoreApplication, QEvent, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QTabBar

from ui.session import Session
from ui.shell.window import MainWindow
from ui.widgets import background
from ui.widgets.application import get_application
from ui.widgets.preferences import Preferences

LEFT_BUTTON, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def wait_until_idle():
    background.wait_until_idle(timeout=600)


def delete_objects(*objects):
    wait_until_idle()
    for qobject in objects:
        qobject.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@contextmanager
def open_view(view_class, project, size=(1000, 340)):
    """Yield the view alone, on the project's newest map. A session error fails the test."""
    get_application()
    session, failures = Session(), []
    session.failed.connect(failures.append)
    session.show_project(project)
    view = view_class(session)
    view.resize(*size)
    view.show()
    wait_until_idle()
    try:
        yield view
    finally:
        delete_objects(view, session)
    assert not failures


@contextmanager
def open_window(path, preferences_directory, size=(1366, 768)):
    """Yield the main window, on the project at `path` or, for None, on the start page."""
    get_application()
    window = MainWindow(Preferences(preferences_directory))
    window.resize(*size)
    window.show()
    window.activateWindow()
    if path:
        window.projects.open_project(path)
    wait_until_idle()
    try:
        yield window
    finally:
        window.status_bar.cancel_all()
        wait_until_idle()
        window.close()
        delete_objects(window)


def to_pixel(axes, x, y):
    """Return the viewport position of a point in data coordinates."""
    return axes.getViewWidget().mapFromScene(axes.vb.mapViewToScene(QPointF(x, y)))


def click_plot(axes, x, y, modifiers=NO_MODIFIER):
    QTest.mouseClick(axes.getViewWidget().viewport(), LEFT_BUTTON, modifiers, to_pixel(axes, x, y))
    wait_until_idle()


def drag_plot(axes, start, end, modifiers=NO_MODIFIER):
    """Drag from `start` to `end`, both in data coordinates."""
    viewport = axes.getViewWidget().viewport()
    first, last = to_pixel(axes, *start), to_pixel(axes, *end)
    drag_pixels(viewport, first, last, modifiers)


def drag_pixels(widget, first, last, modifiers=NO_MODIFIER):
    QTest.mouseMove(widget, first)
    QTest.mousePress(widget, LEFT_BUTTON, modifiers, first)
    for fraction in (0.3, 0.6, 1):
        QTest.qWait(12)  # pyqtgraph drops moves that come more often than 100 a second
        QTest.mouseMove(widget, first + (last - first) * fraction)
    QTest.mouseRelease(widget, LEFT_BUTTON, modifiers, last)
    wait_until_idle()


def click_button(button):
    QTest.mouseClick(button, LEFT_BUTTON)
    wait_until_idle()


def press_keys(window, *sequences):
    """Press shortcuts such as "Ctrl+Z". Without a window manager, the window must be activated
    first.
    """
    for sequence in sequences:
        window.activateWindow()
        assert QTest.qWaitForWindowActive(window)
        QTest.keySequence(window.focusWidget() or window, QKeySequence(sequence))
        wait_until_idle()


def get_active_dialog(dialog_class=object):
    """Return the open modal dialog, which must be a `dialog_class`."""
    widget = QApplication.activeModalWidget()
    assert widget is not None and isinstance(widget, dialog_class), widget
    return widget


def submit_text(text):
    """Type into the dialog's first field, and press Enter."""
    prompt = get_active_dialog()
    field = prompt.findChild(QLineEdit, "fileNameEdit") or prompt.findChild(QLineEdit)
    if isinstance(prompt, QFileDialog):
        field.setFocus()
        field.setCompleter(None)  # its popup would consume the Enter key
    field.selectAll()
    type_text(field, str(text), wait=False)  # a file dialog may refill the field as it loads
    QTest.keyClick(field, Qt.Key.Key_Return)
    wait_until_idle()


def type_text(field, text, wait=True):
    for letter in text:  # QTest.keyClicks supports only ASCII
        QTest.sendKeyEvent(QTest.KeyAction.Click, field, Qt.Key.Key_unknown, letter, NO_MODIFIER)
    if wait:
        wait_until_idle()


def trigger_menu_action(window, *titles):
    """Follow `titles` such as "File", "Export", "Figure", by keys: hovering opens submenus on a
    timer.
    """
    menu = window.menuBar()
    for title in titles:
        (action, *_) = [
            candidate
            for candidate in menu.actions()
            if candidate.text().replace("&", "").startswith(title)
        ]
        assert action.isEnabled(), title
        if menu is window.menuBar():
            point = menu.mapTo(window, menu.actionGeometry(action).center())
            QTest.mouseClick(window.windowHandle(), LEFT_BUTTON, NO_MODIFIER, point)
        else:
            menu.setActiveAction(action)
            if QApplication.activePopupWidget() is menu:
                QTest.keyClick(menu, Qt.Key.Key_Return)
        menu = QApplication.activePopupWidget()
    wait_until_idle()


def drop_files(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    event_arguments = Qt.DropAction.CopyAction, data, LEFT_BUTTON, NO_MODIFIER
    QApplication.sendEvent(window, QDragEnterEvent(QPointF(9, 9), *event_arguments))
    QApplication.sendEvent(window, QDropEvent(QPointF(9, 9), *event_arguments))
    wait_until_idle()


def find_tab(window, name):
    title = window.workspace.docks[name].windowTitle()
    return next(
        (bar, bar.tabRect(tab).center())
        for bar in window.workspace.findChildren(QTabBar)
        for tab in range(bar.count())
        if bar.isVisible() and bar.tabText(tab) == title
    )


def open_tab(window, name):
    bar, point = find_tab(window, name)
    QTest.mouseClick(bar, LEFT_BUTTON, NO_MODIFIER, point)
    wait_until_idle()
    assert window.workspace.docks[name].is_raised
    return window.workspace.get_view(name)


def click_row(table, row_index, modifiers=NO_MODIFIER):
    index = table.model().index(row_index, 0)
    table.scrollTo(index)
    QTest.mouseClick(table.viewport(), LEFT_BUTTON, modifiers, table.visualRect(index).center())
    wait_until_idle()


def get_item_centre(canvas, row):
    """Return the centre of a placement's bar in the contig view."""
    left, top, right, bottom = canvas.create_lane_renderer().compute_corners(
        canvas.group_layout.find_row_indices([row])
    )
    middle = QPointF(left[0] + right[0], top[0] + bottom[0] - 1) / 2
    return (middle + canvas.get_items_area().topLeft()).toPoint()


def click_item(window, row, modifiers=NO_MODIFIER):
    canvas = window.workspace.contig_view.canvas
    QTest.mouseClick(canvas, LEFT_BUTTON, modifiers, get_item_centre(canvas, row))
    wait_until_idle()


def get_error_messages(window):
    return [notice.text for notice in window.notices.visible_notices if notice.is_error]


def select_doubt(window, kind):
    """Click the first doubt of this kind."""
    queue = window.workspace.get_view("review").table_widget
    click_row(queue, queue.get_columns()["doubt"].tolist().index(kind))
    return window.session.doubt


def get_partition(map):
    return {frozenset(map.names(rows)) for rows in map.get_rows_by_group().values()}
