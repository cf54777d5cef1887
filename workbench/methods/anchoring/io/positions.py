"""Readers of sequence positions: VCF, BED, and ALLMAPS's csv and bed."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from workbench.core.errors import InputError
from workbench.io.headings import find_header
from workbench.io.numbers import parse_number
from workbench.io.paths import get_stem, get_suffix
from workbench.io.tables import TABLE_SUFFIXES, TableRow, read_rows
from workbench.io.text import iter_line_blocks
from workbench.methods.anchoring.io.position_records import (
    MAX_HITS,
    MIN_MEDIAN_BP,
    PositionRecord,
    iter_data_rows,
    parse_bp,
    read_first_rows,
    read_positions,
    require_bp,
    require_cm,
)
from workbench.methods.markers.io import vcf
from workbench.methods.markers.io.position_columns import HEADING_PATTERNS, MAX_CM_POSITION
from workbench.plugins.interfaces import Reader

MAX_SITE_CHARACTERS = 2000  # of CHROM, POS and ID together
MAX_TABLE_COLUMNS = 7  # a wider table holds genotypes
JCVI_NAME = re.compile(r"([^:]+):(-?\d{1,9}(?:\.\d*)?(?:[eE]-\d+)?)")  # [map-]linkage group, cM
INTEGER_GROUP_NAME = re.compile(r"^(\d+)[.,]0+$")


MAP_ROLES = {  # in ALLMAPS's order
    "contig": HEADING_PATTERNS["contig"],
    "bp": "(contig|scaffold|physical)?(pos|position|bp)(bp)?",
    "chromosome": HEADING_PATTERNS["chromosome"],
    "cM": HEADING_PATTERNS["cM"],
}


def _is_bed(row: TableRow) -> bool:
    if len(row.cells) < 4:
        return False
    start, end = parse_bp(row.cells[1]), parse_bp(row.cells[2])
    return start is not None and end is not None and start <= end


def _iter_bed_records(path: Path) -> Iterator[PositionRecord]:
    records = []
    for row in iter_data_rows(path, read_rows(path), _is_bed, 4):
        contig, _, _, name, *rest = row.cells
        start, end = require_bp(path, row, 1), require_bp(path, row, 2)
        if end < start:
            raise InputError(path, "the end lies before the start", row.line)
        strand = {"+": 1, "-": -1}.get("".join(rest[1:2]), 0)
        records.append(PositionRecord(name, contig, (start + end) // 2 + 1, strand))
        if len(records) > MAX_HITS:
            break
    return _parse_jcvi_names(records, get_stem(path))


def _parse_jcvi_names(records: list[PositionRecord], stem: str) -> Iterator[PositionRecord]:
    """Read names as MAP-GROUP:cM or GROUP:cM, unless they are of the form sequence:bp."""
    matches = [JCVI_NAME.fullmatch(record.name) for record in records]
    values = [(match[1], match[2]) for match in matches if match]
    is_merged = all("-" in group for group, _ in values)
    is_genetic_map = any("." in value for _, value in values) or all(
        float(value) <= MAX_CM_POSITION and group != record.contig
        for (group, value), record in zip(values, records, strict=False)
    )
    for record, match in zip(records, matches, strict=True):
        if match and is_genetic_map and 2 * len(values) > len(records):
            map_name, group = match[1].split("-", 1) if is_merged else (stem, match[1])
            name = f"{record.contig}:{record.bp}"
            yield PositionRecord(
                name, record.contig, record.bp, 0, map_name, group, float(match[2])
            )
        else:
            yield record


def _is_allmaps(row: TableRow) -> bool:
    cells = row.cells
    return len(cells) == 4 and parse_bp(cells[1]) is not None and parse_number(cells[3]) is not None


def _iter_allmaps_records(path: Path) -> Iterator[PositionRecord]:
    """Yield the file's records. Without recognised headings, the columns are in ALLMAPS's order."""
    name = get_stem(path)
    header = find_header((row.cells for row in read_first_rows(path)), MAP_ROLES)
    rows = _iter_rows_by_heading(path) if header else read_rows(path)
    for row in iter_data_rows(path, rows, _is_allmaps, 4):
        contig, _, group, *_ = row.cells
        bp, cm = require_bp(path, row, 1), require_cm(path, row, 3)
        yield PositionRecord(
            f"{contig}:{bp}", contig, bp, 0, name, INTEGER_GROUP_NAME.sub(r"\1", group), cm
        )


def _iter_rows_by_heading(path: Path) -> Iterator[TableRow]:
    from workbench.io.columns import read_columns

    rows = read_columns(path, MAP_ROLES, "contig, position, linkage group and cM").fill_null("")
    return (TableRow(line, cells) for line, *cells in rows.iter_rows() if any(cells))


def _iter_vcf_records(path: Path) -> Iterator[PositionRecord]:
    """Yield the sites after the #CHROM line."""
    lines = enumerate((text for block in iter_line_blocks(path) for text in block.splitlines()), 1)
    if not any(text.lstrip('" \t').upper().startswith("#CHROM") for _, text in lines):
        raise InputError(path, "it has no #CHROM line")
    for line, text in lines:
        cells = text.split("\t", 3) if "\t" in text else text.split(None, 3)
        if '"' in "".join(cells[:3]):  # quoted by a spreadsheet
            cells = next(csv.reader(["\t".join(cells[:3])[:MAX_SITE_CHARACTERS]], delimiter="\t"))
        row = TableRow(line, [cell.strip() for cell in cells])
        if any(row.cells[:3]) and not row.cells[0].startswith("#"):
            if len(row.cells) < 3:
                raise InputError(path, "expected CHROM, POS and ID", line)
            contig, bp, name = row.cells[0], require_bp(path, row, 1), row.cells[2]
            yield PositionRecord(f"{contig}_{bp}" if name == "." else name, contig, bp)


def _detect_bed(path: Path, _: str) -> float:
    rows = read_first_rows(path)
    if get_suffix(path) == ".bed":
        return 0.97
    matching = [
        row
        for row in rows
        if _is_bed(row) and all(row.cells[:4]) and parse_number(row.cells[3]) is None
    ]
    return 0.75 if _has_bp_column(matching, rows) else 0


def _detect_allmaps(path: Path, _: str) -> float:
    rows = read_first_rows(path)
    if any(
        len(row.cells) <= MAX_TABLE_COLUMNS and find_header([row.cells], MAP_ROLES) for row in rows
    ):
        return 0.94
    matching = [row for row in rows if _is_allmaps(row)]
    # Else any numeric table.
    has_names = any(parse_number(row.cells[0]) is None for row in matching)
    return (0.93 if has_names else 0.5) if _has_bp_column(matching, rows) else 0


def _has_bp_column(matching: list[TableRow], rows: list[TableRow]) -> bool:
    positions = [parse_bp(row.cells[1]) or 0 for row in matching]
    return 2 * len(matching) >= max(len(rows), 1) and bool(np.median(positions) >= MIN_MEDIAN_BP)


def _detect_vcf(path: Path, head: str) -> float:
    """Score a VCF. One with samples is more likely meant as genotypes, which keep positions too."""
    if not vcf.detect_format(path, head):
        return 0
    text = head if "#CHROM" in head else next(iter_line_blocks(path))
    header = re.search(r"(?im)^#CHROM\t.*", text)
    return 1.01 if header and len(header[0].split()) <= 9 else 0.5


READERS = (
    Reader(
        "allmaps",
        "Genetic map with places in the sequence (ALLMAPS csv)",
        TABLE_SUFFIXES,
        _detect_allmaps,
        partial(read_positions, _iter_allmaps_records),
    ),
    Reader(
        "bed",
        "Places of markers or clone ends (BED, or ALLMAPS bed)",
        (".bed",),
        _detect_bed,
        partial(read_positions, _iter_bed_records),
    ),
    Reader(
        "vcf-positions",
        "Places of markers (VCF)",
        (".vcf", ".vcf.gz"),
        _detect_vcf,
        partial(read_positions, _iter_vcf_records),
    ),
)
