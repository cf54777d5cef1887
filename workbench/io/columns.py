"""Read tables of millions of rows as columns of text."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
import polars as pl

from workbench.compute.jobs import raise_if_cancelled
from workbench.core.errors import InputError
from workbench.io.headings import (
    MAX_TITLE_ROWS,
    TOTAL_PATTERN,
    RoleColumns,
    RolePatterns,
    TableHeader,
    find_header,
)
from workbench.io.names import ESCAPED_PATTERN, LINE_BREAK_PATTERN
from workbench.io.tables import detect_delimiter, iter_table_blocks, parse_rows

MAX_CELLS, MAX_COLUMNS = 500_000_000, 50_000  # size limits of one table, which bound memory
# Padding short rows must not turn a small file into a huge table.
MIN_CELL_LIMIT, MAX_CELLS_PER_BYTE = 10_000_000, 4
LINE_COLUMN = "line"
# Also matches a Markdown code fence.
_UNIT_PATTERN = r"(?i)^([(\[]?(bp|kb|mm|nt|cm|rfu)[)\]]?|-|```\w*)$"
_RULE_PATTERN = r"^[-=_*~]{3,}$"
_CELL_COLUMNS = pl.exclude(LINE_COLUMN)


def read_cells(path: Path) -> pl.DataFrame:
    return pl.concat(iter_cell_blocks(path), how="diagonal").select(_CELL_COLUMNS, LINE_COLUMN)


def iter_cell_blocks(path: Path) -> Iterator[pl.DataFrame]:
    """Yield blocks with columns "0", "1", ... of stripped text (null if empty) and LINE_COLUMN.

    Empty rows, horizontal rules, and rows of units or totals are dropped. Blocks may differ in
    width.
    """
    delimiter = detect_delimiter(path)
    first_line, width, character_count = 1, 1, 0
    for block in iter_table_blocks(path, delimiter):
        raise_if_cancelled()
        line_count, block_width = _measure_block(block, delimiter)
        width, character_count = max(width, block_width), character_count + len(block)
        _check_table_size(path, first_line + line_count, width, character_count)
        yield _drop_annotation_rows(
            _parse_block(
                path, block, delimiter, block_width, range(first_line, first_line + line_count)
            )
        )
        first_line += line_count


def read_columns(
    path: Path,
    roles: RolePatterns,
    expected_headings: str,
    is_sufficient: Callable[[RoleColumns], bool] | None = None,
) -> pl.DataFrame:
    return pl.concat(iter_column_blocks(path, roles, expected_headings, is_sufficient))


def iter_column_blocks(
    path: Path,
    roles: RolePatterns,
    expected_headings: str,
    is_sufficient: Callable[[RoleColumns], bool] | None = None,
) -> Iterator[pl.DataFrame]:
    """Yield the rows below the header, with one column for each role found, and LINE_COLUMN.

    `expected_headings` is quoted in the error if no row is a header.
    """
    blocks = iter_cell_blocks(path)
    first_block = next(blocks)
    if not (header := find_header(get_first_rows(first_block), roles, is_sufficient)):
        raise InputError(path, f"no row has the headings {expected_headings}")
    return iter_data_blocks(first_block, blocks, header)


def iter_data_blocks(
    first_block: pl.DataFrame, blocks: Iterable[pl.DataFrame], header: TableHeader
) -> Iterator[pl.DataFrame]:
    """Yield the rows below `header`, dropping its repeats in concatenated files."""
    headings = {role: first_block[header.row, str(index)] for role, index in header.columns.items()}
    is_header_row = pl.all_horizontal(
        pl.col(role).eq_missing(text) for role, text in headings.items()
    )
    for block in chain([first_block[header.row + 1 :]], blocks):
        yield select_role_columns(block, header.columns).filter(~is_header_row)


def select_role_columns(cells: pl.DataFrame, columns: RoleColumns) -> pl.DataFrame:
    empty = pl.lit(None, pl.String)
    selected = {
        role: str(index) if index < cells.width - 1 else empty for role, index in columns.items()
    }
    return cells.select(LINE_COLUMN, **selected)


def get_first_rows(cells: pl.DataFrame) -> list[tuple[str | None, ...]]:
    return cells.head(MAX_TITLE_ROWS).drop(LINE_COLUMN).rows()


def require_valid_rows(path: Path, rows: pl.DataFrame, is_valid: pl.Expr, cause: str) -> None:
    if len(invalid := rows.filter(~is_valid)):
        raise InputError(path, cause, invalid[0, LINE_COLUMN])


def _measure_block(text: str, delimiter: str) -> tuple[int, int]:
    """Return the number of line ends and an upper bound on the cells per line."""
    if delimiter == " ":
        return text.count("\n"), max(len(line.split()) for line in text.split("\n"))
    codes = np.frombuffer(text.encode(), np.uint8)
    separators = codes[np.flatnonzero((codes == ord("\n")) | (codes == ord(delimiter)))]
    line_ends = np.flatnonzero(separators == ord("\n"))
    return len(line_ends), int(np.diff(line_ends, prepend=-1, append=len(separators)).max())


def _check_table_size(path: Path, height: int, width: int, character_count: int) -> None:
    cell_limit = min(max(MIN_CELL_LIMIT, MAX_CELLS_PER_BYTE * character_count), MAX_CELLS)
    if height * width > cell_limit or width > MAX_COLUMNS:
        cause = (
            f"{height:,} rows of up to {width:,} cells are over the limit of {MAX_COLUMNS:,} "
            f"columns and, for a file of this size, {cell_limit:,} cells"
        )
        raise InputError(path, cause)


def _parse_block(path: Path, text: str, delimiter: str, width: int, lines: range) -> pl.DataFrame:
    """Parse with polars if each line is one standard row, else with the slower row parser."""
    if delimiter != " " and _has_standard_quoting(text, delimiter):
        # A full-width first line keeps a title or a short row from setting the column count.
        with_header = f"{delimiter.join(map(str, range(width)))}\n{text}".encode()
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(with_header, separator=delimiter, infer_schema=False)
            if len(frame) == len(lines) + (not text.endswith("\n")):
                needs_cleaning = any(
                    character in text for character in " \xa0\t\"'" if character != delimiter
                )
                return (_clean_cells(frame) if needs_cleaning else frame).with_row_index(
                    LINE_COLUMN, lines.start
                )
    rows = list(parse_rows(path, text, delimiter, lines.start))
    columns = zip_longest(*(row.cells for row in rows))
    cells = {str(index): [cell or None for cell in column] for index, column in enumerate(columns)}
    frame = pl.DataFrame(cells or {"0": []}, dict.fromkeys(cells or "0", pl.String))
    return frame.with_columns(pl.Series(LINE_COLUMN, [row.line for row in rows], pl.UInt32))


def _has_standard_quoting(text: str, delimiter: str) -> bool:
    """Return whether quotes only enclose whole cells; polars merges cells around any others."""
    if '"' not in text:
        return True
    separators = rf"\x{ord(delimiter):02x}\n"
    cell = f'(?:"(?:[^"]|"")*"|[^"{separators}]*)'
    return bool(pl.Series([text]).str.contains(f"^(?:{cell}[{separators}])*{cell}$").item())


def _clean_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Apply `normalize_cell` to the columns that need it; one search per column finds them."""
    needs_cleaning = frame.select(_CELL_COLUMNS.str.join("").str.contains(r"""[\x00- '\x85\xa0]"""))
    cells = pl.col(name for name, is_dirty in needs_cleaning.row(0, named=True).items() if is_dirty)
    cleaned = (
        cells.str.replace_all(LINE_BREAK_PATTERN, " ")
        .str.strip_chars()
        .str.replace(ESCAPED_PATTERN, "$1")
    )
    frame = frame.with_columns(cleaned)
    return frame.with_columns(pl.when(_CELL_COLUMNS != "").then(_CELL_COLUMNS).name.keep())


def _drop_annotation_rows(frame: pl.DataFrame) -> pl.DataFrame:
    first_cell = pl.coalesce(_CELL_COLUMNS)
    candidates = frame.filter(
        first_cell.str.contains(
            f"{_UNIT_PATTERN}|{TOTAL_PATTERN.pattern}|{_RULE_PATTERN}"
        ).fill_null(True)
    )
    is_unit_row = pl.all_horizontal(
        _CELL_COLUMNS.str.contains(f"{_UNIT_PATTERN}|{_RULE_PATTERN}").fill_null(True)
    )
    is_total_row = first_cell.str.contains(TOTAL_PATTERN.pattern)
    dropped_lines = candidates.filter(is_unit_row | is_total_row)[LINE_COLUMN]
    return (
        frame.filter(~pl.col(LINE_COLUMN).is_in(dropped_lines.implode()))
        if len(dropped_lines)
        else frame
    )
