"""Accuracy metrics of a genetic map against the true or a published one."""

from pathlib import Path

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.errors import InputError
from workbench.maps.model import UNPLACED, Map
from workbench.simulation.truth import NO_FLAW, read_truth, require_same_items

MIN_GROUP_SIZE = 3  # markers; smaller groups are not counted


def evaluate_map(map: Map, truth_path: Path) -> dict[str, float]:
    truth = read_truth(truth_path)
    require_same_items(map, truth)
    is_valid = np.array([entry.flaw == NO_FLAW for entry in truth.values()])
    if not is_valid.any():
        raise InputError(truth_path, "every marker has a flaw, so there is nothing to evaluate")
    items = np.array([map.item_index.get(name, -1) for name in truth])
    rows, placements = map.best_rows[items], map.placements
    group = np.where(items >= 0, placements.group[rows], UNPLACED)
    chromosome = np.array([entry.group for entry in truth.values()])
    true_cm = np.array([entry.start for entry in truth.values()])
    counted_groups = [
        key for key, members in map.get_rows_by_group().items() if len(members) >= MIN_GROUP_SIZE
    ]
    metrics = compute_linkage_metrics(
        *(column[is_valid] for column in (chromosome, true_cm, group, placements.start[rows]))
    )
    return metrics | {"junk_placed": int(np.isin(group[~is_valid], counted_groups).sum())}


def compute_linkage_metrics(
    chromosome: TextArray | IntArray, true_cm: FloatArray, group: IntArray, mapped_cm: FloatArray
) -> dict[str, float]:
    """Compare each true chromosome with the linkage group that matches it best."""
    placed = group != UNPLACED
    sizes = np.bincount(group[placed], minlength=1)
    weighted_f_score, rhos, errors, lengths = 0.0, [], [], np.zeros(2)
    for label in np.unique(chromosome[placed]):
        on_chromosome = chromosome == label
        f_scores = (
            2
            * np.bincount(group[on_chromosome & placed], minlength=len(sizes))
            / (sizes + on_chromosome.sum())
        )
        weighted_f_score += f_scores.max() * on_chromosome.sum()
        markers = np.flatnonzero(on_chromosome & (group == f_scores.argmax()))
        markers = markers[np.argsort(mapped_cm[markers], kind="stable")]
        rho = compute_rank_correlation(true_cm[markers], mapped_cm[markers])
        rhos.append(abs(rho))
        errors.append(np.abs(true_cm[markers][:: -1 if rho < 0 else 1] - np.sort(true_cm[markers])))
        lengths += np.ptp(mapped_cm[markers]), np.ptp(true_cm[markers])
    return {
        "groups": int(np.count_nonzero(sizes >= MIN_GROUP_SIZE)),
        "f_score": round(float(weighted_f_score / len(group)), 5),
        "worst_rho": round(min(rhos, default=0.0), 5),
        "order_error": round(float(np.concatenate(errors or [np.array([np.inf])]).mean()), 3),
        "length_ratio": round(float(lengths[0] / lengths[1]), 3) if lengths[1] else 0.0,
    }


def compute_rank_correlation(first: FloatArray, second: FloatArray) -> float:
    """Return Spearman's rho, or 0 if either input is constant."""
    from scipy.stats import spearmanr

    return float(spearmanr(first, second)[0]) if np.ptp(first) and np.ptp(second) else 0.0
