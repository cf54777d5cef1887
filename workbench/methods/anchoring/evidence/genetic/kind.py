"""The `EvidenceKind` of genetic maps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.core.datasets import Dataset, to_text_array
from workbench.maps.model import Map
from workbench.methods.anchoring.evidence.contig_sets import ContigSet
from workbench.methods.anchoring.evidence.interface import (
    EvidenceKind,
    EvidenceSource,
    LinkingContext,
    LinkingResult,
)
from workbench.methods.anchoring.evidence.positions import NamedPositions
from workbench.methods.anchoring.model.links import GENETIC, EvidenceLinks
from workbench.methods.clones.datasets import CloneAnnotations
from workbench.methods.markers.datasets import MarkerPositions
from workbench.methods.markers.io.map_files import build_imported_map


class GeneticEvidenceKind(EvidenceKind):
    """Its sources are marker maps, and the framework markers of clone libraries."""

    name = GENETIC

    def find_map_source(
        self, map: Map, datasets: Sequence[Dataset], contigs: ContigSet
    ) -> EvidenceSource | None:
        if map.method != "markers":
            return None
        source = self.create_map_source(map, datasets)
        if map.provenance.recipe == "group":
            reason = "its markers are grouped, but not ordered"
            return replace(source, weight=0, exclusion_reason=reason)
        return source

    def find_dataset_source(self, dataset: Dataset, contigs: ContigSet) -> EvidenceSource | None:
        if not isinstance(dataset, CloneAnnotations):
            return None
        framework = {
            name: marker
            for name, marker in dataset.markers.items()
            if marker.chromosome and marker.position is not None
        }
        if not framework:
            return None
        positions = MarkerPositions(
            name=f"{dataset.name} framework",
            names=to_text_array(list(framework)),
            chromosome=to_text_array([marker.chromosome for marker in framework.values()]),
            cm=np.array([marker.position for marker in framework.values()]),
        )
        map = build_imported_map(positions)
        return EvidenceSource(positions.name, self, positions.summary(), (positions,), map)

    def link_sources(
        self, sources: Sequence[EvidenceSource], context: LinkingContext
    ) -> LinkingResult:
        """Return one `EvidenceLinks` for all of `sources`, which share their chromosomes."""
        from workbench.methods.anchoring.evidence.genetic import chromosomes, linking, notes

        links, all_notes = EvidenceLinks(context.contigs.lengths), []
        for source in sources:
            context.job.report_progress(f"Linking the contigs to {source.name}")
            source_links, statistics = linking.link_genetic_map(
                source, context.contigs, _list_position_tables(source, context)
            )
            links = links.merge_links(source_links)
            all_notes += notes.describe_linking(source.name, statistics)
        links, splits, merges = chromosomes.assign_chromosomes(links)
        all_notes += [*map(notes.describe_split, splits), *map(notes.describe_merge, merges)]
        return LinkingResult([links], all_notes)


def _list_position_tables(source: EvidenceSource, context: LinkingContext) -> list[NamedPositions]:
    """Return the tables by precedence: the source's own, other imported ones, inferred ones."""
    imported = context.imported_positions
    own = [imported[dataset.id] for dataset in reversed(source.datasets) if dataset.id in imported]
    return [*own, *imported.values(), *context.inferred_positions]
