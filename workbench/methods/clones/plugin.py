"""The plugin definition of the clone method. Imports inside functions keep start-up fast."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.compute.jobs import Job
from workbench.core.charts import Columns
from workbench.core.formatting import LOG_RATIO_LABEL
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.edits import LAYOUT_OPERATIONS
from workbench.maps.model import Map
from workbench.methods.clones.datasets import CloneAnnotations, CloneReference, Fingerprints
from workbench.methods.clones.io.formats import READERS, WRITERS
from workbench.methods.clones.settings import CloneSettings
from workbench.methods.clones.simulation.planner import PLANNER
from workbench.methods.clones.simulation.simulator import SIMULATIONS
from workbench.plugins.interfaces import (
    BuildRequest,
    Method,
    Recipe,
    RecipeInput,
    create_table_writer,
)

if TYPE_CHECKING:
    from workbench.plugins.schema import MethodSchema

FILES = RecipeInput(
    "files",
    "Clone fingerprints, and any marker hits or remarks.",
    (Fingerprints, CloneAnnotations),
    multiple=True,
)


def _assemble_clones(request: BuildRequest[CloneSettings], job: Job) -> Map:
    from workbench.methods.clones.pipeline import assemble_clones

    return assemble_clones(request, job)


def _add_clones(request: BuildRequest[CloneSettings], job: Job) -> Map:
    from workbench.methods.clones.pipeline import add_clones

    return add_clones(request, job)


def _create_analyzer(map: Map, datasets: Sequence[CloneAnnotations]) -> MapAnalyzer:
    from workbench.methods.clones.review.analyzer import create_analyzer

    return create_analyzer(map, datasets)


def _create_overlap_table(map: Map, datasets: Sequence[CloneAnnotations], job: Job) -> Columns:
    from workbench.methods.clones.review.analyzer import create_overlap_table

    return create_overlap_table(map, datasets, job)


def _load_schema() -> "MethodSchema":
    from workbench.methods.clones.schema import get_schema

    return get_schema()


def _evaluate_layout(map: Map, truth_path: Path) -> dict[str, float]:
    from workbench.simulation.metrics import evaluate_layout

    return evaluate_layout(map, truth_path)


METHOD = Method(
    name="clones",
    title="Restriction fingerprints",
    item_noun="clone",
    group_noun="contig",
    score_label=LOG_RATIO_LABEL,
    operations=LAYOUT_OPERATIONS,
    dataset_types=(Fingerprints, CloneAnnotations, CloneReference),
    readers=READERS,
    writers=(
        *WRITERS,
        create_table_writer(
            "overlaps",
            "Table of overlapping pairs",
            _create_overlap_table,
        ),
    ),
    recipes=(
        Recipe(
            "assemble",
            "Assemble clones into contigs",
            (FILES,),
            CloneSettings,
            _assemble_clones,
        ),
        Recipe(
            "add",
            "Add clones to the map, moving none that it has",
            (FILES,),
            CloneSettings,
            _add_clones,
            extends=True,
        ),
    ),
    create_analyzer=_create_analyzer,
    load_schema=_load_schema,
    simulations=SIMULATIONS,
    evaluate=_evaluate_layout,
    planner=PLANNER,
)
