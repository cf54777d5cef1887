"""Users' names stay text wherever the window shows them."""

import html
import re

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QAction, QHelpEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QGraphicsView,
    QLabel,
    QMenu,
    QTabBar,
    QToolTip,
    QWidget,
)

from tests.ui import gui_driver as user
from tests.ui.output.test_output import ParsedReport
from ui.dialogs.build import BuildDialog
from ui.dialogs.import_files import ImportDialog
from ui.views.contig.canvas import ContigCanvas
from ui.widgets.formatting import sanitize_file_name

NAME = "=<b>a&b"
ESCAPED, DOUBLED = html.escape(NAME), NAME.replace("&", "&&")


def iter_tooltips(widget):
    for x in range(5, widget.width(), widget.width() // 7 + 1):
        for y in range(5, widget.height(), widget.height() // 7 + 1):
            point = QPoint(x, y)
            QApplication.sendEvent(widget, QHelpEvent(QEvent.Type.ToolTip, point, point))
            yield QToolTip.text()
    QToolTip.hideText()


def iter_displayed_texts(window):
    """Yield each text in the window, with the escaped form that `NAME` must have in it."""
    for menu in window.findChildren(QMenu):
        if menu.title() and menu.menuAction().isEnabled():
            menu.aboutToShow.emit()
    for action in window.findChildren(QAction):
        yield action.text(), DOUBLED
    for widget in window.findChildren(QWidget):
        yield widget.toolTip(), ESCAPED
        if isinstance(widget, QLabel):
            is_plain_text = widget.textFormat() == Qt.TextFormat.PlainText
            yield widget.text(), NAME if is_plain_text else ESCAPED
        elif isinstance(widget, QAbstractButton):
            yield widget.text(), DOUBLED
        elif isinstance(widget, QTabBar):
            yield from ((widget.tabText(tab), DOUBLED) for tab in range(widget.count()))
        elif isinstance(widget, ContigCanvas) and widget.isVisible():
            yield from ((text, ESCAPED) for text in iter_tooltips(widget))
        elif isinstance(widget, QGraphicsView) and widget.isVisible():
            yield from ((text, ESCAPED) for text in iter_tooltips(widget.viewport()))
            yield from ((getattr(item, "labelText", ""), ESCAPED) for item in widget.items())


def assert_escaped_forms(window):
    """Check the escaping of `NAME` in every text, and return the forms that occur."""
    seen = set()
    for text, form in iter_displayed_texts(window):
        assert set(re.findall("|".join([DOUBLED, NAME, ESCAPED]), text)) <= {form}, text
        seen |= {form} if form in text else set()
    return seen


@pytest.fixture
def named_files(bands_file, tmp_path):
    text = re.sub("(?m)^b", NAME, bands_file.read_text())
    try:
        (bands := tmp_path / f"{NAME}.bands").write_text(text)
        (unknown_file := tmp_path / f"{NAME}.jpg").write_bytes(bytes(range(256)))
    except OSError:
        pytest.skip("this system forbids such a file name")
    return bands, unknown_file


def test_names_stay_text_from_import_to_report(named_files, tmp_path):
    with user.open_window(None, tmp_path / "preferences") as window:
        user.drop_files(window, *named_files)
        import_dialog = user.get_active_dialog(ImportDialog)
        assert assert_escaped_forms(import_dialog) >= {NAME, DOUBLED}
        import_dialog.pages[1].format_box.setCurrentText("Nothing: leave it out")
        user.wait_until_idle()
        user.click_button(import_dialog.ok_button)
        user.click_button(user.get_active_dialog(BuildDialog).ok_button)
        assert window.windowTitle().startswith(NAME)
        user.press_keys(window, "Ctrl+B")
        assert DOUBLED in assert_escaped_forms(user.get_active_dialog())
        user.click_button(user.get_active_dialog().ok_button)

        session = window.session
        session.select_rows(session.map.rows(session.group)[:2])
        for key in ("F2", "T", "Shift+T"):
            user.press_keys(window, key)
            assert_escaped_forms(user.get_active_dialog())
            user.submit_text(NAME)
        for name in window.workspace.docks:
            window.workspace.raise_view(name)
            user.wait_until_idle()
            assert assert_escaped_forms(window) == {NAME, DOUBLED, ESCAPED}

        table = user.open_tab(window, "items").table_widget.model()
        assert ESCAPED in table.index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
        window.workspace.contig_view.canvas.setFocus()
        user.press_keys(window, "Ctrl+C")
        assert QApplication.clipboard().text().startswith(f"'{NAME}")
        user.trigger_menu_action(window, "File", "Export", "Report")
        user.submit_text(tmp_path / "report")
        user.press_keys(window, "Ctrl+W")
        assert DOUBLED in assert_escaped_forms(window.start_page)
    page = ParsedReport(tmp_path / "report.html")
    assert NAME in page.text and "b" not in page.tags


def test_sanitized_file_name_has_no_path_separators():
    assert sanitize_file_name("../a/b:c") == "_a_b_c"
