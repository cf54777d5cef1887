import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from xlsxwriter import Workbook

from workbench.cli.main import root_command
from workbench.core.errors import InputError
from workbench.methods.probes.io.readers import READER
from workbench.methods.probes.io.signal_threshold import estimate_threshold
from workbench.services.import_files import read_files

EXPECTED = {"a": [1, 0, 2], "b": [0, 1, 1], "c": [0, 0, 1]}


def read_text(directory, text, readers=(READER,), **options):
    (directory / "t.csv").write_text(text)
    format = READER.name if options else None
    return read_files([directory / "t.csv"], readers, format, options).datasets[0]


def get_rows(table):
    return dict(
        zip(table.names.tolist(), table.calls.to_matrix(len(table.probes)).tolist(), strict=True)
    )


@pytest.mark.parametrize(
    "text",
    [
        "clone,q,r,s\na,1,0,\nb,0,1,1\nc,0,0,1\n",
        "Screen of May\n\nClone ID;q;r;s\na;+;-;?\nb;-;++;+\n\nc;NEG;neg;Pos\n",
        "probe\ta\tb\tc\nq\t1\t0\t0\nr\t0\t1\t0\ns\tNA\t1\t1\n",
        ",,,,\n,clone,q,r,s\n,a,1.0,0.0\n,b,0,1,1\n,c,0,0,1\n",
        "clone,q,r,s,Total\na,1,0,,1\nb,0,1,1,2\nclone,q,r,s,Total\nc,0,0,1,1\nSum,1,1,2,4\n",
        "q,r,Remark,Clone,s\n1,0,weak,a,\n0,1,,b,1\n0,0,redone,c,1\n-----\n",
        "clone;q;r;s\na;812,5;20;\nb;31;790;1020,25\nc;18,5;25;905\n",
        "clone,probe,result\na,q,+\na,r,-\nb,q,-\nb,r,+\nb,s,+\nc,q,-\nc,r,-\nc,s,+\n",
    ],
)
def test_table_variants_give_the_same_calls(tmp_path, text):
    table = read_text(tmp_path, text, readers=(READER,) if "812" in text or "Sum" in text else None)
    assert (get_rows(table), table.probes.tolist()) == (EXPECTED, ["q", "r", "s"])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("clone,probe\na,q\nb,r\nb,s\nc,s\nb,s\n", {}),
        ('Probe\tPositive clones\nq\ta\nr\tb\ns\t"b, c"\n', {}),
        ("a,q\nb,r\nb,s\nc,s\n", {"rows": "hits"}),
        ("clone,probe,signal\na,q,812\nb,r,95\nb,s,700\nc,s,1400\n", {}),
        ("clone,q,r,s\na,x,,\nb,,x,x\nc,,,x\n", {}),
    ],
)
def test_unlisted_cells_are_negative_if_only_hits_are_listed(tmp_path, text, options):
    assert get_rows(read_text(tmp_path, text, **options)) == EXPECTED | {"a": [1, 0, 0]}


@given(st.lists(st.tuples(*map(st.sampled_from, ("abc", "qrs", "+-?"))), max_size=12))
def test_duplicate_rows_prefer_hit_then_negative(tmp_path_factory, rows):
    rows = [("a", "q", "+"), *rows]
    text = "clone,probe,result\n" + "".join(f"{','.join(row)}\n" for row in rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("workbench.io.text.BLOCK_BYTES", 24)
        table = read_text(tmp_path_factory.mktemp("list"), text)
    calls, probes = get_rows(table), table.probes.tolist()
    for clone, probe, _ in rows:
        results = {result for *cell, result in rows if cell == [clone, probe]}
        assert calls[clone][probes.index(probe)] == (
            1 if "+" in results else 0 if "-" in results else 2
        )


def test_orientation_is_detected_from_names(tmp_path):
    for text in (",b0001A01,b0001A02\nx,1,0\ny,1,1\n", "x\ty\nb0001A01\t1\t1\nb0001A02\t0\t1\n"):
        assert get_rows(read_text(tmp_path, text)) == {"b0001A01": [1, 1], "b0001A02": [0, 1]}
    assert get_rows(read_text(tmp_path, ",a,b\nx,1,0\n", rows="probes")) == {"a": [1], "b": [0]}


def test_spreadsheet_is_read(tmp_path):
    with Workbook(tmp_path / "t.xlsx") as book:
        emissions = book.add_worksheet()
        for line, row in enumerate(
            [["clone", *"qrs"], ["a", 1, 0], ["b", 0, True, 1], ["c", "-", 0, "+"]]
        ):
            emissions.write_row(line + 1, 1, row)
    assert get_rows(read_files([tmp_path / "t.xlsx"]).datasets[0]) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",a,b\nx,1,0\n", "line 1: cannot determine whether the rows are clones or probes"),
        ("clone,q,r\na,1,0\nb,0,1\na,1,1\n", "line 4: a is also in line 2"),
        ("clone,q,q\na,1,0\n", "line 1: 2 columns are named q"),
        ("a,1,1,0\nb,0,1,1\n", "line 1: the first row must name the columns"),
        ("clone,q,r\na,1,0\nb,0,maybe\n", "line 3: 'maybe' is not 0, 1"),
        ("clone,q,r\na,1,0\nb,0,1,1\nc,0,1\n", "line 3: the row has 4 cells, but the header has 3"),
        (
            "clone,q,r,s\na,1,0,1\nb,0,11,1\nc,1,1,0\n",
            "line 3: 11 in column r is not a 0/1 call",
        ),
        ("clone,size,q,r\na,41,0,1\nb,38,1,1\n", "line 2: 41 in column size"),
        ("clone;q;r\na;1,234;80\nb;950;75\n", "line 2: 1,234 may be a decimal or thousands"),
        ("clone,q,r\na,0,0\n", "no cell is a hit"),
        ("clone,q,r\n", "line 1: a table needs"),
    ],
)
def test_ambiguous_table_is_rejected_with_line_number(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_files([tmp_path / "t.csv"], [READER], READER.name)


@given(
    arrays(np.int8, st.tuples(st.integers(2, 6), st.integers(2, 6)), elements=st.integers(0, 2)),
    st.booleans(),
    st.sampled_from(",;\t"),
)
def test_random_table_round_trips(tmp_path_factory, matrix, transposed, separator):
    matrix[0, :2] = 1, 0
    grid = [["clone", *(f"q {index}" for index in range(matrix.shape[1]))]]
    grid += [[f"é{index}", *np.array(["0", "1", ""])[row]] for index, row in enumerate(matrix)]
    grid[0][0] = "probe" if transposed else "clone"
    text = "\n".join(map(separator.join, zip(*grid, strict=True) if transposed else grid))
    table = read_text(tmp_path_factory.mktemp("table"), text)
    np.testing.assert_equal(table.calls.to_matrix(len(table.probes)), matrix)


@given(
    st.lists(
        st.lists(
            st.sampled_from(["clone", "probe", "hit", "a", "1", "0", "7.5", "", "+"]), max_size=4
        ),
        max_size=5,
    )
)
def test_random_cells_give_a_table_or_an_input_error(tmp_path_factory, grid):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text("\n".join(map(",".join, grid)))
    assert 0 <= READER.detect(path, path.read_text()) <= 1
    try:
        (table,) = read_files([path], [READER], READER.name).datasets
    except InputError as error:
        assert error.cause
    else:
        assert table.calls.to_matrix(len(table.probes)).any()


@pytest.mark.parametrize("share", [0.01, 0.3, 0.8])
@pytest.mark.parametrize("shape", ["log-normal", "normal", "clipped"])
def test_the_proposed_threshold_lies_in_the_valley(share, shape):
    rng = np.random.default_rng(1)
    hit = rng.random(50_000) < share
    signals = np.where(hit, rng.normal(600, 110, len(hit)), rng.normal(0, 40, len(hit)))
    if shape == "log-normal":
        signals = np.where(hit, 900, 100) * rng.lognormal(0, 0.35, len(hit))
    signals = signals.clip(0 if shape == "clipped" else None)
    assert np.mean((signals > estimate_threshold(signals)) != hit) < 0.004


def test_grades_above_the_lowest_are_hits(tmp_path):
    table = read_text(tmp_path, "clone,q,r,s\na,0,3,1\nb,2,0,0\nc,0,0,3\n")
    assert get_rows(table) == {"a": [0, 1, 1], "b": [1, 0, 0], "c": [0, 0, 1]}


def test_a_threshold_can_be_set(tmp_path):
    table = read_text(tmp_path, "clone,q,r\na,5,50\nb,500,7\n", signal_threshold=100)
    assert (get_rows(table), table.signal_threshold) == ({"a": [0, 0], "b": [1, 0]}, 100)


def test_the_command_line_from_simulation_to_export(tmp_path):
    def run_command(*arguments):
        result = CliRunner().invoke(root_command, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    directory, project = tmp_path / "set", tmp_path / "p.cwb"
    run_command(
        "simulate", "oligo", directory, "genome_mb=0.4", "untested=0.05", "intensities=true"
    )
    assert "98 of 98 clones in 1 contig" in run_command(
        "probes", "assemble", directory / "probes.csv", "-o", project
    )
    run_command("export", project, tmp_path / "matrix.csv", "--format", "matrix")
    original, exported = (
        read_files([path]).datasets[0]
        for path in (directory / "probes.csv", tmp_path / "matrix.csv")
    )
    assert get_rows(original) == get_rows(exported)
    run_command("export", project, tmp_path / "probes.tsv", "--format", "probes")
    assert len((tmp_path / "probes.tsv").read_text().splitlines()) == 501
    assert "probes=500" in run_command("plan", "probes", "--project", project)
