"""Substring search over groups, items, remarks and track labels."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import IntArray, TextArray
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.maps.analyzer import GroupScores, MapAnalyzer
from workbench.maps.model import UNPLACED, Map

MAX_RESULTS = 30  # length of the search box's list
BLOCK_SIZE = 5_000  # names for each cancellation check; numpy's text search would hold the GIL


class SearchResult(NamedTuple):
    name: str
    kind: str  # "group", "item", or the label of a track
    group: int
    row: int | None = None
    position: float | None = None


def search_map(map: Map, analyzer: MapAnalyzer | None, text: str, job: Job) -> list[SearchResult]:
    """Return matches, exact names first. Groups are scored for tracks only if none is found."""
    query, keys = text.strip().lower(), list(map.groups)
    names = to_text_array([group.title or group.name for group in map.groups.values()])
    results = [
        SearchResult(names[index], "group", keys[index])
        for index in _find_matches(names, query, job)
    ]
    remarked = [name for name, remark in map.remarks.items() if query in remark.lower()]
    rows = map.best_rows[_find_matches(map.items, query, job)]
    if remarked:
        rows = np.concatenate([rows, map.rows_named(remarked[:MAX_RESULTS])])
    for row in dict.fromkeys(rows.tolist()):
        results.append(
            SearchResult(map.names(np.array([row]))[0], "item", map.placements.group[row], row)
        )
    if analyzer:
        if not results:
            analyzer.list_group_scores(map, keys, job)
        scores_by_group = {key: analyzer.get_cached_scores(map, key) for key in keys}
        results += _search_track_labels(scores_by_group, query, job)
    results.sort(key=lambda result: (result.name.lower() != query, len(result.name)))
    return [result._replace(group=int(result.group)) for result in results[:MAX_RESULTS]]


def find_group_id(map: Map, name: str) -> int:
    for key, group in map.groups.items():
        if group.name == name:
            return key
    raise WorkbenchError(f'"{map.name}" has no group called {name}.')


def format_result_location(map: Map, result: SearchResult) -> str:
    return "unplaced" if result.group == UNPLACED else f"in {map.groups[result.group].name}"


def _search_track_labels(
    scores_by_group: Mapping[int, GroupScores | None], query: str, job: Job
) -> Iterator[SearchResult]:
    for group, scores in scores_by_group.items():
        for track in scores.tracks if scores else ():
            if track.style == "labels":
                for index in _find_matches(to_text_array(track.value), query, job):
                    position = float(track.position[index])
                    yield SearchResult(
                        str(track.value[index]), track.label, group, position=position
                    )


def _find_matches(names: TextArray, query: str, job: Job) -> IntArray:
    """Return the indices of the shortest `names` that contain `query`."""
    blocks = [np.arange(0)]
    for first, last in split_range(len(names), BLOCK_SIZE):
        job.raise_if_cancelled()
        block = names[first:last].tolist()
        blocks.append(first + np.flatnonzero([query in name.lower() for name in block]))
    matches = np.concatenate(blocks)
    return matches[np.argsort(np.strings.str_len(names[matches]), kind="stable")[:MAX_RESULTS]]
