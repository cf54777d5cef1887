"""Alternate between ordering one group and fitting its markers' phases and errors."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import AnyArray, BoolArray, FloatArray, IntArray
from workbench.methods.markers.likelihoods.population import LikelihoodPopulation
from workbench.methods.markers.likelihoods.read_model import create_parameters
from workbench.methods.markers.ordering.hmm import MIN_ERROR_RATE, LikelihoodModel
from workbench.methods.markers.ordering.iteration import choose_fold_count
from workbench.methods.markers.ordering.layouts import (
    LinkageGroupLayout,
    build_layout,
    build_layout_from_order,
)
from workbench.methods.markers.ordering.locus_order import LocusOrder
from workbench.methods.markers.ordering.locus_scores import iter_held_out_folds

CHUNK_SIZE = 1_024  # markers; keeps the temporary arrays in the cache
INITIAL_OUTLIER_RATE = 0.02  # until a marker's own rate is fitted
# A tail has at most this fraction of a group's markers, which must be this many markers, and is
# longer by this excess than at this spacing (chain scale).
MAX_TAIL_FRACTION, MIN_TAIL_LIMIT, MIN_TAIL_EXCESS, TAIL_SPACING = 0.02, 5, 0.05, 0.02
MAX_OUTLIER_RATE = 0.35  # a marker with more does not belong to the group


class PhasedLayout(NamedTuple):
    layout: LinkageGroupLayout
    phases: AnyArray


def phase_markers(
    population: LikelihoodPopulation, markers: IntArray, positions: FloatArray
) -> AnyArray:
    phases = create_parameters(len(markers), len(population.data.family_offsets) - 1)
    phases["outlier_rate"] = INITIAL_OUTLIER_RATE
    return population.phase_along(markers, positions, phases)


def refit_phases(
    population: LikelihoodPopulation, markers: IntArray, phases: AnyArray, locus_order: LocusOrder
) -> AnyArray:
    """Fit each marker to the genotypes that the others give, so that it cannot confirm itself."""
    calls, phases = population.encode_calls(markers, phases), phases.copy()
    model = LikelihoodModel(population.cross, MIN_ERROR_RATE)
    for fold, genotypes in iter_held_out_folds(
        calls, locus_order, model, choose_fold_count(len(markers))
    ):
        for start, stop in split_range(len(fold), CHUNK_SIZE):
            rows = fold[start:stop]
            phases[rows] = population.refit_markers(
                markers[rows], phases[rows], genotypes, locus_order.loci[rows]
            )
    return phases


def order_group(
    population: LikelihoodPopulation,
    markers: IntArray,
    positions: FloatArray,
    job: Job,
    round_count: int = 2,
) -> PhasedLayout:
    """`positions` are rough and on the chain scale."""
    phases = phase_markers(population, markers, positions)
    for remaining in reversed(range(round_count)):
        layout = build_layout(
            population.encode_calls(markers, phases), positions, population.cross, job
        )
        positions = layout.locus_order.positions[layout.locus_order.loci]
        if remaining:
            phases = population.phase_along(markers, positions, phases)
            phases = refit_phases(population, markers, phases, layout.locus_order)
    layout.fits.misfit[phases["outlier_rate"] > MAX_OUTLIER_RATE] = True
    layout.fits.misfit[_find_sparse_tails(positions)] = True
    return PhasedLayout(layout, phases)


def _find_sparse_tails(positions: FloatArray) -> BoolArray:
    """Flag the few markers that trail far past a dense group, as those that read two loci do."""
    order, tails = np.argsort(positions), np.zeros(len(positions), bool)
    if (max_count := int(MAX_TAIL_FRACTION * len(positions))) >= MIN_TAIL_LIMIT:
        for inward in (order, order[::-1]):
            lengths = np.abs(positions[inward[: max_count + 1]] - positions[inward[0]])
            excess = lengths - TAIL_SPACING * np.arange(max_count + 1)
            tails[inward[: excess.argmax()]] = excess.max() > MIN_TAIL_EXCESS
    return tails


def space_group(
    population: LikelihoodPopulation, markers: IntArray, positions: FloatArray
) -> PhasedLayout:
    """Only the order of `positions` is used."""
    ranks = np.unique(positions, return_inverse=True)[1]
    phases = phase_markers(population, markers, ranks / (ranks.max() + 1))
    for remaining in (1, 0):
        layout = build_layout_from_order(
            population.encode_calls(markers, phases), positions, population.cross
        )
        if remaining:
            phases = refit_phases(population, markers, phases, layout.locus_order)
    return PhasedLayout(layout, phases)
