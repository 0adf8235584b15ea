"""A vector, table or stack of matrices as one array of floats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from tcore.utils import BoolArray, FloatArray, IntArray, join_names


@dataclass(frozen=True, eq=False)
class Variable:
    """One or more columns of a sample.

    Attributes
    ----------
    name : str
        The name used in messages.
    values : ndarray of shape (n, column_count)
        NaN marks a missing value. Read-only by convention: it may be the caller's array.
    columns : tuple of str
        The column names.
    levels : tuple of Index or None
        For a categorical column, the classes that its values index; None for a numeric one.
    matrix_shape : tuple of int or None
        The shape of one observation, if it is a matrix.
    dates : frozenset of str
        The numeric columns that hold days since 1970.
    ordinal_levels : mapping of str to Index
        The numeric columns that index ordered classes, with those classes.
    """

    name: str
    values: FloatArray
    columns: tuple[str, ...]
    levels: tuple[pd.Index | None, ...]
    matrix_shape: tuple[int, ...] | None = None
    dates: frozenset[str] = frozenset()
    ordinal_levels: Mapping[str, pd.Index] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def column_count(self) -> int:
        return len(self.columns)

    @property
    def is_scalar(self) -> bool:
        """Whether this is a single numeric column."""
        return self.column_count == 1 and self.levels[0] is None

    @property
    def is_categorical(self) -> bool:
        """Whether this is a single categorical column."""
        return self.column_count == 1 and self.levels[0] is not None

    @property
    def is_constant(self) -> bool:
        first = self.values[0]
        return bool((self.values[-1] == first).all() and (self.values == first).all())

    def find_complete_rows(self) -> BoolArray:
        finite = np.isfinite(self.values)
        return np.ones(len(self), dtype=bool) if finite.all() else np.asarray(finite.all(axis=1))

    def contains(self, column: Variable) -> bool:
        """Whether a column has the values of the single `column`, or one class for each of them."""
        values = column.values[:, 0]
        is_candidate = (self.values[0] == values[0]) | [each is not None for each in self.levels]
        for j in np.flatnonzero(is_candidate):
            column_values = self.values[:, j]
            if self.levels[j] is None:
                if np.array_equal(column_values, values):
                    return True
            elif np.array_equal(pd.factorize(column_values)[0], pd.factorize(values)[0]):
                return True
        return False

    def take(self, indices: IntArray | BoolArray) -> Self:
        """Return the rows at `indices`."""
        return replace(self, values=self.values[indices])

    def select(self, column_indices: Sequence[int]) -> Variable:
        """Return the columns at `column_indices`."""
        names = tuple(self.columns[j] for j in column_indices)
        return Variable(
            join_names(names),
            self.values[:, list(column_indices)],
            names,
            tuple(self.levels[j] for j in column_indices),
            dates=self.dates.intersection(names),
            ordinal_levels={
                name: self.ordinal_levels[name] for name in names if name in self.ordinal_levels
            },
        )

    def split(self) -> list[Variable]:
        """Return each column as a variable."""
        return [self.select([j]) for j in range(self.column_count)]

    @staticmethod
    def concatenate(variables: Sequence[Variable]) -> Variable:
        """Return the columns of all `variables`, which must have equal lengths."""
        if len(variables) == 1:
            return variables[0]
        names = tuple(name for variable in variables for name in variable.columns)
        return Variable(
            join_names(names),
            np.hstack([variable.values for variable in variables]),
            names,
            tuple(levels for variable in variables for levels in variable.levels),
            dates=frozenset(name for variable in variables for name in variable.dates),
            ordinal_levels={
                name: levels
                for variable in variables
                for name, levels in variable.ordinal_levels.items()
            },
        )
