"""Simulate the demo's genome and build its maps: `python -m workbench.services.demo.generator`.

All maps are built with default settings. Run this again when the stored form of a map changes.
"""

import lzma
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.random import Generator

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray, TextArray
from workbench.core.datasets import Dataset, to_text_array
from workbench.maps.model import Map
from workbench.methods.anchoring.datasets import ContigSequences, SequenceLoci
from workbench.methods.anchoring.settings import AnchorSettings
from workbench.methods.anchoring.simulation.simulator import GenomeSimulation, SimulatedAssembly
from workbench.methods.clones.datasets import CloneMarkerHits
from workbench.methods.clones.library.digests import AGAROSE
from workbench.methods.clones.simulation import simulator
from workbench.methods.clones.simulation.simulator import IDEAL_AGAROSE
from workbench.methods.markers.simulation.simulator import CrossExperiment
from workbench.methods.optical.io.digestion import digest_sequences
from workbench.methods.optical.noise.imaging import extract_regions, reverse_maps, simulate_imaging
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.plugins.interfaces import BuildRequest
from workbench.plugins.registry import load_method
from workbench.project.project import Project
from workbench.project.state import ProjectState, load_state, save_state
from workbench.sequences.fasta import FastaRecord, reverse_complement, write_fasta
from workbench.services.anchor import create_anchor_invocation
from workbench.services.build_map import build_map
from workbench.services.demo import demo_project
from workbench.services.import_files import read_files
from workbench.services.run_recipe import create_request
from workbench.services.simulate import simulate
from workbench.simulation.truth import NO_FLAW, TRUTH_FILE, LocusTable, read_truth

SEED = 2
GENOME = GenomeSimulation(genome_mb=15, chromosomes=3, contigs=110, chimeras=3, shortest_part_kb=60)
BAC_COVERAGE, COSMID_REGION_BP = 9.0, 1_200_000
CROSS = CrossExperiment(markers=600, individuals=150, missing=0.1, error=0.003, junk=0.01)
PROBED_MARKERS = 90  # markers that are also hybridized to the BACs
MOLECULES, MOLECULE_KB, MEAN_EXCESS_KB = 1700, 150, 110
IMAGING = OpticalNoiseModel(
    detected=0.9,
    false_per_100kb=0.8,
    floor_sd=0.0,
    sizing_sd=0.11,
    relative_sd=0.0,
    stretch_sd=0.015,
    sharpness=8.0,
)
SIMULATED_NOTE = "All of this is simulated: the genome is random letters, and no organism's."


def generate_demo(path: Path, job: Job) -> None:
    rng = np.random.default_rng(SEED)
    assembly, contigs = _simulate_genome(rng)
    with TemporaryDirectory() as directory:
        bacs, bac_truth = _simulate_library("agarose", assembly.chromosomes, Path(directory), job)
        region = [assembly.chromosomes[0][:COSMID_REGION_BP]]
        cosmids, cosmid_truth = _simulate_library("oligo", region, Path(directory), job)
    genotypes, hits = _simulate_cross(rng, assembly, bac_truth)
    bacs = replace(bacs, name="Simulated BACs", hits=hits, insert_kb=130.0)
    cosmids = replace(cosmids, name="Simulated cosmids", names="c" + cosmids.names)
    ends = _locate_cosmid_ends(assembly, cosmid_truth)
    molecules = _simulate_molecules(rng, assembly)
    built = _build_demo_map("clones", "assemble", bacs, demo_project.BUILT_MAP_NAME, job)
    practice = (
        load_method("clones")
        .create_analyzer(built, [bacs])
        .rescore_map(demo_project.inject_errors(built), job)
    )
    maps = [
        practice,
        built,
        _build_demo_map("probes", "assemble", cosmids, "Cosmids by hybridization", job),
        _build_demo_map("markers", "map", genotypes, "Genetic map", job),
        _build_demo_map("optical", "assemble", molecules, "Optical map", job),
    ]
    with Project(path, create=True) as project:
        project.add([bacs, cosmids, genotypes, molecules, contigs, ends], maps)
        invocation = create_anchor_invocation(AnchorSettings(ladder=_format_ladder()))
        anchored = build_map(invocation.recipe, create_request(project, invocation, job)[0], job)
        project.add(maps=[_label_as_simulated(anchored, demo_project.ANCHORED_MAP_NAME)])


def _simulate_genome(rng: Generator) -> tuple[SimulatedAssembly, ContigSequences]:
    """Return the assembly and its contigs. The chromosomes take the contigs' generated bases."""
    assembly = GENOME.simulate_assembly(rng)
    records = [record._replace(name=f"sim_{record.name}") for record in assembly.to_records()]
    contigs = demo_project.fill_random_bases(
        ContigSequences.from_records(records, name="Simulated sequence")
    )
    for contig, offset, chromosome, start, end, strand in assembly.pieces:
        bases = contigs.get_bases(contig, offset, offset + end - start)
        assembly.chromosomes[chromosome][start:end] = (
            bases if strand > 0 else reverse_complement(bases)
        )
    return assembly, contigs


def _simulate_library(
    name: str, genome: list[IntArray], directory: Path, job: Job
) -> tuple[Any, LocusTable]:
    fasta = directory / f"{name}.fasta"
    with fasta.open("wb") as file:
        for number, bases in enumerate(genome, 1):
            write_fasta(file, str(number), [bases])
    changes = IDEAL_AGAROSE | {"coverage": BAC_COVERAGE} if name == "agarose" else {"probes": 250}
    files = simulate(name, directory / name, changes | {"genome": str(fasta)}, SEED)
    (data,) = read_files(files, job=job).datasets
    return replace(data, sources=()), read_truth(directory / name / TRUTH_FILE)


def _format_contig_names(contig: IntArray) -> TextArray:
    return to_text_array([f"sim_seq{number + 1:04d}" if number >= 0 else "" for number in contig])


def _simulate_cross(
    rng: Generator, assembly: SimulatedAssembly, bacs: LocusTable
) -> tuple[Dataset, CloneMarkerHits]:
    """Return genotypes with the markers' contig positions, and the BACs that some markers hit."""
    chromosome = rng.integers(GENOME.chromosomes, size=CROSS.markers)
    marker_bp = rng.integers(GENOME.chromosome_bp, size=CROSS.markers)
    lengths = np.full(GENOME.chromosomes, GENOME.length_cm)
    data = CROSS.simulate_genotypes(
        rng, lengths, chromosome, GENOME.compute_true_cm(marker_bp)
    ).data
    contig, bp = assembly.to_contig_positions(chromosome, marker_bp)
    hits = [
        (name, data.names[marker])
        for marker in range(PROBED_MARKERS)
        for name, location in bacs.items()
        if (location.flaw, location.group) == (NO_FLAW, str(chromosome[marker] + 1))
        and location.start <= marker_bp[marker] < location.end
    ]
    clones, markers = zip(*hits, strict=True)
    contig_bp = np.where(contig < 0, np.nan, bp)
    data = replace(
        data, name="Simulated cross", chromosome=_format_contig_names(contig), bp=contig_bp
    )
    return data, CloneMarkerHits(to_text_array(clones), to_text_array(markers))


def _locate_cosmid_ends(assembly: SimulatedAssembly, cosmids: LocusTable) -> SequenceLoci:
    end_bp = np.array(
        [(location.start, location.end - 1) for location in cosmids.values()], np.int64
    ).ravel()
    contig, bp = assembly.to_contig_positions(0 * end_bp, end_bp)
    located = np.flatnonzero(contig >= 0)
    return SequenceLoci(
        name="Simulated cosmid ends",
        names=to_text_array([f"c{name}.{end}" for name in cosmids for end in "FR"]),
        name_index=located,
        contig=_format_contig_names(contig[located]),
        bp=bp[located],
        strand=np.zeros(len(located), np.int8),
    )


def _simulate_molecules(rng: Generator, assembly: SimulatedAssembly) -> Dataset:
    true_maps = digest_sequences(
        (FastaRecord(str(n), bases) for n, bases in enumerate(assembly.chromosomes)), GENOME.enzyme
    )
    size = 1000 * (MOLECULE_KB + rng.exponential(MEAN_EXCESS_KB, MOLECULES))
    start = rng.uniform(MOLECULE_KB * 1000 - size, GENOME.chromosome_bp - MOLECULE_KB * 1000)
    start, end = np.clip([start, start + size], 0, GENOME.chromosome_bp - 1)
    fragments = extract_regions(
        true_maps, rng.integers(len(true_maps), size=MOLECULES), start, end - start
    )
    observed = simulate_imaging(reverse_maps(fragments, rng.random(MOLECULES) < 0.5), IMAGING, rng)
    rounded = {"positions": np.floor(observed.positions), "lengths": np.ceil(observed.lengths)}
    return observed.replace(name="Simulated molecules", enzyme=GENOME.enzyme, **rounded)


def _format_ladder() -> str:
    """Return the size-to-migration ladder of the simulated gel."""
    quantiles = np.union1d(list(simulator.MIGRATION)[1:], np.geomspace(1e-4, 1, 40))
    sizes = AGAROSE.min_size - simulator.MEAN_FRAGMENT * np.log(quantiles)
    migrations = np.interp(quantiles, list(simulator.MIGRATION), list(simulator.MIGRATION.values()))
    return ",".join(
        f"{size:.0f}:{migration:.0f}" for size, migration in zip(sizes, migrations, strict=True)
    )


def _build_demo_map(method: str, verb: str, data: Dataset, name: str, job: Job) -> Map:
    recipe = load_method(method).get_recipe(verb)
    inputs: dict[str, list[Dataset]] = {recipe_input.name: [] for recipe_input in recipe.inputs}
    request = BuildRequest(inputs | {recipe.inputs[0].name: [data]}, recipe.settings())
    return _label_as_simulated(build_map(recipe, request, job), name)


def _label_as_simulated(map: Map, name: str) -> Map:
    notes = (SIMULATED_NOTE, *map.provenance.notes)
    return map.replace(name=name, provenance=replace(map.provenance, notes=notes))


def main() -> None:
    with TemporaryDirectory() as directory:
        generate_demo(path := Path(directory) / "demo.cwb", Job())
        state: ProjectState = load_state(path)
        for key, data in state.datasets.items():
            if isinstance(data, ContigSequences):
                state.datasets[key] = replace(data, packed=np.zeros_like(data.packed))
        save_state(path, state)
        Path(str(demo_project.DEMO_ARCHIVE)).write_bytes(lzma.compress(path.read_bytes()))


if __name__ == "__main__":
    main()
