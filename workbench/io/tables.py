"""Read CSV, TSV and spreadsheets as rows of text cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import InputError
from workbench.io.headings import MAX_TITLE_ROWS
from workbench.io.names import normalize_cell
from workbench.io.text import iter_size_checked_blocks, read_head
from workbench.io.workbooks import is_workbook

SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *SPREADSHEET_SUFFIXES)
DELIMITERS = ["\t", ";", ",", "|"]
SAMPLE_LINES, SAMPLE_CHARACTERS = 50, 20_000  # size of the sample for delimiter detection
MIN_UNIFORM_ROWS = 8  # rows of equal width that show a table is not ragged
MAX_MARGIN_COLUMNS = 4  # empty columns to the left of a table


class TableRow(NamedTuple):
    line: int
    cells: list[str]  # stripped, without trailing empty cells


def read_rows(path: Path, head: bool = False) -> Iterator[TableRow]:
    """Yield the non-empty rows, including titles and header. With `head`, only the first few."""
    delimiter = detect_delimiter(path)
    blocks = (
        _strip_margin([read_head(path)], delimiter) if head else iter_table_blocks(path, delimiter)
    )
    first_line = 1
    for block in blocks:
        yield from parse_rows(path, block, delimiter, first_line, is_complete=not head)
        first_line += block.count("\n")


def parse_head_rows(head: str) -> list[list[str]]:
    """Return the cells of the first non-empty lines of `head`, for format detection."""
    delimiter = _detect_sample_delimiter(head[:SAMPLE_CHARACTERS])
    lines = (line for line in head.splitlines() if line.strip(f' \t"{delimiter}'))
    return [
        [cell.strip() for cell in cells]
        for line in islice(lines, MAX_TITLE_ROWS)
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]


def detect_delimiter(path: Path) -> str:
    """Return the delimiter of `path`. A space denotes any run of spaces."""
    return (
        "\t" if is_workbook(path) else _detect_sample_delimiter(read_head(path)[:SAMPLE_CHARACTERS])
    )


@lru_cache(maxsize=1)  # several readers look at the same head
def _detect_sample_delimiter(sample: str) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    lines = "\n".join([line for line in sample.splitlines() if line.strip()][:SAMPLE_LINES])
    dialects = [
        SimpleDialect(delimiter, '"', "") for delimiter in ("", *DELIMITERS) if delimiter in lines
    ]
    scores = ConsistencyDetector().compute_consistency_scores(lines, dialects)
    return max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter or " "


def iter_table_blocks(path: Path, delimiter: str) -> Iterator[str]:
    """Yield blocks of complete rows; a quoted cell may contain a line break."""
    pending: list[str] = []
    in_quotes, line_number, previous_block = False, 1, ""
    for block in _strip_margin(iter_size_checked_blocks(path), delimiter):
        line_number += block.count("\n")
        if not block.endswith("\n") and _is_last_row_truncated(previous_block + block, delimiter):
            cause = "the last row stops short, so the file may be cut off"
            raise InputError(path, f"{cause}; if not, end it with Enter", line_number)
        pending.append(previous_block := block)
        in_quotes ^= '"' in block and block.count('"') % 2 == 1
        if not in_quotes:
            yield "".join(pending)
            pending = []
    if pending:
        yield "".join(pending)


def _is_last_row_truncated(text: str, delimiter: str) -> bool:
    """Return whether the last line has fewer cells than the uniform rows above it."""
    *above, last = (
        re.sub(r'"[^"]*"', "", line) for line in text.rsplit("\n", MIN_UNIFORM_ROWS + 1)[1:] or [""]
    )
    delimiter_counts = {line.count(delimiter) for line in above}
    is_uniform = delimiter != " " and len(above) == MIN_UNIFORM_ROWS and len(delimiter_counts) == 1
    return is_uniform and bool(last.strip()) and last.count(delimiter) < min(delimiter_counts)


def _strip_margin(blocks: Iterable[str], delimiter: str) -> Iterator[str]:
    """Drop leading empty columns: a table may start in a spreadsheet's second or third column."""
    escaped, margin = re.escape(delimiter), None
    for block in blocks:
        if margin is None:
            column_matches = (
                re.search(f"(?m)^{escaped}{{{n}}}[^{escaped}\n]", block)
                for n in range(MAX_MARGIN_COLUMNS)
            )
            margin = next(
                (n for n, match in enumerate(column_matches) if match), MAX_MARGIN_COLUMNS
            )
        yield re.sub(f"(?m)^{escaped}{{1,{margin}}}", "", block) if margin else block


def parse_rows(
    path: Path, text: str, delimiter: str, first_line: int, is_complete: bool = True
) -> Iterator[TableRow]:
    """Yield the rows of a block that starts at `first_line`. Unless `is_complete`, it may end
    inside a cell.
    """
    if text.isspace():
        return
    clean = (
        normalize_cell
        if any(character in text for character in "\"'\t" if character != delimiter)
        else str.strip
    )
    # The appended line parses as an empty row, unless an unclosed quote consumes it.
    lines, consumed = [*io.StringIO(text.replace("\t", " ") if delimiter == " " else text), "\n"], 0
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    try:
        for raw in (reader := parse(lines)):
            if is_complete and reader.line_num > consumed + 1:  # multi-line cell or stray quote?
                next(parse(lines[consumed : reader.line_num], strict=True))
            cells = list(map(clean, raw))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield TableRow(first_line + consumed, cells)
            consumed = reader.line_num
    except csv.Error as error:
        raise InputError(path, "a quotation mark is never closed", first_line + consumed) from error
