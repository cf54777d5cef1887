from itertools import zip_longest

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from tests.methods.clones.io.helpers import LIBRARIES, get_lanes, import_text, sort_bands
from workbench.core.errors import InputError
from workbench.methods.clones.datasets import CloneMarker
from workbench.methods.clones.io.formats import READERS
from workbench.services.import_files import list_readers, read_files, select_reader

SHAPES = {
    "long": lambda lib: [["Clone", "Size (bp)"], *([n, b] for n in lib for b in lib[n])],
    "long, bare": lambda lib: [[n, b] for n in lib for b in lib[n]],
    "long, more columns": lambda lib: [
        ["band", "size", "area", "clone_id"],
        *([k, b, 7, n] for n in lib for k, b in enumerate(lib[n])),
    ],
    "wide": lambda lib: [
        ["name", "bands", *(f"Band {k}" for k in range(1, 9))],
        *([n, len(lib[n]), *lib[n]] for n in lib),
    ],
    "wide, one heading": lambda lib: [["clone", "bands"], *([n, *lib[n]] for n in lib)],
    "wide, bare": lambda lib: [[n, *lib[n]] for n in lib],
    "wide, counted": lambda lib: [[n, len(lib[n]), *lib[n]] for n in lib],
    "a column a clone": lambda lib: [list(lib), *zip_longest(*lib.values(), fillvalue="")],
}


@pytest.mark.parametrize("shape", SHAPES)
@given(library=LIBRARIES, delimiter=st.sampled_from(",;\t"), title=st.booleans())
def test_every_layout_round_trips(tmp_path_factory, shape, library, delimiter, title):
    rows = [["My library"], []] * title + SHAPES[shape](library)
    text = "\n".join(delimiter.join(map(str, row)) for row in rows)
    (data,) = import_text(tmp_path_factory.mktemp("table"), "t.csv", text).datasets
    assert get_lanes(data) == sort_bands(library)


def test_a_spreadsheet_with_merged_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for row_index, row in enumerate([["BAC", "size"], [17, 500.5], [None, 40], ["b", 90]], 2):
            sheet.write_row(row_index, 1, row)
    (data,) = read_files([tmp_path / "t.xlsx"], READERS).datasets
    assert get_lanes(data) == {"17": [40, 500.5], "b": [90]}


@pytest.mark.parametrize(
    "text",
    [
        "clone;dye;size\na;Green;70,5\na;blue;90\nb;B;NA\na;G;60\n",
        "clone,dye,size 1,size 2\na,G,70.5,60\na,B,90,0\nb,B\n",
        "clone\tgreen\tblue\na\t70.5\t90\na\t60\nb\n",
        'clone,dye,sizes\na,G,"70.5, 60"\na,B,90\nb,G,\n',
    ],
)
def test_dyes_become_channels(tmp_path, text):
    (data,) = import_text(tmp_path, "t.csv", text).datasets
    assert get_lanes(data) == {"a": [("B", 90), ("G", 60), ("G", 70.5)], "b": []}


def test_second_gel_of_a_clone_is_a_separate_lane(tmp_path):
    (data,) = import_text(tmp_path, "t.csv", "clone,gel,size\na,g1,70\na,g2,71\na,g1,90\n").datasets
    assert get_lanes(data) == {"a": [70, 90], "a.2": [71]}


def test_ambiguous_table_requires_options(tmp_path):
    text = "Klon;Nummer;Länge\na;1;1.234\na;2;950\n"
    with pytest.raises(InputError, match="line 1: the clone and size columns cannot be"):
        import_text(tmp_path, "t.csv", text)
    columns = {"clone_column": "Klon", "size_column": "Länge"}
    with pytest.raises(InputError, match=r"line 2: 1\.234 may be a decimal or thousands"):
        import_text(tmp_path, "t.csv", text, **columns)
    (data,) = import_text(tmp_path, "t.csv", text, **columns, thousands=True).datasets
    assert get_lanes(data) == {"a": [950, 1234]}


def test_unit_and_total_rows_are_skipped(tmp_path):
    (data,) = import_text(tmp_path, "t.csv", "clone,size\n,(bp)\na,50\na,70\nTotal,120\n").datasets
    assert get_lanes(data) == {"a": [50, 70]}
    with pytest.raises(InputError, match="band sizes is empty"):
        import_text(tmp_path, "t.csv", "clone,dye,size\na,B,\nb,B,\n")


@pytest.mark.parametrize(
    ("text", "reader"),
    [
        ("clone,band 1,band 2,band 3\na,600,7050,12120\nb,640,1705,9000\n", "band-table"),
        ("clone,dye,size,height\na,B,60.5,900\n", "genemapper"),
        ("clone,marker,length\na,m1,200\n", "clone-notes"),
        ("id,1,2,3\nr1,A,B,A\nr2,B,B,A\nr3,A,A,B\n", None),
    ],
)
def test_reader_detection_distinguishes_table_kinds(tmp_path, text, reader):
    (tmp_path / "t.csv").write_text(text)
    detected = select_reader(tmp_path / "t.csv", list_readers())
    assert (detected.name if detected in READERS else None) == reader


def test_a_bad_size_names_its_line(tmp_path):
    with pytest.raises(InputError, match="line 5: '7O' is not a number"):
        import_text(tmp_path, "t.csv", "clone,size\n\na,50\n\na,7O\n")


def generate_peak_table(rng, background_counts):
    rows, truth = ["Dye/Sample Peak\tSample File Name\tSize\tHeight\tArea\tData Point\t"], {}
    for lane, background in enumerate(background_counts):
        name, gain = f"p1_A{lane + 1:02d}", rng.lognormal(0, 0.3)
        truth[name] = set()
        for dye in "BGYRO":
            sizes = rng.choice(np.arange(5000, 50_000), 30 + background, replace=False) / 100
            heights = gain * rng.lognormal(np.log([3000] * 30 + [150] * background), 0.4)
            truth[name] |= {(dye, size) for size in sizes[:30].tolist() if dye != "O"}
            rows.append(f'"{dye},1"\t{name}.fsa\t\t9000\t1\t1\t')
            for peak, (size, height) in enumerate(sorted(zip(sizes, heights, strict=True)), 2):
                rows.append(f'"{dye},{peak}"\t{name}.fsa\t{size}\t{height:.0f}\t1\t1\t')
    return "\n".join(rows), truth


@pytest.mark.parametrize("background", [[0] * 6, [100] * 6, [20, 200, 0, 60, 60, 60]])
def test_genemapper_background_is_removed(tmp_path, background):
    text, truth = generate_peak_table(np.random.default_rng(1), background)
    (data,) = import_text(tmp_path, "t.txt", text).datasets
    assert data.channel_names == ("B", "G", "Y", "R")
    for name, actual in get_lanes(data).items():
        assert len(set(actual) ^ truth.pop(name)) <= 2
    assert not truth


def test_hits_remarks_and_framework_positions(tmp_path):
    files = {
        "hits.csv": 'Marker,Type,Clone\nm1,OVERGO,"a, b"\n',
        "remarks.tsv": "clone\tremark\na\tgrows slowly\n",
        "more.ace": 'BAC : "c"\nPositive_STS "m2"\nRemark "x"\n\nMarker_STS : "m2"\nRemark "y"\n',
        "genetic.fw": "m1 3 12.5 F\nm2 X 1 P\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (data,) = read_files([tmp_path / name for name in files], READERS).datasets
    assert (data.hits.clone.tolist(), data.hits.marker.tolist()) == (
        list("abc"),
        ["m1", "m1", "m2"],
    )
    assert data.remarks == {"a": "grows slowly", "c": "x"}
    assert data.markers == {
        "m1": CloneMarker("OVERGO", "3", 12.5, True),
        "m2": CloneMarker("STS", "X", 1, False, ("y",)),
    }


def test_sequence_is_digested_into_clones(tmp_path):
    site = "AAGCTT"
    bases = site.join(["C" * 900, "C" * 994, "C" * 50, "C" * 700 + "N", "C" * 1994, "C" * 900])
    (data,) = import_text(tmp_path, "t.fa", f">s x\n{bases}\n").datasets
    assert get_lanes(data) == {"ssd1": [1000, 2000]}
    (data,) = import_text(tmp_path, "t.fa", f">s\n{bases}\n", ladder="4000:100,1000:300").datasets
    assert get_lanes(data) == {"ssd1": [200, 300]}
    (data,) = import_text(tmp_path, "t.fa", f">s\n{bases * 4}\n", piece_kb=10).datasets
    assert len(data) == 6 and data.remarks["ssd6"].endswith(f"{4 * len(bases):,}")


def test_first_framework_marker_without_position_is_not_a_title(tmp_path):
    (data,) = import_text(tmp_path, "t.fw", "My map\nm1\t3\t\tF\nm2\t3\t1.5\tF\n").datasets
    assert list(data.markers) == ["m1", "m2"]


def test_rerun_sample_is_independent_of_block_size(tmp_path, monkeypatch):
    text, _ = generate_peak_table(np.random.default_rng(2), [40, 40])
    text = f"{text}\n{text}\n"
    expected = get_lanes(import_text(tmp_path, "t.txt", text).datasets[0])
    assert list(expected) == ["p1_A01", "p1_A02", "p1_A01.2", "p1_A02.2"]
    assert expected["p1_A01"] == expected["p1_A01.2"]
    monkeypatch.setattr("workbench.io.text.BLOCK_BYTES", 2000)
    assert get_lanes(import_text(tmp_path, "t.txt", text).datasets[0]) == expected


def test_uneven_trailing_commas_do_not_change_a_bare_table(tmp_path):
    rows = [f"c{i},{700 + i},{900 + 3 * i},{1500 + 7 * i},{2100 + i}" for i in range(12)]
    (tmp_path / "bands.csv").write_text(
        "".join(f"{r}{',' * (i % 2)}\n" for i, r in enumerate(rows))
    )
    (data,) = read_files([tmp_path / "bands.csv"]).datasets
    assert data.names.tolist() == [f"c{i}" for i in range(12)]
    assert data.band_counts.tolist() == [4] * 12


def test_ragged_first_column_is_detected_as_a_clone(tmp_path):
    text = "a0A00,a1A00\n20,20\n20,20\n,20\n,20\n"
    (data,) = import_text(tmp_path, "t.csv", text).datasets
    assert data.band_counts.tolist() == [2, 4]
