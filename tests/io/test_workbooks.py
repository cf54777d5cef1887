import io
import zipfile
from datetime import date

import pytest
from xlsxwriter import Workbook

from tests.io.variants import build_ods
from workbench.core.errors import InputError
from workbench.services.import_files import read_files


def write_workbook(path, fill):
    with Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.merge_range(0, 0, 0, 1, "Gel of March")
        for row, cells in enumerate([["clone", "size"], [17, 700], ["b", 800]], 1):
            sheet.write_row(row, 0, cells)
        fill(sheet, book)
    return path


def test_formula_is_read_as_its_stored_result(tmp_path):
    path = write_workbook(
        tmp_path / "t.xlsx", lambda sheet, _: sheet.write("B4", "=B3+1", None, 701)
    )
    (data,) = read_files([path]).datasets
    assert (data.names.tolist(), data.bands.tolist()) == (["17", "b"], [700, 701])


def test_error_cell_is_reported(tmp_path):
    path = write_workbook(
        tmp_path / "t.xlsx", lambda sheet, _: sheet.write("B4", "=1/0", None, "#DIV/0!")
    )
    with pytest.raises(InputError, match="line 4: '#DIV/0!' is not a number"):
        read_files([path])


def test_formula_without_stored_result_is_rejected(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", lambda sheet, _: sheet.write("B4", "=B3+1"))
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v>0</v>", b"</f><v />"))
    with pytest.raises(InputError, match="line 4: the formula in B4 has no stored result"):
        read_files([path])


def test_name_converted_to_date_is_reported(tmp_path):
    def write_date(sheet, book):
        sheet.write("A4", date(2024, 9, 2), book.add_format({"num_format": "d-mmm"}))

    (note,) = read_files([write_workbook(tmp_path / "t.xlsx", write_date)]).notes
    assert "some names are dates: 2024-09-02" in note


def test_two_data_sheets_are_rejected(tmp_path):
    rows = [["clone", "size"], ["a", "700"]]
    (path := tmp_path / "t.ods").write_bytes(build_ods({"Plate 1": rows * 9, "Plate 2": rows}))
    with pytest.raises(InputError, match=r"several sheets hold data \(Plate 1, Plate 2\)"):
        read_files([path])


def test_html_with_workbook_suffix_is_rejected(tmp_path):
    (path := tmp_path / "t.xls").write_text("<html>\n<table><tr><td>clone</td></tr></table></html>")
    with pytest.raises(InputError, match="the table is in HTML or XML"):
        read_files([path])
