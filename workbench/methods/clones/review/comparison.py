"""Comparison of two clones by the likelihood ratio and by the two classical scores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.formatting import format_percent
from workbench.methods.clones.datasets import Fingerprints
from workbench.methods.clones.noise.lanes import PAIR_VARIANCE
from workbench.methods.clones.noise.normalized_gel import NormalizedGel
from workbench.methods.clones.overlaps.sulston import compute_sulston_scores
from workbench.methods.clones.overlaps.trinomial import TrinomialModel

TOLERANCE_SDS = 2.25  # SDs of the difference of two readings; about what FPC's users set


class CloneComparison(NamedTuple):
    """The first three fields have one entry per match; bands index the library's bands."""

    first_bands: IntArray
    second_bands: IntArray
    weights: FloatArray  # log10 likelihood ratio of each match
    log_ratio: float  # log10
    probability: float
    overlap: float  # expected fraction of the shorter clone, if they overlap
    sulston: float
    trinomial: float  # Branscomb's log10 likelihood ratio
    shared_markers: int

    def format_explanation(self, first: str, second: str) -> str:
        magnitude, cases = abs(self.log_ratio), ("overlap", "are unrelated")
        ratio_text = (
            f"{10**magnitude:,.{int(magnitude < 1)}f}" if magnitude < 6 else f"10^{magnitude:.0f}"
        )
        likelier, less_likely = cases if self.log_ratio > 0 else cases[::-1]
        markers = f" and {self.shared_markers} of their markers" if self.shared_markers else ""
        extent = f" (over about {self.overlap:.0%} of the shorter)" * (self.probability > 0.5)
        return (
            f"{first} and {second} share {len(self.weights)} bands{markers}. "
            f"That is {ratio_text} times likelier if they {likelier} than if they {less_likely}. "
            f"The chance that they overlap{extent} is {format_percent(self.probability)}. "
            f"FPC's Sulston score is {self.sulston:.0e}."
        )


@dataclass(frozen=True)
class ClassicalScorer:
    """Sulston's and Branscomb's scores, which only count the matches within a tolerance."""

    library: Fingerprints
    tolerance: float
    gel_length: float

    @classmethod
    def from_gel(
        cls, gel: NormalizedGel, tolerance: float | None, gel_length: float | None
    ) -> "ClassicalScorer":
        """Take a missing parameter from the imported project, or estimate it from the bands."""
        library = gel.library
        bands = gel.lanes.value[gel.source >= 0]
        sd = np.median(gel.noise.axis.get_band_sd(bands[:100_000])) * PAIR_VARIANCE**0.5
        step = float(np.diff(np.unique(library.bands[:100_000])).min(initial=1))
        measured = round(TOLERANCE_SDS * sd / step) * step
        spans = [
            np.ptp(library.bands[library.channels == channel])
            for channel in np.unique(library.channels)
        ]
        tolerance = next(t for t in (tolerance, library.tolerance, measured) if t is not None)
        length = gel_length or library.gel_length or float(sum(spans)) + step
        return cls(library, max(tolerance, step / 2), length)

    def score_pairs(
        self, first: IntArray, second: IntArray, job: Job
    ) -> tuple[IntArray, FloatArray, FloatArray]:
        """Return the match counts, Sulston scores and Branscomb's log10 likelihood ratios."""
        counts = self.library.band_counts
        shared_count, sulston = compute_sulston_scores(
            self.library, first, second, self.tolerance, self.gel_length, job
        )
        slots = max(round(self.gel_length / (2 * self.tolerance)), 2)
        model = TrinomialModel(
            slots, float(np.clip(1 - counts.mean() / slots, 0.05, 1 - 1 / slots))
        )
        unshared_count = np.minimum(
            counts[first] + counts[second] - 2 * shared_count, np.maximum(slots - shared_count, 0)
        )
        outcomes, inverse = np.unique(
            shared_count * (slots + 1) + unshared_count, return_inverse=True
        )
        return (
            shared_count,
            sulston,
            model.compute_log_ratio(*np.divmod(outcomes, slots + 1))[inverse],
        )
