"""Candidate breakpoints: where the evidence along a contig changes from one locus to another."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, NumericArray
from workbench.methods.anchoring.model.links import (
    AGP,
    CONFIDENT_LOG_ODDS,
    ContigMatches,
    EvidenceLinks,
    MarkerHits,
)
from workbench.methods.anchoring.model.statistics import iter_groups
from workbench.methods.anchoring.scaffolding.segmentation import (
    MarkerSegmenter,
)

SECOND_MATCH_LOG_ODDS = 2.5  # added where the rest of the contig matches elsewhere
DISCORDANT_END_LOG_ODDS = 3.0  # added where an unmatched end has only discordant markers
BREAKPOINT_OFFSET_BP = 2000  # typical distance from the last matching anchor point
MIN_CUT_TOLERANCE_BP = 10_000  # by which two maps may differ on one breakpoint


@dataclass(frozen=True)
class CandidateCut:
    item: int
    low: float  # bounds of the position
    high: float
    position: float
    log_odds: float  # of a false join here; at most 0 for a bridge between two maps
    tolerance: float = MIN_CUT_TOLERANCE_BP
    from_markers: bool = False
    manual: bool = False  # made by the curator


def find_cuts(
    segmenter: MarkerSegmenter, known_cuts: list[CandidateCut], gaps: IntArray
) -> list[CandidateCut]:
    """Return one cut for each breakpoint of `known_cuts` or of a physical map.

    `gaps` has the item, start and end of each run of N.
    """
    links = segmenter.links
    contigs = links.create_contig_layout()
    placed = links.locate_concordant_markers(contigs)
    matches = _penalise_discordant_ends(
        links, segmenter.select_majority(placed, contigs.item).markers
    )
    reports = sorted(
        [*known_cuts, *_find_match_cuts(links, matches)],
        key=lambda cut: (cut.item, not cut.manual, cut.high - cut.low + cut.tolerance),
    )
    cuts = []
    for item, contig_reports in groupby(reports, lambda cut: cut.item):
        merged: list[CandidateCut] = []
        for report in contig_reports:
            _add_report(merged, report)
        runs = gaps[slice(*np.searchsorted(gaps[:, 0], [item, item + 1]))]
        by_position = {
            cut.position: cut for cut in (_snap_to_gap(cut, runs) for cut in reversed(merged))
        }
        cuts += [
            by_position[position]
            for position in sorted(by_position)
            if 0 < position < links.lengths[item]
        ]
    return cuts


def _add_report(merged: list[CandidateCut], report: CandidateCut) -> None:
    """Merge `report` into `merged`. Narrow reports come first, so they set the position."""
    for index, cut in enumerate(merged):
        distance = max(cut.low, report.low) - min(cut.high, report.high)
        if not report.manual and distance <= max(cut.tolerance, report.tolerance):
            log_odds = max(cut.log_odds, report.log_odds)
            if not (cut.from_markers and report.from_markers):  # else the same markers again
                log_odds = max(log_odds, cut.log_odds + report.log_odds)
            merged[index] = replace(
                cut, log_odds=log_odds, from_markers=cut.from_markers or report.from_markers
            )
            return
    merged.append(report)


def _snap_to_gap(cut: CandidateCut, runs: IntArray) -> CandidateCut:
    """Move the cut to a nearby run of N, where a scaffold is most likely wrong."""
    near = runs[(runs[:, 2] >= cut.low - cut.tolerance) & (runs[:, 1] <= cut.high + cut.tolerance)]
    if cut.manual or not len(near):
        return replace(cut, position=round(cut.position))
    return replace(cut, position=int(near[np.abs(near[:, 1] - cut.position).argmin(), 1]))


def _penalise_discordant_ends(links: EvidenceLinks, concordant: MarkerHits) -> ContigMatches:
    """Raise the divergence of each unmatched contig end that has only discordant markers."""
    matches, (first, last) = links.matches, links.match_bounds
    origin, length = links.origins[matches.item], links.lengths[matches.item]

    def count_markers(markers: MarkerHits, low: FloatArray, high: NumericArray) -> IntArray:
        axis = np.sort(links.origins[markers.item] + markers.bp)
        return axis.searchsorted(origin + high) - axis.searchsorted(origin + low)

    before, after = (
        DISCORDANT_END_LOG_ODDS
        * ((count_markers(links.markers, *end) > 0) & (count_markers(concordant, *end) == 0))
        for end in ((0 * first, first), (last, length))
    )
    return matches.replace(
        left_divergence=matches.left_divergence + before,
        right_divergence=matches.right_divergence + after,
    )


def _find_match_cuts(links: EvidenceLinks, matches: ContigMatches) -> list[CandidateCut]:
    (first, last), cuts = links.match_bounds, []
    for source_index, indices in iter_groups(links.groups.source[matches.group]):
        if links.sources[source_index].kind == AGP:
            continue
        tolerance = max(3 * links.sources[source_index].error, MIN_CUT_TOLERANCE_BP)
        same = np.diff(matches.item[indices]) == 0
        for left, right in zip(indices[:-1][same], indices[1:][same], strict=True):
            low, high, log_odds = last[left], first[right], _score_cut_between(matches, left, right)
            cuts.append(
                CandidateCut(
                    int(matches.item[left]), low, high, (low + high) / 2, log_odds, tolerance
                )
            )
        for ends, edges, divergence, side in (
            (indices[np.append(True, ~same)], first, matches.left_divergence, -1),
            (indices[np.append(~same, True)], last, matches.right_divergence, 1),
        ):
            for match in ends[divergence[ends] > 0]:
                low, position, high = sorted(
                    edges[match] + side * BREAKPOINT_OFFSET_BP * np.arange(3)
                )
                cuts.append(
                    CandidateCut(
                        int(matches.item[match]), low, high, position, divergence[match], tolerance
                    )
                )
    return cuts


def _score_cut_between(matches: ContigMatches, left: int, right: int) -> float:
    """Return a cut's log odds. Where both maps end: 0 (bridge) for confident matches, else -1."""
    divergence = max(matches.right_divergence[left], matches.left_divergence[right])
    if divergence > 0:
        return divergence + SECOND_MATCH_LOG_ODDS
    confident = (
        np.minimum(matches.strand_log_odds, matches.log_odds)[[left, right]].min()
        >= CONFIDENT_LOG_ODDS
    )
    return 0.0 if confident else -1.0
