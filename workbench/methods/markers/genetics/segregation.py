"""Chi-square tests of each marker against the segregation ratio of its cross."""

import math
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.formatting import LN_10
from workbench.methods.markers.datasets import (
    NOT_A,
    NOT_B,
    A,
    B,
    H,
)
from workbench.methods.markers.genetics.crosses import HAPLOTYPE_SIGNS, OUTBRED, Cross


class Segregation(NamedTuple):
    """Segregation statistics, with one entry per marker."""

    counts: IntArray  # [marker, call]
    missing_fraction: FloatArray
    neg_log10_p: FloatArray  # of a chi-square test against the cross's ratio


def compute_segregation(counts: IntArray, cross: Cross, individual_count: int) -> Segregation:
    from scipy.special import log_ndtr

    hom_a, het, hom_b, not_a, not_b = counts.T[[A, H, B, NOT_A, NOT_B]]
    if cross.kind == "f2":
        dominant = np.where(
            not_a > 0,
            _compute_chi_square((hom_a, het + hom_b + not_a), (1 / 4, 3 / 4)),
            _compute_chi_square((hom_b, het + hom_a + not_b), (1 / 4, 3 / 4)),
        )
        codominant = _compute_chi_square((hom_a, het, hom_b), (1 / 4, 1 / 2, 1 / 4))
        has_one_df = not_a + not_b > 0
        chi_square = np.where(has_one_df, dominant, codominant)
    elif cross.kind == OUTBRED:
        chi_square, has_one_df = _compute_outbred_chi_square(hom_a, het, hom_b), True
    else:
        class_counts = (hom_a + hom_b, het) if cross.kind == "bc" else (hom_a, hom_b)
        chi_square, has_one_df = _compute_chi_square(class_counts, (1 / 2, 1 / 2)), True
    log_p = np.where(has_one_df, log_ndtr(-np.sqrt(chi_square)) + math.log(2), -chi_square / 2)
    missing_fraction = 1 - (hom_a + het + hom_b + not_a + not_b) / individual_count
    return Segregation(counts, missing_fraction, np.abs(log_p) / LN_10)


def _compute_outbred_chi_square(hom_a: IntArray, het: IntArray, hom_b: IntArray) -> FloatArray:
    """Every segregation type gives half heterozygotes."""
    return _compute_chi_square((hom_a + hom_b, het), (1 / 2, 1 / 2))


def compute_haplotype_distortion(genotypes: FloatArray, offsets: IntArray) -> FloatArray:
    """Return -log10 p of each locus against equal transmission of every parent's haplotypes."""
    from scipy.special import chdtrc

    signs = HAPLOTYPE_SIGNS @ genotypes
    sums, squares = (np.add.reduceat(values, offsets[:-1], axis=2) for values in (signs, signs**2))
    chi_square = (sums**2 / np.maximum(squares, 1)).sum((1, 2))
    return -np.log10(np.maximum(chdtrc(sums[0].size, chi_square), 1e-300))


def _compute_chi_square(counts: tuple[IntArray, ...], frequencies: tuple[float, ...]) -> FloatArray:
    total = np.sum(counts, 0)
    terms = [
        (count - total * frequency) ** 2 / frequency
        for count, frequency in zip(counts, frequencies, strict=True)
    ]
    return np.sum(terms, 0) / np.maximum(total, 1)
