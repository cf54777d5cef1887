"""Call the structural variants of an assembly, from its molecules aligned to the reference."""

from workbench.compute.jobs import Job
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.assembly.contigs import ConsensusContigs
from workbench.methods.optical.assembly.overlaps import derive_consensus_noise
from workbench.methods.optical.assembly.reference_alignment import align_to_reference
from workbench.methods.optical.datasets import ReferenceMaps, SiteMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.variants.calling import (
    call_variants,
    propose_from_contigs,
    select_confident,
)
from workbench.methods.optical.variants.records import Variant


class AssemblyVariantCaller:
    def __init__(
        self, molecules: SiteMaps, reference: ReferenceMaps, noise: OpticalNoiseModel, job: Job
    ) -> None:
        self._molecules = molecules
        self._reference = reference
        self._job = job
        self._aligner = aligner = Aligner(reference, noise)
        alignments = aligner.align_queries(molecules, job, "Aligning to the reference")
        self._alignments = select_confident(alignments, aligner)

    def call_variants(
        self, min_size_kb: float, contigs: ConsensusContigs | None = None
    ) -> tuple[Variant, ...]:
        """`contigs` add candidates; the molecules decide on them all."""
        noise, job, hypotheses = self._aligner.noise, self._job, []
        if contigs is not None and len(contigs):
            alignments = align_to_reference(self._reference, contigs, noise, job)
            aligner = Aligner(self._reference, derive_consensus_noise(noise))
            hypotheses = propose_from_contigs(alignments, contigs, aligner, job)
        return call_variants(
            self._alignments,
            self._molecules,
            self._aligner,
            1000 * min_size_kb,
            job,
            hypotheses=hypotheses,
        )
