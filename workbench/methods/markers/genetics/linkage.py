"""Two-point linkage on bit-packed calls.

`alleles[marker, parent, gamete]` has a bit for each individual that is known to have that parent's
allele. Where there are two genotypes there is one gamete. With three there are two, sorted so that
A is (0, 0), H is (1, 0) and B is (1, 1); a dominant call then leaves one gamete unknown.
"""

from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import split_range
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.markers.datasets import Genotypes, count_bits, pack_bits
from workbench.methods.markers.genetics.crosses import Cross, to_chain_distance

PAIR_CHUNK_SIZE = 1 << 15  # marker pairs; bounds the temporary arrays
F2_FRACTION_GRID = np.concatenate(
    [[1e-4], np.arange(0.005, 0.1, 0.005), np.arange(0.1, 0.495, 0.01)]
)
# The genotypes that each call class allows, keyed by class count. Reversal flips the phase.
ALLOWED_GENOTYPES = {
    2: np.eye(2),
    3: np.eye(3),
    5: np.array([[1, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1.0]]),
}


class Linkage(NamedTuple):
    lod: FloatArray
    fraction: FloatArray  # recombination fraction in the better phase
    phase_flipped: BoolArray  # whether that phase exchanges the parents
    shared_count: IntArray  # individuals called at both markers
    robust_lod: FloatArray  # capped by a test of independence, so that distortion adds nothing


def encode_alleles(data: Genotypes, cross: Cross, included: BoolArray) -> IntArray:
    """Return the `alleles` array, in which individuals that are not `included` have no calls."""
    allows_a, allows_h, allows_b = data.genotype_bitplanes.transpose(1, 0, 2)
    if cross.state_count == 3:
        allele_bits = [
            allows_a & ~allows_h,
            (allows_a | allows_h) & ~allows_b,
            (allows_h | allows_b) & ~allows_a,
            allows_b & ~allows_h,
        ]
    elif cross.kind == "bc":
        # On the X, males with the donor's allele are the other homozygote.
        is_to_b = (count_bits(allows_b) > count_bits(allows_a))[:, None]
        recurrent = np.where(is_to_b, allows_b, allows_a)
        allele_bits = [recurrent, (allows_a | allows_h | allows_b) & ~recurrent]
    else:
        allele_bits = [allows_a & ~allows_h, allows_b & ~allows_h]
    alleles = np.stack(allele_bits, axis=1).reshape(len(data), 2, len(allele_bits) // 2, -1)
    return alleles if included.all() else alleles & pack_bits(included)


def flip_phase(alleles: IntArray, mask: BoolArray | bool = True) -> IntArray:
    flipped = alleles.copy()
    flipped[mask] = alleles[mask][..., ::-1, ::-1, :]
    return flipped


def encode_call_classes(alleles: IntArray, dominant: bool = True) -> IntArray:
    """Return bits [marker, call class, word], for the classes of ALLOWED_GENOTYPES."""
    if alleles.shape[2] == 1:
        return alleles[:, :, 0]
    hom_a, not_b, not_a, hom_b = alleles.reshape(len(alleles), 4, -1).transpose(1, 0, 2)
    codominant = [hom_a, not_a & not_b, hom_b]
    if not dominant:
        return np.stack(codominant, axis=1)
    return np.stack([not_b & ~not_a & ~hom_a, *codominant, not_a & ~not_b & ~hom_b], axis=1)


def has_dominant_calls(alleles: IntArray) -> bool:
    known = alleles[:, 0] | alleles[:, 1]
    return bool((known[:, 0] != known[:, -1]).any())


def count_called_individuals(alleles: IntArray) -> IntArray:
    known = alleles[:, 0] | alleles[:, 1]
    return count_bits(known[:, 0] | known[:, -1])


def compute_linkage(first: IntArray, second: IntArray) -> Linkage:
    """Return the linkage of each marker of `first` with the same row of `second`."""
    blocks = split_range(len(first), PAIR_CHUNK_SIZE) or [(0, 0)]
    parts = [
        _compute_linkage_chunk(first[start:stop], second[start:stop]) for start, stop in blocks
    ]
    return Linkage(*map(np.concatenate, zip(*parts, strict=True)))


def compute_linkage_matrix(first: IntArray, second: IntArray) -> Linkage:
    parts = [
        _compute_linkage_chunk(
            np.repeat(first[start:stop], len(second), 0), np.tile(second, (stop - start, 1, 1, 1))
        )
        for start, stop in split_range(len(first), PAIR_CHUNK_SIZE // max(len(second), 1) + 1)
        or [(0, 0)]
    ]
    shape = len(first), len(second)
    return Linkage(*(np.concatenate(column).reshape(shape) for column in zip(*parts, strict=True)))


def shrink_fractions(pairs: Linkage) -> FloatArray:
    """Return the recombination fractions, shrunk towards 0.5 where few individuals are shared."""
    return (pairs.fraction * pairs.shared_count + 1) / (pairs.shared_count + 2)


def _compute_linkage_chunk(first: IntArray, second: IntArray) -> Linkage:
    dominant = has_dominant_calls(first) or has_dominant_calls(second)
    rows, columns = (
        encode_call_classes(alleles, dominant).transpose(1, 0, 2) for alleles in (first, second)
    )
    table = np.array([[count_bits(row & column) for column in columns] for row in rows])
    shared_count = table.sum((0, 1))
    counts = np.arange(64 * first.shape[-1] + 1)
    n_log_n = (counts * np.log10(np.maximum(counts, 1))).take
    if len(table) == 2:
        differing = table[0, 1] + table[1, 0]
        phase_flipped = 2 * differing > shared_count
        recombinants = np.minimum(differing, shared_count - differing)
        lod = (
            n_log_n(recombinants)
            + n_log_n(shared_count - recombinants)
            - n_log_n(shared_count)
            + shared_count * np.log10(2)
        )
        fraction = np.where(shared_count > 0, recombinants / np.maximum(shared_count, 1), 0.5)
    else:
        lod, fraction, phase_flipped = _fit_f2_linkage(table)
    margins = n_log_n(table.sum(0)).sum(0) + n_log_n(table.sum(1)).sum(0)
    independence = n_log_n(table).sum((0, 1)) - margins + n_log_n(shared_count)
    return Linkage(lod, fraction, phase_flipped, shared_count, np.minimum(lod, independence))


def _fit_f2_linkage(table: IntArray) -> tuple[FloatArray, FloatArray, BoolArray]:
    f2, allowed = Cross("f2", 0.5), ALLOWED_GENOTYPES[len(table)]
    joint = (
        allowed
        @ (
            f2.genotype_frequencies[:, None]
            * f2.compute_transitions(to_chain_distance(F2_FRACTION_GRID))
        )
        @ allowed.T
    )
    log_ratio = np.log10(
        joint / np.outer(allowed @ f2.genotype_frequencies, allowed @ f2.genotype_frequencies)
    )
    log_ratios = np.concatenate([0 * log_ratio[:1], log_ratio, log_ratio[:, ::-1]]).reshape(
        -1, len(table) ** 2
    )
    lods = table.reshape(len(table) ** 2, -1).T.astype(np.float32) @ log_ratios.T.astype(np.float32)
    best = lods.argmax(1)
    fractions = np.concatenate([[0.5], F2_FRACTION_GRID, F2_FRACTION_GRID]).round(3)
    return lods[np.arange(len(best)), best], fractions[best], best > len(F2_FRACTION_GRID)
