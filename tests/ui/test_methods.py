"""Every method runs from its input files to an exported map in the window."""

import shutil
from pathlib import Path

import pytest

from tests.ui import gui_driver as user
from ui.dialogs.build import BuildDialog
from ui.dialogs.import_files import ImportDialog
from workbench.io.tables import read_rows
from workbench.maps.tables import count_items
from workbench.services.export_map import list_writers
from workbench.services.simulate import simulate

REAL_FILES = {
    "markers": ["markers/mouse_f2_listeria.csv"],
    "optical": ["optical/ecoli_molecules.bnx", "optical/ecoli_consensus.cmap"],
}


@pytest.fixture
def files(request, method, tmp_path):
    if method not in REAL_FILES:
        return simulate("oligo", tmp_path / "probes", {"genome_mb": 0.5, "probes": 300})
    directory = request.getfixturevalue("real_data")
    return [
        shutil.copyfile(directory / name, tmp_path / Path(name).name) for name in REAL_FILES[method]
    ]


@pytest.mark.parametrize("method", ["markers", "optical", "probes"])
def test_from_files_to_exports(method, files, tmp_path):
    with user.open_window(None, tmp_path / "preferences") as window:
        user.drop_files(window, *files)
        user.click_button(user.get_active_dialog(ImportDialog).ok_button)
        if window.session.has_map:
            user.click_button(window.notices.visible_notices[-1].action_button)
        user.click_button(user.get_active_dialog(BuildDialog).ok_button)
        map = window.session.map
        assert map.method == method and count_items(map)["placed"] > len(map.items) / 4

        user.press_keys(window, "Space")
        for name in window.workspace.docks:
            window.workspace.raise_view(name)
            user.wait_until_idle()
        assert window.size().toTuple() == (1366, 768)
        user.trigger_menu_action(window, "File", "Export", list_writers(map)[0].title)
        user.submit_text(tmp_path / "map")
        user.trigger_menu_action(window, "File", "Export", "Report")
        user.submit_text(tmp_path / "report")
        assert not user.get_error_messages(window)
    assert {row.cells[0] for row in read_rows(tmp_path / "map.tsv")} == {"name", *map.items}
    assert (tmp_path / "report.html").exists()
