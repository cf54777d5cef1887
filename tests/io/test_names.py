import csv
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.io.corrupted_projects import read_demo_records
from workbench.core.datasets import to_text_array
from workbench.io.names import escape_formula, normalize_cell
from workbench.io.table_output import write_table
from workbench.io.tables import read_rows
from workbench.project.project import Project
from workbench.services.export_map import export
from workbench.services.import_files import read_files

SPECIAL_NAMES = [
    "=1+1",
    "{=1+1}",
    "@a",
    "-a",
    "+a",
    "'=b",
    "<b>",
    "a/b\\c",
    'a"b',
    "a,b;c",
    "a b",
    "é水",
    "A B",
]


def insert_special_names(names):
    return to_text_array([*SPECIAL_NAMES, *names[len(SPECIAL_NAMES) :].tolist()])


def assert_no_formula(path):
    if path.suffix == ".xlsx":
        with zipfile.ZipFile(path) as book:
            assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
        return
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t"):
            assert not any(re.match(r"[=@]|[+-][a-z]", cell) for cell in row)


@given(st.text("'=+-@a1.", max_size=5))
def test_escaped_name_round_trips(name):
    assert normalize_cell(escape_formula(name)) == name


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".xlsx"])
def test_names_stay_text_in_cells_and_headings(suffix, tmp_path):
    path, names = tmp_path / f"table{suffix}", [*SPECIAL_NAMES, "a\tb", "a\nb"]
    write_table(
        path,
        {"name": to_text_array(names), **{name: np.arange(len(names)) for name in SPECIAL_NAMES}},
    )
    assert_no_formula(path)
    header, *rows = (row.cells for row in read_rows(path))
    assert header == ["name", *SPECIAL_NAMES]
    assert [row[0] for row in rows] == [*SPECIAL_NAMES, "a b", "a b"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The demo, with SPECIAL_NAMES for the first items, probes and individuals."""
    directory = tmp_path_factory.mktemp("names")
    read_demo_records(directory)
    demo = Project(directory / "demo.cwb", read_only=True)
    fields = ("names", "probes", "individuals")
    datasets = [
        replace(
            data,
            **{
                name: insert_special_names(getattr(data, name))
                for name in fields & vars(data).keys()
            },
        )
        for data in demo.datasets
    ]
    with Project(directory / "odd.cwb", create=True) as project:
        project.add(
            datasets, [map.replace(items=insert_special_names(map.items)) for map in demo.maps]
        )
    return project


@pytest.mark.parametrize(
    ("method", "format", "file"),
    [
        *(("probes", "matrix", f"m{suffix}") for suffix in (".tsv", ".csv", ".xlsx")),
        ("markers", "rqtl", "cross.csv"),
        ("clones", "fpc", "map.fpc"),
    ],
)
def test_an_export_imports_with_the_same_names(project, method, format, file, tmp_path):
    map = next(map for map in project.maps if map.method == method)
    export(project, map, tmp_path / file, format)
    if format != "fpc":
        assert_no_formula(tmp_path / file)
    before, after = project.datasets_of(map)[0], read_files([tmp_path / file]).datasets[0]
    for name in ("names", "probes", "individuals") & vars(before).keys():
        assert (
            set(SPECIAL_NAMES)
            <= set(getattr(after, name).tolist())
            <= set(getattr(before, name).tolist())
        )
