"""FPC's Sulston score: the probability that unrelated clones share at least so many bands."""

import numpy as np

from workbench.compute.jit import kernel
from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import FloatArray, IntArray
from workbench.methods.clones.datasets import Fingerprints

PAIRS_PER_BLOCK = 50_000  # in one task


def compute_sulston_scores(
    library: Fingerprints,
    first: IntArray,
    second: IntArray,
    tolerance: float,
    gel_length: float,
    job: Job,
) -> tuple[IntArray, FloatArray]:
    """Return each pair's number of bands that match within `tolerance`, and its score."""
    from scipy.special import bdtrc

    def score_block(span: tuple[int, int]) -> tuple[IntArray, FloatArray]:
        pairs = np.stack([first[slice(*span)], second[slice(*span)]], dtype=np.int64)
        matches = count_matches(library.offsets, library.bands, library.channels, pairs, tolerance)
        min_count, max_count = np.sort(library.offsets[pairs + 1] - library.offsets[pairs], axis=0)
        match_probability = 1 - max(1 - 2 * tolerance / gel_length, 0.0) ** max_count
        return matches, bdtrc(matches - 1, min_count, match_probability)

    blocks = job.map_blocks(
        "Counting matching bands", score_block, split_range(len(first), PAIRS_PER_BLOCK) or [(0, 0)]
    )
    matches, scores = map(np.concatenate, zip(*blocks, strict=True))
    return matches, scores


@kernel
def count_matches(
    offsets: IntArray,
    bands: FloatArray,
    channels: IntArray,
    pairs: IntArray,
    tolerance: float,
) -> IntArray:
    matches = np.zeros(pairs.shape[1], np.int64)
    for pair in range(len(matches)):
        first, second = offsets[pairs[0, pair]], offsets[pairs[1, pair]]
        first_stop, second_stop, count = offsets[pairs[0, pair] + 1], offsets[pairs[1, pair] + 1], 0
        while first < first_stop and second < second_stop:
            if channels[first] != channels[second]:
                lower = channels[first] < channels[second]
                first, second = first + lower, second + (not lower)
                continue
            difference = bands[first] - bands[second]
            count += abs(difference) <= tolerance
            first, second = first + (difference <= tolerance), second + (difference >= -tolerance)
        matches[pair] = count
    return matches
