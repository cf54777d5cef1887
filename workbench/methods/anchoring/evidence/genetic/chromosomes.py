"""Merging of the linkage groups of all genetic maps into chromosomes with one scale each."""

import dataclasses
import re
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, NumericArray
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import get_natural_sort_key
from workbench.methods.anchoring.evidence.genetic.consensus import (
    WindowPositions,
    compute_consensus_loci,
)
from workbench.methods.anchoring.model.links import (
    CORRELATED_MARKER_BP,
    EvidenceLinks,
    SourceGroups,
    SourceMap,
)
from workbench.methods.anchoring.model.statistics import (
    compute_group_medians,
    encode_key_tuples,
    find_group_argmax,
    is_chance_agreement,
    iter_groups,
)

MARKERS_PER_WINDOW = 3  # of the sparsest map
MIN_SHARED_WINDOWS, MIN_SHARED_FRACTION = 3, 0.15  # of the smaller group, to merge two groups
PRIOR_ERROR_CM = 0.5  # regularises the error of a sparse map
PRIOR_TRIPLE_COUNT = 3  # the weight of that prior, in marker triples
MIN_ERROR_CM = 0.02  # keeps the z scores of an exact map finite
EXPECTED_EXCESS_SD = 0.564  # by which the middle of three normal values lies outside the others
MAX_TRIPLE_RANGE_CM = 15.0  # a wider triple holds a misplaced marker, not noise
MIN_COMPARED_WINDOWS = 30  # that two maps must share before they can be called unrelated


class SplitGroup(NamedTuple):
    """A linkage group that another map shows to be several chromosomes."""

    group_name: str
    source_name: str
    part_count: int
    other_source_name: str


class MergedGroups(NamedTuple):
    """Linkage groups of one map that other maps show to be one chromosome."""

    group_names: list[str]
    source_name: str


def assign_chromosomes(
    links: EvidenceLinks,
) -> tuple[EvidenceLinks, list[SplitGroup], list[MergedGroups]]:
    """Return `links` with the map errors and each marker's weight, chromosome and locus set."""
    if not len(links.markers):
        return links, [], []
    links, splits = _split_fused_groups(_estimate_map_errors(links))
    merges = []
    markers, windows = links.markers, _compute_window_positions(links)
    marker_bin, _ = encode_key_tuples(
        markers.item, markers.group, markers.bp // CORRELATED_MARKER_BP
    )
    chromosome, locus, names = np.zeros(len(markers), np.int64), markers.cm.copy(), []
    radius = np.zeros(len(markers))
    for index, groups in enumerate(_cluster_groups(links, windows)):
        indices = np.flatnonzero(np.isin(markers.group, groups))
        chromosome[indices] = index
        locus[indices], radius[indices] = compute_consensus_loci(
            groups, markers.group[indices], markers.cm[indices], windows, links.weights
        )
        names.append(_format_chromosome_name(links.groups.name[groups[0]]))
        sources = links.groups.source[groups]
        for source in np.flatnonzero(np.bincount(sources) > 1):
            group_names = links.groups.name[groups[sources == source]].tolist()
            merges.append(MergedGroups(group_names, links.sources[source].name))
    markers = markers.replace(
        weight=1 / np.bincount(marker_bin)[marker_bin],
        chromosome=chromosome,
        locus=locus,
        locus_radius=radius,
    )
    return links.replace(markers=markers, chromosomes=tuple(names)), splits, merges


def _format_chromosome_name(group: str) -> str:
    return f"chr{group}" if re.fullmatch(r"\d+\w?|[IVXYZW]+", group) else "_".join(group.split())


def _estimate_map_errors(links: EvidenceLinks) -> EvidenceLinks:
    """Estimate each map's error from how far a marker maps outside its two contig neighbours."""
    sources = list(links.sources)
    markers = links.markers.select_rows(
        np.lexsort((links.markers.bp, links.markers.item, links.markers.group))
    )
    same_contig = (markers.item[:-2] == markers.item[2:]) & (
        markers.group[:-2] == markers.group[2:]
    )
    cm = np.stack([markers.cm[:-2], markers.cm[1:-1], markers.cm[2:]])
    excess, span = np.abs(cm[1] - np.median(cm, axis=0)), markers.bp[2:] - markers.bp[:-2]
    usable = same_contig & (np.ptp(cm, axis=0) < MAX_TRIPLE_RANGE_CM)
    for index, source in enumerate(sources):
        if source.is_genetic:
            indices = np.flatnonzero(usable & (links.groups.source[markers.group[2:]] == index))
            closest_excess = excess[indices[np.argsort(span[indices])[: (len(indices) + 1) // 2]]]
            total = closest_excess.sum() / EXPECTED_EXCESS_SD + PRIOR_TRIPLE_COUNT * PRIOR_ERROR_CM
            error = max(total / (len(closest_excess) + PRIOR_TRIPLE_COUNT), MIN_ERROR_CM)
            sources[index] = dataclasses.replace(source, error=float(error))
    return links.replace(sources=tuple(sources))


def _compute_window_positions(links: EvidenceLinks) -> WindowPositions:
    markers, source = links.markers, links.groups.source[links.markers.group]
    counts = np.bincount(source)
    size = MARKERS_PER_WINDOW * links.lengths.sum() / counts[counts > 0].min()
    window = encode_key_tuples(markers.item, markers.bp // size)[0]
    entry, first = encode_key_tuples(window, markers.group)
    best = find_group_argmax(window[first] * len(counts) + source[first], np.bincount(entry))
    return WindowPositions(
        window[first][best],
        markers.group[first][best],
        compute_group_medians(entry, markers.cm)[best],
    )


def _find_homologous_groups(
    links: EvidenceLinks, windows: WindowPositions
) -> list[tuple[int, int]]:
    """Return the group pairs, in both orders, that share more windows than errors explain."""
    source = links.groups.source[windows.group]
    table = np.full((len(links.sources), windows.window.max() + 1), -1)
    table[source, windows.window] = windows.group
    pairs = []
    for first_source in np.unique(source):
        for second_source in np.setdiff1d(source, first_source):
            shared = table[[first_source, second_source]][
                :, (table[first_source] >= 0) & (table[second_source] >= 0)
            ]
            group_pairs, counts = np.unique(shared, axis=1, return_counts=True)
            _require_related(
                links.sources[first_source], links.sources[second_source], group_pairs, counts
            )
            smaller = np.bincount(shared.ravel())[group_pairs].min(axis=0, initial=len(source))
            min_counts = np.maximum(
                np.minimum(MIN_SHARED_WINDOWS, 0.6 * smaller), MIN_SHARED_FRACTION * smaller
            )
            pairs += [
                (first, second) for first, second in group_pairs[:, counts >= min_counts].T.tolist()
            ]
    return pairs


def _require_related(
    first: SourceMap, second: SourceMap, groups: IntArray, window_counts: IntArray
) -> None:
    """Raise if two maps agree only by chance. Each pair of `groups` shares `window_counts`."""

    def count_pairs(counts: NumericArray) -> float:
        return float(np.sum(counts * (counts - 1)))

    min_pairs, max_pairs = sorted(count_pairs(np.bincount(side, window_counts)) for side in groups)
    if window_counts.sum() < MIN_COMPARED_WINDOWS or min_pairs < MIN_COMPARED_WINDOWS:
        return
    if is_chance_agreement(
        count_pairs(window_counts) / min_pairs, max_pairs / count_pairs(window_counts.sum())
    ):
        raise WorkbenchError(
            f"{first.name} and {second.name} group the contigs in unrelated ways, so one is "
            "not a map of these contigs. Exclude it with the weight 0."
        )


def _is_translocated(pairs: IntArray, source: IntArray, group: int, other_source: int) -> bool:
    """Return whether two partners of `group` in `other_source` share another group of its own map.

    A reciprocal translocation does that; pieces of one chromosome never do.
    """
    partners = pairs[(pairs[:, 0] == group) & (source[pairs[:, 1]] == other_source), 1]
    reciprocal = pairs[np.isin(pairs[:, 0], partners) & (source[pairs[:, 1]] == source[group]), 1]
    return bool(np.count_nonzero(np.bincount(reciprocal) > 1) > 1)


def _split_fused_groups(links: EvidenceLinks) -> tuple[EvidenceLinks, list[SplitGroup]]:
    """Split each linkage group that maps of greater total weight show as several.

    Where maps of equal weight contradict each other in both directions, the first wins.
    """
    windows, groups, splits = _compute_window_positions(links), links.groups, []
    pairs = np.array(_find_homologous_groups(links, windows), np.int64).reshape(-1, 2)
    relabelled, added = links.markers.group.copy(), list[int]()
    for group, rows in iter_groups(pairs[:, 0]):
        partners = pairs[rows, 1]
        counts = np.bincount(groups.source[partners], minlength=len(links.sources))
        weights = np.array([source.weight for source in links.sources])
        weight_margin = (
            weights[counts > 1].sum() - links.weights[group] - weights[counts == 1].sum()
        )
        other_source = int(np.argmax(weights * (counts > 1)))
        loses_tie = other_source < groups.source[group] and _is_translocated(
            pairs, groups.source, group, other_source
        )
        if weight_margin < 0 or (weight_margin == 0 and not loses_tie):
            continue
        split_partners = partners[groups.source[partners] == other_source]
        indices, cm = np.flatnonzero(links.markers.group == group), links.markers.cm
        cm_ranges = np.array(
            [
                np.quantile(_get_shared_positions(windows, group, n), [0.1, 0.9])
                for n in split_partners
            ]
        )
        cm_ranges = cm_ranges[np.argsort(cm_ranges.sum(axis=1))]
        part = np.searchsorted((cm_ranges[:-1, 1] + cm_ranges[1:, 0]) / 2, cm[indices])
        relabelled[indices] = np.where(part, len(groups) + len(added) + part - 1, group)
        added += [group] * (len(split_partners) - 1)
        splits.append(
            SplitGroup(
                groups.name[group],
                links.get_source(group).name,
                len(split_partners),
                links.sources[other_source].name,
            )
        )
    groups = SourceGroups.concatenate([groups, groups.select_rows(np.array(added, np.int64))])
    return links.replace(groups=groups, markers=links.markers.replace(group=relabelled)), splits


def _get_shared_positions(windows: WindowPositions, group: int, other_group: int) -> FloatArray:
    both = np.isin(windows.window, windows.window[windows.group == other_group])
    return windows.cm[both & (windows.group == group)]


def _cluster_groups(links: EvidenceLinks, windows: WindowPositions) -> list[IntArray]:
    """Return the groups of each chromosome, the highest-weight one (its name) first."""
    sizes = np.bincount(links.markers.group, minlength=len(links.groups))
    label = np.arange(len(sizes))
    for first, second in _find_homologous_groups(links, windows):
        label[label == label[second]] = label[first]
    ranked = np.lexsort((-sizes, links.groups.source, -links.weights))
    ranked = ranked[sizes[ranked] > 0]
    clusters = [ranked[rows] for _, rows in iter_groups(label[ranked])]
    return sorted(clusters, key=lambda cluster: get_natural_sort_key(links.groups.name[cluster[0]]))
