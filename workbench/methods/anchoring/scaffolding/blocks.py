"""Rigid blocks of contig parts, joined as the physical maps lay them out."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.anchoring.model.links import (
    CONFIDENT_LOG_ODDS,
    MIN_OVERLAP_TOLERANCE_BP,
    EvidenceLinks,
    MatchSpans,
    ScaffoldLayout,
)
from workbench.methods.anchoring.model.statistics import iter_groups


class DirectedPosition(NamedTuple):
    """A position in a part, and a direction along the part's own sequence."""

    part: int
    bp: float
    direction: int


class RigidBlocks:
    """A partition of parts into blocks, initially singletons. `layout` is in block coordinates."""

    def __init__(self, parts: ScaffoldLayout) -> None:
        self.layout = parts.replace(strand=parts.strand.copy(), offset=parts.offset.copy())
        self.block = np.arange(len(parts))
        self.members = {part: np.array([part]) for part in range(len(parts))}  # left to right
        self._next_block = len(parts)

    def join_along_maps(self, links: EvidenceLinks, excluded: BoolArray) -> None:
        """Join the neighbours in each group of each map, unless a higher-ranked map contradicts.

        The `excluded` parts stay single, unless an AGP file joins them.
        """
        spans = links.find_spans(self.layout).sort_by_map_position()
        spans = spans.select_rows(~excluded[spans.row] | links.is_agp_object[spans.group])
        groups = sorted(iter_groups(spans.group), key=lambda entry: links.precedence[entry[0]])
        for group, rows in groups:
            group_spans = self._resolve_strands(spans.select_rows(rows), links)
            (high_bp, high), (low_bp, low) = (
                group_spans.get_end_positions(1),
                group_spans.get_end_positions(-1),
            )
            for step in (1, 2):
                for first, second in enumerate(range(step, len(group_spans))):
                    self.join_parts(
                        DirectedPosition(
                            group_spans.row[first], high_bp[first], group_spans.strand[first]
                        ),
                        DirectedPosition(
                            group_spans.row[second], low_bp[second], group_spans.strand[second]
                        ),
                        low[second] - high[first],
                        links.overlap_tolerances[group],
                    )

    def _resolve_strands(self, spans: MatchSpans, links: EvidenceLinks) -> MatchSpans:
        """Give each span of uncertain strand the strand that the rest of its block implies."""
        log_odds = links.matches.strand_log_odds[spans.match]
        if (log_odds >= CONFIDENT_LOG_ODDS).all() or links.is_agp_object[spans.group[0]]:
            return spans
        strand, part_strand = spans.strand.copy(), self.layout.strand[spans.row]
        x = self.layout.to_scaffold_position(spans.row, (spans.first + spans.last) / 2)
        map_position = (spans.map_first + spans.map_last) / 2
        for block, indices in iter_groups(self.block[spans.row]):
            if len(self.members[block]) > 1:
                moment = (
                    (x[indices] - x[indices].mean())
                    @ map_position[indices]
                    / links.errors[spans.group[0]] ** 2
                )
                total = 2 * moment + (log_odds * spans.strand * part_strand)[indices].sum()
                direction = np.sign(total) * (abs(total) >= CONFIDENT_LOG_ODDS)
                strand[indices] = np.where(
                    log_odds[indices] >= CONFIDENT_LOG_ODDS,
                    strand[indices],
                    direction * part_strand[indices],
                )
        return spans.replace(strand=strand).select_rows(strand != 0)

    def join_parts(
        self,
        first: DirectedPosition,
        second: DirectedPosition,
        distance: float,
        tolerance: float = MIN_OVERLAP_TOLERANCE_BP,
    ) -> bool:
        """Put `second` at `distance` bp after `first`. Return False if parts would collide."""
        kept, moved = self.block[first.part], self.block[second.part]
        if kept == moved:
            return False
        if len(self.members[kept]) < len(self.members[moved]):
            reverse = [point._replace(direction=-point.direction) for point in (second, first)]
            return self.join_parts(reverse[0], reverse[1], distance, tolerance)
        layout, old, new = self.layout, self.members[kept], self.members[moved]
        (first_position, direction), (second_position, second_direction) = (
            self._to_block_position(first),
            self._to_block_position(second),
        )
        flip, lengths = direction * second_direction, layout.lengths[new]
        middles = (
            first_position
            + direction * distance
            + flip * (layout.offset[new] + lengths / 2 - second_position)
        )
        starts = np.append(layout.offset[old], middles - lengths / 2)
        both = np.append(old, new)
        order = np.argsort(starts + layout.lengths[both] / 2, kind="stable")
        if _has_collision(starts[order], layout.lengths[both[order]], order >= len(old), tolerance):
            return False
        layout.offset[new], layout.strand[new] = starts[len(old) :], flip * layout.strand[new]
        self.block[new], self.members[kept] = kept, both[order]
        del self.members[moved]
        return True

    def _to_block_position(self, point: DirectedPosition) -> tuple[float, int]:
        position = self.layout.to_scaffold_position(np.array(point.part), np.array(point.bp))
        return float(position), int(point.direction * self.layout.strand[point.part])

    def get_rank(self, part: int) -> int:
        return int(np.flatnonzero(self.members[self.block[part]] == part)[0])

    def is_singleton(self, part: int) -> bool:
        return len(self.members[self.block[part]]) == 1

    def get_neighbour(self, part: int, direction: int) -> int | None:
        """Return the next part of the block, in a `direction` along the part's own sequence."""
        order = self.members[self.block[part]]
        rank = self.get_rank(part) + direction * int(self.layout.strand[part])
        return int(order[rank]) if 0 <= rank < len(order) else None

    def split_before(self, part: int) -> None:
        """Split the part's block on its left."""
        block, rank = self.block[part], self.get_rank(part)
        if rank:
            self.members[block], self.members[self._next_block] = np.split(
                self.members[block], [rank]
            )
            self.block[self.members[self._next_block]] = self._next_block
            self._next_block += 1

    def are_consecutive(self, left: int, right: int) -> bool:
        """Return whether consecutive parts of a contig are so in a block, or around a circle."""
        block, strand = self.block[left], int(self.layout.strand[left])
        if block != self.block[right] or strand != self.layout.strand[right]:
            return False
        return (self.get_rank(right) - self.get_rank(left) - strand) % len(self.members[block]) == 0


def _has_collision(
    starts: FloatArray, lengths: IntArray, side: BoolArray, tolerance: float
) -> bool:
    """Return whether parts of two blocks overlap by more than `tolerance` and half the shorter."""
    left = np.flatnonzero(side[1:] != side[:-1])
    right, ends = left + 1, starts + lengths
    overlap = np.minimum(ends[left], ends[right]) - np.maximum(starts[left], starts[right])
    return bool(
        (overlap > np.maximum(np.minimum(lengths[left], lengths[right]) / 2, tolerance)).any()
    )
