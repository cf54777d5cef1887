"""Merge the groups that the file's map has on one chromosome, unless genotypes contradict it.

Wide gaps without markers, and markers typed in only a few selected individuals, leave parts of a
chromosome unlinked to the rest. There the file's map is the only evidence.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import are_anticorrelated, compute_prefix_sums
from workbench.core.formatting import LN_10
from workbench.maps.model import UNPLACED
from workbench.methods.markers.building.build_state import MapBuildState
from workbench.methods.markers.datasets import MarkerPositions
from workbench.methods.markers.ordering.gap_support import FILE_LOD
from workbench.methods.markers.ordering.hmm import (
    GenotypeModel,
    compute_log_likelihood,
    run_em_step,
)
from workbench.methods.markers.ordering.layouts import OrderedGroup
from workbench.methods.markers.ordering.locus_order import MIN_INITIAL_GAP

# Recombination rates are modelled as exponential, so the file's odds cover up to this multiple of
# the typical rate.
MAX_RATE_FACTOR = FILE_LOD * LN_10
RATE_WINDOW = 0.1  # chain-scale length over which a local rate is measured
EM_ITERATIONS = 12  # for the gaps of a merged segment
UNASSIGNED_LABEL = re.compile(
    r"(?i)(chr[a-z]*?)?[ _.]?(0+|un?|unk\w*|un(placed|mapped|assigned)|na)"
)


class OrientedSegment(NamedTuple):
    """Ordered bins, oriented like the file's map."""

    markers: IntArray
    bins: IntArray  # one per marker
    phase_flipped: BoolArray
    totals: FloatArray
    gaps: FloatArray
    file_positions: FloatArray  # one per bin, ascending
    group_keys: tuple[int, ...]  # of the groups that it contains

    def flip_phase(self) -> "OrientedSegment":
        return self._replace(phase_flipped=~self.phase_flipped, totals=self.totals[:, ::-1])


def iter_merged_segments(
    data: MarkerPositions,
    state: MapBuildState,
    groups: Mapping[int, OrderedGroup],
    model: GenotypeModel,
) -> Iterator[OrientedSegment]:
    """Yield the segments that consist of several groups."""
    labels = {key: data.find_majority_chromosome(group.markers) for key, group in groups.items()}
    labels = {
        key: name for key, name in labels.items() if name and not UNASSIGNED_LABEL.fullmatch(name)
    }
    if not len(data.positions) or not 1 < len(set(labels.values())) < len(labels):
        return
    chromosomes: dict[str, list[OrientedSegment]] = {}
    for key in sorted(labels, key=lambda key: -len(groups[key].markers)):
        if segment := _create_segment(data, state, key, groups[key], labels[key]):
            chromosomes.setdefault(labels[key], []).append(segment)
    rate = _estimate_typical_rate(
        [segment for segments in chromosomes.values() for segment in segments]
    )
    for merged, *candidates in chromosomes.values() if rate else ():
        for candidate in candidates:
            merged = _try_merge(merged, candidate, rate, model) or merged
        if len(merged.group_keys) > 1:
            yield merged


def _create_segment(
    data: MarkerPositions, state: MapBuildState, key: int, group: OrderedGroup, label: str
) -> OrientedSegment | None:
    """Return `group` in the file's majority phase, or None if the file positions none of it."""
    from scipy.ndimage import median, median_filter

    markers, (locus_order, _, _, totals, *_) = group
    known = np.isfinite(file_positions := data.get_positions_on(label, markers))
    if not known.any():
        return None
    bins, all_bins = np.unique(locus_order.loci[known]), np.arange(locus_order.size)
    medians = np.interp(
        all_bins, bins, median(file_positions[known], locus_order.loci[known], bins)
    )
    positions = median_filter(medians, 5, mode="nearest")
    direction = -1 if are_anticorrelated(all_bins, positions) else 1
    kept = state.group[markers] != UNPLACED
    markers, loci = markers[kept], all_bins[::direction][locus_order.loci[kept]]
    phase_flipped = state.phase_flipped[markers]
    segment = OrientedSegment(
        markers,
        loci,
        phase_flipped,
        totals[::direction],
        locus_order.gaps[::direction],
        np.sort(positions),
        (key,),
    )
    return segment.flip_phase() if phase_flipped.mean() > 0.5 else segment


def _estimate_typical_rate(segments: list[OrientedSegment]) -> float:
    """Return the median chain distance per file unit where crossovers occur, or 0 if unknown."""
    file_spans = []
    for segment in segments:
        chain_positions = compute_prefix_sums(segment.gaps)
        edges = np.arange(0, chain_positions[-1], RATE_WINDOW)
        file_spans += np.diff(np.interp(edges, chain_positions, segment.file_positions)).tolist()
    median_span = float(np.median(file_spans or [0]))
    return median_span and RATE_WINDOW / median_span


def _try_merge(
    first: OrientedSegment, second: OrientedSegment, rate: float, model: GenotypeModel
) -> OrientedSegment | None:
    def compute_lod(segment: OrientedSegment) -> float:
        return (
            compute_log_likelihood(np.ascontiguousarray(segment.totals), segment.gaps, model)
            / LN_10
        )

    same_phase, opposite_phase = (
        _interleave_segments(first, phased, rate, model) for phased in (second, second.flip_phase())
    )
    best = (
        opposite_phase
        if compute_lod(opposite_phase) > compute_lod(same_phase) + FILE_LOD
        else same_phase
    )
    return (
        best if compute_lod(best) + FILE_LOD >= compute_lod(first) + compute_lod(second) else None
    )


def _interleave_segments(
    first: OrientedSegment, second: OrientedSegment, rate: float, model: GenotypeModel
) -> OrientedSegment:
    """Return the bins of both in the file's order, with the most likely gaps that it allows."""
    order = np.argsort(
        positions := np.append(first.file_positions, second.file_positions), kind="stable"
    )
    totals = np.concatenate([first.totals, second.totals])[order]
    expected_gaps = rate * np.diff(positions[order])
    is_junction = np.diff(order < len(first.file_positions))
    fitted_gaps = np.abs(
        np.diff(np.append(compute_prefix_sums(first.gaps), compute_prefix_sums(second.gaps))[order])
    )
    gaps = np.maximum(np.where(is_junction, expected_gaps, fitted_gaps), MIN_INITIAL_GAP)
    max_gaps = np.where(is_junction, MAX_RATE_FACTOR * gaps, np.inf)
    for _ in range(EM_ITERATIONS):
        gaps = np.minimum(run_em_step(totals, gaps, model)[0], max_gaps)
    return OrientedSegment(
        np.append(first.markers, second.markers),
        np.argsort(order)[np.append(first.bins, len(first.file_positions) + second.bins)],
        np.append(first.phase_flipped, second.phase_flipped),
        totals,
        gaps,
        positions[order],
        first.group_keys + second.group_keys,
    )
