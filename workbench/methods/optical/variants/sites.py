"""Call the sites that the sample has gained or lost, on one or both copies of a chromosome."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import betaln, expit

from workbench.core.array_types import BoolArray, FloatArray, IntArray, NumericArray
from workbench.core.arrays import concatenate_ranges
from workbench.methods.optical.assembly.consensus import locate_unmatched_sites
from workbench.methods.optical.assembly.pileup import MIN_INFORMATIVE_SITES, Pileup
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.regions.gaps import find_reference_gaps
from workbench.methods.optical.regions.intervals import overlaps_any
from workbench.methods.optical.variants.comparison import ReferenceComparison
from workbench.methods.optical.variants.indels import OUTLIER_SDS
from workbench.methods.optical.variants.junctions import compute_junction_tolerance
from workbench.methods.optical.variants.paths import PathSteps, compute_sizing_sd, compute_steps
from workbench.methods.optical.variants.records import (
    GAINED_SITE,
    HETEROZYGOUS,
    HOMOZYGOUS,
    LOST_SITE,
    Variant,
)

PRIOR_LOG_ODDS = -9.0  # that a given site differs from the reference
MAX_HIDDEN_PROBABILITY = 0.05  # a site that its neighbour hides more often is not called
FALSE_SITE_PROBABILITY = 0.03  # that a molecule has a site where there is none
# Times `tolerance_bp`; in a shorter inversion the alleles' sites may be mixed.
SHORT_INVERSION_FACTOR = 4
MAX_DETECTION_PROBABILITY = 0.9  # caps the fitted rate, so that a few misses are not a lost site
CONCENTRATION_RANGE = 2.0, 1000.0  # bounds on a + b of the beta distribution


class SiteVariantCaller:
    def __init__(
        self,
        comparison: ReferenceComparison,
        pileup: Pileup,
        noise: OpticalNoiseModel,
        known_variants: Sequence[Variant],
    ) -> None:
        """`known_variants` already explain the sites between their flanks."""
        self.comparison = comparison
        self.pileup = pileup
        self.noise = noise
        steps = compute_steps(comparison.path)
        span = steps.high - steps.low
        unchanged = steps.same_direction & (
            np.abs(steps.change) < OUTLIER_SDS * compute_sizing_sd(self.noise, span) / 2
        )
        ends = [
            comparison.axis.get_position(entry)
            for variant in known_variants
            for entry in (variant.first, variant.second)
        ]
        first, second = np.reshape(ends, (-1, 2)).T
        short = np.abs(second - first) < SHORT_INVERSION_FACTOR * compute_junction_tolerance(noise)
        filled = short | np.array([bool(variant.change) for variant in known_variants], bool)
        starts, stops = (np.append(ends, entry[filled]) for entry in (first, second))
        unchanged &= ~overlaps_any(steps.low - 1, steps.high + 1, starts, stops)
        gaps = find_reference_gaps(comparison.reference)
        gap_starts, gap_ends = (
            comparison.axis.bases[gaps[:, 0]] + gaps[:, side] for side in (1, 2)
        )
        unchanged &= ~overlaps_any(steps.low, steps.high, gap_starts, gap_ends)
        self.steps: PathSteps = steps.select_rows(unchanged)
        first, last = self.pileup.end_sites
        self._order = np.argsort(first, kind="stable")
        self._first, self._last = first[self._order], last[self._order]
        self._max_span = (last - first).max(initial=0)

    def call_variants(self) -> list[Variant]:
        return [*self._call_gained(), *self._call_lost(), *self._call_lost_in_one_allele()]

    def _is_resolvable(self, distance: FloatArray) -> BoolArray:
        noise = self.noise
        blur_kb = OUTLIER_SDS * float(noise.compute_variance(noise.spacing_kb)) ** 0.5
        return (noise.compute_merge_probability(distance / 1000) < MAX_HIDDEN_PROBABILITY) & (
            distance > 1000 * max(blur_kb, 2 * noise.resolution_kb)
        )

    def _compute_log_likelihoods(self, observed: FloatArray, depth: NumericArray) -> FloatArray:
        """Return the beta-binomial log likelihoods of 0, 1 and 2 copies with the site."""
        detection = min(self.noise.detected, MAX_DETECTION_PROBABILITY)
        rates = np.array([[FALSE_SITE_PROBABILITY], [detection / 2], [detection]])
        alpha, beta = self._concentration * rates, self._concentration * (1 - rates)
        return betaln(alpha + observed, beta + (depth - observed).clip(0)) - betaln(alpha, beta)

    @cached_property
    def _concentration(self) -> float:
        """The a + b of the beta distribution of the sites' detection probabilities."""
        contigs = self.pileup.contigs
        mask = self._is_resolvable(
            self._measure_neighbour_distance(np.arange(len(contigs.positions)))
        ) & (contigs.coverage > MIN_INFORMATIVE_SITES)
        observed, depth = (
            column[mask].astype(float) for column in (contigs.occurrence, contigs.coverage)
        )
        rate = (observed.sum() + 1) / (depth.sum() + 2)
        excess = ((observed - rate * depth) ** 2 / (rate * (1 - rate)) - depth).sum()
        return float(np.clip(depth @ (depth - 1) / max(excess, 1) - 1, *CONCENTRATION_RANGE))

    def _measure_neighbour_distance(self, sites: IntArray) -> FloatArray:
        contigs = self.pileup.contigs
        return np.minimum(contigs.sizes[sites], contigs.sizes[contigs.advance_sites(sites, -1)])

    def _find_spanning(self, left: int, right: int) -> IntArray:
        """Return the alignments that span the contig sites `left` to `right`."""
        candidates = np.arange(*np.searchsorted(self._first, [right - self._max_span, left + 1]))
        return self._order[candidates[self._last[candidates] >= right]]

    def _partition_molecules(self, site: int) -> tuple[IntArray, IntArray]:
        """Return the molecules that have a contig site, and those that span it without a match."""
        alignments, rows = self.pileup.alignments, self._find_spanning(site, site)
        pairs = concatenate_ranges(alignments.offsets[rows], alignments.matched[rows])
        with_site = self.pileup.pair_alignment[pairs[self.pileup.site[pairs] == site]]
        return alignments.query[with_site], alignments.query[np.setdiff1d(rows, with_site)]

    def _build_variant(
        self,
        kind: str,
        point: int,
        shift: float,
        odds: FloatArray,
        molecules: tuple[IntArray, IntArray],
    ) -> Variant:
        """`odds` are the log odds against the reference: for one changed copy, and for two."""
        path, axis = self.comparison.path, self.comparison.axis
        position = path.reference_bp[point]
        bp = position + shift - axis.get_contig_bounds(position)[0]
        flank = replace(axis.build_flank(position, -1), bp=float(bp))
        zygosity = HETEROZYGOUS if odds[0] > odds[1] else HOMOZYGOUS
        confidence = float(expit(odds.max()))
        variant = Variant(kind, flank, flank, 0.0, "", zygosity, confidence, 0.0, *molecules)
        return self.comparison.locate_variant(variant, int(path.owner[point]))

    def _call_gained(self) -> list[Variant]:
        path, contigs, axis = self.comparison.path, self.pileup.contigs, self.comparison.axis.sites
        counts = path.site[self.steps.first + 1] - path.site[self.steps.first] - 1
        match = np.repeat(self.steps.first, counts)
        sites = concatenate_ranges(path.site[self.steps.first] + 1, counts)
        shift = (contigs.positions[sites] - path.bp[match]) * path.direction[match]
        likelihoods = self._compute_log_likelihoods(
            contigs.occurrence[sites], contigs.coverage[sites]
        )
        odds = likelihoods[1:] - likelihoods[0] + PRIOR_LOG_ODDS
        resolvable = self._is_resolvable(
            _measure_nearest_distance(axis, path.reference_bp[match] + shift)
        )
        return [
            self._build_variant(
                GAINED_SITE,
                match[index],
                shift[index],
                odds[:, index],
                self._partition_molecules(sites[index]),
            )
            for index in np.flatnonzero(resolvable & (odds.max(axis=0) > 0))
        ]

    def _call_lost_in_one_allele(self) -> list[Variant]:
        path, contigs = self.comparison.path, self.pileup.contigs
        points = np.intersect1d(self.steps.first, self.steps.first + 1)
        sites = path.site[points]
        likelihoods = self._compute_log_likelihoods(
            contigs.occurrence[sites], contigs.coverage[sites]
        )
        odds = likelihoods[1::-1] - likelihoods[2] + PRIOR_LOG_ODDS
        return [
            self._build_variant(
                LOST_SITE,
                points[index],
                0,
                odds[:, index],
                self._partition_molecules(sites[index])[::-1],
            )
            for index in np.flatnonzero(
                self._is_resolvable(self._measure_neighbour_distance(sites))
                & (odds.max(axis=0) > 0)
            )
        ]

    def _call_lost(self) -> list[Variant]:
        comparison, contigs, steps = self.comparison, self.pileup.contigs, self.steps
        path, axis = comparison.path, comparison.axis.sites
        first, last = np.searchsorted(axis, [steps.low + 1, steps.high - 1])
        counts = (last - first).clip(0)
        match, positions = np.repeat(steps.first, counts), axis[concatenate_ranges(first, counts)]
        shift = positions - path.reference_bp[match]
        expected = contigs.axis[path.site[match]] + shift * path.direction[match]
        resolvable = self._is_resolvable(_measure_nearest_distance(contigs.axis, expected))
        resolvable &= np.diff(positions, prepend=-np.inf) > 1000 * self.noise.resolution_kb
        unmatched, chunk = locate_unmatched_sites(self.pileup, self.pileup.chunks)[::2]
        order = np.argsort(unmatched)
        unmatched = unmatched[order]
        rows = self.pileup.pair_alignment[self.pileup.chunks.pair[chunk[order]]]
        window = 2 * compute_sizing_sd(self.noise, np.array(self.noise.spacing_kb * 500))
        variants, query = [], self.pileup.alignments.query
        for index in np.flatnonzero(resolvable):
            interval = int(np.searchsorted(contigs.axis, expected[index])) - 1
            spanning = self._find_spanning(interval, interval + 1)
            near = rows[
                slice(*np.searchsorted(unmatched, expected[index] + np.array([-window, window])))
            ]
            with_site = np.isin(spanning, near)
            likelihoods = self._compute_log_likelihoods(with_site.sum(), np.array(len(spanning)))[
                :, 0
            ]
            if (odds := likelihoods[1::-1] - likelihoods[2] + PRIOR_LOG_ODDS).max() > 0:
                molecules = query[spanning[~with_site]], query[spanning[with_site]]
                variants.append(
                    self._build_variant(LOST_SITE, match[index], shift[index], odds, molecules)
                )
        return variants


def _measure_nearest_distance(axis: FloatArray, positions: FloatArray) -> FloatArray:
    after = np.searchsorted(axis, positions).clip(1, len(axis) - 1)
    return np.minimum(np.abs(axis[after] - positions), np.abs(positions - axis[after - 1]))
