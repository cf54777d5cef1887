"""Locating a single clone among contigs, which also detects clones that fit two loci."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import raise_if_cancelled
from workbench.core.array_types import (
    IntArray,
)
from workbench.methods.clone_assembly.model.contig import ClonePositionIndex, Contig
from workbench.methods.clone_assembly.model.fingerprint_model import (
    CloneOverlaps,
    FingerprintModel,
    MatchWindow,
)

MAX_LOCI = 4  # candidate loci scored for each clone; bounds the time
MIN_WINDOW_LENGTH = 0.25  # clone lengths; longer than any common repeat
END_TOLERANCE = 0.2  # clone lengths; a window this near a contig's end touches it
MAX_BRIDGE_LENGTH = 1.6  # clone lengths; a longer clone that fits two ends is a chimera
# Fraction of a clone that its window must cover for the clone to be inside the contig.
MIN_COVERED_AT_END, MIN_COVERED_INSIDE = 0.85, 0.6


class FitType(Enum):
    NONE = auto()
    INSIDE = auto()
    OVERHANGING = auto()  # extends past the end of one contig, or of two
    PARTIAL = auto()  # part of it lies well inside a contig, and the rest is unexplained
    CHIMERIC = auto()  # fits two loci


class CloneLocation(NamedTuple):
    item: int
    fit: FitType
    windows: list[MatchWindow]


class NeighbourIndex:
    """The overlaps of each clone, best first."""

    def __init__(self, overlaps: CloneOverlaps, item_count: int) -> None:
        self.overlaps = overlaps
        best_first = np.argsort(-overlaps.log_ratio)
        raise_if_cancelled()
        first, second = (side.astype(np.int32, copy=False) for side in overlaps.item_pairs)
        self._offsets, self._pairs = _sort_pairs_by_item(first, second, best_first, item_count)

    def get_neighbours(self, item: int) -> IntArray:
        pairs = self.get_pair_indices(item)
        return self.overlaps.first[pairs] + self.overlaps.second[pairs] - item

    def get_pair_indices(self, item: int) -> IntArray:
        """Return the indices into `overlaps` of the pairs that include `item`."""
        return self._pairs[self._offsets[item] : self._offsets[item + 1]]


@kernel
def _sort_pairs_by_item(
    first: IntArray, second: IntArray, order: IntArray, item_count: int
) -> tuple[IntArray, IntArray]:
    """Counting-sort the pairs by item, keeping `order` among the pairs of each item."""
    offsets, pairs = np.zeros(item_count + 2, np.int64), np.empty(2 * len(order), np.int32)
    for pair in range(len(order)):
        offsets[first[pair] + 2] += 1
        offsets[second[pair] + 2] += 1
    for item in range(item_count):
        offsets[item + 2] += offsets[item + 1]
    for pair in order:
        for item in (first[pair], second[pair]):
            pairs[offsets[item + 1]] = pair
            offsets[item + 1] += 1
    return offsets[:-1], pairs


class CloneLocator:
    def __init__(
        self, model: FingerprintModel, neighbours: NeighbourIndex, contigs: Sequence[Contig]
    ) -> None:
        self.model = model
        self.neighbours = neighbours
        self.contigs = contigs
        self.positions = ClonePositionIndex(contigs, len(model.lengths))
        self.typical_length = model.typical_clone_length
        extent = sum(contig.right - contig.left for contig in contigs)
        self.threshold = model.compute_window_threshold(extent / self.typical_length)

    def locate_item(self, item: int, exclude_own_contig: bool = False) -> CloneLocation:
        candidates = self.model.find_windows(
            item, self._find_candidate_loci(item, exclude_own_contig)
        )
        windows = self._merge_windows(candidates)
        return CloneLocation(item, self._classify_fit(item, windows), windows)

    def _find_candidate_loci(
        self, item: int, exclude_own_contig: bool
    ) -> list[tuple[Contig, float]]:
        positions, partners = self.positions, self.neighbours.get_neighbours(item)
        partners = partners[positions.contig[partners] >= 0]
        if exclude_own_contig:
            partners = partners[positions.contig[partners] != positions.contig[item]]
        loci: list[tuple[int, float]] = []
        for contig_index, middle in zip(
            positions.contig[partners].tolist(), positions.middle[partners].tolist(), strict=True
        ):
            if not any(
                contig_index == locus_contig and abs(middle - locus_middle) < self.typical_length
                for locus_contig, locus_middle in loci
            ):
                loci.append((contig_index, middle))
                if len(loci) == MAX_LOCI:
                    break
        return [(self.contigs[contig_index], middle) for contig_index, middle in loci]

    def _merge_windows(self, candidates: list[MatchWindow]) -> list[MatchWindow]:
        """Return the significant windows, merging those that only a thin stretch separates."""
        windows: list[MatchWindow] = []
        for window in candidates:
            if window.log_ratio < self.threshold:
                break
            for rank, existing in enumerate(windows):
                gap = max(window.start, existing.start) - min(window.end, existing.end)
                if existing.contig is window.contig and gap < self.typical_length:
                    start, end = min(window.start, existing.start), max(window.end, existing.end)
                    windows[rank] = existing._replace(start=start, end=end)
                    break
            else:
                if (
                    not windows
                    or window.end - window.start > MIN_WINDOW_LENGTH * self.typical_length
                ):
                    windows.append(window)
        return windows

    def _classify_fit(self, item: int, windows: list[MatchWindow]) -> FitType:
        if not windows:
            return FitType.NONE
        length, covered = self.model.lengths[item], windows[0].end - windows[0].start
        at_end = [any(self._find_touched_ends(window)) for window in windows]
        if len(windows) > 1:
            bridges = all(at_end) and length < MAX_BRIDGE_LENGTH * self.typical_length
            return FitType.OVERHANGING if bridges else FitType.CHIMERIC
        if covered > (MIN_COVERED_AT_END if at_end[0] else MIN_COVERED_INSIDE) * length:
            return FitType.INSIDE
        if at_end[0]:
            return FitType.OVERHANGING
        return (
            FitType.PARTIAL
            if covered > 1.4 * MIN_WINDOW_LENGTH * self.typical_length
            else FitType.NONE
        )

    def _find_touched_ends(self, window: MatchWindow) -> tuple[bool, bool]:
        tolerance = END_TOLERANCE * self.typical_length
        return (
            window.start < window.contig.left + tolerance,
            window.end > window.contig.right - tolerance,
        )

    def get_contig_index(self, location: CloneLocation) -> int:
        """Return the index of the contig of the best window."""
        return int(self.positions.contig[location.windows[0].contig.items[0]])

    def compute_placement(self, location: CloneLocation) -> Contig:
        """Return the clone as a singleton, in the coordinates of its best window's contig."""
        window, length = location.windows[0], self.model.lengths[location.item]
        left, right = self._find_touched_ends(window)
        start = (window.start + window.end - length) / 2
        if location.fit is FitType.OVERHANGING and left != right:
            start = window.end - length if left else window.start
        return Contig.from_bounds([location.item], [start], [start + length])

    def insert_items(self, locations: Sequence[CloneLocation]) -> dict[Contig, Contig]:
        """Map each contig that gains a clone to the contig that results."""
        additions: dict[Contig, list[Contig]] = {}
        for location in locations:
            additions.setdefault(location.windows[0].contig, []).append(
                self.compute_placement(location)
            )
        return {
            contig: Contig.from_parts([contig, *singletons])
            for contig, singletons in additions.items()
        }


def find_nearest_item(window: MatchWindow) -> int:
    contig = window.contig
    return int(contig.items[np.abs(contig.middle - (window.start + window.end) / 2).argmin()])
