"""Stream a table of calls: a few header rows as text, then the body in bulk."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import IntArray
from workbench.core.errors import TRUNCATION_HINT, InputError
from workbench.io.headings import TOTAL_PATTERN
from workbench.io.names import normalize_cell
from workbench.io.tables import TableRow
from workbench.io.text import iter_line_blocks
from workbench.methods.markers.datasets import MAX_CALLS
from workbench.methods.markers.io.call_codes import INVALID_CALL, CallCodes, build_call_automaton

BLOCK_BYTES = 1 << 21  # bounds the memory of one block of calls
MAX_PADDING_CALLS = 1 << 27  # missing from the short rows of one block; bounds memory
UNCLOSED_QUOTE_MESSAGE = "a quotation mark is not closed on this line; a cell may hold a line break"


class CallBlock(NamedTuple):
    """Consecutive rows of a table of calls."""

    lines: IntArray
    labels: list[list[str]]  # the leading columns
    calls: IntArray


class CallTableReader:
    def __init__(self, path: Path, delimiter: str, text: str | None = None) -> None:
        """A space as `delimiter` denotes any whitespace. `text`, if given, replaces the file's
        content.
        """
        self.path = path
        self.delimiter = delimiter
        self._blocks: Iterator[bytes] = map(
            _encode_with_newline, iter_line_blocks(path, BLOCK_BYTES) if text is None else [text]
        )
        self._buffer = b""
        self._line_number = 1
        self.notes: list[str] = []  # for the user, on how the table was interpreted

    def drop_first_column(self) -> None:
        """Drop an empty first column. A line with text there is later rejected as too long."""
        margin = re.compile(b"(?m)^" + re.escape(self.delimiter.encode()))
        self._buffer = margin.sub(b"", self._buffer)
        self._blocks = (margin.sub(b"", block) for block in self._blocks)

    def drop_columns_from(self, column: int) -> None:
        """Cut every remaining line before `column`."""
        delimiter = rb"[ \t]+" if self.delimiter == " " else re.escape(self.delimiter.encode())
        cell = rb'(?:"[^"\n]*"|[^\n%s]*+)' % re.escape(self.delimiter.encode())
        excess = re.compile(
            rb"(?m)^(%s(?:%s%s){%d})%s.*" % (cell, delimiter, cell, column - 1, delimiter)
        )
        self._buffer = excess.sub(rb"\1", self._buffer)
        self._blocks = (excess.sub(rb"\1", block) for block in self._blocks)

    def peek_rows(self, count: int) -> list[TableRow]:
        """Return the next `count` non-empty rows without consuming them."""
        return list(itertools.islice(self._iter_upcoming_rows(), count))

    def _iter_upcoming_rows(self) -> Iterator[TableRow]:
        start = 0
        for line in itertools.count(self._line_number):
            if start == len(self._buffer):
                self._buffer += next(self._blocks, b"")
            if start == len(self._buffer):
                return
            end = self._buffer.index(b"\n", start) + 1
            if self._buffer[start:end].isspace():
                start = end
                continue
            text = self._buffer[start:end].decode()
            if text.count('"') % 2 and f'{self.delimiter}"' in text and text[:2] != "##":
                raise InputError(self.path, UNCLOSED_QUOTE_MESSAGE, line)
            cells, start = self._split_cells(text), end
            if any(cells):
                yield TableRow(line, cells)

    def pop_row(self) -> TableRow:
        row = next(self._iter_upcoming_rows(), None)
        if row is None:
            raise InputError(self.path, "the file ends before its genotypes", self._line_number - 1)
        self._buffer = self._buffer.split(b"\n", row.line + 1 - self._line_number)[-1]
        self._line_number = row.line + 1
        return row

    def _split_cells(self, line: str) -> list[str]:
        if self.delimiter == " ":
            line = " ".join(line.split())
        if not any(character in line for character in "\"'\t" if character != self.delimiter):
            return [cell.strip() for cell in line.split(self.delimiter)]
        cells = csv.reader(
            [line.replace("\n", " ")], delimiter=self.delimiter, skipinitialspace=True
        )
        try:
            return list(map(normalize_cell, next(cells)))
        except csv.Error as error:
            raise InputError(self.path, UNCLOSED_QUOTE_MESSAGE) from error

    def iter_text_blocks(self) -> Iterator[tuple[int, bytes]]:
        """Yield the remaining lines in blocks, each with the number of its first line."""
        for block in filter(None, itertools.chain([self._buffer], self._blocks)):
            yield self._line_number, block
            self._line_number += block.count(b"\n")

    def iter_call_blocks(
        self, label_count: int, width: int, codes: CallCodes, job: Job, ignored_after: str = ""
    ) -> Iterator[CallBlock]:
        """Yield the remaining rows, each with `label_count` text cells and `width` calls."""
        from workbench.methods.markers.io.call_scanner import parse_call_lines

        automaton, total = build_call_automaton(codes, ignored_after), 0
        for block in filter(None, itertools.chain([self._buffer], self._blocks)):
            job.raise_if_cancelled()
            text = np.frombuffer(block, np.uint8)
            height = np.count_nonzero(text == ord("\n"))
            require_bounded_padding(self.path, int(height) * width, len(text), self._line_number)
            calls = np.zeros((height, width), np.uint8)
            label_bytes, counts = parse_call_lines(
                text, label_count, ord(self.delimiter), automaton, calls
            )
            labels = self._split_label_columns(label_bytes.tobytes().decode(), label_count)
            lines = self._line_number + np.arange(len(calls))
            filled = calls.any(1) | np.fromiter(map(bool, labels[0]), bool)
            for index in np.flatnonzero(np.isin(calls.max(1), (0, INVALID_CALL))).tolist():
                filled[index] &= not TOTAL_PATTERN.match(labels[0][index])
            invalid = filled & ((counts != width) | (calls.max(1) == INVALID_CALL))
            if invalid.any():
                index = int(invalid.argmax())
                row = block.split(b"\n")[index].decode()
                cause = _describe_row_error(
                    row, self._split_cells(row)[label_count:], calls[index], int(counts[index])
                )
                raise InputError(self.path, cause, int(lines[index]))
            if (total := total + calls.size) > MAX_CALLS:
                raise InputError(self.path, f"it has more than the limit of {MAX_CALLS:,} calls")
            self._line_number += len(calls)
            if not filled.all():
                labels = [list(itertools.compress(column, filled)) for column in labels]
                lines, calls = lines[filled], calls[filled]
            yield CallBlock(lines, labels, calls)

    def _split_label_columns(self, text: str, count: int) -> list[list[str]]:
        lines = text.split("\n")[:-1]
        if count == 1 and '"' not in text:
            return [list(map(normalize_cell, lines))]
        padded = ((self._split_cells(line) + [""] * count)[:count] for line in lines)
        return list(map(list, zip(*padded, strict=True)))


def require_bounded_padding(path: Path, call_count: int, byte_count: int, line: int) -> None:
    """Reject a block whose `byte_count` bytes of text are far too few for `call_count` calls."""
    if call_count > byte_count + MAX_PADDING_CALLS:
        raise InputError(path, "its rows are far shorter than its header", line)


def _describe_row_error(row: str, cells: list[str], calls: IntArray, count: int) -> str:
    if row.count('"') % 2:
        return UNCLOSED_QUOTE_MESSAGE
    if calls.max() == INVALID_CALL:
        column = int(calls.argmax())
        cell = "".join(cells[column : column + 1])[:20]
        return f'call {column + 1} is "{cell}", which is no known genotype code'
    cause = f"the row has {count:,} calls, but the header requires {len(calls):,}"
    return cause + TRUNCATION_HINT * (count < len(calls))


def _encode_with_newline(lines: str) -> bytes:
    return (lines if lines.endswith("\n") else lines + "\n").encode()
