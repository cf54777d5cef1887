"""Segmentation of a sequence of markers into runs, each from one locus, and outliers.

The same search serves for markers along a contig, markers along a scaffold, and clone hits.
"""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.anchoring.model.links import MARKER_LOG_ODDS, EvidenceLinks, PlacedMarkers
from workbench.methods.anchoring.model.statistics import iter_groups

OUTLIER = -1
CONTIG_BREAK_COST = 5.5  # -ln of the probability of a false join between two markers
MAP_BREAK_COST = 12.0  # the same for a join that a physical map supports
PROHIBITIVE_BREAK_COST = 1e12
MAX_CONSECUTIVE_OUTLIERS = 40  # bounds the search
TOLERANCE_CM = 8.0  # by which two markers of one locus may differ
TOLERANCE_SD = 5.0  # map SDs, added to `TOLERANCE_CM`
MAX_RELATIVE_RATE = 10.0  # times the mean cM per bp; allows for recombination hot spots
MAX_MARKER_GAP_CM = 3.0  # a longer interval without markers counts as this long


class RunPoints(NamedTuple):
    """Sorted by owner and x. Two agree if their loci differ by at most both radii, plus
    tolerance + slope * dx.
    """

    owner: IntArray
    x: FloatArray
    group: IntArray
    locus: FloatArray
    gain: FloatArray
    radius: FloatArray


def find_runs(points: RunPoints, tolerance: float, slope: float, break_cost: float) -> IntArray:
    """Return the run index of each point, ascending from 0, or OUTLIER."""
    # Fixed dtypes and contiguous copies, so that the kernel is compiled once.
    typed = RunPoints(
        np.array(points.owner, np.int64),
        np.array(points.x, np.float64),
        np.array(points.group, np.int64),
        np.array(points.locus, np.float64),
        np.array(points.gain, np.float64),
        np.array(points.radius, np.float64),
    )
    predecessor, starts_run, totals = _score_chains(
        typed, float(tolerance), float(slope), float(break_cost)
    )
    kept = _trace_chains(typed.owner, predecessor, totals)
    return np.where(kept, np.cumsum(kept & starts_run) - 1, OUTLIER)


@kernel
def _score_chains(
    points: RunPoints, tolerance: float, slope: float, break_cost: float
) -> tuple[IntArray, BoolArray, FloatArray]:
    """Return the predecessor, run start flag and total gain of the best chain to each point."""
    owner, x, group, locus, gain, radius = points
    predecessor = np.empty_like(owner)
    starts_run = np.empty(len(x), np.bool_)
    totals = np.empty_like(x)
    first = best_end = 0
    for point in range(len(x)):
        if owner[point] != owner[first]:
            first = best_end = point
        best, predecessor[point], starts_run[point] = 0.0, -1, True
        if best_end < point and totals[best_end] > break_cost:
            best, predecessor[point] = totals[best_end] - break_cost, best_end
        for candidate in range(max(first, point - MAX_CONSECUTIVE_OUTLIERS), point):
            distance = abs(locus[point] - locus[candidate]) - radius[point] - radius[candidate]
            near = distance <= tolerance + slope * (x[point] - x[candidate])
            if near and group[candidate] == group[point] and totals[candidate] >= best:
                best, predecessor[point], starts_run[point] = totals[candidate], candidate, False
        totals[point] = best + gain[point]
        if totals[point] > totals[best_end]:
            best_end = point
    return predecessor, starts_run, totals


@kernel
def _trace_chains(owner: IntArray, predecessor: IntArray, totals: FloatArray) -> BoolArray:
    kept, best_end = np.zeros(len(owner), np.bool_), 0
    for point in range(len(owner)):
        if totals[point] > totals[best_end]:
            best_end = point
        if point + 1 == len(owner) or owner[point + 1] != owner[point]:
            while best_end >= 0:
                kept[best_end], best_end = True, predecessor[best_end]
            best_end = point + 1
    return kept


class RunTransitions(NamedTuple):
    """Transitions from one run to the next within an owner."""

    left: IntArray  # the last point of the earlier run
    right: IntArray  # the first point of the later run
    gain: FloatArray  # of the weaker run


def find_transitions(points: RunPoints, runs: IntArray) -> RunTransitions:
    kept = np.flatnonzero(runs != OUTLIER)
    boundary = np.flatnonzero((np.diff(runs[kept]) > 0) & (np.diff(points.owner[kept]) == 0))
    gains = np.bincount(runs[kept], points.gain[kept])
    left = kept[boundary]
    right = kept[boundary + 1]
    return RunTransitions(left, right, np.minimum(gains[runs[left]], gains[runs[right]]))


class MarkerSegmenter:
    """Segments markers into runs, with tolerances estimated from the genetic maps."""

    def __init__(self, links: EvidenceLinks) -> None:
        markers = links.markers
        self.links = links
        self.locus = np.zeros(len(markers))
        total = 0.0
        for _, indices in iter_groups(markers.chromosome):
            indices = indices[np.argsort(markers.locus[indices])]
            self.locus[indices[1:]] = np.cumsum(
                np.diff(markers.locus[indices]).clip(max=MAX_MARKER_GAP_CM)
            )
            total += self.locus[indices[-1]]
        weights = links.weights[markers.group]
        self.gain = MARKER_LOG_ODDS * markers.weight * weights / weights.max(initial=1e-9)
        self.tolerance = TOLERANCE_CM + TOLERANCE_SD * links.errors[markers.group].max(initial=0)
        self.slope = MAX_RELATIVE_RATE * total / links.lengths.sum()

    def to_points(self, placed: PlacedMarkers, owners: IntArray) -> tuple[PlacedMarkers, RunPoints]:
        """Return the markers and their points, sorted alike. `owners` has one for each row."""
        placed = placed.select_rows(np.lexsort((placed.position, owners[placed.row])))
        locus, gain = self.locus[placed.hit_index], self.gain[placed.hit_index]
        return placed, RunPoints(
            owners[placed.row],
            placed.position,
            placed.markers.chromosome,
            locus,
            gain,
            placed.markers.locus_radius,
        )

    def find_transitions(
        self, placed: PlacedMarkers, owners: IntArray, break_cost: float
    ) -> tuple[PlacedMarkers, RunTransitions]:
        placed, points = self.to_points(placed, owners)
        return placed, find_transitions(
            points, find_runs(points, self.tolerance, self.slope, break_cost)
        )

    def select_majority(self, placed: PlacedMarkers, owners: IntArray) -> PlacedMarkers:
        """Return the markers of each owner's best run, unless another run is as good."""
        placed, points = self.to_points(placed, owners)
        best = find_runs(points, self.tolerance, self.slope, PROHIBITIVE_BREAK_COST) != OUTLIER
        rest = RunPoints(*(column[~best] for column in points))
        second = find_runs(rest, self.tolerance, self.slope, PROHIBITIVE_BREAK_COST) != OUTLIER
        owner_count = owners.max(initial=0) + 1
        margin = np.bincount(points.owner, points.gain * best, owner_count) - np.bincount(
            rest.owner, rest.gain * second, owner_count
        )
        return placed.select_rows(best & (margin[points.owner] > 1e-6))
