"""Flag the clones that cannot be mapped, and the dead, sticky and repetitive probes."""

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.datasets import to_text_array
from workbench.methods.probes.datasets import HIT, UNTESTED, SparseCalls
from workbench.methods.probes.likelihood.panel import ProbePanel

MIN_SIGNAL_FACTOR = 0.55  # times the median signal; a weaker clone has failed
MAX_SIGNAL_FACTOR = 1.5  # times the median signal; a stronger well holds two clones
OUTLIER_SDS = 4.5  # robust SDs from the median that either flag also needs
MIN_MEDIAN_HITS = 20  # per clone; below this the hit counts are too noisy to flag clones
REPETITIVE_RATE_FACTOR = 3.5  # times the median site rate

NO_HITS = "without hits"


def compute_signal_strength(calls: SparseCalls, probe_count: int) -> FloatArray:
    """Return each clone's signal relative to a typical clone tested with the same probes."""
    clone_count, untested = calls.clone_count, calls.call == UNTESTED
    hit_fraction = calls.count_by_probe(HIT, probe_count) / (
        clone_count + 1 - calls.count_by_probe(UNTESTED, probe_count)
    )
    tested = probe_count + 1 - calls.count_by_clone(UNTESTED)
    expected = hit_fraction.sum() - np.bincount(
        calls.clone[untested], hit_fraction[calls.probe[untested]], clone_count
    )
    observed, typical = (
        -np.log1p(-hits / tested) for hits in (calls.count_by_clone(HIT), expected)
    )
    strength = observed / np.maximum(typical, 1e-9)
    return strength / (np.median(strength[observed > 0]) if observed.any() else 1)


def classify_clones(calls: SparseCalls, probe_count: int) -> TextArray:
    hits = calls.count_by_clone(HIT)
    flaws = to_text_array(np.where(hits == 0, NO_HITS, ""))
    if hits.any() and np.median(hits[hits > 0]) >= MIN_MEDIAN_HITS:
        strength = compute_signal_strength(calls, probe_count)
        spread = OUTLIER_SDS * 1.48 * np.median(np.abs(strength[hits > 0] - 1))
        flaws[(strength < min(MIN_SIGNAL_FACTOR, 1 - spread)) | (hits == 0)] = "failed"
        flaws[strength > max(MAX_SIGNAL_FACTOR, 1 + spread)] = "contaminated"
    return flaws


def classify_probes(panel: ProbePanel, hits: IntArray) -> TextArray:
    """Return each probe's flaw, or "". Flagged probes stay in the model, with their own rates."""
    noise, used = panel.noise, panel.used
    flaws = to_text_array(np.where(used, "", np.where(hits > 0, "saturated", "dead")))
    if not used.any():
        return flaws
    median_false_positive = float(np.median(noise.false_positive[used]))
    median_rate = float(np.median(noise.rate[used]))
    true_signal = noise.rate * (1 - noise.false_negative)
    false_signal = -np.log1p(-noise.false_positive)
    if panel.single_copy:
        flaws[used & (noise.recurrence == 1)] = "repetitive"
    else:
        flaws[used & (noise.rate > REPETITIVE_RATE_FACTOR * median_rate)] = "repetitive"
        flaws[used & (true_signal < 0.5 * false_signal) & (true_signal < 0.1 * median_rate)] = (
            "dead"
        )
    significant = noise.false_positive * panel.calls.clone_count > 5
    sticky_rate = min(5 * median_false_positive + 0.01, median_false_positive + 0.2)
    flaws[used & significant & (noise.false_positive > sticky_rate)] = "sticky"
    return flaws
