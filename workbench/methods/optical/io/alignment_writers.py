"""Export an alignment map as XMAP, BNX, BED and bedGraph."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray, NumericArray, TextArray
from workbench.core.errors import WorkbenchError
from workbench.maps.model import UNPLACED, Map
from workbench.methods.optical.alignment.context import AlignmentContext
from workbench.methods.optical.copy_number.coverage import (
    compute_coverage,
    compute_depth_steps,
    require_coverage,
)
from workbench.methods.optical.datasets import SiteMaps, get_numeric_ids, get_sequence_names
from workbench.methods.optical.io import xmap
from workbench.methods.optical.io.bnx import write_bnx
from workbench.methods.optical.io.cmap import write_rows
from workbench.methods.optical.regions.intervals import split_at_origin
from workbench.methods.optical.review.alignment.tables import find_informative_unaligned

MAX_BED_SCORE = 1000  # the limit in the BED specification


def _sort_active_rows(context: AlignmentContext, map: Map) -> IntArray:
    rows, placements = context.find_active_rows(map), map.placements
    return rows[np.lexsort((placements.start[rows], placements.group[rows]))]


def write_xmap(path: Path, map: Map, datasets: Sequence[SiteMaps], _: Job) -> None:
    context = AlignmentContext(map, datasets)
    rows = _sort_active_rows(context, map)
    alignments = context.alignments.select_rows(context.alignment_by_row[rows])
    xmap.write_xmap(
        path, alignments, context.molecules, context.reference, context.neg_log10_p[rows]
    )


def _write_molecules(path: Path, context: AlignmentContext, indices: IntArray) -> None:
    if not len(indices):
        raise WorkbenchError("No molecule matches this export format, so nothing was written.")
    molecules = context.molecules
    write_bnx(path, molecules.replace(names=get_numeric_ids(molecules)).select_maps(indices))


def write_filtered_bnx(path: Path, map: Map, datasets: Sequence[SiteMaps], _: Job) -> None:
    context = AlignmentContext(map, datasets)
    _write_molecules(path, context, context.find_retained_items(map))


def write_aligned_bnx(path: Path, map: Map, datasets: Sequence[SiteMaps], _: Job) -> None:
    placed = map.placements.group[map.best_rows] != UNPLACED
    _write_molecules(path, AlignmentContext(map, datasets), np.flatnonzero(placed))


def write_informative_bnx(path: Path, map: Map, datasets: Sequence[SiteMaps], _: Job) -> None:
    context = AlignmentContext(map, datasets)
    _write_molecules(path, context, np.sort(find_informative_unaligned(context, map)[0]))


def _replace_whitespace(names: TextArray) -> pl.Series:
    """Replace whitespace with underscores, since BED splits fields at any whitespace."""
    return pl.Series(names.tolist(), dtype=pl.String).str.replace_all(r"\s+", "_")


def _write_regions(
    path: Path, context: AlignmentContext, regions: Sequence[NumericArray], *extra_columns: object
) -> None:
    group, start, end = regions
    columns = [
        _replace_whitespace(get_sequence_names(context.reference)).gather(group),
        start.round().astype(np.int64),
        end.round().astype(np.int64),
        *extra_columns,
    ]
    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    write_rows(path, "", frame, decimals=3)


def write_bed(path: Path, map: Map, datasets: Sequence[SiteMaps], _: Job) -> None:
    """Write scores as -10 log10 p. A molecule that crosses a circle's origin gets two lines."""
    context, placements = AlignmentContext(map, datasets), map.placements
    rows = _sort_active_rows(context, map)
    length = context.reference.lengths[placements.group[rows]]
    source, start, end = split_at_origin(placements.start[rows], placements.end[rows], length)
    order = np.lexsort((start, placements.group[rows[source]]))
    rows = rows[source[order]]
    _write_regions(
        path,
        context,
        (placements.group[rows], start[order], end[order]),
        _replace_whitespace(map.items[placements.item[rows]]),
        (10 * context.neg_log10_p[rows]).clip(0, MAX_BED_SCORE).round().astype(np.int64),
        np.where(placements.strand[rows] > 0, "+", "-"),
    )


def write_depth(path: Path, map: Map, datasets: Sequence[SiteMaps], _: Job) -> None:
    context, placements, parts = AlignmentContext(map, datasets), map.placements, []
    rows = _sort_active_rows(context, map)
    bounds = np.searchsorted(placements.group[rows], np.arange(len(context.reference) + 1))
    for group, length in enumerate(context.reference.lengths.tolist()):
        group_rows = rows[bounds[group] : bounds[group + 1]]
        edges, depths = compute_depth_steps(
            placements.start[group_rows], placements.end[group_rows], length
        )
        parts.append((np.full(len(depths), group), edges[:-1], edges[1:], depths))
    *regions, depths = (np.concatenate(column) for column in zip(*parts, strict=True))
    _write_regions(path, context, regions, depths)


def write_copy_number(path: Path, map: Map, datasets: Sequence[SiteMaps], _: Job) -> None:
    context = AlignmentContext(map, datasets)
    coverage = require_coverage(compute_coverage(context, map))
    is_known = np.isfinite(coverage.expected)
    regions = coverage.group[is_known], coverage.start[is_known], coverage.end[is_known]
    _write_regions(path, context, regions, coverage.copies[is_known])


def write_segments(path: Path, map: Map, datasets: Sequence[SiteMaps], _: Job) -> None:
    context = AlignmentContext(map, datasets)
    coverage = require_coverage(compute_coverage(context, map))
    names = [
        f"{'gain' if copies > coverage.ploidy else 'loss'}_{copies:.1f}_copies"
        for copies in coverage.segments.copies.tolist()
    ]
    scores = (10 * coverage.segments.log10_ratio).clip(0, MAX_BED_SCORE).round().astype(np.int64)
    _write_regions(path, context, coverage.segments[:3], pl.Series(names, dtype=pl.String), scores)


WRITE_FUNCTIONS = {
    "xmap": write_xmap,
    "bed": write_bed,
    "depth": write_depth,
    "copy-number": write_copy_number,
    "segments": write_segments,
    "filtered-bnx": write_filtered_bnx,
    "aligned-bnx": write_aligned_bnx,
    "informative-bnx": write_informative_bnx,
}
