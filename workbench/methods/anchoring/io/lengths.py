"""Contig lengths without bases: a FASTA index (.fai) or a table of sizes (.sizes)."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.headings import find_header
from workbench.io.paths import describe_sources, get_suffix
from workbench.io.tables import TableRow, parse_head_rows, read_rows
from workbench.methods.anchoring.datasets import MAX_BASES, MAX_CONTIGS, ContigLengths
from workbench.methods.anchoring.io.position_records import parse_bp, require_bp
from workbench.plugins.interfaces import Imported, Reader

SUFFIXES = (".fai", ".sizes")
ROLES = {"contig": "(contig|scaffold|sequence|chrom)(name|id)?", "length": "(length|size)(bp)?"}
MAX_TITLE_LINES = 3
MIN_MEDIAN_BP = 1000  # of a table without a header or a suffix that identifies it


def _has_length(row: TableRow) -> bool:
    return len(row.cells) > 1 and parse_bp(row.cells[1]) is not None


def _skip_titles(rows: Iterator[TableRow]) -> Iterator[TableRow]:
    """Skip leading text. A short block of it that ends at an empty line may hold numbers too."""
    head = list(itertools.islice(rows, MAX_TITLE_LINES + 1))
    gaps = [n for n in range(1, len(head)) if head[n].line > head[n - 1].line + 1]
    if gaps and len(head[0].cells) == 1 and not head[0].cells[0].startswith("#"):
        head = head[gaps[0] :]
    return itertools.dropwhile(lambda row: not _has_length(row), itertools.chain(head, rows))


def _detect_lengths(path: Path, head: str) -> float:
    """Go by the content, since the band sizes of Image and FPC are in .sizes files too."""
    if get_suffix(path) == ".fai":
        return 1
    cells = parse_head_rows(head)
    rows = list(itertools.dropwhile(lambda row: not _has_length(TableRow(0, row)), cells))
    lengths = [parse_bp(row[1]) if len(row) > 1 and not any(row[2:]) else None for row in rows]
    if (
        not rows
        or None in lengths[1:]
        or lengths == [None]
        or len({row[0] for row in rows}) < len(rows)
    ):
        return 0
    if get_suffix(path) == ".sizes" or find_header(cells, ROLES):
        return 1.01
    return 0.3 if len(rows) > 2 and np.median(np.array(lengths[1:])) >= MIN_MEDIAN_BP else 0


def _read_lengths(paths: Sequence[Path], _: Settings, job: Job) -> Imported:
    lengths: dict[str, int] = {}
    total_bases = 0
    for path in paths:
        job.report_progress(f"Reading {path.name}")
        for row in _skip_titles(read_rows(path)):
            name = row.cells[0]
            if name.startswith("#") and not _has_length(row):
                continue
            if len(row.cells) < 2 or not name:
                raise InputError(path, "expected a contig name and a length", row.line)
            if name in lengths:
                raise InputError(path, f"the contig {name} is listed twice", row.line)
            lengths[name] = require_bp(path, row, 1)
            total_bases += lengths[name]
            if total_bases >= MAX_BASES or len(lengths) > MAX_CONTIGS:
                cause = f"the limit is {MAX_BASES // 10**9} Gb in {MAX_CONTIGS:,} sequences"
                raise InputError(path, cause, row.line)
    if not total_bases:
        raise InputError(paths[0], "no row has a contig name and a length above 0")
    names = [name for name, length in lengths.items() if length]
    data = ContigLengths(
        **describe_sources(*paths),
        names=to_text_array(names),
        lengths=np.array([lengths[name] for name in names], np.int64),
    )
    return Imported((data,))


READER = Reader(
    "lengths",
    "Lengths of the contigs to anchor (.fai, .sizes)",
    SUFFIXES,
    _detect_lengths,
    _read_lengths,
)
