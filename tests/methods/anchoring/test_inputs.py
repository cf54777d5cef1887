import gzip
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.methods.anchoring.factories import (
    add_anchored_map,
    create_project,
    format_layout,
    generate_bases,
    write_fasta,
)
from workbench.core.errors import InputError, WorkbenchError
from workbench.methods.anchoring import datasets
from workbench.methods.anchoring.datasets import ContigSequences
from workbench.sequences.fasta import FastaRecord
from workbench.services.import_files import read_files

ALLMAPS = "Scaffold ID,scaffold position,LG,genetic position\nb,1200,I,0.5\na,25000,I,3.25\n"


@given(
    st.lists(st.text("ACGTacgtNnRyU", min_size=1, max_size=40), min_size=1, max_size=4), st.data()
)
def test_packed_bases_round_trip(texts, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets, "BLOCK_BASES", 8)
        records = [
            FastaRecord(str(n), np.frombuffer(t.encode(), np.uint8)) for n, t in enumerate(texts)
        ]
        stored = ContigSequences.from_records(records, name="s")
    for index, text in enumerate(texts):
        start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(text))] * 2)))
        assert stored.get_bases(index, start, end).tobytes().decode() == text[start:end]
        in_gaps = {n for c, low, high in stored.find_gaps() if c == index for n in range(low, high)}
        assert in_gaps == {match.start() for match in re.finditer("[Nn]", text)}


def read_hits(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    loci = read_files([path]).datasets[0]
    return list(zip(loci.names[loci.name_index], loci.contig, loci.bp, loci.strand, strict=True))


@pytest.mark.parametrize(
    "name, text",
    [
        ("m.bed", "track name=x\na\t999\t1000\tm1\nb\t4990\t5009\tm2\n"),
        ("m.vcf", "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\na\t1000\tm1\tA\nb\t5000\tm2\tC\n"),
        ("m.vcf.gz", "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\na\t1000\tm1\r\nb\t5000\tm2\r\n"),
    ],
)
def test_every_format_gives_one_based_positions(tmp_path, name, text):
    assert read_hits(tmp_path / name, text) == [("m1", "a", 1000, 0), ("m2", "b", 5000, 0)]


def test_bed_keeps_strands_and_several_hits_of_a_name(tmp_path):
    hits = read_hits(tmp_path / "e.bed", "a\t0\t1\tc1\t0\t+\na\t9\t10\tc1\t0\t-\n")
    assert hits == [("c1", "a", 1, 1), ("c1", "a", 10, -1)]


@pytest.mark.parametrize(
    "name, text",
    [
        ("cross.csv", ALLMAPS),
        ("cross.csv", "cM,note,LG,bp,Contig\n0.5,,I,1200,b\n3.25,ok,I,25000,a\nTotal,,,26200,\n"),
        ("cross.csv", ALLMAPS.partition("\n")[2]),
        (
            "cross.csv",
            "Title\n\n" + ALLMAPS.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        ),
        ("all.bed", "b\t1199\t1200\tcross-I:0.500000\tb:1200\na\t24999\t25000\tcross-I:3.25\tx\n"),
    ],
)
def test_an_allmaps_file_is_also_a_genetic_map(tmp_path, name, text):
    assert [hit[:3] for hit in read_hits(tmp_path / name, text)][1] == ("a:25000", "a", 25000)
    (map,) = read_files([tmp_path / name]).maps
    assert (map.name, map.method, map.groups[0].name) == ("cross", "markers", "I")
    assert map.placements.start.tolist() == [0.5, 3.25]


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("m.csv", ALLMAPS + "c,12.5,I,4\n", "line 4: '12.5' is not a place in bp"),
        ("m.csv", ALLMAPS + "c,1300,I,far\n", "line 4: 'far' is not a position in cM"),
        ("m.csv", ALLMAPS + "c,1300,I,1e308\n", "line 4: '1e308' is not a position in cM"),
        ("m.csv", "marker,LG,cM\nm1,1,0.5\nm2,1,1e308\n", "line 3: the position is beyond"),
        ("m.csv", ALLMAPS + "c,1300,,4\n", "line 4: expected 4 filled columns"),
        ("m.bed", "a\t9\t5\tm1\n", "line 1: the end lies before the start"),
        ("m.bed", "a\t4\t5\n", "line 1: expected 4 filled columns"),
    ],
)
def test_errors_name_the_invalid_line(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_hits(tmp_path / name, text)


def test_two_files_may_not_share_a_contig(tmp_path):
    paths = [write_fasta(tmp_path / f"{n}.fa", {"a": generate_bases(50)}) for n in "xy"]
    with pytest.raises(InputError, match=r"a is also in x\.fa"):
        read_files(paths)


def create_project_with_files(directory, **files):
    paths = [write_fasta(directory / "c.fa", {name: generate_bases(50_000) for name in "abc"})]
    for name, text in files.items():
        paths.append(directory / name.replace("_", "."))
        paths[-1].write_text(text)
    return create_project(directory, *paths)


def test_a_finished_map_is_linked_by_names_and_repeats_are_left_out(tmp_path):
    hits = [("b", 9000, "m1"), ("b", 40_000, "m2"), ("a", 45_000, "m3"), ("a", 1000, "m4")]
    hits += [("c", 5000, "twice"), ("a", 20_000, "twice"), ("elsewhere", 5, "m5")]
    bed = "".join(f"{contig}\t{bp}\t{bp + 1}\t{name}\n" for contig, bp, name in hits)
    chart = "group 1\nm1 0\nm2 3\nm3 6\nm4 9\ntwice 12\nm5 13\n"
    with create_project_with_files(tmp_path, m_bed=bed, cross_map=chart) as project:
        map = add_anchored_map(project)
    assert format_layout(map) == {"chr1": "b+ a-"}
    assert "1 more have several" in " ".join(map.provenance.notes)
    assert "such as 6 in elsewhere" in " ".join(map.provenance.notes)


def test_two_plain_tables_give_the_genetic_map_and_the_positions(tmp_path):
    positions = "My markers\n\nContig;Position;Marker\nb;1.000;m1\nb;15 000;m2\na;900;m3\n"
    positions += "c;5;twice\na;7;twice\n"
    chart = "Marker,LG,cM\nm1,1,0.5\nm2,1,4\nm3,1,9\ntwice,1,12\nloose,1,NA\n"
    with create_project_with_files(tmp_path, places_csv=positions, cross_csv=chart) as project:
        assert project.map().placements.group.tolist() == [0, 0, 0, 0, -1]
        assert format_layout(add_anchored_map(project)) == {"chr1": "b+ a?"}
    imported = read_files([tmp_path / "places.csv"])
    assert imported.datasets[0].bp.tolist() == [1000, 15_000, 900]
    assert "several places: twice" in imported.notes[0]


def test_positions_are_parsed_from_marker_names(tmp_path):
    with create_project_with_files(
        tmp_path, x_map="group 1\nc_100 0\nc_40000_A_G 2\na:700 5\n"
    ) as project:
        assert format_layout(add_anchored_map(project)) == {"chr1": "c+ a?"}


def test_positions_from_another_assembly_are_rejected(tmp_path):
    csv = "a,90000,1,0\nb,70000,1,1\nc,1000,1,2\n"
    with (
        create_project_with_files(tmp_path, x_csv=csv) as project,
        pytest.raises(WorkbenchError, match="beyond"),
    ):
        add_anchored_map(project)


def test_maps_without_a_link_are_refused_with_the_reason(tmp_path):
    with (
        create_project_with_files(tmp_path, x_csv="scaffold_1,9000,1,0\n") as project,
        pytest.raises(WorkbenchError, match=r"Nothing links.*scaffold_1"),
    ):
        add_anchored_map(project)
