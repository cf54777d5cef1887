"""Parse numbers with decimal commas and thousands separators."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from workbench.core.array_types import FloatArray

if TYPE_CHECKING:
    import polars as pl

MISSING_VALUE_TOKENS = ("", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none")  # in lower case
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([,. '\xa0\u202f])\d{3}(\1\d{3})*")


def is_count(cell: str) -> bool:
    """Return whether `cell` is a non-negative integer that fits in int64."""
    return cell.isdecimal() and len(cell) <= 18


def strip_thousands_separators(cell: str) -> str:
    """Convert 1,234,567 to 1234567. Use only for cells that must hold an integer."""
    return (
        re.sub(r"\D", "", cell)
        if not cell.isdecimal() and _GROUPED_DIGITS.fullmatch(cell)
        else cell
    )


def parse_number(cell: str) -> float | None:
    """Return the finite number in `cell`, with a decimal point or comma, or None."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


def parse_numbers(cells: "pl.Series", thousands: bool = False) -> FloatArray:
    """Apply `parse_number` to a column, with NaN for None. 1,234.5 and 1 234 are parsed too.

    If `thousands` is true, 1,234 and 1.234 both mean 1234.
    """
    values = cells.cast(int if thousands else float, strict=False).cast(float).to_numpy()
    strip_separators = partial(_strip_group_separators, thousands)
    rewrites: list[Callable] = (
        [strip_separators] if thousands else [_replace_decimal_commas, strip_separators]
    )
    for rewrite in rewrites:
        if len(unparsed := np.flatnonzero(np.isnan(values))):
            values = np.array(values)
            values[unparsed] = rewrite(cells.gather(unparsed)).cast(float, strict=False).to_numpy()
    return values


def _replace_decimal_commas(cells: "pl.Series") -> "pl.Series":
    return cells.str.replace(",", ".", literal=True)


def _strip_group_separators(thousands: bool, cells: "pl.Series") -> "pl.Series":
    for separator, point in ((",", r"\."), (r"\.", ","), (r"[\s']", "[.,]")):
        decimals = rf"({point}\d+)" + "?" * (thousands or point == "[.,]")
        grouped = cells.str.contains(rf"^[1-9]\d{{0,2}}({separator}\d{{3}})+{decimals}$")
        cells = cells.str.replace_all(separator, "").zip_with(grouped.fill_null(False), cells)
    return _replace_decimal_commas(cells)
