"""Fit the alleles of one locus to the length changes that molecules measure across it."""

import math
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray

OUTLIER_FRACTION = 0.02  # of the molecules; they are misaligned or badly stretched
OUTLIER_RANGE_BP = 40e3  # the width of the outliers' uniform distribution
MAX_VARIANT_ALLELES = 2
MIN_ALLELE_LOG_RATIO = 8.0  # the natural log likelihood gain that an allele needs
MIN_SEPARATION_SDS = 2.5  # between two means; closer components have a single mode
EM_ITERATIONS = 12


class SizeAllele(NamedTuple):
    change: float  # bp
    error: float  # its standard error
    members: IntArray  # indices of the measurements


class _MixtureFit(NamedTuple):
    log_likelihood: float
    alleles: list[SizeAllele]


def fit_alleles(
    changes: FloatArray, deviations: FloatArray, min_log_ratio: float = MIN_ALLELE_LOG_RATIO
) -> list[SizeAllele]:
    """Return the reference allele, which may have no members, and then up to two others.

    The model is a mixture of normal components of known SD, and a uniform one for outliers.
    """
    fit = _fit_mixture(changes, deviations, [0.0])
    for _ in range(MAX_VARIANT_ALLELES):
        means = [allele.change for allele in fit.alleles]
        distances = np.abs(changes - np.array(means)[:, None]).min(axis=0)
        is_far = distances > MIN_SEPARATION_SDS * deviations
        if not is_far.any():
            break
        far = changes[is_far]
        mode = far[(np.abs(far - far[:, None]) < 1.5 * deviations[is_far]).sum(axis=1).argmax()]
        larger_fit = _fit_mixture(changes, deviations, [*means, mode])
        gaps = np.diff(np.sort([allele.change for allele in larger_fit.alleles]))
        is_separated = gaps.min() > MIN_SEPARATION_SDS * np.median(deviations)
        if not is_separated or larger_fit.log_likelihood - fit.log_likelihood < min_log_ratio:
            break
        fit = larger_fit
    return fit.alleles


def _fit_mixture(changes: FloatArray, deviations: FloatArray, start: list[float]) -> _MixtureFit:
    """The first component is the reference, whose mean stays 0."""
    means, fractions = np.array(start), np.full(len(start), 1 / len(start))
    for _ in range(EM_ITERATIONS if len(start) > 1 else 1):
        densities = np.exp(-0.5 * ((changes - means[:, None]) / deviations) ** 2) / deviations
        densities *= (1 - OUTLIER_FRACTION) * fractions[:, None] / math.sqrt(2 * math.pi)
        total = densities.sum(axis=0) + OUTLIER_FRACTION / OUTLIER_RANGE_BP
        responsibilities = densities / total
        weights = responsibilities / deviations**2 + 1e-30
        means[1:] = (weights @ changes / weights.sum(axis=1))[1:]
        fractions = responsibilities.sum(axis=1) / max(responsibilities.sum(), 1e-30)
    alleles = [
        SizeAllele(float(mean), float(weight.sum() ** -0.5), np.flatnonzero(mask))
        for mean, weight, mask in zip(means, weights, responsibilities > 0.5, strict=True)
    ]
    return _MixtureFit(float(np.log(total).sum()), alleles)
