"""Follows docs/tutorial.md by mouse and keyboard, and takes its pictures.

xvfb-run -s "-screen 0 1366x768x24" uv run python -m tests.ui.screenshots
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.ui import gui_driver as user
from workbench.methods.clones.simulation.simulator import IDEAL_AGAROSE
from workbench.services.simulate import simulate

IMAGE_DIRECTORY = (
    Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "docs" / "images"
)


def save_screenshot(widget, name):
    QTest.qWait(250)
    user.wait_until_idle()
    widget.grab().save(str(IMAGE_DIRECTORY / f"{name}.png"), quality=0)


def capture_navigation(window):
    save_screenshot(window, "tutorial-start")
    user.click_button(window.start_page.demo_card)
    session = window.session
    user.click_button(window.notices.visible_notices[0].dismiss_button)
    user.open_tab(window, "compare").map_box.setCurrentText("Clones as built")
    save_screenshot(window.workspace.docks["compare"], "tutorial-compare")
    user.open_tab(window, "bands")
    rows = session.map.rows(session.group)
    user.click_item(window, rows[40])
    user.press_keys(window, *"+" * 5)
    user.click_item(window, rows[41], Qt.KeyboardModifier.ControlModifier)
    save_screenshot(window, "tutorial-overlap")


def capture_review(window):
    session = window.session
    user.press_keys(window, "Space")
    user.open_tab(window, "heat-map")
    assert session.doubt.kind == "weak join"
    save_screenshot(window, "tutorial-weak-join")
    user.press_keys(window, "A")
    assert session.doubt.kind == "possible join"
    editor = user.open_tab(window, "join")
    save_screenshot(window, "tutorial-join")
    for button in (editor.flip_button, editor.best_fit_button, editor.merge_button):
        user.click_button(button)
    assert user.get_partition(session.map) == user.get_partition(
        session.project.map("Clones as built")
    )
    tables = user.open_tab(window, "tables")
    tables.table_box.setCurrentText("Flawed clones")
    reasons = tables.table_widget.get_columns()["why"].tolist()
    user.click_row(tables.table_widget, ["far away" in reason for reason in reasons].index(True))
    user.open_tab(window, "graph")
    save_screenshot(window.workspace.docks["graph"], "tutorial-graph")


def capture_editing(window):
    canvas = window.workspace.contig_view.canvas
    user.click_row(user.open_tab(window, "groups").table_widget, 0)
    user.press_keys(window, "0", *"+" * 4)
    area = canvas.get_items_area().toRect()
    corner = area.topLeft() + QPoint(area.width() * 2 // 5, 1)
    drag_offset = QPoint(area.width() // 5, area.height() - 2)
    user.drag_pixels(canvas, corner, corner + drag_offset, Qt.KeyboardModifier.ShiftModifier)
    user.open_tab(window, "heat-map")
    user.open_tab(window, "history")
    user.press_keys(window, "Shift+F")
    save_screenshot(window, "tutorial-edit")
    user.press_keys(window, "Ctrl+Z", "C")


def capture_threshold(window):
    view = user.open_tab(window, "threshold")
    height = sum(view.plot.axes.viewRange()[1]) / 2
    threshold = window.session.map.threshold
    user.drag_plot(view.plot.axes, (threshold, height), (threshold + 2, height))
    save_screenshot(window.workspace.docks["threshold"], "tutorial-threshold")
    user.press_keys(window, "N", "P", *"+" * 4)


def capture_export(window, directory):
    user.trigger_menu_action(window, "File", "Export", "Figure")
    save_screenshot(user.get_active_dialog(), "tutorial-figure")
    user.click_button(user.get_active_dialog().ok_button)
    user.submit_text(directory / "contig.pdf")
    user.trigger_menu_action(window, "File", "Export", "Placements table (xlsx)")
    user.submit_text(directory / "map")
    user.trigger_menu_action(window, "File", "Export", "Report")
    user.submit_text(directory / "report")
    assert {"contig.pdf", "map.xlsx", "report.html"} <= {path.name for path in directory.iterdir()}


def capture_import(window, directory):
    (bands,) = simulate(
        "agarose", directory / "library", {"genome_mb": 8.0, **IDEAL_AGAROSE}, seed=3
    )
    user.press_keys(window, "Ctrl+I")
    user.submit_text(bands)
    import_dialog = user.get_active_dialog()
    target = import_dialog.path_field.text()
    import_dialog.path_field.setText("~/clones.cwb")  # hide the temporary directory
    save_screenshot(import_dialog, "tutorial-import")
    import_dialog.path_field.setText(target)
    user.click_button(import_dialog.ok_button)
    save_screenshot(user.get_active_dialog(), "tutorial-build")
    user.click_button(user.get_active_dialog().ok_button)
    user.click_button(window.notices.visible_notices[0].dismiss_button)
    user.trigger_menu_action(window, "View", "Theme", "Dark")
    user.open_tab(window, "groups")
    user.open_tab(window, "bands")
    user.press_keys(window, "Space")
    save_screenshot(window, "window-dark")


def main():
    IMAGE_DIRECTORY.mkdir(exist_ok=True)
    with TemporaryDirectory() as name, user.open_window(None, Path(name) / "own") as window:
        for step in (capture_navigation, capture_review, capture_editing, capture_threshold):
            step(window)
        capture_export(window, Path(name))
        capture_import(window, Path(name))
        assert not user.get_error_messages(window)


if __name__ == "__main__":
    main()
