"""The table of end clones to use for closing gaps, highest priority first."""

import numpy as np

from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.methods.clone_assembly.review.scored_assembly import ScoredAssembly

CLONES_PER_END = 2  # a first choice and a backup
MIN_PARTNER_PROBABILITY = 0.05  # a less likely partner contig is not named


def create_end_clone_table(scored: ScoredAssembly) -> Columns:
    """Return the end clones: first choices before second, and longer contigs first."""
    map, positions = scored.map, scored.positions
    unflagged = (map.placements.flaw == "")[map.best_rows]
    picks = []
    for end in range(2 * len(scored.contigs)):
        contig, outermost = scored.contigs[end // 2], scored.get_items_from_end(end)
        for choice, item in enumerate(outermost[unflagged[outermost]][:CLONES_PER_END].tolist(), 1):
            inset = (
                contig.right - positions.end[item]
                if end % 2
                else positions.start[item] - contig.left
            )
            picks.append((choice, contig.left - contig.right, end, item, inset))
    choice, negative_length, end, item, inset = np.array(sorted(picks)).reshape(-1, 5).T
    ends, (partner, probability) = end.astype(int), _find_partners(scored)
    names = to_text_array(
        [*(scored.get_name(contig_index) for contig_index in range(len(scored.contigs))), ""]
    )
    return {
        "name": map.items[item.astype(int)],
        "contig": names[ends // 2],
        "end": to_text_array(["left", "right"])[ends % 2],
        "choice": choice.astype(int),
        "from_end": inset,
        "contig_length": -negative_length,
        "may_meet": names[partner[ends]],
        "chance": probability[ends],
    }


def _find_partners(scored: ScoredAssembly) -> tuple[IntArray, FloatArray]:
    """Return each end's most likely partner contig, or -1, and the join's probability."""
    end_count, end_overlaps = 2 * len(scored.contigs), scored.end_overlaps
    partner, best_probability = np.full(end_count, -1), np.full(end_count, np.nan)
    probabilities = scored.calibration.compute_join_probability(end_overlaps.log_ratio)
    for pair_index in np.flatnonzero(probabilities >= MIN_PARTNER_PROBABILITY)[::-1]:
        end_pair = np.array([end_overlaps.first[pair_index], end_overlaps.second[pair_index]])
        partner[end_pair] = end_pair[::-1] // 2
        best_probability[end_pair] = probabilities[pair_index]
    return partner, best_probability
