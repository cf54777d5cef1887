"""The `EvidenceKind` of AGP files. Each object is a physical map with exact positions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.maps.model import Map
from workbench.methods.anchoring.datasets import AgpScaffolds
from workbench.methods.anchoring.evidence.contig_sets import ContigSet
from workbench.methods.anchoring.evidence.interface import (
    EvidenceKind,
    EvidenceSource,
    LinkingContext,
    LinkingResult,
)
from workbench.methods.anchoring.evidence.matches import NO_DIVERGENCE
from workbench.methods.anchoring.evidence.notes import describe_matches
from workbench.methods.anchoring.model.links import (
    AGP,
    AnchorPoints,
    ContigMatches,
    EvidenceLinks,
    SourceGroups,
)
from workbench.methods.markers.datasets import find_name_indices

ADVICE = "Are its components named like the contigs?"
COMPONENT_LOG_ODDS = 4.0  # of a join or a strand that only the file supports
POSITION_ERROR_BP = 1.0


class AgpEvidenceKind(EvidenceKind):
    name = AGP
    group_noun = "scaffold"

    def find_map_source(
        self, map: Map, datasets: Sequence[Dataset], contigs: ContigSet
    ) -> EvidenceSource | None:
        return None

    def find_dataset_source(self, dataset: Dataset, contigs: ContigSet) -> EvidenceSource | None:
        if not isinstance(dataset, AgpScaffolds) or contigs.map:
            return None
        return EvidenceSource(dataset.name, self, dataset.summary(), (dataset,))

    def link_sources(
        self, sources: Sequence[EvidenceSource], context: LinkingContext
    ) -> LinkingResult:
        links, notes = [], []
        for source in sources:
            (data,) = source.datasets
            assert isinstance(data, AgpScaffolds)
            item = _find_items(data, context.contigs)
            links.append(_link_components(source, data, item, context.contigs))
            notes.append(describe_matches(links[-1], ADVICE))
            if len(unknown := data.contig[item < 0]):
                notes.append(
                    f"{len(unknown):,} components of {source.name} are not among the contigs, such "
                    f"as {unknown[0]}."
                )
        return LinkingResult(links, notes)


def _find_items(data: AgpScaffolds, contigs: ContigSet) -> IntArray:
    """Return the contig of each component, or -1. PretextView rounds ends up, but not starts."""
    item = find_name_indices(data.contig, contigs.names)
    overhang = data.end - contigs.lengths[item]
    if len(rows := np.flatnonzero((item >= 0) & (2 * overhang > data.end - data.start))):
        raise WorkbenchError(
            f"{data.name} does not belong to the contigs of {contigs.name}: it uses base "
            f"{data.end[rows[0]]:,} of {data.contig[rows[0]]}, which has "
            f"{contigs.lengths[item[rows[0]]]:,}."
        )
    return item


def _link_components(
    source: EvidenceSource, data: AgpScaffolds, item: IntArray, contigs: ContigSet
) -> EvidenceLinks:
    """Return one match for each component, with an anchor point at either end."""
    end = np.where(item >= 0, np.minimum(data.end, contigs.lengths[item]), data.end)
    lengths, strand = end - data.start, np.where(data.strand < 0, -1, 1)
    steps = lengths + data.gap_bp
    scaffold_lengths = np.bincount(data.scaffold, steps, len(data)).astype(float)
    map_end = np.cumsum(steps) - (np.cumsum(scaffold_lengths) - scaffold_lengths)[data.scaffold]
    map_ranges = np.column_stack([map_end - lengths, map_end])
    map_ranges[strand < 0] = map_ranges[strand < 0, ::-1]
    count = len(item)
    matches = ContigMatches(
        item,
        data.scaffold.astype(np.int64),
        strand,
        COMPONENT_LOG_ODDS * (data.strand != 0),
        np.full(count, COMPONENT_LOG_ODDS),
        np.full(count, 2),
        *np.full((2, count), NO_DIVERGENCE),
    )
    anchors = AnchorPoints(np.column_stack([data.start, end]).ravel() * 1.0, map_ranges.ravel())
    groups = SourceGroups(
        np.zeros(len(data), np.int64), data.names, np.zeros(len(data)), scaffold_lengths
    )
    source_map = replace(source.to_source_map(), error=POSITION_ERROR_BP)
    links = EvidenceLinks(contigs.lengths, (source_map,), groups, matches=matches, anchors=anchors)
    return EvidenceLinks(contigs.lengths).merge_links(
        links.select_matches(np.flatnonzero(item >= 0))
    )
