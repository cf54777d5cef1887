"""`optical call` gives each event one call, with its type, size and allele fraction."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.methods.optical.assembly.factories import call_variants, make_genome, simulate_sample
from workbench.compute.jobs import Job
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.copy_number.hmm import call_copy_numbers
from workbench.methods.optical.datasets import ReferenceMaps
from workbench.methods.optical.io.cmap import read_cmap
from workbench.methods.optical.noise.fitting import fit_noise
from workbench.methods.optical.simulation import samples
from workbench.methods.optical.variants import calling, statistics
from workbench.services.export_map import export
from workbench.services.import_files import read_files

LABELS = {samples.DUPLICATION: "tandem duplication"}


def call_without_calibration(molecules, reference):
    aligner = Aligner(reference, fit_noise(molecules, reference, Job(1)).noise)
    alignments = calling.select_confident(aligner.align_queries(molecules, Job(1)), aligner)
    return calling.call_variants(alignments, molecules, aligner, 1000, Job(1))


def assert_one_call_for_each_event(calls, sample):
    """A reciprocal translocation has two junctions."""
    remaining = list(calls)
    for event in sample.variants:
        indel_label = "insertion" if event.change > 0 else "deletion"
        label = (LABELS | {samples.INDEL: indel_label}).get(event.kind, event.kind)
        matches = [
            call
            for call in calls
            if call.first.reference == str(event.group + 1)
            and abs(call.extent[0] - event.place) < 3e4
        ]
        assert [call.label for call in matches] == [label] * (1 + (label == "translocation"))
        size = abs(event.change) or event.end - event.place
        assert matches[0].size == pytest.approx(size, rel=0.15, abs=300)
        remaining = [call for call in remaining if call not in matches]
    assert not remaining


def test_each_kind_is_called_once_without_reference_bias(call_project, rearranged_sample):
    calls = call_project.map().model.variants
    assert_one_call_for_each_event(calls, rearranged_sample)
    fractions = [call.allele_fraction for call in calls]
    np.testing.assert_allclose(fractions, 0.5, atol=0.2)
    assert np.mean(fractions) == pytest.approx(0.5, abs=0.06)
    assert {call.zygosity for call in calls} == {"heterozygous"}


def test_variants_in_one_cell_in_five_are_called():
    counts = {"variants": 1, "inversions": 1, "duplications": 1}
    sample = simulate_sample(make_genome(3), 300, heterozygous=1, allele_fraction=0.1, **counts)
    calls = call_without_calibration(sample.molecules, sample.reference)
    assert_one_call_for_each_event(calls, sample)
    np.testing.assert_allclose([call.allele_fraction for call in calls], 0.1, atol=0.05)


def test_clusters_of_close_sites_and_bunched_molecules_give_no_call():
    sites = make_genome(2).get_sites(0)
    clustered = np.sort(
        np.concatenate([sites, *(sites[::5] + shift for shift in (700, 1500, 2300))])
    )
    sample = simulate_sample(ReferenceMaps.from_sites([clustered], [2.01e6]), 200, bunched=0.005)
    assert not call_without_calibration(sample.molecules, sample.reference)


def test_change_in_a_tandem_array_is_one_call():
    sites = make_genome(1.4).get_sites(0)

    def create_genome(unit_count):
        array = 7e5 + 3300 * np.arange(unit_count)
        after = sites[sites > 7e5] + 3300 * unit_count
        positions = np.concatenate([sites[sites < 7e5], array, after])
        return ReferenceMaps.from_sites([positions], [1.4e6 + 3300 * unit_count])

    molecules = simulate_sample(create_genome(18), 60).molecules
    (call,) = call_without_calibration(molecules, create_genome(25))
    assert (call.label, call.zygosity) == ("array contraction", "homozygous")
    assert call.size == pytest.approx(7 * 3300, abs=1000)


def test_consensus_maps_of_two_haplotypes_give_zygosity():
    reference, rng = make_genome(3), np.random.default_rng(0)
    sites = reference.get_sites(0)
    shared = np.append(sites[sites < 8e5], sites[sites > 8.4e5] - 4e4)
    inverted = np.sort(np.where(np.abs(shared - 2e6) < 1e5, 4e6 - shared, shared))
    noisy = [
        np.sort(copy + rng.normal(0, 60, len(copy))).clip(1, 2.96e6) for copy in (shared, inverted)
    ]
    calls = call_variants(ReferenceMaps.from_sites(noisy, [2.96e6] * 2), reference).model.variants
    assert [(call.kind, call.allele_fraction) for call in calls] == [
        ("deletion", 1),
        ("inversion", 0.5),
    ]
    assert [call.size for call in calls] == pytest.approx([4e4, 2e5], rel=0.1)


def test_vendors_consensus_maps_give_the_vendors_indels(real_data):
    queries, reference = (
        read_cmap(real_data / "optical" / f"ecoli_sv_merged_{side}.cmap") for side in "qr"
    )
    calls = call_variants(queries, reference).model.variants
    changes = {(call.first.reference, round(call.change / 1000)) for call in calls}
    assert changes >= {("1", 36), ("1", -113), ("1", 15), ("1", -48), ("3", -3)}
    assert {call.kind for call in calls} == {"insertion", "deletion"}


def test_calls_are_exported_as_vcf_and_as_smap_with_linked_inversion_rows(call_project, tmp_path):
    map = call_project.map()
    for name in ("out.vcf", "out.smap"):
        export(call_project, map, tmp_path / name)
    vcf_rows, smap_rows = (
        [line.split("\t") for line in (tmp_path / name).read_text().splitlines() if line[0] != "#"]
        for name in ("out.vcf", "out.smap")
    )
    assert all("CIPOS=" in row[7] and "CIEND=" in row[7] for row in vcf_rows)
    assert {(row[8], row[9].split(":")[2]) for row in vcf_rows} == {
        ("GT:AD:VAF", f"{call.allele_fraction:.3f}") for call in map.model.variants
    }
    left, right = (row for row in smap_rows if row[9] == "inversion_paired")
    assert (left[12], right[12]) == (right[0], left[0])
    (imported_map,) = read_files([tmp_path / "out.smap"]).maps
    for expected, actual in zip(map.model.variants, imported_map.model.variants, strict=True):
        assert (actual.label, actual.second.bp) == (expected.label, expected.second.bp)
        assert actual.extent == pytest.approx(expected.extent, abs=0.01)
        assert actual.allele_fraction == pytest.approx(expected.allele_fraction, abs=1e-3)


def test_uncertain_call_enters_the_review_queue(call_project):
    map = call_project.map()
    first, *others = map.model.variants
    variants = (replace(first, confidence=0.9), *others)
    map = map.replace(model=replace(map.model, variants=variants))
    analyzer = call_project.get_analyzer(map)
    analyzer.context.result = map.model
    doubts = [doubt for doubt in analyzer.find_doubts(map, Job(1)) if doubt.kind == "variant"]
    assert [doubt.names for doubt in doubts] == [(first.title,)]


def test_opening_a_project_imports_neither_numba_nor_scipy(call_file):
    code = (
        "import sys; from workbench.project.project import Project\n"
        "assert Project(sys.argv[1], read_only=True).map().model.variants\n"
        "assert not {'numba', 'scipy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, call_file], check=True)


@pytest.mark.parametrize(
    "intervals", [[(0, 0)], [(0, 0), (60, 60)], [(0, 0), (900, 900)], [(0, 170)]]
)
def test_exposure_equals_a_count_of_all_starts(intervals):
    lengths, starts = np.array([100.0, 180.0, 400.0]), np.arange(-999.5, 2000)[:, None]
    spans = [(starts < low - 15) & (starts + lengths > high + 15) for low, high in intervals]
    expected = np.any(spans, axis=0).sum(axis=0).mean()
    assert statistics.compute_exposure(intervals, lengths, 15) == pytest.approx(expected)


def test_copy_number_may_be_fractional():
    rng, copies = np.random.default_rng(0), np.full(3000, 2.0)
    copies[500:900], copies[2000:2100] = 1.6, 3
    counts, ones = rng.poisson(6 * copies).astype(float), np.ones(3000)
    _, called = call_copy_numbers(counts, counts, 0.99 * ones, ones, np.zeros(3000, int), 2)
    assert np.mean(called[500:900] == 1.6) > 0.9
    assert np.mean(called == copies) > 0.98
