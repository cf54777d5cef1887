"""The steps of a build that differ where markers are genotype likelihoods."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import AnyArray, BoolArray, FloatArray, IntArray
from workbench.core.datasets import Dataset
from workbench.maps.model import UNPLACED, Constraint
from workbench.methods.markers.building.build_state import MapBuildState
from workbench.methods.markers.building.builder import GeneticMapBuilder
from workbench.methods.markers.datasets import get_genotypes
from workbench.methods.markers.genetics.cross_inference import infer_cross
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.grouping.forest import raise_threshold
from workbench.methods.markers.likelihoods import group_fitting, grouping
from workbench.methods.markers.likelihoods.framework import (
    Framework,
    build_framework,
)
from workbench.methods.markers.likelihoods.population import LikelihoodPopulation
from workbench.methods.markers.ordering.layouts import OrderedGroup
from workbench.methods.markers.qc import marker_qc
from workbench.methods.markers.qc.sex_linkage import find_hemizygous_parent
from workbench.methods.markers.settings import CrossSettings


class LikelihoodMapBuilder(GeneticMapBuilder):
    @property
    def population(self) -> LikelihoodPopulation:
        assert isinstance(self.screening.population, LikelihoodPopulation)
        return self.screening.population

    def build_framework(self) -> Framework:
        return build_framework(
            self.population, np.flatnonzero(self.flaws == marker_qc.NO_FLAW), self.job
        )

    def group_by_linkage(self, lod: float | None) -> MapBuildState:
        population, framework = self.population, self.build_framework()
        threshold = suggested = framework.suggested_threshold
        if lod is not None:
            threshold = lod
        elif self.chromosome_count:
            sizes = np.ones(len(framework.markers), int)
            threshold = raise_threshold(framework.forest, sizes, suggested, self.chromosome_count)
        self.threshold, self._threshold_offset = threshold, threshold - suggested
        groups = grouping.order_trees(
            population, framework, threshold, self.list_forced_pairs(), self.job
        )
        if threshold <= suggested:
            groups = grouping.join_ends(population, groups, None, self.job)
        if self.chromosome_count:
            groups = grouping.join_ends(population, groups, self.chromosome_count, self.job)
        usable = np.flatnonzero(self.flaws == marker_qc.NO_FLAW)
        marker_threshold = max(
            grouping.compute_marker_threshold(len(groups)) + threshold - suggested, 1
        )
        assignment = grouping.assign_markers(
            population,
            usable,
            groups,
            (marker_threshold, threshold),
            self.screening.trusted[usable],
            self.job,
        )
        count = len(self.data)
        state = MapBuildState.from_groups(
            np.full(count, UNPLACED), np.zeros(count, bool), self.flaws.copy()
        )
        is_single = np.bincount(assignment.group + 1)[assignment.group + 1] == 1
        state.group[usable] = np.where(is_single, UNPLACED, assignment.group)
        state.position[usable] = assignment.position
        state.score[usable] = assignment.lod
        state.flaw[usable[assignment.misfit]] = marker_qc.MISFIT
        self._flag_unplaced(state, usable[assignment.ambiguous], marker_threshold)
        return state

    def _estimate_rough_positions(self, markers: IntArray) -> FloatArray:
        return grouping.locate_on_own_framework(self.population, markers, self.job)

    def _encode_ordered_calls(
        self, markers: IntArray, phase_flipped: BoolArray, positions: FloatArray
    ) -> AnyArray:
        phases = group_fitting.phase_markers(self.population, markers, positions)
        return self.population.encode_calls(markers, phases)

    def _detect_block_errors(self, state: MapBuildState, groups: dict[int, OrderedGroup]) -> bool:
        return False  # reads are not imputed, and each marker's errors are fitted

    def _refine_groups(self, state: MapBuildState, groups: dict[int, OrderedGroup]) -> set[int]:
        return set()  # grouping was multipoint already

    def _order_group(self, state: MapBuildState, markers: IntArray) -> OrderedGroup:
        population, positions = self.population, state.position[markers]
        if state.has_fixed_order:
            layout, phases = group_fitting.space_group(population, markers, positions)
        else:
            layout, phases = group_fitting.order_group(population, markers, positions, self.job)
        state.phase_flipped[markers] = population.get_phase_flipped(phases)
        # Half of the outliers agree with the genotype by chance.
        self.marker_error_rates[markers] = phases["outlier_rate"] / 2
        if self.cross.kind == OUTBRED:
            state.sex_chromosome[markers] = find_hemizygous_parent(population, phases)
            return OrderedGroup(markers, layout)
        return self._refit_if_sex_linked(
            state, OrderedGroup(markers, layout), population.encode_calls(markers, phases)
        )


def create_builder(
    datasets: Sequence[Dataset],
    settings: CrossSettings,
    constraints: Iterable[Constraint],
    job: Job,
    guess_cross: bool = False,
    qc_failures: Mapping[str, str] | None = None,
) -> GeneticMapBuilder:
    data = get_genotypes(datasets)
    cross = infer_cross(data, settings.cross, guess_cross)
    has_likelihoods = cross.kind == OUTBRED or data.allele_depths is not None
    builder_class = LikelihoodMapBuilder if has_likelihoods else GeneticMapBuilder
    return builder_class(datasets, cross, settings, constraints, job, qc_failures)
