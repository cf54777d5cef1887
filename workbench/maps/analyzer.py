"""The interface through which shared code scores and explains a method's maps."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import AnyArray, FloatArray, IntArray, TextArray
from workbench.core.charts import Chart, Columns
from workbench.core.errors import EditError
from workbench.maps.doubts import Doubt
from workbench.maps.edits import Join, Places
from workbench.maps.model import NO_ROWS, Map
from workbench.maps.patches import find_changed_groups
from workbench.maps.thresholds import ItemLinks, ThresholdProfile


@dataclass(frozen=True, eq=False)
class Track:
    """Data drawn along a group. At each position, a "curve" has a value and "ticks" 0 to 1."""

    label: str
    style: Literal["curve", "ticks", "labels"]
    position: FloatArray  # ascending
    value: AnyArray  # text for "labels", which the search box finds


@dataclass(frozen=True, eq=False)
class GroupScores:
    """The scores of one group. `rows` is `Map.rows(group)`, and the arrays are in that order."""

    score: float  # additive over groups, so an edit's effect is the change in the sum
    rows: IntArray
    item_scores: FloatArray
    confidence: FloatArray  # of the join between rows[:i] and rows[i:]; NaN for the first
    tracks: tuple[Track, ...] = ()
    detail: Any = None  # for the method's own views, such as a consensus


class JoinFit(NamedTuple):
    """The score of a join. Matches are pairs of positions, both in the frame of `join.keep`."""

    join: Join
    score: float
    probability: float
    kept_matches: FloatArray
    other_matches: FloatArray


class JoinDetails(NamedTuple):
    """Positions are those of features in the overlap that only one group has, as in `JoinFit`."""

    lines: tuple[str, ...] = ()
    kept_unmatched: FloatArray = np.empty(0)
    other_unmatched: FloatArray = np.empty(0)


class MapAnalyzer(ABC):
    """Scores groups and lists doubts. Created once for each map; each call takes its current state.

    Calls may be slow and may come from several threads, but never from the GUI thread.
    """

    def __init__(self) -> None:
        self._latest_scores: dict[int, tuple[int, GroupScores]] = {}
        self._previous_scores: dict[int, tuple[int, GroupScores]] = {}  # the revision before each
        self._scoring_locks: dict[tuple[int, int], threading.Lock] = {}
        self._lock = threading.Lock()

    def get_group_scores(self, map: Map, group: int) -> GroupScores:
        """Return `compute_group_scores`, cached by revision and computed once across threads."""
        revision = map.get_revision(group)
        with self._scoring_locks.setdefault((group, revision), threading.Lock()):
            if (scores := self.get_cached_scores(map, group)) is None:
                scores = self.compute_group_scores(map, group)
                with self._lock:
                    if latest := self._latest_scores.get(group):
                        self._previous_scores[group] = latest
                    is_latest = not latest or revision >= latest[0]
                    (self._latest_scores if is_latest else self._previous_scores)[group] = (
                        revision,
                        scores,
                    )
        return scores

    def get_cached_scores(self, map: Map, group: int) -> GroupScores | None:
        for cache in (self._latest_scores, self._previous_scores):
            revision, scores = cache.get(group, (-1, None))
            if revision == map.get_revision(group):
                return scores
        return None

    def compute_score_change(self, old: Map, new: Map, job: Job) -> float:
        """Return the change in the total score from `old` to `new`."""
        before, after = find_changed_groups(old, new)
        old_scores = self.list_group_scores(old, before, job)
        new_scores = self.list_group_scores(new, after, job)
        return sum(scores.score for scores in new_scores) - sum(
            scores.score for scores in old_scores
        )

    def list_group_scores(self, map: Map, groups: Sequence[int], job: Job) -> list[GroupScores]:
        return job.map_blocks(
            "Scoring the map", lambda group: self.get_group_scores(map, group), groups
        )

    def rescore_map(self, map: Map, job: Job) -> Map:
        """Return the map with current scores and confidences in its edited groups."""
        edited = [key for key, group in map.groups.items() if group.edited]
        if not edited:
            return map
        all_scores = self.list_group_scores(map, edited, job)
        placements = map.placements.replace_rows(
            np.concatenate([scores.rows for scores in all_scores]),
            score=np.concatenate([scores.item_scores for scores in all_scores]),
            confidence=np.concatenate([scores.confidence for scores in all_scores]),
        )
        return map.replace(placements=placements)

    @abstractmethod
    def compute_group_scores(self, map: Map, group: int) -> GroupScores:
        """Score a group from its layout and the data. Must be fast: it runs after each edit."""

    @abstractmethod
    def find_doubts(self, map: Map, job: Job) -> list[Doubt]:
        """Return all doubts, including decided ones, in any order."""

    @abstractmethod
    def score_pairs(self, first_items: IntArray, second_items: IntArray) -> FloatArray:
        """Return the matrix of pair scores, for up to a few hundred item indices on each side."""

    @abstractmethod
    def find_links(self, items: IntArray) -> ItemLinks:
        """Return the high-scoring pairs that include one of the item indices `items`."""

    @abstractmethod
    def explain_pair(self, first_item: int, second_item: int) -> str:
        """Return a description of the evidence for one pair of items."""

    @abstractmethod
    def compute_threshold_profile(self, map: Map, job: Job) -> ThresholdProfile: ...

    @abstractmethod
    def rebuild_at_threshold(self, map: Map, threshold: float, job: Job) -> Map:
        """Return a new layout of the same items; `rebuilds.replace_layout` makes the edit."""

    @abstractmethod
    def build_charts(self, map: Map, job: Job) -> list[Chart]:
        """Return diagnostic charts, starting with the fitted noise model over the data."""

    @abstractmethod
    def find_best_places(self, map: Map, rows: IntArray) -> Places:
        """Return the best position of each row, with group UNPLACED if it has none."""

    def build_tables(self, map: Map, job: Job) -> dict[str, Columns]:
        """Return the method's own tables, by title. A column "name" holds item names."""
        return {}

    def get_colourings(self, map: Map) -> dict[str, AnyArray]:
        """Return extra colourings, such as by plate: title -> one text or number for each item."""
        return {}

    def describe_item(self, item: int) -> dict[str, str]:
        """Return the fields of an item's tooltip. This call runs on the GUI thread and must be
        fast.
        """
        return {}

    def inspect_item(self, item: int) -> dict[str, str]:
        """Return the fields of an item for the inspector, which has room for all its data."""
        return self.describe_item(item)

    def describe_groups(self, map: Map) -> dict[str, TextArray]:
        """Return extra columns for the list of groups, in the order of `map.groups`."""
        return {}

    def describe_pairs(self, first_items: IntArray, second_items: IntArray) -> Columns:
        """Return extra columns for a table of the pairs (first_items[i], second_items[i])."""
        return {}

    def describe_join(self, map: Map, fit: JoinFit) -> JoinDetails:
        """Return the method's own evidence for the join editor."""
        return JoinDetails()

    def find_labelled_items(self, label: str) -> IntArray:
        """Return the item indices that a label of a track, such as a marker, refers to."""
        return NO_ROWS

    def find_buried_rows(self, map: Map, group: int) -> IntArray:
        """Return the rows of `group` that add nothing to its layout, which a view may hide."""
        return NO_ROWS

    def find_best_join(self, map: Map, keep: int, other: int) -> JoinFit:
        """Return the highest-scoring way to merge group `other` into group `keep`."""
        raise EditError("The groups of this map cannot be merged.")

    def fit_join(self, map: Map, join: Join) -> JoinFit:
        """Return the score of `join` at exactly its offset and orientation."""
        raise EditError("The groups of this map cannot be merged.")

    def find_best_order(self, map: Map, rows: IntArray) -> Places:
        """Return the best arrangement of `rows`, which lie in one group."""
        raise EditError("The items of this map cannot be reordered.")
