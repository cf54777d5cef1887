"""Two-point linkage of genotype likelihoods: a score test that needs no linkage phase."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.formatting import LN_10
from workbench.methods.markers.genetics.crosses import Cross
from workbench.methods.markers.genetics.linkage import Linkage

MIN_INFORMATION = 0.02  # mean square of a contrast; with less it is left out
MAX_COLLINEARITY = 0.6  # correlation above which a marker's two parental contrasts count as one
PHASE_PENALTY = 1.4  # chi-square: 2 ln 2, for choosing the better of two phases


class LinkageFeatures(NamedTuple):
    """Each marker's expected haplotypes or dosage, given its own calls."""

    contrasts: FloatArray  # [marker, contrast, individual]: centred, and 0 where uninformative
    information: FloatArray  # [marker, family x parent]: its square is in gametes
    offsets: IntArray  # of the families

    def select_markers(self, indices: IntArray) -> "LinkageFeatures":
        return LinkageFeatures(self.contrasts[indices], self.information[indices], self.offsets)


def extract_features(genotypes: FloatArray, cross: Cross, offsets: IntArray) -> LinkageFeatures:
    """`genotypes` are probabilities [marker, state, individual]."""
    scaled = cross.contrasts / np.sqrt(cross.contrasts**2 @ cross.genotype_frequencies)[:, None]
    contrasts, information = scaled.astype(np.float32) @ genotypes, []
    frequencies = cross.genotype_frequencies[:, None].astype(np.float32)
    called = np.abs(genotypes - frequencies).max(1, keepdims=True) > 1e-3
    for start, stop in pairwise(offsets):
        values, known = contrasts[:, :, start:stop], called[:, :, start:stop]
        values -= known * (values.sum(2, keepdims=True) / known.sum(2, keepdims=True).clip(1))
        mean_squares = (values**2).mean(2)
        information.append(mean_squares * np.float32(np.sqrt(stop - start)))
        if len(scaled) == 2:
            covariance = (values[:, 0] * values[:, 1]).mean(1)
            is_single = covariance**2 >= MAX_COLLINEARITY**2 * mean_squares.prod(1)
            is_single |= mean_squares.min(1) < MIN_INFORMATION
            values[is_single, 0] += (
                np.where(covariance < 0, -1, 1)[is_single, None] * values[is_single, 1]
            )
            values[is_single, 1] = 0
    return LinkageFeatures(contrasts, np.hstack(information), offsets)


def compute_feature_lods(first: LinkageFeatures, second: LinkageFeatures) -> FloatArray:
    """Return LODs [first, second]. Each term is self-normalized, so its null tail is Gaussian."""
    chi_square = np.zeros((len(first.contrasts), len(second.contrasts)), np.float32)
    for start, stop in pairwise(first.offsets):
        for rows, left in _list_informative(first.contrasts[:, :, start:stop]):
            for columns, right in _list_informative(second.contrasts[:, :, start:stop]):
                terms = np.square(left @ right.T)
                terms /= left**2 @ (right**2).T + np.float32(1e-6)
                terms -= PHASE_PENALTY
                block = np.zeros((len(rows), chi_square.shape[1]), np.float32)
                block[:, columns] = np.maximum(terms, 0, out=terms)
                chi_square[rows] += block
    chi_square /= np.float32(2 * LN_10)
    return chi_square


def _list_informative(contrasts: FloatArray) -> list[tuple[IntArray, FloatArray]]:
    rows = [np.flatnonzero(squares > MIN_INFORMATION) for squares in (contrasts**2).mean(2).T]
    return [
        (markers, contrasts[markers, index]) for index, markers in enumerate(rows) if len(markers)
    ]


def compute_max_lods(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the LODs that markers with this `information` would have at distance 0."""
    return first @ second.T / np.float32(2 * LN_10)


def compute_feature_linkage(first: LinkageFeatures, second: LinkageFeatures) -> Linkage:
    lods = compute_feature_lods(first, second)
    max_lods = compute_max_lods(first.information, second.information)
    correlation = np.sqrt(np.minimum(lods / np.maximum(max_lods, 1e-6), 1))
    gamete_counts = np.round(max_lods * 2 * LN_10).astype(int)
    return Linkage(lods, (1 - correlation) / 2, np.zeros(lods.shape, bool), gamete_counts, lods)
