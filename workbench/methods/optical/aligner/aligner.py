"""Align a set of query maps to a set of target maps."""

import math
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import BoolArray, FloatArray, IntArray, NumericArray
from workbench.core.arrays import compute_prefix_sums
from workbench.methods.optical.aligner import hits as hit
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.decoding import QueryBatch, TargetData, decode_alignments
from workbench.methods.optical.aligner.merged_sites import (
    merge_close_sites,
    pack_queries,
    pack_target,
    score_self_intervals,
)
from workbench.methods.optical.aligner.results import (
    Alignments,
    concatenate_alignments,
    merge_alignments,
)
from workbench.methods.optical.aligner.scan import scan_target
from workbench.methods.optical.aligner.scores import LIKELIHOOD, PARTIAL, create_scoring
from workbench.methods.optical.aligner.seeds import IntervalSeedIndex, build_index, search_index
from workbench.methods.optical.aligner.selection import AnchorBlock, extend_anchors
from workbench.methods.optical.datasets import SiteMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel

AUTOMATIC, INDEX, EXHAUSTIVE = "automatic", "index", "exhaustive"
MAX_BATCH_QUERIES = 25_000  # bounds the memory of a batch
MIN_BATCH_QUERIES = 250  # the smallest batch that amortises the tables of a scan
ANCHORS_PER_BLOCK = 4096  # keeps blocks short enough for progress and cancellation
MAX_SCAN_ONLY_COLUMNS = 20_000  # a target of this size is scanned about as fast as an index is read
# The index is used if it resolves this much of a pilot.
PILOT_QUERY_COUNT, MIN_RESOLVED_FRACTION = 100, 0.25
# Nats above `Aligner.null_score`, at which a scan is unlikely to do better.
RESOLVED_SCORE_MARGIN = 8.0
RESOLVED_LENGTH_FRACTION = 0.8  # of the query's length; a longer remainder may align elsewhere


@dataclass(frozen=True)
class AlignerOptions:
    """With AUTOMATIC, queries that the index does not resolve are searched exhaustively."""

    score: str = LIKELIHOOD
    ends: str = PARTIAL  # WHOLE; OVERHANG, past the target's ends; PARTIAL, clipped anywhere
    strategy: str = AUTOMATIC
    anchor_count: int = 8  # anchors extended for each window, about 48 sites of a query
    min_score: float | None = None  # for all but a query's best alignment; None for `null_score`
    # An anchor below this fraction of the best is skipped where a confident alignment exists.
    weak_anchor_ratio: float = 0.5
    min_best_score: float = -np.inf  # a query whose initial alignment cannot reach it is dropped


DEFAULT_OPTIONS = AlignerOptions()


def estimate_null_score(site_count: int) -> float:
    """Return roughly the 90th percentile of unrelated best scores on `site_count` target sites."""
    return math.log(2 * site_count + 1)


class Aligner:
    """Holds the precomputed tables of one set of targets. Thread-safe."""

    def __init__(
        self, targets: SiteMaps, noise: OpticalNoiseModel, options: AlignerOptions = DEFAULT_OPTIONS
    ) -> None:
        self.targets = targets
        self.noise = noise
        self.options = options
        intervals = targets.compute_intervals()
        mean_fragment = intervals.mean() / 1000 if intervals.any() else noise.spacing_kb
        self.scoring = create_scoring(noise, options.score, options.ends, mean_fragment)
        merged_sites = merge_close_sites(targets, noise.merge_distance_kb)
        self.target = pack_target(targets, merged_sites, noise, self.scoring)
        self._target_data = TargetData(merged_sites, self.target, targets.lengths)

    def with_options(self, **changes: Any) -> "Aligner":
        """Return an aligner that shares these tables; `changes` must not affect the scoring."""
        aligner = copy(self)
        aligner.options = replace(self.options, **changes)
        return aligner

    @cached_property
    def index(self) -> IntervalSeedIndex:
        return build_index(self.target, self.noise)

    @property
    def null_score(self) -> float:
        return 0.0 if self.scoring.is_soma else estimate_null_score(len(self.target.kb))

    def align_queries(
        self, queries: SiteMaps, job: Job | None = None, stage: str = "Aligning"
    ) -> Alignments:
        """Return each query's best alignment, whatever its score, and others that reach
        `min_score`.
        """
        job, queries, strategy = job or Job(), queries.strip_metadata(), self.options.strategy
        if strategy == AUTOMATIC and not self._should_use_index(queries, job):
            strategy = EXHAUSTIVE

        def align_span(span: tuple[int, int], job: Job) -> Alignments:
            batch = self._prepare_queries(queries.select_maps(np.arange(*span)))
            alignments = self._align_batch(batch, strategy, job)
            return alignments.replace(query=alignments.query + np.int32(span[0]))

        size_range = MIN_BATCH_QUERIES, MAX_BATCH_QUERIES
        return concatenate_alignments(job.map_batches(stage, align_span, len(queries), size_range))

    def align_at_anchors(
        self, queries: SiteMaps, anchors: AlignmentAnchors, job: Job | None = None
    ) -> Alignments:
        """Extend alignments from known approximate positions, without a search."""
        batch = self._prepare_queries(queries)
        merged_sites, target = batch.merged_sites, self.target
        usable = (np.diff(merged_sites.offsets)[anchors.query] >= 2) & (
            np.diff(target.offsets)[anchors.target] >= 2
        )
        order = np.flatnonzero(usable)[np.argsort(anchors.query[usable], kind="stable")]
        query, map_index, strand, query_bp, target_bp = anchors.select_rows(order)
        axis = compute_prefix_sums(batch.queries.lengths + 1)
        first, last = merged_sites.offsets[query], merged_sites.offsets[query + 1] - 1
        query_kb = query_bp / 1000 / batch.scale
        site = _find_nearest(
            merged_sites.kb + axis[merged_sites.map_index], query_kb + axis[query], first, last
        )
        target_kb = (
            target.origins[map_index]
            + target_bp / 1000
            + strand * (merged_sites.kb[site] - query_kb)
        )
        column = _find_nearest(
            target.kb, target_kb, target.offsets[map_index], target.offsets[map_index + 1] - 1
        )
        cells = np.column_stack(
            [strand < 0, np.where(strand < 0, last - site, site - first), column, 0 * column]
        )
        return self._extend_anchors(batch, query, cells, job or Job())

    def compute_self_scores(self, queries: SiteMaps) -> FloatArray:
        """Return each query's score against itself, a measure of its information content."""
        parts: list[FloatArray] = [np.empty(0)]
        for start, stop in split_range(len(queries), MAX_BATCH_QUERIES):
            batch = queries.strip_metadata().select_maps(np.arange(start, stop))
            merged_sites = merge_close_sites(batch, self.noise.merge_distance_kb, self.noise.scale)
            scores = score_self_intervals(merged_sites, self.noise, self.scoring)
            parts.append(
                np.bincount(merged_sites.map_index, scores, stop - start).astype(float, copy=False)
            )
        return np.concatenate(parts)

    def _prepare_queries(self, queries: SiteMaps) -> QueryBatch:
        scale = self.noise.scale
        merged_sites = merge_close_sites(queries, self.noise.merge_distance_kb, scale)
        return QueryBatch(
            merged_sites, pack_queries(merged_sites, queries.lengths / 1000 / scale), scale
        )

    def _align_batch(self, batch: QueryBatch, strategy: str, job: Job) -> Alignments:
        all_queries = np.arange(len(batch.queries.lengths))
        if strategy != AUTOMATIC:
            return self._search_and_extend(batch, all_queries, strategy, job)
        indexed = self._search_and_extend(batch, all_queries, INDEX, job, self.null_score)
        is_resolved = self._is_resolved(indexed, batch)
        scanned = self._search_and_extend(batch, np.flatnonzero(~is_resolved), EXHAUSTIVE, job)
        return merge_alignments(indexed.select_rows(is_resolved[indexed.query]), scanned)

    def _should_use_index(self, queries: SiteMaps, job: Job) -> bool:
        if len(self.target.kb) <= MAX_SCAN_ONLY_COLUMNS or len(queries) < PILOT_QUERY_COUNT:
            return False
        pilot, silent_job = np.arange(PILOT_QUERY_COUNT), job.create_child(lambda _: None)
        batch = self._prepare_queries(
            queries.select_maps(pilot * len(queries) // PILOT_QUERY_COUNT)
        )
        alignments = self._search_and_extend(batch, pilot, INDEX, silent_job, self.null_score)
        return bool(self._is_resolved(alignments, batch).mean() >= MIN_RESOLVED_FRACTION)

    def _is_resolved(self, alignments: Alignments, batch: QueryBatch) -> BoolArray:
        is_confident = ~alignments.is_secondary & (
            alignments.score >= self.null_score + RESOLVED_SCORE_MARGIN
        )
        kb = (alignments.query_end - alignments.query_start) / 1000 / batch.scale
        lengths = batch.queries.lengths
        return (
            np.bincount(alignments.query, kb * is_confident, len(lengths))
            > RESOLVED_LENGTH_FRACTION * lengths
        )

    def _search_and_extend(
        self,
        batch: QueryBatch,
        query_indices: IntArray,
        strategy: str,
        job: Job,
        min_best_score: float = -np.inf,
    ) -> Alignments:
        windows = hit.split_into_windows(batch.queries, query_indices)
        anchor_count = self.options.anchor_count
        if strategy == INDEX:
            hits = search_index(batch.queries, windows, self.target, self.index, anchor_count, job)
        else:
            hits = scan_target(
                batch.queries, windows, self.target, (self.noise, self.scoring), anchor_count, job
            )
        is_weak = (
            hits[:, :, hit.SCORE] < self.options.weak_anchor_ratio * hits[:, :1, hit.SCORE]
        ).ravel()
        hits, query = hits.reshape(-1, hits.shape[2]), np.repeat(windows.query, anchor_count)
        order = np.lexsort((-hits[:, hit.SCORE], query))
        order = order[hits[order, hit.SCORE] > 0]
        anchors = np.column_stack([hits[order, hit.STRAND : hit.COLUMN + 1], is_weak[order]])
        min_best_score = max(min_best_score, self.options.min_best_score)
        return self._extend_anchors(batch, query[order], anchors, job, min_best_score)

    def _extend_anchors(
        self,
        batch: QueryBatch,
        query: IntArray,
        cells: NumericArray,
        job: Job,
        min_best_score: float = -np.inf,
    ) -> Alignments:
        query_indices, first = np.unique(query.astype(np.int64), return_index=True)
        offsets, cells = np.append(first, len(query)), np.ascontiguousarray(cells, np.int64)
        min_score = self.null_score if self.options.min_score is None else self.options.min_score
        block_bounds = np.unique(
            [
                *np.searchsorted(first, np.arange(0, len(query), ANCHORS_PER_BLOCK)),
                0,
                len(query_indices),
            ]
        )

        def extend_block(span: tuple[int, int]) -> Alignments:
            anchors = AnchorBlock(
                query_indices[span[0] : span[1]],
                offsets[span[0] : span[1] + 1],
                cells,
                min_best_score,
            )
            records, steps = extend_anchors(
                batch.queries, anchors, float(min_score), self.target, self.scoring
            )
            return decode_alignments(records, steps, batch, self._target_data)

        return concatenate_alignments(
            job.map_distributed("Aligning", extend_block, list(pairwise(block_bounds)) or [(0, 0)])
        )


def _find_nearest(
    axis: FloatArray, positions: FloatArray, first: IntArray, last: IntArray
) -> IntArray:
    after = np.searchsorted(axis, positions).clip(first + 1, last)
    return after - (positions - axis[after - 1] < axis[after] - positions)
