"""The compiled fast path against the general CSV path and Python's float parser."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from tcore.io._csv_scanner import scan_fields
from tcore.utils import InputError

CELLS = [
    *["1", "-20", "0.5", "-3.25", "1e3", "2.5E-2", "7.", "007", " 4", "+5", "1e999", "1e", "-"],
    *["", "NA", "x", "é", "2020-01-31", '"a,b"', '"say ""hi"""', '""', '"6"', '5" pipe'],
]


def scan_column(cells, number_style="point"):
    body = memoryview("\n".join(cells).encode())
    return scan_fields(body, ";", [["1"]], [False], number_style).columns[0]


@pytest.mark.parametrize("format_spec", ["", ".6f", ".3e", ".16e", ".18e"])
@pytest.mark.parametrize(("style", "mark"), [("point", "."), ("comma", ",")])
def test_numbers_equal_python_float(format_spec, style, mark):
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000) * 10.0 ** rng.integers(-3, 9, 20_000)
    cells = [format(value, format_spec) for value in values.tolist()]
    numbers = scan_column([cell.replace(".", mark) for cell in cells], style).numbers
    is_parsed = ~np.isnan(numbers)
    assert is_parsed.mean() > 0.9
    np.testing.assert_array_equal(numbers[is_parsed], np.array(list(map(float, cells)))[is_parsed])


@pytest.mark.parametrize(
    "cell", ["9007199254740993", "4503599627370497.5", "0." + "1" * 30, "1e-300", "02134", "1.2.3"]
)
def test_inexact_or_invalid_number_stays_text(cell):
    column = scan_column([cell])
    assert (column.text.to_pylist(), np.isnan(column.numbers).all()) == ([cell], True)


@pytest.mark.parametrize("body", ["1,2,3\n", '1,"a\nb"\n', "1,2\r3,4\r", '1,"a"b\n', '1,"a'])
def test_irregular_text_is_declined(body):
    assert scan_fields(memoryview(body.encode()), ",", [["1", "2"]], [False] * 2, None) is None


@settings(deadline=None, derandomize=True, max_examples=300)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), max_size=3), max_size=6),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.sampled_from(["0", "NA", "-", "nan"]),
)
def test_scanner_matches_general_path(read_content, rows, newline, has_final_newline, marker):
    records = [f"{index}.5,{index % 3 or marker},{'ab'[index % 2]}" for index in range(70)]
    content = newline.join(["a,b,c", *records, *map(",".join, rows)]) + newline * has_final_newline
    try:
        expected = read_content(content, keep_rows=True)
    except InputError:
        return
    with (
        patch("tcore.io._csv.MIN_SCANNED_BYTES", 1),
        patch.multiple("tcore.io._csv_scanner", _MIN_PART_BYTES=200, _PART_BYTES_PER_COLUMN=0),
    ):
        table = read_content(content, keep_rows=True)
    assert_frame_equal(table.frame, expected.frame, check_exact=True)
    np.testing.assert_array_equal(table.detected.row_numbers, expected.detected.row_numbers)


@pytest.mark.parametrize("last_row", ["1,2", "NA,NA", "3,", "3", "3,N", "3,NAB", "Total,NA"])
@pytest.mark.parametrize("options", [{}, {"missing": ["NA"]}, {"types": {"b": "category"}}])
def test_missing_marker_gives_same_table_and_notes_as_general_path(read_content, last_row, options):
    records = [f"{index}.5,{index % 7 or 'NA'}" for index in range(70)]
    content = "\n".join(["a,b", *records, last_row])
    expected = read_content(content, **options)
    with patch("tcore.io._csv.MIN_SCANNED_BYTES", 1):
        table = read_content(content, **options)
    assert_frame_equal(table.frame, expected.frame, check_exact=True)
    assert table.notes == expected.notes


def test_numeric_labels_keep_their_spelling_in_large_file(read_content):
    codes = ["250.0", "250.00", "250", "1e3", "V27.0", "E880", "V58.1"]
    rows = (f"{index}.5,{codes[index % 7]}\n" for index in range(100_000))
    table = read_content("cost,diagnosis\n" + "".join(rows))
    assert sorted(table.frame["diagnosis"].unique()) == sorted(codes)
