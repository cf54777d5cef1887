"""Third-pass placement of short contigs that have markers, in the gaps near their locus.

Too few sites for an alignment still tell the strand, since a gap's size leaves the contig little
freedom. The likelihood of the map's sites is summed over every offset of either strand.
"""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray
from workbench.methods.anchoring.evidence.matches import ContigMatch
from workbench.methods.anchoring.evidence.optical.match_ends import DigestMapPair
from workbench.methods.anchoring.evidence.optical.rescue_alignment import (
    MAX_OVERLAP_BP,
    MIN_LOG_ODDS,
    GapPrior,
    find_map_gaps,
    find_unmatched_regions,
)
from workbench.methods.anchoring.model.links import EvidenceLinks

MAX_GAP_BP = 150_000  # a wider gap does not constrain the offset
OFFSET_STEP_BP = 200
MIN_SITE_SD_BP = 350.0  # sites that merge in one map and not in the other shift by about this
MISSED_SITE_RATE, FALSE_SITE_FRACTION = 0.12, 0.12  # generous, for the same reason
TYPICAL_SPACER_BP = 2500  # between neighbouring contigs; the distribution has a heavy tail
ABSENT_PRIOR = 0.2  # that the contig lies in none of the gaps near its markers
MAX_ANCHOR_SD = 3.0


class GapFit(NamedTuple):
    """Arrays are [strand, offset], forward first."""

    offsets: FloatArray  # of the contig's low end in the gap
    priors: FloatArray  # [offset], relative to other gaps
    likelihood_ratios: FloatArray  # against a gap that holds other sequence


def fill_gaps(
    pair: DigestMapPair, matches: list[ContigMatch], map_mask: BoolArray, genetic: EvidenceLinks
) -> list[ContigMatch]:
    """Return new matches of wholly unmatched contigs to the maps that `map_mask` selects."""
    if not matches or not len(genetic.markers):
        return []
    lengths, matched = pair.digests.lengths, {match.item for match in matches}
    queries = find_unmatched_regions(pair.digests, [(n, 0, lengths[n]) for n in matched], 1)
    gaps = find_map_gaps(pair, matches, map_mask, 1)
    if not len(queries.maps) or not len(gaps.maps):
        return []
    prior, sizes, candidates = (
        GapPrior(pair, matches, genetic, queries, gaps),
        gaps.maps.lengths,
        [],
    )
    is_bounded = ~gaps.open_ends.any(axis=1) & (sizes < MAX_GAP_BP)
    for query, item in enumerate(queries.owner.tolist()):
        near = prior.find_near_gaps(query)
        near = near[is_bounded[near] & (sizes[near] + MAX_OVERLAP_BP > lengths[item])]
        if not len(near):
            continue
        fits = [_fit_gap(pair, item, gaps.maps.get_sites(gap), sizes[gap]) for gap in near]
        weights = np.array([fit.likelihood_ratios @ fit.priors for fit in fits])  # [gap, strand]
        absent = ABSENT_PRIOR / (1 - ABSENT_PRIOR) * sum(fit.priors.sum() for fit in fits)
        best, side = np.unravel_index(weights.argmax(), weights.shape)
        log_odds = np.log(weights[best].sum() / (np.delete(weights, best, 0).sum() + absent))
        strand_log_odds = np.log(weights[best, side] / (weights[best, 1 - side] + absent))
        fit, gap = fits[best], near[best]
        offset = gaps.start[gap] + fit.offsets[(fit.likelihood_ratios[side] * fit.priors).argmax()]
        match = _create_match(pair, item, gaps.owner[gap], 1 - 2 * int(side), offset)
        if log_odds >= MIN_LOG_ODDS and len(match.bp):
            candidates.append(
                match._replace(log_odds=log_odds, strand_log_odds=max(strand_log_odds, 0))
            )
    return _remove_collisions(candidates, pair)


def _get_site_sd(pair: DigestMapPair, item: int) -> float:
    variance_kb = float(pair.noise.compute_variance(pair.digests.lengths[item] / 4000))
    return max(1000 * variance_kb**0.5, MIN_SITE_SD_BP)


def _fit_gap(pair: DigestMapPair, item: int, gap_sites: FloatArray, gap_bp: float) -> GapFit:
    length, sites, sd = (
        pair.digests.lengths[item],
        pair.digests.get_sites(item),
        _get_site_sd(pair, item),
    )
    offsets = np.arange(-MAX_OVERLAP_BP / 2, gap_bp - length + MAX_OVERLAP_BP / 2, OFFSET_STEP_BP)
    spacers = np.abs([offsets, gap_bp - length - offsets])
    priors = (TYPICAL_SPACER_BP + gap_bp) ** 2 / (TYPICAL_SPACER_BP + spacers).prod(axis=0) ** 2
    density = 1 / (1000 * pair.noise.spacing_kb)
    expected = np.stack([sites, length - sites])[:, None] + offsets[:, None]
    z = np.abs(expected[..., None] - gap_sites).min(axis=-1) / sd
    hit_density = np.exp(-(z**2) / 2) / (sd * np.sqrt(2 * np.pi))
    site_ratios = MISSED_SITE_RATE + (1 - MISSED_SITE_RATE) * hit_density / (
        FALSE_SITE_FRACTION * density
    )
    covered_count = gap_sites.searchsorted(offsets + length + sd) - gap_sites.searchsorted(
        offsets - sd
    )
    log_ratios = np.log(site_ratios).sum(axis=-1) + covered_count * np.log(FALSE_SITE_FRACTION)
    log_ratios += (1 - FALSE_SITE_FRACTION) * density * length
    return GapFit(offsets, priors, np.exp(log_ratios.clip(-100, 100)))


def _create_match(
    pair: DigestMapPair, item: int, group: int, strand: int, offset: float
) -> ContigMatch:
    """Return a match whose anchor points are the contig's sites with a map site near them."""
    sites, map_sites = pair.digests.get_sites(item), pair.maps.get_sites(group)
    expected = offset + (sites if strand > 0 else pair.digests.lengths[item] - sites)
    distance = np.abs(expected[:, None] - map_sites).min(axis=1)
    is_anchor = distance < MAX_ANCHOR_SD * _get_site_sd(pair, item)
    return ContigMatch(item, group, strand, 0, 0, sites[is_anchor], expected[is_anchor])


def _remove_collisions(matches: list[ContigMatch], pair: DigestMapPair) -> list[ContigMatch]:
    kept, ranges = [], dict[int, list[tuple[float, float]]]()
    for match in sorted(matches, key=lambda match: -match.log_odds):
        low, high = sorted(map(match.extrapolate_position, (0, pair.digests.lengths[match.item])))
        taken = ranges.setdefault(match.group, [])
        if all(min(high, end) - max(low, start) < MAX_OVERLAP_BP for start, end in taken):
            taken.append((low, high))
            kept.append(match)
    return kept
