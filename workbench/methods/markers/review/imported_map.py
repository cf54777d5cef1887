"""The analyzer of a finished map that was imported without genotypes."""

from typing import Any, NoReturn

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.charts import Chart
from workbench.core.errors import EditError
from workbench.maps.analyzer import GroupScores, MapAnalyzer
from workbench.maps.doubts import Doubt
from workbench.maps.model import NO_ROWS, Map
from workbench.maps.thresholds import ItemLinks

NO_GENOTYPES_MESSAGE = (
    "This map came without genotypes. Give them to the job that estimates distances for its order "
    "(workbench markers space)."
)


class NoGenotypesAnalyzer(MapAnalyzer):
    def compute_group_scores(self, map: Map, group: int) -> GroupScores:
        rows = map.rows(group)
        return GroupScores(0.0, rows, *np.full((2, len(rows)), np.nan))

    def find_doubts(self, map: Map, job: Job) -> list[Doubt]:
        return []

    def build_charts(self, map: Map, job: Job) -> list[Chart]:
        return []

    def find_links(self, items: IntArray) -> ItemLinks:
        return ItemLinks(NO_ROWS, NO_ROWS, np.empty(0))

    def explain_pair(self, first_item: int, second_item: int) -> str:
        return NO_GENOTYPES_MESSAGE

    def _raise_no_genotypes(self, *_: Any, **__: Any) -> NoReturn:
        raise EditError(NO_GENOTYPES_MESSAGE)

    score_pairs = compute_threshold_profile = rebuild_at_threshold = find_best_places = (
        _raise_no_genotypes
    )
    find_best_join = fit_join = find_best_order = _raise_no_genotypes
