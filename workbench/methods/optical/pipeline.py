"""The recipes `optical align`, `optical call` and `optical assemble`."""

from dataclasses import asdict, replace

import numpy as np
from scipy.special import bdtrc

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray
from workbench.maps import edits
from workbench.maps.model import UNPLACED, ConstraintType, Map, Provenance
from workbench.maps.patches import apply_patch
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.aligner.results import Alignments
from workbench.methods.optical.alignment.context import (
    AlignmentContext,
    create_aligner_options,
    get_constant_threshold,
    matches_constant_rule,
)
from workbench.methods.optical.alignment.result import AlignmentResult, create_alignment_map
from workbench.methods.optical.assembly.map_builder import run_assembly
from workbench.methods.optical.curation.curated_assembly import CuratedAssembly
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.fitting import fit_noise
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.preprocessing.inputs import (
    combine_references,
    find_flaws,
    has_constraint,
    prepare_molecules,
    validate_inputs,
)
from workbench.methods.optical.review import notes
from workbench.methods.optical.review.assembly.notes import format_assembly_notes
from workbench.methods.optical.review.variants.report import format_track_notes, format_variant_note
from workbench.methods.optical.settings import (
    CONSTANT,
    DIRECT,
    NOISE_SETTINGS,
    AlignSettings,
    CallSettings,
    OpticalAssemblySettings,
)
from workbench.methods.optical.significance import probability
from workbench.methods.optical.significance.calibration import ScoreCalibration, to_neg_log10_p
from workbench.methods.optical.significance.samples import SHUFFLED_COPY
from workbench.methods.optical.significance.shuffling import (
    DIRECT_SHUFFLE_COUNT,
    compute_null_scores,
    sample_null_scores,
)
from workbench.methods.optical.variants.calling import call_variants
from workbench.plugins.interfaces import BuildRequest

# -log10 p above the threshold, beyond which measuring cannot change the call
DIRECT_METHOD_MARGIN = 5.0
MIN_SECONDARY_PROBABILITY = 0.001  # less probable secondary alignments are not worth storing


def build_assembly_map(request: BuildRequest[OpticalAssemblySettings], job: Job) -> Map:
    """Assemble the molecules, and call variants if there is a reference."""
    build = run_assembly(request, job)
    map_notes = format_assembly_notes(build)
    if build.reference is not None:
        datasets = [*request.inputs["molecules"], *request.inputs["reference"]]
        calls = CuratedAssembly(build.map, datasets).get_variants(build.map, job)
        map_notes.append(format_variant_note(calls.variants))
    build.checkpoint.delete_file()
    return build.map.replace(provenance=Provenance(notes=tuple(map_notes)))


def build_variant_map(request: BuildRequest[CallSettings], job: Job) -> Map:
    """Align as `optical align` does, and call variants from the significant alignments."""
    values = asdict(request.settings)
    min_size_bp = 1000 * values.pop("least_variant_kb")
    alignment_request = BuildRequest(
        request.inputs, AlignSettings(**values), request.previous, request.previous_datasets
    )
    map = build_alignment_map(alignment_request, job)
    context = AlignmentContext(map, [*request.inputs["molecules"], *request.inputs["reference"]])
    rows = context.find_active_rows(map)
    excluded = has_constraint(context.molecules, ConstraintType.EXCLUDE, request.previous)
    rows = rows[~excluded[map.placements.item[rows]]]
    pieces = context.alignments.select_rows(np.sort(context.alignment_by_row[rows]))
    aligner = Aligner(context.reference, context.result.noise)
    is_consensus = all(map_set.is_consensus for map_set in request.inputs["molecules"])
    variants = call_variants(pieces, context.molecules, aligner, min_size_bp, job, is_consensus)
    tracks, controls = request.inputs.get("tracks", ()), request.inputs.get("controls", ())
    map_notes = (
        *map.provenance.notes,
        *format_track_notes(tracks, context.reference),
        format_variant_note(variants),
    )
    return map.replace(
        datasets=(*map.datasets, *(dataset.id for dataset in (*tracks, *controls))),
        model=replace(context.result, variants=variants),
        provenance=Provenance(notes=map_notes),
    )


def build_alignment_map(request: BuildRequest[AlignSettings], job: Job) -> Map:
    """Fit the noise, align the molecules, and calibrate their p-values."""
    settings = request.settings
    molecule_datasets, reference_datasets = request.inputs["molecules"], request.inputs["reference"]
    molecules = prepare_molecules(request)
    reference = combine_references(reference_datasets, settings)
    trusted = has_constraint(molecules, ConstraintType.TRUST, request.previous)
    flaws = find_flaws(molecules, settings, trusted)
    used = np.flatnonzero(flaws == "")
    queries = molecules.strip_metadata()
    if len(used) < len(molecules):
        queries = queries.select_maps(used)
    validate_inputs(queries, reference)
    noise, pair_count = fit_noise(queries, reference, job)
    noise = _override_noise(noise, settings)
    aligner = Aligner(reference, noise, create_aligner_options(settings))
    alignments = aligner.align_queries(queries, job)
    null = sample_null_scores(aligner, queries, job)
    calibration = ScoreCalibration(null, aligner.scoring.is_soma)
    neg_log10_p = _compute_significance(alignments, queries, aligner, calibration, settings, job)
    significant, min_score = _apply_significance_rule(
        alignments, neg_log10_p, calibration, settings
    )
    significant |= alignments.is_best & trusted[used[alignments.query]]
    kept = alignments.is_best | (significant & (alignments.uniqueness >= MIN_SECONDARY_PROBABILITY))
    trial_molecules = probability.simulate_trial_molecules(aligner, queries)
    placed_count = int(np.count_nonzero(significant & alignments.is_best))
    is_related = _is_above_chance(placed_count, len(queries), settings.specificity)
    can_forecast = is_related and len(trial_molecules) >= probability.MIN_TRIAL_MOLECULES
    result = AlignmentResult(
        settings,
        len(molecule_datasets),
        noise,
        alignments.remap_queries(used).select_rows(kept),
        neg_log10_p[kept].astype(np.float32),
        aligner.compute_self_scores(molecules).astype(np.float32),
        replace(null, query=np.where(null.query == SHUFFLED_COPY, SHUFFLED_COPY, used[null.query])),
        probability.run_trial(aligner, trial_molecules, job) if can_forecast else None,
        probability.forecast_coverage(aligner, queries, job) if can_forecast else None,
    )
    map = create_alignment_map(
        result, significant[kept], molecules, reference, [*molecule_datasets, *reference_datasets]
    )
    build_notes = (
        *(() if is_related else (notes.UNRELATED_REFERENCE_NOTE,)),
        notes.format_noise_note(noise) if pair_count else notes.UNFITTED_NOISE_NOTE,
        notes.format_rule_note(settings, min_score),
        *notes.format_input_notes(molecules, flaws, reference),
    )
    map = map.replace(
        placements=map.placements.replace_rows(np.arange(len(molecules)), flaw=flaws),
        threshold=to_neg_log10_p(settings.specificity) if min_score is None else None,
        provenance=Provenance(notes=build_notes),
    )
    return _reapply_choices(request.previous, map) if request.previous else map


def _override_noise(noise: OpticalNoiseModel, settings: AlignSettings) -> OpticalNoiseModel:
    overrides = {name: value for name in NOISE_SETTINGS if (value := getattr(settings, name))}
    if "scale" in overrides:
        overrides["spacing_kb"] = noise.spacing_kb * noise.scale / overrides["scale"]
    return replace(noise, **overrides)


def _is_above_chance(placed_count: int, query_count: int, specificity: float) -> bool:
    """Return whether more queries are placed than twice the false positive rate explains."""
    return bool(bdtrc(placed_count - 1, query_count, 2 * (1 - specificity / 100)) < 0.01)


def _compute_significance(
    alignments: Alignments,
    queries: SiteMaps,
    aligner: Aligner,
    calibration: ScoreCalibration,
    settings: AlignSettings,
    job: Job,
) -> FloatArray:
    """Return -log10 p; a later piece is tested by its own size, and capped at the best one's."""
    is_first_piece = alignments.piece == 0
    fragments = np.where(
        is_first_piece, queries.site_counts[alignments.query] + 1, alignments.matched + 1
    )
    kb = (
        np.where(
            is_first_piece,
            queries.lengths[alignments.query],
            alignments.query_end - alignments.query_start,
        )
        / 1000
    )
    neg_log10_p = calibration.compute_neg_log10_p(alignments.score, fragments, kb)
    if settings.significance == DIRECT:
        is_borderline = is_first_piece & (
            neg_log10_p < to_neg_log10_p(settings.specificity) + DIRECT_METHOD_MARGIN
        )
        query_indices, inverse = np.unique(alignments.query[is_borderline], return_inverse=True)
        stage = "Measuring each molecule's threshold"
        null_scores = compute_null_scores(
            aligner, queries.select_maps(query_indices), range(DIRECT_SHUFFLE_COUNT), job, stage
        )
        measured = calibration.compute_null_mean(null_scores)[inverse]
        neg_log10_p[is_borderline] = calibration.compute_neg_log10_p(
            alignments.score[is_borderline], fragments[is_borderline], kb[is_borderline], measured
        )
    return np.minimum(neg_log10_p, neg_log10_p[alignments.best_indices])


def _apply_significance_rule(
    alignments: Alignments,
    neg_log10_p: FloatArray,
    calibration: ScoreCalibration,
    settings: AlignSettings,
) -> tuple[BoolArray, float | None]:
    """Return which alignments are significant, and the score threshold if it is constant."""
    threshold = to_neg_log10_p(settings.specificity)
    if settings.significance != CONSTANT:
        return neg_log10_p >= threshold, None
    min_score = get_constant_threshold(settings, calibration, threshold)
    passes = matches_constant_rule(settings, min_score, alignments.score, alignments.matched)
    return passes & passes[alignments.best_indices], min_score


def _reapply_choices(previous: Map, map: Map) -> Map:
    """Choose again each alternative placement that the curator chose in `previous`."""
    previous_placements, lost_notes = previous.placements, []
    chosen_rows = previous.best_rows[previous.best_rows >= len(previous.items)]
    for row in chosen_rows[previous_placements.group[chosen_rows] != UNPLACED].tolist():
        name, placements = previous.items[previous_placements.item[row]], map.placements
        if name not in map.item_index:
            continue
        rows = np.flatnonzero(
            (placements.item == map.item_index[name]) & (placements.group != UNPLACED)
        )
        rows = rows[
            (placements.start[rows] < previous_placements.middle[row])
            & (previous_placements.middle[row] < placements.end[rows])
        ]
        group = previous.groups[previous_placements.group[row]].name
        matching_rows = [
            candidate
            for candidate in rows.tolist()
            if map.groups[placements.group[candidate]].name == group
        ]
        if matching_rows:
            map = apply_patch(map, edits.choose(map, matching_rows[0]).patch)[0]
        else:
            lost_notes.append(notes.format_lost_choice_note(name))
    return map.replace(provenance=Provenance(notes=(*map.provenance.notes, *lost_notes)))
