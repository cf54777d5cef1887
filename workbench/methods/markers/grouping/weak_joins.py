"""Find the gaps of finished groups at which the evidence does not support a join."""

from collections.abc import Mapping

import numpy as np

from workbench.core.array_types import BoolArray
from workbench.methods.markers.ordering.layouts import OrderedGroup

MIN_GAP_LOD = 1.5  # multipoint; below it the two sides count as unlinked
# Selection and related lines associate unlinked loci with up to this multiple of the threshold.
STRUCTURAL_LOD_FACTOR = 1.6
MAX_WEAK_GAP_FRACTION = 0.01  # in a map with fewer such weak gaps, each is an anomaly
MIN_CHROMOSOME_LENGTH, MIN_GROUP_COUNT = 0.65, 5  # relative to the median of this many groups


def find_unsupported_gaps(
    groups: Mapping[int, OrderedGroup], threshold: float
) -> dict[int, BoolArray]:
    """Flag unlinked gaps and, in a dense map, weak ones between two whole chromosomes' lengths."""
    layouts = {key: group.layout for key, group in groups.items()}
    flags = {key: layout.gap_support.lod < MIN_GAP_LOD for key, layout in layouts.items()}
    weak = {
        key: layout.gap_support.lod < STRUCTURAL_LOD_FACTOR * threshold
        for key, layout in layouts.items()
    }
    if (
        len(groups) < MIN_GROUP_COUNT
        or np.concatenate(list(weak.values())).mean() > MAX_WEAK_GAP_FRACTION
    ):
        return flags
    typical_length = np.median([layout.locus_order.gaps.sum() for layout in layouts.values()])
    for key, layout in layouts.items():
        positions = layout.locus_order.positions
        shorter_side = np.minimum(positions[:-1], positions[-1] - positions[1:])
        flags[key] |= weak[key] & (shorter_side > MIN_CHROMOSOME_LENGTH * typical_length)
    return flags
