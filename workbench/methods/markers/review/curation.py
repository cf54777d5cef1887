"""Edits specific to genetic maps, and the proposals behind the shared edits."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums
from workbench.core.errors import EditError
from workbench.core.formatting import LN_10
from workbench.maps.analyzer import JoinFit
from workbench.maps.edit_builder import EditBuilder, expand_move_groups, get_common_group
from workbench.maps.edits import Join, Places
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Map
from workbench.methods.markers.genetics.crosses import OUTBRED, to_chain_distance
from workbench.methods.markers.genetics.population import Population
from workbench.methods.markers.grouping.groups import estimate_rough_positions
from workbench.methods.markers.likelihoods.grouping import locate_in_group, locate_on_own_framework
from workbench.methods.markers.likelihoods.population import LikelihoodPopulation
from workbench.methods.markers.likelihoods.two_point import (
    compute_feature_linkage,
    extract_features,
)
from workbench.methods.markers.ordering.gap_support import (
    compute_end_linkage,
    compute_link_probability,
)
from workbench.methods.markers.ordering.hmm import add_calls_to_totals, compute_log_likelihood
from workbench.methods.markers.ordering.insertion import MarkerLocations, locate_markers
from workbench.methods.markers.ordering.layouts import (
    LinkageGroupLayout,
    OrderedGroup,
    build_layout,
)
from workbench.methods.markers.qc import individual_qc
from workbench.methods.markers.review.analysis import (
    GeneticMapContext,
    GroupAnalyses,
    GroupAnalysis,
)
from workbench.methods.markers.schema import PARENT_COLUMNS

MIN_PLACEMENT_LOD = 1.0  # odds of 10 to 1; below it, a marker stays unplaced
MIN_BIN_SPACING_CM = 1e-3  # keeps the bins distinct and in order
NO_MATCHES = np.empty(0)


class ScoredPlaces(NamedTuple):
    places: Places
    lod: FloatArray


def respace_groups(context: GeneticMapContext, map: Map, groups: Iterable[int]) -> Edit:
    """Return the edit that estimates the distances of `groups` again, keeping their order."""
    builder, keys = EditBuilder(map), list(groups)
    _update_distances(context, builder, keys)
    subject = map.groups[keys[0]].name if len(keys) == 1 else f"{len(keys):,} linkage groups"
    return builder.build_edit("respace", f"Estimate the distances of {subject} again")


def _update_distances(
    context: GeneticMapContext, builder: EditBuilder, groups: Sequence[int]
) -> None:
    map = builder.map
    for group in groups:
        analysis = context.analyze_group(map, map.rows(group))
        cm, (locus_order, _, fits, *_) = (
            _enforce_min_spacing(context.compute_fitted_cm(analysis)),
            analysis.layout,
        )
        low, high = (np.interp(bound, locus_order.positions, cm) for bound in (fits.low, fits.high))
        builder.set_rows(
            analysis.markers,
            start=cm[locus_order.loci],
            end=cm[locus_order.loci],
            low=low,
            high=high,
            **compute_parent_columns(context, analysis),
        )
    builder.finalize_groups(*groups)


def compute_parent_columns(context: GeneticMapContext, analysis: GroupAnalysis) -> dict[str, Any]:
    """Return the markers' female and male cM, or nothing for an inbred cross."""
    positions = analysis.layout.compute_cm_positions(context.map_function)[1:, analysis.loci]
    return dict(zip(PARENT_COLUMNS, positions, strict=False))


def _enforce_min_spacing(cm: FloatArray) -> FloatArray:
    return compute_prefix_sums(np.maximum(np.diff(cm), MIN_BIN_SPACING_CM))


def set_individuals_included(
    context: GeneticMapContext, map: Map, names: Sequence[str], included: bool
) -> Edit:
    """Return the edit that includes or excludes `names` and estimates every distance again."""
    if not names:
        raise EditError("No individual is selected.")
    builder = EditBuilder(map)
    builder.add_constraints(
        *(individual_qc.create_individual_constraint(name, included) for name in names)
    )
    excluded = context.get_exclusions(builder.map)
    if included and (still_excluded := [name for name in names if name in excluded]):
        raise EditError(
            f"{still_excluded[0]} is excluded by --leave-out; rebuild the map to include it."
        )
    if len(context.data.individuals) - len(excluded) < 2:
        raise EditError("At least two individuals must remain included.")
    _update_distances(context, builder, list(map.groups))
    subject = names[0] if len(names) == 1 else f"{len(names):,} individuals"
    return builder.build_edit(
        "use_individuals", f"Take back {subject}" if included else f"Set aside {subject}"
    )


def find_best_order(context: GeneticMapContext, map: Map, rows: IntArray) -> Places:
    """Permute the bins of `rows` among their positions, and re-estimate their group's distances."""
    selected = expand_move_groups(map, rows)
    group = get_common_group(map, selected)
    best = current = context.analyze_group(map, map.rows(group))
    slots = np.unique(current.loci[np.isin(current.markers, selected)])
    if len(slots) < 2:
        raise EditError("Select markers of at least two bins.")
    population, job = context.get_population(map), Job(1)
    if isinstance(population, LikelihoodPopulation):
        rough_positions = locate_on_own_framework(population, current.markers, job)
    else:
        rough_positions = estimate_rough_positions(population.linking_alleles[current.markers], job)
    calls = population.encode_calls(current.markers, current.phases)
    locus_order = build_layout(calls, rough_positions, context.cross, job).locus_order
    target_positions = (
        np.bincount(current.loci, locus_order.positions[locus_order.loci])
        / current.layout.locus_order.counts
    )
    for direction in (1, -1) if np.cov(target_positions, current.cm)[0, 1] >= 0 else (-1, 1):
        cm = current.cm.copy()
        cm[slots[np.argsort(direction * target_positions[slots], kind="stable")]] = current.cm[
            slots
        ]
        order = np.argsort(cm[current.loci], kind="stable")
        candidate = context.analyze_group(map, current.markers[order], cm[current.loci][order])
        best = candidate if candidate.lod > best.lod + 0.05 else best
    if best is current:
        raise EditError("No better order was found for these bins.")
    start = _enforce_min_spacing(context.compute_fitted_cm(best))[best.loci]
    return Places(best.markers, np.full(len(start), group), start, start)


def find_best_places(
    context: GeneticMapContext, map: Map, analyses: GroupAnalyses, rows: IntArray
) -> ScoredPlaces:
    """Locate `rows` in either phase, using the genotypes inferred from the other markers."""
    population = context.get_population(map)
    lod, group, cm = np.zeros(len(rows)), np.full(len(rows), UNPLACED), np.full(len(rows), np.nan)
    for key, analysis in analyses.items():
        layout = analysis.layout
        if (is_member := np.isin(analysis.markers, rows)).any():
            layout = layout._replace(totals=layout.totals.copy())
            member_calls = population.encode_calls(
                analysis.markers[is_member], analysis.phases[is_member]
            )
            add_calls_to_totals(
                layout.totals, member_calls, analysis.loci[is_member], -analysis.weights[is_member]
            )
        locations = _locate_markers(population, rows, layout)
        ends = layout.locus_order.positions[[0, -1]]
        overhang = locations.position - np.clip(locations.position, *ends)
        overhang_cm = np.sign(overhang) * context.cross.to_centimorgans(
            np.abs(overhang), context.map_function
        )
        better = locations.lod > lod
        lod[better], group[better] = locations.lod[better], key
        cm[better] = (analysis.to_cm(locations.position) + overhang_cm)[better]
    group[lod < MIN_PLACEMENT_LOD] = UNPLACED
    return ScoredPlaces(Places(rows, group, cm, cm), lod)


def _locate_markers(
    population: Population, markers: IntArray, layout: LinkageGroupLayout
) -> MarkerLocations:
    unflipped = np.zeros(len(markers), bool)
    if not isinstance(population, LikelihoodPopulation):
        return locate_markers(population.encode_calls(markers, unflipped), layout, noisy=True)
    position, lod = locate_in_group(population, markers, OrderedGroup(markers, layout))
    return MarkerLocations(lod, position, unflipped)


def find_end_joins(
    context: GeneticMapContext, analyses: GroupAnalyses
) -> dict[tuple[int, int], JoinFit]:
    """Return the best end-to-end join of each ordered pair of groups."""
    keys = list(analyses)
    ends = np.concatenate([analyses[key].layout.genotypes[[0, -1]] for key in keys])
    if context.cross.kind == OUTBRED:
        features = extract_features(ends, context.cross, context.data.family_offsets)
        linkage = compute_feature_linkage(features, features)
        lods, gaps = linkage.lod, to_chain_distance(linkage.fraction)
    else:
        lods, gaps, _ = compute_end_linkage(ends, context.cross)
    fits = {}
    for keep_index, keep in enumerate(keys):
        for other_index, other in enumerate(keys):
            block = (
                slice(2 * keep_index, 2 * keep_index + 2),
                slice(2 * other_index, 2 * other_index + 2),
            )
            keep_end, other_end = divmod(int(lods[block].argmax()), 2)
            gap = float(
                context.cross.to_centimorgans(
                    gaps[block][keep_end, other_end], context.map_function
                )
            )
            keep_cm, other_cm = analyses[keep].cm, analyses[other].cm
            offset = (
                keep_cm[-1] + gap - other_cm[0] if keep_end else keep_cm[0] - gap - other_cm[-1]
            )
            lod = float(lods[block].max())
            join = Join(keep, other, float(offset), keep_end == other_end)
            fits[keep, other] = JoinFit(
                join, lod, float(compute_link_probability(lod)), *[NO_MATCHES] * 2
            )
    return {pair: fit for pair, fit in fits.items() if pair[0] != pair[1]}


def fit_join(
    context: GeneticMapContext, kept: GroupAnalysis, other: GroupAnalysis, join: Join
) -> JoinFit:
    """Return the LOD of `join`, in the better phase, against the two groups being unlinked."""
    other_cm = (other.cm[0] + other.cm[-1] - other.cm if join.flip else other.cm) + join.offset

    model = kept.layout.model.with_error_rate(context.model.error_rate)

    def score_order(totals: FloatArray, cm: FloatArray) -> float:
        order = np.argsort(cm, kind="stable")
        gaps = context.cross.from_centimorgans(np.diff(cm[order]), context.map_function)
        return compute_log_likelihood(totals[order], gaps, model)

    kept_totals, other_totals = kept.layout.totals, other.layout.totals
    cm, totals = np.concatenate([kept.cm, other_cm]), np.concatenate([kept_totals, other_totals])
    added, joined = slice(len(kept_totals), None), score_order(totals, cm)
    # Each parent of each family has its own phase, which a permutation of the classes flips.
    flips = (
        [[2, 3, 0, 1], [1, 0, 3, 2]]
        if context.cross.kind == OUTBRED
        else [list(range(totals.shape[1]))[::-1]]
    )
    for (start, stop), flip in product(pairwise(context.data.family_offsets), flips):
        candidate = totals.copy()
        candidate[added, :, start:stop] = totals[added, flip, start:stop]
        if (score := score_order(candidate, cm)) > joined:
            totals, joined = candidate, score
    lod = (joined - score_order(kept_totals, kept.cm) - score_order(other_totals, other_cm)) / LN_10
    return JoinFit(join, lod, float(compute_link_probability(lod)), NO_MATCHES, NO_MATCHES)
