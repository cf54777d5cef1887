"""Each method from public files to an exported map, by mouse and keyboard alone."""

import csv
import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.ui import gui_driver as user

MOLECULES = "optical/ecoli_molecules.bnx"
SCAFFOLDS = "optical/ecoli_mock_scaffolds_BspQI.cmap", "optical/ecoli_mock_scaffolds_BspQI_key.txt"
JOB_CASES = {  # by job: files, a word of the recipe's title to select, min placed, max groups
    "clones assemble": (("clones/biofpc.fpc", "clones/biofpc.cor"), "", 340, 11),
    "probes assemble": (("clones/ctgdemo.fpc",), "", 350, 20),
    "markers map": (("markers/mouse_f2_listeria.csv",), "", 120, 20),
    "optical align": ((MOLECULES, *SCAFFOLDS), "Align", 750, 4),
    "optical assemble": ((MOLECULES,), "", 750, 3),
    "anchoring anchor": (("optical/ecoli_consensus.cmap", *SCAFFOLDS), "", 4, 1),
}


@pytest.mark.parametrize("job", JOB_CASES)
def test_from_real_files_to_an_exported_map(job, real_data, tmp_path):
    names, title, min_placed, max_groups = JOB_CASES[job]
    files = [shutil.copyfile(real_data / name, tmp_path / name.split("/")[1]) for name in names]
    with user.open_window(None, tmp_path / "preferences") as window:
        user.drop_files(window, *files)
        user.click_button(user.get_active_dialog().ok_button)
        if not QApplication.activeModalWidget():  # the files held a finished map
            user.click_button(window.notices.visible_notices[-1].action_button)
        if job == "anchoring anchor":
            QTest.keyClick(user.get_active_dialog(), Qt.Key.Key_Escape)
            window.activateWindow()
            user.trigger_menu_action(window, "Tools")  # the menu is populated when it first opens
            QTest.keyClick(QApplication.activePopupWidget(), Qt.Key.Key_Escape)
            QTest.keyClick(window.menuBar(), Qt.Key.Key_Escape)
            user.trigger_menu_action(window, "Tools", "Anchor")
        if title and title not in user.get_active_dialog().recipe_box.currentText():
            QTest.keyClick(user.get_active_dialog().recipe_box, Qt.Key.Key_Down)
        user.click_button(user.get_active_dialog().ok_button)
        assert f"{window.session.map.method} {window.session.map.provenance.recipe}" == job
        user.trigger_menu_action(window, "File", "Export", "Placements table (tsv)")
        user.submit_text(tmp_path / "map.tsv")
        assert not user.get_error_messages(window)
    with (tmp_path / "map.tsv").open(encoding="utf-8") as file:
        placed = [row for row in csv.DictReader(file, delimiter="\t") if row["group"]]
    assert len({row["name"] for row in placed}) >= min_placed
    assert len({row["group"] for row in placed}) <= max_groups
