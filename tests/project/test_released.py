"""Projects saved by released versions. The files and their facts are never regenerated.

Each has a journal that was not folded in. `format-1-curated` also has decided doubts of every type,
decided variants, a tiling path, all six constraint types and undone edits.
"""

import json
import lzma
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pytest

from tests.project.facts import describe_project
from workbench import api
from workbench.methods.clones.layout.tiling import get_path_rows
from workbench.methods.markers.qc import individual_qc
from workbench.methods.markers.schema import GeneticMapModel
from workbench.methods.optical.variants.records import ImportedVariants, match_decisions
from workbench.serialization import hdf5

FIXTURE_DIRECTORY = Path(__file__).parent / "released"
MANUAL_PATH = Path(__file__).parents[2] / "docs" / "project-file.md"
curated_only = pytest.mark.parametrize("released", ["format-1-curated"], indirect=True)


class ReleasedProject(NamedTuple):
    path: Path
    facts: dict  # as `describe_project` returned them in that release
    doubt_keys: dict  # map name -> the keys of its decided doubts in that release
    variant_decisions: dict


@pytest.fixture(params=["format-1", "format-1-curated"])
def released(request, tmp_path):
    stem, path = FIXTURE_DIRECTORY / request.param, tmp_path / "old.cwb"
    path.write_bytes(lzma.decompress(stem.with_suffix(".cwb.xz").read_bytes()))
    shutil.copyfile(stem.with_suffix(".journal.bin"), f"{path}.journal")
    facts = json.loads(stem.with_suffix(".json").read_text("utf-8"))
    doubt_keys, variant_decisions = facts.pop("decided doubts"), facts.pop("variant decisions")
    return ReleasedProject(path, facts, doubt_keys, variant_decisions)


def save_in_current_format(path):
    with api.Project(path) as project:
        project.save()
    assert hdf5.read_file(path).format_version == hdf5.FORMAT_VERSION
    return api.Project(path, read_only=True)


def get_imported_variants(project):
    (dataset,) = (data for data in project.datasets if isinstance(data, ImportedVariants))
    return dataset.variants


def test_opening_keeps_all_curation_and_leaves_the_file_unchanged(released):
    content = released.path.read_bytes()
    project = api.Project(released.path, read_only=True)
    assert describe_project(project) == released.facts and not project.notes
    assert released.path.read_bytes() == content


def test_saving_keeps_all_curation(released):
    assert describe_project(save_in_current_format(released.path)) == released.facts


def test_saving_keeps_every_array(released):
    def count_arrays(path):
        arrays = Counter()

        def count_array(name, node):
            if isinstance(node, h5py.Dataset) and not name.endswith("record.json"):
                is_edited = "/placements/" in name or "/history/" in name
                arrays[node.dtype.str, node[...].tobytes()] += node.size > 0 and not is_edited

        with h5py.File(path) as file:
            file.visititems(count_array)
        return arrays

    expected = count_arrays(released.path)
    save_in_current_format(released.path)
    assert expected.total() > 100 and not expected - count_arrays(released.path)


def test_plain_h5py_reads_both_formats_as_the_manual_says(released):
    manual = MANUAL_PATH.read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    column_table = manual.partition("| column | meaning |")[2].partition("\n\n")[0]
    columns = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", column_table, re.M)))
    assert len(columns) == 12

    def check_example():
        variables = {}
        exec(example.replace('"rice.cwb"', repr(str(released.path))), variables)
        with h5py.File(released.path) as file:
            for group in file["maps"].values():
                assert set(columns) <= group["placements"].keys() and "items" in group
        return variables

    check_example()
    map = save_in_current_format(released.path).maps[0]
    variables = check_example()
    record = variables["record"]
    assert variables["names"] == map.items.tolist() and record["unit"] == map.unit
    assert record["model"]["type"] == "clones.model"
    edited = {int(key): group["edited"] for key, group in record["groups"].items()}
    assert edited == {key: group.edited for key, group in map.groups.items()}
    np.testing.assert_array_equal(variables["starts"], map.placements.start)


def test_every_map_can_be_reviewed_exported_undone_and_redone(released):
    with api.Project(released.path) as project:
        for map in project.maps:
            assert all(doubt.why for doubt in api.doubts(project, map))
            assert set(api.placements(project, map)["name"].tolist()) == set(map.items.tolist())
            count = len(project.history(map).done)
            for step in [project.undo] * count + [project.redo] * count:
                map = step(map)
    assert describe_project(api.Project(released.path, read_only=True)) == released.facts


def test_new_edits_are_appended_to_a_released_journal(released, tmp_path):
    old_journal = Path(f"{released.path}.journal").read_bytes()
    with api.Project(released.path) as project:
        map = project.maps[0]
        project.edit(map, api.edits.remove(map, map.rows(min(map.groups))[:1]))
        expected = describe_project(project)
        copy = shutil.copy(released.path, tmp_path / "crashed.cwb")
        journal = shutil.copy(f"{released.path}.journal", f"{copy}.journal")
    assert hdf5.read_file(copy).format_version == 1
    assert Path(journal).read_bytes().startswith(old_journal)
    recovered = api.Project(copy, read_only=True)
    assert describe_project(recovered) == expected != released.facts and not recovered.notes


@curated_only
def test_decided_doubts_stay_decided(released):
    project, kinds = save_in_current_format(released.path), set()
    for name, old_keys in released.doubt_keys.items():
        map = project.map(name)
        expected = dict(
            zip(old_keys, released.facts["maps"][name]["decisions"].split(), strict=True)
        )
        doubts = project.get_analyzer(map).find_doubts(map, api.Job())
        for doubt in [*doubts, *(variant.to_doubt() for variant in get_imported_variants(project))]:
            old_key = "\t".join([doubt.kind, *sorted(doubt.names)])
            assert map.reviews.get(doubt.key) == expected.get(old_key), old_key
            if old_key in expected:
                kinds.add(doubt.kind)
    # These three had a phrase among the names in their keys.
    assert kinds > {"conflict", "outdated distances", "variant"}


@curated_only
def test_decided_variants_stay_decided(released):
    project = save_in_current_format(released.path)
    map = project.map("Assembly")
    called = project.get_analyzer(map).assembly.get_variants(map, api.Job()).variants
    actual = {
        "imported": match_decisions(get_imported_variants(project), map),
        "called": match_decisions(called, map),
    }
    # That release rejected a 32.5 kb deletion that it had put in the wrong copy of a repeat. Each
    # copy now has its own call, and neither may inherit the decision, which stays in the map.
    assert released.variant_decisions["called"] == ["accepted", "rejected"]
    assert actual == released.variant_decisions | {"called": ["", "accepted", ""]}
    assert [round(variant.change, -3) for variant in called] == [-32e3, 24e3, -19e3]
    assert map.reviews["variant\tcalled\tdeletion\t\t2\t445474\t2\t482712\t32496"] == "rejected"


@curated_only
def test_the_tiling_path_and_excluded_individuals_are_recognised(released):
    project = save_in_current_format(released.path)
    for name in ("Clones", "Probes and bands"):  # from the file, and from the journal
        map = project.map(name)
        (expected,) = released.facts["maps"][name]["selections"]
        assert set(map.names(get_path_rows(map))) == set(expected.split())
    reasons = project.map("Markers").get_model(GeneticMapModel).excluded_individuals
    assert reasons["i9"] == individual_qc.EXCLUDED_BY_SETTINGS
    assert individual_qc.DUPLICATE in {
        individual_qc.get_reason_category(reason) for reason in reasons.values()
    }
