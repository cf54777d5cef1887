"""MSTmap's input: twelve parameters, and a table of markers by individuals."""

import re
from pathlib import Path

from workbench.compute.jobs import Job
from workbench.core.errors import TRUNCATION_HINT, InputError
from workbench.io.numbers import is_count
from workbench.io.text import read_text
from workbench.io.workbooks import is_workbook
from workbench.methods.markers.genetics.crosses import MAP_FUNCTIONS
from workbench.methods.markers.io import genotype_tables
from workbench.methods.markers.io.call_table import CallTableReader
from workbench.methods.markers.io.genotype_tables import GenotypeTableOptions
from workbench.plugins.interfaces import Imported

PARAMETER_KEYS = (
    *("population_type", "population_name", "distance_function", "cut_off_p_value"),
    *("no_map_dist", "no_map_size", "missing_threshold", "estimation_before_clustering"),
    *("detect_bad_data", "objective_function", "number_of_loci", "number_of_individual"),
)


def detect_format(_: Path, head: str) -> float:
    return float(bool(re.search(r"^\W*population_type\W", head[:2000], re.I | re.M)))


def read_genotypes(path: Path, options: GenotypeTableOptions, job: Job) -> Imported:
    reader = genotype_tables.open_call_table(path)
    values = _parse_parameters(reader)
    marker_count, individual_count = (values.get(key, (0, ""))[1] for key in PARAMETER_KEYS[-2:])
    width = sum(map(bool, reader.peek_rows(1)[0].cells)) if reader.peek_rows(1) else 0
    if is_count(individual_count) and 0 < width <= int(individual_count) and not is_workbook(path):
        reader = _unwrap_rows(path, reader.peek_rows(1)[0].line, int(individual_count))
    map_function = values.get("distance_function", (0, ""))[1].lower()
    data = genotype_tables.read_marker_rows(
        reader,
        options,
        job,
        cross=_parse_cross(path, *values.get("population_type", (1, ""))),
        map_function=map_function if map_function in MAP_FUNCTIONS else "",
    )
    for key, declared, actual in zip(
        PARAMETER_KEYS[-2:],
        (marker_count, individual_count),
        (len(data), len(data.individuals)),
        strict=True,
    ):
        if is_count(declared) and int(declared) != actual:
            cause = f"{key} is {declared}, but the file has {actual}" + TRUNCATION_HINT * (
                actual < int(declared)
            )
            raise InputError(path, cause, values[key][0])
    return Imported((data,))


def _parse_parameters(reader: CallTableReader) -> dict[str, tuple[int, str]]:
    """Return the line number and value of each parameter."""
    values: dict[str, tuple[int, str]] = {}
    for row in reader.peek_rows(2 * len(PARAMETER_KEYS)):
        words = " ".join(row.cells).split()
        keys = [
            (index, word.lower())
            for index, word in enumerate(words)
            if word.lower() in PARAMETER_KEYS
        ]
        if values and not keys:
            break
        values |= {key: (row.line, [*words, ""][index + 1]) for index, key in keys}
        reader.pop_row()
    return values


def _unwrap_rows(path: Path, first_line: int, individual_count: int) -> CallTableReader:
    """MSTmap ignores line breaks, so move each row onto the line where it starts."""
    lines = read_text(path).split("\n")
    rows: list[list[str]] = [[] for _ in lines]
    row: list[str] = []
    for index in range(first_line - 1, len(lines)):
        for word in lines[index].split():
            if len(row) in (0, individual_count + 1):
                if rows[index]:
                    rows.append([])
                row = rows[-1] if rows[index] else rows[index]
            row.append(word)
    return CallTableReader(path, " ", "\n".join(map(" ".join, rows)))


def _parse_cross(path: Path, line: int, name: str) -> str:
    name = name.upper()
    if name == "DH" or re.fullmatch(r"RIL\d*", name):
        return {"DH": "dh", "RIL2": "f2"}.get(name, "ril")
    raise InputError(path, f'the population type is "{name}", not DH or RIL with a number', line)
