"""A fast path for large delimited files, which splits fields and parses numbers in one pass.

Arrow takes longer to split a file than this takes to split and parse it. The scanner handles one
record per line and at most as many fields as columns; it declines any other file, which Arrow then
reads. A cell that is not a plain decimal number stays text, for the general parsers.
"""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, chain, pairwise, starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcore.io._cells import RawColumn
from tcore.io._csv_fields import Fields
from tcore.io._csv_tokenizer import (
    HAS_MARKER,
    HAS_TEXT,
    NO_DECIMAL_MARK,
    UNSUPPORTED,
    count_line_feeds,
    find_line_start,
    gather_text,
    scan_lines,
)
from tcore.io._grid import MAX_PROFILE_COLUMNS, Row
from tcore.io._numbers import MISSING_SPELLINGS, STYLE_MARKS, count_style_evidence, is_number
from tcore.utils import BoolArray, IntArray, get_cpu_count, map_parallel

_SAMPLE_ROW_COUNT = 10
# A part stays in the processor's cache while its text cells are copied.
_MIN_PART_BYTES, _PART_BYTES_PER_COLUMN = 2**20, 2**14


def scan_fields(
    body: memoryview,
    delimiter: str,
    sample: Sequence[Row],
    keeps_text: Sequence[bool],
    number_style: str | None,
) -> Fields | None:
    """Split UTF-8 text into one column per element of `keeps_text`, or return None if irregular.

    A column is parsed as numbers unless it `keeps_text` or has none in the first rows, `sample`.
    Decimals are parsed only if `number_style` is given or `sample` proves it.
    """
    width, marker, sample = len(keeps_text), _find_marker(sample), sample[:_SAMPLE_ROW_COUNT]
    if number_style is None:
        evidence = count_style_evidence(
            cell for row in sample for cell in row[:MAX_PROFILE_COLUMNS]
        )
        number_style = next(iter(evidence)) if len(evidence) == 1 else None
    decimal_mark = ord(STYLE_MARKS[number_style][0]) if number_style else NO_DECIMAL_MARK
    if decimal_mark == ord(delimiter):
        decimal_mark = NO_DECIMAL_MARK
    is_numeric = np.array(
        [
            not keeps_text[index]
            and any(is_number(row[index]) for row in sample if index < len(row))
            for index in range(width)
        ]
    )
    scan = partial(_scan_columns, body, ord(delimiter), decimal_mark, is_numeric)
    try:
        result = scan(marker)
    except _MixedMarkerError:
        result = scan("")
    if result is None:
        return None
    columns, field_counts = result
    row_count = len(field_counts)
    short_indices = np.flatnonzero((field_counts > 1) & (field_counts < width)).tolist()
    return Fields(
        columns, np.arange(row_count), row_count, short_indices, number_style=number_style
    )


class _MixedMarkerError(Exception):
    """A column has the marker and also another cell that is not a number."""


def _find_marker(sample: Sequence[Row]) -> str:
    """Return the missing-value marker of `sample` if there is exactly one, or else ""."""
    markers = MISSING_SPELLINGS.intersection(chain.from_iterable(sample)) - {""}
    return next(iter(markers)) if len(markers) == 1 else ""


def _scan_columns(
    body: memoryview, delimiter: int, decimal_mark: int, is_numeric: BoolArray, marker: str
) -> tuple[list[RawColumn], IntArray] | None:
    """Return the columns and each line's field count. Numeric columns do not store `marker`."""
    width, marker_bytes = len(is_numeric), np.frombuffer(marker.encode(), np.uint8)
    part_size = max(_MIN_PART_BYTES, _PART_BYTES_PER_COLUMN * width)
    parts = _split_at_lines(body, max(len(body) // part_size, get_cpu_count()))
    first_rows = [0, *accumulate(map(count_line_feeds, parts))]
    numbers, field_counts = np.empty((width, first_rows[-1])), np.empty(first_rows[-1], np.int32)
    part_flags = np.zeros((len(parts), width), np.uint8)

    def scan_part(index: int) -> dict[int, pa.Array] | None:
        """Fill the part's rows of the arrays, and return the text of each column that has any."""
        data, first_row = parts[index], first_rows[index]
        shape, flags = (width, first_rows[index + 1] - first_row), np.zeros(width, np.uint8)
        starts, lengths = np.empty(shape, np.int32), np.zeros(shape, np.int32)
        status = scan_lines(
            data, delimiter, decimal_mark, is_numeric, marker_bytes, first_row,
            numbers, field_counts, starts, lengths, flags,
        )  # fmt: skip
        if status == UNSUPPORTED:
            return None
        part_flags[index] = flags  # Copied once, since threads would contend for its cache line.
        return {
            column: _build_text(data, starts[column], lengths[column], has_escapes=status > 0)
            for column in np.flatnonzero(flags & HAS_TEXT).tolist()
        }

    texts = [each for each in map_parallel(scan_part, range(len(parts))) if each is not None]
    if len(texts) < len(parts):
        return None
    nulls = pa.nulls(first_rows[-1], pa.string())
    null_chunks = [nulls[: stop - start] for start, stop in pairwise(first_rows)]

    def build_column(index: int, flags: int) -> RawColumn:
        if flags & HAS_MARKER and flags != HAS_MARKER:
            raise _MixedMarkerError
        chunks = [nulls]
        if flags & HAS_TEXT:
            chunks = [each.get(index, null) for each, null in zip(texts, null_chunks, strict=True)]
        return RawColumn(
            pa.chunked_array(chunks),
            numbers[index] if is_numeric[index] else None,
            marker if flags & HAS_MARKER else "",
        )

    column_flags = np.bitwise_or.reduce(part_flags).tolist()
    return list(starmap(build_column, enumerate(column_flags))), field_counts


def _build_text(
    data: IntArray, starts: IntArray, lengths: IntArray, *, has_escapes: bool
) -> pa.Array:
    """Copy the byte ranges of `data` to a string array. A range of length 0 is null."""
    validity = np.packbits(lengths > 0, bitorder="little")
    buffers = map(pa.py_buffer, (*gather_text(data, starts, lengths), validity))
    cells = pa.StringArray.from_buffers(len(lengths), *buffers)
    return pc.replace_substring(cells, '""', '"') if has_escapes else cells


def _split_at_lines(body: memoryview, count: int) -> list[IntArray]:
    """Split `body` into about `count` parts that each end in a line feed.

    The scanning loops stop at a line feed, so they need no bounds checks.
    """
    data = np.frombuffer(body, np.uint8)
    cuts = sorted(
        {0, *(find_line_start(data, len(data) * i // count) for i in range(1, count + 1))}
    )
    parts: list[IntArray] = [data[start:stop] for start, stop in pairwise(cuts)]
    if cuts[-1] < len(data):
        parts.append(np.frombuffer(bytes(body[cuts[-1] :]) + b"\n", np.uint8))
    return parts
