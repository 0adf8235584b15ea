"""Conversion between user data and the numbers of a fitted column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tcore.core import Variable, as_variable, convert_days_to_dates
from tcore.utils import DataLike, FloatArray, InputError, join_names


@dataclass(frozen=True, eq=False)
class Column:
    """A column's name and type. `levels` are its classes, which are ordered if `is_ordinal`."""

    name: str
    levels: pd.Index | None
    is_ordinal: bool
    is_date: bool

    @classmethod
    def from_variable(cls, variable: Variable) -> tuple[Self, ...]:
        ordinal = variable.ordinal_levels
        return tuple(
            cls(name, ordinal.get(name, levels), name in ordinal, name in variable.dates)
            for name, levels in zip(variable.columns, variable.levels, strict=True)
        )

    @property
    def is_nominal(self) -> bool:
        """Whether the column holds unordered classes."""
        return self.levels is not None and not self.is_ordinal

    def decode(self, values: FloatArray) -> np.ndarray:
        """Convert numbers to the column's type: dates, or the labels of the nearest codes."""
        if self.levels is None:
            return convert_days_to_dates(values) if self.is_date else values
        is_known = np.isfinite(values)
        labels = np.full(len(values), np.nan, dtype=object)
        labels[is_known] = self.levels[np.rint(values[is_known]).astype(np.intp)].to_numpy(object)
        return labels

    def to_series(self, values: FloatArray) -> pd.Series:
        """Decode `values` to a named Series, which is categorical if the column has classes."""
        if self.levels is None:
            return pd.Series(self.decode(values), name=self.name)
        classes = pd.Categorical.from_codes(values.astype(np.intp), self.levels, self.is_ordinal)
        return pd.Series(classes, name=self.name)

    def find_typical_value(self, values: FloatArray) -> pd.Series:
        """Return the commonest class of `values`, or their lower median, as a Series."""
        if self.is_nominal:
            return self.to_series(np.bincount(values.astype(np.intp)).argmax(keepdims=True) * 1.0)
        return self.to_series(np.quantile(values, [0.5], method="lower"))

    def encode(self, values: FloatArray, source: Column) -> FloatArray:
        """Convert the finite `values` of the column `source` to this column's numbers."""
        if self.levels is None:
            if source.levels is not None and len(values):
                raise InputError(f"{self.name} was fitted as numbers, but is now given as labels.")
            return values
        if source.levels is not None:
            codes = self.levels.get_indexer(source.levels)[values.astype(np.intp)]
        else:
            codes = self.levels.get_indexer(values.astype(object))
            # Digits stored as text are parsed as numbers when too few rows repeat them.
            text_codes = self.levels.get_indexer([f"{value:.15g}" for value in values[codes < 0]])
            codes[codes < 0] = text_codes
        if self.is_ordinal and (codes < 0).any():
            label = source.decode(values[codes < 0][:1])[0]
            raise InputError(f"{self.name} has ordered classes, and {label!r} is not one of them.")
        return np.asarray(codes, dtype=np.float64)


def encode_columns(data: DataLike, default_name: str, columns: Sequence[Column]) -> FloatArray:
    """Return `data` as the numbers of `columns`, with shape (n, columns). Missing values are NaN.

    Columns are matched by name if `data` has all the names, and by position if it has none. An
    unseen class gets code -1.
    """
    variable = as_variable(data, default_name)
    names, input_names = tuple(column.name for column in columns), variable.columns
    indices: Sequence[int] = range(len(names))
    if names != input_names:
        if all(input_names.count(name) == 1 for name in names):
            indices = [input_names.index(name) for name in names]
        elif len(input_names) != len(names) or set(input_names) & set(names):
            raise InputError(
                f"The fit needs {join_names(names)} ({len(names)} in all), "
                f"but the columns given are {join_names(input_names)} ({len(input_names):,})."
            )
    sources, table = Column.from_variable(variable), variable.values.T[indices]
    for values, column, index in zip(table, columns, indices, strict=True):
        is_known = np.isfinite(values)
        values[is_known] = column.encode(values[is_known], sources[index])
        values[~is_known] = np.nan
    return table.T
