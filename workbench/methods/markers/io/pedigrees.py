"""Pedigree files: PLINK's .fam, Lep-MAP3's six rows, or a table with headings."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import InputError
from workbench.io.headings import find_header
from workbench.io.tables import TableRow, read_rows

ROLES = {
    "mother": "(mother|dam|female|maternal|mat)(id|name|parent)?",
    "father": "(father|sire|male|paternal|pat)(id|name|parent)?",
    "sample": "sample(id|name)?",
    "individual": "(individual|offspring|progeny|animal|ind)(id|name)?|iid|id|name",
    "family": "(family|fam)(id|name)?|fid",
}
UNKNOWN_PARENTS = ("", "0", "na", "-", ".", "-9")
PLINK_COLUMNS = {"family": 0, "individual": 1, "father": 2, "mother": 3}


class Family(NamedTuple):
    """Each member is the list of its samples' indices; replicates are pooled."""

    name: str
    mother: list[int]
    father: list[int]
    offspring: dict[str, list[int]]


def read_families(path: Path, samples: Sequence[str]) -> list[Family]:
    """Return the full-sib families that have at least two offspring among `samples`."""
    sample_index = {name: index for index, name in enumerate(samples)}
    members: dict[str, list[int]] = {}
    parents: dict[str, tuple[str, str]] = {}
    labels: dict[tuple[str, str], str] = {}
    for line, entry in _read_entries(path):
        individual = entry.get("individual") or entry["sample"]
        index = sample_index.get(entry.get("sample") or individual)
        if index is not None and index not in members.setdefault(individual, []):
            members[individual].append(index)
        pair = entry["mother"], entry["father"]
        if all(name.lower() in UNKNOWN_PARENTS for name in pair):
            continue
        if parents.setdefault(individual, pair) != pair:
            raise InputError(path, f"{individual} is listed with two pairs of parents", line)
        labels.setdefault(pair, entry.get("family", ""))
    families = []
    for pair, label in labels.items():
        offspring = {name: members[name] for name in members if parents.get(name) == pair}
        if len(offspring) > 1:
            is_unique = label and list(labels.values()).count(label) == 1
            mother, father = (
                members.get(name, [sample_index[name]] if name in sample_index else [])
                for name in pair
            )
            families.append(
                Family(label if is_unique else " x ".join(pair), mother, father, offspring)
            )
    if not families:
        examples = ", ".join(samples[:4])
        raise InputError(
            path, f"it has no two full sibs among the genotyped samples ({examples}, ...)"
        )
    return families


def _read_entries(path: Path) -> list[tuple[int, dict[str, str]]]:
    rows = [
        TableRow(row.line, row.cells if len(row.cells) > 1 else row.cells[0].split())
        for row in read_rows(path)
    ]
    header = find_header(
        (row.cells for row in rows),
        ROLES,
        lambda columns: (
            columns.keys() >= {"mother", "father"}
            and not columns.keys().isdisjoint({"sample", "individual"})
        ),
    )
    columns = header.columns if header else PLINK_COLUMNS
    if header:
        rows = rows[header.row + 1 :]
    elif len(rows) >= 4 and all(
        [cell.upper() for cell in row.cells[:2]] == ["CHR", "POS"] for row in rows[:4]
    ):
        transposed = zip(*(row.cells[2:] for row in rows[:4]), strict=False)
        rows = [TableRow(rows[1].line, list(cells)) for cells in transposed]
    elif short := [row.line for row in rows if len(row.cells) < len(PLINK_COLUMNS)]:
        cause = "expected the headings individual, mother and father, or PLINK's first four columns"
        raise InputError(path, cause, short[0])
    return [
        (
            row.line,
            {role: "".join(row.cells[column : column + 1]) for role, column in columns.items()},
        )
        for row in rows
    ]
