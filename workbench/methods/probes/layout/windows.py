"""Find the windows of contigs whose probes a clone contains, whatever else it contains."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import MatchWindow
from workbench.methods.probes.likelihood.hmm import run_forward_backward, score_placements
from workbench.methods.probes.likelihood.panel import EmissionMatrix, ProbePanel

WINDOW_STEP = 1 / 14  # clone lengths
WINDOW_LENGTHS = np.arange(17, 2, -1) * WINDOW_STEP
SEARCH_RADIUS = 1.5  # clone lengths from the given position, for either end of a window
MAX_LOCUS_CLONES = 100  # a locus with more is subsampled
ALTERNATIVE_MARGIN = 3.0  # natural log ratio within which a second window competes with the first
PARTIAL_MATCH_LOG_ODDS = -4.0  # the prior log odds that only a part of the clone lies at a locus


class _LocusPosterior(NamedTuple):
    contig: Contig
    emissions: EmissionMatrix  # the last row is that of the located clone
    probes: IntArray
    ends: FloatArray
    no_site_probabilities: FloatArray  # [end, length, probe]


def find_windows(
    panel: ProbePanel, clone: int, loci: Sequence[tuple[Contig, float]]
) -> list[MatchWindow]:
    candidates = [_compute_locus_posterior(panel, clone, contig, middle) for contig, middle in loci]
    # Outside the accepted windows.
    unexplained, remaining_length = np.ones(len(panel.rate), np.float32), 1.0
    accepted: list[MatchWindow] = []
    single_hit_score = ALTERNATIVE_MARGIN - np.log(panel.median_false_positive)
    while candidates:
        scored = [
            _find_best_window(panel, locus, unexplained[locus.probes], remaining_length)
            for locus in candidates
        ]
        best = max(range(len(scored)), key=lambda index: scored[index][0].log_ratio)
        (window, no_site), locus = scored[best], candidates.pop(best)
        # A single extra hit is more likely false than from a second locus, unless the two loci
        # score about equally.
        if window.log_ratio <= (
            min(single_hit_score, accepted[0].log_ratio - ALTERNATIVE_MARGIN) if accepted else 0
        ):
            break
        accepted.append(window)
        unexplained[locus.probes[:-1]] *= no_site[:-1]
        unexplained[locus.probes[-1]] *= no_site[-1]
        remaining_length = max(remaining_length - (window.end - window.start), 0)
    bridge = [extended for extended in map(_extend_to_contig_end, accepted[:2]) if extended]
    return bridge + accepted[2:] if len(bridge) == 2 else accepted


def _extend_to_contig_end(window: MatchWindow) -> MatchWindow | None:
    """Extend to the nearer contig end, since overlapping contigs explain the same probes twice."""
    left_length, right_length = window.end - window.contig.left, window.contig.right - window.start
    if min(left_length, right_length) > WINDOW_LENGTHS[0]:
        return None
    if left_length < right_length:
        return window._replace(start=window.contig.left)
    return window._replace(end=window.contig.right)


def _compute_locus_posterior(
    panel: ProbePanel, clone: int, contig: Contig, middle: float
) -> _LocusPosterior:
    bounds = [middle - SEARCH_RADIUS - 1, middle + SEARCH_RADIUS + 1]
    neighbours = contig[slice(*np.searchsorted(contig.middle, bounds))]
    neighbours = neighbours[neighbours.items != clone]
    neighbours = neighbours[:: len(neighbours) // MAX_LOCUS_CLONES + 1]
    emissions, probes, _ = panel.build_emissions(np.append(neighbours.items, clone))
    low = max(middle - SEARCH_RADIUS, contig.left) + WINDOW_LENGTHS[-1]
    high = min(middle + SEARCH_RADIUS, contig.right)
    ends = np.arange(high, min(low, high) - WINDOW_STEP / 2, -WINDOW_STEP)[::-1]
    lengths = np.full((len(neighbours) + len(ends), len(WINDOW_LENGTHS)), np.nan)
    lengths[len(neighbours) :] = WINDOW_LENGTHS
    neighbour_emissions = emissions._replace(
        absent=emissions.absent[:-1], present=emissions.present[:-1]
    )
    posterior = run_forward_backward(
        neighbour_emissions,
        np.append(neighbours.start, ends - WINDOW_STEP),
        np.append(neighbours.end, ends),
        lengths,
    )
    return _LocusPosterior(
        contig,
        emissions,
        np.append(probes, -1),
        ends,
        posterior.no_site_probabilities[len(neighbours) :],
    )


def _find_best_window(
    panel: ProbePanel, locus: _LocusPosterior, unexplained: FloatArray, remaining_length: float
) -> tuple[MatchWindow, FloatArray]:
    """Return the best window, assuming that the rest of the clone comes from an unknown locus."""
    contig, emissions, ends = locus.contig, locus.emissions, locus.ends[:, None]
    outside_lengths = np.append(
        np.maximum(remaining_length - WINDOW_LENGTHS, 0), remaining_length
    ).astype(np.float32)
    outside = unexplained * np.exp(-np.outer(outside_lengths, emissions.rate))
    rows = np.full(len(ends), len(emissions.absent) - 1)
    scores = score_placements(
        emissions, locus.no_site_probabilities * outside[:-1], rows
    ) - score_placements(emissions, outside[None, -1:], rows[:1])
    at_contig_end = (ends > contig.right - WINDOW_STEP) | (
        ends - WINDOW_LENGTHS < contig.left + WINDOW_STEP
    )
    length_penalty = ((WINDOW_LENGTHS - 1) / max(panel.noise.length_sd, WINDOW_STEP)) ** 2 / 2
    prior = np.where(
        at_contig_end & (WINDOW_LENGTHS < 1), 0, np.maximum(-length_penalty, PARTIAL_MATCH_LOG_ODDS)
    )
    end, length = np.unravel_index((scores + prior).argmax(), scores.shape)
    bounds = max(ends[end, 0] - WINDOW_LENGTHS[length], contig.left), ends[end, 0]
    window = MatchWindow(contig, *map(float, (*bounds, scores[end, length])))
    return window, locus.no_site_probabilities[end, length]
