"""Conversion of a project map's groups to `SourceGroups`."""

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.datasets import to_text_array
from workbench.maps.model import Map
from workbench.methods.anchoring.model.links import SourceGroups


def to_source_groups(map: Map, scale: float) -> tuple[SourceGroups, IntArray]:
    """Return the groups of `map` as a table, and the table row of each group id."""
    map.get_rows_by_group()  # sorts all groups in one pass, for `get_extent`
    low, high = scale * np.array([map.get_extent(key) for key in map.groups]).reshape(-1, 2).T
    group_index = np.full(map.get_unused_group_id() + 1, -1)
    group_index[list(map.groups)] = np.arange(len(map.groups))
    names = to_text_array([group.name for group in map.groups.values()])
    return SourceGroups(np.zeros(len(names), np.int64), names, low, high), group_index
