"""Insertion positions, among ordered blocks, for a contig that only its markers place."""

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.anchoring.model.links import EvidenceLinks, ScaffoldLayout
from workbench.methods.anchoring.model.statistics import estimate_direction, fit_monotone_curve
from workbench.methods.anchoring.ordering.spacing import UNKNOWN_GAP_BP, UNSPANNED, Spacing

MIN_SD_CM = 0.1  # floor of the markers' scatter about their curve
SEARCH_RADIUS_SD = 15  # slots further from the contig's locus are not scored
MIN_GAP_ERROR_BP = 1500  # floor of the SD of a measured gap
COARSE_MAP_ERROR_BP = 4000  # a map with a larger SD may miss a gap
MISSED_GAP_RATE = 0.05  # probability that it does
MIN_SLOT_WEIGHT = 1e-3  # an unmeasured join at exactly the locus has weight 1


class InsertionSlots:
    """Slot i lies on the left of row i, and one more after the last row."""

    def __init__(self, links: EvidenceLinks, layout: ScaffoldLayout, spacing: Spacing) -> None:
        layout = layout.assign_offsets(spacing.gaps)
        placed = links.locate_concordant_markers(layout)
        self.chromosome = int(np.bincount(placed.markers.chromosome, minlength=1).argmax())
        placed = placed.select_rows(placed.markers.chromosome == self.chromosome)
        placed = placed.select_rows(placed.markers.find_resolved())
        self.direction = estimate_direction(placed.position, placed.markers.locus)
        locus = self.direction * placed.markers.locus
        curve = (
            fit_monotone_curve(placed.position, locus) if len(locus) else (np.zeros(1), np.zeros(1))
        )
        residuals = np.abs(locus - np.interp(placed.position, *curve))
        self.sd = max(float(np.quantile(residuals, 0.8)) / 0.9 if len(locus) else 1e3, MIN_SD_CM)
        self.low = np.append(-np.inf, np.interp(layout.offset + layout.lengths, *curve))
        self.high = np.append(np.interp(layout.offset, *curve), np.inf)
        is_unsized = links.is_agp_object[spacing.group] & (spacing.gaps == UNKNOWN_GAP_BP)
        self.measured = np.append((spacing.group != UNSPANNED) & ~is_unsized, False)
        self.free_bp = np.append(spacing.gaps, 0).astype(float)
        self.error = np.append(links.errors[spacing.group], 0).clip(MIN_GAP_ERROR_BP)
        sizes = self.free_bp[self.measured]
        self.typical_gap = np.maximum(np.median(sizes) if len(sizes) else 0, self.error)

    def find_best_slot(self, locus: float, marker_count: float, length: float) -> tuple[int, float]:
        """Return the most likely slot and its weight."""
        slots, weights = self._compute_weights(locus, marker_count, length)
        return int(slots[weights.argmax()]), float(weights.max())

    def compute_log_odds(
        self, slot: int, locus: float, marker_count: float, length: float
    ) -> float:
        """Return the log odds of `slot` against all other slots and none."""
        slots, weights = self._compute_weights(locus, marker_count, length)
        slot_weight = weights[slots == slot].sum()
        return float(np.log((slot_weight + 1e-9) / (weights.sum() - slot_weight + MIN_SLOT_WEIGHT)))

    def _compute_weights(
        self, locus: float, marker_count: float, length: float
    ) -> tuple[IntArray, FloatArray]:
        """Return nearby slots and weights. Wide gaps are rare, so a filled one is favoured."""
        locus, radius = locus * self.direction, SEARCH_RADIUS_SD * self.sd
        first, last = self.high.searchsorted(locus - radius), self.low.searchsorted(locus + radius)
        near = np.arange(max(int(first) - 1, 0), min(int(last) + 1, len(self.low)))
        outside = np.maximum(np.maximum(self.low[near] - locus, locus - self.high[near]), 0)
        proximity = (1 + outside**2 / (4 * self.sd**2 * (1 / marker_count + 0.5))) ** -2.5
        free_bp, typical_gap, error = self.free_bp[near], self.typical_gap[near], self.error[near]
        gap_ratio = (
            (typical_gap + free_bp.clip(0)) / (typical_gap + (free_bp - length).clip(0))
        ) ** 2
        fit = np.exp(-np.minimum(((free_bp - length).clip(max=0) / error) ** 2 / 4, 100))
        fit += MISSED_GAP_RATE * (error > COARSE_MAP_ERROR_BP)
        return near, proximity * np.where(self.measured[near], gap_ratio * fit, 1)
