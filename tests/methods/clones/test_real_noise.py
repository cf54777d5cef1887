"""The noise of real agarose gels: miscalibrated lanes, uneven coverage and discordant bands."""

import itertools

import numpy as np
import pytest

from tests.methods.clones.libraries import assemble_library, simulate_library
from workbench.compute.jobs import Job
from workbench.core.arrays import compute_offsets
from workbench.methods.clones.fitting import lane_warps
from workbench.methods.clones.fitting.estimation import fit_library
from workbench.methods.clones.library.canonical_order import reorder_clones
from workbench.methods.clones.noise.lanes import create_lanes
from workbench.methods.clones.overlaps.pair_scoring import find_matched_bands
from workbench.methods.clones.plugin import METHOD
from workbench.methods.clones.settings import CloneSettings
from workbench.methods.clones.simulation.simulator import IDEAL_AGAROSE, LANES_PER_GEL
from workbench.services.simulate import evaluate

LIBRARY = {"genome_mb": 16, "chromosomes": 2}


def fit_noise(directory, **changes):
    (library,) = simulate_library("agarose", directory, **LIBRARY | changes)
    return library, fit_library(library, CloneSettings(), Job(1)).model.noise


def test_miscalibrated_gels_are_found_and_corrected(tmp_path):
    library, noise = fit_noise(tmp_path)
    (warp,) = noise.warps
    before, after = (noise.axis.from_units(x)[0] for x in (warp.knots, warp.apply_to(warp.knots)))
    peak = np.abs(after - before).argmax()
    assert abs(after - before)[peak] == pytest.approx(21, abs=3)
    assert min(before[peak], after[peak]) == pytest.approx(840, abs=15)
    gel = np.arange(len(library)) // LANES_PER_GEL
    warped_fraction = np.bincount(gel[warp.lanes], minlength=gel[-1] + 1) / np.bincount(gel)
    assert np.minimum(warped_fraction, 1 - warped_fraction).mean() < 0.06
    assert 0.1 < warped_fraction.mean() <= 0.5


def test_ideal_gels_get_no_warp_and_a_higher_concordance(tmp_path):
    _, ideal = fit_noise(tmp_path / "ideal", **IDEAL_AGAROSE)
    _, noisy = fit_noise(tmp_path / "noisy", miscalibrated=0, junction_bands=1, cloning_bias=1.2)
    assert not ideal.warps and not noisy.warps
    assert noisy.concordance < ideal.concordance


def test_miscalibration_costs_few_contigs(tmp_path):
    metrics = {}
    for name, fraction in (("calibrated", 0), ("mixed", 0.45)):
        datasets = simulate_library("agarose", tmp_path / name, miscalibrated=fraction, **LIBRARY)
        map = assemble_library(datasets)
        metrics[name] = evaluate(map, tmp_path / name)
    assert any("calibrated differently" in note for note in map.provenance.notes)
    assert metrics["mixed"]["contigs"] <= 1.25 * metrics["calibrated"]["contigs"] + 2
    assert metrics["mixed"]["misjoins"] == 0 and metrics["mixed"]["placed"] > 0.98


def test_the_order_of_the_lanes_does_not_change_the_map(tmp_path):
    (library,) = simulate_library("agarose", tmp_path, **LIBRARY)
    order = np.random.default_rng(0).permutation(len(library))
    shuffled = reorder_clones(library, order)
    expected, actual = assemble_library([library]), assemble_library([shuffled])
    assert actual.items.tolist() == shuffled.names.tolist() and expected.model.band_noise.warps
    for column in ("group", "start", "score", "flaw"):
        values = getattr(expected.placements, column)[order]
        np.testing.assert_array_equal(getattr(actual.placements, column), values)
    doubts = [
        {doubt.key for doubt in METHOD.create_analyzer(map, [data]).find_doubts(map, Job(1))}
        for map, data in ((expected, library), (actual, shuffled))
    ]
    assert len(doubts[0] & doubts[1]) > 0.9 * len(doubts[0])


def test_unmatched_bands_and_residuals_match_the_reference():
    rng = np.random.default_rng(0)
    values = [np.sort(rng.uniform(20, 380, 14)) for _ in range(4)]
    lanes = create_lanes(compute_offsets([14] * 4), np.concatenate(values))
    pairs, width = np.array([[0, 1], [1, 0]]), lane_warps.BIN_WIDTH
    observed, expected = np.zeros((2, 100, lane_warps.MAX_DISPLACEMENT))
    unmatched, expected_unmatched = np.zeros((2, 400))
    lane_warps._count_unmatched(lanes, pairs, observed, unmatched)
    sums, counts, expected_sums, expected_counts = np.zeros((4, 60))
    lane_warps._sum_residuals(lanes, pairs, 100.0, sums, counts)
    for first, second in pairs.T:
        matches = find_matched_bands(lanes, first, second)[:2]
        free = [
            lanes.value[np.setdiff1d(np.arange(14) + 14 * lane, matched)]
            for lane, matched in zip((first, second), matches, strict=True)
        ]
        np.add.at(expected_unmatched, np.concatenate(free).astype(int), 1)
        for low, high in map(sorted, itertools.product(*free)):
            if high - low < lane_warps.MAX_DISPLACEMENT:
                expected[int(low) // width, int(high - low)] += 1
        for copy, target in zip(*find_matched_bands(lanes, first + 2, second)[:2], strict=True):
            if 0 <= (knot := round((lanes.value[copy - 28] - 100) / width)) < 60:
                expected_sums[knot] += lanes.value[target] - lanes.value[copy]
                expected_counts[knot] += 1
    assert expected.sum() and expected_counts.sum()
    np.testing.assert_equal(
        (observed, unmatched, counts), (expected, expected_unmatched, expected_counts)
    )
    np.testing.assert_allclose(sums, expected_sums, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_best_path_matches_exhaustive_search(seed):
    gain = np.random.default_rng(seed).normal(-0.5, 2, (5, 6))

    def sum_path(first, path):
        cost = lane_warps.STEP_COST * (1 + np.abs(np.diff(path))).sum()
        return gain[first + np.arange(len(path)), path].sum() - cost

    expected = max(
        sum_path(first, np.array(path))
        for first in range(5)
        for length in range(1, 6 - first)
        for path in itertools.product(range(6), repeat=length)
        if np.abs(np.diff(path)).max(initial=0) <= lane_warps.MAX_STEP
    )
    total, first, path = lane_warps._find_best_path(gain)
    assert total == pytest.approx(expected) == sum_path(first, path)
