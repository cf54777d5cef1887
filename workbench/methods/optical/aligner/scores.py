"""The scoring functions. Sizes are in kb, and likelihood scores in nats.

A chunk runs from one matched pair of sites to the next. Terms that depend only on the target are
tabulated as chunks[column, span - 1] = (SIZE, PRECISION, BASE), for the chunk that ends at that
column and spans that many target intervals.
"""

import math
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.noise.model import OpticalNoiseModel

LIKELIHOOD, SOMA = "likelihood", "soma-like"
WHOLE, OVERHANG, PARTIAL = "whole", "overhang", "partial"
SIZE, PRECISION, BASE = 0, 1, 2

FORBIDDEN_SCORE = -1e4  # finite, so that sums stay defined
CLIP_SCORE = -6.0  # log probability that a query stops matching at a given site, as a chimera does
OUTLIER_EXTENSION_PROBABILITY = 0.75  # per site; makes an outlier chunk's length geometric
MAX_SCORED_INTERVAL = 6  # mean intervals; real genomes have more long intervals than an exponential
MIN_RUN_PROBABILITY = 1e-4  # a rarer run of missed or false sites must be an outlier chunk
MAX_RUN_LENGTH = 9  # intervals; bounds the work per cell
# Fraction of the distance to a merged site; 1 for desorption, 0.5 for blur.
MERGED_LENGTH_LOSS = 0.7
SOMA_MISSED_PENALTY, SOMA_FALSE_PENALTY = 1.0, 2.0  # per site, in the SOMA-like score


class ScoringParameters(NamedTuple):
    is_soma: bool
    match: float  # for a matched site, excluding its sizing and detection terms
    false_site: float
    per_kb: float  # per kb of query without a site, which is unlikely under the null
    max_scored_kb: float  # the length of one interval up to which `per_kb` applies
    clip: float  # for an end that is left unaligned
    overhang: float  # for an end that runs off the target
    outlier: float
    outlier_site: float  # for each site inside an outlier chunk
    max_query_intervals: int  # in a chunk
    max_target_intervals: int
    stretch_sd: float
    sizing_sd: float
    mean_fragment: float  # of the target, kb


def create_scoring(
    noise: OpticalNoiseModel, score: str, ends: str, mean_fragment: float
) -> ScoringParameters:
    """Under the null, a query's intervals are exponential beyond the dead zone of each site."""
    rate = 1 / (noise.spacing_kb - noise.dead_zone_kb)
    match = -math.log(rate) - rate * noise.dead_zone_kb
    false_rate = noise.false_site_fraction / noise.spacing_kb
    scoring = ScoringParameters(
        is_soma=False,
        match=match,
        false_site=match + math.log(false_rate),
        per_kb=rate - false_rate,
        max_scored_kb=MAX_SCORED_INTERVAL * noise.spacing_kb,
        clip=CLIP_SCORE if ends == PARTIAL else FORBIDDEN_SCORE,
        overhang=FORBIDDEN_SCORE if ends == WHOLE else 0.0,
        outlier=math.log(noise.outlier_rate * (1 - OUTLIER_EXTENSION_PROBABILITY) ** 2),
        outlier_site=math.log(OUTLIER_EXTENSION_PROBABILITY),
        max_query_intervals=_compute_max_run(noise.false_site_fraction),
        max_target_intervals=_compute_max_run(1 - noise.detected) + 1,
        stretch_sd=noise.stretch_sd,
        sizing_sd=math.sqrt(noise.compute_variance(noise.spacing_kb) / noise.spacing_kb),
        mean_fragment=float(mean_fragment),
    )
    if score == SOMA:
        return scoring._replace(
            is_soma=True, false_site=-SOMA_FALSE_PENALTY * math.log(2), per_kb=0.0
        )
    return scoring


def _compute_max_run(probability: float) -> int:
    return min(
        max(math.ceil(math.log(MIN_RUN_PROBABILITY) / math.log(probability)), 3), MAX_RUN_LENGTH
    )


@kernel
def score_chunk(
    scoring: ScoringParameters,
    kb: float,
    intervals: int,
    size: float,
    precision: float,
    base: float,
) -> float:
    """Score `intervals` query intervals that total `kb` against one entry of the chunk table."""
    sizing_penalty = (kb - size) * (kb - size) * precision
    if scoring.is_soma:
        weight = math.log1p((kb + size) / (2 * scoring.mean_fragment))
        return weight * (base - sizing_penalty - (intervals - 1) * SOMA_FALSE_PENALTY)
    scored_kb = min(kb, intervals * scoring.max_scored_kb)
    return base - sizing_penalty + (intervals - 1) * scoring.false_site + scoring.per_kb * scored_kb


class TargetColumns(NamedTuple):
    """The per-site inputs of the scoring functions."""

    kb: FloatArray
    detection_probability: FloatArray
    position_variance: FloatArray  # kb²
    run_length: IntArray  # intervals since the last map start or gap on its left


def compute_missed_scores(columns: TargetColumns, scoring: ScoringParameters) -> FloatArray:
    """Return each column's score as a missed site under a query's end fragment."""
    if scoring.is_soma:
        return np.full(len(columns.kb), -SOMA_MISSED_PENALTY * math.log(2), np.float32)
    return np.log1p(-columns.detection_probability).astype(np.float32)


def build_chunk_table(
    columns: TargetColumns, noise: OpticalNoiseModel, scoring: ScoringParameters
) -> FloatArray:
    table = np.empty((len(columns.kb), scoring.max_target_intervals, 3), np.float32)
    merge_probabilities = noise.compute_merge_probability(
        np.arange(_MERGE_TABLE_SIZE) * _MERGE_TABLE_STEP_KB
    )
    merge_probabilities[-1] = 0
    variance_terms = np.array([noise.floor_sd, noise.sizing_sd, noise.relative_sd]) ** 2
    _fill_chunks(table, columns, merge_probabilities, variance_terms, scoring)
    return table


# Covers 20 kb, twice the largest resolution setting.
_MERGE_TABLE_SIZE, _MERGE_TABLE_STEP_KB = 1000, 0.02


@kernel
def _fill_chunks(
    table: FloatArray,
    columns: TargetColumns,
    merge_probabilities: FloatArray,
    variance_terms: FloatArray,
    scoring: ScoringParameters,
) -> None:
    kb, detected, position_variance, run_length = columns
    for last in range(len(kb)):
        for span in range(1, table.shape[1] + 1):
            entry = table[last, span - 1]
            if span > run_length[last]:
                entry[SIZE], entry[PRECISION], entry[BASE] = 0, 0, FORBIDDEN_SCORE
                continue
            first = last - span
            size = kb[last] - kb[first]
            probability, resolved_count, lost_kb = detected[last], 0.0, 0.0
            for missed in range(first + 1, last):
                nearest = min(kb[missed] - kb[first], kb[last] - kb[missed])
                merge_probability = merge_probabilities[
                    min(int(nearest / _MERGE_TABLE_STEP_KB), _MERGE_TABLE_SIZE - 1)
                ]
                miss_probability = 1 - detected[missed] * (1 - merge_probability)
                probability *= miss_probability
                resolved_count += 1 - merge_probability
                lost_kb += (
                    MERGED_LENGTH_LOSS
                    * nearest
                    * detected[missed]
                    * merge_probability
                    / miss_probability
                )
            if scoring.is_soma:
                cutoff = 4 * (0.306 * size + 0.0016 * size * size + 0.1)
                entry[SIZE], entry[PRECISION], entry[BASE] = (
                    size,
                    1 / cutoff,
                    1 - SOMA_MISSED_PENALTY * resolved_count,
                )
                continue
            variance = (
                variance_terms[0]
                + size * (variance_terms[1] + size * variance_terms[2])
                + position_variance[first]
                + position_variance[last]
            )
            entry[SIZE], entry[PRECISION] = max(size - lost_kb, size / 2), 0.5 / variance
            entry[BASE] = scoring.match + math.log(probability / math.sqrt(2 * math.pi * variance))


@kernel
def score_identical_intervals(table: FloatArray, scoring: ScoringParameters) -> FloatArray:
    """Return for each column the score of the preceding interval against itself."""
    scores = np.zeros(len(table))
    for column in range(len(table)):
        size, precision, base = table[column, 0]
        if base > FORBIDDEN_SCORE:
            scores[column] = score_chunk(scoring, size, 1, size, precision, base)
    return scores
