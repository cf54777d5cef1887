"""Heuristic shortest open path through points: nearest neighbour, then 2-opt and Or-opt moves."""

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray

START_COUNT = 8  # initial paths tried, since each ends in a local optimum
MAX_MOVED_POINTS = 3  # the usual Or-opt segment limit
MIN_GAIN = 1e-6  # path length; keeps rounding errors from causing an endless loop


def find_shortest_path(distances: FloatArray) -> IntArray:
    """Return the best of START_COUNT improved nearest-neighbour paths."""
    starts = np.unique(np.linspace(0, len(distances) - 1, START_COUNT).astype(int))
    paths = [optimize_path(distances, _build_greedy_path(distances, start)) for start in starts]
    return min(paths, key=lambda path: distances[path[:-1], path[1:]].sum())


def _build_greedy_path(distances: FloatArray, start: int) -> IntArray:
    path, visited_penalty = [start], np.zeros(len(distances))
    for _ in range(len(distances) - 1):
        visited_penalty[path[-1]] = np.inf
        path.append(int((distances[path[-1]] + visited_penalty).argmin()))
    return np.array(path)


def optimize_path(distances: FloatArray, path: IntArray) -> IntArray:
    """Return `path` at a local optimum. Both ends attach to a dummy point at distance 0."""
    count = len(path)
    padded = np.zeros((count + 1, count + 1))
    padded[:count, :count] = distances
    tour = np.concatenate([[count], path, [count]]).astype(np.int64)
    while _apply_two_opt(padded, tour) or _apply_or_opt(padded, tour):
        pass
    return tour[1:-1]


@kernel
def _reverse_segment(tour: IntArray, first: int, last: int) -> None:
    for step in range((last - first + 1) // 2):
        tour[first + step], tour[last - step] = tour[last - step], tour[first + step]


@kernel
def _apply_two_opt(distances: FloatArray, tour: IntArray) -> bool:
    changed = False
    for first in range(1, len(tour) - 2):
        for last in range(first + 1, len(tour) - 1):
            before, head, tail, after = tour[first - 1], tour[first], tour[last], tour[last + 1]
            current_cost = distances[before, head] + distances[tail, after]
            if distances[before, tail] + distances[head, after] < current_cost - MIN_GAIN:
                _reverse_segment(tour, first, last)
                changed = True
    return changed


@kernel
def _apply_or_opt(distances: FloatArray, tour: IntArray) -> bool:
    changed = False
    for first in range(1, len(tour) - 1):
        for last in range(first, min(first + MAX_MOVED_POINTS, len(tour) - 1)):
            slot = _find_better_slot(distances, tour, first, last)
            if slot < 0:
                continue
            low, cut, high = (first, last, slot) if slot > last else (slot + 1, first - 1, last)
            _reverse_segment(tour, low, cut)
            _reverse_segment(tour, cut + 1, high)
            _reverse_segment(tour, low, high)
            changed = True
    return changed


@kernel
def _find_better_slot(distances: FloatArray, tour: IntArray, first: int, last: int) -> int:
    """Return the index after which tour[first : last + 1] shortens the tour most, or -1."""
    before, head, tail, after = tour[first - 1], tour[first], tour[last], tour[last + 1]
    min_cost = distances[before, head] + distances[tail, after] - distances[before, after]
    best = -1
    for slot in range(len(tour) - 1):
        left, right = tour[slot], tour[slot + 1]
        cost = distances[head, left] + distances[tail, right] - distances[left, right]
        if cost < min_cost - MIN_GAIN and not first - 1 <= slot <= last:
            min_cost, best = cost, slot
    return best
