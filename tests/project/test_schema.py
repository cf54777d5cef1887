"""A renamed field, a reworded label or an undeclared key never loses data silently."""

import ast
import dataclasses
import lzma
import typing
from pathlib import Path

import numpy as np
import pytest

from tests.factories import create_toy_project
from tests.io.fuzzing import replace_value
from tests.project.test_released import FIXTURE_DIRECTORY
from workbench.core.errors import InputError
from workbench.maps import doubts as shared_doubts
from workbench.maps import edits
from workbench.maps.doubts import (
    WEAK_JOIN,
    Decision,
    DoubtType,
    create_split_doubt,
    decide,
    select_open_doubts,
)
from workbench.maps.model import ConstraintType
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.review import doubt_types as anchoring_doubts
from workbench.methods.clone_assembly.assembler.fitted_library import QUESTIONABLE
from workbench.methods.clone_assembly.review import clone_doubts
from workbench.methods.clone_assembly.review import doubts as contig_doubts
from workbench.methods.clones.noise.off_scale import OFF_SCALE
from workbench.methods.markers.qc import individual_qc, marker_qc
from workbench.methods.markers.review import doubts as marker_doubts
from workbench.methods.optical.assembly.placements import IN_PIECES, TWO_PLACES
from workbench.methods.optical.preprocessing import filters
from workbench.methods.optical.review.assembly import doubts as optical_doubts
from workbench.methods.optical.variants import records as variant_records
from workbench.methods.probes.fitting.quality_control import NO_HITS
from workbench.plugins.registry import list_methods
from workbench.project import migrations
from workbench.project.project import Project
from workbench.project.schema import CORE_SCHEMA
from workbench.project.state import _decode_state
from workbench.serialization import frames, hdf5
from workbench.serialization.schema import (
    RecordSchema,
    Schema,
    SchemaError,
    create_identifier_codec,
    is_array_type,
)


@dataclasses.dataclass
class SampleRecord:
    label: str
    count: int = 0


@dataclasses.dataclass
class RenamedSample:
    label: str
    total: int = 0


@dataclasses.dataclass
class ExtendedSample(SampleRecord):
    colour: str = ""


@dataclasses.dataclass
class SampleBox:
    sample: SampleRecord


SAMPLE_SCHEMA = RecordSchema("sample", SampleRecord, "label", "count")


@pytest.fixture(scope="module")
def released_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("released") / "old.cwb"
    path.write_bytes(lzma.decompress((FIXTURE_DIRECTORY / "format-1-curated.cwb.xz").read_bytes()))
    return path


@pytest.fixture
def toy_path(tmp_path):
    create_toy_project(tmp_path / "p.cwb").close()
    return tmp_path / "p.cwb"


def test_a_renamed_field_must_be_declared_and_then_reads_the_old_key():
    tree = Schema(SAMPLE_SCHEMA).encode_record(SampleRecord("a", 3))
    with pytest.raises(TypeError, match=r"undeclared fields \['total'\].*field \['count'\]"):
        RecordSchema("sample", RenamedSample, "label", "count")
    record = RecordSchema("sample", RenamedSample, "label", attributes={"count": "total"})
    assert Schema(record).decode_record(tree, RenamedSample) == RenamedSample("a", 3)
    assert Schema(record).encode_record(RenamedSample("a", 3)) == tree
    assert record.create_key_codec().encode({"total": 1, "other": 2}) == {"count": 1, "other": 2}
    assert record.create_key_codec().decode({"count": 1}) == {"total": 1}


def test_a_missing_key_does_not_take_its_default():
    with pytest.raises(SchemaError, match=r"\"sample\" has missing keys \['count'\]"):
        Schema(SAMPLE_SCHEMA).decode_record({"label": "a"}, SampleRecord)


def test_an_undeclared_subclass_is_not_stored_as_its_base():
    schema = Schema(SAMPLE_SCHEMA, RecordSchema("box", SampleBox, "sample"))
    for record in (ExtendedSample("a"), SampleBox(ExtendedSample("a"))):
        with pytest.raises(TypeError, match="ExtendedSample"):
            schema.encode_record(record)


def test_an_identifier_outlives_the_rewording_of_its_label():
    stored = create_identifier_codec("colour", {"red": "rosy"}).encode("rosy")
    reworded = create_identifier_codec("colour", {"red": "crimson"})
    assert reworded.decode(stored) == "crimson"
    with pytest.raises(SchemaError, match='unknown colour "blue"'):
        reworded.decode("blue")


def test_a_decision_outlives_the_rewording_of_its_doubt(toy_path):
    with Project(toy_path) as project:
        doubt = create_split_doubt(project.map(), 0, 20.0, WEAK_JOIN, "", 0.5)
        project.edit(project.map(), decide(project.map(), doubt, Decision.REJECTED))
    reworded = create_split_doubt(
        project.map(), 0, 20.0, DoubtType(WEAK_JOIN.id, "thin join"), "", 0.5
    )
    assert reworded.kind == "thin join"
    assert not select_open_doubts(Project(toy_path, read_only=True).map(), [reworded])


def iterate_records(tree, path=()):
    """Yield the path and content of every dict, except those inside lists."""
    if isinstance(tree, dict):
        yield path, tree
        for key, branch in tree.items():
            yield from iterate_records(branch, (*path, key))


def test_an_unknown_key_in_any_record_is_refused_by_name(released_path):
    records = migrations.migrate_file(hdf5.read_file(released_path))
    schemas = [CORE_SCHEMA, *(method.load_schema().schema for method in list_methods())]
    declared = {r.id: r.attributes.keys() for schema in schemas for r in schema.records.values()}
    for path, tree in iterate_records(records):
        keys = tree.keys() - {"model", "history"}
        forms = keys, keys - {"kind"}, keys - {"type"}
        for record_id in [name for name in declared if declared[name] in forms]:
            del declared[record_id]
            header = records["project"] | {"records": [path[0]]}
            changed = replace_value(records, path, tree | {"surplus": 1}) | {"project": header}
            with pytest.raises(SchemaError, match=r"unknown keys \['surplus'\]"):
                _decode_state(changed)
    stored_in_lists_or_frames = {
        *("edit", "patch", "anchoring.source"),
        *("anchoring.rearrangement", "anchoring.map_break", "anchoring.overlap"),
        "optical.round_statistics",
    }
    new_in_format_2 = {"anchoring.lengths", "anchoring.scaffolds", "clones.lane_warp"}
    new_in_format_2 |= {"clones.reference", "optical.regions"}
    assert declared.keys() == stored_in_lists_or_frames | new_in_format_2


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("project", "surplus"), 1, "surplus"),
        (("maps/1", "history", "surplus"), 1, "surplus"),
        (("maps/1", "model"), {"type": "clones.future"}, "clones.future"),
        (("maps/1", "method"), "future", 'unknown method "future"'),
        (("datasets/1", "kind"), "clones.future", "clones.future"),
    ],
)
def test_a_file_with_an_unknown_name_is_refused_and_unchanged(toy_path, path, value, message):
    records = hdf5.read_file(toy_path).records
    *parents, key = path
    parent = records
    for name in parents:
        parent = parent[name]
    parent[key] = value
    hdf5.write_file(toy_path, records)
    content = toy_path.read_bytes()
    with pytest.raises(InputError, match=message):
        Project(toy_path)
    assert toy_path.read_bytes() == content


def test_the_migration_does_not_drop_an_unknown_key(released_path):
    stored_file = hdf5.read_file(released_path)
    stored_file.records["maps/1"]["surplus"] = 1
    with pytest.raises(SchemaError, match="surplus"):
        _decode_state(migrations.migrate_file(stored_file))


@pytest.mark.parametrize(
    "path", [(), ("entry",), ("entry", "edit"), ("entry", "edit", "patch")], ids=len
)
def test_a_journal_entry_with_an_unknown_key_is_reported_by_name(toy_path, path):
    journal_path, content = Path(f"{toy_path}.journal"), toy_path.read_bytes()
    with Project(toy_path) as project:
        project.edit(project.map(), edits.flip(project.map(), 0))
        ((frame, _),) = frames.unpack_frames(journal_path.read_bytes())
    toy_path.write_bytes(content)
    record = dict(iterate_records(frame))[path]
    journal_path.write_bytes(frames.pack_frame(replace_value(frame, path, record | {"surplus": 1})))
    with Project(toy_path) as project:
        assert not project.history(project.map()).done
        assert "not applied" in project.notes[0] and "surplus" in project.notes[0]


@pytest.mark.parametrize("method", list_methods(), ids=lambda method: method.name)
def test_every_dataset_is_declared_and_every_array_has_a_shape_rule(method):
    schema = method.load_schema().schema
    assert all(schema.get_record(cls).id == cls.kind for cls in method.dataset_types)
    for record in (*schema.records.values(), *CORE_SCHEMA.records.values()):
        annotations = typing.get_type_hints(record.cls)
        for key, attribute in record.attributes.items():
            assert key in record.special_keys or not is_array_type(annotations[attribute]), key


def test_array_annotations_are_recognised():
    assert is_array_type(np.ndarray) and is_array_type(np.typing.NDArray[np.float32])
    assert not is_array_type(list[int])


def test_the_migration_imports_no_record_class():
    tree = ast.parse(Path(migrations.__file__).read_text("utf-8"))
    modules = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    package = frames.__name__.rpartition(".")[0]
    assert all(name.startswith(package) for name in modules if name.startswith("workbench"))


def test_every_released_doubt_type_is_declared(released_path):
    modules = contig_doubts, marker_doubts, optical_doubts, anchoring_doubts, variant_records
    modules += clone_doubts, shared_doubts
    types = {v for module in modules for v in vars(module).values() if isinstance(v, DoubtType)}
    assert len({doubt_type.id for doubt_type in types}) == len(types)
    maps = Project(released_path, read_only=True).maps
    released = {key.partition("\t")[0] for map in maps for key in map.reviews}
    assert len(released) == 21 and released <= {doubt_type.id for doubt_type in types}


def test_values_that_are_their_own_identifiers_are_unchanged():
    """They are stored as the API and the exports show them. Changing one needs a migration."""
    methods = {method.name for method in list_methods()}
    assert methods >= {"clones", "probes", "markers", "optical", "anchoring"}
    assert set(ConstraintType) >= {"force", "forbid", "break", "exclude", "trust", "cut"}
    assert set(Decision) >= {"accepted", "rejected", "skipped"}
    assert individual_qc.CONSTRAINT_PREFIX == "individual "
    flaws = {
        *(QUESTIONABLE, OFF_SCALE, NO_HITS, TWO_PLACES, IN_PIECES),
        *(layouts.CONFLICT, layouts.NO_ROOM, layouts.DISCORDANT),
        *marker_qc.FLAWS,
        *filters.REJECTION_REASONS.tolist(),
    }
    assert flaws >= {
        *("questionable", "off scale", "without hits", "two places", "in pieces"),
        *("conflict", "no room", "markers disagree"),
        *("noisy", "misfit", "two groups", "unlinked", "few calls", "distorted", "X chromosome"),
        *("no position", "excluded", "short", "few labels", "faint", "duplicate"),
    }
