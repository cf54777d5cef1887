"""Support for each gap of an order: that its two sides are linked, and correctly oriented."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.formatting import LN_10
from workbench.methods.markers.genetics.crosses import Cross, to_chain_distance
from workbench.methods.markers.ordering.hmm import (
    GenotypeModel,
    compute_log_likelihood,
    run_em_step,
    run_forward_filter,
)

# LOD: the prior odds against two given ends being adjacent, plus the cost of fitting their
# distance.
PRIOR_LOD = 2.5
FILE_LOD = 2.0  # weight of the file's placing two markers on one chromosome
GAP_GRID = to_chain_distance(np.concatenate([[0.002], np.arange(0.02, 0.49, 0.02)]))
MAX_COMPARED_GROUPS = 150  # the largest groups, whose ends are compared pairwise
MIN_REVERSAL_GAP = 0.02  # chain scale; a stretch can be inverted only between such gaps or ends
MAX_ADDED_CROSSOVERS = 10  # a reversal that adds more is not worth scoring
MAX_REVERSALS, TRIAL_EM_STEPS = 8, 4  # candidates scored, and steps for each; bound the time


class StretchReversal(NamedTuple):
    first: int  # locus indices, inclusive
    last: int
    lod: float  # of reversing the stretch; negative if the current order is better


class GapSupport(NamedTuple):
    lod: FloatArray  # for each gap, from all the markers on its two sides
    reversals: list[StretchReversal]  # most likely first

    @property
    def confidence(self) -> FloatArray:
        reversal_lod = np.full(len(self.lod) + 2, -np.inf)
        for first, last, lod in self.reversals[::-1]:
            reversal_lod[[first, last + 1]] = lod
        return compute_link_probability(self.lod) * to_probability(-reversal_lod[1:-1])


class EndLinkage(NamedTuple):
    """The most likely distance and phase of two loci."""

    lod: FloatArray
    gap: FloatArray
    phase_flipped: BoolArray


def to_probability(lod: FloatArray | float) -> FloatArray:
    return 1 / (1 + 10 ** -np.clip(lod, -30.0, 30.0))


def compute_link_probability(lod: FloatArray | float) -> FloatArray:
    return to_probability(lod - PRIOR_LOD)


def compute_gap_support(
    totals: FloatArray, gaps: FloatArray, model: GenotypeModel, genotypes: FloatArray
) -> GapSupport:
    from_left = run_forward_filter(totals, gaps, model)[0][:-1]
    from_right = run_forward_filter(np.ascontiguousarray(totals[::-1]), gaps[::-1], model)[0][
        -2::-1
    ]
    transition_ratios = (
        model.cross.compute_transitions(gaps) / model.cross.genotype_frequencies
    ).astype(np.float32)
    ratios = (from_left * (transition_ratios @ from_right[: len(gaps)])).sum(1)
    lod = np.log10(np.maximum(ratios, 1e-6)).sum(1, dtype=np.float64)
    return GapSupport(lod, find_reversals(totals, gaps, model, genotypes))


def compute_end_linkage(ends: FloatArray, cross: Cross) -> EndLinkage:
    """Score all pairs of `ends` from their genotypes, discounting segregation distortion."""
    centred = (
        ends - ends.mean(2, keepdims=True) + cross.genotype_frequencies[:, None].astype(np.float32)
    )
    transition_ratios = (cross.compute_transitions(GAP_GRID) / cross.genotype_frequencies).astype(
        np.float32
    )
    transition_ratios = np.concatenate([transition_ratios, transition_ratios[:, ::-1]]).transpose(
        0, 2, 1
    )
    lods = np.zeros((len(ends), len(ends), len(transition_ratios)), np.float32)
    for index, end in enumerate(centred):
        ratios = np.einsum("gti,lti->lgi", transition_ratios @ end, centred[index + 1 :])
        lods[index, index + 1 :] = np.log10(np.maximum(ratios, 1e-3)).sum(2)
    lods += lods.transpose(1, 0, 2)
    phase, gap = np.divmod(lods.argmax(2), len(GAP_GRID))
    return EndLinkage(lods.max(2), GAP_GRID[gap], phase == 1)


def find_reversals(
    totals: FloatArray, gaps: FloatArray, model: GenotypeModel, genotypes: FloatArray
) -> list[StretchReversal]:
    """Return the few reversals that add the fewest crossovers, each scored by likelihood."""
    cuts = np.concatenate([[0], 1 + np.flatnonzero(gaps > MIN_REVERSAL_GAP), [len(totals)]])
    first, stop = (cuts[side] for side in np.triu_indices(len(cuts), 1))
    proper = (stop - first > 1) & (stop - first < len(totals))
    if not proper.any():
        return []
    first, last = first[proper], stop[proper] - 1
    dosage = (model.cross.contrasts.astype(np.float32) @ genotypes).reshape(len(genotypes), -1)
    # The padding is a dummy locus past each end, equally similar to all others.
    similarity = np.pad(dosage @ dosage.T, 1)
    current_similarity = similarity[first, first + 1] + similarity[last + 1, last + 2]
    reversed_similarity = similarity[first, last + 1] + similarity[first + 1, last + 2]
    added, reversals = (current_similarity - reversed_similarity) / 2, []
    candidates = np.argsort(added, kind="stable")[:MAX_REVERSALS]
    candidates = candidates[added[candidates] < MAX_ADDED_CROSSOVERS]
    baseline = compute_fitted_log_likelihood(totals, gaps, model) if len(candidates) else 0
    for index in candidates:
        order, initial_gaps = reverse_stretch(gaps, first[index], last[index])
        lod = (compute_fitted_log_likelihood(totals[order], initial_gaps, model) - baseline) / LN_10
        reversals.append(StretchReversal(int(first[index]), int(last[index]), lod))
    return sorted(reversals, key=lambda reversal: -reversal.lod)


def reverse_stretch(gaps: FloatArray, first: int, last: int) -> tuple[IntArray, FloatArray]:
    """Return the locus order and gaps with loci `first` to `last` reversed."""
    order, new_gaps = np.arange(len(gaps) + 1), gaps.copy()
    order[first : last + 1] = order[first : last + 1][::-1]
    new_gaps[first:last] = gaps[first:last][::-1]
    return order, new_gaps


def compute_fitted_log_likelihood(
    totals: FloatArray, gaps: FloatArray, model: GenotypeModel
) -> float:
    for _ in range(TRIAL_EM_STEPS):
        gaps = run_em_step(totals, gaps, model)[0]
    return compute_log_likelihood(totals, gaps, model)
