"""Text descriptions of the evidence for a contig segment."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from workbench.methods.anchoring.evidence.registry import EVIDENCE_KINDS
from workbench.methods.anchoring.model.discrepancies import Rearrangement
from workbench.methods.anchoring.model.links import (
    EvidenceLinks,
    MarkerHits,
    MatchSpans,
    ScaffoldLayout,
)
from workbench.methods.anchoring.model.statistics import find_group_argmax, iter_groups

NO_LINK_TEXT = "no link to any map"


def format_length(bp: float) -> str:
    return f"{bp / 1e6:,.2f} Mb" if abs(bp) >= 1e6 else f"{bp / 1000:,.{int(abs(bp) < 1e4)}f} kb"


def format_group_name(links: EvidenceLinks, group: int) -> str:
    """Return the group's name, with a noun before a bare number."""
    name = links.groups.name[group]
    noun = EVIDENCE_KINDS[links.get_source(group).kind].group_noun
    return f"{noun} {name}" if name[:1].isdecimal() else name


def format_group_title(links: EvidenceLinks, group: int) -> str:
    return f"{format_group_name(links, group)} of {links.get_source(group).name}"


def format_map_position(links: EvidenceLinks, group: int, position: float) -> str:
    return f"{position:.1f} cM" if links.get_source(group).is_genetic else format_length(position)


def describe_markers(links: EvidenceLinks, markers: MarkerHits) -> list[str]:
    """Describe, for each map, the group that has most of `markers`."""
    phrases = []
    for _, indices in iter_groups(links.groups.source[markers.group]):
        group = int(np.bincount(markers.group[indices]).argmax())
        cm = markers.cm[indices][markers.group[indices] == group]
        phrases.append(f"{format_group_title(links, group)} at {np.median(cm):.0f} cM")
    return phrases


def describe_spans(links: EvidenceLinks, spans: MatchSpans) -> list[str]:
    middles = (spans.map_first + spans.map_last) / 2
    return [
        f"{format_group_title(links, group)} at {format_length(position)}"
        for group, position in zip(spans.group, middles, strict=True)
    ]


def list_segment_locations(links: EvidenceLinks, item: int, start: int, end: int) -> list[str]:
    """Return one phrase for each map that has the segment, genetic maps first."""
    segment = ScaffoldLayout.from_ranges(np.array([item]), np.array([start]), np.array([end]))
    spans = links.find_spans(segment)
    longest = spans.select_rows(
        find_group_argmax(links.precedence[spans.group], spans.last - spans.first)
    )
    return describe_markers(links, links.locate_markers(segment).markers) + describe_spans(
        links, longest
    )


def describe_segment(links: EvidenceLinks, item: int, start: int, end: int) -> str:
    return "; ".join(list_segment_locations(links, item, start, end)) or NO_LINK_TEXT


def format_source_names(links: EvidenceLinks, sources: Iterable[int]) -> str:
    return ", ".join(links.sources[index].name for index in sources)


def describe_rearrangement(entry: Rearrangement) -> str:
    """Return a noun phrase, as in "an inversion of bases 1 to 500"."""
    ranges = [f"bases {start + 1:,} to {end:,}" for start, end in pairwise(entry.edges)]
    if not ranges:
        return f"a jump to another locus after base {entry.edges[0]:,}"
    if len(ranges) == 1:
        return f"an inversion of {ranges[0]}"
    moved = int(np.diff(entry.edges).argmin())
    target = f"before base {entry.edges[0] + 1:,}" if moved else f"after base {entry.edges[2]:,}"
    strands = ", with one side inverted" * any(entry.inverted)
    return f"a misplaced block: {ranges[moved]} belong {target}{strands}"
