"""The entry point for every file format."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from io import BufferedReader
from os import SEEK_END, PathLike
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from tcore.data import Table, select_matrix_columns
from tcore.io._conversion import convert_grid, convert_typed_table
from tcore.io._formats import detect_format
from tcore.io._options import MAX_FILE_BYTES, ReadOptions, check_file_size
from tcore.utils import InputError

# Each format's library is imported only for a file in that format.
lazy from tcore.io._binary import read_arrays, read_parquet
lazy from tcore.io._csv import read_csv
lazy from tcore.io._excel import read_workbook
lazy from tcore.io._json import read_json
lazy from tcore.io._statistical import read_statistical


def read_table(
    source: str | PathLike[str] | BinaryIO,
    *,
    name: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    number_style: str | None = None,
    date_order: str | None = None,
    missing: Sequence[str] = (),
    types: Mapping[str, str] | None = None,
    exclude_rows: Iterable[int] = (),
    keep_rows: bool = False,
    keep_sentinels: bool = False,
    matrix_shape: tuple[int, int] | None = None,
    matrix_columns: Sequence[str] | None = None,
) -> Table:
    """Read delimited text, a workbook, Parquet, Stata, SPSS, SAS, JSON or NumPy arrays.

    The format comes from the content, and each setting that is None is detected. A parameter that
    does not apply to the format is ignored.

    Parameters
    ----------
    source : path or binary file
        The file to read.
    name : str, optional
        The file's name in error messages.
    sheet : str, optional
        The name of a workbook's sheet.
    header : int, optional
        The row of column names, counting from 1, or 0 for none.
    separator : {"comma", "semicolon", "tab", "bar", "space"}, optional
        The field separator, by name or as the character. A run of spaces counts as one.
    encoding : str, optional
        The text encoding, such as "cp1250" or "shift_jis".
    number_style : {"point", "comma"}, optional
        The decimal mark, as in 1,234.5 or 1.234,5.
    date_order : {"day-first", "month-first", "year-first"}, optional
        The field order of a date such as 03/04/2020.
    missing : sequence of str
        Additional missing-value markers, such as "-1", or "NA" among labels.
    types : mapping, optional
        "number", "date", "category" or "text", by column name.
    exclude_rows : iterable of int
        Rows to leave out, numbered as in the file and the notes, from 1.
    keep_rows : bool
        Keep the rows below the header that look like units, totals or remarks.
    keep_sentinels : bool
        Keep numbers such as -999 that look like codes for a missing value.
    matrix_shape : (int, int), optional
        (p, q), to take p·q columns as one matrix per row.
    matrix_columns : sequence of str, optional
        Those columns in row-major order, if their numbered names do not identify them.

    Returns
    -------
    Table
        `frame` has the data, `detected` the settings used, and `notes` everything that was left
        out, converted or ambiguous.

    Raises
    ------
    InputError
        If the file holds no table or exceeds a size limit, or an argument is invalid.

    Examples
    --------
    >>> from io import BytesIO
    >>> table = read_table(BytesIO(b"Sales\\n\\nshop;price\\nA;1,5\\nB;2,25\\nTotal;3,75\\n"))
    >>> table.frame["price"].tolist()
    [1.5, 2.25]
    >>> print(*table.notes, sep="\\n")
    Left out row 1, above the table: “Sales”.
    Left out row 6, a totals row: “Total”.
    """
    options = ReadOptions(
        sheet=sheet,
        header=header,
        separator=separator,
        encoding=encoding,
        number_style=number_style,
        date_order=date_order,
        missing=missing,
        types=types or {},
        exclude_rows=exclude_rows,  # type: ignore[arg-type]
        keep_rows=keep_rows,
        keep_sentinels=keep_sentinels,
    )
    if matrix_columns is not None and matrix_shape is None:
        raise InputError("matrix_columns needs a matrix_shape, such as (28, 28).")
    try:
        table = _parse_content(_read_bytes(source), options)
    except InputError as error:
        if name is None:
            raise
        raise InputError(f"{name}: {error}") from error

    if matrix_shape is None:
        if table.matrix is None:
            return table
        matrix_shape, matrix_columns = table.matrix.shape, table.matrix.columns
    matrix = select_matrix_columns(table, matrix_shape, matrix_columns)
    if table.matrix is not None and matrix.columns == table.matrix.columns:
        matrix = replace(matrix, name=table.matrix.name)
    return replace(table, matrix=matrix)


def _parse_content(content: bytes | memoryview, options: ReadOptions) -> Table:
    if (file_format := detect_format(content)) == "text":
        return read_csv(content, options)
    content = bytes(content)
    match file_format:
        case "xlsx" | "xls" | "ods":
            return convert_grid(read_workbook(content, file_format, options), options)
        case "json":  # JSON has no totals rows or footer.
            return convert_grid(read_json(content), replace(options, keep_rows=True))
        case "parquet":
            return convert_typed_table(read_parquet(content), options)
        case "npy" | "npz":
            return convert_typed_table(read_arrays(content, file_format), options)
        case _:
            return convert_typed_table(read_statistical(content, file_format, options), options)


def _read_bytes(source: str | PathLike[str] | BinaryIO) -> bytes | memoryview:
    if isinstance(source, str | PathLike):
        try:
            with Path(source).open("rb") as file:
                return _read_bytes(file)
        except OSError as error:
            raise InputError(f"Cannot open {source} ({error.strerror}): check the path.") from None
    if not hasattr(source, "seekable"):
        raise InputError(f"source must be a path or a binary file, not {type(source).__name__}.")
    if source.seekable():
        check_file_size(size := source.seek(0, SEEK_END))
        source.seek(0)
        if isinstance(source, BufferedReader):
            # Arrow allocates huge pages. Faulting in those of `bytes` takes five times as long.
            buffer = memoryview(pa.allocate_buffer(size)).cast("B")
            return buffer[: source.readinto(buffer)].toreadonly()
        content = source.read()
    else:
        content = source.read(MAX_FILE_BYTES + 1)
        check_file_size(len(content))
    if not isinstance(content, bytes):
        raise InputError('source is open in text mode: open it with mode "rb", or pass its path.')
    return content
