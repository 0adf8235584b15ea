"""Invalid input raises InputError with the cause and the remedy, and allocates little memory."""

import gzip
import struct
import tracemalloc
import zipfile
from io import BytesIO, StringIO

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from pyarrow import parquet

from tcore.io import MAX_COLUMNS, MAX_FILE_BYTES, MAX_ROWS, read_table
from tcore.utils import InputError


def save_to_bytes(save, *arrays, **named):
    file = BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def build_xlsx(*cells):
    book = openpyxl.Workbook()
    for cell in cells:
        book.active[cell] = 1
    return save_to_bytes(book.save)


def build_sparse_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    sheet.write(0, 0, 1)
    sheet.write(65_535, 255, 1)
    return save_to_bytes(book.save)


def build_ods(*rows):
    """Each row is (repeats, empty cells, filled cells)."""
    book, sheet = OpenDocumentSpreadsheet(), Table(name="data")
    for repeats, empty, filled in rows:
        row = TableRow(numberrowsrepeated=repeats)
        row.addElement(TableCell(numbercolumnsrepeated=empty))
        if filled:
            row.addElement(TableCell(valuetype="float", value=1, numbercolumnsrepeated=filled))
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    return save_to_bytes(book.write)


def build_archive(name, content=b"1"):
    file = BytesIO()
    with zipfile.ZipFile(file, "w") as opened:
        opened.writestr(name, content)
    return file.getvalue()


def declare_2_gb(content):
    """The archive with its first member's size changed in the directory, where it is looked up."""
    size_field = content.index(b"PK\x01\x02") + 24
    return content[:size_field] + struct.pack("<I", 2**31) + content[size_field + 4 :]


def build_npy_header(shape):
    header = {"descr": "|u1", "fortran_order": False, "shape": shape}
    return save_to_bytes(np.lib.format.write_array_header_1_0, header)


def build_parquet(columns):
    return save_to_bytes(
        lambda file: parquet.write_table(pa.table(columns), file, store_schema=False)
    )


def build_repeated_text():
    return pa.DictionaryArray.from_arrays(np.zeros(200_000, np.int32), ["x" * 10_000])


INVALID_FILES = {
    "empty": (lambda: b"", "is empty"),
    "blank": (lambda: b" \n\n,,\n,,\n", "no cells"),
    "header alone": (lambda: b"a,b,c\n", "no rows of data"),
    "all missing": (lambda: b"a,b\nNA,NA\n", "Every cell"),
    "PDF": (lambda: b"%PDF-1.7\n1 0 obj\n", "PDF document"),
    "image": (lambda: b"\x89PNG\r\n\x1a\n", "an image"),
    "gzip": (lambda: gzip.compress(b"a,b\n1,2\n"), "compressed archive"),
    "web page": (lambda: b"<!DOCTYPE html><p>Sign in", "web page"),
    "JSON": (lambda: b'{"a": 1, "b": 2}', "no records"),
    "random bytes": (lambda: np.random.default_rng(0).bytes(5_000), "binary data"),
    "truncated JSON": (lambda: b'[{"a": 1}, {"a"', "cannot be parsed"),
    "commented JSON": (lambda: b'// export\n{"a": 1}\n{"a": 2}\n', "cannot be parsed"),
    "deep JSON": (lambda: b"[" * 200_000, "cannot be parsed"),
    "truncated Stata": (lambda: b"<stata_dta><header>", "cannot be parsed"),
    "truncated SPSS": (lambda: b"$FL2@(#) SPSS", "cannot be parsed"),
    "zeros": (lambda: bytes(5_000), "binary data"),
    "zip of CSV": (lambda: build_archive("data.csv"), "unpack it"),
    "unclosed quote": (lambda: b'a,b\n1,x\n2,"y\n3,z\n4,w\n', "never closed"),
    "unclosed first field": (lambda: b'a,b\n1,x\n"2,y\n3,z\n4,w\n', "never closed"),
    "many long rows": (lambda: b"a,b\n" + b"1,2\n3,4\n5,1,200\n" * 9, "more than the 2 fields"),
    "empty workbook": (build_xlsx, "is empty"),
    "truncated xlsx": (lambda: build_xlsx("A1", "A2")[:3_000], "cannot be parsed"),
    "broken sheet": (lambda: build_archive("xl/workbook.xml", b"<a"), "cannot be parsed"),
    "broken ods": (lambda: build_archive("content.xml", b"<a"), "cannot be parsed"),
    "truncated xls": (lambda: build_sparse_xls()[:700], "cannot be parsed"),
    "truncated Parquet": (lambda: build_parquet({"a": [1, 2]})[:-20], "cannot be parsed"),
    "truncated npy": (lambda: save_to_bytes(np.save, np.ones(99))[:-20], "cannot be parsed"),
    "pickle in npz": (lambda: save_to_bytes(np.savez, x=np.array([{}, {}])), "need pickle"),
    "pickle in npy": (lambda: save_to_bytes(np.save, np.array([{}, {}])), "need pickle"),
    "four dimensions": (lambda: save_to_bytes(np.save, np.ones((2, 2, 2, 2))), "(2, 2, 2, 2)"),
    "two stacks": (lambda: save_to_bytes(np.savez, *np.ones((2, 3, 2, 2))), "keep only one"),
    "xlsx too large": (lambda: declare_2_gb(build_xlsx("A1")), "unpacks to 2.0 GB"),
    "npz too large": (lambda: declare_2_gb(save_to_bytes(np.savez, [1])), "unpacks to 2.0 GB"),
    "npy too large": (lambda: build_npy_header((10**6, 30, 30)), "unpacks to 6.7 GB"),
    "ods too large": (lambda: build_ods((9_000, 1, 9_000)), "unpacks to 2.4 GB"),
    "Parquet too large": (lambda: build_parquet({"a": build_repeated_text()}), "unpacks to 1.9 GB"),
    "far cell in xlsx": (lambda: build_xlsx("A1", "CV900000"), "row 900,000 and column 100"),
    "far cell in xls": (build_sparse_xls, "row 65,536 and column 256"),
    "far cell in ods": (
        lambda: build_ods((1, 1, 1), (8_998, 1, 0), (1, 8_999, 1)),
        "row 9,000 and column 9,000",
    ),
    "too many rows": (lambda: b"a\n" + b"1\n" * (MAX_ROWS + 1), "5,000,001 rows"),
    "too many rows in npy": (lambda: build_npy_header((MAX_ROWS + 1,)), "5,000,001 rows"),
    "too many rows in Parquet": (
        lambda: build_parquet({"a": pa.nulls(MAX_ROWS + 1, pa.int8())}),
        "5,000,001 rows",
    ),
    "too many columns": (lambda: (b"1," * MAX_COLUMNS + b"1\n") * 3, "10,001 columns"),
    "too many columns in xlsx": (lambda: build_xlsx("A1", "NTQ2"), "10,001 columns"),
    "one endless line": (lambda: b"1," * 2_000_000, "Line 1 is over"),
}


def measure_error(read_content, content):
    read_content("a\n1\n")  # The first reading imports the readers.
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as error_info:
            read_content(content)
        return str(error_info.value), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("case", INVALID_FILES)
def test_invalid_file_raises_with_bounded_memory(read_content, case):
    build_content, cause = INVALID_FILES[case]
    content = build_content()
    message, peak = measure_error(read_content, content)
    assert cause in message
    assert ": " in message, "a next step follows the cause"
    assert "\n" not in message
    assert peak < 20e6 + 4 * len(content)


@pytest.mark.parametrize(("rows", "columns"), [(2 * MAX_ROWS, 1), (1_000, MAX_COLUMNS + 1)])
def test_oversized_text_is_refused_without_copy(read_content, rows, columns):
    content = (b"1," * (columns - 1) + b"1\n") * rows
    assert measure_error(read_content, content)[1] < len(content) / 4


def test_oversized_file_is_refused_unread(tmp_path):
    path = tmp_path / "large.csv"
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 200 MB"):
        read_table(path)


def test_table_at_column_limit_is_read(read_content):
    cells = np.random.default_rng(0).integers(0, 99, (3, MAX_COLUMNS))
    lines = [[f"c{j}" for j in range(MAX_COLUMNS)], *cells.astype(str)]
    np.testing.assert_array_equal(read_content("\n".join(map(",".join, lines))).frame, cells)


def test_formatted_empty_cells_do_not_extend_sheet(read_content):
    book = openpyxl.Workbook()
    for row in (["a"], [1], [2]):
        book.active.append(row)
    book.active["ZZ900000"].number_format = "0.00"
    assert read_content(save_to_bytes(book.save)).frame.shape == (2, 1)
    assert read_content(build_ods((3, 1, 2), (1_000_000, 16_000, 0))).frame.shape == (3, 2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"header": 9}, "Row 9 is empty"),
        ({"header": 3}, "no rows of data"),
        ({"encoding": "hex"}, "encoding must name"),
        ({"encoding": "klingon"}, "encoding must name"),
        ({"encoding": "utf-32"}, "not valid in encoding='utf-32'"),
        ({"exclude_rows": [0]}, "exclude_rows must be"),
        ({"exclude_rows": [4]}, "the last row is 3"),
        ({"exclude_rows": [2, 3]}, "no rows of data"),
        ({"header": -1}, "header must be"),
        ({"separator": "h"}, "separator must be"),
        ({"number_style": "german"}, "one of point, comma"),
        ({"date_order": "dmy"}, "one of day-first"),
        ({"types": {"prise": "text"}}, "did you mean 'price'"),
        ({"types": {"price": "float"}}, "one of number, date"),
        ({"matrix_shape": 4}, "a pair"),
        ({"matrix_shape": (0, 2)}, "at least 1"),
        ({"matrix_columns": ["price"]}, "needs a matrix_shape"),
    ],
)
def test_invalid_option_raises(read_content, options, cause):
    with pytest.raises(InputError, match=cause):
        read_content("price,b\n1,2\n3,4\n", **options)


def test_invalid_source_raises(read_content, tmp_path):
    with pytest.raises(InputError, match=r"Cannot open .*absent\.csv"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="text mode"):
        read_table(StringIO("a\n1\n"))
    with pytest.raises(InputError, match=r"^sales\.csv: The file is empty"):
        read_content(b"", name="sales.csv")
