"""The truth table that every simulation writes, and a map's placements in the same form."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError, WorkbenchError
from workbench.io.atomic_writes import replace_atomically
from workbench.io.numbers import parse_number
from workbench.io.tables import read_rows
from workbench.maps.model import UNPLACED, Group, Map, Placements
from workbench.maps.tables import build_placements_table

TRUTH_FILE = "truth.tsv"
NO_FLAW = "-"  # the flaw of an item that has one true position
TRUTH_COLUMNS = ("name", "group", "start", "end", "strand", "flaw")

TruthRow = tuple[str, object, float, float, str, str]


class ItemLocus(NamedTuple):
    group: str
    start: float
    end: float
    strand: str
    flaw: str

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


LocusTable = dict[str, ItemLocus]


def write_truth(directory: Path, rows: Iterable[TruthRow]) -> None:
    with (
        replace_atomically(directory / TRUTH_FILE) as path,
        path.open("w", encoding="utf-8", newline="\n") as file,
    ):
        file.writelines("\t".join(map(str, row)) + "\n" for row in (TRUTH_COLUMNS, *rows))


def read_truth(path: Path) -> LocusTable:
    """Read a truth or placements table. The first row of a name that has a group is used."""
    rows = read_rows(path)
    headers = ([cell.lower() for cell in row.cells] for row in rows)
    header = next((cells for cells in headers if set(cells) >= set(TRUTH_COLUMNS[:4])), None)
    if header is None:
        raise InputError(path, "no row has the headings name, group, start and end")
    columns = [header.index(name) if name in header else -1 for name in TRUTH_COLUMNS]
    table: LocusTable = {}
    for line, cells in rows:
        cells += [""] * (len(header) + 1)
        name, group, start, end, strand, flaw = (cells[column] for column in columns)
        if group and name not in table:
            left, right = parse_number(start), parse_number(end)
            if left is None or right is None:
                raise InputError(path, f"the start or the end of {name} is not a number", line)
            table[name] = ItemLocus(
                group, min(left, right), max(left, right), strand, flaw or NO_FLAW
            )
    return table


def to_locus_table(map: Map) -> LocusTable:
    """Return the best placement of each placed item."""
    columns = build_placements_table(map)
    rows = zip(*(columns[name][: len(map.items)].tolist() for name in TRUTH_COLUMNS), strict=True)
    return {
        name: ItemLocus(group, start, end, strand, flaw or NO_FLAW)
        for name, group, start, end, strand, flaw in rows
        if group
    }


def from_locus_table(table: LocusTable, method: str) -> Map:
    """Return a minimal map, so that another program's placements can be evaluated like ours."""
    loci = table.values()
    keys = {name: key for key, name in enumerate(dict.fromkeys(locus.group for locus in loci))}
    placements = Placements.from_columns(
        len(table),
        group=[keys.get(locus.group, UNPLACED) for locus in loci],
        start=[locus.start for locus in loci],
        end=[locus.end for locus in loci],
        strand=np.array([{"+": 1, "-": -1}.get(locus.strand, 0) for locus in loci]),
    )
    return Map(
        name="table",
        method=method,
        datasets=(),
        items=to_text_array(list(table)),
        placements=placements,
        groups={key: Group(name) for name, key in keys.items()},
        unit="",
    )


def require_same_items(map: Map, truth: LocusTable) -> None:
    if truth.keys().isdisjoint(map.items.tolist()):
        raise WorkbenchError("The map and the truth have no name in common.")


def list_unflawed_members(truth: LocusTable, placed: LocusTable) -> list[list[str]]:
    """Return the unflawed members of each placed group, in placed order."""
    groups = defaultdict(list)
    for name in sorted(placed, key=lambda name: placed[name].middle):
        if name in truth and truth[name].flaw == NO_FLAW:
            groups[placed[name].group].append(name)
    return list(groups.values())
