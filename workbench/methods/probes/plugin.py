"""The plugin declaration of the probe method. Its functions import lazily, for a fast start."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.compute.jobs import Job
from workbench.core.charts import Columns
from workbench.core.datasets import Dataset
from workbench.core.formatting import LOG_RATIO_LABEL
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.edits import LAYOUT_OPERATIONS
from workbench.maps.model import Map
from workbench.methods.clones.datasets import CloneAnnotations, Fingerprints
from workbench.methods.clones.io import annotations, fpc_reader
from workbench.methods.clones.io import formats as clone_formats
from workbench.methods.probes.datasets import Hybridizations
from workbench.methods.probes.io.readers import READER
from workbench.methods.probes.settings import ProbeSettings
from workbench.methods.probes.simulation.planner import PLANNER
from workbench.methods.probes.simulation.simulator import SIMULATIONS
from workbench.plugins.interfaces import (
    BuildRequest,
    Method,
    Recipe,
    RecipeInput,
    create_table_writer,
)

if TYPE_CHECKING:
    from workbench.plugins.schema import MethodSchema

HYBRIDIZATIONS_INPUT = RecipeInput(
    "hybridizations",
    "A clone-by-probe table, a list of hits, or an FPC project for its marker hits.",
    (Hybridizations, CloneAnnotations),
    multiple=True,
    readers=(READER, fpc_reader.READER, annotations.READER),
)
BANDS_INPUT = RecipeInput(
    "bands",
    "Restriction fingerprints of the same clones, to go into the same map.",
    (Fingerprints,),
    required=False,
    multiple=True,
    readers=clone_formats.READERS,
)


def _assemble_hybridizations(request: BuildRequest[ProbeSettings], job: Job) -> Map:
    from workbench.methods.probes.pipeline import assemble_hybridizations

    return assemble_hybridizations(request, job)


def _create_analyzer(map: Map, datasets: Sequence[Dataset]) -> MapAnalyzer:
    from workbench.methods.probes.review.analyzer import create_analyzer

    return create_analyzer(map, datasets)


def _build_probe_table(map: Map, datasets: Sequence[Dataset], job: Job) -> Columns:
    from workbench.methods.probes.review.tables import build_probe_table

    return build_probe_table(map, datasets, job)


def _build_matrix_table(map: Map, datasets: Sequence[Dataset], job: Job) -> Columns:
    from workbench.methods.probes.review.tables import build_matrix_table

    return build_matrix_table(map, datasets, job)


def _load_schema() -> "MethodSchema":
    from workbench.methods.probes.schema import get_schema

    return get_schema()


def _evaluate_layout(map: Map, truth_path: Path) -> dict[str, float]:
    from workbench.simulation.metrics import evaluate_layout

    return evaluate_layout(map, truth_path)


METHOD = Method(
    name="probes",
    title="Hybridization fingerprints",
    item_noun="clone",
    group_noun="contig",
    score_label=LOG_RATIO_LABEL,
    operations=LAYOUT_OPERATIONS,
    dataset_types=(Hybridizations,),
    readers=(READER,),
    writers=(
        create_table_writer(
            "probes",
            "Table of probes and their error rates",
            _build_probe_table,
        ),
        create_table_writer(
            "matrix",
            "Hybridization matrix in map order",
            _build_matrix_table,
        ),
    ),
    recipes=(
        Recipe(
            "assemble",
            "Assemble contigs from hybridizations",
            (HYBRIDIZATIONS_INPUT, BANDS_INPUT),
            ProbeSettings,
            _assemble_hybridizations,
        ),
    ),
    create_analyzer=_create_analyzer,
    load_schema=_load_schema,
    simulations=SIMULATIONS,
    evaluate=_evaluate_layout,
    planner=PLANNER,
)
