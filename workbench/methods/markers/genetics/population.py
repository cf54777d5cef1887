"""A mapping population: genotypes, their cross type, and the included individuals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import AnyArray, BoolArray, IntArray
from workbench.methods.markers.datasets import Genotypes, count_calls, pack_bits, unpack_bits
from workbench.methods.markers.genetics.crosses import Cross
from workbench.methods.markers.genetics.linkage import (
    ALLOWED_GENOTYPES,
    Linkage,
    compute_linkage_matrix,
    encode_alleles,
    encode_call_classes,
    flip_phase,
    has_dominant_calls,
)
from workbench.methods.markers.genetics.segregation import Segregation, compute_segregation

PHASING_MARKER_COUNT = 10  # leading markers of a phase block that determine its phase
HISTORY_DECAY = 0.7  # weight that an individual's earlier calls keep at each new call
CONFIDENT_FLIP_Z = 5.0  # standard deviations needed to override a mostly phased file
UNPHASED_FLIP_FRACTION = 0.05  # of the markers; with more flips the file counts as unphased


@dataclass(frozen=True, eq=False)
class Population:
    data: Genotypes
    cross: Cross
    included: BoolArray  # one flag per individual

    @cached_property
    def alleles(self) -> IntArray:
        return encode_alleles(self.data, self.cross, self.included)

    @cached_property
    def linking_alleles(self) -> IntArray:
        """Alleles for two-point scores; inbred lines' heterozygous calls count as missing."""
        if self.cross.kind == "f2" or self.cross.state_count == 2:
            return self.alleles
        return encode_alleles(self.data, Cross("dh"), self.included)

    @cached_property
    def segregation(self) -> Segregation:
        counts = count_calls(self.data.genotype_bitplanes & pack_bits(self.included))
        return compute_segregation(counts, self.cross, int(self.included.sum()))

    @cached_property
    def _has_dominant_calls(self) -> bool:
        return has_dominant_calls(self.alleles)

    def compute_linkages(self, first: IntArray, second: IntArray) -> Linkage:
        return compute_linkage_matrix(self.linking_alleles[first], self.linking_alleles[second])

    def get_phase_flipped(self, phases: AnyArray) -> BoolArray:
        """Return whether each marker names the parents the other way round than its group."""
        return phases

    def encode_calls(self, markers: IntArray, phases: AnyArray) -> AnyArray:
        """Return indicators [marker, call class, individual]. `phases` flags those to flip."""
        alleles = flip_phase(self.alleles[markers], phases)
        return unpack_bits(
            encode_call_classes(alleles, self._has_dominant_calls), len(self.included)
        )

    def correct_phases(
        self, markers: IntArray, phase_flipped: BoolArray, phase_blocks: IntArray | None = None
    ) -> BoolArray:
        """Return `phase_flipped` corrected along ordered `markers`, flipping `phase_blocks` as
        units.
        """
        calls = self.encode_calls(markers, phase_flipped)
        allowed = ALLOWED_GENOTYPES[calls.shape[1]]
        class_dosage = (allowed[:, -1] - allowed[:, 0]).astype(np.int8)
        dosage = np.einsum("mci,c->mi", calls.view(np.int8), class_dosage)
        if phase_blocks is not None:
            return phase_flipped ^ _find_phase_flips(
                dosage, np.unique(phase_blocks, return_inverse=True)[1], 0.0
            )
        singletons = np.arange(len(markers))
        confident_flips, likely_flips = (
            _find_phase_flips(dosage, singletons, z_threshold)
            for z_threshold in (CONFIDENT_FLIP_Z, 0.0)
        )
        is_unphased = np.count_nonzero(np.diff(likely_flips)) > 4 * UNPHASED_FLIP_FRACTION * len(
            markers
        )
        return phase_flipped ^ (
            likely_flips
            if is_unphased or confident_flips.mean() > UNPHASED_FLIP_FRACTION
            else confident_flips
        )


@kernel
def _find_phase_flips(dosage: IntArray, phase_blocks: IntArray, z_threshold: float) -> BoolArray:
    """Flag the blocks whose first markers disagree with the individuals' preceding calls."""
    marker_count, individual_count = dosage.shape
    history, signs = np.zeros(individual_count), np.zeros(marker_count, np.int8)
    flips = np.zeros(marker_count, np.bool_)
    for marker in range(marker_count):
        block = phase_blocks[marker]
        if signs[block] == 0:
            agreement = variance = 0.0
            for voter in range(marker, min(marker + PHASING_MARKER_COUNT, marker_count)):
                for individual in range(individual_count if phase_blocks[voter] == block else 0):
                    agreement += dosage[voter, individual] * history[individual]
                    variance += (dosage[voter, individual] * history[individual]) ** 2
            signs[block] = -1 if agreement < -z_threshold * np.sqrt(variance) else 1
        flips[marker] = signs[block] < 0
        for individual in range(individual_count):
            if dosage[marker, individual]:
                history[individual] = (
                    HISTORY_DECAY * history[individual] + signs[block] * dosage[marker, individual]
                )
    return flips
