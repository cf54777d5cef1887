"""The comparison of two clones, and the call matrix of a stretch of a contig."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.formatting import format_percent
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.probes.datasets import HIT, NEGATIVE, UNTESTED
from workbench.methods.probes.layout.fingerprint_model import ProbeFingerprintModel
from workbench.methods.probes.likelihood.pairs import compute_pair_terms
from workbench.methods.probes.likelihood.panel import ProbePanel
from workbench.methods.probes.noise.model import compute_no_signal_probability

FINE_OVERLAP_FRACTIONS = np.linspace(0, 1, 101)
CONTEXT_MARGIN = 1.5  # clone lengths on each side of a stretch that affect its calls


class ProbePairComparison(NamedTuple):
    probes: IntArray  # those tested on both clones
    calls: IntArray  # [clone, probe]
    weights: FloatArray  # each probe's log ratio at the most likely overlap
    posterior: FloatArray  # at each of FINE_OVERLAP_FRACTIONS, given an overlap; its area is 1
    log_ratio: float
    expected_shared_hits: float  # if the clones were unrelated

    @property
    def kinds(self) -> IntArray:
        """From 0 to 3: a probe hits both, only the first, only the second, or neither."""
        return 3 - 2 * self.calls[0] - self.calls[1]

    @property
    def counts(self) -> IntArray:
        return np.bincount(self.kinds, minlength=4)

    @property
    def overlap(self) -> FloatArray:
        """The median overlap fraction, and the bounds of its central 90% interval."""
        cumulative = np.cumsum(self.posterior) / self.posterior.sum()
        return FINE_OVERLAP_FRACTIONS[np.searchsorted(cumulative, [0.5, 0.05, 0.95])]

    def format_summary(self, first: str, second: str, probability: float) -> str:
        both, first_only, second_only, _ = self.counts
        median, low, high = self.overlap
        extent = f", by about {median:.0%} of a clone ({low:.0%} to {high:.0%})"
        return (
            f"{first} and {second} share {both:,} of their {both + first_only:,} and "
            f"{both + second_only:,} hits, where unrelated clones would share "
            f"{self.expected_shared_hits:.3g}. They overlap with a "
            f"chance of {format_percent(probability)}{extent * (probability > 0.05)}."
        )


def compare_clones(panel: ProbePanel, first: int, second: int) -> ProbePairComparison:
    noise = panel.noise
    calls = panel.calls.select_clones(np.array([first, second])).to_matrix(len(panel.used))
    probes = np.flatnonzero(panel.used & (calls != UNTESTED).all(axis=0))
    calls = calls[:, probes]
    terms = compute_pair_terms(noise, FINE_OVERLAP_FRACTIONS)[probes, *calls]
    curve = terms.sum(axis=0)
    ratios = np.exp(curve - curve.max())
    area = np.trapezoid(ratios, FINE_OVERLAP_FRACTIONS)
    no_signal = compute_no_signal_probability(
        noise.rate, noise.false_negative, noise.false_positive
    )
    hit_probability = 1 - no_signal[probes]
    expected_shared_hits = (hit_probability @ calls[0] + hit_probability @ calls[1]) / 2
    log_ratio = float(curve.max() + np.log(area))
    return ProbePairComparison(
        probes, calls, terms[:, curve.argmax()], ratios / area, log_ratio, expected_shared_hits
    )


class ProbeCallMatrix(NamedTuple):
    """The probes are sorted by the position of their sites."""

    probes: IntArray
    calls: IntArray  # [clone, probe]
    error_probability: FloatArray  # of each call


def build_call_matrix(
    model: ProbeFingerprintModel, contig: Contig, rows: IntArray, usable: BoolArray
) -> ProbeCallMatrix:
    """Return the calls of `rows` (ascending indices into `contig`) for the probes that hit them."""
    probe_count, clones = len(model.panel.used), contig.items[rows]
    cells = model.panel.calls.select_clones(clones)
    probes = np.unique(cells.probe[cells.call == HIT])
    column, row = np.full(probe_count, -1), np.full(len(contig), -1)
    column[probes], row[rows] = np.arange(len(probes)), np.arange(len(rows))
    calls = np.zeros((len(rows), len(probes) + 1), np.int8)
    has_site = np.zeros((len(rows), len(probes) + 1))
    calls[cells.clone, column[cells.probe]] = cells.call
    calls[~usable[clones]] = UNTESTED
    low, high = contig.middle[rows[[0, -1]]] + [-CONTEXT_MARGIN, CONTEXT_MARGIN]
    near = np.flatnonzero((contig.middle >= low) & (contig.middle <= high) & usable[contig.items])
    for block in model.iter_block_posteriors(contig[near]):
        shown = row[near[block.rows]]
        has_site[np.ix_(shown[shown >= 0], column[block.probes])] = (
            block.compute_site_probability()[shown >= 0]
        )
    calls, has_site = calls[:, :-1], has_site[:, :-1]
    error_probability = np.select([calls == HIT, calls == NEGATIVE], [1 - has_site, has_site])
    order = np.argsort(_compute_probe_sort_keys(has_site > 0.5, calls == HIT), kind="stable")
    return ProbeCallMatrix(probes[order], calls[:, order], error_probability[:, order])


def _compute_probe_sort_keys(has_site: BoolArray, hit: BoolArray) -> IntArray:
    """Return a key for each probe: the start, then the length, of its first run of sites."""
    has_site = np.where(has_site.any(axis=0), has_site, hit)
    started = np.logical_or.accumulate(has_site)
    run = started & ~np.logical_or.accumulate(started & ~has_site)
    first = run.argmax(axis=0)
    return first * (len(has_site) + 1) + run.sum(axis=0)
