"""Build a map from hybridizations, with or without restriction fingerprints."""

from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import LN_10, format_flaw_counts
from workbench.maps.model import Map, Provenance
from workbench.methods.clone_assembly.assembler.fitted_library import FittedLibrary
from workbench.methods.clone_assembly.pipeline import assemble_map, create_base_map
from workbench.methods.clone_assembly.schema import ContigMapModel
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.fitting.estimation import fit_library
from workbench.methods.clones.settings import CloneNoiseSettings
from workbench.methods.probes.fitting.estimation import fit_probe_library
from workbench.methods.probes.layout.combined_model import (
    FittedCombinedLibrary,
    compute_model_weight,
    score_combined_overlaps,
)
from workbench.methods.probes.layout.fitted_library import FittedProbeLibrary
from workbench.methods.probes.library.merging import merge_inputs
from workbench.methods.probes.review.notes import (
    describe_combined_library,
    describe_flagged_probes,
    describe_noise,
)
from workbench.methods.probes.schema import ProbeMapModel
from workbench.methods.probes.settings import ProbeSettings
from workbench.plugins.interfaces import BuildRequest

UNIT = "inserts"


def assemble_hybridizations(request: BuildRequest[ProbeSettings], job: Job) -> Map:
    datasets = list({dataset.id: dataset for dataset in request.datasets}.values())
    settings = request.settings
    table, fingerprints = merge_inputs(datasets, bool(request.inputs.get("bands")))
    if fingerprints and not table.offsets[len(fingerprints)]:
        raise WorkbenchError("No clone name is in both the hybridizations and the fingerprints.")
    probes = fit_probe_library(table.calls, len(table.probes), settings, job)
    library: FittedLibrary = probes
    band_noise, weights = None, None
    notes = [describe_noise(probes), *describe_flagged_probes(table, probes)]
    if fingerprints:
        bands = fit_library(fingerprints, CloneNoiseSettings(), job)
        weights = compute_model_weight(probes), compute_model_weight(bands)
        library = FittedCombinedLibrary.from_libraries(
            probes, bands, score_combined_overlaps(probes, bands, job), weights
        )
        band_noise = bands.model.noise
        both_count = np.count_nonzero(bands.usable & probes.usable[: len(fingerprints)])
        notes.append(describe_combined_library(int(both_count), len(table)))
    elif probes.model.panel.single_copy and settings.threshold is None:
        settings = replace(settings, threshold=_compute_marker_threshold(probes, settings))
    base_map = create_base_map(table.name, "probes", datasets, table.names, UNIT, request.previous)
    map = assemble_map(library, base_map, settings, job)
    model, noise = map.get_model(ContigMapModel), probes.model.panel.noise
    insert_sizes = [dataset.insert_kb for dataset in datasets if isinstance(dataset, Fingerprints)]
    return map.replace(
        model=ProbeMapModel(
            model.calibration, model.overlaps, noise, probes.exclusion_reasons, band_noise, weights
        ),
        kb_per_unit=settings.insert_kb or next(filter(None, insert_sizes), None),
        provenance=Provenance(
            notes=(*notes, *format_flaw_counts("Flagged clones", map.placements.flaw))
        ),
    )


def _compute_marker_threshold(library: FittedProbeLibrary, settings: ProbeSettings) -> float:
    """Return the log10 threshold at which one good marker joins contigs, as it places a clone."""
    model = library.model
    extent = sum(
        contig.right - contig.left for contig in model.build_seed_contigs(library.usable) or ()
    )
    strictness = np.log(ProbeSettings.false_joins / settings.false_joins)
    return max(model.compute_window_threshold(extent) + float(strictness), 0) / LN_10
