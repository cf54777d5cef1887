"""Scoring of the ends of optical matches: whether contig and map diverge there."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray
from workbench.methods.anchoring.evidence.matches import NO_DIVERGENCE, ContigMatch
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel

MAX_REDUNDANT_FRACTION = 0.5  # of a match's map range that better matches may cover
MAX_UNMATCHED_END_SITES = 2  # at the end of a map that a contig runs off
LOOK_AHEAD_BP = 200_000  # past a match's end, within which unmatched sites count
SAME_SITE_BP = 1000  # a site this close to the last anchor point is that point
TOLERATED_UNMATCHED_SITES = 6.5  # an indel near an end leaves a few
MAX_DIVERGENCE = 2.0  # log odds; caps the evidence of unmatched sites alone
MIN_UNCOVERED_FRACTION = 0.05  # of the maps; bounds the log prior
MIN_CONFIDENT_PAIRS = 6  # chance can supply fewer matched sites
MIN_CONFLICT_LOG_ODDS = 4.0  # a weaker match casts no doubt on its contig
COLLISION_BP, COLLISION_LOG_ODDS = 4000, 5.0  # for an unmatched end where another contig matches


class MatchOverhang(NamedTuple):
    """Distances from a match's end to the remaining sites and ends of the contig and the map."""

    contig_sites: FloatArray
    map_sites: FloatArray
    contig_bp: float
    map_bp: float


class DigestMapPair(NamedTuple):
    """Contig digests and consensus maps, both at the scale of the sequence."""

    digests: SiteMaps
    maps: SiteMaps
    noise: OpticalNoiseModel

    def get_overhang(self, match: ContigMatch, side: int) -> MatchOverhang:
        end, direction = (-1 if side > 0 else 0), side * match.strand
        bp, map_position = match.bp[end], match.map_position[end]
        contig_sites = side * (self.digests.get_sites(match.item) - bp)
        map_sites = direction * (self.maps.get_sites(match.group) - map_position)
        return MatchOverhang(
            contig_sites[contig_sites > SAME_SITE_BP],
            map_sites[map_sites > SAME_SITE_BP],
            self.digests.lengths[match.item] - bp if side > 0 else bp,
            self.maps.lengths[match.group] - map_position if direction > 0 else map_position,
        )

    def is_map_bridge(self, first: ContigMatch, second: ContigMatch) -> bool:
        """Return whether the contig runs off the end of one map and into another."""
        advances = first.bp[-1] < second.bp[-1] or first.bp[0] < second.bp[0]
        ends = self.get_overhang(first, 1), self.get_overhang(second, -1)
        return bool(advances) and all(len(end.map_sites) <= MAX_UNMATCHED_END_SITES for end in ends)

    def score_ends(self, match: ContigMatch) -> ContigMatch:
        return match._replace(
            left_divergence=self._score_divergence(match, -1),
            right_divergence=self._score_divergence(match, 1),
        )

    def _score_divergence(self, match: ContigMatch, side: int) -> float:
        """Score the sites left unmatched while contig and map both continue; N runs have none."""
        overhang = self.get_overhang(match, side)
        limit = min(overhang.contig_bp, overhang.map_bp, LOOK_AHEAD_BP)
        contig_count, map_count = (int((sites < limit).sum()) for sites in overhang[:2])
        unmatched = min(contig_count, 2 * map_count + 2) + min(map_count, 2 * contig_count + 2)
        return (
            min(unmatched - TOLERATED_UNMATCHED_SITES, MAX_DIVERGENCE)
            if unmatched
            else NO_DIVERGENCE
        )

    def get_covered_range(self, match: ContigMatch) -> tuple[float, float]:
        """Return the match's range on the map, including contig ends that have no sites."""
        left = (
            match.extrapolate_position(0)
            if len(self.get_overhang(match, -1).contig_sites) < 2
            else match.map_position[0]
        )
        length = self.digests.lengths[match.item]
        right = (
            match.extrapolate_position(length)
            if len(self.get_overhang(match, 1).contig_sites) < 2
            else match.map_position[-1]
        )
        return min(left, right), max(left, right)

    def score_collisions(
        self, matches: list[ContigMatch], map_mask: BoolArray
    ) -> list[ContigMatch]:
        """Raise the divergence of an unmatched end where another contig matches; else lower it.

        `map_mask` selects the maps that `matches` could lie on.
        """
        covered_fraction = (
            sum(np.ptp(self.get_covered_range(match)) for match in matches)
            / self.maps.lengths[map_mask].sum()
        )
        log_uncovered = float(np.log(max(1 - covered_fraction, MIN_UNCOVERED_FRACTION)))
        matches = sorted(
            matches, key=lambda match: (match.group, match.map_position[0] + match.map_position[-1])
        )
        rescored = []
        for rank, match in enumerate(matches):
            log_odds = [match.left_divergence, match.right_divergence]
            for end, side in enumerate((-1, 1)):
                direction = side * match.strand
                neighbour = matches[(rank + direction) % len(matches)]
                gap = (direction * (neighbour.map_position - match.map_position[-end])).min()
                is_adjacent = (
                    neighbour.group == match.group
                    and neighbour is not match
                    and gap > -COLLISION_BP
                )
                if is_adjacent and self.get_overhang(match, side).contig_bp > gap + COLLISION_BP:
                    log_odds[end] = min(log_odds[end] + COLLISION_LOG_ODDS, MAX_DIVERGENCE + 1)
                else:
                    log_odds[end] += log_uncovered
            before, after = (
                min(value, match.log_odds - MIN_CONFLICT_LOG_ODDS) for value in log_odds
            )
            rescored.append(match._replace(left_divergence=before, right_divergence=after))
        return rescored


def to_matches(alignments: Alignments, queries: SiteMaps, targets: SiteMaps) -> list[ContigMatch]:
    """Convert alignments to matches, using the score for both log odds."""
    if not len(alignments):
        return []
    bounds = alignments.offsets[1:-1]
    positions = alignments.compute_pair_positions(queries, targets)
    bp, map_position = (np.split(column, bounds) for column in positions)
    outliers = np.split(alignments.pairs.outlier, bounds)
    fields = (
        column.tolist()
        for column in (alignments.query, alignments.target, alignments.strand, alignments.score)
    )
    matches = []
    for n, (item, group, strand, score) in enumerate(zip(*fields, strict=True)):
        core = _find_core_range(outliers[n])
        matches.append(
            ContigMatch(
                item,
                group,
                strand,
                score,
                score,
                bp[n][core][::strand],
                map_position[n][core][::strand],
            )
        )
    return matches


def _find_core_range(outliers: BoolArray) -> slice:
    """Return the pairs without those ends, beyond an indel, that chance could supply."""
    if not outliers.any():
        return slice(None)
    edges = np.concatenate([[0], np.flatnonzero(outliers), [len(outliers)]])
    sizes = np.diff(edges)
    confident = np.flatnonzero(sizes >= min(MIN_CONFIDENT_PAIRS, sizes.max()))
    return slice(edges[confident[0]], edges[confident[-1] + 1])


def split_redundant_matches(
    matches: list[ContigMatch],
) -> tuple[list[ContigMatch], list[ContigMatch]]:
    """Return the best contigs on each range of a map, and the others: copies or alleles."""
    kept: list[ContigMatch] = []
    redundant: list[ContigMatch] = []
    for _, group_matches in groupby(
        sorted(matches, key=lambda match: (match.group, -match.log_odds)), lambda match: match.group
    ):
        group = list(group_matches)
        low, high = np.sort([match.map_position[[0, -1]] for match in group]).T
        items, is_kept = np.array([match.item for match in group]), np.zeros(len(group), bool)
        for n, match in enumerate(group):
            shared = (np.minimum(high, high[n]) - np.maximum(low, low[n])).clip(0)
            is_kept[n] = shared @ (is_kept & (items != match.item)) <= MAX_REDUNDANT_FRACTION * (
                high[n] - low[n]
            )
            (kept if is_kept[n] else redundant).append(match)
    return kept, redundant
