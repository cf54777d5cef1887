"""Charts of how well the scores of clone pairs agree with the finished map."""

import numpy as np

from workbench.core.charts import Chart, Series
from workbench.core.formatting import LN_10
from workbench.methods.clone_assembly.assembler.calibration import classify_pairs
from workbench.methods.clone_assembly.review.scored_assembly import ScoredAssembly

RATIO_AXIS_LABEL = "log10 likelihood ratio of a pair"


def create_pair_charts(scored: ScoredAssembly) -> list[Chart]:
    pairs, pair_calibration = scored.fitted.overlaps, scored.calibration.pair_calibration
    if not len(pairs.first):
        return []
    overlapping, disjoint = classify_pairs(
        pairs, scored.positions, scored.fitted.model.typical_clone_length
    )
    edges = np.linspace(0, max(float(np.quantile(pairs.log_ratio, 0.98)), LN_10), 61)
    true_counts, false_counts = (
        np.histogram(pairs.log_ratio[mask], edges)[0] for mask in (overlapping, disjoint)
    )
    centers = (edges[1:] + edges[:-1]) / 2 / LN_10
    count_series = (
        Series("overlap in the map", edges / LN_10, true_counts, "bars"),
        Series("lie apart", centers, np.where(false_counts, false_counts, np.nan), "points"),
    )
    calibration_edges = np.linspace(0, pair_calibration.log_ratios[-1], 41)
    true_counts, false_counts = (
        np.histogram(pairs.log_ratio[mask], calibration_edges)[0]
        for mask in (overlapping, disjoint)
    )
    populated = true_counts + false_counts >= 10
    centers = (calibration_edges[1:] + calibration_edges[:-1]) / 2 / LN_10
    probability_series = (
        Series(
            "share that overlap",
            centers[populated],
            true_counts[populated] / (true_counts + false_counts)[populated],
            "points",
        ),
        Series(
            "probability given",
            calibration_edges / LN_10,
            pair_calibration.compute_probability(calibration_edges),
        ),
    )
    count_caption = (
        "Pairs that score high but lie apart come from repeats, or from faults in the map."
    )
    probability_caption = "The probability shown for a pair is read from this curve."
    return [
        Chart(
            "Scores of pairs", RATIO_AXIS_LABEL, "Pairs", count_series, count_caption, log_y=True
        ),
        Chart(
            "Chance of an overlap",
            RATIO_AXIS_LABEL,
            "Probability",
            probability_series,
            probability_caption,
        ),
    ]
