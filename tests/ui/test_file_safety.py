"""Overwrite confirmation, idle saving, conflicts and failing views."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.factories import create_toy_project
from tests.ui import gui_driver as user
from ui.session import Session
from ui.views.join import JoinEditor
from workbench.cli.main import root_command
from workbench.project.project import Project


def test_foreign_sidecar_is_replaced_only_after_confirmation(window, tmp_path):
    (sidecar := tmp_path / "map.cor").write_bytes(b"foreign")
    user.trigger_menu_action(window, "File", "Export", "FPC")
    user.submit_text(tmp_path / "map")
    QTest.keyClick(user.get_active_dialog(), Qt.Key.Key_Return)
    user.wait_until_idle()
    assert sidecar.read_bytes() == b"foreign" and not (tmp_path / "map.fpc").exists()
    user.trigger_menu_action(window, "File", "Export", "FPC")
    user.submit_text(tmp_path / "map")
    user.click_button(user.get_active_dialog().ok_button)
    assert sidecar.read_bytes() != b"foreign" and (tmp_path / "map.fpc").exists()


def test_idle_window_folds_journal(window, project_path, tmp_path, qtbot):
    user.press_keys(window, "F2")
    user.submit_text("renamed")
    qtbot.waitUntil(lambda: not Path(f"{project_path}.journal").exists(), timeout=60_000)
    copy = Project(shutil.copy(project_path, tmp_path / "copy.cwb"), read_only=True)
    assert copy.map().groups[window.session.group].name == "renamed"


def test_window_reports_conflict_and_continues_in_copy(window, project_path, tmp_path):
    create_toy_project(tmp_path / "other.cwb").close()
    (tmp_path / "other.cwb").replace(project_path)
    user.press_keys(window, "F2")
    user.submit_text("renamed")
    assert "practice (conflict 1).cwb" in user.get_error_messages(window)[0]
    assert "conflict 1" in window.windowTitle()
    assert window.session.map.groups[window.session.group].name == "renamed"
    window.notices.clear_all()


def test_join_buttons_are_disabled_before_loading(window):
    view = JoinEditor(session := Session())
    assert not any(
        button.isEnabled() for button in (view.flip_button, view.best_fit_button, view.merge_button)
    )
    user.delete_objects(view, session)


@pytest.mark.parametrize("method_name", ["refresh_content", "_show_preview", "_paint_groups"])
def test_figure_of_failing_view_is_not_written(project_path, tmp_path, monkeypatch, method_name):
    monkeypatch.setattr(JoinEditor, method_name, lambda *_: 1 / 0)
    output_path = tmp_path / "join.png"
    arguments = ["figure", str(project_path), str(output_path), "--view", "join"]
    if method_name == "_paint_groups":
        arguments += ["--choose", "ctg2"]
    result = CliRunner().invoke(root_command, arguments, catch_exceptions=False)
    assert result.exit_code == 1 and "ZeroDivisionError" in result.output
    assert not output_path.exists()
