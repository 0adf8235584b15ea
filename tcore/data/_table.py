"""A DataFrame with its column types, its matrix columns and the metadata of its file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
import pandas as pd

from tcore.utils import DataLike, FloatArray, InputError, IntArray, check_integer

# Above this many distinct labels, a column is a category only if its labels recur on average.
_SMALL_LABEL_COUNT = 10
_MIN_ROWS_PER_LABEL = 2
_INDEX_CHARACTERS = "0123456789_.,-[]() "


class ColumnType(StrEnum):
    """The type of a column. Analyses use every type except text."""

    NUMBER = "number"
    DATE = "date"
    CATEGORY = "category"
    TEXT = "text"


@dataclass(frozen=True)
class MatrixColumns:
    """Numeric columns that hold one matrix per table row, in row-major order."""

    name: str
    columns: tuple[str, ...]
    shape: tuple[int, int]

    def __repr__(self) -> str:
        return f"MatrixColumns({self.name!r}, {self.shape[0]} × {self.shape[1]})"

    def stack(self, frame: pd.DataFrame) -> FloatArray:
        """Return the matrices in `frame` as an array of shape (n, p, q)."""
        cells = frame[list(self.columns)].to_numpy(dtype=np.float64, na_value=np.nan)
        return np.ascontiguousarray(cells).reshape(len(frame), *self.shape)


@dataclass(frozen=True, eq=False)
class ReadMetadata:
    """The settings that a file was read with. A setting that does not apply to it is None.

    Attributes
    ----------
    ambiguities : mapping
        For each `read_table` parameter that the content does not determine, the note that says so.
    column_labels : mapping
        The variable descriptions in a Stata, SPSS or SAS file.
    head : tuple of tuples of str
        The first cells of the file, unparsed.
    row_numbers : ndarray
        The file row, counting from 1, of each table row. `exclude_rows` takes these numbers.
    """

    format: str
    encoding: str | None = None
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    number_style: str | None = None
    date_order: str | None = None
    ambiguities: Mapping[str, str] = field(default_factory=dict)
    has_sentinels: bool = False
    column_labels: Mapping[str, str] = field(default_factory=dict, repr=False)
    head: tuple[tuple[str, ...], ...] = field(default=(), repr=False)
    row_numbers: IntArray = field(default_factory=lambda: np.arange(0), repr=False)


@dataclass(frozen=True, eq=False)
class Table:
    """A DataFrame whose dtypes give its column types.

    Parameters
    ----------
    frame : DataFrame
        Categories have the category dtype, and dates are datetime64.
    notes : tuple of str
        What the reader excluded, converted or found ambiguous.
    matrix : MatrixColumns, optional
        The columns that form one matrix per row.
    detected : ReadMetadata, optional
        The settings that the file was read with.

    Examples
    --------
    >>> Table.from_frame(pd.DataFrame({"dose": [1, 2, 3], "arm": [*"aab"]})).types
    {'dose': <ColumnType.NUMBER: 'number'>, 'arm': <ColumnType.CATEGORY: 'category'>}
    """

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    matrix: MatrixColumns | None = None
    detected: ReadMetadata | None = None

    def __repr__(self) -> str:
        row_count, column_count = self.frame.shape
        matrix = "" if self.matrix is None else f", matrix={self.matrix}"
        return f"Table({row_count:,} rows × {column_count:,} columns{matrix}, notes={self.notes})"

    @cached_property
    def types(self) -> dict[str, ColumnType]:
        """The type of each column."""
        return {
            name: get_declared_type(dtype) or ColumnType.TEXT
            for name, dtype in self.frame.dtypes.items()
        }

    @property
    def numeric_columns(self) -> list[str]:
        """The names of the columns of type number."""
        return [name for name, kind in self.types.items() if kind is ColumnType.NUMBER]

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, matrix: MatrixColumns | None = None) -> Self:
        """Wrap a copy of `frame`, with each column cast to the dtype of its inferred type."""
        frame = frame.rename(columns=str)
        for name, dtype in frame.dtypes.items():
            if dtype.kind not in "iufmM":
                frame[name] = _cast_to_inferred_type(frame[name])
        return cls(frame, matrix=matrix)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, DataLike]) -> Self:
        """Concatenate vectors, tables and at most one stack of matrices as columns.

        >>> Table.from_arrays({"x": np.zeros((5, 2)), "y": np.ones(5)}).frame.columns.tolist()
        ['x1', 'x2', 'y']
        """
        parts, matrix = [], None
        for name, data in arrays.items():
            array = np.asarray(data)
            columns = _build_column_names(name, array.shape[1:])
            if array.ndim == 3:
                if matrix is not None:
                    raise InputError(
                        f"Both {matrix.name} and {name} are stacks of matrices: keep only one."
                    )
                matrix = MatrixColumns(name, columns, (array.shape[1], array.shape[2]))
            parts.append(pd.DataFrame(array.reshape(len(array), -1), columns=columns, copy=False))
        frame = pd.concat(parts, axis=1)
        if frame.columns.has_duplicates:
            duplicate = frame.columns[frame.columns.duplicated()][0]
            raise InputError(f"Two arrays both give a column {duplicate}: rename one of them.")
        return cls.from_frame(frame, matrix)


def infer_column_type(column: pd.Series) -> ColumnType:
    """Infer the type of a column. Labels that seldom recur, such as names, are text.

    >>> [infer_column_type(pd.Series(cells)).value for cells in ([1, 2], [*"aba"], [*"abc"])]
    ['number', 'category', 'text']
    """
    if (declared_type := get_declared_type(column.dtype)) is not None:
        return declared_type
    match pd.api.types.infer_dtype(column, skipna=True):
        case "integer" | "floating" | "mixed-integer-float" | "decimal" | "empty":
            return ColumnType.NUMBER
        case "boolean":
            return ColumnType.CATEGORY
        case "datetime" | "datetime64" | "date":
            return ColumnType.DATE
    return infer_label_type(column.nunique(), column.count())


def infer_label_type(label_count: int, cell_count: int) -> ColumnType:
    """Classify `cell_count` cells with `label_count` distinct labels as category or text."""
    is_category = (
        label_count == 1
        or label_count * _MIN_ROWS_PER_LABEL <= cell_count
        or label_count < min(cell_count, _SMALL_LABEL_COUNT + 1)
    )
    return ColumnType.CATEGORY if is_category else ColumnType.TEXT


def get_declared_type(dtype: object) -> ColumnType | None:
    """Return the column type that `dtype` implies, or None if it depends on the values."""
    if isinstance(dtype, pd.CategoricalDtype):
        return ColumnType.CATEGORY
    if isinstance(dtype, pd.PeriodDtype):
        return ColumnType.DATE
    kind = getattr(dtype, "kind", "O")
    if kind in "iufm":
        return ColumnType.NUMBER
    return {"M": ColumnType.DATE, "b": ColumnType.CATEGORY}.get(kind)


def select_matrix_columns(
    table: Table, shape: Sequence[int], columns: Sequence[str] | None = None
) -> MatrixColumns:
    """Define a matrix of `shape` on `columns`, by default the numbered columns that fill it."""
    if not isinstance(shape, Sequence) or len(shape) != 2:
        raise InputError(f"matrix_shape must be a pair such as (28, 28), not {shape!r}.")
    p, q = (check_integer("Each element of matrix_shape", size, 1) for size in shape)
    numeric = table.numeric_columns
    if columns is None:
        groups = group_numbered_names(numeric)
        columns = next((group for group in groups if len(group) == p * q), numeric)
    if invalid := sorted(set(columns) - set(numeric)):
        raise InputError(f"{invalid[0]} is not a numeric column: remove it from matrix_columns.")
    if not len(columns) == len(set(columns)) == p * q:
        raise InputError(
            f"A {p} × {q} matrix needs {p * q:,} numeric columns, not {len(set(columns)):,}: "
            "change matrix_shape or matrix_columns."
        )
    stems = {column.rstrip(_INDEX_CHARACTERS) for column in columns}
    name = (stems.pop() if len(stems) == 1 else "") or "matrix"
    while name in table.types:
        name += " cells"
    return MatrixColumns(name, tuple(columns), (p, q))


def group_numbered_names(names: Sequence[str]) -> list[list[str]]:
    """Group names that differ only in a numeric suffix, largest group first.

    >>> group_numbered_names(["label", "px1", "px2", "px3"])
    [['px1', 'px2', 'px3'], ['label']]
    """
    groups = defaultdict(list)
    for name in names:
        groups[name.rstrip(_INDEX_CHARACTERS)].append(name)
    return sorted(groups.values(), key=len, reverse=True)


def _build_column_names(name: str, shape: tuple[int, ...]) -> tuple[str, ...]:
    if shape in ((), (1,)):
        return (name,)
    indices = product(*(range(1, size + 1) for size in shape))
    return tuple(name + "_".join(map(str, index)) for index in indices)


def _cast_to_inferred_type(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    match infer_column_type(column):
        case ColumnType.NUMBER:
            return pd.to_numeric(column).astype(np.float64)
        case ColumnType.DATE:
            return pd.to_datetime(column)
        case ColumnType.CATEGORY:
            return column.astype("category")
        case ColumnType.TEXT:
            return column
