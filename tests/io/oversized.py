"""Small files that declare, decompress or pad to a huge size, each with its expected error."""

import gzip
import io
import re
import struct
import zipfile
from functools import cache

from xlsxwriter import Workbook

from tests.io.samples import SAMPLES
from tests.io.variants import build_ods, build_xlsx

SAMPLES_BY_FILE = {sample.file: sample for sample in SAMPLES}
MEGABYTE = 1 << 20
SHEET_MEMBER = "xl/worksheets/sheet1.xml"


@cache
def _compress_filler(filler):
    return gzip.compress(filler * 16 * MEGABYTE)


def _create_gzip_bomb(file, filler=b"\n"):
    """The file decompresses to 8 GB, from concatenated gzip members."""
    sample, member = SAMPLES_BY_FILE[file], _compress_filler(filler)
    return f"{file}.gz", gzip.compress(sample.text.encode()) + member * 512, "limit"


def _create_workbook_bomb(understated):
    output = io.BytesIO()
    original = zipfile.ZipFile(io.BytesIO(build_xlsx({"a": [["clone", "size"]]})))
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in original.namelist():
            padding = b" " * (80 * MEGABYTE * (name == SHEET_MEMBER))
            archive.writestr(
                name, original.read(name).replace(b"<sheetData>", padding + b"<sheetData>")
            )
        size = struct.pack("<I", archive.getinfo(SHEET_MEMBER).file_size)
    if understated:
        return (
            "understated.xlsx",
            output.getvalue().replace(size, struct.pack("<I", 900)),
            "damaged",
        )
    return "swollen.xlsx", output.getvalue(), "limit"


def _create_distant_cell_workbook(row, column):
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["clone", "size"])
        sheet.write(row, column, 1)
    return f"stray{column}.xlsx", file.getvalue(), "limit"


def _create_oversized_header(file, old, new, error_pattern):
    return file, re.sub(old, new, SAMPLES_BY_FILE[file].text, count=1).encode(), error_pattern


def iter_oversized_files():
    for file in ("gel.bands", "long.csv", "matrix.csv", "cross.loc", "maps.xml", "contigs.fasta"):
        yield _create_gzip_bomb(file)
    for file in ("molecules.bnx", "maps.cmap", "rows.csv", "cross.vcf"):
        yield _create_gzip_bomb(file, b"A")
    yield from map(_create_workbook_bomb, (False, True))
    yield _create_distant_cell_workbook(1_048_575, 16_383)
    yield _create_distant_cell_workbook(1_048_575, 90)
    repeated_rows = '<table:table-row table:number-rows-repeated="1000000"/>'
    yield "stray.ods", build_ods({"a": [["clone", "size"], ["1"] * 90]}, repeated_rows), "limit"
    yield "padded.csv", b"clone,size" + b"," * 20_000 + b"\n" + b"a,700\n" * 20_000, "limit"
    header = ",".join(["marker", *(f"i{number}" for number in range(5_000))])
    yield "short.csv", f"{header}\nm1{',A' * 5_000}\n".encode() + b"\n" * 40_000, "shorter"
    yield _create_oversized_header("cross.loc", "nind = 12", "nind = 99999999999", "cut off|code")
    yield _create_oversized_header("cross.raw", "12 12 0", "99999999999 12 0", "individuals")
    yield _create_oversized_header("mst.txt", "loci 12", "loci 99999999999", "number_of_loci")
    yield _create_oversized_header("maligner.maps", "\t6\t", "\t9999999999\t", "fit|as many")
