"""A map as tables: its placements, its groups and its summary counts."""

import numpy as np

from workbench.core.array_types import TextArray
from workbench.core.datasets import to_text_array
from workbench.maps.model import DELETED_RANK, UNPLACED, Map

POSITION_DECIMALS = 4  # in any unit
STRAND_SYMBOLS = to_text_array([".", "+", "-"])  # indexed by strand, so -1 is the last


def build_placements_table(map: Map) -> dict[str, TextArray]:
    """Return best placements in map order, then unplaced items, then other placements by rank."""
    placements = map.placements
    unplaced = placements.group == UNPLACED
    rows = np.lexsort((placements.middle, placements.group, unplaced, placements.rank))
    rows = rows[placements.rank[rows] != DELETED_RANK]
    unplaced = unplaced[rows]
    keys = np.array([UNPLACED, *sorted(map.groups)])
    group_names = to_text_array(["", *(map.groups[key].name for key in keys[1:].tolist())])
    table = {
        "name": map.items[placements.item[rows]],
        "group": group_names[np.searchsorted(keys, placements.group[rows])],
        "start": np.where(unplaced, np.nan, placements.start[rows]).round(POSITION_DECIMALS),
        "end": np.where(unplaced, np.nan, placements.end[rows]).round(POSITION_DECIMALS),
        "strand": STRAND_SYMBOLS[placements.strand[rows]],
        "score": placements.score[rows],
        "confidence": placements.confidence[rows],
        "flaw": placements.flaw[rows],
    }
    if map.kb_per_unit and map.unit != "bp":
        table |= {f"{side}_kb": table[side] * map.kb_per_unit for side in ("start", "end")}
    if (placements.rank > 0).any():
        table |= {
            name: getattr(placements, name)[rows] for name in ("rank", "item_start", "item_end")
        }
    table |= {name: values[rows] for name, values in placements.extra.items()}
    if any(group.title for group in map.groups.values()):
        titles = to_text_array(["", *(map.groups[key].title for key in keys[1:].tolist())])
        table["sequence"] = titles[np.searchsorted(keys, placements.group[rows])]
    if map.remarks:
        table["remark"] = to_text_array(
            [map.remarks.get(name, "") for name in table["name"].tolist()]
        )
    return table


def build_groups_table(map: Map) -> dict[str, TextArray]:
    """Return one row for each group, in the order of `map.groups`."""
    members, groups = map.get_rows_by_group(), map.groups.values()
    lengths = np.array([end - start for start, end in (map.get_extent(key) for key in map.groups)])
    table = {
        "group": to_text_array([group.name for group in groups]),
        "items": np.array([len(rows) for rows in members.values()], np.int64),
        "length": lengths,
    }
    if map.kb_per_unit:
        table["length_kb"] = lengths * map.kb_per_unit
    if any(group.title for group in groups):
        table["sequence"] = to_text_array([group.title for group in groups])
    join_confidences = [map.placements.confidence[rows] for rows in members.values()]
    weakest = np.array(
        [np.fmin.reduce(confidences, initial=np.nan) for confidences in join_confidences],
        np.float32,
    )
    joint_confidence = np.array(
        [np.nanprod(confidences) for confidences in join_confidences], np.float32
    )
    return table | {
        "confidence": np.where(np.isnan(weakest), np.nan, joint_confidence),
        "weakest_join": weakest,
        "checked": np.array([group.checked for group in groups], bool),
        "remark": to_text_array([group.remark for group in groups]),
    }


def count_items(map: Map) -> dict[str, int]:
    best = map.best_rows
    return {
        "items": len(map.items),
        "placed": int(np.count_nonzero(map.placements.group[best] != UNPLACED)),
        "groups": len(map.groups),
        "flagged": int(np.count_nonzero((map.placements.flaw != "")[best])),
    }
