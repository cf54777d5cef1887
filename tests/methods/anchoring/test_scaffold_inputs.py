"""Contig lengths, AGP files, and the position tables of jcvi and Lep-MAP3."""

import pytest

from tests.methods.anchoring.factories import (
    accept_doubts,
    add_anchored_map,
    create_project,
    find_doubts,
    format_layout,
)
from workbench.compute.jobs import Job
from workbench.core.errors import InputError, WorkbenchError
from workbench.project.project import Project
from workbench.services.export_map import export
from workbench.services.import_files import read_files

AGP = """\
##agp-version 2.1
s1 1 50000 1 W a 1 50000 -
s1 50001 50200 2 N 200 scaffold yes proximity_ligation
s1 50201 70200 3 W b 1 20000 -
s1 70201 70300 4 U 100 contig no na
s1 70301 100300 5 W c 1 30000 ?
s2 1 25000 1 W b 20001 45000 +
s2 25001 25020 2 N 20 scaffold yes paired-ends
s2 25021 35020 3 W d 1 10000 -
s2 35021 44020 4 W f 1 9000 +
s3 1 7000 1 W e 1 7000 +
""".replace(" ", "\t")


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).write_text(text)
    return [directory / name for name in files]


def export_agp(project, map, directory):
    export(project, map, directory / "out.agp")
    return (directory / "out.agp").read_text()


@pytest.mark.parametrize(
    "name, text",
    [
        ("c.fa.fai", "a\t50000\t3\t60\t61\nb\t45000\t50900\t60\t61\n"),
        ("c.chrom.sizes", "a 50000\r\nempty 0\r\n\r\nb 45000\r\n"),
        ("c.sizes", "Contig;Length\na;50.000\nb;45.000\n"),
    ],
)
def test_lengths_are_enough_for_agp(tmp_path, name, text):
    cross = "b,1000,1,0\nb,40000,1,4\na,45000,1,8\na,2000,1,12\n"
    with create_project(tmp_path, *write_files(tmp_path, {name: text, "x.csv": cross})) as project:
        map = add_anchored_map(project)
        assert export_agp(project, map, tmp_path).endswith("95100\t3\tW\ta\t1\t50000\t-\n")
        with pytest.raises(WorkbenchError, match="without their bases"):
            export(project, map, tmp_path / "out.fasta")


def test_optical_map_needs_more_than_lengths(genome, tmp_path):
    paths = *write_files(tmp_path, {"c.sizes": "a\t50000\n"}), genome / "optical.cmap"
    with create_project(tmp_path, *paths) as project:
        for weights in ({}, {"optical": 1}):
            with pytest.raises(WorkbenchError, match="not only their lengths"):
                add_anchored_map(project, weights)


def test_agp_alone_is_exported_unchanged(tmp_path):
    with create_project(tmp_path, *write_files(tmp_path, {"in.agp": AGP})) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == {"s1": "a- b- c?", "s2": "b+ d- f+", "s3": "e+"}
    with Project(project.path) as reopened:
        assert export_agp(reopened, reopened.map(), tmp_path) == AGP


def test_own_agp_round_trips(genome, project, tmp_path):
    exported = export_agp(project, accept_doubts(project, project.map()), tmp_path)
    (directory := tmp_path / "again").mkdir()
    with create_project(directory, genome / "contigs.fasta", tmp_path / "out.agp") as second:
        again = export_agp(second, add_anchored_map(second), directory)
    actual, expected = (
        sorted(line for line in text.splitlines() if line[0] != "#") for text in (again, exported)
    )
    assert actual == expected


def test_markers_check_the_scaffolds_of_an_agp(tmp_path):
    lines = []
    for index, name in enumerate("abcd"):
        start = 100_100 * index
        lines.append(f"s1 {start + 1} {start + 100_000} {2 * index + 1} W {name} 1 100000 +")
        lines.append(
            f"s1 {start + 100_001} {start + 100_100} {2 * index + 2} U 100 scaffold yes map"
        )
    cross = (f"{'abcd'[n // 8]},{n % 8 * 12_000 + 900},{n // 16 + 1},{n % 16}\n" for n in range(32))
    files = {"in.agp": "\n".join(lines[:-1]) + "\n", "x.csv": "".join(cross)}
    with create_project(tmp_path, *write_files(tmp_path, files)) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == {"chr1": "a+ b+", "chr2": "c+ d+"}
        assert find_doubts(project, map, "possible join")[0].names == ("b", "c")
        changed = project.get_analyzer(map).build_tables(map, Job(1))["Changed joins"]
    assert [column.tolist() for column in changed.values()] == [["b"], ["c"], ["s1 of in"]]


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("c.fai", "a\t5\nb\t6\na\t7\n", "line 3: the contig a is listed twice"),
        ("c.fai", "a\t5\nb\tlong\n", "line 2: 'long' is not"),
        ("x.agp", AGP.replace("50201", "50202"), "line 4: expected a range from 50,201"),
        ("x.agp", AGP.replace("1\t20000", "1\t20001"), "line 4: the part has 20,001 bp"),
        ("x.agp", AGP.replace("20001\t45000", "19001\t44000"), "line 7: bases of b are also used"),
        ("x.agp", AGP.replace("\t?", "\tx"), "line 6: 'x' is not an orientation"),
        ("x.agp", AGP.replace("\t?", ""), "line 6: expected 9 columns"),
        ("x.agp", AGP.replace("s3", "s1"), "line 11: the lines of s1 are not consecutive"),
        ("x.txt", "CHR POS male female\na 900 0.0 0.0\na 1900 far 1\n", "line 3: 'far' is not"),
    ],
)
def test_errors_name_the_invalid_line(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_files(write_files(tmp_path, {name: text}))


def read_genetic_maps(directory, files):
    maps = read_files(write_files(directory, files)).maps
    return {
        map.name: {
            map.groups[key].name: map.placements.start[rows].tolist()
            for key, rows in map.get_rows_by_group().items()
        }
        for map in maps
    }


@pytest.mark.parametrize(
    "names, expected",
    [
        (("1:0.000", "1:2.5"), {"x": {"1": [0, 2.5]}}),
        (("LG1:0", "LG1:3"), {"x": {"LG1": [0, 3]}}),
        (("m-LG-1:5e-05", "m-LG-1:2.5"), {"m": {"LG-1": [5e-5, 2.5]}}),
        (("a:1000", "a:9000"), {}),
        (("old3:1000", "old3:900000"), {}),
    ],
)
def test_jcvi_bed_names_are_read_as_genetic_positions(tmp_path, names, expected):
    text = f"a\t999\t1000\t{names[0]}\na\t8999\t9000\t{names[1]}\n"
    assert read_genetic_maps(tmp_path, {"x.bed": text}) == expected


LEPMAP_ROWS = [
    ("a", 1000, "0.000", "0.000"),
    ("a", "9000*", "0.000", "1.250"),
    ("b", 700, "2.500", "4.000"),
]


@pytest.mark.parametrize(
    "header, template",
    [
        ("", "{0}\t{1}\t7\t{2}\t{3}\n"),
        ("", "7 {0} {1} {2} {3}\n"),
        ("", "{0}\t{1}\t{2}\t{3}\t7\n"),
        ("#*** LG = 7 likelihood = -1234.5\n", "{0}\t{1}\t{2}\t{3}\n"),
        ("CHR,POS,female_position,male_position,LG\n", "{0},{1},{3},{2},7\n"),
    ],
)
def test_lepmap_table_gives_a_male_and_a_female_map(tmp_path, header, template):
    text = header + "".join(template.format(*row) for row in LEPMAP_ROWS)
    expected = {"x male": {"7": [0, 0, 2.5]}, "x female": {"7": [0, 1.25, 4]}}
    assert read_genetic_maps(tmp_path, {"x.txt": text}) == expected


def test_lepmap_tables_of_single_groups_form_one_cross(tmp_path):
    files = {
        f"order{group}.mapped": "".join(
            f"{group}" + "{}\t{}\t{}\t{}\n".format(*row) for row in LEPMAP_ROWS
        )
        for group in (1, 11)
    }
    assert read_genetic_maps(tmp_path, files)["order male"] == {"1": [0, 0, 2.5], "11": [0, 0, 2.5]}


def test_allmaps_groups_with_decimal_names_are_not_male_positions(tmp_path):
    text = "a,1000,1.1,0\na,9000,1.1,5\nb,700,1.2,0\nb,8000,1.2,4\n"
    assert read_genetic_maps(tmp_path, {"x.csv": text}) == {"x": {"1.1": [0, 5], "1.2": [0, 4]}}
