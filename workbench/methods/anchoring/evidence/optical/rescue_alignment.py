"""Second-pass alignment of the unmatched parts of the contigs to the unmatched parts of the maps.

Far less can match by chance there: a contig must fit the gap, and if it has markers, the gap must
lie near them. So contigs with only three or four sites can be placed.
"""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.anchoring.evidence.matches import ContigMatch
from workbench.methods.anchoring.evidence.optical.match_ends import (
    DigestMapPair,
    split_redundant_matches,
    to_matches,
)
from workbench.methods.anchoring.model.links import EvidenceLinks
from workbench.methods.optical.aligner.aligner import Aligner, AlignerOptions
from workbench.methods.optical.datasets import SiteMaps

SEARCH = AlignerOptions(anchor_count=24, min_score=1.0, weak_anchor_ratio=0)
MIN_SITES = 3  # fewer give at most one interval to compare
MIN_LOG_ODDS = 2.0  # posterior, for a match to be accepted
MIN_SCORE, MAX_SCORE_DEFICIT = 3.0, 9.0  # log odds; no prior makes up for a worse alignment
MAX_OVERLAP_BP = 4000  # by which a contig may appear to overlap its neighbour
OVERLAP_LOG_PRIOR = -3.0  # of a larger overlap, as a chimera would have
MISPLACED_MARKER_RATE = 0.02  # probability that a contig's marker maps far from it
# summed: cM, map SDs and marker spacings to a nearby gap
NEAR_CM, NEAR_SD, NEAR_SPACINGS = 0.5, 4.0, 3.0
CHROMOSOME_STRIDE_CM = 1e5  # separates the chromosomes on one axis


class UnmatchedRegions(NamedTuple):
    maps: SiteMaps
    owner: IntArray
    start: FloatArray
    open_ends: BoolArray  # [region, side]: it reaches its owner's end


def align_into_gaps(
    pair: DigestMapPair,
    matches: list[ContigMatch],
    map_mask: BoolArray,
    genetic: EvidenceLinks,
    job: Job,
) -> list[ContigMatch]:
    """Return new matches to the maps that `map_mask` selects."""
    queries = find_unmatched_regions(
        pair.digests, [(match.item, match.bp[0], match.bp[-1]) for match in matches]
    )
    gaps = find_map_gaps(pair, matches, map_mask)
    if not len(queries.maps) or not len(gaps.maps) or not matches:
        return []
    aligner = Aligner(gaps.maps, pair.noise, SEARCH)
    alignments = aligner.align_queries(queries.maps, job, "Fitting short contigs into the gaps")
    best_score = alignments.get_best_scores(len(queries.maps))[alignments.query]
    alignments = alignments.select_rows(
        (best_score >= MIN_SCORE)
        & (alignments.score >= np.maximum(best_score - MAX_SCORE_DEFICIT, 1))
    )
    prior, accepted = GapPrior(pair, matches, genetic, queries, gaps), []
    for query, query_matches in groupby(
        to_matches(alignments, queries.maps, gaps.maps), lambda match: match.item
    ):
        candidates = list(query_matches)
        priors, log_absent = prior.compute_log_priors(query, candidates)
        priors += [
            0 if _is_within_gap(match, queries, gaps) else OVERLAP_LOG_PRIOR for match in candidates
        ]
        best = _select_best_match(candidates, priors, log_absent)
        if best.log_odds < MIN_LOG_ODDS or len(best.bp) < MIN_SITES:
            continue
        moved = best._replace(
            item=queries.owner[query],
            group=gaps.owner[best.group],
            bp=best.bp + queries.start[query],
            map_position=best.map_position + gaps.start[best.group],
        )
        accepted.append(pair.score_ends(moved))
    return split_redundant_matches(accepted)[0]


def find_map_gaps(
    pair: DigestMapPair, matches: list[ContigMatch], map_mask: BoolArray, min_sites: int = MIN_SITES
) -> UnmatchedRegions:
    covered = [(match.group, *pair.get_covered_range(match)) for match in matches]
    excluded = [
        (group, 0, pair.maps.lengths[group]) for group in np.flatnonzero(~map_mask).tolist()
    ]
    return find_unmatched_regions(pair.maps, covered + excluded, min_sites)


def _is_within_gap(match: ContigMatch, queries: UnmatchedRegions, gaps: UnmatchedRegions) -> bool:
    """Return whether the match fits its gap. Only a contig's own ends are extrapolated."""
    (starts, ends), (low_end, high_end) = queries.open_ends[match.item], gaps.open_ends[match.group]
    first = match.extrapolate_position(0) if starts else match.map_position[0]
    last = (
        match.extrapolate_position(queries.maps.lengths[match.item])
        if ends
        else match.map_position[-1]
    )
    return bool(low_end or min(first, last) >= -MAX_OVERLAP_BP) and bool(
        high_end or max(first, last) <= gaps.maps.lengths[match.group] + MAX_OVERLAP_BP
    )


def _select_best_match(
    candidates: list[ContigMatch], log_priors: FloatArray, log_absent: float
) -> ContigMatch:
    """Return the best candidate, with posterior log odds for its gap and for its strand there."""
    weights = np.array([match.log_odds for match in candidates]) + log_priors
    best = candidates[weights.argmax()]
    same_locus = np.array(
        [match.group == best.group and _has_overlap(match, best) for match in candidates]
    )
    opposite = same_locus & np.array([match.strand != best.strand for match in candidates])
    return best._replace(
        log_odds=np.logaddexp.reduce(weights[same_locus])
        - np.logaddexp.reduce([log_absent, *weights[~same_locus]]),
        strand_log_odds=weights.max() - np.logaddexp.reduce([log_absent, *weights[opposite]]),
    )


def _has_overlap(first: ContigMatch, second: ContigMatch) -> bool:
    (low, high), (start, end) = (
        sorted((match.map_position[0], match.map_position[-1])) for match in (first, second)
    )
    return bool(low <= end and start <= high)


class GapPrior:
    """The prior distribution of an unmatched contig over the gaps, before its sites are used."""

    def __init__(
        self,
        pair: DigestMapPair,
        matches: list[ContigMatch],
        genetic: EvidenceLinks,
        queries: UnmatchedRegions,
        gaps: UnmatchedRegions,
    ) -> None:
        self._lengths = queries.maps.lengths
        self._spacing = 1000 * pair.noise.spacing_kb
        self._gap_lengths = gaps.maps.lengths + MAX_OVERLAP_BP
        self._is_open = gaps.open_ends.any(axis=1)
        present = np.clip(gaps.maps.lengths.sum() / queries.maps.lengths.sum(), 0.01, 0.7)
        self._log_absent = float(np.log((1 - present) / present))
        markers = genetic.markers
        locus = markers.chromosome * CHROMOSOME_STRIDE_CM + markers.locus
        axis, origin = genetic.origins[markers.item] + markers.bp, genetic.origins

        def slice_markers(item: int, low: float, high: float) -> slice:
            return slice(*axis.searchsorted([origin[item] + low, origin[item] + high]))

        ranges = zip(queries.owner, queries.start, queries.start + self._lengths, strict=True)
        self._query_loci = [_get_median_locus(locus[slice_markers(*entry)]) for entry in ranges]
        on_maps = [
            (match, slice_markers(match.item, match.bp[0], match.bp[-1])) for match in matches
        ]
        marked = [
            (match.group, match.map_position.mean(), _get_median_locus(locus[window]))
            for match, window in on_maps
            if window.stop > window.start
        ]
        self._gap_loci = _estimate_gap_loci(gaps, np.array(sorted(marked)).reshape(-1, 3))
        steps = np.diff(np.sort([entry[2] for entry in marked]))
        spacing = np.mean(steps[steps < CHROMOSOME_STRIDE_CM / 2]) if len(steps) > 9 else 10.0
        error = genetic.errors[markers.group].max(initial=0)
        self._max_distance_cm = NEAR_CM + NEAR_SD * error + NEAR_SPACINGS * spacing

    def find_near_gaps(self, query: int) -> IntArray:
        """Return the gaps at the locus of the query's markers; none if it has no markers."""
        distance = np.abs(self._gap_loci - self._query_loci[query])
        return np.flatnonzero(distance <= self._max_distance_cm)

    def compute_log_priors(
        self, query: int, candidates: list[ContigMatch]
    ) -> tuple[FloatArray, float]:
        """Return the log prior of each candidate, and that of the contig lying in no gap."""
        free_bp = self._gap_lengths - self._lengths[query] * ~self._is_open
        position_counts = 2 * np.where(free_bp > 0, 1 + free_bp / self._spacing, 0)
        far = np.abs(self._gap_loci - self._query_loci[query]) > self._max_distance_cm
        weights = np.where(far, MISPLACED_MARKER_RATE * (~far).mean() + 1e-6, 1)
        total = max(float(weights @ position_counts), 2.0)
        return np.log(weights[[match.group for match in candidates]] / total), self._log_absent


def _get_median_locus(loci: FloatArray) -> float:
    return float(np.sort(loci)[len(loci) // 2]) if len(loci) else np.nan


def _estimate_gap_loci(gaps: UnmatchedRegions, marked: FloatArray) -> FloatArray:
    """Return the locus of the nearest contig with markers on each gap's map, or NaN."""
    loci = np.full(len(gaps.owner), np.nan)
    for gap, (owner, middle) in enumerate(
        zip(gaps.owner, gaps.start + gaps.maps.lengths / 2, strict=True)
    ):
        on_same_map = marked[slice(*marked[:, 0].searchsorted([owner, owner + 1]))]
        if len(on_same_map):
            loci[gap] = on_same_map[np.abs(on_same_map[:, 1] - middle).argmin(), 2]
    return loci


def find_unmatched_regions(
    maps: SiteMaps, matched: list[tuple[int, float, float]], min_sites: int = MIN_SITES
) -> UnmatchedRegions:
    """Return the regions of `maps` between the `matched` ranges."""
    stops = sorted([*matched, *((n, end, end) for n, end in enumerate(maps.lengths.tolist()))])
    sites, regions = [], []
    for owner, owner_stops in groupby(stops, lambda stop: stop[0]):
        start, positions = 0.0, maps.get_sites(owner)
        for _, low, high in owner_stops:
            inside = positions[positions.searchsorted(start + 1) : positions.searchsorted(low - 1)]
            if len(inside) >= min_sites:
                sites.append(inside - start)
                regions.append((owner, start, low))
            start = max(start, high)
    owners, starts, ends = np.array(regions).reshape(-1, 3).T
    open_ends = np.column_stack([starts <= 0, ends >= maps.lengths[owners.astype(int)]])
    return UnmatchedRegions(
        SiteMaps.from_sites(sites, ends - starts), owners.astype(np.int64), starts, open_ends
    )
