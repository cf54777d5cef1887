import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

from tests.factories import (
    assert_same_map,
    create_random_edit,
    create_toy_dataset,
    create_toy_map,
    create_toy_project,
)
from workbench.core.errors import EditError, InputError, WorkbenchError
from workbench.maps import edits
from workbench.project.project import Project
from workbench.serialization import hdf5


@pytest.fixture
def path(tmp_path):
    create_toy_project(tmp_path / "é p.cwb").close()
    return tmp_path / "é p.cwb"


def apply_random_edits(project, count, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        project.edit(project.map(), create_random_edit(project.map(), rng))
    return project.map()


def get_journal_path(path):
    return path.with_name(path.name + ".journal")


def test_undo_and_redo_survive_closing(path):
    with Project(path) as project:
        first, last = project.map(), apply_random_edits(project, 25)
        project.undo(project.undo(last))
    assert [entry.name for entry in path.parent.iterdir()] == [path.name]
    with Project(path) as project:
        assert_same_map(project.redo(project.redo(project.map())), last)
        for _ in range(25):
            project.undo(project.map())
        assert_same_map(project.map(), first)


def test_a_second_opener_reads_every_edit_and_changes_nothing(path):
    with Project(path) as owner:
        last = apply_random_edits(owner, 3)
        with Project(path) as second:
            assert_same_map(second.map(), last)
            with pytest.raises(WorkbenchError, match="open in another window"):
                apply_random_edits(second, 1)
        code = "from workbench.project.project import *; exit(Project(sys.argv[1]).read_only)"
        code = f"import sys; {code}"
        assert subprocess.run([sys.executable, "-c", code, path]).returncode == 1
        assert (
            subprocess.run([sys.executable, "-c", code, shutil.copy(path, f"{path}2")]).returncode
            == 0
        )
        apply_random_edits(owner, 1)


def test_an_edit_of_an_outdated_map_is_refused(path):
    with Project(path) as project:
        old = project.map()
        project.edit(old, edits.flip(old, 0))
        with pytest.raises(EditError, match="changed in the meantime"):
            project.edit(old, edits.flip(old, 1))


def test_truncated_journal_keeps_complete_edits(path, tmp_path):
    with Project(path) as project:
        states, sizes = [project.map()], [0]
        for seed in range(3):
            states.append(apply_random_edits(project, 1, seed))
            sizes.append(get_journal_path(path).stat().st_size)
        copy = shutil.copy(path, tmp_path / "copy.cwb")
        journal = get_journal_path(path).read_bytes()
    for size in [*range(0, len(journal), 53), *sizes]:
        get_journal_path(copy).write_bytes(journal[:size])
        complete_count = np.searchsorted(sizes, size, "right") - 1
        assert_same_map(Project(copy, read_only=True).map(), states[complete_count])


def test_the_journal_of_another_copy_is_kept_but_not_applied(path, tmp_path):
    with create_toy_project(tmp_path / "other.cwb") as other:
        apply_random_edits(other, 2)
        shutil.copy(get_journal_path(other.path), get_journal_path(path))
    with Project(path) as project:
        assert not project.history(project.map()).done
        assert "not applied" in project.notes[0]
    assert len(list(tmp_path.glob("*.unused-*"))) == 1


def test_a_project_gains_maps_and_loses_none(path):
    data = create_toy_dataset()
    with Project(path) as project:
        edited = apply_random_edits(project, 2)
        project.add([data], [create_toy_map(data)])
    project = Project(path, read_only=True)
    assert [map.name for map in project.maps] == ["toy", "toy 2"]
    assert_same_map(project.map("toy"), edited)


def write_foreign_hdf5(path):
    with h5py.File(path, "w") as file:
        file["x"] = [1]


def increment_format_version(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = hdf5.FORMAT_VERSION + 1


def create_array_replacer(create_array):
    def replace_array(path):
        with h5py.File(path, "r+") as file:
            del file["datasets/1/bands"]
            create_array(file["datasets/1"], path)

    return replace_array


def create_external_link(group, path):
    with h5py.File(path.with_name("secret.h5"), "w") as other:
        other["x"] = np.zeros(90, np.float32)
    group["bands"] = h5py.ExternalLink(str(path.with_name("secret.h5")), "x")


def create_external_dataset(group, path):
    path.with_name("secret").write_bytes(bytes(360))
    group.create_dataset("bands", (90,), "f4", external=[(str(path.with_name("secret")), 0, 360)])


def create_oversized_dataset(group, _):
    group.create_dataset("bands", (1 << 40,), "f4", chunks=(1024,))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda path: path.write_text("name\tgroup\n"), "not a Contig Workbench project"),
        (lambda path: path.write_bytes(b""), "not a Contig Workbench project"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (write_foreign_hdf5, "not a Contig Workbench project"),
        (increment_format_version, "a newer Contig Workbench"),
        *(
            (create_array_replacer(make), "damaged")
            for make in (create_external_link, create_external_dataset, create_oversized_dataset)
        ),
    ],
)
def test_unusable_file_is_reported_and_unchanged(path, corrupt, message):
    corrupt(path)
    before = {entry: entry.read_bytes() for entry in path.parent.iterdir()}
    with pytest.raises(InputError, match=message):
        Project(path, create=True)
    assert {entry: entry.read_bytes() for entry in path.parent.iterdir()} == before


def test_corrupt_byte_is_detected_or_harmless(path):
    content = path.read_bytes()
    map = Project(path, read_only=True).map()
    rng = np.random.default_rng(0)
    detected_count = 0
    for offset in rng.integers(len(content), size=80):
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 0x55]) + content[offset + 1 :])
        try:
            assert_same_map(Project(path, read_only=True).map(), map)
        except InputError:
            detected_count += 1
    assert detected_count > 10


def test_delete_removes_only_named_records(path):
    with Project(path) as project:
        first, (data,) = project.map(), project.datasets
        (second,) = project.add(maps=[first.replace(id="second")])
        second = project.edit(second, edits.flip(second, 0))
        first = project.edit(first, edits.split(first, 0, 20))
        journal = get_journal_path(path).read_bytes()
        with pytest.raises(WorkbenchError, match='"toy" needs "toy"'):
            project.delete([data], [second])
        project.delete(maps=[second])
        with pytest.raises(WorkbenchError, match="is not in"):
            project.undo(second)
    get_journal_path(path).write_bytes(journal)  # simulate a crash before the journal was removed
    with Project(path) as project:
        assert not project.notes and len(project.maps) == 1
        assert_same_map(project.map(), first)
        project.delete(project.datasets, project.maps)
    assert not Project(path, read_only=True).datasets


def test_a_map_is_renamed_as_an_edit(path):
    with Project(path) as project:
        (second,) = project.add(maps=[project.map().replace(id="second")])
        with pytest.raises(EditError, match="taken"):
            edits.rename_map(second, " toy ", project.maps)
        project.edit(second, edits.rename_map(second, "final  map", project.maps))
    with Project(path) as project:
        assert project.undo(project.map("final map")).name == "toy 2"
