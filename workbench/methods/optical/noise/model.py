"""The parameters of the optical noise model. Sizes are in kb."""

import math
from dataclasses import dataclass, replace

import numpy as np

from workbench.core.array_types import FloatArray

# The aligner merges sites that are unresolved at least this often.
MERGE_PROBABILITY_THRESHOLD = 0.8


@dataclass(frozen=True)
class OpticalNoiseModel:
    """The defaults are permissive enough to start a fit on either Rmaps or label data."""

    spacing_kb: float = 10.0  # mean distance between the sites of a query
    detected: float = 0.8  # probability that a true site is detected
    false_per_100kb: float = 1.0
    floor_sd: float = 0.15  # an interval's variance is floor² + sizing² size + relative² size²
    sizing_sd: float = 0.2
    relative_sd: float = 0.01
    scale: float = 1.0  # measured over true size, on average
    stretch_sd: float = 0.04  # standard deviation of the per-molecule scale
    resolution_kb: float = 1.0  # distance at which two sites merge with probability 0.5
    sharpness: float = 2.0  # exponent of that limit: 1 for desorption, 4 or more for optical blur
    outlier_rate: float = 0.003  # fraction of intervals that contain an insertion or a deletion

    def compute_variance(self, kb: FloatArray | float) -> FloatArray | float:
        """Return the sizing variance (kb²) of an interval, given the molecule's stretch."""
        return self.floor_sd**2 + self.sizing_sd**2 * kb + (self.relative_sd * kb) ** 2

    def compute_merge_probability(self, kb: FloatArray) -> FloatArray:
        """Return the probability that two sites `kb` apart are observed as one."""
        return np.exp2(-np.minimum(np.minimum(kb / self.resolution_kb, 60) ** self.sharpness, 60))

    @property
    def merge_distance_kb(self) -> float:
        return self.resolution_kb * (-math.log2(MERGE_PROBABILITY_THRESHOLD)) ** (
            1 / self.sharpness
        )

    @property
    def dead_zone_kb(self) -> float:
        """The mean distance after a site with no detection: the merge probability's integral."""
        power = 1 / self.sharpness
        integral = self.resolution_kb * math.gamma(1 + power) / math.log(2) ** power
        return min(integral, self.spacing_kb / 2)

    @property
    def false_site_fraction(self) -> float:
        """The fraction of a query's sites that are false."""
        return min(self.false_per_100kb / 100 * self.spacing_kb, 0.6)

    def with_unknown_stretch(self) -> "OpticalNoiseModel":
        """Return the model with the stretch variance included in the sizing error."""
        return replace(self, relative_sd=math.hypot(self.relative_sd, self.stretch_sd))

    def to_pairwise_model(self) -> "OpticalNoiseModel":
        """Return the model for a target that is itself a molecule with this noise."""
        sd_factor = math.sqrt(2)
        shared_fraction = self.detected * (1 - self.false_site_fraction)
        return replace(
            self,
            detected=shared_fraction,
            false_per_100kb=100 * (1 - shared_fraction) / self.spacing_kb,
            floor_sd=self.floor_sd * sd_factor,
            sizing_sd=self.sizing_sd * sd_factor,
            relative_sd=self.relative_sd * sd_factor,
            scale=1.0,
            stretch_sd=self.stretch_sd * sd_factor,
            outlier_rate=2 * self.outlier_rate,
        )
