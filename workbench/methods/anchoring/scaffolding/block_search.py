"""Search for inverted and transposed blocks of one contig, in all genetic maps at once.

The right order of a contig's markers gives the shortest map. Inverting or transposing blocks
changes that length only at their edges, so each map scores a proposal from a few positions, in its
own cM and with its own error. A map without recombination there scores 0.
"""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.anchoring.model.links import CONFIDENT_LOG_ODDS, MARKER_LOG_ODDS
from workbench.methods.anchoring.model.statistics import estimate_direction
from workbench.methods.anchoring.scaffolding.segmentation import CONTIG_BREAK_COST

LENGTH_SD_FACTOR = 3.0  # SD of a change in map length, in marker errors; it involves six or more
MIN_DISORDER_SD = 5.0  # markers that run backwards by less are not searched
MAX_EDGES = 24  # of each sort, in one disordered range; the search is cubic in them
MAX_EDGES_PER_JUMP = 3  # other maps' markers divide one map's jump into many intervals
EDGE_PENALTY_Z = 3.0  # makes a proposal with fewer breakpoints win a near tie
MAX_REMAINING_FRACTION = (
    0.5  # of the jumps at the edges; if more remains, the proposal is no repair
)
TRANSPOSITION_STRANDS = (False, False), (True, False), (False, True)


class MarkerTrack(NamedTuple):
    """The markers of one linkage group along a contig, without single outliers."""

    source: int
    bp: FloatArray  # ascending
    cm: FloatArray
    error: FloatArray  # SD in cM around each marker


class BlockProposal(NamedTuple):
    edges: tuple[float, ...]  # as in `Rearrangement`
    inverted: tuple[bool, ...]
    tracks: list[MarkerTrack]
    track_log_odds: FloatArray  # that the proposal is better than the contig
    log_odds: float  # the sum of the tracks that support it, with the prior of its breakpoints


class ProposalScores(NamedTuple):
    """[track, proposal]"""

    z: FloatArray  # of the decrease in map length
    log_odds: FloatArray


def find_block_proposals(
    tracks: list[MarkerTrack], start: float, end: float
) -> Iterator[BlockProposal]:
    """Yield the best proposals between `start` and `end`. A track has at least two markers.

    One with a single breakpoint may be a chimera, so its blocks are searched as contigs are.
    """
    for proposal in _find_disjoint_proposals(tracks, start, end):
        yield proposal
        if sum(start < edge < end for edge in proposal.edges) == 1:
            for low, high in pairwise(proposal.edges):
                inner = [_clip_track(track, low, high) for track in tracks]
                yield from find_block_proposals([t for t in inner if len(t.bp) > 1], low, high)


def _clip_track(track: MarkerTrack, low: float, high: float) -> MarkerTrack:
    rows = slice(*track.bp.searchsorted([low, high]))
    return MarkerTrack(track.source, track.bp[rows], track.cm[rows], track.error[rows])


def _find_disjoint_proposals(
    tracks: list[MarkerTrack], start: float, end: float
) -> Iterator[BlockProposal]:
    disordered = [_find_disordered_markers(track) for track in tracks]
    if not any(mask.any() for mask in disordered):
        return
    bp = np.unique(np.concatenate([track.bp for track in tracks]))
    middles = (bp[:-1] + bp[1:] + 1) / 2
    jump_z, is_border = np.zeros(len(middles)), np.zeros(len(middles), bool)
    is_candidate = is_border.copy()
    max_z, jump_id = np.zeros(len(middles)), np.zeros(len(middles))
    for track, mask in zip(tracks, disordered, strict=True):
        rank = track.bp.searchsorted(middles)
        left, right = (rank - 1).clip(0), rank.clip(max=len(mask) - 1)
        touches = (mask[left] | mask[right]) & (left < right)
        z = touches * np.abs(track.cm[right] - track.cm[left]) / track.error[left]
        jump_z += z
        jump_id, max_z = np.where(z > max_z, track.bp[left], jump_id), np.maximum(z, max_z)
        is_border |= mask[left] != mask[right]
        is_candidate |= touches
    indices = np.flatnonzero(is_candidate)
    used_ranges: list[tuple[float, float]] = []
    for run in np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1):
        ranked = run[np.argsort(-jump_z[run], kind="stable")]
        ranked = ranked[_count_earlier_equals(jump_id[ranked]) < MAX_EDGES_PER_JUMP]
        selected = np.union1d(ranked[:MAX_EDGES], ranked[is_border[ranked]][:MAX_EDGES])
        edges = np.concatenate([[start], middles[selected], [end]])
        yield from _select_proposals(tracks, edges, used_ranges)


def _count_earlier_equals(keys: FloatArray) -> IntArray:
    order = np.argsort(keys, kind="stable")
    counts = np.empty(len(keys), np.int64)
    counts[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return counts


def _find_disordered_markers(track: MarkerTrack) -> BoolArray:
    """Return a mask of the markers with a higher one before them and a lower one after them."""
    cm = track.cm * estimate_direction(track.bp, track.cm)
    excess = np.maximum.accumulate(cm) - np.minimum.accumulate(cm[::-1])[::-1]
    return excess > MIN_DISORDER_SD * track.error


def _select_proposals(
    tracks: list[MarkerTrack], edges: FloatArray, used_ranges: list[tuple[float, float]]
) -> Iterator[BlockProposal]:
    """Yield proposals by descending score, and add their ranges to `used_ranges`."""
    pairs, triples = (np.array(list(combinations(range(len(edges)), n))) for n in (2, 3))
    ranked = []
    patterns: list[tuple[IntArray, tuple[bool, ...]]] = [
        (pairs, (True,)),
        *((triples, n) for n in TRANSPOSITION_STRANDS),
    ]
    for indices, inverted in patterns:
        z, log_odds = score_proposals(tracks, edges, indices, inverted)
        breakpoint_count = ((indices > 0) & (indices < len(edges) - 1)).sum(axis=1)
        span = (edges[indices[:, -1]] - edges[indices[:, 0]]) / np.ptp(edges)
        is_supporting = log_odds > CONFIDENT_LOG_ODDS
        penalty = EDGE_PENALTY_Z * breakpoint_count + span
        total = np.linalg.norm(z * is_supporting, axis=0) - penalty
        posterior = (log_odds * is_supporting).sum(axis=0) - CONTIG_BREAK_COST * breakpoint_count
        ranked += [
            (
                -total[row],
                tuple(edges[indices[row]].tolist()),
                inverted,
                log_odds[:, row],
                posterior[row],
            )
            for row in np.flatnonzero(posterior > 0).tolist()
        ]
    for _, bounds, inverted, track_log_odds, log_odds in sorted(ranked, key=lambda entry: entry[0]):
        if not any(low < bounds[-1] and bounds[0] < high for low, high in used_ranges):
            used_ranges.append((bounds[0], bounds[-1]))
            yield BlockProposal(bounds, inverted, tracks, track_log_odds, float(log_odds))


def score_proposals(
    tracks: list[MarkerTrack], edges: FloatArray, indices: IntArray, inverted: tuple[bool, ...]
) -> ProposalScores:
    """Score reversing the order of the blocks between each row of `indices` into `edges`."""
    scores = []
    for track in tracks:
        rank = track.bp.searchsorted(edges)[indices.T]
        padded = np.pad(track.cm, 1, constant_values=np.nan)  # a contig's end adds no length
        before, after = padded[rank], padded[rank + 1]
        ends = [before[0]]
        for block in reversed(range(len(inverted))):
            ends += [after[block], before[block + 1]][:: -1 if inverted[block] else 1]
        path = np.array([*ends, after[-1]])
        old = np.nansum(np.abs(after - before), axis=0)
        new = np.nansum(np.abs(path[1::2] - path[::2]), axis=0)
        error = track.error[rank.clip(max=len(track.bp) - 1)].max(axis=0)
        z = (old - new) / (LENGTH_SD_FACTOR * error)
        z[(z > 0) & (new > MAX_REMAINING_FRACTION * old)] = 0
        counts = np.diff(rank, axis=0)
        flank_count = len(track.bp) - counts.sum(axis=0)
        if len(inverted) > 1:  # two blocks are evidence about each other, even without flanks
            flank_count[flank_count == 0] = len(track.bp)
        # The fewest markers whose misplacement would explain the same jumps.
        limit = MARKER_LOG_ODDS * (np.minimum(counts.min(axis=0), flank_count) - 1).clip(0)
        scores.append((z, np.sign(z) * np.minimum(z**2 / 2, limit)))
    return ProposalScores(*np.array(scores).transpose(1, 0, 2))
