"""Fragments: the parts that linkage alone supports, of a group that the file's map joins."""

from collections import Counter

import numpy as np

from workbench.core.array_types import IntArray
from workbench.maps.model import Group, Map
from workbench.methods.markers.schema import GeneticMapModel

NO_FRAGMENT = -1  # for a marker whose group does not depend on the file's map


def get_fragment_ids(map: Map) -> IntArray:
    fragment_ids = map.get_model(GeneticMapModel).pieces if map.model else None
    return np.full(len(map.items), NO_FRAGMENT) if fragment_ids is None else fragment_ids


def split_into_fragments(map: Map) -> Map:
    """Return `map` with one group per fragment. A marker added later follows its predecessor."""
    fragment_ids, group = get_fragment_ids(map), map.placements.group.copy()
    groups: dict[int, Group] = {}
    for key, rows in map.get_rows_by_group().items():
        known = np.flatnonzero(fragment_ids[rows] != NO_FRAGMENT)
        sizes = Counter(fragment_ids[rows[known]].tolist())
        if len(sizes) < 2:
            group[rows], groups[len(groups)] = len(groups), map.groups[key]
            continue
        row_fragments = fragment_ids[
            rows[known[(known.searchsorted(np.arange(len(rows)), "right") - 1).clip(0)]]
        ]
        for number, fragment_id in enumerate(sizes, 1):
            group[rows[row_fragments == fragment_id]] = len(groups)
            groups[len(groups)] = Group(f"{map.groups[key].name}.{number}")
    if len(groups) == len(map.groups):
        return map
    placements = map.placements.replace_rows(np.arange(len(group)), group=group)
    return map.replace(placements=placements, groups=groups)
