"""Marker quality control: missing calls, rare alleles and the X chromosome."""

import numpy as np

from workbench.core.array_types import BoolArray, IntArray
from workbench.methods.markers.datasets import (
    NOT_A,
    NOT_B,
    A,
    B,
    Genotypes,
    H,
    count_calls,
    pack_bits,
)
from workbench.methods.markers.genetics.crosses import OUTBRED, Cross

# Why a marker is excluded or flagged. Of the flagged markers only noisy ones stay in the map.
FLAWS = (
    *("", "noisy", "misfit", "two groups", "unlinked", "few calls", "distorted", "X chromosome"),
    *("no position", "excluded"),
)
(
    NO_FLAW,
    NOISY,
    MISFIT,
    AMBIGUOUS_GROUP,
    UNLINKED,
    FEW_CALLS,
    DISTORTED,
    ON_X,
    NO_POSITION,
    EXCLUDED,
) = range(10)

MIN_ALLELE_FREQUENCY = 0.04  # a marker with a rarer allele hardly segregates
MIN_CALLS_FOR_FREQUENCY = 40  # with fewer calls, an allele may be rare by chance


def find_marker_flaws(
    data: Genotypes, cross: Cross, included: BoolArray, max_missing: float
) -> IntArray:
    """Return each marker's index into FLAWS, for the flaws that show before mapping."""
    counts = count_calls(
        data.genotype_bitplanes if included.all() else data.genotype_bitplanes & pack_bits(included)
    )
    hom_a, het, hom_b, not_a, not_b = counts.T[[A, H, B, NOT_A, NOT_B]]
    call_count = hom_a + het + hom_b + not_a + not_b
    if cross.kind == OUTBRED or data.allele_depths is not None:
        # Few reads hide heterozygotes, and one family of several may be the only one to segregate.
        minor_count = (call_count - counts.max(1)) * max(len(data.family_sizes), 1)
    elif cross.kind == "bc":
        minor_count = np.minimum(np.maximum(hom_a, hom_b), het + np.minimum(hom_a, hom_b))
    else:
        minor_count = np.minimum(hom_a + not_b, hom_b + not_a)
    if cross.kind == "f2" and len(data.chromosome):  # the X of females has two genotypes
        on_x = np.isin(data.chromosome, ["X", "x", "chrX", "ChrX"])
        minor_count[on_x] = (call_count - counts.max(1))[on_x]
    flaws = np.zeros(len(data), np.uint8)
    flaws[
        (minor_count < MIN_ALLELE_FREQUENCY * call_count) & (call_count >= MIN_CALLS_FOR_FREQUENCY)
    ] = DISTORTED
    flaws[(call_count == 0) | (call_count < (1 - max_missing) * included.sum())] = FEW_CALLS
    return flaws
