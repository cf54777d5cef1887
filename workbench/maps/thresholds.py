"""The effect of a threshold on a map, computed fast enough for interactive dragging."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Chart, Series
from workbench.core.column_table import ColumnTable

MIN_PLOTTED_COUNT = 0.1  # the null curve is hidden below this, unless all of it is that low


@dataclass(frozen=True, eq=False)
class ItemLinks(ColumnTable):
    """Scored pairs of items."""

    first: IntArray
    second: IntArray
    score: FloatArray


class ThresholdOutcome(NamedTuple):
    groups: int
    singletons: int
    false_joins: float
    missed_joins: float


@dataclass(frozen=True, eq=False)
class ThresholdProfile:
    """Higher scores are stronger evidence. The curves have one value for each of `edges`."""

    label: str  # of the score axis
    suggested: float
    edges: FloatArray
    observed: IntArray  # counts between the edges
    null: FloatArray  # the same, as expected from unrelated items
    false_joins: FloatArray  # expected, with the threshold at each edge
    missed_joins: FloatArray
    item_count: int
    # The accepted and candidate joins, as a forest over the items. With `anchored`, each is instead
    # an item's alignment (first) to a fixed group (second).
    joins: ItemLinks
    anchored: bool = False

    def predict_outcome(self, threshold: float) -> ThresholdOutcome:
        accepted = self.joins.score >= threshold
        joined_count = int(np.count_nonzero(self._best_scores >= threshold))
        group_count = (
            len(np.unique(self.joins.second[accepted]))
            if self.anchored
            else joined_count - accepted.sum()
        )
        return ThresholdOutcome(
            int(group_count),
            self.item_count - joined_count,
            float(np.interp(threshold, self.edges, self.false_joins)),
            float(np.interp(threshold, self.edges, self.missed_joins)),
        )

    def find_joins_between(self, old_threshold: float, new_threshold: float) -> ItemLinks:
        """Return the joins that differ between `old_threshold` and `new_threshold`."""
        low, high = sorted([old_threshold, new_threshold])
        return self.joins.select_rows((self.joins.score >= low) & (self.joins.score < high))

    def build_chart(self, threshold: float) -> Chart:
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        min_count = min(MIN_PLOTTED_COUNT, self.null.max(initial=0) / 10)
        expected = np.where(self.null > min_count, self.null, np.nan)
        series = (
            Series("observed", self.edges, self.observed, "bars"),
            Series("expected by chance", middles, expected),
            Series.create_marker_lines("threshold in use", threshold),
        )
        caption = "Scores beyond the reach of the chance curve are evidence of real neighbours."
        return Chart("Scores", self.label, "Count", series, caption, log_y=True)

    @cached_property
    def _best_scores(self) -> FloatArray:
        best = np.full(self.item_count, -np.inf)
        np.maximum.at(best, self.joins.first, self.joins.score)
        if not self.anchored:
            np.maximum.at(best, self.joins.second, self.joins.score)
        return best
