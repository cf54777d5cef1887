import math

import numpy as np
import pytest

from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.methods.clones.overlaps.trinomial import TrinomialModel, compute_posterior
from workbench.methods.clones.simulation.planner import FingerprintDesign, plan_experiment
from workbench.plugins.planner import ProjectProgress
from workbench.simulation.planning.contig_counts import (
    LibraryModel,
    compute_lander_waterman,
    simulate_contig_counts,
)

BRANSCOMB_MODEL = TrinomialModel(400, 0.77)


@pytest.mark.parametrize(
    ("cutoff", "true_rate", "false_rate"),
    [
        (0, 0.8895, 0.0237),
        (1, 0.8363, 1.78e-3),
        (3, 0.7624, 1.32e-5),
        (4, 0.7326, 1.16e-6),
        (5, 0.7060, 1.04e-7),
        (10, 0.6004, 7.4e-13),
    ],
)
def test_tail_sums_have_their_reference_values(cutoff, true_rate, false_rate):
    overlapping, unrelated = BRANSCOMB_MODEL.outcomes.compute_tail_rates(cutoff)
    assert overlapping == pytest.approx(true_rate, abs=5e-5)
    assert unrelated == pytest.approx(false_rate, rel=7e-3, abs=0)


def test_information_has_its_reference_values():
    expected = {0.5: 27.2, 0.6: 28.0, 0.7: 27.1, 0.77: 25.1, 0.9: 17.3, 0.975: 7.7}
    assert {q: round(TrinomialModel(400, q).information, 1) for q in expected} == expected
    assert round(TrinomialModel(200, 0.59).information, 1) == 13.9


def test_sums_match_enumeration():
    slots, empty = 30, 0.6
    model = TrinomialModel(slots, empty)

    def compute_probability(both, one, overlap):
        neither, single = empty ** (2 - overlap), 2 * empty * (1 - empty ** (1 - overlap))
        ways = math.comb(slots, both) * math.comb(slots - both, one)
        return ways * (1 - neither - single) ** both * single**one * neither ** (slots - both - one)

    true_rate = false_rate = 0
    for both in range(slots + 1):
        for one in range(slots + 1 - both):
            overlapping = np.mean(
                [compute_probability(both, one, overlap) for overlap in model.overlaps]
            )
            ratio = math.log10(overlapping / compute_probability(both, one, 0))
            assert model.compute_log_ratio(both, one) == pytest.approx(ratio, abs=1e-9)
            true_rate += overlapping * (ratio > 2)
            false_rate += compute_probability(both, one, 0) * (ratio > 2)
    assert model.outcomes.compute_tail_rates(2) == pytest.approx((true_rate, false_rate))
    assert model.compute_detection_rates(2).mean() == pytest.approx(true_rate)


def test_a_ratio_gives_a_probability():
    assert compute_posterior(math.log10(750), inserts=1500) == pytest.approx(0.5)


def test_monte_carlo_agrees_with_lander_and_waterman():
    coverages = np.array([0.5, 2, 4])
    screen = LibraryModel(50_000, 4, 0.3, lambda overlap: overlap > 0.3)
    expected = 50_000 * compute_lander_waterman(coverages, 0.3)
    np.testing.assert_allclose(
        simulate_contig_counts(screen, coverages, Job(1)), expected, rtol=0.06
    )


def compute_figures(**design):
    return {
        figure.name: figure.value
        for figure in plan_experiment(FingerprintDesign(**design), None, Job(1)).figures
    }


def test_the_papers_design_and_a_second_digest():
    one_digest = compute_figures(false_overlaps=1.16e-6 * 7500**2 / 2)
    two_digests = compute_figures(digests=2)
    assert (one_digest["clones"], round(one_digest["threshold"], 1)) == (7500, 4)
    assert one_digest["missed_rate"] == pytest.approx(0.267, abs=0.002)
    assert 150 < one_digest["best_bands"] < 175
    assert two_digests["information"] == pytest.approx(2 * one_digest["information"], rel=0.03)
    assert two_digests["contigs"] < one_digest["contigs"]


@pytest.mark.parametrize("slots, bands", [(10, 1), (10, 9), (60, 54)])
def test_a_project_is_drawn_on_the_curve_of_any_design(slots, bands):
    result = plan_experiment(
        FingerprintDesign(slots=slots, bands=bands), ProjectProgress("mine", 3000, 200), Job(1)
    )
    point = result.charts[0].series[-2]
    assert (point.x.tolist(), point.y.tolist()) == ([2], [200])
    assert np.isfinite([figure.value for figure in result.figures]).all()


def test_a_gel_cannot_hold_more_bands_than_slots():
    with pytest.raises(WorkbenchError, match="too few"):
        FingerprintDesign(slots=50)
