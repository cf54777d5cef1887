"""The steps from genotypes to a genetic map, subject to a curator's constraints."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import AnyArray, BoolArray, FloatArray, IntArray, TextArray
from workbench.core.arrays import compute_prefix_sums, group_indices_by_key
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.maps.model import UNPLACED, Constraint, ConstraintType, Map
from workbench.methods.markers.building.build_state import MapBuildState
from workbench.methods.markers.building.reference_merging import iter_merged_segments
from workbench.methods.markers.building.refinement import GroupRefiner
from workbench.methods.markers.datasets import get_genotypes
from workbench.methods.markers.genetics.crosses import OUTBRED, Cross
from workbench.methods.markers.genetics.linkage import count_called_individuals
from workbench.methods.markers.genetics.population import Population
from workbench.methods.markers.grouping.bubbles import find_marker_blocks
from workbench.methods.markers.grouping.forest import count_chromosomes
from workbench.methods.markers.grouping.fragments import NO_FRAGMENT
from workbench.methods.markers.grouping.groups import (
    LinkageGrouping,
    estimate_rough_positions,
    find_groups,
)
from workbench.methods.markers.grouping.weak_joins import find_unsupported_gaps
from workbench.methods.markers.ordering.block_errors import build_layout_by_blocks, has_block_errors
from workbench.methods.markers.ordering.gap_support import PRIOR_LOD
from workbench.methods.markers.ordering.hmm import PRIOR_ERROR_RATE
from workbench.methods.markers.ordering.layouts import (
    LinkageGroupLayout,
    OrderedGroup,
    build_layout,
    build_layout_from_order,
    compute_marker_weights,
    fit_binned_layout,
)
from workbench.methods.markers.ordering.locus_order import LocusOrder
from workbench.methods.markers.qc import marker_qc
from workbench.methods.markers.qc.population_qc import (
    PopulationFindings,
    check_population,
    find_allele_swapped_individuals,
)
from workbench.methods.markers.qc.screening import PopulationScreening
from workbench.methods.markers.qc.sex_linkage import (
    X_CHROMOSOME,
    is_sex_linked,
    refit_as_sex_linked,
)
from workbench.methods.markers.schema import GeneticMapModel
from workbench.methods.markers.settings import CrossSettings, GroupSettings

MAX_REFINEMENT_ROUNDS, MAX_SCREENING_ROUNDS = 4, 3  # bound the time; both loops stop early
LOD_PER_CALL = 0.15  # half of perfect linkage; a marker that needs more has too few calls


class GeneticMapBuilder:
    def __init__(
        self,
        datasets: Sequence[Dataset],
        cross: Cross,
        settings: CrossSettings,
        constraints: Iterable[Constraint],
        job: Job,
        qc_failures: Mapping[str, str] | None = None,
    ) -> None:
        self.dataset_ids = tuple(dataset.id for dataset in datasets)
        self.data = data = get_genotypes(datasets)
        self.job = job
        self.cross = cross
        self.chromosome_count = (
            settings.chromosomes if isinstance(settings, GroupSettings) else None
        )
        self.marker_error_rates = np.zeros(len(data), np.float32)
        self.map_function = settings.map_function or data.map_function or "kosambi"
        self.threshold: float | None = None
        self._false_joins = 0.0
        self._threshold_offset = 0.0
        self.error_rate: float | None = None
        self.findings = PopulationFindings()
        self.has_block_errors = False
        self.fell_back_to_file_order = False  # because most markers have too few calls
        self.fragment_ids = np.full(len(data), NO_FRAGMENT, np.int32)
        self.screening = PopulationScreening(data, self.cross, settings, constraints, qc_failures)

    @property
    def population(self) -> Population:
        return self.screening.population

    @property
    def flaws(self) -> IntArray:
        return self.screening.flaws

    def list_forced_pairs(self) -> list[tuple[int, int]]:
        sides = self.screening.get_constraint_sides(ConstraintType.FORCE)
        return [(int(first[0]), int(second[0])) for first, second in sides]

    def compute_grouping(self, lod: float | None) -> LinkageGrouping:
        forced = self.list_forced_pairs()
        usable = self.flaws == marker_qc.NO_FLAW
        return find_groups(
            self.population.linking_alleles, usable, self.job, lod, forced, self.chromosome_count
        )

    def group_by_linkage(self, lod: float | None) -> MapBuildState:
        """Return the groups, with each marker at its bubble's position on the chain scale."""
        grouping = self.compute_grouping(lod)
        self.threshold = grouping.threshold
        self._false_joins = grouping.false_joins
        self._threshold_offset = grouping.threshold - grouping.suggested_threshold
        nearest_chain = grouping.chains.group[grouping.nearest.point]
        group_by_chain = np.full(nearest_chain.max() + 2, UNPLACED)
        placed = grouping.group != UNPLACED
        group_by_chain[nearest_chain[placed]] = grouping.group[placed]
        group = np.where(self.screening.trusted, group_by_chain[nearest_chain], grouping.group)
        state = MapBuildState.from_groups(group, grouping.phase_flipped, self.flaws.copy())
        state.position = grouping.position
        state.score = grouping.nearest.link.lod
        self._flag_unplaced(state, np.flatnonzero(grouping.ambiguous), grouping.marker_threshold)
        return state

    def _flag_unplaced(self, state: MapBuildState, ambiguous: IntArray, min_lod: float) -> None:
        unplaced = np.flatnonzero((state.group == UNPLACED) & (state.flaw == marker_qc.NO_FLAW))
        call_counts = count_called_individuals(self.population.alleles[unplaced])
        state.flaw[unplaced] = np.select(
            [np.isin(unplaced, ambiguous), call_counts * LOD_PER_CALL < min_lod],
            [marker_qc.AMBIGUOUS_GROUP, marker_qc.FEW_CALLS],
            marker_qc.UNLINKED,
        )

    def convert_rough_positions(self, state: MapBuildState) -> MapBuildState:
        for markers in state.get_members().values():
            positions, bubbles = np.unique(state.position[markers], return_inverse=True)
            state.position[markers] = self.cross.to_cm_positions(positions, self.map_function)[
                bubbles
            ]
        return state

    def adopt_order(self, labels: TextArray, positions: FloatArray) -> MapBuildState:
        """Use predefined groups and order. A label of "" or a position of NaN means unplaced."""
        flaw = self.flaws.copy()
        flaw[((labels == "") | np.isnan(positions)) & (flaw == marker_qc.NO_FLAW)] = (
            marker_qc.NO_POSITION
        )
        keys = {name: key for key, name in enumerate(dict.fromkeys(labels.tolist()))}
        group = np.where(
            flaw == marker_qc.NO_FLAW, [keys[name] for name in labels.tolist()], UNPLACED
        )
        state = MapBuildState.from_groups(group, np.zeros(len(group), bool), flaw)
        state.position = positions.astype(float)
        state.has_fixed_order = True
        state.group_names = {key: name for name, key in keys.items()}
        for markers in state.get_members().values():
            markers = markers[np.argsort(positions[markers], kind="stable")]
            phase_flipped = state.phase_flipped[markers]
            state.phase_flipped[markers] = self.population.correct_phases(markers, phase_flipped)
        return state

    def adopt_groups(self, labels: TextArray) -> MapBuildState:
        """Use predefined groups, each roughly ordered by its own sketch."""
        rough_positions = np.full(len(labels), np.nan)
        for label in set(labels.tolist()) - {""}:
            markers = np.flatnonzero((labels == label) & (self.flaws == marker_qc.NO_FLAW))
            if len(markers):
                rough_positions[markers] = self._estimate_rough_positions(markers)
        state = self.adopt_order(labels, rough_positions)
        state.has_fixed_order = False
        return state

    def _estimate_rough_positions(self, markers: IntArray) -> FloatArray:
        return estimate_rough_positions(self.population.linking_alleles[markers], self.job)

    def order_and_screen(
        self, create_state: Callable[[], MapBuildState], use_file: bool = False
    ) -> MapBuildState:
        """Order the groups of `create_state()`, and repeat if QC excludes more individuals.

        With `use_file`, groups that the file has on one chromosome are merged, unless the groups
        came from the file. In both cases the fragments that linkage alone supports are recorded.
        """
        groups = self._order_and_refine(state := create_state())
        for attempt in range(MAX_SCREENING_ROUNDS):
            included = self.population.included
            crossovers = sum((group.layout.crossovers for group in groups.values()), 0 * included)
            allele_swapped = find_allele_swapped_individuals(groups, included)
            if attempt and not allele_swapped.any():  # else each round trims the tail further
                break
            if not self.screening.check_crossovers(crossovers, allele_swapped):
                break
            groups = self._order_and_refine(state := create_state())
        self.findings = check_population(self.population, groups)
        if use_file and self.threshold is None:
            self._find_fragments(groups)
        elif use_file:
            self._merge_by_reference(state, groups)
        return state

    def _find_fragments(self, groups: dict[int, OrderedGroup]) -> None:
        count = 0
        for markers, layout in groups.values():
            if (unlinked := layout.gap_support.lod < PRIOR_LOD).any():
                self.fragment_ids[markers] = (
                    count + compute_prefix_sums(unlinked)[layout.locus_order.loci]
                )
                count += int(unlinked.sum()) + 1

    def _merge_by_reference(self, state: MapBuildState, groups: dict[int, OrderedGroup]) -> None:
        if not groups:
            return
        models = [group.layout.model for group in groups.values()]
        model = replace(
            models[0],
            cross=self.cross,
            error_rate=self.error_rate or PRIOR_ERROR_RATE,
            undercall_rate=float(np.median([model.undercall_rate for model in models])),
        )
        segments = list(iter_merged_segments(self.data, state, groups, model))
        for markers, bins, phase_flipped, _, gaps, _, keys in segments:
            self.fragment_ids[markers] = state.group[markers]
            state.group[markers] = keys[0]
            state.phase_flipped[markers] = phase_flipped
            locus_order = LocusOrder(bins, gaps).drop_empty_loci()
            positions = locus_order.positions[locus_order.loci]
            calls = self._encode_ordered_calls(markers, phase_flipped, positions)
            weights = compute_marker_weights(state.flaw[markers] == marker_qc.NOISY, model)
            self._apply_layout(
                state, markers, fit_binned_layout(calls, locus_order, model, weights)
            )

    def _encode_ordered_calls(
        self, markers: IntArray, phase_flipped: BoolArray, positions: FloatArray
    ) -> AnyArray:
        return self.population.encode_calls(markers, phase_flipped)

    def _refine_groups(self, state: MapBuildState, groups: dict[int, OrderedGroup]) -> set[int]:
        """Return the keys of the changed groups. A raised threshold makes no further joins."""
        refiner = GroupRefiner(state, groups)
        refiner.add_unplaced_markers(self.population, self._threshold_offset)
        if self._threshold_offset <= 0:
            refiner.join_ends(self._false_joins, self._threshold_offset, self.chromosome_count)
        return refiner.changed_keys

    def _order_and_refine(self, state: MapBuildState) -> dict[int, OrderedGroup]:
        rough_state = deepcopy(state)
        groups = self._order_groups(state, state.get_members())
        if not self.has_block_errors and self._detect_block_errors(state, groups):
            self.has_block_errors = True
            vars(state).update(vars(rough_state))
            groups = self._order_groups(state, state.get_members())
        for _ in range(MAX_REFINEMENT_ROUNDS * (self.threshold is not None)):
            if not (changed := self._refine_groups(state, groups)):
                break
            members = {key: rows for key, rows in state.get_members().items() if key in changed}
            groups = {key: group for key, group in groups.items() if key not in changed}
            groups |= self._order_groups(state, members)
        if self.threshold is not None and (parts := self._split_unlinked(state, groups)):
            members = state.get_members()
            groups = {key: group for key, group in groups.items() if key not in parts}
            groups |= self._order_groups(
                state, {key: members[key] for key in parts if key in members}
            )
        error_rates = self.marker_error_rates[state.group != UNPLACED]
        self.error_rate = float(error_rates.mean()) if len(error_rates) else PRIOR_ERROR_RATE
        return groups

    def _detect_block_errors(self, state: MapBuildState, groups: dict[int, OrderedGroup]) -> bool:
        layouts = [group.layout for group in groups.values()]
        return not state.has_fixed_order and has_block_errors(layouts)

    def _split_unlinked(self, state: MapBuildState, groups: dict[int, OrderedGroup]) -> list[int]:
        """Split groups at gaps that the multipoint LOD does not support; return the parts' keys."""
        sizes = np.array([len(group.markers) for group in groups.values()])
        count = self.chromosome_count
        if not groups or (count and count_chromosomes(sizes, count) >= count):
            return []
        unsupported = find_unsupported_gaps(groups, self.threshold or 0)
        forced, keys = np.ravel(self.list_forced_pairs()), []
        for key, (markers, layout) in groups.items():
            unlinked = unsupported[key]
            if not unlinked.any() or np.isin(markers, forced).any():
                continue
            kept, order = state.group[markers] == key, layout.locus_order
            state.position[markers] = order.positions[order.loci]
            keys.append(key)
            for rows in group_indices_by_key(compute_prefix_sums(unlinked)[order.loci]):
                if len(part := markers[rows[kept[rows]]]) > 1:
                    keys.append(max(int(state.group.max()), *groups, *keys) + 1)
                    state.group[part] = keys[-1]
                else:
                    state.group[part], state.flaw[part] = UNPLACED, marker_qc.UNLINKED
        return keys

    def _order_group(self, state: MapBuildState, markers: IntArray) -> OrderedGroup:
        calls = self.population.encode_calls(markers, state.phase_flipped[markers])
        if state.has_fixed_order:
            layout = build_layout_from_order(calls, state.position[markers], self.cross)
        elif self.has_block_errors:
            seeds, blocks = find_marker_blocks(self.population.alleles[markers])
            layout = build_layout_by_blocks(
                calls, state.position[markers], self.cross, (seeds, blocks), self.job
            )
        else:
            layout = build_layout(calls, state.position[markers], self.cross, self.job)
        self.marker_error_rates[markers] = layout.model.error_rate
        return self._refit_if_sex_linked(state, OrderedGroup(markers, layout), calls)

    def _refit_if_sex_linked(
        self, state: MapBuildState, group: OrderedGroup, calls: AnyArray
    ) -> OrderedGroup:
        markers, layout = group
        if not is_sex_linked(self.data, markers, layout, self.population.included):
            return group
        state.sex_chromosome[markers] = X_CHROMOSOME
        weights = compute_marker_weights(layout.fits.noisy, layout.model)
        return OrderedGroup(markers, refit_as_sex_linked(calls, layout, weights))

    def _order_groups(
        self, state: MapBuildState, members: dict[int, IntArray]
    ) -> dict[int, OrderedGroup]:
        order_group = partial(self._order_group, state)
        groups = self.job.map_blocks("Ordering the markers", order_group, list(members.values()))
        for markers, layout in groups:
            self._apply_layout(state, markers, layout)
        return dict(zip(members, groups, strict=True))

    def _apply_layout(
        self, state: MapBuildState, markers: IntArray, layout: LinkageGroupLayout
    ) -> None:
        fits, chain_positions = layout.fits, layout.locus_order.positions
        cm, *parent_cm = layout.compute_cm_positions(self.map_function)
        loci = layout.locus_order.loci
        for column, values in zip(state.parent_positions, parent_cm, strict=False):
            column[markers] = values[loci]
        state.position[markers] = cm[loci]
        state.score[markers] = fits.lod
        state.low[markers] = np.interp(fits.low, chain_positions, cm)
        state.high[markers] = np.interp(fits.high, chain_positions, cm)
        state.confidence[markers] = np.append(np.nan, layout.gap_support.confidence)[loci]
        untrusted = ~self.screening.trusted[markers]
        state.flaw[markers] = np.where(fits.noisy & untrusted, marker_qc.NOISY, marker_qc.NO_FLAW)
        if not state.has_fixed_order:
            misfits = markers[fits.misfit & untrusted]
            state.flaw[misfits] = marker_qc.MISFIT
            state.group[misfits] = UNPLACED

    def finish_map(self, state: MapBuildState) -> Map:
        if (state.group == UNPLACED).all() and self._threshold_offset <= 0:
            raise WorkbenchError(
                f"No two markers of {self.data.name} show linkage. Check that --markers-in and "
                "--codes match the file, and that its individuals come from one cross."
            )
        for first, second in self.screening.get_constraint_sides(
            ConstraintType.BREAK, ConstraintType.FORBID
        ):
            state.split_between(first, second)
        model = GeneticMapModel(
            self.cross.kind,
            self.cross.heterozygosity,
            self.map_function,
            self.error_rate,
            self.screening.excluded_individuals,
            self.has_block_errors,
            self.fragment_ids if (self.fragment_ids != NO_FRAGMENT).any() else None,
        )
        return state.to_map(
            self.data,
            self.cross.kind == OUTBRED,
            datasets=self.dataset_ids,
            model=model,
            threshold=self.threshold,
        )
