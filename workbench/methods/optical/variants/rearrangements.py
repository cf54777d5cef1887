"""Turn clusters of junctions into calls, by realigning molecules with and without each variant."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import numpy as np
from scipy.special import expit

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.maps.model import NO_ROWS
from workbench.methods.optical.variants import records, statistics
from workbench.methods.optical.variants.evidence import VariantEvidence
from workbench.methods.optical.variants.haplotypes import (
    FLANK_BP,
    HypothesisFactory,
    VariantHypothesis,
)
from workbench.methods.optical.variants.junctions import (
    Junctions,
    cluster_junctions,
    extract_junctions,
    group_by_locus,
)
from workbench.methods.optical.variants.paths import MIN_JUNCTION_BP, MIN_RUN_BREAK_BP
from workbench.methods.optical.variants.proposals import HypothesisProposer
from workbench.methods.optical.variants.realignment import (
    FLANK_SITES,
    LocalAlignments,
    LocusRealigner,
)
from workbench.methods.optical.variants.records import Variant

MIN_SUPPORTING_MOLECULES = 3
MIN_CLUSTER_MOLECULES = 2  # realignment then recruits those with a short flank
MIN_CALLED_CHANGE_BP = (MIN_JUNCTION_BP + MIN_RUN_BREAK_BP) / 2  # `IndelCaller` has smaller ones
RANKING_MOLECULE_COUNT = 4  # of each cluster
MIN_SCORE_GAIN = 3.0  # nats, from which a molecule supports or opposes
MIN_CONTESTED_GAIN = (
    10.0  # the same for a molecule that matches across a breakpoint on both alleles
)
CONTIG_LOG_ODDS = 4.0  # added to the prior of a variant that an assembled contig shows
DEPTH_MARGIN_BP = 150e3  # around a tandem duplication, in which the coverage is counted
# The minimum fraction of molecules that support a false variant: by uneven stretch, or as chimeras.
INDEL_ARTIFACT_RATE, JUNCTION_ARTIFACT_RATE = 1e-3, 5e-4
MAX_STRAY_MOLECULES, SIMILAR_SIZE_RATIO = 4, 0.2


class RearrangementCaller:
    def __init__(self, evidence: VariantEvidence) -> None:
        self.evidence = evidence
        self.factory = HypothesisFactory(evidence.axis)
        self.junctions = extract_junctions(evidence.runs, evidence.axis, evidence.tolerance_bp)
        self._offsets = self.junctions.offset
        self._cluster_rows = cluster_junctions(self.junctions, evidence.noise)
        # Rare junctions show how often a molecule has a false indel, as from a stitching error.
        strays = [rows for rows in self._cluster_rows if len(rows) <= MAX_STRAY_MOLECULES]
        self._stray_offsets = self._offsets[np.concatenate([np.arange(0), *strays])]
        self._total_bp = float((evidence.runs.high - evidence.runs.low).sum())
        self.called_hypotheses: list[VariantHypothesis] = []
        self._proposer = HypothesisProposer(evidence, self.junctions)
        self._min_cluster_size = 1 if evidence.is_consensus else MIN_CLUSTER_MOLECULES
        # Molecule -> the ends of its chunks that match the haplotype of a call.
        self._explained_chunks: dict[int, list[FloatArray]] = defaultdict(list)

    def call_variants(self, job: Job) -> list[Variant]:
        clusters = [
            self.junctions.select_rows(rows)
            for rows in self._cluster_rows
            if len(rows) >= self._min_cluster_size
            and abs(np.median(self._offsets[rows])) >= MIN_CALLED_CHANGE_BP
        ]
        regions = group_by_locus(clusters, 2 * FLANK_BP)  # No call affects another region.
        return list(
            chain.from_iterable(job.map_blocks("Calling variants", self._call_region, regions))
        )

    def _call_region(self, clusters: list[Junctions]) -> list[Variant]:
        variants: list[Variant] = []
        for locus in group_by_locus(clusters, self.evidence.tolerance_bp):
            # A foldback is usually one end of an inverted duplication, whose call explains it.
            for is_foldback in (False, True):
                variants += self._call_locus(
                    [entry for entry in locus if self._proposer.is_foldback(entry) == is_foldback]
                )
        return variants

    def _call_locus(self, clusters: list[Junctions]) -> Iterator[Variant]:
        """Genotype the best hypothesis first. Clusters that it explains give no further call."""
        clusters = [cluster for cluster in clusters if self._is_unexplained(cluster)]
        hypotheses = [self._proposer.propose_hypothesis(cluster) for cluster in clusters]
        for index in self._rank_hypotheses(hypotheses, clusters):
            if self._is_unexplained(clusters[index]) and (
                variant := self.genotype_hypothesis(hypotheses[index], clusters[index].owner)
            ):
                yield variant

    def _is_unexplained(self, cluster: Junctions) -> bool:
        is_new = ~self.find_explained(cluster.owner, cluster.query_bp)
        return bool(is_new.sum() >= max(self._min_cluster_size, len(is_new) / 2))

    def _rank_hypotheses(
        self, hypotheses: list[VariantHypothesis], clusters: list[Junctions]
    ) -> list[int]:
        """Order them by their total score on a sample of the molecules of all `clusters`."""
        if len(clusters) < 2:
            return list(range(len(clusters)))
        samples = [cluster.owner[:RANKING_MOLECULE_COUNT] for cluster in clusters]
        breakpoints = [position for entry in hypotheses for position in (entry.start, entry.end)]
        realigner = LocusRealigner(self.evidence, breakpoints, np.concatenate(samples))
        weights = sum(
            np.isin(realigner.indices, sample) * len(cluster.owner) / len(sample)
            for sample, cluster in zip(samples, clusters, strict=True)
        )
        scores = realigner.compute_scores([entry.haplotype for entry in hypotheses])
        return np.argsort(-np.dot(weights, scores), kind="stable").tolist()

    def find_explained(self, molecules: IntArray, query_bp: FloatArray) -> BoolArray:
        """Mark the positions in `molecules` that match the haplotype of a call."""
        return np.array(
            [
                any(
                    ((starts <= bp) & (bp <= ends)).any()
                    for starts, ends in self._explained_chunks.get(molecule, ())
                )
                for molecule, bp in zip(molecules.tolist(), query_bp.tolist(), strict=True)
            ],
            bool,
        )

    def genotype_hypothesis(
        self, hypothesis: VariantHypothesis, proposers: IntArray = NO_ROWS
    ) -> Variant | None:
        """`proposers` are the queries whose junctions led to `hypothesis`; none for a contig's."""
        realigner = LocusRealigner(self.evidence, [hypothesis.start, hypothesis.end])
        on_variant = realigner.align_best([hypothesis.haplotype])
        gains, supports, opposes = self._assign_alleles(hypothesis, realigner, on_variant)
        if self.evidence.is_consensus:
            supports |= np.isin(realigner.indices, proposers) & ~opposes
        supporting, opposing = realigner.indices[supports], realigner.indices[opposes]
        is_assembled = self.evidence.is_consensus or not len(proposers)
        if len(supporting) < (1 if is_assembled else MIN_SUPPORTING_MOLECULES):
            return None
        log_odds = self._compute_log_odds(hypothesis, gains[supports], len(opposing))
        log_odds += 0 if len(proposers) else CONTIG_LOG_ODDS
        if log_odds <= 0:
            return None
        self._record_call(hypothesis, on_variant, realigner.indices, supports)
        fraction = self._estimate_fraction(hypothesis, len(supporting), len(opposing))
        sides = hypothesis.arms if not hypothesis.size else (-1, 1)
        breakpoints = zip((hypothesis.start, hypothesis.end), sides, hypothesis.arms, strict=True)
        first, second = (self.evidence.axis.build_flank(*ends) for ends in breakpoints)
        variant = Variant(
            hypothesis.kind,
            first,
            second,
            float(hypothesis.size),
            "",
            confidence=float(expit(log_odds)),
            supporting=supporting,
            opposing=opposing,
            subtype=hypothesis.subtype,
        )
        return self.evidence.assign_genotype(variant, fraction)

    def _record_call(
        self,
        hypothesis: VariantHypothesis,
        on_variant: LocalAlignments,
        indices: IntArray,
        supports: BoolArray,
    ) -> None:
        self.called_hypotheses.append(hypothesis)
        # The aligner may put a tandem duplication's extra length anywhere in either copy.
        reach = self.evidence.tolerance_bp + hypothesis.size * (
            hypothesis.subtype == records.TANDEM
        )
        affected = hypothesis.junctions[0][0] - reach, hypothesis.junctions[-1][1] + reach
        molecules, chunk_ends = on_variant.list_matched_chunks(supports, affected)
        for molecule in np.flatnonzero(supports).tolist():
            chunks = chunk_ends[:, molecules == molecule]
            self._explained_chunks[int(indices[molecule])].append(chunks)

    def _assign_alleles(
        self, hypothesis: VariantHypothesis, realigner: LocusRealigner, on_variant: LocalAlignments
    ) -> tuple[FloatArray, BoolArray, BoolArray]:
        """Return each molecule's score gain, and whether it supports or opposes `hypothesis`.

        Both alleles are counted by one rule, so that neither is favoured.
        """
        references = self.factory.create_reference_haplotypes(hypothesis)
        on_reference = realigner.align_best(references)
        gains = on_variant.scores - on_reference.scores
        spans_variant, spans_reference = np.zeros((2, len(gains)), bool)
        for junction in hypothesis.junctions:
            query_bp = on_variant.locate_interval(0, junction)
            spans_variant |= np.isfinite(query_bp) & ~self.find_explained(
                realigner.indices, query_bp
            )
        for target, (segment,) in enumerate(references):
            for low, high in hypothesis.excluded_ranges:
                if segment.low <= low and high <= segment.high:
                    interval = low - segment.low, high - segment.low
                    spans_reference |= np.isfinite(on_reference.locate_interval(target, interval))
        if hypothesis.kind == records.TRANSLOCATION:
            arms = -hypothesis.arms[0], -hypothesis.arms[1]
            reciprocal = self.factory.create_single_junction(hypothesis.start, hypothesis.end, arms)
            reciprocal_scores = realigner.align_best([reciprocal.haplotype]).scores
            spans_reference &= on_reference.scores > reciprocal_scores + MIN_SCORE_GAIN
        min_gain = np.where(spans_variant & spans_reference, MIN_CONTESTED_GAIN, MIN_SCORE_GAIN)
        return gains, spans_variant & (gains > min_gain), spans_reference & (gains < -min_gain)

    def _compute_log_odds(
        self, hypothesis: VariantHypothesis, gains: FloatArray, opposing_count: int
    ) -> float:
        if self.evidence.is_consensus:
            return float(gains.clip(MIN_SCORE_GAIN).sum()) - MIN_SCORE_GAIN / 2
        rate = JUNCTION_ARTIFACT_RATE
        if hypothesis.size and hypothesis.kind != records.INVERSION:
            change = hypothesis.size * (-1 if hypothesis.kind == records.DELETION else 1)
            similar_count = int(
                (np.abs(self._stray_offsets / change - 1) < SIMILAR_SIZE_RATIO).sum()
            )
            rate = INDEL_ARTIFACT_RATE + similar_count * self.evidence.tolerance_bp / self._total_bp
        return statistics.compute_support_log_odds(len(gains), len(gains) + opposing_count, rate)

    def _estimate_fraction(
        self, hypothesis: VariantHypothesis, supporting_count: int, opposing_count: int
    ) -> float:
        """Correct for the alleles' different numbers of junctions and lengths to be spanned."""
        evidence = self.evidence
        if evidence.is_consensus:
            return supporting_count / (supporting_count + opposing_count)
        flank_bp = FLANK_SITES * evidence.noise.spacing_kb * 1000
        supporting_bp, opposing_bp = (
            statistics.compute_exposure(intervals, evidence.length_quantiles, flank_bp)
            for intervals in (hypothesis.junctions, hypothesis.excluded_ranges)
        )
        counts = [supporting_count, opposing_count]
        variant_bp, reference_bp = [supporting_bp, 0], [0, opposing_bp]
        if hypothesis.subtype == records.TANDEM:
            # Few molecules span a long duplication, so the coverage stands in for them.
            low, high = hypothesis.start - DEPTH_MARGIN_BP, hypothesis.end + DEPTH_MARGIN_BP
            nearby = np.unique(evidence.runs.owner[evidence.runs.find_overlapping(low, high)])
            total_bp = high - low + float(evidence.length_quantiles.mean())
            counts.append(max(len(nearby) - sum(counts), 0))
            variant_bp.append(total_bp + hypothesis.size - supporting_bp)
            reference_bp.append(total_bp - opposing_bp)
        return statistics.estimate_allele_fraction(counts, variant_bp, reference_bp)
