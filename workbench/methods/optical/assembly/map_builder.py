"""Run rounds until the assembly converges, and build its map."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import TextArray
from workbench.core.errors import WorkbenchError
from workbench.maps.model import ConstraintType, Map
from workbench.methods.optical.assembly.assembler import (
    AssemblerState,
    OpticalAssembler,
    create_initial_state,
)
from workbench.methods.optical.assembly.checkpoint import AssemblyCheckpoint
from workbench.methods.optical.assembly.drafts import insert_duplications
from workbench.methods.optical.assembly.placements import build_groups, build_placements
from workbench.methods.optical.assembly.result import OpticalAssemblyResult, RoundMetrics
from workbench.methods.optical.assembly.round_metrics import measure_round
from workbench.methods.optical.assembly.variant_calling import AssemblyVariantCaller
from workbench.methods.optical.datasets import ReferenceMaps, SiteMaps
from workbench.methods.optical.noise.estimation import create_initial_noise
from workbench.methods.optical.noise.fitting import fit_noise
from workbench.methods.optical.preprocessing.inputs import (
    combine_references,
    find_flaws,
    has_constraint,
    prepare_molecules,
    validate_inputs,
)
from workbench.methods.optical.settings import OpticalAssemblySettings
from workbench.methods.optical.variants.calling import remap_molecules
from workbench.plugins.interfaces import BuildRequest

MAX_SITES = 150_000_000  # of all molecules together


class AssemblyBuild(NamedTuple):
    """A map without notes, and the facts of its build that the map does not store."""

    map: Map
    molecules: SiteMaps
    flaws: TextArray  # the filter that excluded each molecule, or ""
    reference: ReferenceMaps | None
    resumed_round: int | None  # that of the checkpoint from which the run continued
    checkpoint: AssemblyCheckpoint  # the caller deletes it when the whole job has succeeded


def run_assembly(request: BuildRequest[OpticalAssemblySettings], job: Job) -> AssemblyBuild:
    settings = request.settings
    molecule_sets, references = request.inputs["molecules"], request.inputs.get("reference", ())
    molecules = prepare_molecules(request)
    reference = combine_references(references, settings) if references else None
    trusted = has_constraint(molecules, ConstraintType.TRUST, request.previous)
    flaws = find_flaws(molecules, settings, trusted)
    used = np.flatnonzero(
        (flaws == "") & ~has_constraint(molecules, ConstraintType.EXCLUDE, request.previous)
    )
    queries = molecules.strip_metadata().select_maps(used)
    _check_assembly_inputs(queries, reference, settings)

    checkpoint = AssemblyCheckpoint(request.project_path, [queries, *references], settings)
    assembler = OpticalAssembler(queries, settings, job)
    initial_state, caller = _start_assembly(queries, reference, settings, job)
    state, rounds, resumed_round = _run_rounds(assembler, initial_state, reference, checkpoint)
    if not len(state.contigs):
        checkpoint.delete_file()
        raise WorkbenchError(
            f"No {settings.least_molecules} molecules agree on a contig. They may be too few for "
            "this genome, or too short, or have too few sites."
        )
    contigs, alignments, ambiguous = assembler.finish_assembly(state)
    variants = caller.call_variants(settings.least_variant_kb, contigs) if caller else ()
    margins = np.full(len(molecules), np.median(state.margins), np.float32)
    margins[used] = state.margins
    ambiguous = used[ambiguous][~trusted[used[ambiguous]]]
    result = OpticalAssemblyResult(
        settings,
        len(molecule_sets),
        state.noise,
        margins,
        contigs,
        alignments.remap_queries(used),
        ambiguous,
        tuple(rounds),
        None if reference is None else remap_molecules(variants, used),
    )
    filtered = np.flatnonzero(flaws != "")
    map = Map(
        name=f"{molecules.name} assembled" + ("" if reference is None else f" on {reference.name}"),
        method="optical",
        datasets=tuple(dataset.id for dataset in (*molecule_sets, *references)),
        items=molecules.names,
        placements=build_placements(result, molecules).replace_rows(filtered, flaw=flaws[filtered]),
        groups=build_groups(contigs),
        unit="bp",
        kb_per_unit=0.001,
        threshold=settings.join_score,
        model=result,
    )
    return AssemblyBuild(map, molecules, flaws, reference, resumed_round, checkpoint)


def _check_assembly_inputs(
    queries: SiteMaps, reference: SiteMaps | None, settings: OpticalAssemblySettings
) -> None:
    validate_inputs(queries, reference)
    if len(queries) < settings.least_molecules:
        raise WorkbenchError(
            f"A contig needs {settings.least_molecules} molecules, and there are {len(queries)}."
        )
    if len(queries.positions) > MAX_SITES:
        raise WorkbenchError(
            f"The molecules have {len(queries.positions):,} sites; the limit for an assembly is "
            f"{MAX_SITES:,}. Increase `--least-kb` to exclude the shorter molecules."
        )


def _start_assembly(
    molecules: SiteMaps,
    reference: ReferenceMaps | None,
    settings: OpticalAssemblySettings,
    job: Job,
) -> tuple[AssemblerState, AssemblyVariantCaller | None]:
    """Return the state before the first round, and a caller if the reference is related."""
    if reference is None or not (fit := fit_noise(molecules, reference, job)).pair_count:
        return create_initial_state(molecules, create_initial_noise(molecules), reference), None
    caller = AssemblyVariantCaller(molecules, reference, fit.noise, job)
    variants = caller.call_variants(settings.least_variant_kb)
    state = create_initial_state(molecules, fit.noise, insert_duplications(reference, variants))
    return replace(state, resolution_known=True), caller


def _run_rounds(
    assembler: OpticalAssembler,
    state: AssemblerState,
    reference: ReferenceMaps | None,
    checkpoint: AssemblyCheckpoint,
) -> tuple[AssemblerState, list[RoundMetrics], int | None]:
    job, max_rounds = assembler.job, assembler.settings.most_rounds
    rounds: list[RoundMetrics] = []
    resumed_round = None
    if saved := checkpoint.load_state():
        state, rounds = saved
        resumed_round = state.round
    while not state.converged and state.round < max_rounds:
        if state.round == max_rounds - 1:
            state = state.schedule_full_round()
        state = assembler.run_round(state)
        rounds.append(measure_round(state, reference, job))
        checkpoint.save_state(state, rounds)
    return state, rounds, resumed_round
