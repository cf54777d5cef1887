from itertools import pairwise, permutations, product

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from workbench.methods.anchoring.model.links import MARKER_LOG_ODDS
from workbench.methods.anchoring.ordering import arrangement
from workbench.methods.anchoring.ordering.marker_odds import compute_increase_log_odds
from workbench.methods.anchoring.scaffolding.segmentation import OUTLIER, RunPoints, find_runs
from workbench.methods.anchoring.simulation.evaluation import compute_max_increasing_weight

TOLERANCE, SLOPE, BREAK_COST = 2.0, 0.1, 5.0


def are_compatible(points, first, second):
    distance = abs(points.locus[first] - points.locus[second])
    max_distance = TOLERANCE + SLOPE * (points.x[second] - points.x[first])
    max_distance += points.radius[first] + points.radius[second]
    return points.group[first] == points.group[second] and distance <= max_distance


def score_chain(points, kept):
    breaks = sum(not are_compatible(points, *pair) for pair in pairwise(kept))
    return points.gain[kept].sum() - BREAK_COST * breaks


@pytest.mark.parametrize("seed", range(20))
def test_runs_match_exhaustive_search(seed):
    rng, count = np.random.default_rng(seed), 16
    owner, x = np.arange(count) // 8, np.sort(rng.uniform(0, 50, count))
    points = RunPoints(
        owner,
        x,
        rng.integers(2, size=count),
        rng.uniform(0, 8, count),
        rng.uniform(1, 6, count),
        rng.uniform(0, 1, count),
    )
    runs = find_runs(points, TOLERANCE, SLOPE, BREAK_COST)
    for indices in np.split(np.arange(count), 2):
        best = max(
            score_chain(points, indices[list(mask)]) for mask in product([False, True], repeat=8)
        )
        kept = indices[runs[indices] != OUTLIER]
        assert score_chain(points, kept) == pytest.approx(best)
        assert all(are_compatible(points, a, b) == (runs[a] == runs[b]) for a, b in pairwise(kept))


def compute_concordance(order, table):
    total = 0.0
    for rank, first in enumerate(order):
        for second in order[rank + 1 :]:
            for (cm, variance, weight), (second_cm, second_variance, second_weight) in zip(
                table[first], table[second], strict=True
            ):
                z = (second_cm - cm) / np.sqrt(variance + second_variance)
                total += (
                    weight
                    * bool(second_weight)
                    * np.clip(1.6 * z, -MARKER_LOG_ODDS, MARKER_LOG_ODDS)
                    / 2
                )
    return total


@pytest.mark.parametrize("seed", range(5))
def test_no_single_move_improves_a_polished_order(seed):
    rng = np.random.default_rng(seed)
    cm = np.arange(9)[:, None] + rng.normal(0, 1.5, (9, 3))
    table = np.dstack([cm, np.full((9, 3), 0.5), (rng.random((9, 3)) < 0.7) * [1, 2, 1]])
    start = rng.permutation(9)
    order = arrangement._polish_order(start.copy(), table).tolist()
    assert sorted(order) == list(range(9)) and compute_concordance(
        order, table
    ) > compute_concordance(start, table)
    for source, target in permutations(range(9), 2):
        moved = list(order)
        moved.insert(target, moved.pop(source))
        assert (
            compute_concordance(moved, table)
            <= compute_concordance(order, table) + arrangement.MIN_MOVE_LOG_ODDS + 1e-9
        )


@pytest.mark.parametrize("z, expected", [(0.5, 0.1), (2, 1), (-1.5, 20)])
def test_increase_log_odds_match_numerical_integration(z, expected):
    up, down = (
        quad(lambda d, s=s: np.exp(-d / expected) * norm.pdf(z - s * d), 0, 30)[0] for s in (1, -1)
    )
    assert compute_increase_log_odds(np.array(z), np.array(expected)) == pytest.approx(
        np.log(up / down), abs=1e-5
    )


@pytest.mark.parametrize("seed", range(5))
def test_max_increasing_weight_matches_exhaustive_search(seed):
    values, weights = np.random.default_rng(seed).random((2, 9))
    choices = (np.array(mask) for mask in product([False, True], repeat=9))
    best = max(weights[mask].sum() for mask in choices if (np.diff(values[mask]) > 0).all())
    assert compute_max_increasing_weight(values, weights) == pytest.approx(best)
