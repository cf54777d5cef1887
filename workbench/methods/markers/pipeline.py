"""Entry points of the recipes: group markers, map them, or space them in a given order."""

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.maps.model import UNPLACED, Map
from workbench.methods.markers.building.build_state import MapBuildState
from workbench.methods.markers.building.builder import GeneticMapBuilder
from workbench.methods.markers.building.likelihood_builder import create_builder
from workbench.methods.markers.datasets import find_name_indices
from workbench.methods.markers.grouping.fragments import get_fragment_ids
from workbench.methods.markers.qc.marker_qc import FEW_CALLS
from workbench.methods.markers.review.notes import finish_map_with_notes
from workbench.methods.markers.settings import CrossSettings, GroupSettings, MapSettings
from workbench.plugins.interfaces import BuildRequest


def _create_builder(
    request: BuildRequest[CrossSettings], job: Job, guess_cross: bool = False
) -> GeneticMapBuilder:
    constraints = request.previous.constraints.values() if request.previous else ()
    datasets = [*request.inputs["genotypes"], *request.inputs.get("positions", ())]
    return create_builder(datasets, request.settings, constraints, job, guess_cross)


def group_markers(request: BuildRequest[GroupSettings], job: Job) -> Map:
    builder = _create_builder(request, job, guess_cross=True)
    return finish_map_with_notes(
        builder, builder.convert_rough_positions(builder.group_by_linkage(request.settings.lod))
    )


def map_markers(request: BuildRequest[MapSettings], job: Job) -> Map:
    builder = _create_builder(request, job)
    keep = request.settings.keep
    data = builder.data
    has_order = bool(len(data.chromosome) and len(data.positions))
    if (keep == "order" and not has_order) or (keep == "groups" and not len(data.chromosome)):
        raise WorkbenchError(
            f"{data.name} has no chromosomes and positions, which --keep {keep} requires."
        )

    def create_state() -> MapBuildState:
        if keep == "order":
            return builder.adopt_order(data.chromosome, data.positions)
        if keep == "groups":
            return builder.adopt_groups(data.chromosome)
        state = builder.group_by_linkage(request.settings.lod)
        if keep or not has_order or np.mean(state.flaw == FEW_CALLS) < 0.5:
            return state
        builder.threshold = None
        builder.fell_back_to_file_order = True
        return builder.adopt_order(data.chromosome, data.positions)

    use_file = keep != "nothing" if keep else not request.settings.lod
    return finish_map_with_notes(builder, builder.order_and_screen(create_state, use_file))


def space_markers(request: BuildRequest[CrossSettings], job: Job) -> Map:
    previous = request.previous
    assert previous is not None
    builder = _create_builder(request, job)
    rows = find_name_indices(builder.data.names, previous.items)
    group = np.where(rows >= 0, previous.placements.group[previous.best_rows[rows]], UNPLACED)
    if (group == UNPLACED).all():
        raise WorkbenchError(
            f"No marker of {builder.data.name} is placed in the map {previous.name}."
        )
    names = {key: record.name for key, record in previous.groups.items()}
    labels = to_text_array([names.get(key, "") for key in group.tolist()])
    positions = previous.placements.start[previous.best_rows[rows]]
    builder.fragment_ids[rows >= 0] = get_fragment_ids(previous)[rows[rows >= 0]]
    return finish_map_with_notes(
        builder, builder.order_and_screen(lambda: builder.adopt_order(labels, positions))
    )
