"""Depth, coverage normalised by the alignment probability, and copy number segments."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import AnyArray, BoolArray, FloatArray, IntArray
from workbench.core.arrays import compute_offsets, concatenate_ranges
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import LN_10
from workbench.maps.model import UNPLACED, Map
from workbench.methods.optical.aligner.results import UNIQUENESS_THRESHOLD
from workbench.methods.optical.alignment.context import AlignmentContext
from workbench.methods.optical.copy_number.hmm import call_copy_numbers
from workbench.methods.optical.regions.intervals import split_at_origin

# Bins are the smallest multiple of the unit with these mean counts.
MOLECULES_PER_BIN, FORECAST_POINTS_PER_BIN, BIN_UNIT_BP = 10, 4, 10_000
MIN_USABLE_FRACTION = 0.75  # of a bin's simulated molecules must avoid gaps and contig ends
MIN_ALIGNMENT_RATE = 0.2  # a bin with a lower predicted rate is too uncertain to call


class CopyNumberSegments(NamedTuple):
    group: IntArray
    start: FloatArray
    end: FloatArray
    copies: FloatArray  # measured, not rounded
    molecules: FloatArray
    expected: FloatArray
    log10_ratio: FloatArray  # likelihood ratio against the normal copy number


@dataclass(frozen=True, eq=False)
class BinnedCoverage:
    """Molecules counted by midpoint. Contig g has the bins offsets[g]:offsets[g + 1]."""

    offsets: IntArray
    group: IntArray
    start: FloatArray
    end: FloatArray
    observed: FloatArray
    rate: FloatArray  # predicted fraction of molecules that align; NaN near gaps and ends
    expected: FloatArray  # at the normal copy number
    copy_number: FloatArray  # the call for each bin, in steps of 0.2
    ploidy: int
    segments: CopyNumberSegments

    @property
    def copies(self) -> FloatArray:
        return self.ploidy * self.observed / self.expected

    def get_bins(self, group: int) -> slice:
        return slice(self.offsets[group], self.offsets[group + 1])


def compute_depth_steps(
    start: FloatArray, end: FloatArray, length: float
) -> tuple[FloatArray, IntArray]:
    """Return ascending edges from 0 to `length` and the depth between them. Circles wrap."""
    _, starts, ends = split_at_origin(start, end, length)
    edges, edge_index = np.unique(
        np.concatenate([starts, ends, [0, length]]).round(), return_inverse=True
    )
    change = np.concatenate([np.ones(len(starts)), -np.ones(len(ends)), [0, 0]])
    return edges, np.cumsum(np.bincount(edge_index, change))[:-1].round().astype(np.int64)


def _compute_row_weights(context: AlignmentContext, map: Map) -> FloatArray:
    """Split each molecule among its placements by probability, unless the curator chose one."""
    placements, item_count = map.placements, len(map.items)
    is_first_piece = (context.gather_by_row(context.alignments.piece, 0) == 0) & (
        placements.group != UNPLACED
    )
    odds = (
        np.nan_to_num(context.gather_by_row(context.alignments.uniqueness, 0), nan=1)
        * is_first_piece
    )
    is_curated = (map.best_rows >= item_count) & is_first_piece[map.best_rows]
    odds = np.where(is_curated[placements.item], placements.rank == 0, odds)
    odds *= placements.group[map.best_rows][placements.item] != UNPLACED
    return odds / np.bincount(placements.item, odds, item_count)[placements.item].clip(1e-30)


def _locate_molecule_middles(map: Map, rows: IntArray, lengths: FloatArray) -> FloatArray:
    """The middles of the aligned parts alone avoid a breakpoint, which would look like a loss."""
    placements = map.placements
    aligned_middles = (placements.item_start[rows] + placements.item_end[rows]) / 2
    shifts = (0.5 - aligned_middles) * lengths[placements.item[rows]] * placements.strand[rows]
    return placements.middle[rows] + shifts


def compute_coverage(context: AlignmentContext, map: Map) -> BinnedCoverage | None:
    """Return the binned coverage, or None if there is no forecast to normalise by."""
    forecast = context.result.forecast
    logistic = context.fit_alignment_probability(context.get_threshold(map))
    weights = _compute_row_weights(context, map)
    reference = context.reference
    placements = map.placements
    if forecast is None or logistic is None or not weights.any() or not len(forecast.target):
        return None
    per_molecule = max(
        MOLECULES_PER_BIN / weights.sum(), FORECAST_POINTS_PER_BIN / len(forecast.target)
    )
    bin_bp = BIN_UNIT_BP * math.ceil(reference.lengths.sum() * per_molecule / BIN_UNIT_BP)
    counts = np.ceil(reference.lengths / bin_bp).astype(np.int64)
    offsets, group = compute_offsets(counts), np.repeat(np.arange(len(reference)), counts)
    start = concatenate_ranges(np.zeros_like(counts), counts) * float(bin_bp)
    end = np.minimum(start + bin_bp, reference.lengths[group])

    def sum_by_bin(
        map_index: IntArray, middle: FloatArray, values: FloatArray | BoolArray
    ) -> AnyArray:
        bin_index = (middle % reference.lengths[map_index] // bin_bp).astype(np.int64)
        return np.bincount(offsets[map_index] + bin_index, values, len(group))

    rows, is_usable = np.flatnonzero(weights), np.isfinite(forecast.self_score)
    middles = _locate_molecule_middles(map, rows, context.molecules.lengths)
    observed = sum_by_bin(placements.group[rows], middles, weights[rows])
    simulated_count, usable_count, probability_sum = (
        sum_by_bin(forecast.target, forecast.middle, values)
        for values in (
            np.ones(len(is_usable)),
            is_usable,
            np.nan_to_num(logistic.predict_probability(forecast.self_score)),
        )
    )
    rate = probability_sum / usable_count.clip(1)
    rate[(usable_count < MIN_USABLE_FRACTION * simulated_count) | (rate < MIN_ALIGNMENT_RATE)] = (
        np.nan
    )
    if not observed[np.isfinite(rate)].any():
        return None
    ploidy = context.settings.ploidy
    unique = sum_by_bin(placements.group[rows], middles, weights[rows] >= UNIQUENESS_THRESHOLD)
    expected, called = call_copy_numbers(observed, unique, rate, end - start, group, ploidy)
    segments = _merge_into_segments(called, observed, expected, (group, start, end), ploidy)
    copy_number = np.where(called >= 0, called, np.nan)
    return BinnedCoverage(
        offsets, group, start, end, observed, rate, expected, copy_number, ploidy, segments
    )


def require_coverage(coverage: BinnedCoverage | None) -> BinnedCoverage:
    if coverage is None:
        raise WorkbenchError(
            "There is no copy number for this map. It needs single molecules that were aligned "
            "here, to a reference whose contigs are several molecules long."
        )
    return coverage


def _merge_into_segments(
    called: FloatArray,
    observed: FloatArray,
    expected: FloatArray,
    bins: tuple[IntArray, FloatArray, FloatArray],
    ploidy: int,
) -> CopyNumberSegments:
    is_called = called >= 0
    called, (group, start, end) = called[is_called], (column[is_called] for column in bins)
    first = np.flatnonzero((np.diff(called, prepend=-1) != 0) | (np.diff(group, prepend=-1) != 0))
    last = np.append(first[1:], len(called)) - 1
    observed_count, expected_count = (
        np.add.reduceat(values[is_called], first) for values in (observed, expected)
    )
    log10_ratio = (
        observed_count * np.log(observed_count.clip(1e-9) / expected_count)
        - observed_count
        + expected_count
    ) / LN_10
    columns = (
        group[first],
        start[first],
        end[last],
        ploidy * observed_count / expected_count,
        observed_count,
        expected_count,
        log10_ratio,
    )
    return CopyNumberSegments(*(column[called[first] != ploidy] for column in columns))
