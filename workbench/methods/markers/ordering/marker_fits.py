"""Cross-validated fit of each marker to its position, given only the other markers."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.formatting import LN_10
from workbench.methods.markers.genetics.linkage import ALLOWED_GENOTYPES
from workbench.methods.markers.ordering.hmm import Calls, GenotypeModel, has_likelihoods
from workbench.methods.markers.ordering.iteration import (
    NOISY_LOD,
    choose_fold_count,
    derive_noisy_model,
)
from workbench.methods.markers.ordering.locus_order import LocusOrder, insert_empty_loci
from workbench.methods.markers.ordering.locus_scores import (
    find_weighted_quantiles,
    iter_held_out_folds,
    iter_score_blocks,
    sum_locus_scores,
)

INTERVAL_QUANTILES = 0.025, 0.975  # a 95% interval
ALLOWED_RATIO = 0.1  # a call allows the genotypes that are at least this likely, against its best
INTERVAL_STEP = 0.01  # chain-scale resolution of the interval
# A marker is a misfit if its calls favour the second error rate over the first by MISFIT_LOD.
TOLERATED_ERROR_RATE, MISFIT_ERROR_RATE, MISFIT_LOD = 0.06, 0.3, 2.0


class MarkerFits(NamedTuple):
    lod: FloatArray  # of the position, against being unlinked
    low: FloatArray  # bounds of the position's interval, on the chain scale
    high: FloatArray
    errors: FloatArray  # expected number of wrong calls
    noisy: BoolArray
    misfit: BoolArray  # too noisy to belong to the group


def compute_error_odds(calls: FloatArray, genotypes: FloatArray) -> FloatArray:
    """Return the odds [marker, individual] that the genotype is one that the likelihoods reject."""
    allowed = calls > ALLOWED_RATIO * calls.max(1, keepdims=True)
    joint = calls * genotypes
    return (joint * ~allowed).sum(1) / (joint * allowed).sum(1)


def _count_errors(
    calls: Calls, loci: IntArray, genotypes: FloatArray, model: GenotypeModel
) -> FloatArray:
    if has_likelihoods(calls):
        odds = compute_error_odds(calls, genotypes[loci])
        return (odds / (1 + odds)).sum(1)
    probabilities = compute_error_probabilities(genotypes, model, calls.shape[1])
    return sum_locus_scores(calls, loci, probabilities)


def compute_error_probabilities(
    genotypes: FloatArray, model: GenotypeModel, class_count: int
) -> FloatArray:
    """Return each call's error probability [locus, class, individual], given `genotypes`."""
    emissions = model.compute_emissions(class_count)
    wrong = (emissions * (1 - ALLOWED_GENOTYPES[class_count])).astype(np.float32)
    return (wrong @ genotypes) / (emissions @ genotypes)


def fit_markers(
    calls: IntArray, locus_order: LocusOrder, model: GenotypeModel, weights: FloatArray
) -> MarkerFits:
    count, class_count = calls.shape[:2]
    padded, empty_prior = insert_empty_loci(locus_order, INTERVAL_STEP)
    positions = padded.positions - padded.positions[padded.loci.min()]
    tolerant_model = model.with_error_rate(
        max(TOLERATED_ERROR_RATE, min(2 * model.error_rate, 0.2))
    )
    alternatives = [
        derive_noisy_model(model),
        tolerant_model,
        model.with_error_rate(MISFIT_ERROR_RATE),
    ]
    sums, interval = np.zeros((5, count)), np.zeros((2, count))
    for held_out, genotypes in iter_held_out_folds(
        calls, padded, model, choose_fold_count(count), weights
    ):
        fold_calls, loci = calls[held_out], padded.loci[held_out]
        tables = [
            item.compute_call_scores(genotypes, class_count) for item in (model, *alternatives)
        ]
        sums[:4, held_out] = [sum_locus_scores(fold_calls, loci, table) for table in tables]
        sums[4, held_out] = _count_errors(fold_calls, loci, genotypes, model)
        for block in iter_score_blocks(fold_calls, loci, tables[0]):
            probabilities = block.compute_posterior_weights(empty_prior)
            bounds = [
                find_weighted_quantiles(probabilities, np.full(len(probabilities), quantile))
                for quantile in INTERVAL_QUANTILES
            ]
            interval[:, held_out[block.markers]] = positions[block.first_locus + np.array(bounds)]
    typical, noisy, tolerant, misfit, errors = sums
    unlinked = model.compute_call_scores(
        np.tile(model.cross.genotype_frequencies[:, None], (1, 1, calls.shape[2])).astype(
            np.float32
        ),
        class_count,
    )
    null_score = sum_locus_scores(calls, np.zeros(count, np.int64), unlinked)
    current = positions[padded.loci]
    return MarkerFits(
        lod=(np.maximum(typical, noisy) - null_score) / LN_10,
        low=np.minimum(interval[0], current),
        high=np.maximum(interval[1], current),
        errors=errors,
        noisy=noisy - typical > NOISY_LOD * LN_10,
        misfit=misfit - tolerant > MISFIT_LOD * LN_10,
    )
