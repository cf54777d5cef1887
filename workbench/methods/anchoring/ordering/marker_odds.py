"""Log odds from markers for the order and direction of the blocks in a layout.

Positions in cM are modelled as rising along the chromosome at an unknown rate, exponentially
distributed about the local rate, with normal errors. So noise decides nothing where there is no
recombination.
"""

from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.anchoring.model.links import MARKER_LOG_ODDS, EvidenceLinks, PlacedMarkers
from workbench.methods.anchoring.model.record_table import RecordTable
from workbench.methods.anchoring.model.statistics import (
    compute_group_means,
    compute_group_medians,
    compute_group_sums,
    encode_key_tuples,
    estimate_direction,
    iter_groups,
)

RATE_WINDOW_MARKERS = 25  # on each side, for the local recombination rate
MIN_RELATIVE_RATE = 0.03  # of a group's mean rate; keeps the local rate positive
CONSENSUS_ERROR_CM = 0.7  # SD added by merging maps onto one scale
OUTLIER_SD, OUTLIER_RATE_FACTOR = 3.0, 4.0  # markers further from their block's median are clipped
MIN_CURVATURE_MARKERS, MAX_CHI_SQUARE_RATIO = 20, 4.0  # for a unit to count as curved
CURVATURE_DEGREES = 4  # of freedom
MAX_EFFECTIVE_MARKERS = 3  # caps the log odds that one map can give


@dataclass(frozen=True, eq=False)
class MarkerSummary(RecordTable):
    """One entry for each line (linkage group) and unit, in that order. cM rise along the layout."""

    line: IntArray
    unit: IntArray
    weight: FloatArray  # the map's, relative to the mean of all
    count: FloatArray
    position: FloatArray  # mean
    cm: FloatArray  # mean
    error: FloatArray  # of a single marker
    rate: FloatArray  # local cM per bp
    sum_of_squares: FloatArray  # of the positions
    sum_of_products: FloatArray  # of position and cM
    cm_sum_of_squares: FloatArray

    @property
    def variance(self) -> FloatArray:
        return self.error**2 / self.count


def summarise_markers(
    links: EvidenceLinks, placed: PlacedMarkers, units: IntArray, use_consensus: bool = False
) -> MarkerSummary:
    """Summarise by `units`, one for each row. With `use_consensus`, lines are whole chromosomes."""
    markers, x = placed.markers, placed.position
    line, cm = (markers.chromosome, markers.locus) if use_consensus else (markers.group, markers.cm)
    error = np.hypot(
        links.errors[markers.group],
        np.maximum(CONSENSUS_ERROR_CM, markers.locus_radius / 2) * use_consensus,
    )
    cm, rate = _orient_and_estimate_rates(line, x, cm)
    entry, first = encode_key_tuples(line, units[placed.row])
    median = compute_group_medians(entry, cm)[entry]
    max_deviation = OUTLIER_SD * error + OUTLIER_RATE_FACTOR * rate * np.abs(
        x - compute_group_medians(entry, x)[entry]
    )
    has_median = np.bincount(entry)[entry] > 2
    cm = np.where(has_median, cm.clip(median - max_deviation, median + max_deviation), cm)
    weights = links.weights[markers.group]
    position = compute_group_means(entry, x, markers.weight)
    mean_cm = compute_group_means(entry, cm, markers.weight)
    inset = x - position[entry]
    return MarkerSummary(
        line[first],
        units[placed.row[first]],
        compute_group_means(entry, weights, markers.weight) / links.mean_genetic_weight,
        compute_group_sums(entry, markers.weight),
        position,
        mean_cm,
        compute_group_means(entry, error, markers.weight),
        compute_group_means(entry, rate, markers.weight),
        compute_group_sums(entry, markers.weight * inset**2),
        compute_group_sums(entry, markers.weight * inset * cm),
        compute_group_sums(entry, markers.weight * (cm - mean_cm[entry]) ** 2),
    )


def _orient_and_estimate_rates(
    line: IntArray, x: FloatArray, cm: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the cM, negated where needed to rise with `x`, and the rate around each marker."""
    cm, rate = cm.copy(), np.zeros(len(cm))
    for _, indices in iter_groups(line):
        indices = indices[np.argsort(x[indices], kind="stable")]
        cm[indices] *= estimate_direction(x[indices], cm[indices])
        positions, ranked, rank = x[indices], np.sort(cm[indices]), np.arange(len(indices))
        low = (rank - RATE_WINDOW_MARKERS).clip(0)
        high = (rank + RATE_WINDOW_MARKERS).clip(max=len(indices) - 1)
        local = (ranked[high] - ranked[low]) / (positions[high] - positions[low] + 1)
        rate[indices] = np.maximum(
            local, MIN_RELATIVE_RATE * (np.ptp(ranked) + 1) / (np.ptp(positions) + 1)
        )
    return cm, rate


def compute_increase_log_odds(z: FloatArray, expected: FloatArray) -> FloatArray:
    """Return the log odds that a `z` SD difference is positive; its prior mean is `expected`."""
    from scipy.special import log_ndtr

    decay = 1 / np.maximum(expected, 1e-4)
    return log_ndtr(z - decay) - log_ndtr(-z - decay) - 2 * z * decay


def compute_direction_log_odds(summary: MarkerSummary, unit_count: int) -> FloatArray:
    """Return the log odds that each unit is oriented correctly.

    Many markers that fit no line, as in a contig that folds back on itself, give no direction.
    """
    leverage = np.sqrt(summary.sum_of_squares)
    trend = summary.sum_of_products / np.maximum(leverage, 1)
    residual = (summary.cm_sum_of_squares - trend**2).clip(0)
    # Beyond the markers' own error, residuals are a shared curvature, which does not average out.
    curvature = (residual - MAX_CHI_SQUARE_RATIO * summary.count * summary.error**2).clip(0)
    error = np.sqrt(
        summary.error**2 + curvature * (summary.count >= MIN_CURVATURE_MARKERS) / CURVATURE_DEGREES
    )
    z = trend / error
    log_odds = compute_increase_log_odds(z, summary.rate * leverage / error)
    limit = MARKER_LOG_ODDS * np.minimum(summary.count - 1, MAX_EFFECTIVE_MARKERS).clip(0.25)
    return compute_group_sums(
        summary.unit, summary.weight * log_odds.clip(-limit, limit), unit_count
    )


def compute_order_log_odds(summary: MarkerSummary, unit_count: int) -> FloatArray:
    """Return the log odds that each unit follows the previous one; NaN if they share no line."""
    first = np.flatnonzero((np.diff(summary.line) == 0) & (np.diff(summary.unit) == 1))
    left, right = summary.select_rows(first), summary.select_rows(first + 1)
    error = np.sqrt(left.variance + right.variance)
    expected = (left.rate + right.rate) / 2 * (right.position - left.position)
    log_odds = compute_increase_log_odds((right.cm - left.cm) / error, expected / error)
    limit = MARKER_LOG_ODDS * np.minimum(np.minimum(left.count, right.count), MAX_EFFECTIVE_MARKERS)
    total = np.bincount(right.unit, left.weight * log_odds.clip(-limit, limit), unit_count)
    return np.where(np.bincount(right.unit, minlength=unit_count) > 0, total, np.nan)
