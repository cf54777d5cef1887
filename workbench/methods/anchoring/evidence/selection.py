"""Selection of a project's contigs and weighted sources for anchoring."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from workbench.core.errors import WorkbenchError
from workbench.io.names import deduplicate_names
from workbench.maps.model import Map
from workbench.methods.anchoring.evidence.contig_sets import ContigSet, find_contig_sets
from workbench.methods.anchoring.evidence.interface import EvidenceSource
from workbench.methods.anchoring.evidence.notes import describe_unused_sources
from workbench.methods.anchoring.evidence.positions import list_position_datasets
from workbench.methods.anchoring.evidence.registry import EVIDENCE_KINDS
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.methods.anchoring.settings import AnchorSelection
from workbench.plugins.interfaces import ProjectContents, SelectedInputs

NO_CONTIGS_MESSAGE = (
    "The project has no contigs to anchor. Import a FASTA, .fai, .sizes or AGP file, or a CMAP "
    "with its key."
)
NO_MAPS_MESSAGE = (
    "Anchoring needs a genetic, optical or clone map; build or import one, or give it a weight."
)
MAX_WEIGHT = 1000

_Named = TypeVar("_Named", ContigSet, EvidenceSource)


def select_inputs(project: ProjectContents, selection: AnchorSelection) -> SelectedInputs:
    """Return the inputs of `pipeline.build_anchored_map`; "sources" includes those of weight 0."""
    contigs = _select_contig_set(project, selection.contigs)
    sources = _apply_weights(list_sources(project, contigs), selection.weights)
    weights = {format_weight_key(source): source.weight for source in sources if source.weight}
    if not weights:
        raise WorkbenchError(" ".join([NO_MAPS_MESSAGE, *describe_unused_sources(sources)]))
    positions = [] if contigs.map else list_position_datasets(project.datasets)
    return SelectedInputs(
        {"contigs": [contigs], "sources": sources, "positions": positions},
        _find_previous_map(project, contigs),
        weights,
    )


def format_weight_key(source: EvidenceSource) -> str:
    """Return the key of the source's weight in the settings of a map's provenance."""
    return f"weight of {source.name}"


def list_contig_sets(project: ProjectContents) -> list[ContigSet]:
    return _make_names_unique(find_contig_sets(project))


def list_sources(project: ProjectContents, contigs: ContigSet) -> list[EvidenceSource]:
    """Return the usable sources. Of several from the same files, only the newest has a weight."""
    newest_first = [*_iter_map_sources(project, contigs), *_iter_dataset_sources(project, contigs)]
    return _make_names_unique(newest_first[::-1])


def _iter_map_sources(project: ProjectContents, contigs: ContigSet) -> Iterator[EvidenceSource]:
    used_origins = set()
    for map in reversed(project.maps):
        datasets = project.datasets_of(map)
        for kind in EVIDENCE_KINDS.values():
            if source := kind.find_map_source(map, datasets, contigs):
                origin = map.method, datasets[0].name, datasets[0].sources
                if source.weight and origin in used_origins:
                    source = replace(
                        source, weight=0, exclusion_reason="a newer map has the same data"
                    )
                if source.weight:
                    used_origins.add(origin)
                yield source


def _iter_dataset_sources(project: ProjectContents, contigs: ContigSet) -> Iterator[EvidenceSource]:
    used_origins = set()
    for dataset in reversed(project.datasets):
        for kind in EVIDENCE_KINDS.values():
            if source := kind.find_dataset_source(dataset, contigs):
                origin = dataset.name, dataset.sources
                if origin in used_origins:
                    source = replace(source, weight=0, exclusion_reason="imported again")
                used_origins.add(origin)
                yield source


def _make_names_unique(entries: Sequence[_Named]) -> list[_Named]:
    names = deduplicate_names([entry.name for entry in entries], " ")
    return [replace(entry, name=name) for entry, name in zip(entries, names, strict=True)]


def _select_contig_set(project: ProjectContents, name: str | None) -> ContigSet:
    choices = list_contig_sets(project)
    if not choices:
        raise WorkbenchError(NO_CONTIGS_MESSAGE)
    available = ", ".join(choice.name for choice in choices)
    if name is None and not choices[0].is_unambiguous:
        raise WorkbenchError(
            f"No CMAP has a key file, so name the one with the contigs (--contigs): {available}."
        )
    for choice in choices:
        if name in (None, choice.name):
            return choice
    raise WorkbenchError(f"There are no contigs called {name}; the project has {available}.")


def _apply_weights(
    sources: list[EvidenceSource], weights: Mapping[str, float]
) -> list[EvidenceSource]:
    available = [source.name for source in sources]
    for name, weight in weights.items():
        if name not in available:
            raise WorkbenchError(
                f"There is no map called {name}; choose from {', '.join(available)}."
            )
        if not math.isfinite(weight) or not 0 <= weight <= MAX_WEIGHT:
            raise WorkbenchError(
                f"The weight of {name} is {weight:g}; it must be from 0 to {MAX_WEIGHT:,}."
            )
    return [replace(source, weight=weights.get(source.name, source.weight)) for source in sources]


def _find_previous_map(project: ProjectContents, contigs: ContigSet) -> Map | None:
    """Return the newest anchored map, most of whose contigs have the same name and length."""
    for map in reversed(project.maps):
        if isinstance(map.model, AnchoringResult):
            previous = set(zip(map.items.tolist(), map.model.links.lengths.tolist(), strict=True))
            current = zip(contigs.names.tolist(), contigs.lengths.tolist(), strict=True)
            if 2 * len(previous.intersection(current)) > len(previous):
                return map
    return None
