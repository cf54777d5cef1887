"""The kernels against slow reference implementations."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import poisson

from tests.methods.probes.libraries import make_panel
from workbench.compute.jobs import Job
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.probes.datasets import HIT, UNTESTED, SparseCalls
from workbench.methods.probes.fitting.copy_number import _count_components
from workbench.methods.probes.layout.end_overlaps import (
    END_OVERLAPS,
    ProbeEndScorer,
    _approximate_curve,
)
from workbench.methods.probes.layout.polishing import END_MOVES, GRID_STEP, _convolve_end_moves
from workbench.methods.probes.likelihood.hmm import (
    compute_layout_log_ratio,
    run_forward_backward,
    score_placements,
)
from workbench.methods.probes.likelihood.pairs import (
    OVERLAP_FRACTIONS,
    ProbePairScorer,
    compute_pair_terms,
)
from workbench.methods.probes.likelihood.screening import (
    COMMON_HIT_FRACTION,
    COMMON_WEIGHT,
    find_candidate_pairs,
)
from workbench.methods.probes.noise.model import (
    compute_all_missed_probability,
    compute_no_signal_probability,
)
from workbench.methods.probes.review.comparison import compare_clones


def make_layout(seed, count=4, probes=6):
    """Return a layout with nested clones, gaps and untested cells; some ends coincide on a grid."""
    rng = np.random.default_rng(seed)
    start = np.sort(rng.integers(0, 50, count)) * 0.04
    matrix = rng.choice(3, (count, probes), p=[0.4, 0.5, 0.1])
    panel = make_panel(matrix, rng.uniform(0.1, 3, probes), 0.25, 0.07)
    return panel, matrix, start, start + rng.integers(10, 35, count) * 0.04


def enumerate_likelihood(panel, matrix, start, end, empty=None):
    """Return each probe's likelihood, summed over the segments with a site (none in `empty`)."""
    noise, knots = panel.noise, np.unique(np.round([*start, *end, *(empty or ())], 9))
    middles, total = (knots[1:] + knots[:-1]) / 2, 0
    inside = (start[:, None] < middles) & (middles < end[:, None])
    no_site = np.exp(-np.outer(np.diff(knots), noise.rate))
    for filled in map(np.array, product([False, True], repeat=len(middles))):
        if not empty or not filled[(empty[0] < middles) & (middles < empty[1])].any():
            has_site = (inside & filled).any(axis=1)[:, None]
            no_signal = (1 - noise.false_positive) * np.where(
                has_site, compute_all_missed_probability(noise.rate, noise.false_negative), 1
            )
            cells = np.choose(matrix, [no_signal, 1 - no_signal, 1])
            total = total + np.where(filled[:, None], 1 - no_site, no_site).prod(0) * cells.prod(0)
    return total


def compute_null_likelihood(panel, matrix):
    no_signal = compute_no_signal_probability(
        panel.noise.rate, panel.noise.false_negative, panel.noise.false_positive
    )
    return np.choose(matrix, [no_signal, 1 - no_signal, 1]).prod(axis=0)


@pytest.mark.parametrize("seed", range(12))
def test_hmm_sums_over_all_site_arrangements(seed):
    panel, matrix, start, end = make_layout(seed)
    expected = np.log(
        enumerate_likelihood(panel, matrix, start, end) / compute_null_likelihood(panel, matrix)
    ).sum()
    emissions = panel.build_emissions(np.arange(4))[0]
    assert compute_layout_log_ratio(emissions, start, end) == pytest.approx(expected, abs=2e-3)
    assert compute_layout_log_ratio(emissions, -end, -start) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("seed", range(6))
def test_no_site_probabilities_exclude_the_clone_itself(seed):
    panel, matrix, start, end = make_layout(seed)
    lengths, emissions = np.array([1.5, 0.9, 0.33]), panel.build_emissions(np.arange(4))[0]
    no_site = run_forward_backward(
        emissions, start, end, np.tile(lengths, (4, 1))
    ).no_site_probabilities
    scores = score_placements(emissions, no_site, np.arange(4))
    for clone, (index, length) in product(range(4), enumerate(lengths)):
        others = [values[np.arange(4) != clone] for values in (matrix, start, end)]
        without = enumerate_likelihood(panel, *others)
        empty = enumerate_likelihood(panel, *others, (end[clone] - length, end[clone]))
        np.testing.assert_allclose(no_site[clone, index, :-1], empty / without, atol=1e-3)
        moved = np.where(np.arange(4) == clone, end - length, start)
        gain = (
            enumerate_likelihood(panel, matrix, moved, end)
            / without
            / compute_null_likelihood(panel, matrix[[clone]])
        )
        assert scores[clone, index] == pytest.approx(np.log(gain).sum(), abs=5e-3)


def test_pooling_rare_probes_preserves_the_likelihood():
    matrix = np.zeros((4, 300), int)
    matrix[:3, 0] = matrix[2:, 1] = HIT
    panel, (_, _, start, end) = make_panel(matrix, 0.015, 0.1, 0.001), make_layout(3)
    emissions = panel.build_emissions(np.arange(4))[0]
    expected = np.log(
        enumerate_likelihood(panel, matrix, start, end) / compute_null_likelihood(panel, matrix)
    ).sum()
    assert len(emissions.rate) == 3
    assert compute_layout_log_ratio(emissions, start, end) == pytest.approx(expected, abs=0.05)


def test_high_depth_and_large_gap_stay_finite():
    matrix = np.tile(np.random.default_rng(1).integers(0, 2, 50), (300, 1))
    start = np.append(np.linspace(0, 0.2, 299), 1e7)
    emissions = make_panel(matrix, 1.0, 0.01, 1e-6).build_emissions(np.arange(300))[0]
    posterior = run_forward_backward(emissions, start, start + 1, np.ones((300, 1)))
    assert np.isfinite(posterior.no_site_probabilities).all()
    assert posterior.log_ratios[:-1].sum() > 1000
    assert posterior.log_ratios[-1] == pytest.approx(0, abs=0.01)


def test_the_pair_formula_is_the_sum_over_counts_of_sites():
    rate, false_negative, false_positive, fraction = 1.25, 0.2, 0.05, 0.6
    counts = np.arange(30)
    private = poisson.pmf(counts, rate * (1 - fraction))
    shared = poisson.pmf(counts, rate * fraction)
    no_signal = (
        (1 - false_positive) * (private * false_negative**counts).sum() * false_negative**counts
    )
    calls = np.stack([no_signal, 1 - no_signal])
    joint = (calls * shared) @ calls.T
    terms = compute_pair_terms(make_panel(np.zeros((1, 1), int), rate).noise, np.array([fraction]))[
        0, ..., 0
    ]
    np.testing.assert_allclose(np.exp(terms[:2, :2]), joint / np.outer(*[joint.sum(axis=0)] * 2))
    assert not terms[UNTESTED].any()


def test_pair_curves_are_sums_over_probes():
    panel, matrix, *_ = make_layout(5, count=8, probes=40)
    first, second = np.triu_indices(8, 1)
    terms = compute_pair_terms(panel.noise, OVERLAP_FRACTIONS)[
        np.arange(40), matrix[first], matrix[second]
    ]
    scorer = ProbePairScorer(panel)
    np.testing.assert_allclose(scorer.compute_curves(first, second), terms.sum(axis=1), atol=1e-3)
    fine = compare_clones(panel, 0, 1)
    assert fine.log_ratio == pytest.approx(scorer.score_pairs(first, second).log_ratio[0], abs=0.05)
    assert fine.counts[0] == np.count_nonzero((matrix[:2] == HIT).all(axis=0))


@pytest.mark.parametrize("seed", range(4))
def test_end_overlap_score_equals_joint_layout_score(seed):
    panel, matrix, start, end = make_layout(seed)
    panel = make_panel(np.tile(matrix[:1], (4, 1)), panel.noise.rate)
    sides = [
        Contig.from_bounds(indices, start[indices], end[indices]) for indices in ([0, 1], [2, 3])
    ]
    scorer = ProbeEndScorer(panel, END_OVERLAPS)
    curve = scorer.score_overlaps(
        scorer.build_profile(sides[0]), scorer.build_profile(sides[1].flip_orientation())
    )
    right = sides[1].shift_by(sides[0].right - END_OVERLAPS[curve.argmax()] - sides[1].left)
    joint, *separate = (
        np.log(
            enumerate_likelihood(panel, panel.calls.to_matrix(6)[contig.items], *contig.bounds)
        ).sum()
        for contig in (Contig.from_parts([sides[0], right]), *sides)
    )
    assert curve.max() == pytest.approx(joint - sum(separate), abs=5e-3)


def test_approximate_curve_is_exact_for_two_whole_clones():
    panel, matrix, *_ = make_layout(2)
    scorer, start = ProbeEndScorer(panel, np.array([0.3, 0.6, 1.0])), np.zeros(2)
    first_end, second_end = (
        scorer.build_profile(Contig.from_bounds([clone], [0], [1])) for clone in (0, 1)
    )
    ratio = enumerate_likelihood(panel, matrix[:2], start, start + 1) / compute_null_likelihood(
        panel, matrix[:2]
    )
    curve = _approximate_curve(
        first_end.no_site_ratios, second_end.no_site_ratios, scorer._no_site_odds
    )
    assert curve[-1] == pytest.approx(np.log(ratio).sum(), abs=5e-3)


def test_end_moves_are_convolved_by_length_change():
    right, left = np.random.default_rng(1).random((2, 1, len(END_MOVES)))
    weight, shift = _convolve_end_moves(right, left)
    joint, length_change = np.outer(right, left), np.add.outer(END_MOVES, END_MOVES)
    mask = np.isclose(length_change, 7 * GRID_STEP)
    assert weight[0, 2 * (len(END_MOVES) // 2) + 7] == pytest.approx(joint[mask].sum())
    middle = np.subtract.outer(END_MOVES, END_MOVES)[mask] / 2
    assert shift[0, 2 * (len(END_MOVES) // 2) + 7] == pytest.approx(
        np.average(middle, weights=joint[mask])
    )


def test_the_screen_keeps_each_clones_best_partners():
    rng = np.random.default_rng(1)
    hits = rng.random((1100, 150)) < rng.choice([0.01, 0.5], 150)
    hit_fraction = hits.mean(axis=0)
    common = hit_fraction > COMMON_HIT_FRACTION
    centred, rare = hits[:, common] - hit_fraction[common], hits[:, ~common]
    scores = centred @ centred.T - np.outer(*[centred.sum(axis=1)] * 2) / common.sum()
    scores += rare * -np.log(hit_fraction[~common]) / COMMON_WEIGHT @ rare.T
    np.fill_diagonal(scores, -np.inf)
    best = np.argsort(-scores, axis=1)[:, :3]
    expected = {tuple(sorted((clone, partner))) for clone in range(1100) for partner in best[clone]}
    actual = set(
        map(tuple, find_candidate_pairs(SparseCalls.from_matrix(hits), 150, 3, Job(2)).T.tolist())
    )
    assert len(actual ^ expected) < 0.005 * len(expected)


def test_component_counts_match_scipy():
    from scipy.sparse.csgraph import connected_components

    hits = np.random.default_rng(2).random((300, 60)) < 0.04
    calls, expected = SparseCalls.from_matrix(hits), []
    for probe in range(60):
        others = np.delete(hits[hits[:, probe]], probe, axis=1)
        expected.append((np.bincount(connected_components(others @ others.T)[1]) >= 3).sum())
    assert _count_components(calls, calls.to_transposed(60)).tolist() == expected
    assert max(expected) > 1
