"""Align consensus contigs to a reference."""

from workbench.compute.jobs import Job
from workbench.methods.optical.aligner.aligner import Aligner, AlignerOptions
from workbench.methods.optical.aligner.results import Alignments, merge_alignments
from workbench.methods.optical.assembly.contigs import ConsensusContigs
from workbench.methods.optical.assembly.gap_realignment import (
    realign_gaps_forward,
    realign_gaps_reversed,
)
from workbench.methods.optical.assembly.overlaps import CONFIDENT_MARGIN, derive_consensus_noise
from workbench.methods.optical.datasets import ReferenceMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel


def align_to_reference(
    reference: ReferenceMaps, contigs: ConsensusContigs, noise: OpticalNoiseModel, job: Job
) -> Alignments:
    """Return the significant aligned pieces of each contig, the best first."""
    aligner = Aligner(reference, derive_consensus_noise(noise), AlignerOptions(weak_anchor_ratio=0))
    alignments = aligner.align_queries(contigs, job, "Aligning the contigs to the reference")
    alignments = alignments.select_rows(
        ~alignments.is_secondary & (alignments.score >= aligner.null_score + CONFIDENT_MARGIN)
    )
    alignments = merge_alignments(
        alignments, realign_gaps_reversed(alignments, contigs, aligner, job)
    )
    return realign_gaps_forward(alignments, contigs, aligner, job)
