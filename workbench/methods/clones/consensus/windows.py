"""Search for the range of a consensus whose bands a lane contains, whatever else it holds."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import BoolArray, FloatArray
from workbench.methods.clones.noise.lanes import MATCH_RADIUS, compute_error_density


class ExpectedBands(NamedTuple):
    """Consensus bands in order of position."""

    value: FloatArray
    variance: FloatArray  # of the difference from a reading
    expected: FloatArray  # the probability that a clone that covers the band shows it


@kernel
def find_best_window(
    value: FloatArray, inverse_density: FloatArray, consensus: ExpectedBands
) -> tuple[int, int, float, BoolArray]:
    """Return the window's start and stop, its log ratio, and a mask of the bands it explains."""
    nearest = np.full(len(consensus.value), -1)
    first = last = window_start = 0
    best = running = 0.0
    for band in range(len(nearest)):
        weight, nearest[band] = _compute_match_weight(
            value, inverse_density, consensus.value[band], consensus.variance[band]
        )
        running += np.log1p(consensus.expected[band] * (weight / max(len(value), 1) - 1))
        if running <= 0:
            running, window_start = 0.0, band + 1
        elif running > best:
            best, first, last = running, window_start, band + 1
    explained = np.zeros(len(value), np.bool_)
    for band in range(first, last):
        if nearest[band] >= 0 and consensus.expected[band] > 0.3:
            explained[nearest[band]] = True
    return first, last, best, explained


@kernel
def _compute_match_weight(
    value: FloatArray, inverse_density: FloatArray, target: float, variance: float
) -> tuple[float, int]:
    low, high = 0, len(value)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if value[middle] < target - MATCH_RADIUS else (low, middle)
    total, best, nearest = 0.0, 0.0, -1
    while low < len(value) and value[low] <= target + MATCH_RADIUS:
        weight = compute_error_density(value[low] - target, variance) * inverse_density[low]
        if weight > best:
            best, nearest = weight, low
        total, low = total + weight, low + 1
    return total, nearest
