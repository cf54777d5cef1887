"""The groups and placements that follow from the result of an assembly."""

import numpy as np

from workbench.core.array_types import FloatArray
from workbench.maps.model import Group, Placements
from workbench.methods.optical.alignment.placements import to_placements
from workbench.methods.optical.assembly.contigs import ConsensusContigs
from workbench.methods.optical.assembly.join_support import compute_join_confidence
from workbench.methods.optical.assembly.result import OpticalAssemblyResult
from workbench.methods.optical.datasets import SiteMaps

TWO_PLACES, IN_PIECES = "two places", "in pieces"


def compute_row_join_scores(contig: ConsensusContigs, middles: FloatArray) -> FloatArray:
    """Return the score of the join to the left of each row of one contig.

    It is the minimum over the intervals between the row's middle and the previous row's, and
    infinite if there is none.
    """
    scores = np.full(len(middles) + 1, np.inf)
    np.minimum.at(
        scores, np.searchsorted(middles, contig.positions + contig.sizes / 2), contig.joins
    )
    scores[0] = np.nan
    return scores[:-1]


def build_groups(contigs: ConsensusContigs) -> dict[int, Group]:
    shapes = enumerate(zip(contigs.lengths.tolist(), contigs.circular.tolist(), strict=True))
    return {
        key: Group(f"ctg{key + 1}", length if circular else None, circular)
        for key, (length, circular) in shapes
    }


def build_placements(result: OpticalAssemblyResult, molecules: SiteMaps) -> Placements:
    alignments = result.alignments
    excluded, split = np.isin(alignments.query, result.ambiguous), np.bincount(alignments.query) > 1
    flaws = np.select([excluded, split[alignments.query]], [TWO_PLACES, IN_PIECES], "")
    placements = to_placements(alignments, ~excluded, molecules, {"flaw": (flaws, "")})
    order = np.lexsort((placements.middle, placements.group))
    bounds = np.searchsorted(placements.group[order], np.arange(len(result.contigs) + 1))
    for contig in range(len(result.contigs)):
        rows = order[bounds[contig] : bounds[contig + 1]]
        scores = compute_row_join_scores(
            result.contigs.select_maps([contig]), placements.middle[rows]
        )
        placements.confidence[rows] = compute_join_confidence(scores)
    return placements
