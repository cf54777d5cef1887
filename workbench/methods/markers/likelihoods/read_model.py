"""Genotype likelihoods from reads or calls, and the estimation of each marker's noise."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import AnyArray, FloatArray, IntArray

# Reads of one sample are not independent (PCR duplicates), so deeper calls are scaled to this.
MAX_EFFECTIVE_DEPTH = 24
# The prior mean of each parameter, and its weight in reads or calls.
PRIOR_READ_ERROR, READ_ERROR_WEIGHT, MAX_READ_ERROR = 0.005, 200, 0.1
PRIOR_BIAS, BIAS_WEIGHT = 0.5, 40
PRIOR_OUTLIER_RATE, OUTLIER_WEIGHT = 0.005, 20


class ReadCounts(NamedTuple):
    """[marker, sample] each."""

    first: FloatArray
    second: FloatArray


def create_parameters(marker_count: int, family_count: int) -> AnyArray:
    """Return a record per marker, with the prior values.

    `bias` is the second allele's fraction of a heterozygote's reads, and `outlier_rate` the
    fraction of calls that say nothing about the genotype.
    """
    fields = [(name, np.float32) for name in ("read_error", "bias", "outlier_rate")]
    parameters = np.zeros(marker_count, [*fields, ("configuration", np.uint8, (family_count,))])
    parameters["read_error"] = PRIOR_READ_ERROR
    parameters["bias"] = PRIOR_BIAS
    parameters["outlier_rate"] = PRIOR_OUTLIER_RATE
    return parameters


def scale_depths(depths: IntArray) -> ReadCounts:
    first, second = depths[..., 0].astype(np.float32), depths[..., 1].astype(np.float32)
    scale = MAX_EFFECTIVE_DEPTH / np.maximum(first + second, MAX_EFFECTIVE_DEPTH)
    return ReadCounts(first * scale, second * scale)


def compute_read_likelihoods(reads: ReadCounts, parameters: AnyArray) -> FloatArray:
    """Return [marker, dosage, sample], with a mean of 1 over the dosages."""
    error = parameters["read_error"]
    fractions = np.stack([error, parameters["bias"], 1 - error], axis=1)
    # Relative to the heterozygote, which keeps the exponent within float32.
    weights = np.stack([np.log1p(-fractions), np.log(fractions)], axis=2)
    likelihoods = (weights - weights[:, 1:2]) @ np.stack(reads, axis=1)
    np.exp(likelihoods.clip(-40, 40, out=likelihoods), out=likelihoods)
    likelihoods /= likelihoods.mean(1, keepdims=True)
    return likelihoods


def compute_call_likelihoods(calls: IntArray, genotype_count: int) -> FloatArray:
    """Return [marker, genotype, individual] for `calls` that are sets of genotypes, as bits."""
    allowed = (np.arange(1 << genotype_count) >> np.arange(genotype_count)[:, None] & 1).astype(
        np.float32
    )
    allowed[:, 0] = 1
    return np.ascontiguousarray((allowed / allowed.mean(0))[:, calls].transpose(1, 0, 2))


def add_outliers(likelihoods: FloatArray, outlier_rate: FloatArray | float) -> FloatArray:
    rates = np.asarray(outlier_rate, np.float32).reshape(-1, 1, 1)
    return likelihoods * (1 - rates) + rates


def estimate_outlier_rate(fits: FloatArray, axis: int, iterations: int = 6) -> FloatArray:
    """Run EM along `axis` of `fits`, the likelihoods of calls relative to that of an outlier."""
    count = np.count_nonzero(np.abs(fits - 1) > 1e-3, axis=axis, keepdims=True)
    uninformative_count = fits.shape[axis] - count
    rate = np.full(count.shape, 0.05, np.float32)
    for _ in range(iterations):
        outliers = (rate / (rate + (1 - rate) * fits)).sum(axis, keepdims=True)
        outliers += PRIOR_OUTLIER_RATE * OUTLIER_WEIGHT - uninformative_count * rate
        rate = (outliers / (count + OUTLIER_WEIGHT)).astype(np.float32).clip(1e-4, 0.99)
    return rate.squeeze(axis)


def update_read_parameters(parameters: AnyArray, reads: ReadCounts, posterior: FloatArray) -> None:
    """Estimate `bias` and `read_error` from the `posterior` [marker, dosage, individual]."""
    counts = posterior @ np.stack(reads, axis=2)  # [marker, dosage, allele]
    parameters["bias"] = (counts[:, 1, 1] + PRIOR_BIAS * BIAS_WEIGHT) / (
        counts[:, 1].sum(1) + BIAS_WEIGHT
    )
    wrong = counts[:, 0, 1] + counts[:, 2, 0] + PRIOR_READ_ERROR * READ_ERROR_WEIGHT
    parameters["read_error"] = np.minimum(
        wrong / (counts[:, ::2].sum((1, 2)) + READ_ERROR_WEIGHT), MAX_READ_ERROR
    )
