"""The main window: files, dialogs, jobs and layout."""

import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.ui import gui_driver as user
from ui.dialogs.build import BuildDialog
from ui.dialogs.import_files import ImportDialog
from workbench.core.errors import WorkbenchError
from workbench.project.project import Project
from workbench.services.simulate import simulate


@pytest.fixture
def start_window(tmp_path):
    with user.open_window(None, tmp_path / "preferences") as window:
        yield window


def test_a_dropped_project_opens(start_window, project_path):
    user.drop_files(start_window, project_path)
    assert start_window.session.project.path == project_path
    assert start_window.workspace.isVisible()


def test_corrupt_project_shows_error_and_keeps_current_project(window, tmp_path):
    (damaged := tmp_path / "damaged.cwb").write_text("no project")
    before = window.session.map
    user.drop_files(window, damaged)
    assert "damaged.cwb" in user.get_error_messages(window)[0]
    assert window.session.map is before and damaged.read_text() == "no project"
    window.notices.clear_all()


def test_locked_project_opens_read_only_and_can_be_copied(start_window, project_path, tmp_path):
    with Project(project_path):
        user.drop_files(start_window, project_path)
        assert (
            start_window.status_bar.read_only_badge.isVisible()
            and not start_window.action_registry["flip"].isEnabled()
        )
        user.press_keys(start_window, "Space", "A")
        user.click_button(start_window.notices.visible_notices[0].action_button)
        user.submit_text(tmp_path / "mine")
    user.press_keys(start_window, "F")
    assert start_window.session.project.path.name == "mine.cwb"
    assert len(start_window.session.history.done) == 1


def test_columns_are_chosen_in_the_import_dialog(start_window, tmp_path):
    lines = [f"k{clone};{900 + 37 * band + clone},5;7" for clone in range(5) for band in range(6)]
    (path := tmp_path / "gel.csv").write_text("\n".join(["Klon;Größe;Tag", *lines]), "utf-8")
    user.drop_files(start_window, path)
    import_dialog = user.get_active_dialog(ImportDialog)
    page = import_dialog.pages[0]
    assert page.table_preview.get_columns()["2"][0] == "Größe"
    page.format_box.setCurrentIndex(
        [reader and reader.name for reader in page.readers].index("band-table")
    )
    page.form.fields["clone_column"].setCurrentText("Klon")
    page.form.fields["size_column"].setCurrentText("Größe")
    user.wait_until_idle()
    assert "5 clone fingerprints" in page.result_label.text()
    user.click_button(import_dialog.ok_button)
    user.get_active_dialog(BuildDialog).reject()
    assert start_window.data_page.isVisible()
    (data,) = Project(tmp_path / "gel.cwb", read_only=True).datasets
    assert data.bands[:2].tolist() == [900.5, 937.5]


def test_unreadable_file_is_reported_and_nothing_is_written(start_window, tmp_path):
    (path := tmp_path / "cut.bands").write_text("a 3 g\n100\n200\n300\n-1\nb 3 g\n100\nx\n")
    user.drop_files(start_window, path)
    import_dialog = user.get_active_dialog(ImportDialog)
    assert (
        "cut.bands" in import_dialog.pages[0].result_label.text()
        and not import_dialog.ok_button.isEnabled()
    )
    import_dialog.reject()
    assert not list(tmp_path.glob("*.cwb*"))


def test_enter_imports_to_path_relative_to_data(start_window, bands_file, tmp_path):
    user.drop_files(start_window, shutil.copy(bands_file, tmp_path))
    user.get_active_dialog(ImportDialog).path_field.setText("rice v1.2")
    user.press_keys(user.get_active_dialog(), "Return")
    user.get_active_dialog(BuildDialog).reject()
    assert start_window.session.project.path == tmp_path / "rice v1.2.cwb"


def test_an_import_never_replaces_a_project(start_window, project_path, bands_file):
    before = project_path.read_bytes()
    user.drop_files(start_window, bands_file)
    import_dialog = user.get_active_dialog(ImportDialog)
    import_dialog.path_field.setText(str(project_path))
    user.click_button(import_dialog.ok_button)
    assert (
        "exists already" in import_dialog.error_label.text() and project_path.read_bytes() == before
    )
    import_dialog.reject()


def test_out_of_range_setting_shows_error(window):
    user.press_keys(window, "Ctrl+B")
    build_dialog = user.get_active_dialog(BuildDialog)
    field = build_dialog.page.form.fields["missed"]
    assert not field.isVisible()
    user.click_button(build_dialog.page.form.advanced_toggle)
    QTest.keyClicks(field, "7")
    user.click_button(build_dialog.ok_button)
    assert "at most" in build_dialog.error_label.text() and not window.status_bar.running_jobs
    build_dialog.reject()


def start_endless_job(window):
    ended = threading.Event()

    def report_until_cancelled(job):
        try:
            while not ended.wait(0.005):
                job.report_progress("Counting", 1, 2)
        finally:
            ended.set()

    window.session.run_job(
        "A long job", report_until_cancelled, lambda _: pytest.fail("the job was not cancelled")
    )
    return ended


def test_a_job_shows_its_progress_and_is_cancelled(window, qtbot):
    ended = start_endless_job(window)
    qtbot.waitUntil(lambda: window.status_bar.stage_label.text() == "A long job: Counting 50%…")
    assert window.status_bar.progress_bar.isVisible()
    user.click_button(window.status_bar.cancel_button)
    assert ended.is_set() and not window.status_bar.cancel_button.isVisible()


def test_closing_asks_before_it_stops_a_job(window):
    ended = start_endless_job(window)
    window.close()
    assert window.isVisible() and not ended.is_set()
    user.click_button(user.get_active_dialog().ok_button)
    assert ended.is_set() and not window.isVisible()


BLOCKED_THREAD_SCRIPT = """
import contextlib, threading
from PySide6.QtCore import QTimer
from ui.shell import commands
from workbench.services import precompile

def block_and_close(window):
    window.session.analyzer_runner.submit_task(lambda _: threading.Event().wait(), print)
    QTimer.singleShot(0, window.close)

precompile.precompile_in_background = contextlib.nullcontext
commands._run_window(block_and_close)
"""


def test_program_exits_despite_blocked_thread(tmp_path):
    """A thread that is compiling cannot be cancelled either."""
    env = os.environ | {"XDG_DATA_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", BLOCKED_THREAD_SCRIPT], env=env, timeout=120, check=True)


def test_status_bar_reports_compilation(window, qtbot):
    from numba.core import event

    import workbench.compute.jit  # noqa: F401
    from workbench.compute.jobs import COMPILING_STAGE

    seen = threading.Event()

    def simulate_compilation(_):
        with event.trigger_event("numba:compile"):
            seen.wait(60)

    window.session.analyzer_runner.submit_task(simulate_compilation, lambda _: None)
    qtbot.waitUntil(lambda: window.status_bar.stage_label.text().startswith(COMPILING_STAGE))
    seen.set()


def test_dock_layout_persists_until_reset(project_path, tmp_path):
    with user.open_window(project_path, tmp_path) as window:
        user.open_tab(window, "heat-map")
        user.trigger_menu_action(window, "View", "Panels", "Review")
    with user.open_window(project_path, tmp_path) as window:
        docks = window.workspace.docks
        assert docks["heat-map"].is_raised and docks["review"].isHidden()
        user.trigger_menu_action(window, "View", "Reset the layout")
        assert docks["review"].is_raised and docks["bands"].is_raised
        assert not docks["heat-map"].is_raised


def test_everything_fits_a_small_screen(window):
    user.press_keys(window, "Space")
    for name in window.workspace.docks:
        window.workspace.raise_view(name)
        user.wait_until_idle()
    assert window.size().toTuple() == (1366, 768)
    assert window.minimumSizeHint().width() <= 1280 and window.minimumSizeHint().height() <= 680
    assert window.export_button.isVisible()


def test_demo_keeps_edits_until_restarted(start_window, monkeypatch, project_path):
    monkeypatch.setattr(
        "workbench.services.demo.demo_project.build_demo",
        lambda path, _: path.hardlink_to(project_path),
    )
    user.click_button(start_window.start_page.demo_card)
    user.press_keys(start_window, "F", "Ctrl+W")
    user.click_button(start_window.start_page.demo_card)
    assert len(start_window.session.history.done) == 1
    user.trigger_menu_action(start_window, "Help", "Start the demo afresh")
    assert not start_window.session.history.done
    assert len(list(start_window.preferences.directory.glob("*.cwb"))) == 2


def test_import_can_skip_one_file(start_window, bands_file, tmp_path):
    (unknown_file := tmp_path / "photo.jpg").write_bytes(bytes(range(256)))
    user.drop_files(start_window, unknown_file, bands_file)
    import_dialog = user.get_active_dialog(ImportDialog)
    assert (
        "photo.jpg" in import_dialog.error_label.text() and not import_dialog.ok_button.isEnabled()
    )
    QTest.keyClick(import_dialog.pages[0].format_box, Qt.Key.Key_End)
    user.wait_until_idle()
    user.click_button(import_dialog.ok_button)
    user.get_active_dialog(BuildDialog).reject()
    assert [dataset.sources for dataset in start_window.session.project.datasets] == [
        (bands_file.name,)
    ]


def test_fpc_and_cor_files_import_as_one_page(start_window, real_data):
    user.drop_files(
        start_window, *(real_data / "clones" / f"biofpc.{suffix}" for suffix in ("cor", "fpc"))
    )
    import_dialog = user.get_active_dialog(ImportDialog)
    assert [page.title for page in import_dialog.pages] == [
        "biofpc.fpc"
    ] and import_dialog.ok_button.isEnabled()
    import_dialog.reject()


def test_fasta_with_molecules_imports_as_reference(start_window, tmp_path):
    files = simulate("label", tmp_path / "optical", {"genome_mb": 1.0, "molecules": 20})
    bases = np.random.default_rng(1).choice(list("ACGT"), 200_000)
    (fasta := tmp_path / "genome.fasta").write_text(f">one\n{''.join(bases)}\n")
    user.drop_files(start_window, files[0], fasta)
    import_dialog = user.get_active_dialog(ImportDialog)
    assert (
        "reference" in import_dialog.pages[1].result_label.text()
        and import_dialog.ok_button.isEnabled()
    )
    assert "sequence contig" in import_dialog.pages[2].result_label.text()
    import_dialog.reject()


def test_default_recipe_uses_all_new_datasets(start_window, bands_file, tmp_path):
    (hits,) = simulate("oligo", tmp_path / "probes", {"genome_mb": 0.3, "probes": 50})
    user.drop_files(start_window, hits, bands_file)
    user.click_button(user.get_active_dialog(ImportDialog).ok_button)
    build_dialog = user.get_active_dialog(BuildDialog)
    lists = build_dialog.page.dataset_lists
    assert [len(lists[name].datasets) for name in ("hybridizations", "bands")] == [1, 1]
    assert len(build_dialog.page.get_job_spec().request.datasets) == 2
    build_dialog.reject()


def test_fasta_with_finished_map_imports_as_sequence(start_window, tmp_path):
    _, cmap = simulate("label", tmp_path / "optical", {"genome_mb": 1.0, "molecules": 20})
    (fasta := tmp_path / "contigs.fasta").write_text(f">one\n{'ACGGT' * 400}\n")
    user.drop_files(start_window, cmap, fasta)
    import_dialog = user.get_active_dialog(ImportDialog)
    assert "sequence contig" in import_dialog.pages[1].result_label.text()
    import_dialog.reject()


def test_data_are_not_imported_twice(window, bands_file):
    user.drop_files(window, bands_file)
    user.click_button(user.get_active_dialog(ImportDialog).ok_button)
    user.get_active_dialog(BuildDialog).reject()
    assert len(window.session.project.datasets) == 1


def test_map_list_updates_after_rename(window):
    old = window.map_box.currentText()
    user.trigger_menu_action(window, "File", "Rename this map")
    user.submit_text("Second try")
    assert window.map_box.currentText() == "Second try"
    user.press_keys(window, "Ctrl+Z")
    assert window.map_box.currentText() == old


def test_dataset_in_use_cannot_be_deleted(window, project_path):
    def delete_entries(*row_indices):
        user.trigger_menu_action(window, "File", "Delete maps or data")
        prompt = user.get_active_dialog()
        for row_index in row_indices:
            prompt.entry_list.setCurrentRow(row_index)
            QTest.keyClick(prompt.entry_list, Qt.Key.Key_Space)
        user.click_button(prompt.ok_button)

    built = window.session.project.maps[0]
    user.press_keys(window, "F")
    delete_entries(1, 2)
    assert "needs" in user.get_active_dialog().error_label.text()
    user.get_active_dialog().entry_list.setFocus()
    user.press_keys(user.get_active_dialog(), "Return")
    assert QApplication.activeModalWidget() is None
    delete_entries(1)
    assert window.session.map is built and window.map_box.count() == 1
    delete_entries(0)
    assert window.data_page.isVisible()
    saved = Project(project_path, read_only=True)
    assert (len(saved.maps), len(saved.datasets)) == (0, 1)


def test_failed_job_can_be_retried_with_its_settings(window, monkeypatch):
    def raise_error(*_):
        raise WorkbenchError("Too little data.")

    monkeypatch.setattr("ui.shell.projects.build_map", raise_error)
    user.press_keys(window, "Ctrl+B")
    user.type_text(user.get_active_dialog().page.form.fields["insert_kb"], "123,5")
    user.click_button(user.get_active_dialog().ok_button)
    assert user.get_error_messages(window) == ["Too little data."]
    user.click_button(window.notices.visible_notices[0].action_button)
    assert user.get_active_dialog().page.form.get_settings().insert_kb == 123.5
    user.get_active_dialog().reject()


def test_a_double_click_on_a_recent_project_opens_it_once(window):
    user.press_keys(window, "Ctrl+W")
    for _ in range(2):
        QTest.mouseClick(window.start_page.recent_buttons[0], user.LEFT_BUTTON)
    user.wait_until_idle()
    assert not window.session.project.read_only


def test_double_click_on_tab_floats_view_until_closed(window):
    dock = window.workspace.docks["heat-map"]
    bar, point = user.find_tab(window, "heat-map")
    QTest.mouseDClick(bar, user.LEFT_BUTTON, user.NO_MODIFIER, point)
    user.wait_until_idle()
    assert dock.isFloating() and dock.height() > 600 and dock.view.matrix
    dock.close()
    user.wait_until_idle()
    assert dock.is_raised and window.workspace.tabifiedDockWidgets(dock)


def test_every_view_of_every_map_of_the_demo_draws(start_window):
    user.click_button(start_window.start_page.demo_card)
    for map_index in range(start_window.map_box.count()):
        QTest.keyClick(start_window.map_box, Qt.Key.Key_Down)  # before the previous map has loaded
        QApplication.processEvents()
        assert (
            start_window.session.map
            is start_window.session.project.maps[start_window.map_box.currentIndex()]
        ), map_index
    for map_index in range(start_window.map_box.count()):
        start_window.map_box.setCurrentIndex(map_index)
        user.wait_until_idle()
        user.press_keys(start_window, "Space")
        for name in start_window.workspace.docks:
            start_window.workspace.raise_view(name)
            user.wait_until_idle()
            assert "fault" not in start_window.workspace.get_view(name).message
        assert (
            start_window.workspace.contig_view.canvas.group_layout.map is start_window.session.map
        )
        assert start_window.size().toTuple() == (1366, 768)
    assert not user.get_error_messages(start_window)
