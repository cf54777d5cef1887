"""Estimation of how far the consensus at a contig's end can be trusted.

Contigs are cut into pairs of ends that overlap by half a clone, each laid out on its own as a true
end is. The estimates maximize the likelihood of those known overlaps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from workbench.compute.jobs import Job
from workbench.methods.clone_assembly.joining.ends import extract_right_end, marginalize_curves
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clones.consensus import end_profiles
from workbench.methods.clones.consensus.band_model import BandModel
from workbench.methods.clones.noise.model import CloneNoiseModel

CONCORDANCES = (0.995, 0.98, 0.95, 0.92, 0.88, 0.84, 0.8)  # the search grid
MISPLACEMENTS = (0.0, 0.1, 0.2, 0.35)
BAND_BUDGET = 3600  # cuts times bands per clone; enough to resolve the grid's steps
MIN_CUTS = 10  # with fewer, values typical of real gels are used
DEFAULT_CONCORDANCE, DEFAULT_MISPLACEMENT = 0.92, 0.2
CUT_OVERLAP, CUT_SPACING, END_DEPTH = 0.6, 1.5, 2.5  # clone lengths


def fit_end_noise(model: BandModel, contigs: Sequence[Contig], job: Job) -> CloneNoiseModel:
    """Return the model's noise with its concordance and misplacement fitted."""
    all_cuts = (sides for contig in contigs for sides in _iter_cuts(model, contig))
    cuts = list(islice(all_cuts, max(int(BAND_BUDGET / model.typical_clone_length), MIN_CUTS)))
    if len(cuts) < MIN_CUTS:
        return replace(
            model.noise, concordance=DEFAULT_CONCORDANCE, misplacement=DEFAULT_MISPLACEMENT
        )
    totals = job.map_blocks(
        "Measuring the contig ends",
        lambda value: _sum_log_ratios(model, cuts, value),
        MISPLACEMENTS,
    )
    row, column = divmod(int(np.argmax(totals)), len(CONCORDANCES))
    return replace(model.noise, concordance=CONCORDANCES[column], misplacement=MISPLACEMENTS[row])


def _iter_cuts(model: BandModel, contig: Contig) -> Iterator[tuple[Contig, Contig]]:
    """Yield pairs of facing ends, each with the end on the right."""
    length = model.typical_clone_length
    for position in np.arange(contig.left + length, contig.right - length, CUT_SPACING * length):
        nearby = contig[np.abs(contig.middle - position) < END_DEPTH * length]
        is_left = nearby.end < position + CUT_OVERLAP * length / 2
        is_right = ~is_left & (nearby.start > position - CUT_OVERLAP * length / 2)
        if is_left.any() and is_right.any():
            sides = nearby[is_left], nearby[is_right].flip_orientation()
            left, right = (extract_right_end(model, _polish_side(model, side)) for side in sides)
            yield left, right


def _polish_side(model: BandModel, side: Contig) -> Contig:
    return Contig.from_midpoints(side.items, *side.transfer_layout(model.polish_contig(side)))


def _sum_log_ratios(
    model: BandModel, cuts: Sequence[tuple[Contig, Contig]], misplacement: float
) -> list[float]:
    """Return the total log ratio of the cuts for each of `CONCORDANCES`."""
    rates = model.rates._replace(misplacement=misplacement)
    profiles = [
        [
            end_profiles.ContigEndProfile(
                *end_profiles.compute_end_profile(model.lanes, *side.to_arrays(), rates)
            )
            for side in sides
        ]
        for sides in cuts
    ]
    totals = []
    for concordance in CONCORDANCES:
        rates = rates._replace(concordance=concordance)
        curves = [
            end_profiles.compute_overlap_curve(left, right, rates) for left, right in profiles
        ]
        totals.append(float(marginalize_curves(model, np.array(curves))[0].sum()))
    return totals
