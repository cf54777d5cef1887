"""The aligned molecules or consensus maps from which variants are called."""

from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.aligner.results import Alignments, merge_alignments
from workbench.methods.optical.assembly.gap_realignment import realign_gaps_reversed
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.variants.axis import ReferenceAxis
from workbench.methods.optical.variants.junctions import compute_junction_tolerance
from workbench.methods.optical.variants.paths import CollinearRuns, build_path
from workbench.methods.optical.variants.records import Variant
from workbench.methods.optical.variants.statistics import classify_zygosity
from workbench.methods.optical.variants.tails import realign_tails

MIN_PIECE_UNIQUENESS = 0.9  # a piece that also fits another copy of a repeat gives false junctions
LENGTH_QUANTILES = np.linspace(0.005, 0.995, 100)


def select_pieces(
    alignments: Alignments, molecules: SiteMaps, aligner: Aligner, job: Job
) -> Alignments:
    """Return the unique pieces among `alignments`, and short reversed ones within their gaps."""
    pieces = alignments.select_rows(
        ~alignments.is_secondary & (alignments.uniqueness >= MIN_PIECE_UNIQUENESS)
    )
    return merge_alignments(pieces, realign_gaps_reversed(pieces, molecules, aligner, job))


class VariantEvidence:
    """If `is_consensus`, each query stands for many molecules, and one suffices for a call."""

    def __init__(
        self,
        pieces: Alignments,
        molecules: SiteMaps,
        aligner: Aligner,
        is_consensus: bool,
        job: Job,
    ) -> None:
        self.molecules = molecules.strip_metadata()
        self.noise = aligner.noise
        self.is_consensus = is_consensus
        self.axis = ReferenceAxis(aligner.targets)
        self.runs = CollinearRuns(build_path(pieces, molecules, self.axis), self.axis, self.noise)
        tails = realign_tails(self.runs, self.molecules, self.axis, self.noise, job)
        if new_pieces := [part for part in tails if len(part)]:
            path = build_path(merge_alignments(pieces, *new_pieces), molecules, self.axis)
            self.runs = CollinearRuns(path, self.axis, self.noise)
        self.tolerance_bp = compute_junction_tolerance(self.noise)
        lengths = molecules.lengths[pieces.query[pieces.is_best]] / self.noise.scale
        self.length_quantiles = np.quantile(lengths, LENGTH_QUANTILES)

    def assign_genotype(self, variant: Variant, allele_fraction: float) -> Variant:
        """A lone consensus map does not show how many molecules carry its allele."""
        count = len(variant.supporting) + len(variant.opposing)
        if self.is_consensus:
            variant = replace(variant, contig=str(self.molecules.names[variant.supporting[0]]))
            if count == 1:
                return variant
        zygosity = classify_zygosity(allele_fraction, count)
        return replace(variant, allele_fraction=allele_fraction, zygosity=zygosity)
