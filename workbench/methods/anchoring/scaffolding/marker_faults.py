"""Where the genetic maps differ from a contig, with each map judged on its own scale.

A difference is a fault of the contig unless another map agrees with the contig there. Then the
populations differ, and the markers that show it are set aside.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.anchoring.model.discrepancies import Rearrangement
from workbench.methods.anchoring.model.links import (
    CONFIDENT_LOG_ODDS,
    CORRELATED_MARKER_BP,
    EvidenceLinks,
    MarkerHits,
)
from workbench.methods.anchoring.model.statistics import (
    compute_group_medians,
    compute_running_median,
    iter_groups,
)
from workbench.methods.anchoring.scaffolding.block_search import (
    BlockProposal,
    MarkerTrack,
    find_block_proposals,
)
from workbench.methods.anchoring.scaffolding.cuts import CandidateCut
from workbench.methods.anchoring.scaffolding.segmentation import (
    CONTIG_BREAK_COST,
    OUTLIER,
    MarkerSegmenter,
    find_runs,
    find_transitions,
)

MIN_SEARCHED_MARKERS = 6  # of a contig; fewer cannot outweigh the prior of a breakpoint
MIN_RESOLUTION_CM = 0.25  # added to a map's error, since cM come in steps of one crossover
MAX_TIE_CM, MIN_TIED_FRACTION = 1e-3, 0.5  # for a map's markers to lie in bins
EDGE_MARKERS = 3  # a jump this many markers from a rearrangement's edge is that edge
ERROR_WINDOW_RADIUS = 5  # markers on each side
RESIDUAL_SD = 0.7  # in marker errors, about a running median of three and without the largest
# A map has no recombination at a locus if this much of its group lies within `PLATEAU_CM`.
PLATEAU_CM, MIN_PLATEAU_FRACTION, MIN_PLATEAU_MARKERS = 2.0, 0.3, 20


class MarkerFaults(NamedTuple):
    links: EvidenceLinks  # markers that only reflect their own population are not `concordant`
    cuts: list[CandidateCut]
    rearrangements: list[Rearrangement]


def find_marker_faults(links: EvidenceLinks) -> MarkerFaults:
    cuts, rearrangements = [], []
    for rearrangement, edge_cuts in _iter_block_rearrangements(links):
        rearrangements.append(rearrangement)
        cuts += edge_cuts if rearrangement.is_fault else []
    links = _set_concordant(links, ~find_population_markers(links, rearrangements))
    jump_cuts, jumps, concordant = _find_locus_jumps(links, cuts)
    return MarkerFaults(
        _set_concordant(links, concordant), cuts + jump_cuts, rearrangements + jumps
    )


def find_population_markers(
    links: EvidenceLinks, rearrangements: Iterable[Rearrangement]
) -> BoolArray:
    """Return a mask of the markers that lie in a rearrangement of only their own population."""
    markers, mask = links.markers, np.zeros(len(links.markers), bool)
    for entry in rearrangements:
        if not entry.is_fault:
            rows = slice(*markers.item.searchsorted([entry.item, entry.item + 1]))
            inside = (markers.bp[rows] >= entry.edges[0]) & (markers.bp[rows] < entry.edges[-1])
            mask[rows] |= (inside | (not entry.inverted)) & np.isin(
                links.groups.source[markers.group[rows]], entry.supporting
            )
    return mask


def _set_concordant(links: EvidenceLinks, concordant: BoolArray) -> EvidenceLinks:
    return links.replace(markers=links.markers.replace(concordant=concordant))


def _is_fault(links: EvidenceLinks, supporting: Iterable[int], opposing: Iterable[int]) -> bool:
    """Only a greater weight overrules a map that agrees with the contig; a majority does not."""
    weights = [source.weight for source in links.sources]
    return max(weights[n] for n in supporting) > sum(weights[n] for n in opposing)


def _iter_block_rearrangements(
    links: EvidenceLinks,
) -> Iterator[tuple[Rearrangement, list[CandidateCut]]]:
    resolutions = _estimate_resolutions(links)
    for item, rows in iter_groups(links.markers.item):
        if len(rows) >= MIN_SEARCHED_MARKERS:
            tracks = _build_tracks(links, links.markers.select_rows(rows), resolutions)
            for proposal in find_block_proposals(tracks, 0, links.lengths[item]):
                yield _judge_proposal(links, item, proposal)


def _estimate_resolutions(links: EvidenceLinks) -> FloatArray:
    """Return, for each source, the cM of one crossover if its markers lie in bins."""
    markers = links.markers.select_rows(np.lexsort((links.markers.cm, links.markers.group)))
    same_group = np.diff(markers.group) == 0
    steps, sources = (
        np.diff(markers.cm)[same_group],
        links.groups.source[markers.group[1:][same_group]],
    )
    resolutions = np.full(len(links.sources), MIN_RESOLUTION_CM)
    for source, rows in iter_groups(sources):
        is_tied = steps[rows] < MAX_TIE_CM
        if MIN_TIED_FRACTION <= is_tied.mean() < 1:
            step = np.quantile(steps[rows][~is_tied], 0.25)
            resolutions[source] = max(step, MIN_RESOLUTION_CM)
    return resolutions


def _build_tracks(
    links: EvidenceLinks, markers: MarkerHits, resolutions: FloatArray
) -> list[MarkerTrack]:
    tracks = []
    for group, rows in iter_groups(markers.group):
        is_first = np.diff(markers.bp[rows] // CORRELATED_MARKER_BP, prepend=-1) > 0
        if is_first.sum() > 1:
            cm = compute_group_medians(np.cumsum(is_first) - 1, markers.cm[rows])
            smoothed = compute_running_median(cm, 1)
            error = np.maximum(links.errors[group], _estimate_local_errors(np.abs(cm - smoothed)))
            tracks.append(
                MarkerTrack(
                    int(links.groups.source[group]),
                    markers.bp[rows[is_first]],
                    smoothed,
                    np.hypot(error, resolutions[links.groups.source[group]]),
                )
            )
    return tracks


def _estimate_local_errors(residuals: FloatArray) -> FloatArray:
    """Return the SD around each marker; maps are far noisier near the ends of chromosomes.

    The largest residual of a window is left out, as it may be a misplaced marker.
    """
    padded = np.pad(residuals, ERROR_WINDOW_RADIUS, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * ERROR_WINDOW_RADIUS + 1)
    variances = np.nansum(windows**2, axis=1) - np.nanmax(windows, axis=1) ** 2
    count = np.isfinite(windows).sum(axis=1) - 1
    return np.sqrt(variances.clip(0) / count) / RESIDUAL_SD


def _judge_proposal(
    links: EvidenceLinks, item: int, proposal: BlockProposal
) -> tuple[Rearrangement, list[CandidateCut]]:
    breakpoints = [bp for bp in proposal.edges if 0 < bp < links.lengths[item]]
    is_supporting, log_odds = proposal.track_log_odds > CONFIDENT_LOG_ODDS, proposal.log_odds
    tracks = proposal.tracks
    sources = np.array([track.source for track in tracks])
    supporting = set(sources[is_supporting].tolist())
    opposing = set(sources[proposal.track_log_odds < -CONFIDENT_LOG_ODDS].tolist()) - supporting
    bp = np.sort(np.concatenate([tracks[n].bp for n in np.flatnonzero(is_supporting)]))
    bounded = np.concatenate([[0], bp, [links.lengths[item]]])
    cuts = [
        CandidateCut(item, low, high, (low + high + 1) / 2, log_odds, from_markers=True)
        for low, high in (bounded[rank : rank + 2] for rank in bp.searchsorted(breakpoints))
    ]
    opposing |= set.intersection(*(_find_spanning_maps(links, cut) for cut in cuts))
    rearrangement = Rearrangement(
        item,
        tuple(map(round, proposal.edges)),
        proposal.inverted,
        log_odds,
        tuple(sorted(supporting)),
        tuple(sorted(opposing)),
        _is_fault(links, supporting, opposing),
    )
    return rearrangement, cuts


def _find_spanning_maps(links: EvidenceLinks, cut: CandidateCut) -> set[int]:
    """Return the physical maps that match the contig in one piece across `cut`."""
    rows = np.arange(*links.matches.item.searchsorted([cut.item, cut.item + 1]))
    first, last = (bounds[rows] for bounds in links.match_bounds)
    groups = links.matches.group[rows][(first < cut.low) & (last > cut.high)]
    return set(links.groups.source[groups[~links.is_agp_object[groups]]].tolist())


class SourceRuns:
    """The runs of one genetic map along the contigs, in that map's own cM."""

    def __init__(self, links: EvidenceLinks, source: int, min_slope: float) -> None:
        is_own = links.groups.source[links.markers.group] == source
        self.source = source
        self.hit_index = np.flatnonzero(is_own & links.markers.concordant)
        self.markers = markers = links.markers.select_rows(self.hit_index)
        own_scale = markers.replace(
            chromosome=markers.group, locus=markers.cm, locus_radius=0 * markers.cm
        )
        segmenter = MarkerSegmenter(links.replace(markers=own_scale))
        contigs = links.create_contig_layout()
        _, points = segmenter.to_points(segmenter.links.locate_markers(contigs), contigs.item)
        slope = max(segmenter.slope, min_slope)
        self.runs = find_runs(points, segmenter.tolerance, slope, CONTIG_BREAK_COST)
        self.transitions = find_transitions(points, self.runs)

    def get_flanking_markers(self, cut: CandidateCut) -> IntArray:
        """Return the nearest marker of a run on either side of `cut`; fewer if a side has none."""
        rows = np.arange(*self.markers.item.searchsorted([cut.item, cut.item + 1]))
        rows = rows[self.runs[rows] != OUTLIER]
        bp = self.markers.bp[rows]
        return np.append(rows[bp <= cut.low][-1:], rows[bp >= cut.high][:1])

    def has_recombination(self, row: int) -> bool:
        markers = self.markers
        near = (
            np.abs(markers.cm[markers.group == markers.group[row]] - markers.cm[row]) < PLATEAU_CM
        )
        return bool(near.sum() < max(MIN_PLATEAU_FRACTION * len(near), MIN_PLATEAU_MARKERS))


def _find_locus_jumps(
    links: EvidenceLinks, known_cuts: list[CandidateCut]
) -> tuple[list[CandidateCut], list[Rearrangement], BoolArray]:
    """Return the cuts, the jumps that other maps oppose, and the markers that stay concordant."""
    segmenter, concordant = MarkerSegmenter(links), links.markers.concordant.copy()
    sources = np.unique(links.groups.source[links.markers.group[concordant]]).tolist()
    all_runs = [SourceRuns(links, n, segmenter.slope) for n in sources if len(sources) > 1]
    cuts, jumps = [], list[Rearrangement]()
    for runs in all_runs:
        for left, right, gain in zip(*runs.transitions, strict=True):
            pair = runs.markers.select_rows(np.array([left, right]))
            if pair.group[0] != pair.group[1] and pair.chromosome[0] == pair.chromosome[1]:
                continue  # only the consensus relates two groups
            cut = _create_cut(pair, gain)
            nearby = runs.markers.select_rows(
                slice(max(left - EDGE_MARKERS, 0), right + EDGE_MARKERS + 1)
            )
            bp = nearby.bp[nearby.item == cut.item]
            if any(n.item == cut.item and n.low <= bp[-1] and bp[0] <= n.high for n in known_cuts):
                continue
            opposing = _find_opposing_maps(all_runs, cut, pair)
            if _is_fault(links, [runs.source], opposing):
                cuts.append(cut)
                continue
            sides = [np.flatnonzero(runs.runs == runs.runs[row]) for row in (left, right)]
            concordant[runs.hit_index[min(sides, key=lambda rows: len(rows))]] = False
            if cut.log_odds > CONTIG_BREAK_COST:  # else a few misplaced markers
                _add_jump(jumps, cut, runs.source, opposing)
    contigs = links.create_contig_layout()
    placed, transitions = segmenter.find_transitions(
        _set_concordant(links, concordant).locate_concordant_markers(contigs),
        contigs.item,
        CONTIG_BREAK_COST,
    )
    for left, right, gain in zip(*transitions, strict=True):
        pair = placed.markers.select_rows(np.array([left, right]))
        cut = _create_cut(pair, gain)
        opposing = _find_opposing_maps(all_runs, cut, pair)
        if _is_fault(links, links.groups.source[pair.group], opposing):
            cuts.append(cut)
    return cuts, jumps, concordant


def _create_cut(pair: MarkerHits, gain: float) -> CandidateCut:
    low, high = pair.bp.tolist()
    log_odds = float(gain) - CONTIG_BREAK_COST
    return CandidateCut(
        int(pair.item[0]), low, high, (low + high + 1) / 2, log_odds, from_markers=True
    )


def _find_opposing_maps(
    all_runs: list[SourceRuns], cut: CandidateCut, pair: MarkerHits
) -> tuple[int, ...]:
    """Return the maps with one run across `cut` that could have shown the jump between `pair`."""
    changes_chromosome = pair.chromosome[0] != pair.chromosome[1]
    return tuple(
        runs.source
        for runs in all_runs
        if len(flanks := runs.get_flanking_markers(cut)) == 2
        and runs.runs[flanks[0]] == runs.runs[flanks[1]]
        and (changes_chromosome or runs.has_recombination(flanks[0]))
    )


def _add_jump(
    jumps: list[Rearrangement], cut: CandidateCut, source: int, opposing: tuple[int, ...]
) -> None:
    """Add `source` to a jump that another map has within `cut`, or else add a new jump."""
    for index, jump in enumerate(jumps):
        if jump.item == cut.item and cut.low <= jump.edges[0] <= cut.high:
            jumps[index] = replace(jump, supporting=(*jump.supporting, source))
            return
    edges = (round(cut.position),)
    jumps.append(Rearrangement(cut.item, edges, (), cut.log_odds, (source,), opposing, False))


def align_with_cuts(
    rearrangements: list[Rearrangement], cuts: list[CandidateCut], lengths: IntArray
) -> tuple[Rearrangement, ...]:
    """Move the edges of each fault to its final `cuts`. One that has lost a cut is omitted."""
    aligned = []
    for entry in rearrangements:
        contig_cuts = [cut for cut in cuts if cut.item == entry.item and cut.from_markers]
        if entry.is_fault and contig_cuts:
            positions: FloatArray = np.array([cut.position for cut in contig_cuts])
            edges = tuple(
                int(positions[np.abs(positions - bp).argmin()])
                if 0 < bp < lengths[entry.item]
                else bp
                for bp in entry.edges
            )
            if len(set(edges)) == len(edges):
                aligned.append(replace(entry, edges=edges))
        elif not entry.is_fault:
            aligned.append(entry)
    return tuple(aligned)
