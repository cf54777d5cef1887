"""Compare the column reader with the plain row reader, and test both across block boundaries."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from workbench.core.errors import InputError
from workbench.io import text
from workbench.io.columns import LINE_COLUMN, read_cells, read_columns
from workbench.io.names import deduplicate_names
from workbench.io.numbers import parse_number, parse_numbers
from workbench.io.tables import read_rows

TABLE_PREFIX = "clone,probe\n" + "k,p\n" * 60


def is_horizontal_rule(cells):
    return all(re.fullmatch("={3,}", cell) for cell in cells if cell)


def read_by_rows(path):
    """`read_rows` returns horizontal rules, which the column reader drops by design."""
    return [(line, *cells) for line, cells in read_rows(path) if not is_horizontal_rule(cells)]


def read_by_columns(path):
    rows = read_cells(path).fill_null("").rows()
    return [(line, *"\t".join(cells).rstrip("\t").split("\t")) for *cells, line in rows]


def get_result_or_error(read, path):
    try:
        return read(path)
    except InputError as error:
        return str(error)


@given(st.lists(st.sampled_from([*"ab,,,\n\n \t'=", '"', '"a,b"', '"a\nb"', '""']), max_size=12))
@example(['"a,b"', "a", '"a,b"'])
@example(["=", "=", "="])
@example(["=", "=", "=", ",", "a"])
def test_column_reader_matches_row_reader(tmp_path_factory, tokens):
    (path := tmp_path_factory.mktemp("table") / "t.csv").write_text(
        f"{TABLE_PREFIX}{''.join(tokens)}\n"
    )
    assert get_result_or_error(read_by_columns, path) == get_result_or_error(read_by_rows, path)


@pytest.mark.parametrize("read", [read_by_rows, read_by_columns])
@pytest.mark.parametrize("size", [5, 11, 64])
def test_result_is_independent_of_block_size(tmp_path, monkeypatch, read, size):
    (path := tmp_path / "t.csv").write_bytes(
        f'{TABLE_PREFIX}é,"two\r\nlines"\r\n\r\nb,p,q'.encode("utf-16")
    )
    expected = read(path)
    assert expected[-2:] == [(62, "é", "two lines"), (65, "b", "p", "q")]
    monkeypatch.setattr(text, "BLOCK_BYTES", size)
    assert read(path) == expected


@pytest.mark.parametrize("read", [read_by_rows, read_by_columns])
def test_quotation_marks(tmp_path, read):
    (path := tmp_path / "t.csv").write_text(f'{TABLE_PREFIX}a,5" gel\nb, "p, q"\nc,6" gel\n')
    assert read(path)[-3:] == [(62, "a", '5" gel'), (63, "b", "p, q"), (64, "c", '6" gel')]
    for rest in ("c,p3\n", 'c,"p3"\n'):
        path.write_text(f'{TABLE_PREFIX}b,"p2\n{rest}')
        with pytest.raises(InputError, match="line 62: a quotation mark is never closed"):
            read(path)


def test_concatenated_files_skip_repeated_headers(tmp_path):
    part = "Probe,Clone\np,a\nTotal,1\n".encode("utf-8-sig")
    (path := tmp_path / "t.csv").write_bytes(part * 2)
    result = read_columns(path, {"clone": "clone", "probe": "probe"}, "clone and probe")
    assert result.select(LINE_COLUMN, "clone", "probe").rows() == [(2, "a", "p"), (5, "a", "p")]


@given(st.lists(st.text("0125.,-e", max_size=5), min_size=1, max_size=4))
def test_parse_numbers_matches_parse_number(cells):
    expected = np.array([parse_number(cell) for cell in cells], float)
    actual = parse_numbers(pl.Series(cells))
    np.testing.assert_equal(np.where(np.isinf(actual), np.nan, actual), expected)


def test_thousands_separators():
    cells = pl.Series(["1,234.5", "1.234,5", "1 234", "60 70", "1.234", None])
    np.testing.assert_equal(parse_numbers(cells), [1234.5, 1234.5, 1234, np.nan, 1.234, np.nan])
    assert parse_numbers(cells, thousands=True)[4] == 1234


def test_deduplicated_name_avoids_existing_names():
    assert deduplicate_names(["a", "a", "a_2", "a"]) == ["a", "a_3", "a_2", "a_4"]
