"""The kernel of the .bands reader. Each clone has a name line, one band per line, and -1."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray

NEWLINE, SPACE, MINUS, POINT, COMMA, ZERO, ONE, NINE, HASH = b"\n -.,019#"


class BandScan(NamedTuple):
    name_starts: IntArray  # where each clone's name line starts in the text
    band_ends: IntArray  # the number of bands up to the end of each clone
    bands: FloatArray
    closed: bool  # the last clone has its -1
    error_offset: int  # of the first line that is not a band, or -1


def scan_bands(text: bytes) -> BandScan:
    """Scan `text`, which must end in a line feed."""
    max_clones = text.count(b"-1") + 1
    starts, ends = np.empty(max_clones, np.int64), np.empty(max_clones, np.int64)
    bands = np.empty(text.count(b"\n"), np.float32)
    clone_count, band_count, in_clone, error_offset = _scan_text(
        np.frombuffer(text, np.uint8), starts, ends, bands
    )
    return BandScan(
        starts[:clone_count], ends[:clone_count], bands[:band_count], not in_clone, error_offset
    )


@kernel
def _scan_text(
    text: IntArray, name_starts: IntArray, band_ends: IntArray, bands: FloatArray
) -> tuple[int, int, bool, int]:
    offset, clone_count, band_count, in_clone = 0, 0, 0, False
    while offset < len(text):
        if text[offset] <= SPACE:
            offset += 1
            continue
        if in_clone and text[offset] != HASH:
            value, next_offset = _parse_number(text, offset)
            if value >= 0:
                bands[band_count] = value
                band_count += 1
                band_ends[clone_count - 1] = band_count
            elif value == -1 and text[offset + 1] == ONE:  # as `scan_bands` has counted them
                in_clone = False
            else:
                return clone_count, band_count, in_clone, offset
            offset = next_offset
        elif text[offset] != HASH:
            name_starts[clone_count], band_ends[clone_count] = offset, band_count
            clone_count, in_clone = clone_count + 1, True
        while text[offset] != NEWLINE:
            offset += 1
    return clone_count, band_count, in_clone, -1


@kernel
def _parse_number(text: IntArray, offset: int) -> tuple[float, int]:
    """Return the line's first field and its end; NaN for a non-number or one like 12,345."""
    sign, value, digits, decimals, separator = 1.0, 0.0, 0, 0, 0
    if text[offset] == MINUS:
        sign, offset = -1.0, offset + 1
    while text[offset] > SPACE:
        if ZERO <= text[offset] <= NINE:
            value = 10 * value + (text[offset] - ZERO)
            digits, decimals = digits + 1, decimals + (separator != 0)
        elif separator == 0 and (text[offset] == POINT or text[offset] == COMMA):
            separator = text[offset]
        else:
            return np.nan, offset
        offset += 1
    if digits == 0 or digits - decimals > 8 or (separator == COMMA and decimals == 3):
        return np.nan, offset
    return sign * (value / 10.0**decimals if decimals else value), offset
