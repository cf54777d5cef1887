"""A forward filter that follows a contig's true bands through its clones, from left to right.

Each active band has a probability for each cell of the contig; the remainder is the probability
that it is false. A clone is matched to the bands that it should cover and scored against them. It
then updates their posterior: a band that it shows lies inside it, and one that it lacks outside.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import (
    AnyArray,
    FloatArray,
    IntArray,
)
from workbench.methods.clones.noise.lanes import MATCH_RADIUS, Lanes, compute_error_density
from workbench.methods.clones.overlaps.matching import (
    MatchCandidates,
    allocate_candidates,
    keep_best_matching,
)

EDGE_SCALE = 0.6  # cells; the uncertainty of a clone's end
MARGIN_CELLS = 3  # cells beyond a clone's end that it may still cover
ORIGIN_CELLS = 48  # before a contig's start, so that no cell index is negative
MIN_FALSE_PROBABILITY = 0.02  # of a new band, so that no single band can veto an overlap
MIN_ACTIVE_PROBABILITY = 2e-3  # a band with less probability ahead is retired
EPSILON = 1e-10  # guards divisions and logarithms

# Kernels access the fields as attributes, which numpy's stubs cannot express.
RecordArray: TypeAlias = AnyArray
BAND_DTYPE = np.dtype(
    [
        ("value", "f4"),
        ("inverse_density", "f4"),
        ("support", "f4"),  # clones that show it
        ("p_true", "f4"),  # the probability that it is a true band
        ("p_passed", "f4"),  # the part of that probability in cells already passed
        ("moment", "f8"),  # probability times cell, summed over those cells
        ("slot", "i4"),
    ],
    align=True,
)
FIT_DTYPE = np.dtype([("log_ratio", "f4"), ("confident", "f4"), ("confident_seen", "f4")])


class FilterParameters(NamedTuple):
    detection: float
    false_band_rate: float
    systematic_variance: float
    cell_length: float  # in true bands
    comigration_probability: float = 0.0
    concordance: float = 1.0
    misplacement: float = 0.0


class CellLayout(NamedTuple):
    """The clones in order, with their positions in cells."""

    clones: IntArray
    start: FloatArray
    end: FloatArray
    window_start: IntArray  # the first cell that this clone or a later one needs
    window_stop: IntArray  # the cell after the last that any clone so far has reached


class BandPosterior(NamedTuple):
    """A ring buffer of cells: cell c is row c % rows of the first three arrays."""

    probability: FloatArray  # [row, slot]
    unseen: FloatArray  # the probability that all clones so far missed a band there
    cover: FloatArray  # by the current clone
    expected: FloatArray  # [slot]: the probability that the current clone shows the band
    factors: FloatArray  # [2, slot]: the update multiplies by the first + cover * the second


class ActiveBands(NamedTuple):
    bands: RecordArray  # of BAND_DTYPE
    live: IntArray  # the active bands, sorted by value
    merging: IntArray
    free: IntArray  # stack of free slots, the lowest on top
    counts: IntArray  # of all bands, of active bands, and of slots ever used


BAND_COUNT, LIVE_COUNT, SLOT_COUNT = 0, 1, 2


class FilterState(NamedTuple):
    posterior: BandPosterior
    active: ActiveBands
    labels: IntArray  # for each band of each clone, its index in active.bands
    fits: RecordArray  # of FIT_DTYPE, for each clone given the preceding ones


@kernel
def create_cell_layout(
    clones: IntArray, start: FloatArray, end: FloatArray, cell_length: float, kept_cells: int
) -> tuple[CellLayout, float]:
    """Return the layout and the position of cell 0. The right end is a cell boundary.

    The filter's last step keeps at least `kept_cells` cells.
    """
    right = end.max()
    origin = right - (int((right - start.min()) / cell_length) + ORIGIN_CELLS) * cell_length
    layout = CellLayout(
        clones,
        (start - origin) / cell_length,
        (end - origin) / cell_length,
        np.empty(len(clones), np.int64),
        np.empty(len(clones), np.int64),
    )
    stop = 0
    for step in range(len(clones)):
        stop = max(stop, int(np.ceil(layout.end[step] - 1e-6)) + MARGIN_CELLS)
        layout.window_stop[step] = stop
    first = stop - kept_cells
    for step in range(len(clones) - 1, -1, -1):
        first = min(first, int(layout.start[step]) - MARGIN_CELLS)
        layout.window_start[step] = first
    return layout, origin


@kernel
def run_filter(lanes: Lanes, layout: CellLayout, rates: FilterParameters) -> FilterState:
    total = max_bands = rows = 0
    for step, clone in enumerate(layout.clones):
        size = lanes.offsets[clone + 1] - lanes.offsets[clone]
        total, max_bands = total + size, max(max_bands, size)
        rows = max(rows, layout.window_stop[step] - layout.window_start[step] + 1)
    slots = min(8 * max_bands + 64, total + 1)
    posterior = BandPosterior(
        np.zeros((rows, slots), np.float32),
        np.ones(rows, np.float32),
        np.zeros(rows, np.float32),
        np.zeros(slots, np.float32),
        np.zeros((2, slots), np.float32),
    )
    live, merging = np.empty(slots, np.int32), np.empty(slots, np.int32)
    free = np.empty(slots, np.int32)
    for slot in range(slots):
        free[slot] = slots - 1 - slot
    active = ActiveBands(np.zeros(total, BAND_DTYPE), live, merging, free, np.zeros(3, np.int64))
    fits = np.zeros(len(layout.clones), FIT_DTYPE)
    state = FilterState(posterior, active, np.empty(total, np.int32), fits)
    _filter_clones(lanes, layout, rates, state)
    return state


@kernel
def _filter_clones(
    lanes: Lanes, layout: CellLayout, rates: FilterParameters, state: FilterState
) -> None:
    posterior, active, labels, fits = state
    candidates, band_offset, cells = allocate_candidates(len(active.live)), 0, (0, 0)
    for step, clone in enumerate(layout.clones):
        _evict_cells(posterior, active, cells[0], min(layout.window_start[step], cells[1]))
        cells = layout.window_start[step], layout.window_stop[step]
        _retire_bands(posterior, active, cells, MIN_ACTIVE_PROBABILITY)
        lane = slice(lanes.offsets[clone], lanes.offsets[clone + 1])
        value, inverse_density = lanes.value[lane], lanes.inverse_density[lane]
        new_true = _predict_bands(
            posterior, active.counts[SLOT_COUNT], cells, layout.start[step], layout.end[step], rates
        )
        length = (layout.end[step] - layout.start[step]) * rates.cell_length
        new_total = new_true + rates.false_band_rate * length + EPSILON
        count = _match_bands(
            value,
            inverse_density / np.float32(new_total),
            posterior.expected,
            active,
            rates,
            candidates,
        )
        unrelated = (rates.detection + rates.false_band_rate) * length + EPSILON
        fits[step].log_ratio = unrelated - new_total + len(value) * np.log(new_total / unrelated)
        _apply_misses(posterior, active, rates, fits[step])
        lane_labels = labels[band_offset : band_offset + len(value)]
        lane_labels[:] = -1
        _apply_matches(
            posterior, active, rates, (value, lane_labels), candidates, count, fits[step]
        )
        _update_posterior(posterior, active.counts[SLOT_COUNT], cells)
        _add_bands(
            posterior, active, cells, (value, inverse_density, lane_labels), new_true / new_total
        )
        _update_coverage(posterior, cells, rates)
        band_offset += len(value)
    for band in active.live[: active.counts[LIVE_COUNT]]:
        _finalize_band(posterior.probability, active.bands[band], cells)


@kernel
def _evict_cells(posterior: BandPosterior, active: ActiveBands, first: int, last: int) -> None:
    probability, bands = posterior.probability, active.bands
    for cell in range(first, last):
        row = cell % len(probability)
        for live in active.live[: active.counts[LIVE_COUNT]]:
            band = bands[live]
            band.p_passed += probability[row, band.slot]
            band.moment += probability[row, band.slot] * (cell + 0.5)
        probability[row, : active.counts[SLOT_COUNT]] = 0
        posterior.unseen[row] = 1


@kernel
def _retire_bands(
    posterior: BandPosterior, active: ActiveBands, cells: tuple[int, int], min_probability: float
) -> None:
    bands, live, free, probability = active.bands, active.live, active.free, posterior.probability
    count, kept = active.counts[LIVE_COUNT], 0
    for rank in range(count):
        band = bands[live[rank]]
        if band.p_true - band.p_passed >= min_probability:
            live[kept] = live[rank]
            kept += 1
        else:
            _finalize_band(probability, band, cells)
            free[len(free) - count + rank - kept] = band.slot
    active.counts[LIVE_COUNT] = kept


@kernel
def _finalize_band(probability: FloatArray, band: np.record, cells: tuple[int, int]) -> None:
    row = cells[0] % len(probability)
    for cell in range(*cells):
        band.p_passed += probability[row, band.slot]
        band.moment += probability[row, band.slot] * (cell + 0.5)
        row = row + 1 if row + 1 < len(probability) else 0


@kernel
def _predict_bands(
    posterior: BandPosterior,
    slots: int,
    cells: tuple[int, int],
    start: float,
    end: float,
    rates: FilterParameters,
) -> float:
    """Fill `cover` and `expected`; return the expected number of new true bands."""
    probability, unseen, cover, expected, _ = posterior
    expected[:slots] = 0
    new_true = 0.0
    for cell in range(*cells):
        row, inside = cell % len(probability), min(cell + 0.5 - start, end - cell - 0.5)
        cover[row] = 0 if inside < -MARGIN_CELLS else 1 / (1 + np.exp(-inside / EDGE_SCALE))
        seen = np.float32(cover[row] * rates.detection)
        new_true += seen * unseen[row] * rates.cell_length
        for slot in range(slots if seen else 0):
            expected[slot] += seen * probability[row, slot]
    return new_true


@kernel
def _match_bands(
    value: FloatArray,
    inverse_intensity: FloatArray,
    expected: FloatArray,
    active: ActiveBands,
    rates: FilterParameters,
    candidates: MatchCandidates,
) -> int:
    """Match a lane. `inverse_intensity` is that of new and false bands at each of its values."""
    bands, live, stop = active.bands, active.live, active.counts[LIVE_COUNT]
    first, second, odds = candidates.first, candidates.second, candidates.odds
    low = count = 0
    for lane_band in range(len(value)):
        while low < stop and bands[live[low]].value < value[lane_band] - MATCH_RADIUS:
            low += 1
        for rank in range(low, stop):
            band = bands[live[rank]]
            if band.value > value[lane_band] + MATCH_RADIUS or count == len(odds):
                break
            variance = 1 + compute_band_variance(band.support, rates.systematic_variance)
            p_shown = expected[band.slot]
            density = compute_error_density(value[lane_band] - band.value, variance)
            first[count], second[count] = lane_band, rank
            odds[count] = p_shown / (1 - p_shown) * density * inverse_intensity[lane_band]
            count += odds[count] > 1
    return keep_best_matching(candidates, count)


@kernel
def compute_band_variance(support: Any, systematic: float) -> Any:
    """Return the variance of a consensus band's value."""
    return systematic + (1 - systematic) / support


@kernel
def _apply_misses(
    posterior: BandPosterior, active: ActiveBands, rates: FilterParameters, fit: np.record
) -> None:
    """Treat every band as missed; `_apply_matches` then corrects the matched ones."""
    bands, expected, factors = active.bands, posterior.expected, posterior.factors
    product = 1.0
    for live in active.live[: active.counts[LIVE_COUNT]]:
        band = bands[live]
        p_shown = expected[band.slot]
        scale = 1 / (1 - p_shown)
        factors[0, band.slot], factors[1, band.slot] = scale, -scale * rates.detection
        band.p_true = (band.p_true - p_shown) * scale
        band.p_passed *= scale
        band.moment *= scale
        fit.confident += _is_confident(band, p_shown, rates)
        product *= 1 - p_shown
        if product < 1e-200:
            fit.log_ratio, product = fit.log_ratio + np.log(product), 1.0
    fit.log_ratio += np.log(product)


@kernel
def _is_confident(band: np.record, p_shown: float, rates: FilterParameters) -> bool:
    return band.support > 2 and p_shown > 0.95 * rates.detection


@kernel
def _apply_matches(
    posterior: BandPosterior,
    active: ActiveBands,
    rates: FilterParameters,
    lane: tuple[FloatArray, IntArray],
    candidates: MatchCandidates,
    count: int,
    fit: np.record,
) -> None:
    value, labels = lane
    for match in range(count):
        lane_band, label = candidates.first[match], active.live[candidates.second[match]]
        band = active.bands[label]
        p_shown = posterior.expected[band.slot]
        fit.log_ratio += np.log1p(candidates.odds[match])
        fit.confident_seen += _is_confident(band, p_shown, rates)
        band.p_true, band.p_passed, band.moment = 1 - MIN_FALSE_PROBABILITY / band.support**2, 0, 0
        posterior.factors[0, band.slot] = 0
        posterior.factors[1, band.slot] = band.p_true * rates.detection / p_shown
        band.support += 1
        band.value += (value[lane_band] - band.value) / band.support
        labels[lane_band] = label


@kernel
def _update_posterior(posterior: BandPosterior, slots: int, cells: tuple[int, int]) -> None:
    probability, cover, factors = posterior.probability, posterior.cover, posterior.factors
    for cell in range(*cells):
        row = cell % len(probability)
        covered = cover[row]
        for slot in range(slots):
            updated = probability[row, slot] * (factors[0, slot] + covered * factors[1, slot])
            probability[row, slot] = updated if updated > np.float32(EPSILON) else np.float32(0)


@kernel
def _add_bands(
    posterior: BandPosterior,
    active: ActiveBands,
    cells: tuple[int, int],
    lane: tuple[FloatArray, FloatArray, IntArray],
    true_probability: float,
) -> None:
    """Add the clone's unmatched bands, in the cells that it covers and earlier clones do not."""
    value, inverse_density, labels = lane
    bands, live, merging, free, counts = active
    probability, profile = posterior.probability, posterior.unseen * posterior.cover
    for cell in range(cells[1], cells[0] + len(probability)):
        profile[cell % len(probability)] = 0
    true_probability = min(true_probability, 1 - MIN_FALSE_PROBABILITY)
    profile *= true_probability / (profile.sum() + EPSILON)
    added = 0
    for lane_band in range(len(value)):
        if labels[lane_band] >= 0:
            continue
        labels[lane_band], band = counts[BAND_COUNT], bands[counts[BAND_COUNT]]
        band.value, band.inverse_density, band.support = (
            value[lane_band],
            inverse_density[lane_band],
            1,
        )
        counts[BAND_COUNT] += 1
        if counts[LIVE_COUNT] + added < len(live):
            band.p_true = true_probability
            band.slot = free[len(free) - 1 - counts[LIVE_COUNT] - added]
            counts[SLOT_COUNT] = max(counts[SLOT_COUNT], band.slot + 1)
            for row in range(len(probability)):
                probability[row, band.slot] = profile[row]
            merging[added] = labels[lane_band]
            added += 1
    _activate_bands(active, added)


@kernel
def _activate_bands(active: ActiveBands, added: int) -> None:
    """Merge the new bands into the active ones, and re-sort those whose values drifted."""
    bands, live, merging, _, counts = active
    old, counts[LIVE_COUNT] = counts[LIVE_COUNT], counts[LIVE_COUNT] + added
    while added:
        if old and bands[live[old - 1]].value > bands[merging[added - 1]].value:
            live[old + added - 1], old = live[old - 1], old - 1
        else:
            live[old + added - 1], added = merging[added - 1], added - 1
    for rank in range(1, counts[LIVE_COUNT]):
        if bands[live[rank]].value < bands[live[rank - 1]].value:
            live[rank], live[rank - 1] = live[rank - 1], live[rank]


@kernel
def _update_coverage(
    posterior: BandPosterior, cells: tuple[int, int], rates: FilterParameters
) -> None:
    for cell in range(*cells):
        row = cell % len(posterior.unseen)
        posterior.unseen[row] *= 1 - rates.detection * posterior.cover[row]
        posterior.unseen[row] = max(posterior.unseen[row], EPSILON)
