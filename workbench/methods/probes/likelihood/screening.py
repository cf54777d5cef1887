"""Select each clone's candidate partners by their shared hits.

Common probes are compared as bit sets, 64 to a word; rare probes through an inverted index.
"""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel, popcount
from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import deduplicate_pairs
from workbench.methods.probes.datasets import HIT, UNTESTED, SparseCalls

COMMON_HIT_FRACTION = 0.06  # of the clones; a probe that hits more is common
COMMON_WEIGHT = 2.0  # approximate natural log ratio of one shared hit of a common probe
CLONE_BLOCK_SIZE = 256  # clones per task
CACHE_BLOCK_SIZE = 1024  # partners whose bit sets stay in the CPU cache


class _HitIndex(NamedTuple):
    bits: IntArray  # [word, clone]
    bias: FloatArray  # the hits that a clone is expected to share with a random clone
    # Hits above the mean, scaled so that a product is the count shared by chance.
    excess: FloatArray
    rare: SparseCalls
    rare_by_probe: SparseCalls  # the transpose of `rare`
    weight: FloatArray


def find_candidate_pairs(
    calls: SparseCalls, probe_count: int, partner_count: int, job: Job
) -> IntArray:
    """Return the sorted distinct pairs, shape (2, n). A clone without hits has no partners."""
    index, hit_clones = _build_index(calls, probe_count), np.flatnonzero(calls.count_by_clone(HIT))
    partner_blocks = job.map_distributed(
        "Finding likely overlaps",
        lambda span: _find_top_partners(index, hit_clones[slice(*span)], partner_count),
        split_range(len(hit_clones), CLONE_BLOCK_SIZE),
    )
    second = np.concatenate([np.empty((0, partner_count), np.int64), *partner_blocks])
    first = np.broadcast_to(hit_clones[:, None], second.shape)[second >= 0]
    return deduplicate_pairs([(first, second[second >= 0])]).astype(np.int32)


def _build_index(calls: SparseCalls, probe_count: int) -> _HitIndex:
    clone_count, clone, hit = calls.clone_count, calls.clone, calls.call == HIT
    has_hits = calls.count_by_clone(HIT) > 0
    tested = np.count_nonzero(has_hits) - calls.count_by_probe(UNTESTED, probe_count)
    hit_fraction = (calls.count_by_probe(HIT, probe_count) / np.maximum(tested, 1)).clip(1e-9, 1)
    common = hit_fraction > COMMON_HIT_FRACTION
    width, dense = int(np.count_nonzero(common)), hit & common[calls.probe]
    table = np.zeros((clone_count, -(-width // 64) * 64), bool)
    table[clone[dense], (np.cumsum(common) - 1)[calls.probe[dense]]] = True
    bias = (
        np.einsum("ij,j->i", table[:, :width], hit_fraction[common])
        - (hit_fraction[common] ** 2).sum() / 2
    )
    excess = (table.sum(axis=1) - hit_fraction[common].sum()) / max(width, 30) ** 0.5
    rare = calls.select_cells(hit & ~dense)
    return _HitIndex(
        np.ascontiguousarray(np.packbits(table, axis=1).view(np.uint64).T),
        np.where(has_hits, bias, np.inf).astype(np.float32),
        excess.astype(np.float32),
        rare,
        rare.to_transposed(probe_count),
        (-np.log(hit_fraction) / COMMON_WEIGHT).astype(np.float32),
    )


@kernel
def _find_top_partners(index: _HitIndex, clones: IntArray, partner_count: int) -> IntArray:
    clone_count = len(index.bias)
    best, scores = np.full((len(clones), partner_count), -1), np.zeros((len(clones), partner_count))
    buffer = np.empty(CACHE_BLOCK_SIZE, np.float32)
    cursors = np.zeros(len(index.rare.probe), np.int32)
    # A block of partners stays in the cache for all `clones`.
    for first in range(0, clone_count, CACHE_BLOCK_SIZE):
        block = buffer[: min(CACHE_BLOCK_SIZE, clone_count - first)]
        for row, clone in enumerate(clones):
            _score_common_hits(index, clone, first, block)
            _add_rare_hits(index, clone, first, block, cursors)
            top_scores, top_partners = scores[row], best[row]
            min_score = np.float32(top_scores[-1])
            for partner in range(len(block)):
                if block[partner] > min_score and first + partner != clone:
                    rank = partner_count - 1
                    while rank and top_scores[rank - 1] < block[partner]:
                        top_scores[rank] = top_scores[rank - 1]
                        top_partners[rank] = top_partners[rank - 1]
                        rank -= 1
                    top_scores[rank], top_partners[rank] = block[partner], first + partner
                    min_score = np.float32(top_scores[-1])
    return best


@kernel
def _score_common_hits(index: _HitIndex, clone: int, first: int, block: FloatArray) -> None:
    bias, excess = index.bias[first:], index.excess[first:]
    clone_bias, clone_excess = index.bias[clone], index.excess[clone]
    for partner in range(len(block)):
        block[partner] = -clone_bias - bias[partner] - clone_excess * excess[partner]
    for word in range(len(index.bits)):
        clone_bits, partner_bits = index.bits[word, clone], index.bits[word, first:]
        for partner in range(len(block)):
            block[partner] += np.float32(np.int32(popcount(clone_bits & partner_bits[partner])))


@kernel
def _add_rare_hits(
    index: _HitIndex, clone: int, first: int, block: FloatArray, cursors: IntArray
) -> None:
    for cell in range(index.rare.offsets[clone], index.rare.offsets[clone + 1]):
        probe = index.rare.probe[cell]
        hit_clones = index.rare_by_probe.probe[
            index.rare_by_probe.offsets[probe] : index.rare_by_probe.offsets[probe + 1]
        ]
        while cursors[cell] < len(hit_clones) and hit_clones[cursors[cell]] < first + len(block):
            block[hit_clones[cursors[cell]] - first] += index.weight[probe]
            cursors[cell] += 1
