"""Prepare and validate the molecules and the reference of a build."""

from collections.abc import Sequence

import numpy as np

from workbench.core.array_types import BoolArray, TextArray
from workbench.core.errors import WorkbenchError
from workbench.maps.model import ConstraintType, Map
from workbench.methods.optical.aligner.hits import MIN_ALIGNABLE_SITES
from workbench.methods.optical.datasets import (
    ReferenceMaps,
    SiteMaps,
    concatenate_maps,
    to_reference,
)
from workbench.methods.optical.preprocessing.filters import filter_labels, find_rejection_reasons
from workbench.methods.optical.preprocessing.naming import assign_unique_names, group_by_run
from workbench.methods.optical.schema import get_optical_model
from workbench.methods.optical.settings import OpticalInputSettings
from workbench.plugins.interfaces import BuildRequest

MAX_REFERENCE_SITES = 20_000_000  # bounds the memory of the aligner's tables


def combine_molecules(
    datasets: Sequence[SiteMaps], settings: OpticalInputSettings, names: TextArray
) -> SiteMaps:
    return filter_labels(concatenate_maps(datasets), settings).replace(names=names)


def prepare_molecules(request: BuildRequest[OpticalInputSettings]) -> SiteMaps:
    """Return the request's molecules, named so that earlier curation stays with each molecule."""
    datasets, previous = request.inputs["molecules"], request.previous
    if previous is None or not request.previous_datasets:
        return filter_labels(concatenate_maps(datasets), request.settings)
    lengths = [
        dataset.lengths
        for dataset in request.previous_datasets[: get_optical_model(previous).molecule_sets]
    ]
    constrained_names = [
        constraint.first + constraint.second for constraint in previous.constraints.values()
    ]
    names = assign_unique_names(
        [(dataset.names, dataset.lengths) for dataset in datasets],
        group_by_run(previous.items, np.concatenate(lengths)),
        frozenset(previous.remarks).union(*constrained_names, *previous.selections.values()),
    )
    return combine_molecules(datasets, request.settings, names)


def combine_references(
    datasets: Sequence[SiteMaps], settings: OpticalInputSettings
) -> ReferenceMaps:
    reference = to_reference(concatenate_maps([to_reference(dataset) for dataset in datasets]))
    if settings.circular:
        return reference.replace(circular=np.ones(len(reference), bool))
    return reference


def has_constraint(
    molecules: SiteMaps, constraint_type: ConstraintType, map: Map | None
) -> BoolArray:
    """Return a mask of the molecules that have a constraint of `constraint_type` in `map`."""
    if map and (names := set(map.list_constrained_items(constraint_type))):
        return np.array([name in names for name in molecules.names.tolist()])
    return np.zeros(len(molecules), bool)


def find_flaws(
    molecules: SiteMaps, settings: OpticalInputSettings, trusted: BoolArray
) -> TextArray:
    """Return the filter's rejection reason for each molecule, or "". `trusted` ones are kept."""
    flaws = find_rejection_reasons(molecules, settings)
    flaws[trusted] = ""
    return flaws


def validate_inputs(molecules: SiteMaps, reference: SiteMaps | None) -> None:
    if not len(molecules):
        raise WorkbenchError(
            "No molecule passes the filter. Lower --least-kb, --least-labels or --least-snr."
        )
    for maps, noun in ((molecules, "molecule"), (reference, "contig of the reference")):
        if maps is not None and maps.site_counts.max() < MIN_ALIGNABLE_SITES:
            raise WorkbenchError(
                f"No {noun} has the {MIN_ALIGNABLE_SITES} sites that an alignment needs."
            )
    if reference is not None and len(reference.positions) > MAX_REFERENCE_SITES:
        raise WorkbenchError(
            f"The reference has {len(reference.positions):,} sites; "
            f"the limit is {MAX_REFERENCE_SITES:,}."
        )
