import pytest

from tests.methods.anchoring.factories import (
    accept_doubts,
    add_anchored_map,
    create_marker_project,
    find_doubts,
    format_layout,
    place_markers,
)
from workbench.core.errors import WorkbenchError


def test_orientation_is_unknown_without_marker_evidence(tmp_path):
    cross = place_markers(1, "ab") | {
        "one": [(1, 7)],
        "flat": [(1, 9)] * 3,
        "back": [(1, 14), (1, 12), (1, 11)],
    }
    with create_marker_project(tmp_path, cross=cross) as project:
        assert format_layout(add_anchored_map(project)) == {"chr1": "a+ b+ one? flat? back-"}


def test_a_second_map_orders_what_the_first_has_in_one_bin(tmp_path):
    first = (
        place_markers(1, "ab") | {name: [(1, 7)] * 2 for name in "edc"} | place_markers(1, "fg", 9)
    )
    second = place_markers("x", "abcdefg", 40, -4)
    with create_marker_project(tmp_path, first=first, second=second) as project:
        assert format_layout(add_anchored_map(project)) == {"chr1": "a+ b+ c+ d+ e+ f+ g+"}


@pytest.mark.parametrize("heavier, chromosome", [("first", "chr1"), ("second", "chr2")])
def test_higher_weight_wins_and_the_other_map_raises_a_doubt(tmp_path, heavier, chromosome):
    both = place_markers(1, "abcde") | place_markers(2, "fghij")
    first, second = both | place_markers(1, "x", 15), both | place_markers(2, "x", 15)
    with create_marker_project(tmp_path, first=first, second=second) as project:
        map = add_anchored_map(project, {heavier: 3})
        assert format_layout(map)[chromosome].endswith("x+")
        assert [entry.names[0] for entry in find_doubts(project, map, "maps disagree")] == ["x"]
        moved = format_layout(accept_doubts(project, map, "maps disagree"))
    assert "x" not in moved[chromosome] and "x" in " ".join(moved.values())


def test_a_contig_that_two_equal_maps_place_differently_is_not_guessed(tmp_path):
    both = place_markers(1, "abcde") | place_markers(2, "fghij")
    with create_marker_project(
        tmp_path, first=both | place_markers(1, "x", 6), second=both | place_markers(2, "x", 6)
    ) as project:
        map = add_anchored_map(project)
        assert "x" not in " ".join(format_layout(map).values())
        offered = [entry.names for entry in find_doubts(project, map, "maps disagree")]
        assert offered == [("x", "first"), ("x", "second")]
        assert "x" in " ".join(format_layout(accept_doubts(project, map, "maps disagree")).values())


def test_groups_are_merged_if_another_map_joins_them(tmp_path):
    split = place_markers("top", "abcd") | place_markers("bottom", "hgfe", 20, -3)
    with create_marker_project(
        tmp_path, parted=split, whole=place_markers(1, "abcdefgh")
    ) as project:
        assert format_layout(add_anchored_map(project, {"whole": 2})) == {
            "chr1": "a+ b+ c+ d+ e+ f+ g+ h+"
        }


def test_one_fused_group_does_not_fuse_what_two_maps_keep_apart(tmp_path):
    apart = place_markers(1, "abcde") | place_markers(2, "fghij")
    with create_marker_project(
        tmp_path, one=apart, two=apart, fused=place_markers(9, "abcdefghijk")
    ) as project:
        actual = format_layout(add_anchored_map(project))
    assert actual == {"chr1": "a+ b+ c+ d+ e+", "chr2": "f+ g+ h+ i+ j+ k+"}


def test_halves_from_two_loci_are_a_conflict_but_one_stray_marker_is_not(tmp_path):
    cross = place_markers(1, "abcde") | place_markers(2, "fghij")
    cross |= {"x": [(1, 6)] * 5 + [(2, 6)] * 3, "y": [(2, 9), (1, 2.9), (1, 2.9), (1, 2.9)]}
    with create_marker_project(tmp_path, cross=cross) as project:
        map = add_anchored_map(project)
        (doubt,) = find_doubts(project, map, "conflict")
        assert doubt.names == ("x", "base 62,500") and "group 2 of cross" in doubt.why
        assert ["x" in entry for entry in format_layout(map).values()] == [True, False]
        assert all("x" in entry for entry in format_layout(accept_doubts(project, map)).values())


def test_a_contig_that_bridges_the_ends_of_two_groups_joins_them(tmp_path):
    bridge = {"x": [(1, 9), (1, 9.5), (1, 10), (2, 10), (2, 9.5), (2, 9)]}
    with create_marker_project(
        tmp_path, cross=place_markers(1, "abc") | place_markers(2, "def") | bridge
    ) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == {"chr1": "a+ b+ c+ x+ f- e- d-"}
        assert not find_doubts(project, map, "conflict")
        split = format_layout(accept_doubts(project, map, "joined groups"))
        assert list(split.values()) == ["a+ b+ c+ x+", "x+ f- e- d-"]
        assert len(add_anchored_map(project).groups) == 2


@pytest.mark.parametrize(
    "weights, message",
    [({"other": 1}, "choose from cross"), ({"cross": 0}, "needs a"), ({"cross": -1}, "from 0")],
)
def test_bad_weights_are_refused(tmp_path, weights, message):
    with (
        create_marker_project(tmp_path, cross=place_markers(1, "ab")) as project,
        pytest.raises(WorkbenchError, match=message),
    ):
        add_anchored_map(project, weights)
