"""Predict the yield of a hybridization experiment from the number and length of its probes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray
from workbench.core.charts import Chart, Series
from workbench.core.datasets import Dataset
from workbench.core.formatting import LN_10, LOG_RATIO_LABEL
from workbench.core.settings import define_setting
from workbench.maps.model import Map
from workbench.methods.probes.datasets import MAX_PROBES
from workbench.methods.probes.noise.model import (
    compute_no_signal_probability,
    compute_sites_per_insert,
)
from workbench.plugins.planner import Plan, PlanFigure, Planner, ProjectProgress
from workbench.simulation.planning.contig_counts import (
    LibraryModel,
    compute_lander_waterman,
    predict_contig_counts,
)
from workbench.simulation.planning.libraries import (
    LibraryDesign,
    create_threshold_figure,
    define_coverage,
    define_false_overlaps,
    define_genome_size,
    define_insert_length,
    estimate_library_design,
)

OVERLAP_FRACTIONS = (np.arange(100) + 0.5) / 100
PROBE_LENGTHS = np.arange(5, 15)


@dataclass(frozen=True)
class HybridizationDesign(LibraryDesign):
    genome_mb: float = define_genome_size(1.024)
    insert_kb: float = define_insert_length(40.96)
    coverage: float = define_coverage(10.0)
    probes: int = define_setting(500, "Number of probes.", low=1, high=MAX_PROBES)
    probe_length: float = define_setting(
        8.0,
        "Length of a probe; a twofold degenerate base counts half.",
        unit="bases",
        low=4,
        high=20,
    )
    false_negative: float = define_setting(
        0.2,
        "Probability that one site gives no signal.",
        label="False negatives",
        low=0.001,
        high=0.9,
    )
    false_positive: float = define_setting(
        0.05, "Probability of a signal without a site.", label="False positives", low=1e-7, high=0.9
    )
    false_overlaps: float = define_false_overlaps()

    @property
    def rate(self) -> float:
        return min(compute_sites_per_insert(self.insert_kb, self.probe_length), 50)

    @property
    def no_signal_probability(self) -> float:
        return float(
            compute_no_signal_probability(self.rate, self.false_negative, self.false_positive)
        )

    @property
    def threshold(self) -> float:
        """A natural log ratio. About exp(-threshold) / 10 of the unrelated pairs pass it."""
        return max(float(np.log(0.1 * self.pair_count / self.false_overlaps)), 1.0)


def predict_pair_scores(design: HybridizationDesign) -> tuple[FloatArray, FloatArray]:
    """Return the mean and SD of a pair's log ratio at OVERLAP_FRACTIONS (normal approximation)."""
    no_signal = design.no_signal_probability
    covariance = no_signal**2 * np.expm1(
        design.rate * (1 - design.false_negative) ** 2 * OVERLAP_FRACTIONS
    )
    unrelated = np.array(
        [[no_signal**2], [2 * no_signal * (1 - no_signal)], [(1 - no_signal) ** 2]]
    )
    change = np.array([[1], [-2], [1]]) * covariance
    logs = np.log1p(change / unrelated)
    mean, square = (((unrelated + change) * logs**power).sum(axis=0) for power in (1, 2))
    mean, variance = design.probes * mean, design.probes * np.maximum(square - mean**2, 1e-12)
    # The unknown overlap costs the log of its posterior width. The best-fitting overlap scores 0.5
    # more than the true one.
    width = np.minimum(OVERLAP_FRACTIONS * np.sqrt(2 * np.pi / variance), 1)
    return mean + np.log(width) + 0.5 * (width < 1), np.sqrt(variance)


def predict_detection(design: HybridizationDesign) -> FloatArray:
    """Return the probability that a pair passes the threshold, at each of OVERLAP_FRACTIONS."""
    from scipy.special import ndtr

    mean, sd = predict_pair_scores(design)
    return ndtr((mean - design.threshold) / sd)


def build_plan(design: HybridizationDesign, progress: ProjectProgress | None, job: Job) -> Plan:
    detection = predict_detection(design)
    missed_fraction = 1 - float(detection.mean())
    library = LibraryModel(
        design.genome_inserts,
        design.coverage,
        missed_fraction,
        lambda overlap: np.interp(overlap, OVERLAP_FRACTIONS, detection),
    )
    progress_figures, progress_chart = predict_contig_counts(library, progress, job)
    best, length_chart = _compare_probe_lengths(design)
    count_figures, count_chart = _compare_probe_counts(design)
    rate, threshold = design.rate, design.threshold / LN_10
    hit_fraction = 1 - design.no_signal_probability
    figures = (
        PlanFigure(
            "sites_per_insert", rate, f"A probe has {rate:.3g} sites in a clone, on average."
        ),
        PlanFigure("hit_share", hit_fraction, f"It hits {hit_fraction:.0%} of the clones."),
        create_threshold_figure(threshold),
        design.create_missed_figure(missed_fraction),
    )
    charts = progress_chart, count_chart, length_chart, _build_overlap_chart(design)
    return Plan((*progress_figures, *figures, best, *count_figures), charts)


def _compare_probe_lengths(design: HybridizationDesign) -> tuple[PlanFigure, Chart]:
    def score_length(length: float) -> float:
        variant = replace(design, probe_length=length, probes=MAX_PROBES)
        return (
            max(float(predict_pair_scores(variant)[0][len(OVERLAP_FRACTIONS) // 2]), 0)
            * design.probes
            / MAX_PROBES
        )

    grid = np.linspace(PROBE_LENGTHS[0], PROBE_LENGTHS[-1], 91)
    integer_scores, curve = (
        np.array([score_length(length) for length in lengths.tolist()]) / LN_10
        for lengths in (PROBE_LENGTHS, grid)
    )
    best = int(PROBE_LENGTHS[integer_scores.argmax()])
    fraction = min(score_length(design.probe_length) / LN_10 / max(integer_scores.max(), 1e-12), 1)
    text = (
        f"Probes of {best} bases are the most informative; "
        f"{design.probe_length:g} bases give {fraction:.0%} of that."
    )
    return PlanFigure("best_length", best, text), Chart(
        "Length of the probes",
        "Bases",
        "log10 ratio at half an overlap",
        (
            Series("with degenerate bases", grid, curve),
            Series("whole lengths", PROBE_LENGTHS, integer_scores, "points"),
            Series.create_marker_lines("this design", design.probe_length),
        ),
        "A short probe hits every clone and a long one hardly any. The best hits about half.",
    )


def _compare_probe_counts(design: HybridizationDesign) -> tuple[list[PlanFigure], Chart]:
    grid = np.geomspace(design.probes / 10, design.probes * 10, 121)
    counts = np.unique(grid.round().clip(1, MAX_PROBES)).astype(int)
    missed_fractions = np.array(
        [1 - predict_detection(replace(design, probes=count)).mean() for count in counts.tolist()]
    )
    contigs = [
        design.genome_inserts * compute_lander_waterman(design.coverage, fraction)
        for fraction in missed_fractions
    ]
    figures = [
        PlanFigure(
            "probes_for_half", count, f"About {count:,} probes would find half of all overlaps."
        )
        for count in counts[1:][
            (missed_fractions[1:] <= 0.5) & (missed_fractions[:-1] > 0.5)
        ].tolist()
    ]
    return figures, Chart(
        "Number of probes",
        "Probes",
        "Contigs",
        (
            Series("Lander-Waterman", counts, np.maximum(contigs, 1)),
            Series.create_marker_lines("this design", design.probes),
        ),
        "More probes find shorter overlaps. With very few, most clones are in no contig at all.",
        log_x=True,
        log_y=True,
    )


def _build_overlap_chart(design: HybridizationDesign) -> Chart:
    mean, sd = np.array(predict_pair_scores(design)) / LN_10
    return Chart(
        "Evidence by overlap",
        "Overlap (% of a clone)",
        LOG_RATIO_LABEL,
        (
            Series("a typical pair", 100 * OVERLAP_FRACTIONS, mean),
            Series("one pair in 20 scores less", 100 * OVERLAP_FRACTIONS, mean - 1.645 * sd),
            Series("threshold", np.array([0, 100]), np.full(2, design.threshold / LN_10), "dashed"),
        ),
        "Overlaps to the right of where the first curve crosses the threshold are mostly found.",
    )


def infer_design(map: Map, datasets: Sequence[Dataset]) -> dict[str, Any]:
    from workbench.methods.probes.schema import ProbeMapModel

    noise = map.get_model(ProbeMapModel).probe_noise
    insert_kb = map.kb_per_unit or HybridizationDesign.insert_kb
    rate, false_negative, false_positive = (
        float(np.median(rates))
        for rates in (noise.rate, noise.false_negative, noise.false_positive)
    )
    length = np.log(compute_sites_per_insert(insert_kb, 0) / rate) / np.log(4)
    return {
        **estimate_library_design(map, insert_kb, 1),
        "probes": len(noise.rate),
        "probe_length": round(float(np.clip(length, 4, 20)), 2),
        "false_negative": float(f"{false_negative:.2g}"),
        "false_positive": min(float(f"{false_positive:.2g}"), 0.9),
    }


PLANNER = Planner(HybridizationDesign, build_plan, infer_design)
