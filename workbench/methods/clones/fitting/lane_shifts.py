"""Estimation of the shifts of lanes that ran fast or slow as a whole."""

import numpy as np

from workbench.compute.jobs import Job, raise_if_cancelled
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.clone_assembly.assembler.seed_contigs import compute_pair_threshold
from workbench.methods.clones.noise.lanes import Lanes
from workbench.methods.clones.overlaps.pair_scoring import PairScores, score_pairs
from workbench.methods.clones.overlaps.screening import screen_pairs

SWEEPS = 4  # iterations that average each lane's shift over its partners
MIN_REPORTED_SHIFT = 2.0  # band SDs; a lane that is shifted further is flagged
TRIAL_SHIFTS = np.array([-12, -9, -6, -3, 3, 6, 9, 12], np.float32)  # band SDs
MAX_TRIAL_LANES = 2000  # bounds the time
TRIAL_PARTNERS = 8  # pairs scored exactly for each shifted copy


def estimate_small_shifts(sizes: IntArray, pairs: IntArray, scores: PairScores) -> FloatArray:
    """Return each lane's shift against the clones that overlap it, shrunk for sampling noise."""
    strong = scores.log_ratio > compute_pair_threshold(len(sizes))
    lane, partner = np.append(pairs[:, strong], pairs[::-1, strong], axis=1)
    difference = np.append(scores.shift[strong], -scores.shift[strong])
    partner_counts, shifts = np.bincount(lane, minlength=len(sizes)), np.zeros(len(sizes))
    if not len(lane):
        return shifts
    for _ in range(SWEEPS):
        raise_if_cancelled()
        shifts = np.bincount(lane, difference + shifts[partner], len(sizes)) / (partner_counts + 1)
    noise = 1 / np.maximum(sizes, 1)
    signal = max(float(np.mean((shifts**2 - noise)[partner_counts > 0])), 0.0)
    return np.where(
        np.abs(shifts) > MIN_REPORTED_SHIFT / 2, shifts, shifts * signal / (signal + noise)
    )


def search_large_shifts(
    lanes: Lanes, isolated: IntArray, agreement: float, job: Job
) -> tuple[FloatArray, IntArray]:
    """Try the `isolated` lanes at several shifts; return all lanes' shifts and the new pairs."""
    lane_count = len(lanes.sizes)
    trial_lanes = np.repeat(isolated[:MAX_TRIAL_LANES], len(TRIAL_SHIFTS))
    trial_shifts = np.resize(TRIAL_SHIFTS, len(trial_lanes))
    copies = lanes.select_lanes(trial_lanes)
    copies.value[:] -= np.repeat(trial_shifts, copies.sizes)
    copy, partner = screen_pairs(lanes, TRIAL_PARTNERS, job, copies)
    copy, partner = np.stack([copy, partner])[:, ~np.isin(partner, isolated)]
    partners, inverse = np.unique(partner, return_inverse=True)
    scores = score_pairs(
        copies.append_lanes(lanes.select_lanes(partners)),
        copy,
        inverse + len(trial_lanes),
        agreement,
        job,
    )
    order = np.argsort(scores.log_ratio)
    order = order[
        scores.log_ratio[order] > compute_pair_threshold(lane_count) + np.log(len(TRIAL_SHIFTS))
    ]
    shifts = np.zeros(lane_count)
    # The best comes last.
    shifts[trial_lanes[copy[order]]] = trial_shifts[copy[order]] + scores.shift[order]
    pairs = np.stack([trial_lanes[copy], partner])
    return shifts, pairs[:, (shifts[pairs[0]] != 0) & (scores.log_ratio > 0)]
