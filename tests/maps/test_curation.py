"""A curator's decisions hold through threshold changes and rebuilds, for every method."""

import numpy as np
import pytest

from tests.factories import assert_same_map, create_random_edit, create_toy_dataset, create_toy_map
from workbench import api
from workbench.maps import edits
from workbench.maps.bulk_decisions import DoubtFilter, decide_all
from workbench.maps.constraint_checks import list_unmet_constraints
from workbench.maps.doubts import (
    POSSIBLE_JOIN,
    WEAK_JOIN,
    Decision,
    create_merge_doubt,
    create_split_doubt,
    select_open_doubts,
)
from workbench.maps.edits import LAYOUT_OPERATIONS
from workbench.maps.history import History
from workbench.maps.model import UNPLACED, ConstraintType
from workbench.maps.rebuilds import transfer_curation
from workbench.maps.summaries import build_changes_table, compute_statistics
from workbench.plugins.registry import load_method
from workbench.project.validation import validate_placements
from workbench.services.precompile import WARMUP_JOBS
from workbench.services.run_recipe import RecipeInvocation, run_recipe

MAP = create_toy_map(create_toy_dataset(60))


def apply_edit(map, edit):
    return History(map).apply_edit(edit).map


def list_group_names(map):
    return {map.groups[key].name: map.names(rows) for key, rows in map.get_rows_by_group().items()}


def locate_items(map, names):
    rows = map.rows_named(names)
    return map.placements.group[rows], map.placements.middle[rows]


def assert_curation_holds(old, new, report):
    """Check each decision of `old` directly on `new`, unless `report` names it."""
    validate_placements(new)
    assert new.constraints == old.constraints
    assert len({group.name for group in new.groups.values()}) == len(new.groups)
    unmet_before, unmet_after = list_unmet_constraints(old), list_unmet_constraints(new)
    assert set(unmet_after) <= set(unmet_before)
    assert all(constraint.first[0] in report for constraint in unmet_after)
    for constraint in set(old.constraints.values()) - set(unmet_before):
        (old_groups, old_middles), (groups, middles) = (
            locate_items(map, constraint.names) for map in (old, new)
        )
        if constraint.type is ConstraintType.EXCLUDE:
            assert groups[0] == UNPLACED
        for group in set(old_groups.tolist()) - {UNPLACED}:
            members = old_groups == group
            if old.groups[group].fixed:
                continue
            if constraint.type in (ConstraintType.FORCE, ConstraintType.POSITION):
                assert len(set(groups[members].tolist())) == 1 and UNPLACED not in groups[members]
            if constraint.type is ConstraintType.POSITION:
                steps = np.diff(middles[members][np.argsort(old_middles[members])]).round(4)
                assert (steps >= 0).all() or (steps <= 0).all()
    new_groups = {group.name: group for group in new.groups.values()}
    for key, group in old.groups.items():
        if group.renamed:
            assert group.name in new_groups or group.name in report
        if group.checked and f"{group.name} is no longer marked" not in report:
            (target,) = set(locate_items(new, old.names(old.rows(key)))[0].tolist())
            assert new.groups[target].checked


@pytest.mark.parametrize("seed", range(30))
def test_curation_holds_on_an_arbitrary_rebuild(seed):
    rng, old = np.random.default_rng(seed), MAP
    for _ in range(4):
        rebuilt = MAP
        for _ in range(5):
            old = apply_edit(old, create_random_edit(old, rng))
            rebuilt = apply_edit(rebuilt, create_random_edit(rebuilt, rng))
        new, losses = transfer_curation(old, rebuilt, keep_whole=bool(seed % 2))
        assert_curation_holds(old, new, "\n".join(losses))
        assert set(new.placements.group.tolist()) - {UNPLACED} == set(new.groups)
        old = new


def test_a_merge_is_restored_and_keeps_the_extension_of_the_rebuild():
    old = apply_edit(MAP, edits.merge(MAP, edits.create_end_to_end_join(MAP, 0, 1)))
    rebuilt = apply_edit(MAP, edits.merge(MAP, edits.create_end_to_end_join(MAP, 1, 2)))
    new, losses = transfer_curation(old, apply_edit(rebuilt, edits.flip(rebuilt, 1)))
    assert list_group_names(new) == {"ctg1": tuple(MAP.items.tolist())} and not losses


def test_a_merge_displaces_a_rival_partner():
    old = apply_edit(MAP, edits.merge(MAP, edits.create_end_to_end_join(MAP, 0, 1)))
    rebuilt = apply_edit(MAP, edits.merge(MAP, edits.create_end_to_end_join(MAP, 0, 2)))
    assert list_group_names(transfer_curation(old, rebuilt).map) == list_group_names(old)


@pytest.mark.parametrize(
    "edit",
    [
        edits.flip(MAP, 1),
        edits.flip_stretch(MAP, [4, 9]),
        edits.move(MAP, [3], 21, group=2),
        edits.mark_checked(MAP, 0),
    ],
    ids=lambda edit: edit.operation,
)
def test_a_rebuild_keeps_flips_moves_and_names(edit):
    old = apply_edit(MAP, edit)
    renumbered = MAP.replace(groups={key: MAP.groups[(key + 1) % 3] for key in MAP.groups})
    assert list_group_names(transfer_curation(old, renumbered).map) == list_group_names(old)


def test_a_checked_group_is_neither_cut_nor_extended():
    old = apply_edit(MAP, edits.mark_checked(MAP, 0))
    rebuilt = apply_edit(MAP, edits.merge(MAP, edits.create_end_to_end_join(MAP, 0, 1)))
    new = transfer_curation(old, apply_edit(rebuilt, edits.split(rebuilt, 0, 30))).map
    assert list_group_names(new) == list_group_names(old)
    assert [group.name for group in new.groups.values() if group.checked] == ["ctg1"]


def create_end_doubt(keep, other, flip=False, before=False, chance=0.9):
    join = edits.create_end_to_end_join(MAP, keep, other, flip, before)
    sides = MAP.rows(keep)[:: 1 if before else -1], MAP.rows(other)[:: -1 if flip != before else 1]
    return create_merge_doubt(MAP, join, [side[:3] for side in sides], POSSIBLE_JOIN, "", chance)


@pytest.mark.parametrize("first_flip", [False, True])
@pytest.mark.parametrize("second_flip", [False, True])
def test_bulk_merges_form_a_chain_in_one_undo_step(first_flip, second_flip):
    doubts = [create_end_doubt(0, 1, first_flip), create_end_doubt(1, 2, second_flip, first_flip)]
    outcome = decide_all(MAP, doubts, Decision.ACCEPTED)
    history = History(MAP).apply_edit(outcome.edit)
    blocks = [MAP.rows(0), MAP.rows(1)[:: -1 if first_flip else 1]]
    blocks.append(MAP.rows(2)[:: -1 if first_flip != second_flip else 1])
    assert history.map.rows(0).tolist() == np.concatenate(blocks).tolist()
    assert history.map.get_extent(0) == (0, 3 * MAP.get_extent(0)[1])
    assert_same_map(history.map, outcome.result)
    assert_same_map(history.undo().map, MAP)


def test_bulk_acceptance_defers_rivals_and_follows_splits():
    rival, split = create_end_doubt(0, 2), create_split_doubt(MAP, 1, 47, WEAK_JOIN, "", 0.6)
    outcome = decide_all(MAP, [create_end_doubt(0, 1, True), rival, split], Decision.ACCEPTED)
    assert outcome.deferred == [rival] and rival.key not in outcome.result.reviews
    assert outcome.result.rows(0).tolist() == [*range(20), *range(39, 30, -1)]


def test_doubts_are_filtered_by_kind_chance_and_group():
    doubts = [create_end_doubt(0, 1), create_split_doubt(MAP, 2, 47, WEAK_JOIN, "", 0.6)]
    assert DoubtFilter(kinds=("weak join",)).select_doubts(MAP, doubts) == doubts[1:]
    assert DoubtFilter(min_chance=0.7).select_doubts(MAP, doubts) == doubts[:1]
    assert DoubtFilter(group=1).select_doubts(MAP, doubts) == doubts[:1]


def test_the_queue_does_not_question_an_edit():
    merged = apply_edit(MAP, edits.merge(MAP, edits.create_end_to_end_join(MAP, 0, 1)))
    at_join, elsewhere = (create_split_doubt(merged, 0, x, WEAK_JOIN, "", 1) for x in (86, 30))
    assert select_open_doubts(merged, [at_join, elsewhere]) == [elsewhere]
    split = apply_edit(merged, edits.split(merged, 0, 86))
    sides = [split.rows(0)[:-4:-1], split.rows(3)[:3]]
    join = edits.create_end_to_end_join(split, 0, 3)
    assert not select_open_doubts(split, [create_merge_doubt(split, join, sides, WEAK_JOIN, "", 1)])


def test_statistics_and_changes():
    new = apply_edit(MAP, edits.merge(MAP, edits.create_end_to_end_join(MAP, 0, 1)))
    statistics = compute_statistics(new := apply_edit(new, edits.remove(new, [45])))
    assert (statistics.group_count, statistics.unplaced_count) == (2, 1)
    assert (statistics.total_length, statistics.n50_length) == (258, 172)
    assert statistics.coverage == 590 / 258 and statistics.size_counts[2:4] == [1, 1]
    changes = build_changes_table(MAP, new)
    assert changes["change"].tolist() == ["merged", "changed members"]
    assert changes["made_from"][0] == "ctg1 (20), ctg2 (20)"


@pytest.mark.parametrize("command", WARMUP_JOBS)
def test_curation_holds_through_thresholds_and_rebuilds(command, tmp_path):
    method_name, verb = command.split()
    method, rng = load_method(method_name), np.random.default_rng(0)
    simulation, changes = WARMUP_JOBS[command]
    files = api.simulate(simulation, tmp_path, changes)
    recipe = method.get_recipe(verb)
    sources = {entry.name: [file] for entry, file in zip(recipe.inputs, files, strict=False)}
    invocation = RecipeInvocation(method, recipe, sources, recipe.settings(), {})
    with api.Project(tmp_path / "p.cwb", create=True) as project:
        if recipe.select_inputs:
            project.add(*api.read(*files)[:2])
        run_recipe(project, invocation, api.Job(1))
        for factor in (1.5, 0.6):
            old = apply_random_edits(project, rng, 5)
            if "replace_layout" in method.operations and old.threshold is not None:
                edit = api.at_threshold(project, old, factor * old.threshold, api.Job(1))
                assert_curation_holds(old, project.edit(old, edit), edit.remark)
            old = apply_random_edits(project, rng, 3)
            new, _ = run_recipe(project, invocation, api.Job(1))
            assert old.constraints
            assert_curation_holds(old, new, "\n".join(new.provenance.notes))
        api.doubts(project, new, api.Job(1))
        api.export(project, new, tmp_path / "map.tsv")


def apply_random_edits(project, rng, count):
    unsupported = LAYOUT_OPERATIONS - load_method(project.map().method).operations
    while count:
        edit = create_random_edit(project.map(), rng)
        if edit.operation not in unsupported:
            project.edit(project.map(), edit)
            count -= 1
    return project.map()
