"""Checks of an .xlsx or .ods archive that the workbook library does not make."""

import re
import zipfile
from pathlib import Path
from typing import IO
from xml.parsers import expat

from workbench.core.errors import InputError

MAX_WORKBOOK_BYTES = 2 << 30  # after decompression; bounds memory
RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO = 64 << 20, 100  # a guard against zip bombs
MAX_SHEET_CELLS = 50_000_000  # of one sheet, empty ones included
SHEET_TOO_LARGE_MESSAGE = (
    f"a sheet spans over the limit of {MAX_SHEET_CELLS:,} cells; look for a distant stray cell"
)
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
_FORMULA_WITHOUT_RESULT = re.compile(
    rb'<c r="([A-Z]+(\d{1,9}))"(?![^>]* t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>'
)


def check_archive(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    size_limit = min(
        max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size), MAX_WORKBOOK_BYTES
    )
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > size_limit:
            cause = (
                f"it unpacks to over {size_limit >> 20:,} MB, the limit for a workbook of its size"
            )
            raise InputError(path, f"{cause}; save the sheet as CSV")
        for member in archive.infolist():
            with archive.open(member) as part:  # raises if the declared size is too small
                (_check_ods if member.filename == "content.xml" else _check_xlsx)(path, part)


def check_sheet_size(path: Path, row_count: int, column_count: int) -> None:
    """The library allocates every cell up to the last filled row and column."""
    if row_count * column_count > MAX_SHEET_CELLS:
        raise InputError(path, SHEET_TOO_LARGE_MESSAGE)


def _check_xlsx(path: Path, part: IO[bytes]) -> None:
    row_count, column_count, block = 0, 0, b""
    while chunk := part.read(1 << 22):
        block = block[-200:] + chunk
        if references := _FILLED_CELL.findall(block):
            letters, row_numbers = map(set, zip(*references, strict=True))
            last_letters = max(letters, key=lambda letter_group: (len(letter_group), letter_group))
            column = sum(
                (code - ord("@")) * 26**power for power, code in enumerate(last_letters[::-1])
            )
            row_count = max(row_count, *map(int, row_numbers))
            column_count = max(column_count, column)
        check_sheet_size(path, row_count, column_count)
        if b"</f>" in block and (match := _FORMULA_WITHOUT_RESULT.search(block)):
            cause = (
                f"the formula in {match[1].decode()} has no stored result; "
                "open the workbook in a spreadsheet program and save it"
            )
            raise InputError(path, cause, int(match[2]))


def _check_ods(path: Path, part: IO[bytes]) -> None:
    """Check the sheet size, counting the repeat attributes of rows and cells."""
    row = column = max_column = 0

    def on_element_start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, max_column
        if tag == "table:table":
            row = max_column = 0
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag.endswith("table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                max_column = max(max_column, column)
                check_sheet_size(path, row, max_column)

    parser = expat.ParserCreate()
    parser.StartElementHandler = on_element_start
    parser.ParseFile(part)
