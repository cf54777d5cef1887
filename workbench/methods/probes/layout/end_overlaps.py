"""The likelihood ratio that the ends of two contigs overlap, for every amount of overlap.

An approximate curve tests only whether each probe has a site anywhere in the overlap. Where it is
high, the exact likelihood of the joint layout replaces it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import deduplicate_pairs
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.probes.datasets import HIT, SparseCalls
from workbench.methods.probes.likelihood.hmm import (
    compute_layout_log_ratio,
    compute_log_product,
    run_forward_backward,
)
from workbench.methods.probes.likelihood.panel import EmissionMatrix, ProbePanel
from workbench.methods.probes.likelihood.screening import find_candidate_pairs

END_OVERLAPS = 0.02 + 0.04 * np.arange(33)  # clone lengths
MAX_END_CLONES = 40  # an end with more is subsampled
MIN_REFINED_LOG_RATIO = 0.5  # natural; a lower approximate score is not computed exactly
PEAK_MARGIN = 4.0  # natural log ratio below the peak, beyond which a score is negligible
MAX_UNSCREENED_ENDS = 60  # up to this many, all pairs of ends are scored
CANDIDATES_PER_END = 4  # for each screening depth
# The floor for markers between contigs, so that a join needs two hits.
MIN_FALSE_POSITIVE_RATE = 0.02
SCREENING_DEPTHS = (0.3, 0.6, 1.0)  # clone lengths from the end


class ProbeEndProfile(NamedTuple):
    clones: Contig  # shifted to end at 0
    # [overlap, common probe]: the probability of no site in the overlap, divided by its prior
    no_site_ratios: FloatArray
    site_probes: list[IntArray]  # the probes that probably have a site, for each screening depth


class ProbeEndScorer:
    def __init__(self, panel: ProbePanel, overlaps: FloatArray) -> None:
        self.panel = self._conservative_panel = panel
        if panel.single_copy:
            noise = replace(
                panel.noise,
                false_positive=np.maximum(panel.noise.false_positive, MIN_FALSE_POSITIVE_RATE),
            )
            self._conservative_panel = ProbePanel(panel.calls, noise, panel.used)
        self.overlaps = overlaps
        self._depths = np.maximum(overlaps, 0.01)
        self._screening_indices = np.searchsorted(overlaps, SCREENING_DEPTHS)
        # The last column, that of the pooled probes, is 0 and so has no effect.
        self._no_site_odds = np.zeros((len(overlaps), len(panel.common) + 1), np.float32)
        self._no_site_odds[:, :-1] = 1 / np.expm1(np.outer(self._depths, panel.rate[panel.common]))

    def build_profile(self, contig: Contig) -> ProbeEndProfile:
        if len(contig) > MAX_END_CLONES:
            contig = contig[np.linspace(0, len(contig) - 1, MAX_END_CLONES).astype(np.intp)]
        contig = contig.shift_by(-contig.right)
        emissions, probes, _ = self.panel.build_emissions(contig.items)
        lengths = np.full((len(contig) + 1, len(self._depths)), np.nan)
        lengths[-1] = self._depths[::-1]
        bounds = np.append(contig.start, -0.1), np.append(contig.end, 0)
        no_site = run_forward_backward(emissions, *bounds, lengths).no_site_probabilities[-1, ::-1]
        no_site_ratios = no_site * np.exp(np.outer(self._depths.astype(np.float32), emissions.rate))
        site_probes = [
            np.sort(probes[no_site_ratios[depth, :-1] < 0.9]) for depth in self._screening_indices
        ]
        return ProbeEndProfile(
            contig, no_site_ratios[:, : self._no_site_odds.shape[1]].copy(), site_probes
        )

    def score_overlaps(self, first_end: ProbeEndProfile, second_end: ProbeEndProfile) -> FloatArray:
        curve = _approximate_curve(
            first_end.no_site_ratios, second_end.no_site_ratios, self._no_site_odds
        )
        if self.panel.is_sparse or curve.max() > MIN_REFINED_LOG_RATIO:
            left, right = first_end.clones, second_end.clones
            panel = self._conservative_panel if min(len(left), len(right)) > 1 else self.panel
            emissions = panel.build_emissions(np.append(left.items, right.items[::-1]))[0]
            start = np.append(left.start, -right.end[::-1])
            end = np.append(left.end, -right.start[::-1])
            curve += 1e6 * self.panel.is_sparse
            _refine_curve(emissions, start, end, len(left), self.overlaps, curve)
        return curve

    def find_candidate_joins(self, profiles: Sequence[ProbeEndProfile], job: Job) -> IntArray:
        if len(profiles) <= MAX_UNSCREENED_ENDS and not self.panel.is_sparse:
            return np.array(np.triu_indices(len(profiles), 1))
        pairs = []
        for probes in zip(*(profile.site_probes for profile in profiles), strict=True):
            clone = np.repeat(np.arange(len(profiles)), [len(end_probes) for end_probes in probes])
            calls = SparseCalls.from_sorted_cells(
                clone, np.concatenate(probes), np.full(len(clone), HIT), len(profiles)
            )
            pairs.append(find_candidate_pairs(calls, len(self.panel.used), CANDIDATES_PER_END, job))
        return deduplicate_pairs(pairs)


@kernel
def _approximate_curve(
    first_end: FloatArray, second_end: FloatArray, odds: FloatArray
) -> FloatArray:
    curve, ratios, unit = np.empty(len(odds)), np.empty(odds.shape[1], np.float32), np.float32(1)
    for overlap in range(len(odds)):
        for column in range(len(ratios)):
            agreement = (first_end[overlap, column] - unit) * (second_end[overlap, column] - unit)
            ratios[column] = max(unit + odds[overlap, column] * agreement, np.float32(1e-6))
        curve[overlap] = compute_log_product(ratios, 0.0)
    return curve


@kernel
def _refine_curve(
    emissions: EmissionMatrix,
    start: FloatArray,
    end: FloatArray,
    left_count: int,
    overlaps: FloatArray,
    curve: FloatArray,
) -> None:
    """Replace values of `curve` by exact ones, highest first, until the rest are negligible."""
    null_score = _score_joint_layout(emissions, start, end, left_count, -1.0)
    pending = curve.copy()
    cutoff = MIN_REFINED_LOG_RATIO
    for _ in range(len(curve)):
        highest = pending.argmax()
        if pending[highest] > cutoff:
            curve[highest] = (
                _score_joint_layout(emissions, start, end, left_count, overlaps[highest])
                - null_score
            )
            pending[highest], cutoff = -np.inf, max(cutoff, curve[highest] - PEAK_MARGIN)


@kernel
def _score_joint_layout(
    emissions: EmissionMatrix, start: FloatArray, end: FloatArray, left_count: int, overlap: float
) -> float:
    start, end = start.copy(), end.copy()
    for clone in range(left_count, len(start)):
        start[clone], end[clone] = start[clone] - overlap, end[clone] - overlap
    return compute_layout_log_ratio(emissions, start, end)
