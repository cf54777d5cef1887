"""Linkage groups by BubbleCluster: build a sketch, link its points, and assign the markers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums, group_indices_by_key
from workbench.maps.model import UNPLACED
from workbench.methods.markers.genetics.crosses import to_chain_distance
from workbench.methods.markers.genetics.linkage import (
    compute_linkage_matrix,
    count_called_individuals,
    shrink_fractions,
)
from workbench.methods.markers.grouping.bubbles import (
    BUBBLE_RADIUS,
    NearestPoints,
    Sketch,
    build_sketch,
    find_nearest_points,
)
from workbench.methods.markers.grouping.chains import (
    PointChains,
    choose_false_join_budget,
    compute_lod_threshold,
    is_group_ambiguous,
    link_chains,
    list_possible_joins,
    suggest_lod,
)
from workbench.methods.markers.grouping.forest import raise_threshold
from workbench.methods.markers.ordering.tsp import find_shortest_path

FALSE_ASSIGNMENT_RATE = 0.002  # fraction of unlinked markers that may enter a group by chance
# A small group needs one marker pair that chance would give this rarely among all pairs.
FALSE_GROUPS, MAX_CHANCE_GROUP_SIZE = 0.01, 30
MIN_SEED_CALLS = 10  # a marker with fewer calls cannot define a bubble


class LinkageGrouping(NamedTuple):
    """Each marker's assignment, and the sketch and thresholds behind it."""

    group: IntArray
    position: FloatArray  # rough, on the chain scale
    phase_flipped: BoolArray
    ambiguous: BoolArray  # unplaced because it links to two groups
    nearest: NearestPoints  # among all the points of the sketch
    false_joins: float  # expected at the suggested threshold
    suggested_threshold: float
    threshold: float
    marker_threshold: float
    sketch: Sketch
    chains: PointChains


def find_groups(
    alleles: IntArray,
    usable: BoolArray,
    job: Job,
    threshold: float | None = None,
    forced: Sequence[tuple[int, int]] = (),
    chromosome_count: int | None = None,
) -> LinkageGrouping:
    """`forced` lists pairs of markers that must share a group."""
    call_counts = count_called_individuals(alleles)
    eligible = usable & (call_counts >= min(MIN_SEED_CALLS, call_counts[usable].max()))
    candidates = np.flatnonzero(eligible)
    candidates = candidates[np.argsort(-call_counts[candidates].astype(np.int16), kind="stable")]
    sketch = build_sketch(alleles, candidates, job)
    grouping = _assign_markers(alleles, sketch, job, threshold, forced, chromosome_count)
    if sketch.sizes.sum() < len(candidates):
        uncovered = (grouping.nearest.link.fraction > 3 * BUBBLE_RADIUS) | (
            grouping.group == UNPLACED
        )
        if (
            extended := _extend_sketch(alleles, sketch, candidates[uncovered[candidates]], job)
        ) is not None:
            grouping = _assign_markers(alleles, extended, job, threshold, forced, chromosome_count)
    group = np.where(usable, grouping.group, UNPLACED)
    min_lod = compute_lod_threshold(len(candidates) ** 2 / 2, FALSE_GROUPS)
    for markers in group_indices_by_key(group):
        if len(markers) <= MAX_CHANCE_GROUP_SIZE:
            lods = compute_linkage_matrix(alleles[markers], alleles[markers]).robust_lod
            if np.triu(lods, 1).max() < min(
                min_lod + grouping.threshold - grouping.suggested_threshold, min_lod
            ):
                group[markers] = UNPLACED
    return grouping._replace(group=_renumber_by_size(group))


def estimate_rough_positions(alleles: IntArray, job: Job) -> FloatArray:
    """Return chain-scale positions of markers that are known to lie on one chromosome."""
    points = build_sketch(
        alleles, np.argsort(-count_called_individuals(alleles), kind="stable"), job
    ).points
    distances = shrink_fractions(compute_linkage_matrix(points, points))
    path = find_shortest_path(distances)
    positions = compute_prefix_sums(to_chain_distance(distances[path[:-1], path[1:]]))
    return positions[find_nearest_points(alleles, points[path], np.zeros(len(path)), job).point]


def _extend_sketch(
    alleles: IntArray, sketch: Sketch, uncovered: IntArray, job: Job
) -> Sketch | None:
    """Return `sketch` plus the bubbles of regions that its sample missed, or None if there are
    none.
    """
    uncovered = uncovered[~np.isin(uncovered, sketch.seeds)]
    if len(uncovered) < 2:
        return None
    extra = build_sketch(alleles, uncovered, job)
    link = find_nearest_points(extra.points, sketch.points, np.zeros(len(sketch.points)), job).link
    is_new = (extra.sizes > 2) & (link.fraction > 2 * BUBBLE_RADIUS)
    if not is_new.any():
        return None
    return Sketch(
        *(
            np.concatenate([existing, added[is_new]])
            for existing, added in zip(sketch, extra, strict=True)
        )
    )


def _assign_markers(
    alleles: IntArray,
    sketch: Sketch,
    job: Job,
    threshold: float | None,
    forced: Sequence[tuple[int, int]],
    chromosome_count: int | None,
) -> LinkageGrouping:
    points, pairs = sketch.points, compute_linkage_matrix(sketch.points, sketch.points)
    false_joins = choose_false_join_budget(sketch, pairs)
    suggested = suggest_lod(pairs, false_joins)
    if threshold is None and chromosome_count:
        forest = list_possible_joins(sketch, pairs, false_joins, suggested)
        threshold = raise_threshold(forest, sketch.sizes, suggested, chromosome_count)
    threshold = suggested if threshold is None else threshold
    forced_points = [
        tuple(compute_linkage_matrix(alleles[list(pair)], points).lod.argmax(1).tolist())
        for pair in forced
    ]
    chains = link_chains(sketch, pairs, false_joins, threshold, forced_points)
    chained = np.flatnonzero(chains.group >= 0) if chains.group.max() >= 0 else np.arange(1)
    nearest = find_nearest_points(alleles, points[chained], chains.group[chained], job)
    nearest = nearest._replace(point=chained[nearest.point])
    marker_threshold = max(
        compute_lod_threshold(len(chained), FALSE_ASSIGNMENT_RATE) + threshold - suggested, 1.0
    )
    lod, runner_up = nearest.link.robust_lod, nearest.runner_up_lod
    ambiguous = (lod >= marker_threshold) & is_group_ambiguous(lod, runner_up, threshold)
    return LinkageGrouping(
        group=np.where(
            (lod >= marker_threshold) & ~ambiguous, chains.group[nearest.point], UNPLACED
        ),
        position=chains.position[nearest.point],
        phase_flipped=nearest.link.phase_flipped ^ chains.phase_flipped[nearest.point],
        ambiguous=ambiguous,
        nearest=nearest,
        false_joins=false_joins,
        suggested_threshold=suggested,
        threshold=threshold,
        marker_threshold=marker_threshold,
        sketch=sketch,
        chains=chains,
    )


def _renumber_by_size(group: IntArray) -> IntArray:
    """Number the groups largest first. A single marker becomes unplaced."""
    sizes = np.bincount(group[group != UNPLACED])
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]
    new_ids = np.full(len(sizes) + 1, UNPLACED)
    new_ids[order] = np.arange(len(order))
    return new_ids[group]
