"""Analysis of a genetic map's groups, in their current order, against the genotypes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.core.array_types import AnyArray, BoolArray, FloatArray, IntArray
from workbench.core.datasets import Dataset
from workbench.core.formatting import LN_10
from workbench.maps.model import Map
from workbench.methods.markers.datasets import (
    CALL_LETTERS,
    NOT_A,
    NOT_B,
    A,
    B,
    H,
    count_calls,
    get_genotypes,
)
from workbench.methods.markers.genetics.crosses import OUTBRED, Cross
from workbench.methods.markers.genetics.linkage import ALLOWED_GENOTYPES
from workbench.methods.markers.genetics.population import Population
from workbench.methods.markers.genetics.segregation import (
    compute_haplotype_distortion,
    compute_segregation,
)
from workbench.methods.markers.grouping.bubbles import find_marker_blocks
from workbench.methods.markers.likelihoods.group_fitting import phase_markers, refit_phases
from workbench.methods.markers.likelihoods.population import LikelihoodPopulation, create_population
from workbench.methods.markers.ordering.block_errors import compute_block_weights
from workbench.methods.markers.ordering.hmm import (
    MIN_ERROR_RATE,
    PRIOR_ERROR_RATE,
    GenotypeModel,
    LikelihoodModel,
    compute_log_likelihood,
    compute_unlinked_log_likelihood,
    has_likelihoods,
)
from workbench.methods.markers.ordering.layouts import (
    LinkageGroupLayout,
    compute_marker_weights,
    fit_fixed_layout,
)
from workbench.methods.markers.ordering.locus_order import (
    LocusOrder,
    call_genotypes,
    create_locus_order,
    get_max_loci,
)
from workbench.methods.markers.ordering.marker_fits import compute_error_odds
from workbench.methods.markers.qc import individual_qc
from workbench.methods.markers.qc.marker_qc import FLAWS, NOISY
from workbench.methods.markers.qc.sex_linkage import is_sex_linked, refit_as_sex_linked
from workbench.methods.markers.schema import GeneticMapModel


@dataclass(frozen=True, eq=False)
class GroupAnalysis:
    """One group. Its loci are its distinct positions, with gaps estimated from the genotypes."""

    markers: IntArray  # in the order of `Map.rows`
    phases: AnyArray  # as `Population.encode_calls` takes them
    phase_flipped: BoolArray
    weights: FloatArray
    cm: FloatArray  # each locus's position in the map
    layout: LinkageGroupLayout
    state_calls: IntArray

    @property
    def loci(self) -> IntArray:
        return self.layout.locus_order.loci

    @cached_property
    def locus_offsets(self) -> IntArray:
        """The index in `markers` at which each locus starts, and finally their count."""
        return np.searchsorted(self.loci, np.arange(len(self.cm) + 1))

    @cached_property
    def lod(self) -> float:
        """The LOD of the whole order against all markers being unlinked."""
        locus_order, model, _, totals, *_ = self.layout
        gain = compute_log_likelihood(
            totals, locus_order.gaps, model
        ) - compute_unlinked_log_likelihood(totals, model)
        return gain / LN_10

    @cached_property
    def corrected(self) -> IntArray:
        """The most likely genotypes [locus, individual], as calls."""
        return self.state_calls[call_genotypes(self.layout.genotypes)]

    def to_cm(self, chain_positions: FloatArray) -> FloatArray:
        """Convert the layout's `chain_positions` to positions in the map."""
        return np.interp(chain_positions, self.layout.locus_order.positions, self.cm)

    def compute_error_lods(self, loci: IntArray | slice = slice(None)) -> FloatArray:
        """Return Lincoln and Lander's error LOD of each call [locus, class, individual]."""
        genotypes, error_rate = self.layout.genotypes[loci], self.layout.model.error_rate
        allowed = ALLOWED_GENOTYPES[self.layout.totals.shape[1]].astype(np.float32)
        odds = ((1 - allowed) @ genotypes) / (allowed @ genotypes)
        return np.log10(odds) + np.float32(math.log10((1 - error_rate) / error_rate))


GroupAnalyses = Mapping[int, GroupAnalysis]  # by group id


def get_state_calls(cross: Cross, recurrent_call: int) -> IntArray:
    """Return the call that represents each genotype state of `cross`."""
    if cross.kind == OUTBRED:
        return np.arange(4, dtype=np.uint8) + len(CALL_LETTERS)
    calls = (
        [A, H, B]
        if cross.state_count == 3
        else [recurrent_call, H]
        if cross.kind == "bc"
        else [A, B]
    )
    return np.array(calls, np.uint8)


class GeneticMapContext:
    """The genotypes and fitted model behind a genetic map. Row i places marker i."""

    def __init__(self, map: Map, datasets: Sequence[Dataset]) -> None:
        self.datasets = datasets
        self.data = get_genotypes(datasets)
        model = map.get_model(GeneticMapModel)
        self.cross = Cross(model.cross, model.heterozygosity)
        self.map_function: str = model.map_function
        self.model = GenotypeModel(self.cross, model.error_rate or PRIOR_ERROR_RATE)
        self.has_block_errors = model.has_block_errors
        self.excluded_individuals: dict[str, str] = model.excluded_individuals
        self._population = create_population(
            self.data, self.cross, self._compute_inclusion_mask(map)
        )

    @cached_property
    def has_chromosome_labels(self) -> bool:
        """False if the file gives every marker the same placeholder chromosome."""
        return bool((self.data.chromosome[1:] != self.data.chromosome[:1]).any())

    def get_exclusions(self, map: Map) -> dict[str, str]:
        """Return the reason for each individual that `map` excludes."""
        return individual_qc.get_excluded_individuals(
            self.excluded_individuals, map.constraints.values()
        )

    def _compute_inclusion_mask(self, map: Map) -> BoolArray:
        return individual_qc.compute_inclusion_mask(self.data.individuals, self.get_exclusions(map))

    def get_population(self, map: Map | None = None) -> Population:
        """Return the population of `map`, by default that of the map most recently passed."""
        population = self._population
        if map is not None and not np.array_equal(
            included := self._compute_inclusion_mask(map), population.included
        ):
            self._population = population = create_population(self.data, self.cross, included)
        return population

    def resolve_phases(self, map: Map, markers: IntArray) -> BoolArray:
        """Return consistent phases; edits can join markers whose phases were never compared."""
        placements = map.placements
        phase_flipped = placements.extra["phase"][markers] < 0
        bins = placements.move_group_id[markers]
        bin_ids = np.flatnonzero(np.bincount(placements.extra["bin"]))
        block_ids = np.cumsum(np.diff(bin_ids, prepend=-2) > 1)
        phase_blocks = np.where(bins < 0, -1 - markers, block_ids[np.searchsorted(bin_ids, bins)])
        if (phase_blocks == phase_blocks[0]).all():
            return phase_flipped
        corrected = self.get_population(map).correct_phases(markers, phase_flipped, phase_blocks)
        return corrected ^ (corrected.mean() > 0.5)

    def _create_locus_order(self, cm: FloatArray) -> tuple[LocusOrder, FloatArray]:
        """Return the loci of markers at `cm`, and each locus's position."""
        locus_order = create_locus_order(cm, get_max_loci(len(self.data.individuals)))
        locus_cm = np.bincount(locus_order.loci, cm) / locus_order.counts
        return LocusOrder(
            locus_order.loci, self.cross.from_centimorgans(np.diff(locus_cm), self.map_function)
        ), locus_cm

    def analyze_group(
        self, map: Map, markers: IntArray, cm: FloatArray | None = None
    ) -> GroupAnalysis:
        """Analyze `markers`, sorted by `cm`, which defaults to their positions in `map`."""
        placements = map.placements
        locus_order, cm = self._create_locus_order(placements.start[markers] if cm is None else cm)
        population, model = self.get_population(map), self.model
        weights = compute_marker_weights(placements.flaw[markers] == FLAWS[NOISY], model)
        if isinstance(population, LikelihoodPopulation):
            phases = phase_markers(population, markers, locus_order.positions[locus_order.loci])
            phases = refit_phases(population, markers, phases, locus_order)
            model = LikelihoodModel(self.cross, MIN_ERROR_RATE)
        else:
            phases = self.resolve_phases(map, markers)
        if self.has_block_errors:
            weights *= compute_block_weights(find_marker_blocks(population.alleles[markers])[1])
        calls = population.encode_calls(markers, phases)
        layout = fit_fixed_layout(calls, locus_order, model, weights)
        if is_sex_linked(self.data, markers, layout, population.included):
            layout = refit_as_sex_linked(calls, layout, weights)
        return GroupAnalysis(
            markers,
            phases,
            population.get_phase_flipped(phases),
            weights,
            cm,
            layout,
            get_state_calls(self.cross, self.recurrent_call),
        )

    def compute_fitted_cm(self, analysis: GroupAnalysis) -> FloatArray:
        """Return each locus's position as estimated from the genotypes."""
        return analysis.layout.compute_cm_positions(self.map_function)[0]

    def compute_bin_distortion(self, map: Map, analysis: GroupAnalysis) -> FloatArray:
        """Return -log10 p of each bin's corrected genotypes against the cross's ratio."""
        included = self.get_population(map).included
        if self.cross.kind == OUTBRED:
            return compute_haplotype_distortion(
                analysis.layout.genotypes * included, self.data.family_offsets
            )
        counts = [(analysis.corrected[:, included] == call).sum(1) for call in range(8)]
        return compute_segregation(
            np.transpose(counts), self.cross, int(included.sum())
        ).neg_log10_p

    def compute_error_lods(self, analysis: GroupAnalysis, columns: IntArray) -> FloatArray:
        """Return error LODs [column, individual], NaN without a call. `columns` index the group's
        markers.
        """
        calls = self.get_population().encode_calls(
            analysis.markers[columns], analysis.phases[columns]
        )
        if has_likelihoods(calls):
            odds = compute_error_odds(calls, analysis.layout.genotypes[analysis.loci[columns]])
            ratios = calls.max(1) / calls.min(1)
            return np.where(ratios > 1.01, np.log10(np.maximum(odds * ratios, 1e-9)), np.nan)
        lods = (analysis.compute_error_lods(analysis.loci[columns]) * calls).sum(1)
        return np.where(calls.any(1), lods, np.nan)

    def get_phased_calls(self, markers: IntArray, phase_flipped: BoolArray) -> IntArray:
        """Return the file's calls [marker, individual], exchanging A and B where flipped."""
        flipped_call = np.arange(8, dtype=np.uint8)
        flipped_call[[A, B, NOT_A, NOT_B]] = B, A, NOT_B, NOT_A
        calls = self.data.unpack_calls(markers)
        if self.cross.kind == "bc":
            is_to_b = ((calls == B).sum(1) > (calls == A).sum(1))[:, None]
            is_recurrent = (calls & np.where(is_to_b, B, A) > 0) ^ phase_flipped[:, None]
            return np.where(is_recurrent, self.recurrent_call, H).astype(np.uint8) * (calls > 0)
        calls[phase_flipped] = flipped_call[calls[phase_flipped]]
        return calls

    @cached_property
    def recurrent_call(self) -> int:
        """The homozygote of a backcross, as the file has it."""
        counts = count_calls(self.data.genotype_bitplanes).sum(0)
        return B if counts[B] > counts[A] else A
