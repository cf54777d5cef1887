"""Estimate each probe's false positive and false negative rates, and the SD of the clone lengths.

Each call is compared with its prediction from all the other clones of a layout.
"""

import numpy as np
from scipy.special import expit

from workbench.core.array_types import FloatArray
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.probes.datasets import HIT, NEGATIVE
from workbench.methods.probes.layout.fingerprint_model import ProbeFingerprintModel
from workbench.methods.probes.layout.polishing import (
    LENGTH_CHANGES,
    compute_length_prior,
    compute_length_weights,
    split_into_blocks,
)
from workbench.methods.probes.likelihood.panel import ProbePanel
from workbench.methods.probes.noise.model import ProbeNoiseModel, compute_all_missed_probability

LOG_ODDS_GRID = np.arange(-8.0, 13)  # the log odds of no site, to which predictions are rounded
EM_ITERATIONS = 12
PRIOR_PSEUDOCOUNT = 5  # errors; the weight of the initial rates
MAX_FALSE_NEGATIVE, MAX_FALSE_POSITIVE = 0.9, 0.95  # below 1, so that the likelihoods stay finite
# The candidates, in clone lengths.
LENGTH_SDS = np.array([0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.14, 0.2, 0.28])


def count_cells(model: ProbeFingerprintModel, contigs: list[Contig]) -> FloatArray:
    """Return the cell counts as [probe, NEGATIVE or HIT, index into LOG_ODDS_GRID]."""
    counts = np.zeros((len(model.panel.used), 3, len(LOG_ODDS_GRID)), np.float32)
    uncounted = np.full(len(counts), sum(map(len, contigs)))
    for block in (
        posterior for contig in contigs for posterior in model.iter_block_posteriors(contig)
    ):
        no_site, width = block.no_site.clip(1e-6, 1 - 1e-6), len(block.probes)
        level = (
            (np.log(no_site / (1 - no_site)) - LOG_ODDS_GRID[0])
            .round()
            .clip(0, len(LOG_ODDS_GRID) - 1)
            .astype(int)
        )
        cells = (3 * np.arange(width) + block.calls) * len(LOG_ODDS_GRID) + level
        histogram = np.bincount(cells.ravel(), minlength=width * counts[0].size)
        counts[block.probes] += histogram.reshape(width, 3, len(LOG_ODDS_GRID))
        uncounted[block.probes] -= len(no_site)
    counts[:, NEGATIVE, -1] += uncounted * model.panel.tested_fraction.mean()
    return counts[:, : HIT + 1] * model.panel.used[:, None, None]


def score_probes(model: ProbeFingerprintModel, contigs: list[Contig]) -> FloatArray:
    """Return how well each probe's calls are predicted, as a sum of log ratios."""
    scores = np.zeros(len(model.panel.used))
    for block in (
        posterior for contig in contigs for posterior in model.iter_block_posteriors(contig)
    ):
        absent, present = block.emissions.absent[:, :-1], block.emissions.present[:, :-1]
        scores[block.probes] += np.log(absent * block.no_site + present * (1 - block.no_site)).sum(
            axis=0
        )
    return scores


def estimate_error_rates(
    counts: FloatArray, noise: ProbeNoiseModel, prior: tuple[float, float]
) -> tuple[FloatArray, FloatArray]:
    """Return the false negative and false positive rates by EM, shrunk towards the pooled rates."""
    from scipy.optimize import brentq

    no_site = expit(LOG_ODDS_GRID)
    rate = noise.conditional_rate
    false_positive = noise.false_positive
    all_missed = compute_all_missed_probability(rate, noise.false_negative)
    for _ in range(EM_ITERATIONS):
        hit = 1 - (1 - false_positive) * np.stack([np.ones_like(all_missed), all_missed])
        absent, present = np.stack([1 - hit, hit], axis=2)[..., None]
        without_site = counts * absent * no_site / (absent * no_site + present * (1 - no_site))
        without_site, with_site = without_site.sum(axis=2), (counts - without_site).sum(axis=2)
        trials = without_site.sum(axis=1)
        pooled_rate = _estimate_pooled_rate(without_site[:, HIT], trials, prior[1])
        false_positive = _shrink_rates(
            without_site[:, HIT], trials, np.full(len(rate), pooled_rate)
        ).clip(1e-7, MAX_FALSE_POSITIVE)
        trials = with_site.sum(axis=1) * (1 - false_positive)
        arguments = rate, trials, with_site[:, NEGATIVE].sum(), prior[0]
        false_negative = (
            brentq(_compute_miss_residual, 0, 1, arguments) if trials.any() else prior[0]
        )
        all_missed = _shrink_rates(
            with_site[:, NEGATIVE],
            trials,
            compute_all_missed_probability(rate, min(false_negative, MAX_FALSE_NEGATIVE)),
        )
    false_negatives = np.log1p(all_missed * np.expm1(rate)) / rate
    return false_negatives.clip(1e-3, MAX_FALSE_NEGATIVE), false_positive


def _compute_miss_residual(
    false_negative: float, rate: FloatArray, trials: FloatArray, observed: float, prior: float
) -> float:
    expected = (
        trials @ compute_all_missed_probability(rate, false_negative)
        + PRIOR_PSEUDOCOUNT * false_negative / prior
    )
    return float(min(observed, trials.sum()) + PRIOR_PSEUDOCOUNT - expected)


def _estimate_pooled_rate(events: FloatArray, trials: FloatArray, prior: float) -> float:
    """Return the rate of all probes together, except those with far more events than the rest."""
    rate = 1.0
    for _ in range(4):
        kept = events <= 2 * rate * trials + 3
        rate = (events[kept].sum() + PRIOR_PSEUDOCOUNT) / (
            trials[kept].sum() + PRIOR_PSEUDOCOUNT / prior
        )
    return rate


def _shrink_rates(events: FloatArray, trials: FloatArray, pooled_rate: FloatArray) -> FloatArray:
    """Shrink towards `pooled_rate` by the method of moments; an outlier keeps its own rate."""
    expected = trials * pooled_rate
    deviation = (events - expected) ** 2 / (expected * (1 - pooled_rate) + 0.5)
    inliers = deviation < 16 * max(np.median(deviation) / 0.45, 1)
    excess = ((events - expected) ** 2 - expected * (1 - pooled_rate))[inliers].sum()
    dispersion = np.clip(excess / max((expected[inliers] ** 2).sum(), 1e-9), 0.003, 1)
    weight = np.where(inliers, 1 / dispersion, 0.5)
    return ((events + weight) / (trials + weight / pooled_rate)).clip(0, 0.999)


def score_length_sds(panel: ProbePanel, contig: Contig) -> FloatArray:
    """Return the log likelihood of each of LENGTH_SDS."""
    log_likelihoods = np.zeros(len(LENGTH_SDS))
    for members, core in split_into_blocks(contig.middle):
        part = contig[members]
        weight = compute_length_weights(
            panel.build_emissions(part.items)[0], part.start, part.end, core
        ).weight
        weight = weight / weight.max(axis=1, keepdims=True) + 1e-4
        lengths = (part.end - part.start)[core, None] + LENGTH_CHANGES
        for index, sd in enumerate(LENGTH_SDS):
            prior = compute_length_prior(lengths, sd)
            log_likelihoods[index] += np.log((weight * prior).sum(axis=1) / prior.sum(axis=1)).sum()
    return log_likelihoods
