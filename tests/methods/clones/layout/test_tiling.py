import dataclasses
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.factories import create_toy_dataset, create_toy_map
from workbench.core.datasets import to_text_array
from workbench.core.errors import EditError
from workbench.maps.model import Group, Placements
from workbench.maps.patches import apply_patch
from workbench.methods.clones.layout.burying import (
    MAX_UNCOVERED_FRACTION,
    UNBURIED,
    bury_clones,
    create_buried_table,
)
from workbench.methods.clones.layout.scale import compute_insert_size, set_insert_size
from workbench.methods.clones.layout.tiling import (
    TilingSettings,
    change_path,
    classify_clones,
    compute_tiling_path,
    create_pick_list,
    set_path,
)
from workbench.methods.clones.library.plates import parse_wells

CLONES = st.lists(st.tuples(st.integers(0, 50), st.integers(12, 20)), min_size=1, max_size=9)


def create_contig_map(clones, **columns):
    start, length = np.array(clones, float).T
    placements = Placements.from_columns(
        len(clones), group=0, start=start, end=start + length, **columns
    )
    names = to_text_array([f"p7A{n + 1:02d}" for n in range(len(clones))])
    return create_toy_map(create_toy_dataset()).replace(
        items=names, placements=placements, groups={0: Group("ctg1")}
    )


def get_covered_positions(clones):
    return {x for start, length in clones for x in range(start, start + length)}


@given(CLONES)
def test_the_path_is_the_shortest_that_covers_with_enough_overlap(clones):
    map, min_overlap = create_contig_map(clones), 0.2 * np.median([length for _, length in clones])
    path = [clones[row] for row in map.rows_named(compute_tiling_path(map))]
    assert get_covered_positions(path) == get_covered_positions(clones)
    possible = [
        size
        for size in range(1, len(clones) + 1)
        for subset in combinations(sorted(clones), size)
        if get_covered_positions(subset) == get_covered_positions(clones)
        and all(sum(a) - b[0] >= min_overlap for a, b in pairwise(subset))
    ]
    assert not possible or len(path) == min(possible)


@given(CLONES, st.sets(st.integers(0, 8)), st.sets(st.integers(0, 8)))
def test_kept_clones_are_in_the_path_once(clones, kept, flawed):
    map = create_contig_map(
        clones, flaw=["questionable" * (n in flawed) for n in range(len(clones))]
    )
    keep = {name for row, name in enumerate(map.items.tolist()) if row in kept}
    path = compute_tiling_path(map, TilingSettings(10), keep)
    assert keep <= set(path) and len(set(path)) == len(path)
    unflagged = [clone for row, clone in enumerate(clones) if row not in flawed]
    assert get_covered_positions(
        [clones[row] for row in map.rows_named(path)]
    ) >= get_covered_positions(unflagged)


def test_flawed_clone_is_used_only_to_close_a_gap():
    map = create_contig_map(
        [(0, 10), (0, 14), (7, 10), (15, 10), (20, 10)], flaw=["", "x", "", "x", ""]
    )
    assert map.rows_named(compute_tiling_path(map)).tolist() == [0, 2, 3, 4]


def test_oversized_clone_is_skipped():
    map = create_contig_map([(0, 10), (2, 21), (7, 10), (14, 10)])
    assert map.rows_named(compute_tiling_path(map)).tolist() == [0, 2, 3]


def test_the_pick_list_has_wells_overlaps_and_kb():
    map = create_contig_map([(0, 10), (6, 10), (20, 10)])
    map = apply_patch(map, set_path(map, ["p7A03", "p7A01", "p7A02"]).patch)[0]
    map = apply_patch(map, set_insert_size(map, 150).patch)[0]
    picks = create_pick_list(map)
    assert compute_insert_size(map) == pytest.approx(150)
    assert (set(picks["plate"]), picks["well"].tolist()) == ({"p7"}, ["A01", "A02", "A03"])
    np.testing.assert_equal(picks["overlap_kb"], [np.nan, 60, -60])


@given(CLONES)
def test_clone_is_buried_iff_an_unburied_clone_contains_it(clones):
    parents = bury_clones(create_contig_map(clones))

    def is_contained(clone, other):
        shared = get_covered_positions([clones[clone]]) & get_covered_positions([clones[other]])
        return len(shared) >= (1 - MAX_UNCOVERED_FRACTION) * clones[clone][1]

    unburied = np.flatnonzero(parents == UNBURIED)
    for clone, parent in enumerate(parents):
        if parent == UNBURIED:
            longer = [other for other in unburied if clones[other][1] > clones[clone][1]]
            assert not any(is_contained(clone, other) for other in longer)
        else:
            assert parent in unburied and is_contained(clone, parent)


def test_clones_are_added_to_and_removed_from_the_path():
    map = create_contig_map([(0, 10), (1, 8), (6, 10)])
    assert classify_clones(map).tolist() == ["tiling path", "buried", "tiling path"]
    assert create_buried_table(map)["buried_in"].tolist() == ["p7A01"]
    for row, add in ((1, True), (0, False)):
        map = apply_patch(map, change_path(map, [], np.array([row]), add).patch)[0]
    assert create_pick_list(map)["name"].tolist() == ["p7A02", "p7A03"]
    with pytest.raises(EditError, match="already in"):
        change_path(map, [], np.array([1]), True)


def test_a_sequenced_clone_stays_in_the_path():
    data = dataclasses.replace(
        create_toy_dataset(), sequencing={"p7A02": "FINISHED", "p7A01": "CANCELLED"}
    )
    picks = create_pick_list(create_contig_map([(0, 10), (1, 8), (6, 10)]), [data])
    assert picks["sequencing"].tolist() == ["", "FINISHED", ""]


def test_wells_are_read_from_names():
    names = ["b0297K22", "RP11-34P13", "lib_12_a1", "b0297K23.2", "a0001B07sd1", "c17", "x1Q05"]
    wells = parse_wells(to_text_array(names))
    assert wells.get_plate_labels().tolist() == ["b0297", "RP11-34", "lib_12", "b0297", "", "", ""]
    assert wells.get_well_labels().tolist() == ["K22", "P13", "A01", "K23", "", "", ""]
    assert wells.compute_distance(np.array([0, 0, 4]), np.array([3, 1, 5])).tolist() == [
        1,
        np.inf,
        np.inf,
    ]
    assert wells.get_plate_grid(wells.plate[0])[10, 20:].tolist() == [-1, 0, 3, -1]
