from dataclasses import replace

import numpy as np
import pytest

from tests.factories import assert_same_map, create_random_edit
from tests.methods.markers.factories import (
    build_genetic_map,
    compute_metrics,
    create_project,
    replace_calls,
    simulate_and_map,
    simulate_cross,
)
from workbench.compute.jobs import Job
from workbench.core.errors import EditError
from workbench.maps import edits
from workbench.maps.doubts import Decision, decide, rank_doubts
from workbench.maps.model import UNPLACED
from workbench.maps.patches import apply_patch
from workbench.maps.rebuilds import replace_layout
from workbench.methods.markers.datasets import MISSING, A, B
from workbench.methods.markers.review.analyzer import MarkerAnalyzer
from workbench.methods.markers.schema import validate_map
from workbench.project.project import Project
from workbench.serialization.shapes import InconsistentDataError

JOB = Job(1)


@pytest.fixture
def mapped_cross():
    truth, map = simulate_and_map(swapped=0.5)
    return truth, map, MarkerAnalyzer(map, [truth.data])


def apply_edit(map, edit):
    return apply_patch(map, edit.patch)[0]


def get_top_doubt(analyzer, map, kind):
    return next(
        doubt for doubt in rank_doubts(analyzer.find_doubts(map, JOB)) if doubt.kind == kind
    )


def compute_total_score(analyzer, map):
    return sum(scores.score for scores in analyzer.list_group_scores(map, list(map.groups), JOB))


def test_false_break_is_detected_and_repaired(mapped_cross):
    truth, map, analyzer = mapped_cross
    broken = apply_edit(map, edits.split(map, 0, map.get_extent(0)[1] / 2))
    broken = apply_edit(broken, edits.flip(broken, 0))
    doubt = get_top_doubt(analyzer, broken, "possible join")
    assert doubt.chance > 0.99
    repaired = apply_edit(broken, decide(broken, doubt, Decision.ACCEPTED))
    assert compute_metrics(truth, repaired) == pytest.approx(compute_metrics(truth, map), abs=0.03)
    assert compute_total_score(analyzer, repaired) == pytest.approx(
        compute_total_score(analyzer, map), abs=0.5
    )


def test_false_join_is_detected_and_its_split_survives_rebuild(mapped_cross):
    truth, map, analyzer = mapped_cross
    fit = analyzer.find_best_join(map, 0, 1)
    assert fit.probability < 0.5
    fused = apply_edit(map, edits.merge(map, fit.join))
    assert len(build_genetic_map(truth.data, previous=fused).groups) == 2
    doubt = get_top_doubt(analyzer, fused, "weak join")
    assert len(set(truth.group[doubt.rows])) == 2
    repaired = apply_edit(fused, decide(fused, doubt, Decision.ACCEPTED))
    assert compute_metrics(truth, build_genetic_map(truth.data, previous=repaired))["f_score"] == 1


def test_manual_split_survives_rebuild(mapped_cross):
    truth, map, _ = mapped_cross
    rebuilt = build_genetic_map(
        truth.data, previous=apply_edit(map, edits.split(map, 0, map.get_extent(0)[1] / 2))
    )
    assert len(rebuilt.groups) == 4
    assert not any("broken" in note for note in rebuilt.provenance.notes)


def test_inverted_stretch_is_detected_and_can_be_reordered(mapped_cross):
    truth, map, analyzer = mapped_cross
    inverted = apply_edit(map, edits.flip_stretch(map, map.rows(0)[[20, 50]]))
    assert compute_total_score(analyzer, inverted) < compute_total_score(analyzer, map) - 10
    flipped = apply_edit(
        inverted, get_top_doubt(analyzer, inverted, "uncertain order").create_edit(inverted)
    )
    sorted_ = apply_edit(
        inverted, edits.reorder(inverted, analyzer.find_best_order(inverted, inverted.rows(0)))
    )
    for repaired in (flipped, sorted_):
        assert compute_metrics(truth, repaired)["order_error"] < 0.6


def test_distances_can_be_reestimated_after_a_move(mapped_cross):
    _, map, analyzer = mapped_cross
    moved = apply_edit(map, edits.move(map, map.rows(0)[-1:], 30))
    repaired = apply_edit(
        moved, get_top_doubt(analyzer, moved, "outdated distances").create_edit(moved)
    )
    np.testing.assert_allclose(repaired.placements.start, map.placements.start, atol=0.3)
    assert not any(
        doubt.kind == "outdated distances" for doubt in analyzer.find_doubts(repaired, JOB)
    )


def test_removed_marker_is_restored_to_its_position(mapped_cross):
    _, map, analyzer = mapped_cross
    rows = map.rows(1)[[10, 40]]
    removed = apply_edit(map, edits.remove(map, rows))
    restored = apply_edit(removed, edits.restore(removed, analyzer.find_best_places(removed, rows)))
    assert (restored.placements.group[rows] == 1).all()
    np.testing.assert_allclose(restored.placements.start[rows], map.placements.start[rows], atol=3)
    assert compute_total_score(analyzer, restored) == pytest.approx(
        compute_total_score(analyzer, map), abs=4
    )


def test_individual_is_excluded_and_included_again(tmp_path):
    data = simulate_cross().data
    with create_project(tmp_path, data) as project:
        first = project.map()
        analyzer = project.get_analyzer(first)
        reduced = project.edit(
            first, analyzer.set_individuals_included(first, ["i1", "i2"], included=False)
        )
        assert np.isnan(analyzer.build_individuals_table(reduced, JOB)["crossovers"]).sum() == 2
        assert reduced.get_extent(0) != first.get_extent(0)
        assert "2 set aside by you" in " ".join(
            build_genetic_map(data, previous=reduced).provenance.notes
        )
    with Project(tmp_path / "cross.cwb") as project:
        map = project.map()
        analyzer = project.get_analyzer(map)
        assert list(analyzer.context.get_exclusions(map)) == ["i1", "i2"]
        restored = project.edit(
            map, analyzer.set_individuals_included(map, ["i1", "i2"], included=True)
        )
        np.testing.assert_allclose(restored.placements.start, first.placements.start, atol=0.3)
        with pytest.raises(EditError, match="At least two"):
            analyzer.set_individuals_included(restored, data.individuals.tolist(), included=False)


def test_planted_errors_and_a_noisy_marker_are_found():
    truth = simulate_cross(markers=600, error=0.0, missing=0.0)
    calls = truth.data.unpack_calls()
    marker, noisy = np.argsort(np.where(truth.group == 0, np.abs(truth.cm - 50), 99))[[0, 20]]
    calls[marker, 7] ^= A | B
    calls[noisy, ::10] ^= A | B
    data = replace_calls(truth.data, calls)
    map = build_genetic_map(data)
    analyzer = MarkerAnalyzer(map, [data])
    errors = analyzer.build_tables(map, JOB)["Likely genotyping errors"]
    assert errors["individual"][errors["name"] == data.names[marker]].tolist() == ["i8"]
    assert get_top_doubt(analyzer, map, "noisy marker").rows.tolist() == [noisy]


def test_threshold_profile_predicts_group_count():
    truth, map = simulate_and_map(markers=60)
    analyzer = MarkerAnalyzer(map, [truth.data])
    profile = analyzer.compute_threshold_profile(map, JOB)
    assert profile.predict_outcome(map.threshold).groups == len(map.groups)
    assert profile.group_counts[::50].tolist() == [
        profile.predict_outcome(threshold).groups for threshold in profile.edges[::50]
    ]
    strict = apply_edit(
        map, replace_layout(map, analyzer.rebuild_at_threshold(map, 18, JOB), "Stricter")
    )
    assert len(strict.groups) > len(map.groups)
    assert profile.predict_outcome(18).groups == pytest.approx(len(strict.groups), rel=0.25)
    assert analyzer.find_doubts(strict, JOB)


def test_pairs_are_linked_and_explained(mapped_cross):
    truth, map, analyzer = mapped_cross
    first, second = map.rows(0)[:2]
    links = analyzer.find_links(np.array([first]))
    assert (truth.group[links.second[links.score > 5]] == truth.group[first]).all()
    lod = analyzer.score_pairs(np.array([first]), np.array([second])).item()
    assert f"LOD {lod:.1f}" in analyzer.explain_pair(first, second)


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_keep_intervals_with_their_markers_and_undo(tmp_path, seed):
    truth, first = simulate_and_map(swapped=0.5)
    rng = np.random.default_rng(seed)
    with create_project(tmp_path, truth.data, first) as project:
        map = project.map()
        for _ in range(12):
            map = project.edit(map, create_random_edit(map, rng))
        analyzer = project.get_analyzer(map)
        for state in (map, analyzer.rescore_map(map, JOB)):
            placements = state.placements
            placed = placements.group != UNPLACED
            assert (placements.extra["low"] <= placements.start + 1e-3)[placed].all()
            assert (placements.extra["high"] >= placements.start - 1e-3)[placed].all()
        for doubt in analyzer.find_doubts(map, JOB):
            decide(map, doubt, Decision.ACCEPTED)
        for _ in range(12):
            map = project.undo(map)
            validate_map(map, project.datasets_of(map))
        assert_same_map(map, first)


def test_constraints_carry_over_only_within_one_cross():
    data = simulate_cross().data
    calls = data.unpack_calls()
    calls[:, ::3] = MISSING
    thinned = replace(replace_calls(data, calls[::-1]), names=data.names[::-1])
    assert thinned.has_same_items(data) and data.has_same_items(thinned)
    assert not simulate_cross(2).data.has_same_items(data)
    assert not replace(data, individuals=data.individuals + "x").has_same_items(data)


@pytest.mark.parametrize(
    "columns, model",
    [
        ({"bin": -5}, {}),
        ({"move_group_id": 999}, {}),
        ({"end": 1e3}, {}),
        ({}, {"error_rate": np.nan}),
    ],
)
def test_inconsistent_stored_values_are_rejected(columns, model):
    truth, map = simulate_and_map()
    validate_map(map, [truth.data])
    placements = map.placements.replace_rows(np.array([3]), **columns)
    with pytest.raises(InconsistentDataError):
        validate_map(
            map.replace(placements=placements, model=replace(map.model, **model)), [truth.data]
        )
