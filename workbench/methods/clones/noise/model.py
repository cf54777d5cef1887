"""The noise model of a library's gels, as its map stores it. Imports no kernel."""

from dataclasses import dataclass, field

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.maps.model import NO_ROWS


@dataclass(frozen=True, eq=False)
class BandAxis:
    """Converts the file's values, with the channels concatenated, to units of the band SD."""

    low: float
    span: float  # of one channel
    knots: FloatArray  # ascending
    units: FloatArray

    def concatenate_channels(self, bands: FloatArray, channels: IntArray) -> FloatArray:
        return (bands - np.float64(self.low)).clip(0, self.span / 2) + channels * self.span

    def to_units(self, joint: FloatArray) -> FloatArray:
        return np.interp(joint, self.knots, self.units).astype(np.float32)

    def from_units(self, units: FloatArray) -> tuple[FloatArray, IntArray]:
        """Return the values in the file's unit, and their channels."""
        channels, values = np.divmod(np.interp(units, self.units, self.knots), self.span)
        return values + self.low, channels.astype(np.uint8)

    def get_band_sd(self, units: FloatArray) -> FloatArray:
        slopes = np.diff(self.knots) / np.diff(self.units)
        return slopes[np.searchsorted(self.units[1:-1], units)]


@dataclass(frozen=True, eq=False)
class LaneWarp:
    """The correction for a class of lanes that was calibrated differently over part of the gel."""

    knots: FloatArray  # on the axis, ascending
    displacement: FloatArray  # band SDs that are added at each knot; 0 outside the knots
    lanes: IntArray

    def apply_to(self, value: FloatArray) -> FloatArray:
        return value + np.interp(value, self.knots, self.displacement, 0, 0).astype(value.dtype)


@dataclass(frozen=True, eq=False)
class CloneNoiseModel:
    axis: BandAxis
    # The fraction of a reading's variance that averaging does not remove.
    systematic_variance: float
    vectors: FloatArray = field(default_factory=lambda: np.empty(0))  # on the axis
    shifts: FloatArray = field(default_factory=lambda: np.empty(0))  # per lane, on the axis
    off_scale: IntArray = field(default_factory=NO_ROWS.copy)  # lanes that are excluded
    detection: float = 0.88  # the probability that a true band is seen
    false_band_rate: float = 0.08  # false bands per true band
    comigration_probability: float = 0.0  # that two close bands of a lane run as one
    warps: tuple[LaneWarp, ...] = ()  # applied in order, before the shifts
    concordance: float = 1.0  # the fraction of a consensus that an overlapping one can show
    misplacement: float = 0.0  # the probability that a band near an end is far from its position

    @property
    def agreement(self) -> float:
        return self.detection**2 / (self.detection + self.false_band_rate)
