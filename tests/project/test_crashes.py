import subprocess
import sys
from pathlib import Path

import pytest

from tests.factories import create_toy_project
from tests.project.crashes import compute_map_digest, run_kill_trials
from workbench.project.project import Project

ROOT = Path(__file__).parents[2]
# A file size limit fails a write halfway, as a full disk does.
FULL_DISK_SCRIPT = """
import os, resource, sys
import numpy as np
from tests.project.crashes import compute_map_digest
from tests.factories import create_random_edit
from workbench.core.errors import WorkbenchError
from workbench.project.project import Project

project, rng = Project(sys.argv[1]), np.random.default_rng(1)
resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
try:
    while True:
        project.edit(project.map(), create_random_edit(project.map(), rng))
except WorkbenchError as error:
    print(error)
try:
    project.save()
except WorkbenchError as error:
    print(error)
print(len(project.history(project.map()).done), compute_map_digest(project.map()), flush=True)
os._exit(0)
"""


def test_a_kill_loses_nothing_that_was_acknowledged(tmp_path):
    assert any(run_kill_trials(tmp_path, 10, seed=1))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
def test_a_full_disk_refuses_the_edit_and_keeps_the_earlier_ones(tmp_path):
    path = tmp_path / "p.cwb"
    create_toy_project(path).close()
    saved_bytes = path.read_bytes()
    command = [sys.executable, "-B", "-c", FULL_DISK_SCRIPT, path]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    refused_edit, refused_save, outcome = result.stdout.splitlines()
    assert "The edit was not made" in refused_edit and "was not saved" in refused_save
    assert path.read_bytes() == saved_bytes
    with Project(path) as project:
        edit_count = len(project.history(project.map()).done)
        assert edit_count > 3 and outcome == f"{edit_count} {compute_map_digest(project.map())}"
        assert not project.notes
    assert [entry.name for entry in tmp_path.iterdir()] == ["p.cwb"]
