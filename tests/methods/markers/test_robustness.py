"""Groups rest on linkage, and files are read as they are meant."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from tests.methods.markers.factories import (
    build_genetic_map,
    compute_metrics,
    replace_calls,
    simulate_and_map,
    simulate_cross,
)
from workbench import api
from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.methods.markers.datasets import A, B, H
from workbench.methods.markers.io import exports

VCF_HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"


def read_text(tmp_path, name, text, encoding=None, **options):
    (tmp_path / name).write_text(text, encoding or "utf-8")
    imported = api.read(tmp_path / name, **options, **({"encoding": encoding} if encoding else {}))
    return imported.datasets[0], " ".join(imported.notes)


def test_random_calls_are_refused():
    data = simulate_cross(markers=1500, individuals=60).data
    calls = np.random.default_rng(1).choice(np.array([A, B], np.uint8), (1500, 60))
    with pytest.raises(WorkbenchError, match="linkage"):
        build_genetic_map(replace_calls(data, calls))


def test_raising_the_threshold_only_splits_groups():
    data = simulate_cross(markers=90).data
    groups = [build_genetic_map(data, "group", lod=lod).placements.group for lod in (3, 6, 12, 20)]
    assert groups[-1].max() > groups[0].max()
    for low, high in pairwise(groups):
        assert all(len(set(low[(high == key) & (low >= 0)])) <= 1 for key in range(high.max() + 1))


def test_chromosome_count_is_checked_and_not_forced():
    map = build_genetic_map(simulate_cross().data, chromosomes=2)
    assert len(map.groups) == 3
    assert "Linkage gives 3 large groups, but --chromosomes is 2." in map.provenance.notes


def test_errors_in_blocks_do_not_lengthen_the_map():
    truth, rng = (
        simulate_cross(markers=150, chromosomes=2, missing=0, error=0.05),
        np.random.default_rng(1),
    )
    repeated = np.repeat(np.arange(150), 6)  # imputation copies a marker's errors to its neighbours
    names = np.array([f"m{index}" for index in range(len(repeated))], truth.data.names.dtype)
    calls = truth.data.unpack_calls(repeated) * (rng.random((900, 150)) > 0.05)
    data = replace_calls(replace(truth.data, names=names), calls)
    map = build_genetic_map(data)
    assert map.model.has_block_errors
    assert (
        0.7
        < compute_metrics(type(truth)(*(column[repeated] for column in truth[:4]), data), map)[
            "length_ratio"
        ]
        < 1.4
    )


def test_unlabelled_x_of_an_f2_has_the_length_of_one_meiosis():
    truth = simulate_cross(chromosomes=1, markers=80, individuals=300)
    calls = truth.data.unpack_calls()
    calls[:, :150][calls[:, :150] == B] = H  # females have their father's A
    map = build_genetic_map(
        replace(replace_calls(truth.data, calls), cross="f2"), keep_individuals=True
    )
    assert any(note.startswith("Mapped as an X") for note in map.provenance.notes)
    assert compute_metrics(truth, map)["length_ratio"] == pytest.approx(1, abs=0.15)


def test_vcf_fields_become_depths_and_calls(tmp_path):
    records = [
        "PASS\t.\tGT:AD\t1/1:0,7,0\t1|2:0,3,4\t2/2:0,0,600\t0/0:0,0,0",
        ".\t.\tGT:DP:PL\t0/0:2:0,6,50\t0/1:2:20,0,20\t0/0:0:0,0,0\t./.",
        ".\t.\tGL\t0,-0.3,-2.5\t-5.0,-0.6,0\t.\t.",
        "LowQual\t.\tGT\t0/0\t0/0\t0/0\t0/0",
    ]
    body = "".join(f"c\t{n}\t.\tA\tC,G\t.\t{record}\n" for n, record in enumerate(records, 1))
    data, notes = read_text(tmp_path, "a.vcf", f"{VCF_HEADER}a\tb\tc\td\n{body}")
    assert data.allele_depths.reshape(3, -1).tolist() == [
        [7, 0, 3, 4, 0, 255, 0, 0],
        [2, 0, 1, 1, 0, 0, 0, 0],
        [1, 0, 0, 2, 0, 0, 0, 0],
    ]
    assert data.unpack_calls().tolist() == [[A, H, B, 0], [A, H, 0, 0], [A, B, 0, 0]]
    assert "FILTER: 1 record" in notes


@pytest.mark.parametrize(
    "pedigree",
    [
        "F x dad mum 0 -9\nF y dad mum 0 -9\n",
        "sample,individual,mother,father\nmum,M,,\nmum2,M,,\nx,x,M,dad\ny,y,M,dad\n",
        "".join(
            f"CHR\tPOS\t{row}\n"
            for row in ("F\tF\tF", "mum\tx\ty", "0\tdad\tdad", "0\tmum\tmum", "2\t0\t0")
        ),
    ],
)
def test_pedigree_formats(tmp_path, pedigree):
    (tmp_path / "pedigree.txt").write_text(pedigree)
    text = (
        f"{VCF_HEADER}x\tdad\tmum\tmum2\ty\nc\t1\t.\tA\tC\t.\t.\t.\tAD\t1,0\t5,6\t3,4\t1,1\t0,2\n"
    )
    data, _ = read_text(tmp_path, "a.vcf", text, pedigree=str(tmp_path / "pedigree.txt"))
    assert (data.cross, data.individuals.tolist()) == ("outbred", ["x", "y"])
    assert data.parent_depths[0, 0].tolist() == [[4, 5] if "mum2" in pedigree else [3, 4], [5, 6]]


@pytest.mark.parametrize(
    "text",
    [
        "3 2\n*m1 D1.10 a,ab,-\n*m2 B3.7 a,ab,b\n",
        "data type outcross\n3 2 0 0 0\nx y z\n*m1 D1.10 a ab -\n*m2 B3.7 a ab b\n",
        "name=a\npopt=CP\nnloc=2\nnind=3\nm1 <lmxll> {0-} ll lm --\nm2 <hkxhk>\nhh kh\nkk\n",
    ],
)
def test_files_with_segregation_types(tmp_path, text):
    assert read_text(tmp_path, "a.txt", text)[0].inheritance_calls.tolist() == [
        [3, 12, 0],
        [1, 6, 8],
    ]


def test_hapmap_calls(tmp_path):
    header = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode"
    header = header.replace(" ", "\t")
    row = "m{}\tC/T\t2\t500\t+" + "\tNA" * 6
    text = f"{header}\ta\tb\tc\td\n{row.format(1)}\tCC\tCT\tTT\tNN\n{row.format(2)}\tT\tY\tC\tN\n"
    assert read_text(tmp_path, "a.hmp.txt", text)[0].unpack_calls().tolist() == [
        [A, H, B, 0],
        [B, H, A, 0],
    ]


def test_table_with_notes_grouped_positions_and_a_code_page(tmp_path):
    text = "marker;chr;pos;a;b;c;d;notes\nмаркер;1;6.259.990;A;B;A;B;redo\nm2;1;7 000 000;A;B;B;A\n"
    data, _ = read_text(tmp_path, "a.csv", text, "cp1251", format="genotypes")
    assert (data.names[0], data.bp.tolist(), len(data.individuals)) == ("маркер", [6259990, 7e6], 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{VCF_HEADER}a\tb\nc\t1\t.\tA\tC\t.\t.\t.\tGT\t0/0/0/1\t0/1/1/1\n", "polyploid"),
        (f"{VCF_HEADER}a\tb\nc\t1\t.\tA\tC\t.\t.\t.\tDS\t0\t1\n", "none of GT"),
        ("marker,a,b,c,d,e\nm1,0,1,2,3,4\nm2,4,3,2,1,0\n", "polyploid"),
        ("marker,a,b,c,d\nm1,AA,BB,CC,DD\nm2,EE,FF,GG,HH\n", "multi-parent"),
        ("name=a\npopt=IM2F4\nnloc=1\nnind=2\nm1 a b\n", "advanced intercross"),
    ],
)
def test_unsupported_data_are_refused_as_such(tmp_path, text, cause):
    with pytest.raises(WorkbenchError, match=cause):
        read_text(tmp_path, "a.txt", text, **({"format": "genotypes"} if text[0] == "m" else {}))


def test_qtl2_bundle_round_trip(tmp_path):
    truth, map = simulate_and_map()
    exports.write_qtl2(tmp_path / "a.zip", map, [truth.data], Job(1))
    (data,) = api.read(tmp_path / "a.zip").datasets
    rows = map.rows_named(data.names.tolist())
    assert data.cross == "dh"
    assert (data.unpack_calls() == truth.data.unpack_calls(rows)).all()
    assert data.cm == pytest.approx(map.placements.start[rows], abs=1e-3)
