"""Lanes on another scale than the library's, as when files in two units are mixed.

Their bands cluster where no others lie, so they would appear to overlap each other.
"""

import numpy as np

from workbench.core.array_types import BoolArray, IntArray
from workbench.methods.clones.datasets import Fingerprints

OFF_SCALE = "off scale"
SAMPLE_LANES = 2000  # enough for the median of the lanes' ranges
MIN_BANDS = 12  # fewer bands can lie anywhere by chance
MIN_ONE_SIDED_BANDS = 18  # all on one side of the median in 1 of 100,000 normal lanes


def find_off_scale_lanes(library: Fingerprints) -> IntArray:
    """Return the lanes with most bands outside a typical lane's range, or all in one half of it."""
    tested = np.flatnonzero(library.band_counts >= MIN_BANDS)
    if not len(tested):
        return tested
    sample = tested[:: len(tested) // SAMPLE_LANES + 1].tolist()
    lanes = (np.sort(library.bands[library.get_lane_slice(clone)]) for clone in sample)
    low, middle, high = np.median([lane[[0, len(lane) // 2, -1]] for lane in lanes], axis=0)
    bounds = np.stack([library.offsets[tested], library.offsets[tested + 1]], axis=1).ravel()

    def count_per_lane(mask: BoolArray) -> IntArray:
        return np.add.reduceat(np.append(mask, False), bounds, dtype=np.int16)[::2]

    sizes, bands = library.band_counts[tested], library.bands
    one_sided = np.maximum(count_per_lane(bands < middle), count_per_lane(bands > middle)) == sizes
    beyond = 2 * count_per_lane((bands < low) | (bands > high)) > sizes
    return tested[beyond | (one_sided & (sizes >= MIN_ONE_SIDED_BANDS))]
