"""Linkage groups from likelihoods: order the framework's trees, then scan the markers on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import group_indices_by_key
from workbench.maps.model import UNPLACED
from workbench.methods.markers.grouping.chains import compute_lod_threshold, is_group_ambiguous
from workbench.methods.markers.grouping.forest import label_trees
from workbench.methods.markers.grouping.groups import FALSE_ASSIGNMENT_RATE
from workbench.methods.markers.likelihoods.framework import (
    Framework,
    build_framework,
    compute_null_threshold,
    estimate_rough_positions,
)
from workbench.methods.markers.likelihoods.group_fitting import order_group
from workbench.methods.markers.likelihoods.population import LikelihoodPopulation
from workbench.methods.markers.likelihoods.two_point import compute_feature_lods, extract_features
from workbench.methods.markers.ordering.hmm import LikelihoodModel
from workbench.methods.markers.ordering.insertion import compute_dense_genotypes
from workbench.methods.markers.ordering.layouts import OrderedGroup

MAX_SEED_MARKERS = 400  # per tree; the rough order takes cubic time
COARSE_STEP, FINE_STEP = 0.12, 0.02  # chain scale: loci scanned for the group, then the position
MAX_OVERHANG = 0.3  # chain scale; how far past a group's end a marker is sought
CHUNK_SIZE = 1_024  # markers per task
MISFIT_ERROR_RATE = 0.22  # about that of a marker which reads two loci
FALSE_END_JOINS = 0.002  # expected per map
MIN_TREE_SIZE, MIN_TREE_FRACTION = 2, 0.01  # markers, and of the largest tree


class MarkerScan(NamedTuple):
    """Each marker's best group."""

    group: IntArray
    lod: FloatArray
    runner_up_lod: FloatArray


class Assignment(NamedTuple):
    group: IntArray
    position: FloatArray  # rough, on the chain scale
    lod: FloatArray
    ambiguous: BoolArray
    misfit: BoolArray  # far better explained as a noisy marker than by any position


def order_trees(
    population: LikelihoodPopulation,
    framework: Framework,
    threshold: float,
    forced: Sequence[tuple[int, int]],
    job: Job,
) -> list[OrderedGroup]:
    """Return the trees at `threshold`, largest first, without those within a larger one."""
    pairs = [
        tuple(population.compute_linkages(np.array(pair), framework.markers).lod.argmax(1))
        for pair in forced
    ]
    labels = label_trees(framework.forest, len(framework.markers), threshold, pairs)
    trees = sorted(group_indices_by_key(labels), key=len, reverse=True)
    min_size = max(MIN_TREE_SIZE, MIN_TREE_FRACTION * len(trees[0]))

    def order_tree(rows: IntArray) -> OrderedGroup:
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_SEED_MARKERS)).astype(int)]
        positions = estimate_rough_positions(
            framework.lods[np.ix_(rows, rows)],
            framework.information[rows],
            min(threshold, framework.suggested_threshold),
        )
        markers = framework.markers[rows]
        return OrderedGroup(markers, order_group(population, markers, positions, job).layout)

    groups = job.map_blocks(
        "Ordering the framework", order_tree, [rows for rows in trees if len(rows) >= min_size]
    )
    kept: list[OrderedGroup] = []
    for group in groups:
        scan = scan_groups(population, group.markers[:: len(group.markers) // 20 + 1], kept, Job(1))
        if np.mean(scan.lod >= threshold) <= 0.5:
            kept.append(group)
    return kept


def join_ends(
    population: LikelihoodPopulation,
    groups: list[OrderedGroup],
    min_group_count: int | None,
    job: Job,
) -> list[OrderedGroup]:
    """Join groups by the multipoint genotypes of their ends, which pass with a lower LOD."""
    while len(groups) > (min_group_count or 1):
        ends = np.concatenate([group.layout.genotypes[[0, -1]] for group in groups])
        features = extract_features(ends, population.cross, population.data.family_offsets)
        owner = np.arange(len(ends)) // 2
        lods = compute_feature_lods(features, features) * (owner[:, None] < owner)
        false_joins = 0.5 if min_group_count else FALSE_END_JOINS
        if lods.max() < compute_null_threshold(features, len(ends) ** 2 / 2, false_joins):
            break
        best_ends = [int(end) for end in np.unravel_index(lods.argmax(), lods.shape)]
        parts = []
        for end, direction in zip(best_ends, (-1, 1), strict=True):
            order = groups[end // 2].layout.locus_order
            from_end = np.abs(order.positions[order.loci] - end % 2 * order.positions[-1])
            parts.append(direction * (from_end + COARSE_STEP))
        markers = np.concatenate([groups[end // 2].markers for end in best_ends])
        groups = groups.copy()
        layout = order_group(population, markers, np.concatenate(parts), job).layout
        groups[best_ends[0] // 2] = OrderedGroup(markers, layout)
        del groups[best_ends[1] // 2]
    return groups


def sample_loci(group: OrderedGroup, step: float, overhang: float) -> tuple[FloatArray, FloatArray]:
    """Return the positions and genotypes of loci about `step` apart."""
    positions, genotypes = compute_dense_genotypes(group.layout)
    length = group.layout.locus_order.positions[-1]
    targets = np.linspace(-overhang, length + overhang, int((length + 2 * overhang) / step) + 2)
    loci = np.unique(np.abs(positions[:, None] - targets).argmin(0))
    return positions[loci], genotypes[loci]


def scan_groups(
    population: LikelihoodPopulation, markers: IntArray, groups: Sequence[OrderedGroup], job: Job
) -> MarkerScan:
    if not groups:
        return MarkerScan(np.full(len(markers), UNPLACED), *np.zeros((2, len(markers))))
    tables = [sample_loci(group, COARSE_STEP, COARSE_STEP / 2)[1] for group in groups]
    genotypes, starts = np.concatenate(tables), np.cumsum([0, *map(len, tables)])[:-1]

    def scan_chunk(span: tuple[int, int]) -> MarkerScan:
        lods = np.maximum.reduceat(
            population.scan_loci(markers[slice(*span)], genotypes), starts, axis=1
        )
        runner_up, best = np.sort(np.pad(lods, ((0, 0), (1, 0))), axis=1)[:, -2:].T
        return MarkerScan(lods.argmax(1), best, runner_up)

    parts = job.map_blocks(
        "Grouping the markers", scan_chunk, split_range(len(markers), CHUNK_SIZE)
    )
    return MarkerScan(*map(np.concatenate, zip(*parts, strict=True)))


def _scan_in_chunks(
    population: LikelihoodPopulation, markers: IntArray, genotypes: FloatArray
) -> FloatArray:
    spans = split_range(len(markers), CHUNK_SIZE)
    return np.concatenate(
        [population.scan_loci(markers[start:stop], genotypes) for start, stop in spans]
    )


def locate_in_group(
    population: LikelihoodPopulation, markers: IntArray, group: OrderedGroup
) -> tuple[FloatArray, FloatArray]:
    """Return each marker's posterior median position on the chain scale, and its best LOD."""
    positions, genotypes = sample_loci(group, FINE_STEP, MAX_OVERHANG)
    lods = _scan_in_chunks(population, markers, genotypes)
    best = lods.max(1)
    inside = (positions >= 0) & (positions <= group.layout.locus_order.positions[-1])
    cumulative = (10 ** (lods - best[:, None]) * np.where(inside, 1, 0.05)).cumsum(1)
    return positions[(cumulative < cumulative[:, -1:] / 2).sum(1)], best


def locate_on_own_framework(
    population: LikelihoodPopulation, markers: IntArray, job: Job
) -> FloatArray:
    """Return chain-scale positions of markers that are known to lie on one chromosome."""
    framework = build_framework(population, markers, job)
    rows = slice(None, None, len(framework.markers) // MAX_SEED_MARKERS + 1)
    positions = estimate_rough_positions(
        framework.lods[rows, rows], framework.information[rows], framework.suggested_threshold / 2
    )
    layout = order_group(population, framework.markers[rows], positions, job).layout
    return locate_in_group(population, markers, OrderedGroup(framework.markers[rows], layout))[0]


def compute_marker_threshold(group_count: int) -> float:
    return compute_lod_threshold(3 * group_count, FALSE_ASSIGNMENT_RATE)


def assign_markers(
    population: LikelihoodPopulation,
    markers: IntArray,
    groups: Sequence[OrderedGroup],
    thresholds: tuple[float, float],
    trusted: BoolArray,
    job: Job,
) -> Assignment:
    """`thresholds` are the LODs for a marker and for a join. `trusted` markers pass regardless."""
    scan = scan_groups(population, markers, groups, job)
    position, lod = np.full(len(markers), np.nan), scan.lod.copy()

    noisy_lod = np.zeros(len(markers))

    def locate_members(key: int) -> None:
        if len(rows := np.flatnonzero(scan.group == key)):
            position[rows], lod[rows] = locate_in_group(population, markers[rows], groups[key])
            genotypes = sample_loci(groups[key], COARSE_STEP / 2, 0)[1]
            noisy = LikelihoodModel(population.cross, MISFIT_ERROR_RATE).compute_call_scores(
                genotypes, 0
            )
            noisy_lod[rows] = _scan_in_chunks(population, markers[rows], noisy).max(1)

    job.map_blocks("Placing the markers", locate_members, range(len(groups)))
    is_linked = lod >= thresholds[0]
    ambiguous = is_linked & is_group_ambiguous(lod, scan.runner_up_lod, thresholds[1]) & ~trusted
    misfit = (noisy_lod > lod) & (noisy_lod >= thresholds[0]) & ~ambiguous & ~trusted
    group = np.where((is_linked & ~ambiguous & ~misfit) | trusted, scan.group, UNPLACED)
    return Assignment(group, position, lod, ambiguous, misfit)
