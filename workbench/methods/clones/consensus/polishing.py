"""The consensus bands of a contig, and the refinement of its layout against them."""

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.clones.consensus.consensus_filter import (
    BAND_COUNT,
    FilterParameters,
    RecordArray,
    create_cell_layout,
    run_filter,
)
from workbench.methods.clones.noise.lanes import Lanes

POLISHING_PASSES = 2  # each pass flips the contig, so this filters once in each direction


@kernel
def compute_consensus(
    lanes: Lanes, clones: IntArray, start: FloatArray, end: FloatArray, rates: FilterParameters
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, IntArray, RecordArray]:
    """Return the fields of `ConsensusBands`."""
    layout, origin = create_cell_layout(clones, start, end, rates.cell_length, 0)
    state, left, right = run_filter(lanes, layout, rates), start.min(), end.max()
    position = np.empty(state.active.counts[BAND_COUNT])
    columns = np.empty((3, len(position)), np.float32)
    for index in range(len(position)):
        band = state.active.bands[index]
        mean_cell = band.moment / max(band.p_passed, 1e-30)
        position[index] = min(max(origin + rates.cell_length * mean_cell, left), right)
        p_true = max(band.p_true, 0) if band.p_passed > 0 else 0
        columns[0, index], columns[1, index] = band.value, band.support
        columns[2, index] = 1 if band.support > 2 else p_true
    return position, columns[0], columns[1], columns[2], state.labels, state.fits


@kernel
def polish_layout(
    lanes: Lanes,
    clones: IntArray,
    start: FloatArray,
    end: FloatArray,
    lengths: FloatArray,
    first_marker: float,
    rates: FilterParameters,
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the clones, starts and ends after centring each clone on its evenly spaced bands."""
    for _ in range(POLISHING_PASSES):
        position, value, _, p_true, labels, _ = compute_consensus(lanes, clones, start, end, rates)
        _space_evenly(position, value, p_true, first_marker)
        offsets = np.zeros(len(clones) + 1, np.int64)
        for step, clone in enumerate(clones):
            offsets[step + 1] = offsets[step] + lanes.offsets[clone + 1] - lanes.offsets[clone]
        middle = average_by_lane(offsets, labels, position, p_true)
        unsorted, clones = clones, np.empty_like(clones)
        start, end = np.empty_like(start), np.empty_like(end)
        for step, source in enumerate(np.argsort(middle, kind="mergesort")):
            clones[step] = unsorted[source]
            start[step] = middle[source] - lengths[clones[step]] / 2
            end[step] = middle[source] + lengths[clones[step]] / 2
    return clones, start, end


@kernel
def _space_evenly(
    position: FloatArray, value: FloatArray, p_true: FloatArray, first_marker: float
) -> None:
    """Replace each position by minus the number of true bands before it. Markers have no width."""
    total = 0.0
    for band in np.argsort(position, kind="mergesort"):
        width = p_true[band] if value[band] < first_marker else 0
        position[band], total = -(total + width / 2), total + width


@kernel
def average_by_lane(
    offsets: IntArray, labels: IntArray, values: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return each lane's weighted mean over its labels; the plain mean if all weights are 0."""
    means = np.zeros(len(offsets) - 1)
    for lane in range(len(means)):
        total = 1e-30
        for label in labels[offsets[lane] : offsets[lane + 1]]:
            means[lane] += (weights[label] + 1e-6) * values[label]
            total += weights[label] + 1e-6
        means[lane] /= total
    return means
