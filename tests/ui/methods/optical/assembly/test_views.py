"""The views of an assembly, driven by mouse and keyboard."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.methods.optical.assembly.factories import make_genome, simulate_sample
from tests.ui import gui_driver as user
from tests.ui.gui_driver import click_button, click_plot, click_row, open_view, wait_until_idle
from ui.dialogs.build import BuildDialog
from ui.dialogs.import_files import ImportDialog
from ui.methods.optical.alignment import AlignmentView
from ui.methods.optical.assembly.consensus import OpticalConsensusView
from ui.methods.optical.variants import VariantsView
from workbench.methods.optical.io.bnx import write_bnx
from workbench.methods.optical.review.stacks import DISPLACED
from workbench.services.export_map import export
from workbench.services.import_files import read_files


def click_strip(plot, index):
    frame, strip = plot.axes.get_frame(), plot.stack.strips[index]
    tops, pitch = plot.compute_lane_tops(frame)
    height = 1 - (tops[index] + pitch / 2) / frame.height
    left, right = max(strip.start, plot.stack.window[0]), min(strip.end, plot.stack.window[1])
    click_plot(plot.axes, (left + right) / 2000, height)
    return strip.molecule


def test_a_variant_is_inspected_and_rejected(assembly_project):
    with open_view(VariantsView, assembly_project) as view:
        click_row(view.variant_table, 1)
        variant, strips = view.variant, view.plot.stack.strips
        assert variant.zygosity == "heterozygous"
        assert view.session.selected_items.tolist() == variant.supporting.tolist()
        assert {strip.supports for strip in strips} == {True, False}
        # A short flank beyond the variant aligns only to its haplotype, and is drawn as unmatched.
        is_displaced = [(strip.states == DISPLACED).any() for strip in strips if strip.supports]
        assert sum(is_displaced) > len(is_displaced) / 2
        molecule = click_strip(view.plot, len(strips) - 2)
        assert view.session.selected_items.tolist() == [molecule]
        click_button(view.reject_button)
        assert view.get_table()["decision"].tolist()[:3] == ["", "rejected", ""]
        assert view.variant.title == variant.title
        assert not view.grab().isNull()


def test_imported_variants_are_listed_beside_those_called(assembly_project, tmp_path):
    export(assembly_project, assembly_project.map(), tmp_path / "out.smap")
    assembly_project.add(read_files([tmp_path / "out.smap"]).datasets[-1:])
    with open_view(VariantsView, assembly_project) as view:
        count = len(view.listing.variants)
        QTest.keyClick(view.source, Qt.Key.Key_Down)
        wait_until_idle()
        assert len(view.listing.variants) == count
        assert not view.plot.isVisible()
        click_button(view.accept_button)
        assert view.get_table()["decision"][0] == "accepted"


def test_the_consensus_follows_the_cursor_and_a_click_picks_a_molecule(assembly_project):
    with open_view(OpticalConsensusView, assembly_project) as view:
        view.session.set_cursor(2e6)
        wait_until_idle()
        assert view.plot.stack.marked == (2e6, 2e6)
        assert "molecules" in view.plot.stack.tooltips[0]
        molecule = click_strip(view.plot, 20)
        assert view.session.selected_items.tolist() == [molecule]
        assert view.plot.stack.marked == (2e6, 2e6)


def test_a_molecule_is_shown_against_the_consensus(assembly_project):
    with open_view(AlignmentView, assembly_project) as view:
        assert "Select a molecule" in view.message
        view.session.select_rows(view.session.map.rows(0)[300:301])
        wait_until_idle()
        assert len(view.get_table()["start"]) > 10
        view.session.select_rows(view.session.map.rows(-1)[:1])
        wait_until_idle()
        assert "no consensus" in view.message or "left out" in view.message


def test_molecules_are_assembled_and_split_in_the_window(tmp_path):
    write_bnx(tmp_path / "m.bnx", simulate_sample(make_genome(1.2)).molecules)
    with user.open_window(None, tmp_path / "preferences") as window:
        user.drop_files(window, tmp_path / "m.bnx")
        click_button(user.get_active_dialog(ImportDialog).ok_button)
        build_dialog = user.get_active_dialog(BuildDialog)
        assert build_dialog.recipe_box.currentText() == "Assemble optical maps"
        click_button(build_dialog.ok_button)
        session = window.session
        sites = len(session.group_scores.detail.contig.positions)
        user.click_item(window, session.map.rows(0)[90])
        user.press_keys(window, "X")
        assert len(session.map.groups) == 2
        assert len(session.group_scores.detail.contig.positions) < 0.8 * sites
        for name in window.workspace.docks:
            window.workspace.raise_view(name)
            wait_until_idle()
        user.trigger_menu_action(window, "File", "Export", "Report")
        user.submit_text(tmp_path / "report")
        assert not user.get_error_messages(window)
