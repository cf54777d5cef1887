"""Joining of linkage groups whose ends one contig connects."""

from typing import NamedTuple

from workbench.methods.anchoring.model.links import EvidenceLinks, PlacedMarkers
from workbench.methods.anchoring.scaffolding.segmentation import RunTransitions

# A marker within the sum of these of a group's last marker is at the group's end.
GROUP_END_CM = 0.5
GROUP_END_SD = 4.0


class GroupBridge(NamedTuple):
    """Two marker hits at the ends of two linkage groups that one contig connects."""

    first_hit: int
    second_hit: int


def join_bridged_groups(
    links: EvidenceLinks, placed: PlacedMarkers, transitions: RunTransitions
) -> tuple[EvidenceLinks, list[GroupBridge]]:
    """Merge two chromosomes wherever a transition connects an end of each."""
    markers, bridges = links.markers, []
    chromosome, locus = markers.chromosome.copy(), markers.locus.copy()

    def get_chromosome_end(hit: int) -> int:
        loci = locus[chromosome == chromosome[hit]]
        tolerance = GROUP_END_CM + GROUP_END_SD * links.errors[markers.group[hit]]
        low, high = locus[hit] - loci.min(), loci.max() - locus[hit]
        return 0 if min(low, high) > tolerance else -1 if low < high else 1

    for pair in zip(
        placed.hit_index[transitions.left], placed.hit_index[transitions.right], strict=True
    ):
        kept, added = sorted(pair, key=lambda hit: chromosome[hit])
        if (
            chromosome[kept] != chromosome[added]
            and (side := get_chromosome_end(kept))
            and get_chromosome_end(added)
        ):
            moved = chromosome == chromosome[added]
            oriented = locus[moved] * -get_chromosome_end(added)
            edge = side * (side * locus[chromosome == chromosome[kept]]).max()
            locus[moved], chromosome[moved] = (
                edge + side * (oriented - oriented.min()),
                chromosome[kept],
            )
            bridges.append(GroupBridge(int(kept), int(added)))
    return links.replace(markers=markers.replace(chromosome=chromosome, locus=locus)), bridges
