"""Estimate the parameters of the noise model from alignments."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares, nnls

from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.chunks import AlignmentChunks, extract_chunks
from workbench.methods.optical.aligner.merged_sites import merge_close_sites
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.regions.gaps import GAP_INTERVAL_FACTOR

MIN_CHUNK_COUNT = 30  # fewer chunks leave the model unchanged, since their estimate is too noisy
# A site that merges with its neighbour more often has a biased position.
MAX_MERGE_PROBABILITY = 0.15
# Lower bounds apply even to maps that agree exactly, so that a real difference can be aligned.
MIN_NOISE = OpticalNoiseModel(
    detected=0.99,
    false_per_100kb=0.05,
    floor_sd=0.05,
    sizing_sd=0.03,
    relative_sd=0.0,
    stretch_sd=0.005,
    resolution_kb=0.1,
    outlier_rate=0.001,
)
MAX_NOISE = OpticalNoiseModel(detected=0.3, resolution_kb=5.0, sharpness=8.0, outlier_rate=0.05)
SCALE_BOUNDS = 0.1, 10.0  # measured over true size; an imported file may hold arbitrary alignments
# logarithmic, to resolve the rise at the resolution limit
DETECTION_BIN_EDGES_KB = np.concatenate([[0], np.geomspace(0.1, 20, 40), [np.inf]])


class SizingResiduals(NamedTuple):
    """Sizing errors of single-interval chunks, corrected for each query's stretch."""

    kb: FloatArray
    error: FloatArray
    stretch: FloatArray  # of each alignment that has such chunks
    stretch_variance: FloatArray  # of that estimate


class DetectionCounts(NamedTuple):
    """Detections of the target site that follows a matched one, binned by their distance."""

    kb: FloatArray
    detected_count: FloatArray
    total_count: IntArray


def estimate_site_spacing(queries: SiteMaps, noise: OpticalNoiseModel) -> float:
    """Return the mean interval in kb, excluding intervals long enough to be gaps or errors."""
    merged_sites = merge_close_sites(queries, noise.merge_distance_kb, noise.scale)
    intervals = np.diff(merged_sites.kb)[np.diff(merged_sites.map_index) == 0]
    if not len(intervals):
        return noise.spacing_kb
    return float(intervals[intervals <= GAP_INTERVAL_FACTOR * np.median(intervals)].mean())


def create_initial_noise(queries: SiteMaps) -> OpticalNoiseModel:
    """Return a permissive model from which to start a fit."""
    return OpticalNoiseModel(spacing_kb=estimate_site_spacing(queries, OpticalNoiseModel()))


def estimate_noise(
    alignments: Alignments, queries: SiteMaps, targets: SiteMaps, noise: OpticalNoiseModel
) -> OpticalNoiseModel:
    """Return `noise` after one re-estimation step from `alignments`, which are assumed correct."""
    chunks = extract_chunks(alignments, queries, targets)
    regular_chunks = chunks.select_rows(~chunks.outlier)
    if len(regular_chunks.pair) < MIN_CHUNK_COUNT:
        return noise
    noise = _fit_detection(noise, count_detections(alignments, regular_chunks, targets))
    noise = _fit_sizing(noise, compute_sizing_residuals(alignments, regular_chunks, targets, noise))
    false_site_rate = 100 * (regular_chunks.false.sum() + 1) / regular_chunks.target_kb.sum()
    return replace(
        noise,
        spacing_kb=estimate_site_spacing(queries, noise),
        false_per_100kb=max(float(false_site_rate), MIN_NOISE.false_per_100kb),
        outlier_rate=float(
            chunks.outlier.mean().clip(MIN_NOISE.outlier_rate, MAX_NOISE.outlier_rate)
        ),
    )


def _compute_neighbour_distances(
    alignments: Alignments, targets: SiteMaps
) -> tuple[FloatArray, FloatArray]:
    """Return the distance in kb from each matched pair to the previous and next target site."""
    map_index = np.repeat(alignments.target, alignments.matched)
    first = targets.offsets[map_index] + alignments.pairs.target_site
    stop = first + alignments.pairs.target_sites
    positions = targets.positions
    left = np.where(
        first > targets.offsets[map_index], positions[first] - positions[first - 1], np.inf
    )
    right = positions[np.minimum(stop, len(positions) - 1)] - positions[stop - 1]
    return left / 1000, np.where(stop < targets.offsets[map_index + 1], right, np.inf) / 1000


def count_detections(
    alignments: Alignments, chunks: AlignmentChunks, targets: SiteMaps
) -> DetectionCounts:
    kb = _compute_neighbour_distances(alignments, targets)[1][chunks.pair - 1]
    total_count, detected_count, total_kb = (
        np.histogram(kb, DETECTION_BIN_EDGES_KB, weights=weights)[0]
        for weights in (None, (chunks.missed == 0) * 1.0, np.minimum(kb, 30))
    )
    is_occupied = total_count > 0
    return DetectionCounts(
        total_kb[is_occupied] / total_count[is_occupied],
        detected_count[is_occupied],
        total_count[is_occupied],
    )


def _fit_detection(noise: OpticalNoiseModel, counts: DetectionCounts) -> OpticalNoiseModel:
    def create_model(parameters: FloatArray) -> OpticalNoiseModel:
        detected, resolution, sharpness = parameters.tolist()
        return replace(noise, detected=detected, resolution_kb=resolution, sharpness=sharpness)

    def compute_residuals(parameters: FloatArray) -> FloatArray:
        """Use the arcsine transform, which stabilises the variance of a proportion."""
        probability = parameters[0] * (
            1 - create_model(parameters).compute_merge_probability(counts.kb)
        )
        angles = np.arcsin(np.sqrt([probability, counts.detected_count / counts.total_count]))
        # The prior term keeps the initial resolution when no sites are close together.
        return np.append(
            2 * np.sqrt(counts.total_count) * (angles[0] - angles[1]),
            np.log(parameters / initial)[1:],
        )

    low = MAX_NOISE.detected, MIN_NOISE.resolution_kb, 1.0
    high = MIN_NOISE.detected, MAX_NOISE.resolution_kb, MAX_NOISE.sharpness
    initial = np.clip([noise.detected, noise.resolution_kb, noise.sharpness], low, high)
    return create_model(least_squares(compute_residuals, initial, bounds=(low, high)).x)


def compute_sizing_residuals(
    alignments: Alignments, chunks: AlignmentChunks, targets: SiteMaps, noise: OpticalNoiseModel
) -> SizingResiduals:
    left, right = _compute_neighbour_distances(alignments, targets)
    is_single = alignments.pairs.target_sites == 1
    is_resolved = is_single & (
        noise.compute_merge_probability(np.minimum(left, right)) < MAX_MERGE_PROBABILITY
    )
    chunks = chunks.select_rows(
        (chunks.missed == 0) & is_resolved[chunks.pair] & is_resolved[chunks.pair - 1]
    )
    alignment_index = np.unique(chunks.alignment, return_inverse=True)[1]
    true_kb, measured_kb = chunks.target_kb, chunks.query_kb
    weight = true_kb / noise.compute_variance(true_kb)
    information = np.bincount(alignment_index, weight * true_kb)
    stretch = np.bincount(alignment_index, weight * measured_kb) / information
    prior_precision = 1 / noise.stretch_sd**2
    posterior_stretch = (stretch * information + noise.scale * prior_precision) / (
        information + prior_precision
    )
    leverage = weight * true_kb / (information + prior_precision)[alignment_index]
    error = (measured_kb / posterior_stretch[alignment_index] - true_kb) / np.sqrt(1 - leverage)
    return SizingResiduals(true_kb, error, stretch, 1 / information)


def _fit_sizing(noise: OpticalNoiseModel, sizing: SizingResiduals) -> OpticalNoiseModel:
    if len(sizing.kb) < MIN_CHUNK_COUNT:
        return noise
    powers = sizing.kb[:, None] ** np.arange(3)
    min_terms = np.array([MIN_NOISE.floor_sd, MIN_NOISE.sizing_sd, MIN_NOISE.relative_sd]) ** 2
    variance = np.asarray(noise.compute_variance(sizing.kb))
    for _ in range(4):  # iteratively reweighted least squares converges to the maximum likelihood
        excess = (sizing.error**2 - powers @ min_terms) / variance
        terms = min_terms + nnls(powers / variance[:, None], excess)[0]
        variance = powers @ terms
    floor_sd, sizing_sd, relative_sd = np.sqrt(terms).tolist()
    weights = 1 / (sizing.stretch_variance + noise.stretch_sd**2)
    scale = float(np.clip(np.average(sizing.stretch, weights=weights), *SCALE_BOUNDS))
    excess = (sizing.stretch - scale) ** 2 - sizing.stretch_variance
    stretch_sd = max(float(np.average(excess, weights=weights**2)), MIN_NOISE.stretch_sd**2) ** 0.5
    return replace(
        noise,
        floor_sd=floor_sd,
        sizing_sd=sizing_sd,
        relative_sd=relative_sd,
        scale=scale,
        stretch_sd=stretch_sd / scale,
    )
