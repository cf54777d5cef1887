"""QC of individuals (parents, duplicates, excess crossovers), and curators' overrides."""

import math
from collections.abc import Iterable, Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray, TextArray
from workbench.maps.model import Constraint, ConstraintType
from workbench.methods.markers.datasets import CALL_LETTERS, A, B, Genotypes, H
from workbench.methods.markers.likelihoods.read_model import estimate_outlier_rate

# Before the name in a constraint; stored, so it must not be reworded.
CONSTRAINT_PREFIX = "individual "
EXCLUDED_BY_SETTINGS, EXCLUDED_BY_CURATOR = "left out on request", "set aside by you"
DUPLICATE, EXCESS_CROSSOVERS = "duplicate", "too many crossovers"
PARENT, ALLELES_SWAPPED = "parent or F1", "mixed up or with A and B swapped at some markers"
WRONG_PARENTS = "does not fit its parents"
MARKER_SAMPLE_SIZE, MIN_COMPARED_CALLS = 2_000, 50  # bounds time; fewer calls can agree by chance
INDIVIDUAL_SAMPLE_SIZE, MIN_SHARED_CALLS = 200, 15  # the same two limits, for comparing markers
COSEGREGATION_CORRELATION = 0.8  # markers above this correlation count as one locus
# A marker cluster is downweighted if it exceeds this multiple of the typical cluster size, and this
# fraction of all markers.
CLUSTER_SIZE_FACTOR, MIN_CLUSTER_FRACTION = 2, 0.05
# Fractions of calls: floors for a duplicate and for a parent, and the dissimilarity below which
# duplicates cannot be distinguished from sibs.
MIN_DUPLICATE_SIMILARITY, MIN_PARENT_PURITY, MIN_DISSIMILARITY = 0.9, 0.95, 0.01
TAIL_MARGIN = 0.8  # widens the fitted tail: chromosomes without a crossover lengthen the true one
EXPECTED_FALSE_POSITIVES = 0.01  # individuals per population, for each check
# lower, as the spread is estimated from far fewer values than for pairs
EXPECTED_FALSE_PARENTS = 1e-4
# An offspring may have this multiple of the median outlier rate, plus this rate, at this LOD.
MENDELIAN_RATE_FACTOR, MIN_MENDELIAN_RATE, MENDELIAN_LOD = 3, 0.03, 3.0
MAX_OUTLIER_FRACTION = 0.1  # of the individuals; a larger set is not a set of outliers
EXTREME_CROSSOVER_FACTOR = 3  # times the median count: excessive however many individuals have it


def create_individual_constraint(name: str, included: bool) -> Constraint:
    return Constraint(
        ConstraintType.TRUST if included else ConstraintType.EXCLUDE, (CONSTRAINT_PREFIX + name,)
    )


def get_excluded_individuals(
    qc_failures: Mapping[str, str], constraints: Iterable[Constraint]
) -> dict[str, str]:
    """Return the reason for each excluded name. A constraint overrides QC, but not the settings."""
    excluded = dict(qc_failures)
    for constraint in constraints:
        name = constraint.first[0].removeprefix(CONSTRAINT_PREFIX)
        if name == constraint.first[0] or excluded.get(name) == EXCLUDED_BY_SETTINGS:
            continue
        if constraint.type is ConstraintType.TRUST:
            excluded.pop(name, None)
        else:
            excluded.setdefault(name, EXCLUDED_BY_CURATOR)
    return excluded


def compute_inclusion_mask(individuals: TextArray, excluded: Mapping[str, str]) -> BoolArray:
    return np.array([name not in excluded for name in individuals.tolist()])


def get_reason_category(reason: str) -> str:
    """Return `reason` without the statistics that follow its colon."""
    return reason.partition(":")[0]


class CallSample(NamedTuple):
    calls: IntArray  # [marker, individual]
    weights: FloatArray  # one per marker


def sample_calls(data: Genotypes, markers: IntArray) -> CallSample:
    """Sample and weight `markers`, so that a cluster (a centromere) counts little more than a
    locus.
    """
    calls = data.unpack_calls(markers[:: len(markers) // MARKER_SAMPLE_SIZE + 1])
    subsample = calls[:, :: calls.shape[1] // INDIVIDUAL_SAMPLE_SIZE + 1]
    dosage = (subsample == B).astype(np.float32) - (subsample == A)
    known = (subsample > 0).astype(np.float32)
    dosage -= known * dosage.sum(1, keepdims=True) / known.sum(1, keepdims=True).clip(1)
    variance = dosage**2 @ known.T
    cosegregating = (dosage @ dosage.T) ** 2 > COSEGREGATION_CORRELATION**2 * variance * variance.T
    cluster_size = np.count_nonzero(
        cosegregating & (known @ known.T >= MIN_SHARED_CALLS), axis=1
    ).clip(1)
    typical_size = (
        np.quantile(cluster_size, 0.5, weights=1 / cluster_size, method="inverted_cdf")
        if len(cluster_size)
        else 1
    )
    is_clustered = cluster_size > max(
        CLUSTER_SIZE_FACTOR * typical_size, MIN_CLUSTER_FRACTION * len(cluster_size)
    )
    return CallSample(
        calls,
        np.where(is_clustered, CLUSTER_SIZE_FACTOR * typical_size / cluster_size, 1).astype(
            np.float32
        ),
    )


def compute_similarity(sample: CallSample) -> FloatArray:
    """Return the fraction of equal calls for each pair of individuals, or NaN if too few."""
    calls, root_weights = sample.calls, np.sqrt(sample.weights)[:, None]
    known = (calls > 0) * root_weights
    shared = known.T @ known
    equal = np.zeros_like(shared)
    for call in np.flatnonzero(np.bincount(calls.ravel())[1:]) + 1:
        indicator = (calls == call) * root_weights
        equal += indicator.T @ indicator
    similarity = np.where(shared >= MIN_COMPARED_CALLS, equal / np.maximum(shared, 1), np.nan)
    np.fill_diagonal(similarity, np.nan)
    return similarity


def find_parents(sample: CallSample, included: BoolArray) -> dict[int, tuple[str, float]]:
    """Return the letter and call fraction of each individual with one genotype throughout."""
    call_weight, parents = sample.weights @ (sample.calls > 0), {}
    testable = np.flatnonzero(included & (call_weight >= MIN_COMPARED_CALLS))
    for genotype in (A, H, B) if len(testable) else ():
        fractions = (sample.weights @ (sample.calls & genotype > 0))[testable] / call_weight[
            testable
        ]
        pure = fractions >= max(
            _compute_similarity_threshold(fractions, EXPECTED_FALSE_PARENTS), MIN_PARENT_PURITY
        )
        for individual, fraction in zip(
            testable[pure].tolist(), fractions[pure].tolist(), strict=True
        ):
            parents[individual] = CALL_LETTERS[genotype], fraction
    return parents


def find_duplicates(sample: CallSample, included: BoolArray) -> dict[int, tuple[int, float]]:
    """Map each duplicate to the more complete individual that it repeats, and their similarity."""
    similarity, call_counts = compute_similarity(sample), np.count_nonzero(sample.calls, axis=0)
    compared = np.triu(np.isfinite(similarity) & np.outer(included, included), 1)
    if not compared.any():
        return {}
    duplicates: dict[int, tuple[int, float]] = {}
    for pair in np.argwhere(
        compared & (similarity >= _compute_similarity_threshold(similarity[compared]))
    ).tolist():
        kept, dropped = sorted(pair, key=lambda individual: -call_counts[individual])
        duplicates.setdefault(dropped, (kept, float(similarity[kept, dropped])))
    return duplicates


def _compute_similarity_threshold(
    similarity: FloatArray, false_positives: float = EXPECTED_FALSE_POSITIVES
) -> float:
    """Return an upper quantile of a fitted beta distribution; with few chromosomes, sibs can be
    very similar.
    """
    from scipy.special import betaincinv

    median, spread = _compute_median_and_spread(similarity)
    if not 0 <= median < MIN_DUPLICATE_SIMILARITY:
        return np.inf
    median = max(median, 0.01)
    concentration = max(TAIL_MARGIN * median * (1 - median) / max(spread, 0.01) ** 2 - 1, 0.1)
    dissimilarity = betaincinv(
        concentration * (1 - median), concentration * median, false_positives / len(similarity)
    )
    return (
        max(1 - float(dissimilarity), MIN_DUPLICATE_SIMILARITY)
        if dissimilarity > MIN_DISSIMILARITY
        else np.inf
    )


def _compute_median_and_spread(values: FloatArray) -> tuple[float, float]:
    median = float(np.median(values))
    return median, 1.4826 * float(np.median(np.abs(values - median)))


def find_crossover_outliers(crossovers: IntArray, included: BoolArray) -> BoolArray:
    """Return a mask of outliers. Counts are at least Poisson, so their roots have an SD of 0.5 or
    more.
    """
    roots = np.sqrt(crossovers + 3 / 8)
    median, spread = _compute_median_and_spread(roots[included])
    z_score = -NormalDist().inv_cdf(EXPECTED_FALSE_POSITIVES / len(roots))
    outliers = included & (roots > median + z_score * max(spread, 0.5))
    if outliers.sum() <= math.ceil(MAX_OUTLIER_FRACTION * included.sum()):
        return outliers
    return outliers & (roots**2 > EXTREME_CROSSOVER_FACTOR * median**2)


def find_mendelian_outliers(fits: FloatArray, included: BoolArray) -> dict[int, float]:
    """Return the outlier rate of each individual with many calls that its parents cannot give.

    `fits` [marker, individual] are the calls' likelihoods relative to that of an outlier.
    """
    rates = estimate_outlier_rate(fits, axis=0, iterations=20)
    tolerated = min(
        MENDELIAN_RATE_FACTOR * float(np.median(rates[included])) + MIN_MENDELIAN_RATE, 0.9
    )
    gain = np.log10((rates + (1 - rates) * fits) / (tolerated + (1 - tolerated) * fits)).sum(0)
    outliers = np.flatnonzero(included & (rates > tolerated) & (gain > MENDELIAN_LOD))
    return dict(zip(outliers.tolist(), rates[outliers].tolist(), strict=True))
