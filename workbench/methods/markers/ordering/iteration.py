"""Order the markers of one group iteratively, starting from rough positions.

Each round uses a finer grid of loci and processes the markers one fold at a time: the other markers
give each individual's genotypes along the grid, and the fold is placed by those. A marker's errors
thus never support its own position. Distances follow from the smoothed crossovers.
"""

import math
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.formatting import LN_10
from workbench.methods.markers.genetics.crosses import to_chain_distance
from workbench.methods.markers.ordering.hmm import (
    GenotypeModel,
    compute_log_likelihood,
    compute_posterior,
    run_em_step,
)
from workbench.methods.markers.ordering.locus_order import (
    LocusOrder,
    call_genotypes,
    create_locus_order,
    get_max_loci,
    insert_empty_loci,
)
from workbench.methods.markers.ordering.locus_scores import (
    find_best_loci,
    find_weighted_quantiles,
    iter_held_out_folds,
    iter_score_blocks,
)
from workbench.methods.markers.ordering.tsp import optimize_path

INITIAL_STEP, STEP_FACTOR = 0.02, 0.6  # chain-scale grid spacing, and its factor per round
FINEST_STEP = 0.5  # fraction of the mean distance between the population's crossovers
FINE_ROUNDS, REFINEMENT_ROUNDS = 4, 2  # at the finest step, on the first and the second sample
# A smaller group can spare fewer markers at once.
FOLD_COUNT, SPARSE_FOLD_COUNT, SPARSE_MARKER_COUNT = 3, 5, 200
NOISE_CHECK_ROUND = 3  # noisy markers are dropped after this many coarse rounds
NOISY_ERROR_RATE, NOISY_LOD = 0.1, 3.0  # a noisy marker favours this rate by this LOD


class OrderingResult(NamedTuple):
    retained: IntArray  # indices of the ordered markers; the others are noisy
    locus_order: LocusOrder
    model: GenotypeModel


def derive_noisy_model(model: GenotypeModel) -> GenotypeModel:
    return model.with_error_rate(min(max(NOISY_ERROR_RATE, 4 * model.error_rate), 0.3))


def choose_fold_count(marker_count: int) -> int:
    return SPARSE_FOLD_COUNT if marker_count < SPARSE_MARKER_COUNT else FOLD_COUNT


def order_markers(
    calls: IntArray, positions: FloatArray, model: GenotypeModel, job: Job
) -> OrderingResult:
    locus_order = create_locus_order(positions)
    steps = _plan_steps(calls.shape[2], model, float(locus_order.gaps.sum()))
    locus_order, model = _run_rounds(
        calls, locus_order, model, steps[:NOISE_CHECK_ROUND], job, final=False
    )
    kept = ~_find_noisy_markers(calls, locus_order, model)
    locus_order = LocusOrder(locus_order.loci[kept], locus_order.gaps).drop_empty_loci()
    return OrderingResult(
        np.flatnonzero(kept),
        *_run_rounds(calls[kept], locus_order, model, steps[NOISE_CHECK_ROUND:], job),
    )


def refine_order(
    calls: IntArray, locus_order: LocusOrder, model: GenotypeModel, job: Job
) -> tuple[LocusOrder, GenotypeModel]:
    """Repeat the finest rounds, for an order that has gained many markers."""
    finest = _plan_steps(calls.shape[2], model, float(locus_order.gaps.sum()))[-1]
    return _run_rounds(calls, locus_order, model, [finest] * REFINEMENT_ROUNDS, job)


def _run_rounds(
    calls: IntArray,
    locus_order: LocusOrder,
    model: GenotypeModel,
    steps: list[float],
    job: Job,
    final: bool = True,
) -> tuple[LocusOrder, GenotypeModel]:
    rng = np.random.default_rng(len(steps))
    for remaining, step in zip(range(len(steps) - 1, -1, -1), steps, strict=True):
        job.raise_if_cancelled()
        sampler = rng if remaining or not final else None
        locus_order = _reassign_loci(
            calls, *insert_empty_loci(locus_order.snap_to_grid(step), step), model, sampler
        ).drop_empty_loci()
        totals = locus_order.sum_calls(calls)
        gaps, model, _ = run_em_step(totals, np.maximum(locus_order.gaps, step / 2), model)
        locus_order = locus_order._replace(gaps=gaps)
        if final and remaining % 2 == 0:
            locus_order = optimize_locus_order(totals, locus_order, model)
    return locus_order, model


def _plan_steps(individual_count: int, model: GenotypeModel, length: float) -> list[float]:
    finest = max(
        FINEST_STEP / (individual_count * model.cross.gamete_count),
        length / get_max_loci(individual_count),
    )
    coarse_rounds = max(math.ceil(math.log(finest / INITIAL_STEP, STEP_FACTOR)), NOISE_CHECK_ROUND)
    return [
        max(INITIAL_STEP * STEP_FACTOR**index, finest)
        for index in range(coarse_rounds + FINE_ROUNDS)
    ]


def _reassign_loci(
    calls: IntArray,
    locus_order: LocusOrder,
    empty_prior: FloatArray,
    model: GenotypeModel,
    rng: np.random.Generator | None,
) -> LocusOrder:
    """Move each marker to a draw from its posterior, or to its median if `rng` is None."""
    for held_out, genotypes in iter_held_out_folds(
        calls, locus_order, model, choose_fold_count(len(calls))
    ):
        scores = model.compute_call_scores(genotypes, calls.shape[1])
        previous_loci = locus_order.loci[held_out]
        prior = (
            locus_order.counts
            - np.bincount(previous_loci, minlength=locus_order.size)
            + empty_prior
        )
        for block in iter_score_blocks(calls[held_out], previous_loci, scores):
            fractions = rng.random(len(block.markers)) if rng else np.full(len(block.markers), 0.5)
            offsets = find_weighted_quantiles(block.compute_posterior_weights(prior), fractions)
            locus_order.loci[held_out[block.markers]] = block.first_locus + offsets
    return locus_order


def _find_noisy_markers(
    calls: IntArray, locus_order: LocusOrder, model: GenotypeModel
) -> BoolArray:
    """Flag markers that a high error rate explains better than any position, even past an end."""
    noisy = np.zeros(len(calls), bool)
    locus_order, _ = insert_empty_loci(locus_order, INITIAL_STEP / 4)
    for held_out, genotypes in iter_held_out_folds(
        calls, locus_order, model, choose_fold_count(len(calls))
    ):
        scores, noisy_scores = (
            find_best_loci(
                calls[held_out], error_model.compute_call_scores(genotypes, calls.shape[1])
            )[1]
            for error_model in (model, derive_noisy_model(model))
        )
        noisy[held_out] = noisy_scores - scores > NOISY_LOD * LN_10
    return noisy if 2 * noisy.sum() < len(noisy) else np.zeros_like(noisy)


def optimize_locus_order(
    totals: FloatArray, locus_order: LocusOrder, model: GenotypeModel
) -> LocusOrder:
    """Reverse or move stretches of loci, if that saves crossovers and raises the likelihood."""
    if locus_order.size < 3:
        return locus_order
    corrected = call_genotypes(compute_posterior(totals, locus_order.gaps, model).genotypes)
    contrasts = model.cross.contrasts
    levels = [row > level for row in contrasts for level in np.unique(row)[:-1]]
    signs = np.hstack(
        [np.where(level, np.float32(1), np.float32(-1))[corrected] for level in levels]
    )
    distances = (1 - signs @ signs.T / signs.shape[1]) / 2
    path = optimize_path(distances.round(5), np.arange(locus_order.size))
    if (np.diff(path) == 1).all():
        return locus_order
    gaps = to_chain_distance(distances[path[:-1], path[1:]].astype(float))
    candidates = [
        (totals, locus_order.gaps),
        (totals[path], np.maximum(gaps, 0.2 / signs.shape[1])),
    ]
    refitted = [
        (locus_totals, run_em_step(locus_totals, initial_gaps, model)[0])
        for locus_totals, initial_gaps in candidates
    ]
    old, new = (compute_log_likelihood(*candidate, model) for candidate in refitted)
    return (
        LocusOrder(np.argsort(path)[locus_order.loci], refitted[1][1]) if new > old else locus_order
    )
