"""Fit the noise model by alternately aligning a sample of the queries and re-estimating."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.methods.optical.aligner.aligner import Aligner, AlignerOptions
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.estimation import (
    create_initial_noise,
    estimate_noise,
    estimate_site_spacing,
)
from workbench.methods.optical.noise.model import OpticalNoiseModel

STAGE = "Fitting the noise model"
# The pilot is aligned once for each scale, so it is small.
PILOT_SITE_COUNT, SAMPLE_SITE_COUNT = 4_000, 20_000
CONFIDENT_MARGIN = 4.0  # nats above `Aligner.null_score`; about 1 foreign map in 500 reaches it
MIN_PAIR_COUNT = 60  # fewer matched sites cannot support a fit
# Measured over true size; tried in order.
CANDIDATE_SCALES = (1.0, 0.92, 1.08, 0.84, 1.18, 0.76, 1.28)
MIN_MATCHED_FRACTION = 0.25  # of the pilot's sites; reaching it ends the search for a scale
REFINEMENT_COUNT = 2  # realignments at known anchors, which need no search
FIT_OPTIONS = AlignerOptions(anchor_count=4)


class OpticalNoiseFit(NamedTuple):
    noise: OpticalNoiseModel
    pair_count: int  # matched sites behind the fit; 0 if too few aligned


def _subsample_maps(maps: SiteMaps, site_count: int) -> SiteMaps:
    order = np.random.default_rng(0).permutation(len(maps))
    count = np.searchsorted(np.cumsum(maps.site_counts[order]), site_count) + 1
    return maps.strip_metadata().select_maps(np.sort(order[:count]))


def fit_noise(queries: SiteMaps, targets: SiteMaps, job: Job | None = None) -> OpticalNoiseFit:
    job = job or Job()
    noise = create_initial_noise(queries)
    pilot = _subsample_maps(queries, PILOT_SITE_COUNT)
    sample = _subsample_maps(queries, SAMPLE_SITE_COUNT)
    scaled_noise, alignments = _search_scale(pilot, targets, noise, job)
    if alignments.matched.sum() < MIN_PAIR_COUNT:
        return OpticalNoiseFit(noise, 0)
    noise = _refine_noise(alignments, pilot, targets, scaled_noise, job)
    alignments = _align_confidently(sample, targets, noise, job)
    noise = _refine_noise(alignments, sample, targets, noise, job)
    return OpticalNoiseFit(
        replace(noise, spacing_kb=estimate_site_spacing(queries, noise)),
        int(alignments.matched.sum()),
    )


def _search_scale(
    sample: SiteMaps, targets: SiteMaps, noise: OpticalNoiseModel, job: Job
) -> tuple[OpticalNoiseModel, Alignments]:
    trials = []
    for scale in CANDIDATE_SCALES:
        trial = replace(noise, scale=scale, spacing_kb=noise.spacing_kb / scale)
        trials.append((trial, _align_confidently(sample, targets, trial, job)))
        if trials[-1][1].matched.sum() >= MIN_MATCHED_FRACTION * len(sample.positions):
            break
    return max(trials, key=lambda trial: trial[1].matched.sum())


def _align_confidently(
    sample: SiteMaps, targets: SiteMaps, noise: OpticalNoiseModel, job: Job
) -> Alignments:
    aligner = Aligner(targets, noise, FIT_OPTIONS)
    alignments = aligner.align_queries(sample, job, STAGE)
    return alignments.select_rows(
        ~alignments.is_secondary & (alignments.score >= aligner.null_score + CONFIDENT_MARGIN)
    )


def _refine_noise(
    alignments: Alignments, sample: SiteMaps, targets: SiteMaps, noise: OpticalNoiseModel, job: Job
) -> OpticalNoiseModel:
    anchors = AlignmentAnchors.from_alignments(alignments, sample, targets)
    silent_job = job.create_child(lambda _: None)
    for _ in range(REFINEMENT_COUNT):
        job.report_progress(STAGE)
        noise = estimate_noise(alignments, sample, targets, noise)
        alignments = Aligner(targets, noise, FIT_OPTIONS).align_at_anchors(
            sample, anchors, silent_job
        )
        alignments = alignments.select_rows(~alignments.is_secondary)
    return estimate_noise(alignments, sample, targets, noise)
