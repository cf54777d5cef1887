"""Positions of clone ends on a reference, as evidence that two contigs lie side by side."""

import re
from collections.abc import Sequence

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_offsets, gather_ragged
from workbench.methods.clones.datasets import Fingerprints

END_SUFFIX = re.compile(
    r"(?i)([._/:-]?(f|r|fwd|rev|t7|sp6|m13f|m13r|tf|tr|tj|tv)|[./][bgxy]?[12])$"
)
CHROMOSOME_STRIDE = 1e11  # bp between chromosomes on one axis; longer than any
DEFAULT_INSERT_BP, MAX_INSERT_BP = 150e3, 500e3  # of a BAC; further apart, one end is misplaced
NEAR_INSERTS = 2.0  # inserts between the ends of clones at two contig ends that overlap
MISPLACED_FRACTION = 0.3  # of pairs of ends; repeats misplace them, and a reference may differ


class EndPositions:
    """The reference loci of each clone's ends, on one axis for all chromosomes."""

    def __init__(self, library: Fingerprints) -> None:
        ends = library.end_positions
        names = library.names.tolist() if len(ends.clone) else []
        indices = {name: index for index, name in enumerate(names)}
        clone = np.array(
            [indices.get(name, indices.get(END_SUFFIX.sub("", name), -1)) for name in ends.clone],
            np.int64,
        )
        self.chromosomes, chromosome = np.unique(ends.chromosome, return_inverse=True)
        self.unknown_count = int(np.count_nonzero(clone < 0))
        loci = chromosome * CHROMOSOME_STRIDE + ends.bp
        order = np.lexsort((loci, clone))[self.unknown_count :]
        self._loci = loci[order]
        self._offsets = compute_offsets(np.bincount(clone[order], minlength=len(library)))
        spans = np.diff(self._loci)[np.diff(clone[order]) == 0]
        spans = spans[spans < MAX_INSERT_BP]
        insert_bp = np.median(spans) if len(spans) else 1000 * (library.insert_kb or 0)
        self._radius = NEAR_INSERTS * float(insert_bp or DEFAULT_INSERT_BP)
        self._chance_fraction = self._measure_near_fraction()

    def _measure_near_fraction(self) -> float:
        """Return the fraction of all pairs of loci that are near each other."""
        loci = np.sort(self._loci)
        bounds = np.searchsorted(loci, [loci - self._radius, loci + self._radius])
        return float(np.ptp(bounds, axis=0).sum() + 1) / (len(loci) ** 2 + 1)

    def get_loci(self, clones: IntArray) -> FloatArray:
        return (
            self._loci[gather_ragged(self._offsets, clones)[1]] if len(self._loci) else self._loci
        )

    def compute_log_ratio(self, first_loci: FloatArray, second_loci: FloatArray) -> float:
        """Return the log ratio that contig ends with these loci are adjacent; 0 without loci."""
        if not len(first_loci) or not len(second_loci):
            return 0.0
        near_fraction = np.mean(np.abs(first_loci[:, None] - second_loci) < self._radius)
        excess = near_fraction / self._chance_fraction
        return float(np.log(MISPLACED_FRACTION + (1 - MISPLACED_FRACTION) * excess))

    def find_near_pairs(self, loci_by_end: Sequence[FloatArray]) -> IntArray:
        """Return the (2, n) pairs of contig ends whose loci are near and consecutive."""
        loci = np.concatenate([np.empty(0), *loci_by_end])
        order = np.argsort(loci, kind="stable")
        owner = np.repeat(np.arange(len(loci_by_end)), [len(entry) for entry in loci_by_end])[order]
        pairs = np.stack([owner[:-1], owner[1:]])
        return pairs[:, (np.diff(loci[order]) < self._radius) & (pairs[0] != pairs[1])]

    def find_shared_locus(self, first: IntArray, second: IntArray) -> tuple[str, float] | None:
        """Return the chromosome and bp where the two sets of clones have their nearest ends."""
        first_loci = self.get_loci(first)
        distance = np.abs(first_loci[:, None] - self.get_loci(second))
        if distance.min(initial=np.inf) >= self._radius:
            return None
        chromosome, bp = divmod(first_loci[distance.min(axis=1).argmin()], CHROMOSOME_STRIDE)
        return str(self.chromosomes[int(chromosome)]), float(bp)
