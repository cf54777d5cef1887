"""Recognize and parse the chromosome and position columns of any marker table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings, define_setting
from workbench.io.column_checks import require_all
from workbench.io.headings import find_columns
from workbench.io.numbers import MISSING_VALUE_TOKENS, parse_number, strip_thousands_separators
from workbench.serialization.shapes import MAX_MAGNITUDE

_POSITION_PATTERN = "(contig|scaffold|physical|genetic)?(pos|position|location|dist|distance)"
_GROUPED_NUMBER = re.compile(r"[,.]\d{3}[,.]|\d[\s']\d{3}")  # cannot be a decimal
HEADING_PATTERNS = {  # a position's role is its unit, if the heading states one
    "marker": "(marker|locus|loci|snp|rs).*",
    "contig": "(contig|scaffold|sequence)(name|id)?",
    "chromosome": "chr|chrom|chromosome|lg|group|linkagegroup",
    "cM": f"({_POSITION_PATTERN}|genetic)?cm|genetic(position|distance)",
    "Mbp": f"({_POSITION_PATTERN}|physical)?mbp?",
    "bp": f"({_POSITION_PATTERN}|physical)?bp",
    "position": f"{_POSITION_PATTERN}|start",
}
POSITION_ROLES = ("cM", "Mbp", "bp", "position")
MAX_CM_POSITION = 20_000  # larger positions without a unit are taken as base pairs


@dataclass(frozen=True)
class PositionOptions(Settings):
    position_unit: str | None = define_setting(
        None,
        "The unit of the marker positions in an R/qtl file or a plain table.",
        choices=("cM", "Mbp", "bp"),
    )
    encoding: str = define_setting(
        "", "The code page of text that is not Unicode, such as cp1250 or shift_jis.", advanced=True
    )


def get_heading_role(heading: str) -> str:
    return next(iter(find_columns([heading], HEADING_PATTERNS)), "")


def parse_chromosomes(cells: Sequence[str]) -> TextArray:
    """Return chromosome names, undoing a numeric export that wrote 1 as 1.0."""
    as_numbers = all(re.fullmatch(r"(\d+[.,]0)?", cell) for cell in set(cells))
    return to_text_array([cell[:-2] for cell in cells] if as_numbers else cells)


def parse_position_fields(
    path: Path, cells: Sequence[str], lines: IntArray, role: str, unit: str | None = None
) -> dict[str, FloatArray]:
    """Return the `cm` or `bp` field of a dataset. `unit` applies if `role` does not state one."""
    unit = unit if role == "position" else role
    # Base pairs are integers, so any separator in them is a thousands separator.
    if unit == "bp" or (unit is None and any(map(_GROUPED_NUMBER.search, cells))):
        cells = list(map(strip_thousands_separators, cells))
    values = np.array([parse_number(cell) for cell in cells], float)
    for index in np.flatnonzero(np.isnan(values)).tolist():
        if cells[index].lower() not in MISSING_VALUE_TOKENS:
            cause = f'the position "{cells[index][:20]}" is not a number'
            raise InputError(path, cause, int(lines[index]))
    require_all(path, ~(np.abs(values) > MAX_MAGNITUDE), lines, "the position is beyond any genome")
    unit = unit or ("bp" if (values > MAX_CM_POSITION).any() else "cM")
    if unit == "cM":
        return {"cm": values}
    return {"bp": np.round(values * (1e6 if unit == "Mbp" else 1))}
