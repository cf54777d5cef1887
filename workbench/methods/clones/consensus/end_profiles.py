"""The likelihood ratio that the ends of two contigs overlap, for every amount of overlap.

Each end profile gives the positions of its bands. A band inside the overlap was missed by all the
other contig's clones there, or comigrated with another of their bands, or matches one of its bands.
Depth does not make that certain: a fraction of a consensus is discordant, as junction fragments and
miscounted doublets are, and a fraction is misplaced, as after a wrong order of the end clones.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_offsets
from workbench.methods.clones.consensus.consensus_filter import (
    LIVE_COUNT,
    FilterParameters,
    FilterState,
    compute_band_variance,
    create_cell_layout,
    run_filter,
)
from workbench.methods.clones.noise.lanes import (
    COMIGRATION_RADIUS,
    MATCH_RADIUS_SDS,
    Lanes,
    compute_error_density,
)

CELL_COUNT = 48  # of a profile, from just outside the contig inwards
END_CLONE_CELLS = 28  # cells that a typical end clone spans
MIN_CELL_PROBABILITY = 1e-3  # smaller terms of a convolution are skipped, for speed
MISPLACEMENT_SD = 6.0  # cells; a quarter of a clone, the error of a wrong order near an end
SCREENED_PROBABILITY = 0.3  # a band is screened at the depths where it lies with this probability


def _create_misplacement_kernel() -> FloatArray:
    """Return [from, to]: a Gaussian step between cells, reflected at both ends of a profile."""
    cells = np.arange(CELL_COUNT)
    images = np.array([cells, -1 - cells, 2 * CELL_COUNT - 1 - cells])
    weights = np.exp(-(((images[:, :, None] - cells) / MISPLACEMENT_SD) ** 2) / 2).sum(axis=0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


MISPLACEMENT_KERNEL = _create_misplacement_kernel()


class ContigEndProfile(NamedTuple):
    # A column per band: value (ascending), support, inverse density, and its depth in cells.
    bands: FloatArray
    posterior: FloatArray  # [band, cell]; the last row is the probability that a band was seen
    loci: FloatArray = np.empty(0)  # of its clones' ends on a reference


@kernel
def compute_end_profile(
    lanes: Lanes, clones: IntArray, start: FloatArray, end: FloatArray, rates: FilterParameters
) -> tuple[FloatArray, FloatArray]:
    """Return the bands and posterior of the `ContigEndProfile` of the right end of these clones."""
    layout, _ = create_cell_layout(clones, start, end, rates.cell_length, CELL_COUNT)
    state = run_filter(lanes, layout, rates)
    return extract_end_profile(state, layout.window_stop[-1] - 1, rates.misplacement)


@kernel
def extract_end_profile(
    state: FilterState, last_cell: int, misplacement: float
) -> tuple[FloatArray, FloatArray]:
    probability, live = state.posterior.probability, state.active.live
    band_count = state.active.counts[LIVE_COUNT]
    bands = np.zeros((4, band_count), np.float32)
    posterior = np.zeros((band_count + 1, CELL_COUNT), np.float32)
    rows = np.empty(CELL_COUNT, np.int64)
    for cell in range(CELL_COUNT):
        rows[cell] = (last_cell - cell) % len(probability)
        posterior[band_count, cell] = 1 - state.posterior.unseen[rows[cell]]
    for index in range(band_count):
        band, cumulative = state.active.bands[live[index]], 0.0
        bands[0, index], bands[1, index] = band.value, band.support
        bands[2, index] = band.inverse_density
        for cell in range(CELL_COUNT):
            mass = probability[rows[cell], band.slot]
            cumulative += mass
            bands[3, index] += cumulative <= SCREENED_PROBABILITY
            _add_mass(posterior[index], cell, mass, misplacement)
    return bands, posterior


@kernel
def _add_mass(posterior: FloatArray, cell: int, mass: float, misplacement: float) -> None:
    """Add `mass` at `cell`, and spread the fraction `misplacement` of it over its surroundings."""
    spread = np.float32(mass * misplacement if mass > MIN_CELL_PROBABILITY else 0)
    posterior[cell] += mass - spread
    for target in range(CELL_COUNT if spread else 0):
        posterior[target] += spread * MISPLACEMENT_KERNEL[cell, target]


def iter_screening_lanes(
    profiles: Sequence[ContigEndProfile], depths: Sequence[int]
) -> Iterator[Lanes]:
    """Yield, for each depth in cells, the bands of each profile that probably lie within it."""
    value, _, inverse_density, depth = np.concatenate(
        [profile.bands for profile in profiles], axis=1
    )
    offsets = compute_offsets([profile.bands.shape[1] for profile in profiles])
    for max_depth in depths:
        selected = np.flatnonzero(depth < max_depth)
        yield Lanes(np.searchsorted(selected, offsets), value[selected], inverse_density[selected])


def compute_overlap_curve(
    first: ContigEndProfile, second: ContigEndProfile, rates: FilterParameters
) -> FloatArray:
    """Return the curve whose entry k has cell i of `first` on cell k - i of `second`."""
    return _compute_overlap_curve(*first[:2], *second[:2], rates)


@kernel
def _compute_overlap_curve(
    bands: FloatArray,
    posterior: FloatArray,
    other_bands: FloatArray,
    other_posterior: FloatArray,
    rates: FilterParameters,
) -> FloatArray:
    cell, systematic = rates.cell_length, rates.systematic_variance
    curve, padded = np.zeros(CELL_COUNT), np.zeros(2 * CELL_COUNT, np.float32)
    joint = np.empty(CELL_COUNT, np.float32)
    _convolve_cells(posterior[-1], other_posterior[-1], padded, joint)
    product = np.ones(CELL_COUNT)
    visible = _compute_visibility(bands[0], other_bands[0], other_posterior, rates)
    free = _score_unmatched(posterior, visible, other_posterior[-1], product, curve)
    visible = _compute_visibility(other_bands[0], bands[0], posterior, rates)
    other_free = _score_unmatched(other_posterior, visible, posterior[-1], product, curve)
    for shift in range(CELL_COUNT):
        curve[shift] += rates.concordance * cell * joint[shift]
    low, radius = 0, MATCH_RADIUS_SDS * 2**0.5
    for band in range(bands.shape[1]):
        while low < other_bands.shape[1] and other_bands[0, low] < bands[0, band] - radius:
            low += 1
        for other_band in range(low, other_bands.shape[1]):
            if other_bands[0, other_band] > bands[0, band] + radius:
                break
            variance = compute_band_variance(bands[1, band], systematic)
            variance += compute_band_variance(other_bands[1, other_band], systematic)
            density = compute_error_density(bands[0, band] - other_bands[0, other_band], variance)
            weight = density * min(bands[2, band], other_bands[2, other_band])
            weight *= rates.concordance / cell
            _convolve_cells(posterior[band], other_posterior[other_band], padded, joint)
            _add_match(joint, np.float32(weight), free[band], other_free[other_band], product)
        if band % 16 == 15:
            _rescale_product(product, curve)
    for shift in range(CELL_COUNT):
        curve[shift] += np.log(product[shift])
    return curve


@kernel
def _convolve_cells(
    first: FloatArray, second: FloatArray, padded: FloatArray, out: FloatArray
) -> None:
    for cell in range(CELL_COUNT):
        padded[CELL_COUNT + cell], out[cell] = second[cell], 0
    # Four cells in one pass, because storing `out` costs more than the arithmetic.
    for cell in range(0, CELL_COUNT, 4):
        a, b, c, d = first[cell], first[cell + 1], first[cell + 2], first[cell + 3]
        if a + b + c + d > MIN_CELL_PROBABILITY:
            for shift in range(CELL_COUNT):
                index = np.uint64(CELL_COUNT - cell - 3 + shift)
                near = a * padded[index + np.uint64(3)] + b * padded[index + np.uint64(2)]
                out[shift] += near + c * padded[index + np.uint64(1)] + d * padded[index]


@kernel
def _compute_visibility(
    value: FloatArray,
    other_values: FloatArray,
    posterior: FloatArray,
    rates: FilterParameters,
) -> FloatArray:
    """Return, for each value, the probability that the other end can show it at all.

    It cannot if the band is discordant, or if a band of the other end clone hides it.
    """
    visible, low = np.full(len(value), np.float32(rates.concordance)), 0
    for band in range(len(value) if rates.comigration_probability else 0):
        while low < len(other_values) and other_values[low] < value[band] - COMIGRATION_RADIUS:
            low += 1
        for other_band in range(low, len(other_values)):
            if other_values[other_band] > value[band] + COMIGRATION_RADIUS:
                break
            visible[band] *= (
                1 - rates.comigration_probability * posterior[other_band, :END_CLONE_CELLS].sum()
            )
    return visible


@kernel
def _score_unmatched(
    posterior: FloatArray,
    visible: FloatArray,
    seen: FloatArray,
    product: FloatArray,
    curve: FloatArray,
) -> FloatArray:
    """Score every band as missed by the other contig; return the factors that undo this."""
    free = np.empty((len(posterior) - 1, CELL_COUNT), np.float32)
    padded = np.zeros(2 * CELL_COUNT, np.float32)
    for band in range(len(free)):
        _convolve_cells(posterior[band], seen, padded, free[band])
        for shift in range(CELL_COUNT):
            missed = np.float32(1) - visible[band] * free[band, shift]
            product[shift] *= missed
            free[band, shift] = np.float32(1) / missed
        if band % 128 == 127:
            _rescale_product(product, curve)
    _rescale_product(product, curve)
    return free


@kernel
def _add_match(
    joint: FloatArray,
    weight: np.float32,
    free: FloatArray,
    other_free: FloatArray,
    product: FloatArray,
) -> None:
    """Marginalize over the match, and reduce both bands' weights for further matches."""
    for shift in range(CELL_COUNT):
        factor = np.float32(1) + weight * joint[shift] * free[shift] * other_free[shift]
        product[shift] *= factor
        free[shift] /= factor
        other_free[shift] /= factor


@kernel
def _rescale_product(product: FloatArray, curve: FloatArray) -> None:
    """Move `product` into `curve` only when it leaves the safe range; logarithms are slow."""
    for shift in range(CELL_COUNT):
        if not 1e-50 < product[shift] < 1e50:
            curve[shift], product[shift] = curve[shift] + np.log(product[shift]), 1
