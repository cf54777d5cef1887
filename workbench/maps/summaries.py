"""Statistics of a map, and of what differs between two maps of the same items."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.correspondence import NO_MATCH, match_items, match_rows
from workbench.maps.group_transfer import count_shared_rows
from workbench.maps.model import UNPLACED, Map

SIZE_CLASS_BOUNDS = (1, 3, 10, 25, 50, 100, 200, 1000)  # the fewest items of each class
MIN_PART_ROWS = 2  # a single item that changes group is neither a split nor a merge
CHANGE_KINDS = ("unchanged", "changed members", "merged", "split", "new", "dissolved")


class MapStatistics(NamedTuple):
    """Lengths are in the map's unit."""

    item_count: int
    group_count: int
    unplaced_count: int
    flagged_count: int
    questionable_count: int
    total_length: float
    n50_length: float
    max_length: float
    coverage: float  # summed item length over total length; 0 for items without a length
    size_counts: list[int]  # groups in each class of SIZE_CLASS_BOUNDS


def compute_n50(lengths: FloatArray) -> float:
    ordered = np.sort(lengths)[::-1]
    cumulative = np.cumsum(ordered)
    return float(ordered[np.searchsorted(cumulative, cumulative[-1] / 2)]) if len(ordered) else 0.0


def compute_statistics(map: Map) -> MapStatistics:
    placements, best = map.placements, map.best_rows
    sizes = [len(rows) for rows in map.get_rows_by_group().values()]
    lengths = np.array([end - start for start, end in (map.get_extent(key) for key in map.groups)])
    placed = best[placements.group[best] != UNPLACED]
    total_length = float(lengths.sum())
    covered = float((placements.end[placed] - placements.start[placed]).sum())
    return MapStatistics(
        item_count=len(map.items),
        group_count=len(map.groups),
        unplaced_count=len(best) - len(placed),
        flagged_count=int((placements.flaw != "")[best].sum()),
        questionable_count=int((placements.flaw == "questionable")[placed].sum()),
        total_length=total_length,
        n50_length=compute_n50(lengths),
        max_length=float(lengths.max(initial=0)),
        coverage=covered / total_length if total_length else 0.0,
        size_counts=np.histogram(sizes, [*SIZE_CLASS_BOUNDS, np.inf])[0].tolist(),
    )


def find_previous_build(maps: Sequence[Map], map: Map) -> Map | None:
    """Return the newest of `maps` before `map` with its method and mostly the same items."""
    earlier = list(takewhile(lambda candidate: candidate.id != map.id, maps))
    for candidate in reversed(earlier):
        if candidate.method != map.method:
            continue
        if 2 * np.count_nonzero(match_items(candidate, map) != NO_MATCH) > len(candidate.items):
            return candidate
    return None


def build_changes_table(old: Map, new: Map) -> Columns:
    """Return one row for each group of `new`, and for each of `old` that has no successor."""
    sources: dict[int, list[tuple[int, int]]] = {key: [] for key in new.groups}
    part_counts: Counter[int] = Counter()
    for source, target, row_count in count_shared_rows(old, new, match_rows(old, new)):
        if row_count >= min(MIN_PART_ROWS, len(old.rows(source))):
            sources[target].append((source, row_count))
            part_counts[source] += 1
    records = []
    for key, parts in sources.items():
        size = len(new.rows(key))
        if len(parts) != 1:
            kind = "merged" if parts else "new"
        elif part_counts[parts[0][0]] > 1:
            kind = "split"
        else:
            is_same = size == parts[0][1] == len(old.rows(parts[0][0]))
            kind = "unchanged" if is_same else "changed members"
        origin = ", ".join(f"{old.groups[source].name} ({count:,})" for source, count in parts)
        records.append((new.groups[key].name, kind, size, origin))
    records += [
        (group.name, "dissolved", 0, f"{group.name} ({len(old.rows(key)):,})")
        for key, group in old.groups.items()
        if key not in part_counts and len(old.rows(key))
    ]
    records.sort(key=lambda record: record[1] == "unchanged")
    return {
        "group": to_text_array([record[0] for record in records]),
        "change": to_text_array([record[1] for record in records]),
        "items": np.array([record[2] for record in records], np.int64),
        "made_from": to_text_array([record[3] for record in records]),
    }


def format_changes(changes: Columns) -> str:
    """Return the counts of `build_changes_table`, as in "3 unchanged, 1 merged"."""
    counts = Counter(changes["change"].tolist())
    labels = {"changed members": "with changed members", "split": "from splits"}
    parts = [f"{counts[kind]:,} {labels.get(kind, kind)}" for kind in CHANGE_KINDS if counts[kind]]
    return ", ".join(parts) or "none"
