import dataclasses
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.factories import create_random_edit, create_toy_dataset, create_toy_map
from tests.methods.clones.io.helpers import get_lanes, import_text
from workbench import api
from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError, WorkbenchError
from workbench.maps import edits
from workbench.maps.model import Provenance
from workbench.maps.patches import apply_patch
from workbench.maps.tables import build_placements_table
from workbench.methods.clones.datasets import CloneAnnotations, CloneMarker, CloneMarkerHits
from workbench.methods.clones.io import fpc_writer
from workbench.methods.clones.io.formats import READERS
from workbench.methods.clones.layout.tiling import set_path
from workbench.project.project import Project
from workbench.services.import_files import read_files

PROJECT = """// fpc project small
// 8.5.1  Date: 10:54 Fri 18 Aug 2006  User: someone
// Contigs 1  Clones 3  Markers 1  Bands 7
// Framework Maize Label Chromosome Abbrev Chr Genome 0 AvgBand 4000  AvgInsert 12000
// Configure 429 Tol 5 Cut 1e-13 Gel 3000

BAC : "a"
Map "ctg4" Ends Left -1.000
Map "ctg4" Ends Right 1.000 Oldctg 9
Gel_number g1
Bands  5 3
Shotgun NONE TILE
Positive_OVERGO "m" New
Remark "one"
Fpc_remark "two"

Clone : "b"
Map "ctg4" Ends Left 0.000
Map "ctg4" Ends Right 1.000
Gel_number g1
Bands  1 2
Exact_match_to_cosmid "a"
Unknown_tag 5

BAC : "c"
Gel_number g2
Bands  3 2

Markerdata

Marker_OVERGO : "m"
Global_position 3012.5 Frame

Contigdata 4

Ctg4 10/6/105 15:24 Ok  0 # High 924
Chr_remark "Chr3" Pos   1.000
User_remark "checked"
"""
COR = np.array([600, 700, 40_000, 40_000, 500, 601, 699], ">u2").tobytes()


@pytest.fixture
def small_project(tmp_path):
    (tmp_path / "small.cor").write_bytes(COR)
    return import_text(tmp_path, "small.fpc", PROJECT)


def write_and_read(directory, map, datasets):
    fpc_writer.WRITER.write(directory / "out.fpc", map, datasets, Job())
    return read_files([directory / "out.fpc"], READERS)


def read_paragraphs(path):
    """Return each record's lines, ignoring their order and spacing."""
    records = re.split(r"\n\s*\n", path.read_text())[1:]
    return Counter(
        tuple(sorted(" ".join(line.split()) for line in record.strip().split("\n")))
        for record in records
        if record.strip()
    )


def test_a_project_is_read(small_project):
    (data,), (map,) = small_project.datasets, small_project.maps
    assert get_lanes(data) == {"a": [500, 601, 699], "b": [600, 700], "c": [40_000, 40_000]}
    assert (data.tolerance, data.gel_length, data.insert_kb, map.kb_per_unit) == (5, 3000, 12, 4)
    assert data.markers == {"m": CloneMarker("OVERGO", "3", 12.5, True)}
    assert (data.buried_in, map.remarks) == ({"b": "a"}, {"a": "one\ntwo"})
    assert map.selections == {"tiling_path": ("a",)}
    assert (map.groups[0].name, map.groups[0].remark) == ("ctg4", "checked")
    np.testing.assert_equal(
        [map.placements.start, map.placements.end], [[-1, 0, np.nan], [2, 2, np.nan]]
    )


@pytest.mark.parametrize("name", ["small", "biofpc", "ctgdemo"])
def test_a_round_trip_through_a_saved_project_keeps_every_line(
    name, small_project, tmp_path, request
):
    directory = tmp_path if name == "small" else request.getfixturevalue("real_data") / "clones"
    imported = read_files([directory / f"{name}.fpc"], READERS)
    with Project(tmp_path / "p.cwb", create=True) as project:
        project.add(imported.datasets, imported.maps)
    with Project(tmp_path / "p.cwb") as project:
        write_and_read(tmp_path, project.map(), project.datasets)
    assert read_paragraphs(tmp_path / "out.fpc") == read_paragraphs(directory / f"{name}.fpc")
    if name == "ctgdemo":
        assert not (tmp_path / "out.cor").exists() and "no ctgdemo.cor" in imported.notes[0]
    else:
        assert (tmp_path / "out.cor").read_bytes() == (directory / f"{name}.cor").read_bytes()


def test_edits_are_exported(small_project, tmp_path):
    (map,) = small_project.maps
    for create_edit in (
        lambda map: edits.remove(map, [1]),
        lambda map: edits.remark_items(map, [0], 'two\nsay "new"'),
        lambda map: edits.rename(map, 0, "short arm"),
        lambda map: set_path(map, ["c"]),
    ):
        map = apply_patch(map, create_edit(map).patch)[0]
    (data,), (reimported_map,), _ = write_and_read(tmp_path, map, small_project.datasets)
    assert (data.buried_in, data.remarks) == ({}, {"a": "two\nsay 'new'"})
    assert data.sequencing == {"c": "TILE"}
    assert reimported_map.groups[0].remark == "Named short arm; checked"


@given(st.integers(0, 1000))
def test_a_built_and_edited_map_keeps_its_layout(tmp_path_factory, seed):
    data, rng = create_toy_dataset(), np.random.default_rng(seed)
    hits = CloneMarkerHits(to_text_array(["c3"]), to_text_array(["m"]))
    notes = CloneAnnotations(
        name="n", names=hits.clone, hits=hits, markers={"m": CloneMarker("STS", "2", 1)}
    )
    map = create_toy_map(data).replace(provenance=Provenance("assemble"))
    for _ in range(4):
        map = apply_patch(map, create_random_edit(map, rng).patch)[0]
    (reimported,), (reimported_map,), _ = write_and_read(
        tmp_path_factory.mktemp("fpc"), map, [data, notes]
    )
    assert (get_lanes(reimported), reimported.markers, reimported.remarks) == (
        get_lanes(data),
        notes.markers,
        map.remarks,
    )
    assert (reimported.hits.clone.tolist(), reimported.hits.marker.tolist()) == (["c3"], ["m"])
    old, new = map.placements, reimported_map.placements
    assert (
        len(set(zip(old.group, new.group, strict=True)))
        == len(set(old.group))
        == len(set(new.group))
    )
    placed = old.group >= 0
    np.testing.assert_allclose(
        [new.start[placed], new.end[placed]], [old.start[placed], old.end[placed]], atol=0.5
    )
    assert len(build_placements_table(reimported_map)["name"]) == len(data)


def test_dyes_and_decimals_are_encoded_as_distinct_integers(tmp_path):
    data = dataclasses.replace(
        create_toy_dataset(3),
        bands=np.tile(np.float32([50.1, 500, 50.1]), 3),
        channels=np.tile(np.uint8([0, 0, 1]), 3),
        channel_names=("B", "G"),
    )
    (reimported,) = write_and_read(tmp_path, create_toy_map(data), [data]).datasets
    assert get_lanes(reimported)["c0"] == [1503, 15_000, 16_553]


@pytest.mark.parametrize(
    ("has_bands", "message"), [(True, "not an unmodified output"), (False, "read as part of")]
)
def test_another_cor_file_is_not_replaced(tmp_path, has_bands, message):
    data = create_toy_dataset()
    if not has_bands:
        data = dataclasses.replace(
            data, offsets=data.offsets * 0, bands=data.bands[:0], channels=data.channels[:0]
        )
    (tmp_path / "out.cor").write_text("mine")
    with api.Project(tmp_path / "p.cwb", create=True) as project:
        (map,) = project.add([data], [create_toy_map(data)])
        with pytest.raises(WorkbenchError, match=message):
            api.export(project, map, tmp_path / "out.fpc")
    assert (tmp_path / "out.cor").read_text() == "mine" and not (tmp_path / "out.fpc").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PROJECT.replace("5 3", "6 3"), "line 7: the bands of a lie outside"),
        (PROJECT.replace("Left 0.000", "Left x"), "line 18: expected a line such as Map"),
        (PROJECT.replace('"c"', '"a"'), "line 25: a second clone is named a"),
        (PROJECT[: PROJECT.index('BAC : "c"')], "ends after 2 of 3 clones"),
    ],
    ids=["bands", "position", "name", "cut off"],
)
def test_bad_projects_name_the_line(small_project, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        import_text(tmp_path, "small.fpc", text)
