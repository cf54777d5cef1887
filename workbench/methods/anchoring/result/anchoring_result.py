"""The evidence that an anchored map stores, so that it does not depend on its source maps."""

from collections.abc import Iterable
from dataclasses import dataclass

from workbench.core.array_types import IntArray
from workbench.maps.model import Constraint, Map
from workbench.methods.anchoring.model.discrepancies import ContigOverlap, MapBreak, Rearrangement
from workbench.methods.anchoring.model.links import EvidenceLinks, MisassemblyBreakpoints
from workbench.methods.anchoring.ordering.support import LayoutSupport, compute_support
from workbench.methods.anchoring.result import layouts

SAME_BREAKPOINT_BP = 50_000  # a break that moves less in a rebuild keeps the curator's decision


@dataclass(frozen=True, eq=False)
class AnchoringResult:
    links: EvidenceLinks
    breakpoints: MisassemblyBreakpoints
    bridges: IntArray  # pairs of marker hits at the ends of two joined linkage groups
    rejected_joins: IntArray  # rows of (item, bp, item, bp): map neighbours that markers separate
    from_clone_map: bool  # the contigs are those of a clone map, and have no sequence
    min_strand_log_odds: float  # below this, an orientation is reported as unknown
    rearrangements: tuple[Rearrangement, ...] = ()
    map_breaks: tuple[MapBreak, ...] = ()
    overlaps: tuple[ContigOverlap, ...] = ()

    def compute_support(self, map: Map, group: int) -> LayoutSupport:
        return compute_support(
            self.links, layouts.extract_layout(map, map.rows(group), self.breakpoints)
        )

    def compute_supports(self, map: Map) -> dict[int, LayoutSupport]:
        return {key: self.compute_support(map, key) for key in map.get_rows_by_group()}

    def get_flanking_ranges(self, breakpoint_index: int) -> tuple[tuple[int, int], tuple[int, int]]:
        """Return the bp ranges before and after a breakpoint, up to the next or a contig end."""
        item = self.breakpoints.item[breakpoint_index]
        position = int(self.breakpoints.position[breakpoint_index])
        edges = [0, *self.breakpoints.position[self.breakpoints.item == item].tolist()]
        edges.append(int(self.links.lengths[item]))
        return (edges[edges.index(position) - 1], position), (
            position,
            edges[edges.index(position) + 1],
        )

    def find_anchored_groups(self, map: Map) -> dict[int, bool]:
        """Return for each group whether markers anchor it on a chromosome."""
        rows = layouts.list_placed_rows(map)
        placed = self.links.locate_concordant_markers(
            layouts.extract_layout(map, rows, self.breakpoints)
        )
        with_markers = set(map.placements.group[rows[placed.row]].tolist())
        return {key: key in with_markers for key in map.groups}


def is_break_rejected(constraints: Iterable[Constraint], name: str, position: float) -> bool:
    """Return whether a curator has rejected a break of contig `name` near `position`."""
    rejected = (
        int(constraint.second[0])
        for constraint in constraints
        if constraint.first == (name,) and constraint.second
    )
    return any(abs(position - bp) <= SAME_BREAKPOINT_BP for bp in rejected)
