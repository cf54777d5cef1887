"""Kernels that score and choose the configurations of markers.

`likelihoods` is [marker, genotype, individual], `log_priors` is [marker, family, configuration],
-inf if not worth scoring, and family f has the individuals `offsets[f]` to `offsets[f + 1]`.
"""

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.markers.ordering.likelihood_scores import score_individuals


@kernel
def _choose_configuration(
    likelihoods: FloatArray,
    log_priors: FloatArray,
    genotype_rows: IntArray,
    genotypes: FloatArray,
    start: int,
    stop: int,
) -> int:
    best, best_score = 0, -np.inf
    for configuration in range(len(log_priors)):
        if log_priors[configuration] > -np.inf:
            score = log_priors[configuration] + score_individuals(
                likelihoods, genotype_rows[configuration], genotypes, start, stop
            )
            if score > best_score:
                best, best_score = configuration, score
    return best


@kernel
def choose_configurations(
    likelihoods: FloatArray,
    log_priors: FloatArray,
    genotype_rows: IntArray,
    offsets: IntArray,
    genotypes: FloatArray,
    loci: IntArray,
) -> IntArray:
    """Return the best configurations [marker, family], given the `genotypes` at markers' `loci`."""
    chosen = np.zeros(log_priors.shape[:2], np.uint8)
    for marker in range(len(chosen)):
        for family in range(len(offsets) - 1):
            chosen[marker, family] = _choose_configuration(
                likelihoods[marker],
                log_priors[marker, family],
                genotype_rows,
                genotypes[loci[marker]],
                offsets[family],
                offsets[family + 1],
            )
    return chosen


@kernel
def scan_loci(
    likelihoods: FloatArray,
    log_priors: FloatArray,
    genotype_rows: IntArray,
    offsets: IntArray,
    genotypes: FloatArray,
) -> FloatArray:
    """Return log likelihoods [marker, locus], with each family in its best configuration."""
    scores, best = np.zeros((len(likelihoods), len(genotypes))), np.empty(len(genotypes))
    for marker in range(len(likelihoods)):
        marker_likelihoods = likelihoods[marker]
        for family in range(len(offsets) - 1):
            best[:] = -np.inf
            start, stop = offsets[family], offsets[family + 1]
            for configuration in range(len(genotype_rows)):
                prior, rows = (
                    log_priors[marker, family, configuration],
                    genotype_rows[configuration],
                )
                for locus in range(len(genotypes) if prior > -np.inf else 0):
                    score = score_individuals(
                        marker_likelihoods, rows, genotypes[locus], start, stop
                    )
                    best[locus] = max(best[locus], prior + score)
            for locus in range(len(genotypes)):
                scores[marker, locus] += best[locus]
    return scores


@kernel
def _advance_filter(genotypes: FloatArray, transition: FloatArray, scratch: FloatArray) -> None:
    """Replace unnormalized `genotypes` [state, individual] by the next locus's prediction."""
    state_count, individual_count = genotypes.shape
    scratch[:] = 0
    for source in range(state_count):
        for target in range(state_count):
            for individual in range(individual_count):
                scratch[target, individual] += (
                    transition[source, target] * genotypes[source, individual]
                )
        for individual in range(individual_count):
            scratch[state_count, individual] += genotypes[source, individual]
    for state in range(state_count):
        for individual in range(individual_count):
            genotypes[state, individual] = (
                scratch[state, individual] / scratch[state_count, individual]
            )


@kernel
def phase_sequentially(
    likelihoods: FloatArray,
    log_priors: FloatArray,
    genotype_rows: IntArray,
    offsets: IntArray,
    visits: IntArray,
    transitions: FloatArray,
) -> IntArray:
    """Give each marker of `visits` the configuration that best fits those visited before it."""
    chosen = np.zeros(log_priors.shape[:2], np.uint8)
    state_count = genotype_rows.shape[1]
    genotypes = np.ones((state_count, offsets[-1]), np.float32)
    scratch = np.empty((state_count + 1, offsets[-1]), np.float32)
    for step in range(len(visits)):
        marker = visits[step]
        _advance_filter(genotypes, transitions[step], scratch)
        for family in range(len(offsets) - 1):
            start, stop = offsets[family], offsets[family + 1]
            best = _choose_configuration(
                likelihoods[marker],
                log_priors[marker, family],
                genotype_rows,
                genotypes,
                start,
                stop,
            )
            chosen[marker, family] = best
            for state in range(state_count):
                row = genotype_rows[best, state]
                for individual in range(start, stop):
                    genotypes[state, individual] *= likelihoods[marker, row, individual]
    return chosen
