"""The predicted yield of a fingerprinting experiment, by Branscomb's trinomial model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
)
from workbench.core.charts import Chart, Series
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import LOG_RATIO_LABEL
from workbench.core.settings import define_setting
from workbench.maps.model import Map
from workbench.methods.clones.datasets import CloneAnnotations, Fingerprints
from workbench.methods.clones.layout.scale import compute_insert_size, compute_mean_clone_length
from workbench.methods.clones.library.merging import merge_datasets
from workbench.plugins.planner import Plan, PlanFigure, Planner, ProjectProgress
from workbench.simulation.planning.contig_counts import LibraryModel, predict_contig_counts
from workbench.simulation.planning.libraries import (
    LibraryDesign,
    create_threshold_figure,
    define_false_overlaps,
    estimate_library_design,
)

if TYPE_CHECKING:
    from workbench.methods.clones.overlaps.trinomial import TrinomialModel

MAX_SLOTS, MAX_TOTAL_SLOTS = 2_000, 6_000  # bound the table of outcomes
MAX_OCCUPANCY, SPARSE_OCCUPANCY = 0.9, 0.05  # fractions of the slots that hold a band
OCCUPANCIES = (0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8)
SAMPLE_BANDS, FPC_TOLERANCE = 500_000, 7  # bands sampled for the resolution; FPC's default
SLOT_SDS = 6.4  # the width of a slot in band SDs: twice the usual tolerance


@dataclass(frozen=True)
class FingerprintDesign(LibraryDesign):
    slots: int = define_setting(
        400,
        "Band positions that one lane or dye can tell apart: its length over twice the tolerance.",
        label="Gel resolution",
        unit="slots",
        low=10,
        high=MAX_SLOTS,
    )
    bands: float = define_setting(
        92.0, "Bands that a clone shows in each digest.", unit="a digest", low=1
    )
    digests: int = define_setting(1, "Digests or dyes for each clone.", low=1, high=16)
    false_overlaps: float = define_false_overlaps()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bands > MAX_OCCUPANCY * self.slots:
            raise WorkbenchError(f"{self.slots:,} slots are too few for {self.bands:g} bands.")
        if self.slots * self.digests > MAX_TOTAL_SLOTS:
            raise WorkbenchError(f"The limit is {MAX_TOTAL_SLOTS:,} slots over all digests.")


def _create_model(slots: int, occupancy: float) -> "TrinomialModel":
    from workbench.methods.clones.overlaps.trinomial import TrinomialModel

    return TrinomialModel(slots, 1 - occupancy)


@lru_cache(maxsize=256)
def _compute_information(slots: int, occupancy: float) -> float:
    return _create_model(slots, occupancy).information


def plan_experiment(design: FingerprintDesign, standing: ProjectProgress | None, job: Job) -> Plan:
    """Return the plan. Digests share their overlap, so they act as one gel with all their slots."""
    job.report_progress("Summing over all outcomes")
    occupancy = design.bands / design.slots
    model = _create_model(design.slots * design.digests, occupancy)
    threshold = model.outcomes.find_threshold(design.false_overlaps / design.pair_count)
    true_rate, false_rate = map(float, model.outcomes.compute_tail_rates(threshold))
    detected = model.compute_detection_rates(threshold)
    screen = LibraryModel(
        design.genome_inserts,
        design.coverage,
        1 - true_rate,
        lambda overlap: np.interp(overlap, np.append(0, model.overlaps), np.append(0, detected)),
    )
    effort, progress_chart = predict_contig_counts(screen, standing, job)
    density, density_chart = _optimize_band_density(design, job)
    job.report_progress("Comparing other gels")
    charts = (
        progress_chart,
        _plot_distributions(model, threshold),
        _plot_error_rates(model, threshold),
        _plot_score_by_overlap(model, threshold, 1 - true_rate),
        density_chart,
        _plot_other_gels(model, threshold),
    )
    rates = _create_rate_figures(design, model, threshold, (true_rate, false_rate))
    return Plan((*effort, *rates, *density), charts)


def _create_rate_figures(
    design: FingerprintDesign, model: "TrinomialModel", threshold: float, rates: tuple[float, float]
) -> tuple[PlanFigure, ...]:
    from workbench.methods.clones.overlaps.trinomial import compute_posterior

    missed_rate, false_rate = 1 - rates[0], rates[1]
    probability = float(compute_posterior(threshold, design.genome_inserts))
    information = model.information
    return (
        create_threshold_figure(threshold),
        PlanFigure(
            "probability",
            probability,
            f"A pair at that threshold overlaps with probability {probability:.3g}.",
        ),
        PlanFigure(
            "false_rate",
            false_rate,
            f"One unrelated pair in {1 / max(false_rate, 1e-18):,.0f} passes it.",
        ),
        design.create_missed_figure(missed_rate),
        PlanFigure(
            "information",
            information,
            f"Overlapping pairs score {information:.1f} on average (Kullback-Leibler information).",
        ),
    )


def _create_ratio_axis(model: "TrinomialModel", threshold: float) -> FloatArray:
    ratio, _, unrelated = model.outcomes
    low = ratio[np.searchsorted(np.cumsum(unrelated), 1e-4)]
    return np.arange(np.floor(low), max(20, 2 * threshold) + 0.1, 0.25)


def _plot_distributions(model: "TrinomialModel", threshold: float) -> Chart:
    edges = _create_ratio_axis(model, threshold)
    overlapping, unrelated = (-np.diff(tail) for tail in model.outcomes.compute_tail_rates(edges))
    return Chart(
        "Likelihood ratios",
        LOG_RATIO_LABEL,
        "Share of the pairs",
        (
            Series("overlapping pairs", edges, overlapping, "bars"),
            Series("unrelated pairs", edges, np.where(unrelated > 1e-10, unrelated, 0), "bars"),
            Series.create_marker_lines("threshold", threshold),
        ),
        "Unrelated pairs crowd just below 0. Overlapping pairs spread far to the right of this "
        "chart, and only those with short overlaps mix with them.",
        log_y=True,
    )


def _plot_error_rates(model: "TrinomialModel", threshold: float) -> Chart:
    cutoffs = _create_ratio_axis(model, threshold)
    true_rate, false_rate = model.outcomes.compute_tail_rates(cutoffs)
    shown = cutoffs <= max(threshold, 0) + 5
    return Chart(
        "False and missed overlaps",
        f"Threshold ({LOG_RATIO_LABEL})",
        "Share of the pairs",
        (
            Series("overlaps missed", cutoffs[shown], np.maximum(1 - true_rate[shown], 1e-6)),
            Series("unrelated pairs accepted", cutoffs[shown], false_rate[shown]),
            Series.create_marker_lines("threshold", threshold),
        ),
        "Each step to the right costs a few overlaps, and removes nine tenths of the false ones.",
        log_y=True,
    )


def _plot_score_by_overlap(model: "TrinomialModel", threshold: float, missed_rate: float) -> Chart:
    overlaps = np.linspace(0, min(2 * missed_rate + 0.05, 0.95), 61)
    both, one, _ = (
        model.slots * probability for probability in model.compute_slot_probabilities(overlaps)
    )
    return Chart(
        "Evidence by overlap",
        "Overlap (% of a clone)",
        LOG_RATIO_LABEL,
        (
            Series("for any overlap", 100 * overlaps, model.compute_log_ratio(both, one)),
            Series(
                "for just this overlap",
                100 * overlaps,
                model.compute_log_ratio_at(both, one, overlaps),
            ),
            Series("threshold", 100 * overlaps[[0, -1]], np.full(2, threshold), "dashed"),
        ),
        "The score of a typical pair. Overlaps to the right of where the first curve crosses the "
        "threshold are mostly found.",
    )


def _optimize_band_density(
    design: FingerprintDesign, job: Job
) -> tuple[tuple[PlanFigure, ...], Chart]:
    occupancies = np.array(
        [occupancy for occupancy in OCCUPANCIES if occupancy * design.slots >= 3]
    )
    information = job.map_blocks(
        "Trying band densities", lambda f: _compute_information(design.slots, f), list(occupancies)
    )
    peak = int(np.clip(np.argmax(information), 1, len(information) - 2)) + np.arange(-1, 2)
    curvature, slope, _ = np.polyfit(occupancies[peak], np.array(information)[peak], 2)
    best = float(np.clip(-slope / (2 * curvature), *occupancies[[0, -1]]) * design.slots)
    efficiency = min(
        _compute_information(design.slots, design.bands / design.slots) / max(information), 1
    )
    chart = Chart(
        "Band density",
        "Bands in a digest",
        "Information in a digest (log10)",
        (
            Series(
                "Kullback-Leibler information", occupancies * design.slots, np.array(information)
            ),
            Series.create_marker_lines("this design", design.bands),
            Series.create_marker_lines("best", best),
        ),
        "The optimum is flat. On real gels, whose bands have errors, it lies at about half as "
        "many bands.",
    )
    text = (
        f"{best:.0f} bands a digest would tell most; "
        f"{design.bands:g} tell {efficiency:.0%} of that."
    )
    return (PlanFigure("best_bands", best, text),), chart


def _plot_other_gels(model: "TrinomialModel", threshold: float) -> Chart:
    half = model.slots // 2
    others = {
        "half the resolution": _create_model(half, 1 - (1 - 1 / half) ** model.fragments),
        f"bands in {SPARSE_OCCUPANCY:.0%} of the slots": _create_model(
            model.slots, SPARSE_OCCUPANCY
        ),
    }
    cutoffs = _create_ratio_axis(model, threshold)
    series = [
        Series(label, cutoffs, 100 * (1 - variant.outcomes.compute_tail_rates(cutoffs)[0]))
        for label, variant in ({"this design": model} | others).items()
    ]
    return Chart(
        "Other gels",
        f"Threshold ({LOG_RATIO_LABEL})",
        "Overlaps missed (%)",
        (*series, Series.create_marker_lines("threshold", threshold)),
        "What the same fragments would lose on a coarser gel, and what few bands would lose.",
    )


def infer_design(map: Map, datasets: Sequence[CloneAnnotations]) -> dict[str, Any]:
    data = merge_datasets(datasets)
    insert_kb = compute_insert_size(map) or data.insert_kb or FingerprintDesign.insert_kb
    values: dict[str, Any] = {"insert_kb": max(round(insert_kb), 1)}
    if length := compute_mean_clone_length(map):
        values = estimate_library_design(map, values["insert_kb"], length)
    if len(data.bands):
        digests = len(data.channel_names)
        max_slots = min(MAX_SLOTS, MAX_TOTAL_SLOTS // digests)
        slots = int(np.clip(_estimate_total_slots(map, data) / digests, 10, max_slots))
        bands = np.clip(round(len(data.bands) / len(data) / digests), 1, int(MAX_OCCUPANCY * slots))
        values |= {"digests": digests, "slots": slots, "bands": float(bands)}
    return values


def _estimate_total_slots(map: Map, data: Fingerprints) -> float:
    """Return the slots of all digests, from the fitted band SD or else from FPC's tolerance."""
    channels, bands = data.channels[:SAMPLE_BANDS], data.bands[:SAMPLE_BANDS]
    values = [np.unique(bands[channels == channel]) for channel in np.unique(channels)]
    if map.model:
        from workbench.methods.clones.schema import CloneMapModel

        slots = map.get_model(CloneMapModel).band_noise.axis.units[-1] / SLOT_SDS
    else:
        slots = sum(np.ptp(channel_values) for channel_values in values) / (
            2 * (data.tolerance or FPC_TOLERANCE)
        )
    return min(slots, sum(channel_values.size for channel_values in values))


PLANNER = Planner(FingerprintDesign, plan_experiment, infer_design)
