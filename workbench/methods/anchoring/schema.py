"""The stored form and validation of sequence datasets and anchored maps."""

from collections.abc import Sequence

import numpy as np

from workbench.core.array_types import IntArray, NumericArray
from workbench.core.datasets import Dataset
from workbench.maps.model import DELETED_RANK, UNPLACED, Map
from workbench.methods.anchoring.datasets import (
    MAX_BASES,
    AgpScaffolds,
    ContigLengths,
    ContigSequences,
    SequenceLoci,
)
from workbench.methods.anchoring.evidence.registry import EVIDENCE_KINDS
from workbench.methods.anchoring.model.discrepancies import ContigOverlap, MapBreak, Rearrangement
from workbench.methods.anchoring.model.links import (
    AnchorPoints,
    ContigMatches,
    EvidenceLinks,
    MarkerHits,
    MisassemblyBreakpoints,
    SourceGroups,
    SourceMap,
)
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.plugins.schema import DATASET_SCHEMA, MethodSchema
from workbench.serialization.schema import RecordSchema, Schema, create_identifier_codec
from workbench.serialization.shapes import (
    ArrayRule,
    are_finite,
    are_indices,
    is_ascending,
    require_all,
    validate_arrays,
)

_SOURCE_TYPES = {name: name for name in EVIDENCE_KINDS}
SCHEMA = Schema(
    RecordSchema(
        "anchoring.loci",
        SequenceLoci,
        base=DATASET_SCHEMA,
        name_index="int[hits] < items",
        contig="text[hits]",
        bp="int[hits]",
        strand="int[hits]",
    ),
    RecordSchema(
        "anchoring.sequences",
        ContigSequences,
        base=DATASET_SCHEMA,
        lengths="int[items] < max_bases",
        packed="uint8[bytes]",
        ambiguous_runs="int[ambiguous_runs,3]",
        soft_masked_runs="int[masked_runs,3]",
    ),
    RecordSchema(
        "anchoring.lengths", ContigLengths, base=DATASET_SCHEMA, lengths="int[items] < max_bases"
    ),
    RecordSchema(
        "anchoring.scaffolds",
        AgpScaffolds,
        base=DATASET_SCHEMA,
        scaffold="int[components] < items",
        contig="text[components]",
        start="int[components] < max_bases",
        end="int[components] < max_bases",
        strand="int[components]",
        gap_bp="int[components]",
        gap_fields="text[components]",
        tags="text[components]",
    ),
    RecordSchema(
        "anchoring.model",
        AnchoringResult,
        "links",
        "breakpoints",
        "rearrangements",
        "map_breaks",
        "overlaps",
        "from_clone_map",
        "min_strand_log_odds",
        bridges="int[bridges,2] < hits",
        rejected_joins="int[refuted,4]",
    ),
    RecordSchema(
        "anchoring.rearrangement",
        Rearrangement,
        *("item", "edges", "inverted", "log_odds", "supporting", "opposing", "is_fault"),
    ),
    RecordSchema("anchoring.map_break", MapBreak, "group", "position", "items", "contig_bp"),
    RecordSchema(
        "anchoring.overlap",
        ContigOverlap,
        *("item", "start", "end", "other_item", "group", "is_confirmed"),
    ),
    RecordSchema(
        "anchoring.links",
        EvidenceLinks,
        "sources",
        "groups",
        "markers",
        "matches",
        "anchors",
        "chromosomes",
        lengths="int[items] < max_bases",
    ),
    RecordSchema(
        "anchoring.source",
        SourceMap,
        "name",
        "weight",
        "error",
        kind=create_identifier_codec("type of evidence", _SOURCE_TYPES),
    ),
    RecordSchema(
        "anchoring.source_groups",
        SourceGroups,
        source="int[groups] < sources",
        name="text[groups]",
        low="finite[groups]",
        high="finite[groups]",
    ),
    RecordSchema(
        "anchoring.marker_hits",
        MarkerHits,
        item="int[hits] < items",
        bp="finite[hits]",
        name="text[hits]",
        group="int[hits] < groups",
        cm="finite[hits]",
        weight="finite[hits]",
        chromosome="int[hits] < chromosomes",
        locus="finite[hits]",
        concordant="bool[hits]",
        locus_radius="finite[hits]",
    ),
    RecordSchema(
        "anchoring.matches",
        ContigMatches,
        item="int[matches] < items",
        group="int[matches] < groups",
        strand="int[matches]",
        strand_log_odds="float[matches]",
        log_odds="float[matches]",
        anchor_count="int[matches] < max_bases",
        left_divergence="float[matches]",
        right_divergence="float[matches]",
    ),
    RecordSchema(
        "anchoring.anchor_points", AnchorPoints, bp="finite[points]", map_position="finite[points]"
    ),
    RecordSchema(
        "anchoring.breakpoints",
        MisassemblyBreakpoints,
        item="int[breakpoints] < items",
        position="int[breakpoints]",
        low="int[breakpoints]",
        high="int[breakpoints]",
        log_odds="float[breakpoints]",
    ),
)
_RANGE_COLUMNS = ("first_base", "last_base")


def validate_dataset(dataset: Dataset) -> None:
    SCHEMA.validate_shapes(dataset, max_bases=MAX_BASES)
    if isinstance(dataset, AgpScaffolds):
        require_all(is_ascending(dataset.scaffold) and np.all(dataset.start < dataset.end), "end")
    if isinstance(dataset, ContigSequences):
        base_count = dataset.origins[-1]
        require_all(4 * len(dataset.packed) == base_count, "packed")
        for runs in (dataset.ambiguous_runs, dataset.soft_masked_runs):
            edges = runs[:, :2].ravel()
            require_all(is_ascending(edges) and are_indices(edges, base_count + 1), "runs")


def validate_map(map: Map, datasets: Sequence[Dataset]) -> None:
    model = map.get_model(AnchoringResult)
    links, breakpoints, item_count = model.links, model.breakpoints, len(map.items)
    SCHEMA.validate_shapes(
        model,
        items=item_count,
        sources=len(links.sources),
        chromosomes=len(links.chromosomes),
        max_bases=MAX_BASES,
    )
    _validate_links(links)
    _validate_discrepancies(model)
    require_all(_are_sorted_positions(links, breakpoints.item, breakpoints.position, 1), "model")
    require_all(are_indices(model.rejected_joins[:, ::2], item_count), "model")
    if not model.from_clone_map and isinstance(datasets[0], ContigSequences | ContigLengths):
        require_all(datasets[0].lengths == links.lengths, "lengths")
    _validate_ranges(map, links)


def _validate_links(links: EvidenceLinks) -> None:
    hits, matches = links.markers, links.matches
    scales = np.array([(source.weight, source.error) for source in links.sources])
    require_all(len(scales) and are_finite(scales), "sources")
    require_all((scales[:, 0] > 0) & (scales[:, 1] >= 0), "sources")
    require_all(_are_sorted_positions(links, hits.item, hits.bp), "marker hits")
    require_all(hits.weight > 0, "marker hits")
    require_all(is_ascending(matches.item) and (np.abs(matches.strand) == 1).all(), "matches")
    require_all(
        (matches.anchor_count > 0).all() and matches.anchor_count.sum() == len(links.anchors),
        "anchor points",
    )


def _validate_discrepancies(model: AnchoringResult) -> None:
    links = model.links
    positions = [(entry.item, bp) for entry in model.rearrangements for bp in entry.edges]
    positions += [(entry.item, bp) for entry in model.overlaps for bp in (entry.start, entry.end)]
    positions += [(entry.other_item, 0) for entry in model.overlaps]
    for map_break in model.map_breaks:
        require_all(0 < len(map_break.items) == len(map_break.contig_bp), "map_breaks")
        positions += zip(map_break.items, map_break.contig_bp, strict=True)
    for item, bp in positions:
        require_all(0 <= item < len(links.lengths) and 0 <= bp <= links.lengths[item], "model")
    groups = [entry.group for entry in model.map_breaks] + [entry.group for entry in model.overlaps]
    require_all(are_indices(np.array(groups, np.int64), len(links.groups)), "model")
    for entry in model.rearrangements:
        sources = np.array(entry.supporting + entry.opposing, np.int64)
        require_all(are_indices(sources, len(links.sources)), "rearrangements")
        require_all(len(entry.edges) == len(entry.inverted) + 1, "rearrangements")


def _are_sorted_positions(
    links: EvidenceLinks, item: IntArray, bp: NumericArray, min_bp: int = 0
) -> bool:
    """Return whether the positions lie within their contigs, ordered by contig and bp."""
    in_range = (min_bp <= bp) & (bp < links.lengths[item])
    return bool(in_range.all()) and is_ascending(links.origins[item] + bp)


def _validate_ranges(map: Map, links: EvidenceLinks) -> None:
    """Every base must lie in exactly one row."""
    placements = map.placements
    columns = [
        ArrayRule(name, placements.extra[name], "int[rows] < max_bases") for name in _RANGE_COLUMNS
    ]
    validate_arrays(columns, rows=len(placements), max_bases=MAX_BASES)
    active = placements.rank != DELETED_RANK
    item = placements.item[active]
    first, last = (column.array[active] for column in columns)
    require_all((first >= 1) & (first <= last) & (last <= links.lengths[item]), "last_base")
    starts, ends = (np.sort(links.origins[item] + bp) for bp in (first - 1, last))
    require_all(np.append(starts, links.origins[-1]) == np.append(0, ends), "first_base")
    require_all(placements.group[~active] == UNPLACED, "rank")


def get_schema() -> MethodSchema:
    return MethodSchema(SCHEMA, (AnchoringResult,), validate_dataset, validate_map)
