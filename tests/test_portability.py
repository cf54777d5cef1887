"""Windows and macOS behaviour that can be tested on any system."""

import os
import runpy
import subprocess
import sys

import pytest

from tests.compute.loopback_cluster import ROOT
from tests.factories import create_toy_project
from workbench import api
from workbench.cli import main


def test_a_name_outside_the_code_page_of_a_pipe_does_not_end_the_command(tmp_path):
    with create_toy_project(tmp_path / "p.cwb") as project:
        project.add(maps=[project.map().replace(name="λ clones", id="other")])
    command = [sys.executable, "-m", "workbench", "info", project.path]
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert rb"\u03bb clones" in subprocess.check_output(command, cwd=ROOT, env=narrow)


def test_an_export_cannot_replace_the_project_under_another_of_its_names(tmp_path):
    """Where letter case does not count, every file has several."""
    with create_toy_project(tmp_path / "p.cwb") as project:
        (other := tmp_path / "other name.tsv").hardlink_to(project.path)
        with pytest.raises(api.WorkbenchError, match="the project itself"):
            api.export(project, project.map(), other)


def test_macos_can_hand_the_program_a_project():
    script = """
from PySide6.QtGui import QFileOpenEvent
from ui.widgets.application import get_application
app = get_application()
app.file_opened.connect(lambda path: print(path.name))
app.sendEvent(app, QFileOpenEvent("clicked.cwb"))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert output.split() == ["clicked.cwb"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [([], []), (["my.cwb"], ["open", "my.cwb"]), (["demo"], ["demo"]), (["-h"], ["-h"])],
)
def test_the_bundle_opens_a_file_that_is_no_command(arguments, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("my.cwb", "demo"):
        (tmp_path / name).touch()
    calls = []
    monkeypatch.setattr(sys, "argv", ["workbench", *arguments])
    monkeypatch.setattr(main, "main", lambda: calls.append(sys.argv[1:]))
    runpy.run_path(str(ROOT / "packaging" / "launcher.py"))
    assert calls == [expected]
