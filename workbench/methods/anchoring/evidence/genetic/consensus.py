"""One scale for the linkage groups of a chromosome, and the resolution of each group on it."""

import dataclasses

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.column_table import ColumnTable
from workbench.methods.anchoring.model.statistics import (
    compute_group_means,
    compute_group_medians,
    estimate_direction,
    fit_monotone_curve,
    iter_groups,
)

RADIUS_KNOTS = 25  # positions of a group at which its radius is estimated
NEIGHBOURHOOD_CM, MIN_NEIGHBOURHOOD_WINDOWS = 2.0, 11  # around a knot


@dataclasses.dataclass(frozen=True, eq=False)
class WindowPositions(ColumnTable):
    """Where each map puts short contig windows: one entry for each window and map."""

    window: IntArray
    group: IntArray
    cm: FloatArray


def compute_consensus_loci(
    groups: IntArray, group: IntArray, cm: FloatArray, windows: WindowPositions, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each marker's locus and its radius.

    The groups are added one by one, warping each and the current consensus to their weighted mean.
    """
    windows = windows.select_rows(np.isin(windows.group, groups))
    weights = weights.copy()
    for index, rows in iter_groups(group):  # a map with little recombination would flatten the rest
        weights[index] *= (1 + np.ptp(np.quantile(cm[rows], [0.1, 0.9]))) ** 2
    group, locus = np.append(group, windows.group), np.append(cm, windows.cm)
    window_locus = locus[len(cm) :]
    merged = [groups[0]]
    window_count = windows.window.max(initial=0) + 1
    while len(merged) < len(groups):
        is_merged = np.isin(windows.group, merged)
        consensus = compute_group_means(
            windows.window, window_locus, weights[windows.group] * is_merged, window_count
        )
        usable = ~is_merged & np.isfinite(consensus[windows.window])
        new = np.bincount(windows.group[usable]).argmax()
        usable &= windows.group == new
        old = consensus[windows.window[usable]]
        locus[group == new] *= estimate_direction(window_locus[usable], old)
        new_knots, old_knots = fit_monotone_curve(window_locus[usable], old)
        fraction = weights[new] / weights[[*merged, new]].sum()
        for mask, knots in ((group == new, new_knots), (np.isin(group, merged), old_knots)):
            shifts = fraction * new_knots + (1 - fraction) * old_knots - knots
            locus[mask] += np.interp(locus[mask], knots, shifts)
        merged.append(new)
    radius = np.zeros(len(cm))
    for index, rows in iter_groups(group[: len(cm)]):
        radius[rows] = _estimate_radii(windows, window_locus, index, cm[rows])
    return locus[: len(cm)], radius


def _estimate_radii(
    windows: WindowPositions, window_locus: FloatArray, group: int, cm: FloatArray
) -> FloatArray:
    """Return how far from each `cm` of `group` the other maps put the same windows.

    The distance is attributed to the map that changes less there. So a male map's region without
    recombination has a wide radius, and the female map beside it a narrow one.
    """
    is_own = windows.group == group
    other_windows, entry = np.unique(windows.window[~is_own], return_inverse=True)
    medians = np.full(windows.window.max(initial=0) + 1, np.nan)
    medians[other_windows] = compute_group_medians(entry, window_locus[~is_own])
    others = medians[windows.window]
    shared = np.flatnonzero(is_own & np.isfinite(others))
    if len(shared) < MIN_NEIGHBOURHOOD_WINDOWS:
        return np.zeros(len(cm))
    knots, radii = np.unique(np.quantile(windows.cm[shared], np.linspace(0, 1, RADIUS_KNOTS))), []
    for knot in knots:
        distance = np.abs(windows.cm[shared] - knot)
        limit = np.partition(distance, MIN_NEIGHBOURHOOD_WINDOWS - 1)[MIN_NEIGHBOURHOOD_WINDOWS - 1]
        near = shared[distance <= max(limit, NEIGHBOURHOOD_CM)]
        own_spread, other_spread = np.subtract(
            *np.quantile([window_locus[near], others[near]], [0.8, 0.2], axis=1)
        )
        residual = np.quantile(np.abs(window_locus[near] - others[near]), 0.8)
        radii.append(2 * residual * other_spread / max(own_spread + other_spread, 1e-9))
    return np.interp(cm, knots, radii)
