"""The analyzer of genetic maps, which serves the shared views."""

from collections.abc import Sequence

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Chart, Columns
from workbench.core.datasets import Dataset
from workbench.maps.analyzer import GroupScores, JoinFit, MapAnalyzer, Track
from workbench.maps.doubts import Doubt
from workbench.maps.edits import Join, Places
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Map
from workbench.maps.thresholds import ItemLinks, ThresholdProfile
from workbench.methods.markers.datasets import CALL_LETTERS, Genotypes, count_calls
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.genetics.linkage import Linkage
from workbench.methods.markers.likelihoods.population import LikelihoodPopulation
from workbench.methods.markers.review import curation, thresholds
from workbench.methods.markers.review.analysis import GeneticMapContext, GroupAnalysis
from workbench.methods.markers.review.charts import build_charts
from workbench.methods.markers.review.doubts import list_doubts
from workbench.methods.markers.review.graphical_genotypes import (
    GraphicalGenotypes,
    build_graphical_genotypes,
)
from workbench.methods.markers.review.imported_map import NoGenotypesAnalyzer
from workbench.methods.markers.review.tables import build_individuals_table, build_tables

MAX_LINK_PARTNERS = 3_000  # markers sampled along the map; bounds the time of a link search
MIN_DISTORTION, MAX_DISTORTION = 2.0, 8.0  # -log10 p of the shortest and the tallest tick
# Links shown per marker, and their lowest LOD.
STRONGEST_LINK_COUNT, CROSS_GROUP_LINK_COUNT, MIN_LINK_LOD = 6, 3, 2.0


def create_analyzer(map: Map, datasets: Sequence[Dataset]) -> MapAnalyzer:
    return (
        MarkerAnalyzer(map, datasets)
        if isinstance(datasets[0], Genotypes)
        else NoGenotypesAnalyzer()
    )


class MarkerAnalyzer(MapAnalyzer):
    def __init__(self, map: Map, datasets: Sequence[Dataset]) -> None:
        super().__init__()
        self.context = GeneticMapContext(map, datasets)
        self._initial_map = map
        self._cached_profile: tuple[object, ThresholdProfile] | None = None

    def get_analysis(self, map: Map, group: int) -> GroupAnalysis:
        return self.get_group_scores(map, group).detail

    def get_analyses(self, map: Map, job: Job) -> dict[int, GroupAnalysis]:
        all_scores = self.list_group_scores(map, list(map.groups), job)
        return {key: scores.detail for key, scores in zip(map.groups, all_scores, strict=True)}

    def compute_group_scores(self, map: Map, group: int) -> GroupScores:
        rows = map.rows(group)
        analysis = self.context.analyze_group(map, rows)
        layout, confidence = analysis.layout, np.full(len(rows), np.nan)
        confidence[analysis.locus_offsets[1:-1]] = layout.gap_support.confidence
        distortion = self.context.compute_bin_distortion(map, analysis)
        marked = distortion > MIN_DISTORTION
        heights = np.minimum(distortion[marked] / MAX_DISTORTION, 1)
        tracks = (Track("Distortion", "ticks", analysis.cm[marked], heights),)
        return GroupScores(analysis.lod, rows, layout.fits.lod, confidence, tracks, analysis)

    def rescore_map(self, map: Map, job: Job) -> Map:
        """Also update intervals, phases and bins. The result is for export, not for editing."""
        placements = super().rescore_map(map, job).placements
        bins, count = np.zeros(len(placements), np.int32), 0
        for key, rows in map.get_rows_by_group().items():
            bin_indices = np.unique(placements.start[rows], return_inverse=True)[1]
            bins[rows], count = count + 1 + bin_indices, count + 2 + int(bin_indices[-1])
            if map.groups[key].edited:
                analysis = self.get_analysis(map, key)
                fits = analysis.layout.fits
                low, high = analysis.to_cm(fits.low), analysis.to_cm(fits.high)
                phase = np.where(analysis.phase_flipped, -1, 1)
                placements = placements.replace_rows(rows, low=low, high=high, phase=phase)
                parent_cm = curation.compute_parent_columns(self.context, analysis)
                placements = placements.replace_rows(rows, **parent_cm)
        unplaced = map.rows(UNPLACED)
        placements = placements.replace_rows(unplaced, low=np.nan, high=np.nan)
        move_group_ids = np.where(bins > 0, bins, -1)
        return map.replace(
            placements=placements.replace_rows(
                np.arange(len(bins)), bin=bins, move_group_id=move_group_ids
            )
        )

    def find_doubts(self, map: Map, job: Job) -> list[Doubt]:
        return list_doubts(self.context, map, self.get_analyses(map, job))

    def compute_linkages(self, first_items: IntArray, second_items: IntArray) -> Linkage:
        return self.context.get_population().compute_linkages(first_items, second_items)

    def score_pairs(self, first_items: IntArray, second_items: IntArray) -> FloatArray:
        return self.compute_linkages(first_items, second_items).lod

    def find_links(self, items: IntArray) -> ItemLinks:
        """Return each marker's strongest links, overall and outside its original group."""
        placements = self._initial_map.placements
        in_order = np.concatenate(
            [*self._initial_map.get_rows_by_group().values(), self._initial_map.rows(UNPLACED)]
        )
        partners = in_order[:: len(in_order) // MAX_LINK_PARTNERS + 1]
        lods = self.score_pairs(items, partners) * (items[:, None] != partners)
        outside = lods * (placements.group[items, None] != placements.group[partners])
        selected = np.zeros(lods.shape, bool)
        for scores, count in ((lods, STRONGEST_LINK_COUNT), (outside, CROSS_GROUP_LINK_COUNT)):
            np.put_along_axis(selected, np.argsort(-scores, axis=1)[:, :count], True, axis=1)
        first, second = np.nonzero(selected & (lods >= MIN_LINK_LOD))
        return ItemLinks(items[first], partners[second], lods[first, second])

    def explain_pair(self, first_item: int, second_item: int) -> str:
        linkage = self.compute_linkages(np.array([first_item]), np.array([second_item]))
        lod, fraction, phase_flipped, shared_count, robust_lod = (
            column.item() for column in linkage
        )
        names = " and ".join(self.context.data.names[[first_item, second_item]].tolist())
        if not shared_count and self.context.cross.kind == OUTBRED:
            return f"{names} segregate in different parents, so only other markers can link them."
        if not shared_count:
            return f"No individual has a call for both {names}."
        if isinstance(self.context.get_population(), LikelihoodPopulation):
            return (
                f"The genotype likelihoods of {names} give a recombination fraction of "
                f"about {fraction:.2f}, with LOD {lod:.1f}."
            )
        text = (
            f"{names} are both called in {shared_count:,} individuals. "
            f"Their recombination fraction is {fraction:.3f}, with LOD {lod:.1f}."
        )
        if phase_flipped and lod >= MIN_LINK_LOD:
            text += " They name the parents the other way round."
        if robust_lod < lod - 1:
            text += f" Without the help of distorted segregation, the LOD is {robust_lod:.1f}."
        return text

    def compute_threshold_profile(self, map: Map, job: Job) -> ThresholdProfile:
        cached, state = self._cached_profile, (map.constraints, map.threshold)
        if cached is None or cached[0] != state:
            self._cached_profile = cached = (
                state,
                thresholds.compute_threshold_profile(self.context, map, job),
            )
        return cached[1]

    def rebuild_at_threshold(self, map: Map, threshold: float, job: Job) -> Map:
        return thresholds.rebuild_at_threshold(self.context, map, threshold, job)

    def build_charts(self, map: Map, job: Job) -> list[Chart]:
        return build_charts(self.context, map, self.get_analyses(map, job))

    def build_tables(self, map: Map, job: Job) -> dict[str, Columns]:
        return build_tables(self.context, map, self.get_analyses(map, job))

    def get_colourings(self, map: Map) -> dict[str, FloatArray]:
        data, extra = self.context.data, map.placements.extra
        segregation = self.context.get_population(map).segregation
        colourings = {
            "Missing calls (%)": 100 * segregation.missing_fraction,
            "Distortion (-log10 p)": segregation.neg_log10_p,
            "Width of the interval (cM)": extra["high"] - extra["low"],
        }
        return colourings | (
            {"The file's chromosome": data.chromosome} if len(data.chromosome) else {}
        )

    def describe_item(self, item: int) -> dict[str, str]:
        data = self.context.data
        counts = count_calls(data.genotype_bitplanes[[item]])[0]
        calls = [f"{count} {CALL_LETTERS[call]}" for call, count in enumerate(counts) if count]
        facts = {"Calls": ", ".join([*calls, f"{len(data.individuals) - counts.sum()} missing"])}
        return facts | (
            {"In the file": position} if (position := data.format_position(item)) else {}
        )

    def find_best_places(self, map: Map, rows: IntArray) -> Places:
        return curation.find_best_places(
            self.context, map, self.get_analyses(map, Job()), rows
        ).places

    def find_best_join(self, map: Map, keep: int, other: int) -> JoinFit:
        analyses = {key: self.get_analysis(map, key) for key in (keep, other)}
        return self.fit_join(map, curation.find_end_joins(self.context, analyses)[keep, other].join)

    def fit_join(self, map: Map, join: Join) -> JoinFit:
        kept, other = (self.get_analysis(map, key) for key in join[:2])
        return curation.fit_join(self.context, kept, other, join)

    def respace_groups(self, map: Map, groups: Sequence[int]) -> Edit:
        return curation.respace_groups(self.context, map, groups)

    def set_individuals_included(self, map: Map, names: Sequence[str], included: bool) -> Edit:
        return curation.set_individuals_included(self.context, map, names, included)

    def build_individuals_table(self, map: Map, job: Job) -> Columns:
        return build_individuals_table(self.context, map, self.get_analyses(map, job))

    def build_graphical_genotypes(
        self, map: Map, group: int, selected: IntArray, only_recombinants: bool
    ) -> GraphicalGenotypes:
        return build_graphical_genotypes(
            self.context, map, self.get_analysis(map, group), selected, only_recombinants
        )

    def find_best_order(self, map: Map, rows: IntArray) -> Places:
        return curation.find_best_order(self.context, map, rows)
