"""Linking of the contigs to all selected sources."""

from collections.abc import Sequence
from functools import reduce

from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.methods.anchoring.evidence.contig_sets import ContigSet
from workbench.methods.anchoring.evidence.interface import (
    EvidenceSource,
    LinkingContext,
    LinkingResult,
)
from workbench.methods.anchoring.evidence.notes import describe_unused_positions
from workbench.methods.anchoring.evidence.positions import PositionDataset, extract_positions
from workbench.methods.anchoring.evidence.registry import EVIDENCE_KINDS
from workbench.methods.anchoring.model.links import GENETIC, EvidenceLinks
from workbench.methods.anchoring.settings import AnchorSettings


def link_all_sources(
    contigs: ContigSet,
    sources: Sequence[EvidenceSource],
    position_datasets: Sequence[PositionDataset],
    settings: AnchorSettings,
    job: Job,
) -> tuple[EvidenceLinks, list[str]]:
    """Return the merged links of `sources`, genetic maps first, and the notes of each kind."""
    positions, notes = {}, []
    for dataset in position_datasets:
        positions[dataset.id], unused = extract_positions(dataset, contigs)
        notes += describe_unused_positions(dataset.name, unused)
    context = LinkingContext(contigs, settings, positions, (), EvidenceLinks(contigs.lengths), job)
    results = _link_each_kind(sources, context)
    ordered = [results.pop(GENETIC), *results.values()]
    links = reduce(EvidenceLinks.merge_links, (part for result in ordered for part in result.links))
    notes += [note for result in ordered for note in result.notes]
    if not len(links.markers) and not len(links.matches):
        raise WorkbenchError(" ".join(["Nothing links the contigs to the maps.", *notes]))
    return links, notes


def _link_each_kind(
    sources: Sequence[EvidenceSource], context: LinkingContext
) -> dict[str, LinkingResult]:
    results = {}
    for name, kind in EVIDENCE_KINDS.items():
        result = kind.link_sources([source for source in sources if source.kind is kind], context)
        context = context._replace(
            inferred_positions=(*context.inferred_positions, *result.inferred_positions),
            genetic_links=result.links[0] if name == GENETIC else context.genetic_links,
        )
        results[name] = result
    return results
