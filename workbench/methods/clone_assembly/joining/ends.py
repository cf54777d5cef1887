"""Scoring of contig ends against each other, and of the two sides of a cut in a contig."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    BoolArray,
    FloatArray,
    IntArray,
)
from workbench.core.column_table import ColumnTable
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import EndProfileT, FingerprintModel

CHUNK_SIZE = 200  # ends or end pairs in one thread-pool task
OUTER_CLONE_COUNT, SAMPLED_CLONE_COUNT = 20, 50  # per end; organelle clones can lie thousands deep
PILEUP_SPAN = 0.3  # clone lengths; 2 * OUTER_CLONE_COUNT clones in it exceed 100-fold coverage
OVERLAP_TOLERANCE = 0.25  # clone lengths between the best overlap and the one laid out


@dataclass(frozen=True, eq=False)
class EndOverlaps(ColumnTable):
    """Scored pairs of ends. End 2c is the left end of contig c, and end 2c + 1 its right."""

    first: IntArray
    second: IntArray
    log_ratio: FloatArray
    overlap: FloatArray


def extract_right_end(model: FingerprintModel, contig: Contig) -> Contig:
    """Return the clones that inform the contig's right end, subsampled in a deep pileup."""
    indices = np.flatnonzero(contig.end > contig.right - model.overlap_grid[-1])
    if len(indices) > OUTER_CLONE_COUNT + SAMPLED_CLONE_COUNT:
        inwards = indices[np.argsort(-contig.end[indices], kind="stable")]
        sample = np.linspace(OUTER_CLONE_COUNT, len(indices) - 1, SAMPLED_CLONE_COUNT).astype(
            np.intp
        )
        indices = np.sort(np.append(inwards[:OUTER_CLONE_COUNT], inwards[sample]))
    return contig[indices]


def extract_ends(model: FingerprintModel, contigs: Sequence[Contig]) -> list[Contig]:
    """Return the left and right end of each contig, oriented with the end on the right."""
    return [end for contig in contigs for end in _extract_both_ends(model, contig)]


def _extract_both_ends(model: FingerprintModel, contig: Contig) -> tuple[Contig, Contig]:
    """Cached, because most contigs persist from one round or edit to the next."""
    if (both_ends := model.end_cache.get(contig)) is None:
        both_ends = model.end_cache[contig] = (
            extract_right_end(model, contig.flip_orientation()),
            extract_right_end(model, contig),
        )
    return both_ends


class EndMatcher(Generic[EndProfileT]):
    """Scores pairs of ends, and caches the scores for as long as both ends recur."""

    def __init__(self, model: FingerprintModel[EndProfileT], exact: bool = True) -> None:
        """Unless `exact`, an end whose clones moved but kept their order is not recomputed."""
        self._model = model
        self._exact = exact
        self._profiles: dict[bytes, EndProfileT] = {}
        self._scores: dict[tuple[bytes, bytes], tuple[float, float]] = {}
        self._lock = threading.Lock()

    def match_ends(
        self, ends: Sequence[Contig], job: Job, owners: IntArray | None = None
    ) -> EndOverlaps:
        """Return the candidate pairs of `ends`, best first, except those with equal `owners`.

        By default consecutive ends share an owner, as `extract_ends` lists them.
        """
        with self._lock:
            return self._match_ends(
                ends, job, np.arange(len(ends)) // 2 if owners is None else owners
            )

    def _compute_key(self, end: Contig) -> bytes:
        """Return the cache key of `end`; both ends of a singleton have the same key."""
        positions = (end.right - np.stack(end.bounds)).round(6).tobytes() if self._exact else b""
        return end.items.tobytes() + positions

    def _match_ends(self, ends: Sequence[Contig], job: Job, owners: IntArray) -> EndOverlaps:
        end_indices = {
            self._compute_key(end): index for index, end in reversed(list(enumerate(ends)))
        }
        if len(end_indices) < 2:
            return EndOverlaps(*np.empty((2, 0), np.int64), *np.empty((2, 0)))
        keys, model = list(end_indices)[::-1], self._model
        uncached = [key for key in keys if key not in self._profiles]
        computed = job.map_chunked(
            "Reading contig ends",
            model.compute_end_profile,
            [ends[end_indices[key]] for key in uncached],
            CHUNK_SIZE,
        )
        profiles = self._profiles | dict(zip(uncached, computed, strict=True))
        self._profiles = {key: profiles[key] for key in keys}
        pairs = model.screen_end_pairs(list(self._profiles.values()), job)
        first, second = np.array([end_indices[key] for key in keys])[pairs]
        different_owner = owners[first] != owners[second]
        scores = self._score_pairs(
            [(keys[a], keys[b]) for a, b in pairs[:, different_owner].T.tolist()], job
        )
        end_overlaps = EndOverlaps(
            first[different_owner], second[different_owner], scores[:, 0], scores[:, 1]
        )
        return end_overlaps.select_rows(np.argsort(-end_overlaps.log_ratio, kind="stable"))

    def _score_pairs(self, pairs: list[tuple[bytes, bytes]], job: Job) -> FloatArray:
        pairs = [pair if pair[0] < pair[1] else (pair[1], pair[0]) for pair in pairs]
        uncached, profiles = [pair for pair in pairs if pair not in self._scores], self._profiles
        curves = job.map_chunked(
            "Comparing contig ends",
            lambda pair: self._model.compute_overlap_curve(profiles[pair[0]], profiles[pair[1]]),
            uncached,
            CHUNK_SIZE,
        )
        computed = zip(*marginalize_curves(self._model, np.array(curves)), strict=True)
        scores = self._scores | dict(zip(uncached, computed, strict=True))
        self._scores = {
            pair: score
            for pair, score in scores.items()
            if pair[0] in profiles and pair[1] in profiles
        }
        return np.array([scores[pair] for pair in pairs]).reshape(-1, 2)


def marginalize_curves(
    model: FingerprintModel, curves: FloatArray, expected_overlap: float | None = None
) -> tuple[FloatArray, FloatArray]:
    """Return each curve's log mean ratio over all overlaps, and its best overlap.

    With `expected_overlap`, only overlaps within OVERLAP_TOLERANCE of it contribute.
    """
    overlaps = model.overlap_grid
    curves = curves.reshape(-1, len(overlaps))
    if expected_overlap is not None:
        distance = np.abs(overlaps - np.clip(expected_overlap, overlaps[0], overlaps[-1]))
        curves = np.where(
            distance <= OVERLAP_TOLERANCE * model.typical_clone_length, curves, -np.inf
        )
    peak = curves.max(axis=1)
    mean = np.exp(curves - peak[:, None]).mean(axis=1)
    return peak + np.log(mean), overlaps[curves.argmax(axis=1)]


def compute_join_curve(model: FingerprintModel, left: Contig, right: Contig) -> FloatArray:
    profiles = (
        model.compute_end_profile(extract_right_end(model, side))
        for side in (left, right.flip_orientation())
    )
    return model.compute_overlap_curve(*profiles)


def score_join(model: FingerprintModel, left: Contig, right: Contig) -> float:
    """Return the log ratio that `left` and `right` overlap about as they are positioned."""
    curve = compute_join_curve(model, left, right)
    scores, _ = marginalize_curves(model, curve, left.right - right.left)
    return float(scores[0])


def compute_join_scores(
    model: FingerprintModel,
    contig: Contig,
    lower_bounds: FloatArray,
    confident_score: float,
    ignored: BoolArray | None = None,
) -> FloatArray:
    """Return, for each i, the log ratio that items[:i] overlap items[i:].

    A lower bound above `confident_score` is returned as it is. Clones marked in `ignored` count
    neither for nor against a join.
    """
    scores, counted = lower_bounds.astype(np.float64), np.ones(len(contig), bool)
    if ignored is not None and np.count_nonzero(~ignored) > 1:
        counted, (start, end) = ~ignored, contig.bounds
        for item in np.flatnonzero(ignored):
            scores[slice(*np.searchsorted(contig.middle, [start[item], end[item]]))] = -np.inf
    scores[0] = np.nan
    contig, radius = contig[counted], 2 * model.overlap_grid[-1]
    cuts = (np.cumsum(counted) - counted).clip(1, len(contig) - 1)
    middle, last_scored = contig.middle, None
    for index in np.flatnonzero(scores < confident_score):
        cut = cuts[index]
        if last_scored is not None and _are_in_one_pileup(
            middle, cuts[last_scored], cut, model.typical_clone_length
        ):
            # One cut stands for the pileup.
            scores[index] = max(scores[last_scored], confident_score)
            continue
        first, last = np.searchsorted(middle, [middle[cut - 1] - radius, middle[cut] + radius])
        scores[index] = score_join(model, contig[first:cut], contig[cut : last + 1])
        last_scored = index
    return scores


def _are_in_one_pileup(middle: FloatArray, cut: int, later_cut: int, typical_length: float) -> bool:
    """Return whether both cuts lie in a pileup so deep that they must score alike."""
    first, last = cut - OUTER_CLONE_COUNT, later_cut + OUTER_CLONE_COUNT
    return (
        first >= 0
        and last < len(middle)
        and middle[last] - middle[first] < PILEUP_SPAN * typical_length
    )
