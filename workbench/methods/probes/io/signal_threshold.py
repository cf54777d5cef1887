"""Separate background from signal by Kittler and Illingworth's minimum error thresholding."""

import numpy as np

from workbench.core.array_types import FloatArray, IntArray

SAMPLE_SIZE = 200_000  # cells; bounds the time to sort a large table
BIN_COUNT = 120  # of the stored histogram
MIN_CLASS_FRACTION = 0.001  # of the cells, on either side of the threshold
MIN_SPIKE_FRACTION = 0.05  # of the cells, at the minimum value, to count as clipped background
MAX_GRADES = 10  # distinct values of a scale that is scored by eye
MIN_RELATIVE_SD = 0.05  # of the overall SD, so that a spike of equal values is not fitted as a mode


def _sample_sorted(signals: FloatArray) -> FloatArray:
    if len(signals) > SAMPLE_SIZE:
        signals = np.random.default_rng(0).choice(signals, SAMPLE_SIZE)
    return np.sort(signals).astype(np.float64)


def compute_histogram(signals: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return edges and counts; the outer bins include the few values beyond them."""
    low, high = np.quantile(_sample_sorted(signals), [0.0002, 0.9998]).astype(signals.dtype)
    counts, edges = np.histogram(signals.clip(low, high), BIN_COUNT)
    return edges.astype(np.float64), counts


def estimate_threshold(signals: FloatArray) -> float:
    """Return the threshold. A spike at the minimum is the background, or its part clipped at 0."""
    values = _sample_sorted(signals)
    above_minimum = values[values > values[0]]
    if not len(above_minimum) or len(values) - len(above_minimum) < max(
        MIN_SPIKE_FRACTION * len(values), 3
    ):
        return _split_classes(values)
    if len(np.unique(above_minimum)) > MAX_GRADES and is_valley(
        above_minimum, threshold := _split_classes(above_minimum)
    ):
        return threshold
    return _round_midpoint(values[0], above_minimum[0])


def is_valley(signals: FloatArray, threshold: float) -> bool:
    """Return whether the density at `threshold` is well below that at the median of each side."""
    values = _sample_sorted(signals)
    sides = values[values <= threshold], values[values > threshold]
    if not all(map(len, sides)):
        return False
    low, high = map(np.median, sides)
    radius = min(threshold - low, high - threshold) / 2
    # A skewed background has a long tail.
    centers = low, high, threshold, (2 * threshold + high) / 3
    counts = [np.count_nonzero(np.abs(values - center) <= radius) for center in centers]
    return bool(min(counts[2:]) < 0.7 * min(counts[:2]))


def _split_classes(values: FloatArray) -> float:
    """Return the threshold between two normal or log-normal classes, whichever fit better."""
    sizes = np.flatnonzero(np.diff(values)) + 1  # of the lower class
    eligible = np.minimum(sizes, len(values) - sizes) >= MIN_CLASS_FRACTION * len(values)
    sizes = sizes[eligible] if eligible.any() else sizes
    if not len(sizes):
        return min(float(values[0]), 0.0)
    knee = max(-values[0], float(values[values > 0].min(initial=np.inf)) / 2, 1e-12)
    transformed = np.arcsinh(values / min(knee, np.ptp(values)))
    log_jacobian = np.log(np.hypot(values, min(knee, np.ptp(values)))).mean()
    costs = sorted(
        [
            _compute_split_costs(values, sizes),
            _compute_split_costs(transformed, sizes) + log_jacobian,
        ],
        key=np.min,
    )
    thresholds = [
        _round_midpoint(*values[size - 1 : size + 1]) for size in sizes[np.argmin(costs, axis=1)]
    ]
    return next(
        (threshold for threshold in thresholds if is_valley(values, threshold)), thresholds[0]
    )


def _compute_split_costs(values: FloatArray, sizes: IntArray) -> FloatArray:
    """Return the negative mean log likelihood of two normal classes, for each lower class size."""
    values, cost = values - values.mean(), np.zeros(len(sizes))
    for side, count in ((values, sizes), (values[::-1], len(values) - sizes)):
        mean, square = (np.cumsum(side**power)[count - 1] / count for power in (1, 2))
        variance = square - mean**2 + (MIN_RELATIVE_SD * values.std()) ** 2
        fraction = count / len(values)
        cost += fraction * (np.log(variance) / 2 - np.log(fraction))
    return cost


def _round_midpoint(low: float, high: float) -> float:
    """Return a value near the midpoint, with as few digits as possible."""
    middle, tolerance = (low + high) / 2, max((high - low) / 4, abs(low) * 1e-3)
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(value for value in rounded if abs(value - middle) <= tolerance)
