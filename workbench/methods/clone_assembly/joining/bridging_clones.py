"""Joins that depend on a single clone, which may be chimeric or a mixed well."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.clone_assembly.joining.ends import (
    OVERLAP_TOLERANCE,
    EndMatcher,
    extract_right_end,
    score_join,
)
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import FingerprintModel

MAX_THIN_OVERLAP = 0.45  # clone lengths; flanks that overlap more do not depend on one clone
MIN_BLOCKING_OVERHANG = 0.15  # clone lengths; a clone that protrudes more may block a join
# Bin width, smoothing and range of the histogram of ln(length / typical length).
LOG_LENGTH_STEP, LOG_LENGTH_SD, LOG_LENGTH_LIMIT = 0.02, 0.1, 2.0
UNDETECTED_LENGTHS = (1.0, 1.2, 1.4, 1.7, 2.0)  # clone lengths; short chimeras often go undetected
UNDETECTED_PER_DETECTED = 0.5  # prior ratio of undetected to detected chimeras
TRUE_BRIDGE_PROBABILITY = 0.3  # that an intact end clone reaches the next contig
END_COUNT_FACTOR = 10  # raises the threshold: undoing a join needs more evidence than making one
# Natural log ratios of the flanks: a floor, and the score below which they are tested as ends.
MIN_FLANK_LOG_RATIO, WEAK_FLANK_LOG_RATIO = -6.0, 6.0


class BridgingClone(NamedTuple):
    item: int
    cut: int
    left: Contig  # the flanks, without the clone
    right: Contig
    flank_log_ratio: float  # 0 where the flanks do not touch

    def compute_false_join_probability(self, chimera_odds: FloatArray) -> float:
        """Return the probability that the join is false, given `compute_chimera_odds`."""
        posterior_odds = chimera_odds[self.item] * np.exp(
            -max(self.flank_log_ratio, MIN_FLANK_LOG_RATIO)
        )
        return float(posterior_odds / (1 + posterior_odds))


def compute_chimera_odds(
    model: FingerprintModel, contigs: Sequence[Contig], chimeras: Collection[int]
) -> FloatArray:
    """Return, for each clone at a contig's end, the odds that it is a chimera of two ends.

    The detected `chimeras` give the rate of chimerism at each clone length.
    """
    typical_length = model.typical_clone_length
    log_length = np.log(np.maximum(model.lengths / typical_length, 1e-9)).clip(
        -LOG_LENGTH_LIMIT, LOG_LENGTH_LIMIT
    )
    grid = np.arange(-LOG_LENGTH_LIMIT, LOG_LENGTH_LIMIT + LOG_LENGTH_STEP, LOG_LENGTH_STEP)
    gaussian = np.exp(
        -(((grid[:, None] - grid[1:] + LOG_LENGTH_STEP / 2) / LOG_LENGTH_SD) ** 2) / 2
    )

    def count_smoothed(log_lengths: FloatArray) -> FloatArray:
        return gaussian @ np.histogram(log_lengths, grid)[0]

    undetected = (
        (1 + UNDETECTED_PER_DETECTED * len(chimeras))
        * count_smoothed(np.log(UNDETECTED_LENGTHS))
        / len(UNDETECTED_LENGTHS)
    )
    chimera_density = count_smoothed(log_length[list(chimeras)]) + undetected
    intact_density = (
        count_smoothed(
            np.concatenate([log_length[:0], *(log_length[contig.items] for contig in contigs)])
        )
        + 0.1
    )
    spanned = sum(contig.right - contig.left for contig in contigs)
    end_fraction = min(2 * len(contigs) * typical_length / max(spanned, typical_length), 1)
    return np.interp(
        log_length,
        grid,
        chimera_density * end_fraction / (intact_density * TRUE_BRIDGE_PROBABILITY),
    )


def find_bridging_clones(model: FingerprintModel, contig: Contig) -> list[BridgingClone]:
    """Return each clone that spans a thin cut, once, at the cut where its flanks overlap least."""
    bridges, typical_length = [], model.typical_clone_length
    middle, radius = contig.middle, 2 * model.overlap_grid[-1]
    baseline = np.log(np.mean(model.overlap_grid <= OVERLAP_TOLERANCE * typical_length))
    for index, cut in _find_thin_cuts(contig, MAX_THIN_OVERLAP * typical_length).items():
        first, last = np.searchsorted(middle, [middle[cut - 1] - radius, middle[cut] + radius])
        sides = np.arange(first, cut), np.arange(cut, last)
        left, right = (contig[rows[rows != index]] for rows in sides)
        if len(left) and len(right):
            flank_log_ratio = score_join(model, left, right) - baseline
            bridges.append(
                BridgingClone(int(contig.items[index]), cut, left, right, flank_log_ratio)
            )
    return bridges


def find_blocking_clones(
    model: FingerprintModel,
    contigs: Sequence[Contig],
    bridges: Sequence[list[BridgingClone]],
    compute_threshold: Callable[[int], float],
    job: Job,
) -> list[int]:
    """Return the bridging and end clones without which an end would join another contig.

    The foreign half of a chimera keeps a contig from its true neighbour. `compute_threshold` gives
    the join threshold for a number of ends.
    """
    candidates: list[tuple[int, int, Contig]] = []  # contig index, omitted clone, resulting end
    for contig_index, contig in enumerate(contigs):
        for side in (contig, contig.flip_orientation()):
            end = extract_right_end(model, side)
            candidates.append((contig_index, -1, end))
            if (
                len(end) > 1
                and end.right - np.sort(end.end)[-2]
                > MIN_BLOCKING_OVERHANG * model.typical_clone_length
            ):
                keep_mask = np.arange(len(end)) != end.end.argmax()
                candidates.append((contig_index, int(end.items[~keep_mask][0]), end[keep_mask]))
        for bridge in bridges[contig_index]:
            sides = (
                [bridge.left, bridge.right.flip_orientation()]
                if bridge.flank_log_ratio < WEAK_FLANK_LOG_RATIO
                else []
            )
            candidates += [
                (contig_index, bridge.item, extract_right_end(model, side)) for side in sides
            ]
    owners, items = (
        np.array([candidate[column] for candidate in candidates], np.int64) for column in (0, 1)
    )
    end_overlaps = EndMatcher(model, exact=False).match_ends(
        [candidate[2] for candidate in candidates], job, owners
    )
    end_overlaps = end_overlaps.select_rows(
        end_overlaps.log_ratio >= compute_threshold(END_COUNT_FACTOR * len(candidates))
    )
    return np.setdiff1d(items[np.append(end_overlaps.first, end_overlaps.second)], [-1]).tolist()


def _find_thin_cuts(contig: Contig, max_overlap: float) -> dict[int, int]:
    """Map each index without which a cut's flanks overlap under `max_overlap` to that cut."""
    if len(contig) < 3:
        return {}
    rightmost, max_end, second_end = (
        column[:-1] for column in _compute_running_top_two(contig.end)
    )
    leftmost, neg_min_start, neg_second_start = (
        column[-2::-1] for column in _compute_running_top_two(-contig.start[::-1])
    )
    overlap = np.append(second_end + neg_min_start, max_end + neg_second_start)
    rows = np.append(rightmost, len(contig) - 1 - leftmost)
    cuts = np.tile(np.arange(1, len(contig)), 2)
    thin = np.flatnonzero((overlap < max_overlap) & np.isfinite(overlap))
    thin = thin[np.argsort(-overlap[thin], kind="stable")]
    return dict(zip(rows[thin].tolist(), cuts[thin].tolist(), strict=True))


def _compute_running_top_two(values: FloatArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return, for each prefix, the index of its maximum, the maximum and the runner-up."""
    highest = np.maximum.accumulate(values)
    previous = np.append(-np.inf, highest[:-1])
    argmax = np.maximum.accumulate(np.where(values > previous, np.arange(len(values)), 0))
    return argmax, highest, np.maximum.accumulate(np.minimum(values, previous))


def select_unreliable_bridges(
    bridges: Sequence[BridgingClone], chimera_odds: FloatArray, max_false_joins: float
) -> list[int]:
    """Return the clones to remove to keep the expected false joins below `max_false_joins`."""
    ranked = sorted(
        (bridge.compute_false_join_probability(chimera_odds), bridge.item) for bridge in bridges
    )
    kept_count = np.searchsorted(
        np.cumsum([probability for probability, _ in ranked]), max_false_joins
    )
    return [item for _, item in ranked[kept_count:]]
