"""The doubts of a genetic map: the entries of its review queue."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.arrays import are_anticorrelated
from workbench.maps import edits
from workbench.maps.doubts import (
    POSSIBLE_JOIN,
    WEAK_JOIN,
    Doubt,
    DoubtType,
    create_merge_doubt,
    create_split_doubt,
)
from workbench.maps.edit_builder import EditBuilder
from workbench.maps.history import Edit
from workbench.maps.model import NO_ROWS, UNPLACED, Constraint, ConstraintType, Map
from workbench.methods.markers.genetics.linkage import count_called_individuals
from workbench.methods.markers.grouping.fragments import NO_FRAGMENT, get_fragment_ids
from workbench.methods.markers.ordering.gap_support import (
    FILE_LOD,
    MAX_COMPARED_GROUPS,
    compute_link_probability,
    to_probability,
)
from workbench.methods.markers.qc import individual_qc, marker_qc
from workbench.methods.markers.review import curation
from workbench.methods.markers.review.analysis import (
    GeneticMapContext,
    GroupAnalyses,
    GroupAnalysis,
)

MIN_PROBABILITY = 0.01  # less probable doubts are not listed
MIN_FILE_JOIN_PROBABILITY = 0.5  # that a join supported only by the file is false
MIN_REVERSAL_CM = 2.0  # the markers' intervals show smaller uncertainties of order
MAX_LISTED_MARKERS = 50  # per kind of doubt; keeps the queue short
MAX_RETRIED_MARKERS = 2_000  # unplaced markers that are located; bounds the time
STALE_CM, STALE_FRACTION = 0.5, 0.02  # absolute and relative tolerance of edited distances
MIN_RESTORE_LOD = 3.0  # the conventional threshold for linkage
FILE_ORDER_SENTENCES = {
    0: "",
    1: " The file has them as they are.",
    -1: " The file has them turned round.",
}
RESTORABLE_FLAWS = (
    marker_qc.MISFIT,
    marker_qc.AMBIGUOUS_GROUP,
    marker_qc.UNLINKED,
    marker_qc.FEW_CALLS,
)

PRIOR_MAP_JOIN = DoubtType("prior_map_join", "joined by the file")
UNCERTAIN_ORDER = DoubtType("uncertain_order", "uncertain order")
OUTDATED_DISTANCES = DoubtType("outdated_distances", "outdated distances")
PRIOR_MAP_CONFLICT = DoubtType("prior_map_conflict", "differs from the file")
NOISY_MARKER = DoubtType("noisy_marker", "noisy marker")
EXCLUDED_MARKER = DoubtType("excluded_marker", "marker set aside")
EXCLUDED_INDIVIDUAL = DoubtType("excluded_individual", "individual set aside")


def list_doubts(context: GeneticMapContext, map: Map, analyses: GroupAnalyses) -> list[Doubt]:
    doubts = [
        *_iter_join_doubts(context, map, analyses),
        *_iter_noisy_marker_doubts(context, map, analyses),
        *_iter_unplaced_marker_doubts(context, map, analyses),
        *_iter_individual_doubts(context, map),
    ]
    fragment_ids = get_fragment_ids(map)
    for group, analysis in analyses.items():
        doubts += _iter_weak_join_doubts(
            context, map, group, analysis, _find_file_joins(analysis, fragment_ids)
        )
        doubts += _iter_reversal_doubts(context, map, group, analysis)
        doubts += _iter_stale_distance_doubts(context, map, group, analysis)
        doubts += _iter_file_conflict_doubts(context, map, group)
    return doubts


def _find_file_joins(analysis: GroupAnalysis, fragment_ids: IntArray) -> set[int]:
    """Return the weakest gap between each two fragments that the file's map joined."""
    marker_fragments, lods = fragment_ids[analysis.markers], analysis.layout.gap_support.lod
    known = np.flatnonzero(marker_fragments != NO_FRAGMENT)
    weakest: dict[frozenset[int], int] = {}
    for index in np.flatnonzero(np.diff(marker_fragments[known])) if len(lods) else ():
        sides = known[index : index + 2]
        first, last = analysis.loci[sides].tolist()
        first = min(first, len(lods) - 1)
        gap = first + int(lods[first : max(last, first + 1)].argmin())
        pair = frozenset(marker_fragments[sides])
        weakest[pair] = min(weakest.get(pair, gap), gap, key=lods.__getitem__)
    return set(weakest.values())


def _iter_weak_join_doubts(
    context: GeneticMapContext, map: Map, group: int, analysis: GroupAnalysis, file_joins: set[int]
) -> Iterator[Doubt]:
    lods, markers = analysis.layout.gap_support.lod, analysis.markers
    weak = np.flatnonzero(1 - compute_link_probability(lods) >= MIN_PROBABILITY).tolist()
    for gap in sorted(file_joins.union(weak)):
        cut, (left, right) = analysis.locus_offsets[gap + 1], analysis.cm[gap : gap + 2]
        label, other_label = (
            context.data.find_majority_chromosome(side) for side in (markers[:cut], markers[cut:])
        )
        same_chromosome = bool(label) and label == other_label and context.has_chromosome_labels
        why = (
            f"The two sides of this gap of {right - left:.1f} cM are linked with LOD "
            f"{max(lods[gap], 0):.1f} only"
            f"{f', but the file has both on {label}' * same_chromosome}."
        )
        probability = float(
            to_probability(-lods[gap])
            if same_chromosome
            else 1 - compute_link_probability(lods[gap])
        )
        kind = WEAK_JOIN
        if gap in file_joins:
            kind = PRIOR_MAP_JOIN
            probability = max(
                float(1 - compute_link_probability(lods[gap])), MIN_FILE_JOIN_PROBABILITY
            )
            why = (
                f"This join rests on the file's map, and not on linkage (LOD "
                f"{max(lods[gap], 0):.1f}). If the file is wrong here, so is this map."
            )
        if doubt := create_split_doubt(map, group, (left + right) / 2, kind, why, probability):
            yield doubt


def _iter_reversal_doubts(
    context: GeneticMapContext, map: Map, group: int, analysis: GroupAnalysis
) -> Iterator[Doubt]:
    reported: set[int] = set()
    for first, last, lod in analysis.layout.gap_support.reversals:
        stretch = analysis.markers[analysis.locus_offsets[first] : analysis.locus_offsets[last + 1]]
        agreement = _get_file_direction(context, stretch) * _get_file_direction(
            context, analysis.markers
        )
        span = analysis.cm[last] - analysis.cm[first]
        probability = float(to_probability(lod - agreement * FILE_LOD))
        if probability < MIN_PROBABILITY or span < MIN_REVERSAL_CM or reported & {first, last}:
            continue
        reported |= {first, last}
        rows, comparison = stretch[[0, -1]], "better" if lod > 0 else "worse"
        yield Doubt(
            UNCERTAIN_ORDER,
            f"Turned round, these {len(stretch):,} markers over {span:.1f} cM "
            f"fit {comparison} by LOD {abs(lod):.1f}.{FILE_ORDER_SENTENCES[agreement]}",
            probability,
            len(stretch),
            rows,
            map.names(rows),
            "Flip this stretch",
            partial(_flip_and_respace, context, group, rows),
        )


def _get_file_direction(context: GeneticMapContext, markers: IntArray) -> int:
    """Return 1 if the file's positions rise along `markers`, -1 if they fall, 0 if unknown."""
    positions = context.data.get_positions_on(
        context.data.find_majority_chromosome(markers), markers
    )
    positions = positions[np.isfinite(positions)]
    if not context.has_chromosome_labels or len(np.unique(positions)) < 2:
        return 0
    return -1 if are_anticorrelated(np.arange(len(positions)), positions) else 1


def _flip_and_respace(context: GeneticMapContext, group: int, rows: IntArray, map: Map) -> Edit:
    builder, flip = EditBuilder(map), edits.flip_stretch(map, rows)
    builder.apply_edit(flip)
    builder.apply_edit(curation.respace_groups(context, builder.map, [group]))
    return builder.build_edit(flip.operation, flip.text)


def _iter_stale_distance_doubts(
    context: GeneticMapContext, map: Map, group: int, analysis: GroupAnalysis
) -> Iterator[Doubt]:
    if not map.groups[group].edited or len(analysis.cm) < 2:
        return
    current, fitted = np.diff(analysis.cm), np.diff(context.compute_fitted_cm(analysis))
    if np.abs(fitted - current).sum() > STALE_CM + STALE_FRACTION * fitted.sum():
        gap = int(np.abs(fitted - current).argmax())
        rows = analysis.markers[analysis.locus_offsets[gap : gap + 2]]
        yield Doubt(
            OUTDATED_DISTANCES,
            f"After your edits this gap measures {fitted[gap]:.1f} cM, not {current[gap]:.1f}, and "
            f"{map.groups[group].name} {fitted.sum():.1f} cM, not {current.sum():.1f}.",
            1.0,
            len(analysis.markers),
            rows,
            (*map.names(rows), f"{current.sum():.3f} cM"),
            "Estimate the distances again",
            partial(curation.respace_groups, context, groups=[group]),
            key_fields=(*sorted(map.names(rows)), f"{current.sum():.3f}"),
        )


def _iter_join_doubts(
    context: GeneticMapContext, map: Map, analyses: GroupAnalyses
) -> Iterator[Doubt]:
    largest = sorted(analyses, key=lambda key: -len(analyses[key].markers))[:MAX_COMPARED_GROUPS]
    if len(largest) < 2:
        return
    labels = {key: context.data.find_majority_chromosome(analyses[key].markers) for key in largest}
    labelled = context.has_chromosome_labels
    fits = curation.find_end_joins(context, {key: analyses[key] for key in largest})
    for (keep, other), fit in fits.items():
        same_chromosome = labelled and labels[keep] and labels[keep] == labels[other]
        file_support = (
            0 if not (labelled and labels[keep] and labels[other]) else 1 if same_chromosome else -1
        )
        probability = float(compute_link_probability(fit.score + file_support * FILE_LOD))
        if largest.index(keep) > largest.index(other) or probability < 10 * MIN_PROBABILITY:
            continue
        kept, moved = analyses[keep].markers, analyses[other].markers
        after = fit.join.offset + analyses[other].cm[0] > analyses[keep].cm[0]
        sides = kept[::-1] if after else kept, moved if after != fit.join.flip else moved[::-1]
        why = f"Ends of {map.groups[keep].name} and {map.groups[other].name} are linked with LOD "
        file_hint = f", and the file has both on {labels[keep]}" if same_chromosome else ""
        why += f"{fit.score:.1f}{file_hint}."
        ends = [side[: edits.FLANKING_ITEM_COUNT] for side in sides]
        yield create_merge_doubt(map, fit.join, ends, POSSIBLE_JOIN, why, probability)


def _iter_file_conflict_doubts(context: GeneticMapContext, map: Map, group: int) -> Iterator[Doubt]:
    markers = map.rows(group)
    if not (label := context.data.find_majority_chromosome(markers)):
        return
    labels = context.data.chromosome[markers]
    conflicting = markers[(labels != label) & (labels != "")]
    for other_label, count in Counter(context.data.chromosome[conflicting].tolist()).most_common(5):
        rows = conflicting[context.data.chromosome[conflicting] == other_label]
        lod = float(np.nanmax(map.placements.score[rows], initial=0))
        yield Doubt(
            PRIOR_MAP_CONFLICT,
            f"The file has {count:,} of these markers on {other_label}, and their neighbours "
            f"on {label}. The best fits here with LOD {lod:.1f}.",
            max(float(1 - compute_link_probability(lod)), MIN_PROBABILITY),
            count,
            rows,
            map.names(rows[:1]),
            "Remove them",
            partial(edits.remove, rows=rows),
        )


def _iter_noisy_marker_doubts(
    context: GeneticMapContext, map: Map, analyses: GroupAnalyses
) -> Iterator[Doubt]:
    rows, errors = NO_ROWS, np.empty(0)
    for analysis in analyses.values():
        fits = analysis.layout.fits
        rows = np.append(rows, analysis.markers[fits.noisy])
        errors = np.append(errors, fits.errors[fits.noisy])
    call_counts = count_called_individuals(context.get_population(map).alleles[rows])
    for index in np.argsort(-errors / call_counts, kind="stable")[:MAX_LISTED_MARKERS]:
        row, error_rate = rows[[index]], errors[index] / call_counts[index]
        trust = Constraint(ConstraintType.TRUST, map.names(row))
        if map.constraints.get(trust.key) != trust:
            yield Doubt(
                NOISY_MARKER,
                f"About {errors[index]:.0f} of its {call_counts[index]:,} calls disagree with its "
                f"neighbours, where {context.model.error_rate * call_counts[index]:.1f} "
                "would be usual.",
                min(3 * float(error_rate), 0.9),
                1,
                row,
                trust.first,
                "Remove it",
                partial(edits.remove, rows=row),
                (trust,),
            )


def _iter_unplaced_marker_doubts(
    context: GeneticMapContext, map: Map, analyses: GroupAnalyses
) -> Iterator[Doubt]:
    unplaced, flaws = map.rows(UNPLACED), map.placements.flaw
    unplaced = unplaced[
        np.isin(flaws[unplaced], [marker_qc.FLAWS[flaw] for flaw in RESTORABLE_FLAWS])
    ][:MAX_RETRIED_MARKERS]
    if not len(unplaced):
        return
    places, lods = curation.find_best_places(context, map, analyses, unplaced)
    for index in np.argsort(-lods, kind="stable")[:MAX_LISTED_MARKERS]:
        if lods[index] >= MIN_RESTORE_LOD:
            proposal = places.select_rows(slice(index, index + 1))
            location = f"{map.groups[proposal.group[0]].name} at {proposal.start[0]:.1f} cM"
            yield Doubt(
                EXCLUDED_MARKER,
                f"It was set aside ({flaws[proposal.rows[0]]}), but fits {location} with LOD "
                f"{lods[index]:.1f}.",
                min(float(compute_link_probability(lods[index] - 1)), 0.5),
                1,
                proposal.rows,
                map.names(proposal.rows),
                "Put it there",
                partial(edits.restore, places=proposal),
                (Constraint(ConstraintType.EXCLUDE, map.names(proposal.rows)),),
            )


def _iter_individual_doubts(context: GeneticMapContext, map: Map) -> Iterator[Doubt]:
    for name, reason in context.get_exclusions(map).items():
        if reason not in (individual_qc.EXCLUDED_BY_SETTINGS, individual_qc.EXCLUDED_BY_CURATOR):
            yield Doubt(
                EXCLUDED_INDIVIDUAL,
                f"{name} is left out of the map ({reason}).",
                0.05,
                1,
                NO_ROWS,
                (name,),
                "Take it back",
                partial(curation.set_individuals_included, context, names=[name], included=True),
                (individual_qc.create_individual_constraint(name, included=False),),
            )
