"""The consensus, the doubts and the threshold follow the curator's edits."""

import numpy as np
import pytest

from tests.factories import create_random_edit
from workbench.compute.jobs import Job
from workbench.core.errors import EditError
from workbench.maps import edits
from workbench.maps.doubts import Decision, decide
from workbench.maps.model import UNPLACED
from workbench.maps.patches import apply_patch
from workbench.maps.rebuilds import replace_layout


def apply_edit(map, edit):
    return apply_patch(map, edit.patch)[0]


@pytest.fixture
def map_and_analyzer(assembly_project):
    return assembly_project.map(), assembly_project.get_analyzer(assembly_project.map())


def find_doubts_of_kind(analyzer, map, kind):
    return [doubt for doubt in analyzer.find_doubts(map, Job(1)) if doubt.kind == kind]


def test_split_flip_and_merge_restore_the_consensus(map_and_analyzer):
    map, analyzer = map_and_analyzer
    original, new_group = analyzer.get_group_scores(map, 0), map.get_unused_group_id()
    map = apply_edit(map, edits.split(map, 0, 3.5e6))
    parts = [analyzer.get_group_scores(map, key).detail.contig for key in (0, new_group)]
    assert all(part.coverage[[0, -1]].min() >= 4 for part in parts)
    assert parts[0].lengths[0] < 3.8e6
    assert not find_doubts_of_kind(analyzer, map, "possible join")

    map = apply_edit(map, edits.flip(map, new_group))
    for keep, other in ((new_group, 0), (0, new_group)):
        fit = analyzer.find_best_join(map, keep, other)
        assert fit.join.flip
        assert fit.probability > 0.99
        assert np.abs(fit.kept_matches - fit.other_matches).max() < 5000
    assert analyzer.fit_join(map, fit.join._replace(offset=fit.join.offset + 1e5)).probability < 0.1
    merged = analyzer.get_group_scores(apply_edit(map, edits.merge(map, fit.join)), 0)
    assert np.nanprod(merged.confidence) > 0.99
    assert merged.score == pytest.approx(original.score, rel=0.005)
    assert len(merged.detail.contig.positions) == pytest.approx(
        len(original.detail.contig.positions), abs=4
    )


def test_wrong_merge_is_a_weak_join_and_accepting_it_splits(map_and_analyzer):
    map, analyzer = map_and_analyzer
    assert not find_doubts_of_kind(analyzer, map, "weak join")
    with pytest.raises(EditError):
        analyzer.find_best_join(map, 0, 1)
    before = {frozenset(map.rows(key).tolist()) for key in map.groups}
    map = apply_edit(map, edits.merge(map, edits.create_end_to_end_join(map, 0, 1)))
    (doubt,) = find_doubts_of_kind(analyzer, map, "weak join")
    assert doubt.chance > 0.5
    assert np.nanprod(analyzer.get_group_scores(map, 0).confidence) < 0.5
    map = apply_edit(map, decide(map, doubt, Decision.ACCEPTED))
    assert {frozenset(map.rows(key).tolist()) for key in map.groups} == before


def test_ends_that_match_are_a_possible_join(map_and_analyzer):
    map, analyzer = map_and_analyzer
    map = apply_edit(map, edits.split(map, 1, 2.5e6)).replace(constraints={})
    (doubt,) = find_doubts_of_kind(analyzer, map, "possible join")
    map = apply_edit(map, decide(map, doubt, Decision.ACCEPTED))
    assert len(map.groups) == 2
    assert np.nanprod(analyzer.get_group_scores(map, 1).confidence) > 0.99


def test_a_translocation_on_one_copy_is_a_branch(map_and_analyzer):
    map, analyzer = map_and_analyzer
    assert any("to ctg" in doubt.why for doubt in find_doubts_of_kind(analyzer, map, "branch"))


def test_remove_lowers_depth_and_restore_recovers_positions(map_and_analyzer):
    map, analyzer = map_and_analyzer
    placements, before = map.placements, analyzer.get_group_scores(map, 1).detail.contig
    rows = map.rows(1)
    rows = rows[(placements.start[rows] < 2.5e6) & (placements.end[rows] > 2.5e6)][::2]
    rows = rows[placements.flaw[rows] == ""]
    map = apply_edit(map, edits.remove(map, rows))
    after = analyzer.get_group_scores(map, 1).detail.contig
    depths = [np.interp(2.5e6, contig.positions, contig.coverage) for contig in (before, after)]
    assert depths[0] - depths[1] == pytest.approx(len(rows), abs=3)
    map = apply_edit(map, edits.restore(map, analyzer.find_best_places(map, rows)))
    assert (map.placements.strand[rows] == placements.strand[rows]).all()
    np.testing.assert_allclose(map.placements.middle[rows], placements.middle[rows], atol=25e3)
    scores = analyzer.get_group_scores(map, 1)
    assert (scores.item_scores[np.isin(scores.rows, rows)] > 10).all()


def test_stricter_threshold_matches_its_profile(map_and_analyzer):
    map, analyzer = map_and_analyzer
    profile = analyzer.compute_threshold_profile(map, Job(1))
    assert profile.predict_outcome(map.threshold).groups == len(map.groups)
    strict = apply_edit(
        map, replace_layout(map, analyzer.rebuild_at_threshold(map, 55, Job(1)), "Stricter")
    )
    assert len(map.groups) < len(strict.groups) <= profile.predict_outcome(55).groups + 1
    restored = analyzer.rebuild_at_threshold(strict, map.threshold, Job(1))
    np.testing.assert_array_equal(restored.placements.group, map.placements.group)


def test_groups_can_be_scored_after_random_edits(map_and_analyzer):
    (map, analyzer), rng = map_and_analyzer, np.random.default_rng(1)
    map = apply_edit(map, edits.split(map, 0, 3e5))
    for key in list(map.groups)[1:]:
        map = apply_edit(map, edits.remove(map, map.rows(key)[40:]))
    for _ in range(25):
        map = apply_edit(map, create_random_edit(map, rng))
        for key in map.groups:
            scores = analyzer.get_group_scores(map, key)
            assert np.isfinite(scores.score)
            assert (np.diff(scores.detail.contig.positions) > 0).all()
    assert all(
        (map.placements.group[doubt.rows[:1]] != UNPLACED).all()
        for doubt in find_doubts_of_kind(analyzer, map, "weak join")
    )
