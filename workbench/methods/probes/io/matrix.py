"""Read a table with a row for each clone and a column for each probe, or its transpose."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.io.headings import TOTAL_PATTERN
from workbench.io.tables import TableRow
from workbench.methods.clones.library.plates import NO_PLATE, parse_wells
from workbench.methods.probes.datasets import MAX_CELLS, NEGATIVE, SparseCalls
from workbench.methods.probes.io.cell_values import (
    CellParser,
    ParsedHybridizations,
    convert_to_calls,
    find_graded_cells,
    parse_cell,
    require_within_limits,
)
from workbench.methods.probes.settings import CLONES, PROBES, HybridizationTableOptions

_CLONE = re.compile(r"(?i)\W*(clone|cosmid|fosmid|[bpy]ac)")
_PROBE = re.compile(r"(?i)\W*(probe|oligo|overgo|marker|sts|locus|p\d+$|[acgt]{6,}$)")
_CORNER = re.compile(r"(?i)(clone|probe)s?[ _]?(name|id)?")


class _MatrixHeader(NamedTuple):
    row: int  # index among the first rows
    corner: str
    names: list[str]  # of the result columns
    name_column: int
    columns: list[int]
    width: int
    text_columns: list[str]  # the headings of the columns that hold only text


def _find_header(rows: Sequence[list[str]]) -> _MatrixHeader | None:
    """Return the first row that is about as wide as the table. R omits the corner cell."""
    filled = [sum(map(bool, cells)) for cells in rows]
    min_width = max(0.8 * np.quantile(filled, 0.75, method="lower") - 1, min(max(filled), 2))
    wide = [index for index, count in enumerate(filled) if count >= min_width]
    row = next(
        (index for index in wide if _CORNER.fullmatch(next(filter(None, rows[index])))), wide[0]
    )
    top, body = rows[row], [cells for cells in rows[row + 1 :] if any(cells)]
    if not body:
        return None
    indent = min(next(index for index, cell in enumerate(cells) if cell) for cells in body)
    name_column = next((index for index, cell in enumerate(top) if _CORNER.fullmatch(cell)), None)
    if name_column is None and sum(len(cells) == len(top) + 1 for cells in body) > len(body) / 2:
        top = [*top[:indent], "", *top[indent:]]
    name_column = indent if name_column is None else name_column
    candidates = [
        index
        for index in range(indent, len(top))
        if index != name_column and not TOTAL_PATTERN.fullmatch(top[index])
    ]
    columns = [
        index
        for index in candidates
        if not _is_text(cells[index] for cells in body if index < len(cells))
    ]
    if not columns:
        return None
    text_columns = [top[index] for index in sorted(set(candidates) - set(columns))]
    return _MatrixHeader(
        row,
        top[name_column],
        [top[index] for index in columns],
        name_column,
        columns,
        len(top),
        text_columns,
    )


def _is_text(cells: Iterable[str]) -> bool:
    filled = list(filter(None, cells))
    return bool(filled) and all(parse_cell(cell) is None for cell in filled)


def score_format(rows: Sequence[list[str]]) -> float:
    header = _find_header(rows) if any(map(any, rows)) else None
    if not header:
        return 0
    cells = [
        row[index]
        for row in rows[header.row + 1 :]
        for index in header.columns[:100]
        if index < len(row)
    ]
    parsed = [parse_cell(cell) for cell in cells if cell]
    values = np.array([value for value in parsed if value is not None])
    named = _CLONE.match(header.corner) or re.match("(?i)probe|oligo", header.corner)
    if len(values) <= (0.5 if named else 0.9) * len(parsed):
        return 0
    if find_graded_cells(values).mean() < 0.05:
        return 0.8 if named else 0.15
    return 0.7 if _compute_match_fraction(_PROBE, header.names) > 0.8 and named else 0.1


def read_matrix(
    path: Path,
    head: list[TableRow],
    rows: Iterable[TableRow],
    options: HybridizationTableOptions,
    job: Job,
) -> ParsedHybridizations:
    header = _find_header([row.cells for row in head])
    if not header:
        cause = "a table needs a row of headings, and under it a row for each clone or probe"
        raise InputError(path, cause, head[0].line)
    top = head[header.row]
    _require_names(path, top.line, header)
    lines, values = _read_body(path, header, top, rows, job)
    row_names, column_names = list(lines), header.names
    if options.signal_threshold is None:
        _reject_stray_numbers(path, values, list(lines.values()), column_names)
    calls, signals, notes = convert_to_calls(values, options.signal_threshold)
    if header.text_columns:
        notes.append(
            f"Left out, since they hold text: the columns {', '.join(header.text_columns)}."
        )
    if not signals and not (calls == NEGATIVE).any() and np.isnan(values).any():
        calls[np.isnan(values)] = NEGATIVE
        notes.append("No cell is marked as negative, so the blank ones were taken to be.")
    row_kind = options.rows or _detect_orientation(
        path, top.line, header.corner, row_names, column_names
    )
    if row_kind == PROBES:
        row_names, column_names, calls = column_names, row_names, np.ascontiguousarray(calls.T)
    require_within_limits(path, len(row_names), len(column_names))
    return ParsedHybridizations(
        row_names, column_names, SparseCalls.from_matrix(calls), signals, notes
    )


def _require_names(path: Path, line: int, header: _MatrixHeader) -> None:
    if "" in header.names:
        column = header.columns[header.names.index("")] + 1
        raise InputError(path, f"column {column} has no heading", line)
    name, count = Counter(header.names).most_common(1)[0]
    if count > 1 and parse_cell(name) is not None:
        raise InputError(path, "the first row must name the columns, but holds results", line)
    if count > 1:
        raise InputError(path, f"{count} columns are named {name}", line)


def _read_body(
    path: Path, header: _MatrixHeader, top: TableRow, rows: Iterable[TableRow], job: Job
) -> tuple[dict[str, int], FloatArray]:
    """Return the line number of each row name, and the matrix of values."""
    width, parser = len(header.names), CellParser(path)
    value_rows: list[FloatArray] = []
    lines: dict[str, int] = {}
    get_results = itemgetter(*header.columns, 0)  # always a tuple
    for line, cells in rows:
        if line <= top.line or cells == top.cells or _is_separator_line(cells):
            continue
        padded = cells + [""] * (header.width - len(cells))
        if TOTAL_PATTERN.fullmatch(name := padded[header.name_column]):
            continue
        job.raise_if_cancelled()
        if not name or name in lines:
            cause = f"{name} is also in line {lines[name]}" if name else "the row has no name"
            raise InputError(path, cause, line)
        if len(cells) > header.width:
            raise InputError(
                path, f"the row has {len(cells)} cells, but the header has {header.width}", line
            )
        if (len(value_rows) + 1) * width > MAX_CELLS:
            raise InputError(path, f"the table is over the limit of {MAX_CELLS:,} cells", line)
        lines[name] = line
        value_rows.append(parser.parse_row(line, get_results(padded)[:-1]))
    parser.require_plain_numbers()
    return lines, np.array(value_rows).reshape(-1, width)


def _is_separator_line(cells: list[str]) -> bool:
    """Return whether the row is a line of dashes or similar characters."""
    return len(cells) == 1 and not any(map(str.isalnum, cells[0]))


def _reject_stray_numbers(
    path: Path, values: FloatArray, lines: list[int], names: list[str]
) -> None:
    """Raise if a typo or a size column would make a table of calls read as intensities."""
    graded_cells, ones = find_graded_cells(values), (values == 1) | np.isinf(values)
    for axis in (0, 1) if graded_cells.any() else ():
        has_graded = graded_cells.any(axis=axis)
        if np.count_nonzero(ones.any(axis=axis) & ~has_graded) > np.count_nonzero(has_graded):
            row, column = np.unravel_index(graded_cells.argmax(), graded_cells.shape)
            cause = (
                f"{values[row, column]:g} in column {names[column]} is not a 0/1 call;  "
                "correct it, or set the option 'signal_threshold' if the cells are intensities"
            )
            raise InputError(path, cause, lines[row])


def _compute_match_fraction(pattern: re.Pattern[str], names: list[str]) -> float:
    return sum(bool(pattern.match(name)) for name in names[:200]) / max(len(names[:200]), 1)


def _detect_orientation(
    path: Path, line: int, corner: str, row_names: list[str], column_names: list[str]
) -> str:
    """Return CLONES or PROBES for the rows, from the corner cell or else the name patterns."""
    if _CLONE.match(corner) or _PROBE.match(corner):
        return CLONES if _CLONE.match(corner) else PROBES

    def score_clone_names(names: list[str]) -> float:
        in_wells = (
            np.mean(parse_wells(to_text_array(names[:200])).plate != NO_PLATE) if names else 0
        )
        clone_fraction = max(_compute_match_fraction(_CLONE, names), float(in_wells))
        return clone_fraction - _compute_match_fraction(_PROBE, names)

    difference = score_clone_names(row_names) - score_clone_names(column_names)
    if abs(difference) < 0.5:
        cause = (
            "cannot determine whether the rows are clones or probes;  "
            "write clone or probe in the top left cell, or set the option 'rows'"
        )
        raise InputError(path, cause, line)
    return CLONES if difference > 0 else PROBES
