"""Contigs that a physical map puts on top of each other, and their confirmation by sequence."""

from collections.abc import Iterable, Iterator

import numpy as np

from workbench.core.array_types import BoolArray, IntArray
from workbench.methods.anchoring.datasets import ContigSequences
from workbench.methods.anchoring.model.discrepancies import ContigOverlap
from workbench.methods.anchoring.model.links import EvidenceLinks, MatchSpans, ScaffoldLayout
from workbench.methods.anchoring.model.statistics import iter_groups
from workbench.sequences.fasta import reverse_complement

MIN_OVERLAP_BP = 1000  # a shorter overlap is not looked for in the sequence
MIN_UNCONFIRMED_BP = 10_000  # or three map errors; less may be an error of sizing
MIN_CONTRADICTED_BP = 150_000  # a shorter overlap whose sequences differ is a misaligned end
MAX_OVERHANG_BP = 100_000  # of a contig beyond its match; a longer one is of unknown origin
MIN_REDUNDANT_FRACTION = 0.5  # of a contig in overlaps, for it to be left unplaced
PROBE_BP, PROBE_COUNT = 24, 40  # exact words of an overlap that are looked up in the other contig
MIN_FOUND_FRACTION = 0.5  # of the probes; reached at about 97% identity
END_PROBE_SPAN_BP = 1000  # the probes that locate the end of the other contig lie within this


def find_overlaps(
    links: EvidenceLinks, parts: ScaffoldLayout, sequences: ContigSequences | None
) -> tuple[ContigOverlap, ...]:
    """Return the overlaps between `parts`, each on the shorter one and by its best map."""
    spans = links.find_spans(parts)
    spans = _extend_to_ends(links, parts, spans.select_rows(~links.is_agp_object[spans.group]))
    overlaps: dict[tuple[int, int], ContigOverlap] = {}
    for first, second in _iter_overlapping_spans(links, parts, spans):
        rows = spans.row[[first, second]]
        if (key := (rows.min(), rows.max())) not in overlaps and (
            overlap := _measure_overlap(
                links, parts, spans.select_rows(np.array([first, second])), sequences
            )
        ):
            overlaps[key] = overlap
    return tuple(sorted(overlaps.values(), key=lambda overlap: (overlap.item, overlap.start)))


def _extend_to_ends(links: EvidenceLinks, parts: ScaffoldLayout, spans: MatchSpans) -> MatchSpans:
    start, end = parts.start[spans.row], parts.end[spans.row]
    first = np.where(spans.first - start < MAX_OVERHANG_BP, start, spans.first)
    last = np.where(end - spans.last < MAX_OVERHANG_BP, end, spans.last)
    map_first, map_last = (links.to_map_position(spans.match, bp) for bp in (first, last))
    return spans.replace(first=first, last=last, map_first=map_first, map_last=map_last)


def _iter_overlapping_spans(
    links: EvidenceLinks, parts: ScaffoldLayout, spans: MatchSpans
) -> Iterator[tuple[int, int]]:
    """Yield pairs of spans of different contigs, that of the shorter part first."""
    low, high = np.sort([spans.map_first, spans.map_last], axis=0)
    for _, rows in sorted(iter_groups(spans.group), key=lambda entry: links.precedence[entry[0]]):
        rows = rows[np.argsort(low[rows])]
        stops = low[rows].searchsorted(high[rows] - MIN_OVERLAP_BP)
        for rank in np.flatnonzero(stops > np.arange(len(rows)) + 1).tolist():
            for other in rows[rank + 1 : stops[rank]].tolist():
                pair = sorted([rows[rank], other], key=lambda span: parts.lengths[spans.row[span]])
                if np.ptp(parts.item[spans.row[pair]]):
                    yield pair[0], pair[1]


def _measure_overlap(
    links: EvidenceLinks, parts: ScaffoldLayout, pair: MatchSpans, sequences: ContigSequences | None
) -> ContigOverlap | None:
    low, high = np.sort([pair.map_first, pair.map_last], axis=0)
    shared = np.array([[low.max()], [high.min()]])
    fractions = np.sort((shared - pair.map_first) / (pair.map_last - pair.map_first), axis=0)
    ranges = (pair.first + fractions * (pair.last - pair.first)).round().astype(np.int64).T
    (item, other_item), group = parts.item[pair.row].tolist(), int(pair.group[0])
    tolerance = int(max(3 * links.errors[group], MIN_UNCONFIRMED_BP))
    if sequences:
        is_reversed = pair.strand[0] != pair.strand[1]
        exact = _confirm_overlap(sequences, (item, other_item), ranges, is_reversed, tolerance)
        if exact:
            return ContigOverlap(item, *exact, other_item, group, True)
    start, end = ranges[0].tolist()
    min_length = MIN_CONTRADICTED_BP if sequences else tolerance
    return (
        ContigOverlap(item, start, end, other_item, group, False)
        if end - start > min_length
        else None
    )


def _confirm_overlap(
    sequences: ContigSequences,
    items: tuple[int, int],
    ranges: IntArray,
    is_reversed: bool,
    tolerance: int,
) -> tuple[int, int] | None:
    """Return the range of the first contig that the second has too; None if they differ there.

    `ranges` has the approximate start and end in each contig.
    """
    bounds = (ranges + np.array([-tolerance, tolerance])).clip(
        0, sequences.lengths[list(items), None]
    )
    bases, other_bases = (sequences.get_bases(item, *bounds[n]) for n, item in enumerate(items))
    text = bases.tobytes().upper()
    other = (reverse_complement(other_bases) if is_reversed else other_bases).tobytes().upper()
    # The overlap begins where one of the two excerpts does, and ends likewise.
    start = _locate_start(text, other)
    end_offset = _locate_start(text[::-1], other[::-1])
    if start is None or end_offset is None or len(text) - end_offset - start < MIN_OVERLAP_BP:
        return None
    end = len(text) - end_offset
    if np.mean(_find_probes(text[start:end], other) >= 0) < MIN_FOUND_FRACTION:
        return None
    return int(bounds[0, 0] + start), int(bounds[0, 0] + end)


def _locate_start(text: bytes, other: bytes) -> int | None:
    """Return the index in `text` of the start of `other`; 0 if `text` starts within `other`."""
    for query, target in ((text, other), (other, text)):
        offsets = _find_probes(query[:END_PROBE_SPAN_BP], target)
        if np.mean(offsets >= 0) >= MIN_FOUND_FRACTION:
            return 0 if query is text else int(np.median(offsets[offsets >= 0]))
    return None


def _find_probes(query: bytes, target: bytes) -> IntArray:
    """Return the index in `target` that each probe implies for the start of `query`, or -1."""
    starts = np.linspace(0, max(len(query) - PROBE_BP, 0), PROBE_COUNT).astype(np.int64)
    probes = [query[start : start + PROBE_BP] for start in starts.tolist()]
    found = np.array([-1 if b"N" in probe else target.find(probe) for probe in probes])
    return np.where(found >= 0, (found - starts).clip(0), -1)


def find_redundant_rows(layout: ScaffoldLayout, overlaps: Iterable[ContigOverlap]) -> BoolArray:
    """Return a mask of the rows that longer contigs nearly cover. `overlaps` are sorted."""
    covered, covered_end = np.zeros(len(layout)), layout.start.copy()
    for overlap in overlaps:
        rows = slice(*layout.item.searchsorted([overlap.item, overlap.item + 1]))
        end = np.minimum(layout.end[rows], overlap.end)
        covered[rows] += (end - np.maximum(covered_end[rows], overlap.start)).clip(0)
        covered_end[rows] = np.maximum(covered_end[rows], end)
    return covered >= MIN_REDUNDANT_FRACTION * layout.lengths
