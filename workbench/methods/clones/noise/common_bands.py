"""Detection of bands that say little about overlap: vector bands and repeat bands."""

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray
from workbench.methods.clones.noise.lanes import Lanes

BAND_WIDTH = 5  # band SDs; the range over which the readings of one band scatter
BACKGROUND_WIDTH = 81  # band SDs; window of the median filter that gives the background
MIN_CLONES = 50  # among fewer, a band can be common because the clones overlap
MIN_VECTOR_EXCESS = 0.6  # fraction of the clones, above the background
MAX_VECTOR_FRACTION = 0.25  # of a lane's bands; above it, the clones simply all overlap
MIN_REPEAT_EXCESS = 2.5  # times the frequency of the surrounding bands
SEGMENT_COUNT = 40  # gel segments, each with its own background frequency


def find_vector_bands(lanes: Lanes, max_value: float) -> FloatArray:
    """Return the axis values of the vector bands below `max_value`."""
    from scipy.ndimage import median_filter

    sizes = lanes.sizes[lanes.sizes > 0]
    if len(sizes) < MIN_CLONES:
        return np.empty(0)
    counts = np.bincount(lanes.value.astype(np.int32), minlength=BAND_WIDTH)[
        : int(max_value)
    ] / len(sizes)
    frequency = np.convolve(counts, np.ones(BAND_WIDTH), "same")
    if frequency.max(initial=0) < MIN_VECTOR_EXCESS:
        return np.empty(0)
    excess = frequency - median_filter(frequency, BACKGROUND_WIDTH)
    vectors: list[float] = []
    while excess[peak := int(excess.argmax())] > MIN_VECTOR_EXCESS:
        bins = np.arange(len(counts))[max(peak - BAND_WIDTH // 2, 0) : peak + BAND_WIDTH // 2 + 1]
        vectors += [np.average(bins + 0.5, weights=counts[bins])] * max(round(excess[peak]), 1)
        excess[max(peak - BAND_WIDTH, 0) : peak + BAND_WIDTH + 1] = 0
    return np.sort(vectors if len(vectors) <= MAX_VECTOR_FRACTION * np.median(sizes) else [])


def find_repeat_bands(lanes: Lanes) -> BoolArray:
    """Return a mask of the bands that are far more frequent than their neighbours on the gel."""
    if not len(lanes.value):
        return np.zeros(0, bool)
    sample = slice(None, None, len(lanes.value) // 200_000 + 1)
    inverse_density = lanes.inverse_density[sample][np.argsort(lanes.value[sample])]
    segments = np.array_split(inverse_density, min(SEGMENT_COUNT, len(inverse_density)))
    bounds = np.quantile(lanes.value[sample], np.linspace(0, 1, len(segments) + 1)[1:-1])
    background = np.array([np.median(segment) for segment in segments])[
        np.searchsorted(bounds, lanes.value)
    ]
    clone_counts = BAND_WIDTH * len(lanes.value) / lanes.inverse_density
    return (lanes.inverse_density * MIN_REPEAT_EXCESS < background) & (clone_counts > MIN_CLONES)
