"""The interface that each kind of evidence for anchoring implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from workbench.compute.jobs import Job
from workbench.core.datasets import Dataset
from workbench.maps.model import Map
from workbench.methods.anchoring.evidence.contig_sets import ContigSet
from workbench.methods.anchoring.evidence.positions import NamedPositions
from workbench.methods.anchoring.model.links import EvidenceLinks, SourceMap
from workbench.methods.anchoring.settings import AnchorSettings
from workbench.plugins.registry import load_method


@dataclass(frozen=True, eq=False)
class EvidenceSource:
    """A map or a dataset of the project that can serve as evidence."""

    name: str
    kind: "EvidenceKind"
    summary: str
    datasets: tuple[Dataset, ...]
    map: Map | None = None  # None if the evidence is the dataset itself
    weight: float = 1.0  # 0 excludes it
    exclusion_reason: str = ""  # why its default weight is 0

    def to_source_map(self) -> SourceMap:
        """Return the record of this source that the anchored map stores."""
        return SourceMap(self.name, self.kind.name, self.weight)


class LinkingContext(NamedTuple):
    """The inputs of linking, with the results of the kinds that ran earlier."""

    contigs: ContigSet
    settings: AnchorSettings
    imported_positions: Mapping[str, NamedPositions]  # by dataset id, newest first
    inferred_positions: tuple[NamedPositions, ...]
    genetic_links: EvidenceLinks
    job: Job


class LinkingResult(NamedTuple):
    links: Sequence[EvidenceLinks]
    notes: Sequence[str]  # for the map's provenance, one sentence each
    inferred_positions: Sequence[NamedPositions] = ()  # of markers, for the later kinds


class EvidenceKind(ABC):
    """Finds its sources in a project, and converts them to `EvidenceLinks`.

    Its module is imported whenever an anchored map is opened, so it imports algorithms lazily.
    """

    name: ClassVar[str]  # shown in tables, and stored as `SourceMap.kind`
    group_noun: ClassVar[str] = "group"  # precedes a group name that is a bare number
    agp_linkage: ClassVar[str] = "map"  # AGP's linkage evidence for the gaps that it spans

    @abstractmethod
    def find_map_source(
        self, map: Map, datasets: Sequence[Dataset], contigs: ContigSet
    ) -> EvidenceSource | None:
        """Return `map` as a source, or None if it is not evidence of this kind for `contigs`."""

    def find_dataset_source(self, dataset: Dataset, contigs: ContigSet) -> EvidenceSource | None:
        """Return the source in a dataset that needs no build, or None."""
        return None

    def validate_source(
        self, source: EvidenceSource, contigs: ContigSet, settings: AnchorSettings
    ) -> None:
        """Raise WorkbenchError if `settings` lack something that `source` needs. Must be fast."""
        return

    @abstractmethod
    def link_sources(
        self, sources: Sequence[EvidenceSource], context: LinkingContext
    ) -> LinkingResult:
        """Link the contigs to `sources`, which are of this kind and may be none."""

    def create_map_source(self, map: Map, datasets: Sequence[Dataset]) -> EvidenceSource:
        summary = load_method(map.method).format_summary(map)
        return EvidenceSource(map.name, self, summary, tuple(datasets), map)
