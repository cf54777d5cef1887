"""Linking of contigs to a genetic map by the contig positions of its markers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, IntArray, TextArray
from workbench.maps.model import UNPLACED
from workbench.methods.anchoring.evidence.contig_sets import ContigSet
from workbench.methods.anchoring.evidence.interface import EvidenceSource
from workbench.methods.anchoring.evidence.positions import NamedPositions, look_up_positions
from workbench.methods.anchoring.evidence.source_groups import to_source_groups
from workbench.methods.anchoring.model.links import (
    EvidenceLinks,
    MarkerHits,
)
from workbench.methods.anchoring.model.statistics import (
    encode_key_tuples,
    find_group_argmax,
    is_chance_agreement,
)
from workbench.methods.markers.datasets import (
    MarkerPositions,
    find_name_indices,
    parse_positions_from_names,
)
from workbench.methods.markers.grouping.fragments import split_into_fragments

SAME_LOCUS_BP = 5000  # closer hits of one marker count as one
MIN_DUPLICATED_FRACTION = 0.8  # of a haplotig's markers that also hit the longer contig
MIN_NEIGHBOUR_PAIRS = 50  # needed to call a map's markers scattered


class MarkerLinkStatistics(NamedTuple):
    marker_count: int
    located_count: int
    repeated_count: int  # markers with several positions
    removed_join_count: int  # joins that the map took from a sequence
    grouped_by_sequence: bool
    haplotig_names: list[str]
    is_scattered: bool  # the markers are unrelated to the contigs, and none is used


def link_genetic_map(
    source: EvidenceSource, contigs: ContigSet, position_tables: Sequence[NamedPositions]
) -> tuple[EvidenceLinks, MarkerLinkStatistics]:
    """Return the marker hits of `source`. Markers with several positions are omitted."""
    assert source.map is not None
    dataset = source.datasets[-1]
    has_positions = isinstance(dataset, MarkerPositions) and len(dataset.bp) > 0
    # Joins that a map took from a sequence are no evidence for a sequence.
    map = split_into_fragments(source.map) if has_positions else source.map
    rows = map.best_rows[map.placements.group[map.best_rows] != UNPLACED]
    names = map.items[map.placements.item[rows]]
    sites, marker = look_up_positions(position_tables, names)
    if not len(sites):
        sites, marker = look_up_positions([_parse_positions_from_names(names, contigs)], names)
    haplotigs = _find_haplotigs(
        sites.item, marker, map.placements.group[rows[marker]], contigs.lengths
    )
    sites, marker = sites.select_rows(~haplotigs[sites.item]), marker[~haplotigs[sites.item]]
    _, first, entry = np.unique(marker, return_index=True, return_inverse=True)
    elsewhere = (sites.item != sites.item[first][entry]) | (
        np.abs(sites.bp - sites.bp[first][entry]) > SAME_LOCUS_BP
    )
    repeated = np.bincount(entry, elsewhere, len(first)) > 0
    sites, rows = sites.select_rows(first[~repeated]), rows[marker[first[~repeated]]]
    groups, group_index = to_source_groups(map, 1.0)
    group, cm = group_index[map.placements.group[rows]], map.placements.middle[rows]
    markers = MarkerHits.from_columns(sites.item, sites.bp, sites.name, group, cm)
    statistics = MarkerLinkStatistics(
        marker_count=len(names),
        located_count=len(markers),
        repeated_count=int(repeated.sum()),
        removed_join_count=len(map.groups) - len(source.map.groups),
        grouped_by_sequence=has_positions
        and source.map.provenance.recipe == "map"
        and source.map.threshold is None,
        haplotig_names=contigs.names[haplotigs].tolist(),
        is_scattered=_are_scattered(markers),
    )
    if statistics.is_scattered:
        markers = markers.select_rows(slice(0))
    return EvidenceLinks(contigs.lengths, (source.to_source_map(),), groups, markers), statistics


def _find_haplotigs(
    item: IntArray, marker: IntArray, group: IntArray, lengths: IntArray
) -> BoolArray:
    """Return a mask of the contigs whose markers nearly all hit one longer contig too.

    Paralogues are excluded: their markers are of another linkage group than the longer contig's, or
    of two.
    """
    entry, contig_count = np.unique(marker, return_inverse=True)[1], len(lengths)
    longest = item[find_group_argmax(entry, lengths[item] - item / contig_count)][entry]
    pair, first = encode_key_tuples(item, longest, group)
    shared, hit_counts = np.bincount(pair), np.bincount(item, minlength=contig_count)
    contig, primary, is_unique = item[first], longest[first], np.bincount(entry)[entry] == 1
    primary_group, _ = encode_key_tuples(longest, group)
    agreeing = np.bincount(primary_group, is_unique)[primary_group[first]]
    same_group = 2 * agreeing >= np.bincount(item, is_unique, contig_count)[primary]
    is_haplotig = (
        (contig != primary)
        & same_group
        & (shared >= np.maximum(MIN_DUPLICATED_FRACTION * hit_counts[contig], 2))
    )
    return np.bincount(contig[is_haplotig], minlength=contig_count) > 0


def _are_scattered(markers: MarkerHits) -> bool:
    markers = markers.select_rows(np.lexsort((markers.bp, markers.item)))
    neighbours = np.diff(markers.item) == 0
    if neighbours.sum() < MIN_NEIGHBOUR_PAIRS:
        return False
    expected = np.sum((np.bincount(markers.group) / len(markers)) ** 2)
    return is_chance_agreement(np.mean(np.diff(markers.group)[neighbours] == 0), expected)


def _parse_positions_from_names(names: TextArray, contigs: ContigSet) -> NamedPositions:
    """Return positions from marker names of the form contig_position, as sequencing gives."""
    contig, bp = parse_positions_from_names(names)
    item = find_name_indices(contig, contigs.names)
    sites = NamedPositions(names, item, bp - 1, np.zeros(len(bp), np.int8))
    return sites.select_rows((item >= 0) & (bp >= 1) & (bp <= contigs.lengths[item]))
