"""The analyzer of an imported map that has no bands; it can only show markers."""

from typing import NoReturn

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.charts import Chart, Columns
from workbench.core.errors import EditError
from workbench.maps.analyzer import GroupScores, JoinFit
from workbench.maps.doubts import Doubt
from workbench.maps.edits import Join, Places, create_end_to_end_join
from workbench.maps.model import NO_ROWS, Map
from workbench.maps.thresholds import ItemLinks
from workbench.methods.clone_assembly.pipeline import extract_contig
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.library.merging import index_hits
from workbench.methods.clones.review.library_analyzer import LibraryAnalyzer
from workbench.methods.clones.review.marker_index import MarkerIndex
from workbench.methods.clones.review.marker_track import create_marker_track

NO_BANDS_MESSAGE = (
    "These clones have no bands. Import the FPC project with its .cor file beside it."
)


class BandlessAnalyzer(LibraryAnalyzer):
    def __init__(self, library: Fingerprints) -> None:
        super().__init__()
        self.library = library
        self._hits = index_hits(library)
        self.markers = MarkerIndex(library, self._hits)

    def compute_group_scores(self, map: Map, group: int) -> GroupScores:
        rows, tracks = map.rows(group), create_marker_track(self._hits, extract_contig(map, group))
        unknown = np.full(len(rows), np.nan)
        return GroupScores(0.0, rows, unknown, unknown, tracks)

    def find_doubts(self, map: Map, job: Job) -> list[Doubt]:
        return []

    def score_pairs(self, first_items: IntArray, second_items: IntArray) -> FloatArray:
        return np.zeros((len(first_items), len(second_items)))

    def find_links(self, items: IntArray) -> ItemLinks:
        return ItemLinks(NO_ROWS, NO_ROWS, np.empty(0))

    def explain_pair(self, first_item: int, second_item: int) -> str:
        return NO_BANDS_MESSAGE

    def compute_threshold_profile(self, map: Map, job: Job) -> NoReturn:
        raise EditError(NO_BANDS_MESSAGE)

    def rebuild_at_threshold(self, map: Map, threshold: float, job: Job) -> NoReturn:
        raise EditError(NO_BANDS_MESSAGE)

    def build_charts(self, map: Map, job: Job) -> list[Chart]:
        return []

    def build_tables(self, map: Map, job: Job) -> dict[str, Columns]:
        return self.build_marker_tables(map)

    def find_best_places(self, map: Map, rows: IntArray) -> Places:
        placements = map.placements
        return Places(rows, placements.group[rows], placements.start[rows], placements.end[rows])

    def find_best_join(self, map: Map, keep: int, other: int) -> JoinFit:
        return self.fit_join(map, create_end_to_end_join(map, keep, other))

    def fit_join(self, map: Map, join: Join) -> JoinFit:
        return JoinFit(join, 0.0, np.nan, np.empty(0), np.empty(0))
