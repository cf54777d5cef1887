from dataclasses import replace

import numpy as np
import pytest

from tests.methods.markers.factories import (
    attach_true_map,
    build_genetic_map,
    compute_metrics,
    remove_marker_interval,
    replace_calls,
    simulate_and_map,
    simulate_cross,
)
from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.maps.doubts import rank_doubts
from workbench.maps.model import UNPLACED
from workbench.maps.patches import apply_patch
from workbench.methods.markers.datasets import MISSING, A, B, H
from workbench.methods.markers.genetics.crosses import Cross
from workbench.methods.markers.review.analyzer import MarkerAnalyzer
from workbench.methods.markers.simulation.simulator import CALL_BY_DOSAGE


@pytest.mark.parametrize(
    "changes",
    [
        {"cross": "dh", "swapped": 0.5},
        {"cross": "bc", "swapped": 0.5},
        {"cross": "f2", "dominant": 0.4},
        {"cross": "ril", "generation": 5},
        {"cross": "ril-sib", "generation": 20, "markers": 600},
    ],
    ids=lambda changes: changes["cross"],
)
def test_each_cross_is_mapped(changes):
    metrics = compute_metrics(*simulate_and_map(**changes))
    assert (metrics["groups"], metrics["f_score"]) == (3, 1)
    assert metrics["order_error"] < 1
    assert metrics["length_ratio"] == pytest.approx(1, abs=0.12)


def test_errors_do_not_lengthen_the_map():
    clean, noisy = (simulate_and_map(markers=1200, error=error) for error in (0.0, 0.03))
    lengths = [compute_metrics(*case)["length_ratio"] for case in (clean, noisy)]
    assert lengths[1] == pytest.approx(lengths[0], rel=0.05)
    assert noisy[1].model.error_rate == pytest.approx(0.03, rel=0.1)


def test_true_bins_are_recovered_from_a_dense_group():
    truth, map = simulate_and_map(markers=9000, individuals=100, chromosomes=1, missing=0.3)
    expected = {row.tobytes() for row in CALL_BY_DOSAGE[truth.dosage]}
    actual = {
        row.tobytes() for row in MarkerAnalyzer(map, [truth.data]).get_analysis(map, 0).corrected
    }
    assert len(expected & actual) > 0.92 * max(len(expected), len(actual))


def test_intervals_contain_the_true_position():
    truth, map = simulate_and_map(markers=1200, error=0.03)
    placements, inside = map.placements, []
    for rows in map.get_rows_by_group().values():
        true_cm = truth.cm[rows] * np.sign(np.cov(truth.cm[rows], placements.start[rows])[0, 1])
        implied = placements.start[rows][np.argsort(np.argsort(true_cm))]
        inside += list(
            (placements.extra["low"][rows] <= implied + 0.01)
            & (implied - 0.01 <= placements.extra["high"][rows])
        )
    assert np.mean(inside) > 0.9
    assert np.median(placements.extra["high"] - placements.extra["low"]) < 5


def test_chromosomes_stay_apart_when_most_calls_are_missing():
    truth = simulate_cross(16, markers=6000, individuals=300, missing=0.85, error=0.001)
    assert compute_metrics(truth, build_genetic_map(truth.data, "group"))["f_score"] > 0.995


def test_junk_markers_are_unplaced():
    truth, map = simulate_and_map(junk=0.1)
    assert (map.placements.group[truth.junk] == UNPLACED).all()
    assert set(map.placements.flaw[truth.junk].tolist()) == {"unlinked"}


@pytest.mark.parametrize("markers", [90, 1200])
def test_one_chimeric_marker_does_not_fuse_two_chromosomes(markers):
    truth = simulate_cross(markers=markers, individuals=300)
    calls = truth.data.unpack_calls()
    first, second = (np.flatnonzero(truth.group == key)[-1] for key in (0, 1))
    calls[0] = np.where(np.arange(300) < 150, calls[first], calls[second])
    map = build_genetic_map(replace_calls(truth.data, calls))
    assert len(map.groups) == 3
    assert map.placements.flaw[0] in ("two groups", "misfit")


def test_markers_that_share_a_short_double_crossover_are_a_bin():
    truth = simulate_cross(markers=1200, error=0.0, missing=0.0, chromosomes=1)
    calls, middle = truth.data.unpack_calls(), np.argsort(truth.cm)[590:602]
    nonrecombinant = np.flatnonzero((calls[np.argsort(truth.cm)[400:800]] == A).all(0))[0]
    calls[middle] = calls[middle[0]]
    calls[middle, nonrecombinant] = B
    bins = build_genetic_map(replace_calls(truth.data, calls)).placements.move_group_id
    assert np.flatnonzero(bins == bins[middle[0]]).tolist() == sorted(middle)


def test_duplicates_and_mixed_samples_are_excluded_unless_kept():
    data = simulate_cross(markers=600, chromosomes=10).data
    calls = data.unpack_calls()
    calls[:, 1] = np.where(np.arange(600) % 7, calls[:, 0], MISSING)
    calls[:, 2] = np.where(np.arange(600) % 2, calls[:, 3], calls[:, 2])
    data = replace_calls(data, calls)
    excluded = build_genetic_map(data).model.excluded_individuals
    assert {name: reason.partition(":")[0] for name, reason in excluded.items()} == {
        "i2": "duplicate",
        "i3": "too many crossovers",
    }
    assert list(
        build_genetic_map(data, keep_individuals=True, leave_out="i9").model.excluded_individuals
    ) == ["i9"]


def test_labelled_x_chromosome_of_an_f2_is_mapped_as_such():
    data = attach_true_map(simulate_cross(cross="f2", dominant=0.4))
    on_x = data.chromosome == "chr3"
    map = build_genetic_map(replace(data, chromosome=np.where(on_x, "X", data.chromosome)))
    assert {group.name for group in map.groups.values()} == {"chr1", "chr2", "X"}
    assert "Mapped as an X chromosome: X." in map.provenance.notes


def test_groups_take_the_names_and_direction_of_the_file():
    truth = simulate_cross()
    map = build_genetic_map(attach_true_map(truth))
    for key, rows in map.get_rows_by_group().items():
        assert map.groups[key].name == f"chr{truth.group[rows[0]] + 1}"
        assert truth.cm[rows[0]] < truth.cm[rows[-1]]


def test_unlinked_fragments_are_merged_by_the_file_until_split():
    truth = remove_marker_interval(simulate_cross(markers=600, individuals=80))
    data = attach_true_map(truth)
    assert len(build_genetic_map(data, keep="nothing").groups) > 3
    map = build_genetic_map(data)
    assert (
        compute_metrics(truth, map)["f_score"] == 1
        and compute_metrics(truth, map)["order_error"] < 1
    )
    assert (map.placements.extra["phase"] == 1).all()
    doubts = MarkerAnalyzer(map, [data]).find_doubts(map, Job(1))
    joins = len(build_genetic_map(data, keep="nothing").groups) - 3
    assert [entry.kind for entry in rank_doubts(doubts)[:joins]] == ["joined by the file"] * joins
    assert f"not linkage, makes {joins} join" in " ".join(map.provenance.notes)
    assert np.array_equal(build_genetic_map(data, "space", map).model.pieces, map.model.pieces)
    doubt = rank_doubts(doubts)[0]
    assert (
        len(
            build_genetic_map(
                data, previous=apply_patch(map, doubt.create_edit(map).patch)[0]
            ).groups
        )
        == 4
    )


@pytest.mark.parametrize("shift", [0, 1], ids=["interleaved", "end to end"])
def test_two_chromosomes_that_the_file_has_as_one_stay_apart(shift):
    truth = simulate_cross()
    data, second = attach_true_map(truth), truth.group == 1
    bp = data.bp + second * shift * data.bp[truth.group == 0].max()
    map = build_genetic_map(
        replace(data, chromosome=np.where(second, "chr1", data.chromosome), bp=bp)
    )
    assert [group.name for group in map.groups.values()] == ["chr1.1", "chr1.2", "chr3"]


def test_a_given_order_is_kept_and_spaced():
    truth = simulate_cross(swapped=0.5)
    map = build_genetic_map(attach_true_map(truth), keep="order")
    for key in range(3):
        members = np.flatnonzero(truth.group == key)
        assert (np.diff(map.placements.start[members[np.argsort(truth.cm[members])]]) >= 0).all()
    assert compute_metrics(truth, map)["length_ratio"] == pytest.approx(1, abs=0.12)
    respaced = build_genetic_map(truth.data, "space", previous=map)
    np.testing.assert_allclose(
        np.sort(respaced.placements.start), np.sort(map.placements.start), atol=1
    )


def test_given_groups_are_reordered():
    truth = simulate_cross()
    data = replace(attach_true_map(truth), bp=np.empty(0))
    assert compute_metrics(truth, build_genetic_map(data, keep="groups"))["order_error"] < 1
    with pytest.raises(WorkbenchError, match="no chromosomes and positions"):
        build_genetic_map(data, keep="order")


def test_grouping_alone_and_thread_counts():
    truth, map = simulate_and_map()
    assert compute_metrics(truth, build_genetic_map(truth.data, "group"))["f_score"] == 1
    np.testing.assert_array_equal(
        build_genetic_map(truth.data, threads=3).placements.start, map.placements.start
    )


def test_kosambi_is_shorter_than_haldane_and_both_invert():
    gaps = np.array([0.0, 0.01, 0.2, 0.6])
    assert Cross("dh").to_centimorgans(gaps, "haldane") == pytest.approx(100 * gaps)
    assert Cross("dh").to_centimorgans(np.array([-np.log(0.6) / 2]), "kosambi") == pytest.approx(
        21.18, abs=0.01
    )
    assert Cross("ril").to_meiotic_fractions(np.array([1 / 3])) == pytest.approx(0.25)
    assert Cross("ril-sib").to_meiotic_fractions(np.array([0.4])) == pytest.approx(0.25)
    for cross in (Cross("dh"), Cross("ril", 0.05), Cross("ril-sib")):
        for map_function in ("haldane", "kosambi"):
            assert cross.from_centimorgans(
                cross.to_centimorgans(gaps, map_function), map_function
            ) == pytest.approx(gaps)


def test_cross_type_is_required_and_validated():
    with pytest.raises(WorkbenchError, match="--cross"):
        build_genetic_map(replace(simulate_cross().data, cross=""))
    f2 = replace(simulate_cross(cross="f2").data, cross="")
    assert build_genetic_map(f2).model.cross == "f2"
    with pytest.raises(WorkbenchError, match="cannot be"):
        build_genetic_map(f2, cross="dh")
    calls = f2.unpack_calls()
    calls[::2] = np.where(simulate_cross(cross="bc").data.unpack_calls()[::2] == A, A, H)
    with pytest.raises(WorkbenchError, match="outbred"):
        build_genetic_map(replace_calls(f2, calls), cross="f2")


@pytest.mark.parametrize("markers, individuals", [(2, 60), (3, 5), (40, 2), (30, 12)])
def test_tiny_crosses_without_linkage_are_refused(markers, individuals):
    data = simulate_cross(markers=markers, individuals=individuals, missing=0.0).data
    with pytest.raises(WorkbenchError, match="show linkage"):
        build_genetic_map(data)
    map = build_genetic_map(data, lod=50)
    assert "the map is empty" in " ".join(map.provenance.notes)
    analyzer, job = MarkerAnalyzer(map, [data]), Job(1)
    analyzer.find_doubts(map, job)
    assert analyzer.build_charts(map, job)
    assert len(analyzer.build_tables(map, job)["Marker checks"]["name"]) == markers
    assert analyzer.compute_threshold_profile(map, job).item_count == markers


def test_monomorphic_markers_are_rejected():
    data = simulate_cross().data
    monomorphic = replace_calls(data, np.full((2, 150), A, np.uint8))
    with pytest.raises(WorkbenchError, match="fewer than two markers"):
        build_genetic_map(replace(monomorphic, names=to_text_array(["a", "b"])))
