"""Propose the variant that best explains a cluster of junctions."""

from collections.abc import Callable
from functools import partial

import numpy as np

from workbench.methods.optical.variants.evidence import VariantEvidence
from workbench.methods.optical.variants.haplotypes import HypothesisFactory, VariantHypothesis
from workbench.methods.optical.variants.junctions import Junctions
from workbench.methods.optical.variants.realignment import LocusRealigner

TYPING_MOLECULE_COUNT = 4  # each is aligned to every candidate haplotype of an insertion
SCAN_POINT_COUNT = 7  # breakpoints tried in each round of a search
BREAKPOINT_STEP_BP = 2e3  # the resolution of that search, and of the one for a fold
MIN_DUPLICATED_SITES = 3  # fewer cannot tell a copy from a novel sequence
OWN_TEMPLATE_ADVANTAGE = 1.5  # nats per site that a map gains on a haplotype copied from itself
CENTRE_TOLERANCE_BP = 5e3  # between the centres of the two junctions of an inversion


class HypothesisProposer:
    def __init__(self, evidence: VariantEvidence, junctions: Junctions) -> None:
        self.evidence = evidence
        self.factory = HypothesisFactory(evidence.axis)
        self._reversals = junctions.select_rows(junctions.is_reversal)

    def is_foldback(self, cluster: Junctions) -> bool:
        start, end = cluster.estimate_breakpoints()
        return bool(cluster.is_reversal[0] and end - start < self.evidence.tolerance_bp / 2)

    def propose_hypothesis(self, cluster: Junctions) -> VariantHypothesis:
        change, is_foldback = float(np.median(cluster.offset)), self.is_foldback(cluster)
        if cluster.is_local[0] and not cluster.is_reversal[0] and change > 0:
            return self._propose_gain(cluster, change)
        start, end = cluster.estimate_breakpoints().tolist()
        if is_foldback or not cluster.is_local[0]:
            arms = int(cluster.arms[0, 0]), int(cluster.arms[0, 1])
            return self.factory.create_single_junction(start, end, arms, is_foldback)
        if cluster.is_reversal[0]:
            return self._propose_reversal(start, end, int(cluster.arms[0, 0]))
        create_deletion = partial(self.factory.create_deletion, size=end - start)
        radius = float(np.median(cluster.gap)) / 2
        if radius < self.evidence.tolerance_bp / 4:
            return create_deletion(start)
        owners = cluster.owner[:TYPING_MOLECULE_COUNT]
        realigner = LocusRealigner(
            self.evidence, np.median(cluster.positions, axis=0).tolist(), owners
        )
        return _search_start(realigner, create_deletion, start, radius)[0]

    def _propose_reversal(self, start: float, end: float, arm: int) -> VariantHypothesis:
        """An inversion's other junction has the same centre; a duplication's is a foldback."""
        partners = self._reversals.select_rows(self._reversals.arms[:, 0] == -arm)
        centres, centre = arm * partners.offset / 2, (start + end) / 2
        is_mirrored = np.abs(centres - centre) < CENTRE_TOLERANCE_BP
        tolerance = self.evidence.tolerance_bp
        is_fold = ~is_mirrored & (np.abs(centres - (end if arm > 0 else start)) < tolerance / 2)
        is_fold &= np.ptp(partners.positions, axis=1) < tolerance
        if is_fold.sum() <= is_mirrored.sum():
            return self.factory.create_inversion(start, end)
        fold = float(np.median(centres[is_fold]))
        return self.factory.create_inverted_duplication(fold, 2 * abs(fold - centre), -arm)

    def _propose_gain(self, cluster: Junctions, size: float) -> VariantHypothesis:
        """Return a duplication if it explains the molecules as well as a novel sequence does."""
        order = np.argsort(np.abs(cluster.offset - size) + cluster.gap / 20, kind="stable")
        typical = cluster.select_rows(order[:TYPING_MOLECULE_COUNT])
        low, high = np.median(typical.positions, axis=0).tolist()
        realigner = LocusRealigner(self.evidence, [low, high], typical.owner)
        is_forward = typical.arms[:, 0] < 0
        if not is_forward.any() and np.median(typical.gap) < self.evidence.tolerance_bp / 2:
            return self.factory.create_tandem_duplication((low + high - size) / 2, size)
        novel = [self._copy_insertion(typical, row, size) for row in range(len(typical.owner))]
        scores = realigner.compute_scores([entry.haplotype for entry in novel])
        insertion = novel[int(scores.sum(axis=0).argmax())]
        is_other = realigner.indices[:, None] != typical.owner
        if is_other.any():  # Each molecule is scored on the insertions copied from the others.
            min_score = ((scores * is_other).sum(axis=1) / is_other.sum(axis=1).clip(1)).sum()
        else:
            site_count = len(insertion.haplotype[1].get_sites(self.evidence.axis)) + 1
            min_score = scores.max(initial=0) - OWN_TEMPLATE_ADVANTAGE * site_count
        for search in (self._search_tandem_duplication, self._search_inverted_duplication):
            duplication, score = search(realigner, low, high, size)
            sites = self.evidence.axis.get_sites_between(duplication.start, duplication.end)
            if score >= min_score and len(sites) >= MIN_DUPLICATED_SITES:
                return duplication
        return insertion

    def _copy_insertion(self, cluster: Junctions, row: int, size: float) -> VariantHypothesis:
        """Return the insertion whose sites are those of the molecule in `row` of `cluster`."""
        path, points = self.evidence.runs.path, cluster.points[row]
        left, right = points[np.argsort(cluster.arms[row])]
        start, end = path.reference_bp[[left, right]].tolist()
        start_bp, end_bp = path.bp[[left, right]].tolist()
        if end < start:  # The left flank is extended in the molecule, to end at the right one.
            start_bp -= (start - end) * path.direction[left] / path.scale[left]
            start = end
        sites = self.evidence.molecules.get_sites(int(cluster.owner[row]))
        fractions = np.sort((sites - start_bp) / (end_bp - start_bp))
        fractions = fractions[(fractions >= 0) & (fractions < 1)]
        return self.factory.create_insertion(start, end, size, fractions)

    def _search_tandem_duplication(
        self, realigner: LocusRealigner, low: float, high: float, size: float
    ) -> tuple[VariantHypothesis, float]:
        """The aligner may put the extra length anywhere within the duplicated range."""
        create_duplication = partial(self.factory.create_tandem_duplication, size=size)
        return _search_start(
            realigner, create_duplication, (low + high - size) / 2, (high - low + size) / 2
        )

    def _search_inverted_duplication(
        self,
        realigner: LocusRealigner,
        low: float,
        high: float,
        size: float,
    ) -> tuple[VariantHypothesis, float]:
        radius = (
            min((high - low) / 2, self.evidence.tolerance_bp / 4) + self.evidence.tolerance_bp / 4
        )
        folds = (low + high) / 2 + np.arange(-radius, radius, BREAKPOINT_STEP_BP / 2)
        hypotheses = [
            self.factory.create_inverted_duplication(fold, size, side)
            for fold in folds.tolist()
            for side in (-1, 1)
        ]
        return _select_best(realigner, hypotheses)


def _select_best(
    realigner: LocusRealigner, hypotheses: list[VariantHypothesis]
) -> tuple[VariantHypothesis, float]:
    """Neighbouring hypotheses that enclose the same sites score equally; the middle one wins."""
    scores = realigner.compute_scores([entry.haplotype for entry in hypotheses]).sum(axis=0)
    best = np.flatnonzero(scores > scores.max() - 0.01)
    return hypotheses[best[len(best) // 2]], float(scores.max())


def _search_start(
    realigner: LocusRealigner,
    create_hypothesis: Callable[[float], VariantHypothesis],
    centre: float,
    radius: float,
) -> tuple[VariantHypothesis, float]:
    """Return the best hypothesis that starts near `centre`, searching from coarse to fine."""
    while True:
        starts, step = np.linspace(centre - radius, centre + radius, SCAN_POINT_COUNT, retstep=True)
        best, score = _select_best(realigner, list(map(create_hypothesis, starts.tolist())))
        if step < 2 * BREAKPOINT_STEP_BP:
            return best, score
        centre, radius = best.start, 0.75 * float(step)
