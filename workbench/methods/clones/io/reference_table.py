"""Reading a table of name, group, start and end as reference positions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.headings import find_header
from workbench.io.names import format_name_list
from workbench.io.numbers import MISSING_VALUE_TOKENS, parse_numbers
from workbench.io.paths import describe_sources
from workbench.io.tables import TABLE_SUFFIXES, parse_head_rows
from workbench.methods.clones.datasets import CloneReference
from workbench.plugins.interfaces import Imported, Reader, combine_imports

_ROLES = {
    "name": "name|(clone|bac)(name|id)?",
    "group": "group|chromosome|chrom|chr|contig",
    "start": "start|left",
    "end": "end|right|stop",
}


def _detect_format(_: Path, head: str) -> float:
    return 0.8 if find_header(parse_head_rows(head), _ROLES) else 0


def _read_tables(paths: Sequence[Path], _: Settings, __: Job) -> Imported:
    return combine_imports(_read_table(path) for path in paths)


def _read_table(path: Path) -> Imported:
    import polars as pl

    from workbench.io.columns import read_columns, require_valid_rows

    rows = read_columns(path, _ROLES, "name, group, start and end").fill_null("")
    rows = rows.filter(~pl.col("group").str.to_lowercase().is_in(["", *MISSING_VALUE_TOKENS]))
    if not len(rows):
        raise InputError(path, "no row has a group")
    require_valid_rows(path, rows, pl.col("name") != "", "the row has no name")
    rows = rows.with_columns(
        pl.Series(role, parse_numbers(rows[role])) for role in ("start", "end")
    )
    are_numbers = pl.col("start").is_finite() & pl.col("end").is_finite()
    require_valid_rows(path, rows, are_numbers, "start and end must be numbers")
    repeated = rows.filter(~pl.col("name").is_first_distinct())["name"].unique(maintain_order=True)
    rows = rows.unique("name", keep="first", maintain_order=True)
    start, end = np.sort([rows["start"].to_numpy(), rows["end"].to_numpy()], axis=0)
    reference = CloneReference(
        **describe_sources(path),
        names=to_text_array(rows["name"].to_list()),
        group=to_text_array(rows["group"].to_list()),
        start=start,
        end=end,
    )
    names = format_name_list(repeated.to_list())
    note = f"The first row is used for names that have several: {names}."
    return Imported((reference,), notes=(note,) if len(repeated) else ())


READER = Reader(
    "reference-table",
    "Reference positions (name, group, start, end)",
    TABLE_SUFFIXES,
    _detect_format,
    _read_tables,
    reads_finished_maps=True,
)
