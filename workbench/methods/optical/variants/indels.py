"""Small indels and changes in tandem arrays, sized by the molecules that span them.

Lengths are measured only between isolated sites. In a cluster of close sites a label is the centre
of whichever sites were seen and merged, so its position is biased by up to the cluster's width.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import concatenate_ranges, split_at_gaps
from workbench.methods.optical.regions.intervals import overlaps_any
from workbench.methods.optical.variants import records
from workbench.methods.optical.variants.alleles import MIN_ALLELE_LOG_RATIO, SizeAllele, fit_alleles
from workbench.methods.optical.variants.evidence import VariantEvidence
from workbench.methods.optical.variants.paths import compute_sizing_sd
from workbench.methods.optical.variants.records import Variant
from workbench.methods.optical.variants.statistics import compute_support_log_odds

OUTLIER_SDS = 3.0  # a step beyond this counts towards a candidate
ISOLATION_FACTOR = 2.0  # times the resolution: the distance from an isolated site to the next
UNTRUSTED_END_SITES = 2  # at each end of a run; they may match by chance
# With fewer sites beyond a span the aligner clips a molecule rather than open an indel, so counting
# such molecules would favour the reference. They count only where there are few others.
UNBIASED_FLANK_SITES, MIN_UNBIASED_MOLECULES = 4, 20
MIN_CANDIDATE_MOLECULES, MIN_CANDIDATE_FRACTION = 3, 0.03
CORE_FRACTION = 0.35  # of a candidate's peak count; below it, steps only skip a missed site
SYSTEMATIC_ERROR_FRACTION = 0.4  # of one molecule's SD is common to all, as where two sites blur
EVEN_ODDS_Z_SCORE = 4.0  # standard errors from the reference
DISAGREEMENT_Z_SCORE = 3.0  # standard errors between a span and the next wider one
MAX_WIDENINGS = 2
MIN_ARTIFACT_RATE = 1e-3


class _SpanMeasurements(NamedTuple):
    molecules: IntArray  # those that span the range
    changes: FloatArray  # bp more than in the reference
    deviations: FloatArray
    query_bp: FloatArray  # the middle of the span in each molecule
    flank_sites: IntArray  # matched beyond the span, on the side with fewer


class IndelCaller:
    """`find_explained` marks positions in molecules that match the haplotype of a rearrangement."""

    def __init__(
        self,
        evidence: VariantEvidence,
        min_size_bp: float,
        rearrangements: list[Variant],
        find_explained: Callable[[IntArray, FloatArray], BoolArray],
    ) -> None:
        self.evidence = evidence
        self.min_size_bp = min_size_bp
        self._find_explained = find_explained
        flanks = [flank for variant in rearrangements for flank in (variant.first, variant.second)]
        self._breakpoints = np.array([evidence.axis.get_position(flank) for flank in flanks])
        sites, runs = evidence.axis.sites, evidence.runs
        is_clear = np.diff(sites) > ISOLATION_FACTOR * 1000 * evidence.noise.resolution_kb
        is_isolated = np.append(True, is_clear) & np.append(is_clear, True)
        is_isolated &= ~overlaps_any(sites - 1, sites + 1, *evidence.axis.tandem_arrays)
        self._sites = sites[is_isolated]
        self._index_points()
        first = np.flatnonzero(np.diff(self._run) == 0)
        lengths = runs.path.measure_distance(self._point[first], self._point[first + 1])
        self._step_first = self._site[first]
        self._step_last = self._site[first + 1]
        changes = lengths - (self._sites[self._step_last] - self._sites[self._step_first])
        limit = OUTLIER_SDS * compute_sizing_sd(evidence.noise, lengths)
        self._is_outlier = np.abs(changes) > np.maximum(limit, min_size_bp / 2)
        self._outlier_changes = changes[self._is_outlier]
        self._total_bp = float(lengths.sum())

    def _index_points(self) -> None:
        """List the runs' matches at isolated sites, sorted by run and then by site."""
        runs, path = self.evidence.runs, self.evidence.runs.path
        counts = (runs.last - runs.first + 1 - 2 * UNTRUSTED_END_SITES).clip(0)
        point = concatenate_ranges(runs.first + UNTRUSTED_END_SITES, counts)
        run = np.repeat(np.arange(len(counts)), counts)
        site = np.searchsorted(self._sites, path.reference_bp[point] - 1)
        distances = np.append(self._sites, np.inf)[site] - path.reference_bp[point]
        kept = np.flatnonzero(distances < 1)
        keys = run[kept] * len(self._sites) + site[kept]
        order = np.argsort(keys, kind="stable")
        self._keys = keys[order]
        self._point = point[kept[order]]
        self._run = run[kept[order]]
        self._site = site[kept[order]]

    def call_variants(self) -> list[Variant]:
        return [
            variant
            for low, high in self._find_candidate_ranges()
            for variant in self._genotype_locus(low, high)
        ]

    def _count_steps(self, mask: BoolArray | slice) -> IntArray:
        """Return the number of steps in `mask` over the interval after each isolated site."""
        entering, leaving = (
            np.bincount(sites[mask], minlength=len(self._sites))
            for sites in (self._step_first, self._step_last)
        )
        return np.cumsum(entering - leaving)

    def _find_candidate_ranges(self) -> Iterator[tuple[int, int]]:
        """Yield pairs of isolated sites between which many molecules measure another length."""
        counts, depths = self._count_steps(self._is_outlier), self._count_steps(slice(None))
        min_count = 1 if self.evidence.is_consensus else MIN_CANDIDATE_MOLECULES
        intervals = np.flatnonzero(counts >= np.maximum(min_count, MIN_CANDIDATE_FRACTION * depths))
        # One indel is often aligned as two, with a chance match between them.
        for members in split_at_gaps(intervals, 2):
            locus = intervals[members]
            core = locus[counts[locus] >= CORE_FRACTION * counts[locus].max()]
            for part in split_at_gaps(core, 2):
                yield int(core[part[0]]), int(core[part[-1]]) + 1

    def _measure_span(self, low: int, high: int) -> _SpanMeasurements:
        """Measure each molecule between its nearest matches at or beyond two isolated sites."""
        runs, path = self.evidence.runs, self.evidence.runs.path
        start, end = self._sites[[low, high]]
        spanning = runs.find_overlapping(end, start)
        first = np.searchsorted(self._keys, spanning * len(self._sites) + low, "right") - 1
        last = np.searchsorted(self._keys, spanning * len(self._sites) + high)
        is_valid = (first >= 0) & (last < len(self._keys))
        first, last = first[is_valid], last[is_valid]
        is_valid = self._run[first] == self._run[last]
        run = self._run[first[is_valid]]
        first, last = np.sort(self._point[np.array([first, last])[:, is_valid]], axis=0)
        lengths = path.measure_distance(first, last)
        reference_lengths = np.abs(path.reference_bp[last] - path.reference_bp[first])
        return _SpanMeasurements(
            path.owner[first],
            lengths - reference_lengths,
            compute_sizing_sd(self.evidence.noise, np.maximum(lengths, reference_lengths / 2)),
            (path.bp[first] + path.bp[last]) / 2,
            np.minimum(first - runs.first[run], runs.last[run] - last),
        )

    def _genotype_locus(self, low: int, high: int) -> list[Variant]:
        """A wrong match at the end of a span creates or hides a change; a wider span shows it."""
        min_log_ratio = 0 if self.evidence.is_consensus else MIN_ALLELE_LOG_RATIO
        span = self._measure_span(low, high)
        for widening in range(MAX_WIDENINGS + 1):
            if not len(span.molecules):
                return []
            alleles = fit_alleles(span.changes, span.deviations, min_log_ratio)
            if len(alleles) == 1 or widening == MAX_WIDENINGS:
                break
            wider_ends = max(low - 1, 0), min(high + 1, len(self._sites) - 1)
            wider = self._measure_span(*wider_ends)
            if all(_agrees_with_wider_span(allele, span, wider) for allele in alleles[1:]):
                break
            span = wider
            low, high = wider_ends
        return list(self._build_variants(low, high, span, alleles))

    def _build_variants(
        self, low: int, high: int, span: _SpanMeasurements, alleles: list[SizeAllele]
    ) -> Iterator[Variant]:
        axis, (start, end) = self.evidence.axis, self._sites[[low, high]]
        scored = [(allele, self._score_allele(allele, span, start, end)) for allele in alleles[1:]]
        called = [(allele, log_odds) for allele, log_odds in scored if log_odds > 0]
        is_array = len(called) and overlaps_any(start, end, *axis.tandem_arrays)
        for allele, log_odds in called:
            others = [entry for entry, _ in called if entry is not allele]
            opposing = np.concatenate([entry.members for entry in (alleles[0], *others)])
            variant = Variant(
                records.INSERTION if allele.change > 0 else records.DELETION,
                axis.build_flank(start, -1),
                axis.build_flank(end, 1),
                abs(allele.change),
                "",
                confidence=float(expit(log_odds)),
                other_allele=others[0].change if others else 0.0,
                supporting=np.unique(span.molecules[allele.members]),
                opposing=np.unique(span.molecules[opposing]),
                subtype=records.TANDEM_ARRAY if is_array else "",
            )
            is_counted = span.flank_sites >= UNBIASED_FLANK_SITES
            is_counted |= is_counted.sum() < MIN_UNBIASED_MOLECULES
            counts = is_counted[allele.members].sum(), is_counted[opposing].sum()
            yield self.evidence.assign_genotype(variant, float(counts[0] / max(sum(counts), 1)))

    def _score_allele(
        self, allele: SizeAllele, span: _SpanMeasurements, start: float, end: float
    ) -> float:
        """Return the log odds of the allele against the likelier of two kinds of artifact."""
        members, tolerance = allele.members, self.evidence.tolerance_bp
        if abs(allele.change) < self.min_size_bp or not len(members):
            return -math.inf
        is_near = (self._breakpoints > start - tolerance) & (self._breakpoints < end + tolerance)
        if is_near.any():
            is_explained = self._find_explained(span.molecules[members], span.query_bp[members])
            if is_explained.mean() > 0.5:
                return -math.inf
        deviation = float(np.median(span.deviations[members]))
        error = math.hypot(allele.error, SYSTEMATIC_ERROR_FRACTION * deviation)
        size_log_odds = ((allele.change / error) ** 2 - EVEN_ODDS_Z_SCORE**2) / 2
        if self.evidence.is_consensus:
            return size_log_odds
        # Real molecules bunch up, and so measure short far more often than a normal error allows.
        similar_count = int((np.abs(self._outlier_changes - allele.change) < 2 * deviation).sum())
        rate = max(similar_count - len(members), 0) * (end - start) / self._total_bp
        support_log_odds = compute_support_log_odds(
            len(members), len(span.molecules), rate + MIN_ARTIFACT_RATE
        )
        return min(size_log_odds, support_log_odds)


def _agrees_with_wider_span(
    allele: SizeAllele, span: _SpanMeasurements, wider: _SpanMeasurements
) -> bool:
    _, rows, wider_rows = np.intersect1d(
        span.molecules[allele.members], wider.molecules, return_indices=True
    )
    if not len(rows):
        return True
    members = allele.members[rows]
    difference = np.median(wider.changes[wider_rows] - span.changes[members])
    variance = np.median(wider.deviations[wider_rows] ** 2 - span.deviations[members] ** 2).clip(1)
    error = math.sqrt(variance * (1 / len(rows) + SYSTEMATIC_ERROR_FRACTION**2 / 4))
    return bool(abs(difference) < DISAGREEMENT_Z_SCORE * error)
