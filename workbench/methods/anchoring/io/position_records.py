"""The rows of position tables, and their conversion to datasets and genetic maps."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.arrays import encode_names
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.numbers import parse_number, strip_thousands_separators
from workbench.io.paths import describe_sources, get_suffix
from workbench.io.tables import TABLE_SUFFIXES, TableRow, read_rows
from workbench.maps.model import Map
from workbench.methods.anchoring.datasets import SequenceLoci
from workbench.methods.markers.datasets import MarkerPositions
from workbench.methods.markers.io.map_files import build_imported_map
from workbench.plugins.interfaces import Imported, combine_imports
from workbench.serialization.shapes import MAX_MAGNITUDE

MAX_HITS = 20_000_000
MAX_POSITION_BP = 1 << 40
DETECTION_ROWS = 30  # read to detect the format
MIN_MEDIAN_BP = 200  # smaller numbers in that column are groups or cM, not bp


class PositionRecord(NamedTuple):
    name: str
    contig: str
    bp: int
    strand: int = 0
    map: str = ""  # with `group` and `cm`, if the file is also a genetic map
    group: str = ""
    cm: float = 0.0


def parse_bp(cell: str) -> int | None:
    """Parse a position. Positions are integers, so any separator is a thousands separator."""
    value = parse_number(strip_thousands_separators(cell))
    return (
        int(value)
        if value is not None and value.is_integer() and 0 <= value < MAX_POSITION_BP
        else None
    )


def require_bp(path: Path, row: TableRow, column: int) -> int:
    position = parse_bp(row.cells[column])
    if position is None:
        raise InputError(path, f"{row.cells[column]!r} is not a place in bp", row.line)
    return position


def iter_data_rows(
    path: Path, rows: Iterable[TableRow], is_data_row: Callable[[TableRow], bool], column_count: int
) -> Iterator[TableRow]:
    """Yield rows from the first data row on, skipping comments and repeated headers."""
    header_rows: list[list[str]] = []
    in_body = False
    for row in rows:
        in_body = in_body or is_data_row(row) or _is_malformed_data(row)
        if not in_body:
            header_rows.append(row.cells)
        elif not row.cells[0].startswith("#") and row.cells not in header_rows:
            if len(row.cells) < column_count or not all(row.cells[:column_count]):
                raise InputError(path, f"expected {column_count} filled columns", row.line)
            yield row


def _is_malformed_data(row: TableRow) -> bool:
    """Return whether `row` is data with an error, which must not be skipped as a title."""
    positions = row.cells[1 : min(len(row.cells) - 1, 3)]
    return any(parse_bp(cell) is not None for cell in positions)


def require_cm(path: Path, row: TableRow, column: int) -> float:
    cm = parse_number(row.cells[column])
    if cm is None or abs(cm) > MAX_MAGNITUDE:
        raise InputError(path, f"{row.cells[column]!r} is not a position in cM", row.line)
    return cm


def read_positions(
    iter_records: Callable[[Path], Iterator[PositionRecord]],
    paths: Sequence[Path],
    _: Settings,
    job: Job,
) -> Imported:
    """Import each of `paths` by itself."""
    parts = []
    for path in paths:
        job.report_progress(f"Reading {path.name}")
        parts.append(import_records(iter_records(path), [path]))
    return combine_imports(parts)


def import_records(iterator: Iterable[PositionRecord], paths: Sequence[Path]) -> Imported:
    """Return the positions from `paths` as one dataset, and each genetic map among them."""
    records = list(itertools.islice(iterator, MAX_HITS + 1))
    if not 0 < len(records) <= MAX_HITS:
        raise InputError(paths[0], f"it must hold from 1 to {MAX_HITS:,} places")
    genetic_maps = [
        _build_genetic_map([record for record in records if record.map == name], paths)
        for name in dict.fromkeys(record.map for record in records if record.map)
    ]
    return Imported(
        (_build_loci(records, paths), *(data for data, _ in genetic_maps)),
        tuple(map for _, map in genetic_maps),
    )


def _build_loci(records: Sequence[PositionRecord], paths: Sequence[Path]) -> SequenceLoci:
    codes: dict[str, int] = {}
    name_index = encode_names((record.name for record in records), codes).astype(np.int32)
    return SequenceLoci(
        name=f"{describe_sources(*paths)['name']} positions",
        sources=tuple(path.name for path in paths),
        names=to_text_array(list(codes)),
        name_index=name_index,
        contig=to_text_array([record.contig for record in records]),
        bp=np.array([record.bp for record in records], np.int64),
        strand=np.array([record.strand for record in records], np.int8),
    )


def _build_genetic_map(
    records: Sequence[PositionRecord], paths: Sequence[Path]
) -> tuple[Dataset, Map]:
    """Return the dataset and map. Of several rows for one position, the first is used."""
    unique = list({record.name: record for record in reversed(records)}.values())[::-1]
    data = MarkerPositions(
        name=records[0].map,
        sources=tuple(path.name for path in paths),
        names=to_text_array([record.name for record in unique]),
        chromosome=to_text_array([record.group for record in unique]),
        cm=np.array([record.cm for record in unique]),
    )
    return data, build_imported_map(data)


def read_first_rows(path: Path, row_count: int = DETECTION_ROWS) -> list[TableRow]:
    if path.is_dir() or get_suffix(path) not in (*TABLE_SUFFIXES, ".bed"):
        return []
    try:
        return list(itertools.islice(read_rows(path, head=True), row_count))
    except InputError:
        return []
