"""Discrepancies between contigs and maps that are more than one breakpoint of a contig."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rearrangement:
    """Consecutive blocks of a contig that genetic maps have in the opposite order.

    One block is an inversion, and two are a transposition. With no block, the markers jump to
    another locus at the only edge.
    """

    item: int
    edges: tuple[int, ...]  # bp of the blocks' bounds, ascending; may include the contig's ends
    inverted: tuple[bool, ...]  # for each block
    log_odds: float  # that the `supporting` maps differ from the contig here
    supporting: tuple[int, ...]  # indices of the sources that show it
    opposing: tuple[int, ...]  # and of those that agree with the contig
    is_fault: bool  # of the contig; otherwise the populations differ, and nothing is cut

    def list_breakpoints(self, contig_length: int) -> list[int]:
        return [bp for bp in self.edges if 0 < bp < contig_length]


@dataclass(frozen=True)
class MapBreak:
    """A false join in a physical map, at which several contigs stop matching it."""

    group: int
    position: float  # bp in the group
    items: tuple[int, ...]
    contig_bp: tuple[int, ...]  # where each of `items` stops matching


@dataclass(frozen=True)
class ContigOverlap:
    """A range of a contig that a physical map puts on top of a longer contig."""

    item: int
    start: int  # 0-based
    end: int  # exclusive
    other_item: int
    group: int
    is_confirmed: bool  # the two sequences share that range, and its bounds are exact
