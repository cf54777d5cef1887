"""The doubts of an anchored map."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from workbench.core.array_types import BoolArray
from workbench.maps import edits
from workbench.maps.doubts import POSSIBLE_JOIN, Doubt, create_merge_doubt
from workbench.maps.edit_builder import EditBuilder
from workbench.maps.history import Edit
from workbench.maps.model import UNPLACED, Constraint, ConstraintType, Map
from workbench.methods.anchoring.model.links import CONFIDENT_LOG_ODDS, MARKER_LOG_ODDS, MatchSpans
from workbench.methods.anchoring.model.statistics import iter_groups, to_probability
from workbench.methods.anchoring.ordering.support import LayoutSupport
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult, is_break_rejected
from workbench.methods.anchoring.review import curation
from workbench.methods.anchoring.review.descriptions import (
    describe_markers,
    describe_spans,
    format_group_title,
    format_length,
    list_segment_locations,
)
from workbench.methods.anchoring.review.destinations import Destination, DestinationFinder
from workbench.methods.anchoring.review.discrepancy_doubts import DiscrepancyDoubtFinder
from workbench.methods.anchoring.review.doubt_types import (
    BRIDGED_GROUPS,
    DISAGREEMENT,
    DISPUTED_PROBABILITY,
    FALSE_JOIN_PROBABILITY,
    INVERTED_STRETCH,
    MISASSEMBLY,
    MISJOINED_MAP,
    UNCERTAIN_ORIENTATION,
    compute_conflict_probability,
)
from workbench.methods.anchoring.review.inversions import find_inversions
from workbench.methods.anchoring.scaffolding.marker_faults import find_population_markers
from workbench.methods.anchoring.scaffolding.segmentation import MarkerSegmenter

MAX_NEIGHBOUR_DISTANCE_BP = 2_000_000  # map neighbours further apart contradict that map
MIN_DISCORDANT_WEIGHT = 1.5  # summed marker weights; one marker is not enough


class AnchoringDoubtFinder(DiscrepancyDoubtFinder):
    """Lists the doubts about the current state of an anchored map."""

    def __init__(
        self, map: Map, result: AnchoringResult, supports: dict[int, LayoutSupport]
    ) -> None:
        super().__init__(map, result)
        self.supports = supports
        self.layout = layouts.extract_layout(map, self.rows, result.breakpoints)

    def find_all(self) -> list[Doubt]:
        finders = (
            self.iter_conflicts,
            self.iter_rearrangements,
            self.iter_population_differences,
            self.iter_overlaps,
            self.iter_map_breaks,
            self.iter_marker_disagreements,
            self.iter_map_disagreements,
            self.iter_unoriented_blocks,
            self.iter_inversions,
            self.iter_bridges,
            self.iter_rejected_joins,
        )
        return [doubt for finder in finders for doubt in finder()]

    def iter_conflicts(self) -> Iterator[Doubt]:
        map, breakpoints = self.map, self.result.breakpoints
        rearranged = {
            (entry.item, bp) for entry, _ in self.list_open_faults() for bp in entry.edges
        }
        for index, indices in layouts.find_unresolved_breakpoints(self.live_layout, breakpoints):
            for breakpoint_index in indices.tolist():
                item = breakpoints.item[breakpoint_index]
                position = int(breakpoints.position[breakpoint_index])
                if (item, position) in rearranged:
                    continue
                row = self.live_rows[index]
                name = str(map.items[item])
                sides = self.result.get_flanking_ranges(breakpoint_index)
                doubt = Doubt(
                    MISASSEMBLY,
                    self._explain_conflict(breakpoint_index, name),
                    compute_conflict_probability(breakpoints.log_odds[breakpoint_index]),
                    self._estimate_affected_count(sides[1][1] - sides[0][0]),
                    np.array([row]),
                    (name, f"base {position:,}"),
                    f"Break it after base {position:,}",
                    partial(
                        curation.break_contig, result=self.result, row=int(row), after=position
                    ),
                    (Constraint(ConstraintType.TRUST, (name,), (str(position),)),),
                    position=float(
                        self.live_layout.to_scaffold_position(np.array(index), np.array(position))
                    )
                    if row in self.rows
                    else None,
                    key_fields=(name, str(position)),
                )
                if doubt.key in map.reviews or not is_break_rejected(self.trusted, name, position):
                    yield doubt

    def _explain_conflict(self, breakpoint_index: int, name: str) -> str:
        """Describe each side by its most informative map; the views show all maps."""
        item, halves = self.result.breakpoints.item[breakpoint_index], []
        for word, (start, end) in zip(
            ("before", "after"), self.result.get_flanking_ranges(breakpoint_index), strict=True
        ):
            phrases = list_segment_locations(self.links, item, start, end)
            more = f", and {len(phrases) - 1} more map{'s' * (len(phrases) > 2)}" * (
                len(phrases) > 1
            )
            fit = f"fit {phrases[0]}{more}" if phrases else "fit no map"
            halves.append(f"{format_length(end - start)} {word} the break {fit}")
        return f"In {name}, {halves[0]}; {halves[1]}."

    def _create_disagreement(
        self, row: int, alternative: str, find_destination: partial[Destination], source: str
    ) -> Doubt:
        map, rows = self.map, np.array([row])
        (name,), group = map.names(rows), map.groups.get(map.placements.group[row])

        def create_edit(map: Map) -> Edit:
            destination = find_destination(DestinationFinder(map, self.result, rows))
            return curation.move_contig(map, self.result, row, destination)

        location = (
            f"lies at {format_length(map.placements.start[row])} of {group.name}"
            if group
            else "is unplaced"
        )
        return Doubt(
            DISAGREEMENT,
            f"The maps disagree about {name}. It {location}, and would fit {alternative}.",
            DISPUTED_PROBABILITY if group else 0.5,
            self._estimate_affected_count(
                layouts.extract_layout(map, rows, self.result.breakpoints).lengths[0]
            ),
            rows,
            (name, source),
            f"Put it where {source} has it",
            create_edit,
        )

    def iter_marker_disagreements(self) -> Iterator[Doubt]:
        """Yield contigs where most markers of one map agree, but were outweighed."""
        links, placements = self.links, self.map.placements
        eligible = (placements.group[self.live_rows] != UNPLACED) | (
            placements.flaw[self.live_rows] == layouts.DISCORDANT
        )
        rows, layout = self.live_rows[eligible], self.live_layout.select_rows(eligible)
        placed = links.locate_markers(layout)
        in_population = find_population_markers(links, self.result.rearrangements)
        placed = placed.select_rows(~in_population[placed.hit_index])
        row_count = len(rows)
        segmenter = MarkerSegmenter(links)
        for source_index, indices in iter_groups(links.groups.source[placed.markers.group]):
            source_markers = placed.select_rows(indices)
            discordant = segmenter.select_majority(
                source_markers.select_rows(~source_markers.markers.concordant), np.arange(row_count)
            )
            discordant_weight = np.bincount(discordant.row, discordant.markers.weight, row_count)
            concordant_weight = np.bincount(
                source_markers.row,
                source_markers.markers.weight * source_markers.markers.concordant,
                row_count,
            )
            for index in np.flatnonzero(
                (discordant_weight >= MIN_DISCORDANT_WEIGHT)
                & (discordant_weight > concordant_weight)
            ):
                row_markers = discordant.select_rows(discordant.row == index)
                find_destination = partial(
                    DestinationFinder.find_by_markers,
                    placed=row_markers,
                    length=layout.lengths[index],
                )
                alternative = describe_markers(links, row_markers.markers)[0]
                yield self._create_disagreement(
                    int(rows[index]),
                    alternative,
                    find_destination,
                    links.sources[source_index].name,
                )

    def iter_map_disagreements(self) -> Iterator[Doubt]:
        """Yield contigs whose two neighbours on a physical map lie together, but far from them."""
        spans = self.links.find_spans(self.layout).sort_by_map_position()
        placements = self.map.placements
        rows, position = self.rows[spans.row], (spans.map_first + spans.map_last) / 2

        def are_distant(step: int) -> BoolArray:
            distance = np.abs(placements.middle[rows[step:]] - placements.middle[rows[:-step]])
            far = distance - (position[step:] - position[:-step]) > MAX_NEIGHBOUR_DISTANCE_BP
            return far | (placements.group[rows[step:]] != placements.group[rows[:-step]])

        isolated = (
            are_distant(1)[:-1]
            & are_distant(1)[1:]
            & ~are_distant(2)
            & (spans.group[2:] == spans.group[:-2])
        )
        confident = self.links.matches.log_odds[spans.match[1:-1]] >= 2 * MARKER_LOG_ODDS
        for span in np.flatnonzero(isolated & confident) + 1:
            outlier: MatchSpans = spans.select_rows(np.array([span]))
            alternative = describe_spans(self.links, outlier)[0]
            source = self.links.get_source(outlier.group[0])
            find_destination = partial(DestinationFinder.find_by_spans, spans=outlier)
            yield self._create_disagreement(
                int(rows[span]), alternative, find_destination, source.name
            )

    def iter_unoriented_blocks(self) -> Iterator[Doubt]:
        for key, support in self.supports.items():
            for first, last in support.find_unoriented_blocks(CONFIDENT_LOG_ODDS):
                rows, layout = self.map.rows(key)[first : last + 1], support.layout
                bases, names = layout.lengths[first : last + 1].sum(), self.map.names(rows[[0, -1]])
                yield Doubt(
                    UNCERTAIN_ORIENTATION,
                    f"A physical map holds the {len(rows):,} contigs from {names[0]} to {names[1]} "
                    f"together, but the markers hardly tell which way these "
                    f"{format_length(bases)} run.",
                    float(to_probability(-support.block_log_odds[first])),
                    len(rows),
                    rows,
                    names,
                    "Turn them round",
                    partial(edits.flip_stretch, rows=rows),
                )

    def iter_inversions(self) -> Iterator[Doubt]:
        for key, support in self.supports.items():
            for first, last, cm in find_inversions(self.links, support.layout):
                rows = self.map.rows(key)[first : last + 1]
                names = self.map.names(rows[[0, -1]])
                yield Doubt(
                    INVERTED_STRETCH,
                    f"Along the {len(rows):,} contigs from {names[0]} to {names[1]}, the markers "
                    f"run backwards by {cm:.0f} cM. One of the maps may be wrong here, or the "
                    "parents of the cross may have an inversion.",
                    DISPUTED_PROBABILITY,
                    len(rows),
                    rows,
                    names,
                    "Turn them round",
                    partial(edits.flip_stretch, rows=rows),
                )

    def iter_bridges(self) -> Iterator[Doubt]:
        markers, map = self.links.markers, self.map
        for pair in self.result.bridges:
            item, (first_bp, second_bp) = markers.item[pair[0]], markers.bp[pair]
            row, position = self._find_row(item, first_bp), int(first_bp + second_bp + 1) // 2
            if row == self._find_row(item, second_bp) and row in self.rows:
                name, groups = str(map.items[item]), markers.group[pair]
                yield Doubt(
                    BRIDGED_GROUPS,
                    f"{name} has markers from an end of "
                    f"{format_group_title(self.links, groups[0])} and from an end of "
                    f"{format_group_title(self.links, groups[1])}, so the two are joined.",
                    FALSE_JOIN_PROBABILITY,
                    len(map.rows(int(map.placements.group[row]))) / 2,
                    np.array([row]),
                    (name,),
                    "Break it, and keep the groups apart",
                    partial(_split_at_bridge, result=self.result, row=row, after=position),
                )

    def iter_rejected_joins(self) -> Iterator[Doubt]:
        """Yield map neighbours that the markers separate. At two group ends, they may be right."""
        map, placements = self.map, self.map.placements
        joined_by = "A physical map" + " or the AGP file" * bool(self.links.is_agp_object.any())
        for first, first_bp, second, second_bp in self.result.rejected_joins.tolist():
            rows = np.array([self._find_row(first, first_bp), self._find_row(second, second_bp)])
            if not np.isin(rows, self.rows).all():
                continue
            names, (keep, other) = map.names(rows), placements.group[rows].tolist()
            why = f"{joined_by} has {names[0]} beside {names[1]}, but their markers lie"
            ends = [_get_scaffold_end(map, row) for row in rows]
            if keep != other and all(ends):
                join = edits.create_end_to_end_join(
                    map, keep, other, ends[0] == ends[1], ends[0] < 0
                )
                why += " at the ends of two linkage groups, which might be one chromosome."
                yield create_merge_doubt(
                    map, join, list(rows[:, None]), POSSIBLE_JOIN, why, DISPUTED_PROBABILITY
                )
            else:
                why += " far apart. That map is taken to be falsely joined here."
                yield Doubt(
                    MISJOINED_MAP,
                    why,
                    FALSE_JOIN_PROBABILITY,
                    2,
                    rows,
                    names,
                    "Keep them apart",
                    None,
                )


def _get_scaffold_end(map: Map, row: int) -> int:
    """Return -1 at the left end of the row's group, 1 at the right end, else 0."""
    order = map.rows(int(map.placements.group[row]))
    return -1 if row in order[:2] else int(row in order[-2:])


def _split_at_bridge(map: Map, result: AnchoringResult, row: int, after: int) -> Edit:
    builder, group = EditBuilder(map), int(map.placements.group[row])
    builder.apply_edit(curation.break_contig(map, result, row, after))
    placements = builder.map.placements
    builder.apply_edit(edits.split(builder.map, group, placements.middle[[row, -1]].mean()))
    return builder.build_edit(
        "split", f"Split {map.groups[group].name} within {map.names(np.array([row]))[0]}"
    )
