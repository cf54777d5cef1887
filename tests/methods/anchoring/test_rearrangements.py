"""Inversions and misplaced blocks within contigs, and maps that differ in scale or population."""

import gzip
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from tests.factories import assert_same_map
from tests.methods.anchoring.factories import (
    accept_doubts,
    add_anchored_map,
    create_length_project,
    create_project,
    find_doubts,
    format_layout,
)
from workbench.compute.jobs import Job
from workbench.maps import edits
from workbench.maps.doubts import Decision, decide
from workbench.methods.anchoring.scaffolding import block_search
from workbench.methods.anchoring.schema import validate_map
from workbench.project.project import Project
from workbench.serialization.shapes import InconsistentDataError
from workbench.services.simulate import evaluate, simulate

LENGTHS = {"a": 4_000_000, "b": 1_000_000}


def keep_position(mb):
    return mb


def invert_range(start, end):
    return lambda mb: start + end - mb if start < mb < end else mb


def transpose_block(mb):
    """The contig has at 3 to 3.4 Mb what belongs at 1 Mb."""
    return mb - 2 if 3 < mb < 3.4 else mb + 0.4 if 1 < mb < 3 else mb


def simulate_markers(seed, to_true_mb=keep_position, to_cm=lambda mb: 20 * mb):
    rng, rows = np.random.default_rng(seed), []
    for bp in range(10_000 + 1000 * seed, 5_000_000, 25_000):
        cm = to_cm(to_true_mb(bp / 1e6) if bp < 4e6 else bp / 1e6) + rng.normal(0, 0.2)
        rows.append(("a" if bp < 4e6 else "b", bp % 4_000_000, 1, round(cm, 2)))
    return rows


def to_male_cm(mb):
    return np.interp(mb, [0, 0.3, 4.7, 5], [0, 15, 15, 30])


def list_part_starts_mb(map):
    return (map.placements.extra["first_base"][map.rows(0)] / 1e6).tolist()


@pytest.mark.parametrize(
    "to_true_mb, expected_layout, expected_starts",
    [
        (invert_range(1, 1.4), "a+ a- a+ b+", [0, 1, 1.4, 0]),
        (invert_range(0.5, 3.5), "a+ a- a+ b+", [0, 0.5, 3.5, 0]),
        (invert_range(0, 0.6), "a- a+ b+", [0, 0.6, 0]),
        (transpose_block, "a+ a+ a+ a+ b+", [0, 3, 1, 3.4, 0]),
    ],
    ids=["inversion", "long inversion", "terminal inversion", "transposition"],
)
def test_one_edit_repairs_a_rearrangement(tmp_path, to_true_mb, expected_layout, expected_starts):
    maps = {
        "female": simulate_markers(1, to_true_mb),
        "male": simulate_markers(2, to_true_mb, to_male_cm),
    }
    with create_length_project(tmp_path, LENGTHS, **maps) as project:
        map = add_anchored_map(project)
        (doubt,) = project.get_analyzer(map).find_doubts(map, Job(1))
        assert doubt.kind == "conflict" and doubt.chance > 0.9
        broken = add_anchored_map(project, break_conflicts=True)
        assert f"{len(expected_starts) - 1} pieces of 1 contig" in " ".join(broken.provenance.notes)
        repaired = project.edit(map, decide(map, doubt, Decision.ACCEPTED))
        assert not project.get_analyzer(map).find_doubts(repaired, Job(1))
        for result in (repaired, broken):
            validate_map(result, project.datasets_of(map))
            assert format_layout(result) == {"chr1": expected_layout}
            assert list_part_starts_mb(result) == pytest.approx(expected_starts, abs=0.06)
        assert format_layout(project.undo(repaired)) == format_layout(map)


def test_repair_follows_a_reversed_contig(tmp_path):
    with create_length_project(
        tmp_path, LENGTHS, cross=simulate_markers(1, transpose_block)
    ) as project:
        map = add_anchored_map(project)
        repaired = accept_doubts(project, project.edit(map, edits.flip(map, 0)))
    assert format_layout(repaired) == {"chr1": "b- a- a- a- a-"}
    assert list_part_starts_mb(repaired) == pytest.approx([0, 3.4, 1, 3, 0], abs=0.06)


def test_rejected_rearrangement_is_not_broken_by_a_rebuild(tmp_path):
    cross = simulate_markers(1, invert_range(1, 1.4))
    with create_length_project(tmp_path, LENGTHS, cross=cross) as project:
        map = add_anchored_map(project)
        project.edit(map, decide(map, *find_doubts(project, map, "conflict"), Decision.REJECTED))
        assert format_layout(add_anchored_map(project, break_conflicts=True)) == {"chr1": "a+ b+"}


def test_maps_of_different_scales_are_not_in_conflict(tmp_path):
    maps = {
        "male": simulate_markers(1, to_cm=to_male_cm),
        "female": simulate_markers(2),
        "inflated": simulate_markers(3, to_cm=lambda mb: 300 - 12 * mb**2),
    }
    with create_length_project(tmp_path, LENGTHS, **maps) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == {"chr1": "a+ b+"}
        assert not project.get_analyzer(map).find_doubts(map, Job(1))
    assert map.model.links.markers.concordant.mean() > 0.98


def test_inversion_of_some_populations_cuts_nothing_unless_it_weighs_more(tmp_path):
    maps = {
        "north": simulate_markers(1, invert_range(0.4, 3.4)),
        "east": simulate_markers(2, invert_range(0.4, 3.4)),
        "south": simulate_markers(3),
    }
    with create_length_project(tmp_path, LENGTHS, **maps) as project:
        map = add_anchored_map(project, break_conflicts=True)
        (doubt,) = project.get_analyzer(map).find_doubts(map, Job(1))
        assert format_layout(map) == {"chr1": "a+ b+"} and doubt.kind == "populations differ"
        assert "north, east show an inversion" in doubt.why and "agrees with south" in doubt.why
        weighted = add_anchored_map(project, {"north": 2}, break_conflicts=True)
        assert format_layout(weighted) == {"chr1": "a+ a- a+ b+"}
    with Project(project.path) as reopened:
        assert_same_map(reopened.map(), weighted)
        (entry,) = map.model.rearrangements
        corrupt = replace(map.model, rearrangements=(replace(entry, supporting=(9,)),))
        with pytest.raises(InconsistentDataError):
            validate_map(map.replace(model=corrupt), reopened.datasets_of(map))


def test_chimera_within_a_chromosome_is_found_despite_a_male_map(tmp_path):
    def to_true_mb(mb):
        return mb + 20 * (mb > 3)

    maps = {
        "female": simulate_markers(1, to_true_mb),
        "male": simulate_markers(2, to_cm=to_male_cm),
    }
    maps["female"] += [("c", 5000 * n + 1, 1, 100 + n) for n in range(360)]
    with create_length_project(tmp_path, LENGTHS | {"c": 2_000_000}, **maps) as project:
        breakpoints = add_anchored_map(project).model.breakpoints
    assert breakpoints.position == pytest.approx([3e6], abs=30_000)


@pytest.mark.parametrize("inverted", [(True,), *block_search.TRANSPOSITION_STRANDS])
def test_proposal_scores_match_the_length_of_the_reordered_map(inverted):
    cm = np.random.default_rng(0).uniform(0, 50, 9)
    track = block_search.MarkerTrack(0, np.arange(9) + 0.5, cm, np.ones(9))
    indices = np.array(list(combinations(range(10), len(inverted) + 1)))
    (actual,) = block_search.score_proposals([track], np.arange(10.0), indices, inverted).z
    for edges, z in zip(indices, actual, strict=True):
        head, *blocks, tail = np.split(cm, edges)
        blocks = [
            block[::-1] if flip else block for block, flip in zip(blocks, inverted, strict=True)
        ]
        lengths = [
            np.abs(np.diff(order)).sum()
            for order in (cm, np.concatenate([head, *blocks[::-1], tail]))
        ]
        expected = (lengths[0] - lengths[1]) / block_search.LENGTH_SD_FACTOR
        assert z == pytest.approx(expected, abs=1e-9) or (z == 0 and expected > 0)
    assert (actual > 0).any()


def test_simulated_chromosome_arms_are_repaired(tmp_path):
    overrides = {"genome_mb": 20.0, "chromosomes": 2, "contigs": 8, "inversions": 2, "markers": 800}
    with create_project(
        tmp_path, *simulate("genome-arms", tmp_path, overrides | {"polymorphic_inversions": 0}, 1)
    ) as project:
        map = add_anchored_map(project)
        kinds = {doubt.kind for doubt in project.get_analyzer(map).find_doubts(map, Job(1))}
        metrics = evaluate(accept_doubts(project, map), tmp_path)
    assert map.model.links.markers.concordant.mean() > 0.97 and "maps disagree" not in kinds
    assert metrics["ordered_and_oriented"] > 0.99 and metrics["false_alarms"] == 0


def test_real_silverside_has_the_published_order_and_few_doubts(real_data, tmp_path):
    directory = real_data / "anchoring"
    paths = directory / "silverside.fasta.fai", *sorted(directory.glob("silverside_*.csv"))
    with create_project(tmp_path, *paths) as project:
        map = add_anchored_map(project)
        doubts = project.get_analyzer(map).find_doubts(map, Job(1))
    expected = {}
    with gzip.open(directory / "silverside_allmaps.agp.gz", "rt") as file:
        for cells in (line.split("\t") for line in file if line.startswith("chr")):
            expected.setdefault(cells[0], []).extend(cells[5:6] * (cells[4] == "W"))
    actual = {
        map.groups[key].name: list(map.names(rows)) for key, rows in map.get_rows_by_group().items()
    }
    assert actual == expected and not (map.placements.strand < 0).any() and len(doubts) <= 30
    assert {"18", "21"} <= {
        doubt.names[0] for doubt in doubts if doubt.kind == "populations differ"
    }
    assert not {"18", "21"} & set(map.items[map.model.breakpoints.item])
