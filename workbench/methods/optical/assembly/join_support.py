"""Score whether a contig is correct across each interval.

Molecules that match well on both sides of an interval bridge it, and those that stop matching there
count against it. A repeat is bridged only by molecules that extend beyond both its ends.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray, NumericArray
from workbench.core.column_table import ColumnTable
from workbench.methods.optical.aligner.results import LEFT, RIGHT, SIDES
from workbench.methods.optical.assembly.contigs import UNTESTED_SCORE
from workbench.methods.optical.assembly.flanks import find_flanks
from workbench.methods.optical.assembly.pileup import MIN_INFORMATIVE_SITES, Pileup
from workbench.methods.optical.noise.model import OpticalNoiseModel

# The fraction of molecules that bridge a join; half for a true one, which may be on one allele.
TRUE_JOIN_BRIDGING, FALSE_JOIN_BRIDGING = 0.5, 0.05
BRIDGE_SCORE = math.log(TRUE_JOIN_BRIDGING / FALSE_JOIN_BRIDGING)
STOP_SCORE = math.log((1 - TRUE_JOIN_BRIDGING) / (1 - FALSE_JOIN_BRIDGING))
EVEN_ODDS_SCORE = 2.5  # a join with one bridging molecule is about as likely false as true
MIN_FORK_MOLECULES = 3  # fewer stops at one site may be chimeras
MIN_FORK_FRACTION = 0.2  # of the molecules that bridge the site
FORK_SDS = 5.0  # standard deviations above the expected number of stops
EXITS_PER_ENTRY = 3  # exit forks that each entry fork is paired with
# molecules; with fewer expected across a range, their absence is no evidence
MIN_EXPECTED_SPANNING = 10
COLLAPSED_DEPTH_FACTOR = 1.5  # times the median depth


class SiteRanges(NamedTuple):
    first: IntArray  # sites
    last: IntArray


@dataclass(frozen=True, eq=False)
class BranchPoints(ColumnTable):
    """Sites at which another part of the assembly stops matching a contig."""

    site: IntArray
    side: IntArray
    depth: FloatArray  # the molecules on the other branch
    reaches_end: BoolArray  # in the opposite direction, the match continues to a contig's end


NO_SITE_RANGES = SiteRanges(*np.empty((2, 0), np.int64))
NO_BRANCH_POINTS = BranchPoints(*(np.empty(0, kind) for kind in (int, int, float, bool)))


def compute_join_confidence(score: FloatArray | float) -> FloatArray:
    return 0.5 + 0.5 * np.tanh((score - EVEN_ODDS_SCORE) / 2)


class JoinSupport:
    def __init__(
        self, pileup: Pileup, noise: OpticalNoiseModel, min_depth: int = MIN_INFORMATIVE_SITES
    ) -> None:
        self.pileup = pileup
        self.contigs = pileup.contigs
        self.min_depth = min_depth
        outer, inner = find_flanks(pileup, noise)
        self.end_sites = pileup.site[outer]
        at_end = self._find_end_alignments()
        self.stops = [pileup.find_stops(side, outer[side]) & ~at_end[side] for side in SIDES]
        left, right = (np.where(at_end[side], outer[side], inner[side]) for side in SIDES)
        self.first = pileup.site[left]
        self.spanned = self.contigs.count_steps(self.first, pileup.site[right.clip(left)])
        self.bridge_counts = self.contigs.compute_coverage(self.first, self.spanned)
        self.stop_counts = [
            self._count_nearby(self.end_sites[side][self.stops[side]]) for side in SIDES
        ]

    def _find_end_alignments(self) -> list[BoolArray]:
        """Return, per side, the alignments that reach the contig's end as it will be trimmed."""
        contigs, (first, last) = self.contigs, self.end_sites
        depth = contigs.compute_coverage(first, contigs.count_steps(first, last) + 1)
        deep_sites, owner = np.flatnonzero(depth >= self.min_depth), contigs.map_indices[first]
        start, end = np.searchsorted(deep_sites, contigs.offsets[[owner, owner + 1]])
        beyond = (
            np.searchsorted(deep_sites, first) - start,
            end - np.searchsorted(deep_sites, last, "right"),
        )
        return [
            (site_count < MIN_INFORMATIVE_SITES) & ~contigs.circular[owner] for site_count in beyond
        ]

    def _count_nearby(self, sites: IntArray, weights: FloatArray | None = None) -> NumericArray:
        first = self.contigs.advance_sites(sites, -MIN_INFORMATIVE_SITES)
        return self.contigs.compute_coverage(
            first, self.contigs.count_steps(first, sites) + MIN_INFORMATIVE_SITES, weights
        )

    def find_forks(self, side: int) -> IntArray:
        """Return the sites beyond which, on `side`, a significant part of the molecules diverge."""
        # Chimeric or badly stretched molecules stop at random sites.
        rate = (np.count_nonzero(self.stops[side]) + 1) / max(self.pileup.depth.sum(), 1)
        expected = 2 * MIN_INFORMATIVE_SITES * rate * self.pileup.depth
        threshold = np.maximum(
            expected + FORK_SDS * np.sqrt(expected), MIN_FORK_FRACTION * self.bridge_counts
        )
        threshold = threshold.clip(MIN_FORK_MOLECULES)
        sites = np.sort(self.end_sites[side][self.stops[side]])
        sites = sites[self.stop_counts[side][sites] >= threshold[sites]]
        is_gap = (np.diff(sites) > MIN_INFORMATIVE_SITES) | (
            np.diff(self.contigs.map_indices[sites]) != 0
        )
        site_clusters = np.split(sites, np.flatnonzero(is_gap) + 1)
        return np.array(
            [cluster[len(cluster) // 2] for cluster in site_clusters if len(cluster)], np.int64
        )

    def find_bridging(self, interval: int) -> IntArray:
        """Return the alignments that bridge `interval`."""
        same_contig = self.contigs.map_indices[self.first] == self.contigs.map_indices[interval]
        steps = self.contigs.count_steps(self.first, np.full(len(same_contig), interval))
        return np.flatnonzero(same_contig & (steps < self.spanned))

    def find_stopped(self, site: int, side: int) -> IntArray:
        """Return the alignments that end near `site` although their molecules continue."""
        return np.flatnonzero(
            self.stops[side] & (np.abs(self.end_sites[side] - site) <= MIN_INFORMATIVE_SITES)
        )

    def score_joins(
        self,
        active: BoolArray,
        repeats: SiteRanges = NO_SITE_RANGES,
        branch_points: BranchPoints = NO_BRANCH_POINTS,
    ) -> FloatArray:
        """Return each interval's join score. `repeats` are ranges known to occur elsewhere too."""
        contigs = self.contigs
        opposing = [
            self.stop_counts[side]
            + self._count_nearby(
                branch_points.site, branch_points.depth * (branch_points.side == side)
            )
            for side in SIDES
        ]
        scores = BRIDGE_SCORE * self.bridge_counts + STOP_SCORE * np.maximum(*opposing).clip(
            max=self._compute_stop_limit()
        )
        first, last = np.hstack([repeats, self._find_collapsed_repeats(branch_points, active)])
        first, last = first[active[first] & active[last]], last[active[first] & active[last]]
        order = np.argsort(self.first, kind="stable")
        owner, max_span = contigs.map_indices[first], self.spanned.max(initial=0)
        bounds = contigs.offsets[owner], contigs.offsets[owner + 1]
        search_range = np.where(
            contigs.circular[owner], bounds, np.clip([first - max_span, last + 1], *bounds)
        )
        for before, after, candidates in zip(
            contigs.advance_sites(first, -1),
            last,
            np.searchsorted(self.first[order], search_range.T),
            strict=True,
        ):
            score = self._score_span(before, after, order[slice(*candidates)])
            scores[[before, after]] = np.minimum(scores[[before, after]], score)
        return np.where(contigs.is_open_end, UNTESTED_SCORE, scores)

    def _compute_stop_limit(self) -> IntArray:
        """Return the local depth, which caps the stops so that a repeat counts as one copy."""
        sites, depth = np.arange(len(self.bridge_counts)), self.pileup.depth
        return np.max(
            [
                depth[self.contigs.advance_sites(sites, offset)]
                for offset in (-MIN_INFORMATIVE_SITES, 0, MIN_INFORMATIVE_SITES)
            ],
            axis=0,
        )

    def _score_span(self, before: int, after: int, candidates: IntArray) -> float:
        """Return the score of spanning from interval `before` to `after`, from `candidates`."""
        count = self.contigs.site_counts[self.contigs.map_indices[before]]
        enters, leaves = (
            (site - self.first[candidates]) % count < self.spanned[candidates]
            for site in (before, after)
        )
        stop_count = max(
            np.count_nonzero(enters & ~leaves & self.stops[RIGHT][candidates]),
            np.count_nonzero(leaves & ~enters & self.stops[LEFT][candidates]),
        )
        return float(BRIDGE_SCORE * np.count_nonzero(enters & leaves) + STOP_SCORE * stop_count)

    def _find_collapsed_repeats(self, branch_points: BranchPoints, active: BoolArray) -> SiteRanges:
        """Return the ranges that molecules from elsewhere enter and leave: collapsed repeats."""
        contigs = self.contigs
        deep = branch_points.reaches_end & (branch_points.depth >= MIN_FORK_MOLECULES)
        first, exits = (
            np.union1d(
                self.find_forks(side), branch_points.site[deep & (branch_points.side == side)]
            )
            for side in SIDES
        )
        if not len(first) or not len(exits) or not self.bridge_counts.any():
            return NO_SITE_RANGES
        rank = np.resize(np.arange(EXITS_PER_ENTRY), EXITS_PER_ENTRY * len(first))
        first = first.repeat(EXITS_PER_ENTRY)
        owner = contigs.map_indices[first]
        first_exit, exit_end = np.searchsorted(exits, contigs.offsets[[owner, owner + 1]])
        following = np.searchsorted(exits, first - MIN_INFORMATIVE_SITES).clip(first_exit) + rank
        wraps = contigs.circular[owner] & (following >= exit_end)
        following -= wraps * (exit_end - first_exit)
        last = exits[following.clip(max=len(exits) - 1)]
        paired = (following < exit_end) & (wraps | (last > first))
        first, last, rank = first[paired], last[paired], rank[paired]

        steps = contigs.count_steps(first, last)
        depth = np.where(active, self.pileup.depth, contigs.coverage)
        median_depth = np.median(depth[depth >= min(self.min_depth, depth.max())])
        sample_sites = contigs.advance_sites(
            first.repeat(9), np.outer(steps, np.arange(1, 10)).ravel() // 10
        )
        depths = depth[sample_sites].reshape(-1, 9) / median_depth
        collapsed = (depths.mean(axis=1) > COLLAPSED_DEPTH_FACTOR) & (depths.min(axis=1) > 1)
        sample = self.spanned[:: len(self.spanned) // 1000 + 1]
        spanning_fraction = (sample[:, None] - steps).clip(0).sum(0) / max(sample.sum(), 1)
        informative = collapsed | (
            (rank == 0) & (median_depth * spanning_fraction >= MIN_EXPECTED_SPANNING)
        )
        return SiteRanges(first[informative], last[informative])
