"""Consensus maps of the same locus, as a diploid assembly has them, sorted into haplotypes."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.anchoring.evidence.matches import ContigMatch

MIN_SHARED_BP = 150_000  # about a molecule; an assembler collapses or spans shorter repeats
MIN_SHARED_FRACTION = 0.5  # of the matched length where two maps would overlap


class MapRedundancy(NamedTuple):
    haplotype: IntArray  # of each map; no two maps of one haplotype share a locus
    pairs: set[frozenset[int]]  # the maps that do

    def are_alleles(self, first: ContigMatch, second: ContigMatch) -> bool:
        return frozenset((first.group, second.group)) in self.pairs


def find_redundant_maps(pieces: Iterable[list[ContigMatch]], lengths: FloatArray) -> MapRedundancy:
    """Find the maps that the same contigs match along their whole overlap, unlike a repeat.

    Each of `pieces` has the confident matches of one contig range.
    """
    shared: dict[tuple[int, int], list[tuple[float, int, float, float]]] = defaultdict(list)
    ranges = defaultdict(list)
    for candidates in pieces:
        for match in candidates:
            ranges[match.group].append(sorted(match.map_position[[0, -1]]))
        for first, second in combinations(sorted(candidates, key=lambda match: match.group), 2):
            low, high = max(first.bp[0], second.bp[0]), min(first.bp[-1], second.bp[-1])
            if first.group != second.group and low < high:
                positions = (
                    np.interp(low, match.bp, match.map_position) for match in (first, second)
                )
                shared[first.group, second.group].append(
                    (high - low, first.strand * second.strand, next(positions), next(positions))
                )
    pairs = set()
    for (group, other_group), entries in shared.items():
        _, direction, position, other_position = max(entries)
        ends = position + direction * (np.array([0, lengths[other_group]]) - other_position)
        matched_bp = np.ptp(np.clip(ranges[group], ends.min(), ends.max()), axis=1).sum()
        if sum(entry[0] for entry in entries) >= max(
            MIN_SHARED_FRACTION * matched_bp, MIN_SHARED_BP
        ):
            pairs.add(frozenset((group, other_group)))
    return MapRedundancy(_assign_haplotypes(pairs, lengths), pairs)


def _assign_haplotypes(pairs: set[frozenset[int]], lengths: FloatArray) -> IntArray:
    """Give each map, longest first, the lowest haplotype that none of its alleles has."""
    alleles = defaultdict(list)
    for first, second in pairs:
        alleles[first].append(second)
        alleles[second].append(first)
    haplotype = np.full(len(lengths), -1)
    for group in np.argsort(-lengths, kind="stable").tolist():
        haplotype[group] = min(set(range(len(alleles[group]) + 1)) - set(haplotype[alleles[group]]))
    return haplotype


def remove_other_alleles(matches: list[ContigMatch], haplotype: IntArray) -> list[ContigMatch]:
    """Remove each match that diverges where another haplotype's map goes on matching the contig."""
    by_item = defaultdict(list)
    for match in matches:
        by_item[match.item].append(match)

    def is_other_allele(match: ContigMatch) -> bool:
        return any(
            haplotype[other.group] != haplotype[match.group]
            and other.log_odds > match.log_odds
            and (
                (match.left_divergence > 0 and other.bp[0] < match.bp[0] < other.bp[-1])
                or (match.right_divergence > 0 and other.bp[0] < match.bp[-1] < other.bp[-1])
            )
            for other in by_item[match.item]
        )

    return [match for match in matches if not is_other_allele(match)]
