"""Multipoint refinement: the placements and joins that two-point scores miss in a sparse map."""

from collections.abc import Mapping

import numpy as np

from workbench.maps.model import UNPLACED
from workbench.methods.markers.building.build_state import MapBuildState
from workbench.methods.markers.genetics.population import Population
from workbench.methods.markers.grouping.chains import (
    MAX_FLIPPED_FRACTION,
    MIN_LOD_MARGIN,
    compute_lod_threshold,
    is_group_ambiguous,
)
from workbench.methods.markers.grouping.forest import count_chromosomes
from workbench.methods.markers.grouping.groups import FALSE_ASSIGNMENT_RATE
from workbench.methods.markers.ordering.gap_support import MAX_COMPARED_GROUPS, compute_end_linkage
from workbench.methods.markers.ordering.insertion import locate_markers
from workbench.methods.markers.ordering.layouts import OrderedGroup
from workbench.methods.markers.qc import marker_qc

MAX_GROUP_SIZE = 1_000  # markers; in a larger group, multipoint scores add nothing to the bubbles
MAX_UNPLACED_MARKERS = 5_000  # bounds the time; with more, none is tried
RETRIED_FLAWS = (marker_qc.UNLINKED, marker_qc.FEW_CALLS, marker_qc.AMBIGUOUS_GROUP)
TESTS_PER_GROUP = 3  # effectively independent positions, for the multiple-testing correction


class GroupRefiner:
    """Changed groups are left at rough chain-scale positions, and must be ordered again."""

    def __init__(self, state: MapBuildState, groups: Mapping[int, OrderedGroup]) -> None:
        self.state = state
        small_keys = [key for key, group in groups.items() if len(group.markers) <= MAX_GROUP_SIZE]
        self.groups = groups
        self.small_keys = small_keys[:MAX_COMPARED_GROUPS]
        self.changed_keys: set[int] = set()

    def _reopen_group(self, key: int) -> None:
        if key not in self.changed_keys:
            markers, layout = self.groups[key]
            self.state.position[markers] = layout.locus_order.positions[layout.locus_order.loci]
            self.changed_keys.add(key)

    def add_unplaced_markers(self, population: Population, threshold_offset: float) -> None:
        """`threshold_offset` is the user's LOD threshold minus the suggested one."""
        state = self.state
        unplaced = np.flatnonzero(np.isin(state.flaw, RETRIED_FLAWS))
        if not self.small_keys or not 0 < len(unplaced) <= MAX_UNPLACED_MARKERS:
            return
        calls = population.encode_calls(unplaced, np.zeros(len(unplaced), bool))
        fits = [locate_markers(calls, self.groups[key].layout) for key in self.small_keys]
        lods = np.array([location.lod for location in fits] + [np.zeros(len(unplaced))])
        runner_up, best = np.sort(lods, axis=0)[-2:]
        min_lod = (
            compute_lod_threshold(TESTS_PER_GROUP * len(self.groups), FALSE_ASSIGNMENT_RATE)
            + threshold_offset
        )
        confident = (best >= min_lod) & (best - runner_up >= MIN_LOD_MARGIN)
        # The two groups that claimed a marker may have been joined since.
        is_resolved = ~is_group_ambiguous(best, runner_up, min_lod) & (
            len(self.small_keys) == len(self.groups)
        )
        confident &= is_resolved | (state.flaw[unplaced] != marker_qc.AMBIGUOUS_GROUP)
        for index, (key, fit) in enumerate(zip(self.small_keys, fits, strict=True)):
            if (mask := confident & (lods.argmax(0) == index)).any():
                self._reopen_group(key)
                markers = unplaced[mask]
                state.group[markers], state.flaw[markers] = key, marker_qc.NO_FLAW
                state.position[markers], state.phase_flipped[markers] = (
                    fit.position[mask],
                    fit.phase_flipped[mask],
                )

    def join_ends(
        self, false_joins: float, threshold_offset: float, chromosome_count: int | None
    ) -> None:
        """Join group ends. A group joins at most once, and only if it is otherwise unchanged.

        While there are more groups than `chromosome_count`, the best join needs far less evidence.
        """
        if len(self.small_keys) < 2:
            return
        layouts = [self.groups[key].layout for key in self.small_keys]
        ends = np.concatenate([item.genotypes[[0, -1]] for item in layouts])
        lods, gaps, phase_flipped = compute_end_linkage(ends, layouts[0].model.cross)
        phases = [self.state.phase_flipped[self.groups[key].markers] for key in self.small_keys]
        majority_phase = np.repeat([item.mean() > 0.5 for item in phases], 2)
        minority_count = sum(min(item.sum(), (~item).sum()) for item in phases)
        phased = minority_count < MAX_FLIPPED_FRACTION * sum(map(len, phases))
        lods[phased & (phase_flipped ^ majority_phase ^ majority_phase[:, None])] = 0
        min_lod = (
            compute_lod_threshold((2 - phased) * len(self.groups) ** 2, false_joins)
            + threshold_offset
        )
        owner = np.arange(len(lods)) // 2
        lods[owner[:, None] == owner] = 0
        sizes = np.array([len(group.markers) for group in self.groups.values()])
        if chromosome_count and count_chromosomes(sizes, chromosome_count) > chromosome_count:
            min_lod = min(
                min_lod, max(lods.max(), compute_lod_threshold(2 * len(self.groups) ** 2, 0.5))
            )
        pairs = np.argwhere(np.triu(lods >= min_lod, 1))
        for first_end, second_end in pairs[np.argsort(-lods[*pairs.T], kind="stable")].tolist():
            keys = self.small_keys[first_end // 2], self.small_keys[second_end // 2]
            if keys[0] != keys[1] and not self.changed_keys & set(keys):
                self._join_groups(
                    keys,
                    (first_end % 2, second_end % 2),
                    gaps[first_end, second_end],
                    phase_flipped[first_end, second_end],
                )

    def _join_groups(
        self, keys: tuple[int, int], sides: tuple[int, int], gap: float, flip: bool
    ) -> None:
        state = self.state
        for key, side, direction in zip(keys, sides, (-1, 1), strict=True):
            self._reopen_group(key)
            markers, layout = self.groups[key]
            from_end = np.abs(state.position[markers] - side * layout.locus_order.positions[-1])
            state.position[markers] = direction * (from_end + gap / 2)
        moved = self.groups[keys[1]].markers
        state.phase_flipped[moved] ^= flip
        state.group[moved[state.group[moved] != UNPLACED]] = keys[0]
