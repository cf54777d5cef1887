"""Estimation of a library's noise model and candidate overlaps, with no parameter to tune."""

from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    IntArray,
)
from workbench.methods.clone_assembly.assembler.seed_contigs import (
    build_seed_contigs,
    compute_pair_threshold,
)
from workbench.methods.clone_assembly.assembler.stretches import map_contigs
from workbench.methods.clone_assembly.model.contig import Contig, select_longest_contigs
from workbench.methods.clone_assembly.model.fingerprint_model import CloneOverlaps
from workbench.methods.clones.consensus.band_model import BandModel
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.fitting.end_noise import fit_end_noise
from workbench.methods.clones.fitting.fitted_library import FittedBandLibrary, find_usable_lanes
from workbench.methods.clones.fitting.lane_shifts import estimate_small_shifts, search_large_shifts
from workbench.methods.clones.fitting.lane_warps import fit_lane_warp
from workbench.methods.clones.fitting.size_error import fit_size_error
from workbench.methods.clones.noise.common_bands import find_vector_bands
from workbench.methods.clones.noise.lanes import estimate_comigration
from workbench.methods.clones.noise.model import CloneNoiseModel
from workbench.methods.clones.noise.normalized_gel import NormalizedGel
from workbench.methods.clones.overlaps.pair_scoring import score_pairs
from workbench.methods.clones.overlaps.screening import screen_pairs
from workbench.methods.clones.settings import CloneNoiseSettings

# Pairs scored exactly for each clone are the budget over the bands per lane, within these bounds:
# lanes with few bands screen worse, and cost less to score.
PARTNER_BAND_BUDGET, MIN_PARTNERS, MAX_PARTNERS = 4500, 40, 60
# The sample on which the rates of missed and false bands are fitted, and the iterations.
SAMPLE_CLONES, SAMPLE_CLONES_PER_CONTIG, RATE_ROUNDS = 1500, 150, 3
MAX_WARPS = 3  # classes of differently calibrated lanes; each costs one more screening
PRIOR_BAND_COUNT = 200  # pseudo-counts of bands that the initial rates weigh as


def fit_library(library: Fingerprints, settings: CloneNoiseSettings, job: Job) -> FittedBandLibrary:
    noise = _apply_overrides(fit_size_error(library, job, settings.band_sd), settings)
    gel = NormalizedGel(library, noise)
    if len(vectors := find_vector_bands(gel.lanes, gel.first_marker)):
        gel = NormalizedGel(library, noise := replace(noise, vectors=vectors))
    usable = find_usable_lanes(gel)
    pairs = screen_overlaps(gel, job)
    scores = score_pairs(gel.lanes, pairs[0], pairs[1], noise.agreement, job)
    while len(noise.warps) < MAX_WARPS and (
        warp := fit_lane_warp(gel.lanes, pairs, scores.log_ratio, noise.agreement, job)
    ):
        gel = NormalizedGel(library, noise := replace(noise, warps=(*noise.warps, warp)))
        pairs = screen_overlaps(gel, job)
        scores = score_pairs(gel.lanes, pairs[0], pairs[1], noise.agreement, job)
    job.report_progress("Measuring missed and false bands")
    model = BandModel(gel, noise)
    contigs = build_seed_contigs(
        CloneOverlaps(pairs[0], pairs[1], *scores[:2]), model.lengths, usable
    )
    shifts = estimate_small_shifts(gel.band_counts, pairs, scores)
    isolated = usable.copy()
    isolated[pairs[:, scores.log_ratio > compute_pair_threshold(len(library))]] = False
    pairs = pairs[:, scores.log_ratio > 0]
    large_shifts, recovered_pairs = search_large_shifts(
        gel.lanes, np.flatnonzero(isolated), noise.agreement, job
    )
    if recovered_pairs.size:
        pairs = np.append(
            pairs[:, ~large_shifts[pairs].any(axis=0)], np.unique(recovered_pairs, axis=1), axis=1
        )
    comigration = estimate_comigration(gel.lanes)
    noise = replace(noise, shifts=shifts + large_shifts, comigration_probability=comigration)
    gel = NormalizedGel(library, noise)
    model = _fit_band_rates(BandModel(gel, noise), _sample_contigs(contigs), settings, job)
    first, second = pairs.astype(np.int32)
    scores = score_pairs(gel.lanes, first, second, model.noise.agreement, job)
    overlaps = CloneOverlaps(first, second, *scores[:2]).select_rows(scores.log_ratio > 0)
    return FittedBandLibrary(model, overlaps, usable)


def screen_overlaps(gel: NormalizedGel, job: Job) -> IntArray:
    """Return the (2, n) pairs of usable lanes that are worth scoring."""
    partners = PARTNER_BAND_BUDGET / max(gel.band_counts.mean(), 1)
    pairs = np.stack(screen_pairs(gel.lanes, min(max(partners, MIN_PARTNERS), MAX_PARTNERS), job))
    return pairs[:, find_usable_lanes(gel)[pairs].all(axis=0)]


def _apply_overrides(noise: CloneNoiseModel, settings: CloneNoiseSettings) -> CloneNoiseModel:
    if settings.missed is not None:
        noise = replace(noise, detection=1 - settings.missed)
    if settings.false_bands is not None:
        noise = replace(noise, false_band_rate=settings.false_bands)
    return noise


def _sample_contigs(contigs: list[Contig]) -> list[Contig]:
    stretches = [
        contig[:SAMPLE_CLONES_PER_CONTIG] for contig in sorted(contigs, key=len, reverse=True)
    ]
    return select_longest_contigs(stretches, SAMPLE_CLONES)


def _fit_band_rates(
    model: BandModel, contigs: list[Contig], settings: CloneNoiseSettings, job: Job
) -> BandModel:
    """Count missed bands where the consensus is confident, and false bands where it has none."""
    stage, initial = "Measuring missed and false bands", model.noise
    for _ in range(RATE_ROUNDS if contigs else 0):
        contigs = map_contigs(job, stage, model.polish_contig, contigs)
        consensuses = map_contigs(job, stage, model.compute_consensus, contigs)
        fits = np.concatenate([bands.fits for bands in consensuses])
        seen_count = fits["confident_seen"].sum() + PRIOR_BAND_COUNT * initial.detection
        false_count = sum(
            (1 - bands.true_probability[bands.support == 1]).sum() for bands in consensuses
        )
        length = sum((contig.end - contig.start).sum() for contig in contigs)
        noise = replace(
            initial,
            detection=float(
                np.clip(seen_count / (fits["confident"].sum() + PRIOR_BAND_COUNT), 0.3, 0.98)
            ),
            false_band_rate=max(
                float(
                    (false_count + PRIOR_BAND_COUNT * initial.false_band_rate)
                    / (length + PRIOR_BAND_COUNT)
                ),
                0.01,
            ),
        )
        model = BandModel(model.gel, _apply_overrides(noise, settings))
    return BandModel(model.gel, fit_end_noise(model, contigs, job))
