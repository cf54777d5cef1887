"""Accuracy metrics for anchored contigs, all weighted by bases."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray
from workbench.maps.model import DELETED_RANK, UNPLACED, Map
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.simulation.truth import ItemLocus, LocusTable, read_truth, require_same_items

BREAKPOINT_TOLERANCE_BP = 50_000  # a proposed break this close to a false join counts as finding it
PART_NAME_PATTERN = re.compile(r"(.*):(\d+)-(\d+)")


class PlacedSegment(NamedTuple):
    """Bases of one true locus that lie in one placement."""

    group: int
    position: float
    strand: int  # relative to the true chromosome; 0 for unknown
    chromosome: str
    true_position: float
    bases: int


TrueParts = dict[str, list[tuple[int, int, ItemLocus]]]  # by contig: start, end and true locus


def evaluate_anchoring(map: Map, truth_path: Path) -> dict[str, float]:
    """Return the metrics. A true chromosome is anchored by the one group that holds most of it."""
    parts = _group_true_parts(read_truth(truth_path))
    require_same_items(map, {name: entry[0][2] for name, entry in parts.items()})
    total = sum(end - start for entry in parts.values() for start, end, _ in entry)
    segments = _list_placed_segments(map, parts)
    shared_bases: dict[tuple[str, int], int] = defaultdict(int)
    for entry in segments:
        shared_bases[entry.chromosome, entry.group] += entry.bases
    best_group = dict(sorted(shared_bases, key=shared_bases.__getitem__))
    anchoring_groups = set(best_group.values())
    anchored = [entry for entry in segments if entry.group in anchoring_groups]
    sums = np.zeros(4)
    for chromosome, group in best_group.items():
        chromosome_segments = [
            entry for entry in anchored if (entry.chromosome, entry.group) == (chromosome, group)
        ]
        sums += _measure_agreement(sorted(chromosome_segments))
    bases = sum(entry.bases for entry in anchored)
    ordered, correct, unknown, reversed_ = (sums / max(bases, 1)).round(4).tolist()
    return {
        "groups": len(map.groups),
        "placed": round(sum(entry.bases for entry in segments) / total, 4),
        "anchored": round(bases / total, 4),
        "ordered": ordered,
        "ordered_and_oriented": correct,
        "orientation_unknown": unknown,
        "orientation_wrong": reversed_,
    } | _compute_breakpoint_metrics(map, parts)


def _group_true_parts(truth: LocusTable) -> TrueParts:
    parts: TrueParts = defaultdict(list)
    for name, locus in truth.items():
        if match := PART_NAME_PATTERN.fullmatch(name):
            parts[match[1]].append((int(match[2]) - 1, int(match[3]), locus))
        else:
            parts[name].append((0, int(locus.end - locus.start), locus))
    return dict(parts)


def _list_placed_segments(map: Map, parts: TrueParts) -> list[PlacedSegment]:
    placements, segments = map.placements, []
    firsts = placements.extra.get("first_base", np.ones(len(placements), np.int64)) - 1
    lasts = placements.extra.get("last_base", np.full(len(placements), np.inf))
    for row in np.flatnonzero((placements.group != UNPLACED) & (placements.rank != DELETED_RANK)):
        strand = int(placements.strand[row])
        for start, end, locus in parts.get(map.items[placements.item[row]], ()):
            low, high = max(start, firsts[row]), min(end, lasts[row])
            if low < high:
                inset = (low + high) / 2 - firsts[row]
                position = (
                    placements.end[row] - inset if strand < 0 else placements.start[row] + inset
                )
                inset, sign = (low + high) / 2 - start, -1 if locus.strand == "-" else 1
                true_position = locus.end - inset if sign < 0 else locus.start + inset
                group = int(placements.group[row])
                segments.append(
                    PlacedSegment(
                        group, position, strand * sign, locus.group, true_position, int(high - low)
                    )
                )
    return segments


def _measure_agreement(segments: list[PlacedSegment]) -> tuple[float, float, float, float]:
    """Return the bases in order, in order and orientation, of unknown orientation, and reversed."""
    true_position, strand, bases = np.array(
        [(segment.true_position, segment.strand, segment.bases) for segment in segments]
    ).T
    ordered, correct, direction = max(
        (
            compute_max_increasing_weight(direction * true_position, bases),
            compute_max_increasing_weight(direction * true_position, bases * (strand == direction)),
            direction,
        )
        for direction in (1, -1)
    )
    return ordered, correct, bases[strand == 0].sum(), bases[strand == -direction].sum()


def compute_max_increasing_weight(values: FloatArray, weights: FloatArray) -> float:
    """Return the greatest total weight of an increasing subsequence of `values`."""
    best = np.zeros(len(values) + 1)  # by the rank of its last value
    for rank, weight in zip(np.argsort(np.argsort(values)).tolist(), weights.tolist(), strict=True):
        best[rank + 1] = best[: rank + 1].max() + weight
    return float(best.max())


def _compute_breakpoint_metrics(map: Map, parts: TrueParts) -> dict[str, float]:
    if not isinstance(map.model, AnchoringResult):
        return {}
    joins = {name: [start for start, _, _ in entries if start] for name, entries in parts.items()}
    breakpoints = map.model.breakpoints
    proposed = zip(map.items[breakpoints.item].tolist(), breakpoints.position.tolist(), strict=True)
    errors: dict[tuple[str, int], float] = {}
    false_alarms = 0
    for name, position in proposed:
        nearby = [
            join for join in joins.get(name, ()) if abs(join - position) <= BREAKPOINT_TOLERANCE_BP
        ]
        false_alarms += not nearby
        errors |= {(name, join): abs(join - position) for join in nearby}
    return {
        "chimeras": sum(bool(entries) for entries in joins.values()),
        "chimeras_flagged": len({name for name, _ in errors}),
        "false_alarms": false_alarms,
        "break_error_kb": round(float(np.median(list(errors.values()) or [np.nan])) / 1000, 1),
    }
