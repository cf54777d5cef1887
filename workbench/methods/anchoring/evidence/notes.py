"""Build notes that several kinds of evidence share."""

from collections.abc import Iterable

import numpy as np

from workbench.methods.anchoring.evidence.interface import EvidenceSource
from workbench.methods.anchoring.evidence.positions import UnusedPositions
from workbench.methods.anchoring.model.links import EvidenceLinks

MIN_MATCHED_FRACTION = 0.1  # of the bases; below it, the note suggests a cause


def describe_matches(links: EvidenceLinks, advice: str) -> str:
    """Describe how much of the contigs one physical map matches; add `advice` if that is little."""
    (source,), matched = links.sources, np.unique(links.matches.item)
    fraction = links.lengths[matched].sum() / links.lengths.sum()
    note = f"{source.name}: {len(matched):,} contigs match it, with {fraction:.1%} of the bases."
    return f"{note} {advice}" if fraction < MIN_MATCHED_FRACTION else note


def describe_unused_positions(dataset_name: str, unused: UnusedPositions | None) -> list[str]:
    if unused is None:
        return []
    return [
        f"{unused.unused_count:,} of the {unused.total_count:,} places in {dataset_name} are not "
        f"in the contigs, such as {unused.example_bp:,.0f} in {unused.example_contig}."
    ]


def describe_unused_sources(sources: Iterable[EvidenceSource]) -> list[str]:
    return [
        f"{source.name} was not used: {source.exclusion_reason}."
        for source in sources
        if source.exclusion_reason and not source.weight
    ]
