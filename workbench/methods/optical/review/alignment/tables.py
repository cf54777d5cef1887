"""The method-specific tables of an alignment map."""

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Columns
from workbench.core.datasets import to_text_array
from workbench.maps.model import UNPLACED, Map
from workbench.methods.optical.alignment.context import AlignmentContext
from workbench.methods.optical.copy_number.coverage import BinnedCoverage
from workbench.methods.optical.datasets import get_sequence_names

MIN_INFORMATIVE_PROBABILITY = 0.9  # of aligning; above it, a failure points to the molecule itself


def find_informative_unaligned(context: AlignmentContext, map: Map) -> tuple[IntArray, FloatArray]:
    """Return the unplaced molecules that were likely to align, and their probabilities."""
    logistic = context.fit_alignment_probability(context.get_threshold(map))
    kept = context.find_retained_items(map)
    if logistic is None:
        return kept[:0], np.empty(0)
    unplaced = kept[map.placements.group[map.best_rows[kept]] == UNPLACED]
    unplaced = unplaced[np.argsort(-context.result.self_scores[unplaced], kind="stable")]
    probability = logistic.predict_probability(context.result.self_scores[unplaced])
    return unplaced[probability >= MIN_INFORMATIVE_PROBABILITY], probability[
        probability >= MIN_INFORMATIVE_PROBABILITY
    ]


def create_informative_table(context: AlignmentContext, map: Map) -> Columns:
    items, probability = find_informative_unaligned(context, map)
    return {
        "name": map.items[items],
        "length_kb": (context.molecules.lengths[items] / 1000).round(1),
        "sites": context.molecules.site_counts[items],
        "self_score": context.result.self_scores[items],
        "chance_of_aligning": probability,
        "best_score": context.gather_by_row(context.alignments.score, np.nan)[items],
        "p_value": map.placements.extra["p_value"][items],
    }


def create_split_table(context: AlignmentContext, map: Map) -> Columns:
    placements, rows = map.placements, context.find_active_rows(map)
    rows = rows[np.bincount(placements.item[rows], minlength=1)[placements.item[rows]] > 1]
    rows = rows[np.lexsort((placements.item_start[rows], placements.item[rows]))]
    kb = context.molecules.lengths[placements.item[rows]] / 1000
    return {
        "name": map.items[placements.item[rows]],
        "from_kb": (placements.item_start[rows] * kb).round(1),
        "to_kb": (placements.item_end[rows] * kb).round(1),
        "reference": get_sequence_names(context.reference)[placements.group[rows]],
        "start": placements.start[rows].round(),
        "end": placements.end[rows].round(),
        "strand": to_text_array(np.where(placements.strand[rows] > 0, "+", "-")),
        "score": placements.score[rows],
    }


def create_segments_table(context: AlignmentContext, coverage: BinnedCoverage) -> Columns:
    segments = coverage.segments
    return {
        "reference": get_sequence_names(context.reference)[segments.group],
        "from_Mb": segments.start / 1e6,
        "to_Mb": segments.end / 1e6,
        "copies": segments.copies.round(2),
        "molecules": segments.molecules.round(),
        "expected": segments.expected.round(),
        "log10_odds": segments.log10_ratio.round(1),
    }
