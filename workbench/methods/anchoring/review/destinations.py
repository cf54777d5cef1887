"""The best position for a contig segment among the placed rows of a map."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import IntArray
from workbench.maps.model import UNPLACED, Map
from workbench.methods.anchoring.model.links import MatchSpans, PlacedMarkers, ScaffoldLayout
from workbench.methods.anchoring.ordering.slots import InsertionSlots
from workbench.methods.anchoring.ordering.spacing import compute_spacing
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult


class Destination(NamedTuple):
    group: int
    position: float  # between the middles of its two neighbours
    strand: int  # 0 if it is left to the markers


NO_DESTINATION = Destination(UNPLACED, np.nan, 0)


class DestinationFinder:
    """Finds positions for contig segments among the rows of a map, ignoring `excluded_rows`."""

    def __init__(self, map: Map, result: AnchoringResult, excluded_rows: IntArray) -> None:
        self.map = map
        self.links = result.links
        self.rows = np.setdiff1d(layouts.list_placed_rows(map), excluded_rows, assume_unique=True)
        self.layout = layouts.extract_layout(map, self.rows, result.breakpoints)
        self.group = map.placements.group[self.rows]
        self._spans = self.links.find_spans(self.layout)
        placed = self.links.locate_concordant_markers(self.layout)
        self._marker_locations = self.group[placed.row], placed.markers.chromosome
        self._slots: dict[int, InsertionSlots] = {}

    def find_best(self, segment: ScaffoldLayout) -> Destination:
        """Return a position by a physical map, unless the markers are of another chromosome."""
        placed = self.links.locate_concordant_markers(segment)
        candidate_groups = self._find_candidate_groups(placed)
        destination = self.find_by_spans(self.links.find_spans(segment), candidate_groups)
        return (
            destination
            if destination.group != UNPLACED
            else self.find_by_markers(placed, segment.lengths[0])
        )

    def _find_candidate_groups(self, placed: PlacedMarkers) -> IntArray:
        """Return the groups that hold the chromosome of these markers."""
        groups, chromosomes = self._marker_locations
        return np.unique(groups[np.isin(chromosomes, placed.markers.chromosome[:1])])

    def find_by_spans(
        self, spans: MatchSpans, candidate_groups: IntArray | None = None
    ) -> Destination:
        others = self._spans
        if candidate_groups is not None and len(candidate_groups):
            others = others.select_rows(np.isin(self.group[others.row], candidate_groups))
        for span in np.argsort(self.links.precedence[spans.group], kind="stable"):
            neighbours = others.select_rows(others.group == spans.group[span])
            if len(neighbours):
                distance = (spans.map_first + spans.map_last)[span] - (
                    neighbours.map_first + neighbours.map_last
                )
                best = (
                    np.abs(distance) - np.abs(neighbours.map_last - neighbours.map_first)
                ).argmin()
                row = neighbours.row[best]
                direction = int(self.layout.strand[row] * neighbours.strand[best])
                slot = row + int(direction * distance[best] > 0)
                return self._create_destination(
                    int(self.group[row]), slot, direction * int(spans.strand[span])
                )
        return NO_DESTINATION

    def find_by_markers(self, placed: PlacedMarkers, length: float) -> Destination:
        best_weight, destination = 0.0, NO_DESTINATION
        for group in self._find_candidate_groups(placed).tolist():
            indices = np.flatnonzero(self.group == group)
            if group not in self._slots:
                layout = self.layout.select_rows(indices)
                self._slots[group] = InsertionSlots(
                    self.links, layout, compute_spacing(self.links, layout)
                )
            locus = float(np.median(placed.markers.locus[placed.markers.find_resolved()]))
            marker_count = placed.markers.weight.sum()
            slot, weight = self._slots[group].find_best_slot(locus, marker_count, length)
            if weight > best_weight:
                best_weight = weight
                destination = self._create_destination(group, indices[0] + slot, 0)
        return destination

    def _create_destination(self, group: int, slot: int, strand: int) -> Destination:
        """Return the position on the left of the row at `slot`, or after the group's last row."""
        placements = self.map.placements
        inside = slot < len(self.rows) and self.group[slot] == group
        position = (
            placements.start[self.rows[slot]] if inside else placements.end[self.rows[slot - 1]]
        )
        return Destination(group, float(position), strand)
