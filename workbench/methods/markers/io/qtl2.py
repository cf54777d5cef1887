"""R/qtl2 bundles: a zip archive with a JSON or YAML control file, and the tables that it names."""

import csv
import json
import posixpath
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import Settings
from workbench.io.atomic_writes import replace_atomically
from workbench.io.numbers import parse_number
from workbench.io.paths import get_suffix
from workbench.io.text import MAX_LINE_LENGTH
from workbench.methods.markers.datasets import (
    CALL_LETTERS,
    MISSING,
    NOT_A,
    NOT_B,
    A,
    B,
    H,
    decode_bitplanes,
    encode_bitplanes,
)
from workbench.methods.markers.genetics.crosses import ADVANCED_MESSAGE, MULTI_PARENT_MESSAGE
from workbench.methods.markers.io.dataset_assembly import MarkerRows, create_genotypes
from workbench.methods.markers.io.writers import CallMatrix, format_csv_row
from workbench.plugins.interfaces import Imported

CROSS_BY_TYPE = {
    "bc": "bc",
    "f2": "f2",
    "riself": "ril",
    "risib": "ril-sib",
    "dh": "dh",
    "haploid": "dh",
}
CONTROL_FILE = re.compile(r"(?im)^(?!__MACOSX).*\.(json|ya?ml)$")
CALLS_BY_NUMBER = {"f2": (A, H, B, NOT_B, NOT_A), "bc": (A, H, B)}  # other crosses have A and B


def detect_format(path: Path, head: str) -> float:
    return float(get_suffix(path) == ".zip" and bool(CONTROL_FILE.search(head)))


def read_genotypes(path: Path, _: Settings, __: Job) -> Imported:
    import yaml

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_LINE_LENGTH:
                raise InputError(
                    path, f"it unpacks to over the limit of {MAX_LINE_LENGTH >> 20} MB"
                )
            if not (name := next(filter(CONTROL_FILE.match, archive.namelist()), "")):
                raise InputError(path, "it has no JSON or YAML control file")
            parse = json.loads if name.lower().endswith("json") else yaml.safe_load
            control = parse(archive.read(name))
            keys = [key for key in ("geno", "gmap", "pmap", "pheno") if key in control]
            tables = {
                key: _read_tables(archive, posixpath.dirname(name), control, key) for key in keys
            }
        return _create_dataset(path, control, tables)
    except (
        zipfile.BadZipFile,
        yaml.YAMLError,
        csv.Error,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
    ) as error:
        raise InputError(path, f"it is no complete R/qtl2 bundle ({str(error)[:80]})") from error


def _read_tables(
    archive: zipfile.ZipFile, directory: str, control: Mapping[str, Any], key: str
) -> list[list[list[str]]]:
    """Return the rows of each file that the control file lists under `key`."""
    tables = []
    for name in [control[key]] if isinstance(control[key], str) else control[key]:
        lines = archive.read(posixpath.join(directory, name)).decode("utf-8-sig").splitlines()
        comment = control.get("comment.char", "#")
        rows = list(
            csv.reader(
                (line for line in lines if line and line[0] != comment),
                delimiter=control.get("sep", ","),
            )
        )
        # Genotypes get a row per marker, and phenotypes a row per individual.
        if bool(control.get(f"{key}_transposed")) != (key == "geno"):
            rows = [list(column) for column in zip(*rows, strict=True)]
        tables.append(rows)
    return tables


def _create_dataset(
    path: Path, control: Mapping[str, Any], tables: Mapping[str, list[list[list[str]]]]
) -> Imported:
    if (kind := control["crosstype"]) not in CROSS_BY_TYPE:
        cause = ADVANCED_MESSAGE if kind == "ail" else MULTI_PARENT_MESSAGE
        raise InputError(
            path,
            f"its cross type is {kind}: {cause}",
        )
    by_number = CALLS_BY_NUMBER.get(kind, (A, B))
    codes = {str(code): by_number[int(number) - 1] for code, number in control["genotypes"].items()}
    individuals, rows = (
        tables["geno"][0][0][1:],
        [row for table in tables["geno"] for row in table[1:]],
    )
    if any(table[0][1:] != individuals for table in tables["geno"]):
        raise InputError(path, "its genotype files list different individuals")
    calls = np.array([[codes.get(cell, MISSING) for cell in row[1:]] for row in rows], np.uint8)
    names = [row[0] for row in rows]
    fields: dict[str, Any] = {"cross": CROSS_BY_TYPE[kind]}
    for key, column, scale in (("pmap", "bp", 1e6), ("gmap", "cm", 1)):
        if positions := {row[0]: row for table in tables.get(key, ()) for row in table[1:]}:
            entries = [positions.get(name, ["", "", ""]) for name in names]
            fields["chromosome"] = to_text_array([entry[1] for entry in entries])
            fields[column] = (
                scale * np.array([parse_number(entry[2]) for entry in entries], float)
            ).round(6)
    fields["phenotypes"] = {}
    for header, *body in tables.get("pheno", ()):
        by_name = {row[0]: row for row in body}
        for index, trait in enumerate(header[1:], 1):
            values = [by_name[name][index] if name in by_name else "" for name in individuals]
            fields["phenotypes"][trait] = to_text_array(
                ["" if value in ("NA", "-") else value for value in values]
            )
    markers = MarkerRows(np.arange(len(names)) + 2, [names], encode_bitplanes(calls))
    meanings = ", ".join(f"{code} as {CALL_LETTERS[call]}" for code, call in codes.items())
    return Imported(
        (create_genotypes(path, markers, individuals, **fields),),
        notes=(f"The codes are read thus: {meanings}; any other as missing.",),
    )


def write_bundle(
    path: Path,
    calls: CallMatrix,
    cross: str,
    groups: Sequence[str],
    cm: FloatArray,
    phenotypes: Mapping[str, TextArray],
) -> None:
    kind = next(name for name, known in CROSS_BY_TYPE.items() if known == cross)
    matrix: IntArray = decode_bitplanes(calls.bitplanes, len(calls.individuals))
    by_number = CALLS_BY_NUMBER.get(kind, (A, B))
    if kind == "bc":
        by_number = (B if (matrix == B).any() else A, H)
    letters = np.array(
        [letter if call in by_number else "-" for call, letter in enumerate(CALL_LETTERS)]
    )
    names = calls.markers.tolist()
    tables: dict[str, Iterable[Sequence[str]]] = {
        "geno": [
            ["marker", *calls.individuals.tolist()],
            *([name, *letters[row].tolist()] for name, row in zip(names, matrix, strict=True)),
        ],
        "gmap": [
            ["marker", "chr", "pos"],
            *zip(names, groups, map("{:.4f}".format, cm.tolist()), strict=True),
        ],
    }
    if phenotypes:
        tables["pheno"] = [
            ["id", *phenotypes],
            *zip(
                calls.individuals.tolist(),
                *(values.tolist() for values in phenotypes.values()),
                strict=True,
            ),
        ]
    control = {
        "crosstype": kind,
        "genotypes": {CALL_LETTERS[call]: number for number, call in enumerate(by_number, 1)},
        "geno_transposed": True,
        "na.strings": ["-", "NA", ""],
    } | {key: f"{key}.csv" for key in tables}
    with (
        replace_atomically(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        archive.writestr("control.json", json.dumps(control, indent=2))
        for key, rows in tables.items():
            lines = (
                format_csv_row(row)
                if index == 0 or key != "geno"
                else format_csv_row(row[:1]) + ",".join(["", *row[1:]]).encode()
                for index, row in enumerate(rows)
            )
            archive.writestr(f"{key}.csv", b"\n".join(lines) + b"\n")
