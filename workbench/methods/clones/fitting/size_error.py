"""Estimation of the error of band sizes, in any unit, from clones that clearly overlap."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums, gather_ragged
from workbench.methods.clone_assembly.assembler.seed_contigs import compute_pair_threshold
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.noise.lanes import PAIR_VARIANCE, Lanes, create_lanes
from workbench.methods.clones.noise.model import BandAxis, CloneNoiseModel
from workbench.methods.clones.noise.off_scale import find_off_scale_lanes
from workbench.methods.clones.overlaps.pair_scoring import find_matched_bands, score_pairs
from workbench.methods.clones.overlaps.screening import screen_pairs

INITIAL_SD = 0.04  # in mean gaps between a lane's bands; gels twice as bad are useless
MAX_QUERIES, MAX_TARGETS, MAX_BANDS = 1500, 40_000, 60_000  # the sample; bounds the time
FIT_ROUNDS = 5  # alternations of matching bands and fitting the SD
KNOTS_PER_CHANNEL = 64  # of the piecewise-linear axis
MAX_BINS, MIN_MATCHES_PER_BIN = 24, 600  # bins of a channel, each with its own SD
MEAN_DEVIATION = 0.76 * PAIR_VARIANCE**0.5  # mean absolute difference of two readings, in SDs
CHANNEL_MARGIN = 64  # band SDs of empty axis around each channel, for lane shifts
OUTLIER_FACTOR = 5  # times the 1-99% range of the bands; values further out are clipped
MIN_SYSTEMATIC_VARIANCE = 0.1  # fraction; a consensus value is never treated as exact
MIN_RELATIVE_SD = 2e-6  # of a channel's range; bounds the tables at any precision


class ReadingDifferences(NamedTuple):
    """Differences between two readings of one band, in the file's unit."""

    position: FloatArray  # on the axis of concatenated channels
    size: FloatArray


def fit_size_error(
    library: Fingerprints, job: Job, band_sd: float | None = None
) -> CloneNoiseModel:
    job.report_progress("Measuring the size error")
    off_scale = find_off_scale_lanes(library)
    usable = np.setdiff1d(np.flatnonzero(library.band_counts), off_scale)
    return replace(_fit_noise(library, usable, job, band_sd), off_scale=off_scale)


def _fit_noise(
    library: Fingerprints, usable: IntArray, job: Job, band_sd: float | None
) -> CloneNoiseModel:
    rng = np.random.default_rng(0)
    offsets, bands = gather_ragged(library.offsets, rng.permutation(usable)[:MAX_TARGETS])
    axis = _create_initial_axis(library, bands)
    joint = axis.concatenate_channels(library.bands[bands], library.channels[bands])
    steps = np.diff(np.unique(joint[:200_000]))
    min_sd = max(float(steps.min(initial=axis.span)) / 10, MIN_RELATIVE_SD * axis.span)
    if band_sd is not None:
        return _create_noise_model(axis, np.full(len(axis.knots) - 1, band_sd), min_sd)
    pairs = _find_clear_overlaps(create_lanes(offsets, axis.to_units(joint)), job)
    offsets, bands = gather_ragged(offsets, pairs.ravel())
    noise = CloneNoiseModel(axis, MIN_SYSTEMATIC_VARIANCE)
    for _ in range(FIT_ROUNDS if len(pairs) else 0):
        lanes = create_lanes(offsets, noise.axis.to_units(joint[bands]))
        differences = _measure_differences(lanes, joint[bands])
        noise = (
            _create_noise_model(axis, _estimate_segment_sds(axis, differences), min_sd)
            if len(differences.size)
            else noise
        )
    return noise


def _create_initial_axis(library: Fingerprints, sample: IntArray) -> BandAxis:
    """Return an axis on which bands are uniform, and whose unit is the initial SD."""
    plausible = _find_inliers(library.bands, library.bands[sample])
    low = float(library.bands.min(initial=np.inf, where=plausible))
    span = 2 * (float(library.bands.max(initial=low, where=plausible)) - low) + 2
    low -= 0.5
    per_lane = np.median(library.band_counts[library.band_counts > 0])
    knots, units, axis_end = [], [], 0.0
    for channel in np.flatnonzero(np.bincount(library.channels[plausible])):
        in_channel = (library.channels == channel) & plausible
        channel_bands = library.bands[in_channel]
        values = library.bands[sample[in_channel[sample]]][:200_000]
        values = np.sort(np.append(values, [channel_bands.min() - 0.5, channel_bands.max() + 0.5]))
        positions = np.unique(np.quantile(values, np.linspace(0, 1, KNOTS_PER_CHANNEL)))
        length = max(per_lane * len(channel_bands) / len(library.bands), 1) / INITIAL_SD
        knots.append(positions - low + channel * span)
        units.append(axis_end + CHANNEL_MARGIN + length * np.linspace(0, 1, len(positions)))
        axis_end = units[-1][-1]
    return BandAxis(low, span, np.concatenate(knots).clip(0), np.concatenate(units))


def _find_inliers(bands: FloatArray, sample: FloatArray) -> BoolArray:
    """Return a mask without outliers, so that one mistyped value cannot set the scale."""
    low, high = np.quantile(sample[:200_000], [0.01, 0.99], method="nearest")
    margin = OUTLIER_FACTOR * (high - low)
    return (bands >= low - margin) & (bands <= high + margin)


def _find_clear_overlaps(lanes: Lanes, job: Job) -> IntArray:
    """Return the (n, 2) best pairs among a sample of the lanes."""
    sample = np.arange(min(len(lanes.sizes), MAX_QUERIES))
    first, second = screen_pairs(lanes, 5, job, lanes.select_lanes(sample))
    first, second = first[first < second], second[first < second]
    scores = score_pairs(lanes, first, second, 0.8, job).log_ratio
    # Taking only the highest scores would select the lanes with the smallest errors.
    clear_count = np.count_nonzero(scores > compute_pair_threshold(len(lanes.sizes)))
    best = np.argsort(-scores, kind="stable")[: max(clear_count, -(-len(sample) // 3))]
    best = best[:: int(lanes.sizes[first[best]].sum()) // MAX_BANDS + 1]
    return np.stack([first, second], axis=1)[best[scores[best] > 0]].astype(np.int64)


def _measure_differences(lanes: Lanes, joint: FloatArray) -> ReadingDifferences:
    """Return the differences of matched bands, where lanes 2i and 2i + 1 are a pair."""
    matches = [
        find_matched_bands(lanes, lane, lane + 1)[:2] for lane in range(0, len(lanes.sizes), 2)
    ]
    first, second = joint[np.concatenate(matches, axis=1)]
    order = np.argsort(first + second)
    return ReadingDifferences((first + second)[order] / 2, np.abs(first - second)[order])


def _estimate_segment_sds(axis: BandAxis, differences: ReadingDifferences) -> FloatArray:
    middles = (axis.knots[1:] + axis.knots[:-1]) / 2
    sd = np.full(len(middles), differences.size.mean() / MEAN_DEVIATION)
    for channel in np.unique(differences.position // axis.span):
        in_channel = np.flatnonzero(differences.position // axis.span == channel)
        bins = np.array_split(
            in_channel, np.clip(len(in_channel) // MIN_MATCHES_PER_BIN, 1, MAX_BINS)
        )
        positions = np.array([differences.position[members].mean() for members in bins])
        measured = np.array([differences.size[members].mean() for members in bins]) / MEAN_DEVIATION
        segments = middles // axis.span == channel
        sd[segments] = np.interp(middles[segments], positions, measured)
        if len(bins) > 2 and measured[-1] > 2 * measured[0]:  # sizes in bp: extrapolate
            slope = (measured[-1] - measured[0]) / (positions[-1] - positions[0])
            sd[segments] += slope * np.maximum(middles[segments] - positions[-1], 0)
    return sd


def _create_noise_model(axis: BandAxis, sd: FloatArray, min_sd: float) -> CloneNoiseModel:
    """Return the model for `sd`. `min_sd` stands for rounding, which averaging cannot reduce."""
    total = np.hypot(sd, min_sd)
    between_channels = np.diff(axis.knots // axis.span) > 0
    steps = np.where(between_channels, CHANNEL_MARGIN, np.diff(axis.knots) / total)
    systematic = max(float(np.median(min_sd / total)) ** 2, MIN_SYSTEMATIC_VARIANCE)
    return CloneNoiseModel(
        replace(axis, units=CHANNEL_MARGIN + compute_prefix_sums(steps)), systematic
    )
