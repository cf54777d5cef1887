"""The recipes that build a map from fingerprints, or add clones to a curated map."""

from collections.abc import Sequence

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.maps.model import Map, Provenance
from workbench.methods.clone_assembly.pipeline import (
    assemble_map,
    copy_curated_contigs,
    create_base_map,
)
from workbench.methods.clone_assembly.schema import ContigMapModel
from workbench.methods.clones.datasets import CloneAnnotations
from workbench.methods.clones.fitting.estimation import fit_library
from workbench.methods.clones.layout.scale import compute_mean_clone_length
from workbench.methods.clones.library.canonical_order import reorder_clones, restore_clone_order
from workbench.methods.clones.library.merging import merge_datasets
from workbench.methods.clones.review.bandless_analyzer import NO_BANDS_MESSAGE
from workbench.methods.clones.review.notes import format_assembly_notes
from workbench.methods.clones.schema import CloneMapModel
from workbench.methods.clones.settings import CloneSettings
from workbench.plugins.interfaces import BuildRequest


def assemble_clones(request: BuildRequest[CloneSettings], job: Job) -> Map:
    return _build_map(request, request.inputs["files"], None, job)


def add_clones(request: BuildRequest[CloneSettings], job: Job) -> Map:
    datasets_by_id = {
        dataset.id: dataset for dataset in [*request.previous_datasets, *request.inputs["files"]]
    }
    return _build_map(request, list(datasets_by_id.values()), request.previous, job)


def _build_map(
    request: BuildRequest[CloneSettings],
    datasets: Sequence[CloneAnnotations],
    curated: Map | None,
    job: Job,
) -> Map:
    library = merge_datasets(datasets)
    if not len(library.bands):
        raise WorkbenchError(NO_BANDS_MESSAGE)
    # A curated map's items must stay a prefix of the library.
    order = np.arange(len(library)) if curated else np.argsort(library.names, kind="stable")
    library = reorder_clones(library, order)
    fitted = fit_library(library, request.settings, job)
    base_map = create_base_map(
        library.name, "clones", datasets, library.names, "bands", request.previous
    )
    base_map = base_map.replace(remarks=dict(library.remarks))
    map = assemble_map(
        fitted,
        copy_curated_contigs(base_map, curated) if curated else base_map,
        request.settings,
        job,
    )
    model = map.get_model(ContigMapModel)
    insert_kb = request.settings.insert_kb or library.insert_kb
    length = compute_mean_clone_length(map)
    if curated and curated.kb_per_unit and not request.settings.insert_kb:
        insert_kb = None
    map = map.replace(
        model=CloneMapModel(model.calibration, model.overlaps, fitted.model.noise),
        kb_per_unit=insert_kb / length if insert_kb and length else None,
        provenance=Provenance(notes=format_assembly_notes(library, fitted, map)),
    )
    return restore_clone_order(map, order)
