"""Convert a workbook's data sheet to tab-separated text, which every reader accepts."""

import csv
import io
import re
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from workbench.core.errors import InputError
from workbench.io.names import collapse_line_breaks, escape_formula
from workbench.io.workbook_checks import check_archive, check_sheet_size

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # ZIP (.xlsx, .ods) and OLE (.xls)
NOTES_SHEET_NAME = re.compile(
    r"(?i)\W*(read.?me|notes?|about|info(rmation)?|legends?|keys?|instructions?|description"
    r"|comments?|meta.?data|contents|cover|help|methods?)\W*"
)


class WorksheetText(NamedTuple):
    text: bytes  # one line per row, without leading empty columns
    dates: set[str]  # text of the cells that hold a date


def is_workbook(path: Path) -> bool:
    if not path.is_file() or path.suffix.lower() == ".zip":  # a workbook is a zip file too
        return False
    with path.open("rb") as file:
        return file.read(4) in SIGNATURES


def read_worksheet(path: Path) -> WorksheetText:
    status = path.stat()
    return _read_worksheet_cached(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=1)  # an import looks at a file several times
def _read_worksheet_cached(path: Path, _version: tuple[int, int, int]) -> WorksheetText:
    from python_calamine import CalamineWorkbook, PasswordError

    try:
        check_archive(path)
        with path.open("rb") as file:
            sheet = _select_data_sheet(CalamineWorkbook.from_filelike(file), path)
        text = io.StringIO()
        text.write("\n" * (sheet.start or (0, 0))[0])
        cells = sheet.to_python(preserve_errors=True)
        rows = (map(_format_cell, row) for row in cells)
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except PasswordError as error:
        raise InputError(path, "the workbook has a password; save it without one") from error
    except BaseException as error:  # a Rust panic does not derive from Exception
        cause = (
            f"it cannot be read as a workbook ({error}). If it is a zip archive, unpack it; "
            "else it may be cut off or damaged"
        )
        raise InputError(path, cause) from error
    dates = {str(cell) for row in cells for cell in row if isinstance(cell, date)}
    return WorksheetText(text.getvalue().encode(), dates)


def _select_data_sheet(book: "CalamineWorkbook", path: Path) -> "CalamineSheet":
    """Prefer a sheet that is visible, not named like notes, and more than one column wide."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names: list[str] = []
    best_priority: tuple[bool, ...] = ()
    for metadata in book.sheets_metadata:
        if metadata.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(metadata.name, load_merged_cells=False)
        check_sheet_size(path, sheet.height, sheet.width)
        if not sheet.height:
            continue
        is_visible = metadata.visible == SheetVisibleEnum.Visible
        priority = (is_visible, not NOTES_SHEET_NAME.fullmatch(sheet.name), sheet.width > 1)
        if priority > best_priority:
            selected, best_priority, names = sheet, priority, [sheet.name]
        elif priority == best_priority:
            names.append(sheet.name)
    if len(names) > 1:
        cause = f"several sheets hold data ({', '.join(names)}); hide or remove all but one"
        raise InputError(path, cause)
    if not names:
        raise InputError(path, "the workbook is empty")
    return selected


def _format_cell(cell: object) -> str:
    """Return the text that a CSV export would hold, including errors such as #REF!."""
    if isinstance(cell, str):
        return collapse_line_breaks(escape_formula(cell) if cell[:1] == "'" else cell)
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    return str(getattr(cell, "value", cell))
