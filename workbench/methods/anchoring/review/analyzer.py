"""The analyzer of anchored maps."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.charts import Chart, Columns
from workbench.core.datasets import to_text_array
from workbench.core.errors import EditError
from workbench.core.formatting import LN_10
from workbench.maps import edits
from workbench.maps.analyzer import GroupScores, JoinFit, MapAnalyzer, Track
from workbench.maps.doubts import Doubt
from workbench.maps.edit_builder import EditBuilder
from workbench.maps.edits import Join, Places
from workbench.maps.model import Map
from workbench.maps.thresholds import ItemLinks, ThresholdProfile
from workbench.methods.anchoring.model.statistics import to_probability
from workbench.methods.anchoring.ordering.support import LayoutSupport
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.methods.anchoring.review import curation
from workbench.methods.anchoring.review.charts import build_charts
from workbench.methods.anchoring.review.descriptions import describe_segment
from workbench.methods.anchoring.review.destinations import DestinationFinder
from workbench.methods.anchoring.review.doubts import AnchoringDoubtFinder
from workbench.methods.anchoring.review.proximity import ContigProximity
from workbench.methods.anchoring.review.tables import build_tables

NO_THRESHOLD_MESSAGE = "An anchored map has no threshold; anchor again with other weights."


class AnchoringAnalyzer(MapAnalyzer):
    def __init__(self, map: Map, _: Sequence[Any]) -> None:
        super().__init__()
        self.result = map.get_model(AnchoringResult)
        self.names = map.items

    def compute_group_scores(self, map: Map, group: int) -> GroupScores:
        """Score the log10 probability that all contigs, joins and known strands are correct."""
        rows = map.rows(group)
        support = self.result.compute_support(map, group)
        breakpoints = self.result.breakpoints
        confidence = to_probability(support.join_log_odds)
        strand_probabilities = to_probability(support.strand_log_odds)[
            map.placements.strand[rows] != 0
        ]
        intact_probabilities = [
            to_probability(-breakpoints.log_odds[indices])
            for _, indices in layouts.find_unresolved_breakpoints(support.layout, breakpoints)
        ]
        score = float(
            np.log10(
                np.concatenate([confidence[1:], strand_probabilities, *intact_probabilities])
            ).sum()
        )
        return GroupScores(
            score, rows, support.scores, confidence, self._build_tracks(map, rows), support
        )

    def _build_tracks(self, map: Map, rows: IntArray) -> tuple[Track, ...]:
        layout = layouts.extract_layout(map, rows, self.result.breakpoints)
        placed = self.result.links.locate_markers(layout.replace(low=layout.start, high=layout.end))
        order = np.argsort(placed.position, kind="stable")
        track = Track("Markers", "labels", placed.position[order], placed.markers.name[order])
        return (track,) if len(order) else ()

    def get_supports(self, map: Map, job: Job) -> dict[int, LayoutSupport]:
        all_scores = self.list_group_scores(map, list(map.groups), job)
        return {key: scores.detail for key, scores in zip(map.groups, all_scores, strict=True)}

    def rescore_map(self, map: Map, job: Job) -> Map:
        """Also recompute the gaps, so that every export has the same coordinates."""
        builder = EditBuilder(map)
        for key in [key for key, group in map.groups.items() if group.edited]:
            curation.size_gaps(builder, self.result, key)
        return map.replace(placements=builder.map.placements)

    def find_doubts(self, map: Map, job: Job) -> list[Doubt]:
        return AnchoringDoubtFinder(map, self.result, self.get_supports(map, job)).find_all()

    @cached_property
    def _proximity(self) -> ContigProximity:
        return ContigProximity(self.result.links)

    def score_pairs(self, first_items: IntArray, second_items: IntArray) -> FloatArray:
        return self._proximity.score_pairs(first_items[:, None], second_items[None])

    def find_links(self, items: IntArray) -> ItemLinks:
        return self._proximity.find_neighbours(items)

    def explain_pair(self, first_item: int, second_item: int) -> str:
        pair = first_item, second_item
        return " ".join(f"{self.names[item]}: {self._describe_location(item)}." for item in pair)

    def _describe_location(self, item: int) -> str:
        links = self.result.links
        return describe_segment(links, item, 0, links.lengths[item])

    def describe_item(self, item: int) -> dict[str, str]:
        length = self.result.links.lengths[item]
        return {"Whole contig": f"{length:,} bp", "Fits": self._describe_location(item)}

    def get_colourings(self, map: Map) -> dict[str, TextArray]:
        links, kinds = self.result.links, to_text_array([""] * len(self.names))
        for kind in dict.fromkeys(source.kind for source in links.sources):
            of_kind = np.array([source.kind == kind for source in links.sources])
            for table in (links.markers, links.matches):
                items = np.unique(table.item[of_kind[links.groups.source[table.group]]])
                kinds[items] = np.where(kinds[items] == "", kind, kinds[items] + f", {kind}")
        return {"Kinds of evidence": kinds}

    def compute_threshold_profile(self, map: Map, job: Job) -> ThresholdProfile:
        raise EditError(NO_THRESHOLD_MESSAGE)

    def rebuild_at_threshold(self, map: Map, threshold: float, job: Job) -> Map:
        raise EditError(NO_THRESHOLD_MESSAGE)

    def build_charts(self, map: Map, job: Job) -> list[Chart]:
        return build_charts(map, self.result, self.get_supports(map, job))

    def build_tables(self, map: Map, job: Job) -> dict[str, Columns]:
        return build_tables(map, self.result, self.get_supports(map, job))

    def find_best_places(self, map: Map, rows: IntArray) -> Places:
        finder = DestinationFinder(map, self.result, rows)
        layout = layouts.extract_layout(map, rows, self.result.breakpoints)
        destinations = [
            finder.find_best(layout.select_rows(np.array([n]))) for n in range(len(rows))
        ]
        group, middle, _ = np.array(destinations).reshape(-1, 3).T
        half = layout.lengths / 2
        return Places(rows, group.astype(np.int32), middle - half, middle + half)

    def find_best_join(self, map: Map, keep: int, other: int) -> JoinFit:
        orientations = product((False, True), repeat=2)
        joins = [
            edits.create_end_to_end_join(map, keep, other, flip, before)
            for before, flip in orientations
        ]
        return max((self.fit_join(map, join) for join in joins), key=lambda fit: fit.score)

    def fit_join(self, map: Map, join: Join) -> JoinFit:
        """Score a join by the weakest adjacency between a row of each group."""
        builder = EditBuilder(map)
        builder.apply_edit(edits.merge(map, join))
        moved = np.isin(builder.map.rows(join.keep), map.rows(join.other))
        log_odds = (
            self.result.compute_support(builder.map, join.keep)
            .join_log_odds[1:][moved[1:] != moved[:-1]]
            .min()
        )
        return JoinFit(
            join, float(log_odds / LN_10), float(to_probability(log_odds)), np.empty(0), np.empty(0)
        )
