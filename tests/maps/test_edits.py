import dataclasses

import numpy as np
import pytest

from tests.factories import assert_same_map, create_random_edit, create_toy_dataset, create_toy_map
from workbench.core.errors import EditError
from workbench.maps import edits
from workbench.maps.history import History
from workbench.maps.model import UNPLACED, ConstraintType, Group
from workbench.maps.patches import apply_patch
from workbench.maps.rebuilds import replace_layout, transfer_curation
from workbench.maps.tables import build_groups_table, build_placements_table

MAP = create_toy_map(create_toy_dataset())


def apply_edit(map, edit):
    return apply_patch(map, edit.patch)[0]


def list_row_orders(map):
    return sorted(rows.tolist() for rows in map.get_rows_by_group().values())


@pytest.mark.parametrize("seed", range(10))
def test_random_edits_preserve_invariants_and_undo_exactly(seed):
    rng, history, states = np.random.default_rng(seed), History(MAP), [MAP]
    for _ in range(30):
        history = history.apply_edit(create_random_edit(history.map, rng))
        map = history.map
        states.append(map)
        placements = map.placements
        assert set(placements.group.tolist()) - {UNPLACED} == set(map.groups)
        assert sorted(build_placements_table(map)["name"].tolist()) == sorted(MAP.items.tolist())
        assert len({group.name for group in map.groups.values()}) == len(map.groups)
        assert (placements.start[placements.group != UNPLACED] > -1e-9).all()
    for state in states[-2::-1]:
        history = history.undo()
        assert_same_map(history.map, state)
    for state in states[1:]:
        history = history.redo()
        assert_same_map(history.map, state)


def test_each_operation_changes_the_layout_as_specified():
    split = apply_edit(MAP, edits.split(MAP, 0, 20))
    assert list_row_orders(split)[:2] == [[0, 1, 2, 3], [4, 5, 6, 7, 8, 9]]
    assert split.groups[3].name == "ctg4" and split.get_extent(3)[0] == 0
    merged = apply_edit(MAP, edits.merge(MAP, edits.Join(0, 1, 40, flip=True)))
    assert merged.rows(0).tolist() == [*range(10), *range(19, 9, -1)] and 1 not in merged.groups
    assert apply_edit(MAP, edits.flip(MAP, 0)).rows(0).tolist() == list(range(9, -1, -1))
    assert apply_edit(MAP, edits.flip_stretch(MAP, [1, 3])).rows(0)[:5].tolist() == [0, 3, 2, 1, 4]
    assert apply_edit(MAP, edits.move(MAP, [0], 6, group=1)).rows(1)[:3].tolist() == [10, 11, 0]
    assert apply_edit(MAP, edits.remove(MAP, [5])).rows(UNPLACED).tolist() == [5]


def test_group_id_is_not_reused_after_undo():
    history = History(MAP).apply_edit(edits.split(MAP, 0, 20)).undo()
    assert set(history.apply_edit(edits.split(history.map, 1, 20)).map.groups) == {0, 1, 2, 4}


def test_rows_of_a_move_group_move_together():
    map = MAP.replace(placements=MAP.placements.replace_rows(np.array([2, 3]), move_group_id=7))
    assert apply_edit(map, edits.move(map, [2], 100)).rows(0)[-2:].tolist() == [2, 3]


def test_a_reference_cannot_be_rearranged():
    map = MAP.replace(groups=MAP.groups | {0: Group("chr1", 100, fixed=True)})
    for operation, *arguments in [
        (edits.flip, 0),
        (edits.split, 0, 9),
        (edits.merge, edits.Join(1, 0, 0)),
    ]:
        with pytest.raises(EditError, match="reference"):
            operation(map, *arguments)


def create_curated_map():
    map = apply_edit(MAP, edits.split(MAP, 0, 20))
    map = apply_edit(map, edits.merge(map, edits.create_end_to_end_join(map, 1, 2, flip=True)))
    map = apply_edit(map, edits.remove(map, [1]))
    map = apply_edit(map, edits.rename(map, 1, "long arm"))
    return apply_edit(map, edits.remark_items(map, [12], "rerun"))


def test_rebuild_keeps_constraints_names_and_remarks():
    old = create_curated_map()
    new, losses = transfer_curation(old, MAP)
    assert list_row_orders(new) == list_row_orders(old) and not losses
    assert new.groups[int(new.placements.group[12])].name == "long arm"
    assert new.remarks == {"c12": "rerun"}


def test_unmet_constraint_is_listed():
    wide = MAP.replace(placements=MAP.placements.replace_rows(np.arange(30), group=0))
    map = apply_edit(wide.replace(groups={0: Group("ctg1")}), edits.force(wide, 0, 29))
    (sentence,) = transfer_curation(map, map).losses
    assert sentence == "c0 and c29 were to be joined, but lie apart."


def test_a_forbidden_overlap_takes_effect_at_once():
    inner = apply_edit(MAP, edits.forbid(MAP, 3, 4))
    assert inner.rows(UNPLACED).tolist() == [3] and len(inner.groups) == 3
    thin = apply_edit(MAP, edits.remove(MAP, [2, 5]))
    cut = apply_edit(thin, edits.forbid(thin, 3, 4))
    assert list_row_orders(cut)[:2] == [[0, 1, 3], [4, 6, 7, 8, 9]]
    assert not transfer_curation(cut, MAP).losses


def test_a_later_edit_overrides_an_earlier_one_and_says_so():
    merged = apply_edit(MAP, edits.merge(MAP, edits.create_end_to_end_join(MAP, 0, 1)))
    edit = edits.split(merged, 0, merged.placements.middle[11])
    assert edit.text.endswith("overriding 1 earlier decision")
    (constraint,) = apply_edit(merged, edit).constraints.values()
    assert constraint.type is ConstraintType.BREAK


def test_replacing_the_layout_is_one_undo_step():
    old, rebuilt = create_curated_map(), apply_edit(MAP, edits.split(MAP, 1, 30))
    history = History(old).apply_edit(replace_layout(old, rebuilt, "Apply"))
    assert len(history.map.groups) == len(old.groups) + 1
    assert_same_map(history.undo().map, old)


@pytest.mark.parametrize("pair", [(9, 10), (0, 11), (1, 19), (8, 18)])
def test_a_forced_pair_at_two_ends_is_joined_at_once(pair):
    map = apply_edit(MAP, edits.force(MAP, *pair))
    placements, rows = map.placements, list(pair)
    assert len(map.groups) == 2 and placements.end[rows].min() - placements.start[rows].max() == 5
    assert list_row_orders(transfer_curation(map, MAP).map) == list_row_orders(map)


def test_a_forced_pair_within_a_group_moves_nothing():
    map = apply_edit(MAP, edits.force(MAP, 0, 9))
    assert list_row_orders(map) == list_row_orders(MAP) and len(map.constraints) == 1


def test_group_confidence_is_the_product_of_its_joins():
    placements = MAP.placements.replace_rows(np.array([1, 2]), confidence=[0.5, 0.8])
    table = build_groups_table(MAP.replace(placements=placements))
    np.testing.assert_allclose(table["confidence"], [0.4, np.nan, np.nan], 1e-6)
    np.testing.assert_allclose(table["weakest_join"], [0.5, np.nan, np.nan])


@pytest.mark.parametrize("seed", range(5))
def test_cached_rows_match_recomputed_rows_after_edits(seed):
    rng, map = np.random.default_rng(seed), MAP
    for _ in range(30):
        map = apply_edit(map, create_random_edit(map, rng))
        uncached = dataclasses.replace(map)
        for group in [UNPLACED, *map.groups]:
            assert map.rows(group).tolist() == uncached.rows(group).tolist()
