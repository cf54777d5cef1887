"""Greedy joining of contigs end to end, in decreasing confidence."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from workbench.core.array_types import BoolArray
from workbench.methods.clone_assembly.joining.ends import EndOverlaps
from workbench.methods.clone_assembly.model.contig import Contig

SHORT_CONTIG_LENGTH = 2.2  # clone lengths; soon contained, so it joins at one end per round
AMBIGUITY_MARGIN = 7.0  # natural log ratio; a runner-up this close makes an end ambiguous

EndPartners = dict[int, tuple[int, float]]  # end -> the end that it joins, and their overlap


def join_contigs(
    contigs: Sequence[Contig], end_overlaps: EndOverlaps, typical_length: float
) -> tuple[list[Contig], list[Contig]]:
    """Return the unchanged contigs and the merged ones. `end_overlaps` is sorted best first."""
    short = find_short_contigs(contigs, typical_length)
    return chain_contigs(
        contigs,
        select_joins(end_overlaps.select_rows(~find_ambiguous_joins(end_overlaps, short)), short),
    )


def find_short_contigs(contigs: Sequence[Contig], typical_length: float) -> BoolArray:
    return np.array(
        [contig.right - contig.left < SHORT_CONTIG_LENGTH * typical_length for contig in contigs],
        bool,
    )


def find_allowed_joins(
    end_overlaps: EndOverlaps, ends: Sequence[Contig], forbidden_pairs: frozenset[tuple[int, int]]
) -> BoolArray:
    """Return a mask of the end overlaps that bring no forbidden pair of clones together."""
    constrained = {item for item, _ in forbidden_pairs}
    constrained_by_end = [constrained.intersection(end.items.tolist()) for end in ends]
    pairs = zip(end_overlaps.first.tolist(), end_overlaps.second.tolist(), strict=True)
    return np.array(
        [
            forbidden_pairs.isdisjoint(product(constrained_by_end[a], constrained_by_end[b]))
            for a, b in pairs
        ],
        bool,
    )


def find_ambiguous_joins(end_overlaps: EndOverlaps, short: BoolArray) -> BoolArray:
    """Return a mask of the overlaps at ends that two long contigs fit about equally well."""
    long = end_overlaps.select_rows(
        ~short[end_overlaps.first // 2] & ~short[end_overlaps.second // 2]
    )
    ends, scores = np.append(long.first, long.second), np.tile(long.log_ratio, 2)
    order = np.lexsort((-scores, ends))
    ends, scores = ends[order], scores[order]
    is_best = np.diff(ends, prepend=-1) != 0
    ambiguous_ends = ends[:-1][is_best[:-1] & ~is_best[1:] & (-np.diff(scores) < AMBIGUITY_MARGIN)]
    return np.isin(end_overlaps.first, ambiguous_ends) | np.isin(
        end_overlaps.second, ambiguous_ends
    )


def select_joins(end_overlaps: EndOverlaps, short: BoolArray) -> EndOverlaps:
    """Greedily select the overlaps whose ends are both free and that close no cycle."""
    used: set[int] = set()
    far_end = list(np.arange(2 * len(short)) ^ 1)  # the opposite end of each end's chain
    kept = np.zeros(len(end_overlaps.first), bool)

    def is_taken(end: int) -> bool:
        return end in used or (short[end // 2] and end ^ 1 in used)

    pairs = zip(end_overlaps.first.tolist(), end_overlaps.second.tolist(), strict=True)
    for index, (first, second) in enumerate(pairs):
        if not (is_taken(first) or is_taken(second) or far_end[first] == second):
            kept[index] = True
            used.update((first, second))
            left, right = far_end[first], far_end[second]
            far_end[left], far_end[right] = right, left
    return end_overlaps.select_rows(kept)


def chain_contigs(
    contigs: Sequence[Contig], joins: EndOverlaps
) -> tuple[list[Contig], list[Contig]]:
    """Return the contigs that no join touches, and the chains that the others form."""
    partners: EndPartners = {}
    columns = joins.first.tolist(), joins.second.tolist(), joins.overlap.tolist()
    for first, second, overlap in zip(*columns, strict=True):
        partners[first], partners[second] = (second, overlap), (first, overlap)
    unchanged, merged = [], []
    used: set[int] = set()
    for contig_index, contig in enumerate(contigs):
        free_ends = [end for end in (2 * contig_index, 2 * contig_index + 1) if end not in partners]
        if len(free_ends) == 2:
            unchanged.append(contig)
        elif free_ends and contig_index not in used:
            chain = dict(_iter_chain(contigs, partners, free_ends[0]))
            used.update(chain)
            merged.append(Contig.from_parts(list(chain.values())))
    return unchanged, merged


def _iter_chain(
    contigs: Sequence[Contig], partners: EndPartners, end: int
) -> Iterator[tuple[int, Contig]]:
    """Yield the contigs of the chain that starts at the free `end`, oriented and positioned."""
    position = 0.0
    while True:
        contig = contigs[end // 2].flip_orientation() if end % 2 else contigs[end // 2]
        contig = contig.shift_by(position - contig.left)
        yield end // 2, contig
        if end ^ 1 not in partners:
            return
        end, overlap = partners[end ^ 1]
        position = contig.right - overlap
