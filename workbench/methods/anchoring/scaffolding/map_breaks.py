"""False joins in physical maps: points at which several contigs stop matching, and none goes on."""

from collections.abc import Iterator

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.anchoring.evidence.matches import NO_DIVERGENCE
from workbench.methods.anchoring.model.discrepancies import MapBreak
from workbench.methods.anchoring.model.links import EvidenceLinks, SourceGroups
from workbench.methods.anchoring.model.statistics import iter_groups


def split_misjoined_maps(links: EvidenceLinks) -> tuple[EvidenceLinks, tuple[MapBreak, ...]]:
    """Return `links` with each such group split, and the contigs' divergence there cleared."""
    matches, groups = links.matches, links.groups
    bp = np.stack(links.match_bounds)  # [side, match]
    position = np.stack([links.to_map_position(np.arange(len(matches)), ends) for ends in bp])
    divergence = np.stack([matches.left_divergence, matches.right_divergence])
    match_group, map_breaks = matches.group.copy(), []
    for group, side, match in _iter_shared_stops(links, position, divergence):
        map_position = float(np.median(position[side, match]))
        items, contig_bp = matches.item[match], bp[side, match].astype(np.int64)
        map_breaks.append(
            MapBreak(group, map_position, tuple(items.tolist()), tuple(contig_bp.tolist()))
        )
        divergence[side, match] = NO_DIVERGENCE
        match_group[(matches.group == group) & (position.mean(axis=0) > map_position)] = len(groups)
        groups = SourceGroups.concatenate([groups, groups.select_rows(np.array([group]))])
    matches = matches.replace(
        group=match_group, left_divergence=divergence[0], right_divergence=divergence[1]
    )
    return links.replace(groups=groups, matches=matches), tuple(map_breaks)


def _iter_shared_stops(
    links: EvidenceLinks, position: FloatArray, divergence: FloatArray
) -> Iterator[tuple[int, IntArray, IntArray]]:
    """Yield the group, sides and matches of each false join, ascending within a group."""
    matches, stops = links.matches, divergence > 0
    # A contig that also diverges from the next map it matches is itself the common cause.
    for _, indices in iter_groups(links.groups.source[matches.group]):
        left, right = indices[:-1], indices[1:]
        is_chimeric = (np.diff(matches.item[indices]) == 0) & stops[1, left] & stops[0, right]
        stops[1, left[is_chimeric]] = stops[0, right[is_chimeric]] = False
    side, match = np.nonzero(stops)
    low, high = np.sort(position, axis=0)
    for group, rows in iter_groups(matches.group[match]):
        tolerance = links.overlap_tolerances[group]
        rows = rows[np.argsort(position[side[rows], match[rows]])]
        steps = np.diff(position[side[rows], match[rows]])
        for cluster in np.split(rows, np.flatnonzero(steps > tolerance) + 1):
            middle = np.median(position[side[cluster], match[cluster]])
            spans = (
                (matches.group == group) & (low < middle - tolerance) & (high > middle + tolerance)
            )
            if len(np.unique(matches.item[match[cluster]])) > 1 and not spans.any():
                yield group, side[cluster], match[cluster]
