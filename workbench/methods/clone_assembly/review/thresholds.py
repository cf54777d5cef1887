"""The effect of another threshold on a map: joins are cut or made, and nothing else moves."""

from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
)
from workbench.core.arrays import compute_offsets, compute_prefix_sums
from workbench.core.formatting import LN_10
from workbench.maps.constraint_checks import are_within_ranges, find_forced_ranges
from workbench.maps.model import Group, Map
from workbench.maps.thresholds import ItemLinks, ThresholdProfile
from workbench.methods.clone_assembly.assembler.passes import CONFIDENT_JOIN_FACTOR
from workbench.methods.clone_assembly.assembler.stretches import map_contigs
from workbench.methods.clone_assembly.joining import ends
from workbench.methods.clone_assembly.joining.chaining import (
    chain_contigs,
    find_allowed_joins,
    select_joins,
)
from workbench.methods.clone_assembly.joining.ends import EndOverlaps
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.pipeline import (
    find_forbidden_pairs,
    score_placements,
    to_placements,
)
from workbench.methods.clone_assembly.review.scored_assembly import ScoredAssembly

BIN_COUNT = 30  # of the score histogram
THRESHOLD_MARGIN = 1e-6  # absorbs the rounding between natural and decimal logarithms
AXIS_LIMIT_FACTOR = 4  # times the suggested threshold


def compute_profile(scored: ScoredAssembly, job: Job) -> ThresholdProfile:
    calibration, max_score = scored.calibration, _compute_max_score(scored)
    inner_scores = _compute_inner_scores(scored, max_score, job)
    candidates = _find_candidate_joins(scored)
    first_items, second_items = (
        [scored.get_items_from_end(end)[0] for end in side.tolist()]
        for side in (candidates.first, candidates.second)
    )
    contigs = scored.contigs
    joins = ItemLinks(
        np.concatenate([first_items, *(contig.items[:-1] for contig in contigs)]).astype(int),
        np.concatenate([second_items, *(contig.items[1:] for contig in contigs)]).astype(int),
        np.concatenate([candidates.log_ratio, *(scores[1:] for scores in inner_scores)]),
    )
    edges = np.linspace(0, max_score, BIN_COUNT + 1)
    observed = np.append(scored.end_overlaps.log_ratio, joins.score[len(candidates.first) :])
    end_count = 2 * len(scored.contigs)
    null_counts = (
        calibration.null_distribution.compute_tail_probability(edges)
        * end_count
        * (end_count - 1)
        / 2
    )
    scores = np.sort(joins.score)
    probabilities = calibration.compute_join_probability(scores)
    below = np.searchsorted(scores, edges)
    return ThresholdProfile(
        label="Evidence for a join (log10 likelihood ratio)",
        suggested=calibration.threshold / LN_10,
        edges=edges / LN_10,
        observed=np.histogram(observed, edges)[0],
        null=-np.diff(null_counts),
        false_joins=np.append(np.cumsum(1 - probabilities[::-1])[::-1], 0)[below],
        missed_joins=compute_prefix_sums(probabilities)[below],
        item_count=len(scored.map.items),
        joins=ItemLinks(joins.first, joins.second, joins.score / LN_10),
    )


def apply_threshold(scored: ScoredAssembly, threshold: float, job: Job) -> Map:
    """Return the map at `threshold`, a natural log ratio."""
    map, candidates = scored.map, _find_candidate_joins(scored)
    cuts = [
        np.flatnonzero(scores < threshold)
        for scores in _compute_inner_scores(scored, threshold, job)
    ]
    pieces = [
        contig.split_before(indices) for contig, indices in zip(scored.contigs, cuts, strict=True)
    ]
    offsets = compute_offsets([len(part) for part in pieces])
    new_end = np.stack([2 * offsets[:-1], 2 * offsets[1:] - 1], axis=1).ravel()
    accepted = candidates.select_rows(candidates.log_ratio >= threshold)
    accepted = replace(accepted, first=new_end[accepted.first], second=new_end[accepted.second])
    unchanged, merged = chain_contigs([piece for part in pieces for piece in part], accepted)
    contigs = sorted((part for part in unchanged + merged if len(part) > 1), key=len, reverse=True)
    placements = to_placements(contigs, range(len(contigs)), len(map.items))
    placements.flaw[:] = map.placements.flaw[map.best_rows]
    score_placements(placements, scored.fitted, scored.calibration, contigs, job)
    groups = dict(enumerate(_name_groups(scored, contigs)))
    return map.replace(
        placements=placements, groups=groups, threshold=threshold / LN_10, revisions={}
    )


def _name_groups(scored: ScoredAssembly, contigs: list[Contig]) -> list[Group]:
    """Give each old name to the largest contig made mostly of it; the others add a number."""
    used_names = {group.name for group in scored.map.groups.values()}
    piece_counts: dict[int, int] = {}
    groups = []
    for contig in contigs:
        source = int(np.bincount(scored.positions.contig[contig.items]).argmax())
        name = source_name = scored.get_name(source)
        while source in piece_counts and name in used_names:
            piece_counts[source] += 1
            name = f"{source_name}.{piece_counts[source]}"
        piece_counts.setdefault(source, 1)
        used_names.add(name)
        groups.append(Group(name, details=scored.map.groups[scored.group_ids[source]].details))
    return groups


def _compute_max_score(scored: ScoredAssembly) -> float:
    return max(
        AXIS_LIMIT_FACTOR * scored.calibration.threshold,
        CONFIDENT_JOIN_FACTOR * scored.threshold,
        10 * LN_10,
    )


def _compute_inner_scores(scored: ScoredAssembly, max_score: float, job: Job) -> list[FloatArray]:
    """Return each contig's join scores: exact up to `max_score`, and lower bounds above it.

    A curated join scores infinity, and no join scores below the threshold in use, so that a lower
    threshold cuts nothing.
    """
    map, forced_ranges = scored.map, find_forced_ranges(scored.map)
    scores_by_contig = {scores.contig: scores for scores in scored.group_scores}

    def score_exactly(contig: Contig) -> FloatArray:
        scores, model = scores_by_contig[contig], scored.fitted.model
        return ends.compute_join_scores(
            model, contig, scores.join_scores, max_score, scores.ignored
        )

    inner_scores = []
    exact_scores = map_contigs(job, "Scoring joins", score_exactly, scored.contigs)
    min_score = -np.inf if map.threshold is None else scored.threshold + THRESHOLD_MARGIN
    for group, contig, scores in zip(scored.group_ids, scored.contigs, exact_scores, strict=True):
        is_curated = are_within_ranges(contig.middle, forced_ranges.get(group, ()))
        is_curated[1:] |= map.groups[group].checked
        inner_scores.append(np.where(is_curated, np.inf, np.maximum(scores, min_score)))
    return inner_scores


def _find_candidate_joins(scored: ScoredAssembly) -> EndOverlaps:
    """Return the joins that a lower threshold would make."""
    is_checked = np.array([scored.map.groups[group].checked for group in scored.group_ids], bool)
    end_overlaps = scored.end_overlaps
    end_overlaps = end_overlaps.select_rows(
        ~scored.is_ambiguous
        & (scored.bridging_clones < 0)
        & ~is_checked[end_overlaps.first // 2]
        & ~is_checked[end_overlaps.second // 2]
    )
    forbidden_pairs = find_forbidden_pairs(scored.map)
    if forbidden_pairs:
        contig_ends = ends.extract_ends(scored.fitted.model, scored.contigs)
        end_overlaps = end_overlaps.select_rows(
            find_allowed_joins(end_overlaps, contig_ends, forbidden_pairs)
        )
    return select_joins(
        end_overlaps.select_rows(end_overlaps.log_ratio > 0), np.zeros(len(scored.contigs), bool)
    )
