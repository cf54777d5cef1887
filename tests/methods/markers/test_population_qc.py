"""Populations with the defects of real laboratory data."""

from dataclasses import replace

import numpy as np
import pytest

from tests.methods.markers.factories import (
    SMALL_EXPERIMENT,
    build_genetic_map,
    compute_metrics,
    replace_calls,
    simulate_cross,
)
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.methods.markers.datasets import A, B, H, find_name_indices

FIVE_CHROMOSOMES = {"markers": 600, "chromosomes": 5}


def replace_individuals(data, calls):
    names = to_text_array([f"i{number}" for number in range(calls.shape[1])])
    return replace_calls(replace(data, individuals=names), calls.astype(np.uint8))


def get_exclusions(map):
    return {
        int(name[1:]): reason.partition(":")[0]
        for name, reason in map.model.excluded_individuals.items()
    }


def join_notes(map):
    return " ".join(map.provenance.notes)


def is_accurate(truth, map):
    metrics = compute_metrics(truth, map)
    return (
        metrics["f_score"] > 0.99
        and metrics["order_error"] < 1.5
        and metrics["length_ratio"] < 1.15
    )


def undercall_heterozygotes(truth, rate):
    calls, rng = truth.data.unpack_calls(), np.random.default_rng(0)
    undercalled = (calls == H) & (rng.random(calls.shape) < rate)
    calls[undercalled] = rng.choice([A, B], undercalled.sum())
    return replace_calls(truth.data, calls)


@pytest.mark.parametrize("cross", ["dh", "f2", "ril", "bc"])
def test_clean_cross_gives_no_warning(cross):
    map = build_genetic_map(simulate_cross(cross=cross, **FIVE_CHROMOSOMES).data)
    assert not get_exclusions(map) and len(map.provenance.notes) == 2


def test_parents_and_f1_are_excluded():
    data = simulate_cross(cross="f2", **FIVE_CHROMOSOMES).data
    map = build_genetic_map(
        replace_individuals(data, np.hstack([np.tile([A, B, H], (600, 1)), data.unpack_calls()]))
    )
    assert get_exclusions(map) == dict.fromkeys(range(3), "parent or F1")


def test_duplicates_are_found_among_doubled_haploids_of_few_chromosomes():
    truth = simulate_cross(**FIVE_CHROMOSOMES)
    calls = truth.data.unpack_calls()
    map = build_genetic_map(replace_individuals(truth.data, np.hstack([calls, calls[:, :40]])))
    assert list(get_exclusions(map).values()) == ["duplicate"] * 40 and is_accurate(truth, map)


def test_marker_cluster_causes_no_false_duplicates():
    rng, cluster = np.random.default_rng(0), np.zeros(6000, int)
    group = np.append(rng.integers(3, size=400), cluster)
    cm = np.append(rng.random(400), cluster + 0.5)
    truth = replace(SMALL_EXPERIMENT, cross="f2").simulate_genotypes(
        rng, np.full(3, 120), group, 120 * cm
    )
    map = build_genetic_map(truth.data)
    assert not get_exclusions(map) and is_accurate(truth, map)


def test_many_mixed_samples_are_excluded():
    truth = simulate_cross(**FIVE_CHROMOSOMES)
    calls = truth.data.unpack_calls()
    mixed = np.random.default_rng(0).random((600, 25)) < 0.5
    calls[:, :25] = np.where(mixed, calls[:, 25:50], calls[:, :25])
    map = build_genetic_map(replace_individuals(truth.data, calls))
    assert set(get_exclusions(map)) <= set(range(25)) and is_accurate(truth, map)


@pytest.mark.parametrize("cross", ["dh", "f2"])
def test_plate_with_swapped_alleles_is_excluded(cross):
    truth = simulate_cross(cross=cross, **FIVE_CHROMOSOMES)
    calls = truth.data.unpack_calls()
    calls[::2, :40] = np.array([0, B, H, 0, A])[calls[::2, :40]]
    map = build_genetic_map(replace_individuals(truth.data, calls))
    assert set(get_exclusions(map)) <= set(range(40)) and is_accurate(truth, map)
    assert "A and B swapped" in join_notes(map)


def test_groups_duplicated_by_allele_swap_are_reported():
    data = simulate_cross(**FIVE_CHROMOSOMES).data
    calls = data.unpack_calls()
    calls[::2, :75] = np.array([0, B, H, 0, A])[calls[::2, :75]]
    assert "mapped twice" in join_notes(build_genetic_map(replace_calls(data, calls)))


def test_undercalled_heterozygotes_do_not_lengthen_an_f2_map():
    truth = simulate_cross(cross="f2", **FIVE_CHROMOSOMES)
    map = build_genetic_map(undercall_heterozygotes(truth, 0.4))
    assert is_accurate(truth, map) and "of the heterozygotes are called as" in join_notes(map)


def test_backcross_with_both_homozygotes_is_rejected():
    with pytest.raises(WorkbenchError, match="both homozygotes"):
        build_genetic_map(undercall_heterozygotes(simulate_cross(cross="bc"), 0.5))


@pytest.mark.parametrize("cross", ["dh", "f2"])
def test_inbred_lines_declared_as_another_cross_are_reported(cross):
    assert "Use --cross ril" in join_notes(
        build_genetic_map(simulate_cross(cross="ril", generation=4).data, cross=cross)
    )


def test_translocation_does_not_fuse_its_chromosomes():
    truth = simulate_cross(individuals=300)
    first, second = (np.abs(truth.cm - 50 + 1e3 * (truth.group != key)).argmin() for key in (0, 1))
    balanced = truth.dosage[first] == truth.dosage[second]
    map = build_genetic_map(replace_individuals(truth.data, truth.data.unpack_calls()[:, balanced]))
    assert len(map.groups) == 3 and is_accurate(truth, map)


def test_two_platforms_and_few_individuals_are_reported():
    data = simulate_cross().data
    calls = data.unpack_calls()
    calls[::2, :75] = calls[1::2, 75:] = 0
    assert "two platforms" in join_notes(build_genetic_map(replace_calls(data, calls)))
    assert "only 30 individuals" in join_notes(
        build_genetic_map(replace_individuals(data, data.unpack_calls()[:, :30]))
    )


def test_name_lookup_ignores_case_unless_ambiguous():
    known = to_text_array(["snp1", "a", "Bb", "bB", "cc"])
    names = to_text_array(["SNP1", "SNP1", "a", "A", "bb", "CC", "Cc"])
    assert find_name_indices(names, known).tolist() == [0, 0, 1, -1, -1, -1, -1]
