"""CMAP 0.1 and 0.2: Bionano's reference and consensus maps, and their key files."""

from pathlib import Path

import numpy as np
import polars as pl

from workbench.core.array_types import FloatArray, TextArray
from workbench.core.arrays import compute_offsets
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.io.atomic_writes import replace_atomically
from workbench.io.column_checks import require_all
from workbench.io.numbers import parse_number
from workbench.io.paths import describe_sources, get_stem
from workbench.io.tables import read_rows
from workbench.io.text import read_head
from workbench.methods.optical.datasets import (
    ReferenceMaps,
    SiteMaps,
    get_numeric_ids,
    get_sequence_names,
    to_reference,
)
from workbench.methods.optical.io import lines
from workbench.methods.optical.io.bionano import parse_column_names, parse_header_enzyme

COLUMNS = (
    *("CMapId", "ContigLength", "NumSites", "SiteID", "LabelChannel", "Position"),
    *("StdDev", "Coverage", "Occurrence"),
)
OPTIONAL_COLUMNS = {"spread": "StdDev", "coverage": "Coverage", "occurrence": "Occurrence"}
KEY_TOLERANCE_BP = 2  # a key and its CMAP may round lengths differently


def read_cmap(path: Path, channel: int = 1) -> ReferenceMaps:
    head = read_head(path)
    column_order = parse_column_names(head)
    if not {name.lower() for name in COLUMNS[:6]} <= set(column_order):
        column_order = [name.lower() for name in COLUMNS]
    blocks = [_parse_block(frame, column_order, path) for frame in lines.iter_table_blocks(path)]
    rows = pl.concat(blocks, how="diagonal") if blocks else pl.DataFrame()
    if rows.is_empty():
        raise InputError(path, "it holds no maps")
    rows = rows.with_columns(first=pl.col("line").min().over("id")).sort(
        "first", "position", "line"
    )
    maps = _validate_maps(rows, path)
    sites = rows.filter(channel=channel)
    if sites.is_empty():
        raise InputError(path, f"it holds no sites of colour {channel}")
    optional = [name for name in OPTIONAL_COLUMNS if name in sites and not sites[name].has_nulls()]
    return ReferenceMaps(
        **describe_sources(path),
        names=to_text_array(maps["id"].to_list()),
        offsets=np.append(np.searchsorted(sites["first"], maps["first"]), len(sites)),
        positions=sites["position"].to_numpy(writable=True),
        lengths=maps["length"].to_numpy(writable=True),
        enzyme=parse_header_enzyme(head, channel),
        **{name: sites[name].to_numpy().astype(np.float32) for name in optional},  # type: ignore[arg-type]
    )


def _parse_block(frame: pl.DataFrame, column_order: list[str], path: Path) -> pl.DataFrame:
    headings = {
        "length": "ContigLength",
        "count": "NumSites",
        "channel": "LabelChannel",
        "position": "Position",
    }
    widths = frame["cells"].list.len()
    for name, heading in OPTIONAL_COLUMNS.items():
        if heading.lower() in column_order and (widths > column_order.index(heading.lower())).all():
            headings[name] = heading
    columns = {
        name: lines.parse_column(frame, column_order.index(heading.lower()), heading, path)
        for name, heading in headings.items()
    }
    names = frame["cells"].list.get(column_order.index("cmapid"), null_on_oob=True)
    return pl.DataFrame({"id": names, "line": frame["line"], **columns})


def _validate_maps(rows: pl.DataFrame, path: Path) -> pl.DataFrame:
    line_numbers = rows["line"].to_numpy()
    position, length = pl.col("position"), pl.col("length")
    checks = {
        "the map's length differs from that on its first line": length == length.first().over("id"),
        "the map's length is not above 0": length > 0,
        "the site lies outside its map": position.is_between(0, length + 1),
        "the map has not as many sites as NumSites says; the file may be cut off, or hold "
        "the map twice": (pl.col("channel") > 0).sum().over("id") == pl.col("count"),
    }
    for cause, is_valid in checks.items():
        require_all(path, rows.select(is_valid).to_series().to_numpy(), line_numbers, cause)
    return rows.unique("id", keep="first", maintain_order=True)


def get_key_path(path: Path) -> Path:
    return path.with_name(f"{get_stem(path)}_key.txt")


def apply_key_file(maps: ReferenceMaps, path: Path) -> ReferenceMaps:
    """Return `maps` with the sequence names of a key file, whose lengths must match theirs."""
    entries = {
        row.cells[0]: row
        for row in read_rows(path)
        if len(row.cells) >= 3 and parse_number(row.cells[-1])
    }
    titles = []
    for name, length in zip(maps.names.tolist(), maps.lengths.tolist(), strict=True):
        if name not in entries:
            raise InputError(path, f"this key has no entry for map {name}")
        line, cells = entries[name]
        if abs((parse_number(cells[-1]) or 0) - length) > KEY_TOLERANCE_BP:
            cause = f"this key gives map {name} a length of {cells[-1]}, but it has {length:.0f}"
            raise InputError(path, cause, line)
        titles.append(cells[1].split()[0] if cells[1] else name)
    return maps.replace(titles=to_text_array(titles), sources=(*maps.sources, path.name))


def write_cmap(path: Path, maps: SiteMaps, ids: TextArray | None = None) -> None:
    """Write a CMAP, and a key file if the maps' names differ from their ids."""
    reference, counts = to_reference(maps), maps.site_counts
    ids = get_numeric_ids(maps) if ids is None else ids
    ends, row_counts = maps.offsets[1:], counts + 1
    map_index = np.repeat(np.arange(len(maps)), row_counts)

    def add_end_rows(values: FloatArray, default: float, end_value: float) -> FloatArray:
        return np.insert(
            values if len(values) else np.full(len(maps.positions), default), ends, end_value
        )

    columns = (
        pl.Series(ids.tolist(), dtype=pl.String).gather(map_index),
        maps.lengths[map_index],
        counts[map_index],
        np.arange(len(map_index)) - compute_offsets(row_counts)[map_index] + 1,
        np.insert(np.ones(len(maps.positions), int), ends, 0),
        np.insert(maps.positions, ends, maps.lengths),
        add_end_rows(reference.spread, 0.0, 0),
        add_end_rows(reference.coverage, 1.0, 1),
        add_end_rows(reference.occurrence, 1.0, 0),
    )
    header = (
        "# CMAP File Version:\t0.1\n# Label Channels:\t1\n"
        f"# Nickase Recognition Site 1:\t{maps.enzyme or 'unknown'}\n"
        f"# Number of Consensus Maps:\t{len(maps)}\n"
        "#h " + "\t".join(COLUMNS) + "\n#f int\tfloat\tint\tint\tint\tfloat\tfloat\tfloat\tfloat\n"
    )
    write_rows(path, header, pl.DataFrame(dict(zip(COLUMNS, columns, strict=True))))
    names = get_sequence_names(maps)
    if (names != ids).any():
        titles = ["_".join(name.split()) for name in names.tolist()]
        key = {"id": ids.tolist(), "name": titles, "length": maps.lengths.round().astype(np.int64)}
        write_rows(get_key_path(path), "CompntId\tCompntName\tCompntLength\n", pl.DataFrame(key))


def write_rows(path: Path, header: str, rows: pl.DataFrame, decimals: int = 1) -> None:
    with replace_atomically(path) as temporary, temporary.open("wb") as file:
        file.write(header.encode())
        rows.write_csv(
            file,
            include_header=False,
            separator="\t",
            float_precision=decimals,
            quote_style="never",
        )
