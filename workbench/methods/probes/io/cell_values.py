"""Parse table cells: calls in the common spellings, or signal intensities."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, IntArray
from workbench.core.errors import InputError
from workbench.io.numbers import parse_number
from workbench.io.tables import TableRow
from workbench.methods.probes.datasets import HIT, MAX_CLONES, MAX_PROBES, UNTESTED, SparseCalls
from workbench.methods.probes.io.signal_threshold import (
    compute_histogram,
    estimate_threshold,
    is_valley,
)

CALL_SPELLINGS = {
    **dict.fromkeys(["+", "++", "+++", "pos", "positive", "hit", "yes", "y", "true", "x"], np.inf),
    **dict.fromkeys(["-", "−", "–", "—", "neg", "negative", "no", "n", "false"], -np.inf),
    **dict.fromkeys(["", "?", ".", "na", "n/a", "#n/a", "nan", "nd", "n.d.", "nt", "null"], np.nan),
    **dict.fromkeys(["+/-", "±", "untested"], np.nan),
}
MAX_CACHED_SPELLINGS = 100_000  # bounds the memory for a table of intensities
MAX_MAGNITUDE = 1e30  # within the range of float32
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


class ParsedHybridizations(NamedTuple):
    clones: list[str]
    probes: list[str]
    calls: SparseCalls
    signal_fields: dict[str, Any]  # the dataset's fields for intensities
    notes: list[str]


def parse_cell(cell: str) -> float | None:
    """Return the cell's number, ±inf for a call in words, NaN if untested, or None if invalid."""
    word = cell.lower().lstrip("'")
    value = CALL_SPELLINGS[word] if word in CALL_SPELLINGS else parse_number(word)
    return None if value is None or MAX_MAGNITUDE < abs(value) < np.inf else value


class CellParser(dict[str, float]):
    """A cache of parsed cells, so that each spelling is parsed once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.line = 0
        self._first_grouped: TableRow | None = None  # the first cell such as 1,234
        self._has_decimals = self._has_hundreds = False

    def parse_row(self, line: int, cells: Sequence[str]) -> FloatArray:
        self.line = line
        return np.fromiter(map(self.__getitem__, cells), np.float32, len(cells))

    def parse_value(self, line: int, cell: str) -> float:
        self.line = line
        return self[cell]

    def __missing__(self, cell: str) -> float:
        if (value := parse_cell(cell)) is None:
            cause = f"{cell[:40]!r} is not 0, 1, +, -, a blank or a signal's intensity"
            raise InputError(self.path, cause, self.line)
        if not self._has_decimals and np.isfinite(value):
            if _GROUPED.fullmatch(cell):
                self._first_grouped = self._first_grouped or TableRow(self.line, [cell])
            else:
                self._has_decimals = value != int(value)
                self._has_hundreds |= value >= 100
        if len(self) < MAX_CACHED_SPELLINGS:
            self[cell] = value
        return value

    def require_plain_numbers(self) -> None:
        if self._first_grouped and self._has_hundreds and not self._has_decimals:
            line, (cell,) = self._first_grouped
            cause = f"{cell} may be a decimal or thousands; save the numbers without grouping"
            raise InputError(self.path, cause, line)


def find_graded_cells(values: FloatArray) -> BoolArray:
    """Return the mask of the cells that hold a number other than 0 and 1."""
    return np.isfinite(values) & (values != 0) & (values != 1)


def convert_to_calls(
    values: FloatArray, threshold: float | None
) -> tuple[IntArray, dict[str, Any], list[str]]:
    """Return the calls, the dataset's fields for intensities, and notes."""
    fields: dict[str, Any] = {}
    notes, blank = [], np.isnan(values)
    if find_graded_cells(values).any():
        signals = values[np.isfinite(values)]
        source = "as set" if threshold is not None else "as their histogram suggests"
        threshold = estimate_threshold(signals) if threshold is None else threshold
        edges, counts = compute_histogram(signals)
        fields = {"signal_threshold": threshold, "signal_edges": edges, "signal_counts": counts}
        notes.append(f"The cells hold intensities. One above {threshold:g} is a hit, {source}.")
        if not is_valley(signals, threshold):
            notes.append("The histogram has no clear valley there, so check that threshold.")
    else:
        threshold = 0.5
    calls = (values > threshold) * np.int8(HIT)
    calls[blank] = UNTESTED
    return calls, fields, notes


def require_within_limits(path: Path, clone_count: int, probe_count: int) -> None:
    for count, limit, noun in (
        (clone_count, MAX_CLONES, "clones"),
        (probe_count, MAX_PROBES, "probes"),
    ):
        if count > limit:
            raise InputError(path, f"the table has {count:,} {noun}; the limit is {limit:,}")
