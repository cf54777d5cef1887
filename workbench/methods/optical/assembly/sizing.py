"""Fit a consensus map's interval sizes by robust least squares over all chunks, in kb."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.arrays import compute_offsets, concatenate_ranges
from workbench.methods.optical.assembly.pileup import Pileup
from workbench.methods.optical.noise.model import OpticalNoiseModel

BIWEIGHT_CUTOFF_SDS = 5.5  # a chunk beyond this has weight 0; it may be of another allele
DRAFT_WEIGHT = 0.02  # of one molecule, so that an uncovered interval keeps its size
AMBIGUOUS_SITE_SDS = 3.0  # within this distance, a single observation may be of either of two sites
# Pure desorption below the first, pure blur above the second.
DESORPTION_SHARPNESS, BLUR_SHARPNESS = 1.5, 3.0
MAX_LOSS_PROBABILITY = 0.6  # a fragment that is lost more often is absent from the consensus
REWEIGHTINGS = 2  # iterations of reweighted least squares after the first fit
MIN_INTERVAL_BP = 50.0  # keeps the sites in order


class IntervalSizes(NamedTuple):
    bp: FloatArray
    spread: FloatArray  # the standard deviation of one molecule's measurement of the interval


class _ChunkShapes(NamedTuple):
    """The distinct chunks: runs of intervals, of which the first or the last may count half."""

    chunk_shape: IntArray
    first: IntArray
    spanned: IntArray
    half_first: BoolArray
    half_last: BoolArray


def fit_interval_sizes(pileup: Pileup, noise: OpticalNoiseModel) -> IntervalSizes:
    """Return the sizes. A chunk that spans missed sites measures the sum of its intervals."""
    contigs, shapes = pileup.contigs, _classify_chunks(pileup, noise)
    draft_kb, shape, shape_count = contigs.sizes / 1000, shapes.chunk_shape, len(shapes.first)
    sums, hidden, end_variance = _build_design_terms(shapes, pileup, noise)
    variance = noise.compute_variance(sums @ draft_kb) + end_variance
    # Desorption loses the distance to a hidden site, whereas blur shifts it to the next chunk.
    desorbed = np.interp(noise.sharpness, [DESORPTION_SHARPNESS, BLUR_SHARPNESS], [1, 0])
    lost = desorbed * (hidden + _estimate_unseen_loss(noise) * (sums @ draft_kb))
    excess = pileup.chunks.size / 1000 - (sums @ draft_kb - lost)[shape]
    prior = DRAFT_WEIGHT / np.asarray(noise.compute_variance(draft_kb))
    change, weight = np.zeros(len(prior)), np.ones(len(shape))
    for _ in range(REWEIGHTINGS + 1):
        precision = np.bincount(shape, weight, shape_count) / variance
        weighted_excess = np.bincount(shape, weight * excess, shape_count) / variance
        normal = sums.T @ sparse.diags_array(precision) @ sums + sparse.diags_array(prior)
        scaling = sparse.diags_array(1 / normal.diagonal())
        change = cg(normal, sums.T @ weighted_excess, change, rtol=1e-3, maxiter=60, M=scaling)[0]
        residual = excess - (sums @ change)[shape]
        weight = (1 - residual**2 / (BIWEIGHT_CUTOFF_SDS**2 * variance)[shape]).clip(0) ** 2

    single = np.flatnonzero(shapes.spanned[shape] == 1)
    interval = shapes.first[shape[single]]
    squares = np.bincount(interval, residual[single] ** 2, len(draft_kb)) + noise.compute_variance(
        draft_kb
    )
    spread = np.sqrt(squares / np.bincount(interval, minlength=len(draft_kb)).clip(1))
    sizes = (draft_kb + change) * 1000 * _compute_local_stretch(pileup, noise)
    return IntervalSizes(sizes.clip(MIN_INTERVAL_BP), spread * 1000)


def _classify_chunks(pileup: Pileup, noise: OpticalNoiseModel) -> _ChunkShapes:
    """Group the chunks by the intervals that they measure.

    Where a molecule has one of two close sites, the aligner picks the one that fits better. That
    would bias the sizes, so such an observation is placed midway between the two.
    """
    contigs, chunks = pileup.contigs, pileup.chunks
    distance = np.full((2, len(pileup.site)), np.inf)  # from each pair to a skipped site
    passing = chunks.select_rows(chunks.spanned > 1)
    distance[1, passing.pair] = contigs.sizes[passing.site]
    distance[0, passing.pair + 1] = contigs.sizes[
        contigs.advance_sites(passing.site, passing.spanned - 1)
    ]
    ambiguous = distance.min(axis=0) < 1000 * AMBIGUOUS_SITE_SDS * np.sqrt(
        noise.compute_variance(noise.spacing_kb)
    )
    leftward = ambiguous & (distance[0] < distance[1])

    first, spanned = chunks.site.copy(), chunks.spanned + leftward[chunks.pair]
    first[leftward[chunks.pair]] = contigs.advance_sites(first[leftward[chunks.pair]], -1)
    spanned += (ambiguous & ~leftward)[chunks.pair + 1]
    span_limit = int(spanned.max(initial=0)) + 1
    key = (
        (first * span_limit + spanned) * 4 + ambiguous[chunks.pair] * 2 + ambiguous[chunks.pair + 1]
    )
    used = np.zeros(len(contigs.positions) * span_limit * 4, bool)
    used[key] = True
    run, halves = np.divmod(np.flatnonzero(used), 4)
    shape = np.cumsum(used, dtype=np.int32)[key] - 1
    return _ChunkShapes(shape, *np.divmod(run, span_limit), halves >= 2, halves % 2 == 1)


def _build_design_terms(
    shapes: _ChunkShapes, pileup: Pileup, noise: OpticalNoiseModel
) -> tuple[sparse.csr_array, FloatArray, FloatArray]:
    """Return three terms for each shape.

    They are the weights of the intervals in its size, the expected distance from its ends to sites
    that they hide, and the variance due to its ambiguous ends.
    """
    contigs, spanned, shape_count = pileup.contigs, shapes.spanned, len(shapes.first)
    shape, bounds = np.repeat(np.arange(shape_count), spanned), compute_offsets(spanned)
    intervals = contigs.advance_sites(
        shapes.first[shape], concatenate_ranges(np.zeros_like(spanned), spanned)
    )
    kb, half = contigs.sizes[intervals] / 1000, np.zeros(len(shape), bool)
    half[bounds[:-1][shapes.half_first]] = half[bounds[1:][shapes.half_last] - 1] = True
    sums = sparse.csr_array(
        (1 - half / 2, intervals, bounds), (shape_count, len(contigs.positions))
    )

    def compute_hidden_distance(distance: FloatArray) -> FloatArray:
        hidden = noise.detected * _compute_merge_probability(distance, noise)
        return distance * hidden / (2 * (1 - noise.detected) + hidden)

    cumulative = np.cumsum(kb)
    to_right = cumulative[bounds[1:] - 1][shape] - cumulative
    nearest = np.minimum(to_right, np.bincount(shape, kb, shape_count)[shape] - to_right).clip(0)
    distance = np.where(
        half, compute_hidden_distance(kb) / 2, compute_hidden_distance(nearest) * ~np.roll(half, -1)
    )
    return (
        sums,
        np.bincount(shape, distance, shape_count).astype(float),
        np.bincount(shape, half * kb**2 / 4, shape_count).astype(float),
    )


def _compute_merge_probability(kb: FloatArray, noise: OpticalNoiseModel) -> FloatArray:
    """Return the probability that two sites `kb` apart are seen as one.

    It exceeds the fitted probability that a matched site hides its neighbour, since either site may
    be the matched one.
    """
    fitted = noise.compute_merge_probability(kb)
    return fitted / (1 - noise.detected * (1 - fitted) / 2)


def _estimate_unseen_loss(noise: OpticalNoiseModel) -> float:
    """Return the fraction of a molecule that is lost in fragments absent from the consensus.

    They lie beside a false cut, or are retained too rarely for both their sites to be called.
    """
    kb = np.linspace(0, 8 * noise.resolution_kb, 400)
    hidden, false_density = _compute_merge_probability(kb, noise), noise.false_per_100kb / 100
    true_density = (1 - noise.false_site_fraction) / (noise.spacing_kb - noise.dead_zone_kb)
    density = 2 * false_density * true_density + true_density**2 * (hidden > MAX_LOSS_PROBABILITY)
    return float(np.trapezoid(kb * hidden * density, kb))


def _compute_local_stretch(pileup: Pileup, noise: OpticalNoiseModel) -> FloatArray:
    """Return the mean stretch at each site, which is the local error of the draft's scale."""
    first, last = pileup.end_sites
    covered = first, pileup.contigs.count_steps(first, last)
    total = pileup.contigs.compute_coverage(*covered, pileup.alignments.stretch / noise.scale - 1)
    return 1 + total / pileup.contigs.compute_coverage(*covered).clip(1)
