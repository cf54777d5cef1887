"""The framework: the most informative markers, linked into a forest whose trees are the groups."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import group_indices_by_key
from workbench.core.formatting import LN_10
from workbench.maps.thresholds import ItemLinks
from workbench.methods.markers.likelihoods.population import LikelihoodPopulation
from workbench.methods.markers.likelihoods.read_model import estimate_outlier_rate
from workbench.methods.markers.likelihoods.two_point import (
    LinkageFeatures,
    compute_feature_lods,
    compute_max_lods,
)

MAX_CANDIDATES, MAX_FRAMEWORK_MARKERS = 30_000, 3_500  # bound the time and the LOD matrix
CHUNK_SIZE = 2_048  # markers per task
FALSE_JOINS = 0.01  # expected among all pairs of framework markers, before the support test
MIN_FOREST_LOD = 2.5  # weaker joins are not listed
# A join needs the markers nearest to each side to reach this fraction of their expected LODs.
SUPPORTING_MARKER_COUNT, MIN_SUPPORT_FRACTION, MIN_EXPECTED_LOD = 6, 0.3, 6.0
MIN_DENSE_LINKS, MIN_TIGHTNESS = 25, 0.75  # of the median marker, and relative to it
UNLINKED_DISTANCE, MIN_STEP = 3.0, 0.01  # chain scale, for the rough order


class Framework(NamedTuple):
    markers: IntArray
    lods: FloatArray  # [marker, marker]
    information: FloatArray
    forest: ItemLinks  # indexes `markers`
    suggested_threshold: float


def build_framework(population: LikelihoodPopulation, usable: IntArray, job: Job) -> Framework:
    candidates = usable[
        np.linspace(0, len(usable) - 1, min(len(usable), MAX_CANDIDATES)).astype(int)
    ]

    def rate_chunk(span: tuple[int, int]) -> FloatArray:
        markers = candidates[slice(*span)]
        phases = population.fit_unlinked(markers)
        information = population.extract_features(markers, phases).information
        outlier_rate = estimate_outlier_rate(population.compute_mendelian_fits(markers, phases), 1)
        return information * (1 - outlier_rate[:, None]) ** 4

    spans = split_range(len(candidates), CHUNK_SIZE)
    information = np.concatenate(job.map_blocks("Rating the markers", rate_chunk, spans))
    quality = information.sum(1)
    for rows in _group_by_segregation_type(information):  # each competes only with itself
        quality[rows] = (quality[rows].argsort().argsort() + 1) / len(rows)
    markers = np.sort(candidates[np.argsort(-quality, kind="stable")[:MAX_FRAMEWORK_MARKERS]])
    features = population.extract_features(markers, population.fit_unlinked(markers))
    lods = compute_feature_lods(features, features)
    np.fill_diagonal(lods, 0)
    threshold = compute_null_threshold(features, len(markers) ** 2 / 2, FALSE_JOINS)
    kept = np.flatnonzero(~_find_isolated_markers(lods, features.information, threshold))
    markers, lods, features = markers[kept], lods[np.ix_(kept, kept)], features.select_markers(kept)
    forest = _link_forest(lods, features.information, threshold, job)
    return Framework(markers, lods, features.information, forest, threshold)


def compute_null_threshold(
    features: LinkageFeatures, comparisons: float, false_joins: float
) -> float:
    """Return the LOD that unlinked pairs are expected to pass `false_joins` times."""
    from scipy.special import chdtri

    informative = np.add.reduceat(features.contrasts**2, features.offsets[:-1], axis=2) > 1
    term_count = max(float((informative.sum(1).mean(0) ** 2).sum()), 1)
    chi_square = chdtri(term_count, min(false_joins / max(comparisons, 1), 0.002)) - term_count
    return round(float(chi_square) / (2 * LN_10), 1)


def _find_isolated_markers(
    lods: FloatArray, information: FloatArray, threshold: float
) -> BoolArray:
    """In a dense map, a marker without any tight link is noisy, or reads two loci."""
    if np.median(np.count_nonzero(lods > threshold, axis=1)) < MIN_DENSE_LINKS:
        return np.zeros(len(lods), bool)
    tightness = (lods / (compute_max_lods(information, information) + threshold / 2)).max(1)
    own_lods = (information**2).sum(1) / (2 * LN_10)
    tightness /= own_lods / (own_lods + threshold / 2) + 1e-6
    for rows in _group_by_segregation_type(information):
        tightness[rows] /= np.median(tightness[rows]) + 1e-6
    return tightness < MIN_TIGHTNESS


def _group_by_segregation_type(information: FloatArray) -> list[IntArray]:
    """In a single outbred family, separate the markers of the mother, both and the father."""
    if information.shape[1] != 2:
        return [np.arange(len(information))]
    return group_indices_by_key(
        np.digitize(information[:, 0] / (information.sum(1) + 1e-9), [0.25, 0.75])
    )


def _link_forest(
    lods: FloatArray, information: FloatArray, threshold: float, job: Job
) -> ItemLinks:
    """Borůvka's algorithm, in stages of falling LOD, without the markers that bridge two loci."""
    labels, is_bridge = np.arange(len(lods)), np.zeros(len(lods), bool)
    joins: list[tuple[int, int, float]] = []
    for min_lod in (4 * threshold, 2 * threshold, threshold, min(MIN_FOREST_LOD, threshold)):
        active = np.arange(len(lods))
        while len(active := active[~is_bridge[active]]):
            job.raise_if_cancelled()
            outside = lods[active] * ((labels[active, None] != labels) & ~is_bridge)
            partners, scores = outside.argmax(1), outside.max(1)
            order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= min_lod)]
            active, partners = active[order], partners[order]
            start_labels, joined_labels = labels.copy(), set()
            for first, second in zip(active.tolist(), partners.tolist(), strict=True):
                if start_labels[first] in joined_labels or is_bridge[first] or is_bridge[second]:
                    continue
                if labels[first] != labels[second]:
                    for near, far in ((first, second), (second, first)):
                        members = labels == labels[near]
                        is_bridge[near] = _is_contradicted(lods, information, members, near, far)
                    if is_bridge[first] or is_bridge[second]:
                        continue
                    labels[labels == labels[second]] = labels[first]
                    joins.append((first, second, float(lods[first, second])))
                joined_labels.add(start_labels[first])
    first_ends, second_ends, join_lods = np.array(joins).reshape(-1, 3).T
    return ItemLinks(first_ends.astype(int), second_ends.astype(int), join_lods)


def _is_contradicted(
    lods: FloatArray, information: FloatArray, members: BoolArray, near: int, far: int
) -> bool:
    """Return whether the `members` next to `near` lack the linkage to `far` that it implies."""
    others = np.flatnonzero(members)
    if len(others) < 3:
        return False
    max_near, max_far = compute_max_lods(information[[near, far]], information[others])
    max_link = compute_max_lods(information[near], information[far])
    decay = np.minimum(lods[near, others] / (max_near + 1), 1) * min(
        lods[near, far] / (max_link + 1), 1
    )
    expected = decay * max_far
    nearest = np.argsort(-expected)[:SUPPORTING_MARKER_COUNT]
    if expected[nearest].sum() < MIN_EXPECTED_LOD:
        return False
    supports = lods[far, others[nearest]] >= MIN_SUPPORT_FRACTION * expected[nearest]
    return bool(expected[nearest] @ supports < expected[nearest].sum() / 2)


def estimate_rough_positions(
    lods: FloatArray, information: FloatArray, min_lod: float
) -> FloatArray:
    """Return chain-scale positions: the first principal coordinate of shortest-path distances."""
    from scipy.linalg import eigh
    from scipy.sparse.csgraph import floyd_warshall

    ratios = np.clip(lods / (compute_max_lods(information, information) + 1e-6), 1e-4, 1)
    steps = np.where(lods >= min_lod, MIN_STEP - np.log(ratios) / 4, UNLINKED_DISTANCE)
    squares = floyd_warshall(steps.astype(float), directed=False) ** 2
    centred = squares - squares.mean(0) - squares.mean(1)[:, None] + squares.mean()
    value, vector = eigh(-centred / 2, subset_by_index=[len(lods) - 1] * 2)
    positions = vector[:, 0] * np.sqrt(max(value[0], 0))
    return positions - positions.min()
