"""The provenance notes of a probe map."""

import numpy as np

from workbench.core.formatting import format_flaw_counts
from workbench.methods.probes.datasets import HIT, Hybridizations
from workbench.methods.probes.fitting.quality_control import classify_probes
from workbench.methods.probes.layout.fitted_library import FittedProbeLibrary

MAX_NAMED_PROBES = 5  # more flagged probes are only counted


def describe_noise(library: FittedProbeLibrary) -> str:
    panel = library.model.panel
    if not panel.used.any():
        return "No probe tells any two clones apart."
    noise, kind = panel.noise, "single-copy " * panel.single_copy
    # Weight markers by rate, since the many with one or two hits are not typical.
    weights = panel.used * (noise.rate if panel.single_copy else 1)
    rates = noise.rate, noise.false_negative, noise.false_positive
    rate, false_negative, false_positive = np.quantile(
        rates, 0.5, 1, weights=weights, method="inverted_cdf"
    )
    return (
        f"A typical {kind}probe has {rate:.2g} sites in a clone and misses {false_negative:.0%} "
        f"of them; it lights {100 * false_positive:.2g}% of the clones without a site."
    )


def describe_flagged_probes(table: Hybridizations, library: FittedProbeLibrary) -> list[str]:
    flaws = classify_probes(library.model.panel, table.calls.count_by_probe(HIT, len(table.probes)))
    if 0 < len(flagged := np.flatnonzero(flaws != "")) <= MAX_NAMED_PROBES:
        return [
            f"Flagged probes: {', '.join(table.probes[flagged] + ' (' + flaws[flagged] + ')')}."
        ]
    return format_flaw_counts("Flagged probes", flaws)


def describe_combined_library(both_count: int, clone_count: int) -> str:
    return f"{both_count:,} of the {clone_count:,} clones have both kinds of fingerprint."
