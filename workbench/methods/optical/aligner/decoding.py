"""Convert the kernels' records and steps to `Alignments`."""

from typing import NamedTuple

import numpy as np

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_offsets
from workbench.methods.optical.aligner import selection
from workbench.methods.optical.aligner.banded import COLUMN, OUTLIER, ROW
from workbench.methods.optical.aligner.merged_sites import MergedSites, PackedQueries, PackedTarget
from workbench.methods.optical.aligner.results import LEFT, RIGHT, Alignments, SitePairs

MAX_MERGED_SITES = 255  # site counts are stored as uint8


class QueryBatch(NamedTuple):
    merged_sites: MergedSites
    queries: PackedQueries
    scale: float


class TargetData(NamedTuple):
    merged_sites: MergedSites
    target: PackedTarget
    lengths: FloatArray  # bp


def decode_alignments(
    records: FloatArray, steps: IntArray, batch: QueryBatch, target_data: TargetData
) -> Alignments:
    query, reverse, pair_count, primary = (
        records[:, field].astype(np.int32)
        for field in (selection.QUERY, selection.STRAND, selection.PAIRS, selection.PIECE)
    )
    bounds, score = compute_offsets(pair_count), records[:, selection.SCORE]
    ends = steps[bounds[:-1]], steps[bounds[1:] - 1]
    (query_start, target_start), (query_end, target_end) = (
        _locate_ends(records, ends[side], side, batch.queries, target_data.target)
        for side in (LEFT, RIGHT)
    )
    length = batch.queries.lengths[query]
    map_index = target_data.target.map_index[ends[LEFT][:, COLUMN]]
    target_start, target_end = (
        np.stack([target_start, target_end]) - target_data.target.origins[map_index]
    ) * 1000
    wrap_offset = np.where(
        target_start >= target_data.lengths[map_index], target_data.lengths[map_index], 0
    )

    first_record = np.searchsorted(query, query)
    primary += first_record
    is_secondary = primary != np.arange(len(records))
    pieces_before = np.cumsum(~is_secondary)
    odds = np.exp(score - score[primary])
    return Alignments(
        query=query,
        target=map_index,
        strand=(1 - 2 * reverse).astype(np.int8),
        score=score.astype(np.float32),
        stretch=(records[:, selection.STRETCH] * batch.scale).astype(np.float32),
        piece=(pieces_before[primary] - pieces_before[first_record]).astype(np.int32),
        is_secondary=is_secondary,
        uniqueness=(odds / np.bincount(primary, odds)[primary]).astype(np.float32),
        query_start=np.where(reverse, length - query_end, query_start) * 1000 * batch.scale,
        query_end=np.where(reverse, length - query_start, query_end) * 1000 * batch.scale,
        target_start=np.maximum(target_start - wrap_offset, 0),
        target_end=target_end - wrap_offset,
        matched=pair_count,
        pairs=_decode_pairs(
            steps, np.repeat(query, pair_count), np.repeat(reverse, pair_count), batch, target_data
        ),
    )


def _locate_ends(
    records: FloatArray, step: IntArray, side: int, queries: PackedQueries, target: PackedTarget
) -> tuple[FloatArray, FloatArray]:
    """Return the alignments' ends on one `side`, on the query's strand and on the target's axis."""
    query, strand = (records[:, field].astype(int) for field in (selection.QUERY, selection.STRAND))
    stretch, column = records[:, selection.STRETCH], step[:, COLUMN]
    kb = queries.kb[strand, queries.offsets[query] + step[:, ROW]]
    overhang = np.minimum(
        (queries.lengths[query] - kb if side else kb) / stretch, target.clearance[side, column]
    )
    overhang *= (2 * side - 1) * (1 - records[:, selection.CLIPPED_LEFT + side])
    return kb + overhang * stretch, target.kb[column] + overhang


def _decode_pairs(
    steps: IntArray, query: IntArray, reverse: IntArray, batch: QueryBatch, target_data: TargetData
) -> SitePairs:
    offsets, row = batch.merged_sites.offsets, steps[:, ROW]
    query_index = np.where(reverse, offsets[query + 1] - 1 - row, offsets[query] + row)
    target_index = target_data.target.merged_site[steps[:, COLUMN]]
    return SitePairs(
        batch.merged_sites.first_site[query_index],
        batch.merged_sites.site_count[query_index].clip(max=MAX_MERGED_SITES).astype(np.uint8),
        target_data.merged_sites.first_site[target_index],
        target_data.merged_sites.site_count[target_index]
        .clip(max=MAX_MERGED_SITES)
        .astype(np.uint8),
        steps[:, OUTLIER].astype(bool),
    )
