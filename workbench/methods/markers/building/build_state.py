"""The mutable state of a genetic map during a build, and its conversion to a `Map`."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import are_anticorrelated, group_indices_by_key
from workbench.core.datasets import to_text_array
from workbench.core.formatting import get_natural_sort_key
from workbench.maps.model import UNPLACED, Group, Map, Placements
from workbench.methods.markers.datasets import MarkerPositions
from workbench.methods.markers.qc.marker_qc import FLAWS
from workbench.methods.markers.schema import PARENT_COLUMNS

MAX_GROUPS_PER_LABEL = 4  # a label that matches more groups does not denote a chromosome


@dataclass(eq=False)
class MapBuildState:
    """One entry per marker. Positions are in cM."""

    group: IntArray
    phase_flipped: BoolArray
    flaw: IntArray  # index into FLAWS
    position: FloatArray
    low: FloatArray
    high: FloatArray
    score: FloatArray
    confidence: FloatArray  # of the gap before the marker's bin
    parent_positions: FloatArray  # [parent, marker]: the female and male map of an outbred cross
    sex_chromosome: IntArray  # a constant of `sex_linkage`
    group_names: dict[int, str] = field(default_factory=dict)  # of predefined groups
    has_fixed_order: bool = False  # the marker order is predefined too

    @classmethod
    def from_groups(
        cls, group: IntArray, phase_flipped: BoolArray, flaw: IntArray
    ) -> "MapBuildState":
        position, low, high, score, confidence = np.full((5, len(group)), np.nan)
        parent_positions = np.full((2, len(group)), np.nan, np.float32)
        return cls(
            group,
            phase_flipped,
            flaw,
            position,
            low,
            high,
            score,
            confidence,
            parent_positions,
            np.zeros(len(group), np.uint8),
        )

    def get_members(self) -> dict[int, IntArray]:
        parts = {int(self.group[part[0]]): part for part in group_indices_by_key(self.group)}
        return {key: markers for key, markers in parts.items() if key != UNPLACED}

    def split_between(self, first: IntArray, second: IntArray) -> None:
        """If the two marker sets share a group, split it at the widest gap between them."""
        shared = np.setdiff1d(np.intersect1d(self.group[first], self.group[second]), UNPLACED)
        if not len(shared):
            return
        members = np.flatnonzero(self.group == shared[0])
        medians = [
            np.median(self.position[np.intersect1d(side, members)]) for side in (first, second)
        ]
        positions = np.unique(np.clip(self.position[members], min(medians), max(medians)))
        if len(positions) > 1:
            cut = positions[np.diff(positions).argmax()]
            self.group[members[self.position[members] > cut]] = self.group.max() + 1

    def to_map(self, data: MarkerPositions, is_outbred: bool, **fields: Any) -> Map:
        members = self.get_members()
        labels = {key: data.find_majority_chromosome(markers) for key, markers in members.items()}
        names = _assign_group_names(members, labels, self.group_names)
        group, bin_ids = np.full((2, len(data)), UNPLACED)
        confidence, first_bin = np.full(len(data), np.nan), 1
        for index, key in enumerate(names):
            markers = members[key]
            mirror = not self.has_fixed_order and _is_reversed_in_file(
                data, self, markers, labels[key]
            )
            self._orient_group(markers, mirror)
            positions, first_indices, bins = np.unique(self.position[markers], True, True)
            first_markers = markers[first_indices]
            confidence[first_markers[1:]] = self.confidence[
                first_markers[:-1] if mirror else first_markers[1:]
            ]
            group[markers], bin_ids[markers] = index, first_bin + bins
            first_bin += len(positions) + 1  # consecutive bin ids are known to share a phase
        blank = np.where(group == UNPLACED, np.nan, 0)
        parent_columns: dict[str, Any] = {
            name: (values + blank).astype(np.float32)
            for name, values in zip(PARENT_COLUMNS, self.parent_positions, strict=True)
            if is_outbred
        }
        placements = Placements.from_columns(
            len(data),
            group=group,
            start=self.position + blank,
            end=self.position + blank,
            score=self.score + blank,
            confidence=confidence,
            move_group_id=bin_ids,
            flaw=to_text_array(FLAWS)[self.flaw],
            bin=np.maximum(bin_ids, 0).astype(np.int32),
            low=(self.low + blank).astype(np.float32),
            high=(self.high + blank).astype(np.float32),
            phase=np.where(self.phase_flipped, -1, 1).astype(np.int8),
            **parent_columns,
        )
        return Map(
            name=data.name,
            method="markers",
            items=data.names,
            placements=placements,
            groups={index: Group(name) for index, name in enumerate(names.values())},
            unit="cM",
            **fields,
        )

    def _orient_group(self, markers: IntArray, mirror: bool) -> None:
        """Shift the group to start at 0, and put most of its markers in the file's phase."""
        position, low, high = (array[markers] for array in (self.position, self.low, self.high))
        if mirror:
            position, low, high = -position, -high, -low
        for column, values in ((self.position, position), (self.low, low), (self.high, high)):
            column[markers] = values - position.min()
        parent_positions = self.parent_positions[:, markers] * (-1 if mirror else 1)
        self.parent_positions[:, markers] = parent_positions - parent_positions.min(1)[:, None]
        self.phase_flipped[markers] ^= self.phase_flipped[markers].mean() > 0.5


def _is_reversed_in_file(
    data: MarkerPositions, state: MapBuildState, markers: IntArray, label: str
) -> bool:
    known = np.isfinite(file_positions := data.get_positions_on(label, markers))
    return are_anticorrelated(state.position[markers[known]], file_positions[known])


def _assign_group_names(
    members: dict[int, IntArray], labels: dict[int, str], predefined: dict[int, str]
) -> dict[int, str]:
    """Return names in map order: `predefined`, the file's chromosomes, the rest by size."""
    names = {key: name for key, name in predefined.items() if key in members}
    remaining = sorted(members.keys() - names.keys(), key=lambda key: (-len(members[key]), key))
    label_counts = Counter(labels[key] for key in remaining)
    labelled = [
        key
        for key in remaining
        if labels[key] and label_counts[labels[key]] <= MAX_GROUPS_PER_LABEL
    ]
    for key in sorted(labelled, key=lambda key: get_natural_sort_key(labels[key])):
        label = labels[key]
        is_unique = label_counts[label] == 1 and label not in names.values()
        names[key] = label if is_unique else _generate_numbered_name(f"{label}.", names)
    for key in remaining:
        if key not in names:
            names[key] = _generate_numbered_name("LG", names)
    return names


def _generate_numbered_name(prefix: str, names: dict[int, str]) -> str:
    taken = set(names.values())
    return next(name for n in range(1, len(taken) + 2) if (name := f"{prefix}{n}") not in taken)
