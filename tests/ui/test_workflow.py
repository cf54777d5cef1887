"""The complete workflow from import to export, by mouse and keyboard."""

import csv
import shutil

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from tests.factories import assert_same_map
from tests.ui import gui_driver as user
from ui.dialogs.build import BuildDialog
from ui.dialogs.import_files import ImportDialog


@pytest.fixture(params=["simulated", "real"])
def fingerprints(request, tmp_path):
    if request.param == "simulated":
        return shutil.copy(request.getfixturevalue("bands_file"), tmp_path / "my clones é.bands")
    directory = request.getfixturevalue("real_data") / "clones"
    shutil.copyfile(directory / "biofpc.cor", tmp_path / "rice.cor")
    return shutil.copyfile(directory / "biofpc.fpc", tmp_path / "rice.fpc")


def import_and_assemble(window, fingerprints):
    user.click_button(window.start_page.import_card)
    user.submit_text(fingerprints)
    import_dialog = user.get_active_dialog(ImportDialog)
    assert "clone fingerprints" in import_dialog.pages[0].result_label.text()
    user.click_button(import_dialog.ok_button)
    if window.session.has_map:  # the file contained an FPC map
        user.click_button(window.notices.visible_notices[-1].action_button)
    QTest.mouseClick(user.get_active_dialog(BuildDialog).ok_button, user.LEFT_BUTTON)
    assert window.status_bar.running_jobs and window.status_bar.cancel_button.isVisible()
    user.wait_until_idle()
    assert window.session.map.provenance.recipe == "assemble"


def inspect_overlap(window, first, second):
    user.click_item(window, first)
    user.click_item(window, second, Qt.KeyboardModifier.ControlModifier)
    assert window.session.rows.tolist() == [first, second]
    text = " ".join(label.text() for label in user.open_tab(window, "bands").findChildren(QLabel))
    assert all(name in text for name in window.session.map.names(window.session.rows))
    assert "Sulston" in text


def test_from_fingerprints_to_an_exported_map(fingerprints, tmp_path):
    with user.open_window(None, tmp_path / "preferences") as window:
        import_and_assemble(window, fingerprints)
        session = window.session
        built = session.map
        rows = built.rows(session.group)
        inspect_overlap(window, *rows[len(rows) // 2 :][:2].tolist())

        user.press_keys(window, "X")
        assert len(session.map.groups) == len(built.groups) + 1
        assert "worse" in window.status_bar.message_label.full_text
        user.press_keys(window, "Ctrl+Z")
        assert_same_map(session.map, built)
        user.press_keys(window, "Ctrl+Y", "F2")
        user.submit_text("left arm")
        edited, renamed = session.map, session.group
        assert not user.get_error_messages(window)
        user.press_keys(window, "Ctrl+Q")
        assert not window.isVisible()

    assert {path.suffix for path in tmp_path.glob("*.cwb*")} == {".cwb"}
    with user.open_window(None, tmp_path / "preferences") as window:
        user.click_button(window.start_page.recent_buttons[0])
        assert_same_map(window.session.map, edited)
        user.trigger_menu_action(window, "File", "Export", "Placements table (tsv)")
        user.submit_text(tmp_path / "map")
        user.press_keys(window, "Ctrl+Z", "Ctrl+Z")
        assert_same_map(window.session.map, built)
        assert not user.get_error_messages(window)

    with (tmp_path / "map.tsv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    left_arm = [record for record in table if record["group"] == "left arm"]
    assert len(table) == len(built.items)
    assert tuple(record["name"] for record in left_arm) == edited.names(edited.rows(renamed))
    starts = [float(record["start"]) for record in left_arm]
    np.testing.assert_allclose(starts, edited.placements.start[edited.rows(renamed)], atol=1e-3)
