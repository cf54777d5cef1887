"""The assembly pipeline, and conversion between maps and the assembler's contigs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import BoolArray, FloatArray, TextArray
from workbench.core.datasets import Dataset
from workbench.core.formatting import LN_10
from workbench.maps.edit_builder import EditBuilder
from workbench.maps.model import ConstraintType, Group, Map, Placements
from workbench.methods.clone_assembly.assembler.calibration import (
    calibrate_pairs,
    fit_null_distribution,
)
from workbench.methods.clone_assembly.assembler.fitted_library import FittedLibrary
from workbench.methods.clone_assembly.assembler.passes import (
    Assembly,
    AssemblyConstraints,
    assemble_contigs,
)
from workbench.methods.clone_assembly.assembler.stretches import score_stretches
from workbench.methods.clone_assembly.model.calibration import AssemblyCalibration
from workbench.methods.clone_assembly.model.contig import ClonePositionIndex, Contig
from workbench.methods.clone_assembly.schema import ContigMapModel
from workbench.methods.clone_assembly.settings import JoinSettings


def extract_contig(map: Map, group: int) -> Contig:
    """Return `group` as a contig whose items follow `map.rows(group)`."""
    placements, rows = map.placements, map.rows(group)
    return Contig(
        placements.item[rows].astype(np.int64), placements.start[rows], placements.end[rows]
    )


def to_placements(
    contigs: Sequence[Contig], group_ids: Sequence[int], item_count: int
) -> Placements:
    """Return the placements of `contigs`, each shifted to start at zero."""
    positions = ClonePositionIndex(
        [contig.shift_by(-contig.left) for contig in contigs], item_count
    )
    start, end = np.where(positions.contig >= 0, [positions.start, positions.end], np.nan)
    return Placements.from_columns(
        item_count, group=np.array([*group_ids, -1])[positions.contig], start=start, end=end
    )


def find_constrained_items(map: Map, constraint_type: ConstraintType) -> BoolArray:
    """Return a mask of the items that a constraint of `constraint_type` names."""
    mask = np.zeros(len(map.items), bool)
    if names := map.list_constrained_items(constraint_type):
        mask[map.placements.item[map.rows_named(names)]] = True
    return mask


def find_forbidden_pairs(map: Map) -> frozenset[tuple[int, int]]:
    """Return the pairs of items, in both orders, that the curator has separated."""
    pairs = [
        (map.item_index[first], map.item_index[second])
        for constraint in map.constraints.values()
        if constraint.type in (ConstraintType.FORBID, ConstraintType.BREAK)
        for first in constraint.first
        for second in constraint.second
        if first in map.item_index and second in map.item_index
    ]
    return frozenset(pairs + [pair[::-1] for pair in pairs])


def create_base_map(
    name: str,
    method: str,
    datasets: Sequence[Dataset],
    items: TextArray,
    unit: str,
    previous: Map | None,
) -> Map:
    """Return a map for `assemble_map`, with nothing placed and the constraints of `previous`."""
    return Map(
        name=name,
        method=method,
        datasets=tuple(dataset.id for dataset in datasets),
        items=items,
        placements=Placements.from_columns(len(items)),
        groups={},
        unit=unit,
        constraints=previous.constraints if previous else {},
    )


def copy_curated_contigs(base_map: Map, curated: Map) -> Map:
    """Return `base_map` with the contigs of `curated`, whose items are a prefix of its own."""
    old, rows = curated.placements, curated.best_rows
    columns = {name: old.to_columns()[name][rows] for name in ("group", "start", "end", "flaw")}
    return base_map.replace(
        name=curated.name,
        placements=base_map.placements.replace_rows(np.arange(len(rows)), **columns),
        groups={
            group_id: replace(group, edited=False) for group_id, group in curated.groups.items()
        },
    )


def assemble_map(fitted: FittedLibrary, base_map: Map, settings: JoinSettings, job: Job) -> Map:
    """Assemble the items of `base_map`, honouring its constraints and keeping its contigs."""
    fixed = tuple(extract_contig(base_map, group_id) for group_id in base_map.get_rows_by_group())
    constraints = AssemblyConstraints(
        usable=fitted.usable & ~find_constrained_items(base_map, ConstraintType.EXCLUDE),
        trusted=find_constrained_items(base_map, ConstraintType.TRUST),
        forbidden_pairs=find_forbidden_pairs(base_map),
        suspects=fitted.find_suspects(),
        false_joins=settings.false_joins,
        threshold=None if settings.threshold is None else settings.threshold * LN_10,
        fixed=fixed,
    )
    assembly = assemble_contigs(fitted.model, fitted.neighbours, constraints, job)
    calibration = calibrate_assembly(fitted, assembly)
    groups = _add_groups(base_map, len(assembly.contigs) - len(fixed))
    placements = to_placements(assembly.contigs, list(groups), len(base_map.items))
    placements.flaw[:] = np.where(constraints.trusted, "", fitted.classify_flaws(assembly))
    for contig in fixed:
        placements.flaw[contig.items] = base_map.placements.flaw[base_map.best_rows[contig.items]]
    score_placements(placements, fitted, calibration, assembly.contigs, job)
    return base_map.replace(
        placements=placements,
        groups=groups,
        threshold=assembly.threshold / LN_10,
        model=ContigMapModel(calibration, fitted.overlaps),
    )


def _add_groups(base_map: Map, count: int) -> dict[int, Group]:
    if not count:
        return base_map.groups
    builder = EditBuilder(base_map)
    first_id = builder.add_group()
    name = builder.map.groups[first_id].name
    prefix = name.rstrip("0123456789")
    first_number = int(name.removeprefix(prefix))
    return base_map.groups | {
        first_id + step: Group(f"{prefix}{first_number + step}") for step in range(count)
    }


def score_placements(
    placements: Placements,
    fitted: FittedLibrary,
    calibration: AssemblyCalibration,
    contigs: Sequence[Contig],
    job: Job,
) -> None:
    """Fill in the scores and confidences of `placements`, in which row i is item i."""

    def score_contig(contig: Contig) -> tuple[FloatArray, FloatArray]:
        contig_scores, join_scores = fitted.score_contig(
            contig, placements.flaw[contig.items], calibration
        )
        return contig_scores.item_scores, join_scores

    all_items, typical_length = np.ones(len(placements), bool), fitted.model.typical_clone_length
    results = score_stretches(
        job, "Scoring the map", score_contig, contigs, all_items, typical_length
    )
    for contig, (item_scores, join_scores) in zip(contigs, results, strict=True):
        placements.score[contig.items] = item_scores / LN_10
        placements.confidence[contig.items] = calibration.compute_join_probability(join_scores)


def calibrate_assembly(fitted: FittedLibrary, assembly: Assembly) -> AssemblyCalibration:
    positions = ClonePositionIndex(assembly.contigs, len(fitted.usable))
    typical_length = fitted.model.typical_clone_length
    null_distribution = assembly.null_distribution
    chimeras = [(item, *neighbours) for item, neighbours in sorted(assembly.chimeras.items())]
    return AssemblyCalibration(
        null_distribution,
        calibrate_pairs(fitted.overlaps, positions, typical_length, null_distribution.depth),
        2 * len(assembly.contigs),
        assembly.threshold,
        np.array(chimeras, np.int64).reshape(-1, 3),
        np.array(assembly.bridging_clones, np.int64),
    )


def calibrate_imported_map(fitted: FittedLibrary, map: Map, job: Job) -> AssemblyCalibration:
    """Return the calibration of a map that another program built."""
    contigs = [extract_contig(map, group_id) for group_id in map.get_rows_by_group()]
    null_distribution = fit_null_distribution(fitted.model, fitted.overlaps, contigs, job)
    threshold = null_distribution.compute_threshold(2 * len(contigs), JoinSettings.false_joins)
    return calibrate_assembly(fitted, Assembly(contigs, null_distribution, threshold))
