"""Factories of small optical datasets and maps."""

import shutil
from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.methods.optical.datasets import ReferenceMaps, SiteMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.plugin import ALIGN
from workbench.methods.optical.settings import AlignSettings
from workbench.methods.optical.simulation.designs import LABEL, RMAP
from workbench.plugins.interfaces import BuildRequest
from workbench.project.project import Project
from workbench.services.build_map import build_map

SMALL_LABEL = replace(LABEL, genome_mb=12, chromosomes=2, molecules=2000, mean_kb=200)
SMALL_RMAP = replace(RMAP, genome_mb=10, chromosomes=2, molecules=400)
LABEL_NOISE = OpticalNoiseModel(6.9, 0.88, 0.8, 0.05, 0.11, 0.005, 1, 0.015, 1, 8, 0.001)


def align_molecules(molecules, reference, previous=None, threads=1, **settings):
    inputs = {"molecules": [molecules], "reference": [reference]}
    return build_map(ALIGN, BuildRequest(inputs, AlignSettings(**settings), previous), Job(threads))


def create_project(path, molecules, reference, **settings):
    project = Project(path, create=True)
    project.add([molecules, reference], [align_molecules(molecules, reference, **settings)])
    return project


def open_project_copy(source_path, directory):
    return Project(shutil.copyfile(source_path, directory / "copy.cwb"))


def create_spaced_reference(rng, site_count=400, maps=1, **fields):
    """Return a random reference in which all sites are resolvable."""
    positions = [np.cumsum(2000 + rng.exponential(5000, site_count)).round() for _ in range(maps)]
    return ReferenceMaps.from_sites(
        positions, [map_sites[-1] + 3000 for map_sites in positions], **fields
    )


def create_molecule(*runs):
    """Return one noise-free molecule from runs of sites, with 1.5 kb before and after each run."""
    sites, length = [], 0
    for run in runs:
        sites.append(length + 1500 + np.abs(run - run[0]))
        length = sites[-1][-1] + 1500
    return SiteMaps.from_sites([np.concatenate(sites)], [length])


def get_truth_columns(simulation):
    """Return the columns name, group, start, end, strand and flaw."""
    return [np.array(column) for column in zip(*simulation.truth, strict=True)]


def assert_same_maps(actual, expected, tolerance=0.06):
    assert actual.names.tolist() == expected.names.tolist()
    np.testing.assert_array_equal(actual.offsets, expected.offsets)
    np.testing.assert_allclose(actual.positions, expected.positions, rtol=0, atol=tolerance)
    np.testing.assert_allclose(actual.lengths, expected.lengths, rtol=0, atol=tolerance)
