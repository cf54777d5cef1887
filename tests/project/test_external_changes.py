"""Sync clients, second writers, renamed projects, damaged journals and shared drives."""

import errno
import os
import shutil
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from tests.factories import create_toy_dataset, create_toy_project
from workbench.cli.main import root_command
from workbench.core.errors import ProjectConflictError
from workbench.io import atomic_writes
from workbench.maps import edits
from workbench.project.project import Project

CONFLICT_COPY = "p (conflict 1).cwb"
requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs flock")


@pytest.fixture(autouse=True)
def project_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    create_toy_project("p.cwb").close()


def rename_contig(project, name):
    project.edit(project.map(), edits.rename(project.map(), 0, name))


def read_contig_name(path):
    return Project(path, read_only=True).map().groups[0].name


def list_file_names():
    return {path.name for path in Path().iterdir()}


def replace_with_other_version():
    with create_toy_project("other.cwb") as other:
        rename_contig(other, "theirs")
    Path("other.cwb").replace("p.cwb")


def simulate_crash_after_edits():
    saved_bytes = Path("p.cwb").read_bytes()
    with Project("p.cwb") as project:
        for name in ("first", "second", "third"):
            rename_contig(project, name)
        journal_bytes = Path("p.cwb.journal").read_bytes()
    Path("p.cwb").write_bytes(saved_bytes)
    Path("p.cwb.journal").write_bytes(journal_bytes)


@pytest.mark.parametrize("order", ["edit replace", "replace edit", "edit save replace"])
def test_replaced_project_is_kept_in_both_versions(order):
    project = Project("p.cwb")
    actions = {
        "edit": lambda: rename_contig(project, "ours"),
        "replace": replace_with_other_version,
        "save": project.save,
    }
    for action in order.split():
        actions[action]()
    with pytest.raises(ProjectConflictError, match="Both versions"):
        project.close()
    assert list_file_names() == {"p.cwb", CONFLICT_COPY}
    assert (read_contig_name("p.cwb"), read_contig_name(CONFLICT_COPY)) == ("theirs", "ours")


def test_added_data_go_to_conflict_copy():
    with pytest.raises(ProjectConflictError), Project("p.cwb") as project:
        replace_with_other_version()
        project.add([create_toy_dataset()])
    assert len(Project(CONFLICT_COPY, read_only=True).datasets) == 2
    assert len(Project("p.cwb", read_only=True).datasets) == 1


def test_identical_replacement_is_no_conflict():
    with Project("p.cwb") as project:
        rename_contig(project, "first")
        Path(shutil.copy("p.cwb", "download")).replace("p.cwb")
        rename_contig(project, "second")
    assert list_file_names() == {"p.cwb"} and read_contig_name("p.cwb") == "second"


@requires_posix
def test_two_writers_do_not_share_a_journal():
    first = Project("p.cwb")
    rename_contig(first, "shared")
    Path("p.cwb.lock").unlink()
    with Project("p.cwb") as second:
        rename_contig(second, "theirs")
        rename_contig(first, "ours")
        assert (read_contig_name("p.cwb"), read_contig_name(CONFLICT_COPY)) == ("theirs", "ours")
    with pytest.raises(ProjectConflictError):
        first.close()


def test_removed_journal_loses_no_edit():
    with Project("p.cwb") as project:
        rename_contig(project, "first")
        Path("p.cwb.journal").unlink()
        rename_contig(project, "second")
        reader = Project("p.cwb", read_only=True)
        assert len(reader.history(reader.map()).done) == 2 and not reader.notes


def test_renamed_project_finds_its_journal():
    simulate_crash_after_edits()
    shutil.copy("p.cwb", "copy.cwb")
    assert read_contig_name("copy.cwb") == "ctg1"
    Path("p.cwb").rename("renamed.cwb")
    create_toy_project("unrelated.cwb").close()
    assert read_contig_name("renamed.cwb") == "third"
    with Project("renamed.cwb") as project:
        assert "were applied" in project.notes[0]
    assert read_contig_name("renamed.cwb") == "third"
    assert list_file_names() == {"copy.cwb", "renamed.cwb", "unrelated.cwb"}


def test_read_only_opener_reports_any_damaged_journal_byte(caplog):
    simulate_crash_after_edits()
    journal_bytes = Path("p.cwb.journal").read_bytes()
    for offset in [*range(8), *range(8, len(journal_bytes), 97)]:
        damaged_bytes = bytearray(journal_bytes)
        damaged_bytes[offset] ^= 0x40
        Path("p.cwb.journal").write_bytes(damaged_bytes)
        caplog.clear()
        assert "not applied" in Project("p.cwb", read_only=True).notes[0]
        assert "p.cwb.journal" in caplog.text
    assert list_file_names() == {"p.cwb", "p.cwb.journal"}


@requires_posix
@pytest.mark.parametrize("error_number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_save_works_without_flock_chmod_and_directory_fsync(monkeypatch, error_number):
    def raise_unsupported(*_):
        raise OSError(error_number, os.strerror(error_number))

    def sync_regular_file(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr("fcntl.flock", raise_unsupported)
    monkeypatch.setattr(shutil, "copymode", raise_unsupported)
    monkeypatch.setattr(os, "fsync", sync_regular_file)
    with Project("p.cwb") as project:
        rename_contig(project, "saved")
        assert Project("p.cwb").read_only
    assert CliRunner().invoke(root_command, ["export", "p.cwb", "out.tsv"]).exit_code == 0
    assert list_file_names() == {"p.cwb", "out.tsv"} and read_contig_name("p.cwb") == "saved"


def test_macos_flushes_with_fullfsync(monkeypatch):
    calls = []
    fake_fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda *arguments: calls.append(arguments))
    monkeypatch.setitem(sys.modules, "fcntl", fake_fcntl)
    monkeypatch.setattr(atomic_writes, "sys", SimpleNamespace(platform="darwin"))
    atomic_writes.sync_file(7)
    assert calls == [(7, 51)]


def test_delete_refuses_ambiguous_name_and_accepts_id():
    with Project("p.cwb") as project:
        project.add([duplicate := create_toy_dataset()])
    result = CliRunner().invoke(root_command, ["delete", "p.cwb", "--data", "toy"])
    assert result.exit_code == 1 and duplicate.id in result.output
    assert duplicate.id in CliRunner().invoke(root_command, ["info", "p.cwb"]).output
    assert (
        CliRunner().invoke(root_command, ["delete", "p.cwb", "--data", duplicate.id]).exit_code == 0
    )
    assert len(Project("p.cwb", read_only=True).datasets) == 1
