"""Simulation of a random clone library's fingerprints, from a random or a real genome."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.errors import InputError, WorkbenchError
from workbench.core.settings import Settings, define_fraction, define_setting
from workbench.io.atomic_writes import replace_atomically
from workbench.methods.clones.datasets import MAX_BANDS, MAX_CLONES
from workbench.methods.clones.library.plates import COLUMNS, ROWS, format_well
from workbench.methods.clones.simulation.cloning_sites import CloningSites, draw_cloning_sites
from workbench.simulation.truth import NO_FLAW, write_truth

# Quantiles of band migration in real HindIII fingerprints of rice BACs.
MIGRATION = {0: 500, 0.01: 537, 0.1: 676, 0.25: 825, 0.5: 1099, 0.75: 1458, 0.9: 1717, 1: 1940}
MEAN_FRAGMENT = 4096  # bp, of the digest that those quantiles describe
# Migrations, and the error at each, on the gels of those BACs whose size standard was misassigned.
STANDARD_ERROR = (815, 840, 965), (0, 21, 0)
RELATIVE_ERROR = (600, 820, 1100, 1450, 1820), (1.15, 0.75, 0.8, 1.15, 1.85)  # by migration
LANES_PER_GEL = 96
WARP_KNOT_COUNT = 8  # real errors are correlated over about a seventh of the gel
SLOTS = 400  # band values of the gel in Branscomb et al. 1990
DYES, DYE_RANGE = 4, 4500  # a capillary's values are tenths of a base, one range per dye
MIN_PEAK_SIZE, MEAN_PEAK_SIZE = 50, 300  # bp
REPEAT_FAMILIES = 200  # their copy numbers follow Zipf's law
CHIMERA_PART_FRACTION = 0.6  # of an insert, for each half of a chimeric clone
MAX_GENOME_BANDS = 100_000_000  # bounds the memory


class DigestedChromosome(NamedTuple):
    """A chromosome's bands in order, each with the range that a clone must span to show it."""

    length: int
    start: IntArray | FloatArray
    end: IntArray | FloatArray
    bands: FloatArray


class CloneInsert(NamedTuple):
    chromosome: int  # from 1
    start: int
    end: int
    bands: FloatArray


@dataclass(frozen=True)
class CloneSimulation(Settings):
    genome_mb: float = define_setting(
        60.0, "Size of the genome.", unit="Mb", low=0.01, high=200_000
    )
    chromosomes: int = define_setting(
        1, "Number of chromosomes, all of one size.", low=1, high=10_000
    )
    coverage: float = define_setting(5.0, "Clones over each base, on average.", low=0.01, high=1000)
    insert_kb: float = define_setting(40.0, "Mean size of an insert.", unit="kb", low=1, high=5000)
    insert_sd_kb: float = define_setting(
        0.0, "Its standard deviation.", unit="kb", low=0, high=5000
    )
    bands_per_insert: float = define_setting(
        104.0, "Mean number of bands.", low=1, high=MAX_BANDS / 4
    )
    gel: str = define_setting(
        "slots",
        "400 equally likely values, migration in agarose, or a capillary with four dyes.",
        choices=("slots", "agarose", "capillary"),
    )
    band_sd: float = define_setting(0.0, "Error of a band.", unit="gel units", low=0, high=1000)
    lane_shift_sd: float = define_setting(
        0.0, "Shift of a lane.", unit="gel units", low=0, high=1000
    )
    uneven_error: bool = define_setting(
        False, "On agarose, the error grows towards both ends of the gel."
    )
    lane_warp_sd: float = define_setting(
        0.0, "Smooth distortion of a lane along the gel.", unit="gel units", low=0, high=1000
    )
    miscalibrated: float = define_fraction(
        0.0, "Fraction of the agarose gels on which one band of the size standard is wrong."
    )
    cloning_bias: float = define_setting(
        0.0,
        "SD of the log efficiency of cloning sites and of regions; 0 gives even coverage.",
        low=0,
        high=3,
    )
    junction_bands: float = define_fraction(
        0.0, "With cloning_bias: chance that a cloning site gives a band that the genome lacks."
    )
    resolution: float = define_setting(0.5, "Closer bands run as one.", unit="gel units", low=0)
    doublets: float = define_fraction(0.0, "Chance that a band hidden in another is still called.")
    missed: float = define_fraction(0.0, "Chance that a band is missed.")
    false_bands: float = define_fraction(0.0, "False bands for each true band.")
    vector_bands: int = define_setting(0, "Bands that every clone has.", low=0, high=100)
    repeat_share: float = define_fraction(
        0.0, "Share of the genome's bands that are copies of repeats."
    )
    chimeric: float = define_fraction(0.0, "Share of the clones that join two loci.", 0.33)
    contaminated: float = define_fraction(
        0.0, "Share of the wells that also hold their neighbour's clone.", 0.33
    )
    failed: float = define_fraction(
        0.0, "Share of the lanes that show only a few stray bands.", 0.33
    )
    genome: str = define_setting("", "A FASTA file to digest, in place of a made-up genome.")
    enzyme: str = define_setting(
        "",
        "For that file. By default Sau3AI for slots, HindIII for agarose, and "
        "BamHI,EcoRI,XbaI,XhoI with HaeIII for a capillary.",
    )

    def write_files(self, output_directory: Path, seed: int) -> list[Path]:
        rng = np.random.default_rng(seed)
        genome = self._digest_genome() if self.genome else self._generate_genome(rng)
        lengths = np.array([chromosome.length for chromosome in genome])
        megabases = lengths.sum() / 1e6 if self.genome else self.genome_mb
        clone_count = round(self.coverage * megabases * 1000 / self.insert_kb)
        if not 1 <= clone_count <= MAX_CLONES:
            raise WorkbenchError(
                f"coverage, genome_mb and insert_kb give {clone_count:,} clones; "
                f"the number must be from 1 to {MAX_CLONES:,}."
            )
        vector = self._draw_bands(rng, self.vector_bands)
        flaw_rates = [self.chimeric, self.contaminated, self.failed]
        kinds = ["chimeric", "contaminated", "failed", NO_FLAW]
        flaws = rng.choice(kinds, clone_count, p=[*flaw_rates, 1 - sum(flaw_rates)]).tolist()
        cumulative_lengths = np.cumsum(lengths)
        sites = [self._draw_cloning_sites(rng, length) for length in lengths if self.cloning_bias]

        def draw_insert(fraction: float) -> CloneInsert:
            return self._draw_insert(rng, genome, cumulative_lengths, sites, fraction)

        inserts = [
            draw_insert(CHIMERA_PART_FRACTION if flaw == "chimeric" else 1) for flaw in flaws
        ]
        names = [format_clone_name(index) for index in range(clone_count)]
        is_miscalibrated = np.zeros(clone_count, bool)
        if self.miscalibrated and self.gel == "agarose":
            batch = np.arange(clone_count) // LANES_PER_GEL
            is_miscalibrated = (rng.random(batch[-1] + 1) < self.miscalibrated)[batch]
        path = output_directory / "clones.bands"
        with (
            replace_atomically(path) as temporary_path,
            temporary_path.open("w", encoding="utf-8", newline="\n") as out,
        ):
            for index, (name, flaw) in enumerate(zip(names, flaws, strict=True)):
                bands = inserts[index].bands
                if flaw == "chimeric":
                    bands = np.concatenate([bands, draw_insert(CHIMERA_PART_FRACTION).bands])
                elif flaw == "contaminated":
                    bands = np.concatenate([bands, inserts[min(index ^ 1, clone_count - 1)].bands])
                elif flaw == "failed":
                    bands = self._draw_bands(rng, int(rng.integers(1, 6)))
                bands = np.concatenate([bands, vector])
                if is_miscalibrated[index]:
                    bands = bands + np.interp(bands, *STANDARD_ERROR)
                lane = self._simulate_lane(rng, bands).tolist()
                out.write("\n".join([f"{name} {len(lane)} g{name[1:5]}", *map(str, lane), "-1\n"]))
        rows = zip(names, inserts, flaws, strict=True)
        write_truth(
            output_directory, ((name, *insert[:3], "+", flaw) for name, insert, flaw in rows)
        )
        return [path]

    def _draw_bands(self, rng: Generator, count: int) -> FloatArray:
        if self.gel == "slots":
            return rng.integers(1, SLOTS + 1, count).astype(float)
        if self.gel == "agarose":
            return _to_migration(rng.random(count))
        tail = 1 - np.exp(-DYE_RANGE / 10 / MEAN_PEAK_SIZE)
        size = MIN_PEAK_SIZE - MEAN_PEAK_SIZE * np.log(1 - tail * rng.random(count))
        return _to_peak_value(size, rng.integers(0, DYES, count))

    def _generate_genome(self, rng: Generator) -> list[DigestedChromosome]:
        if self.genome_mb * 1000 * self.bands_per_insert / self.insert_kb > MAX_GENOME_BANDS:
            raise WorkbenchError(
                "genome_mb, bands_per_insert and insert_kb give a genome "
                f"over the limit of {MAX_GENOME_BANDS:,} bands."
            )
        max_family_size = max(3, int(self.bands_per_insert / 10))
        families = [
            self._draw_bands(rng, n) for n in rng.integers(2, max_family_size + 1, REPEAT_FAMILIES)
        ]
        return [self._generate_chromosome(rng, families) for _ in range(self.chromosomes)]

    def _generate_chromosome(
        self, rng: Generator, families: list[FloatArray]
    ) -> DigestedChromosome:
        length = self.genome_mb * 1e6 / self.chromosomes
        if length < 2000 * self.insert_kb:
            raise WorkbenchError(
                f"genome_mb and chromosomes give chromosomes of {length / 1000:g} kb; "
                f"the minimum is twice insert_kb, {2 * self.insert_kb:g} kb."
            )
        count = rng.poisson(length * self.bands_per_insert / (self.insert_kb * 1000))
        bands = self._draw_bands(rng, count)
        family_weights = 1 / np.arange(1, len(families) + 1)
        family_weights /= family_weights.sum()
        copied, has_space = 0, count > max(map(len, families))
        while has_space and copied < self.repeat_share * count:
            family = families[rng.choice(len(families), p=family_weights)]
            kept = np.flatnonzero(rng.random(len(family)) < 0.8)
            bands[rng.integers(count - len(family)) + kept] = family[kept]
            copied += len(kept)
        positions = np.sort(rng.uniform(0, length, count))
        return DigestedChromosome(int(length), positions, positions, bands)

    def _digest_genome(self) -> list[DigestedChromosome]:
        from workbench.methods.clones.library.digests import (
            AGAROSE,
            CAPILLARY,
            DigestProtocol,
            digest_sequence,
        )
        from workbench.sequences.fasta import read_fasta

        slotted = DigestProtocol("Sau3AI", "", MIN_PEAK_SIZE, MIN_PEAK_SIZE + SLOTS - 1)
        protocol = {"slots": slotted, "agarose": AGAROSE, "capillary": CAPILLARY}[self.gel]
        protocol = protocol._replace(cutters=self.enzyme or protocol.cutters)
        if "," in protocol.cutters and self.gel != "capillary":
            raise WorkbenchError(
                f"enzyme={protocol.cutters} lists several enzymes, which requires gel=capillary."
            )
        genome = []
        for record in read_fasta(Path(self.genome)):
            if len(record.bases) >= 2000 * self.insert_kb:
                fragments = digest_sequence(record.bases, protocol)
                if self.gel == "slots":
                    bands = fragments.size - MIN_PEAK_SIZE + 1.0
                elif self.gel == "agarose":
                    bands = _to_migration(
                        np.exp((AGAROSE.min_size - fragments.size) / MEAN_FRAGMENT)
                    )
                else:
                    bands = _to_peak_value(fragments.size, fragments.channel)
                genome.append(
                    DigestedChromosome(len(record.bases), fragments.start, fragments.end, bands)
                )
        if not genome:
            raise InputError(self.genome, "no sequence is as long as two inserts")
        return genome

    def _draw_insert(
        self,
        rng: Generator,
        genome: list[DigestedChromosome],
        cumulative_lengths: IntArray,
        sites: list[CloningSites],
        fraction: float,
    ) -> CloneInsert:
        kb = max(rng.normal(self.insert_kb, self.insert_sd_kb), self.insert_kb / 4)
        if self.genome:
            index = int(
                np.searchsorted(cumulative_lengths, rng.integers(cumulative_lengths[-1]), "right")
            )
        else:
            index = int(rng.integers(len(genome)))
        chromosome = genome[index]
        size = min(int(fraction * kb * 1000), chromosome.length - 1)
        if sites:
            start, end, junctions = sites[index].draw_insert(rng, size)
        else:
            start, junctions = int(rng.integers(chromosome.length - size)), np.empty(0)
            end = start + size
        first, last = np.searchsorted(chromosome.start, start), np.searchsorted(chromosome.end, end)
        return CloneInsert(
            index + 1, start, end, np.append(chromosome.bands[first:last], junctions)
        )

    def _draw_cloning_sites(self, rng: Generator, length: int) -> CloningSites:
        sites = draw_cloning_sites(rng, length, 1000 * self.insert_kb, self.cloning_bias)
        has_junction = rng.random(len(sites.position)) < self.junction_bands
        sites.junction_band[has_junction] = self._draw_bands(rng, int(has_junction.sum()))
        return sites

    def _simulate_lane(self, rng: Generator, bands: FloatArray) -> IntArray:
        seen = bands[rng.random(len(bands)) >= self.missed]
        false_bands = self._draw_bands(rng, rng.poisson(self.false_bands * len(bands)))
        lane = np.concatenate([seen, false_bands])
        long_tailed = rng.standard_t(6, len(lane)) / np.sqrt(1.5)
        error = self.band_sd * long_tailed
        if self.lane_warp_sd and len(lane):
            knots = np.linspace(lane.min(), lane.max() + 1, WARP_KNOT_COUNT)
            error += np.interp(lane, knots, rng.normal(0, self.lane_warp_sd, WARP_KNOT_COUNT))
        if self.uneven_error and self.gel == "agarose":
            error *= np.interp(lane, *RELATIVE_ERROR)
        lane += rng.normal(0, self.lane_shift_sd) + error
        lane = np.sort(np.maximum(lane, 1))
        resolved = np.diff(lane, prepend=-np.inf) > self.resolution
        cluster = np.cumsum(resolved) - 1
        centers = np.bincount(cluster, lane) / np.bincount(cluster)
        return (
            centers[cluster[resolved | (rng.random(len(lane)) < self.doublets)]].round().astype(int)
        )


def _to_migration(quantile: FloatArray) -> FloatArray:
    return np.interp(quantile, list(MIGRATION), list(MIGRATION.values()))


def _to_peak_value(size: IntArray | FloatArray, dye: IntArray) -> FloatArray:
    return 10.0 * size + DYE_RANGE * dye - 10 * MIN_PEAK_SIZE


def format_clone_name(index: int) -> str:
    plate, well = divmod(index, ROWS * COLUMNS)
    return f"b{plate + 1:04d}{format_well(*divmod(well, COLUMNS))}"


_BACS = CloneSimulation(
    chromosomes=5,
    coverage=12,
    insert_kb=130,
    resolution=4,
    chimeric=0.01,
    contaminated=0.02,
    failed=0.02,
)
_HICF = replace(
    _BACS,
    genome_mb=200,
    insert_sd_kb=25,
    bands_per_insert=120,
    gel="capillary",
    band_sd=1.1,
    lane_shift_sd=0.5,
    missed=0.12,
    false_bands=0.08,
    vector_bands=4,
    repeat_share=0.15,
)
# Changes that give `agarose` even coverage and independent errors, for small, connected examples.
IDEAL_AGAROSE: dict[str, Any] = {
    "band_sd": 1.9,
    "uneven_error": False,
    "lane_warp_sd": 0,
    "miscalibrated": 0,
    "cloning_bias": 0,
}
SIMULATIONS = {
    "cosmid": CloneSimulation(),
    "agarose": replace(
        _BACS,
        genome_mb=120,
        insert_sd_kb=20,
        bands_per_insert=30,
        gel="agarose",
        band_sd=1.7,
        lane_shift_sd=0.7,
        uneven_error=True,
        lane_warp_sd=1.0,
        miscalibrated=0.45,
        cloning_bias=0.7,
        junction_bands=0.5,
        doublets=0.9,
        missed=0.04,
        false_bands=0.04,
        vector_bands=1,
        repeat_share=0.05,
    ),
    "hicf": _HICF,
    "hicf-large": replace(_HICF, genome_mb=2200, chromosomes=10),
}
