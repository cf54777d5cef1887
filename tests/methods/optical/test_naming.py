"""Constraints stay with their molecules, however the runs are combined."""

from dataclasses import replace

import numpy as np
import pytest

from tests.methods.optical.factories import SMALL_LABEL
from workbench.compute.jobs import Job
from workbench.maps import edits
from workbench.maps.model import UNPLACED, ConstraintType
from workbench.maps.patches import apply_patch
from workbench.methods.optical.datasets import concatenate_maps
from workbench.methods.optical.plugin import ALIGN, create_analyzer
from workbench.methods.optical.preprocessing.inputs import prepare_molecules
from workbench.methods.optical.settings import AlignSettings
from workbench.methods.optical.simulation.experiments import run_experiment
from workbench.plugins.interfaces import BuildRequest
from workbench.services.build_map import build_map

DESIGN = replace(SMALL_LABEL, genome_mb=2, molecules=20, foreign=0, duplicated=0)
REFERENCE = run_experiment(DESIGN, 0).reference
A, B, C = (run_experiment(DESIGN, seed, REFERENCE).molecules for seed in (1, 2, 3))


def create_request(datasets, previous=None, previous_datasets=()):
    inputs = {"molecules": datasets, "reference": [REFERENCE]}
    return BuildRequest(
        inputs,
        AlignSettings(),
        previous,
        [*previous_datasets, REFERENCE] if previous_datasets else (),
    )


@pytest.fixture(scope="module")
def curated():
    """A map of A and B, with the third molecule of A and the fifth of B removed."""
    map = build_map(ALIGN, create_request([A, B]), Job(1))
    return apply_patch(map, edits.remove(map, [2, len(A) + 4]).patch)[0]


def get_excluded_lengths(molecules, map):
    return set(
        molecules.lengths[
            np.isin(molecules.names, map.list_constrained_items(ConstraintType.EXCLUDE))
        ]
    )


def test_the_first_run_keeps_its_names(curated):
    assert sorted(curated.list_constrained_items(ConstraintType.EXCLUDE)) == ["3", "5_set2"]


@pytest.mark.parametrize(
    "datasets",
    [
        [A, B, C],
        [C, B, A],
        [B],
        [C, A],
        [concatenate_maps([C, B, A])],
        [concatenate_maps([B, A]), C],
        [B, B, A],
    ],
)
def test_constraints_follow_molecules_in_any_dataset_order(curated, datasets):
    molecules = prepare_molecules(create_request(datasets, curated, [A, B]))
    assert len(set(molecules.names.tolist())) == len(molecules)
    expected = {A.lengths[2], B.lengths[4]} & set(molecules.lengths)
    assert get_excluded_lengths(molecules, curated) == expected


def test_constraint_on_a_dropped_run_does_not_transfer(curated):
    reduced_map = build_map(ALIGN, create_request([B], curated, [A, B]), Job(1))
    molecules = prepare_molecules(create_request([C, B], reduced_map, [B]))
    assert get_excluded_lengths(molecules, reduced_map) == {B.lengths[4]}


def test_rebuild_from_reordered_files_keeps_constraints(curated):
    combined = concatenate_maps([B, A])
    map = build_map(ALIGN, create_request([combined], curated, [A, B]), Job(1))
    is_unplaced = map.placements.group[map.best_rows] == UNPLACED
    assert set(combined.lengths[is_unplaced]) == {A.lengths[2], B.lengths[4]}
    assert (
        create_analyzer(map, [combined, REFERENCE]).molecules.names.tolist() == map.items.tolist()
    )
