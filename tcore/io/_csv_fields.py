"""Splitting delimited text into columns: by Arrow, and by the csv module for ragged rows."""

import csv
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from tcore.io._byte_summary import summarize_bytes
from tcore.io._cells import RawColumn, normalize_cell
from tcore.io._grid import MAX_PROFILE_COLUMNS, Profile, Row, format_row_numbers, get_width
from tcore.io._options import check_shape
from tcore.utils import InputError, IntArray, format_count

MAX_LINE_LENGTH = 2**21

_UNCLOSED_QUOTE = "A quotation mark in the file is never closed: remove or close it and save again."
_MAX_SHIFTED_FRACTION = 0.1
_SPLIT_THOUSANDS = re.compile(r"\D?\d{1,3},\d{3}(\.\d+)?")


@dataclass(frozen=True)
class Fields:
    """The columns of the records at `indices`, out of `record_count`.

    `short_indices` has the records that were padded. `number_style` is set if parsing relied on it.
    """

    columns: list[RawColumn]
    indices: IntArray
    record_count: int
    short_indices: Sequence[int] = ()
    notes: tuple[str, ...] = ()
    number_style: str | None = None


def split_fields(
    body: memoryview, delimiter: str, width: int, sample: Sequence[Row], first_number: int
) -> Fields:
    """Split UTF-8 text whose first record is file row `first_number` into `width` or more columns.

    `sample` has the first records, which show whether a longer row has extra or shifted cells.
    """
    quote_count = int(np.count_nonzero(np.frombuffer(body, np.uint8) == ord('"')))
    table, ragged_lines = _read_regular_rows(pa.py_buffer(body), delimiter, width, quote_count > 0)
    record_count = len(table) + len(ragged_lines)
    if quote_count % 2 and record_count < summarize_bytes(body).line_count:
        raise InputError(_UNCLOSED_QUOTE)
    if not ragged_lines:
        return Fields(list(map(RawColumn, table.columns)), np.arange(record_count), record_count)

    ragged_rows = {
        index: next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        for index, line in ragged_lines.items()
    }
    profile = Profile.from_rows([_normalize_row(row) for row in sample if len(row) == width])
    long_rows = {i: row for i, row in ragged_rows.items() if "".join(row[width:]).strip()}
    shifted = [i for i, row in long_rows.items() if _is_shifted(row, width, profile, delimiter)]
    notes = []
    if shifted:
        rows = format_row_numbers([first_number + index for index in shifted])
        cause = f"more than the {format_count(width, 'field')} of the others"
        if len(shifted) > max(1, _MAX_SHIFTED_FRACTION * record_count):
            raise InputError(
                f"There are {cause} in {rows}: "
                "choose another separator, or put cells that contain it in quotation marks."
            )
        notes.append(f"Left out {rows}, with {cause}.")
    regular_indices = np.delete(np.arange(record_count), list(ragged_rows))
    for index in shifted:
        del ragged_rows[index], long_rows[index]
    if long_rows:
        rows = format_row_numbers([first_number + index for index in long_rows])
        notes.append(f"Read the extra cells in {rows} as unnamed columns.")
    full_width = max([width, *map(get_width, long_rows.values())])
    check_shape(record_count, full_width)
    columns, indices = _merge_rows(table, regular_indices, ragged_rows, full_width)
    short_indices = [index for index, row in ragged_rows.items() if 1 < len(row) < width]
    return Fields(columns, indices, record_count, short_indices, tuple(notes))


def _read_regular_rows(
    body: pa.Buffer, delimiter: str, width: int, has_quotes: bool
) -> tuple[pa.Table, dict[int, str]]:
    """Return the records that have `width` fields, and the text of the others by index."""
    schema = pa.schema((str(index), pa.string()) for index in range(width))
    ragged_lines: dict[int, str] = {}

    def collect_row(row: arrow_csv.InvalidRow) -> str:
        ragged_lines[row.number - 1] = row.text
        return "skip"

    def read_body(*, is_regular: bool) -> pa.Table:
        block_size = max(2 * MAX_LINE_LENGTH, width * 2**13)
        return arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(
                use_threads=is_regular, block_size=block_size, column_names=schema.names
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=None if is_regular else collect_row,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=schema, null_values=[""], strings_can_be_null=True
            ),
        )

    with suppress(pa.ArrowInvalid):
        return read_body(is_regular=True) if body.size else schema.empty_table(), {}
    # Arrow reports the index of a ragged row only when it reads on one thread.
    try:
        return read_body(is_regular=False), ragged_lines
    except pa.ArrowInvalid:
        raise InputError(_UNCLOSED_QUOTE) from None


def _normalize_row(row: Row) -> Row:
    return list(map(normalize_cell, row[:MAX_PROFILE_COLUMNS]))


def _is_shifted(row: Row, width: int, profile: Profile, delimiter: str) -> bool:
    """Return whether a row is too long because of a separator within its first `width` cells."""
    cells = _normalize_row(row)
    if width == 1 or profile.compare(cells)[1] or get_width(row) > 2 * width:
        return True
    # If the row also fits when aligned to the right, look for a cell that was split.
    if width - 1 in profile.value_kinds and profile.compare(_normalize_row(row[-width:]))[1]:
        return False
    has_split_number = delimiter == "," and any(
        _SPLIT_THOUSANDS.fullmatch(",".join(pair)) for pair in pairwise(cells)
    )
    return has_split_number or "" in cells[:width] or width > MAX_PROFILE_COLUMNS


def _merge_rows(
    table: pa.Table, indices: IntArray, rows: Mapping[int, Row], width: int
) -> tuple[list[RawColumn], IntArray]:
    """Insert `rows`, padded or cut to `width`, among the records of `table`, in index order."""
    indices = np.append(indices, np.fromiter(rows, np.int64))
    order = indices.argsort(kind="stable")
    ragged_columns = list(zip_longest(*rows.values(), fillvalue=""))
    columns = []
    for index in range(width):
        cells = ragged_columns[index] if index < len(ragged_columns) else [""] * len(rows)
        chunks = (
            table[index].chunks
            if index < table.num_columns
            else [pa.nulls(len(table), pa.string())]
        )
        chunks.append(pa.array([cell or None for cell in cells], pa.string()))
        columns.append(RawColumn(pa.chunked_array(chunks).take(order)))
    return columns, indices[order]
