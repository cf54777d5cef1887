"""The anchoring recipe: from contigs and weighted maps to a map of chromosomes."""

from collections.abc import Iterable, Sequence

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, IntArray, TextArray
from workbench.core.datasets import to_text_array
from workbench.maps.model import (
    UNPLACED,
    Constraint,
    ConstraintType,
    Group,
    Map,
    Placements,
    Provenance,
)
from workbench.methods.anchoring.evidence.contig_sets import ContigSet
from workbench.methods.anchoring.evidence.interface import EvidenceSource
from workbench.methods.anchoring.evidence.linking import link_all_sources
from workbench.methods.anchoring.evidence.notes import describe_unused_sources
from workbench.methods.anchoring.model.links import (
    AGP,
    EvidenceLinks,
    MisassemblyBreakpoints,
    ScaffoldLayout,
)
from workbench.methods.anchoring.model.statistics import find_group_argmax, iter_groups
from workbench.methods.anchoring.ordering.arrangement import arrange_chromosome, choose_strands
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.result.anchoring_result import (
    SAME_BREAKPOINT_BP,
    AnchoringResult,
    is_break_rejected,
)
from workbench.methods.anchoring.review.notes import describe_build
from workbench.methods.anchoring.scaffolding import imported_scaffolds
from workbench.methods.anchoring.scaffolding.cuts import CandidateCut
from workbench.methods.anchoring.scaffolding.overlaps import find_redundant_rows
from workbench.methods.anchoring.scaffolding.scaffolder import (
    Scaffolding,
    scaffold_contigs,
    split_contigs,
)
from workbench.methods.anchoring.settings import AnchorSettings
from workbench.plugins.interfaces import BuildRequest


def build_anchored_map(request: BuildRequest[AnchorSettings], job: Job) -> Map:
    """Build the map from the inputs that `evidence.selection.select_inputs` gives."""
    (contigs,) = request.inputs["contigs"]
    sources: Sequence[EvidenceSource] = request.inputs["sources"]
    used_sources = [source for source in sources if source.weight]
    links, notes = link_all_sources(
        contigs, used_sources, request.inputs["positions"], request.settings, job
    )
    job.report_progress("Finding conflicts")
    manual_cuts = _list_manual_cuts(request.get_constraints(ConstraintType.CUT), contigs)
    manual_cuts = imported_scaffolds.add_component_cuts(manual_cuts, links)
    scaffolding = scaffold_contigs(links, manual_cuts, contigs.sequences)
    links, trusted = scaffolding.links, request.get_constraints(ConstraintType.TRUST)
    conflicts = [
        cut
        for cut in scaffolding.open_cuts
        if not cut.manual and not is_break_rejected(trusted, contigs.names[cut.item], cut.position)
    ]
    broken = [cut for cut in scaffolding.open_cuts if cut.manual]
    broken += conflicts if request.settings.break_conflicts else []
    breakpoints = _to_breakpoints([cut for cut in scaffolding.open_cuts if not cut.manual])
    layout, block = _assign_blocks(
        layouts.restrict_evidence_ranges(split_contigs(links, broken), breakpoints), scaffolding
    )
    redundant = find_redundant_rows(layout, scaffolding.overlaps) & (np.bincount(block)[block] == 1)
    rows, flaws = _arrange_scaffolds(links, layout, block, redundant, contigs.names, job)
    flaws[_find_rows_with_cuts(conflicts, layout)] = layouts.CONFLICT
    result = _create_result(
        scaffolding, breakpoints, bool(contigs.map), request.settings.least_orientation
    )
    agp_datasets = [source.datasets[0] for source in used_sources if source.kind.name == AGP]
    map = Map(
        name=f"{contigs.name} anchored",
        method="anchoring",
        datasets=tuple(dict.fromkeys(data.id for data in (*contigs.datasets, *agp_datasets))),
        items=contigs.names,
        placements=_build_placements(result, layout, rows, flaws),
        groups=_build_groups(links, layout, rows, contigs),
        unit="bp",
        model=result,
    )
    all_notes = (
        *describe_unused_sources(sources),
        *notes,
        *describe_build(map, result, conflicts, request.settings.break_conflicts),
    )
    return map.replace(provenance=Provenance(notes=all_notes))


def _list_manual_cuts(constraints: Iterable[Constraint], contigs: ContigSet) -> list[CandidateCut]:
    """Return the breaks that a curator has made."""
    index = {name: item for item, name in enumerate(contigs.names.tolist())}
    positions = [
        (index.get(constraint.first[0], -1), int(constraint.second[0]))
        for constraint in constraints
    ]
    return [
        CandidateCut(item, position, position, position, np.inf, SAME_BREAKPOINT_BP, manual=True)
        for item, position in positions
        if item >= 0 and position < contigs.lengths[item]
    ]


def _to_breakpoints(cuts: list[CandidateCut]) -> MisassemblyBreakpoints:
    rows = [(cut.item, cut.position, cut.low, cut.high) for cut in cuts]
    item, position, low, high = np.array(rows, np.int64).reshape(-1, 4).T
    return MisassemblyBreakpoints(
        item, position, low, high, np.array([cut.log_odds for cut in cuts])
    )


def _create_result(
    scaffolding: Scaffolding,
    breakpoints: MisassemblyBreakpoints,
    from_clone_map: bool,
    min_probability: float,
) -> AnchoringResult:
    parts = scaffolding.blocks.layout
    pairs = np.array(scaffolding.rejected_joins, np.int64).reshape(-1, 2)
    middles = (parts.start + parts.end) // 2
    rejected_joins = np.stack([parts.item[pairs], middles[pairs]], axis=2).reshape(-1, 4)
    bridges = np.array(scaffolding.bridges, np.int64).reshape(-1, 2)
    min_log_odds = max(float(np.log(min_probability / (1 - min_probability))), 1e-6)
    return AnchoringResult(
        scaffolding.links,
        breakpoints,
        bridges,
        rejected_joins,
        from_clone_map,
        min_log_odds,
        scaffolding.rearrangements,
        scaffolding.map_breaks,
        scaffolding.overlaps,
    )


def _assign_blocks(
    layout: ScaffoldLayout, scaffolding: Scaffolding
) -> tuple[ScaffoldLayout, IntArray]:
    """Return the layout and block of each row, taken from its longest part that has evidence."""
    parts, origins = scaffolding.blocks.layout, scaffolding.links.origins
    row = (origins[layout.item] + layout.start).searchsorted(
        origins[parts.item] + parts.start, "right"
    )
    row -= 1
    part = find_group_argmax(
        row, parts.lengths * ((parts.start >= layout.low[row]) & (parts.end <= layout.high[row]))
    )
    strand = parts.strand[part]
    inset = np.where(strand < 0, layout.end - parts.end[part], parts.start[part] - layout.start)
    offset = parts.offset[part] - inset
    return layout.replace(strand=strand, offset=offset), scaffolding.blocks.block[part]


# chromosome, negative if none -> rows, strands
RowsByScaffold = dict[int, tuple[IntArray, IntArray]]


def _arrange_scaffolds(
    links: EvidenceLinks,
    layout: ScaffoldLayout,
    block: IntArray,
    redundant: BoolArray,
    names: TextArray,
    job: Job,
) -> tuple[RowsByScaffold, TextArray]:
    """Order each chromosome. Blocks without markers become separate scaffolds, longest first."""
    placed = links.locate_concordant_markers(layout)
    block_chromosome = np.full(block.max() + 1, -1)
    block_chromosome[block[placed.row]] = placed.markers.chromosome
    block_chromosome[block[redundant]] = -1
    chromosomes = [entry for entry in iter_groups(block_chromosome[block]) if entry[0] >= 0]

    is_named = imported_scaffolds.find_named_singletons(links, layout, names)

    def order_chromosome(rows: IntArray) -> tuple[IntArray, IntArray]:
        row_order, strands = arrange_chromosome(links, layout.select_rows(rows), block[rows])
        return rows[row_order], strands

    ordered = job.map_blocks(
        "Ordering the contigs", order_chromosome, [rows for _, rows in chromosomes]
    )
    arranged = {number: entry for (number, _), entry in zip(chromosomes, ordered, strict=True)}
    unanchored = [
        rows
        for key, rows in iter_groups(block)
        if block_chromosome[key] < 0 and (len(rows) > 1 or is_named[rows[0]])
    ]
    for number, rows in enumerate(
        sorted(unanchored, key=lambda rows: -layout.lengths[rows].sum()), 1
    ):
        direction = imported_scaffolds.choose_direction(links, layout.select_rows(rows))
        rows = rows[np.argsort(direction * (layout.offset + layout.lengths / 2)[rows])]
        block_layout = layout.select_rows(rows)
        arranged[-number] = (
            rows,
            choose_strands(links, block_layout.replace(strand=block_layout.strand * direction)),
        )
    flaws = to_text_array([""] * len(layout))
    flaws[links.locate_markers(layout).row] = layouts.DISCORDANT
    flaws[block_chromosome[block] >= 0] = layouts.NO_ROOM
    flaws[redundant] = layouts.REDUNDANT
    for rows, _ in arranged.values():
        flaws[rows] = ""
    return arranged, flaws


def _find_rows_with_cuts(cuts: Iterable[CandidateCut], layout: ScaffoldLayout) -> list[int]:
    return [
        row
        for cut in cuts
        for row in range(*np.searchsorted(layout.item, [cut.item, cut.item + 1]))
        if layout.start[row] < cut.position < layout.end[row]
    ]


def _build_placements(
    result: AnchoringResult, layout: ScaffoldLayout, arranged: RowsByScaffold, flaws: TextArray
) -> Placements:
    links = result.links
    by_length = np.lexsort((-layout.lengths, layout.item))
    rank = np.empty(len(layout), np.int64)
    rank[by_length] = np.arange(len(layout)) - layout.item.searchsorted(layout.item)
    placements = Placements.from_columns(
        len(layout),
        item=layout.item,
        group=UNPLACED,
        rank=rank,
        flaw=flaws,
        **layouts.compute_range_columns(layout, links.lengths),
    )
    columns = placements.to_columns()
    for group, (rows, strands) in enumerate(arranged.values()):
        group_layout = layout.select_rows(rows).replace(strand=strands)
        values = layouts.compute_placement_columns(
            links,
            group_layout,
            layouts.determine_strands(links, group_layout, result.min_strand_log_odds),
        )
        for name, value in (values | {"group": group}).items():
            columns[name][rows] = value
    return placements


def _build_groups(
    links: EvidenceLinks, layout: ScaffoldLayout, arranged: RowsByScaffold, contigs: ContigSet
) -> dict[int, Group]:
    """Name the groups. No name equals a contig's, since both become sequences of one file."""
    used_names, groups = set(contigs.names.tolist()), {}
    for key, (scaffold_key, (rows, _)) in enumerate(arranged.items()):
        name = links.chromosomes[scaffold_key] if scaffold_key >= 0 else f"super{-scaffold_key}"
        if scaffold_key < 0:
            name = imported_scaffolds.find_object_name(links, layout.select_rows(rows)) or name
        while name in used_names:
            name += "_"
        used_names.add(name)
        groups[key] = Group(name)
    return groups
