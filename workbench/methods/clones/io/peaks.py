"""Reading a GeneMapper table block by block, and keeping the peaks that are bands."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    BoolArray,
    FloatArray,
)
from workbench.core.errors import InputError
from workbench.io.column_checks import require_all
from workbench.io.columns import LINE_COLUMN, iter_column_blocks, require_valid_rows
from workbench.methods.clones.io.background import find_true_peaks
from workbench.methods.clones.io.genemapper import ROLES, PeakOptions
from workbench.methods.clones.io.raw_lanes import to_fingerprints
from workbench.methods.clones.io.traces import (
    TraceBands,
    concatenate_bands,
    concatenate_files,
    encode_runs,
    parse_values,
    select_first_row,
    to_lanes,
)
from workbench.plugins.interfaces import Imported

Peaks = tuple[TraceBands, FloatArray]  # with their heights


def read_peak_tables(paths: Sequence[Path], options: PeakOptions, job: Job) -> Imported:
    peaks, height = _read_files(paths, options, job)
    if not len(height):
        span = f"{options.smallest_peak:g} to {options.largest_peak:g} bp"
        raise InputError(paths[0], f"no peak outside the size standard has {span}")
    job.report_progress("Removing the background")
    kept = _find_peaks_above_background(peaks, height, options.least_height)
    lanes, _, notes = to_lanes(TraceBands(peaks.traces, peaks.trace[kept], peaks.size[kept]))
    note = f"Of {len(kept):,} peaks in range, {(~kept).sum():,} were removed as background."
    return Imported((to_fingerprints(paths, lanes),), notes=(*notes, note))


def _read_files(paths: Sequence[Path], options: PeakOptions, job: Job) -> Peaks:
    files = job.map_blocks("Reading the peaks", lambda path: _read_file(path, options), paths)
    peaks, heights = zip(*files, strict=True)
    return concatenate_files(peaks), np.concatenate(heights)


def _read_file(path: Path, options: PeakOptions) -> Peaks:
    blocks = iter_column_blocks(path, ROLES, "Dye, Sample File Name, Size and Height")
    parts, heights = zip(*(_parse_block(path, rows, options) for rows in blocks), strict=True)
    peaks = concatenate_bands(parts)
    traces = peaks.traces.with_columns(pl.col("clone").str.replace(r"(?i)\.(fsa|ab1|hid)$", ""))
    # A sample that was run twice has two first peaks.
    run = pl.col("first").cum_sum().over("clone", "dye").clip(1)
    traces = traces.select("clone", "dye", gel=pl.lit(""), run=run)
    return peaks._replace(traces=traces), np.concatenate(heights)


def _parse_block(path: Path, rows: pl.DataFrame, options: PeakOptions) -> Peaks:
    """Return the peaks in range. Peak 1 is a run of its own, marked as `first`."""
    dye = pl.col("dye")
    named = pl.col("clone").is_not_null() & dye.is_not_null()
    require_valid_rows(path, rows, named, "the peak has no dye or no sample")
    rows = rows.with_columns(
        dye=dye.str.head(1), first=pl.col(LINE_COLUMN) * dye.str.contains(r"^\D*0*1(\D|$)")
    )
    standard = options.standard_dye[:1]
    rows = rows.filter((dye != standard.upper()) & (dye != standard.lower()))
    traces, trace = encode_runs(rows.select("clone", "dye", "first"))
    size = parse_values(path, rows, "size", thousands=False)
    sized = ~np.isnan(size)
    rows, size = rows.filter(sized), size[sized]
    height = parse_values(path, rows, "height", thousands=True)
    require_all(path, ~np.isnan(height), rows[LINE_COLUMN].to_numpy(), "the peak has no height")
    kept = (size >= options.smallest_peak) & (size <= options.largest_peak)
    traces = traces.with_columns(dye.str.to_uppercase(), first=pl.col("first") > 0)
    peaks = TraceBands(traces, trace[sized][kept], size[kept].astype(np.float32))
    return peaks, height[kept].astype(np.float32)


def _find_peaks_above_background(
    peaks: TraceBands, height: FloatArray, min_height: float | None
) -> BoolArray:
    if min_height is not None:
        return height >= min_height
    traces = peaks.traces.with_row_index("row").select(
        trace=select_first_row("file", "clone", "dye", "run"), dye=select_first_row("dye")
    )
    return find_true_peaks(
        traces["trace"].to_numpy()[peaks.trace], traces["dye"].to_numpy(), height
    )
