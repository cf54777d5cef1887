"""Doubts about the rearrangements, overlaps and misjoined maps that an anchoring has recorded."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from workbench.io.names import format_name_list
from workbench.maps.doubts import Doubt
from workbench.maps.model import UNPLACED, Constraint, ConstraintType, Map
from workbench.methods.anchoring.model.discrepancies import Rearrangement
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult, is_break_rejected
from workbench.methods.anchoring.review import curation
from workbench.methods.anchoring.review.descriptions import (
    describe_rearrangement,
    format_group_title,
    format_length,
    format_source_names,
)
from workbench.methods.anchoring.review.doubt_types import (
    FALSE_JOIN_PROBABILITY,
    MAX_CONFLICT_PROBABILITY,
    MISASSEMBLY,
    MISJOINED_MAP,
    OVERLAP,
    POPULATION_DIFFERENCE,
    compute_conflict_probability,
)


class DiscrepancyDoubtFinder:
    def __init__(self, map: Map, result: AnchoringResult) -> None:
        self.map = map
        self.result = result
        self.links = result.links
        self.rows = layouts.list_placed_rows(map)
        self.live_rows = layouts.list_live_rows(map)
        self.live_layout = layouts.extract_layout(map, self.live_rows, result.breakpoints)
        self.trusted = [
            constraint
            for constraint in map.constraints.values()
            if constraint.type is ConstraintType.TRUST
        ]
        self._mean_contig_length = float(np.mean(self.links.lengths))

    def _estimate_affected_count(self, bases: float) -> float:
        return max(bases / self._mean_contig_length, 1)

    def _find_row(self, item: int, bp: float) -> int:
        layout = self.live_layout
        return int(
            self.live_rows[
                ((layout.item == item) & (layout.start <= bp) & (bp < layout.end)).argmax()
            ]
        )

    def _find_common_row(self, item: int, breakpoints: list[int]) -> int | None:
        """Return the row that has the bases on both sides of all `breakpoints`, if one has."""
        row = self._find_row(item, breakpoints[0] - 1)
        return row if row == self._find_row(item, breakpoints[-1]) else None

    def _get_position(self, row: int, bp: int) -> float | None:
        if self.map.placements.group[row] == UNPLACED:
            return None
        return float(
            self.live_layout.to_scaffold_position(
                self.live_rows.searchsorted([row]), np.array([bp])
            )[0]
        )

    def list_open_faults(self) -> list[tuple[Rearrangement, int]]:
        """Return the faults that lie whole in one row, with that row."""
        faults = []
        for entry in self.result.rearrangements:
            breakpoints = entry.list_breakpoints(self.links.lengths[entry.item])
            # Transposed halves of a contig are two loci, which an ordinary conflict separates.
            is_local = entry.is_fault and len(breakpoints) >= len(entry.inverted)
            if is_local and (row := self._find_common_row(entry.item, breakpoints)) is not None:
                faults.append((entry, row))
        return faults

    def iter_rearrangements(self) -> Iterator[Doubt]:
        for entry, row in self.list_open_faults():
            name = str(self.map.items[entry.item])
            breakpoints = entry.list_breakpoints(self.links.lengths[entry.item])
            sources = format_source_names(self.links, entry.supporting)
            doubt = Doubt(
                MISASSEMBLY,
                f"In {name}, the markers of {sources} show {describe_rearrangement(entry)}.",
                compute_conflict_probability(entry.log_odds),
                self._estimate_affected_count(entry.edges[-1] - entry.edges[0]),
                np.array([row]),
                (name, f"base {breakpoints[0]:,}"),
                "Invert that block"
                if len(entry.inverted) == 1 < len(breakpoints)
                else "Put that block where it fits",
                partial(
                    curation.repair_rearrangement, result=self.result, row=row, rearrangement=entry
                ),
                tuple(Constraint(ConstraintType.TRUST, (name,), (str(bp),)) for bp in breakpoints),
                position=self._get_position(row, breakpoints[0]),
                key_fields=(name, *map(str, breakpoints)),
            )
            is_rejected = all(is_break_rejected(self.trusted, name, bp) for bp in breakpoints)
            if doubt.key in self.map.reviews or not is_rejected:
                yield doubt

    def iter_population_differences(self) -> Iterator[Doubt]:
        for entry in self.result.rearrangements:
            if not entry.is_fault:
                name, row = (
                    str(self.map.items[entry.item]),
                    self._find_row(entry.item, entry.edges[0]),
                )
                sources = format_source_names(self.links, entry.supporting)
                yield Doubt(
                    POPULATION_DIFFERENCE,
                    f"In {name}, the markers of {sources} "
                    f"show {describe_rearrangement(entry)}. The contig agrees with "
                    f"{format_source_names(self.links, entry.opposing)}, so nothing is cut.",
                    FALSE_JOIN_PROBABILITY,
                    self._estimate_affected_count(entry.edges[-1] - entry.edges[0]),
                    np.array([row]),
                    (name, f"base {entry.edges[0] + 1:,}"),
                    "Keep the contig as it is",
                    None,
                    position=self._get_position(row, entry.edges[0]),
                    key_fields=(name, *map(str, entry.edges)),
                )

    def iter_overlaps(self) -> Iterator[Doubt]:
        """Yield the overlaps at a contig's end that the sequence confirms."""
        for overlap in self.result.overlaps:
            is_first, is_last = overlap.start == 0, overlap.end == self.links.lengths[overlap.item]
            if not overlap.is_confirmed or is_first == is_last:
                continue
            after, side = (overlap.end, -1) if is_first else (overlap.start, 1)
            edges = [min(after, overlap.start + 1), max(after, overlap.end - 1)]
            if (row := self._find_common_row(overlap.item, edges)) is None:
                continue
            name, other_name = self.map.items[[overlap.item, overlap.other_item]].tolist()
            length = format_length(overlap.end - overlap.start)
            yield Doubt(
                OVERLAP,
                f"The {'first' if is_first else 'last'} {length} of {name} are also in "
                f"{other_name}, as {format_group_title(self.links, overlap.group)} and their "
                "sequences show.",
                MAX_CONFLICT_PROBABILITY,
                (overlap.end - overlap.start) / self._mean_contig_length,
                np.array([row]),
                (name, other_name),
                f"Trim them from {name}",
                partial(curation.trim_overlap, result=self.result, row=row, after=after, side=side),
                position=self._get_position(row, after),
            )

    def iter_map_breaks(self) -> Iterator[Doubt]:
        for entry in self.result.map_breaks:
            rows = np.array(list(map(self._find_row, entry.items, entry.contig_bp)))
            names = self.map.names(rows)
            yield Doubt(
                MISJOINED_MAP,
                f"{format_name_list(names)} stop matching "
                f"{format_group_title(self.links, entry.group)} at "
                f"{format_length(entry.position)}. That map is taken to be falsely joined there, "
                "and no contig is cut.",
                FALSE_JOIN_PROBABILITY,
                len(rows),
                rows,
                names,
                "Keep the contigs whole",
                None,
                position=self._get_position(rows[0], entry.contig_bp[0]),
            )
