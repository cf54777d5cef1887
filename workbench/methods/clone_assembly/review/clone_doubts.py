"""Doubts about single clones. None proposes an edit that lowers the map's score."""

from collections.abc import Callable, Iterator

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray
from workbench.maps.doubts import Doubt, DoubtType
from workbench.maps.model import UNPLACED, Constraint, ConstraintType
from workbench.maps.proposals import PlacementProposal, RemovalProposal
from workbench.methods.clone_assembly.assembler.placement import CloneLocator, FitType
from workbench.methods.clone_assembly.review.doubts import MIN_ERROR_PROBABILITY
from workbench.methods.clone_assembly.review.edit_gains import EditGains
from workbench.methods.clone_assembly.review.scored_assembly import ScoredAssembly

SUSPECT_P_VALUE = 1e-4  # a placed clone whose fit has a lower p-value is examined
MAX_UNPLACED_TRIALS = 5000  # clones; bounds the time to list doubts

SUSPECT_ITEM = DoubtType("suspect_item", "suspect")
POSSIBLE_PLACEMENT = DoubtType("possible_placement", "possible place")


def iter_suspect_doubts(
    scored: ScoredAssembly, gains: EditGains, explain_flaw: Callable[[int], str], job: Job
) -> Iterator[Doubt]:
    """Yield a doubt for each badly fitting clone whose contig scores higher without it.

    A Q clone has extra bands, but is usually at the right locus. The prior odds of a misplacement
    are therefore counted: those whose removal gains, against those whose removal loses.
    """
    examined_count, candidates = 0, []
    for scores in scored.group_scores:
        job.raise_if_cancelled()
        is_examined = (scores.fit_p_values < SUSPECT_P_VALUE) | scores.ignored
        examined_count += int(is_examined.sum())
        for index in np.flatnonzero(is_examined & (scores.item_scores < 0)).tolist():
            if (gain := gains.compute_removal_gain(scores.contig, index)) > 0:
                candidates.append((scores.rows[index : index + 1], gain))
    prior_odds = (len(candidates) + 1) / (examined_count - len(candidates) + 1)
    spread = scored.calibration.null_distribution.spread
    for rows, gain in candidates:
        probability = float(1 / (1 + np.exp(-gain / spread) / prior_odds))
        if probability < MIN_ERROR_PROBABILITY:
            continue
        names = scored.map.names(rows)
        reason = explain_flaw(int(scored.map.placements.item[rows[0]]))
        yield Doubt(
            SUSPECT_ITEM,
            f"{names[0]} disagrees with the clones that it lies among. {reason}".strip(),
            probability,
            affected_count=1,
            rows=rows,
            names=names,
            proposal="Remove it",
            create_edit=RemovalProposal(rows),
            rejection_constraints=(Constraint(ConstraintType.TRUST, names),),
        )


def iter_placement_doubts(
    scored: ScoredAssembly, gains: EditGains, excluded: BoolArray, job: Job
) -> Iterator[Doubt]:
    """Yield a doubt for each unflagged singleton that fits a contig."""
    map, fitted = scored.map, scored.fitted
    unplaced = (map.placements.group == UNPLACED) & (map.placements.flaw == "")
    locator = CloneLocator(fitted.model, fitted.neighbours, scored.contigs)
    singletons = np.flatnonzero(unplaced[map.best_rows] & fitted.usable & ~excluded)
    for item in singletons[:MAX_UNPLACED_TRIALS].tolist():
        job.raise_if_cancelled()
        location = locator.locate_item(item)
        if location.fit not in (FitType.INSIDE, FitType.OVERHANGING):
            continue
        contig_index = locator.get_contig_index(location)
        placement = locator.compute_placement(location)
        scores, rows = scored.group_scores[contig_index], map.best_rows[[item]]
        if gains.compute_merge_gain(scores.contig, placement) < 0:
            continue
        neighbour = scores.rows[[np.abs(scores.contig.middle - placement.middle[0]).argmin()]]
        names = map.names(rows)
        yield Doubt(
            POSSIBLE_PLACEMENT,
            f"{names[0]} is a singleton, but fits {scored.get_name(contig_index)} "
            f"at {map.names(neighbour)[0]}.",
            float(scored.calibration.compute_join_probability(location.windows[0].log_ratio)),
            affected_count=1,
            rows=np.append(neighbour, rows),
            names=names,
            proposal="Place it there",
            create_edit=PlacementProposal(
                int(rows[0]), scored.group_ids[contig_index], placement.left, placement.right
            ),
            rejection_constraints=(Constraint(ConstraintType.EXCLUDE, names),),
        )
