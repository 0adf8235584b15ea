"""Measuring a workbook's sheets before they are loaded.

calamine allocates the whole rectangle from a sheet's first cell to its last, so one stray cell in a
small file could cost gigabytes.
"""

import re
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import IO
from xml.parsers import expat

import numpy as np

from tcore.io._options import check_unpacked_size
from tcore.utils import InputError, IntArray, map_parallel

_BYTES_PER_LOADED_CELL = 32
_MAX_UNCHECKED_CELLS = 2_000_000
_MAX_CELLS_PER_VALUE = 50
_CHUNK_BYTES = 2**19
_ROOT_TAG_BYTES = 2**12
# A sheet's part may have any name.
_WORKSHEET_TAG = re.compile(rb"<(\w+:)?worksheet\b")

_MAX_COLUMN_LETTERS, _MAX_ROW_DIGITS = 3, 9
# Lets a reference at the end of a chunk be read without bounds checks.
_PADDING = b"    >   "
# The DIMENSIONS record of BIFF8, with the row and the column just past the last in use.
_XLS_DIMENSIONS = re.compile(rb"\0\x02\x0e\0..\0\0(..[\0\x01]\0).\0(.[\0\x01])\0\0", re.DOTALL)
_MIN_BYTES_PER_XLS_CELL = 6


@dataclass
class _Extent:
    row_count: int = 0
    column_count: int = 0
    filled_count: int = 0
    may_have_merged_cells: bool = False

    @property
    def cell_count(self) -> int:
        return self.row_count * self.column_count


def inspect_sheets(content: bytes, file_format: str) -> bool:
    """Refuse a workbook that would be too large in memory, or that is nearly all empty cells.

    Returns whether calamine may find merged cells, for which it parses each sheet a second time.
    """
    measure = {"xlsx": _measure_xlsx, "xls": _measure_xls, "ods": _measure_ods}[file_format]
    extents = list(measure(content))
    cell_count = sum(extent.cell_count for extent in extents)
    filled_count = sum(extent.filled_count for extent in extents)
    if cell_count > max(_MAX_UNCHECKED_CELLS, _MAX_CELLS_PER_VALUE * filled_count):
        largest = max(extents, key=lambda extent: extent.cell_count)
        raise InputError(
            f"A nearly empty sheet reaches row {largest.row_count:,} and column "
            f"{largest.column_count:,}: delete the stray cells far from the table, or copy the "
            "table to a new workbook."
        )
    check_unpacked_size(cell_count * _BYTES_PER_LOADED_CELL)
    if file_format == "xlsx":
        return any(extent.may_have_merged_cells for extent in extents)
    return file_format != "ods"  # calamine cannot read them from ods.


def _measure_xlsx(content: bytes) -> Iterator[_Extent]:
    with zipfile.ZipFile(BytesIO(content)) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                if _WORKSHEET_TAG.search(member.read(_ROOT_TAG_BYTES)):
                    member.seek(0)
                    yield _measure_xlsx_sheet(member)


def _measure_xlsx_sheet(sheet: IO[bytes]) -> _Extent:
    extent = _Extent()

    def parse_chunk(xml: bytes) -> tuple[IntArray, IntArray]:
        if b"mergeCell" in xml:
            extent.may_have_merged_cells = True
        return _parse_cell_references(xml)

    for rows, columns in map_parallel(parse_chunk, _read_tag_chunks(sheet)):
        extent.row_count = int(rows.max(initial=extent.row_count))
        extent.column_count = int(columns.max(initial=extent.column_count))
        extent.filled_count += len(rows)
    return extent


def _read_tag_chunks(xml: IO[bytes]) -> Iterator[bytes]:
    """Yield padded chunks that do not split a tag."""
    remainder = b""
    while chunk := xml.read(_CHUNK_BYTES):
        text, bracket, remainder = (remainder + chunk).rpartition(b"<")
        remainder = bracket + remainder[:1024]
        yield text + remainder[:2] + _PADDING


def _parse_cell_references(xml: bytes) -> tuple[IntArray, IntArray]:
    """Return the row and column numbers of the cells with content, such as <c r="B7"><v>."""
    codes = np.frombuffer(xml, np.uint8)
    starts = len(b'r="') + np.flatnonzero((codes[:-1] == ord("r")) & (codes[1:] == ord("=")))
    starts = starts[(codes[starts - 4] == ord(" ")) & (codes[starts] >= ord("A"))]
    # A cell that has only a format is <c/> or <c></c>.
    tag_ends = np.flatnonzero(codes == ord(">"))
    ends = tag_ends[np.searchsorted(tag_ends, starts)]
    positions = starts[(codes[ends - 1] != ord("/")) & (codes[ends + 2] != ord("/"))]

    def parse_digits(first: str, base: int, offset: int, max_length: int) -> IntArray:
        numbers = np.zeros(len(positions), np.int32)
        for _ in range(max_length):
            digits = codes[positions] - np.uint8(ord(first))
            if not (is_digit := digits < base).any():
                break
            numbers = np.where(is_digit, numbers * base + digits + offset, numbers)
            np.add(positions, is_digit, out=positions)
        return numbers

    columns = parse_digits("A", 26, 1, _MAX_COLUMN_LETTERS)
    return parse_digits("0", 10, 0, _MAX_ROW_DIGITS), columns


def _measure_xls(content: bytes) -> Iterator[_Extent]:
    records = _XLS_DIMENSIONS.findall(content)
    for record in records:
        row_count, column_count = struct.unpack("<IH", b"".join(record))
        yield _Extent(
            row_count, column_count, len(content) // _MIN_BYTES_PER_XLS_CELL // len(records)
        )


def _measure_ods(content: bytes) -> list[_Extent]:
    extents: list[_Extent] = []
    row = column = height = 0

    def visit_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, height
        if tag == "table:table":
            extents.append(_Extent())
            row = 0
        elif tag == "table:table-row":
            height = int(attributes.get("table:number-rows-repeated", 1))
            row, column = row + height, 0
        elif tag in ("table:table-cell", "table:covered-table-cell") and extents:
            width = int(attributes.get("table:number-columns-repeated", 1))
            column += width
            if "office:value-type" in attributes:
                extent = extents[-1]
                extent.row_count, extent.column_count = row, max(extent.column_count, column)
                extent.filled_count += height * width

    parser = expat.ParserCreate()
    parser.StartElementHandler = visit_element
    with zipfile.ZipFile(BytesIO(content)) as archive, archive.open("content.xml") as document:
        parser.ParseFile(document)
    return extents
