"""Charts that compare the fitted noise model with the data."""

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray, TextArray
from workbench.core.charts import Chart, Series
from workbench.methods.clone_assembly.model.contig import ClonePositionIndex
from workbench.methods.probes.datasets import HIT, NEGATIVE
from workbench.methods.probes.likelihood.panel import ProbePanel
from workbench.methods.probes.noise.model import compute_no_signal_probability

RANK_LAGS = (1, 2, 3, 5, 7, 10, 14, 20, 30, 45)  # clones between the two of a sampled pair
MAX_PAIRS_PER_LAG = 150  # bounds the time on a large map
MIN_PAIRS_PER_BIN = 8  # a bin with fewer is too noisy to plot
DISTANCE_BIN_EDGES = np.linspace(0, 1.5, 16)  # clone lengths


def build_agreement_charts(
    panel: ProbePanel, positions: ClonePositionIndex, usable: BoolArray
) -> list[Chart]:
    """Chart the fraction of shared hits against the distance of two clones in the map."""
    order = np.lexsort((positions.middle, positions.contig))
    order = order[((positions.contig >= 0) & usable)[order]]
    stride = len(order) // MAX_PAIRS_PER_LAG + 1
    first, second = np.concatenate(
        [[order[:-lag:stride], order[lag::stride]] for lag in RANK_LAGS], axis=1
    )
    distance = np.abs(positions.middle[first] - positions.middle[second])
    near = (positions.contig[first] == positions.contig[second]) & (
        distance < DISTANCE_BIN_EDGES[-1]
    )
    first_calls, second_calls = (
        panel.calls.select_clones(values[near]).to_matrix(len(panel.used))
        for values in (first, second)
    )
    both = 2 * np.count_nonzero((first_calls == HIT) & (second_calls == HIT), axis=1)
    either = both + np.count_nonzero(first_calls + second_calls == HIT + NEGATIVE, axis=1)
    pair_counts, distance_sums, both, either = (
        np.histogram(distance[near], DISTANCE_BIN_EDGES, weights=values)[0]
        for values in (None, distance[near], both, either)
    )
    if not (populated := (pair_counts >= MIN_PAIRS_PER_BIN) & (either > 0)).any():
        return []
    noise, grid = panel.noise, np.linspace(0, DISTANCE_BIN_EDGES[-1], 61)
    rate, false_negative, false_positive = (
        values[panel.used] for values in (noise.rate, noise.false_negative, noise.false_positive)
    )
    no_signal = compute_no_signal_probability(rate, false_negative, false_positive)
    neither = no_signal**2 * np.exp(
        np.outer(np.maximum(1 - grid, 0), rate * (1 - false_negative) ** 2)
    )
    expected = (1 - 2 * no_signal + neither).sum(axis=1) / (1 - no_signal).sum()
    observed = (
        distance_sums[populated] / pair_counts[populated],
        100 * both[populated] / either[populated],
    )
    return [
        Chart(
            "Agreement of neighbours",
            "Distance in the map (inserts)",
            "Hits that are shared (%)",
            (Series("observed", *observed, "points"), Series("fitted model", grid, 100 * expected)),
            "Errors keep the start of the curve below 100%, and past one clone length only chance "
            "is left. Points far from the curve mean that the model does not suit these data.",
        )
    ]


def build_probe_rate_charts(panel: ProbePanel, flaws: TextArray) -> list[Chart]:
    noise = panel.noise
    kinds = [(flaw or "sound", panel.used & (flaws == flaw)) for flaw in np.unique(flaws).tolist()]

    def build_chart(title: str, rates: FloatArray, caption: str, log_y: bool) -> Chart:
        series = [
            Series(label, noise.rate[mask], 100 * rates[mask], "points")
            for label, mask in kinds
            if mask.any()
        ]
        return Chart(title, "Sites in a clone", f"{title} (%)", tuple(series), caption, True, log_y)

    false_positive_caption = (
        "One point a probe. A sticky probe lies above the rest, a repetitive one to their right."
    )
    false_negative_caption = (
        "One point a probe. Each keeps the common rate until its own cells prove another."
    )
    return [
        build_chart("False positives", noise.false_positive, false_positive_caption, True),
        build_chart("False negatives", noise.false_negative, false_negative_caption, False),
    ] * bool(panel.used.any())


def build_clone_hits_chart(hits: IntArray, exclusion_reasons: TextArray) -> Chart:
    edges = np.arange(0, hits.max() + (step := hits.max() // 60 + 1) + 1, step) - 0.5
    series = [
        Series(
            flaw or "used", edges, np.histogram(hits[exclusion_reasons == flaw], edges)[0], "bars"
        )
        for flaw in np.unique(exclusion_reasons).tolist()
    ]
    caption = (
        "A failed clone has far fewer hits than the rest, and a well with two clones far more."
    )
    return Chart("Hits of the clones", "Hits", "Clones", tuple(series), caption, log_y=True)
