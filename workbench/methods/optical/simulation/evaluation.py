"""Accuracy metrics for optical maps against a ground truth."""

from collections import Counter
from pathlib import Path

from workbench.core.errors import InputError
from workbench.maps.model import Map
from workbench.simulation.metrics import evaluate_layout
from workbench.simulation.truth import NO_FLAW, read_truth, require_same_items, to_locus_table


def evaluate_map(map: Map, truth_path: Path) -> dict[str, float]:
    """Score `map` as an alignment or as an assembly.

    A placements table counts as an alignment if its groups are those of the truth.
    """
    truth = read_truth(truth_path)
    require_same_items(map, truth)
    groups, true_groups = map.groups.values(), {location.group for location in truth.values()}
    if map.datasets:
        is_assembly = not all(group.fixed for group in groups)
    else:
        is_assembly = any(group.name not in true_groups for group in groups)
    if is_assembly:
        return evaluate_layout(map, truth_path)
    flaw_counts, outcomes = Counter(location.flaw for location in truth.values()), Counter[str]()
    if not flaw_counts[NO_FLAW] and not flaw_counts["foreign"]:
        raise InputError(truth_path, "every item has a flaw, so there is nothing to evaluate")
    for name, placement in to_locus_table(map).items():
        if (expected := truth.get(name)) and expected.flaw == NO_FLAW:
            same_strand = (placement.group, placement.strand) == (expected.group, expected.strand)
            outcomes[
                "right"
                if same_strand and expected.start <= placement.middle <= expected.end
                else "wrong"
            ] += 1
        elif expected:
            outcomes[expected.flaw] += 1
    return {
        "recall": round(outcomes["right"] / max(flaw_counts[NO_FLAW], 1), 4),
        "wrong": round(outcomes["wrong"] / max(flaw_counts[NO_FLAW], 1), 4),
        "foreign_accepted": round(outcomes["foreign"] / max(flaw_counts["foreign"], 1), 4),
    }
