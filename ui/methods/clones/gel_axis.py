"""The axis of a virtual gel, on which the dyes or digests are concatenated."""

import math
from typing import Any, NamedTuple

import numpy as np

from ui.widgets.plot import NumberAxis
from workbench.methods.clones.datasets import Fingerprints

SAMPLE_BANDS = 200_000  # sampled to tell sizes from migration
CHANNEL_MARGIN = 0.03  # of a channel's width, on either side
MAX_SKEWED_MEDIAN = 0.2  # fraction of the range; bands with a lower median are sizes


class GelScale(NamedTuple):
    """Channel c lies between x = c and x = c + 1."""

    low: float
    high: float
    logarithmic: bool
    channel_names: tuple[str, ...]

    @classmethod
    def from_library(cls, library: Fingerprints) -> "GelScale":
        low, high = float(library.bands.min()), float(library.bands.max())
        middle = np.median(library.bands[:: len(library.bands) // SAMPLE_BANDS + 1])
        skewed = low > 0 and middle - low < MAX_SKEWED_MEDIAN * (high - low)
        return cls(low, max(high, low + 1), bool(skewed), library.channel_names)

    def _transform_values(self, values: Any) -> Any:
        return np.log(values) if self.logarithmic else values

    def to_position(self, values: Any, channels: Any) -> Any:
        low, high = self._transform_values(self.low), self._transform_values(self.high)
        return (
            channels
            + CHANNEL_MARGIN
            + (1 - 2 * CHANNEL_MARGIN) * (self._transform_values(values) - low) / (high - low)
        )

    def to_value(self, x: float) -> float:
        low, high = self._transform_values(self.low), self._transform_values(self.high)
        transformed = low + (high - low) * (x % 1 - CHANNEL_MARGIN) / (1 - 2 * CHANNEL_MARGIN)
        return math.exp(transformed) if self.logarithmic else transformed


class GelAxis(NumberAxis):
    def __init__(self) -> None:
        super().__init__("bottom")
        self.gel = GelScale(0, 1, False, ("",))

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        gel, positions = self.gel, []
        for channel in range(len(gel.channel_names)):
            left = max(low, channel + CHANNEL_MARGIN)
            right = min(high, channel + 1 - CHANNEL_MARGIN)
            if left < right:
                width = size * (right - left) / (high - low)
                values = self._choose_round_values(gel.to_value(left), gel.to_value(right), width)
                positions += gel.to_position(np.array(values), channel).tolist()
        return [(1, positions)]

    def _choose_round_values(self, low: float, high: float, width: float) -> list[float]:
        if self.gel.logarithmic and high > 5 * low:
            values = [digit * 10.0**power for power in range(-2, 9) for digit in (1, 2, 5)]
        else:
            values = super().tickValues(low, high, width)[0][1]
        return [value for value in values if low <= value <= high]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{self.gel.to_value(x):,.8g}" for x in values]


def format_band_value(library: Fingerprints, value: float, channel: int) -> str:
    name = library.channel_names[channel]
    return f"{value:,.6g}" + (f" ({name})" if name else "")


def format_band(library: Fingerprints, band: int) -> str:
    return format_band_value(library, library.bands[band], library.channels[band])
