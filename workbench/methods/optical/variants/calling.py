"""Call structural variants from molecules or consensus maps that are aligned to a reference."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.variants.axis import ReferenceAxis
from workbench.methods.optical.variants.evidence import VariantEvidence, select_pieces
from workbench.methods.optical.variants.haplotypes import VariantHypothesis
from workbench.methods.optical.variants.indels import IndelCaller
from workbench.methods.optical.variants.rearrangements import RearrangementCaller
from workbench.methods.optical.variants.records import Variant
from workbench.methods.optical.variants.triage import find_shared_variants

CONFIDENT_SCORE_MARGIN = 3.0  # nats above `Aligner.null_score`


def call_variants(
    alignments: Alignments,
    molecules: SiteMaps,
    aligner: Aligner,
    min_size_bp: float,
    job: Job,
    is_consensus: bool = False,
    hypotheses: Sequence[VariantHypothesis] = (),
) -> tuple[Variant, ...]:
    """Return the variants in reference order. `alignments` must be the significant ones.

    `hypotheses` are genotyped too, after those that the molecules themselves lead to.
    """
    job.report_progress("Calling variants")
    pieces = select_pieces(alignments, molecules, aligner, job)
    if not len(pieces):
        return ()
    evidence = VariantEvidence(pieces, molecules, aligner, is_consensus, job)
    caller = RearrangementCaller(evidence)
    rearrangements = caller.call_variants(job)
    proposed = list(filter(None, map(caller.genotype_hypothesis, hypotheses)))
    rearrangements += compress(proposed, ~find_shared_variants(proposed, rearrangements))
    indels = IndelCaller(evidence, min_size_bp, rearrangements, caller.find_explained)
    variants = [
        variant
        for variant in rearrangements + indels.call_variants()
        if not 0 < abs(variant.change) < min_size_bp
    ]
    return sort_variants(variants, evidence.axis)


def propose_from_contigs(
    alignments: Alignments, contigs: SiteMaps, aligner: Aligner, job: Job
) -> list[VariantHypothesis]:
    """Return the rearrangements of `contigs`. They show junctions that no one molecule anchors."""
    if not len(alignments):
        return []
    caller = RearrangementCaller(VariantEvidence(alignments, contigs, aligner, True, job))
    caller.call_variants(job)
    return sorted(caller.called_hypotheses, key=lambda entry: (entry.start, entry.end))


def select_confident(alignments: Alignments, aligner: Aligner) -> Alignments:
    return alignments.select_rows(alignments.score > aligner.null_score + CONFIDENT_SCORE_MARGIN)


def remap_molecules(variants: Iterable[Variant], indices: IntArray) -> tuple[Variant, ...]:
    """Convert molecule indices within a subset, given by `indices`, to those of the full set."""
    return tuple(
        replace(variant, supporting=indices[variant.supporting], opposing=indices[variant.opposing])
        for variant in variants
    )


def sort_variants(variants: Iterable[Variant], axis: ReferenceAxis) -> tuple[Variant, ...]:
    return tuple(sorted(variants, key=lambda entry: (axis.get_position(entry.first), entry.title)))
