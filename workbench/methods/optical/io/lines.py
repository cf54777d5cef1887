"""Stream large text files as blocks of numbered lines, and parse their cells."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from workbench.core.array_types import FloatArray, IntArray
from workbench.core.arrays import compute_offsets
from workbench.core.errors import InputError
from workbench.io.numbers import parse_numbers
from workbench.io.text import iter_line_blocks
from workbench.methods.optical.datasets import MAX_MAP_BP

BLOCK_BYTES = 1 << 23  # bounds the memory of parsing
CELL_PATTERN = r'[^\s;"]+'
COMMENT_PATTERN = r'^[ \t;,"]*#'


def iter_numbered_lines(path: Path) -> Iterator[pl.DataFrame]:
    """Yield the non-empty lines in blocks, with the columns "line" (1-based number) and "text"."""
    first_line = 1
    for block in iter_line_blocks(path, BLOCK_BYTES):
        lines = pl.Series("text", [block.removesuffix("\n")]).str.split("\n").explode()
        frame = lines.str.strip_chars().to_frame().with_row_index("line", first_line)
        first_line += len(frame)
        yield frame.filter(pl.col("text").str.contains(r'[^\s;,"]'))


def is_comment() -> pl.Expr:
    return pl.col("text").str.contains(COMMENT_PATTERN)


def iter_table_blocks(path: Path) -> Iterator[pl.DataFrame]:
    """Yield the rows of a Bionano table, split into cells, skipping all above its "#h" line."""
    for index, frame in enumerate(iter_numbered_lines(path)):
        if not index:
            heading = frame["text"].str.contains(rf"(?i){COMMENT_PATTERN}h\b").arg_true()
            frame = frame[heading[0] :] if len(heading) else frame
        yield split_cells(frame.filter(~is_comment())).drop("text")


def read_table_rows(path: Path) -> pl.DataFrame:
    blocks = list(iter_table_blocks(path))
    return pl.concat(blocks) if blocks else pl.DataFrame()


def split_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Add the column "cells", split at tabs or at the separator of a re-saved file."""
    text = frame["text"]
    if 2 * text.str.contains(r"[\s;]").sum() <= len(text):
        text = text.str.replace_all("\t", " ", literal=True)
        cells = text.str.extract_all(r'"[^"]*"|[^,"]+').list.eval(pl.element().str.strip_chars('"'))
        return frame.with_columns(cells=cells)
    is_tab_separated = not text.str.contains(r'[ ;"]|\t\t').any()
    return frame.with_columns(
        cells=text.str.split("\t") if is_tab_separated else text.str.extract_all(CELL_PATTERN)
    )


def parse_finite_numbers(
    cells: pl.Series, line_numbers: IntArray, description: str, path: Path
) -> FloatArray:
    """Parse `cells`; an error names `description` and the cell's entry in `line_numbers`."""
    values = parse_numbers(cells)
    for index in np.flatnonzero(~(np.abs(values) <= MAX_MAP_BP))[:1].tolist():
        cell = cells[index]
        fault = "is missing" if cell is None else f'"{cell[:40]}" is not a number that fits here'
        raise InputError(path, f"{description} {fault}", int(line_numbers[index]))
    return values


def parse_column(frame: pl.DataFrame, index: int, description: str, path: Path) -> FloatArray:
    cells = frame["cells"].list.get(index, null_on_oob=True)
    return parse_finite_numbers(cells, frame["line"].to_numpy(), description, path)


class RaggedNumbers(NamedTuple):
    values: FloatArray
    counts: IntArray  # values on each line
    line_numbers: IntArray

    def get_line_number(self, value_index: int) -> int:
        return int(
            self.line_numbers[
                np.searchsorted(compute_offsets(self.counts), value_index, "right") - 1
            ]
        )


def parse_ragged(
    frame: pl.DataFrame, skip_count: int, description: str, path: Path
) -> RaggedNumbers:
    """Parse the numbers that follow the first `skip_count` cells of each line."""
    lists, line_numbers = frame["cells"].list.slice(skip_count), frame["line"].to_numpy()
    counts = lists.list.len().to_numpy().astype(np.int64)
    cells = lists.filter(pl.Series(counts > 0)).explode()
    return RaggedNumbers(
        parse_finite_numbers(cells, np.repeat(line_numbers, counts), description, path),
        counts,
        line_numbers,
    )
