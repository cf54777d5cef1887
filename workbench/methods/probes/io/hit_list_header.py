"""Detect a table that has a row for each hit, or for each test and its result."""

from collections.abc import Sequence

from workbench.io.headings import TableHeader, find_header

ROLES = {
    "clone": "(positive)?(clone|[bpy]ac|cosmid|fosmid)s?(name|id)?",
    "probe": "(positive)?(probe|oligo|overgo|marker|sts|locus)s?(name|id)?",
    "result": "signal|intensity|signalintensity|result|call|hit|score|value|positive",
}
MAX_COLUMNS = 12  # a wider row is taken for the header of a matrix


def find_hit_list_header(rows: Sequence[Sequence[str | None]]) -> TableHeader | None:
    narrow = (cells if not any(cells[MAX_COLUMNS:]) else () for cells in rows)
    return find_header(narrow, ROLES, lambda roles: roles.keys() >= {"clone", "probe"})


def score_format(rows: Sequence[list[str]]) -> float:
    """Return a detection score from 0 to 1.

    A bare list of marker hits scores below the clone method's reader, whose hits work here too.
    """
    if not (header := find_hit_list_header(rows)):
        return 0
    names_markers = "marker" in rows[header.row][header.columns["probe"]].lower()
    return 0.4 if names_markers and "result" not in header.columns else 0.6
