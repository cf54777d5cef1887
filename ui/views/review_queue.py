"""The doubts of one map state, and the rows of the review queue, which outlive that state."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from ui.session import are_rows_unchanged
from workbench.compute.jobs import Job
from workbench.core.charts import Columns
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.doubts import Doubt, drop_overruled_doubts, rank_doubts
from workbench.maps.model import Map
from workbench.services.provenance_tables import build_doubts_table


class EntryState(IntEnum):
    OPEN = 0
    SKIPPED = 1
    DECIDED = 2
    RESOLVED = 3  # undecided, but an edit has removed its cause


class QueueEntry(NamedTuple):
    """The displayed fields of a doubt."""

    key: str
    kind: str
    location: str
    chance: float
    affected_count: int


@dataclass(frozen=True, eq=False)
class DoubtListing:
    map: Map
    doubts: list[Doubt]  # by descending priority
    entries: list[QueueEntry]  # one for each doubt
    index_by_key: dict[str, int] = field(repr=False)
    kinds: list[str]

    def is_valid_for(self, doubt: Doubt, map: Map) -> bool:
        """Return whether the rows of `doubt` are unchanged between the listed map and `map`."""
        return are_rows_unchanged(self.map, map, doubt.rows)

    def get_doubt(self, key: str | None, map: Map) -> Doubt | None:
        """Return the doubt with `key`, unless it is not listed or an edit has invalidated it."""
        if (index := self.index_by_key.get(key or "")) is None:
            return None
        return doubt if self.is_valid_for(doubt := self.doubts[index], map) else None


def build_doubt_listing(analyzer: MapAnalyzer, map: Map, job: Job) -> DoubtListing:
    doubts = drop_overruled_doubts(map, rank_doubts(analyzer.find_doubts(map, job)))
    table: Columns = build_doubts_table(map, doubts, {})
    keys = [doubt.key for doubt in doubts]
    columns = (table[name].tolist() for name in ("doubt", "where", "chance", "at_stake"))
    entries = [QueueEntry(*fields) for fields in zip(keys, *columns, strict=True)]
    index_by_key = {key: index for index, key in enumerate(keys)}
    return DoubtListing(
        map, doubts, entries, index_by_key, sorted({doubt.kind for doubt in doubts})
    )


def is_listing_stale(listed_map: Map, map: Map) -> bool:
    """Return whether the listing must be rebuilt. Its texts name groups, so a rename counts."""
    if listed_map.placements is not map.placements or listed_map.constraints is not map.constraints:
        return True
    old_labels, new_labels = (
        [(group.name, group.checked) for group in state.groups.values()]
        for state in (listed_map, map)
    )
    return old_labels != new_labels


def merge_entries(
    queue: Sequence[QueueEntry], listing: DoubtListing, candidates: Sequence[QueueEntry]
) -> list[QueueEntry]:
    """Return `queue` in its order with the values of `listing`, then the new `candidates`."""
    index_by_key, queued_keys = listing.index_by_key, {entry.key for entry in queue}
    return [
        *(
            listing.entries[index_by_key[entry.key]] if entry.key in index_by_key else entry
            for entry in queue
        ),
        *(entry for entry in candidates if entry.key not in queued_keys),
    ]
