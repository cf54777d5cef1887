"""The effect of a higher minimum join score on the contigs as they were built."""

import numpy as np

from workbench.core.array_types import FloatArray
from workbench.core.arrays import compute_prefix_sums
from workbench.maps.model import UNPLACED, Group, Map
from workbench.maps.thresholds import ItemLinks, ThresholdProfile
from workbench.methods.optical.assembly.join_support import compute_join_confidence
from workbench.methods.optical.assembly.placements import build_groups, compute_row_join_scores
from workbench.methods.optical.curation.curated_assembly import CuratedAssembly

BIN_COUNT = 60


def _restore_original_map(assembly: CuratedAssembly, map: Map) -> tuple[Map, dict[int, FloatArray]]:
    """Return the map as built, and the score of the join before each row of each group."""
    contigs = assembly.result.contigs
    placements = assembly.original_placements.replace_rows(
        np.arange(len(map.placements)), flaw=map.placements.flaw
    )
    original = map.replace(placements=placements, groups=build_groups(contigs), revisions={})
    return original, {
        key: compute_row_join_scores(contigs.select_maps([key]), placements.middle[rows])
        for key, rows in original.get_rows_by_group().items()
    }


def build_threshold_profile(assembly: CuratedAssembly, map: Map) -> ThresholdProfile:
    original, joins = _restore_original_map(assembly, map)
    links = []
    for key, scores in joins.items():
        rows = original.rows(key)
        best = np.flatnonzero(rows < len(map.items))
        if len(best) > 1:
            weakest = np.minimum.reduceat(scores[: best[-1] + 1], best[:-1] + 1)
            links.append((rows[best[:-1]], rows[best[1:]], weakest))
    empty = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    all_links = ItemLinks(*(np.concatenate(column) for column in zip(empty, *links, strict=True)))
    scores, min_score = all_links.score[np.isfinite(all_links.score)], assembly.settings.join_score
    edges = np.linspace(min_score, max(scores.max(initial=0), min_score + 10), BIN_COUNT + 1)
    observed = np.histogram(scores.clip(min_score), edges)[0]
    expected_false = np.histogram(
        scores.clip(min_score), edges, weights=1 - compute_join_confidence(scores)
    )[0]
    return ThresholdProfile(
        label="Join score (2.3 for each molecule that bridges the join)",
        suggested=min_score,
        edges=edges,
        observed=observed,
        null=expected_false,
        false_joins=np.append(np.cumsum(expected_false[::-1])[::-1], 0),
        missed_joins=compute_prefix_sums(observed - expected_false),
        item_count=len(map.items),
        joins=ItemLinks(
            all_links.first, all_links.second, all_links.score.clip(min_score, edges[-1] + 1)
        ),
    )


def apply_threshold(assembly: CuratedAssembly, map: Map, threshold: float) -> Map:
    original, joins = _restore_original_map(assembly, map)
    placements, groups = original.placements, dict[int, Group]()
    group, start, end = placements.group.copy(), placements.start.copy(), placements.end.copy()
    for key, scores in joins.items():
        rows, old = original.rows(key), original.groups[key]
        cuts = np.flatnonzero((scores < threshold) & (threshold > assembly.settings.join_score))
        pieces = np.split(rows, cuts)
        if old.circular and old.length and len(cuts):
            start[pieces[0]] += old.length
            end[pieces[0]] += old.length
            pieces = [*pieces[1:-1], np.append(pieces[-1], pieces[0])]
        for piece in pieces:
            if len(cuts) and len(piece) < assembly.settings.least_molecules:
                group[piece] = UNPLACED
                continue
            shift, name = start[piece].min() if len(cuts) else 0, f"ctg{len(groups) + 1}"
            group[piece] = len(groups)
            start[piece] -= shift
            end[piece] -= shift
            uncut = Group(name, old.length, old.circular)
            groups[len(groups)] = Group(name, edited=True) if len(cuts) else uncut
    placements = placements.replace_rows(
        np.arange(len(placements)), group=group, start=start, end=end
    )
    return original.replace(placements=placements, groups=groups, threshold=threshold)
