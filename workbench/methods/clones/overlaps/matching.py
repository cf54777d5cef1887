"""Order-preserving one-to-one matching of two sorted band lists, for the greatest total gain."""

from typing import NamedTuple

import numpy as np

from workbench.compute.jit import kernel
from workbench.core.array_types import FloatArray, IntArray

CANDIDATES_PER_BAND = 8  # mean capacity; a lane that needs more is a smear


class MatchCandidates(NamedTuple):
    """Candidate matches sorted by `first` and then `second`; the last two fields are scratch."""

    first: IntArray
    second: IntArray
    odds: FloatArray  # above 1
    total: FloatArray
    predecessor: IntArray


@kernel
def allocate_candidates(max_bands: int) -> MatchCandidates:
    capacity = CANDIDATES_PER_BAND * max_bands + 64
    return MatchCandidates(
        np.empty(capacity, np.int32),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.float32),
        np.empty(capacity, np.float32),
        np.empty(capacity, np.int32),
    )


@kernel
def keep_best_matching(candidates: MatchCandidates, count: int) -> int:
    """Move the candidates of the best matching to the front, and return their count."""
    first, second, odds, _, predecessor = candidates
    last = _link_chains(candidates, count)
    successor = -1
    while last >= 0:
        predecessor[last], successor, last = successor, last, predecessor[last]
    match_count = 0
    while successor >= 0:
        first[match_count], second[match_count] = first[successor], second[successor]
        odds[match_count] = odds[successor]
        match_count, successor = match_count + 1, predecessor[successor]
    return match_count


@kernel
def _link_chains(candidates: MatchCandidates, count: int) -> int:
    """Link each candidate to the best chain that it can extend; return the best chain's end."""
    first, second, odds, total, predecessor = candidates
    finalized, best_finalized, lowest = 0, -1, 0
    best = -1
    for current in range(count):
        if current == 0 or first[current] != first[current - 1]:
            lowest = second[current]
        while first[finalized] < first[current] and second[finalized] < lowest:
            if best_finalized < 0 or total[finalized] > total[best_finalized]:
                best_finalized = finalized
            finalized += 1
        link = (
            best_finalized if best_finalized < 0 or second[best_finalized] < second[current] else -1
        )
        for other in range(finalized if link == best_finalized else 0, current):
            precedes = first[other] < first[current] and second[other] < second[current]
            if precedes and (link < 0 or total[other] > total[link]):
                link = other
        predecessor[current] = link
        total[current] = np.log(odds[current]) + (total[link] if link >= 0 else np.float32(0))
        if best < 0 or total[current] > total[best]:
            best = current
    return best
