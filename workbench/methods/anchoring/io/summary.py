"""The summary of an anchored map, as plain text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workbench.compute.jobs import Job
from workbench.core.array_types import AnyArray
from workbench.core.charts import Columns
from workbench.io.atomic_writes import replace_atomically
from workbench.maps.model import Map
from workbench.methods.anchoring.result.anchoring_result import AnchoringResult
from workbench.methods.anchoring.review.tables import build_tables


def write_summary(path: Path, map: Map, _: Sequence[Any], __: Job) -> None:
    result = map.get_model(AnchoringResult)
    tables = build_tables(map, result, result.compute_supports(map))
    parts = [map.name, *(f"{title}\n{_format_table(table)}" for title, table in tables.items())]
    parts.append("\n".join(["Notes from the anchoring, before any edit", *map.provenance.notes]))
    with replace_atomically(path) as temporary:
        temporary.write_text("\n\n".join(parts) + "\n", encoding="utf-8", newline="\n")


def _format_table(table: Columns) -> str:
    columns = []
    for heading, values in table.items():
        cells = [heading.replace("_", " "), *_format_cells(values)]
        width, pad = max(map(len, cells)), str.rjust if values.dtype.kind in "iuf" else str.ljust
        columns.append([pad(cell, width) for cell in cells])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return "\n".join(lines) if lines[1:] else "none"


def _format_cells(values: AnyArray) -> list[str]:
    if values.dtype.kind == "b":
        return ["yes" if value else "no" for value in values]
    return [f"{value:,}" if values.dtype.kind in "iuf" else value for value in values.tolist()]
