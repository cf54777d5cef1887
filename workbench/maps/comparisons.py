"""Comparison of two maps of the same items, each concatenated along one axis."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.arrays import are_anticorrelated, group_indices_by_key
from workbench.core.datasets import to_text_array
from workbench.maps.model import UNPLACED, Map


class MapAxis(NamedTuple):
    map: Map
    rows: IntArray  # of the items that both maps place
    position: FloatArray  # of each row along the axis
    names: TextArray  # of the groups, in their order along the axis
    boundaries: FloatArray  # between the groups; one more than `names`


def compare_maps(map: Map, other_map: Map, group: int | None = None) -> tuple[MapAxis, MapAxis]:
    """Return the axes of both maps, with the groups of `other_map` ordered and flipped to match.

    With `group`, only the items of that group of `map` are compared.
    """
    rows, other_rows = _find_shared_rows(map, other_map)
    if group is not None:
        in_group = map.placements.group[rows] == group
        rows, other_rows = rows[in_group], other_rows[in_group]
    first_axis = _build_axis(map, rows)
    return first_axis, _build_axis(other_map, other_rows, first_axis.position)


def _find_shared_rows(map: Map, other_map: Map) -> tuple[IntArray, IntArray]:
    index = other_map.item_index
    other_items = np.array([index.get(name, -1) for name in map.items.tolist()], np.int64)
    rows = map.best_rows[other_items >= 0]
    other_rows = other_map.best_rows[other_items[other_items >= 0]]
    placed = (map.placements.group[rows] != UNPLACED) & (
        other_map.placements.group[other_rows] != UNPLACED
    )
    return rows[placed], other_rows[placed]


def _build_axis(map: Map, rows: IntArray, reference_positions: FloatArray | None = None) -> MapAxis:
    groups, position = map.placements.group[rows], map.placements.middle[rows]
    members = group_indices_by_key(groups)
    if reference_positions is not None:
        members.sort(key=lambda indices: float(np.median(reference_positions[indices])))
    names, boundaries = [], [0.0]
    for indices in members:
        key = int(groups[indices[0]])
        (left, right), group_positions = map.get_extent(key), position[indices]
        flipped = reference_positions is not None and are_anticorrelated(
            group_positions, reference_positions[indices]
        )
        position[indices] = boundaries[-1] + (
            right - group_positions if flipped else group_positions - left
        )
        names.append(map.groups[key].name + " (flipped)" * int(flipped))
        boundaries.append(boundaries[-1] + right - left)
    return MapAxis(map, rows, position, to_text_array(names), np.array(boundaries))
