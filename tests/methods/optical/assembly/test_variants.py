"""Simulated variants are called correctly, and exported as SMAP and VCF."""

import shutil
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tests.benchmarks.optical_assembly import is_call_of
from tests.methods.optical.assembly.factories import (
    assemble_molecules,
    make_genome,
    simulate_sample,
)
from workbench.cli.main import root_command
from workbench.compute.jobs import Job
from workbench.core.errors import InputError, WorkbenchError
from workbench.maps import edits
from workbench.maps.doubts import Decision, decide
from workbench.methods.optical.curation.curated_assembly import CuratedAssembly
from workbench.methods.optical.datasets import ReferenceMaps, concatenate_maps
from workbench.methods.optical.io.bnx import write_bnx
from workbench.methods.optical.io.cmap import read_cmap
from workbench.methods.optical.io.smap import COLUMNS, read_smap
from workbench.methods.optical.io.xmap import read_xmap
from workbench.methods.optical.simulation import samples
from workbench.methods.optical.variants import records
from workbench.project.project import Project
from workbench.services.export_map import export
from workbench.services.import_files import read_files


def get_variants(project):
    return project.get_analyzer(project.map()).assembly.get_variants(project.map(), Job(1)).variants


def assert_calls_match_truth(calls, sample):
    explained = set()
    for expected in sample.variants:
        row = expected._asdict() | {
            "group": str(expected.group + 1),
            "other_group": str(expected.other_group + 1),
        }
        hits = [call for call in calls if is_call_of(row, call)]
        assert {call.zygosity for call in hits} == {
            "homozygous" if expected.both else "heterozygous"
        }
        explained.update(hits)
    assert explained == set(calls)


def test_calls_match_simulated_variants_and_zygosity(assembly_project, variant_sample):
    assert_calls_match_truth(get_variants(assembly_project), variant_sample)


def test_two_indel_alleles_and_site_changes_are_called():
    reference = make_genome(1.6)
    sites = reference.get_sites(0)
    spacing = np.minimum(np.diff(sites)[:-1], np.diff(sites)[1:])
    lost, heterozygous, neighbour = (
        next(index + 1 for index in np.flatnonzero(spacing > 7e3) if sites[index] > bp)
        for bp in (3e5, 5e5, 7e5)
    )
    gained = (sites[neighbour] + sites[neighbour + 1]) / 2
    copies = []
    for index, (change, missing) in enumerate([(6e3, [lost]), (11e3, [lost, heterozygous])]):
        allele_sites = np.sort(np.append(np.delete(sites, missing), gained))
        copy = ReferenceMaps.from_sites(
            [allele_sites + change * (allele_sites > 1.15e6)], [1.6e6 + change]
        )
        copies.append(simulate_sample(copy, depth=35, seed=index).molecules)
    molecules = concatenate_maps(copies)
    map = assemble_molecules(molecules, reference)
    calls = CuratedAssembly(map, [molecules, reference]).get_variants(map, Job(1)).variants
    assert [(call.kind, call.zygosity) for call in calls] == [
        (records.LOST_SITE, "homozygous"),
        (records.LOST_SITE, "heterozygous"),
        (records.GAINED_SITE, "homozygous"),
        *[(records.INSERTION, "heterozygous")] * 2,
    ]
    positions = [call.first.bp for call in calls[:3]]
    np.testing.assert_allclose(positions, [sites[lost], sites[heterozygous], gained], atol=500)
    smaller, larger = sorted(calls[3:], key=lambda call: call.size)
    np.testing.assert_allclose([smaller.size, larger.size], [6e3, 11e3], atol=400)
    assert (smaller.other_allele, larger.other_allele) == (larger.size, smaller.size)
    assert smaller.supporting.max() < len(copies[0])
    assert smaller.title != larger.title


def test_short_inversions_and_small_indels_on_one_copy_are_called_and_sized(monkeypatch):
    monkeypatch.setattr(samples, "INVERSION_BP", (80e3, 100e3))
    monkeypatch.setattr(samples, "INDEL_BP", (2e3, 3e3))
    sample = simulate_sample(make_genome(6), depth=55, variants=6, inversions=6, heterozygous=1)
    datasets = [sample.molecules, sample.reference]
    map = assemble_molecules(*datasets)
    calls = CuratedAssembly(map, datasets).get_variants(map, Job(1)).variants
    assert_calls_match_truth(calls, sample)
    assert np.mean([call.allele_fraction for call in calls]) == pytest.approx(0.5, abs=0.06)


def test_consensus_has_both_copies_of_a_homozygous_duplication(monkeypatch):
    monkeypatch.setattr(samples, "DUPLICATION_BP", (60e3, 90e3))
    sample = simulate_sample(make_genome(2), duplications=1, inverted_duplications=1)
    datasets = [sample.molecules, sample.reference]
    map = assemble_molecules(*datasets)
    assembly = CuratedAssembly(map, datasets)
    comparison, calls = assembly.get_variants(map, Job(1))
    assert sorted(call.label for call in calls) == ["inverted duplication", "tandem duplication"]
    (length,) = comparison.contigs.lengths
    covered = comparison.alignments.target_end.max() - comparison.alignments.target_start.min()
    expected_gain = sum(variant.change for variant in sample.variants)
    assert length - covered == pytest.approx(expected_gain, abs=5e3)


def test_uneven_site_detection_gives_no_variants():
    reference, rng = make_genome(1.5), np.random.default_rng(0)
    probability = rng.uniform(0.45, 1, len(reference.positions))
    copies = [reference.select_sites(rng.random(len(probability)) < probability) for _ in range(40)]
    molecules = concatenate_maps(
        [simulate_sample(copy, 2.5, seed).molecules for seed, copy in enumerate(copies)]
    )
    map = assemble_molecules(molecules, reference)
    assert not CuratedAssembly(map, [molecules, reference]).get_variants(map, Job(1)).variants


def test_contig_spanning_two_scaffolds_is_not_a_translocation():
    full_genome = make_genome(1.6)
    sites, molecules = full_genome.get_sites(0), simulate_sample(full_genome).molecules
    halves = ReferenceMaps.from_sites([sites[sites < 8e5], sites[sites > 8e5] - 8e5], [8e5, 8e5])
    map = assemble_molecules(molecules, halves)
    assert len(map.groups) == 1
    assert not CuratedAssembly(map, [molecules, halves]).get_variants(map, Job(1)).variants


def test_real_molecules_show_the_large_indels_of_the_vendors_report(real_data):
    names = "ecoli_molecules.bnx", "ecoli_mock_scaffolds_BspQI.cmap"
    datasets = read_files([real_data / "optical" / name for name in names]).datasets
    map = assemble_molecules(*datasets)
    calls = CuratedAssembly(map, datasets).get_variants(map, Job(1)).variants
    near = [call for call in calls if call.first.reference == "1" and 2e5 < call.first.bp < 7e5]
    changes = [call.change for call in near if call.size > 1e4]
    assert changes == pytest.approx([35_200, -112_600], rel=0.1)
    assert records.HETEROZYGOUS not in {call.zygosity for call in calls}


def test_the_real_rmaps_close_into_a_circle_without_a_reference(real_data):
    (molecules,) = read_files([real_data / "optical" / "ecoli_k12_rmaps.valouev"]).datasets
    (circle,) = assemble_molecules(molecules).groups.values()
    assert circle.circular
    assert circle.length == pytest.approx(4_639_675, rel=0.005)


def test_decision_survives_a_flip_and_is_exported(assembly_project, tmp_path):
    calls = get_variants(assembly_project)
    for call, decision in zip(calls, (Decision.REJECTED, Decision.ACCEPTED), strict=False):
        assembly_project.edit(
            assembly_project.map(), decide(assembly_project.map(), call.to_doubt(), decision)
        )
    map = assembly_project.edit(assembly_project.map(), edits.flip(assembly_project.map(), 0))
    assert records.match_decisions(get_variants(assembly_project), map)[:3] == [
        "rejected",
        "accepted",
        "",
    ]

    export(assembly_project, map, tmp_path / "out.vcf")
    lines = (tmp_path / "out.vcf").read_text().splitlines()
    rows = [line.split("\t") for line in lines if line[0] != "#"]
    assert (rows[0][6], rows[1][6], "ACCEPTED" in rows[1][7]) == ("rejected", "PASS", True)
    assert all(key in row[7] for row in rows for key in ("SVTYPE=", "END=", "SVLEN="))
    assert f"SVLEN={get_variants(assembly_project)[1].change:.0f};" in rows[1][7]

    export(assembly_project, map, tmp_path / "out.smap")
    *_, contigs, reference, imported = read_files([tmp_path / "out.smap"]).datasets
    for expected, actual in zip(get_variants(assembly_project)[1:], imported.variants, strict=True):
        assert (expected.kind, expected.zygosity) == (actual.kind, actual.zygosity)
        assert actual.size == pytest.approx(expected.size, abs=0.01)
        assert actual.first.arm == expected.first.arm or expected.kind == records.INVERSION
        contig_sites = contigs.get_sites(contigs.names.tolist().index(actual.contig))
        assert contig_sites[actual.first.contig_site - 1] == pytest.approx(
            actual.first.contig_bp, abs=0.1
        )
        reference_sites = reference.get_sites(int(actual.first.reference) - 1)
        assert reference_sites[actual.first.site - 1] == pytest.approx(actual.first.bp, abs=1500)


@pytest.mark.skipif(not shutil.which("bcftools"), reason="bcftools is not installed")
def test_bcftools_reads_and_indexes_the_vcf_without_warnings(assembly_project, tmp_path):
    export(assembly_project, assembly_project.map(), tmp_path / "out.vcf")
    for command in ("view -Ob -o out.bcf out.vcf", "index out.bcf"):
        process = subprocess.run(["bcftools", *command.split()], cwd=tmp_path, capture_output=True)
        assert (process.returncode, process.stderr) == (0, b"")


def test_the_command_assembles_and_exports_the_consensus_and_its_molecules(tmp_path):
    def run_command(*arguments):
        return CliRunner().invoke(
            root_command, [str(argument) for argument in arguments], catch_exceptions=False
        )

    write_bnx(tmp_path / "m.bnx", simulate_sample(make_genome(0.9)).molecules)
    assert (
        "in 1 contig"
        in run_command("optical", "assemble", tmp_path / "m.bnx", "-o", tmp_path / "p").output
    )
    with Project(tmp_path / "p") as project:
        map = project.map()
        for name in ("c.cmap", "m.xmap"):
            export(project, map, tmp_path / name)
        with pytest.raises(WorkbenchError, match="No format fits"):
            export(project, map, tmp_path / "v.vcf")
        contig = project.get_analyzer(map).get_group_scores(map, 0).detail.contig
    written = read_cmap(tmp_path / "c.cmap")
    np.testing.assert_allclose(written.positions, contig.positions, atol=0.06)
    np.testing.assert_array_equal(written.occurrence, contig.occurrence)
    assert len(read_xmap(tmp_path / "m.xmap").alignments) == len(map.rows(0))


HEAD = "# SMAP File Version:\t0.4\n#h " + "\t".join(COLUMNS) + "\n"
LINE = "7\t1\t2\t2\t100.0\t9100.0\t5000.0\t8000.0\t-1.00\tinsertion\t1\t1\t-1\t3\t4\t5\t6\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [(LINE[:40], "fewer than"), (LINE.replace("8000.0", "x"), "RefEndPos"), (LINE, "twice")],
)
def test_invalid_smap_error_has_line_number(tmp_path, line, cause):
    (tmp_path / "a.smap").write_text(HEAD + LINE + line)
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        read_smap(tmp_path / "a.smap")


@given(st.integers(0, len(LINE)), st.text("0-1.e,\t\nx", max_size=4))
def test_corrupt_smap_is_read_or_rejected(tmp_path_factory, index, replacement):
    path = tmp_path_factory.mktemp("smap") / "a.smap"
    path.write_text(HEAD + LINE[:index] + replacement + LINE[index + 1 :])
    try:
        assert all(variant.size >= 0 for variant in read_smap(path).variants)
    except InputError as error:
        assert error.line


def test_real_smaps_are_imported_and_stored(real_data, tmp_path):
    names = ("ecoli_sv_merged.smap", "na12878_annotated.smap")
    imported = read_files([real_data / "optical" / name for name in names])
    with Project(tmp_path / "p", create=True) as project:
        project.add(imported.datasets, imported.maps)
    with Project(tmp_path / "p") as project:
        *_, old, new = project.datasets
        assert len(project.maps) == 2
    assert old.variants[0].change == pytest.approx(95219.2 - 60024)
    first = new.variants[0]
    assert (first.change, first.zygosity, first.first.bp) == (-296.1, "heterozygous", 100343445)
