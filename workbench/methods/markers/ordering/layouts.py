"""The finished layout of one linkage group: its bins, their positions, and the markers' fits."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.formatting import LN_10
from workbench.methods.markers.genetics.crosses import OUTBRED, Cross
from workbench.methods.markers.ordering.bin_splitting import recover_missed_bins
from workbench.methods.markers.ordering.gap_support import (
    GapSupport,
    compute_gap_support,
    reverse_stretch,
)
from workbench.methods.markers.ordering.hmm import (
    PRIOR_ERROR_RATE,
    GenotypeModel,
    compute_posterior,
    create_model,
)
from workbench.methods.markers.ordering.iteration import (
    NOISY_LOD,
    SPARSE_MARKER_COUNT,
    derive_noisy_model,
    order_markers,
    refine_order,
)
from workbench.methods.markers.ordering.locus_order import (
    LocusOrder,
    call_genotypes,
    create_locus_order,
    estimate_gaps,
    get_max_loci,
    insert_empty_loci,
    merge_into_bins,
)
from workbench.methods.markers.ordering.locus_scores import find_central_loci, sum_locus_scores
from workbench.methods.markers.ordering.marker_fits import MarkerFits, fit_markers

INITIAL_ERROR_RATE = 0.02  # apparent rate of markers at their rough positions
SAMPLED_PER_GAMETE = 7, 70  # markers, in the first and in the second sample
MIN_SAMPLING_GAMETES, MAX_SAMPLED_CALLS = 200, 20_000_000  # lower and upper bound on a sample
MAX_FINAL_REVERSALS, MIN_REVERSAL_LOD = 6, 0.1  # reversals applied at the end, and the LOD for one
OUTLIER_MIN_GAP, OUTLIER_MAX_LOD = 0.1, 7.0  # chain-scale distance and LOD of a spurious end marker
INSERTION_STEP = 0.02  # chain scale; a marker may be placed inside a wider gap


class LinkageGroupLayout(NamedTuple):
    locus_order: LocusOrder  # the loci are bins
    model: GenotypeModel
    fits: MarkerFits
    totals: FloatArray  # [bin, call class, individual]
    genotypes: FloatArray  # [bin, genotype, individual]: probabilities
    gap_support: GapSupport

    @property
    def crossovers(self) -> IntArray:
        """The crossover count of each individual."""
        corrected = call_genotypes(self.genotypes)
        return self.model.cross.crossover_counts[corrected[:-1], corrected[1:]].sum(0)

    def compute_cm_positions(self, map_function: str) -> FloatArray:
        """Return cM [map, bin]: the sex-averaged map, then an outbred cross's female and male."""
        cross, gaps = self.model.cross, self.locus_order.gaps
        if cross.kind != OUTBRED:
            return cross.to_cm_positions(self.locus_order.positions, map_function)[None]
        parent_gaps = estimate_gaps(self.totals, np.column_stack([gaps, gaps]), self.model)[0]
        steps = cross.to_centimorgans(parent_gaps, map_function).T
        female, male = np.pad(steps, ((0, 0), (1, 0))).cumsum(1)
        return np.array([(female + male) / 2, female, male])


class OrderedGroup(NamedTuple):
    markers: IntArray
    layout: LinkageGroupLayout


def build_layout(
    calls: IntArray, rough_positions: FloatArray, cross: Cross, job: Job
) -> LinkageGroupLayout:
    """Order a group. A large group is ordered on a sample, and refined on a larger one."""
    small_sample, large_sample = (
        _sample_markers(calls, rough_positions, cross, per_gamete)
        for per_gamete in SAMPLED_PER_GAMETE
    )
    retained, locus_order, model = order_markers(
        calls[small_sample],
        rough_positions[small_sample],
        create_model(calls, cross, INITIAL_ERROR_RATE),
        job,
    )
    noisy = np.zeros(len(calls), bool)
    noisy[np.delete(small_sample, retained)] = True
    framework_calls = calls[small_sample[retained]]
    if len(large_sample) > len(small_sample):
        locus_order, model, noisy[large_sample] = _place_on_framework(
            calls[large_sample], noisy[large_sample], framework_calls, locus_order, model
        )
        framework_calls = calls[large_sample[~noisy[large_sample]]]
        locus_order = LocusOrder(
            locus_order.loci[~noisy[large_sample]], locus_order.gaps
        ).drop_empty_loci()
        locus_order, model = refine_order(framework_calls, locus_order, model, job)
    job.raise_if_cancelled()
    locus_order, model, noisy = _place_on_framework(
        calls, noisy, framework_calls, locus_order, model
    )
    weights = compute_marker_weights(noisy, model)
    locus_order = recover_missed_bins(calls, locus_order, model, weights)
    layout = fit_binned_layout(calls, locus_order, model, weights)
    for _ in range(MAX_FINAL_REVERSALS):
        if (
            not layout.gap_support.reversals
            or (best := layout.gap_support.reversals[0]).lod < MIN_REVERSAL_LOD
        ):
            break
        order, gaps = reverse_stretch(layout.locus_order.gaps, best.first, best.last)
        layout = fit_binned_layout(
            calls, LocusOrder(order[layout.locus_order.loci], gaps), layout.model, weights
        )
    layout.fits.misfit[_find_end_outliers(layout)] = True
    return layout


def _find_end_outliers(layout: LinkageGroupLayout) -> BoolArray:
    """In a dense group, a single marker far beyond an end is more likely linked by chance."""
    locus_order, outliers = layout.locus_order, np.zeros(len(layout.locus_order.loci), bool)
    if len(outliers) >= SPARSE_MARKER_COUNT and locus_order.size > 2:
        for end, locus in ((0, 0), (-1, locus_order.size - 1)):
            if (
                locus_order.counts[end] == 1
                and locus_order.gaps[end] > OUTLIER_MIN_GAP
                and layout.gap_support.lod[end] < OUTLIER_MAX_LOD
            ):
                outliers |= locus_order.loci == locus
    return outliers


def _place_on_framework(
    calls: IntArray,
    noisy: BoolArray,
    framework_calls: IntArray,
    locus_order: LocusOrder,
    model: GenotypeModel,
) -> tuple[LocusOrder, GenotypeModel, BoolArray]:
    """Place `calls` on the bins of `framework_calls`; return order, model and the noisy mask."""
    locus_order, model, _ = merge_into_bins(framework_calls, locus_order, model)
    locus_order, empty_prior = insert_empty_loci(locus_order, INSERTION_STEP, extend_ends=False)
    genotypes = compute_posterior(
        locus_order.sum_calls(framework_calls), locus_order.gaps, model
    ).genotypes
    scores, noisy_scores = (
        error_model.compute_call_scores(genotypes, calls.shape[1])
        for error_model in (model, derive_noisy_model(model))
    )
    prior = np.sqrt(locus_order.counts) + empty_prior**2
    loci = find_central_loci(calls, scores, prior)
    noisy = noisy | (
        sum_locus_scores(calls, loci, noisy_scores) - sum_locus_scores(calls, loci, scores)
        > NOISY_LOD * LN_10
    )
    if noisy.all():
        noisy[:] = False
    loci[noisy] = find_central_loci(calls[noisy], noisy_scores, prior)
    return LocusOrder(loci, locus_order.gaps).drop_empty_loci(), model, noisy


def build_layout_from_order(
    calls: IntArray, positions: FloatArray, cross: Cross
) -> LinkageGroupLayout:
    """Only the order of `positions` is used; the distances are estimated."""
    locus_order = create_locus_order(positions, get_max_loci(calls.shape[2]))
    evenly_spaced = locus_order._replace(gaps=np.full(locus_order.size - 1, 1 / locus_order.size))
    return fit_binned_layout(
        calls, evenly_spaced, create_model(calls, cross, PRIOR_ERROR_RATE), np.ones(len(calls))
    )


def compute_marker_weights(noisy: BoolArray, model: GenotypeModel) -> FloatArray:
    """Weight a noisy marker's calls by the log odds that its error rate implies."""
    error_rates = np.array([model.error_rate, derive_noisy_model(model).error_rate])
    log_odds = np.log((1 - error_rates) / error_rates)
    return np.where(noisy, log_odds[1] / log_odds[0], 1.0)


def fit_fixed_layout(
    calls: IntArray, locus_order: LocusOrder, model: GenotypeModel, weights: FloatArray
) -> LinkageGroupLayout:
    """Estimate the distances, keeping the bins and their order."""
    gaps, model, genotypes = estimate_gaps(
        locus_order.sum_calls(calls, weights), locus_order.gaps, model
    )
    return _assemble_layout(calls, locus_order._replace(gaps=gaps), model, weights, genotypes)


def fit_binned_layout(
    calls: IntArray, locus_order: LocusOrder, model: GenotypeModel, weights: FloatArray
) -> LinkageGroupLayout:
    locus_order, model, genotypes = merge_into_bins(calls, locus_order, model, weights)
    return _assemble_layout(calls, locus_order, model, weights, genotypes)


def _assemble_layout(
    calls: IntArray,
    locus_order: LocusOrder,
    model: GenotypeModel,
    weights: FloatArray,
    genotypes: FloatArray,
) -> LinkageGroupLayout:
    totals = locus_order.sum_calls(calls, weights)
    fits = fit_markers(calls, locus_order, model, weights)
    return LinkageGroupLayout(
        locus_order,
        model,
        fits,
        totals,
        genotypes,
        compute_gap_support(totals, locus_order.gaps, model, genotypes),
    )


def _sample_markers(
    calls: IntArray, rough_positions: FloatArray, cross: Cross, per_gamete: int
) -> IntArray:
    """Sample evenly from each bubble, so that a crowded centromere does not dominate."""
    individual_count = calls.shape[2]
    sample_size = min(
        per_gamete * max(individual_count * cross.gamete_count, MIN_SAMPLING_GAMETES),
        MAX_SAMPLED_CALLS // individual_count,
    )
    if len(calls) <= 1.5 * sample_size:
        return np.arange(len(calls))
    _, bubble, sizes = np.unique(rough_positions, return_inverse=True, return_counts=True)
    sort_keys = np.random.default_rng(0).random(len(calls)) * sizes[bubble]
    return np.sort(np.argpartition(sort_keys, sample_size)[:sample_size])
