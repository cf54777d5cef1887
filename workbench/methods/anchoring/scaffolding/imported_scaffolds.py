"""What scaffolds keep from an AGP file besides its joins: its cuts, names and directions."""

import numpy as np

from workbench.core.array_types import BoolArray, TextArray
from workbench.methods.anchoring.model.links import EvidenceLinks, MatchSpans, ScaffoldLayout
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.scaffolding.cuts import CandidateCut


def add_component_cuts(cuts: list[CandidateCut], links: EvidenceLinks) -> list[CandidateCut]:
    """Return `cuts` with the ends of the components of AGP files that lie within a contig."""
    mask = links.is_agp_object[links.matches.group]
    item = np.tile(links.matches.item[mask], 2)
    bp = np.concatenate([bounds[mask] for bounds in links.match_bounds]).astype(np.int64)
    inside = (bp > 0) & (bp < links.lengths[item])
    positions = set(zip(item[inside].tolist(), bp[inside].tolist(), strict=True))
    return cuts + [
        CandidateCut(contig, position, position, position, np.inf, manual=True)
        for contig, position in sorted(positions - {(cut.item, cut.position) for cut in cuts})
    ]


def _find_agp_spans(links: EvidenceLinks, layout: ScaffoldLayout) -> MatchSpans:
    spans = links.find_spans(layout)
    return spans.select_rows(links.is_agp_object[spans.group])


def find_named_singletons(
    links: EvidenceLinks, layout: ScaffoldLayout, names: TextArray
) -> BoolArray:
    """Return a mask of the rows that an AGP file makes an object of another name than their own."""
    spans = _find_agp_spans(links, layout)
    is_only_component = np.bincount(links.matches.group)[spans.group] == 1
    contig_names, object_names = names[layout.item[spans.row]], links.groups.name[spans.group]
    is_renamed = np.strings.replace(object_names, layouts.UNPLACED_PREFIX, "", 1) != contig_names
    return np.isin(np.arange(len(layout)), spans.row[is_only_component & is_renamed])


def find_object_name(links: EvidenceLinks, layout: ScaffoldLayout) -> str:
    """Return the name of the AGP object that holds most of `layout`, or ""."""
    spans = _find_agp_spans(links, layout)
    if not len(spans):
        return ""
    return str(links.groups.name[np.bincount(spans.group, spans.last - spans.first).argmax()])


def choose_direction(links: EvidenceLinks, layout: ScaffoldLayout) -> int:
    """Return the direction of a block without markers: its AGP object's, else mostly forward."""
    spans = _find_agp_spans(links, layout)
    if len(spans):
        return (
            -1 if (spans.last - spans.first) @ (spans.strand * layout.strand[spans.row]) < 0 else 1
        )
    return -1 if layout.lengths @ layout.strand < 0 else 1
