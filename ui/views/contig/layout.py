"""The layout of a group, computed in the background so that drawing only visits visible items."""

from dataclasses import dataclass, replace
from functools import cached_property
from heapq import heappop, heappush

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.maps.analyzer import GroupScores, Track
from workbench.maps.model import Map

LANE_GAP_FRACTION = 0.04  # gap between neighbours in a lane, as a fraction of the typical length
POINT_LANES = 10  # lanes over which points are spread, to leave room for their names
MIN_HIDDEN_CONFIDENCE = 0.9  # an item at a weaker join is never hidden
DENSITY_BINS = 200  # histogram bins across the group


@dataclass(frozen=True, eq=False)
class GroupLayout:
    """The arrays have one entry for each row of the group, sorted by start."""

    map: Map
    group: int
    rows: IntArray
    start: FloatArray
    end: FloatArray
    lane: IntArray
    score: FloatArray
    confidence: FloatArray
    join_position: FloatArray  # position of the join that `confidence` refers to
    left: float
    right: float
    has_point_items: bool  # the items have no length
    typical_length: float  # median item length; for points, the space for a name
    tracks: tuple[Track, ...]

    @cached_property
    def lane_count(self) -> int:
        return int(self.lane.max(initial=0)) + 1

    @cached_property
    def typical_lane_count(self) -> int:
        """The lanes to fit in view: all of them, or in a deep group those of 99% of the items."""
        if self.lane_count <= 4 * POINT_LANES:
            return self.lane_count
        return int(np.quantile(self.lane, 0.99)) + 1

    @cached_property
    def _running_max_end(self) -> FloatArray:
        return np.maximum.accumulate(self.end)

    def find_items_in_span(self, left: float, right: float) -> IntArray:
        first = self._running_max_end.searchsorted(left)
        last = self.start.searchsorted(right, "right")
        return first + np.flatnonzero(self.end[first:last] >= left)

    def find_row_indices(self, rows: IntArray) -> IntArray:
        return np.flatnonzero(np.isin(self.rows, rows))


def compute_group_layout(map: Map, group: int, scores: GroupScores | None = None) -> GroupLayout:
    placements, group_rows = map.placements, map.rows(group)
    by_start = np.argsort(placements.start[group_rows], kind="stable")
    rows = group_rows[by_start]
    start, end = placements.start[rows], placements.end[rows]
    middle = (placements.start[group_rows] + placements.end[group_rows]) / 2
    left, right = map.get_extent(group)
    left, right = min(left, start.min(initial=left)), max(right, end.max(initial=right))
    right = right if right > left else left + 1
    has_point_items = bool(len(rows)) and bool(np.all(start == end))
    if has_point_items or not len(rows):
        typical_length = (right - left) * min(1 / 9, POINT_LANES / max(len(rows), 1))
    else:
        typical_length = float(np.median((end - start)[end > start]))
    is_primary = ~map.is_alternative_placement(rows)
    coverage_track = (
        _compute_density_track(start, left, right)
        if has_point_items
        else _compute_depth_track(start[is_primary], end[is_primary])
    )
    method_tracks = scores.tracks if scores else ()
    is_redundant = coverage_track.label.lower() in [track.label.lower() for track in method_tracks]
    is_redundant |= (
        len(rows) < DENSITY_BINS / 2
        if has_point_items
        else coverage_track.value.max(initial=0) <= 1
    )
    return GroupLayout(
        map,
        group,
        rows,
        start,
        end,
        lane=pack_lanes(
            start, end + typical_length * (1 if has_point_items else LANE_GAP_FRACTION)
        ),
        score=scores.item_scores[by_start] if scores else placements.score[rows],
        confidence=scores.confidence[by_start] if scores else placements.confidence[rows],
        join_position=((middle + np.concatenate([middle[:1], middle[:-1]])) / 2)[by_start],
        left=float(left),
        right=float(right),
        has_point_items=has_point_items,
        typical_length=typical_length,
        tracks=method_tracks if is_redundant else (coverage_track, *method_tracks),
    )


def hide_rows(layout: GroupLayout, hidden_rows: IntArray) -> GroupLayout:
    """Return `layout` without `hidden_rows`, except those that carry a doubtful join."""
    shown = ~np.isin(layout.rows, hidden_rows) | (layout.confidence < MIN_HIDDEN_CONFIDENCE)
    start, end = layout.start[shown], layout.end[shown]
    return replace(
        layout,
        rows=layout.rows[shown],
        start=start,
        end=end,
        lane=pack_lanes(start, end + layout.typical_length * LANE_GAP_FRACTION),
        score=layout.score[shown],
        confidence=layout.confidence[shown],
        join_position=layout.join_position[shown],
    )


def pack_lanes(start: FloatArray, end: FloatArray) -> IntArray:
    """Return the first free lane for each interval; `start` must be sorted."""
    by_end = np.argsort(end, kind="stable")
    ended_counts = end[by_end].searchsorted(start)  # intervals that have ended at each start
    end_order, free_lanes, lanes = by_end.tolist(), list[int](), list[int]()
    freed_count = lane_count = 0
    for ended_count in ended_counts.tolist():
        while freed_count < ended_count:
            heappush(free_lanes, lanes[end_order[freed_count]])
            freed_count += 1
        if free_lanes:
            lanes.append(heappop(free_lanes))
        else:
            lanes.append(lane_count)
            lane_count += 1
    return np.array(lanes, np.int64)


def _compute_depth_track(start: FloatArray, end: FloatArray) -> Track:
    position = np.concatenate([start, end])
    order = np.argsort(position, kind="stable")
    levels = np.cumsum(np.where(order < len(start), 1, -1))
    return _create_step_track("Depth", position[order], levels)


def _compute_density_track(position: FloatArray, left: float, right: float) -> Track:
    counts, edges = np.histogram(position, DENSITY_BINS, (left, right))
    return _create_step_track("Density", edges, np.append(counts, 0))


def _create_step_track(label: str, position: FloatArray, levels: IntArray) -> Track:
    value = np.concatenate([[0], np.repeat(levels, 2)])[:-1]
    return Track(label, "curve", np.repeat(position, 2), value.astype(np.float64))
