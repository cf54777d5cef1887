"""Write a table as TSV, CSV or xlsx."""

import io
from pathlib import Path
from typing import BinaryIO

import polars as pl

from workbench.core.array_types import AnyArray
from workbench.core.charts import Columns
from workbench.core.errors import WorkbenchError
from workbench.io.atomic_writes import replace_atomically
from workbench.io.names import FORMULA_PATTERN, NUMBER_PATTERN, escape_formula

TABLE_FORMATS = ("tsv", "csv", "xlsx")
MAX_EXCEL_ROWS, MAX_EXCEL_COLUMNS = 1_048_575, 16_384  # limits of a worksheet, less the header row
DECIMALS = 4  # decimal places, or significant digits for values below 0.01
WIDTH_SAMPLE_ROWS, MAX_COLUMN_WIDTH = 200, 60  # rows measured, and characters, for a column's width


def write_table(path: Path, table: Columns, format: str | None = None) -> None:
    format = format or path.suffix.lower().lstrip(".")
    if format not in TABLE_FORMATS:
        raise WorkbenchError(f"A table is written as .tsv, .csv or .xlsx, not as {path.name}.")
    frame = pl.DataFrame([_to_series(name, values) for name, values in table.items()])
    if format == "xlsx" and (len(frame) > MAX_EXCEL_ROWS or frame.width > MAX_EXCEL_COLUMNS):
        limits = f"{MAX_EXCEL_ROWS:,} rows and {MAX_EXCEL_COLUMNS:,} columns"
        raise WorkbenchError(
            f"Excel holds {limits}, not {len(frame):,} by {frame.width:,}; use .tsv."
        )
    with replace_atomically(path) as temporary, temporary.open("wb") as file:
        if format == "xlsx":
            # In memory first: xlsxwriter turns a full disk into an exception of its own.
            _write_workbook(buffer := io.BytesIO(), frame)
            file.write(buffer.getbuffer())
        else:
            _escape_formulas(frame).write_csv(file, separator="\t" if format == "tsv" else ",")


def _write_workbook(file: BinaryIO, frame: pl.DataFrame) -> None:
    """Write each cell by its type, because xlsxwriter's `write` treats {=1+1} as a formula."""
    from xlsxwriter import Workbook

    with Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        writers = {pl.String: sheet.write_string, pl.Boolean: sheet.write_boolean}
        for column, series in enumerate(frame):
            sheet.write_string(0, column, series.name, bold)
            write = writers.get(series.dtype.base_type(), sheet.write_number)
            for row, value in enumerate(series.to_list(), 1):
                if value is not None:
                    write(row, column, value)
            sample = [series.name, *map(str, series.head(WIDTH_SAMPLE_ROWS))]
            sheet.set_column(column, column, min(max(map(len, sample)) + 3, MAX_COLUMN_WIDTH))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(frame), max(frame.width - 1, 0))


def _to_series(name: str, values: AnyArray) -> pl.Series:
    if values.dtype.kind == "f":
        series = pl.Series(name, values, nan_to_null=True)
        return pl.select(
            pl.when(series.abs() < 0.01)
            .then(series.cast(pl.Float64).round_sig_figs(DECIMALS))
            .otherwise(series.cast(pl.Float64).round(DECIMALS))
        ).to_series()
    if values.dtype.kind in "iub":
        return pl.Series(name, values)
    return pl.Series(name, values.tolist(), pl.String).replace("", None)


def _escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(pl.String)
    is_formula = text.str.contains(FORMULA_PATTERN) & ~text.str.contains(NUMBER_PATTERN)
    frame = frame.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
    return frame.rename(escape_formula)
