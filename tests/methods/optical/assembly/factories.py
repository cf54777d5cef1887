"""Small simulated genomes, assembled through the API."""

from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.methods.optical.datasets import ReferenceMaps
from workbench.methods.optical.settings import CallSettings, OpticalAssemblySettings
from workbench.methods.optical.simulation.designs import SIMULATIONS
from workbench.methods.optical.simulation.experiments import run_experiment
from workbench.plugins.interfaces import BuildRequest
from workbench.plugins.registry import load_method
from workbench.project.project import Project
from workbench.services.build_map import build_map
from workbench.simulation.metrics import compute_layout_metrics
from workbench.simulation.truth import ItemLocus, to_locus_table


def make_genome(*lengths_mb, seed=0):
    rng = np.random.default_rng(seed)
    sites = [np.sort(rng.uniform(0, mb * 1e6, int(mb * 1000 / 5.5))).round() for mb in lengths_mb]
    return ReferenceMaps.from_sites(sites, np.array(lengths_mb) * 1e6, name="genome")


def insert_duplication(maps, source, target, size):
    """`source` and `target` are each a map index and a position in bp."""
    sites = [maps.get_sites(index) for index in range(len(maps))]
    copy = sites[source[0]] - source[1]
    target_sites = sites[target[0]]
    kept = target_sites[(target_sites < target[1]) | (target_sites > target[1] + size)]
    sites[target[0]] = np.sort(np.append(kept, copy[(copy > 0) & (copy < size)] + target[1]))
    return ReferenceMaps.from_sites(sites, maps.lengths, name="genome")


def simulate_sample(maps, depth=40, seed=1, **changes):
    molecules = int(depth * maps.lengths.sum() / 260e3)
    changes = {"molecules": molecules, "variants": 0} | changes
    return run_experiment(replace(SIMULATIONS["label-assembly"], **changes), seed, maps)


def call_variants(molecules, reference, **inputs):
    request = BuildRequest(
        {"molecules": [molecules], "reference": [reference], **inputs}, CallSettings()
    )
    return build_map(load_method("optical").get_recipe("call"), request, Job(1))


def simulate_rearranged_sample():
    """Two chromosomes with one variant of each kind, all on one of the two copies."""
    counts = dict.fromkeys(
        ("inversions", "translocations", "duplications", "inverted_duplications"), 1
    )
    return simulate_sample(make_genome(3.5, 3.5), 80, 2, variants=3, heterozygous=1, **counts)


def create_call_project(path, experiment):
    project, datasets = Project(path, create=True), [experiment.molecules, experiment.reference]
    project.add(datasets, [call_variants(*datasets)])
    return project


def make_request(molecules, reference=None, settings=None, **options):
    inputs = {"molecules": [molecules], "reference": [] if reference is None else [reference]}
    return BuildRequest(inputs, settings or OpticalAssemblySettings(), **options)


def assemble_molecules(molecules, reference=None, settings=None, job=None, **options):
    request = make_request(molecules, reference, settings, **options)
    return build_map(load_method("optical").get_recipe("assemble"), request, job or Job(1))


def compute_metrics(map, experiment):
    truth = {name: ItemLocus(*row) for name, *row in experiment.sample_truth}
    return compute_layout_metrics(truth, to_locus_table(map))


def simulate_variant_sample():
    changes = {"variants": 7, "inversions": 1, "translocations": 1, "heterozygous": 0.5}
    return simulate_sample(make_genome(6, 6), depth=50, seed=4, **changes)


def create_project(path, experiment):
    project, datasets = Project(path, create=True), [experiment.molecules, experiment.reference]
    project.add(datasets, [assemble_molecules(*datasets)])
    return project
