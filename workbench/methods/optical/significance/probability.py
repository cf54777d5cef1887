"""The alignment probability as a function of the self-score, and along a reference."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import concatenate_ranges
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.datasets import Molecules, SiteMaps
from workbench.methods.optical.noise.imaging import extract_regions, reverse_maps, simulate_imaging
from workbench.methods.optical.regions.gaps import overlaps_gap
from workbench.methods.optical.regions.tandem_arrays import is_in_tandem_array
from workbench.methods.optical.significance.samples import AlignmentTrial, CoverageForecast

# The maxima bound the time; fewer cannot fit the curve.
MAX_TRIAL_MOLECULES, MAX_TRIAL_SITES, MIN_TRIAL_MOLECULES = 1000, 40_000, 100
TRUNCATED_FRACTION = 0.25  # of a trial's molecules, so that some fail even in high-quality data
MAX_FORECAST_POINTS, MIN_FORECAST_STEP_BP = 120_000, 5_000  # bound the time and the stored size
FORECAST_POINTS_PER_BLOCK = 10_000  # keeps blocks short enough for progress and cancellation
SLOPE_SD = 3.0  # prior per standard deviation of the self-score; matters only for separable data


class SimulatedMolecules(NamedTuple):
    molecules: Molecules
    target: IntArray
    middle: FloatArray


class LogisticModel(NamedTuple):
    intercept: float
    slope: float

    def predict_probability(self, self_scores: FloatArray) -> FloatArray:
        return (1 + np.tanh((self.intercept + self.slope * self_scores) / 2)) / 2

    @classmethod
    def fit_outcomes(cls, self_scores: FloatArray, is_aligned: BoolArray) -> "LogisticModel":
        from scipy.optimize import minimize

        mean, sd = float(self_scores.mean()), float(self_scores.std()) or 1.0
        standardized, sign = (self_scores - mean) / sd, np.where(is_aligned, -1, 1)

        def compute_cost(parameters: FloatArray) -> float:
            loss = np.logaddexp(0, sign * (parameters[0] + parameters[1] * standardized)).sum()
            return loss + (parameters[1] / SLOPE_SD) ** 2 / 20 + (parameters[0] / 30) ** 2

        intercept, slope = minimize(compute_cost, [0.0, 1.0]).x.tolist()
        return cls(intercept - slope * mean / sd, slope / sd)


def _is_usable(
    reference: SiteMaps, target: IntArray, middle: FloatArray, size: FloatArray
) -> BoolArray:
    start, end = middle - size / 2, middle + size / 2
    inside = (start >= 0) & (end <= reference.lengths[target])
    return inside & ~overlaps_gap(reference, target, start, end)


def simulate_molecules_at(
    aligner: Aligner, target: IntArray, middle: FloatArray, size: FloatArray, rng: Generator
) -> SimulatedMolecules:
    """Simulate a molecule for each region that overlaps no gap and no contig end."""
    usable = _is_usable(aligner.targets, target, middle, size)
    target, middle, size = target[usable], middle[usable], size[usable]
    true_molecules = extract_regions(aligner.targets, target, middle - size / 2, size)
    molecules = simulate_imaging(
        reverse_maps(true_molecules, rng.random(len(true_molecules)) < 0.5), aligner.noise, rng
    )
    return SimulatedMolecules(molecules, target, middle)


def sample_lengths(aligner: Aligner, molecules: SiteMaps, count: int, rng: Generator) -> FloatArray:
    return rng.choice(molecules.lengths, count) / aligner.noise.scale


def simulate_trial_molecules(aligner: Aligner, template: SiteMaps) -> Molecules:
    rng, lengths = np.random.default_rng(0), aligner.targets.lengths
    count = min(MAX_TRIAL_MOLECULES, int(MAX_TRIAL_SITES / max(template.site_counts.mean(), 1)))
    target = rng.choice(len(lengths), count, p=lengths / lengths.sum())
    size = sample_lengths(aligner, template, count, rng)
    size *= np.where(rng.random(count) < TRUNCATED_FRACTION, rng.uniform(0.05, 1, count), 1)
    return simulate_molecules_at(
        aligner, target, rng.random(count) * lengths[target], size, rng
    ).molecules


def run_trial(aligner: Aligner, molecules: SiteMaps, job: Job) -> AlignmentTrial:
    alignments = aligner.align_queries(molecules, job, "Aligning simulated molecules")
    matched = np.zeros(len(molecules), np.int32)
    matched[alignments.query[alignments.is_best]] = alignments.matched[alignments.is_best]
    return AlignmentTrial(
        aligner.compute_self_scores(molecules),
        alignments.get_best_scores(len(molecules)),
        matched,
        molecules.site_counts + 1,
        molecules.lengths / 1000,
    )


def forecast_coverage(aligner: Aligner, template: SiteMaps, job: Job) -> CoverageForecast:
    reference = aligner.targets
    step = max(reference.lengths.sum() / MAX_FORECAST_POINTS, MIN_FORECAST_STEP_BP)
    counts = (reference.lengths // step).astype(np.int64)
    target = np.repeat(np.arange(len(reference), dtype=np.int32), counts)
    middle = (concatenate_ranges(np.zeros_like(counts), counts) + 0.5) * step
    size = sample_lengths(aligner, template, len(target), np.random.default_rng(1))
    scores = np.full(len(target), np.nan, np.float32)
    # Molecules that lie entirely in a tandem array all align at one end of it.
    in_array = is_in_tandem_array(reference, target, middle, float(np.median(template.lengths)) / 2)
    usable = np.flatnonzero(_is_usable(reference, target, middle, size) & ~in_array)

    def score_block(span: tuple[int, int]) -> None:
        indices, rng = usable[slice(*span)], np.random.default_rng(span)
        simulated = simulate_molecules_at(
            aligner, target[indices], middle[indices], size[indices], rng
        )
        scores[indices] = aligner.compute_self_scores(simulated.molecules)

    job.map_blocks(
        "Predicting the coverage", score_block, split_range(len(usable), FORECAST_POINTS_PER_BLOCK)
    )
    return CoverageForecast(target, middle, scores)
