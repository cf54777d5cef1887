"""Link the points of a sketch into chains, one per linkage group."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums
from workbench.core.formatting import LN_10
from workbench.maps.thresholds import ItemLinks
from workbench.methods.markers.genetics.crosses import to_chain_distance
from workbench.methods.markers.genetics.linkage import Linkage, shrink_fractions
from workbench.methods.markers.grouping.bubbles import Sketch
from workbench.methods.markers.ordering.tsp import find_shortest_path

# Expected false joins per map in each round of joining. Weak true joins span wide gaps, so the
# allowance grows with the number of such gaps in the confident parts of the map.
FALSE_JOINS_PER_GAP, MIN_FALSE_JOINS, MAX_FALSE_JOINS = 0.003, 0.001, 0.02
WIDE_GAP_FRACTION = 0.15  # recombination fraction above which a gap counts as wide
NOISY_SINGLETON_FRACTION = 0.1  # if fewer of a group's markers are singletons, those are noisy
MAX_FLIPPED_FRACTION = 0.05  # if fewer strong links flip phase, the file counts as phased
MIN_LOD_MARGIN = 1.0  # over the next best group: odds of 10 to 1
# Selection and related lines associate unlinked loci up to this multiple of the threshold, so a
# weaker join of two chains with this many points must be this near their ends (chain scale).
STRUCTURAL_LOD_FACTOR, MIN_CHAIN_POINTS, MAX_END_DISTANCE = 3, 6, 0.1
NULL_MEDIAN_LOD = 0.455 / (2 * LN_10)  # of unlinked pairs in an ideal population
MIN_INFLATION, MAX_INFLATION, MIN_NULL_GROUPS = 1.2, 2.0, 5  # a lower ratio is sampling noise
CONFIDENT_PHASE_LOD = 8.0  # only stronger links count as evidence of phase


class PointChains(NamedTuple):
    """One entry per point."""

    group: IntArray  # -1 for a point that is on no chain
    position: FloatArray  # on the chain scale
    phase_flipped: BoolArray  # relative to the phase of its group


def compute_lod_threshold(comparisons: float, false_positives: float) -> float:
    """Return the LOD that unlinked pairs are expected to pass `false_positives` times."""
    p_value = min(false_positives / max(comparisons, 1), 0.002)
    return NormalDist().inv_cdf(p_value / 2) ** 2 / (2 * LN_10)


def compute_null_p_values(lods: FloatArray) -> FloatArray:
    """Return the probability that an unlinked pair exceeds each of `lods`."""
    return np.array([math.erfc(math.sqrt(max(lod, 0) * LN_10)) for lod in lods])


def choose_false_join_budget(sketch: Sketch, pairs: Linkage) -> float:
    linker = _PointLinker(sketch, pairs, MIN_FALSE_JOINS)
    linker.join_above_threshold(linker.suggested_lod)
    fractions = [pairs.fraction[path[:-1], path[1:]] for path in linker.find_paths()]
    wide_count = sum(
        np.count_nonzero(path_fractions > WIDE_GAP_FRACTION) for path_fractions in fractions
    )
    return float(np.clip(FALSE_JOINS_PER_GAP * wide_count, MIN_FALSE_JOINS, MAX_FALSE_JOINS))


def suggest_lod(pairs: Linkage, false_joins: float) -> float:
    threshold = compute_lod_threshold(pairs.lod.size / 2, false_joins)
    return round(threshold * _estimate_inflation(pairs.robust_lod, threshold), 1)


def _estimate_inflation(lods: FloatArray, threshold: float) -> float:
    """Genomic control: the median LOD between different groups, over its ideal value."""
    from scipy.sparse.csgraph import connected_components

    labels = connected_components(lods > threshold * MAX_INFLATION, directed=False)[1]
    in_chain = np.bincount(labels)[labels] >= MIN_CHAIN_POINTS
    if len(np.unique(labels[in_chain])) < MIN_NULL_GROUPS:
        return 1.0
    unlinked = (labels[:, None] != labels) & in_chain[:, None] & in_chain
    inflation = float(np.median(lods[unlinked])) / NULL_MEDIAN_LOD
    return min(inflation, MAX_INFLATION) if inflation >= MIN_INFLATION else 1.0


class _PointLinker:
    def __init__(self, sketch: Sketch, pairs: Linkage, false_joins: float) -> None:
        count = len(sketch.points)
        self.sizes = sketch.sizes
        self.pairs = pairs
        self.false_joins = false_joins
        self.suggested_lod = suggest_lod(pairs, false_joins)
        self._end_points: dict[tuple[int, int], IntArray] = {}  # by label and point count
        self.labels = np.arange(count)
        self.phase_flipped = np.zeros(count, bool)
        self.first_partner = np.full(count, -1)
        self.joins: list[tuple[int, int, float]] = []
        self.distances = shrink_fractions(pairs)
        self.singleton_log_odds = math.log10(
            max(np.count_nonzero(self.sizes == 1), 1) / self.sizes.sum()
        )

    def join_points(self, first: int, second: int, score: float) -> None:
        if self.labels[first] == self.labels[second]:
            return
        moved = self.labels == self.labels[second]
        self.phase_flipped[moved] ^= (
            self.phase_flipped[first]
            ^ self.phase_flipped[second]
            ^ self.pairs.phase_flipped[first, second]
        )
        self.labels[moved] = self.labels[first]
        self.joins.append((first, second, score))
        for point, partner in ((first, second), (second, first)):
            if self.first_partner[point] < 0:
                self.first_partner[point] = partner

    def join_above_threshold(self, threshold: float) -> None:
        lods = self.pairs.robust_lod
        rows, columns = np.nonzero(np.triu(lods >= threshold, 1))
        order = np.argsort(-lods[rows, columns], kind="stable")
        for first, second in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            separate = self.labels[first] != self.labels[second]
            if (
                separate
                and self._is_bridge_supported(first, second)
                and self._is_bridge_supported(second, first)
                and self._is_end_to_end(first, second)
            ):
                self.join_points(first, second, float(lods[first, second]))

    def _is_end_to_end(self, first: int, second: int) -> bool:
        chains = [np.flatnonzero(self.labels == self.labels[point]) for point in (first, second)]
        if (
            self.pairs.robust_lod[first, second] >= STRUCTURAL_LOD_FACTOR * self.suggested_lod
            or min(map(len, chains)) < MIN_CHAIN_POINTS
        ):
            return True
        return first in self._find_end_points(chains[0]) and second in self._find_end_points(
            chains[1]
        )

    def _find_end_points(self, points: IntArray) -> IntArray:
        if (key := (int(self.labels[points[0]]), len(points))) not in self._end_points:
            path = points[find_shortest_path(self.distances[np.ix_(points, points)])]
            along = compute_prefix_sums(self.pairs.fraction[path[:-1], path[1:]])
            self._end_points[key] = path[np.minimum(along, along[-1] - along) <= MAX_END_DISTANCE]
        return self._end_points[key]

    def _is_bridge_supported(self, bridge: int, far: int) -> bool:
        """If a small bubble lies between two others, those must be linked to each other too."""
        near, pairs = self.first_partner[bridge], self.pairs
        if near < 0 or self.sizes[bridge] > max(2, self.sizes.mean() / 10):
            return True
        expected = (1 - (1 - 2 * self.distances[bridge, [near, far]]).prod()) / 2
        observed = pairs.fraction[near, far]
        if (
            pairs.phase_flipped[near, far]
            ^ pairs.phase_flipped[bridge, near]
            ^ pairs.phase_flipped[bridge, far]
        ):
            observed = 1 - observed
        lod_per_call = observed * math.log10(2 * expected) + (1 - observed) * math.log10(
            2 - 2 * expected
        )
        return pairs.shared_count[near, far] * lod_per_call + self.singleton_log_odds > -1

    def find_paths(self) -> list[IntArray]:
        paths: list[IntArray] = []
        for label in np.unique(self.labels):
            points = np.flatnonzero(self.labels == label)
            singleton = self.sizes[points] == 1
            if singleton.sum() < NOISY_SINGLETON_FRACTION * self.sizes[points].sum():
                points = points[~singleton]
            if self.sizes[points].sum() > 1:
                paths.append(points[find_shortest_path(self.distances[np.ix_(points, points)])])
        return paths

    def join_ends(self, threshold: float) -> None:
        """Join path ends. They need a lower LOD, because there are fewer comparisons."""
        ends = np.unique([path[side] for path in self.find_paths() for side in (0, -1)]).astype(int)
        strong = [
            self.pairs.phase_flipped[first, second]
            for first, second, lod in self.joins
            if lod > CONFIDENT_PHASE_LOD
        ]
        phased = sum(strong) < MAX_FLIPPED_FRACTION * len(strong)
        discount = compute_lod_threshold(
            self.pairs.lod.size / 2, self.false_joins
        ) - compute_lod_threshold(len(ends) ** 2 / (4 if phased else 2), self.false_joins)
        block = np.ix_(ends, ends)
        scores = np.where(phased & self.pairs.phase_flipped[block], 0, self.pairs.robust_lod[block])
        rows, columns = np.nonzero(np.triu(scores + discount >= threshold, 1))
        free_ends = np.where(np.bincount(self.labels[ends])[self.labels[ends]] == 1, 2, 1)
        for index in np.argsort(-scores[rows, columns], kind="stable"):
            pair = [rows[index], columns[index]]
            first, second = ends[pair].tolist()
            if free_ends[pair].all() and self.labels[first] != self.labels[second]:
                free_ends[pair] -= 1
                self.join_points(first, second, float(scores[tuple(pair)] + discount))


def link_chains(
    sketch: Sketch,
    pairs: Linkage,
    false_joins: float,
    threshold: float,
    forced: Sequence[tuple[int, int]] = (),
) -> PointChains:
    linker = _PointLinker(sketch, pairs, false_joins)
    for first, second in forced:
        linker.join_points(first, second, np.inf)
    forest = list_possible_joins(sketch, pairs, false_joins, threshold)
    for join in np.flatnonzero(forest.score >= threshold):
        linker.join_points(forest.first[join], forest.second[join], forest.score[join])
    group, position = np.full(len(sketch.points), -1), np.zeros(len(sketch.points))
    for index, path in enumerate(linker.find_paths()):
        group[path] = index
        position[path[1:]] = np.cumsum(to_chain_distance(pairs.fraction[path[:-1], path[1:]]))
    return PointChains(
        np.where(_find_ambiguous_points(sketch, pairs, group, threshold), -1, group),
        position,
        linker.phase_flipped,
    )


def is_group_ambiguous(lod: FloatArray, runner_up: FloatArray, threshold: float) -> BoolArray:
    """Return whether the `runner_up` group's LOD is too close to `lod`, or too high."""
    return (lod - runner_up < MIN_LOD_MARGIN) | (runner_up > np.maximum(lod / 2, threshold + 2))


def _find_ambiguous_points(
    sketch: Sketch, pairs: Linkage, group: IntArray, threshold: float
) -> BoolArray:
    """Test singleton points against the others, since their marker would match its own point."""
    lods = pairs.robust_lod * (group >= 0) * (1 - np.eye(len(group)))
    same = group == group[:, None]
    own_lod, runner_up = (lods * same).max(1), (lods * ~same).max(1)
    return (
        (sketch.sizes == 1)
        & (runner_up > threshold)
        & is_group_ambiguous(own_lod, runner_up, threshold)
    )


def list_possible_joins(
    sketch: Sketch, pairs: Linkage, false_joins: float, min_lod: float
) -> ItemLinks:
    """Return a forest over the points; each join has the highest threshold at which it is made."""
    linker = _PointLinker(sketch, pairs, false_joins)
    for threshold in np.arange(linker.suggested_lod, min(min_lod, linker.suggested_lod) - 0.99, -1):
        earlier_count = len(linker.joins)
        linker.join_above_threshold(threshold)
        linker.join_ends(threshold)
        limit = threshold + 0.99 if threshold < linker.suggested_lod else np.inf
        linker.joins[earlier_count:] = [
            (*join[:2], min(join[2], limit)) for join in linker.joins[earlier_count:]
        ]
    first, second, score = np.array(linker.joins).reshape(-1, 3).T
    return ItemLinks(first.astype(int), second.astype(int), score)
