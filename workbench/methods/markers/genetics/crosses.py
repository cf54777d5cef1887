"""Cross types: genotype transitions along a chromosome, and their conversion to cM.

Distances within the method are on the *chain scale* (of the Markov chain of genotypes): two loci x
apart have genotype correlation exp(-2x). It equals Haldane Morgans where each individual shows one
meiosis, and is longer in inbred lines, which accumulate the crossovers of many.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums

OUTBRED = "outbred"
CROSS_TYPES = {
    "dh": "doubled haploid",
    "bc": "backcross",
    "f2": "F2",
    "ril": "selfed recombinant inbred",
    "ril-sib": "sib-mated recombinant inbred",
    OUTBRED: "outbred full-sib",
}
MAP_FUNCTIONS = ("kosambi", "haldane")
# [parent, state]: the haplotype that an outbred offspring has from its mother and its father.
HAPLOTYPE_SIGNS = np.array([[-1.0, -1, 1, 1], [-1, 1, -1, 1]])
_HAPLOTYPE_CHANGES = HAPLOTYPE_SIGNS[:, :, None] != HAPLOTYPE_SIGNS[:, None]
POLYPLOID_MESSAGE = "these are polyploid genotypes, and only diploid crosses can be mapped"
MULTI_PARENT_MESSAGE = (
    "this is a multi-parent population; only crosses of two parents can be mapped"
)
ADVANCED_MESSAGE = (
    "this is an advanced intercross or backcross, whose further meioses are not modelled"
)
MAX_RECOMBINATION_FRACTION = 0.49  # distances are infinite at 0.5


@dataclass(frozen=True)
class Cross:
    kind: str
    heterozygosity: float = 0.0  # 0 if only two genotypes are distinguished
    sex_linked: bool = False  # an X or Z chromosome, which recombines in one sex only

    @property
    def state_count(self) -> int:
        return 4 if self.kind == OUTBRED else 3 if self.heterozygosity else 2

    @cached_property
    def contrasts(self) -> FloatArray:
        """[contrast, state]: the dosage of parent B's allele, or each parent's haplotype."""
        return (
            HAPLOTYPE_SIGNS if self.kind == OUTBRED else np.linspace([-1], [1], self.state_count).T
        )

    @cached_property
    def crossover_counts(self) -> IntArray:
        """The fewest crossovers [from, to] between two states."""
        if self.kind == OUTBRED:
            return _HAPLOTYPE_CHANGES.sum(0)
        steps = np.abs(np.arange(self.state_count)[:, None] - np.arange(self.state_count))
        return steps if self.gamete_count == 2 else np.minimum(steps, 1)

    @cached_property
    def genotype_frequencies(self) -> FloatArray:
        if self.kind == OUTBRED:
            return np.full(4, 1 / 4)
        side = (1 - self.heterozygosity) / 2
        return np.array([side, self.heterozygosity, side] if self.heterozygosity else [side, side])

    @property
    def gamete_count(self) -> int:
        """Gametes per individual whose crossovers can be observed separately."""
        return 2 if self.kind == OUTBRED or (self.kind == "f2" and not self.sex_linked) else 1

    @property
    def expansion(self) -> float:
        """Ratio of chain-scale distance to Morgans, at short range."""
        if self.kind in ("dh", "bc", OUTBRED):
            return 1.0
        if self.kind == "ril-sib" and self.sex_linked:
            return 3.0  # 8/3 as many breakpoints, at allele frequencies of 1/3 and 2/3
        return self._selfed_expansion * (2 if self.kind == "ril-sib" else 1)

    @property
    def _selfing_generations(self) -> float:
        return -math.log2(self.heterozygosity or 1)

    @property
    def _selfed_expansion(self) -> float:
        return 2 - self.heterozygosity * self._selfing_generations / (1 - self.heterozygosity)

    def compute_transitions(self, gaps: FloatArray) -> FloatArray:
        """Return [gap, from, to]. Dosage and heterozygosity decorrelate at separate rates.

        An outbred cross may have `gaps` [gap, parent], for separate female and male maps.
        """
        if self.kind == OUTBRED:
            fractions = to_recombination_fraction(gaps if gaps.ndim == 2 else gaps[:, None])
            fractions = fractions[:, :, None, None]
            return np.where(_HAPLOTYPE_CHANGES, fractions, 1 - fractions).prod(1)
        if self.kind == "f2" and self.sex_linked:  # one meiosis, whichever genotypes it shows as
            fractions = to_recombination_fraction(gaps)[:, None, None]
            return np.where(self.crossover_counts, fractions / 2, 1 - fractions)
        frequencies, het, dosage = self.genotype_frequencies, self.heterozygosity, self.contrasts[0]
        correlation = np.exp(-2 * gaps)[:, None, None]
        ratio = 1 + correlation * np.outer(dosage, dosage) / (1 - het)
        if het:
            contrast = np.array([0, 1, 0]) - het
            decay_rate = self._selfing_generations / (1 - het) / self._selfed_expansion
            ratio = ratio + correlation**decay_rate * np.outer(contrast, contrast) / (
                het * (1 - het)
            )
        return np.maximum(ratio * frequencies, 1e-12)

    def estimate_recombinant_fractions(
        self, pair_counts: FloatArray, gaps: FloatArray
    ) -> FloatArray:
        """Return each gap's recombinant fraction from genotype `pair_counts` [gap, from, to]."""
        dosage_changes = np.abs(self.contrasts[0, :, None] - self.contrasts[0])
        if self.kind == OUTBRED:
            by_parent = np.einsum("gst,pst->gp", pair_counts, _HAPLOTYPE_CHANGES)
            by_parent /= pair_counts.sum((1, 2))[:, None]
            return by_parent if gaps.ndim == 2 else by_parent.mean(1)
        if self.kind == "f2" and self.sex_linked:
            recombinants = (pair_counts * self.crossover_counts).sum((1, 2))
        elif self.kind == "f2":
            current = to_recombination_fraction(gaps)
            double_recombinants = (
                pair_counts[:, 1, 1] * current**2 / (current**2 + (1 - current) ** 2)
            )
            recombinants = (pair_counts * dosage_changes).sum((1, 2)) / 2 + double_recombinants
        else:
            recombinants = (pair_counts * dosage_changes**2).sum((1, 2)) / (
                4 * (1 - self.heterozygosity)
            )
        return recombinants / pair_counts.sum((1, 2))

    def to_meiotic_fractions(self, fractions: FloatArray) -> FloatArray:
        """Apply Haldane and Waddington's correction for inbred lines."""
        return fractions / (self.expansion - 2 * (self.expansion - 1) * fractions)

    def to_centimorgans(self, gaps: FloatArray, map_function: str) -> FloatArray:
        fractions = self.to_meiotic_fractions(
            np.minimum(to_recombination_fraction(gaps), MAX_RECOMBINATION_FRACTION)
        )
        return (
            50 * np.arctanh(2 * fractions)
            if map_function == "kosambi"
            else 100 * to_chain_distance(fractions)
        )

    def to_cm_positions(self, chain_positions: FloatArray, map_function: str) -> FloatArray:
        """Convert ascending `chain_positions` to cM from the first."""
        return compute_prefix_sums(self.to_centimorgans(np.diff(chain_positions), map_function))

    def from_centimorgans(self, centimorgans: FloatArray, map_function: str) -> FloatArray:
        morgans = centimorgans / 100
        meiotic_fraction = (
            np.tanh(2 * morgans) / 2
            if map_function == "kosambi"
            else to_recombination_fraction(morgans)
        )
        return to_chain_distance(
            self.expansion * meiotic_fraction / (1 + 2 * (self.expansion - 1) * meiotic_fraction)
        )


def to_recombination_fraction(gaps: FloatArray) -> FloatArray:
    return -np.expm1(-2 * gaps) / 2


def to_chain_distance(fractions: FloatArray) -> FloatArray:
    return -np.log1p(-2 * np.minimum(fractions, MAX_RECOMBINATION_FRACTION)) / 2
