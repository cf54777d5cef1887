"""Tables of marker positions: name, chromosome or contig, and bp or cM."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.io.column_checks import require_unique_names
from workbench.io.headings import RoleColumns, find_header
from workbench.io.names import format_name_list
from workbench.io.paths import describe_sources
from workbench.io.tables import parse_head_rows
from workbench.methods.markers.datasets import MarkerPositions
from workbench.methods.markers.io import genotype_tables
from workbench.methods.markers.io.map_files import build_imported_map
from workbench.methods.markers.io.position_columns import (
    HEADING_PATTERNS,
    POSITION_ROLES,
    PositionOptions,
    parse_chromosomes,
    parse_position_fields,
)
from workbench.plugins.interfaces import Imported

MAX_COLUMNS = 12  # a wider table holds genotypes
ROLES = HEADING_PATTERNS | {"clone": "clone(name|id|end)?", "name": "name|id"}
NAME_ROLES, GROUP_ROLES = ("marker", "clone", "name"), ("chromosome", "contig")
EXPECTED_HEADINGS = "marker, chromosome and position"


def _has_required_roles(columns: RoleColumns) -> bool:
    return all(columns.keys() & roles for roles in (NAME_ROLES, GROUP_ROLES, POSITION_ROLES))


def detect_format(path: Path, head: str) -> float:
    """Score low if `head` may be genotypes or clone-marker hits, which have the same columns."""
    if head.count("\n") * MAX_COLUMNS < max(map(head.count, ",;\t")) - MAX_COLUMNS:
        return 0
    if not (header := find_header(parse_head_rows(head), ROLES, _has_required_roles)):
        return 0
    roles = header.columns.keys()
    is_distinctive = roles & {"marker", "contig", "cM"} and not roles >= {"marker", "clone"}
    return 0.93 if is_distinctive and not genotype_tables.detect_format(path, head) else 0.15


def read_position_tables(paths: Sequence[Path], options: PositionOptions, _: Job) -> Imported:
    """A table with cM is imported as a genetic map too."""
    datasets, notes = zip(*(_read_positions(path, options) for path in paths), strict=True)
    maps = tuple(build_imported_map(data) for data in datasets if np.isfinite(data.cm).any())
    return Imported(datasets, maps, tuple(filter(None, notes)))


def _read_positions(path: Path, options: PositionOptions) -> tuple[MarkerPositions, str]:
    """Return the positions and a note, which may be ""."""
    from workbench.io.columns import LINE_COLUMN, read_columns

    rows, note = read_columns(path, ROLES, EXPECTED_HEADINGS, _has_required_roles), ""
    name_role = next(role for role in NAME_ROLES if role in rows)
    group_role = (
        "chromosome"
        if "chromosome" in rows and ("cM" in rows or "contig" not in rows)
        else "contig"
    )
    rows = rows.drop_nulls(group_role).fill_null("")
    if not len(rows):
        raise InputError(path, f"it has no rows under the headings {EXPECTED_HEADINGS}")
    # A marker that a sequence search finds at several positions is uninformative.
    repeated = rows[name_role].is_duplicated() & (rows[name_role] != "")
    if group_role == "contig" and repeated.any() and not repeated.all():
        repeated_names = format_name_list(
            rows[name_role].filter(repeated).unique(maintain_order=True).to_list()
        )
        rows = rows.filter(~repeated)
        note = f"Left out, for their several places: {repeated_names}."
    lines, fields = rows[LINE_COLUMN].to_numpy(), dict[str, FloatArray]()
    require_unique_names(path, names := rows[name_role].to_list(), lines, "marker")
    unit = options.position_unit or ("bp" if group_role == "contig" else None)
    for role in [role for role in reversed(POSITION_ROLES) if role in rows]:
        fields |= parse_position_fields(path, rows[role].to_list(), lines, role, unit)
    return MarkerPositions(
        **describe_sources(path),
        names=to_text_array(names),
        chromosome=parse_chromosomes(rows[group_role].to_list()),
        cm=fields.get("cm", np.empty(0)),
        bp=fields.get("bp", np.empty(0)),
    ), note
