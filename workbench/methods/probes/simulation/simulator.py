"""Simulate the hybridizations of a random clone library, on a random or a real genome."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.errors import WorkbenchError
from workbench.core.settings import Settings, define_fraction, define_setting
from workbench.io.atomic_writes import replace_atomically
from workbench.methods.clones.simulation.simulator import IDEAL_AGAROSE, format_clone_name
from workbench.methods.clones.simulation.simulator import SIMULATIONS as LIBRARIES
from workbench.methods.probes.datasets import MAX_CELLS, MAX_CLONES, MAX_PROBES
from workbench.methods.probes.noise.model import compute_sites_per_insert
from workbench.simulation.truth import NO_FLAW, TRUTH_FILE, read_truth, write_truth

MAX_SITES = 1_000_000_000
STICKY_FALSE_POSITIVE = 0.5  # the probability that a sticky probe hits a clone without a site
REPETITIVE_COPIES = 6  # times the sites of a normal probe
# Of intensities, which are log-normal.
BACKGROUND_INTENSITY, SIGNAL_INTENSITY, INTENSITY_LOG_SD = 100, 900, 0.35


class ProbedInserts(NamedTuple):
    """In bp. A chimeric clone has a second piece of the same size."""

    start: IntArray
    size: IntArray
    second_start: IntArray
    flaw: TextArray


@dataclass(frozen=True)
class HybridizationSimulation(Settings):
    genome_mb: float = define_setting(
        1.024, "Size of the genome.", unit="Mb", low=0.01, high=200_000
    )
    coverage: float = define_setting(
        10.0, "Clones over each base, on average.", low=0.01, high=1000
    )
    insert_kb: float = define_setting(40.96, "Mean size of an insert.", unit="kb", low=1, high=5000)
    insert_sd_kb: float = define_setting(0.0, "SD of the insert size.", unit="kb", low=0, high=5000)
    probes: int = define_setting(500, "Number of probes.", low=1, high=MAX_PROBES)
    probe_length: int = define_setting(8, "Length of a probe.", unit="bases", low=4, high=30)
    single_copy: bool = define_setting(
        False, "Each probe is a marker with one site, whatever its length."
    )
    rate_spread: float = define_setting(
        0.0, "Log-normal spread of the probes' rates.", low=0, high=2
    )
    false_negative: float = define_fraction(0.2, "Probability that one site gives no signal.", 0.9)
    false_positive: float = define_fraction(0.05, "Probability of a signal without a site.", 0.9)
    untested: float = define_fraction(0.0, "Fraction of the cells that are left blank.", 0.9)
    dead: float = define_fraction(0.0, "Fraction of the probes that find no site.", 0.33)
    sticky: float = define_fraction(
        0.0, "Fraction of the probes that hit half of all clones.", 0.33
    )
    repetitive: float = define_fraction(
        0.0, "Fraction of the probes with six times the sites.", 0.33
    )
    chimeric: float = define_fraction(0.0, "Fraction of the clones that join two loci.", 0.33)
    failed: float = define_fraction(
        0.0, "Fraction of the clones that show only false positives.", 0.33
    )
    intensities: bool = define_setting(False, "Write signal intensities in place of 0 and 1.")
    bands_per_insert: float = define_setting(
        0.0,
        "If not 0, the clones also get agarose fingerprints of this many bands.",
        low=0,
        high=500,
    )
    genome: str = define_setting(
        "", "A FASTA file to take probes from, instead of a random genome."
    )

    def write_files(self, directory: Path, seed: int) -> list[Path]:
        rng, bases = np.random.default_rng(seed), self._read_genome()
        length = len(bases) or self.genome_mb * 1e6
        clone_count = self._count_clones(length)
        names = [format_clone_name(index) for index in range(clone_count)]
        paths = [directory / "probes.csv"]
        if self.bands_per_insert:
            paths += self._write_fingerprints(directory, seed)
            inserts = _read_inserts(directory / TRUTH_FILE)
        else:
            inserts = self._sample_inserts(rng, length, clone_count)
            rows = zip(names, inserts.start, inserts.size, inserts.flaw, strict=True)
            write_truth(
                directory,
                ((name, 1, start, start + size, "+", flaw) for name, start, size, flaw in rows),
            )
        probes, columns = zip(*self._simulate_columns(rng, inserts, length, bases), strict=True)
        cells = np.array(["", *map(str, range(np.max(columns) + 1))], object)
        with (
            replace_atomically(paths[0]) as path,
            path.open("w", encoding="utf-8", newline="\n") as file,
        ):
            file.write(",".join(["clone", *probes]) + "\n")
            for name, row in zip(names, np.transpose(columns), strict=True):
                file.write(",".join([name, *cells[row + 1]]) + "\n")
        return paths

    def _read_genome(self) -> IntArray:
        from workbench.sequences.fasta import read_fasta

        if self.bands_per_insert and (self.genome or self.chimeric or self.failed):
            raise WorkbenchError(
                "bands_per_insert cannot be combined with genome, chimeric or failed."
            )
        records = read_fasta(Path(self.genome)) if self.genome else ()
        return np.concatenate([np.empty(0, np.uint8), *(record.bases for record in records)])

    def _count_clones(self, length: float) -> int:
        count = round(self.coverage * length / (1000 * self.insert_kb))
        if length < 2000 * self.insert_kb:
            raise WorkbenchError("The genome must be at least two inserts long.")
        if not 1 <= count <= MAX_CLONES or count * self.probes > MAX_CELLS:
            limits = f"from 1 to {MAX_CLONES:,} clones and {MAX_CELLS:,} cells"
            raise WorkbenchError(f"The settings give {count:,} clones; a table can have {limits}.")
        if not self.single_copy and 2 * length / 4**self.probe_length * self.probes > MAX_SITES:
            raise WorkbenchError(f"The probes would have over {MAX_SITES:,} sites.")
        return count

    def _write_fingerprints(self, directory: Path, seed: int) -> list[Path]:
        shared = ("genome_mb", "coverage", "insert_kb", "insert_sd_kb", "bands_per_insert")
        overrides: dict[str, Any] = {
            "chromosomes": 1,
            "chimeric": 0,
            "contaminated": 0,
            "failed": 0,
        }
        library = replace(
            LIBRARIES["agarose"],
            **IDEAL_AGAROSE,
            **overrides,
            **{name: getattr(self, name) for name in shared},
        )
        return library.write_files(directory, seed + 1)

    def _sample_inserts(self, rng: Generator, length: float, count: int) -> ProbedInserts:
        probabilities = [self.chimeric, self.failed, 1 - self.chimeric - self.failed]
        flaw = rng.choice(["chimeric", "failed", NO_FLAW], count, p=probabilities)
        size = 1000 * rng.normal(self.insert_kb, self.insert_sd_kb, count)
        size = size.clip(250 * self.insert_kb, length) / (1 + (flaw == "chimeric"))
        start, second_start = (rng.random((2, count)) * (length - size)).astype(int)
        return ProbedInserts(start, size.astype(int), second_start, flaw)

    def _simulate_columns(
        self, rng: Generator, inserts: ProbedInserts, length: float, bases: IntArray
    ) -> Iterator[tuple[str, IntArray]]:
        """Yield each probe's name and cells (-1: blank). A flawed probe is named after its flaw."""
        probabilities = [self.dead, self.sticky, self.repetitive]
        kinds = rng.choice(
            ["dead", "sticky", "repetitive", "p"],
            self.probes,
            p=[*probabilities, 1 - sum(probabilities)],
        )
        pieces, count = np.stack([inserts.start, inserts.second_start]), len(inserts.flaw)
        piece_mask = np.stack([inserts.flaw != "failed", inserts.flaw == "chimeric"])
        for number, kind in enumerate(kinds, 1):
            copies = {"dead": 0, "repetitive": REPETITIVE_COPIES}.get(kind, 1)
            site_sets = [self._sample_sites(rng, length, bases) for _ in range(copies)]
            sites = np.sort(np.concatenate([[], *site_sets]))
            site_counts = np.searchsorted(sites, pieces + inserts.size) - np.searchsorted(
                sites, pieces
            )
            false_positive = STICKY_FALSE_POSITIVE if kind == "sticky" else self.false_positive
            no_signal = (1 - false_positive) * self.false_negative ** (
                site_counts * piece_mask
            ).sum(axis=0)
            cells = (rng.random(count) >= no_signal).astype(np.int16)
            if self.intensities:
                cells = np.where(cells, SIGNAL_INTENSITY, BACKGROUND_INTENSITY) * rng.lognormal(
                    0, INTENSITY_LOG_SD, count
                )
            blank = rng.random(count) < self.untested
            yield f"{kind}{number}", np.where(blank, -1, cells).astype(np.int16)

    def _sample_sites(
        self, rng: Generator, length: float, bases: IntArray
    ) -> FloatArray | IntArray:
        from workbench.sequences.sites import find_sites

        if self.single_copy:
            return rng.uniform(0, length, 1)
        if len(bases):
            return find_sites(bases, "".join(rng.choice(list("ACGT"), self.probe_length))).start
        expected = compute_sites_per_insert(length / 1000, self.probe_length)
        return rng.uniform(0, length, rng.poisson(expected * rng.lognormal(0, self.rate_spread)))


def _read_inserts(truth_path: Path) -> ProbedInserts:
    start, end = np.array([row[1:3] for row in read_truth(truth_path).values()], int).T
    return ProbedInserts(start, end - start, start, np.full(len(start), NO_FLAW))


SIMULATIONS = {
    "oligo": HybridizationSimulation(),
    "oligo-large": HybridizationSimulation(
        genome_mb=40, insert_sd_kb=4, rate_spread=0.5, chimeric=0.01
    ),
    "oligo-bands": HybridizationSimulation(
        genome_mb=20, coverage=6, insert_sd_kb=4, probes=200, bands_per_insert=25
    ),
    "sts": HybridizationSimulation(
        genome_mb=30,
        insert_kb=150,
        insert_sd_kb=25,
        probes=800,
        single_copy=True,
        false_negative=0.1,
        false_positive=0.0002,
    ),
}
