"""The noise model. Throughout the probe method, the unit of length is the typical clone length."""

from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import FloatArray

MIN_SITE_RATE, MAX_SITE_RATE = 1e-6, 6.0  # sites per clone length


@dataclass(frozen=True, eq=False)
class ProbeNoiseModel:
    """Each array has one entry per probe."""

    rate: FloatArray  # sites per clone length
    false_negative: FloatArray  # the probability that one site gives no signal
    false_positive: FloatArray  # the probability of a signal without any site
    # The fraction of `rate` at which further sites occur, given one site: near 0 for an STS.
    recurrence: FloatArray
    length_sd: float = 0.1

    @classmethod
    def from_hit_fractions(
        cls,
        hit_fraction: FloatArray,
        false_negative: FloatArray | float,
        false_positive: FloatArray | float,
        recurrence: FloatArray,
        length_sd: float = 0.1,
    ) -> "ProbeNoiseModel":
        """Return the model whose site rates explain each probe's `hit_fraction`."""
        _, false_negative, false_positive = np.broadcast_arrays(
            hit_fraction, false_negative, false_positive
        )
        signals = -np.log1p(-np.minimum(hit_fraction, 0.999))
        rate = np.maximum(signals + np.log1p(-false_positive), 0.05 * signals) / (
            1 - false_negative
        )
        rate = rate.clip(MIN_SITE_RATE, MAX_SITE_RATE)
        return cls(rate, false_negative.copy(), false_positive.copy(), recurrence, length_sd)

    @property
    def conditional_rate(self) -> FloatArray:
        return np.maximum(self.rate * self.recurrence, MIN_SITE_RATE)


def compute_all_missed_probability(
    rate: FloatArray, false_negative: FloatArray | float
) -> FloatArray:
    """Return the probability that all sites in a clone are missed, given that it has any."""
    return np.expm1(rate * false_negative) / np.expm1(rate)


def compute_no_signal_probability(
    rate: FloatArray | float, false_negative: FloatArray | float, false_positive: FloatArray | float
) -> FloatArray:
    """Return the probability that a random clone gives no signal."""
    return (1 - false_positive) * np.exp(-rate * (1 - false_negative))


def compute_sites_per_insert(insert_kb: float, probe_length: float) -> float:
    """Return the expected number of sites on both strands of a random sequence."""
    return 2 * insert_kb * 1000 / 4**probe_length
