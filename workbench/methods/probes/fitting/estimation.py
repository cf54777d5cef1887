"""Fit the noise model of a table of calls, and score its likely overlaps."""

from dataclasses import replace
from functools import partial

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.clone_assembly.assembler.seed_contigs import (
    build_seed_contigs,
    compute_pair_threshold,
)
from workbench.methods.clone_assembly.assembler.stretches import map_contigs
from workbench.methods.clone_assembly.model.contig import Contig, select_longest_contigs
from workbench.methods.probes.datasets import HIT, UNTESTED, SparseCalls
from workbench.methods.probes.fitting.copy_number import estimate_recurrence
from workbench.methods.probes.fitting.error_rates import (
    LENGTH_SDS,
    count_cells,
    estimate_error_rates,
    score_length_sds,
    score_probes,
)
from workbench.methods.probes.fitting.quality_control import NO_HITS, classify_clones
from workbench.methods.probes.layout.fingerprint_model import ProbeFingerprintModel
from workbench.methods.probes.layout.fitted_library import FittedProbeLibrary, build_panel
from workbench.methods.probes.layout.polishing import polish_contig
from workbench.methods.probes.likelihood.pairs import ProbePairScorer
from workbench.methods.probes.likelihood.panel import ProbePanel
from workbench.methods.probes.likelihood.screening import find_candidate_pairs
from workbench.methods.probes.noise.model import ProbeNoiseModel
from workbench.methods.probes.settings import ProbeSettings

CANDIDATES_PER_CLONE = 40  # partners that are scored exactly
# Each level is the probability of missing a site, and the fraction of the signal that is false.
INITIAL_NOISE_LEVELS = ((0.05, 0.01), (0.2, 0.05), (0.27, 0.14), (0.35, 0.25), (0.45, 0.35))
SAMPLE_PAIRS = 5000  # on which the initial noise levels are compared; bounds the time
SAMPLE_CLONES = 1000  # from which the error rates are estimated; bounds the time
STRETCH_SIZE = 200  # clones per task
FIT_ROUNDS = 3  # alternations of polishing and estimation
FIT_SWEEPS = 3  # polishing sweeps per round
LENGTH_SAMPLE_CLONES = 300  # clones from which the SD of the insert length is estimated
STICKY_SIGNAL_FRACTIONS = (0.35, 0.7)  # the fractions of a probe's signal that are tried as false
# Natural log ratio that such a fraction must gain.
STICKY_MIN_GAIN, STICKY_MIN_GAIN_PER_CLONE = 5.0, 0.015
STAGE = "Measuring false positives and negatives"


def fit_probe_library(
    table: SparseCalls, probe_count: int, settings: ProbeSettings, job: Job
) -> FittedProbeLibrary:
    job.report_progress("Counting hits")
    flaws = classify_clones(table, probe_count)
    usable = flaws == ""
    calls = table.select_cells(usable[table.clone])
    # Where most probes are rare, a clone without hits has not failed, so it counts as tested.
    tested = np.count_nonzero(usable | (flaws == NO_HITS)) - calls.count_by_probe(
        UNTESTED, probe_count
    )
    hit_fraction = calls.count_by_probe(HIT, probe_count) / (np.maximum(tested, 1) + 0.5)
    pairs = find_candidate_pairs(calls, probe_count, CANDIDATES_PER_CLONE, job)
    recurrence = estimate_recurrence(calls, probe_count, settings.single_copy)
    prior, noise = _choose_initial_noise(calls, hit_fraction, recurrence, pairs, settings)
    panel = build_panel(calls, noise)
    overlaps = ProbePairScorer(panel).find_overlaps(pairs, job)
    contigs = ProbeFingerprintModel(panel).build_seed_contigs(usable) or build_seed_contigs(
        overlaps, np.ones(len(usable)), usable
    )
    stretches = [stretch for contig in contigs for stretch in _cut_into_stretches(contig)]
    if not panel.is_sparse:  # a rare probe hits few clones, so none can be spared
        stretches = select_longest_contigs(stretches, SAMPLE_CLONES)
    for round_index in range(FIT_ROUNDS if stretches else 0):
        stretches = map_contigs(
            job, STAGE, partial(polish_contig, panel, sweeps=FIT_SWEEPS), stretches
        )
        job.report_progress(STAGE)
        if round_index == 1 and not panel.is_sparse and settings.false_positive is None:
            panel = _detect_sticky_probes(panel, hit_fraction, stretches)
        false_negative, false_positive = estimate_error_rates(
            count_cells(ProbeFingerprintModel(panel), stretches), panel.noise, prior
        )
        sample = select_longest_contigs(stretches, LENGTH_SAMPLE_CLONES)
        length_scores = map_contigs(job, STAGE, partial(score_length_sds, panel), sample)
        noise = _build_noise_model(
            hit_fraction, false_negative, false_positive, recurrence, settings
        )
        noise = replace(noise, length_sd=_choose_length_sd(np.sum(length_scores, axis=0)))
        panel = ProbePanel(panel.calls, noise, panel.used)
    overlaps = ProbePairScorer(panel).find_overlaps(pairs, job)
    return FittedProbeLibrary(ProbeFingerprintModel(panel), overlaps, usable, flaws)


def _build_noise_model(
    hit_fraction: FloatArray,
    false_negative: FloatArray | float,
    false_positive: FloatArray | float,
    recurrence: FloatArray,
    settings: ProbeSettings,
) -> ProbeNoiseModel:
    false_negative = settings.false_negative or false_negative
    false_positive = settings.false_positive or false_positive
    return ProbeNoiseModel.from_hit_fractions(
        hit_fraction, false_negative, false_positive, recurrence
    )


def _choose_initial_noise(
    calls: SparseCalls,
    hit_fraction: FloatArray,
    recurrence: FloatArray,
    pairs: IntArray,
    settings: ProbeSettings,
) -> tuple[tuple[float, float], ProbeNoiseModel]:
    """Return the noise level that best fits the most similar pairs, which overlap almost fully."""
    signal = (
        float(np.median(-np.log1p(-hit_fraction[hit_fraction > 0]))) if hit_fraction.any() else 1e-3
    )
    priors = [
        (false_negative, float(-np.expm1(-fraction * signal)))
        for false_negative, fraction in INITIAL_NOISE_LEVELS
    ]
    models = [_build_noise_model(hit_fraction, *prior, recurrence, settings) for prior in priors]
    panel, sample = build_panel(calls, models[1]), pairs[:, :: pairs.shape[1] // SAMPLE_PAIRS + 1]
    clones, sample = np.unique(sample, return_inverse=True)
    cells = panel.calls.select_clones(clones)
    scores = [
        ProbePairScorer(ProbePanel(cells, candidate, panel.used)).score_pairs(*sample).log_ratio
        for candidate in models
    ]
    confident = scores[1] > compute_pair_threshold(calls.clone_count)
    best = (
        int(np.argmax([candidate[confident].sum() for candidate in scores]))
        if confident.sum() > 20
        else 1
    )
    return priors[best], models[best]


def _detect_sticky_probes(
    panel: ProbePanel, hit_fraction: FloatArray, contigs: list[Contig]
) -> ProbePanel:
    """Try high false positive rates directly, since EM converges slowly to them from many sites."""

    def build_trial_panel(false_positive: FloatArray) -> ProbePanel:
        noise = ProbeNoiseModel.from_hit_fractions(
            hit_fraction, panel.noise.false_negative, false_positive, panel.noise.recurrence
        )
        return ProbePanel(panel.calls, replace(noise, length_sd=panel.noise.length_sd), panel.used)

    candidates = np.array(
        [
            panel.noise.false_positive,
            *(1 - (1 - hit_fraction) ** fraction for fraction in STICKY_SIGNAL_FRACTIONS),
        ]
    )
    scores = np.array(
        [
            score_probes(ProbeFingerprintModel(build_trial_panel(false_positive)), contigs)
            for false_positive in candidates
        ]
    )
    scores[0] += STICKY_MIN_GAIN + STICKY_MIN_GAIN_PER_CLONE * sum(map(len, contigs))
    return build_trial_panel(np.choose(scores.argmax(axis=0), candidates))


def _cut_into_stretches(contig: Contig) -> list[Contig]:
    return contig.split_before(
        np.arange(STRETCH_SIZE, len(contig) - STRETCH_SIZE // 2, STRETCH_SIZE)
    )


def _choose_length_sd(log_likelihoods: FloatArray) -> float:
    """Return the posterior mode, under a log-normal prior centred on 0.1."""
    return float(LENGTH_SDS[np.argmax(log_likelihoods - np.log(LENGTH_SDS / 0.1) ** 2)])
