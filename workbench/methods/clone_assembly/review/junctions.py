"""Scoring of two contigs at any relative position and orientation."""

from collections.abc import Iterator

import numpy as np

from workbench.methods.clone_assembly.assembler.fitted_library import FittedLibrary
from workbench.methods.clone_assembly.assembler.placement import CloneLocator, FitType
from workbench.methods.clone_assembly.joining import ends
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import FingerprintModel

JoinTransform = tuple[float, bool]  # the offset of the second contig, and whether it is flipped


def compute_transform(
    keep: Contig, other: Contig, sides: tuple[int, int], overlap: float
) -> JoinTransform:
    """Return the transform that overlaps two ends; a side is 0 for left and 1 for right."""
    offset = keep.right - overlap - other.left if sides[0] else keep.left + overlap - other.right
    return float(offset), bool(sides[0] == sides[1])


def apply_transform(other: Contig, transform: JoinTransform) -> Contig:
    return (other.flip_orientation() if transform[1] else other).shift_by(transform[0])


def iter_candidate_transforms(
    fitted: FittedLibrary, keep: Contig, other: Contig
) -> Iterator[JoinTransform]:
    """Yield the best overlap of each end pair, and any position of one inside the other."""
    model = fitted.model
    profiles = [model.compute_end_profile(end) for end in ends.extract_ends(model, [keep, other])]
    for sides in ((1, 0), (1, 1), (0, 0), (0, 1)):
        curve = model.compute_overlap_curve(profiles[sides[0]], profiles[2 + sides[1]])
        yield compute_transform(keep, other, sides, ends.marginalize_curves(model, curve)[1][0])
    small, large = sorted([keep, other], key=len)
    locator, pivot = CloneLocator(model, fitted.neighbours, [large]), len(small) // 2
    location = locator.locate_item(int(small.items[pivot]))
    if location.fit is not FitType.NONE:
        small_position = small.middle[pivot]
        large_position = locator.compute_placement(location).middle[0]
        in_keep, in_other = (
            (small_position, large_position) if small is keep else (large_position, small_position)
        )
        yield float(in_keep - in_other), False
        yield float(in_keep - (other.left + other.right - in_other)), True


def extract_junction(
    model: FingerprintModel, first_contig: Contig, second_contig: Contig
) -> tuple[Contig, Contig]:
    """Return the clones of each contig near their overlap, or near the gap between them."""
    low, high = sorted(
        [max(first_contig.left, second_contig.left), min(first_contig.right, second_contig.right)]
    )
    radius = model.overlap_grid[-1]
    first, second = (
        contig[(contig.end > low - radius) & (contig.start < high + radius)]
        for contig in (first_contig, second_contig)
    )
    return first, second


def score_junction(model: FingerprintModel, first: Contig, second: Contig) -> tuple[float, float]:
    """Return the log ratio at the exact position, and the one marginalized around it."""
    left, right = sorted([first, second], key=lambda contig: contig.left + contig.right)
    overlap, overlaps = left.right - right.left, model.overlap_grid
    if overlap <= overlaps[-1] and left.left <= right.left and left.right <= right.right:
        curve = ends.compute_join_curve(model, left, right)
        marginal = float(ends.marginalize_curves(model, curve, overlap)[0][0])
        return float(np.interp(overlap, overlaps, curve)), marginal
    parts = extract_junction(model, first, second)
    joint_score = model.score_contig(Contig.from_parts(list(parts))).score
    gain = joint_score - sum(model.score_contig(part).score for part in parts)
    return gain, gain - float(np.log(len(overlaps)))
