"""Tracks, controls and filters; and a vendor's SMAP on its own."""

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tests.methods.optical.assembly.factories import make_genome, simulate_sample
from workbench.cli.main import root_command
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.methods.optical.datasets import ReferenceMaps, RegionTrack
from workbench.methods.optical.io.bnx import write_bnx
from workbench.methods.optical.io.cmap import write_cmap
from workbench.methods.optical.io.smap import COLUMNS, read_smap
from workbench.methods.optical.io.tracks import read_bed, read_gff
from workbench.methods.optical.variants.records import Variant, VariantFlank
from workbench.methods.optical.variants.triage import (
    SequenceNames,
    VariantFilter,
    find_shared_variants,
    list_overlapping_regions,
)

SMAP_HEAD = "# SMAP File Version:\t0.9\n#h " + "\t".join([*COLUMNS, "SVsize", "VAF"]) + "\n"
GFF = (
    "##gff-version 3\nchr1\ts\tgene\t101\t200\t.\t+\t.\tID=g1;Name=TP53\n"
    "chr1\ts\texon\t101\t120\t.\t+\t.\tParent=g1\n##FASTA\n>chr1\nACGT\n"
)
GTF = 'chr1\ts\tgene\t101\t200\t.\t+\t.\tgene_id "g1"; gene_name "TP53";\n'


def make_variant(kind, start, end, size, contigs="11", **fields):
    flanks = map(VariantFlank, contigs, (start, end))
    return Variant(kind, *flanks, size, "", **fields)


def format_smap_row(entry, query, kind, start, end, size, link=-1):
    cells = entry, query, 1, 1 if end > 0 else -1, 1, 2, start, end, 0.9, kind, 1, 1, link
    return "\t".join(map(str, [*cells, 1, 2, 3, 4, size, 0.25])) + "\n"


def run_command(*arguments):
    result = CliRunner().invoke(root_command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize(
    ("read_track", "text"),
    [
        (read_bed, "track name=x\r\nchr1\t100\t200\tTP53\r\n\r\n"),
        (read_bed, "My genes\nchrom;start;end;name\nchr1;100;200;TP53\n"),
        (read_bed, "chr1,100,200,TP53\n"),
        (read_gff, GFF),
        (read_gff, GTF),
    ],
)
def test_track_formats_give_the_same_region(tmp_path, read_track, text):
    (tmp_path / "t").write_text(text, newline="")
    track = read_track(tmp_path / "t")
    columns = track.sequences, track.starts, track.ends, track.labels
    assert [column.tolist() for column in columns] == [["chr1"], [100], [200], ["TP53"]]


@pytest.mark.parametrize("line", ["1\t5\tx", "1\t9\t5", "1\t5"])
def test_invalid_bed_error_has_line_number(tmp_path, line):
    (tmp_path / "t.bed").write_text(f"1\t1\t2\n{line}\n")
    with pytest.raises(InputError, match="line 2"):
        read_bed(tmp_path / "t.bed")


RANGES = st.lists(st.tuples(st.integers(0, 50), st.integers(1, 30)), min_size=1, max_size=8)


@given(RANGES, RANGES)
def test_overlaps_equal_a_comparison_of_all_pairs(regions, ranges):
    starts, sizes = np.array(regions, float).T
    labels, sequences = (
        to_text_array(np.arange(len(regions))),
        to_text_array(["chr1"] * len(regions)),
    )
    track = RegionTrack(
        name="t",
        names=labels,
        sequences=sequences,
        starts=starts,
        ends=starts + sizes,
        labels=labels,
    )
    variants = [make_variant("deletion", low, low + size, size) for low, size in ranges]
    cells = list_overlapping_regions(variants, track, SequenceNames(None)).tolist()
    for (low, size), cell in zip(ranges, cells, strict=True):
        expected = labels[(starts < low + size) & (starts + sizes >= low)].tolist()
        assert set(cell.split(", ")) - {""} == set(expected)


def test_key_names_override_contig_numbers():
    reference = ReferenceMaps.from_sites(
        [[1], [1]], [9, 9], titles=to_text_array(["chr1", "chr10"])
    )
    assert list(map(SequenceNames(reference).find_id, ["10", "chr2", "chrX"])) == ["2", "", ""]
    assert SequenceNames(None).find_id("chrX") == "23"


def test_control_must_match_in_kind_locus_and_size():
    control = [
        make_variant("insertion", 150e3, 160e3, 80e3),
        make_variant("translocation", 5e6, 1e6, 0, "21"),
    ]
    variants = [
        make_variant("duplication", 100e3, 190e3, 82e3),
        make_variant("deletion", 100e3, 190e3, 82e3),
        make_variant("insertion", 150e3, 160e3, 20e3),
        make_variant("insertion", 350e3, 360e3, 80e3),
        make_variant("translocation", 1.01e6, 5e6, 0, "12"),
        make_variant("translocation", 1e6, 6e6, 0, "12"),
    ]
    assert np.flatnonzero(find_shared_variants(variants, control)).tolist() == [0, 4]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"labels": {"deletion"}}, [0]),
        ({"min_size_bp": 5e3}, [1, 2]),
        ({"min_confidence": 0.9}, [1, 2]),
        ({"min_allele_fraction": 0.3}, [0, 2]),
        ({"max_allele_fraction": 0.3}, [1, 2]),
        ({"region": "chr2"}, [2]),
        ({"region": "1:40,000-60,000"}, [1]),
    ],
)
def test_filter_limits(limits, expected):
    variants = [
        make_variant("deletion", 1e3, 9e3, 2e3, confidence=0.6, allele_fraction=0.5),
        make_variant("insertion", 50e3, 70e3, 9e3, confidence=1, allele_fraction=0.1),
        make_variant("translocation", 1e6, 1e6, 0, "12"),
    ]
    mask = VariantFilter(**limits).compute_mask(variants, SequenceNames(None))
    assert np.flatnonzero(mask).tolist() == expected


def test_smap_alone_has_one_call_for_each_event_and_exports_as_vcf(tmp_path):
    rows = [
        (1, 7, "deletion", 1000, 9000, 5000),
        (2, 8, "deletion", 1000, 9000, 5010),
        (3, 7, "inversion", 100_000, 300_000, 70_000, 4),
        (4, 7, "inversion_partial", 370_000, -1, 70_000, 3),
        (5, 8, "inversion_paired", 500_000, 500_000, 12_000, 6),
        (6, 8, "inversion_paired", 512_000, 512_000, 12_000, 5),
    ]
    (tmp_path / "a.smap").write_text(SMAP_HEAD + "".join(format_smap_row(*row) for row in rows))
    extents = [variant.extent for variant in read_smap(tmp_path / "a.smap").variants]
    assert extents == [(2500, 7500), (300_000, 370_000), (500_000, 512_000)]
    run_command("import", tmp_path / "a.smap", "-o", tmp_path / "p.cwb")
    run_command("export", tmp_path / "p.cwb", tmp_path / "a.vcf")
    assert (tmp_path / "a.vcf").read_text().splitlines()[-3].split("\t")[7:] == [
        "SVTYPE=DEL;END=7500;SVLEN=-5000;CIPOS=-1500,1500;CIEND=-1500,1500;IMPRECISE",
        "GT:AD:VAF",
        "./1:.:0.250",
    ]


def test_the_command_marks_calls_with_tracks_and_controls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample = simulate_sample(make_genome(1.5), variants=2)
    first, second = sample.variants
    write_bnx(tmp_path / "m.bnx", sample.molecules)
    write_cmap(tmp_path / "r.cmap", sample.reference)
    (tmp_path / "genes.bed").write_text(f"chr1\t{first.place - 9}\t{first.end + 9}\tABC1\n")
    kind = "insertion" if second.change > 0 else "deletion"
    row = format_smap_row(1, 1, kind, second.place, second.end, abs(second.change))
    (tmp_path / "mother.smap").write_text(SMAP_HEAD + row)
    options = "--reference r.cmap --tracks genes.bed --controls mother.smap -o p.cwb"
    run_command("optical", "call", "m.bnx", *options.split())
    run_command("export", "p.cwb", "v.tsv", "--format", "variants")
    assert [line.split("\t")[-2:] for line in (tmp_path / "v.tsv").read_text().splitlines()] == [
        ["in genes", "seen in mother"],
        ["ABC1", ""],
        ["", "yes"],
    ]
