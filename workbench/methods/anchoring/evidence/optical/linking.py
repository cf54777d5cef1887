"""Linking of contigs to consensus maps by aligning their digests."""

from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.methods.anchoring.evidence.matches import ContigMatch, build_match_links
from workbench.methods.anchoring.evidence.optical.gap_filling import fill_gaps
from workbench.methods.anchoring.evidence.optical.haplotypes import (
    MIN_SHARED_BP,
    MapRedundancy,
    find_redundant_maps,
    remove_other_alleles,
)
from workbench.methods.anchoring.evidence.optical.match_ends import (
    MAX_UNMATCHED_END_SITES,
    MIN_CONFIDENT_PAIRS,
    DigestMapPair,
    split_redundant_matches,
    to_matches,
)
from workbench.methods.anchoring.evidence.optical.rescue_alignment import align_into_gaps
from workbench.methods.anchoring.model.links import EvidenceLinks, SourceGroups, SourceMap
from workbench.methods.optical.aligner.aligner import Aligner, AlignerOptions
from workbench.methods.optical.aligner.merged_sites import merge_close_sites
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.fitting import fit_noise

RESOLUTION_QUANTILE = 0.01  # of a consensus map's intervals that lie below its resolution
MIN_LOG_ODDS = 6.0  # above the best random match, for a confident match
MIN_LOG_ODDS_MARGIN = 2.5  # over the next best position, for a unique match
MAX_INDEL_BP = 250_000  # within one match
MIN_OUTLIER_RATE = 0.005  # clustered sites are often resolved differently than predicted
MAX_WEAK_END_GAP_BP = 50_000  # a weak match this near a confident one is its misaligned end
MIN_ANCHOR_RATIO = 1.5  # of anchor counts, for one match to win a whole overlap
RESCUE_ROUNDS, GAP_FILLING_ROUNDS = 3, 2  # each round narrows the gaps for the next


def link_optical_map(
    digests: SiteMaps, maps: SiteMaps, source: SourceMap, genetic: EvidenceLinks, job: Job
) -> list[EvidenceLinks]:
    """Return the links to each haplotype of `maps`. Markers in `genetic` help short contigs."""
    digests = _merge_unresolved_sites(digests, maps)
    noise = fit_noise(digests, maps, job).noise
    maps = SiteMaps.from_sites(
        np.split(maps.positions * noise.scale, maps.offsets[1:-1]),
        maps.lengths * noise.scale,
        names=maps.names,
    )
    outlier_rate = max(noise.outlier_rate, MIN_OUTLIER_RATE)
    pair = DigestMapPair(digests, maps, replace(noise, scale=1.0, outlier_rate=outlier_rate))
    pieces = _align_pieces(pair, job)
    redundancy = find_redundant_maps(
        ([match for match in piece if match.log_odds >= MIN_LOG_ODDS] for piece in pieces),
        maps.lengths,
    )
    selected = [
        match for piece in pieces for match in _select_piece_matches(piece, pair, redundancy)
    ]
    layers = _complete_haplotypes(pair, selected, redundancy.haplotype, genetic, job)
    source = replace(
        source, error=1000 * float(noise.compute_variance(noise.spacing_kb * 10)) ** 0.5
    )
    all_links = []
    for haplotype, matches in enumerate(layers):
        members = np.flatnonzero(redundancy.haplotype == haplotype)
        lengths = maps.lengths[members]
        groups = SourceGroups(0 * members, maps.names[members], 0 * lengths, lengths)
        name = f"{source.name}, haplotype {haplotype + 1}" if haplotype else source.name
        matches = [
            match._replace(group=int(members.searchsorted(match.group))) for match in matches
        ]
        all_links.append(
            build_match_links(genetic.lengths, replace(source, name=name), groups, matches)
        )
    return all_links


def _complete_haplotypes(
    pair: DigestMapPair,
    selected: list[ContigMatch],
    haplotype: IntArray,
    genetic: EvidenceLinks,
    job: Job,
) -> list[list[ContigMatch]]:
    """Return the matches to each haplotype's maps, with short contigs fitted into the gaps."""
    selected = remove_other_alleles(
        [match for match in selected if match.log_odds >= MIN_LOG_ODDS], haplotype
    )
    layers, redundant_layers = [], []
    for index in range(haplotype.max() + 1):
        by_contig = groupby(
            (match for match in selected if haplotype[match.group] == index),
            lambda match: match.item,
        )
        primary, redundant = split_redundant_matches(
            [match for _, group in by_contig for match in _remove_overlaps(list(group), pair)]
        )
        layers.append(primary)
        redundant_layers.append([match for match in redundant if _is_overlap(match, pair)])
    for index, matches in enumerate(layers):
        for _ in range(RESCUE_ROUNDS):
            known = [match for layer in layers + redundant_layers for match in layer]
            if not (rescued := align_into_gaps(pair, known, haplotype == index, genetic, job)):
                break
            matches += rescued
    layers = [
        _remove_unsupported_matches(
            pair.score_collisions(_remove_weak_ends(_chain_matches(matches)), haplotype == index)
        )
        + _chain_matches(redundant_layers[index])
        for index, matches in enumerate(layers)
    ]
    for index, matches in enumerate(layers):
        for _ in range(GAP_FILLING_ROUNDS):
            known = [match for layer in layers for match in layer]
            matches += fill_gaps(pair, known, haplotype == index, genetic)
    return layers


def _is_overlap(match: ContigMatch, pair: DigestMapPair) -> bool:
    """Return whether a match on top of another contig's is too long or complete for a repeat."""
    is_whole = all(
        len(pair.get_overhang(match, side).contig_sites) <= MAX_UNMATCHED_END_SITES
        for side in (-1, 1)
    )
    return is_whole or bool(np.ptp(match.bp) >= MIN_SHARED_BP)


def _merge_unresolved_sites(digests: SiteMaps, maps: SiteMaps) -> SiteMaps:
    """Merge the digests' sites that are too close for the microscope."""
    intervals = maps.compute_intervals()
    merged = merge_close_sites(
        digests, float(np.quantile(intervals, RESOLUTION_QUANTILE)) / 1000 if len(intervals) else 0
    )
    return digests.strip_metadata().replace(offsets=merged.offsets, positions=merged.kb * 1000)


def _align_pieces(pair: DigestMapPair, job: Job) -> list[list[ContigMatch]]:
    """Return the matches of each contig range, best first."""
    aligner = Aligner(pair.maps, pair.noise, AlignerOptions(weak_anchor_ratio=0))
    alignments = aligner.align_queries(
        pair.digests, job, "Aligning the contigs to the optical maps"
    )
    alignments = alignments.select_rows(alignments.score >= aligner.null_score)
    matches = to_matches(alignments, pair.digests, pair.maps)
    pieces: dict[tuple[int, int], list[ContigMatch]] = {}
    for match, piece in zip(matches, alignments.piece.tolist(), strict=True):
        scored = pair.score_ends(match._replace(log_odds=match.log_odds - aligner.null_score))
        pieces.setdefault((match.item, piece), []).append(scored)
    return list(pieces.values())


def _select_piece_matches(
    candidates: list[ContigMatch], pair: DigestMapPair, redundancy: MapRedundancy
) -> list[ContigMatch]:
    """Return one piece's best match, its alleles, and a second where two maps' ends overlap."""
    best, *rest = candidates
    alleles = [match for match in rest if redundancy.are_alleles(best, match)]
    others = [match for match in rest if not redundancy.are_alleles(best, match)]
    continuing = [
        pair.is_map_bridge(best, match) or pair.is_map_bridge(match, best) for match in others
    ]
    competing = [
        match.log_odds for match, continues in zip(others, continuing, strict=True) if not continues
    ]
    if competing and best.log_odds - max(competing) < MIN_LOG_ODDS_MARGIN:
        return []
    alleles = [match for match in alleles if match.log_odds > max(competing, default=0)]
    return [best, *alleles, *([others[continuing.index(True)]] if any(continuing) else [])]


def _remove_overlaps(matches: list[ContigMatch], pair: DigestMapPair) -> list[ContigMatch]:
    """Return the matches of one contig, trimmed so that none overlap."""
    kept: list[ContigMatch] = []
    pending = sorted(matches, key=lambda match: match.log_odds)
    while pending:
        match = pending.pop()
        overlapping = (
            n
            for n, accepted in enumerate(kept)
            if accepted.bp[0] <= match.bp[-1] and match.bp[0] <= accepted.bp[-1]
        )
        if (index := next(overlapping, None)) is None:
            kept.append(match)
        else:
            pending += [
                part for part in _resolve_overlap(kept.pop(index), match, pair) if len(part.bp)
            ]
    return kept


def _resolve_overlap(
    first: ContigMatch, second: ContigMatch, pair: DigestMapPair
) -> list[ContigMatch]:
    """Split an overlap in the middle if both match it well, as at the ends of two maps.

    Otherwise the match with more anchor points takes it, as an inversion does within its contig.
    """
    low, high = max(first.bp[0], second.bp[0]), min(first.bp[-1], second.bp[-1])
    anchor_counts = [len(match.clip_to_range(low - 1, high + 1).bp) for match in (first, second)]
    left, right = sorted([first, second], key=lambda match: match.bp[0])
    if left.bp[-1] < right.bp[-1] and max(anchor_counts) <= MIN_ANCHOR_RATIO * min(anchor_counts):
        return [
            left.clip_to_range(-np.inf, (low + high) / 2),
            right.clip_to_range((low + high) / 2, np.inf),
        ]
    winner, loser = (first, second) if anchor_counts[0] >= anchor_counts[1] else (second, first)
    rest = loser.clip_to_range(-np.inf, low), loser.clip_to_range(high, np.inf)
    return [
        winner,
        *(pair.score_ends(part) for part in rest if len(part.bp) >= MIN_CONFIDENT_PAIRS),
    ]


def _chain_matches(matches: list[ContigMatch]) -> list[ContigMatch]:
    """Merge matches that continue along one map after an indel, with no other contig between."""
    in_maps = sorted(
        matches, key=lambda match: (match.group, match.map_position[0] + match.map_position[-1])
    )
    ranked = sorted(enumerate(in_maps), key=lambda entry: (entry[1].item, entry[1].bp[0]))
    chains: list[ContigMatch] = []
    for _, entries in groupby(
        ranked, lambda entry: (entry[1].item, entry[1].group, entry[1].strand)
    ):
        previous_rank = -9
        for rank, match in entries:
            if rank - previous_rank == match.strand and _are_collinear(last := chains[-1], match):
                chains[-1] = last._replace(
                    bp=np.append(last.bp, match.bp),
                    map_position=np.append(last.map_position, match.map_position),
                    log_odds=last.log_odds + match.log_odds,
                    strand_log_odds=last.strand_log_odds + match.strand_log_odds,
                    right_divergence=match.right_divergence,
                )
            else:
                chains.append(match)
            previous_rank = rank
    return chains


def _remove_weak_ends(matches: list[ContigMatch]) -> list[ContigMatch]:
    """Remove weak matches next to a confident one of the same contig: they are misaligned ends."""
    weak = set()
    for left, (first, second) in enumerate(pairwise(matches)):
        distance = max(
            first.map_position.min() - second.map_position.max(),
            second.map_position.min() - first.map_position.max(),
        )
        if (
            first[:2] == second[:2]
            and distance < MAX_WEAK_END_GAP_BP
            and min(first.log_odds, second.log_odds) < MIN_LOG_ODDS
        ):
            weak.add(left + (second.log_odds < first.log_odds))
    return [match for index, match in enumerate(matches) if index not in weak]


def _remove_unsupported_matches(matches: list[ContigMatch]) -> list[ContigMatch]:
    """Keep a weak match beside a confident one only if that one shows a false join.

    Sequence that overhangs the end of a map often lies on no map at all, and matches by chance.
    """
    kept = []
    for _, group in groupby(
        sorted(matches, key=lambda match: (match.item, match.bp[0])), lambda match: match.item
    ):
        contig_matches = list(group)
        confident = [match for match in contig_matches if match.log_odds >= MIN_LOG_ODDS]
        for match in contig_matches:
            diverges = any(
                (
                    neighbour.right_divergence
                    if neighbour.bp[0] < match.bp[0]
                    else neighbour.left_divergence
                )
                > 0
                for neighbour in confident
            )
            kept += [match] * bool(match.log_odds >= MIN_LOG_ODDS or diverges or not confident)
    return kept


def _are_collinear(first: ContigMatch, second: ContigMatch) -> bool:
    map_distance = first.strand * (second.map_position[0] - first.map_position[-1])
    return (
        map_distance > -MAX_INDEL_BP
        and abs(second.bp[0] - first.bp[-1] - map_distance) <= MAX_INDEL_BP
    )
