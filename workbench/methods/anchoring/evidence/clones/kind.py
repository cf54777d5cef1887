"""The `EvidenceKind` of clone maps."""

from collections.abc import Sequence

from workbench.core.datasets import Dataset
from workbench.maps.model import Map
from workbench.methods.anchoring.evidence.contig_sets import CLONE_METHODS, ContigSet
from workbench.methods.anchoring.evidence.interface import (
    EvidenceKind,
    EvidenceSource,
    LinkingContext,
    LinkingResult,
)
from workbench.methods.anchoring.evidence.notes import describe_matches

ADVICE = "Import the places of its clones' ends, or set the clone enzyme and the ladder."


class CloneEvidenceKind(EvidenceKind):
    """Also locates the markers that hit the clones, for the genetic maps."""

    name = "clones"
    agp_linkage = "clone_contig"

    def find_map_source(
        self, map: Map, datasets: Sequence[Dataset], contigs: ContigSet
    ) -> EvidenceSource | None:
        if map.method not in CLONE_METHODS or contigs.map:
            return None
        return self.create_map_source(map, datasets)

    def link_sources(
        self, sources: Sequence[EvidenceSource], context: LinkingContext
    ) -> LinkingResult:
        if not sources and not context.contigs.map:
            return LinkingResult((), ())
        from workbench.methods.anchoring.evidence.clones import linking

        if context.contigs.map:
            return LinkingResult((), (), [linking.locate_markers_on_clone_contigs(context.contigs)])
        links, positions = zip(
            *(linking.link_clone_map(source, context) for source in sources), strict=True
        )
        return LinkingResult(links, [describe_matches(part, ADVICE) for part in links], positions)
