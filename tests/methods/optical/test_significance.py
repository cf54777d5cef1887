from dataclasses import replace

import numpy as np
import pytest

from tests.methods.optical.factories import LABEL_NOISE, SMALL_LABEL, create_spaced_reference
from workbench.compute.jobs import Job
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.datasets import compute_fragment_sizes
from workbench.methods.optical.significance.calibration import ScoreCalibration
from workbench.methods.optical.significance.probability import LogisticModel
from workbench.methods.optical.significance.samples import SHUFFLED_COPY, NullSample
from workbench.methods.optical.significance.shuffling import (
    MAX_NULL_SITES,
    sample_null_scores,
    shuffle_fragments,
)
from workbench.methods.optical.simulation.experiments import run_experiment


def test_a_shuffle_keeps_each_maps_fragments_and_its_gaps():
    maps = create_spaced_reference(np.random.default_rng(0), 100, maps=2)
    left, right = maps.get_sites(1)[40:42]
    maps = maps.replace(gaps=np.array([[1, left + 1, right - 1]], np.int64))
    permuted = shuffle_fragments(maps, np.random.default_rng(1))
    before, after = (
        compute_fragment_sizes(site_maps).reshape(2, -1) for site_maps in (maps, permuted)
    )
    np.testing.assert_allclose(np.sort(before), np.sort(after))
    assert np.mean(before != after) > 0.8
    assert permuted.get_sites(1)[40:42] == pytest.approx([left, right])


def sample_gumbel_null(rng, count):
    """Return Gumbel scores whose location decreases with size and has a per-molecule term."""
    fragments = rng.integers(10, 80, count)
    location = 12 - 2.5 * np.log(fragments) + rng.normal(0, 0.5, count)
    scores = location[:, None] + rng.gumbel(0, 1.2, (count, 6))
    return NullSample(np.arange(count), fragments, fragments * rng.uniform(8, 12, count), scores)


@pytest.mark.parametrize("direct", [False, True])
def test_p_values_are_uniform_for_short_and_long_molecules(direct):
    rng = np.random.default_rng(0)
    calibration = ScoreCalibration(sample_gumbel_null(rng, 1500))
    held_out = sample_gumbel_null(rng, 200_000)
    measured = calibration.compute_null_mean(held_out.scores[:, :4]) if direct else None
    p = 10 ** -calibration.compute_neg_log10_p(
        held_out.scores[:, 5], held_out.fragments, held_out.kb, measured
    )
    for mask in (held_out.fragments < 25, held_out.fragments > 60):
        for level in (0.3, 0.01, 0.001):
            assert 0.55 < np.mean(p[mask] <= level) / level < 1.8


def test_score_thresholds_invert_p_values():
    null = sample_gumbel_null(np.random.default_rng(0), 1500)
    calibration = ScoreCalibration(null)
    sizes = (np.array([12, 70, 7000]), np.array([120, 700, 7e4]))
    thresholds = calibration.compute_score_thresholds(3, *sizes)
    assert calibration.compute_neg_log10_p(thresholds, *sizes) == pytest.approx(3)
    assert thresholds[0] > thresholds[1] + 3
    assert thresholds[2] > thresholds[1] + 3
    assert np.mean(null.scores > calibration.compute_constant_threshold(2)) == pytest.approx(
        0.01, rel=0.3
    )


def test_false_positive_rate_matches_the_threshold():
    simulation = run_experiment(
        replace(SMALL_LABEL, genome_mb=4, molecules=3000, foreign=1), seed=1
    )
    aligner, foreign = Aligner(simulation.reference, LABEL_NOISE), simulation.molecules
    calibration = ScoreCalibration(sample_null_scores(aligner, foreign, Job(), max_size=500))
    scores = aligner.align_queries(foreign).get_best_scores(len(foreign))
    neg_log10_p = calibration.compute_neg_log10_p(
        scores, foreign.site_counts + 1, foreign.lengths / 1000
    )
    assert 15 <= np.sum(neg_log10_p >= 2) <= 60


def test_small_null_sample_is_padded_with_shuffled_copies():
    rng = np.random.default_rng(0)
    aligner = Aligner(create_spaced_reference(rng), LABEL_NOISE)
    null = sample_null_scores(
        aligner, create_spaced_reference(rng, 600, maps=2), Job(), max_size=20
    )
    assert null.query.tolist() == [0, 1] + [SHUFFLED_COPY] * 18
    assert null.fragments.max() == MAX_NULL_SITES + 1
    assert len(np.unique(null.scores)) > 60


def test_logistic_fit_recovers_parameters_and_handles_one_class():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0, 60, 4000)
    is_aligned = rng.random(4000) < LogisticModel(-5, 0.2).predict_probability(scores)
    assert LogisticModel.fit_outcomes(scores, is_aligned) == pytest.approx((-5, 0.2), rel=0.1)
    assert LogisticModel.fit_outcomes(scores, scores >= 0).predict_probability(scores).min() > 0.99
