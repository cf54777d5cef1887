"""A library's lanes after correction for the noise model."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import raise_if_cancelled, split_range
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.library.end_positions import EndPositions
from workbench.methods.clones.library.merging import index_hits
from workbench.methods.clones.noise.lanes import MATCH_RADIUS, Lanes, create_lanes
from workbench.methods.clones.noise.model import CloneNoiseModel

MARKER_SPACING = 16  # band SDs between marker pseudo-bands; further than any match reaches
VECTOR_RADIUS = 0.75 * MATCH_RADIUS  # band SDs; a band this near is taken for the vector's
LANES_PER_BLOCK = 2000  # between cancellation checks


class NormalizedGel:
    """A library without vector bands and lane shifts. Marker hits are pseudo-bands past its end."""

    def __init__(self, library: Fingerprints, noise: CloneNoiseModel) -> None:
        self.library = library
        self.noise = noise
        self.first_marker = float(noise.axis.units[-1] + 4 * MARKER_SPACING)
        self.hits = index_hits(library)
        self.end_positions = EndPositions(library)
        markers = self.first_marker + MARKER_SPACING * (self.hits.marker + 1)
        capacity, hits = len(library.bands) + len(markers), (self.hits.offsets, markers)
        out = _CleanedLanes(
            np.zeros(len(library) + 1, np.int64),
            np.empty(capacity, np.float32),
            np.empty(capacity, np.int64),
            np.zeros(len(library.bands), bool),
        )
        shifts = noise.shifts if len(noise.shifts) else np.zeros(len(library))
        corrections = shifts.astype(np.float32), noise.vectors.astype(np.float32)
        corrections[0][noise.off_scale] = np.nan
        for start, stop in split_range(len(library), LANES_PER_BLOCK):
            raise_if_cancelled()
            bands = slice(library.offsets[start], library.offsets[stop])
            value = noise.axis.to_units(
                noise.axis.concatenate_channels(library.bands[bands], library.channels[bands])
            )
            for warp in noise.warps:
                is_warped = np.isin(np.arange(start, stop), warp.lanes)
                is_warped = is_warped.repeat(np.diff(library.offsets[start : stop + 1]))
                value[is_warped] = warp.apply_to(value[is_warped])
            _clean_lanes((start, stop), library.offsets, value, corrections, hits, out)
        self.is_vector = out.is_vector
        self.source = out.source[: out.offsets[-1]]
        self.band_counts = np.diff(out.offsets) - np.diff(self.hits.offsets)
        self.lanes: Lanes = create_lanes(out.offsets, out.value[: out.offsets[-1]])


class _CleanedLanes(NamedTuple):
    offsets: IntArray
    value: FloatArray
    source: IntArray  # each band's index in the library; -1 for a hit
    is_vector: BoolArray  # per band of the library


@kernel
def _clean_lanes(
    lanes: tuple[int, int],
    offsets: IntArray,
    values: FloatArray,
    corrections: tuple[FloatArray, FloatArray],
    hits: tuple[IntArray, FloatArray],
    out: _CleanedLanes,
) -> None:
    """Correct the range `lanes`, whose bands are `values`. A shift of NaN empties a lane."""
    (shifts, vectors), (hit_offsets, markers) = corrections, hits
    for lane in range(*lanes):
        first, last, out_index = offsets[lane], offsets[lane + 1], out.offsets[lane]
        value = values[first - offsets[lanes[0]] : last - offsets[lanes[0]]]
        for band in range(len(value)):
            value[band] -= shifts[lane]
        _mark_vectors(value, vectors, out.is_vector[first:last])
        for band in range(first, first if np.isnan(shifts[lane]) else last):
            out.value[out_index], out.source[out_index] = value[band - first], band
            out_index += not out.is_vector[band]
        for hit in range(hit_offsets[lane], hit_offsets[lane + 1]):
            out.value[out_index], out.source[out_index] = markers[hit], -1
            out_index += 1
        out.offsets[lane + 1] = out_index


@kernel
def _mark_vectors(value: FloatArray, vectors: FloatArray, is_vector: BoolArray) -> None:
    """Mark the lane's nearest band to each vector band, if it is within VECTOR_RADIUS."""
    for vector in vectors:
        nearest, min_distance = -1, VECTOR_RADIUS
        for band in range(len(value)):
            if abs(value[band] - vector) < min_distance and not is_vector[band]:
                nearest, min_distance = band, abs(value[band] - vector)
        if nearest >= 0:
            is_vector[nearest] = True
