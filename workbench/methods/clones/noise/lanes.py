"""Fingerprints as the kernels take them: on one axis whose unit is the SD of a band's reading."""

from typing import Any, NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import gather_ragged

PAIR_VARIANCE = 2.0  # of the difference between two readings of one band
MATCH_RADIUS_SDS = 4.0  # SDs of that difference; bands further apart never match
MATCH_RADIUS = MATCH_RADIUS_SDS * PAIR_VARIANCE**0.5
COMIGRATION_RADIUS = 2.0  # band SDs; closer bands of one lane may run as one
STEPS_PER_SD = 4  # resolution of the band-density table
# The density's prior: a moving average over this many band SDs, weighted as this many lanes.
SMOOTHING_RADIUS, PRIOR_LANE_COUNT = 60, 30


class Lanes(NamedTuple):
    """Lane i has value[offsets[i]:offsets[i + 1]], ascending."""

    offsets: IntArray
    value: FloatArray  # float32, at least MATCH_RADIUS
    inverse_density: FloatArray  # float32: 1 / the density of all bands at that value

    @property
    def sizes(self) -> IntArray:
        return np.diff(self.offsets)

    def select_lanes(self, lanes: IntArray) -> "Lanes":
        offsets, bands = gather_ragged(self.offsets, lanes)
        return Lanes(offsets, self.value[bands], self.inverse_density[bands])

    def append_lanes(self, other: "Lanes") -> "Lanes":
        offsets = np.append(self.offsets, other.offsets[1:] + self.offsets[-1])
        return Lanes(
            offsets,
            np.append(self.value, other.value),
            np.append(self.inverse_density, other.inverse_density),
        )


@kernel
def compute_error_density(difference: Any, variance: float) -> Any:
    """Return the density of Student's t with 7 degrees of freedom; real gels have long tails."""
    base = 1 + difference * difference / (5 * variance)
    return 0.4555 / (np.sqrt(variance) * (base * base) * (base * base))


def compute_band_density(value: FloatArray, lane_count: int) -> FloatArray:
    """Return the density of bands as read in another lane, at STEPS_PER_SD steps per unit.

    Smoothing with the error distribution gives random matches a mean weight of 1, also on exact
    data. Among few lanes a band is common because they overlap, so the prior then weighs more.
    """
    counts = _count_by_step(value) / max(len(value), 1)
    radius, smoothing_radius = int(MATCH_RADIUS * STEPS_PER_SD), SMOOTHING_RADIUS * STEPS_PER_SD
    error = compute_error_density(np.arange(-radius, radius + 1) / STEPS_PER_SD, PAIR_VARIANCE)
    fine = np.convolve(counts, error)[radius:]
    total, steps = np.cumsum(fine), np.arange(len(fine))
    broad = (
        (
            total.take(steps + smoothing_radius, mode="clip")
            - total.take(steps - smoothing_radius, mode="clip")
        )
        / smoothing_radius
        / 2
    )
    return fine + (broad - fine) * PRIOR_LANE_COUNT / (PRIOR_LANE_COUNT + lane_count)


def create_lanes(offsets: IntArray, value: FloatArray) -> Lanes:
    value = value.astype(np.float32, copy=False)
    density = compute_band_density(value, len(offsets) - 1)
    floor = compute_error_density(0.0, PAIR_VARIANCE) / max(len(value), 1) / PRIOR_LANE_COUNT
    inverse_density = (1 / np.maximum(density, floor)).astype(np.float32)
    return Lanes(offsets, value, _look_up_values(inverse_density, value))


@kernel
def _to_step(value: float) -> int:
    return max(int(value * np.float32(STEPS_PER_SD) + np.float32(0.5)), 0)


@kernel
def _count_by_step(value: FloatArray) -> IntArray:
    counts = np.zeros(_to_step(value.max()) + 1 if len(value) else 1, np.int64)
    for band_value in value:
        counts[_to_step(band_value)] += 1
    return counts


@kernel
def _look_up_values(table: FloatArray, value: FloatArray) -> FloatArray:
    result = np.empty(len(value), np.float32)
    for band, band_value in enumerate(value):
        result[band] = table[min(_to_step(band_value), len(table) - 1)]
    return result


def estimate_comigration(lanes: Lanes) -> float:
    """Return the fraction of close bands that run as one, from their deficit within lanes."""
    sample = lanes.select_lanes(np.arange(0, len(lanes.sizes), len(lanes.sizes) // 2000 + 1))
    stride = float(sample.value.max(initial=0)) + 2 * COMIGRATION_RADIUS
    key = sample.value + stride * np.repeat(np.arange(len(sample.sizes)), sample.sizes)
    same_lane, next_lane = (
        np.ptp(
            np.searchsorted(key, [query - COMIGRATION_RADIUS, query + COMIGRATION_RADIUS]), axis=0
        ).sum()
        for query in (key, key + stride)
    )
    return float(np.clip(1 - (same_lane - len(key) + 10) / (next_lane + 10), 0, 0.98))
