"""Figures 1 to 5 and 8 to 11, and tables 1 and 2, of Sarkar et al., for the user's data."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray, NumericArray
from workbench.core.charts import Chart, Columns, Series
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.methods.optical.aligner.scores import LIKELIHOOD, SOMA
from workbench.methods.optical.datasets import format_contig_title, get_sequence_names
from workbench.methods.optical.review.alignment.diagnostics import SignificanceDiagnostics
from workbench.methods.optical.significance.calibration import to_specificity
from workbench.methods.optical.significance.shuffling import DIRECT_SHUFFLE_COUNT

SCORE_NAMES = {SOMA: "SOMA-like", LIKELIHOOD: "likelihood ratio"}
MIN_FRAGMENT_COUNT, SPECTRUM_BAND_COUNT = 20, 40  # averaging in bands smooths the periodogram
MAX_PLOTTED_STATISTIC = 25  # a larger test statistic is significant with any shuffles
SMOOTHING_BIN_COUNT = 12  # equal-count bins of a trend line
# Points of the curve; kernel width as a fraction of the region.
RATE_STEPS, RATE_BANDWIDTH = 300, 0.02


class FigureRequest(NamedTuple):
    diagnostics: SignificanceDiagnostics
    threshold: float  # as -log10 p
    group: int  # the displayed contig
    job: Job


class CaptionedTable(NamedTuple):
    columns: Columns
    caption: str


def format_specificity(threshold: float) -> str:
    """Format the specificity with enough digits to distinguish it from 100%."""
    return f"{to_specificity(threshold):.{int(threshold) + 2}g}%"


def _create_scatter(
    label: str, x: NumericArray, y: FloatArray, items: IntArray | None = None
) -> Series:
    finite = np.isfinite(x) & np.isfinite(y)
    return Series(label, x[finite], y[finite], "points", None if items is None else items[finite])


def _create_diagonal(values: FloatArray, label: str = "equal") -> Series:
    finite = values[np.isfinite(values)]
    ends = np.array([finite.min(), finite.max()]) if len(finite) else np.zeros(2)
    return Series(label, ends, ends, "dashed")


def _create_axis_extent(x: float, top: float) -> Series:
    """Return an invisible series that extends the y axis from 0 to `top`."""
    return Series("", np.full(3, x), np.array([0, np.nan, top]))


def _create_trend_line(label: str, x: NumericArray, y: FloatArray) -> Series:
    groups = np.array_split(np.argsort(x), SMOOTHING_BIN_COUNT)
    x, y = (np.array([values[indices].mean() for indices in groups]) for values in (x, y))
    return Series(label, x, y)


def _format_contig(request: FigureRequest) -> str:
    return format_contig_title(
        get_sequence_names(request.diagnostics.context.reference)[request.group]
    )


def _rank_fragments(request: FigureRequest) -> tuple[FloatArray, str]:
    reference = request.diagnostics.context.reference
    sizes, name = np.diff(reference.get_sites(request.group)), _format_contig(request)
    if len(sizes) < MIN_FRAGMENT_COUNT:
        raise WorkbenchError(f"There are too few fragments on {name}; choose another.")
    return (np.argsort(np.argsort(sizes, kind="stable")) + 0.5) / len(sizes), name


def plot_neighbour_ranks(request: FigureRequest) -> Chart:
    ranks, name = _rank_fragments(request)
    correlation = np.corrcoef(ranks[:-1], ranks[1:])[0, 1]
    return Chart(
        f"Neighbouring fragments of {name}",
        "Rank of a fragment's size",
        "Rank of the next",
        (_create_scatter("", ranks[:-1], ranks[1:]),),
        f"An even scatter justifies shuffling the fragments. The correlation is {correlation:.3f}.",
    )


def plot_rank_spectrum(request: FigureRequest) -> Chart:
    ranks, name = _rank_fragments(request)
    power = np.abs(np.fft.rfft(ranks - ranks.mean()))[1:] ** 2 / (len(ranks) * ranks.var())
    bands = np.array_split(np.arange(len(power)), min(SPECTRUM_BAND_COUNT, len(power) // 5))
    frequency = np.array([(band.mean() + 1) / len(ranks) for band in bands])
    return Chart(
        f"Spectrum of the fragment ranks of {name}",
        "Cycles for each fragment",
        "Spectral density",
        (
            Series("observed", frequency, np.array([power[band].mean() for band in bands])),
            Series("independent fragments", np.array([0, 0.5]), np.ones(2), "dashed"),
            _create_axis_extent(0, 2),
        ),
        "A flat line means no pattern in the order of the fragments. Repeats make peaks.",
    )


def plot_null_score_pairs(score: str, request: FigureRequest) -> Chart:
    sample = request.diagnostics.rescore_sample(score, request.job)
    first, second = np.maximum(sample.null.scores, sample.calibration.score_floor).T[:2]
    correlation = np.corrcoef(first, second)[0, 1] if first.std() and second.std() else 0
    return Chart(
        f"Best spurious {SCORE_NAMES[score]} scores",
        "Against one shuffled reference",
        "Against another",
        (_create_scatter("molecules", first, second, sample.items), _create_diagonal(first)),
        f"The correlation is {correlation:.2f}. The higher it is, the more each molecule needs a "
        "threshold of its own.",
    )


def plot_null_spread(request: FigureRequest) -> Chart:
    sample = request.diagnostics.get_sample()
    mean, fifth = sample.null_mean, sample.null.scores[:, DIRECT_SHUFFLE_COUNT]
    deviation = np.abs(np.maximum(fifth, sample.calibration.score_floor) - mean)
    return Chart(
        "Spread of the spurious scores",
        "Mean of four shuffles",
        "Distance of a fifth",
        (
            _create_scatter("molecules", mean, deviation, sample.items),
            _create_trend_line("mean", mean, deviation),
        ),
        "The thresholds allow for a spread that changes steadily with the mean.",
    )


def plot_null_mean(predictor: str, request: FigureRequest) -> Chart:
    sample = request.diagnostics.get_sample()
    sizes, calibration = (sample.null.fragments, sample.null.kb), sample.calibration
    fitted = calibration.predict_null_mean(*sizes)
    thresholds = calibration.compute_score_thresholds(request.threshold, *sizes)
    x = {"Fragments": sizes[0], "Length (kb)": sizes[1], "Fitted mean": fitted}[predictor]
    return Chart(
        "Mean spurious score",
        predictor,
        "Score",
        (
            _create_scatter("mean of four shuffles", x, sample.null_mean, sample.items),
            _create_trend_line("regression", x, fitted),
            _create_scatter(
                f"needed at {format_specificity(request.threshold)}", x, thresholds, sample.items
            ),
        ),
        "The regression method predicts each molecule's mean from its fragments and its length.",
    )


def plot_alignment_rate(request: FigureRequest) -> Chart:
    diagnostics, context = request.diagnostics, request.diagnostics.context
    diagnostics.require_trial()
    logistic = context.fit_alignment_probability(request.threshold)
    assert logistic
    simulated, trial = diagnostics.simulate_along_contig(request.group, request.job)
    mb = simulated.middle / 1e6
    grid = np.linspace(mb.min(), mb.max(), RATE_STEPS)
    kernel = np.exp(-(((grid[:, None] - mb) / (RATE_BANDWIDTH * np.ptp(mb))) ** 2) / 2)
    weight = np.where(kernel.sum(axis=1) > 5, kernel.sum(axis=1), np.nan)
    return Chart(
        f"Alignment rate along {_format_contig(request)}",
        "Position (Mb)",
        "Share aligned",
        (
            Series(
                "aligned", grid, kernel @ context.is_significant(trial, request.threshold) / weight
            ),
            Series(
                "predicted",
                grid,
                kernel @ logistic.predict_probability(trial.self_score) / weight,
                "dashed",
            ),
            _create_axis_extent(grid[0], 1),
        ),
        f"{len(mb):,} simulated molecules. The prediction, which needs no alignment, is what the "
        "coverage is divided by.",
    )


def _plot_against_self_scores(
    title: str,
    scored: tuple[FloatArray, FloatArray, BoolArray],
    shuffled: Series,
    caption: str,
    is_real: bool,
) -> Chart:
    self_scores, score, passes = scored
    items = np.arange(len(self_scores))
    series = [
        _create_scatter(
            f"{label} ({mask.sum():,})",
            self_scores[mask],
            score[mask],
            items[mask] if is_real else None,
        )
        for label, mask in (("significant", passes), ("not significant", ~passes))
    ]
    ideal = np.geomspace(
        self_scores[self_scores > 1].min(initial=self_scores.max(initial=2)),
        self_scores.max(initial=2),
        100,
    )
    ideal = ideal[ideal <= score.max(initial=1)]
    return Chart(
        title,
        "Score against itself",
        "Best score",
        (series[0], shuffled, series[1], Series("without any error", ideal, ideal, "dashed")),
        caption,
        log_x=True,
    )


def plot_simulated_scores(request: FigureRequest) -> Chart:
    trial, context = request.diagnostics.require_trial(), request.diagnostics.context
    return _plot_against_self_scores(
        "Simulated molecules",
        (trial.self_score, trial.score, context.is_significant(trial, request.threshold)),
        _create_scatter(
            "against a shuffled reference",
            *request.diagnostics.score_trial_under_null(request.job).T,
        ),
        "Where the clouds overlap, a molecule has too little to tell for it to be placed.",
        is_real=False,
    )


def plot_real_scores(request: FigureRequest) -> Chart:
    context, sample = request.diagnostics.context, request.diagnostics.get_sample()
    self_scores, count = context.result.self_scores, len(context.molecules)
    shuffled = self_scores[sample.items], sample.null.scores[:, 0], sample.items
    return _plot_against_self_scores(
        "Your molecules",
        (
            self_scores,
            context.alignments.get_best_scores(count),
            context.neg_log10_p[:count] >= request.threshold,
        ),
        _create_scatter("against a shuffled reference", *shuffled),
        "Molecules at the lower right should have aligned: they are of poor quality, or hold "
        "sequence that the reference lacks.",
        is_real=True,
    )


def plot_shuffle_stability(under_null: bool, request: FigureRequest) -> Chart:
    samples = request.diagnostics.thin_sample(), request.diagnostics.reshuffle_sample(request.job)
    series = []
    for label, direct in (("direct", True), ("regression", False)):
        x, y = (
            sample.compute_statistic(
                sample.null.scores[:, -1] if under_null else sample.real_scores, direct
            )
            for sample in samples
        )
        series.append(
            _create_scatter(
                label, np.where(x < MAX_PLOTTED_STATISTIC, x, np.nan), y, samples[0].items
            )
        )
    return Chart(
        f"Test statistics against {'shuffled references' if under_null else 'the reference'}",
        "With one set of six shuffles",
        "With another",
        (*series, _create_diagonal(series[0].x)),
        "Any slope here is a part of the molecule's own level that the method leaves in."
        if under_null
        else "On the line, a result does not depend on which shuffles were drawn.",
    )


def _list_thresholds(request: FigureRequest) -> dict[str, float]:
    levels = sorted({2.0, 3.0, round(request.threshold, 2)})
    return {f"% at {format_specificity(level)}": level for level in levels}


def create_methods_table(request: FigureRequest) -> CaptionedTable:
    sample, outcomes = request.diagnostics.get_sample(), ("not significant", "significant")
    columns = {
        "direct": to_text_array(np.repeat(outcomes, 2)),
        "regression": to_text_array(np.tile(outcomes, 2)),
    }
    for heading, level in _list_thresholds(request).items():
        cell = 2 * sample.is_significant(level, True) + sample.is_significant(level, False)
        columns[heading] = (100 * np.bincount(cell, minlength=4) / len(cell)).round(1)
    caption = f"Shares of {len(sample.items):,} molecules. The two methods should mostly agree."
    return CaptionedTable(columns, caption)


def create_scores_table(request: FigureRequest) -> CaptionedTable:
    samples = [request.diagnostics.rescore_sample(score, request.job) for score in SCORE_NAMES]
    columns = {"score": to_text_array(list(SCORE_NAMES.values()))}
    for heading, level in _list_thresholds(request).items():
        columns[heading] = np.round(
            [100 * sample.is_significant(level, True).mean() for sample in samples], 1
        )
    caption = (
        f"Shares of {len(samples[0].items):,} molecules that are significant by the direct method."
    )
    return CaptionedTable(columns, caption)


FIGURES: dict[str, Callable[[FigureRequest], Chart | CaptionedTable]] = {
    "Your molecules against their self-scores (figure 10)": plot_real_scores,
    "Simulated molecules against their self-scores (figure 9)": plot_simulated_scores,
    "Alignment rate along the reference (figure 8)": plot_alignment_rate,
    "Threshold by number of fragments (figure 5)": partial(plot_null_mean, "Fragments"),
    "Threshold by length (figure 5)": partial(plot_null_mean, "Length (kb)"),
    "Threshold by fitted mean (figure 5)": partial(plot_null_mean, "Fitted mean"),
    "Spread of the spurious scores (figure 4)": plot_null_spread,
    "Spurious likelihood ratio scores (figure 3)": partial(plot_null_score_pairs, LIKELIHOOD),
    "Spurious SOMA-like scores (figure 2)": partial(plot_null_score_pairs, SOMA),
    "Neighbouring fragments (figure 1)": plot_neighbour_ranks,
    "Spectrum of the fragments (figure 1)": plot_rank_spectrum,
    "Two sets of shuffles, under the null (figure 11)": partial(plot_shuffle_stability, True),
    "Two sets of shuffles, as observed (figure 11)": partial(plot_shuffle_stability, False),
    "Direct and regression method (table 1)": create_methods_table,
    "The two scores (table 2)": create_scores_table,
}
