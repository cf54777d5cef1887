"""Helpers of the table readers. A trace is a clone's bands of one dye, from one run."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.errors import InputError
from workbench.io.columns import LINE_COLUMN
from workbench.io.headings import normalize_heading
from workbench.io.numbers import MISSING_VALUE_TOKENS, parse_numbers
from workbench.methods.clones.io.band_tables import CHANNEL_NAMES, DYES
from workbench.methods.clones.io.raw_lanes import RawLanes, rename_repeated_lanes

MAX_BAND_VALUE = 100_000_000  # a larger number is no size or migration
NO_BAND_VALUES = (*MISSING_VALUE_TOKENS, "-1")


class TraceBands(NamedTuple):
    traces: pl.DataFrame  # clone, dye, gel and run; equal rows denote one trace
    trace: IntArray  # for each band: a row of `traces`
    size: FloatArray


def parse_values(path: Path, rows: pl.DataFrame, column: str, thousands: bool) -> FloatArray:
    """Return the numbers of `column`, with NaN for cells that denote a missing value."""
    values = parse_numbers(rows[column], thousands)
    invalid = ~((values >= 0) & (values < MAX_BAND_VALUE))
    if not invalid.any():
        return values
    faulty = rows.filter(invalid).filter(~pl.col(column).str.to_lowercase().is_in(NO_BAND_VALUES))
    if len(faulty):
        cause = f"{faulty[0, column][:40]!r} is not a number from 0 to {MAX_BAND_VALUE:,}"
        raise InputError(path, cause, faulty[0, LINE_COLUMN])
    return np.where(invalid, np.nan, values)


def encode_runs(rows: pl.DataFrame) -> tuple[pl.DataFrame, IntArray]:
    """Return one row for each run of equal rows, and the run index of every row.

    The bands of a trace are mostly consecutive, so the work on names shrinks to a few rows.
    """
    starts_run = rows.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series()
    return rows.filter(starts_run), starts_run.to_numpy().cumsum(dtype=np.int32) - 1


def select_first_row(*columns: str) -> pl.Expr:
    """Return an expression for the first row that has equal values in `columns`."""
    return pl.col("row").first().over(*columns)


def concatenate_bands(parts: Sequence[TraceBands]) -> TraceBands:
    offsets = np.cumsum([0, *(len(part.traces) for part in parts)], dtype=np.int32)
    return TraceBands(
        pl.concat(part.traces for part in parts),
        np.concatenate([part.trace + offset for part, offset in zip(parts, offsets, strict=False)]),
        np.concatenate([part.size for part in parts]),
    )


def concatenate_files(files: Sequence[TraceBands]) -> TraceBands:
    """Concatenate the files, tagging each trace with its file's index to keep them distinct."""
    return concatenate_bands(
        [
            bands._replace(traces=bands.traces.with_columns(file=index))
            for index, bands in enumerate(files)
        ]
    )


def to_lanes(bands: TraceBands) -> tuple[RawLanes, list[str], tuple[str, ...]]:
    """Return lanes, gels and notes. A clone's second trace of one dye starts another lane."""
    channel_names = _normalize_channel_names(bands.traces["dye"].unique().to_list())
    order = list(DYES.values())
    channels = sorted({*channel_names.values()}, key=lambda c: ([*order, c].index(c), c))
    channel_indices = {dye: channels.index(name) for dye, name in channel_names.items()}
    traces = (
        bands.traces.with_row_index("row")
        .with_columns(trace=select_first_row("clone", "dye", "file", "gel", "run"))
        .with_columns(repeat=pl.col("trace").rank("dense").over("clone", "dye"))
        .with_columns(lane=select_first_row("clone", "repeat"))
    )
    lanes = traces.filter(pl.col("lane") == pl.col("row"))
    names, notes = rename_repeated_lanes(
        [" ".join(name.split()) for name in lanes["clone"].to_list()]
    )
    clone = np.searchsorted(lanes["row"], traces["lane"]).astype(np.int32)
    channel = traces["dye"].replace_strict(channel_indices, return_dtype=pl.Int32).to_numpy()
    raw_lanes = RawLanes(
        names, clone[bands.trace], bands.size, channel[bands.trace], tuple(channels)
    )
    gels = lanes["gel"].to_list()
    return raw_lanes, gels if any(gels) else [], notes


def _normalize_channel_names(dyes: list[str]) -> dict[str, str]:
    """Map each dye to its standard name: Blue and b to B, and hindiii to HindIII."""
    names = {dye: CHANNEL_NAMES.get(normalize_heading(dye), dye) for dye in dyes}
    return {dye: name.upper() if len(name) == 1 else name for dye, name in names.items()}
