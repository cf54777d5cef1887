"""BubbleCluster's sketch: a few points, such that every marker lies in the bubble of one.

Kernels see a marker as `bits[parent, word]`, and the sketch as `columns[parent, word, column]`,
with each point in two columns: as it is, and in the other phase.
"""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel, popcount
from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import AnyArray, FloatArray, IntArray, NumericArray
from workbench.methods.markers.datasets import pack_bits, unpack_bits
from workbench.methods.markers.genetics.linkage import (
    Linkage,
    compute_linkage,
    compute_linkage_matrix,
    count_called_individuals,
    flip_phase,
)
from workbench.methods.markers.ordering.hmm import sum_calls_by_locus

BUBBLE_RADIUS = 0.06  # recombination fraction from a point to its markers, without errors
MAX_BUBBLE_RADIUS = 0.2  # the same, after adding the estimated noise
BLOCK_RADIUS = 0.03  # the same, within which markers may share their errors
MIN_CHI_SQUARE = 14.0  # LOD 3: a stray marker in a bubble is outvoted, so this can be low
MAX_POINTS = 2_000  # bounds the comparisons per marker
COLUMN_BITS = 13  # enough for the columns of 2 * MAX_POINTS points
MAX_SAMPLE_MARKERS, MAX_SAMPLE_CALLS = 20_000, 20_000_000  # bound the time of one sketch
DENSE_MARKER_COUNT = 1_000  # above this, nearest neighbours differ mostly by errors
MIN_SHARED_CALLS = 20  # of a typical marker pair; with fewer, the points are imputed
COMPLETE_CALL_FRACTION = 0.7  # a point this complete is kept whatever its size
# Markers per bubble in each round; rounds stop below this fraction of the sample.
IMPUTATION_MIN_SIZES, MIN_RETAINED_FRACTION = (3, 5, 7, 10, 14, 18), 0.1
MARKER_CHUNK_SIZE = 1 << 14  # markers per task


class Sketch(NamedTuple):
    points: IntArray  # alleles: the consensus of each bubble
    sizes: IntArray  # number of sampled markers in each bubble
    seeds: IntArray  # one marker of each bubble


class NearestPoints(NamedTuple):
    """For each marker: its best point, and its LOD with the best point of another label."""

    point: IntArray
    link: Linkage
    runner_up_lod: FloatArray


@kernel
def _count_mismatches(bits: IntArray, columns: IntArray, count: int, counts: IntArray) -> None:
    """Count shared calls (counts[0]) and mismatches (counts[1]) with the first `count` columns."""
    shared, mismatches = counts[0], counts[1]
    shared[:count] = 0
    mismatches[:count] = 0
    for word in range(bits.shape[1]):
        marker_a, marker_b = bits[0, word], bits[1, word]
        columns_a, columns_b = columns[0, word], columns[1, word]
        for column in range(count):
            point_a, point_b = columns_a[column], columns_b[column]
            shared[column] += popcount((marker_a | marker_b) & (point_a | point_b))
            mismatches[column] += popcount((marker_a & point_b) | (marker_b & point_a))


@kernel
def _compute_chi_square(
    shared: np.int32, mismatches: np.int32, null_mismatch: np.float32
) -> np.float32:
    """One-sided test against unlinked markers, whose mismatch rate is `null_mismatch`."""
    deficit = max(null_mismatch * np.float32(shared) - np.float32(mismatches), np.float32(0))
    return (
        deficit
        * deficit
        / (np.float32(shared) * null_mismatch * (np.float32(1) - null_mismatch) + np.float32(1e-3))
    )


@kernel
def _find_greedy_cover(phases: IntArray, null_mismatch: np.float32, radius: np.float32) -> IntArray:
    """Return the markers of `phases[phase, marker]` that lie in the bubble of no earlier one."""
    columns = np.zeros((2, phases.shape[3], 2 * MAX_POINTS), np.uint64)
    counts, seeds = np.zeros((2, 2 * MAX_POINTS), np.int32), np.zeros(MAX_POINTS, np.int64)
    count = 0
    for marker in range(phases.shape[1]):
        _count_mismatches(phases[0, marker], columns, 2 * count, counts)
        covered = False
        for column in range(2 * count):
            shared, mismatches = counts[0, column], counts[1, column]
            significant = _compute_chi_square(shared, mismatches, null_mismatch) >= np.float32(
                MIN_CHI_SQUARE
            )
            covered |= bool(significant & (np.float32(mismatches) <= radius * np.float32(shared)))
        if not covered and count < MAX_POINTS:
            for phase in range(2):
                for parent in range(2):
                    for word in range(phases.shape[3]):
                        columns[parent, word, 2 * count + phase] = phases[
                            phase, marker, parent, word
                        ]
            seeds[count] = marker
            count += 1
    return seeds[:count]


@kernel
def _find_best_columns(
    markers: IntArray, columns: IntArray, labels: IntArray, null_mismatch: np.float32
) -> IntArray:
    """Return each marker's best column, and its best column of another label or -1."""
    count, mask = len(labels), (1 << COLUMN_BITS) - 1
    counts, keys = np.zeros((2, count), np.int32), np.zeros(count, np.int32)
    result = np.zeros((2, len(markers)), np.int32)
    for marker in range(len(markers)):
        _count_mismatches(markers[marker], columns, count, counts)
        best = runner_up = np.int32(-1)
        for column in range(count):  # the key's low bits hold the column, so this vectorises
            score = _compute_chi_square(counts[0, column], counts[1, column], null_mismatch)
            keys[column] = np.int32(np.float32(4) * score) << COLUMN_BITS | column
            best = max(best, keys[column])
        label = labels[best & mask]
        for column in range(count):
            runner_up = max(runner_up, keys[column] if labels[column] != label else np.int32(-1))
        result[0, marker], result[1, marker] = (
            best & mask,
            runner_up & mask if runner_up >= 0 else -1,
        )
    return result


def _to_kernel_layout(alleles: IntArray) -> IntArray:
    return np.ascontiguousarray(alleles).reshape(len(alleles), 2, -1)


def _get_null_mismatch_rate(alleles: IntArray) -> np.float32:
    return np.float32(1 / 2 if alleles.shape[2] == 1 else 3 / 8)


def find_nearest_points(
    alleles: IntArray, points: IntArray, labels: NumericArray, job: Job
) -> NearestPoints:
    phases = np.stack([_to_kernel_layout(points), _to_kernel_layout(flip_phase(points))], axis=1)
    columns = np.ascontiguousarray(phases.reshape(-1, *phases.shape[2:]).transpose(1, 2, 0))
    column_labels = np.repeat(labels, 2).astype(np.int32)

    def search_chunk(span: tuple[int, int]) -> tuple[AnyArray, ...]:
        block = alleles[slice(*span)]
        best, runner_up = (
            _find_best_columns(
                _to_kernel_layout(block), columns, column_labels, _get_null_mismatch_rate(alleles)
            )
            // 2
        )
        runner_up_lod, contested = np.zeros(len(block)), runner_up >= 0
        if contested.any():
            runner_up_lod = compute_linkage(block, points[runner_up]).robust_lod * contested
        return best, runner_up_lod, *compute_linkage(block, points[best])

    parts = job.map_distributed(
        "Grouping the markers", search_chunk, split_range(len(alleles), MARKER_CHUNK_SIZE)
    )
    best, runner_up_lod, *link = map(np.concatenate, zip(*parts, strict=True))
    return NearestPoints(best, Linkage(*link), runner_up_lod)


def build_sketch(alleles: IntArray, candidates: IntArray, job: Job) -> Sketch:
    """Build a sketch from a sample of `candidates`, which are sorted most complete first."""
    sample_size = min(MAX_SAMPLE_MARKERS, MAX_SAMPLE_CALLS // (64 * alleles.shape[-1]))
    # Spread over the better half, to mix regions and marker types.
    if len(candidates) > sample_size:
        pool = max(len(candidates) // 2, sample_size)
        candidates = candidates[np.arange(sample_size) * pool // sample_size]
    sample = alleles[candidates]
    radius = min(BUBBLE_RADIUS + _estimate_noise(sample), MAX_BUBBLE_RADIUS)
    seeds = _select_seeds(sample, radius)
    sketch = _update_consensus(
        sample, Sketch(sample[seeds], np.ones(len(seeds), int), seeds), radius, job
    )
    if len(sample) >= DENSE_MARKER_COUNT and np.median(
        count_called_individuals(sample)
    ) ** 2 < MIN_SHARED_CALLS * _count_individuals(sample):
        sketch = _impute_points(sample, sketch, radius, job)
    kept = _select_seeds(sketch.points, BUBBLE_RADIUS * 2 / 3)
    sketch = _update_consensus(sample, Sketch(*(column[kept] for column in sketch)), radius, job)
    return sketch._replace(seeds=candidates[sketch.seeds])


def _count_individuals(alleles: IntArray) -> int:
    return int(count_called_individuals(np.bitwise_or.reduce(alleles, keepdims=True))[0])


def _impute_points(sample: IntArray, sketch: Sketch, radius: float, job: Job) -> Sketch:
    """Drop small bubbles, which can be chimeras of two chromosomes if markers share few calls.

    The large bubbles gain calls in each round, and absorb the markers of the dropped ones.
    """
    for min_size in IMPUTATION_MIN_SIZES:
        complete = count_called_individuals(
            sketch.points
        ) >= COMPLETE_CALL_FRACTION * _count_individuals(sample)
        large = complete | (sketch.sizes >= min_size)
        if sketch.sizes[large].sum() < MIN_RETAINED_FRACTION * len(sample):
            break
        sketch = _update_consensus(
            sample, Sketch(*(column[large] for column in sketch)), radius, job
        )
    return sketch


def _estimate_noise(sample: IntArray) -> float:
    if len(sample) < DENSE_MARKER_COUNT:
        return 0.0
    probes, targets = sample[1 :: 2 * len(sample) // 100 * 2], sample[: 4 * DENSE_MARKER_COUNT : 2]
    linkage = compute_linkage_matrix(probes, targets)
    return float(np.median(linkage.fraction[np.arange(len(probes)), linkage.lod.argmax(1)]))


def _select_seeds(alleles: IntArray, radius: float) -> IntArray:
    phases = np.stack([_to_kernel_layout(alleles), _to_kernel_layout(flip_phase(alleles))])
    return _find_greedy_cover(phases, _get_null_mismatch_rate(alleles), np.float32(radius))


def _update_consensus(sample: IntArray, sketch: Sketch, radius: float, job: Job) -> Sketch:
    """Set each point to the majority call of its bubble, and sort the largest bubbles first."""
    count, width = len(sketch.points), 64 * sample.shape[-1]
    nearest = find_nearest_points(sample, sketch.points, np.zeros(count), job)
    inside = (nearest.link.fraction <= 1.5 * radius) & (nearest.link.lod > 0)
    voters = unpack_bits(flip_phase(sample[inside], nearest.link.phase_flipped[inside]), width)
    votes = (
        sum_calls_by_locus(voters, nearest.point[inside], count)
        + unpack_bits(sketch.points, width) / 2
    )
    sizes = np.bincount(nearest.point[inside], minlength=count)
    order = np.argsort(-sizes, kind="stable")[: max(np.count_nonzero(sizes), 1)]
    return Sketch(pack_bits(votes > votes[:, ::-1])[order], sizes[order], sketch.seeds[order])


def find_marker_blocks(alleles: IntArray) -> tuple[IntArray, IntArray]:
    """Return one marker of each set of nearly equal markers, and each marker's set."""
    order = np.argsort(-count_called_individuals(alleles), kind="stable")
    seeds = order[_select_seeds(alleles[order], BLOCK_RADIUS)]
    return seeds, find_nearest_points(alleles, alleles[seeds], np.zeros(len(seeds)), Job(1)).point
