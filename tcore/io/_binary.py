"""Parquet and NumPy files, which store column types."""

import math
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from io import BytesIO
from tokenize import TokenError
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib import format as npy
from numpy.typing import NDArray
lazy from pyarrow import parquet

from tcore.data import ReadMetadata, Table
from tcore.io._formats import translate_errors
from tcore.io._grid import make_unique_names
from tcore.io._options import check_shape, check_unpacked_size
from tcore.utils import InputError, join_names

type Opener = Callable[[], IO[bytes]]

_UNNAMED_INDEX = "__index_level_"
_SUPPORTED_TYPE_TESTS = (
    pa.types.is_primitive,
    pa.types.is_decimal,
    pa.types.is_dictionary,
    pa.types.is_string,
    pa.types.is_large_string,
    pa.types.is_string_view,
)


def read_parquet(content: bytes) -> Table:
    with translate_errors("Parquet file", pa.ArrowException):
        metadata = parquet.read_metadata(pa.BufferReader(content))
        check_shape(metadata.num_rows, metadata.num_columns)
        row_groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_unpacked_size(sum(group.total_byte_size for group in row_groups))
        schema = metadata.schema.to_arrow_schema()
        index_names = _get_index_names(schema)
        unsupported = [field.name for field in schema if not _is_supported(field)]
        excluded = {*unsupported, *index_names}
        selected = [name for name in dict.fromkeys(schema.names) if name not in excluded]
        # Text is read as a dictionary, so that its decoded size is known before it is allocated.
        plain = [field.name for field in schema if not pa.types.is_dictionary(field.type)]
        file = parquet.ParquetFile(
            pa.BufferReader(content), metadata=metadata, read_dictionary=set(plain) - excluded
        )
        stored = file.read(selected)
        check_unpacked_size(sum(map(_compute_decoded_size, stored.columns)))
        names = [re.sub(f"^{_UNNAMED_INDEX}.*", "index", name) for name in stored.column_names]
        names, notes = make_unique_names(names, len(names))
        fields = {field.name: field for field in schema}
        columns = [
            _convert_column(column, fields[name])
            for name, column in zip(stored.column_names, stored.columns, strict=True)
        ]
        frame = pa.table(columns, names=names).to_pandas(date_as_object=False)
    if index_names:
        notes += (f"Left out {join_names(index_names)}: the stored index of a DataFrame.",)
    if unsupported:
        notes += (f"Left out {join_names(unsupported)}: cells must be numbers, dates or labels.",)
    return replace(Table.from_frame(frame), notes=notes, detected=ReadMetadata("parquet"))


def read_arrays(content: bytes, file_format: str) -> Table:
    """Read the arrays that have as many rows as the largest. Pickled objects are refused."""
    with translate_errors("NumPy file", TokenError):
        openers = (
            _list_arrays(content) if file_format == "npz" else {"x": partial(BytesIO, content)}
        )
        shapes = {name: _read_shape(name, opener) for name, opener in openers.items()}
        largest = max(shapes.values(), key=math.prod)
        selected = [name for name, shape in shapes.items() if shape[:1] == largest[:1]]
        deepest = max((shapes[name] for name in selected), key=len)
        if not 1 <= len(deepest) <= 3 or 0 in largest:
            raise InputError(
                f"The file has an array of shape {deepest}: "
                "save vectors (n), tables (n, d) or a stack of matrices (n, p, q)."
            )
        check_shape(largest[0], sum(math.prod(shapes[name][1:]) for name in selected))
        arrays: dict[str, NDArray[Any]] = {}
        for name in selected:
            array = npy.read_array(openers[name](), allow_pickle=False)
            fields = array.dtype.names
            parts = {field: array[field] for field in fields} if fields else {name: array}
            arrays |= {key: _to_native(values) for key, values in parts.items()}
    others = [name for name in shapes if name not in selected]
    notes = (f"Left out {join_names(others)}: not {largest[0]:,} rows long.",) if others else ()
    return replace(Table.from_arrays(arrays), notes=notes, detected=ReadMetadata(file_format))


def _get_index_names(schema: pa.Schema) -> list[str]:
    """Return the columns that store an unnamed pandas index of row labels.

    An index that has a name or holds dates is a variable, such as the time of each row.
    """
    return [
        field.name
        for field in schema
        if field.name.startswith(_UNNAMED_INDEX)
        and not (pa.types.is_temporal(field.type) or _get_period_frequency(field))
    ]


def _is_supported(field: pa.Field) -> bool:
    return any(test(field.type) for test in _SUPPORTED_TYPE_TESTS) or bool(
        _get_period_frequency(field)
    )


def _get_period_frequency(field: pa.Field) -> str | None:
    return getattr(field.type, "freq", None)


def _compute_decoded_size(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    if not pa.types.is_string(column.type.value_type):
        return 8 * len(column)
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
    return sum(pc.sum(chunk).as_py() or 0 for chunk in lengths)


def _convert_column(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    """Cast to a type that pandas holds without one Python object per cell."""
    if pa.types.is_decimal(column.type):
        return column.cast(pa.float64())
    if pa.types.is_time(column.type) or pa.types.is_string_view(column.type):
        return column.cast(pa.string())
    if pa.types.is_dictionary(column.type) and not pa.types.is_dictionary(field.type):
        return column.cast(pa.string())
    return column


def _list_arrays(content: bytes) -> dict[str, Opener]:
    archive = zipfile.ZipFile(BytesIO(content))
    names = [name for name in archive.namelist() if name.lower().endswith(".npy")]
    return {name[: -len(".npy")]: partial(archive.open, name) for name in names}


def _read_shape(name: str, opener: Opener) -> tuple[int, ...]:
    """Read and validate an array's header, without allocating the array."""
    with opener() as stream:
        is_version_1 = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"The array {name} holds Python objects, which need pickle and are not safe to load: "
            "save it with a numeric or string dtype."
        )
    if dtype.kind == "c":
        raise InputError(f"The array {name} is complex: save its two parts as two arrays.")
    check_unpacked_size(math.prod(shape) * dtype.itemsize)
    return shape


def _to_native(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "S":
        return np.strings.decode(array, "utf-8")
    return array.astype(array.dtype.newbyteorder("="), copy=False)
