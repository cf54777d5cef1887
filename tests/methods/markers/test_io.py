# ruff: noqa: E501
import gzip
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.methods.markers.factories import (
    attach_true_map,
    build_genetic_map,
    create_project,
    simulate_cross,
)
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError, WorkbenchError
from workbench.maps import edits
from workbench.methods.markers.datasets import CALL_LETTERS
from workbench.methods.markers.plugin import METHOD
from workbench.services.export_map import export
from workbench.services.import_files import read_files

CALLS = ["ABH-", "BBAH", "AHHB"]
MSTMAP_HEAD = (
    "population_type RIL2\npopulation_name p\ndistance_function haldane\ncut_off_p_value 1e-6\n"
    "no_map_dist 15\nno_map_size 0\nmissing_threshold 1\nestimation_before_clustering no\n"
    "detect_bad_data yes\nobjective_function COUNT\nnumber_of_loci 3\nnumber_of_individual 4\n\n"
)
MSTMAP = "locus_name p q r s\nm1 A B X U\nm2 b b a x\nm3 A AB ab B\n"
VCF_HEAD = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
SAMPLES = {
    "header.txt": MSTMAP_HEAD + MSTMAP,
    "wrapped.txt": MSTMAP_HEAD + MSTMAP.replace(" r s", "\nr s").replace(" a x", "\na x"),
    "bare.txt": MSTMAP.replace(" ", "\t"),
    "rqtl.csv": "id,size,m1,m2,m3\n,,1,1,2\n,,0,5.5,0\np,1.5,A,B,A\nq,-,B,B,H\nr,2,H,A,H\ns,3,-,H,B\n",
    "semicolons.csv": "id;m1;m2;m3\n;1;1;2\n;0;5,5;0\np;A;B;A\nq;B;B;H\nr;H;A;H\ns;NA;H;B\n",
    "csvr.csv": "id,,,p,q,r,s\nm1,1,0,AA,BB,AB,-\nm2,1,5.5,BB,BB,AA,AB\nm3,2,0,AA,AB,AB,BB\n",
    "numbers.csv": "My cross\n\nmarker,chr,bp,p,q,r,s\nm1,1,10,0,2,1,\nm2,1,20,2,2,0,1\nm3,2,5,0,1,1,2\n",
    "quoted.csv": '"marker","p","q","r","s"\n"m1","A","B","H",""\n"m2","B","B","A","H"\n"m3","A","H","H","B"\nTotal,3,3,3,2\n',
    "columns.tsv": "sample\tm1\tm2\tm3\np\tA\tB\tA\nq\tB\tB\tH\nr\tH\tA\tH\ns\t-\tH\tB\n",
    "cross.loc": "name = x\npopt = F2 ; note\nnloc = 3\nnind = 4\nm1 (a,h,b) a b\n h -\nm2 bbah\nm3 a h h b\n",
    "cross.raw": "data type f2 intercross\n4 3 1 symbols x=A\n*m1 xB\nH-\n*m2 BBxH\n*m3 xHHB\n*t 1 - 2 3\n",
    "cross.vcf": VCF_HEAD
    + "mother\tfather\tp\tq\tr\ts\n"
    + "".join(
        f"1\t{n}0\tm{n}\tA\tT\t.\t.\t.\tGT:DP\t" + "\t".join(f"{gt}:9" for gt in row.split()) + "\n"
        for n, row in enumerate(
            ["0/0 1/1 0/0 1/1 0/1 ./.", "1/1 0/0 0/0 0|0 1/1 1|0", "0/0 ./. 0/0 0/1 0/1 1/1"], 1
        )
    ),
}
ENCODERS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "empty rows": lambda text: text.replace("\n", "\n\n").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
}


def read_dataset(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_files([path], METHOD.readers, options=options).datasets[0]


def format_calls(data):
    return ["".join(CALL_LETTERS[call] for call in row) for row in data.unpack_calls()]


@pytest.mark.parametrize("encoder", ENCODERS)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_calls_however_it_is_saved(tmp_path, name, encoder):
    data = read_dataset(tmp_path / name, ENCODERS[encoder](SAMPLES[name]))
    assert (data.names.tolist(), format_calls(data)) == (["m1", "m2", "m3"], CALLS)


def test_positions_phenotypes_and_cross_are_kept(tmp_path):
    def read_sample(name):
        return read_dataset(tmp_path / name, SAMPLES[name])

    rqtl = read_sample("rqtl.csv")
    assert (rqtl.chromosome.tolist(), rqtl.cm.tolist()) == (["1", "1", "2"], [0, 5.5, 0])
    assert rqtl.phenotypes["size"].tolist() == ["1.5", "", "2", "3"]
    assert read_sample("semicolons.csv").cm.tolist() == [0, 5.5, 0]
    assert read_sample("cross.vcf").bp.tolist() == [10, 20, 30]
    assert read_sample("cross.raw").phenotypes["t"].tolist() == ["1", "", "2", "3"]
    assert (read_sample("header.txt").cross, read_sample("header.txt").map_function) == (
        "f2",
        "haldane",
    )


def test_files_with_the_same_individuals_become_one_dataset(tmp_path):
    header, *rows = SAMPLES["bare.txt"].splitlines(keepends=True)
    paths = [tmp_path / "chr1.txt", tmp_path / "chr2.txt"]
    paths[0].write_text(header + rows[0] + rows[1])
    paths[1].write_text(header + rows[2])
    (data,) = read_files(paths, format="genotypes").datasets
    assert (data.names.tolist(), format_calls(data)) == (["m1", "m2", "m3"], CALLS)


def test_gzip_and_spreadsheets(tmp_path):
    compressed = gzip.compress(SAMPLES["cross.vcf"].encode())
    assert format_calls(read_dataset(tmp_path / "cross.vcf.gz", compressed)) == CALLS
    with xlsxwriter.Workbook(tmp_path / "cross.xlsx") as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(SAMPLES["rqtl.csv"].splitlines()):
            sheet.write_row(number, 0, line.split(","))
    assert format_calls(read_dataset(tmp_path / "cross.xlsx")) == CALLS


@pytest.mark.parametrize(
    "name, old, new, message",
    [
        ("bare.txt", "\tb\tb", "\tb\tQ", 'line 3: call 2 is "Q"'),
        ("bare.txt", "\tab\tB", "\tab", "line 4: the row has 3 calls"),
        ("bare.txt", "m3", "m1", "line 4: the marker m1 occurs twice"),
        ("header.txt", "loci 3", "loci 4", "line 11: number_of_loci is 4"),
        ("rqtl.csv", "5.5,0", "5.5,five", 'line 3: the position "five"'),
        ("columns.tsv", "sample", "x", "whether the rows are markers or individuals"),
        ("cross.loc", "F2", "CP", "a locus of a CP population needs a type"),
        ("cross.raw", "BBxH", "BBx", "line 5: m2 has 3 calls for 4"),
        ("cross.vcf", "0|0", "zero", "line 4: a GT field is no genotype"),
    ],
)
def test_bad_input_is_reported_with_its_line(tmp_path, name, old, new, message):
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path / name, SAMPLES[name].replace(old, new))


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(sorted(SAMPLES)),
    st.integers(0, 999),
    st.integers(0, 40),
    st.text('\n\t ,;"*(A0é', max_size=3),
)
def test_corrupted_file_is_read_or_rejected_with_a_message(
    tmp_path, name, index, deleted_count, added
):
    text = SAMPLES[name]
    index %= len(text)
    try:
        data = read_dataset(tmp_path / name, text[:index] + added + text[index + deleted_count :])
    except WorkbenchError as error:
        assert name in str(error)
    else:
        assert len(set(data.names.tolist())) == len(data) > 0


def test_position_table_names_the_groups(tmp_path):
    truth = simulate_cross()
    rows = zip(truth.data.names.tolist(), truth.group, truth.cm, strict=True)
    lines = [f"{name};c{key};{cm:.3f}".replace(".", ",") for name, key, cm in rows]
    table = read_dataset(
        tmp_path / "places.csv", "\n".join(["Marker;Chr;Position (Mb)", *lines[::-2]])
    )
    assert table.bp[0] == pytest.approx(truth.cm[-1] * 1e6, abs=1e3)
    map = build_genetic_map(truth.data, positions=[table])
    assert [group.name for group in map.groups.values()] == ["c0", "c1", "c2"]


@pytest.fixture
def project(tmp_path, request):
    truth = simulate_cross(**getattr(request, "param", {}))
    names = to_text_array(["=cmd, a;(b)", *truth.data.names[1:].tolist()])
    traits = {"height": to_text_array([f"{n - 3.5}" if n else "" for n in range(150)])}
    data = replace(attach_true_map(truth), names=names, phenotypes=traits)
    with create_project(tmp_path, data) as project:
        yield project


def export_to_file(project, name, format=None):
    export(project, project.map(), project.path.with_name(name), format)
    return project.path.with_name(name)


CROSS_CASES = [
    {"cross": "dh", "swapped": 0.5},
    {"cross": "bc", "swapped": 0.5},
    {"cross": "f2", "dominant": 0.4},
    {"cross": "ril", "generation": 5},
]


@pytest.mark.parametrize("project", CROSS_CASES, indirect=True)
@pytest.mark.parametrize("format", ["rqtl", "loc", "mstmap"])
def test_exported_genotypes_are_in_map_order_and_in_phase(project, format):
    map, data = project.map(), read_dataset(export_to_file(project, "out.txt", format))
    rows = np.concatenate(list(map.get_rows_by_group().values()))
    assert np.count_nonzero(data.names != map.items[rows]) == (format != "rqtl")
    calls = data.unpack_calls()
    both = (calls[1:] > 0) & (calls[:-1] > 0)
    assert np.mean((calls[1:] & calls[:-1])[both] == 0) < 0.1
    if format == "rqtl":
        assert '"\'=cmd, a;(b)"' in project.path.with_name("out.txt").read_text()
        np.testing.assert_allclose(data.cm, map.placements.start[rows], atol=1e-3)
        assert data.phenotypes["height"][:3].tolist() == ["", "-2.5", "-1.5"]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("project", CROSS_CASES, indirect=True)
def test_rqtl_reads_the_complete_export(project):
    map = project.map()
    options = {"dh": ", genotypes=c('A','B'), crosstype='dh'", "ril": ", F.gen=5"}
    script = (
        "if (!requireNamespace('qtl', quietly=TRUE)) quit(status=9); library(qtl);"
        f"x <- read.cross('csv', '', commandArgs(TRUE){options.get(map.model.cross, '')});"
        "cat('', class(x)[1], totmar(x), nind(x), sum(ntyped(x)), sum(chrlen(x)),"
        "x$pheno$height[2])"
    )
    command = ["Rscript", "-e", script, export_to_file(project, "out.csv", "rqtl")]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 9:
        pytest.skip("R/qtl is not installed")
    kind, *values = result.stdout.split()[-6:]
    assert kind == map.model.cross.replace("ril", "bcsft")
    calls = np.count_nonzero(project.datasets[0].unpack_calls())
    length = sum(map.get_extent(key)[1] for key in map.groups)
    assert [float(value) for value in values] == pytest.approx(
        [240, 150, calls, length, -2.5], abs=0.01
    )


@pytest.mark.parametrize("name", ["out.mct", "out.map"])
def test_a_finished_map_is_read_back_and_can_be_spaced(project, name):
    map, imported = project.map(), read_files([export_to_file(project, name)])
    assert [group.name for group in imported.maps[0].groups.values()] == ["chr1", "chr2", "chr3"]
    assert ("=cmd,_a_(b)" if name == "out.mct" else "=cmd,_a__b_") in imported.maps[0].items
    spaced = build_genetic_map(project.datasets[0], "space", previous=imported.maps[0])
    assert spaced.get_extent(1) == pytest.approx(map.get_extent(1), abs=2)
    project.add(imported.datasets, imported.maps)
    with pytest.raises(WorkbenchError, match="without genotypes"):
        export_to_file(project, "out.csv", "rqtl")


def test_bins_and_allmaps_follow_an_edit(project):
    map = project.edit(project.map(), edits.flip(project.map(), 0))
    header, *rows = (
        line.split("\t")
        for line in export_to_file(project, "b.tsv", "bins").read_text().splitlines()
    )
    assert header[:6] == ["name", "bin", "group", "cM", "markers", "i1"]
    assert sum(int(row[4]) for row in rows) == 240
    assert {call for row in rows for call in row[5:]} == {"A", "B"}
    assert [int(row[1]) for row in rows[:3]] == [1, 2, 3]
    assert format_calls(read_dataset(export_to_file(project, "b.csv", "rqtl-bins"))) == [
        "".join(r[5:]) for r in rows
    ]
    first = export_to_file(project, "a.csv", "allmaps").read_text().splitlines()[1].split(",")
    assert first == ["chr1", f"{project.datasets[0].bp[map.rows(0)[0]]:.0f}", "chr1", "0.0"]


def test_trailing_empty_lines_do_not_change_the_delimiter(tmp_path):
    rows = ["marker,i1,i2,i3,i4", *(f"m{index},A,H,B,H" for index in range(6))]
    (tmp_path / "cross.csv").write_text("\n".join(rows) + "\n" * 20_000)
    (data,) = read_files([tmp_path / "cross.csv"]).datasets
    assert data.names.tolist() == [f"m{index}" for index in range(6)]
    assert data.individuals.tolist() == ["i1", "i2", "i3", "i4"]
