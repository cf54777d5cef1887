"""The doubts of an assembly: weak joins, branches, tandem arrays, merges and uncertain variants."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.arrays import split_at_gaps
from workbench.core.formatting import format_count
from workbench.maps.doubts import (
    BRANCH,
    POSSIBLE_JOIN,
    WEAK_JOIN,
    Doubt,
    DoubtType,
    create_merge_doubt,
    create_split_doubt,
)
from workbench.maps.model import UNPLACED, ConstraintType, Map
from workbench.methods.optical.aligner.results import LEFT, SIDES
from workbench.methods.optical.assembly.join_support import compute_join_confidence
from workbench.methods.optical.assembly.overlaps import ContigOverlaps, derive_consensus_noise
from workbench.methods.optical.assembly.pileup import MIN_INFORMATIVE_SITES
from workbench.methods.optical.curation.curated_assembly import CuratedAssembly, GroupConsensus
from workbench.methods.optical.regions.tandem_arrays import find_tandem_arrays
from workbench.methods.optical.review.assembly.join_fits import convert_to_join
from workbench.methods.optical.review.variants.doubts import find_variant_doubts

MIN_CONFIDENCE = 0.99  # a join below this probability is listed
SHOWN_END_MOLECULES = 12  # at each end of a possible merge

TANDEM_ARRAY = DoubtType("tandem_array", "tandem array")


def find_doubts(assembly: CuratedAssembly, map: Map, job: Job) -> list[Doubt]:
    doubts: list[Doubt] = []
    for group, consensus in zip(map.groups, assembly.get_all_consensus(map, job), strict=True):
        job.raise_if_cancelled()
        for finder in (_find_weak_joins, _find_branches, _find_unspanned_arrays):
            doubts += finder(map, group, consensus)
    doubts += _find_possible_joins(assembly, map, job)
    if assembly.reference is not None:
        doubts += find_variant_doubts(assembly.get_variants(map, job).variants, map)
    return doubts


def _make_split_doubt(
    map: Map,
    group: int,
    consensus: GroupConsensus,
    interval: int,
    kind: DoubtType,
    why: str,
    rows: IntArray,
) -> Iterator[Doubt]:
    """Yield the doubt, unless all of the group's rows lie on one side of `interval`."""
    contig = consensus.contig
    position = float(contig.positions[interval] + contig.sizes[interval] / 2)
    why = f"At {position / 1e6:,.2f} Mb of {map.groups[group].name}, {why}"
    probability = 1 - float(compute_join_confidence(contig.joins[interval]))
    if doubt := create_split_doubt(map, group, position, kind, why, probability):
        yield replace(doubt, rows=rows) if len(rows) else doubt


def _find_weak_joins(map: Map, group: int, consensus: GroupConsensus) -> Iterator[Doubt]:
    joins = consensus.contig.joins
    weak = np.flatnonzero(compute_join_confidence(joins) < MIN_CONFIDENCE)
    for run in (weak[cluster] for cluster in split_at_gaps(weak, MIN_INFORMATIVE_SITES)):
        weakest = run[joins[run] == joins[run].min()]
        interval, support = int(weakest[len(weakest) // 2]), consensus.join_support
        spanning = support.find_bridging(interval)
        stopping = max(side[interval] for side in support.stop_counts)
        why = f"the join rests on {format_count(len(spanning), 'molecule')}"
        why += (
            f", and matching ends there for {format_count(stopping, 'molecule')}."
            if stopping
            else "."
        )
        yield from _make_split_doubt(
            map, group, consensus, interval, WEAK_JOIN, why, consensus.rows[spanning]
        )


def _find_branches(map: Map, group: int, consensus: GroupConsensus) -> Iterator[Doubt]:
    support, contig = consensus.join_support, consensus.contig
    for side in SIDES:
        for site in support.find_forks(side).tolist():
            interval = int(contig.advance_sites(np.array([site]), -(side == LEFT))[0])
            if compute_join_confidence(contig.joins[interval]) >= MIN_CONFIDENCE:
                stopped = consensus.rows[support.find_stopped(site, side)]
                destination = _describe_destination(map, stopped)
                why = (
                    f"{len(stopped):,} molecules lead elsewhere{destination}, and "
                    f"{support.bridge_counts[interval]:,.0f} go on. "
                    "That is a repeat or a second allele."
                )
                yield from _make_split_doubt(map, group, consensus, interval, BRANCH, why, stopped)


def _find_unspanned_arrays(map: Map, group: int, consensus: GroupConsensus) -> Iterator[Doubt]:
    alignments, contig = consensus.pileup.alignments, consensus.contig
    for _, start, end in zip(*find_tandem_arrays(contig), strict=True):
        sites = np.searchsorted(contig.positions, [start, end]) + np.array(
            [1 - MIN_INFORMATIVE_SITES, MIN_INFORMATIVE_SITES - 1]
        )
        before, after = contig.positions[sites.clip(0, len(contig.positions) - 1)]
        if not ((alignments.target_start <= before) & (alignments.target_end >= after)).any():
            why = (
                f"At {start / 1e6:,.2f} Mb of {map.groups[group].name}, no molecule spans a tandem "
                f"array. Its length of {(end - start) / 1000:,.0f} kb is a guess."
            )
            if doubt := create_split_doubt(map, group, (start + end) / 2, TANDEM_ARRAY, why, 0.5):
                yield doubt


def _describe_destination(map: Map, rows: IntArray) -> str:
    placements = map.placements
    other_rows = np.flatnonzero(
        np.isin(placements.item, placements.item[rows]) & (placements.group != UNPLACED)
    )
    other_rows = np.setdiff1d(other_rows, rows)
    if len(other_rows) < 2:
        return ""
    group = int(np.bincount(placements.group[other_rows]).argmax())
    middle = np.median(placements.middle[other_rows[placements.group[other_rows] == group]])
    return f" (to {map.groups[group].name} near {middle / 1e6:,.1f} Mb)"


def _find_possible_joins(assembly: CuratedAssembly, map: Map, job: Job) -> Iterator[Doubt]:
    if len(map.groups) < 2:
        return
    contigs, keys = assembly.get_contigs(map, job), list(map.groups)
    overlaps = ContigOverlaps(
        contigs, derive_consensus_noise(assembly.noise), job, include_weak=True
    )
    breaks = [
        constraint
        for constraint in map.constraints.values()
        if constraint.type is ConstraintType.BREAK
    ]
    separated = {
        frozenset(
            map.placements.group[map.rows_named(constraint.first + constraint.second)].tolist()
        )
        for constraint in breaks
    }
    listed = set()
    for dovetail in overlaps.find_dovetails():
        groups = [keys[contig] for contig, _ in dovetail.ends]
        if (
            len(set(groups)) < 2
            or frozenset(groups) in separated
            or frozenset(dovetail.ends) in listed
        ):
            continue
        listed.add(frozenset(dovetail.ends))
        join = convert_to_join(map, keys, contigs, dovetail)
        sides = [
            map.rows(group)[:: 1 if side == LEFT else -1][:SHOWN_END_MOLECULES]
            for group, (_, side) in sorted(zip(groups, dovetail.ends, strict=True))
        ]
        first, second = (map.groups[group].name for group in join[:2])
        why = (
            f"The ends of {first} and {second} match with a score of {dovetail.score:.0f}, but "
            "molecules did not confirm the join. The ends may lie in a repeat."
        )
        probability = float(expit(dovetail.score - overlaps.null_score)) / 2
        yield create_merge_doubt(map, join, sides, POSSIBLE_JOIN, why, probability)
