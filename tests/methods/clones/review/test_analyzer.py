import numpy as np
import pytest

from tests.methods.clones.libraries import (
    apply_edit,
    assemble_library,
    inject_errors,
    measure_calibration,
    rank_errors,
    read_true_positions,
    simulate_library,
)
from workbench.compute.jobs import Job
from workbench.maps import edits
from workbench.maps.doubts import Decision, decide, rank_doubts
from workbench.maps.model import UNPLACED
from workbench.maps.rebuilds import replace_layout
from workbench.methods.clones.plugin import METHOD
from workbench.methods.clones.simulation.simulator import IDEAL_AGAROSE
from workbench.project.project import Project


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory):
    project_directory = tmp_path_factory.mktemp("agarose")
    datasets = simulate_library("agarose", project_directory, seed=2, genome_mb=20, **IDEAL_AGAROSE)
    with Project(project_directory / "p.cwb", create=True) as project:
        project.add(datasets, [assemble_library(datasets)])
    return project_directory


@pytest.fixture
def map_and_analyzer(project_directory):
    project = Project(project_directory / "p.cwb", read_only=True)
    return project.map(), project.get_analyzer(project.map())


def sum_scores(analyzer, map):
    return sum(analyzer.get_group_scores(map, key).score for key in map.groups)


def test_a_reopened_map_scores_as_it_was_built(map_and_analyzer):
    map, analyzer = map_and_analyzer
    scores = analyzer.get_group_scores(map, 0)
    np.testing.assert_allclose(scores.item_scores, map.placements.score[scores.rows], atol=0.01)
    np.testing.assert_allclose(scores.confidence, map.placements.confidence[scores.rows], atol=1e-3)


def test_wrong_edits_lower_the_score_and_a_flip_does_not(map_and_analyzer):
    map, analyzer = map_and_analyzer
    rows, before = map.rows(0), sum_scores(analyzer, map)
    for edit in (
        edits.split(map, 0, map.placements.middle[rows[50]]),
        edits.flip_stretch(map, rows[[40, 70]]),
        edits.move(map, rows[30:31], 200),
    ):
        assert sum_scores(analyzer, apply_edit(map, edit)) < before - 5
    assert sum_scores(analyzer, apply_edit(map, edits.flip(map, 0))) == pytest.approx(
        before, abs=0.1
    )


def test_injected_errors_rank_first(map_and_analyzer):
    map, analyzer = map_and_analyzer
    map, errors = inject_errors(map, 5, np.random.default_rng(0))
    assert sorted(rank_errors(errors, map, analyzer))[8] <= 15


def test_accepting_the_first_doubt_repairs_a_false_break(map_and_analyzer):
    map, analyzer = map_and_analyzer
    rows = map.rows(0)
    broken = apply_edit(map, edits.split(map, 0, map.placements.middle[rows[len(rows) // 2]]))
    broken = apply_edit(broken, edits.flip(broken, 0))
    first = rank_doubts(analyzer.find_doubts(broken, Job()))[0]
    repaired = apply_edit(broken, decide(broken, first, Decision.ACCEPTED))
    assert first.kind == "possible join" and len(repaired.groups) == len(map.groups)
    assert sum_scores(analyzer, repaired) == pytest.approx(sum_scores(analyzer, map), abs=5)


@pytest.mark.parametrize("inner", [False, True])
def test_best_join_outscores_alternatives(map_and_analyzer, inner):
    map, analyzer = map_and_analyzer
    rows = map.rows(0)
    map = apply_edit(map, edits.split(map, 0, map.placements.middle[rows[80]]))
    keep, other = 0, max(map.groups)
    if inner:  # every second clone of a stretch, as a contig of its own
        map = apply_edit(map, edits.move(map, rows[20:50:2], 5000))
        map = apply_edit(map, edits.split(map, 0, 4000))
        other = max(map.groups)
    best = analyzer.find_best_join(apply_edit(map, edits.flip(map, other)), keep, other)
    map = apply_edit(map, edits.flip(map, other))
    assert best.join.flip and best.probability > 0.99 and len(best.kept_matches) > 8
    assert np.abs(best.kept_matches - best.other_matches).max() < 10
    for wrong in (best.join._replace(flip=False), best.join._replace(offset=best.join.offset - 40)):
        assert analyzer.fit_join(map, wrong).probability < 0.01


@pytest.mark.parametrize("threshold", [0.5, 9])
def test_threshold_result_matches_preview(map_and_analyzer, threshold):
    map, analyzer = map_and_analyzer
    predicted = analyzer.compute_threshold_profile(map, Job()).predict_outcome(threshold)
    new = apply_edit(
        map, replace_layout(map, analyzer.rebuild_at_threshold(map, threshold, Job()), "Apply")
    )
    assert (len(new.groups), len(new.rows(UNPLACED))) == predicted[:2]
    assert (len(new.groups) > len(map.groups)) == (threshold > map.threshold)


def test_removed_and_shuffled_clones_are_repositioned(map_and_analyzer):
    map, analyzer = map_and_analyzer
    rows, middle = map.rows(0)[40:60], map.placements.middle
    best = analyzer.find_best_places(apply_edit(map, edits.remove(map, rows[::7])), rows[::7])
    assert (best.group == 0).all()
    assert np.abs((best.start + best.end) / 2 - middle[rows[::7]]).max() < 6
    placements, shuffled = map.placements, np.random.default_rng(0).permutation(rows)
    corrupted = edits.Places(
        rows, placements.group[rows], placements.start[shuffled], placements.end[shuffled]
    )
    corrupted = apply_edit(map, edits.place(map, corrupted))
    repaired = apply_edit(
        corrupted, edits.reorder(corrupted, analyzer.find_best_order(corrupted, rows))
    )
    assert np.abs(repaired.placements.middle[rows] - middle[rows]).mean() < 3


def test_pair_probabilities_are_calibrated(map_and_analyzer, project_directory):
    count, predicted, observed = measure_calibration(
        map_and_analyzer[1], project_directory, [0.2, 0.7, 0.97, 1]
    )
    assert (count > 100).all()
    np.testing.assert_allclose(observed, predicted, atol=0.07)


def test_a_pair_is_explained(map_and_analyzer):
    map, analyzer = map_and_analyzer
    clone, near, far = map.rows(0)[[20, 21, 120]].tolist()
    overlapping = analyzer.compare_clones(clone, near)
    unrelated = analyzer.compare_clones(clone, far)
    assert overlapping.probability > 0.99 > 0.1 > unrelated.probability
    assert (
        overlapping.sulston < 1e-6 < unrelated.sulston
        and overlapping.trinomial > 3 > unrelated.trinomial
    )
    bands = analyzer.library.bands
    assert np.abs(bands[overlapping.first_bands] - bands[overlapping.second_bands]).max() < 13
    assert "likelier if they are unrelated" in analyzer.explain_pair(clone, far)


def test_the_consensus_accounts_for_every_band(map_and_analyzer):
    map, analyzer = map_and_analyzer
    consensus = analyzer.get_group_scores(map, 0).detail
    matched = consensus.column >= 0
    np.testing.assert_array_equal(np.bincount(consensus.column[matched]), consensus.support)
    error = (
        analyzer.library.bands[consensus.band[matched]] - consensus.value[consensus.column[matched]]
    )
    assert 0.9 < matched.mean() < 0.99 and 1 < error.std() < 2.5


def test_tables_name_end_clones_and_explain_flaws(map_and_analyzer, project_directory):
    map, analyzer = map_and_analyzer
    tables = analyzer.build_tables(map, Job())
    ends, flawed = tables["End clones"], tables["Flawed clones"]
    assert ends["choice"].tolist() == sorted(ends["choice"].tolist())
    longest = max(map.groups, key=lambda key: map.get_extent(key)[1])
    assert map.item_index[ends["name"][0]] in map.rows(longest)[[*range(8), *range(-8, 0)]]
    assert (flawed["why"] != "").all()
    has_contaminant = np.strings.find(flawed["why"], "in the next well") > 0
    truth = read_true_positions(project_directory)[2][
        map.rows_named(flawed["name"][has_contaminant].tolist())
    ]
    assert len(truth) > 15 and np.mean(truth == "contaminated") > 0.9


def test_imported_map_is_scored(map_and_analyzer, project_directory):
    map, _ = map_and_analyzer
    map, errors = inject_errors(
        map.replace(model=None, threshold=None), 2, np.random.default_rng(1)
    )
    analyzer = METHOD.create_analyzer(
        map, Project(project_directory / "p.cwb", read_only=True).datasets
    )
    assert max(rank_errors(errors, map, analyzer)) <= 8
