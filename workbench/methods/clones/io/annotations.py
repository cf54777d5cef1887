"""Marker hits, remarks and framework positions, from .ace files, .fw files or tables."""

import re
from collections.abc import Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.headings import RoleColumns, find_header
from workbench.io.names import LIST_ITEM_PATTERN
from workbench.io.numbers import MISSING_VALUE_TOKENS, parse_number, parse_numbers
from workbench.io.paths import describe_sources, get_suffix
from workbench.io.tables import TABLE_SUFFIXES, parse_head_rows
from workbench.io.text import read_head, read_text
from workbench.methods.clones.datasets import MAX_REFERENCE_BP, CloneAnnotations, CloneMarker
from workbench.methods.clones.io.records import (
    collect_clone,
    collect_marker,
    iter_records,
    iter_tagged_lines,
)
from workbench.methods.clones.library.annotations import AnnotationCollector
from workbench.plugins.interfaces import Imported, Reader

if TYPE_CHECKING:
    import polars as pl

_ACE = re.compile(r'(?mi)^[ \t]*(bac|clone|cosmid|fosmid|pac|yac|marker\w*)\s*:\s*"')
_ROLES = {
    "clone": "(clone|bac|cosmid|fosmid)s?(end)?(name|id)?",
    "marker": "(marker|probe|locus|sts|overgo)(name|id)?",
    "type": "(marker)?type",
    "remark": "(remark|comment|note)s?",
    "chromosome": "chromosome|chr|chrom|lg|linkagegroup|group",
    "position": "(position|pos)(cm|bp)?|cm|bp",
    "framework": "framework|frame|anchor",
}
_FW_COLUMNS = {"marker": 0, "chromosome": 1, "position": 2, "framework": 3}
_NON_FRAMEWORK_VALUES = ("p", "placement", "no", "n", "false", "0", "")
_INTEGER_AS_FLOAT = re.compile(r"^(\d+)[.,]0$")


def _lists_end_positions(roles: Set[str]) -> bool:
    return roles >= {"clone", "chromosome", "position"} and "marker" not in roles


def _has_required_columns(columns: RoleColumns) -> bool:
    subjects = columns.keys() & {"clone", "marker"}
    has_details = "remark" in columns or columns.keys() >= {"marker", "chromosome"}
    return (
        _lists_end_positions(columns.keys())
        or len(subjects) == 2
        or (bool(subjects) and has_details)
    )


def _is_framework_file(path: Path, rows: Sequence[Sequence[str | None]]) -> bool:
    """Return whether the suffix is .fw, or most rows have F or P in their fourth cell."""
    flagged_count = sum("".join(filter(None, row[3:])).upper() in ("F", "P") for row in rows)
    return get_suffix(path) == ".fw" or flagged_count > len(rows) / 2


def _detect_format(path: Path, head: str) -> float:
    rows = parse_head_rows(head)
    if _ACE.search(head) or _is_framework_file(path, rows):
        return 0.45
    if header := find_header(rows, _ROLES, _has_required_columns):
        if _lists_end_positions(header.columns.keys()):
            # A further column may hold bands; without one, "bp" is no band size.
            return 0.96 if len(rows[-1]) == len(header.columns) else 0.3
        # Markers with positions alone are more often a genetic map.
        return 0.5 if header.columns.keys() & {"clone", "framework"} else 0.2
    return 0


def _read_annotations(paths: Sequence[Path], _: Settings, job: Job) -> Imported:
    collector = AnnotationCollector()
    for path in paths:
        job.report_progress(f"Reading {path.name}")
        (_read_ace if _ACE.search(read_head(path)) else _read_table)(path, collector)
    if not collector.markers and not collector.remarks and not collector.end_positions:
        raise InputError(paths[0], "it holds no hits, markers or remarks")
    data = CloneAnnotations(
        **describe_sources(*paths),
        names=to_text_array(collector.list_clones()),
        **collector.to_fields(),
    )
    anchored = sum(bool(marker.chromosome) for marker in data.markers.values())
    note = (
        f"Read {len(collector.hits):,} hits, {len(data.markers):,} markers ({anchored:,} on "
        f"chromosomes) and remarks on {len(data.remarks):,} clones."
    )
    if collector.end_positions:
        note = f"Read the positions of {len(collector.end_positions):,} clone ends. " + note * bool(
            collector.markers or collector.remarks
        )
    return Imported((data,), notes=(note.strip(),))


def _read_ace(path: Path, collector: AnnotationCollector) -> None:
    for record in iter_records(iter_tagged_lines(read_text(path)), path):
        if record.is_marker:
            collect_marker(record, collector, path)
        else:
            collect_clone(record, collector)


def _read_table(path: Path, collector: AnnotationCollector) -> None:
    import polars as pl

    from workbench.io.columns import LINE_COLUMN, require_valid_rows

    rows = _read_rows(path).fill_null("")
    subjects = pl.col(role for role in ("clone", "marker") if role in rows)
    named = pl.any_horizontal(subjects != "")
    require_valid_rows(path, rows, named, "the row names no clone and no marker")
    for role in {"clone", "chromosome", "position"} & set(rows.columns):
        blank = pl.col(role).str.to_lowercase().is_in(MISSING_VALUE_TOKENS)
        rows = rows.with_columns(pl.when(blank).then(pl.lit("")).otherwise(role).alias(role))
    for row in rows.iter_rows(named=True):
        if row.get("position") and parse_number(row["position"]) is None:
            raise InputError(
                path, f"the position {row['position']!r} is not a number", row[LINE_COLUMN]
            )
        if _lists_end_positions(row.keys()) and row["chromosome"] and row["position"]:
            bp = parse_number(row["position"]) or 0
            if not 0 <= bp <= MAX_REFERENCE_BP:
                cause = (
                    f"the position {row['position']!r} is not from 0 to {MAX_REFERENCE_BP:,.0f} bp"
                )
                raise InputError(path, cause, row[LINE_COLUMN])
            collector.add_end_position(
                row["clone"], _INTEGER_AS_FLOAT.sub(r"\1", row["chromosome"]), bp
            )
        _collect_row(row, collector)


def _read_rows(path: Path) -> "pl.DataFrame":
    """Return the rows under the header, or those of a .fw file, which has no header."""
    from workbench.io.columns import (
        get_first_rows,
        iter_data_blocks,
        read_cells,
        select_role_columns,
    )

    cells = read_cells(path)
    if header := find_header(top := get_first_rows(cells), _ROLES, _has_required_columns):
        return next(iter_data_blocks(cells, [], header))
    rows = select_role_columns(cells, _FW_COLUMNS)
    if not _is_framework_file(path, top) or np.isnan(parse_numbers(rows["position"])).all():
        expected = "clone and marker, clone and remark, or marker or clone, chromosome and position"
        raise InputError(path, f"no row has the headings {expected}")
    # A title fills fewer cells than a marker whose position is mistyped.
    filled = np.sum([rows[role].is_not_null() for role in _FW_COLUMNS], axis=0)
    return rows.filter(np.logical_or.accumulate(filled > 2))


def _collect_row(row: dict[str, str], collector: AnnotationCollector) -> None:
    clones = re.findall(LIST_ITEM_PATTERN, row.get("clone", ""))
    marker, remark = row.get("marker"), row.get("remark")
    if marker and (not clones or row.keys() & {"type", "chromosome", "position"}):
        collector.add_marker(marker, _parse_marker(row, remark if not clones else None))
    for clone in clones:
        if marker:
            collector.add_hit(clone, marker)
        if remark:
            collector.add_remark(clone, remark)


def _parse_marker(row: dict[str, str], remark: str | None) -> CloneMarker:
    position = parse_number(row.get("position", ""))
    framework = (
        position is not None and row.get("framework", "f").lower() not in _NON_FRAMEWORK_VALUES
    )
    chromosome = _INTEGER_AS_FLOAT.sub(r"\1", row.get("chromosome", ""))
    kind = row.get("type") or CloneMarker.type
    return CloneMarker(kind, chromosome, position, framework, (remark,) if remark else ())


READER = Reader(
    "clone-notes",
    "Marker hits, remarks, framework or clone-end positions (.ace, .fw or a table)",
    (".ace", ".fw", *TABLE_SUFFIXES),
    _detect_format,
    _read_annotations,
)
