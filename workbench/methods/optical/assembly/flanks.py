"""Find how far from each end of an alignment its match becomes significant."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.aligner.scores import ScoringParameters, score_chunk
from workbench.methods.optical.assembly.pileup import Pileup
from workbench.methods.optical.noise.model import OpticalNoiseModel

FLANK_SCORE = 4.0  # alignment score that a flank needs, so that it is not a chance match


class AlignmentFlanks(NamedTuple):
    """Indices of matched pairs, as [side, alignment]."""

    outer: IntArray  # the ends of the maximum-scoring segment
    inner: IntArray  # the first pairs that are `FLANK_SCORE` inside those ends


def find_flanks(pileup: Pileup, noise: OpticalNoiseModel) -> AlignmentFlanks:
    alignments, aligner = pileup.alignments, Aligner(pileup.contigs, noise)
    target, scoring = aligner.target, aligner.scoring
    kb = target.origins[alignments.target][pileup.pair_alignment] + pileup.contig_bp / 1000
    column = np.searchsorted(target.kb, kb - 1e-4).clip(max=len(target.kb) - 1)
    gains, chunks, outliers = np.zeros(len(kb)), pileup.chunks, pileup.outliers
    query_steps = np.abs(np.diff(alignments.pairs.query_site))
    spanned = np.diff(column)[chunks.pair].clip(1, target.fitted_chunks.shape[1])
    entries = target.fitted_chunks[column[chunks.pair + 1], spanned - 1]
    gains[chunks.pair] = _score_chunks(
        chunks.size / 1000, query_steps[chunks.pair], entries, scoring
    )
    skipped = query_steps[outliers.pair] + outliers.spanned - 2
    gains[outliers.pair] = scoring.outlier + scoring.outlier_site * skipped
    return AlignmentFlanks(*_find_flank_pairs(gains, alignments.offsets))


@kernel
def _score_chunks(
    kb: FloatArray, intervals: IntArray, entries: FloatArray, scoring: ScoringParameters
) -> FloatArray:
    scores = np.empty(len(kb))
    for chunk in range(len(kb)):
        size, precision, base = entries[chunk]
        scores[chunk] = score_chunk(scoring, kb[chunk], intervals[chunk], size, precision, base)
    return scores


@kernel
def _find_flank_pairs(gains: FloatArray, offsets: IntArray) -> tuple[IntArray, IntArray]:
    """Return the outer and inner pairs. `gains[pair]` scores the chunk that starts there."""
    outer = np.empty((2, len(offsets) - 1), np.int64)
    inner = np.empty_like(outer)
    for row in range(len(offsets) - 1):
        left = right = start = offsets[row]
        best = total = 0.0
        for pair in range(offsets[row], offsets[row + 1] - 1):
            total += gains[pair]
            if total <= 0:
                start, total = pair + 1, 0.0
            elif total > best:
                left, right, best = start, pair + 1, total
        outer[0, row], outer[1, row] = left, right
        pair, total = left, 0.0
        while pair < right and total < FLANK_SCORE:
            pair, total = pair + 1, total + gains[pair]
        inner[0, row] = pair
        pair, total = right, 0.0
        while pair > left and total < FLANK_SCORE:
            pair, total = pair - 1, total + gains[pair - 1]
        inner[1, row] = pair
    return outer, inner
