"""Layouts of tables of band sizes: a row per band, a row per clone, or a column per clone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import InputError
from workbench.core.settings import Settings, define_setting
from workbench.io.headings import RoleColumns, find_columns, normalize_heading
from workbench.io.names import format_name_list
from workbench.io.numbers import parse_number
from workbench.io.tables import parse_head_rows
from workbench.sequences.enzymes import RECOGNITION_SITES

CLONE_HEADING = r"(clone|bac|cosmid|fosmid|sample|lane)(file)?(name|id)?|name|id"
DYES = {"blue": "B", "green": "G", "yellow": "Y", "red": "R", "orange": "O"}
_UNIT = "(in)?(bp|kb|mm|nt)?"
_SIZE = (
    f"(band|fragment|peak)?(size|migration|mobility|length|value)s?{_UNIT}"
    f"|(band|fragment|peak)s?{_UNIT}|bp|kb"
)
_ROLES = {
    "clone": CLONE_HEADING,
    "dye": "dye|channel|digest|enzyme|colou?r",
    "gel": "gel(name|number|id)?",
}
_ANY_ROLE = _ROLES | {"size": rf"({_SIZE})\d*"}
_FOREIGN = {"other": "marker|probe|chr|chromosome|lg|cm|pos|position|contig|scaffold"}
_CLONE_WORD = re.compile(r"(?i)\W*(clone|bac|cosmid|fosmid)")
CHANNEL_NAMES = {normalize_heading(name): name for name in RECOGNITION_SITES} | DYES

Rows = Sequence[Sequence[str | None]]


@dataclass(frozen=True)
class BandOptions(Settings):
    clone_column: str = define_setting("", "The heading of the clones' names.", column=True)
    size_column: str = define_setting("", "The heading of the bands' sizes.", column=True)
    dye_column: str = define_setting("", "The heading of the dye or digest.", column=True)
    thousands: bool | None = define_setting(None, "1,234 and 1.234 mean 1234.", advanced=True)


class BandTableLayout(NamedTuple):
    first_row: int
    columns: RoleColumns
    sizes: dict[int, str]  # column -> its channel, if its heading names one
    by_column: bool = False  # the row before `first_row` names the clones


def detect_band_table(_: Path, head: str) -> float:
    """Return a confidence, highest if the headings name clones; "sample" or "id" is weaker."""
    rows = parse_head_rows(head)
    cells = [cell for row in rows[-10:] for cell in row[1:] if cell]
    # The smallest integers are the codes of genotypes and of probe hits.
    sizes = [
        value for cell in cells if (value := parse_number(cell)) and value not in (-1, 1, 2, 3)
    ]
    numeric_fraction = len(sizes) / max(len(cells), 1)
    for row in rows:
        if "clone" in (columns := find_columns(row, _ROLES)) and _find_size_columns(row, len(row)):
            if find_columns(row, {"hit": "(marker|probe)(name|id)?"}):
                return 0.1
            has_size_heading = any(
                re.fullmatch(rf"({_SIZE})\d*", normalize_heading(heading)) for heading in row
            )
            if has_size_heading and _CLONE_WORD.match(row[columns["clone"]]):
                return 0.94
            return 0.6 if numeric_fraction > 0.1 else 0.1
    return 0.15 if numeric_fraction > 0.3 and _has_band_columns(rows[-10:]) else 0


def _has_band_columns(rows: list[list[str]]) -> bool:
    """Without headings, sizes must be positive numbers that vary from row to row."""
    is_ragged = len({sum(map(bool, row)) for row in rows[1:]}) > 1
    rows = [row[1:] for row in rows[1:]]
    if len(rows) < 4 or is_ragged:
        return True
    columns = [[parse_number(cell) for cell in column if cell] for column in zip_longest(*rows)]
    is_count = [columns[0][0] == len(columns) - 1] if columns and columns[0] else []
    return all(
        None not in column and (len(set(column)) > 1 or len(column) < len(rows) or not column[0])
        for column in columns[sum(is_count) :]
    )


def _find_size_columns(headings: Sequence[str | None], width: int) -> dict[int, str]:
    names = list(map(normalize_heading, headings))
    numbered = rf"(?:{_SIZE}|b|f|v|)\d+{_UNIT}"
    if columns := [index for index, name in enumerate(names) if re.fullmatch(numbered, name)]:
        return _add_unnamed_columns(columns, names, width)
    if columns := list(find_columns(headings, {"size": _SIZE}).values()):
        return _add_unnamed_columns(columns, names, width)
    return {index: name for index, name in enumerate(names) if name in CHANNEL_NAMES}


def _add_unnamed_columns(columns: list[int], names: list[str], width: int) -> dict[int, str]:
    """Extend `columns`, because a row's bands may continue past the last heading."""
    unnamed = () if any(names[columns[-1] + 1 :]) else range(columns[-1] + 1, width)
    return dict.fromkeys([*columns, *unnamed], "")


def detect_layout(
    path: Path,
    top_rows: Rows,
    lines: Sequence[int],
    filled_columns: list[int],
    options: BandOptions,
) -> BandTableLayout:
    """Return the layout, given the first rows, their line numbers and the non-empty columns."""
    width = max(filled_columns, default=0) + 1
    requested = {
        role: normalize_heading(getattr(options, f"{role}_column"))
        for role in ("clone", "dye", "size")
    }
    roles = _ROLES | {role: heading for role, heading in requested.items() if heading}
    for index, row in enumerate(top_rows):
        columns = find_columns(row, roles)
        if all(role in columns for role, heading in requested.items() if heading):
            sizes = (
                {columns.pop("size"): ""} if requested["size"] else _find_size_columns(row, width)
            )
            if "clone" in columns and sizes and columns["clone"] not in sizes:
                return BandTableLayout(index + 1, columns, sizes)
    if any(requested.values()):
        expected = ", ".join(filter(None, requested.values()))
        raise InputError(path, f"no row has headings for clone and size, among them {expected}")
    return _infer_layout(path, top_rows, lines, filled_columns)


def _infer_layout(
    path: Path, top_rows: Rows, lines: Sequence[int], filled_columns: list[int]
) -> BandTableLayout:
    """Infer a layout without known headings; only names and numbers are unambiguous."""

    def is_numeric(row: Sequence[str | None]) -> bool:
        return any(row) and all(parse_number(cell) is not None for cell in row if cell)

    first = next(
        (index for index, row in enumerate(top_rows) if is_numeric(row[filled_columns[0] + 1 :])),
        None,
    )
    if first is not None:
        header = top_rows[first - 1] if first else ()
        has_header = sum(map(bool, header)) > 1
        if has_header and find_columns(header, _FOREIGN):
            headings = format_name_list(list(filter(None, header)))
            cause = f"its headings ({headings}) are not those of clones and their bands"
            raise InputError(path, cause, lines[first - 1])
        if has_header and all(is_numeric(row) for row in top_rows[first:]):
            if all(header[index] for index in filled_columns) and not find_columns(
                header, _ANY_ROLE
            ):
                return BandTableLayout(first, {}, dict.fromkeys(filled_columns, ""), by_column=True)
        elif not has_header or len(filled_columns) == 2:
            sizes = filled_columns[1 + _has_count_column(top_rows[first:], filled_columns) :]
            return BandTableLayout(first, {"clone": filled_columns[0]}, dict.fromkeys(sizes, ""))
    raise InputError(
        path,
        "the clone and size columns cannot be identified; head them 'clone' and 'size', "
        "or set the options 'clone column' and 'size column'",
        lines[first - 1] if first else None,
    )


def _has_count_column(rows: Rows, filled_columns: list[int]) -> bool:
    """Return whether each row's first number is the count of the numbers after it."""
    counts = [str(sum(map(bool, row[filled_columns[1] + 1 :]))) for row in rows]
    return len(filled_columns) > 2 and counts == [row[filled_columns[1]] for row in rows]
