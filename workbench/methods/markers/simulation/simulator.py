"""Genotypes of a simulated cross of two inbred parents, whose true map is known."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from workbench.compute.jobs import split_range
from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.core.settings import Settings, define_fraction, define_setting
from workbench.methods.markers import datasets
from workbench.methods.markers.datasets import (
    MISSING,
    NOT_A,
    NOT_B,
    A,
    B,
    Genotypes,
    H,
    encode_bitplanes,
)
from workbench.methods.markers.genetics.crosses import CROSS_TYPES, OUTBRED
from workbench.methods.markers.simulation.meiosis import (
    Homologs,
    get_parent_at,
    simulate_individual,
)
from workbench.simulation.truth import NO_FLAW, write_truth

CALL_BY_DOSAGE = np.array([A, H, B], np.uint8)
DOMINANT_CALLS = np.array([[A, NOT_A, NOT_A], [NOT_B, NOT_B, B]], np.uint8)
CALL_CHUNK_SIZE = 1 << 22  # bounds the temporary arrays
COLD_REGION_CM = 2.0  # width of the simulated centromeric region
JUNK = "junk"


class SimulatedCross(NamedTuple):
    """Simulated genotypes with their truth, with one entry per marker."""

    group: IntArray  # 0-based
    cm: FloatArray
    junk: BoolArray
    dosage: IntArray  # [marker, individual]: copies of the second parent's allele
    data: Genotypes


@dataclass(frozen=True)
class CrossExperiment(Settings):
    markers: int = define_setting(12_500, "Number of markers.", low=2, high=datasets.MAX_MARKERS)
    individuals: int = define_setting(
        300, "Size of the population.", low=2, high=datasets.MAX_INDIVIDUALS
    )
    chromosomes: int = define_setting(
        10, "Number of chromosomes, of 90 to 190 cM.", low=1, high=200
    )
    cross: str = define_setting(
        "dh",
        "The kind of population.",
        choices=tuple(kind for kind in CROSS_TYPES if kind != OUTBRED),
    )
    generation: int = define_setting(7, "The generation of inbred lines, as in F7.", low=3, high=40)
    missing: float = define_fraction(0.35, "Fraction of the calls that are missing.", 0.95)
    missing_spread: float = define_fraction(
        0.0, "Standard deviation of the markers' missing rates."
    )
    error: float = define_fraction(0.001, "Fraction of the calls that are wrong.", 0.5)
    swapped: float = define_fraction(0.0, "Fraction of the markers with A and B exchanged.")
    junk: float = define_fraction(0.0, "Fraction of the markers that are noise.")
    cold_share: float = define_fraction(
        0.0, "Fraction of the markers in each chromosome's middle 2 cM."
    )
    dominant: float = define_fraction(0.0, "Fraction of an F2's markers that are dominant.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.markers * self.individuals > datasets.MAX_CALLS:
            raise WorkbenchError(
                f"markers x individuals is {self.markers * self.individuals:,}; "
                f"the limit is {datasets.MAX_CALLS:,} calls."
            )

    def simulate_cross(self, seed: int) -> SimulatedCross:
        rng = np.random.default_rng(seed)
        lengths = rng.uniform(90, 190, self.chromosomes)
        group = rng.choice(self.chromosomes, self.markers, p=lengths / lengths.sum())
        cold_cm = lengths[group] / 2 + COLD_REGION_CM * (rng.random(self.markers) - 0.5)
        uniform_cm = lengths[group] * rng.random(self.markers)
        cm = np.where(rng.random(self.markers) < self.cold_share, cold_cm, uniform_cm)
        return self.simulate_genotypes(rng, lengths, group, cm)

    def simulate_genotypes(
        self, rng: Generator, lengths: FloatArray, group: IntArray, cm: FloatArray
    ) -> SimulatedCross:
        """Simulate a population with chromosomes of `lengths` cM, genotyped at `group` and `cm`."""
        dosage = np.empty((len(cm), self.individuals), np.uint8)
        for key, length in enumerate(lengths):
            homologs = [
                simulate_individual(rng, self.cross, length, self.generation)
                for _ in range(self.individuals)
            ]
            dosage[group == key] = _compute_dosages(homologs, cm[group == key])
        junk = rng.random(len(cm)) < self.junk
        blocks = [
            slice(*span) for span in split_range(len(cm), CALL_CHUNK_SIZE // self.individuals)
        ]
        data = Genotypes(
            name="genotypes",
            names=to_text_array([f"m{number + 1}" for number in range(len(cm))]),
            individuals=to_text_array([f"i{number + 1}" for number in range(self.individuals)]),
            genotype_bitplanes=np.concatenate(
                [self._simulate_calls(rng, dosage[block], junk[block]) for block in blocks]
            ),
            cross=self.cross,
            map_function="haldane",
        )
        return SimulatedCross(group, cm, junk, dosage, data)

    def _simulate_calls(self, rng: Generator, dosage: IntArray, junk: BoolArray) -> IntArray:
        observed, count = dosage.copy(), len(dosage)
        observed[junk] = rng.permuted(observed[junk], axis=1)
        is_error = rng.random(observed.shape, np.float32) < self.error
        max_dosage = 1 if self.cross == "bc" else 2
        if self.cross == "f2":
            observed[is_error] = (observed[is_error] + rng.integers(1, 3, is_error.sum())) % 3
        else:
            observed[is_error] = max_dosage - observed[is_error]
        phase_flipped = rng.random(count) < self.swapped
        observed[phase_flipped] = max_dosage - observed[phase_flipped]
        calls = CALL_BY_DOSAGE[observed]
        dominant = rng.random(count) < self.dominant * (self.cross == "f2")
        calls[dominant] = DOMINANT_CALLS[
            rng.integers(2, size=(dominant.sum(), 1)), observed[dominant]
        ]
        missing_rates = np.clip(rng.normal(self.missing, self.missing_spread, (count, 1)), 0, 0.95)
        calls[rng.random(observed.shape, np.float32) < missing_rates] = MISSING
        return encode_bitplanes(calls)

    def write_files(self, directory: Path, seed: int) -> list[Path]:
        """Write MSTmap input, or JoinMap input if there are dominant calls, and the truth table."""
        from workbench.methods.markers.io.writers import CallMatrix, write_loc, write_mstmap

        truth = self.simulate_cross(seed)
        data, path = truth.data, directory / "genotypes.txt"
        calls = CallMatrix(data.names, data.individuals, data.genotype_bitplanes)
        if self.dominant and self.cross == "f2":
            write_loc(path := path.with_suffix(".loc"), calls, "f2", self.generation)
        else:
            write_mstmap(path, calls, self.cross, self.generation, "haldane")
        columns = (
            data.names,
            truth.group + 1,
            truth.cm.round(4),
            np.where(truth.junk, JUNK, NO_FLAW),
        )
        rows = zip(*(column.tolist() for column in columns), strict=True)
        write_truth(directory, ((name, group, cm, cm, "+", flaw) for name, group, cm, flaw in rows))
        return [path]


def _compute_dosages(homologs: list[Homologs], positions: FloatArray) -> IntArray:
    breakpoints = np.unique(
        np.concatenate([[-1], *(chromosome for pair in homologs for chromosome in pair)])
    )
    segment_dosages = np.array(
        [
            get_parent_at(maternal, breakpoints) + get_parent_at(paternal, breakpoints)
            for maternal, paternal in homologs
        ]
    )
    return segment_dosages.T[np.searchsorted(breakpoints, positions, "right") - 1]


DH = CrossExperiment()
SIMULATIONS = {
    "dh": DH,
    "dh-200k": replace(DH, markers=200_000),
    "dh-200k-sparse": replace(DH, markers=200_000, missing=0.65),
    "dh-rough": CrossExperiment(
        25_000, 150, missing_spread=0.2, error=0.02, swapped=0.5, junk=0.02, cold_share=0.3
    ),
    "f2": CrossExperiment(10_000, 200, cross="f2", missing=0.15, error=0.01),
    "ril": CrossExperiment(5_000, 150, cross="ril", missing=0.1, error=0.005),
    "wheat": CrossExperiment(
        1_582_000, 88, 21, missing=0.2, missing_spread=0.1, error=0.005, cold_share=0.4
    ),
}
