"""A simulated genome, its contigs with some false joins, and genetic and optical maps of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_prefix_sums
from workbench.core.errors import WorkbenchError
from workbench.core.settings import Settings, define_fraction, define_setting
from workbench.io.atomic_writes import replace_atomically
from workbench.sequences.fasta import FastaRecord, reverse_complement, write_fasta
from workbench.simulation.truth import NO_FLAW, TruthRow, write_truth

if TYPE_CHECKING:
    from workbench.methods.optical.datasets import ReferenceMaps

CHIMERIC = "chimeric"
DUPLICATION_BP = 40_000  # length of each copied segment
MIN_MAP_LENGTH_BP = 200_000  # shorter consensus maps are not assembled
RESOLUTION_BP = 1000  # closer sites appear as one
POLYMORPHIC_RANGE = 0.1, 0.35  # of a chromosome
MALE_MAP_KNOTS = (0, 0.05, 0.95, 1), (0, 0.15, 0.15, 0.3)  # fractions of the bp and of `length_cm`
MAP_END_JITTER_BP = 50_000  # greatest gap or overlap between neighbouring maps


class ContigPiece(NamedTuple):
    """A chromosome range that lies in a contig, starting at `offset`."""

    contig: int
    offset: int
    chromosome: int
    start: int
    end: int
    strand: int

    def invert_middle_third(self) -> list["ContigPiece"]:
        edges = np.linspace(self.start, self.end, 4).astype(int).tolist()
        parts, offset = [], self.offset
        for third in range(3)[:: self.strand]:
            start, end = edges[third : third + 2]
            strand = -self.strand if third == 1 else self.strand
            parts.append(self._replace(offset=offset, start=start, end=end, strand=strand))
            offset += end - start
        return parts


class SimulatedAssembly(NamedTuple):
    chromosomes: list[IntArray]  # their bases
    pieces: list[ContigPiece]  # by contig and offset

    def to_records(self) -> list[FastaRecord]:
        parts: dict[int, list[IntArray]] = {}
        for piece in self.pieces:
            bases = self.chromosomes[piece.chromosome][piece.start : piece.end]
            oriented = bases if piece.strand > 0 else reverse_complement(bases)
            parts.setdefault(piece.contig, []).append(oriented)
        return [
            FastaRecord(format_contig_name(n), np.concatenate(sequences))
            for n, sequences in parts.items()
        ]

    def to_contig_positions(
        self, chromosome: IntArray, position: IntArray
    ) -> tuple[IntArray, IntArray]:
        """Return the contig (-1 for none) and 1-based bp of genome positions."""
        table = np.array(sorted(self.pieces, key=lambda piece: piece[2:4]))
        span = max(map(len, self.chromosomes))
        index = np.searchsorted(
            table[:, 2] * span + table[:, 3], chromosome * span + position, "right"
        )
        contig, offset, piece_chromosome, start, end, strand = table[index - 1].T
        inside = (piece_chromosome == chromosome) & (start <= position) & (position < end)
        return np.where(inside, contig, -1), offset + np.where(
            strand > 0, position - start + 1, end - position
        )

    def to_truth_rows(self) -> list[TruthRow]:
        """Return the truth table. Each part of a chimera has a row, named contig:first-last."""
        counts = np.bincount([piece.contig for piece in self.pieces])
        rows: list[TruthRow] = []
        for contig, offset, chromosome, start, end, strand in self.pieces:
            part = f":{offset + 1}-{offset + end - start}" * int(counts[contig] > 1)
            sign, flaw = "+" if strand > 0 else "-", CHIMERIC if part else NO_FLAW
            rows.append((format_contig_name(contig) + part, chromosome + 1, start, end, sign, flaw))
        return rows


def format_contig_name(index: int) -> str:
    return f"seq{index + 1:04d}"


@dataclass(frozen=True)
class GenomeSimulation(Settings):
    genome_mb: float = define_setting(100.0, "Size of the genome.", unit="Mb", low=0.5, high=5000)
    chromosomes: int = define_setting(5, "Number of chromosomes, all of one size.", low=1, high=100)
    duplicated: float = define_fraction(
        0.02, "Share of the genome that is a copy of another stretch.", 0.5
    )
    contigs: int = define_setting(1000, "Number of sequence contigs.", low=1, high=1_000_000)
    length_spread: float = define_setting(
        0.9, "SD of the logarithm of their lengths.", low=0, high=2
    )
    gap_kb: float = define_setting(2.0, "Mean gap between two contigs.", unit="kb", low=0, high=100)
    chimeras: int = define_setting(20, "Contigs that join two loci, drawn at random.", low=0)
    shortest_part_kb: float = define_setting(0.0, "Of a chimera.", unit="kb", low=0)
    inversions: int = define_setting(0, "Long contigs whose middle third is inverted.", low=0)
    genetic_maps: int = define_setting(1, "Number of crosses.", low=0, high=20)
    male_maps: int = define_setting(
        0, "Of those, the last ones, which recombine only at the chromosomes' ends.", low=0, high=20
    )
    polymorphic_inversions: int = define_setting(
        0, "Chromosomes on which only the first cross has part of an arm inverted.", low=0, high=100
    )
    markers: int = define_setting(4000, "Markers of each.", low=10, high=5_000_000)
    meioses: int = define_setting(300, "Gametes of each.", low=10, high=100_000)
    length_cm: float = define_setting(120.0, "Length of a chromosome.", unit="cM", low=5, high=1000)
    cold_share: float = define_fraction(
        0.2, "Its middle part, which recombines ten times less.", 0.5
    )
    marker_sd_cm: float = define_setting(0.2, "Error of a marker.", unit="cM", low=0, high=20)
    misplaced: float = define_fraction(0.01, "Share of the markers that map somewhere else.", 0.5)
    optical_map_mb: float = define_setting(
        3.0, "Mean length of a consensus map; 0 for none.", unit="Mb", low=0
    )
    haplotypes: int = define_setting(1, "Consensus maps of each locus.", low=1, high=4)
    enzyme: str = define_setting("DLE-1", "That labels the optical maps.")
    missed_sites: float = define_fraction(0.03, "Share of the sites that they lack.", 0.5)
    false_sites: float = define_fraction(0.02, "False sites for each true one.", 0.5)
    sizing_sd: float = define_setting(0.05, "Error of a 1 kb interval.", unit="kb", low=0, high=1)
    misjoined_maps: int = define_setting(2, "Consensus maps that join two loci.", low=0)

    def write_files(self, directory: Path, seed: int) -> list[Path]:
        from workbench.methods.optical.io.cmap import write_cmap

        rng = np.random.default_rng(seed)
        assembly, paths = self.simulate_assembly(rng), [directory / "contigs.fasta"]
        with replace_atomically(paths[0]) as temporary, temporary.open("wb") as file:
            for record in assembly.to_records():
                write_fasta(file, record.name, [record.bases])
        if self.optical_map_mb:
            paths.append(directory / "optical.cmap")
            write_cmap(paths[-1], self.simulate_consensus_maps(rng, assembly))
        for number in range(1, self.genetic_maps + 1):
            paths.append(directory / f"genetic{number}.csv")
            with replace_atomically(paths[-1]) as temporary:
                temporary.write_text(
                    self._simulate_genetic_map(rng, assembly, number), "utf-8", newline="\n"
                )
        write_truth(directory, assembly.to_truth_rows())
        return paths

    @property
    def chromosome_bp(self) -> int:
        return int(self.genome_mb * 1e6 / self.chromosomes)

    def simulate_assembly(self, rng: Generator) -> SimulatedAssembly:
        count = self.contigs + self.chimeras
        if self.chimeras > self.contigs or not self.chromosomes <= count <= self.genome_mb * 500:
            raise WorkbenchError(
                "There must be a contig for each chromosome and each chimera, and 2 kb for each."
            )
        chromosome_pieces = np.array_split(np.arange(count), self.chromosomes)
        ranges = [
            (number, *ends)
            for number, indices in enumerate(chromosome_pieces)
            for ends in self._sample_contig_ranges(rng, len(indices))
        ]
        shuffled = rng.permutation(count).tolist()
        min_part_bp = self.shortest_part_kb * 1000
        shuffled.sort(key=lambda number: ranges[number][2] - ranges[number][1] < min_part_bp)
        halves, rest = shuffled[: 2 * self.chimeras], shuffled[2 * self.chimeras :]
        contigs = [*zip(halves[::2], halves[1::2], strict=True), *((index,) for index in rest)]
        pieces: list[ContigPiece] = []
        for contig, number in enumerate(rng.permutation(len(contigs))):
            offset = 0
            for chromosome, start, end in (ranges[part] for part in contigs[number]):
                strand = int(rng.choice([-1, 1]))
                pieces.append(ContigPiece(contig, offset, chromosome, start, end, strand))
                offset += end - start
        return SimulatedAssembly(self._simulate_sequence(rng), self._add_inversions(pieces))

    def _add_inversions(self, pieces: list[ContigPiece]) -> list[ContigPiece]:
        longest = set(sorted(pieces, key=lambda piece: piece.start - piece.end)[: self.inversions])
        return [
            part
            for piece in pieces
            for part in (piece.invert_middle_third() if piece in longest else [piece])
        ]

    def _simulate_sequence(self, rng: Generator) -> list[IntArray]:
        letters = bytes(b"ACGT"[code % 4] for code in range(256))
        size = self.chromosome_bp * self.chromosomes
        bases = np.frombuffer(bytearray(rng.bytes(size).translate(letters)), np.uint8)
        for _ in range(int(self.duplicated * size / DUPLICATION_BP)):
            source, target = rng.integers(size - DUPLICATION_BP, size=2)
            bases[target:][:DUPLICATION_BP] = bases[source:][:DUPLICATION_BP].copy()
        return np.split(bases, self.chromosomes)

    def _sample_contig_ranges(self, rng: Generator, count: int) -> list[tuple[int, int]]:
        gaps = np.minimum(
            rng.exponential(self.gap_kb * 1000, count), self.chromosome_bp / count / 2
        )
        lengths = rng.lognormal(0, self.length_spread, count)
        lengths = np.maximum(lengths * (self.chromosome_bp - gaps.sum() - count) / lengths.sum(), 1)
        ends = np.cumsum(lengths.astype(int) + gaps.astype(int))
        return list(zip((ends - lengths.astype(int)).tolist(), ends.tolist(), strict=True))

    def compute_true_cm(self, position: IntArray, is_male: bool = False) -> FloatArray:
        if is_male:
            return self.length_cm * np.interp(position / self.chromosome_bp, *MALE_MAP_KNOTS)
        boundaries = np.array([0, 0.5 - self.cold_share / 2, 0.5 + self.cold_share / 2, 1])
        cumulative_cm = compute_prefix_sums(np.diff(boundaries) * [1, 0.1, 1])
        return np.interp(
            position / self.chromosome_bp,
            boundaries,
            cumulative_cm / cumulative_cm[-1] * self.length_cm,
        )

    def _simulate_genetic_map(self, rng: Generator, assembly: SimulatedAssembly, cross: int) -> str:
        """Return an ALLMAPS csv. A marker's position is the number of crossovers on its left."""
        chromosome = rng.integers(self.chromosomes, size=self.markers)
        position = rng.integers(self.chromosome_bp, size=self.markers)
        contig, bp = assembly.to_contig_positions(chromosome, position)
        if cross == 1:
            start, end = (int(bound * self.chromosome_bp) for bound in POLYMORPHIC_RANGE)
            inside = (
                (chromosome < self.polymorphic_inversions) & (position >= start) & (position < end)
            )
            position[inside] = start + end - position[inside]
        is_male = cross > self.genetic_maps - self.male_maps
        misplaced = rng.random(self.markers) < self.misplaced
        chromosome[misplaced] = rng.integers(self.chromosomes, size=misplaced.sum())
        position[misplaced] = rng.integers(self.chromosome_bp, size=misplaced.sum())
        lines = ["Scaffold ID,scaffold position,LG,genetic position"]
        for name, number in enumerate(rng.permutation(self.chromosomes), 1):
            indices = np.flatnonzero((chromosome == number) & (contig >= 0))
            count = rng.poisson(self.meioses * self.length_cm / 100)
            crossovers = np.sort(rng.uniform(0, self.length_cm, count))
            cm = (
                np.searchsorted(crossovers, self.compute_true_cm(position[indices], is_male))
                * 100
                / self.meioses
            )
            cm = (cm + rng.normal(0, self.marker_sd_cm, len(indices))) * rng.choice([-1, 1])
            cm -= cm.min(initial=np.inf)
            lines += [
                f"{format_contig_name(contig[indices[n]])},{bp[indices[n]]},{name},{cm[n]:.3f}"
                for n in np.argsort(cm, kind="stable")
            ]
        return "\n".join(lines) + "\n"

    def simulate_consensus_maps(
        self, rng: Generator, assembly: SimulatedAssembly
    ) -> "ReferenceMaps":
        """Return optical maps. Neighbours may overlap or leave a gap; short ones are dropped."""
        from workbench.methods.optical.datasets import ReferenceMaps
        from workbench.sequences.enzymes import parse_enzyme
        from workbench.sequences.sites import find_sites

        maps = []
        for bases in assembly.chromosomes * self.haplotypes:
            sites = find_sites(bases, parse_enzyme(self.enzyme).site).start
            count = rng.poisson(len(bases) / 1e6 / self.optical_map_mb)
            edges = np.sort(np.append([0, len(bases)], rng.uniform(0, len(bases), count)))
            ends = edges[1:] + rng.uniform(-1, 1, count + 1) * MAP_END_JITTER_BP
            for start, end in zip(edges[:-1], ends, strict=True):
                map_sites = sites[(sites >= start) & (sites < end)]
                if end - start >= MIN_MAP_LENGTH_BP and len(map_sites) > 2:
                    maps.append(self._simulate_intervals(rng, map_sites)[:: rng.choice([-1, 1])])
        maps = [maps[number] for number in rng.permutation(len(maps))]
        for _ in range(min(self.misjoined_maps, len(maps) // 2)):
            maps.insert(0, np.concatenate([maps.pop(), maps.pop()]))
        positions = [20 + compute_prefix_sums(intervals) for intervals in maps]
        lengths = [site_positions[-1] + 20 for site_positions in positions]
        return ReferenceMaps.from_sites(positions, lengths, name="optical", enzyme=self.enzyme)

    def _simulate_intervals(self, rng: Generator, sites: IntArray) -> FloatArray:
        """Return the intervals between the sites of a consensus map, with noise."""
        false_sites = rng.uniform(sites[0], sites[-1], rng.poisson(self.false_sites * len(sites)))
        observed = np.sort(
            np.append(sites[rng.random(len(sites)) >= self.missed_sites], false_sites)
        )
        merged_site = np.cumsum(np.diff(observed, prepend=-np.inf) > RESOLUTION_BP) - 1
        kb = np.diff(np.bincount(merged_site, observed) / np.bincount(merged_site)) / 1000
        kb = np.maximum(kb + rng.normal(0, self.sizing_sd * np.sqrt(kb)), 0.1)
        return kb * 1000 * rng.normal(1.01, 0.003)


SIMULATIONS = {
    "genome": GenomeSimulation(),
    "genome-crosses": replace(GenomeSimulation(), genetic_maps=3, markers=1500, optical_map_mb=0),
    "genome-arms": replace(
        GenomeSimulation(),
        contigs=20,
        length_spread=0.5,
        chimeras=2,
        inversions=4,
        genetic_maps=4,
        male_maps=1,
        polymorphic_inversions=2,
        optical_map_mb=0,
    ),
}
