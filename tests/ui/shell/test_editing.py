"""Edits and the contig view, by mouse and keyboard."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.factories import assert_same_map
from tests.ui import gui_driver as user
from workbench.maps.model import UNPLACED, ConstraintType

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def get_group_rows(window):
    return window.session.map.rows(window.session.group)


def select_stretch(window):
    """Select a fifth of the contig with the rubber band."""
    canvas = window.workspace.contig_view.canvas
    area = canvas.get_items_area().toRect()
    first = area.topLeft() + QPoint(area.width() // 10, 1)
    user.drag_pixels(canvas, first, first + QPoint(area.width() // 5, area.height() - 2), SHIFT)
    return canvas.to_map_position(first.x()), canvas.to_map_position(first.x() + area.width() // 5)


def test_rubber_band_selects_intersecting_items(window):
    left, right = select_stretch(window)
    placements, rows = window.session.map.placements, get_group_rows(window)
    inside = rows[(placements.end[rows] > left + 1) & (placements.start[rows] < right - 1)]
    near = rows[(placements.end[rows] > left - 1) & (placements.start[rows] < right + 1)]
    assert len(inside) > 10
    assert set(inside) <= set(window.session.rows) <= set(near)
    table = user.open_tab(window, "items").table_widget
    assert len(table.get_selected_rows()) == len(window.session.rows)


def test_flip_keeps_score(window):
    before = get_group_rows(window)
    user.press_keys(window, "F")
    middles = window.session.map.placements.middle[before]
    assert (np.diff(middles) <= 1e-9).all()
    assert window.status_bar.message_label.full_text.startswith("Flip")
    assert "unchanged" in window.status_bar.message_label.full_text


def test_reorder_improves_flipped_stretch(window):
    select_stretch(window)
    user.press_keys(window, "Shift+F")
    assert "worse" in window.status_bar.message_label.full_text
    user.press_keys(window, "O")
    assert "better" in window.status_bar.message_label.full_text


def test_best_place_restores_dragged_clone(window):
    session, canvas = window.session, window.workspace.contig_view.canvas
    row = get_group_rows(window)[20]
    original_position = session.map.placements.middle[row]
    user.click_item(window, row)
    point = user.get_item_centre(canvas, row)
    expected = canvas.to_map_position(point.x() + 200) - canvas.to_map_position(point.x())
    user.drag_pixels(canvas, point, point + QPoint(200, 0))
    assert session.map.placements.middle[row] == pytest.approx(original_position + expected)
    assert "worse" in window.status_bar.message_label.full_text
    user.trigger_menu_action(window, "Edit", "Move to the best place")
    assert session.map.placements.middle[row] == pytest.approx(original_position, abs=6)


def test_remove_and_restore(window):
    session, row = window.session, get_group_rows(window)[15]
    group = session.group
    user.click_item(window, row)
    user.press_keys(window, "Del")
    assert session.map.placements.group[row] == UNPLACED
    assert row not in window.workspace.contig_view.canvas.group_layout.rows
    user.press_keys(window, "Shift+Del")
    assert session.map.placements.group[row] == group
    assert [constraint.type for constraint in session.map.constraints.values()] == [
        ConstraintType.TRUST,
        ConstraintType.POSITION,
    ]


def test_rebuild_keeps_constraints_and_remarks(window):
    session, rows = window.session, get_group_rows(window)
    user.click_item(window, rows[10])
    user.press_keys(window, "T")
    user.submit_text("faint lane")
    user.press_keys(window, "Del")
    user.click_item(window, rows[3])
    user.click_item(window, rows[-3], CTRL)
    user.trigger_menu_action(window, "Edit", "Forbid")
    curated = session.map
    user.press_keys(window, "Ctrl+B")
    user.click_button(user.get_active_dialog().ok_button)
    assert session.map.id != curated.id
    assert len(curated.constraints) == 2 and session.map.constraints == curated.constraints
    assert session.map.remarks == {curated.names(rows[10:11])[0]: "faint lane"}
    assert session.map.placements.group[session.map.rows_named(curated.remarks)] == UNPLACED


def test_history_view_restores_states_and_saves_remarks(window):
    session = window.session
    user.press_keys(window, "C")
    checked = session.map
    user.press_keys(window, "F", "F")
    history = user.open_tab(window, "history")
    user.click_row(history.table_widget, 2)
    user.click_button(history.go_to_button)
    assert_same_map(session.map, checked)
    assert [text.startswith("Undone") for text in history.table_widget.get_columns()["edit"]] == [
        1,
        1,
        0,
        0,
    ]
    user.click_button(history.remark_button)
    user.submit_text("seen on the gel")
    assert session.history.done[0].remark == "seen on the gel"
    user.click_row(history.table_widget, 3)
    user.click_button(history.go_to_button)
    assert not session.history.done and len(session.history.undone) == 3


def test_invalid_edit_shows_error(window):
    before = window.session.map
    existing_name = next(
        group.name for group_id, group in before.groups.items() if group_id != window.session.group
    )
    user.press_keys(window, "F2")
    user.submit_text(existing_name)
    assert user.get_error_messages(window) == [f"The name {existing_name} is taken."]
    assert window.session.map is before
    user.click_button(window.notices.visible_notices[0].dismiss_button)


def test_wheel_zooms_about_pointer_and_drag_pans(window):
    canvas = window.workspace.contig_view.canvas
    point = canvas.get_items_area().bottomLeft() + QPointF(300, -2)
    position, full_width = canvas.to_map_position(point.x()), canvas.right - canvas.left
    buttons, phase = Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
    wheel_event = QWheelEvent(
        point, point, QPoint(), QPoint(0, 600), buttons, user.NO_MODIFIER, phase, False
    )
    QApplication.sendEvent(canvas, wheel_event)
    assert canvas.right - canvas.left < full_width / 3
    assert canvas.to_map_position(point.x()) == pytest.approx(position)
    user.drag_pixels(canvas, point.toPoint(), point.toPoint() - QPoint(100, 0))
    assert canvas.to_map_position(point.x() - 100) == pytest.approx(position)
    assert window.session.span == (canvas.left, canvas.right)
    user.press_keys(window, "0")
    assert canvas.right - canvas.left == pytest.approx(full_width)


def test_context_menu_lists_only_enabled_actions(window):
    canvas, row = window.workspace.contig_view.canvas, get_group_rows(window)[30]
    point = user.get_item_centre(canvas, row)
    QTest.mouseClick(canvas, Qt.MouseButton.RightButton, user.NO_MODIFIER, point)
    QApplication.sendEvent(canvas, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, point))
    menu = QApplication.activePopupWidget()
    actions = menu.actions()
    assert (
        window.action_registry["split"] in actions
        and window.action_registry["force"] not in actions
    )
    remove = menu.actionGeometry(window.action_registry["remove"]).center()
    QTest.mouseClick(menu, user.LEFT_BUTTON, user.NO_MODIFIER, remove)
    user.wait_until_idle()
    assert window.session.map.placements.group[row] == UNPLACED


def test_the_search_box_finds_clones_and_contigs(window):
    session, map = window.session, window.session.map
    last = list(map.groups)[-1]
    row = map.rows(last)[5]
    user.press_keys(window, "Ctrl+F")
    user.type_text(window.search_box, map.names(np.array([row]))[0].upper())
    QTest.keyClick(window.search_box.result_completer.popup(), Qt.Key.Key_Return)
    user.wait_until_idle()
    assert (session.group, session.rows.tolist()) == (last, [row])
    assert session.map is map  # the typed letters did not trigger shortcuts

    user.press_keys(window, "Ctrl+F")
    user.type_text(window.search_box, "ctg")
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(window.search_box.result_completer.popup(), key)
    user.wait_until_idle()
    assert session.group != last and window.search_box.text() == map.groups[session.group].name


def test_the_search_box_finds_markers(tmp_path):
    with user.open_window(None, tmp_path) as window:
        user.click_button(window.start_page.demo_card)
        session, last = window.session, list(window.session.map.groups)[-1]
        tracks = session.analyzer.get_group_scores(session.map, last).tracks
        markers = next(track for track in tracks if track.style == "labels")
        middle = len(markers.value) // 2
        user.press_keys(window, "Ctrl+F")
        user.type_text(window.search_box, str(markers.value[middle]))
        QTest.keyClick(window.search_box.result_completer.popup(), Qt.Key.Key_Return)
        user.wait_until_idle()
        canvas = window.workspace.contig_view.canvas
        assert (session.group, canvas.cursor_position) == (last, markers.position[middle])
        assert canvas.left < canvas.cursor_position < canvas.right


def test_select_all_and_copy_apply_to_focused_table(window):
    items = user.open_tab(window, "items")
    items.filter_box.setCurrentText("Unplaced")
    user.wait_until_idle()
    user.click_row(items.table_widget, 0)
    user.press_keys(window, "Ctrl+A", "Ctrl+C")
    names = items.table_widget.get_columns()["name"].tolist()
    assert list(window.session.map.names(window.session.rows)) == names
    pasted = [line.split("\t") for line in QApplication.clipboard().text().splitlines()]
    assert [line[0] for line in pasted] == names and len(pasted[0]) > 1


def test_built_map_is_shown_after_dialog_closes(window):
    session, curated = window.session, window.session.map
    user.press_keys(window, "F2")
    session.run_build("Building", lambda _: curated.replace(id="newer"))
    user.wait_until_idle()
    user.submit_text("left arm")
    assert session.map.id == "newer" and session.map.groups == curated.groups
    assert session.project.map(curated.id).groups[0].name == "left arm"


def test_an_overlap_that_cannot_be_forced_is_confirmed_first(window):
    session = window.session
    session.select_rows(session.map.rows(session.group)[[20, 70]])
    user.trigger_menu_action(window, "Edit", "Force")
    assert not session.history.done
    user.click_button(user.get_active_dialog().ok_button)
    assert session.history.done[-1].text.endswith("(not met by this layout)")
