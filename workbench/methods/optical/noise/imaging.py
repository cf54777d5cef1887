"""The generative noise model: extract regions of true maps and simulate their imaging."""

import numpy as np
from numpy.random import Generator

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import compute_offsets, concatenate_ranges
from workbench.core.datasets import to_text_array
from workbench.methods.optical.datasets import (
    Molecules,
    SiteMaps,
    compute_fragment_sizes,
    convert_fragments_to_sites,
)
from workbench.methods.optical.noise.model import OpticalNoiseModel

MIN_FRAGMENT_KB = 0.05  # keeps sizes positive after the sizing error is added


def _create_molecules(offsets: IntArray, positions: FloatArray, lengths: FloatArray) -> Molecules:
    names = to_text_array(np.arange(1, len(lengths) + 1))
    return Molecules(
        name="molecules", names=names, offsets=offsets, positions=positions, lengths=lengths
    )


def extract_regions(
    maps: SiteMaps, map_index: IntArray, start: FloatArray, size: FloatArray
) -> Molecules:
    """Return noise-free molecules for regions that lie entirely within their maps."""
    origins = maps.origins
    axis_positions = maps.positions + origins[maps.map_indices]
    axis_start = origins[map_index] + start
    first = np.searchsorted(axis_positions, axis_start)
    stop = np.searchsorted(axis_positions, axis_start + size)
    positions = axis_positions[concatenate_ranges(first, stop - first)] - np.repeat(
        axis_start, stop - first
    )
    return _create_molecules(compute_offsets(stop - first), positions, size.astype(np.float64))


def reverse_maps(maps: SiteMaps, mask: BoolArray) -> Molecules:
    """Return `maps` with those selected by `mask` reversed."""
    map_index, site = maps.map_indices, np.arange(len(maps.positions))
    mirror_index = maps.offsets[map_index] + maps.offsets[map_index + 1] - 1 - site
    reversed_positions = maps.lengths[map_index] - maps.positions[mirror_index]
    return _create_molecules(
        maps.offsets, np.where(mask[map_index], reversed_positions, maps.positions), maps.lengths
    )


def simulate_imaging(
    maps: SiteMaps, noise: OpticalNoiseModel, rng: Generator, half_lost_kb: float = 0
) -> Molecules:
    """Apply `noise` to `maps`. Desorption loses a fragment of `half_lost_kb` half of the time."""
    observed = _simulate_detection(maps, noise, rng)
    kb = compute_fragment_sizes(observed) / 1000
    map_index = np.repeat(np.arange(len(maps)), observed.site_counts + 1)
    if half_lost_kb:
        is_kept = rng.random(len(kb)) >= 0.5 ** (kb / half_lost_kb)
        is_kept |= np.bincount(map_index, is_kept)[map_index] == 0
        kb, map_index = kb[is_kept], map_index[is_kept]
    kb = np.maximum(kb + rng.normal(0, np.sqrt(noise.compute_variance(kb))), MIN_FRAGMENT_KB)
    stretch = noise.scale * rng.normal(1, noise.stretch_sd, len(maps)).clip(0.2)
    return _create_molecules(
        **convert_fragments_to_sites(1000 * kb * stretch[map_index], np.bincount(map_index))
    )


def _simulate_detection(maps: SiteMaps, noise: OpticalNoiseModel, rng: Generator) -> Molecules:
    """Drop undetected sites, add false ones and merge those below the resolution."""
    origins, is_detected = maps.origins, rng.random(len(maps.positions)) < noise.detected
    false_site_maps = np.repeat(
        np.arange(len(maps)), rng.poisson(noise.false_per_100kb * maps.lengths / 1e5)
    )
    map_index = np.concatenate([maps.map_indices[is_detected], false_site_maps])
    positions = np.concatenate(
        [maps.positions[is_detected], rng.uniform(0, maps.lengths[false_site_maps])]
    )
    order = np.argsort(positions + origins[map_index], kind="stable")
    map_index, positions = map_index[order], positions[order]
    distance_kb = np.diff(positions, prepend=0).clip(0) / 1000
    is_first = (rng.random(len(distance_kb)) >= noise.compute_merge_probability(distance_kb)) | (
        np.diff(map_index, prepend=-1) != 0
    )
    merged_index = np.cumsum(is_first) - 1
    counts = np.bincount(map_index[is_first], minlength=len(maps))
    centres = np.bincount(merged_index, positions) / np.bincount(merged_index)
    return _create_molecules(compute_offsets(counts), centres, maps.lengths)
