"""The reader of AGP 1.1 to 2.1."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.arrays import encode_names
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.paths import describe_sources, get_suffix
from workbench.io.tables import TableRow, read_rows
from workbench.methods.anchoring.datasets import MAX_BASES, MAX_CONTIGS, AgpScaffolds
from workbench.methods.anchoring.io.position_records import parse_bp, read_first_rows, require_bp
from workbench.plugins.interfaces import Imported, Reader

COMPONENT_TYPES, GAP_TYPES = set("ADFGOPW"), set("NU")
STRANDS = {"+": 1, "-": -1, "?": 0, "0": 0, "na": 0}
MIN_COLUMNS = 8  # a gap of AGP 1.1 has no linkage evidence


class AgpComponent(NamedTuple):
    """The fields of `AgpScaffolds`, for one line."""

    scaffold: str
    contig: str
    start: int
    end: int
    strand: int
    gap_bp: int
    gap_fields: str
    tags: str
    line: int


def _is_agp_row(row: TableRow) -> bool:
    return len(row.cells) > 4 and parse_bp(row.cells[1]) is not None


def _iter_components(path: Path) -> Iterator[AgpComponent]:
    rows = (row for row in read_rows(path) if not row.cells[0].startswith("#"))
    body = itertools.dropwhile(lambda row: not _is_agp_row(row), rows)
    finished = set()
    for scaffold, scaffold_rows in itertools.groupby(body, lambda row: row.cells[0]):
        position, gap_bp, gap_fields = 0, 0, ""
        for row in scaffold_rows:
            if scaffold in finished:
                raise InputError(path, f"the lines of {scaffold} are not consecutive", row.line)
            position += (length := _validate_row(path, row, position))
            if row.cells[4].upper() in GAP_TYPES:
                gap_bp += length
                gap_fields = "\t".join([row.cells[4].upper(), *row.cells[6:9]])
                continue
            end, strand = require_bp(path, row, 7), STRANDS[row.cells[8].lower()]
            gap, tags = (gap_bp, gap_fields), " ".join(row.cells[9:])
            yield AgpComponent(
                scaffold, row.cells[5], end - length, end, strand, *gap, tags, row.line
            )
            gap_bp, gap_fields = 0, ""
        finished.add(scaffold)


def _validate_row(path: Path, row: TableRow, position: int) -> int:
    """Return the row's length in bp. It must begin after `position` bases of its object."""
    cells = row.cells
    if len(cells) < MIN_COLUMNS + (cells[4:5] not in (["N"], ["U"], ["n"], ["u"])):
        raise InputError(path, "expected 9 columns", row.line)
    first, last = require_bp(path, row, 1), require_bp(path, row, 2)
    if first != position + 1 or last < first:
        cause = f"expected a range from {position + 1:,}, but found {first:,} to {last:,}"
        raise InputError(path, cause, row.line)
    if cells[4].upper() in GAP_TYPES:
        length = require_bp(path, row, 5)
    elif cells[4].upper() not in COMPONENT_TYPES:
        raise InputError(path, f"{cells[4]!r} is not a component type", row.line)
    elif cells[8].lower() not in STRANDS:
        raise InputError(path, f"{cells[8]!r} is not an orientation", row.line)
    elif not 0 < (start := require_bp(path, row, 6)) <= require_bp(path, row, 7) < MAX_BASES:
        raise InputError(path, f"{cells[6]} to {cells[7]} is not a range of bases", row.line)
    else:
        length = require_bp(path, row, 7) - start + 1
    if length != last - first + 1:
        cause = f"the part has {length:,} bp, but its range in the object {last - first + 1:,}"
        raise InputError(path, cause, row.line)
    return length


def _read_scaffolds(path: Path) -> AgpScaffolds:
    components = list(itertools.islice(_iter_components(path), MAX_CONTIGS + 1))
    if not 0 < len(components) <= MAX_CONTIGS:
        raise InputError(path, f"it must hold from 1 to {MAX_CONTIGS:,} components")
    for left, right in itertools.pairwise(sorted(components, key=lambda entry: entry[1:3])):
        if left.contig == right.contig and right.start < left.end:
            cause = f"bases of {right.contig} are also used in line {min(left.line, right.line)}"
            raise InputError(path, cause, max(left.line, right.line))
    scaffold, contig, start, end, strand, gap_bp, gap_fields, tags, _ = zip(
        *components, strict=True
    )
    codes: dict[str, int] = {}
    scaffold_index = encode_names(scaffold, codes)
    return AgpScaffolds(
        **describe_sources(path),
        names=to_text_array(list(codes)),
        scaffold=scaffold_index,
        contig=to_text_array(contig),
        start=np.array(start, np.int64),
        end=np.array(end, np.int64),
        strand=np.array(strand, np.int8),
        gap_bp=np.array(gap_bp, np.int64),
        gap_fields=to_text_array(gap_fields),
        tags=to_text_array(tags),
    )


def _read_files(paths: Sequence[Path], _: Settings, job: Job) -> Imported:
    job.report_progress(f"Reading {paths[0].name}")
    return Imported(tuple(map(_read_scaffolds, paths)))


def _detect_agp(path: Path, head: str) -> float:
    if get_suffix(path) == ".agp" or head.lstrip('"').lower().startswith("##agp-version"):
        return 1
    return float(
        any(
            len(cells) > MIN_COLUMNS
            and cells[1] == cells[3] == "1"
            and cells[4] in COMPONENT_TYPES
            and cells[8] in STRANDS
            and all(map(parse_bp, [cells[2], *cells[6:8]]))
            for _, cells in read_first_rows(path)
        )
    )


READER = Reader("agp", "Scaffolds to check and curate (AGP)", (".agp",), _detect_agp, _read_files)
