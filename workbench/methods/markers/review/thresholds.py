"""The number of linkage groups as a function of the LOD threshold."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Chart, Series
from workbench.maps.model import UNPLACED, Map
from workbench.maps.thresholds import ItemLinks, ThresholdProfile
from workbench.methods.markers.building.builder import GeneticMapBuilder
from workbench.methods.markers.building.likelihood_builder import (
    LikelihoodMapBuilder,
    create_builder,
)
from workbench.methods.markers.genetics.linkage import compute_linkage_matrix
from workbench.methods.markers.grouping.chains import compute_null_p_values, list_possible_joins
from workbench.methods.markers.likelihoods.grouping import compute_marker_threshold
from workbench.methods.markers.qc.marker_qc import NO_FLAW
from workbench.methods.markers.review.analysis import GeneticMapContext
from workbench.methods.markers.review.notes import finish_map_with_notes
from workbench.methods.markers.schema import GeneticMapModel
from workbench.methods.markers.settings import GroupSettings

MIN_PROFILE_LOD, MAX_PROFILE_LOD, LOD_STEP = 1.5, 25.0, 0.1  # range and resolution of the profile


@dataclass(frozen=True, eq=False)
class GroupCountProfile(ThresholdProfile):
    group_counts: IntArray = field(kw_only=True)  # at each edge

    def build_chart(self, threshold: float) -> Chart:
        series = (
            Series("linkage groups", self.edges, self.group_counts),
            Series.create_marker_lines("threshold in use", threshold),
        )
        caption = (
            "Where the curve is level, the groups do not depend on the threshold. "
            "It counts by linkage alone, without the file's map."
        )
        return Chart("Groups by threshold", self.label, "Linkage groups", series, caption)


def _create_builder(
    context: GeneticMapContext, map: Map, job: Job, lod: float | None = None
) -> GeneticMapBuilder:
    max_missing = map.provenance.settings.get("most_missing", GroupSettings.most_missing)
    settings = GroupSettings(context.cross.kind, context.map_function, max_missing, lod=lod)
    return create_builder(
        context.datasets,
        settings,
        map.constraints.values(),
        job,
        qc_failures=context.excluded_individuals,
    )


def rebuild_at_threshold(context: GeneticMapContext, map: Map, threshold: float, job: Job) -> Map:
    builder = _create_builder(context, map, job, threshold)
    if map.get_model(GeneticMapModel).error_rate is None:
        return finish_map_with_notes(
            builder, builder.convert_rough_positions(builder.group_by_linkage(threshold))
        )
    return finish_map_with_notes(
        builder, builder.order_and_screen(lambda: builder.group_by_linkage(threshold))
    )


class CandidateJoins(NamedTuple):
    joins: ItemLinks  # a forest over all markers
    backbone: ItemLinks  # the joins that hold groups together
    compared_lods: FloatArray
    suggested_threshold: float


def _list_sketch_joins(builder: GeneticMapBuilder) -> CandidateJoins:
    """Attach each marker to its bubble's seed, and join the seeds as their bubbles are joined."""
    grouping = builder.compute_grouping(None)
    sketch, seeds = grouping.sketch, grouping.sketch.seeds
    pairs = compute_linkage_matrix(sketch.points, sketch.points)
    forest = list_possible_joins(sketch, pairs, grouping.false_joins, MIN_PROFILE_LOD)
    attached = (builder.flaws == NO_FLAW) & ~grouping.ambiguous
    attached[seeds] = False
    lods = (
        grouping.nearest.link.robust_lod[attached] + grouping.threshold - grouping.marker_threshold
    )
    joins = ItemLinks(
        np.concatenate([seeds[forest.first], np.flatnonzero(attached)]),
        np.concatenate([seeds[forest.second], seeds[grouping.nearest.point[attached]]]),
        np.concatenate([forest.score, lods]),
    )
    return CandidateJoins(
        joins,
        forest,
        pairs.robust_lod[np.triu_indices(len(seeds), 1)],
        grouping.suggested_threshold,
    )


def _list_framework_joins(builder: LikelihoodMapBuilder, map: Map) -> CandidateJoins:
    """Attach each other placed marker to the next framework marker of its group."""
    framework = builder.build_framework()
    markers, forest = framework.markers, framework.forest
    parts = [(markers[forest.first], markers[forest.second], forest.score)]
    offset = framework.suggested_threshold - compute_marker_threshold(len(map.groups))
    for rows in map.get_rows_by_group().values():
        if (is_anchor := np.isin(rows, markers)).any():
            anchors = rows[is_anchor][(is_anchor.cumsum() - 1).clip(0)]
            others = rows[~is_anchor]
            parts.append(
                (others, anchors[~is_anchor], np.nan_to_num(map.placements.score[others]) + offset)
            )
    compared = framework.lods[np.triu_indices(len(markers), 1)]
    joins = ItemLinks(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    return CandidateJoins(joins, forest, compared, framework.suggested_threshold)


def compute_threshold_profile(context: GeneticMapContext, map: Map, job: Job) -> GroupCountProfile:
    builder = _create_builder(context, map, job)
    if isinstance(builder, LikelihoodMapBuilder):
        joins, forest, compared, suggested = _list_framework_joins(builder, map)
    else:
        joins, forest, compared, suggested = _list_sketch_joins(builder)
    score, groups = forest.score, map.placements.group
    made = (groups[joins.first] == groups[joins.second]) & (groups[joins.first] != UNPLACED)
    # Joins made by later steps or by the curator count as made at the current threshold.
    joins.score[made] = np.maximum(joins.score[made], map.threshold or 0)
    edges = np.arange(MIN_PROFILE_LOD, max(MAX_PROFILE_LOD, (map.threshold or 0) + 1), LOD_STEP)
    null_counts = len(compared) * compute_null_p_values(edges)
    return GroupCountProfile(
        label="LOD",
        suggested=suggested,
        edges=edges,
        observed=np.histogram(compared, edges)[0],
        null=-np.diff(null_counts),
        false_joins=null_counts,
        missed_joins=np.searchsorted(np.sort(score[score >= suggested]), edges).astype(float),
        item_count=len(context.data),
        joins=joins,
        group_counts=_count_groups(edges, joins, len(context.data)),
    )


def _count_groups(edges: FloatArray, forest: ItemLinks, marker_count: int) -> IntArray:
    """Return the group count at each edge: in a forest, the joined markers minus the joins."""
    best = np.full(marker_count, -np.inf)
    for side in (forest.first, forest.second):
        np.maximum.at(best, side, forest.score)
    joined_markers, join_counts = (
        len(scores) - np.sort(scores).searchsorted(edges) for scores in (best, forest.score)
    )
    return joined_markers - join_counts
