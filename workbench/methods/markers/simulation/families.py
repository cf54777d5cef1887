"""Sequenced families whose true map is known, as a VCF file with read depths and a pedigree."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.errors import WorkbenchError
from workbench.core.settings import Settings, define_fraction, define_setting
from workbench.methods.markers.simulation.meiosis import HYBRID, get_parent_at, simulate_gamete
from workbench.simulation.truth import NO_FLAW, write_truth

MAX_CALLS = 50_000_000  # bounds memory
READ_ERROR, PARENT_DEPTH = 0.005, 30
VCF_HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT"


class SimulatedFamilies(NamedTuple):
    group: IntArray
    cm: FloatArray  # sex-averaged
    junk: BoolArray
    depths: IntArray  # [marker, sample, allele]; each family's mother, father and offspring


@dataclass(frozen=True)
class FamilyExperiment(Settings):
    markers: int = define_setting(5_000, "Number of markers.", low=2)
    offspring: int = define_setting(150, "Size of each family.", low=2, high=5_000)
    families: int = define_setting(1, "Number of full-sib families.", low=1, high=100)
    chromosomes: int = define_setting(
        10, "Number of chromosomes, of 80 to 150 female cM.", low=1, high=200
    )
    depth: float = define_setting(10.0, "Mean reads per call of an offspring.", low=0.1, high=100)
    allele_bias: float = define_fraction(0.25, "Standard deviation of the markers' log read ratio.")
    male_ratio: float = define_fraction(0.6, "Length of the male map over the female one.")
    junk: float = define_fraction(0.03, "Fraction of the markers that read two unlinked loci.")
    mislabelled: int = define_setting(1, "Offspring per family with another father.", low=0)
    x_chromosome: bool = define_setting(False, "The first chromosome is an X.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.markers * self.offspring * self.families > MAX_CALLS:
            raise WorkbenchError(f"markers x offspring x families is over {MAX_CALLS:,} calls.")

    def simulate_families(self, seed: int) -> SimulatedFamilies:
        rng = np.random.default_rng(seed)
        lengths = rng.uniform(80, 150, self.chromosomes)
        group = rng.choice(self.chromosomes, self.markers, p=lengths / lengths.sum())
        female_cm = lengths[group] * rng.random(self.markers)
        male_cm = female_cm * self.male_ratio * ((group > 0) | (not self.x_chromosome))
        fractions = np.hstack(
            [self._simulate_family(rng, group, female_cm, male_cm) for _ in range(self.families)]
        )
        junk = rng.random(self.markers) < self.junk
        fractions[junk] = (fractions[junk] + rng.permutation(fractions)[junk]) / 2
        odds = rng.lognormal(0, self.allele_bias, (self.markers, 1))
        fractions = fractions * odds / (fractions * odds + 1 - fractions)
        sample_depths = np.tile([PARENT_DEPTH] * 2 + [self.depth] * self.offspring, self.families)
        totals = rng.poisson(rng.lognormal(-0.125, 0.5, (self.markers, 1)) * sample_depths)
        second = rng.binomial(totals, READ_ERROR + (1 - 2 * READ_ERROR) * fractions)
        return SimulatedFamilies(
            group, (female_cm + male_cm) / 2, junk, np.stack([totals - second, second], axis=2)
        )

    def _simulate_family(
        self, rng: Generator, group: IntArray, female_cm: FloatArray, male_cm: FloatArray
    ) -> FloatArray:
        """Return the second allele's fraction [marker, sample]. The Y has no allele."""
        haplotypes = (rng.random((2, self.markers, 2)) < 0.4).astype(float)
        haplotypes[1, (group == 0) & self.x_chromosome, 1] = np.nan
        gametes = np.empty((2, self.markers, self.offspring))
        for parent, cm in enumerate((female_cm, male_cm)):
            for key in np.unique(group):
                rows = np.flatnonzero(group == key)
                for child in range(self.offspring):
                    strand = get_parent_at(simulate_gamete(rng, HYBRID, cm[rows].max()), cm[rows])
                    gametes[parent, rows, child] = haplotypes[parent, rows, strand]
        wrong = gametes[1, :, : self.mislabelled]
        wrong[:] = rng.random(wrong.shape) < 0.4
        return np.hstack([np.nanmean(haplotypes, axis=2).T, np.nanmean(gametes, axis=0)])

    def write_files(self, directory: Path, seed: int) -> list[Path]:
        truth, pedigree = self.simulate_families(seed), []
        for family in range(1, self.families + 1):
            mother, father = f"mother{family}", f"father{family}"
            pedigree += [(family, mother, "0", "0"), (family, father, "0", "0")]
            pedigree += [
                (family, f"f{family}_{n + 1}", father, mother) for n in range(self.offspring)
            ]
        (directory / "pedigree.fam").write_text(
            "".join("\t".join(map(str, (*row, 0, -9))) + "\n" for row in pedigree)
        )
        with (path := directory / "genotypes.vcf").open("w") as out:
            out.write("\t".join([VCF_HEADER, *(row[1] for row in pedigree)]) + "\n")
            for number, depths in enumerate(truth.depths, 1):
                fields = "\t".join(f"{first},{second}" for first, second in depths.tolist())
                out.write(f"tag{number}\t1\tm{number}\tA\tG\t.\t.\t.\tAD\t{fields}\n")
        rows = enumerate(
            zip(truth.group.tolist(), truth.cm.round(4).tolist(), truth.junk, strict=True), 1
        )
        write_truth(
            directory,
            (
                (f"m{n}", key + 1, cm, cm, "+", "junk" if junk else NO_FLAW)
                for n, (key, cm, junk) in rows
            ),
        )
        return [path]


FAMILY_SIMULATIONS = {
    "outbred": FamilyExperiment(),
    "outbred-lowdepth": replace(FamilyExperiment(), depth=2.5),
    "outbred-families": replace(FamilyExperiment(), families=8, offspring=30),
}
