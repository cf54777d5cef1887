"""Genotypes as a table: R/qtl's csv and csvr, MSTmap's without its parameters, and plain ones."""

import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.core.settings import define_setting
from workbench.io.column_checks import require_unique_names
from workbench.io.names import deduplicate_names
from workbench.io.numbers import MISSING_VALUE_TOKENS, parse_number
from workbench.io.tables import DELIMITERS, MAX_MARGIN_COLUMNS, TableRow
from workbench.io.text import iter_line_blocks
from workbench.io.workbooks import is_workbook
from workbench.methods.markers.datasets import CALL_LETTERS, Genotypes, encode_bitplanes
from workbench.methods.markers.genetics.crosses import MULTI_PARENT_MESSAGE, POLYPLOID_MESSAGE
from workbench.methods.markers.io import dataset_assembly
from workbench.methods.markers.io.call_codes import (
    LETTER_CODES,
    MISSING_CODES,
    CallCodes,
    infer_codes,
    parse_user_codes,
)
from workbench.methods.markers.io.call_table import CallTableReader
from workbench.methods.markers.io.dataset_assembly import MarkerRows
from workbench.methods.markers.io.hapmap import read_hapmap
from workbench.methods.markers.io.parent_options import ParentOptions, apply_parents
from workbench.methods.markers.io.position_columns import (
    POSITION_ROLES,
    PositionOptions,
    get_heading_role,
    parse_chromosomes,
    parse_position_fields,
)
from workbench.plugins.interfaces import Imported

SAMPLE_ROWS, SAMPLE_CELLS = 30, 2_000  # rows, and cells per row, inspected to infer the codes
DELIMITER_SAMPLE_BYTES = 1 << 20  # reaches past the header of a table with markers in columns
MIN_MARKER_AXIS_LENGTH = 2_000  # more rows or columns than this must be markers
INDIVIDUAL_HEADING = re.compile(r"(ind|sample|line|plant|tax|accession|progeny|animal|mouse)", re.I)
ID_HEADING = re.compile(
    rf"(id|name|genotype|{INDIVIDUAL_HEADING.pattern}\w*([ _.]?(id|name))?)$", re.I
)
OUTBRED_CALLS = {"ll", "lm", "nn", "np", "hk", "ac", "bd", "ef", "eg"}
NOTES_HEADING = re.compile(r"notes?|comments?|remarks?|description|annotation", re.I)
CELL_SEPARATOR = re.compile(r'["\s]*[,;\t| ]["\s]*')


@dataclass(frozen=True)
class GenotypeTableOptions(PositionOptions, ParentOptions):
    codes: str = define_setting(
        "", "The file's codes for A, H and B, such as 0,1,2, if they are not the usual letters."
    )
    markers_in: str | None = define_setting(
        None,
        "Whether the markers of a plain table are its rows or its columns.",
        choices=("rows", "columns"),
    )


def detect_format(path: Path, head: str) -> float:
    lines = [line for line in head.splitlines() if line.strip(",;\t ")]
    if re.match(r'(?i)"?rs#"?\W+alleles', head):
        return 1.0
    if len(lines) < 5 and len(CELL_SEPARATOR.findall("\n".join(lines))) > MIN_MARKER_AXIS_LENGTH:
        return 0.3  # one row of a wide table can be longer than `head`
    cells = [
        cell
        for line in lines[-3:]
        for cell in CELL_SEPARATOR.split(line[-400:].lower().strip('" '))[1:]
    ]
    letters = sum(cell in LETTER_CODES and cell not in MISSING_CODES for cell in cells)
    digits = sum(cell in ("0", "1", "2", "3", "-1") for cell in cells)
    filled = sum(cell not in MISSING_CODES for cell in cells)
    if (
        digits > filled / 2
        and "4" in cells
        and {*cells[-100:]} - MISSING_CODES.keys() <= set("0123456")
    ):
        return 0.3  # polyploid dosages, which the reader refuses as such
    return 0.6 if letters > filled / 2 else 0.2 if digits > filled * 0.8 else 0


def read_genotypes(path: Path, options: GenotypeTableOptions, job: Job) -> Imported:
    reader = open_call_table(path)
    _skip_titles(reader)
    rows = reader.peek_rows(SAMPLE_ROWS)
    if len(rows) < 2:
        raise InputError(path, "it has no rows of genotypes under its header")
    header, second = rows[0].cells, rows[1].cells
    if [cell.lower() for cell in header[:2]] == ["rs#", "alleles"]:
        data = read_hapmap(reader, job)
    elif _is_blank(second[0]) and not options.markers_in:
        if _contains_calls(second):
            raise InputError(path, "the row of calls has no name", rows[1].line)
        data = _read_individual_rows(
            reader, options, job, _count_leading_blanks(second), has_map=True
        )
    elif header[0] and _count_leading_blanks(header[1:]) and not options.markers_in:
        data = _read_csvr(reader, options, job)
    elif (options.markers_in or _detect_orientation(reader, rows)) == "rows":
        data = read_marker_rows(reader, options, job)
    else:
        data = _read_individual_rows(reader, options, job, 1, has_map=False)
    imported = apply_parents(path, data, options, guess=False)
    return imported._replace(notes=(*reader.notes, *imported.notes))


def open_call_table(path: Path) -> CallTableReader:
    head = "" if is_workbook(path) else next(iter_line_blocks(path, DELIMITER_SAMPLE_BYTES), "")
    head = head.rstrip()[-(1 << 14) :]

    # A row has hundreds of one-letter cells, so the most frequent candidate is the delimiter.
    # Names may contain other candidates, so those between two short cells decide first.
    def rate_delimiter(delimiter: str) -> tuple[int, float]:
        between_calls = re.findall(
            rf"{re.escape(delimiter)}[^\s,;|]{{1,3}}(?={re.escape(delimiter)})", head
        )
        return len(between_calls), head.count(delimiter) / (1 + 3 * (delimiter == " "))

    reader = CallTableReader(path, max([*DELIMITERS, " "], key=rate_delimiter))
    for _ in range(MAX_MARGIN_COLUMNS):
        if any(row.cells[0] for count in (1, SAMPLE_ROWS) for row in reader.peek_rows(count)):
            break
        reader.drop_first_column()
    return reader


def _skip_titles(reader: CallTableReader) -> None:
    rows = reader.peek_rows(8)
    max_filled = max((sum(map(bool, row.cells)) for row in rows), default=0)
    for row in rows:
        filled = sum(map(bool, row.cells))
        if filled > max(max_filled / 2, 1) or max_filled < 3:
            return
        reader.pop_row()


def _is_blank(cell: str) -> bool:
    return cell.lower() in ("", "na")


def _contains_calls(cells: list[str]) -> bool:
    """Distinguish calls from chromosomes named A and B, whose markers are contiguous."""
    codes = [cell.lower() for cell in cells if not _is_blank(cell)]
    return set(codes) <= LETTER_CODES.keys() and len(list(groupby(codes))) > len(set(codes))


def _count_leading_blanks(cells: list[str]) -> int:
    return next((index for index, cell in enumerate(cells) if not _is_blank(cell)), len(cells))


def _strip_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _detect_orientation(reader: CallTableReader, rows: list[TableRow]) -> str:
    corner, second_heading = [*rows[0].cells, ""][:2]
    # A corner such as "SNP" may name the row of headings instead of the column below it.
    if (
        len(rows[0].cells)
        > MIN_MARKER_AXIS_LENGTH
        > 2 * len(reader.peek_rows(MIN_MARKER_AXIS_LENGTH // 2))
    ):
        return "columns"
    if get_heading_role(corner) == "marker" or get_heading_role(second_heading) in (
        "contig",
        "chromosome",
    ):
        return "rows"
    if INDIVIDUAL_HEADING.match(corner) or len(rows[0].cells) > MIN_MARKER_AXIS_LENGTH:
        return "columns"
    if len(reader.peek_rows(MIN_MARKER_AXIS_LENGTH)) == MIN_MARKER_AXIS_LENGTH:
        return "rows"
    cause = (
        "it does not show whether the rows are markers or individuals; head the first column "
        '"marker" or "individual", or give --markers-in rows or columns'
    )
    raise InputError(reader.path, cause, rows[0].line)


def _is_zero_unlinked(rows: list[list[str]]) -> bool:
    """Return whether 0 is a missing call beside 1 and 2, and not a dosage.

    As dosages, 0 and 2 are the two homozygotes, so they are about equally frequent. The two
    genotypes 1 and 2 are equally frequent instead, and 1 is then no rare heterozygote.
    """
    zeros, ones, twos = (sum(row.count(code) for row in rows) for code in "012")
    has_other_missing = any(cell.lower() in MISSING_CODES and cell for row in rows for cell in row)
    return not has_other_missing and 0.7 * twos < ones < 1.4 * twos and zeros < 0.6 * twos


def _detect_codes(
    reader: CallTableReader, label_count: int, options: GenotypeTableOptions
) -> CallCodes:
    if options.codes:
        return parse_user_codes(options.codes)
    rows = reader.peek_rows(SAMPLE_ROWS)
    cells = {cell for row in rows for cell in row.cells[label_count : label_count + SAMPLE_CELLS]}
    lower = {cell.lower() for cell in cells}
    if lower & OUTBRED_CALLS and not lower & {"gg", "tt"}:
        raise InputError(
            reader.path,
            "calls such as lm and np need their segregation types: use a JoinMap .loc file",
            rows[0].line,
        )
    dosages = {cell for cell in cells if cell.isdecimal() and len(cell) == 1}
    if (
        dosages >= set("01234")
        and sum(cell in dosages for cell in rows[0].cells) > len(rows[0].cells) / 2
    ):
        cause = f"its calls are dosages above 2: {POLYPLOID_MESSAGE}"
        raise InputError(reader.path, cause, rows[0].line)
    if len(lower & {*"abcdefgh", "aa", "bb", "cc", "dd", "ee", "ff", "gg", "hh"}) > 6 and "ff" in {
        2 * cell[:1] for cell in lower
    }:
        raise InputError(reader.path, MULTI_PARENT_MESSAGE, rows[0].line)
    codes = infer_codes(
        cells,
        _is_zero_unlinked([row.cells[label_count : label_count + SAMPLE_CELLS] for row in rows]),
    )
    if codes is LETTER_CODES and lower & {"b", "d"} == {"b", "d"} and not lower & {"a", "aa"}:
        cause = (
            "its calls are B and D, with no A; list the codes for A, H and B, as in --codes B,H,D"
        )
        raise InputError(reader.path, cause, rows[0].line)
    if codes is not None and codes is not LETTER_CODES:
        meanings = [
            f"{code} as {CALL_LETTERS[codes[code]] if codes[code] else 'missing'}"
            for code in sorted(lower & codes.keys() - MISSING_CODES.keys())
        ]
        reader.notes.append(
            f"The codes are read thus: {', '.join(meanings)}. --codes names others."
        )
    if codes is None:
        listed = ", ".join(sorted(cells - {""})[:6])
        cause = f"its calls are numbers ({listed}); list those for A, H and B, as in --codes 0,1,2"
        raise InputError(reader.path, cause, rows[0].line)
    return codes


def read_marker_rows(
    reader: CallTableReader, options: GenotypeTableOptions, job: Job, **fields: object
) -> Genotypes:
    """Read one marker per row. Chromosome and position columns may precede the individuals."""
    header = _strip_trailing_blanks(reader.pop_row().cells)
    if reader.delimiter == " " and any(
        len(row.cells) == len(header) + 1 for row in reader.peek_rows(1)
    ):
        header.insert(0, "")
    label_count = 1
    while label_count < len(header) and (
        get_heading_role(header[label_count]) not in ("", "marker")
        or NOTES_HEADING.fullmatch(header[label_count])
    ):
        label_count += 1
    if len(header) > label_count and NOTES_HEADING.fullmatch(header[-1]):
        reader.drop_columns_from(len(header := header[:-1]))
    individuals = header[label_count:]
    blocks = reader.iter_call_blocks(
        label_count, max(len(individuals), 1), _detect_codes(reader, label_count, options), job
    )
    markers = dataset_assembly.collect_marker_rows(reader.path, blocks)
    for heading, cells in zip(header[1:label_count], markers.labels[1:], strict=True):
        if (role := get_heading_role(heading)) in POSITION_ROLES:
            fields |= parse_position_fields(
                reader.path, cells, markers.lines, role, options.position_unit
            )
        elif role:
            fields["chromosome"] = parse_chromosomes(cells)
    return dataset_assembly.create_genotypes(reader.path, markers, individuals, **fields)


def _read_csvr(reader: CallTableReader, options: GenotypeTableOptions, job: Job) -> Genotypes:
    traits = []
    while (upcoming := reader.peek_rows(1)) and _count_leading_blanks(upcoming[0].cells[1:2]):
        traits.append(reader.pop_row().cells)
    if not upcoming:
        raise InputError(reader.path, "no row has a chromosome in its second cell")
    first_marker = upcoming[0].cells
    has_cm = any(
        parse_number([*row.cells, "", ""][2]) is not None for row in reader.peek_rows(SAMPLE_ROWS)
    )
    label_count = 3 if has_cm and _count_leading_blanks(traits[0][1:3]) == 2 else 2
    width = max(len(_strip_trailing_blanks(row)) for row in (*traits, first_marker)) - label_count
    blocks = reader.iter_call_blocks(
        label_count, max(width, 1), _detect_codes(reader, label_count, options), job
    )
    markers = dataset_assembly.collect_marker_rows(reader.path, blocks)
    columns = {row[0]: (row[label_count:] + [""] * width)[:width] for row in traits}
    return _create_dataset(reader.path, markers, columns, options)


def _read_individual_rows(
    reader: CallTableReader,
    options: GenotypeTableOptions,
    job: Job,
    label_count: int,
    has_map: bool,
) -> Genotypes:
    header = reader.pop_row()
    names = _strip_trailing_blanks(header.cells)[label_count:]
    if not names:
        raise InputError(reader.path, "it names no markers", header.line)
    labels, line = [names], header.line
    while has_map and len(labels) < 3 and (upcoming := reader.peek_rows(1)):
        cells = upcoming[0].cells
        if _count_leading_blanks(cells) < label_count or (
            len(labels) == 2 and not _has_positions(cells[label_count:])
        ):
            break
        line = reader.pop_row().line
        labels.append((cells[label_count:] + [""] * len(names))[: len(names)])
    blocks = list(
        reader.iter_call_blocks(
            label_count, len(names), _detect_codes(reader, label_count, options), job
        )
    )
    calls = np.concatenate(
        [block.calls for block in blocks] or [np.empty((0, len(names)), np.uint8)]
    )
    traits = {
        heading if has_map else "id": [cell for block in blocks for cell in block.labels[column]]
        for column, heading in enumerate(deduplicate_names(header.cells[:label_count]))
    }
    require_unique_names(reader.path, names, [header.line] * len(names), "marker")
    markers = MarkerRows(
        np.full(len(names), line), labels, encode_bitplanes(np.ascontiguousarray(calls.T))
    )
    return _create_dataset(reader.path, markers, traits, options)


def _has_positions(cells: list[str]) -> bool:
    """Distinguish positions from an individual without phenotypes, whose row also starts blank."""
    return any(
        parse_number(cell) is not None and cell not in "0123" for cell in cells[:SAMPLE_CELLS]
    )


def _create_dataset(
    path: Path, markers: MarkerRows, traits: dict[str, list[str]], options: GenotypeTableOptions
) -> Genotypes:
    fields: dict[str, object] = {}
    if len(markers.labels) > 1:
        fields["chromosome"] = parse_chromosomes(markers.labels[1])
    if len(markers.labels) > 2:
        fields |= parse_position_fields(
            path, markers.labels[2], markers.lines, "position", options.position_unit
        )
    count = len(next(iter(traits.values())))
    id_heading = next((name for name in traits if not name or ID_HEADING.match(name)), None)
    individuals = [""] * count if id_heading is None else traits.pop(id_heading)
    phenotypes = {
        name: to_text_array(list(map(_normalize_phenotype, values)))
        for name, values in traits.items()
    }
    return dataset_assembly.create_genotypes(
        path, markers, individuals, phenotypes=phenotypes, **fields
    )


def _normalize_phenotype(cell: str) -> str:
    if cell.lower() in MISSING_VALUE_TOKENS:
        return ""
    return cell if parse_number(cell) is None else cell.replace(",", ".")
