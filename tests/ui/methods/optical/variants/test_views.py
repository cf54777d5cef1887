"""The views of called and imported variants, driven by mouse and keyboard."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from tests.ui import gui_driver as user
from tests.ui.gui_driver import click_plot, click_row, open_view, wait_until_idle
from ui.methods.optical.genome import KIND_STYLES, GenomeView
from ui.methods.optical.pieces import PiecesView
from ui.methods.optical.variants import VariantsView
from workbench.services.export_map import export
from workbench.services.import_files import read_files


def get_call(project, label):
    return next(call for call in project.map().model.variants if call.label == label)


def choose_option(box, text):
    for _ in range(box.findText(text) - box.currentIndex()):
        QTest.keyClick(box, Qt.Key.Key_Down)
    wait_until_idle()
    assert box.currentText() == text


def test_variants_are_filtered_by_region_size_and_track(call_project, tmp_path):
    inversion = get_call(call_project, "inversion")
    start, contig = round(inversion.extent[0]), inversion.first.reference
    (tmp_path / "genes.gff").write_text(
        f"chr{contig}\t.\tgene\t{start}\t{start + 9}\t.\t+\t.\tName=A1\n"
    )
    call_project.add(read_files([tmp_path / "genes.gff"]).datasets)
    with open_view(VariantsView, call_project) as view:
        user.type_text(view.filters.region, f"chr{contig}")
        QTest.keyClick(view.filters.region, Qt.Key.Key_Return)
        wait_until_idle()
        count = len(view.listing.variants)
        assert 1 < count < view.listing.total_count
        choose_option(view.filters.track, "In genes")
        assert view.listing.variants == [inversion]
        assert view.get_table()["in genes"].tolist() == ["A1"]
        view.filters.min_size_kb.selectAll()
        QTest.keyClicks(view.filters.min_size_kb, "900\r")
        wait_until_idle()
        assert not view.listing.variants


def test_translocation_shows_the_molecules_on_both_partners(call_project):
    with open_view(VariantsView, call_project) as view:
        click_row(view.variant_table, view.get_table()["kind"].tolist().index("translocation"))
        first, second = (
            {strip.molecule for strip in plot.stack.strips if strip.supports}
            for plot in (view.plot, view.partner_plot)
        )
        assert view.partner_plot.isVisible()
        assert len(first & second) > 3
        assert view.partner_plot.stack.marked[0] == view.variant.second.bp


def test_click_on_the_circle_selects_a_variants_molecules(call_project):
    inversion = get_call(call_project, "inversion")
    with open_view(GenomeView, call_project) as view:
        assert len(view.overview.copy_angles) > 20
        angle = view.overview.variant_angles[view.overview.variants.index(inversion), 0]
        (x, y), frame = (
            view.to_pixels(angle, KIND_STYLES["inversion"][0] - 0.02),
            view.axes.get_frame(),
        )
        point = x / frame.width, 1 - y / frame.height
        assert "inversion" in view.axes.tooltip_callback(QPointF(*point))
        click_plot(view.axes, *point)
        assert view.session.selected_items.tolist() == inversion.supporting.tolist()
        assert not view.grab().isNull()


def test_molecule_is_shown_against_both_partners_of_a_translocation(call_project):
    placements = call_project.map().placements
    molecules = get_call(call_project, "translocation").supporting.tolist()
    molecule = max(molecules, key=lambda item: placements.score[placements.item == item][1:].sum())
    with open_view(PiecesView, call_project) as view:
        assert "Select a molecule" in view.message
        view.session.select_items([molecule])
        wait_until_idle()
        assert sorted(view.get_table()["reference"].tolist()) == ["1", "2"]
        assert not view.grab().isNull()


def test_smap_opens_alone_in_the_window(call_project, tmp_path):
    export(call_project, call_project.map(), tmp_path / "out.smap")
    (tmp_path / "out_smap.xmap").unlink()
    with user.open_window(None, tmp_path / "preferences") as window:
        user.drop_files(window, tmp_path / "out.smap")
        user.click_button(user.get_active_dialog().ok_button)
        for name in window.workspace.docks:
            window.workspace.raise_view(name)
            wait_until_idle()
        table = user.open_tab(window, "variants").get_table()
        expected = [round(call.allele_fraction, 3) for call in call_project.map().model.variants]
        assert table["VAF"].tolist() == expected
        assert not user.get_error_messages(window)
