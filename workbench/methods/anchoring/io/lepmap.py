"""Lep-MAP3's position tables: contig, bp, male cM, female cM and perhaps a linkage group."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.headings import TableHeader, find_header
from workbench.io.numbers import parse_number
from workbench.io.paths import get_stem
from workbench.io.tables import TABLE_SUFFIXES, TableRow, read_rows
from workbench.methods.anchoring.io.position_records import (
    MIN_MEDIAN_BP,
    PositionRecord,
    import_records,
    parse_bp,
    require_bp,
    require_cm,
)
from workbench.plugins.interfaces import Imported, Reader, combine_imports

SAMPLE_ROWS = 500  # a group may begin with many markers at 0 cM
SEXES = "male", "female"
ROLES = {
    "contig": "(contig|scaffold|sequence)(name|id)?|chr|chrom",
    "bp": "(contig|scaffold|physical)?(pos|position|bp)(bp)?",
    **{sex: f"(cm)?{sex}(pos|position)?(cm)?" for sex in SEXES},
    "group": "lg|group|linkagegroup|chr|chrom|chromosome",
}
COLUMN_ORDERS = (  # of tables without a header
    ("contig", "bp", *SEXES),
    ("contig", "bp", "group", *SEXES),
    ("group", "contig", "bp", *SEXES),
    ("contig", "bp", *SEXES, "group"),
)
GROUP_COMMENT = re.compile(r"#\W*LG\W+(\d+)")


def _iter_rows(path: Path, head: bool = False) -> Iterator[TableRow]:
    """Yield the rows without the asterisk that ParentCall2 appends to some positions."""
    for line, cells in read_rows(path, head):
        yield TableRow(line, [cell.removesuffix("*") for cell in cells])


def _find_columns(path: Path) -> TableHeader | None:
    """Return the columns, and the index of the header row or -1."""
    rows = [row.cells for row in itertools.islice(_iter_rows(path, head=True), SAMPLE_ROWS)]
    if header := find_header(rows, ROLES, lambda columns: columns.keys() >= set(COLUMN_ORDERS[0])):
        return header
    rows = [cells for cells in rows if not cells[0].startswith("#")]
    for order in COLUMN_ORDERS:
        numeric_rows = [
            dict(zip(order, cells, strict=True))
            for cells in rows
            if len(cells) == len(order) and parse_bp(cells[order.index("bp")]) is not None
        ]
        if 2 * len(numeric_rows) > len(rows) and _is_sex_specific_map(numeric_rows):
            return TableHeader(-1, {role: index for index, role in enumerate(order)})
    return None


def _is_sex_specific_map(rows: list[dict[str, str]]) -> bool:
    """Return whether both cM columns give each group one order, which ALLMAPS's columns do not."""
    male, female = (np.array([parse_number(row[sex]) for row in rows], float) for sex in SEXES)
    group = np.unique([row.get("group", "") for row in rows], return_inverse=True)[1]
    order = np.lexsort((female, male, group))
    same_group = np.diff(group[order]) == 0
    return bool(
        np.isfinite(male + female).all()
        and np.median([parse_bp(row["bp"]) or 0 for row in rows]) >= MIN_MEDIAN_BP
        and 2 * same_group.sum() >= len(rows)
        and (male % 1 + female % 1 * ("group" in rows[0])).any()
        and ("group" in rows[0] or len(np.unique(male)) > 1)
        and (np.diff(female[order])[same_group] >= 0).all()
    )


def _iter_records(
    path: Path, header: TableHeader, map_name: str, group: str
) -> Iterator[PositionRecord]:
    """Without a group column, a comment such as "#*** LG = 3" overrides `group`."""
    columns = header.columns
    roles = [role for role in ROLES if role in columns]
    header_cells, in_body = None, False
    for index, (line, cells) in enumerate(_iter_rows(path)):
        header_cells = cells if index == header.row else header_cells
        row = TableRow(line, ["".join(cells[columns[role] :][:1]) for role in roles])
        is_data = all(row.cells) and parse_bp(row.cells[1]) is not None
        in_body = in_body or is_data or index == header.row
        if match := GROUP_COMMENT.match(" ".join(cells)):
            group = match[1]
        elif (
            in_body
            and index > header.row
            and cells != header_cells
            and (is_data or cells[0][:1] != "#")
        ):
            if not all(row.cells):
                raise InputError(path, f"expected {len(roles)} filled columns", line)
            contig, bp = row.cells[0], require_bp(path, row, 1)
            row_group = row.cells[-1] if "group" in columns else group
            for column, sex in enumerate(SEXES, 2):
                name, cm = f"{map_name} {sex}", require_cm(path, row, column)
                yield PositionRecord(f"{contig}:{bp}", contig, bp, 0, name, row_group, cm)


def _name_groups(paths: list[Path]) -> tuple[str, list[str]]:
    """Return the map's name and each file's group: the number that differs between file names."""
    stems, parts = list(map(get_stem, paths)), [re.split(r"(\d+)", path.name) for path in paths]
    for index in range(1, min(map(len, parts)), 2):
        if len({part[index] for part in parts}) == len(paths) > 1:
            map_name = "".join(parts[0][:index]).strip("._- ") or stems[0]
            return map_name, [part[index] for part in parts]
    return stems[0], stems


def _read_tables(paths: Sequence[Path], _: Settings, job: Job) -> Imported:
    """A table with a group column is a cross. All other tables are the groups of one cross."""
    parts, group_tables = [], {}
    for path in paths:
        job.report_progress(f"Reading {path.name}")
        if not (header := _find_columns(path)):
            raise InputError(path, "expected the columns contig, position, male cM and female cM")
        if "group" in header.columns:
            parts.append(import_records(_iter_records(path, header, get_stem(path), ""), [path]))
        else:
            group_tables[path] = header
    if group_tables:
        map_name, groups = _name_groups(list(group_tables))
        records = itertools.chain.from_iterable(
            _iter_records(path, header, map_name, group)
            for (path, header), group in zip(group_tables.items(), groups, strict=True)
        )
        parts.append(import_records(records, list(group_tables)))
    return combine_imports(parts)


def _detect_table(path: Path, _: str) -> float:
    try:
        return 0.96 if path.is_file() and _find_columns(path) else 0
    except InputError:
        return 0


READER = Reader(
    "lepmap-positions",
    "Male and female maps with places in the sequence (Lep-MAP3 table)",
    TABLE_SUFFIXES,
    _detect_table,
    _read_tables,
)
