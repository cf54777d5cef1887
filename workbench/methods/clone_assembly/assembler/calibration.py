"""Calibration of one library's scores, since repeats inflate the ratios of unrelated ends."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    BoolArray,
    FloatArray,
)
from workbench.core.arrays import compute_offsets
from workbench.methods.clone_assembly.assembler.seed_contigs import select_strong_overlaps
from workbench.methods.clone_assembly.joining.ends import EndMatcher
from workbench.methods.clone_assembly.model.calibration import (
    NullDistribution,
    PairCalibration,
)
from workbench.methods.clone_assembly.model.contig import ClonePositionIndex, Contig
from workbench.methods.clone_assembly.model.fingerprint_model import CloneOverlaps, FingerprintModel

# Decoy ends: enough pairs to fit the tail, bounded because all pairs are screened.
DECOYS_PER_CONTIG, MIN_DECOYS, MAX_DECOYS = 4, 500, 1500
TAIL_SIZE, CAPPED_OUTLIERS = 40, 2  # top scores to which the tail is fitted; those capped
DECOY_INSET, DECOY_SPACING = 0.75, 1.0  # clone lengths from a true end, and between decoys
LOCUS_RADIUS = 2.0  # clone lengths; clones this near a decoy define its locus
PRIOR_PAIR_COUNT = 3  # pseudo-counts that pull each score bin towards the model's odds


def fit_null_distribution(
    model: FingerprintModel, overlaps: CloneOverlaps, contigs: Sequence[Contig], job: Job
) -> NullDistribution:
    """Fit the null distribution to decoys: artificial ends made by truncating contigs."""
    typical_length = model.typical_clone_length
    cuts = [
        (contig, cut)
        for contig in contigs
        for cut in np.arange(
            contig.right - DECOY_INSET * typical_length,
            contig.left + typical_length,
            -DECOY_SPACING * typical_length,
        )
    ][: min(max(DECOYS_PER_CONTIG * len(contigs), MIN_DECOYS), MAX_DECOYS)]
    decoy_scores = _score_decoy_pairs(model, overlaps, cuts, job)
    full_score, depth = _estimate_score_and_depth(model, contigs)
    scores = decoy_scores[decoy_scores < full_score / 2]  # higher scores are duplications
    if len(scores) <= 2 * TAIL_SIZE:
        return NullDistribution(full_score=full_score, depth=depth)
    excess = np.minimum(scores[:TAIL_SIZE], scores[CAPPED_OUTLIERS]) - scores[TAIL_SIZE]
    spread = max(float(excess.sum()) / (TAIL_SIZE - CAPPED_OUTLIERS), 1.0)
    pair_count = len(cuts) * (len(cuts) - 1) / 2
    return NullDistribution(
        float(scores[TAIL_SIZE] + spread * np.log(TAIL_SIZE / pair_count)),
        spread,
        full_score,
        depth,
    )


def _score_decoy_pairs(
    model: FingerprintModel, overlaps: CloneOverlaps, cuts: Sequence[tuple[Contig, float]], job: Job
) -> FloatArray:
    """Return the log ratios of unrelated decoy pairs, highest first."""
    end_depth = model.overlap_grid[-1] + model.typical_clone_length
    candidates = [(decoy, cut) for cut in cuts if len(decoy := _truncate_contig(*cut, end_depth))]
    decoys = [candidate[0] for candidate in candidates]
    related = _find_related_cuts([candidate[1] for candidate in candidates], overlaps, model)
    end_overlaps = EndMatcher(model, exact=False).match_ends(decoys, job, np.arange(len(decoys)))
    pairs = zip(end_overlaps.first, end_overlaps.second, strict=True)
    unrelated = np.array([pair not in related for pair in pairs], bool)
    # A short decoy that passes through another may reach that contig's true end.
    extent = np.array([decoy.right - decoy.left for decoy in decoys])
    facing = end_overlaps.overlap < np.minimum(
        extent[end_overlaps.first], extent[end_overlaps.second]
    )
    return end_overlaps.log_ratio[unrelated & facing]


def _find_related_cuts(
    cuts: Sequence[tuple[Contig, float]], overlaps: CloneOverlaps, model: FingerprintModel
) -> set[tuple[int, int]]:
    """Return the pairs of cuts at one locus: close in a contig, or in overlapping contigs."""
    item_count, radius = len(model.lengths), LOCUS_RADIUS * model.typical_clone_length
    nearby_items = [
        contig.items[slice(*np.searchsorted(contig.middle, [cut - 1.5 * radius, cut + radius]))]
        for contig, cut in cuts
    ]
    items = np.concatenate([np.empty(0, np.int64), *nearby_items])
    offsets = compute_offsets([len(group) for group in nearby_items])
    membership = csr_array((np.ones(len(items)), items, offsets), shape=(len(cuts), item_count))
    strong = select_strong_overlaps(overlaps, item_count)
    links = csr_array(
        (np.ones(len(strong.first)), strong.item_pairs), shape=(item_count, item_count)
    )
    first, second = (
        membership @ (links + links.T) @ membership.T + membership @ membership.T
    ).nonzero()
    return set(zip(first.tolist(), second.tolist(), strict=True))


def _truncate_contig(contig: Contig, cut: float, end_depth: float) -> Contig:
    nearby = contig[slice(*np.searchsorted(contig.middle, [cut - end_depth, cut]))]
    return nearby[nearby.end <= cut]


def _estimate_score_and_depth(
    model: FingerprintModel, contigs: Sequence[Contig]
) -> tuple[float, float]:
    if not contigs:
        return NullDistribution.full_score, NullDistribution.depth
    longest = sorted(contigs, key=len)[-20:]
    scores = np.concatenate([model.score_contig(contig[:200]).item_scores for contig in longest])
    covered = sum(float((contig.end - contig.start).sum()) for contig in contigs)
    spanned = sum(contig.right - contig.left for contig in contigs)
    return max(float(np.quantile(scores, 0.75)), 10.0), covered / max(spanned, 1e-9)


def classify_pairs(
    overlaps: CloneOverlaps, positions: ClonePositionIndex, typical_length: float
) -> tuple[BoolArray, BoolArray]:
    """Return masks of the pairs that overlap in the map, and of those that cannot overlap."""
    overlap_length = positions.compute_overlap(overlaps.first, overlaps.second)
    inset = np.stack([positions.inset[overlaps.first], positions.inset[overlaps.second]])
    placed = (positions.contig[overlaps.first] >= 0) & (positions.contig[overlaps.second] >= 0)
    # Clones at the ends of two contigs may overlap although the map does not show it.
    decidable = np.isfinite(overlap_length) | (inset.max(axis=0) > typical_length / 2)
    return overlap_length > 0, (overlap_length <= 0) & placed & decidable


def calibrate_pairs(
    overlaps: CloneOverlaps, positions: ClonePositionIndex, typical_length: float, depth: float
) -> PairCalibration:
    """Calibrate pair scores, taking the assembled map as the truth."""
    from scipy.special import expit

    overlapping, disjoint = classify_pairs(overlaps, positions, typical_length)
    prior = np.log(min(2 * depth / max(len(positions.contig), 1), 1.0))
    edges = np.arange(2.0, 42, 2)
    true_counts, false_counts = (
        np.histogram(overlaps.log_ratio[mask], edges)[0] for mask in (overlapping, disjoint)
    )
    centers = edges[:-1] + 1
    log_odds = np.log(true_counts + PRIOR_PAIR_COUNT * expit(centers + prior))
    log_odds -= np.log(false_counts + PRIOR_PAIR_COUNT * expit(-centers - prior))
    return PairCalibration(centers, np.minimum.accumulate(log_odds[::-1])[::-1])
