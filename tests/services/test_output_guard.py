"""No output replaces a user's file."""

import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.factories import create_toy_project
from workbench import api
from workbench.cli.main import root_command
from workbench.services.output_guard import OutputGuard

SMALL_LIBRARY = {"genome_mb": 0.6, "chromosomes": 1}
BLOCKED_EXPORT = """
import sys
from pathlib import Path
from workbench.compute.interrupts import install_termination_handlers
from workbench.io.atomic_writes import remove_active_partials
from workbench.services.output_guard import OutputGuard
install_termination_handlers(remove_active_partials)
with OutputGuard().stage_file(Path("blocked.tsv")) as path:
    path.write_text("incomplete")
    print(flush=True)
    sys.stdin.read()
"""
FULL_DISK_TABLE = """
import resource, sys
from pathlib import Path
import numpy as np
from workbench.core.errors import format_error
from workbench.io.table_output import write_table
from workbench.services.output_guard import OutputGuard
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for name in ("out.tsv", "out.xlsx"):
    try:
        with OutputGuard().stage_file(Path(name)) as path:
            write_table(path, {"value": np.arange(10_000)})
    except OSError as error:
        print(format_error(error))
"""
requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and rlimits")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project():
    Path("clones.csv").write_text("clone,band\na,100\na,200\nb,100\nb,300\n")
    with create_toy_project("p.cwb") as project:
        project.add(api.read("clones.csv").datasets)
        yield project


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def run_command(*arguments):
    return CliRunner().invoke(root_command, arguments, catch_exceptions=False)


@pytest.mark.parametrize("target", ["clones.csv", "renamed.csv", "other.tsv", "other.cwb.journal"])
def test_export_replaces_protected_file_only_with_force(project, target):
    shutil.copy("clones.csv", "renamed.csv")
    shutil.copy("p.cwb", "other.tsv")
    Path("other.cwb.journal").write_bytes(b"edits")
    Path("clones.csv").write_text("edited after the import")
    expected_files = read_all_files()
    result = run_command("export", "p.cwb", target, "--format", "tsv")
    assert result.exit_code == 1 and "--force" in result.output
    assert read_all_files() == expected_files
    assert run_command("export", "p.cwb", target, "--format", "tsv", "--force").exit_code == 0
    assert Path(target).read_text().startswith("name\tgroup")


def test_plan_table_does_not_replace_imported_file(project):
    result = run_command("plan", "--project", "p.cwb", "--table", "clones.csv")
    assert result.exit_code == 1 and "was imported" in result.output


def test_dataset_without_digests_is_protected_by_name():
    Path("cross.csv").write_text("genotypes")
    with create_toy_project("p.cwb") as project:
        project.add([replace(project.datasets[0], id="old", sources=("cross.csv",))])
        with pytest.raises(api.ProtectedFileError):
            api.export(project, project.map(), "cross.csv")


def test_force_does_not_replace_own_project(project):
    with pytest.raises(api.WorkbenchError, match="the project itself"):
        api.export(project, project.map(), "p.cwb", "tsv", force=True)


def test_own_output_is_replaced_until_it_is_imported(project):
    Path("results").mkdir()
    for _ in range(2):
        api.export(project, project.map(), "results/clones.csv")
        api.export(project, project.map(), "map.fpc")
    project.add(api.read("map.fpc").datasets)
    for target in ("map.fpc", "map.cor"):
        with pytest.raises(api.ProtectedFileError, match="was imported"):
            api.export(project, project.map(), target, "tsv")


def test_files_of_imported_directory_are_protected(project):
    (path,) = api.simulate("agarose", "gels", SMALL_LIBRARY)
    project.add(api.read("gels").datasets)
    with pytest.raises(api.ProtectedFileError, match="was imported"):
        api.export(project, project.map(), path, "tsv")


def write_with_sidecar(text, force=False):
    with OutputGuard(force=force).stage_file(Path("out.xmap")) as path:
        path.write_text(text)
        path.with_name("out_q.cmap").write_text(text)


def test_sidecar_is_replaced_only_while_unmodified():
    write_with_sidecar("first")
    write_with_sidecar("second")
    Path("out_q.cmap").write_text("edited")
    with pytest.raises(api.ProtectedFileError, match=r"out_q\.cmap"):
        write_with_sidecar("third")
    assert read_all_files() == {Path("out.xmap"): b"second", Path("out_q.cmap"): b"edited"}
    write_with_sidecar("third", force=True)
    assert Path("out_q.cmap").read_text() == "third"


def test_simulate_replaces_only_its_own_files():
    api.simulate("agarose", "set", SMALL_LIBRARY, seed=1)
    (path,) = api.simulate("agarose", "set", SMALL_LIBRARY, seed=2)
    path.write_text("measured bands")
    expected_files = read_all_files()
    with pytest.raises(api.ProtectedFileError):
        api.simulate("agarose", "set", SMALL_LIBRARY, seed=3)
    assert read_all_files() == expected_files
    assert run_command("simulate", "agarose", "set", "genome_mb=2", "--force").exit_code == 0
    assert path.read_text() != "measured bands"


@requires_posix
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL"])
def test_terminated_output_leaves_no_partial_file(signal_name):
    command = [sys.executable, "-c", BLOCKED_EXPORT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        write_with_sidecar("concurrent")
        assert list(Path().glob("*.partial/files/blocked.tsv"))
        process.send_signal(signal.Signals[signal_name])
        assert process.wait() == -signal.Signals[signal_name]
    if signal_name == "SIGKILL":
        write_with_sidecar("later")
    assert {path.name for path in Path().iterdir()} == {"out.xmap", "out_q.cmap"}


@requires_posix
def test_full_disk_error_names_file_and_cause():
    output = subprocess.check_output([sys.executable, "-B", "-c", FULL_DISK_TABLE], text=True)
    assert output.splitlines() == ["out.tsv: File too large", "out.xlsx: File too large"]
    assert not list(Path().iterdir())


@requires_posix
def test_special_file_is_never_replaced(project):
    os.mkfifo("pipe.tsv")
    with pytest.raises(api.WorkbenchError, match="not a regular file"):
        api.export(project, project.map(), "pipe.tsv", force=True)
