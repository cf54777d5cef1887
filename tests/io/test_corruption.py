import random
import struct
import zlib

import h5py
import numpy as np
import pytest

from tests.factories import assert_same_map, create_toy_project
from tests.io.corrupted_projects import iter_corrupted_maps, load_validated, read_demo_records
from tests.io.fuzzing import fuzz_reader, replace_value
from tests.io.samples import SAMPLES
from workbench.core.errors import InputError
from workbench.maps import edits
from workbench.project.project import Project
from workbench.serialization import frames, hdf5
from workbench.services.import_files import read_files

HUGE_INDEX = np.iinfo(np.int32).max
INDEX_COLUMNS = (
    *("offsets", "item", "group", "probe", "first", "second", "chimeras", "query", "target"),
    *("matched", "query_site", "target_site", "source", "anchor_count", "lengths"),
)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.file)
def test_corrupted_file_is_valid_or_rejected(sample, tmp_path):
    assert fuzz_reader(sample, tmp_path, random.Random(sample.file), 12).total() == 12


def test_number_that_rounds_to_minus_one_is_not_a_terminator(tmp_path):
    (path := tmp_path / "gel.bands").write_text(f"a\n700\n-.{'9' * 20}\n" * 3)
    with pytest.raises(InputError, match="line 3"):
        read_files([path], format="bands")


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    return read_demo_records(tmp_path_factory.mktemp("demo"))


def test_out_of_range_indices_and_truncated_columns_are_rejected(records):
    case_count = 0
    for (method, path, corruption), *trees in iter_corrupted_maps(records, random.Random(0)):
        bad_index = path.split("/")[-1] in INDEX_COLUMNS and corruption.startswith("one of")
        if bad_index or (
            corruption == "cut short"
            and not path.endswith(("vectors", "chimeras", "bridging_clones"))
        ):
            assert load_validated(*trees) is None, (method, path, corruption)
            case_count += 1
    assert case_count > 150


@pytest.mark.parametrize(
    "path", [("datasets/1", "offsets"), ("maps/2", "model", "overlaps", "second")]
)
def test_project_with_valid_checksums_and_invalid_arrays_is_rejected(records, path, tmp_path):
    array = records
    for key in path:
        array = array[key]
    out_of_range = np.append(array[:-1], 30_000).astype(array.dtype)
    hdf5.write_file(tmp_path / "p.cwb", replace_value(records, path, out_of_range))
    with pytest.raises(InputError, match="damaged"):
        Project(tmp_path / "p.cwb")


@pytest.fixture
def journaled_project(tmp_path):
    """A project, the map after the first edit of its journal, and the trees of both edits."""
    with create_toy_project(tmp_path / "p.cwb") as project:
        saved = project.path.read_bytes()
        first = project.edit(project.map(), edits.flip(project.map(), 0))
        project.edit(first, edits.split(first, 1, 20.0))
        entries = [
            tree for tree, _ in frames.unpack_frames((tmp_path / "p.cwb.journal").read_bytes())
        ]
    project.path.write_bytes(saved)
    return project.path, first, entries


def build_frame(content):
    payload = zlib.compress(content, 9)
    return struct.pack("<II", len(payload), zlib.crc32(payload)) + payload


def iter_invalid_frames(entry):
    patch, rows = ("entry", "edit", "patch"), entry["entry"]["edit"]["patch"]["rows"]
    for path, value in [
        ((*patch, "rows"), np.full_like(rows, HUGE_INDEX)),
        ((*patch, "rows"), -rows),
        ((*patch, "rows"), rows[1:]),
        ((*patch, "columns"), {"item": np.full_like(rows, 99)}),
        ((*patch, "columns"), {"group": np.full_like(rows, 99)}),
        ((*patch, "columns"), {"none": rows}),
        ((*patch, "scalars"), {"items": 3}),
        ((*patch, "groups"), {0: None}),
        (("entry", "edit"), 7),
    ]:
        yield frames.pack_frame(replace_value(entry, path, value))
    yield from map(build_frame, (b"{", b"[]\n", b"[" * 100_000, bytes(1 << 24)))


def test_invalid_entry_ends_journal_replay_and_is_preserved(journaled_project):
    path, first, entries = journaled_project
    saved = path.read_bytes()
    for number, frame in enumerate(iter_invalid_frames(entries[1]), 1):
        path.write_bytes(saved)
        path.with_name("p.cwb.journal").write_bytes(frames.pack_frame(entries[0]) + frame)
        with Project(path) as project:
            assert_same_map(project.map(), first)
            assert "not applied" in project.notes[0]
        assert len(list(path.parent.glob("*.unused-*"))) == number


def test_invalid_edit_in_saved_history_is_rejected(journaled_project):
    path, _, entries = journaled_project
    records, edit = hdf5.read_file(path).records, entries[0]["entry"]["edit"]
    invalid_edit = replace_value(
        edit, ("patch", "rows"), np.full_like(edit["patch"]["rows"], HUGE_INDEX)
    )
    for stack in (frames.pack_frame(invalid_edit), frames.pack_frame(edit)[:-3]):
        done = np.frombuffer(stack, np.uint8)
        hdf5.write_file(path, replace_value(records, ("maps/1", "history", "done"), done))
        with pytest.raises(InputError, match="damaged"):
            Project(path)


def add_virtual_dataset(file, other_path):
    layout = h5py.VirtualLayout((90,), "f4")
    layout[:] = h5py.VirtualSource(other_path, "datasets/1/bands", (90,))
    file.create_virtual_dataset("datasets/1/bands", layout)


def add_soft_link_to_external(file, other_path):
    file["elsewhere"] = h5py.ExternalLink(other_path, "datasets/1")
    file["datasets/1/bands"] = h5py.SoftLink("/elsewhere/bands")


def add_external_group(file, other_path):
    del file["datasets"]
    file["datasets"] = h5py.ExternalLink(other_path, "datasets")


def replace_group_with_array(file, _):
    del file["datasets"]
    file["datasets"] = [1]


def make_dataset_writer(**options):
    return lambda file, _: file.create_dataset("datasets/1/bands", (90,), "f4", **options)


@pytest.mark.parametrize(
    "corrupt",
    [
        *(
            add_virtual_dataset,
            add_soft_link_to_external,
            add_external_group,
            replace_group_with_array,
        ),
        make_dataset_writer(chunks=(1,)),  # never written
        make_dataset_writer(data=np.arange(90), compression="gzip"),
        make_dataset_writer(data=np.arange(90), maxshape=(None,), chunks=(1 << 16,)),
    ],
)
def test_links_and_nonstandard_storage_are_rejected(corrupt, tmp_path):
    for name in ("p.cwb", "other.cwb"):
        create_toy_project(tmp_path / name).close()
    with h5py.File(tmp_path / "p.cwb", "r+") as file:
        del file["datasets/1/bands"]
        corrupt(file, str(tmp_path / "other.cwb"))
    with pytest.raises(InputError, match="damaged"):
        Project(tmp_path / "p.cwb")
