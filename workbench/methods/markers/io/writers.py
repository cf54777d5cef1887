"""Write genotypes and maps in the formats of other programs."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.compute.jobs import split_range
from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.io.atomic_writes import replace_atomically
from workbench.io.names import deduplicate_names, escape_formula
from workbench.methods.markers.datasets import CALL_LETTERS, decode_bitplanes

CALL_CHUNK_SIZE = 1 << 22  # bounds the temporary arrays
MSTMAP_LETTERS, MSTMAP_BACKCROSS_LETTERS = "UAXUBUUU", "UABUAUUU"  # indexed by call
LOC_TYPES = {"dh": "DH1", "bc": "BC1", "f2": "F2"}
# Whitespace separates names and a semicolon starts a comment. JoinMap also reserves brackets.
UNSAFE_CHARACTERS, UNSAFE_JOINMAP_CHARACTERS = re.compile(r'[\s;"]'), re.compile(r'[\s;"<>{}()]')


class CallMatrix(NamedTuple):
    markers: TextArray  # names
    individuals: TextArray
    bitplanes: IntArray


def sanitize_names(names: Iterable[str], unsafe: re.Pattern[str] = UNSAFE_CHARACTERS) -> list[str]:
    return deduplicate_names([unsafe.sub("_", name) for name in names])


def _encode_rows(calls: IntArray, letters: str, separator: str) -> IntArray:
    """Return each row as ASCII bytes, with `separator` before each call."""
    cells = np.full((len(calls), 2 * calls.shape[1]), ord(separator), np.uint8)
    cells[:, 1::2] = np.frombuffer(letters.encode(), np.uint8)[calls]
    return cells


def _write_marker_rows(
    path: Path, head: str, names: list[str], calls: CallMatrix, letters: str, tail: str = ""
) -> None:
    individual_count = len(calls.individuals)
    with replace_atomically(path) as temporary, temporary.open("wb") as out:
        out.write(head.encode())
        for start, stop in split_range(len(names), CALL_CHUNK_SIZE // individual_count):
            rows = _encode_rows(
                decode_bitplanes(calls.bitplanes[start:stop], individual_count), letters, "\t"
            )
            for name, row in zip(names[start:stop], rows, strict=True):
                out.write(b"%s%s\n" % (name.encode(), row.tobytes()))
        out.write(tail.encode())


def write_mstmap(
    path: Path, calls: CallMatrix, cross: str, generation: int, map_function: str
) -> None:
    """MSTmap has no dominant calls, so they are written as missing."""
    kind = {"dh": "DH", "bc": "DH", "f2": "RIL2"}.get(cross, f"RIL{generation}")
    header = "\t".join(["locus_name", *sanitize_names(calls.individuals.tolist())])
    head = (
        f"population_type {kind}\npopulation_name population\ndistance_function {map_function}\n"
        "cut_off_p_value 1e-12\nno_map_dist 15.0\nno_map_size 0\nmissing_threshold 1.00\n"
        "estimation_before_clustering no\ndetect_bad_data yes\nobjective_function COUNT\n"
        f"number_of_loci {len(calls.markers)}\nnumber_of_individual {len(calls.individuals)}\n\n"
        f"{header}\n"
    )
    letters = MSTMAP_BACKCROSS_LETTERS if cross == "bc" else MSTMAP_LETTERS
    _write_marker_rows(path, head, sanitize_names(calls.markers.tolist()), calls, letters)


def write_loc(path: Path, calls: CallMatrix, cross: str, generation: int) -> None:
    head = (
        f"name = population\npopt = {LOC_TYPES.get(cross, f'RI{generation}')}\n"
        f"nloc = {len(calls.markers)}\nnind = {len(calls.individuals)}\n\n"
    )
    tail = "\n".join(["", "individual names:", *sanitize_names(calls.individuals.tolist()), ""])
    names = sanitize_names(calls.markers.tolist(), UNSAFE_JOINMAP_CHARACTERS)
    _write_marker_rows(path, head, names, calls, CALL_LETTERS.lower(), tail)


def write_rqtl(
    path: Path,
    calls: CallMatrix,
    groups: Sequence[str],
    cm: FloatArray,
    phenotypes: Mapping[str, TextArray],
) -> None:
    columns = [calls.individuals, *phenotypes.values()]
    blank = [""] * len(columns)
    header = [*deduplicate_names(["id", *phenotypes]), *calls.markers.tolist()]
    with replace_atomically(path) as temporary, temporary.open("wb") as out:
        for cells in (header, [*blank, *groups], [*blank, *map("{:.4f}".format, cm.tolist())]):
            out.write(format_csv_row(cells) + b"\n")
        for individual in range(len(calls.individuals)):
            word, bit = divmod(individual, 64)
            individual_calls = decode_bitplanes(
                calls.bitplanes[:, :, word, None] >> np.uint64(bit), 1
            ).T
            out.write(format_csv_row([column[individual] or "-" for column in columns]))
            out.write(_encode_rows(individual_calls, CALL_LETTERS, ",").tobytes() + b"\n")


def format_csv_row(cells: Sequence[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(map(escape_formula, cells))
    return text.getvalue().encode()


def write_groups(
    path: Path, groups: Mapping[str, tuple[TextArray, FloatArray]], unsafe: re.Pattern[str]
) -> None:
    """Write MapChart or JoinMap group blocks from each group's marker names and cM."""
    names = iter(
        sanitize_names((n for markers, _ in groups.values() for n in markers.tolist()), unsafe)
    )
    with replace_atomically(path) as temporary, temporary.open("w", encoding="utf-8") as out:
        for title, (_, cm) in zip(sanitize_names(groups, unsafe), groups.values(), strict=True):
            out.write(f"group {title}\n")
            out.writelines(f"{next(names)}\t{position:.3f}\n" for position in cm.tolist())
            out.write("\n")
