"""Detection of scaffold ranges along which the markers run backwards."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.methods.anchoring.model.links import EvidenceLinks, MarkerHits, ScaffoldLayout
from workbench.methods.anchoring.model.statistics import (
    compute_running_median,
    estimate_direction,
    iter_groups,
)

MIN_DECREASE_CM, MIN_DECREASE_SD = 3.0, 5.0  # summed; a smaller decrease is marker noise


class MarkerInversion(NamedTuple):
    first: int  # rows of the layout
    last: int
    cm: float  # by which its markers decrease


def find_inversions(links: EvidenceLinks, layout: ScaffoldLayout) -> Iterator[MarkerInversion]:
    """Yield inversions of several contigs. The marker positions jump at both ends of one."""
    placed = links.locate_concordant_markers(layout)
    placed = placed.select_rows(
        placed.markers.chromosome == np.bincount(placed.markers.chromosome, minlength=1).argmax()
    )
    unfiltered = placed.select_rows(np.argsort(placed.position, kind="stable"))
    placed = placed.select_rows(placed.markers.find_resolved())
    if not len(placed.row):
        return
    placed = placed.select_rows(np.argsort(placed.position, kind="stable"))
    direction = estimate_direction(placed.position, placed.markers.locus)
    locus = compute_running_median(direction * placed.markers.locus)
    min_decrease = MIN_DECREASE_CM + MIN_DECREASE_SD * links.errors[placed.markers.group].max()
    min_decrease += np.median(placed.markers.locus_radius)
    running_max = np.maximum.accumulate(locus)
    peaks = np.flatnonzero(locus == running_max)
    for peak, next_peak in zip(peaks, [*peaks[1:], len(locus)], strict=True):
        trough = peak + locus[peak:next_peak].argmin()
        if (decrease := locus[peak] - locus[trough]) > min_decrease:
            below = running_max.searchsorted(locus[trough], "right")
            first = below + np.diff(locus[below : peak + 1], prepend=locus[trough]).argmax()
            last = trough + np.diff(locus[trough:next_peak], append=locus[peak]).argmax()
            inside = (unfiltered.row >= placed.row[first]) & (unfiltered.row <= placed.row[last])
            if placed.row[first] < placed.row[last] and not _has_forward_map(
                unfiltered.markers.select_rows(inside), direction, min_decrease
            ):
                yield MarkerInversion(
                    int(placed.row[first]), int(placed.row[last]), float(decrease)
                )


def _has_forward_map(markers: MarkerHits, direction: int, min_increase: float) -> bool:
    """Return whether one of several maps rises along `markers`, so that the populations differ."""
    loci = [markers.locus[rows] for _, rows in iter_groups(markers.group) if len(rows) > 2]
    return len(loci) > 1 and any(
        direction * (np.median(last) - np.median(first)) > min_increase
        for first, _, last in (np.array_split(locus, 3) for locus in loci)
    )
