"""The allele fraction, zygosity and log odds of a variant, from counts of molecules."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaln, xlogy

from workbench.core.array_types import FloatArray
from workbench.methods.optical.variants import records

PRIOR_LOG_ODDS = -8.0  # that a given locus has a variant: about one interval in 3,000
ARTIFACT_SHAPE = 2.0  # of the beta distribution of artifact rates; loci differ by about 70%
MAX_ARTIFACT_RATE = 0.2
MIN_HOMOZYGOUS_FRACTION = 0.8
MIN_HOMOZYGOUS_MOLECULES = 8  # with fewer, a second allele may have been missed
ALLELE_FRACTION_GRID = np.linspace(0, 1, 1001)


def compute_support_log_odds(
    supporting_count: int, total_count: int, artifact_rate: float
) -> float:
    """Return the log odds of a variant of any allele fraction against artifacts alone."""
    rate, other_count = min(artifact_rate, MAX_ARTIFACT_RATE), total_count - supporting_count
    alpha, beta = ARTIFACT_SHAPE, ARTIFACT_SHAPE * (1 - rate) / rate
    null = betaln(alpha + supporting_count, beta + other_count) - betaln(alpha, beta)
    return float(betaln(1 + supporting_count, 1 + other_count) - null + PRIOR_LOG_ODDS)


def compute_exposure(
    intervals: Sequence[tuple[float, float]], lengths: FloatArray, flank_bp: float
) -> float:
    """Return the mean measure in bp of the starts from which a molecule spans any interval.

    `intervals` are ascending; the molecule needs `flank_bp` beyond both ends.
    """
    exposure, covered_until = np.zeros(len(lengths)), -np.inf
    for low, high in intervals:
        exposure += (low - flank_bp - np.maximum(high + flank_bp - lengths, covered_until)).clip(0)
        covered_until = low - flank_bp
    return float(exposure.mean())


def estimate_allele_fraction(
    counts: Sequence[int], variant_exposures: Sequence[float], reference_exposures: Sequence[float]
) -> float:
    """Return the maximum likelihood fraction, given `counts` of molecules in disjoint classes.

    A class's exposure on an allele is proportional to its expected count at equal coverage.
    """
    rates = np.outer(ALLELE_FRACTION_GRID, variant_exposures)
    rates += np.outer(1 - ALLELE_FRACTION_GRID, reference_exposures) + 1e-9
    log_likelihoods = xlogy(counts, rates / rates.sum(axis=1, keepdims=True)).sum(axis=1)
    return float(ALLELE_FRACTION_GRID[log_likelihoods.argmax()])


def classify_zygosity(allele_fraction: float, molecule_count: int) -> str:
    if allele_fraction < MIN_HOMOZYGOUS_FRACTION:
        return records.HETEROZYGOUS
    return records.HOMOZYGOUS if molecule_count >= MIN_HOMOZYGOUS_MOLECULES else records.UNKNOWN
