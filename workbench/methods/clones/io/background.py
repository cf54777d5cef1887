"""Separation of a capillary run's true peaks from its background."""

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray

MIN_CONTRAST = 4  # height ratio of true peaks to background; below it a trace is not split
MAX_ROUNDS = 20  # of two-means clustering


def find_true_peaks(trace: IntArray, dyes: IntArray, height: FloatArray) -> BoolArray:
    """Return a mask of true peaks. `trace` and `height` are per peak, and `dyes` per trace.

    Each trace is split by two-means on log height. Where the two clusters are too close, the trace
    is all background or all true: it gets its dye's median cutoff, if most traces have one.
    """
    log_height = np.log(np.maximum(height, 1), dtype=np.float64)
    lower, upper = _fit_two_means(trace, log_height, len(dyes))
    cutoff, separable = (upper + lower) / 2, upper - lower >= np.log(MIN_CONTRAST)
    has_peaks = ~np.isnan(cutoff)
    for dye in np.unique(dyes[has_peaks]):
        of_dye = has_peaks & (dyes == dye)
        median_cutoff = (
            np.median(cutoff[of_dye & separable]) if separable[of_dye].mean() > 0.5 else -np.inf
        )
        cutoff[of_dye & ~separable] = median_cutoff
    return log_height > cutoff[trace]


def _fit_two_means(
    trace: IntArray, log_height: FloatArray, trace_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return each trace's two cluster means, NaN without peaks. Converged traces are skipped."""
    count = np.bincount(trace, minlength=trace_count)
    total = np.bincount(trace, log_height, trace_count)
    active = count > 0
    lower = np.divide(total, count, out=np.full(trace_count, np.nan), where=active)
    upper = lower.copy()
    for _ in range(MAX_ROUNDS):
        cutoff = (upper + lower) / 2
        high = np.flatnonzero(log_height > cutoff[trace])
        above = np.bincount(trace[high], minlength=trace_count)
        sum_above = np.bincount(trace[high], log_height[high], trace_count)
        np.divide(sum_above, above, out=upper, where=active & (above > 0))
        np.divide(total - sum_above, count - above, out=lower, where=active & (above < count))
        active &= (upper + lower) / 2 != cutoff
        active_peaks = np.flatnonzero(active[trace])
        trace, log_height = trace[active_peaks], log_height[active_peaks]
    return lower, upper
