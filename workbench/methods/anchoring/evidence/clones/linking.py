"""Linking of contigs to a clone map, by clone end positions and in-silico fingerprints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.datasets import Dataset, to_text_array
from workbench.maps.model import UNPLACED, Map
from workbench.methods.anchoring.evidence.contig_sets import ContigSet, estimate_bp_per_unit
from workbench.methods.anchoring.evidence.interface import EvidenceSource, LinkingContext
from workbench.methods.anchoring.evidence.matches import (
    NO_DIVERGENCE,
    ContigMatch,
    build_match_links,
)
from workbench.methods.anchoring.evidence.positions import NamedPositions
from workbench.methods.anchoring.evidence.source_groups import to_source_groups
from workbench.methods.anchoring.model.links import (
    CONFIDENT_LOG_ODDS,
    MARKER_LOG_ODDS,
    EvidenceLinks,
    SourceGroups,
)
from workbench.methods.anchoring.model.record_table import RecordTable
from workbench.methods.anchoring.model.statistics import (
    compute_running_median,
    encode_key_tuples,
    iter_groups,
)
from workbench.methods.anchoring.scaffolding.segmentation import (
    CONTIG_BREAK_COST,
    OUTLIER,
    RunPoints,
    find_runs,
)
from workbench.methods.clones.datasets import CloneAnnotations
from workbench.methods.clones.layout.scale import compute_mean_clone_length
from workbench.methods.clones.library.end_positions import END_SUFFIX
from workbench.methods.markers.datasets import find_name_indices

POSITION_SD_CLONES = 0.12  # of a position on a clone map, in clone lengths
TOLERANCE_CLONES = 1.2  # clone lengths by which two hits of one locus may disagree
MAP_END_CLONES = 1.5  # clone lengths from a clone contig's end within which a match reaches it
MAX_PAIR_DISTANCE_CLONES = 2.5  # clone lengths; ends further apart are not a pair
MAX_SCALE_RATIO = 1.4  # the greatest local error of a clone map's scale
DIVERGENCE_LOG_ODDS = 0.5  # low, since a clone map alone is weak evidence against a contig
MIN_EXPECTED_HITS = 10  # in a contig end, for their absence to be significant
MIN_SCALE_SAMPLES = 10  # distance ratios needed to measure the scale


@dataclass(frozen=True, eq=False)
class CloneHits(RecordTable):
    """Each row says that contig position `bp + shift` lies at `map_position` of a clone contig."""

    item: IntArray
    bp: FloatArray
    shift: FloatArray
    group: IntArray  # a key of the clone map
    map_position: FloatArray  # in the clone map's unit
    error: FloatArray  # in clone lengths
    log_odds: FloatArray


def link_clone_map(
    source: EvidenceSource, context: LinkingContext
) -> tuple[EvidenceLinks, NamedPositions]:
    """Return the links, and the contig positions of the markers that hit the clones."""
    map, contigs = source.map, context.contigs
    assert map is not None
    scale, clone_length = estimate_bp_per_unit(map), compute_mean_clone_length(map) or 1.0
    clone_hits = [
        _locate_clone_ends(
            map,
            NamedPositions.concatenate(
                [NamedPositions.create_empty(), *context.imported_positions.values()]
            ),
            contigs.lengths,
            scale * clone_length,
        )
    ]
    if contigs.sequences and map.method == "clones":
        from workbench.methods.anchoring.evidence.clones.fingerprints import locate_fingerprints

        item, bp, group, position = locate_fingerprints(
            source, contigs.sequences, context.settings, context.job
        )
        ones = np.ones(len(item))
        clone_hits.append(
            CloneHits(
                item,
                bp,
                0 * ones,
                group,
                position,
                POSITION_SD_CLONES * ones,
                MARKER_LOG_ODDS / 2 * ones,
            )
        )
    all_hits = CloneHits.concatenate(clone_hits)
    scale = _estimate_scale(all_hits, clone_length) or scale
    groups, group_index = to_source_groups(map, scale)
    all_hits = all_hits.replace(
        group=group_index[all_hits.group], map_position=all_hits.map_position * scale
    )
    matches = _build_matches(all_hits, groups, contigs.lengths, scale * clone_length)
    links = build_match_links(
        contigs.lengths,
        replace(source.to_source_map(), error=POSITION_SD_CLONES * scale * clone_length),
        groups,
        matches,
    )
    names, group, position = _list_marker_positions(map, source.datasets)
    return links, _transfer_markers(
        links, names, group_index[group], position * scale, TOLERANCE_CLONES * scale * clone_length
    )


def _locate_clone_ends(
    map: Map, sites: NamedPositions, lengths: IntArray, clone_bp: float
) -> CloneHits:
    """Return hits from clone end positions. An end read points into its clone.

    Without strands, paired ends point at each other, and a single end points off the nearer end of
    its contig.
    """
    clone = find_name_indices(sites.name, map.items)
    stems = to_text_array([END_SUFFIX.sub("", name) for name in sites.name[clone < 0].tolist()])
    clone[clone < 0] = find_name_indices(stems, map.items)
    rows, placements = map.best_rows[clone], map.placements
    used = np.flatnonzero((clone >= 0) & (placements.group[rows] != UNPLACED))
    used = used[np.lexsort((sites.bp[used], sites.item[used], clone[used]))]
    sites, rows = sites.select_rows(used), rows[used]
    distance, strand = np.diff(sites.bp), sites.strand
    is_pair = (np.diff(rows) == 0) & (np.diff(sites.item) == 0)
    first = np.flatnonzero(
        is_pair & (distance > clone_bp / 10) & (distance < MAX_PAIR_DISTANCE_CLONES * clone_bp)
    )
    if 4 * len(first) > len(rows):
        clone_bp = float(np.median(distance[first]))
        outward = (lengths[sites.item] - sites.bp < clone_bp) * 1 - (sites.bp < clone_bp)
        strand = np.where(strand == 0, outward, strand)
    shift = strand * clone_bp / 2
    shift[first], shift[first + 1] = distance[first] / 2, -distance[first] / 2
    error = np.where(shift == 0, 0.5, POSITION_SD_CLONES * 1.5)
    log_odds = np.full(len(rows), MARKER_LOG_ODDS * 0.75)
    return CloneHits(
        sites.item,
        sites.bp,
        shift,
        placements.group[rows],
        placements.middle[rows],
        error,
        log_odds,
    )


def _estimate_scale(clone_hits: CloneHits, clone_length: float) -> float | None:
    """Return bp per map unit, from contigs that follow a clone contig for over a clone's length."""
    ratios = []
    for _, rows in iter_groups(encode_key_tuples(clone_hits.item, clone_hits.group)[0]):
        x = clone_hits.bp[rows] + clone_hits.shift[rows]
        order, half = np.argsort(x), len(rows) // 2
        steps = [
            np.abs(axis[order][half:][:half] - axis[order][:half])
            for axis in (x, clone_hits.map_position[rows])
        ]
        ratios.append((steps[0] / steps[1].clip(1e-9))[(steps[1] > clone_length) & (steps[0] > 0)])
    all_ratios = np.concatenate([[], *ratios])
    return float(np.median(all_ratios)) if len(all_ratios) >= MIN_SCALE_SAMPLES else None


def _build_matches(
    clone_hits: CloneHits, groups: SourceGroups, lengths: IntArray, clone_bp: float
) -> list[ContigMatch]:
    clone_hits = clone_hits.select_rows(np.lexsort((clone_hits.bp, clone_hits.item)))
    points = RunPoints(
        clone_hits.item,
        clone_hits.bp,
        clone_hits.group,
        clone_hits.map_position,
        clone_hits.log_odds,
        np.zeros(len(clone_hits.item)),
    )
    runs = find_runs(points, TOLERANCE_CLONES * clone_bp, MAX_SCALE_RATIO, CONTIG_BREAK_COST)
    matches = [
        _fit_match(clone_hits.select_rows(rows), clone_bp)
        for run, rows in iter_groups(runs)
        if run != OUTLIER
    ]
    hit_spacing = sum(np.ptp(match.bp) for match in matches) / max(
        len(clone_hits) - len(matches), 1
    )
    min_unmatched_bp = max(MAP_END_CLONES * clone_bp, MIN_EXPECTED_HITS * hit_spacing)

    def score_divergence(index: int, side: int) -> float:
        """Score an end past which the clone contig continues without matching the contig."""
        match, end = matches[index], -1 if side > 0 else 0
        high = side * match.strand > 0
        map_remaining = (
            groups.high[match.group] - match.map_position[end]
            if high
            else match.map_position[end] - groups.low[match.group]
        )
        if 0 <= index + side < len(matches) and matches[index + side].item == match.item:
            return (
                DIVERGENCE_LOG_ODDS if map_remaining > MAP_END_CLONES * clone_bp else NO_DIVERGENCE
            )
        tail = lengths[match.item] - match.bp[end] if side > 0 else match.bp[end]
        confident = (
            match.log_odds >= MIN_EXPECTED_HITS and match.strand_log_odds >= CONFIDENT_LOG_ODDS
        )
        return (
            DIVERGENCE_LOG_ODDS
            if confident and min(tail, map_remaining) > min_unmatched_bp
            else NO_DIVERGENCE
        )

    return [
        match._replace(
            left_divergence=score_divergence(n, -1), right_divergence=score_divergence(n, 1)
        )
        for n, match in enumerate(matches)
    ]


def _fit_match(clone_hits: CloneHits, clone_bp: float) -> ContigMatch:
    """Fit one match. Neighbouring hits share clones and bands, so each has half weight."""
    x, weights = clone_hits.bp + clone_hits.shift, 0.5 / (clone_hits.error * clone_bp) ** 2
    centred = [axis - np.average(axis, weights=weights) for axis in (x, clone_hits.map_position)]
    strand_log_odds = 2 * float(weights @ (centred[0] * centred[1]))
    strand = -1 if strand_log_odds < 0 else 1
    offsets = clone_hits.map_position - strand * x
    padded = np.pad(offsets, 3, "reflect" if len(x) > 1 else "edge")
    smoothed = np.convolve(compute_running_median(padded, 1), np.ones(7) / 7, "valid")
    bp, first = np.unique(clone_hits.bp, return_index=True)
    position = strand * bp + smoothed[first]
    return ContigMatch(
        int(clone_hits.item[0]),
        int(clone_hits.group[0]),
        strand,
        abs(strand_log_odds),
        clone_hits.log_odds.sum(),
        bp,
        position,
    )


def _list_marker_positions(
    map: Map, datasets: Sequence[Dataset]
) -> tuple[TextArray, IntArray, FloatArray]:
    """Return the names, groups and positions of the markers that hit a map's clones."""
    columns: list[tuple[TextArray, IntArray, FloatArray]] = [
        (to_text_array([]), np.empty(0, np.int64), np.empty(0))
    ]
    annotated = [data for data in datasets if isinstance(data, CloneAnnotations)]
    if map.method == "clones" and any(len(data.hits.clone) for data in annotated):
        from workbench.methods.clone_assembly.pipeline import extract_contig
        from workbench.methods.clones.library.merging import index_hits, merge_datasets
        from workbench.methods.clones.review.marker_track import create_marker_track

        marker_hits = index_hits(merge_datasets(annotated))
        for key in map.groups:
            for track in create_marker_track(marker_hits, extract_contig(map, key)):
                columns.append((track.value, np.full(len(track.value), key), track.position))
    names, groups, positions = (np.concatenate(column) for column in zip(*columns, strict=True))
    return names, groups, positions


def locate_markers_on_clone_contigs(contigs: ContigSet) -> NamedPositions:
    """Return marker positions for `contigs` that are themselves the contigs of a clone map."""
    map = contigs.map
    assert map is not None
    names, group, position = _list_marker_positions(map, contigs.datasets)
    groups, group_index = to_source_groups(map, scale := estimate_bp_per_unit(map))
    item = group_index[group]
    bp = (position * scale - groups.low[item]).clip(0, contigs.lengths[item] - 1)
    return NamedPositions(names, item, bp, np.zeros(len(item), np.int8))


def _transfer_markers(
    links: EvidenceLinks,
    names: TextArray,
    group: IntArray,
    position: FloatArray,
    max_distance: float,
) -> NamedPositions:
    """Locate each marker in the contig that has the nearest anchor point."""
    if not len(links.anchors) or not len(names):
        return NamedPositions.create_empty()
    match = np.repeat(np.arange(len(links.matches)), links.matches.anchor_count)
    size = np.ptp(np.append(links.groups.low, links.groups.high)) + 4 * max_distance
    axis = links.matches.group[match] * size + links.anchors.map_position
    order, queries = np.argsort(axis), group * size + position
    anchor = order[np.searchsorted((axis[order][1:] + axis[order][:-1]) / 2, queries)]
    distance, item = queries - axis[anchor], links.matches.item[match[anchor]]
    bp = links.anchors.bp[anchor] + links.matches.strand[match[anchor]] * distance.clip(
        -max_distance / 4, max_distance / 4
    )
    sites = NamedPositions(
        names, item, bp.clip(0, links.lengths[item] - 1), np.zeros(len(bp), np.int8)
    )
    return sites.select_rows(np.abs(distance) <= max_distance)
