"""The fingerprint model of hybridizations; every score is a likelihood of the whole layout."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import (
    FALSE_WINDOW_RATE,
    ContigScores,
    FingerprintModel,
    MatchWindow,
)
from workbench.methods.probes.datasets import HIT, UNTESTED
from workbench.methods.probes.layout.end_overlaps import (
    END_OVERLAPS,
    ProbeEndProfile,
    ProbeEndScorer,
)
from workbench.methods.probes.layout.marker_order import build_marker_contigs
from workbench.methods.probes.layout.polishing import polish_contig, split_into_blocks
from workbench.methods.probes.layout.windows import find_windows
from workbench.methods.probes.likelihood.hmm import run_forward_backward, score_placements
from workbench.methods.probes.likelihood.panel import EmissionMatrix, ProbePanel

WINDOWS_PER_LENGTH = 10  # effectively independent windows per clone length
MIN_MARKER_ODDS = 8  # that a window of single-copy markers must reach
OVERDISPERSION = 1.4  # times the SD that a clone's score would have if model and layout were exact


class BlockPosterior(NamedTuple):
    """A block of a contig's clones, and the prediction of their calls from all other clones."""

    rows: IntArray  # indices into the contig
    probes: IntArray  # the others are rare, and have no site in these clones
    calls: IntArray
    no_site: FloatArray  # the probability that the clone has no site of the probe
    emissions: EmissionMatrix
    scores: FloatArray  # each clone's log ratio, against a clone of its length elsewhere
    log_ratios: FloatArray  # the same, given only the clones that end before it
    length_gain: float  # the log ratio of the clones' own lengths, against the typical length

    def compute_site_probability(self) -> FloatArray:
        """Return the probability that the clone has a site of the probe, given its own call too."""
        has_site = self.emissions.present[:, :-1] * (1 - self.no_site)
        return has_site / (has_site + self.emissions.absent[:, :-1] * self.no_site)


class ProbeFingerprintModel(FingerprintModel[ProbeEndProfile]):
    def __init__(self, panel: ProbePanel, end_overlaps: FloatArray = END_OVERLAPS) -> None:
        self.panel = panel
        self.overlap_grid = end_overlaps
        self.lengths = np.ones(panel.calls.clone_count)
        self._end_scorer = ProbeEndScorer(panel, end_overlaps)

    def build_seed_contigs(self, usable: BoolArray) -> list[Contig] | None:
        if not self.panel.single_copy:
            return None
        calls, noise = self.panel.calls, self.panel.noise
        return build_marker_contigs(
            calls.select_cells(usable[calls.clone]), noise.recurrence < 1, noise.false_positive
        )

    def compute_window_threshold(self, extent: float) -> float:
        """The threshold is lower for markers, since one hit cannot reach the general threshold."""
        if self.panel.single_copy:
            return float(np.log((extent + 10) * MIN_MARKER_ODDS))
        return float(np.log((extent + 10) * WINDOWS_PER_LENGTH / FALSE_WINDOW_RATE))

    def polish_contig(self, contig: Contig) -> Contig:
        return polish_contig(self.panel, contig)

    def iter_block_posteriors(self, contig: Contig) -> Iterator[BlockPosterior]:
        for members, core in split_into_blocks(contig.middle):
            emissions, probes, calls = self.panel.build_emissions(contig.items[members])
            start, end = contig.start[members], contig.end[members]
            posterior = run_forward_backward(
                emissions, start, end, np.where(core, end - start, np.nan)[:, None]
            )
            no_site = posterior.no_site_probabilities[core, 0].clip(0, 1)
            core_emissions = emissions._replace(
                absent=emissions.absent[core], present=emissions.present[core]
            )
            prior = np.exp(-np.outer((end - start)[core].astype(np.float32), emissions.rate))
            placed_score, null_score = score_placements(
                core_emissions, np.stack([no_site, prior], axis=1), np.arange(len(no_site))
            ).T
            scores = (
                placed_score - null_score,
                posterior.log_ratios[core] - null_score,
                float(null_score.sum()),
            )
            fields = calls[core], no_site[:, :-1], core_emissions, *scores
            yield BlockPosterior(members[core], probes, *fields)

    def score_contig(self, contig: Contig) -> ContigScores:
        forward, backward, scores, misfit = np.empty((4, len(contig)))
        score = 0.0
        for block in self.iter_block_posteriors(contig):
            score += block.log_ratios.sum() + block.length_gain
            forward[block.rows], scores[block.rows] = block.log_ratios, block.scores
            misfit[block.rows] = self._compute_misfit(block)
        for block in self.iter_block_posteriors(contig.flip_orientation()):
            backward[-1 - block.rows] = block.log_ratios
        # The clone that ends first on one side is conditioned only on clones of the other side.
        from_left = forward[_find_suffix_argmin(contig.end)]
        from_right = backward[::-1][_find_suffix_argmin(-contig.start[::-1])][::-1]
        bounds = np.minimum(from_left, np.roll(from_right, 1))
        return ContigScores(float(score), scores, bounds, misfit)

    def _compute_misfit(self, block: BlockPosterior) -> FloatArray:
        """Return each clone's p-value, from the standardized log likelihood of its calls."""
        from scipy.special import ndtr

        if self.panel.is_sparse:  # a few hits cannot distinguish a wrong position from a false hit
            return np.ones(len(block.rows))
        absent, present = self.panel.hit_probability[:, block.probes].astype(np.float32)
        hit = (present + (absent - present) * block.no_site).clip(1e-4, 1 - 1e-4)
        odds = np.log(hit / (1 - hit)) * (block.calls != UNTESTED)
        residual = (((block.calls == HIT) - hit) * odds).sum(axis=1)
        variance = (hit * (1 - hit) * odds**2).sum(axis=1) + 4
        return ndtr(residual / (OVERDISPERSION * np.sqrt(variance, dtype=float)))

    def compute_end_profile(self, contig: Contig) -> ProbeEndProfile:
        return self._end_scorer.build_profile(contig)

    def screen_end_pairs(self, profiles: Sequence[ProbeEndProfile], job: Job) -> IntArray:
        return self._end_scorer.find_candidate_joins(profiles, job)

    def compute_overlap_curve(self, first: ProbeEndProfile, second: ProbeEndProfile) -> FloatArray:
        return self._end_scorer.score_overlaps(first, second)

    def find_windows(self, item: int, loci: Sequence[tuple[Contig, float]]) -> list[MatchWindow]:
        return find_windows(self.panel, item, loci)


def _find_suffix_argmin(end: FloatArray) -> IntArray:
    """Return, for each i, the index of the minimum of `end[i:]`."""
    order = np.argsort(end, kind="stable")
    return order[np.minimum.accumulate(np.argsort(order)[::-1])[::-1]]
