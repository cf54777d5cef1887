"""Doubts about the joins of contigs. None proposes an edit that lowers the map's score."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import group_indices_by_key
from workbench.maps.doubts import (
    BRANCH,
    POSSIBLE_JOIN,
    WEAK_JOIN,
    Doubt,
    DoubtType,
    create_merge_doubt,
    create_split_doubt,
)
from workbench.maps.edits import FLANKING_ITEM_COUNT
from workbench.methods.clone_assembly.assembler.seed_contigs import select_strong_overlaps
from workbench.methods.clone_assembly.review.edit_gains import EditGains
from workbench.methods.clone_assembly.review.junctions import apply_transform
from workbench.methods.clone_assembly.review.landmarks import format_landmarks
from workbench.methods.clone_assembly.review.scored_assembly import (
    ContigGroupScores,
    ScoredAssembly,
)

MIN_ERROR_PROBABILITY = 0.05  # less likely errors are not listed
NO_SPLIT_PROPOSAL = "Keep it: a split would fit worse"


def iter_join_doubts(scored: ScoredAssembly, gains: EditGains, job: Job) -> Iterator[Doubt]:
    job.map_blocks("Checking joins", ContigGroupScores.get_bridges, scored.group_scores)
    for contig_index in range(len(scored.contigs)):
        job.raise_if_cancelled()
        yield from _iter_weak_joins(scored, gains, contig_index)
    yield from _iter_possible_joins(scored, gains, job)
    yield from _iter_branches(scored, gains)


def compute_error_probability(
    scored: ScoredAssembly, gains: EditGains, contig_index: int, cut: int
) -> float:
    """Return the probability that the join before index `cut` is false.

    Matching the two sides as ends misses a join between interleaved clones, which the loss of
    score from a split shows. The stronger evidence counts.
    """
    scores = scored.group_scores[contig_index]
    evidence = max(scores.join_scores[cut], -gains.compute_split_gain(scores.contig, cut))
    return 1 - float(scored.calibration.compute_join_probability(evidence))


def _iter_weak_joins(
    scored: ScoredAssembly, gains: EditGains, contig_index: int
) -> Iterator[Doubt]:
    """Yield low-confidence joins, and joins that depend on a possibly chimeric clone."""
    scores = scored.group_scores[contig_index]
    counted = np.flatnonzero(~scores.ignored)
    bridge_risk, bridge_names = np.zeros(len(scores.rows)), {}
    for bridge in scores.get_bridges():
        cut = int(counted[bridge.cut])
        if (risk := bridge.compute_false_join_probability(scored.chimera_odds)) > bridge_risk[cut]:
            bridge_risk[cut] = risk
            bridge_names[cut] = scored.map.items[bridge.item]
    upper_bounds = np.fmax(1 - scores.confidence, bridge_risk)
    for cut in scores.find_weakest_cuts(upper_bounds, MIN_ERROR_PROBABILITY):
        probability = compute_error_probability(scored, gains, contig_index, cut)
        (name,) = scored.map.names(scores.rows[cut : cut + 1])
        why = f"The two sides of {scored.get_name(contig_index)} at {name} "
        if bridge_risk[cut] > probability:
            probability = float(bridge_risk[cut])
            why += f"are joined by {bridge_names[cut]} alone, which could be chimeric."
        elif scores.contig.cut_overlaps[cut - 1] <= 0:
            why += "have a gap between them, and nothing shows that they are neighbours."
        else:
            why += "share little more than unrelated clones do."
        yield from iter_split_doubts(scored, gains, contig_index, cut, WEAK_JOIN, why, probability)


def iter_split_doubts(
    scored: ScoredAssembly,
    gains: EditGains,
    contig_index: int,
    cut: int,
    kind: DoubtType,
    why: str,
    probability: float,
) -> Iterator[Doubt]:
    """Yield a doubt about the join before index `cut`, if it is likely enough to list."""
    if probability < MIN_ERROR_PROBABILITY:
        return
    contig, group = scored.contigs[contig_index], scored.group_ids[contig_index]
    position = float(contig.middle[cut - 1 : cut + 1].mean())
    if doubt := create_split_doubt(scored.map, group, position, kind, why, probability):
        if gains.compute_split_gain(contig, cut) < 0:
            doubt = replace(doubt, proposal=NO_SPLIT_PROPOSAL, create_edit=None)
        yield doubt


def compute_end_pair_probabilities(scored: ScoredAssembly) -> FloatArray:
    """Return the probability of each end overlap, given that an end has at most one partner."""
    end_overlaps = scored.end_overlaps
    alone = scored.calibration.compute_join_probability(end_overlaps.log_ratio)
    odds = alone / np.maximum(1 - alone, 1e-12)
    ends = np.stack([end_overlaps.first, end_overlaps.second])
    # A short contig lies within the overlap of two others, so it excludes neither.
    is_rival = ~scored.is_short[ends[::-1] // 2]
    totals = np.bincount(ends.ravel(), (odds * is_rival).ravel(), 2 * len(scored.contigs))
    rival_odds = np.maximum(totals[ends] - odds * is_rival, 0) * is_rival
    return odds / (1 + odds + rival_odds.sum(axis=0))


def _iter_possible_joins(scored: ScoredAssembly, gains: EditGains, job: Job) -> Iterator[Doubt]:
    map, end_overlaps = scored.map, scored.end_overlaps
    probabilities = compute_end_pair_probabilities(scored)
    listed_ends: set[int] = set()
    for pair_index in np.flatnonzero(probabilities >= MIN_ERROR_PROBABILITY).tolist():
        job.raise_if_cancelled()
        end_pair = int(end_overlaps.first[pair_index]), int(end_overlaps.second[pair_index])
        contested = bool(scored.is_ambiguous[pair_index])
        if listed_ends.intersection(end_pair) and not contested:
            continue
        join = scored.create_join(pair_index)
        contigs = {scored.group_ids[end // 2]: scored.contigs[end // 2] for end in end_pair}
        added = apply_transform(contigs[join.other], (join.offset, join.flip))
        if gains.compute_merge_gain(contigs[join.keep], added) < 0:
            continue
        listed_ends.update(end_pair)
        sides = [
            map.best_rows[scored.get_items_from_end(end)[:FLANKING_ITEM_COUNT]] for end in end_pair
        ]
        first_end, second_end = (
            f"{('left', 'right')[end % 2]} end of {scored.get_name(end // 2)}" for end in end_pair
        )
        kind, probability, qualifier = POSSIBLE_JOIN, float(probabilities[pair_index]), "."
        if (bridge := scored.bridging_clones[pair_index]) >= 0:
            probability /= 1 + scored.chimera_odds[bridge]
            qualifier = f", but only through {map.items[bridge]}, which could be chimeric."
        elif contested:
            kind = BRANCH
            qualifier = "; but another contig fits there as well, as it would at a duplication."
        why = f"The {first_end} seems to overlap the {second_end}{qualifier}"
        why += format_landmarks(scored, end_pair)
        yield create_merge_doubt(map, join, sides, kind, why, probability)


def _iter_branches(scored: ScoredAssembly, gains: EditGains) -> Iterator[Doubt]:
    """Yield a doubt where clones overlap those of another locus, and a join there is weak.

    Without a weak join, such overlaps come from a repeat and the map is right.
    """
    map = scored.map
    positions = scored.positions
    typical_length = scored.fitted.model.typical_clone_length
    for first, second in _iter_discordant_overlaps(scored):
        if min(len(first), len(second)) < 2:
            continue
        inner = [
            side for side in (first, second) if positions.inset[side].min() > typical_length / 2
        ]
        if not inner:
            continue
        contig_index, cut = min(
            (_find_weakest_join(scored, side) for side in inner), key=lambda candidate: candidate[2]
        )[:2]
        if 1 - scored.group_scores[contig_index].confidence[cut] < MIN_ERROR_PROBABILITY:
            continue
        first_locus, second_locus = (
            f"{len(side)} clones at {map.items[side[0]]} "
            f"in {scored.get_name(positions.contig[side[0]])}"
            for side in (first, second)
        )
        why = (
            f"{first_locus} overlap {second_locus}: "
            "a duplication, or a wrong join at one of the places."
        )
        probability = compute_error_probability(scored, gains, contig_index, cut)
        for split in iter_split_doubts(scored, gains, contig_index, cut, BRANCH, why, probability):
            yield replace(
                split,
                affected_count=min(split.affected_count, len(first) + len(second)),
                rows=np.concatenate([split.rows[:1], map.best_rows[np.append(first, second)]]),
                names=map.names(map.best_rows[[first[0], second[0]]]),
            )


def _iter_discordant_overlaps(scored: ScoredAssembly) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield the strong overlaps that the map contradicts, grouped by their two loci."""
    map = scored.map
    positions = scored.positions
    typical_length = scored.fitted.model.typical_clone_length
    pairs = select_strong_overlaps(scored.fitted.overlaps, len(map.items))
    unflagged = (positions.contig >= 0) & (map.placements.flaw == "")[map.best_rows]
    discordant = (
        unflagged[pairs.first]
        & unflagged[pairs.second]
        & (positions.compute_overlap(*pairs.item_pairs) < -typical_length)
    )
    items = np.stack([pairs.first[discordant], pairs.second[discordant]])
    involved = np.unique(items)
    involved = involved[np.lexsort((positions.middle[involved], positions.contig[involved]))]
    starts_locus = np.diff(positions.contig[involved], prepend=-1) != 0
    starts_locus |= np.diff(positions.middle[involved], prepend=0) > typical_length
    locus = np.zeros(len(map.items), np.int64)
    locus[involved] = np.cumsum(starts_locus)
    items = np.where(locus[items[0]] < locus[items[1]], items, items[::-1])
    link = locus[items[0]] * (len(involved) + 1) + locus[items[1]]
    for members in group_indices_by_key(link):
        yield np.unique(items[0, members]), np.unique(items[1, members])


def _find_weakest_join(scored: ScoredAssembly, items: IntArray) -> tuple[int, int, float]:
    """Return the contig index, cut and score of the weakest join near `items`."""
    contig_index = int(scored.positions.contig[items[0]])
    scores, middles = scored.group_scores[contig_index], scored.positions.middle[items]
    radius = scored.fitted.model.typical_clone_length
    first, last = np.searchsorted(
        scores.contig.middle, [middles.min() - radius, middles.max() + radius]
    )
    cut = max(first, 1) + int(scores.join_scores[max(first, 1) : last + 1].argmin())
    return contig_index, cut, float(scores.join_scores[cut])
