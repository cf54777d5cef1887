"""Score the join of two groups by aligning their consensus maps."""

import numpy as np
from scipy.special import expit

from workbench.compute.jobs import Job
from workbench.core.errors import EditError
from workbench.maps.analyzer import JoinFit
from workbench.maps.edits import Join
from workbench.maps.model import Map
from workbench.methods.optical.aligner.aligner import Aligner, estimate_null_score
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.assembly.contigs import ConsensusContigs, concatenate_contigs
from workbench.methods.optical.assembly.overlaps import (
    ContigOverlaps,
    Dovetail,
    derive_consensus_noise,
)
from workbench.methods.optical.curation.curated_assembly import CuratedAssembly

# Mean intervals by which a join may differ from the alignment that scores it.
JOIN_TOLERANCE_INTERVALS = 3
NO_MATCHES = np.empty(0)


def convert_to_join(
    map: Map, keys: list[int], contigs: ConsensusContigs, dovetail: Dovetail
) -> Join:
    """Return the join that keeps the lower group id. `keys` are the group ids of `contigs`."""
    (first, first_side), (second, second_side) = dovetail.ends
    positions = [
        contigs.get_sites(contig)[site]
        for contig, site in zip((first, second), dovetail.sites, strict=True)
    ]
    ends = sorted(zip((keys[first], keys[second]), positions, strict=True))
    return _build_join(map, *ends[0], *ends[1], first_side == second_side)


def _build_join(
    map: Map, keep: int, keep_bp: float, other: int, other_bp: float, flip: bool
) -> Join:
    return Join(
        keep,
        other,
        float(keep_bp - (sum(map.get_extent(other)) - other_bp if flip else other_bp)),
        flip,
    )


def _swap_join_groups(map: Map, join: Join) -> Join:
    position = join.offset + (sum(map.get_extent(join.other)) if join.flip else 0)
    return _build_join(map, join.other, 0.0, join.keep, position, join.flip)


def find_best_join(assembly: CuratedAssembly, map: Map, keep: int, other: int) -> JoinFit:
    contigs = concatenate_contigs(
        *(assembly.get_consensus(map, key).contig for key in (keep, other))
    )
    overlaps = ContigOverlaps(
        contigs, derive_consensus_noise(assembly.noise), Job(), include_weak=True
    )
    for dovetail in overlaps.find_dovetails():
        if dovetail.ends[0][0] != dovetail.ends[1][0]:
            join = convert_to_join(map, [keep, other], contigs, dovetail)
            return score_join(
                assembly, map, join if join.keep == keep else _swap_join_groups(map, join)
            )
    raise EditError("The ends of these two contigs do not overlap.")


def score_join(assembly: CuratedAssembly, map: Map, join: Join) -> JoinFit:
    """Return the fit of `join`. Without an overlap there is no evidence, and the score is 0."""
    kept, moved = (assembly.get_consensus(map, key).contig for key in join[:2])
    strand = -1 if join.flip else 1
    shift = join.offset + (sum(map.get_extent(join.other)) if join.flip else 0)
    joined_positions = shift + strand * moved.positions
    inside = np.flatnonzero(
        (joined_positions > kept.positions[0]) & (joined_positions < kept.positions[-1])
    )
    null_score = estimate_null_score(len(assembly.result.contigs.positions))
    unsupported = JoinFit(join, 0.0, float(expit(-null_score)), NO_MATCHES, NO_MATCHES)
    if not len(inside):
        return unsupported
    sampled = inside[np.linspace(0, len(inside) - 1, 5).astype(int)]
    zeros = np.zeros(len(sampled), np.int32)
    anchors = AlignmentAnchors(
        zeros, zeros, zeros + strand, moved.positions[sampled], joined_positions[sampled]
    )
    alignments = Aligner(kept, derive_consensus_noise(assembly.noise)).align_at_anchors(
        moved, anchors, Job(1)
    )
    if not len(alignments):
        return unsupported
    alignments = alignments.select_rows([0])
    on_moved, on_kept = alignments.compute_pair_positions(moved, kept)
    on_moved, score = shift + strand * on_moved, float(alignments.score[0])
    if (
        np.abs(on_moved - on_kept).min()
        > JOIN_TOLERANCE_INTERVALS * assembly.noise.spacing_kb * 1000
    ):
        return unsupported
    return JoinFit(join, score, float(expit(score - null_score)), on_kept, on_moved)
