"""Read a list of hits in blocks."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import encode_names
from workbench.io.columns import (
    LINE_COLUMN,
    get_first_rows,
    iter_cell_blocks,
    iter_data_blocks,
    require_valid_rows,
    select_role_columns,
)
from workbench.io.names import LIST_ITEM_PATTERN
from workbench.methods.probes.datasets import HIT, NEGATIVE, UNTESTED, SparseCalls
from workbench.methods.probes.io.cell_values import (
    CellParser,
    ParsedHybridizations,
    convert_to_calls,
    find_graded_cells,
    require_within_limits,
)
from workbench.methods.probes.io.hit_list_header import find_hit_list_header

# ascending; decides among duplicate rows
_CALL_PRECEDENCE = np.array([UNTESTED, NEGATIVE, HIT], np.int8)


def read_hit_list(path: Path, threshold: float | None) -> ParsedHybridizations:
    clones: dict[str, int] = {}
    probes: dict[str, int] = {}
    parts, parser = [], CellParser(path)
    for rows in _iter_blocks(path):
        named = pl.col("clone").is_not_null() | pl.col("probe").is_not_null()
        require_valid_rows(path, rows, named, "the row names no clone and no probe")
        rows = _explode_name_lists(rows.with_columns(result=_parse_results(rows, parser)))
        rows = rows.with_columns(
            _encode_column(rows["clone"], clones), _encode_column(rows["probe"], probes)
        )
        require_within_limits(path, len(clones), len(probes))
        parts.append(rows.drop_nulls(["clone", "probe"]).drop(LINE_COLUMN))
    parser.require_plain_numbers()
    tests = pl.concat(parts)
    cell = tests["clone"].to_numpy().astype(np.int64) * len(probes) + tests["probe"].to_numpy()
    return _build_table(list(clones), list(probes), cell, tests["result"].to_numpy(), threshold)


def _iter_blocks(path: Path) -> Iterator[pl.DataFrame]:
    """Yield the data rows. Without a header, the columns are clone, probe and optional result."""
    blocks = iter_cell_blocks(path)
    first_block = next(blocks)
    rows = get_first_rows(first_block)
    if header := find_hit_list_header(rows):
        return iter_data_blocks(first_block, blocks, header)
    columns = {"clone": 0, "probe": 1} | ({"result": 2} if rows and any(rows[0][2:]) else {})
    return (select_role_columns(block, columns) for block in chain([first_block], blocks))


def _parse_results(rows: pl.DataFrame, parser: CellParser) -> pl.Expr:
    if "result" not in rows or rows.is_empty():
        return pl.lit(np.inf, pl.Float32)
    result = pl.col("result").fill_null("")
    spellings = rows.filter(result.is_first_distinct()).select(LINE_COLUMN, result).rows()
    values = {cell: parser.parse_value(line, cell) for line, cell in spellings}
    return result.replace_strict(values, return_dtype=pl.Float32)


def _explode_name_lists(rows: pl.DataFrame) -> pl.DataFrame:
    """Expand cells that list several names, separated by commas or semicolons."""
    for role in ("clone", "probe"):
        if rows[role].str.join("").str.contains("[,;]").any():
            rows = rows.with_columns(pl.col(role).str.extract_all(LIST_ITEM_PATTERN)).explode(role)
    return rows


def _encode_column(names: pl.Series, codes: dict[str, int]) -> pl.Series:
    distinct = names.drop_nulls().unique(maintain_order=True)
    distinct_codes = pl.Series(names.name, encode_names(distinct.to_list(), codes), pl.Int32)
    return distinct_codes.gather(names.cast(pl.Enum(distinct)).to_physical())


def _build_table(
    clones: list[str],
    probes: list[str],
    cell: IntArray,
    values: FloatArray,
    threshold: float | None,
) -> ParsedHybridizations:
    """If most cells are listed, and not only as hits, the unlisted cells are untested."""
    size = len(clones) * len(probes)
    varied = bool((values < np.nanmax(values, initial=0)).any())
    complete = varied and np.count_nonzero(np.diff(np.sort(cell), prepend=-1)) > size / 2
    if complete or threshold is not None or not find_graded_cells(values).any():
        calls, signals, notes = convert_to_calls(values, threshold)
    else:
        calls, signals, _ = convert_to_calls(values, 0.0)
        notes = ["Few cells are listed, so each with a signal above 0 was taken as a hit."]
    cell, calls = _deduplicate_cells(cell, calls)
    if complete:
        matrix = np.full(size, UNTESTED, np.int8)
        matrix[cell] = calls
        sparse_calls = SparseCalls.from_matrix(matrix.reshape(len(clones), -1))
    else:
        kept = calls != NEGATIVE
        clone, probe = np.divmod(cell[kept], max(len(probes), 1))
        sparse_calls = SparseCalls.from_sorted_cells(clone, probe, calls[kept], len(clones))
    return ParsedHybridizations(clones, probes, sparse_calls, signals, notes)


def _deduplicate_cells(cell: IntArray, calls: IntArray) -> tuple[IntArray, IntArray]:
    """Return the sorted distinct cells. A duplicated cell is a hit if any of its rows is."""
    codes = cell << 2 | np.argsort(_CALL_PRECEDENCE).astype(np.int8)[calls]
    codes.sort()
    codes = codes[np.diff(codes >> 2, append=-1) != 0]
    return codes >> 2, _CALL_PRECEDENCE[codes & 3]
