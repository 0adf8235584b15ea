"""Conversion of user input to a `Variable`."""

import sys
from contextlib import suppress
from dataclasses import replace
from math import inf, prod

import numpy as np
import pandas as pd
lazy import narwhals

from tcore.core._variable import Variable
from tcore.utils import DataLike, FloatArray, InputError, join_names

_NUMERIC_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATE_TYPES = {"datetime", "datetime64", "date", "period"}
_MILLISECONDS_PER_DAY = 86_400_000
# Cancellation, as in (a + c) - a, leaves a relative error of up to about this size.
_ROUNDING_TOLERANCE = 1e-13
_SPOT_CHECK_ROWS = 16


def to_pandas(data: DataLike) -> DataLike:
    """Convert a polars or Arrow table or column to pandas, and return anything else unchanged."""
    if isinstance(data, np.ndarray | pd.DataFrame | pd.Series | pd.Index | Variable | list | tuple):
        return data
    wrapped = narwhals.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    return (
        wrapped.to_pandas() if isinstance(wrapped, narwhals.DataFrame | narwhals.Series) else data
    )


def as_variable(data: DataLike, name: str) -> Variable:
    """Convert `data`, and call it `name` unless it has column names.

    >>> as_variable(["b", "a", "b"], "y").values.ravel()
    array([1., 0., 1.])
    """
    if isinstance(data, Variable):
        return data
    data = to_pandas(data)
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        label = getattr(data, "name", None)
        variable = _convert_column(pd.Series(data), name if label in (None, "") else str(label))
    elif isinstance(data, pd.DataFrame):
        variable = _convert_frame(data, name)
    else:
        variable = _convert_array(_as_array(data, name), name)
    return _remove_rounding_noise(variable)


def convert_days_to_dates(days: FloatArray) -> np.ndarray:
    """Invert the conversion of dates, to the millisecond. Zoned dates are returned in UTC.

    >>> convert_days_to_dates(np.array([1.5, np.nan])).astype(str).tolist()
    ['1970-01-02T12:00:00.000', 'NaT']
    """
    return np.asarray(np.rint(days * _MILLISECONDS_PER_DAY).astype("datetime64[ms]"))


def _as_array(data: DataLike, name: str) -> np.ndarray:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), None, data.data)  # type: ignore[call-overload,no-any-return]
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        # NumPy turns a list that mixes text with numbers or NaN into text throughout.
        array = np.asarray(data, dtype=object)
    if not 1 <= array.ndim <= 3 or 0 in array.shape[1:]:
        raise InputError(
            f"{name} must be a vector, a table or a stack of matrices, not of shape {array.shape}."
        )
    return array


def _convert_array(array: np.ndarray, name: str) -> Variable:
    count = prod(array.shape[1:])
    table = array.reshape(len(array), count)
    names = (name,) if count == 1 else tuple(f"{name}{j + 1}" for j in range(count))
    shape = array.shape[1:] if array.ndim == 3 else None
    if array.dtype.kind in "biuf":
        return Variable(name, table.astype(np.float64, copy=False), names, (None,) * count, shape)
    columns = list(map(_convert_column, map(pd.Series, table.T), names, strict=True))
    return replace(Variable.concatenate(columns), name=name, matrix_shape=shape)


def _convert_frame(frame: pd.DataFrame, name: str) -> Variable:
    if frame.shape[1] == 0:
        raise InputError(f"{name} has no columns.")
    names = tuple(map(str, frame.columns))
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes):
        values = frame.to_numpy(dtype=np.float64)
        return Variable(join_names(names), values, names, (None,) * len(names))
    columns = (column for _, column in frame.items())
    return Variable.concatenate(list(map(_convert_column, columns, names, strict=True)))


def _convert_column(column: pd.Series, name: str) -> Variable:
    def build_numeric(values: FloatArray) -> Variable:
        return Variable(name, values[:, None], (name,), (None,))

    inferred_type = pd.api.types.infer_dtype(column, skipna=True)
    if inferred_type == "complex":
        raise InputError(f"{name} holds complex numbers: pass their two parts as two columns.")
    if inferred_type in _NUMERIC_TYPES:
        return build_numeric(_convert_numbers(column, name))
    if inferred_type in _DATE_TYPES:
        return replace(build_numeric(_convert_dates(column)), dates=frozenset({name}))
    if inferred_type == "time":
        column = pd.to_timedelta(column.map(lambda time: f"{time:%T.%f}", na_action="ignore"))
    if column.dtype.kind == "m" or inferred_type == "timedelta":
        return build_numeric(_convert_durations(pd.to_timedelta(column)))
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.cat.ordered:
            codes = np.where(column.isna(), np.nan, column.cat.codes)
            return replace(build_numeric(codes), ordinal_levels={name: column.cat.categories})
        return _convert_labels(column, name)
    variable = _convert_labels(column, name)
    numbers = _parse_numeric_labels(variable)
    return variable if numbers is None else build_numeric(numbers)


def _convert_numbers(column: pd.Series, name: str) -> FloatArray:
    try:
        return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
    except OverflowError:
        raise InputError(
            f"{name} holds an integer beyond the floating-point range of ±{sys.float_info.max:.1e}."
        ) from None


def _convert_dates(column: pd.Series) -> FloatArray:
    if pd.api.types.infer_dtype(column, skipna=True) == "period":
        column = pd.Series(pd.PeriodIndex(column).to_timestamp())
    instants = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy()
    # An epoch in days leaves the column's unit, and so its range, unchanged.
    return np.asarray((instants - np.datetime64(0, "D")) / np.timedelta64(1, "D"))


def _convert_durations(column: pd.Series) -> FloatArray:
    return np.asarray((column.dt.total_seconds() / 86_400).to_numpy(np.float64, na_value=np.nan))


def _convert_labels(column: pd.Series, name: str) -> Variable:
    try:
        codes, levels = pd.factorize(column)
    except TypeError:
        raise InputError(f"The values of {name} must be numbers, dates or labels.") from None
    # Levels are sorted by their text, so that neither row order nor dtype changes the codes.
    order = np.argsort([str(level) for level in levels], stable=True)
    values = np.append(np.argsort(order), np.nan)[codes]
    sorted_levels = pd.Index(np.asarray(levels, dtype=object)[order], dtype=object)
    return Variable(name, values[:, None], (name,), (sorted_levels,))


def _parse_numeric_labels(variable: Variable) -> FloatArray | None:
    """Return the values of numbers stored as text, or None for labels and integer codes.

    Integers are codes if they recur as classes do: each in five rows or more, on average.
    """
    levels, codes = variable.levels[0], variable.values[:, 0]
    with suppress(TypeError, ValueError):
        numbers = np.array([str(level).strip() or "nan" for level in levels], dtype=np.float64)  # type: ignore[union-attr]
        finite = numbers[np.isfinite(numbers)]
        if (finite != np.rint(finite)).any() or len(finite) > max(10, len(codes) / 5):
            return np.append(numbers, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.intp)]
    return None


def _remove_rounding_noise(variable: Variable) -> Variable:
    """Make each column that is constant up to rounding error exactly constant."""
    values = variable.values
    # Nearly every column is ruled out by two rows, or else by a few.
    if len(values) < 2 or all(
        map(_are_distinct, values[0].tolist(), values[-1].tolist(), strict=True)
    ):
        return variable
    rows = values[:: max(1, len(values) // _SPOT_CHECK_ROWS)]
    for j in np.flatnonzero(_is_nearly_constant(rows)):
        column = values[:, j]
        finite = np.isfinite(column)
        # Integers are exact, however close: timestamps, for example.
        if _is_nearly_constant(column) and (column[finite] % 1).any():
            values = values.copy() if values is variable.values else values
            values[finite, j] = column[finite].min()
    return variable if values is variable.values else replace(variable, values=values)


def _are_distinct(first: float, second: float) -> bool:
    return 2 * _ROUNDING_TOLERANCE * abs(first) < abs(first - second) < inf


def _is_nearly_constant(table: FloatArray) -> np.ndarray:
    """Whether the finite values of each column have a range within rounding error."""
    halves = np.where(np.isfinite(table), table / 2, np.nan)
    low, high = np.fmin.reduce(halves), np.fmax.reduce(halves)
    return np.asarray(~(high - low > _ROUNDING_TOLERANCE * np.abs(high)))
