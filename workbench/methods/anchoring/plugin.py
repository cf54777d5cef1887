"""The anchoring method's readers, writers and recipe. Slow imports wait until they are needed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.compute.jobs import Job
from workbench.core.datasets import Dataset
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.model import Map
from workbench.methods.anchoring.datasets import (
    AgpScaffolds,
    ContigLengths,
    ContigSequences,
    SequenceLoci,
)
from workbench.methods.anchoring.io import agp, contigs, lengths, lepmap, positions
from workbench.methods.anchoring.settings import AnchorSelection, AnchorSettings
from workbench.methods.anchoring.simulation.simulator import SIMULATIONS
from workbench.plugins.interfaces import (
    BuildRequest,
    Method,
    ProjectContents,
    Recipe,
    SelectedInputs,
    Writer,
)

if TYPE_CHECKING:
    from workbench.plugins.schema import MethodSchema


def _select_inputs(project: ProjectContents, selection: AnchorSelection | None) -> SelectedInputs:
    from workbench.methods.anchoring.evidence.selection import select_inputs

    return select_inputs(project, selection or AnchorSelection())


def _build_map(request: BuildRequest[AnchorSettings], job: Job) -> Map:
    from workbench.methods.anchoring.pipeline import build_anchored_map

    return build_anchored_map(request, job)


def _create_analyzer(map: Map, datasets: Sequence[Dataset]) -> MapAnalyzer:
    from workbench.methods.anchoring.review.analyzer import AnchoringAnalyzer

    return AnchoringAnalyzer(map, datasets)


def _load_schema() -> "MethodSchema":
    from workbench.methods.anchoring.schema import get_schema

    return get_schema()


def _evaluate_map(map: Map, truth_path: Path) -> dict[str, float]:
    from workbench.methods.anchoring.simulation.evaluation import evaluate_anchoring

    return evaluate_anchoring(map, truth_path)


def _write_agp(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    from workbench.methods.anchoring.io.scaffolds import write_agp

    write_agp(path, map, datasets, job)


def _write_fasta(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    from workbench.methods.anchoring.io.scaffolds import write_fasta

    write_fasta(path, map, datasets, job)


def _write_chain(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    from workbench.methods.anchoring.io.scaffolds import write_chain

    write_chain(path, map, datasets, job)


def _write_summary(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
    from workbench.methods.anchoring.io.summary import write_summary

    write_summary(path, map, datasets, job)


RECIPE = Recipe(
    "anchor",
    "Anchor contigs on chromosomes",
    (),
    AnchorSettings,
    _build_map,
    select_inputs=_select_inputs,
)
METHOD = Method(
    name="anchoring",
    title="Anchored contigs",
    item_noun="contig",
    group_noun="scaffold",
    score_label="links that agree",
    operations=frozenset(
        {"merge", "split", "flip", "flip_stretch", "move", "place", "remove", "restore"}
    ),
    dataset_types=(ContigSequences, ContigLengths, AgpScaffolds, SequenceLoci),
    readers=(contigs.READER, lengths.READER, agp.READER, *positions.READERS, lepmap.READER),
    writers=(
        Writer("agp", "AGP 2.1", (".agp",), _write_agp),
        Writer(
            "fasta",
            "Chromosomes and unplaced contigs (FASTA)",
            (".fasta", ".fa", ".fna"),
            _write_fasta,
        ),
        Writer("chain", "Chain file, from contigs to chromosomes", (".chain",), _write_chain),
        Writer("summary", "Summary of the anchoring", (".txt",), _write_summary),
    ),
    recipes=(RECIPE,),
    create_analyzer=_create_analyzer,
    load_schema=_load_schema,
    simulations=SIMULATIONS,
    evaluate=_evaluate_map,
)
