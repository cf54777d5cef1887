"""Plugin definition of the marker method. Imports within functions keep start-up fast."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.compute.jobs import Job
from workbench.core.charts import Columns
from workbench.core.datasets import Dataset
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.edits import LAYOUT_OPERATIONS
from workbench.maps.model import Map
from workbench.methods.markers.datasets import Genotypes, MarkerPositions
from workbench.methods.markers.io.readers import READERS
from workbench.methods.markers.settings import CrossSettings, GroupSettings, MapSettings
from workbench.methods.markers.simulation.families import FAMILY_SIMULATIONS
from workbench.methods.markers.simulation.simulator import SIMULATIONS
from workbench.plugins.interfaces import (
    BuildRequest,
    Method,
    Recipe,
    RecipeInput,
    Writer,
    create_table_writer,
)

if TYPE_CHECKING:
    from workbench.plugins.schema import MethodSchema


def _map_markers(request: BuildRequest[MapSettings], job: Job) -> Map:
    from workbench.methods.markers import pipeline

    return pipeline.map_markers(request, job)


def _group_markers(request: BuildRequest[GroupSettings], job: Job) -> Map:
    from workbench.methods.markers import pipeline

    return pipeline.group_markers(request, job)


def _space_markers(request: BuildRequest[CrossSettings], job: Job) -> Map:
    from workbench.methods.markers import pipeline

    return pipeline.space_markers(request, job)


def _create_analyzer(map: Map, datasets: Sequence[MarkerPositions]) -> MapAnalyzer:
    from workbench.methods.markers.review import analyzer

    return analyzer.create_analyzer(map, datasets)


def _get_schema() -> "MethodSchema":
    from workbench.methods.markers import schema

    return schema.get_schema()


def _evaluate_map(map: Map, truth_path: Path) -> dict[str, float]:
    from workbench.methods.markers.simulation import evaluation

    return evaluation.evaluate_map(map, truth_path)


def _build_bin_columns(map: Map, datasets: Sequence[MarkerPositions], job: Job) -> Columns:
    from workbench.methods.markers.io import exports

    return exports.build_bin_columns(map, datasets, job)


def _create_writer(name: str, title: str, suffix: str) -> Writer:
    def write_map(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
        from workbench.methods.markers.io import exports

        exports.WRITE_FUNCTIONS[name](path, map, datasets, job)

    return Writer(name, title, (suffix,), write_map)


INPUTS = (
    RecipeInput(
        "genotypes",
        "MSTmap, R/qtl, JoinMap, MapMaker, OneMap or VCF genotypes, or a table.",
        (Genotypes,),
    ),
    RecipeInput(
        "positions",
        "Where the markers lie, in place of what the genotype file says: a table or a map.",
        (MarkerPositions,),
        required=False,
    ),
)
RECIPES = (
    Recipe(
        "map",
        "Group, bin, order and space markers",
        INPUTS,
        MapSettings,
        _map_markers,
    ),
    Recipe(
        "group",
        "Find the linkage groups only",
        INPUTS,
        GroupSettings,
        _group_markers,
    ),
    Recipe(
        "space",
        "Estimate distances for the order of the newest genetic map",
        INPUTS,
        CrossSettings,
        _space_markers,
        extends=True,
    ),
)
WRITERS = (
    create_table_writer("bins", "Bins with their corrected genotypes", _build_bin_columns),
    _create_writer("rqtl", "R/qtl csv of the markers", ".csv"),
    _create_writer("rqtl-bins", "R/qtl csv of the bins, corrected", ".csv"),
    _create_writer("qtl2", "R/qtl2 bundle", ".zip"),
    _create_writer("mapchart", "MapChart", ".mct"),
    _create_writer("joinmap", "JoinMap map", ".map"),
    _create_writer("loc", "JoinMap genotypes", ".loc"),
    _create_writer("mstmap", "MSTmap input", ".txt"),
    _create_writer("allmaps", "ALLMAPS csv", ".csv"),
)

METHOD = Method(
    name="markers",
    title="Genetic markers",
    item_noun="marker",
    group_noun="linkage group",
    score_label="LOD",
    operations=LAYOUT_OPERATIONS,
    dataset_types=(Genotypes, MarkerPositions),
    readers=READERS,
    writers=WRITERS,
    recipes=RECIPES,
    create_analyzer=_create_analyzer,
    load_schema=_get_schema,
    simulations={**SIMULATIONS, **FAMILY_SIMULATIONS},
    evaluate=_evaluate_map,
)
