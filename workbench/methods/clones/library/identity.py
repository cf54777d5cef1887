"""Test whether equal clone names denote the same clones. Well names recur in every library."""

from typing import Protocol

import numpy as np

from workbench.core.array_types import (
    FloatArray,
    IntArray,
    TextArray,
)
from workbench.core.arrays import sample_shared_indices

MAX_SAMPLE_SIZE = 200  # clones
MAX_DISTANCE_RATIO = 0.5  # to the control; about 1 for unrelated clones, 0 for a copy
MIN_COUNT_CORRELATION = 0.8  # of band counts; about 0 for unrelated libraries
MIN_CORRELATION_SAMPLE_SIZE = 30  # clones; with fewer, that correlation can arise by chance


class _BandedClones(Protocol):
    """The part of `Fingerprints` that is compared; that class imports this module."""

    @property
    def names(self) -> TextArray: ...
    @property
    def bands(self) -> FloatArray: ...
    @property
    def channels(self) -> IntArray: ...
    @property
    def band_counts(self) -> IntArray: ...
    def get_lane_slice(self, clone: int) -> slice: ...


def have_matching_bands(current: _BandedClones, earlier: _BandedClones) -> bool:
    """Return whether clones of equal name are more alike than clones of different names."""
    sample = np.array(sample_shared_indices(current.names, earlier.names, MAX_SAMPLE_SIZE))
    counts = np.array([current.band_counts[sample[0]], earlier.band_counts[sample[1]]])
    has_bands = counts.all(axis=0)
    (indices, earlier_indices), counts = sample[:, has_bands], counts[:, has_bands]
    if not len(indices):
        return False
    distance, control_distance = (
        np.median(
            [
                _compute_band_distance(current, index, earlier, earlier_index)
                for index, earlier_index in zip(indices, partners, strict=True)
            ]
        )
        for partners in (earlier_indices, np.roll(earlier_indices, len(indices) // 2))
    )
    if distance <= MAX_DISTANCE_RATIO * control_distance and np.isfinite(distance):
        return True
    # One library in two units, such as migration and size, still agrees in its band counts.
    if len(indices) < MIN_CORRELATION_SAMPLE_SIZE or not counts.std(axis=1).all():
        return False
    ranks = [np.searchsorted(np.sort(row), row) for row in counts]
    return bool(np.min(np.corrcoef(ranks)) > MIN_COUNT_CORRELATION)


def _compute_band_distance(
    current: _BandedClones, index: int, earlier: _BandedClones, earlier_index: int
) -> float:
    """Return the median distance from a band to the other clone's nearest one in its channel."""
    lane, earlier_lane = current.get_lane_slice(index), earlier.get_lane_slice(earlier_index)
    distances = np.abs(current.bands[lane, None] - earlier.bands[earlier_lane])
    distances[current.channels[lane, None] != earlier.channels[earlier_lane]] = np.inf
    return float(np.median(distances.min(axis=1)))
