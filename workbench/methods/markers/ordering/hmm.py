"""Hidden Markov model of each individual's genotypes along ordered loci, given the calls."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import AnyArray, FloatArray, IntArray
from workbench.methods.markers.genetics.crosses import Cross, to_chain_distance
from workbench.methods.markers.genetics.linkage import ALLOWED_GENOTYPES

MIN_ERROR_RATE, MAX_ERROR_RATE = 1e-4, 0.2  # bounds of the estimate, per call
PRIOR_ERROR_RATE, PRIOR_CALLS = 0.005, 200  # stabilize the estimate in a small group
MIN_UNDERCALL_RATE, MAX_UNDERCALL_RATE = 0.03, 0.95  # a lower rate is modelled as plain errors
MIN_GAP = 1e-5  # on the chain scale; keeps every transition possible
MAX_LOG_EVIDENCE = 30.0  # nats per locus: above any double crossover, and within float32

# [marker, class, individual]: uint8 indicators of call classes, or float32 likelihood ratios.
Calls = AnyArray


@dataclass(frozen=True)
class GenotypeModel:
    cross: Cross
    error_rate: float  # probability that a call is wrong
    undercall_rate: float = 0.0  # that a heterozygote shows one allele, as with few reads

    def with_error_rate(self, error_rate: float) -> "GenotypeModel":
        return replace(self, error_rate=error_rate)

    def compute_emissions(self, class_count: int) -> FloatArray:
        """Return the probabilities [call class, genotype]."""
        allowed = ALLOWED_GENOTYPES[class_count]
        miscall = self.error_rate / (self.cross.state_count - 1)
        probabilities = allowed * (1 - self.error_rate - miscall) + miscall * allowed.sum(
            1, keepdims=True
        )
        if self.undercall_rate:
            probabilities[:, 1] += self.undercall_rate * (
                probabilities[:, [0, 2]].mean(1) - probabilities[:, 1]
            )
        return probabilities.astype(np.float32)

    def compute_log_emissions(self, class_count: int) -> FloatArray:
        """Return the weights [call class, genotype] that turn a locus's totals into evidence."""
        return np.log(self.compute_emissions(class_count))

    def compute_null_scores(self, class_count: int) -> FloatArray:
        """Return the log probability of each call class at an unlinked locus."""
        return np.log(self.compute_emissions(class_count) @ self.cross.genotype_frequencies)

    def compute_call_scores(self, genotypes: FloatArray, class_count: int) -> FloatArray:
        """Return the table [locus, class, individual] against which calls are scored."""
        probabilities = self.compute_emissions(class_count) @ genotypes
        return np.log(probabilities, out=probabilities)

    def refit(self, totals: FloatArray, genotypes: FloatArray) -> "GenotypeModel":
        joint_counts = (totals @ genotypes.transpose(0, 2, 1)).sum(0, dtype=np.float64)
        return _fit_model(self.cross, joint_counts, ALLOWED_GENOTYPES[totals.shape[1]])


class LikelihoodModel(GenotypeModel):
    """For calls that are likelihood ratios [marker, genotype, individual] against no linkage.

    The ratios include each marker's own errors. `error_rate` is a further allowance in scoring.
    """

    def compute_log_emissions(self, class_count: int) -> FloatArray:
        return np.eye(class_count, dtype=np.float32)

    def compute_null_scores(self, class_count: int) -> FloatArray:
        return np.zeros(class_count)

    def compute_call_scores(self, genotypes: FloatArray, class_count: int) -> FloatArray:
        unlinked = min(2 * self.error_rate, 1)
        frequencies = self.cross.genotype_frequencies.astype(np.float32)[:, None]
        return (1 - unlinked) * genotypes + unlinked * frequencies

    def refit(self, totals: FloatArray, genotypes: FloatArray) -> GenotypeModel:
        return self.with_error_rate(MIN_ERROR_RATE)


def has_likelihoods(calls: Calls) -> bool:
    return calls.dtype.kind == "f"


def create_model(calls: Calls, cross: Cross, error_rate: float) -> GenotypeModel:
    return (LikelihoodModel if has_likelihoods(calls) else GenotypeModel)(cross, error_rate)


class GenotypePosterior(NamedTuple):
    genotypes: FloatArray  # [locus, genotype, individual]: probabilities
    pair_counts: FloatArray  # [gap, left genotype, right genotype]: expected individuals


@kernel
def _add_rows(totals: FloatArray, targets: IntArray, rows: IntArray, weights: FloatArray) -> None:
    for index in range(len(targets)):
        total, row = totals[targets[index]], rows[index]
        for column in range(len(row)):
            total[column] += weights[index] * np.float32(row[column])


def sum_calls_by_locus(
    calls: Calls, loci: IntArray, locus_count: int, weights: FloatArray | float = 1.0
) -> FloatArray:
    """Return the weighted sum of `calls[marker, class, individual]` at each locus."""
    totals = np.zeros((locus_count, *calls.shape[1:]), np.float32)
    add_calls_to_totals(totals, calls, loci, weights)
    return totals


def add_calls_to_totals(
    totals: FloatArray, calls: Calls, loci: IntArray, weights: FloatArray | float
) -> None:
    width, marker_weights = totals[0].size, np.full(len(loci), weights, np.float32)
    calls = np.log(calls) if has_likelihoods(calls) else calls
    _add_rows(
        totals.reshape(-1, width), loci.astype(np.int64), calls.reshape(-1, width), marker_weights
    )


def compute_posterior(
    totals: FloatArray, gaps: FloatArray, model: GenotypeModel
) -> GenotypePosterior:
    genotypes, _, transitions = run_forward_filter(totals, gaps, model)
    return GenotypePosterior(genotypes, _run_backward_pass(genotypes, transitions))


def compute_log_likelihood(totals: FloatArray, gaps: FloatArray, model: GenotypeModel) -> float:
    _, scales, _ = run_forward_filter(totals, gaps, model)
    best = (model.compute_log_emissions(totals.shape[1]).T @ totals).max(1)
    return float(np.log(scales).sum(dtype=np.float64) + best.sum(dtype=np.float64))


def compute_unlinked_log_likelihood(totals: FloatArray, model: GenotypeModel) -> float:
    """Return the log likelihood if all markers were independent."""
    return float(totals.sum((0, 2), dtype=np.float64) @ model.compute_null_scores(totals.shape[1]))


def run_forward_filter(
    totals: FloatArray, gaps: FloatArray, model: GenotypeModel
) -> tuple[FloatArray, ...]:
    """Return each locus's genotypes given the calls up to it, their scales, and the transitions."""
    evidence = _compute_log_evidence(totals, model.compute_log_emissions(totals.shape[1]))
    np.exp(evidence, out=evidence)
    transitions = model.cross.compute_transitions(np.maximum(gaps, MIN_GAP)).astype(np.float32)
    return (
        evidence,
        _run_forward_pass(
            evidence, transitions, model.cross.genotype_frequencies.astype(np.float32)
        ),
        transitions,
    )


@kernel
def _compute_log_evidence(totals: FloatArray, log_emissions: FloatArray) -> FloatArray:
    """Return [locus, genotype, individual], with the most likely genotype at 0."""
    locus_count, class_count, individual_count = totals.shape
    state_count = log_emissions.shape[1]
    evidence = np.zeros((locus_count, state_count, individual_count), np.float32)
    best = np.empty(individual_count, np.float32)
    for locus in range(locus_count):
        best[:] = -np.inf
        for state in range(state_count):
            row = evidence[locus, state]
            for call_class in range(class_count):
                _add_scaled(row, totals[locus, call_class], log_emissions[call_class, state])
            for individual in range(individual_count):
                best[individual] = max(best[individual], row[individual])
        for state in range(state_count):
            row = evidence[locus, state]
            for individual in range(individual_count):
                row[individual] = max(
                    row[individual] - best[individual], np.float32(-MAX_LOG_EVIDENCE)
                )
    return evidence


@kernel
def _add_scaled(total: FloatArray, values: FloatArray, scale: np.float32) -> None:
    for index in range(len(total)):
        total[index] += scale * values[index]


@kernel
def _predict_next_locus(before: FloatArray, transition: FloatArray, after: FloatArray) -> None:
    after[:] = 0
    for source in range(len(transition)):
        for target in range(len(transition)):
            _add_scaled(after[target], before[source], transition[source, target])


@kernel
def _run_forward_pass(
    evidence: FloatArray, transitions: FloatArray, frequencies: FloatArray
) -> FloatArray:
    """Turn `evidence` into each locus's genotypes given the calls up to it; return the scales."""
    locus_count, state_count, individual_count = evidence.shape
    expected = np.empty((state_count, individual_count), np.float32)
    scales = np.zeros((locus_count, individual_count), np.float32)
    for state in range(state_count):
        expected[state] = frequencies[state]
    for locus in range(locus_count):
        current, total = evidence[locus], scales[locus]
        for state in range(state_count):
            for individual in range(individual_count):
                current[state, individual] *= expected[state, individual]
                total[individual] += current[state, individual]
        for state in range(state_count):
            for individual in range(individual_count):
                current[state, individual] = max(
                    current[state, individual] / total[individual], np.float32(1e-15)
                )
        if locus < locus_count - 1:
            _predict_next_locus(current, transitions[locus], expected)
    return scales


@kernel
def _run_backward_pass(genotypes: FloatArray, transitions: FloatArray) -> FloatArray:
    """Condition `genotypes` on the calls to their right; return the pair counts of each gap."""
    locus_count, state_count, individual_count = genotypes.shape
    pair_counts = np.zeros((locus_count - 1, state_count, state_count))
    ratio = np.empty((state_count, individual_count), np.float32)
    factor = np.empty(individual_count, np.float32)
    for locus in range(locus_count - 2, -1, -1):
        current, after, transition = genotypes[locus], genotypes[locus + 1], transitions[locus]
        _predict_next_locus(current, transition, ratio)
        for state in range(state_count):
            for individual in range(individual_count):
                ratio[state, individual] = after[state, individual] / ratio[state, individual]
        for source in range(state_count):
            factor[:] = 0
            for target in range(state_count):
                _add_scaled(factor, ratio[target], transition[source, target])
                joint = np.float32(0)
                for individual in range(individual_count):
                    joint += current[source, individual] * ratio[target, individual]
                pair_counts[locus, source, target] = joint * transition[source, target]
            for individual in range(individual_count):
                current[source, individual] = max(
                    current[source, individual] * factor[individual], np.float32(1e-15)
                )
    return pair_counts


def run_em_step(
    totals: FloatArray, gaps: FloatArray, model: GenotypeModel
) -> tuple[FloatArray, GenotypeModel, GenotypePosterior]:
    """Return the updated gaps and model, and the posterior before the update."""
    posterior = compute_posterior(totals, gaps, model)
    return (
        to_chain_distance(model.cross.estimate_recombinant_fractions(posterior.pair_counts, gaps)),
        model.refit(totals, posterior.genotypes),
        posterior,
    )


def _fit_model(cross: Cross, joint_counts: FloatArray, allowed: FloatArray) -> GenotypeModel:
    """Estimate the error rates from expected `joint_counts` [call class, genotype]."""
    wrong, calls = (joint_counts * (1 - allowed)).sum(0), joint_counts.sum(0)

    def estimate_error_rate(states: slice) -> float:
        error_rate = (wrong[states].sum() + PRIOR_CALLS * PRIOR_ERROR_RATE) / (
            calls[states].sum() + PRIOR_CALLS
        )
        return float(np.clip(error_rate, MIN_ERROR_RATE, MAX_ERROR_RATE))

    if cross.kind == "f2" and len(allowed) == 3:  # dominant calls hide too many heterozygotes
        error_rate = estimate_error_rate(slice(0, 3, 2))
        het_error_rate = wrong[1] / (calls[1] + PRIOR_CALLS)
        if (undercall_rate := (het_error_rate - error_rate) / (1 - 1.5 * error_rate)) > max(
            MIN_UNDERCALL_RATE, error_rate
        ):
            return GenotypeModel(cross, error_rate, min(float(undercall_rate), MAX_UNDERCALL_RATE))
    return GenotypeModel(cross, estimate_error_rate(slice(None)))
