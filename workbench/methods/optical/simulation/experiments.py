"""Run a simulated experiment and write its files."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from workbench.core.array_types import BoolArray, FloatArray, IntArray, TextArray
from workbench.core.arrays import compute_offsets
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.io.table_output import write_table
from workbench.methods.optical.datasets import (
    Molecules,
    ReferenceMaps,
    SiteMaps,
    compute_fragment_sizes,
    convert_fragments_to_sites,
    get_numeric_ids,
)
from workbench.methods.optical.io.bnx import write_bnx
from workbench.methods.optical.io.cmap import read_cmap, write_cmap
from workbench.methods.optical.noise.imaging import extract_regions, reverse_maps, simulate_imaging
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.regions.gaps import overlaps_gap
from workbench.methods.optical.simulation import samples
from workbench.methods.optical.simulation.designs import OpticalExperiment
from workbench.methods.optical.simulation.samples import SampleSegment, SimulatedVariant
from workbench.simulation.truth import NO_FLAW, TruthRow, write_truth

DUPLICATION_BP = 100e3  # length of each segmental duplication in the random genome
STEP_SHARPNESS = 60.0  # makes the resolution limit a step function
MAX_SIMULATED_SITES = 100_000_000  # bounds the memory of a simulation
SAMPLE_DIRECTORY = "sample"


class OpticalSimulationResult(NamedTuple):
    reference: ReferenceMaps
    molecules: Molecules
    truth: list[TruthRow]  # in reference coordinates
    sample_truth: list[TruthRow]  # in the coordinates of the sample's chromosomes
    variants: list[SimulatedVariant]


class _SampledRegions(NamedTuple):
    chromosome: IntArray  # of the sample
    start: FloatArray
    size: FloatArray


def create_noise_model(design: OpticalExperiment) -> OpticalNoiseModel:
    return OpticalNoiseModel(
        detected=design.detected,
        false_per_100kb=design.false_per_100kb,
        floor_sd=0.0,
        sizing_sd=design.sizing_sd,
        relative_sd=0.0,
        scale=design.scale,
        stretch_sd=design.stretch_sd,
        resolution_kb=design.resolution_kb,
        sharpness=STEP_SHARPNESS,
    )


def run_experiment(
    design: OpticalExperiment, seed: int, reference: ReferenceMaps | None = None
) -> OpticalSimulationResult:
    _validate_design(design)
    rng = np.random.default_rng(seed)
    if reference is None:
        reference = (
            read_cmap(Path(design.reference))
            if design.reference
            else _simulate_reference(design, rng)
        )
    variants, chromosomes, sample = _simulate_sample(design, reference, rng)
    molecule_count = design.molecules
    probabilities = [design.foreign, design.chimeric, max(1 - design.foreign - design.chimeric, 0)]
    flaws = rng.choice(
        to_text_array(["foreign", "chimeric", NO_FLAW]), molecule_count, p=probabilities
    )
    lengths = np.array(
        [sum(segment.end - segment.start for segment in fields) for fields in chromosomes]
    )
    regions = _sample_regions(design, lengths, molecule_count, rng)
    reverse = rng.random(molecule_count) < 0.5
    tails = _sample_regions(design, lengths, int(np.count_nonzero(flaws == "chimeric")), rng)
    true_molecules = _add_flaws(
        extract_regions(sample, *regions), extract_regions(sample, *tails), flaws, rng
    )
    if design.bunched:
        true_molecules = _shorten_intervals(true_molecules, design.bunched, rng)
    molecules = simulate_imaging(
        reverse_maps(true_molecules, reverse), create_noise_model(design), rng, design.half_lost_kb
    )
    ids = get_numeric_ids(reference)
    fields = ids[regions.chromosome % len(ids)], regions.start, regions.start + regions.size
    return OpticalSimulationResult(
        reference,
        molecules.replace(enzyme=reference.enzyme),
        _create_reference_truth(reference, chromosomes, regions, reverse, flaws),
        _create_truth_rows(*fields, reverse, flaws),
        variants,
    )


def _validate_design(design: OpticalExperiment) -> None:
    if design.foreign + design.chimeric > 1:
        raise WorkbenchError(
            f"foreign ({design.foreign:g}) and chimeric ({design.chimeric:g}) sum to more than 1."
        )
    if design.mean_kb < design.shortest_kb:
        raise WorkbenchError(
            f"mean_kb ({design.mean_kb:g}) is less than shortest_kb ({design.shortest_kb:g})."
        )
    density = 1 / design.site_spacing_kb + design.false_per_100kb / 100
    if design.molecules * design.mean_kb * density > MAX_SIMULATED_SITES:
        raise WorkbenchError(
            f"A simulation is limited to {MAX_SIMULATED_SITES:,} sites. Lower molecules or mean_kb."
        )


def _simulate_reference(design: OpticalExperiment, rng: Generator) -> ReferenceMaps:
    length, chromosomes = round(design.genome_mb * 1e6 / design.chromosomes), []
    for _ in range(design.chromosomes):
        sites = samples.sample_sites(1, length, design.site_spacing_kb * 1000, rng)
        for _ in range(int(design.duplicated * length / DUPLICATION_BP)):
            source, target = rng.uniform(0, length - DUPLICATION_BP, 2)
            source_range, target_range = (
                sites.searchsorted([start, start + DUPLICATION_BP]) for start in (source, target)
            )
            copy = sites[slice(*source_range)] + target - source
            sites = np.concatenate([sites[: target_range[0]], copy, sites[target_range[1] :]])
        chromosomes.append(np.unique(sites.round()))
    lengths = np.full(design.chromosomes, length)
    return ReferenceMaps.from_sites(chromosomes, lengths, name="reference", enzyme=design.motif)


def _simulate_sample(
    design: OpticalExperiment, reference: ReferenceMaps, rng: Generator
) -> tuple[list[SimulatedVariant], list[list[SampleSegment]], SiteMaps]:
    """Return the variants, each chromosome's segments and the sample's site maps.

    A circular chromosome is repeated once, so that molecules can cross its origin.
    """
    counts = {
        samples.INDEL: design.variants,
        samples.INVERSION: design.inversions,
        samples.TRANSLOCATION: design.translocations,
        samples.GAIN: design.gains,
        samples.LOSS: design.losses,
        samples.DUPLICATION: design.duplications,
        samples.INVERTED_DUPLICATION: design.inverted_duplications,
    }
    kinds = [kind for kind, count in counts.items() for _ in range(count)]
    lengths = reference.lengths
    variants = samples.sample_variants(
        lengths, kinds, design.copy_kb * 1e3, design.heterozygous, rng
    )
    chromosomes = samples.build_chromosomes(lengths, variants)
    if design.heterozygous:
        chromosomes += samples.build_chromosomes(
            lengths, [entry for entry in variants if entry.both]
        )
    spacing = lengths.sum() / max(len(reference.positions), 1)
    genome = samples.fill_gaps(reference, spacing, rng)
    unrolled = [segments * (1 + design.circular) for segments in chromosomes]
    sample = SiteMaps.from_sites(
        [samples.collect_sites(segments, genome, spacing) for segments in unrolled],
        [sum(entry.end - entry.start for entry in segments) for segments in unrolled],
    )
    return variants, chromosomes, sample


def _sample_regions(
    design: OpticalExperiment, lengths: FloatArray, count: int, rng: Generator
) -> _SampledRegions:
    weights = lengths
    if design.heterozygous:  # The first half of the chromosomes has all variants.
        fractions = design.allele_fraction, 1 - design.allele_fraction
        weights = lengths * np.repeat(fractions, len(lengths) // 2)
    chromosome = rng.choice(len(lengths), count, p=weights / weights.sum())
    kb = design.shortest_kb + rng.exponential(design.mean_kb - design.shortest_kb, count)
    size = np.ceil(np.minimum(kb * 1000, lengths[chromosome] / 2))
    max_start = lengths[chromosome] - size * (not design.circular)
    return _SampledRegions(chromosome, np.floor(rng.random(count) * max_start), size)


def _shorten_intervals(molecules: Molecules, fraction: float, rng: Generator) -> Molecules:
    sizes = compute_fragment_sizes(molecules)
    sizes *= np.where(rng.random(len(sizes)) < fraction, rng.uniform(0.5, 1, len(sizes)), 1)
    return molecules.replace(**convert_fragments_to_sites(sizes, molecules.site_counts + 1))


def _add_flaws(
    molecules: Molecules, tails: Molecules, flaws: TextArray, rng: Generator
) -> Molecules:
    map_index, chimeras = molecules.map_indices, np.flatnonzero(flaws == "chimeric")
    random_positions = rng.uniform(0, molecules.lengths[map_index])
    positions = np.where((flaws == "foreign")[map_index], random_positions, molecules.positions)
    positions = np.append(
        positions, tails.positions + molecules.lengths[chimeras[tails.map_indices]]
    )
    map_index = np.append(map_index, chimeras[tails.map_indices])
    lengths = molecules.lengths.copy()
    lengths[chimeras] += tails.lengths
    order = np.argsort(map_index * (lengths.max() + 1) + positions, kind="stable")
    offsets = compute_offsets(np.bincount(map_index, minlength=len(molecules)))
    return molecules.replace(offsets=offsets, positions=positions[order], lengths=lengths)


def _create_reference_truth(
    reference: ReferenceMaps,
    chromosomes: list[list[SampleSegment]],
    regions: _SampledRegions,
    reverse: BoolArray,
    flaws: TextArray,
) -> list[TruthRow]:
    """Return truth rows; a molecule that crosses a junction, other than an indel, is flagged."""
    group, strand = np.zeros((2, 2, len(flaws)), np.int64)
    position = np.zeros((2, len(flaws)))
    for index, segments in enumerate(chromosomes):
        on_chromosome = regions.chromosome == index
        for side in (0, 1):
            location = samples.map_to_reference(
                segments, regions.start[on_chromosome] + side * regions.size[on_chromosome]
            )
            (
                group[side, on_chromosome],
                position[side, on_chromosome],
                strand[side, on_chromosome],
            ) = location
    start, end = position.min(axis=0), position.max(axis=0)
    shift = np.abs((position[1] - position[0]) * strand[0] - regions.size)
    is_rearranged = (
        (group[0] != group[1]) | (strand[0] != strand[1]) | (shift > 3 * samples.INDEL_BP[1])
    )
    in_gap = overlaps_gap(reference, group[0], start, end)
    for flaw, mask in (("rearranged", is_rearranged), ("gap", in_gap)):
        flaws = np.where(mask & (flaws == NO_FLAW), flaw, flaws)
    return _create_truth_rows(
        get_numeric_ids(reference)[group[0]], start, end, reverse != (strand[0] < 0), flaws
    )


def _create_truth_rows(
    group: TextArray, start: FloatArray, end: FloatArray, reverse: BoolArray, flaws: TextArray
) -> list[TruthRow]:
    names, strands = to_text_array(np.arange(1, len(flaws) + 1)), np.where(reverse, "-", "+")
    columns = names, group, start.astype(np.int64), end.astype(np.int64), strands, flaws
    return list(zip(*(column.tolist() for column in columns), strict=True))


def write_experiment(directory: Path, result: OpticalSimulationResult) -> list[Path]:
    paths = [directory / "molecules.bnx", directory / "reference.cmap"]
    write_bnx(paths[0], result.molecules)
    write_cmap(paths[1], result.reference)
    write_truth(directory, result.truth)
    if any(variant.kind != samples.INDEL for variant in result.variants):
        (directory / SAMPLE_DIRECTORY).mkdir(exist_ok=True)
        write_truth(directory / SAMPLE_DIRECTORY, result.sample_truth)
    if result.variants:
        columns = map(np.array, zip(*result.variants, strict=True))
        table = dict(zip(SimulatedVariant._fields, columns, strict=True))
        ids = np.append(get_numeric_ids(result.reference), "")
        table |= {name: ids[table[name]] for name in ("group", "other_group")}
        write_table(directory / "variants.tsv", table)
    return paths
