"""Small simulated crosses, and maps of them."""

from dataclasses import replace
from functools import cache

import numpy as np

from workbench.compute.jobs import Job
from workbench.methods.markers.datasets import encode_bitplanes
from workbench.methods.markers.plugin import METHOD
from workbench.methods.markers.simulation.evaluation import compute_linkage_metrics
from workbench.methods.markers.simulation.simulator import CrossExperiment, SimulatedCross
from workbench.plugins.interfaces import BuildRequest
from workbench.project.project import Project
from workbench.services.build_map import build_map

SMALL_EXPERIMENT = CrossExperiment(
    markers=240, individuals=150, chromosomes=3, missing=0.1, error=0.005
)


@cache
def simulate_cross(seed=1, **changes):
    return replace(SMALL_EXPERIMENT, **changes).simulate_cross(seed)


def build_genetic_map(data, recipe_name="map", previous=None, positions=(), threads=1, **settings):
    recipe = METHOD.get_recipe(recipe_name)
    inputs = {"genotypes": [data], "positions": list(positions)}
    return build_map(
        recipe, BuildRequest(inputs, recipe.settings(**settings), previous), Job(threads)
    )


@cache
def simulate_and_map(seed=1, **changes):
    truth = simulate_cross(seed, **changes)
    return truth, build_genetic_map(truth.data)


def compute_metrics(truth, map):
    is_valid, placements = ~truth.junk, map.placements
    columns = truth.group, truth.cm, placements.group, placements.start
    return compute_linkage_metrics(*(column[is_valid] for column in columns))


def replace_calls(data, calls):
    return replace(data, genotype_bitplanes=encode_bitplanes(np.ascontiguousarray(calls)))


def attach_true_map(truth):
    labels = np.array([f"chr{key + 1}" for key in truth.group], truth.data.names.dtype)
    return replace(truth.data, chromosome=labels, bp=np.round(truth.cm * 1e6) + 1)


def create_project(directory, data, map=None):
    project = Project(directory / "cross.cwb", create=True)
    project.add([data], [map or build_genetic_map(data)])
    return project


def remove_marker_interval(truth, low=40, high=100):
    """Drop the markers between `low` and `high` cM of each chromosome."""
    kept, data = (truth.cm < low) | (truth.cm > high), truth.data
    data = replace(data, names=data.names[kept], genotype_bitplanes=data.genotype_bitplanes[kept])
    return SimulatedCross(*(column[kept] for column in truth[:4]), data)
