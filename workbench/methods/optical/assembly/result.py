"""The `Map.model` of an assembly."""

import math
from dataclasses import dataclass

from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.assembly.contigs import ConsensusContigs
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.settings import OpticalAssemblySettings
from workbench.methods.optical.variants.records import Variant


@dataclass(frozen=True)
class RoundMetrics:
    """The field names are the exported column names. The last three need a reference."""

    round: int
    aligned: int  # molecules that entered the consensus step
    retained: int  # molecules that are in a contig after it
    contigs: int
    total_mb: float
    n50_mb: float
    covered_mb: float = math.nan
    gaps: float = math.nan
    unaligned_share: float = math.nan


@dataclass(frozen=True, eq=False)
class OpticalAssemblyResult:
    settings: OpticalAssemblySettings
    # The number of leading datasets that are molecules; the rest are the reference.
    molecule_sets: int
    noise: OpticalNoiseModel
    margins: FloatArray  # see `MoleculeMapper`
    contigs: ConsensusContigs  # contig i was group i
    alignments: Alignments
    ambiguous: IntArray  # molecules that are excluded because they align at two loci
    rounds: tuple[RoundMetrics, ...]
    # The structural variants; None without a reference, and in projects of format 1.
    variants: tuple[Variant, ...] | None = None
