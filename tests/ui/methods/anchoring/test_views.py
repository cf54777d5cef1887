import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.methods.anchoring.factories import format_layout
from tests.ui import gui_driver as user
from ui.methods.anchoring.dialog import AnchorDialog
from workbench.methods.anchoring.result import layouts


@pytest.fixture
def window(genome, tmp_path):
    path = shutil.copy(genome / "project.cwb", tmp_path / "p.cwb")
    with user.open_window(path, tmp_path / "preferences") as window:
        yield window
        assert not user.get_error_messages(window)


def test_a_conflict_shows_each_map_and_accepting_breaks_the_contig(window):
    session, before = window.session, format_layout(window.session.map)
    user.press_keys(window, "Space")
    view, name = user.open_tab(window, "contig-evidence"), session.doubt.names[0]
    assert view.contig_evidence.name == name and f"{view.break_after:,}" in session.doubt.proposal
    optical = next(
        entry.connectors for entry in view.contig_evidence.sources if entry.source.name == "optical"
    )
    assert optical.concordant.any() and not optical.concordant.all()
    user.press_keys(window, "A")
    assert " ".join(format_layout(session.map).values()).count(name) == 2
    user.press_keys(window, "Ctrl+Z")
    assert format_layout(session.map) == before


def test_views_share_the_selection_and_a_contig_is_broken_manually(window):
    session, map = window.session, window.session.map
    placements = map.placements
    row = max(map.rows(1), key=lambda row: (placements.flaw[row] == "", placements.score[row]))
    user.click_plot(user.open_tab(window, "genome").plot.axes, placements.middle[row] / 1e6, 1)
    assert (session.group, session.rows.tolist()) == (1, [row])
    parallel = user.open_tab(window, "maps-side-by-side")
    assert parallel.plot.axes.viewRange()[0] == pytest.approx([x / 1e6 for x in session.span])
    assert set(parallel.get_table()["map"]) == {"genetic1", "optical"}
    session.select_rows([])
    user.click_plot(parallel.plot.axes, placements.middle[row] / 1e6, 0.5)
    assert session.rows.tolist() == [row]
    user.trigger_menu_action(window, "Tools", "Break the contig")
    view = window.workspace.get_view("contig-evidence")
    half = placements.extra["last_base"][row] / 2
    user.click_plot(view.plot.axes, half / 1000, 0.5)
    user.click_button(view.break_button)
    assert len(layouts.list_live_rows(session.map)) == len(map.items) + 1
    user.trigger_menu_action(window, "Tools", "Set the orientation to unknown")
    assert session.map.placements.strand[row] == 0
    for name in window.workspace.docks.keys() - {"review", "compare"}:
        assert not user.open_tab(window, name).message
        window.grab()


def test_dialog_anchors_with_the_checked_maps(window):
    user.trigger_menu_action(window, "Tools", "Anchor contigs")
    dialog = user.get_active_dialog(AnchorDialog)
    for check_box, _ in dialog.maps.fields.values():
        QTest.keyClick(check_box, Qt.Key.Key_Space)
    user.click_button(dialog.ok_button)
    assert "needs a genetic" in dialog.error_label.text()
    check_box, weight = dialog.maps.fields["genetic1"]
    QTest.keyClick(check_box, Qt.Key.Key_Space)
    weight.selectAll()
    user.type_text(weight, "3")
    user.click_button(dialog.ok_button)
    settings = window.session.map.provenance.settings
    assert settings["weight of genetic1"] == 3 and "weight of optical" not in settings
