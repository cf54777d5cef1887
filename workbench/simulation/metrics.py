"""Accuracy metrics for contigs of clones or molecules, in any unit of length."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from workbench.core.array_types import FloatArray
from workbench.core.errors import InputError
from workbench.maps.model import Map
from workbench.simulation.truth import (
    NO_FLAW,
    LocusTable,
    list_unflawed_members,
    read_truth,
    require_same_items,
    to_locus_table,
)

MIN_MISJOIN_ITEMS = 3  # fewer items from one locus count as strays, not as a misjoin
MAX_NEIGHBOUR_DISTANCE = 2  # mean item lengths between true middles; more is a break


def evaluate_layout(map: Map, truth_path: Path) -> dict[str, float]:
    truth = read_truth(truth_path)
    require_same_items(map, truth)
    if all(locus.flaw != NO_FLAW for locus in truth.values()):
        raise InputError(truth_path, "every item has a flaw, so there is nothing to evaluate")
    return compute_layout_metrics(truth, to_locus_table(map)) | compute_flag_metrics(truth, map)


def compute_layout_metrics(truth: LocusTable, placed: LocusTable) -> dict[str, float]:
    unflawed = [locus for locus in truth.values() if locus.flaw == NO_FLAW]
    max_distance = MAX_NEIGHBOUR_DISTANCE * float(
        np.mean([locus.end - locus.start for locus in unflawed])
    )
    chromosome_ends = {
        locus.group: locus.end for locus in sorted(unflawed, key=lambda locus: locus.end)
    }
    contigs = [names for names in list_unflawed_members(truth, placed) if len(names) > 1]
    misjoins = strays = 0
    runs = []
    for names in contigs:
        in_true_order = sorted(names, key=lambda name: (truth[name].group, truth[name].middle))
        minor_clusters = sorted(_split_at_jumps(in_true_order, truth, max_distance), key=len)[:-1]
        misjoins += sum(len(cluster) >= MIN_MISJOIN_ITEMS for cluster in minor_clusters)
        stray_names = {
            name
            for cluster in minor_clusters
            if len(cluster) < MIN_MISJOIN_ITEMS
            for name in cluster
        }
        strays += len(stray_names)
        runs += _split_at_jumps(
            [name for name in names if name not in stray_names], truth, max_distance
        )
    spans = sorted((_compute_span(run, truth) for run in runs), reverse=True)
    ng50_index = np.searchsorted(np.cumsum(spans), sum(chromosome_ends.values()) / 2)
    order_error, step_error = _compute_position_errors(runs, truth, placed)
    return {
        "contigs": len(contigs),
        "placed": round(sum(map(len, contigs)) / len(unflawed), 4),
        "misjoins": misjoins,
        "strays": strays,
        "breaks": len(runs) - len(contigs),
        "ng50_kb": round(spans[ng50_index] / 1000) if ng50_index < len(spans) else 0,
        "order_error_kb": round(order_error / 1000, 2),
        "step_error_kb": round(step_error / 1000, 2),
    }


def compute_flag_metrics(truth: LocusTable, map: Map) -> dict[str, float]:
    """Return the fraction of items that the map flags, for each true flaw and for no flaw."""
    flags = (map.placements.flaw != "")[map.best_rows]
    by_flaw: dict[str, list[bool]] = {}
    for name, flagged in zip(map.items.tolist(), flags.tolist(), strict=True):
        if name in truth:
            flaw = truth[name].flaw
            by_flaw.setdefault("sound" if flaw == NO_FLAW else flaw, []).append(flagged)
    fractions = {
        f"{flaw}_flagged": round(sum(group_flags) / len(group_flags), 4)
        for flaw, group_flags in by_flaw.items()
    }
    return dict(sorted(fractions.items())) if flags.any() else {}


def _split_at_jumps(names: list[str], truth: LocusTable, max_distance: float) -> list[list[str]]:
    runs = [[names[0]]]
    for previous_name, name in pairwise(names):
        previous, current = truth[previous_name], truth[name]
        if previous.group != current.group or abs(previous.middle - current.middle) > max_distance:
            runs.append([])
        runs[-1].append(name)
    return runs


def _compute_span(names: list[str], truth: LocusTable) -> float:
    return max(truth[name].end for name in names) - min(truth[name].start for name in names)


def _get_middles(names: list[str], table: LocusTable) -> FloatArray:
    return np.array([table[name].middle for name in names])


def _compute_position_errors(
    runs: list[list[str]], truth: LocusTable, placed: LocusTable
) -> tuple[float, float]:
    """Return the mean error in bp of an item's position by rank, and of the step to the next."""
    offsets: list[float] = []
    true_steps: list[float] = []
    placed_steps: list[float] = []
    for run in runs:
        true_middles = _get_middles(run, truth)
        true_middles = min(
            true_middles,
            -true_middles,
            key=lambda oriented: abs(oriented - np.sort(oriented)).sum(),
        )
        offsets.extend(abs(true_middles - np.sort(true_middles)))
        true_steps.extend(np.diff(true_middles))
        placed_steps.extend(np.diff(_get_middles(run, placed)))
    if not sum(placed_steps):
        return float("inf"), float("inf")
    scaled = np.array(placed_steps) * sum(true_steps) / sum(placed_steps)
    return float(np.mean(offsets)), float(np.mean(abs(scaled - true_steps)))
