"""Variants of a sample as users and spreadsheets save it, and the outcome of reading each."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

from xlsxwriter import Workbook

from tests.io.samples import SENTINEL_NAME, serialize_imported
from workbench.core.errors import WorkbenchError

SAME, REFUSED, BY_RULE, MISREAD = "same", "refused", "by the format's rule", "misread"
# A cell may list several clones, and a line that starts with # is a comment.
FORMAT_RULE_NAMES = {
    "hits.csv": ("zq,7x", "zq;7x"),
    "list.csv": ("zq,7x", "zq;7x"),
    **dict.fromkeys(["maps.cmap", "maligner.maps", "allmaps.csv"], ("#7x",)),
}
ACCENTED = "Müller_é7"
TITLE = "Results of 4 March, second run"


class FileVariant(NamedTuple):
    kind: str
    label: str
    content: str | bytes
    file: str | None = None
    name: str = SENTINEL_NAME  # replaces the sample's SENTINEL_NAME


def iter_variants(sample):
    yield from _iter_text_variants(sample)
    if sample.delimiter:
        rows = [line.split(sample.delimiter) for line in sample.text.splitlines()]
        yield from _iter_table_variants(rows)
        yield from _iter_workbook_variants(rows)


def _iter_text_variants(sample):
    text, file, accented = sample.text, sample.file, sample.text.replace(SENTINEL_NAME, ACCENTED)
    yield FileVariant("line ends", "CRLF", text.replace("\n", "\r\n"))
    yield FileVariant("line ends", "CR", text.replace("\n", "\r"))
    yield FileVariant("line ends", "none at the end", text.rstrip("\n"))
    yield FileVariant("line ends", "blanks before them", text.replace("\n", " \n"))
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        content = accented.replace("\n", "\r\n").encode(encoding)
        yield FileVariant("encodings", encoding, content, name=ACCENTED)
    yield FileVariant(
        "encodings", "utf-16-be", f"\ufeff{accented}".encode("utf-16-be"), name=ACCENTED
    )
    yield FileVariant("encodings", "Chinese", text.replace(SENTINEL_NAME, "水稻7"), name="水稻7")
    yield FileVariant("letter case", "upper", text.upper())
    yield FileVariant("letter case", "lower", text.lower())
    yield FileVariant("empty rows", "around", f"\n\n{text}\n\n")
    yield FileVariant("empty rows", "between", text.replace("\n", "\n\n"))
    yield FileVariant("titles", "one line", f"{TITLE}\n{text}")
    yield FileVariant("titles", "three lines", f"{TITLE}\nPlate 7\n\n{text}")
    yield FileVariant("titles", "comment", f"# {TITLE}\n{text}")
    yield FileVariant("file names", "accents and blanks", text, f"é 水 [1]/a b's {file}")
    yield FileVariant("file names", "capitals", text, Path(file).stem + Path(file).suffix.upper())
    yield FileVariant(
        "file names", ".txt added", text, f"{file}.txt" if not sample.sidecars else file
    )
    for suffix, module in ((".gz", gzip), (".bz2", bz2), (".xz", lzma)):
        yield FileVariant("compressed", suffix, module.compress(text.encode()), file + suffix)
    yield FileVariant("compressed", "unpacked by a browser", text, f"{file}.gz")


def _format_csv(rows, delimiter, **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\r\n", **options).writerows(rows)
    return text.getvalue()


def _map_cells(rows, transform):
    return [[transform(cell) for cell in row] for row in rows]


def _pad_rows(rows):
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def _iter_table_variants(rows):
    commas = _map_cells(rows, lambda cell: re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell))
    for label, delimiter in {"tab": "\t", "comma": ",", "semicolon": ";"}.items():
        yield FileVariant("separators", label, _format_csv(_pad_rows(rows), delimiter))
        yield FileVariant(
            "separators", f"{label} at the end", _format_csv([[*r, ""] for r in rows], delimiter)
        )
        yield FileVariant("decimal commas", label, _format_csv(commas, delimiter))
        yield FileVariant(
            "quoted cells", label, _format_csv(rows, delimiter, quoting=csv.QUOTE_ALL)
        )
        yield FileVariant(
            "empty rows",
            label,
            _format_csv(_pad_rows([[], *rows[:4], [], *rows[4:], []]), delimiter),
        )
        yield FileVariant(
            "titles", label, _format_csv(_pad_rows([[TITLE], ["Plate", "7"], [], *rows]), delimiter)
        )
    yield FileVariant("separators", "sep=;", "sep=;\r\n" + _format_csv(rows, ";"))
    yield FileVariant(
        "separators", "blanks around", _format_csv(_map_cells(rows, " {} ".format), "\t")
    )
    yield FileVariant(
        "separators", "empty first column", _format_csv([["", *r] for r in rows], "\t")
    )
    for name in ("zq 7x", "zq,7x", "zq;7x", 'zq"7x', "zq'7x", "=1+1", "<b>7x", "zq/7x", "#7x"):
        renamed = _map_cells(rows, lambda cell, name=name: cell.replace(SENTINEL_NAME, name))
        for label, delimiter in {"tab": "\t", "comma": ","}.items():
            yield FileVariant(
                "odd names", f"{name} by {label}", _format_csv(renamed, delimiter), name=name
            )
    for label, whitespace in {"line break": "\n", "tab": "\t"}.items():
        renamed = _map_cells(
            rows,
            lambda cell, whitespace=whitespace: cell.replace(SENTINEL_NAME, f"zq{whitespace}7x"),
        )
        yield FileVariant("odd names", label, _format_csv(renamed, ","), name="zq 7x")


def build_xlsx(sheets, numbers=True, corner=0):
    file = io.BytesIO()
    options = {"strings_to_numbers": numbers, "strings_to_formulas": False, "in_memory": True}
    with Workbook(file, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + corner, corner, row)
    return file.getvalue()


def build_ods(sheets, above="<table:table-row/>"):
    """Return an .ods file of text cells. `above` is inserted before the last row of each sheet."""

    def format_row(cells):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return (
            f"<table:table-row>{''.join(cell.format(escape(c)) for c in cells)}</table:table-row>"
        )

    tables = "".join(
        f'<table:table table:name="{name}">{"".join(map(format_row, rows[:-1]))}'
        f"{above}{format_row(rows[-1])}</table:table>"
        for name, rows in sheets.items()
    )
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content>{body}</office:document-content>"
        )
    return file.getvalue()


def _iter_workbook_variants(rows):
    notes = [["Typed by the lab"], ["Date", "4 March"]]
    for label, content in {
        "numbers": build_xlsx({"Data": rows}),
        "numbers as text": build_xlsx({"Data": rows}, numbers=False),
        "from B2": build_xlsx({"Data": rows}, corner=1),
        "title": build_xlsx({"Data": [[TITLE], [], *rows]}),
        "empty sheets": build_xlsx({"Sheet1": [], "Data": rows, "Sheet3": []}),
        "read me": build_xlsx({"Read me": notes, "Data": rows}),
    }.items():
        yield FileVariant("workbooks", label, content, "book.xlsx")
    yield FileVariant("workbooks", ".ods", build_ods({"Data": rows}), "book.ods")
    yield FileVariant("workbooks", "text named .xls", _format_csv(rows, "\t"), "book.xls")


def iter_outcomes(sample, directory, selection=slice(None)):
    """Yield each variant with its outcome, and the error message or the result."""
    clean = serialize_imported(sample.import_file(sample.write_files(directory)))
    for number, variant in enumerate(list(iter_variants(sample))[selection]):
        try:
            actual = serialize_imported(
                sample.import_file(sample.write_files(directory / str(number), *variant[2:4]))
            )
        except WorkbenchError as error:
            yield variant, REFUSED, str(error)
            continue
        expected = clean.replace(SENTINEL_NAME, variant.name.replace('"', '\\"'))
        if variant.kind == "letter case":
            actual, expected = actual.lower(), expected.lower()
        mismatch = BY_RULE if variant.name in FORMAT_RULE_NAMES.get(sample.file, ()) else MISREAD
        yield variant, SAME if actual == expected else mismatch, actual
