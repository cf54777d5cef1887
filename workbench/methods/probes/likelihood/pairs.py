"""The likelihood of each amount of overlap between two clones, from their calls alone."""

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.clone_assembly.model.fingerprint_model import CloneOverlaps
from workbench.methods.probes.datasets import HIT, NEGATIVE, SparseCalls
from workbench.methods.probes.likelihood.panel import ProbePanel
from workbench.methods.probes.noise.model import ProbeNoiseModel, compute_no_signal_probability

OVERLAP_BIN_COUNT = 16
OVERLAP_FRACTIONS = (np.arange(OVERLAP_BIN_COUNT) + 0.5) / OVERLAP_BIN_COUNT  # of a clone
PAIR_BLOCK_SIZE = 20_000  # pairs per task


def compute_pair_terms(noise: ProbeNoiseModel, fractions: FloatArray) -> FloatArray:
    """Return [probe, first call, second call, fraction]: the log ratio against unrelated clones.

    With q the probability of no signal, u the site rate, a the false negative rate and t the
    overlap fraction, the probability of no signal in either clone is q² exp(u t (1 - a)²).
    """
    # A first hit does not prove a site, so a single-copy probe is no rarer than its false hits.
    rate = np.maximum(noise.conditional_rate, np.minimum(noise.rate, noise.false_positive))
    no_signal = compute_no_signal_probability(rate, noise.false_negative, noise.false_positive)
    covariance = np.expm1(np.outer(rate * (1 - noise.false_negative) ** 2, fractions))
    residual = np.zeros((len(rate), 3))
    residual[:, NEGATIVE], residual[:, HIT] = 1, -no_signal / (1 - no_signal)
    both = residual[:, :, None] * residual[:, None, :]
    return np.log1p(both[..., None] * covariance[:, None, None, :])


class ProbePairScorer:
    """Decomposes a pair's sum over all probes, so that only non-negative cells cost time."""

    def __init__(self, panel: ProbePanel) -> None:
        from scipy.sparse import csr_array

        calls, noise, used = panel.calls, panel.noise, panel.used
        terms = compute_pair_terms(noise, OVERLAP_FRACTIONS) * used[:, None, None, None]
        neither = terms[:, NEGATIVE, NEGATIVE]
        single = terms[:, NEGATIVE] - neither[:, None]
        interaction = terms - single[:, None] - single[:, :, None] - neither[:, None, None]
        cells = np.ones(len(calls.call), np.float32), 3 * calls.probe + calls.call, calls.offsets
        marginal = csr_array(cells, (calls.clone_count, 3 * len(used))) @ single.reshape(
            -1, len(OVERLAP_FRACTIONS)
        )
        self._calls = calls
        self._interaction = interaction.astype(np.float32, order="C")
        self._marginal = (marginal + neither.sum(axis=0) / 2).astype(np.float32)

    def compute_curves(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return log ratios as [pair, fraction]. Fastest if the pairs are grouped by `first`."""
        first, second = first.astype(np.int32), second.astype(np.int32)
        shared = _sum_interactions(self._calls, self._interaction, first, second)
        return shared + self._marginal[first] + self._marginal[second]

    def score_pairs(self, first: IntArray, second: IntArray) -> CloneOverlaps:
        """Return each pair's log ratio and mean overlap, under a uniform prior on the overlap."""
        curves = self.compute_curves(first, second)
        peak = curves.max(axis=1, initial=-np.inf)
        weights = np.exp(np.maximum(curves - peak[:, None], -40))
        total = weights.sum(axis=1)
        fraction = (weights @ OVERLAP_FRACTIONS / total).astype(np.float32)
        return CloneOverlaps(first, second, peak + np.log(total / len(OVERLAP_FRACTIONS)), fraction)

    def find_overlaps(self, pairs: IntArray, job: Job) -> CloneOverlaps:
        """Return the pairs whose log ratio is positive."""

        def score_block(span: tuple[int, int]) -> CloneOverlaps:
            overlaps = self.score_pairs(*pairs[:, slice(*span)])
            return overlaps.select_rows(overlaps.log_ratio > 0)

        overlaps = job.map_distributed(
            "Scoring overlaps",
            score_block,
            split_range(pairs.shape[1], PAIR_BLOCK_SIZE) or [(0, 0)],
        )
        return CloneOverlaps(*map(np.concatenate, zip(*overlaps, strict=True)))


@kernel
def _sum_interactions(
    calls: SparseCalls, interaction: FloatArray, first: IntArray, second: IntArray
) -> FloatArray:
    curves = np.zeros((len(first), OVERLAP_BIN_COUNT), np.float32)
    terms = interaction.reshape(-1, OVERLAP_BIN_COUNT)
    rows = np.empty(len(interaction) + 1, np.uint32)
    first_calls, current = np.zeros(len(interaction), np.uint8), -1
    for pair in range(len(first)):
        if first[pair] != current:
            if current >= 0:
                for cell in range(calls.offsets[current], calls.offsets[current + 1]):
                    first_calls[calls.probe[cell]] = NEGATIVE
            current = first[pair]
            for cell in range(calls.offsets[current], calls.offsets[current + 1]):
                first_calls[calls.probe[cell]] = calls.call[cell]
        low, high = calls.offsets[second[pair]], calls.offsets[second[pair] + 1]
        probes, second_calls, total = calls.probe[low:high], calls.call[low:high], curves[pair]
        count = 0
        for cell in range(len(probes)):
            probe = np.uint32(probes[cell])
            rows[count] = 9 * probe + 3 * first_calls[probe] + second_calls[cell]
            count += first_calls[probe] != NEGATIVE
        for row in rows[:count]:
            for fraction in range(len(total)):
                total[fraction] += terms[row, fraction]
    return curves
