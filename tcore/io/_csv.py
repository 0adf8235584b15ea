"""Delimited text. The first lines determine the dialect and the layout."""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO, StringIO, TextIOWrapper
from itertools import islice, takewhile
from statistics import mode

import pyarrow as pa
lazy import charset_normalizer

from tcore.data import ColumnType, ReadMetadata, Table, quote_text
from tcore.io._byte_summary import MIN_SCANNED_BYTES, summarize_bytes
from tcore.io._conversion import convert_grid
from tcore.io._csv_dialect import Dialect, detect_backslash_escapes, detect_separator
from tcore.io._csv_fields import MAX_LINE_LENGTH, split_fields
from tcore.io._formats import SAVE_AS_HINT
from tcore.io._grid import CellKind, Grid, Row, classify_cell, crop_head, make_unique_names
from tcore.io._header import HEAD_ROW_COUNT, detect_layout
from tcore.io._options import MAX_HEADER_ROW, ReadOptions, check_shape, normalize_encoding
from tcore.utils import InputError, format_count
lazy from tcore.io._csv_scanner import scan_fields

_DEFAULT_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MAX_HEAD_CHARACTERS = 500_000
_MIN_HEAD_LINES = 20
_MAX_ESCAPE_SAMPLES = 50


def read_csv(content: bytes | memoryview, options: ReadOptions) -> Table:
    grid = _split_csv(content, options, text_names=())
    table = convert_grid(grid, options)
    # The scanner discards a number's spelling, but as labels, 1.1 and 1.10 are different classes.
    names = make_unique_names(grid.names, len(grid.columns))[0]
    label_names = {
        name
        for name, column in zip(names, grid.columns, strict=True)
        if column.numbers is not None
        and column.has_text
        and table.types.get(name, ColumnType.NUMBER) is not ColumnType.NUMBER
    }
    if not label_names:
        return table
    return convert_grid(_split_csv(content, options, label_names), options)


def _split_csv(
    content: bytes | memoryview, options: ReadOptions, text_names: Collection[str]
) -> Grid:
    """Split the file into cells. The columns in `text_names` are not parsed as numbers."""
    text, summary, metadata = content, summarize_bytes(content), ReadMetadata("text", "utf-8")
    if options.encoding is not None or not summary.is_ascii:
        text, metadata = _decode_text(content, options.encoding)
        summary = summarize_bytes(text)
    lines = _read_first_lines(text, options.header or 0)
    comment_count = _count_comments(lines)
    dialect = Dialect(options.separator or detect_separator(lines[comment_count:]))
    with _translate_csv_errors():
        if summary.has_backslash:
            dialect = _detect_escapes(text, lines[comment_count:], dialect)
        head, line_ends = _split_head(lines, comment_count, dialect)
    layout = detect_layout(head, summary.line_count - len(lines) + len(head), options)
    sample = [row for row in head[layout.skipped_count :] if any(row)]
    names, width, name_notes = _align_names(layout.names, sample)
    skipped_line_count = line_ends[layout.skipped_count]
    line_count = summary.line_count - skipped_line_count
    check_shape(line_count, width)

    body = memoryview(text)[len("".join(lines[:skipped_line_count]).encode()) :]
    delimiter = dialect.delimiter
    has_padded_quotes = any(f'{delimiter} "' in line for line in lines)
    if dialect.separator == " " or dialect.has_backslash_escapes or has_padded_quotes:
        with _translate_csv_errors():
            body, delimiter = _rewrite_as_tsv(body, dialect), "\t"
    fields = None
    if len(body) >= MIN_SCANNED_BYTES:
        unique_names = make_unique_names(names, width)[0]
        keeps_text = [
            name in text_names or options.types.get(name, "number") != "number"
            for name in unique_names
        ]
        fields = scan_fields(body, delimiter, sample, keeps_text, options.number_style)
    with _translate_csv_errors():
        fields = fields or split_fields(body, delimiter, width, sample, layout.skipped_count + 1)

    notes = layout.notes + name_notes + fields.notes
    if break_count := line_count - fields.record_count:
        notes += (
            f"Read {format_count(break_count, 'line break')} within quotes as part of a cell.",
        )
    metadata = replace(
        metadata,
        header=layout.header,
        separator=dialect.separator,
        number_style=fields.number_style,
        head=crop_head(head),
    )
    first_number = layout.skipped_count + 1
    short_rows = [first_number + index for index in fields.short_indices]
    return Grid(names, fields.columns, first_number + fields.indices, metadata, notes, short_rows)


def _decode_text(
    content: bytes | memoryview, encoding: str | None
) -> tuple[bytes | memoryview, ReadMetadata]:
    """Transcode to UTF-8. A file that is not Unicode is ambiguous unless `encoding` is given."""
    if encoding is not None:
        try:
            text = str(content, encoding).removeprefix("\ufeff").encode()
        except UnicodeError as error:
            raise InputError(
                f"The file is not valid in encoding={encoding!r} ({error}): choose another one."
            ) from None
        return text, ReadMetadata("text", encoding)
    if _is_utf8(content):
        start = len(BOM_UTF8) * (content[:3] == BOM_UTF8)
        return memoryview(content)[start:], ReadMetadata("text", "utf-8")
    content = bytes(content)
    # The default scoring treats signs such as € and ° as noise, so that a wrong encoding can win.
    # These settings only test which encoding decodes every byte.
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=_DEFAULT_ENCODINGS,
        steps=1,
        chunk_size=1,
        threshold=10.0,
        preemptive_behaviour=False,
    ).best()
    # Any other file is garbled rather than refused, so that the dashboard can offer an encoding.
    text = match.output() if match else content.decode("cp1252", errors="replace").encode()
    encoding = normalize_encoding(match.encoding) if match else "cp1252"
    ambiguities = {}
    if encoding == "cp1252" and (special := re.search(rb"[\x80-\xff]", text)):
        context = text[max(0, special.start() - 15) : special.start() + 60].decode(errors="ignore")
        example = next(cell for cell in re.split(r'[\t;|,"\r\n]', context) if not cell.isascii())
        ambiguities["encoding"] = (
            f"The file is not Unicode and was read as Windows-1252, which gives "
            f"{quote_text(example)}; set the encoding if that is garbled."
        )
    return text, ReadMetadata("text", encoding, ambiguities=ambiguities)


def _is_utf8(content: bytes | memoryview) -> bool:
    """Validate without a copy. Transcoding would take longer than parsing."""
    offsets = pa.array([0, len(content)], pa.int32()).buffers()[1]
    try:
        pa.StringArray.from_buffers(1, offsets, pa.py_buffer(content)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _read_first_lines(text: bytes | memoryview, header: int) -> list[str]:
    """Read enough lines to infer the layout, beyond `header` and any leading comments."""
    stream = TextIOWrapper(pa.BufferReader(text), encoding="utf-8", newline="")
    lines: list[str] = []
    size = comment_count = 0
    while line := stream.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(
                f"Line {len(lines) + 1} is over {MAX_LINE_LENGTH:,} characters long: "
                "save fewer columns, with each row on its own line."
            )
        comment_count += line.startswith("#") and len(lines) < MAX_HEADER_ROW
        lines.append(line)
        size += len(line)
        limit = HEAD_ROW_COUNT if size < _MAX_HEAD_CHARACTERS else _MIN_HEAD_LINES
        if len(lines) >= max(header, comment_count) + limit:
            break
    prefix = "".join(lines)[:4096]
    if 20 * len(re.findall(r"[\0-\x08\x0e-\x19]", prefix)) > len(prefix):
        raise InputError(
            f"The file has binary data: {SAVE_AS_HINT}, or set its encoding if it is UTF-16 text."
        )
    return lines or [""]


def _count_comments(lines: Sequence[str]) -> int:
    """Count the leading lines that start with #, unless every line does."""
    count = len(list(takewhile(lambda line: line.startswith("#") or not line.strip(), lines)))
    return count if count < len(lines) else 0


def _detect_escapes(text: bytes | memoryview, lines: Sequence[str], dialect: Dialect) -> Dialect:
    escaped_lines = (line.decode() for line in BytesIO(text) if b'\\"' in line)
    width = mode(
        [
            len(row)
            for line in lines
            if '\\"' not in line
            for row in dialect.split_lines([line])
            if row
        ]
        or [1]
    )
    sample = list(islice(escaped_lines, _MAX_ESCAPE_SAMPLES))
    return Dialect(dialect.separator, detect_backslash_escapes(sample, dialect.separator, width))


def _split_head(
    lines: Sequence[str], comment_count: int, dialect: Dialect
) -> tuple[list[Row], list[int]]:
    """Split `lines` into rows. The second result has the line count of the first i rows, from 0."""
    line_ends = list(range(comment_count + 1))
    consumed_count = comment_count

    def iterate_lines() -> Iterator[str]:
        nonlocal consumed_count
        for line in lines[comment_count:]:
            consumed_count += 1
            yield line

    rows: list[Row] = []
    for row in dialect.split_lines(iterate_lines()):
        rows.append(row)
        line_ends.append(consumed_count)
    return _split_comments(
        lines[:comment_count], rows[0] if rows else [], dialect
    ) + rows, line_ends


def _split_comments(lines: Sequence[str], first_row: Row, dialect: Dialect) -> list[Row]:
    """Keep each comment as one cell, except for a commented header directly above the data."""
    rows: list[Row] = [[line.strip()] for line in lines]
    if not any(classify_cell(cell.strip()) > CellKind.TEXT for cell in first_row):
        return rows
    for index in reversed(range(len(lines))):
        # In "#,name" and "# of items", the sign is part of a column name.
        line = re.sub(r"^#+(?! of |[\t;|,])\s*", "", lines[index])
        row = next(dialect.split_lines([line]), [])
        if len(row) == len(first_row):
            rows[index] = row
        elif any(row):
            break
    return rows


def _align_names(names: Row, rows: Sequence[Row]) -> tuple[Row, int, tuple[str, ...]]:
    """Return the names, the number of fields per row, and a note if the two disagree."""
    width = mode([len(row) for row in rows] or [1])
    if not names:
        return names, max([width, *map(len, rows[:1])]), ()
    if width <= len(names) or not any(cell.strip() for row in rows for cell in row[len(names) :]):
        return names, max(width, len(names)), ()
    mismatch = (
        f"The header has {format_count(len(names), 'name')} but most rows have {width} fields"
    )
    has_row_names = len({row[0] for row in rows}) == len(rows) and sum(
        len(row) == width for row in rows
    ) >= 0.9 * len(rows)
    if width == len(names) + 1 and has_row_names:
        return ["", *names], width, (f"{mismatch}, so the first was read as row names, as in R.",)
    return names, width, (f"{mismatch}: check the separator and the header row.",)


def _rewrite_as_tsv(body: memoryview, dialect: Dialect) -> memoryview:
    """Convert a dialect that Arrow cannot parse to one that it can."""
    output = StringIO()
    lines = StringIO(str(body, "utf-8"), newline="")
    csv.writer(output, delimiter="\t").writerows(dialect.split_lines(lines))
    return memoryview(output.getvalue().encode())


@contextmanager
def _translate_csv_errors() -> Iterator[None]:
    try:
        yield
    except csv.Error:
        raise InputError(
            f"A cell is over {csv.field_size_limit():,} characters long: "
            "check the separator, and look for a quotation mark that is never closed."
        ) from None
