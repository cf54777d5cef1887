"""Reading the cells of a table of band sizes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.io.columns import LINE_COLUMN, get_first_rows, read_cells, require_valid_rows
from workbench.io.numbers import parse_numbers
from workbench.methods.clones.io.band_tables import BandOptions, BandTableLayout, detect_layout
from workbench.methods.clones.io.raw_lanes import to_fingerprints
from workbench.methods.clones.io.traces import (
    TraceBands,
    concatenate_files,
    encode_runs,
    parse_values,
    to_lanes,
)
from workbench.plugins.interfaces import Imported

_THOUSANDS = r"^[1-9]\d{0,2}([.,]\d{3})+$"
_LIST = r"[;|]|, |,.*,|\s\d+\s"


def read_band_tables(paths: Sequence[Path], options: BandOptions, job: Job) -> Imported:
    bands = concatenate_files(
        job.map_blocks("Reading the bands", lambda path: _read_bands(path, options), paths)
    )
    if len(bands.traces) and not len(bands.size):
        raise InputError(paths[0], "the column of band sizes is empty")
    lanes, gels, notes = to_lanes(bands)
    return Imported((to_fingerprints(paths, lanes, gels=to_text_array(gels)),), notes=notes)


def _read_bands(path: Path, options: BandOptions) -> TraceBands:
    cells = read_cells(path)
    filled = [index for index in range(cells.width - 1) if cells[:, index].count()]
    top = get_first_rows(cells)
    layout = detect_layout(path, top, cells[LINE_COLUMN][: len(top)].to_list(), filled, options)
    traces, bands = (
        _parse_columns(cells, layout) if layout.by_column else _parse_rows(path, cells, layout)
    )
    bands = bands.drop_nulls("size")
    if options.thousands is None:
        _reject_ambiguous_sizes(path, bands)
    size = parse_values(path, bands, "size", bool(options.thousands))
    kept = size > 0 if len(layout.sizes) > 1 else size >= 0  # zeros pad the rows
    return TraceBands(traces, bands["trace"].to_numpy()[kept], size[kept].astype(np.float32))


def _stack_size_columns(rows: pl.DataFrame, layout: BandTableLayout, step: int) -> pl.DataFrame:
    """Return LINE, trace and size. The trace rises by `step` with each column of sizes."""
    return pl.concat(
        rows.select(LINE_COLUMN, trace=pl.col("trace") + step * index, size=str(column))
        for index, column in enumerate(layout.sizes)
    )


def _parse_columns(
    cells: pl.DataFrame, layout: BandTableLayout
) -> tuple[pl.DataFrame, pl.DataFrame]:
    header = cells.row(layout.first_row - 1)
    traces = pl.DataFrame({"clone": [header[column] for column in layout.sizes]}).with_columns(
        dye=pl.lit(""), gel=pl.lit(""), run=pl.int_range(pl.len(), dtype=pl.UInt32)
    )
    return traces, _stack_size_columns(cells[layout.first_row :].with_columns(trace=0), layout, 1)


def _parse_rows(
    path: Path, cells: pl.DataFrame, layout: BandTableLayout
) -> tuple[pl.DataFrame, pl.DataFrame]:
    roles = {role: pl.col(str(column)) for role, column in layout.columns.items()}
    rows, dyes = cells[layout.first_row :], list(filter(None, layout.sizes.values()))
    if layout.first_row:  # the header recurs where files were concatenated
        heading = cells[layout.first_row - 1, layout.columns["clone"]]
        rows = rows.filter(roles["clone"].ne_missing(heading))
    wide = len(layout.sizes) > 1 and not dyes
    listed = len(layout.sizes) == 1 and rows[:, min(layout.sizes)].str.contains(_LIST).any()
    rows = rows.with_columns(
        # A spreadsheet's merged cells name a clone only once.
        clone=roles["clone"] if wide else roles["clone"].forward_fill(),
        dye=roles.get("dye", pl.lit("")).forward_fill(),
        gel=roles.get("gel", pl.lit("")).forward_fill().fill_null(""),
        run=pl.col(LINE_COLUMN) if wide or listed else pl.lit(0, pl.UInt32),
    )
    for role in ("clone", "dye"):
        require_valid_rows(path, rows, pl.col(role).is_not_null(), f"the {role} is missing")
    # Where a lane's rows are contiguous, and no gel tells lanes apart, a repeated name is a second.
    lane_ids = rows.select(pl.struct("clone", "dye", "gel").rle_id()).to_series()
    is_contiguous = lane_ids.n_unique() <= 1.5 * rows.n_unique(["clone", "dye", "gel"])
    if not (wide or listed) and is_contiguous and rows["gel"].n_unique() == 1:
        rows = rows.with_columns(run=lane_ids)
    traces, trace = encode_runs(rows.select("clone", "dye", "gel", "run"))
    bands = _stack_size_columns(rows.with_columns(trace=trace), layout, len(traces) if dyes else 0)
    if dyes:
        traces = pl.concat(traces.with_columns(dye=pl.lit(dye)) for dye in dyes)
    return traces, _explode_lists(bands) if listed else bands


def _explode_lists(bands: pl.DataFrame) -> pl.DataFrame:
    """Split cells that list sizes. Where semicolons separate them, a comma is decimal."""
    size = r"[^;|\s]+" if bands["size"].str.contains("[;|]").any() else r"[^,\s]+"
    return bands.with_columns(pl.col("size").str.extract_all(size)).explode("size")


def _reject_ambiguous_sizes(path: Path, bands: pl.DataFrame) -> None:
    """Raise if a separator may be decimal or thousands. One size such as 70.5 decides for all."""
    has_separator = pl.col("size").str.contains("[.,]")
    grouped = pl.col("size").str.contains(_THOUSANDS)
    if any(len(rows.filter(has_separator & ~grouped)) for rows in (bands.head(1000), bands)):
        return
    for line, size in bands.filter(has_separator).head(1).select(LINE_COLUMN, "size").rows():
        if "," in size or (parse_numbers(bands.filter(~has_separator)["size"]) >= 100).any():
            cause = f"{size} may be a decimal or thousands; set the option 'thousands'"
            raise InputError(path, cause, line)
