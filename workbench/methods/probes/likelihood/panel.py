"""The calls with their noise model, and dense emission matrices for a few clones at a time."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.probes.datasets import HIT, NEGATIVE, UNTESTED, SparseCalls
from workbench.methods.probes.noise.model import (
    ProbeNoiseModel,
    compute_all_missed_probability,
    compute_no_signal_probability,
)

# Sites per clone length; a rarer probe gets a column only if it hits one of the clones.
RARE_PROBE_RATE = 0.02
POOLED_RATE = 0.01  # sites per clone length, of the column that pools the other rare probes


class EmissionMatrix(NamedTuple):
    """A row for each clone and a column for each probe, the common probes first.

    The last column pools the rare probes that hit none of the clones, and counts `pooled_count`
    times. The entries are likelihood ratios of a call, against a clone of unknown position.
    """

    rate: FloatArray
    absent: FloatArray  # if the clone has no site of the probe
    present: FloatArray
    pooled_count: float


class ProbePanel:
    """Probes that are not `used` must have no cell in `calls`."""

    def __init__(self, calls: SparseCalls, noise: ProbeNoiseModel, used: BoolArray) -> None:
        self.calls = calls
        self.noise = noise
        self.used = used
        rate = np.append(noise.conditional_rate, POOLED_RATE)
        self.rare = used & (rate[:-1] < RARE_PROBE_RATE)
        self.common = np.flatnonzero(used & ~self.rare)
        self.total_rate = float(noise.rate[used].sum())
        weights = noise.rate * used + 1e-12
        false_negative = np.append(
            noise.false_negative, np.average(noise.false_negative, weights=weights)
        )
        false_positive = np.append(noise.false_positive, 0)
        no_signal = np.stack(
            [
                1 - false_positive,
                (1 - false_positive) * compute_all_missed_probability(rate, false_negative),
            ]
        )
        marginal = compute_no_signal_probability(rate, false_negative, false_positive)
        self.rate = rate.astype(np.float32)
        self.hit_probability = 1 - no_signal  # [absent or present, probe]
        self.ratios = np.ones((3, 2, len(rate)), np.float32)  # [call, absent or present, probe]
        self.ratios[NEGATIVE] = no_signal / marginal
        self.ratios[HIT] = (1 - no_signal) / (1 - marginal)
        used_count = max(int(np.count_nonzero(used)), 1)
        self.tested_fraction = 1 - calls.count_by_clone(UNTESTED) / used_count
        rare_hits = np.count_nonzero(self.rare[calls.probe] & (calls.call == HIT))
        self.is_sparse = rare_hits > 0.2 * np.count_nonzero(calls.call == HIT)
        self.median_false_positive = float(np.median(noise.false_positive))
        self.single_copy = bool(used.any() and np.median(noise.recurrence[used]) < 0.3)

    def build_emissions(self, clones: IntArray) -> tuple[EmissionMatrix, IntArray, IntArray]:
        """Return the emission matrix of `clones`, the probes of its columns, and their calls."""
        probes, calls = _gather_calls(self.calls, clones, self.common, self.rare)
        columns = np.append(probes, len(self.rare))
        absent, present = _look_up_ratios(
            calls, self.ratios.take(columns, axis=2), self.tested_fraction[clones]
        )
        rate = self.rate[columns]
        pooled_count = max(self.total_rate - float(rate[:-1].sum(dtype=float)), 0) / POOLED_RATE
        return EmissionMatrix(rate, absent, present, pooled_count), probes, calls[:, :-1]


@kernel
def _gather_calls(
    cells: SparseCalls, clones: IntArray, common: IntArray, rare: BoolArray
) -> tuple[IntArray, IntArray]:
    column, probes, width = np.full(len(rare), -1, np.int32), np.empty(len(rare), np.int64), 0
    for probe in common:
        column[probe], probes[width], width = width, probe, width + 1
    for clone in clones if rare.any() else clones[:0]:
        for cell in range(cells.offsets[clone], cells.offsets[clone + 1]):
            probe = cells.probe[cell]
            if column[probe] < 0 and cells.call[cell] == HIT:
                column[probe], probes[width], width = width, probe, width + 1
    calls = np.zeros((len(clones), width + 1), np.int8)
    for row, clone in enumerate(clones):
        first, last, output = cells.offsets[clone], cells.offsets[clone + 1], calls[row]
        clone_probes, clone_calls = cells.probe[first:last], cells.call[first:last]
        # A probe without a column writes to the last, which is unused.
        for cell in range(len(clone_probes)):
            output[min(np.uint32(column[np.uint32(clone_probes[cell])]), np.uint32(width))] = (
                clone_calls[cell]
            )
    return probes[:width].copy(), calls


@kernel
def _look_up_ratios(
    calls: IntArray, table: FloatArray, tested: FloatArray
) -> tuple[FloatArray, FloatArray]:
    ratios = np.empty((2, *calls.shape), np.float32)
    for state in range(2):
        negative, hit = table[NEGATIVE, state], table[HIT, state]
        for row in range(len(calls)):
            for column in range(calls.shape[1]):
                call, if_negative, if_hit = calls[row, column], negative[column], hit[column]
                ratio = if_hit if call == HIT else if_negative
                ratios[state, row, column] = np.float32(1) if call == UNTESTED else ratio
            ratios[state, row, -1] = 1 + (negative[-1] - 1) * tested[row]
    return ratios[0], ratios[1]
