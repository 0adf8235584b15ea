"""The transformations on a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from tcore.ace._basis import Basis, Term
from tcore.ace._columns import Column
from tcore.ace._design import build_design_matrix
from tcore.ace._fit import AdditiveFit
from tcore.ace._moments import SufficientStatistics, TrainingData
from tcore.utils import FloatArray

GRID_SIZE = 120

_SURFACE_GRID_SIZE = 25


@dataclass(frozen=True, eq=False)
class Curve:
    """One column's transformation. `inputs` are labels, dates or numbers, as the column is."""

    name: str
    inputs: np.ndarray
    outputs: FloatArray
    categorical: bool


@dataclass(frozen=True, eq=False)
class Surface:
    """An interaction's f. `outputs[i, j]` is its value at `inputs[0][i]` and `inputs[1][j]`."""

    name: str
    predictors: tuple[str, ...]
    inputs: tuple[np.ndarray, ...]
    outputs: FloatArray
    categorical: tuple[bool, ...]


@dataclass(frozen=True, eq=False)
class Transformations:
    """g of the target, f of each predictor, and f of each interaction."""

    target: Curve
    predictors: tuple[Curve, ...]
    interactions: tuple[Surface, ...] = ()


@dataclass(frozen=True, eq=False)
class Grid:
    """The points at which one term, or g, is evaluated. They are the same for every κ.

    `design` has the basis functions at the flattened points, with shape (points, coefficients).
    """

    columns: tuple[Column, ...]
    bases: tuple[Basis, ...]
    axes: tuple[FloatArray, ...]
    design: FloatArray

    @classmethod
    def from_values(
        cls, columns: Sequence[Column], bases: Sequence[Basis], values: Sequence[FloatArray]
    ) -> Self:
        size = GRID_SIZE if len(columns) == 1 else _SURFACE_GRID_SIZE
        axes = tuple(map(partial(_choose_points, size=size), columns, bases, values, strict=True))
        points = (each.ravel() for each in np.meshgrid(*axes, indexing="ij"))
        design = build_design_matrix([list(zip(bases, points, strict=True))])
        return cls(tuple(columns), tuple(bases), axes, design.to_dense())

    def decode_axes(self) -> tuple[np.ndarray, ...]:
        return tuple(map(Column.decode, self.columns, self.axes, strict=True))


@dataclass(frozen=True, eq=False)
class Grids:
    """The grids of g and of every term."""

    target: Grid
    terms: Sequence[Grid]

    @classmethod
    def from_data(
        cls,
        data: TrainingData,
        statistics: SufficientStatistics,
        target: Column,
        predictors: Sequence[Column],
    ) -> Self:
        def build_grid(term: Term) -> Grid:
            columns = [predictors[j] for j in term.column_indices]
            values = [data.predictors[:, j] for j in term.column_indices]
            return Grid.from_values(columns, term.bases, values)

        target_grid = Grid.from_values([target], [statistics.target_basis], [data.target])
        return cls(target_grid, list(map(build_grid, statistics.terms)))

    def evaluate(self, fit: AdditiveFit) -> list[FloatArray]:
        """Return g, and then each term's f, on the flattened grids."""
        if fit.target.basis is self.target.bases[0]:
            g: FloatArray = self.target.design @ fit.target.coefficients[:, 0]
        else:  # The paper's algorithms have their own basis for g.
            g = fit.target.transform(self.target.axes[0])[:, 0]
        blocks = zip(self.terms, fit.split_coefficients(), strict=True)
        return [g, *(grid.design @ block for grid, block in blocks)]

    def build_transformations(self, fit: AdditiveFit) -> Transformations:
        curves, surfaces = [], []
        names = [self.target.columns[0].name, *(term.name for term in fit.terms)]
        grids = [self.target, *self.terms]
        for name, grid, outputs in zip(names, grids, self.evaluate(fit), strict=True):
            inputs = grid.decode_axes()
            categorical = tuple(column.levels is not None for column in grid.columns)
            if len(inputs) == 1:
                curves.append(Curve(name, inputs[0], outputs, categorical[0]))
            else:
                predictors = tuple(column.name for column in grid.columns)
                table = outputs.reshape(len(inputs[0]), -1)
                surfaces.append(Surface(name, predictors, inputs, table, categorical))
        return Transformations(curves[0], tuple(curves[1:]), tuple(surfaces))


def _choose_points(column: Column, basis: Basis, values: FloatArray, size: int) -> FloatArray:
    """Return the commonest classes, or the knots and the extreme values in each of many cells.

    A curve has no point within a gap in the data, where a spline is unconstrained.
    """
    if column.levels is not None:
        counts = np.bincount(values.astype(np.intp))
        commonest = np.argsort(-counts, stable=True)[:size]
        return np.sort(commonest[counts[commonest] > 0]).astype(float)
    low, high = values.min(), values.max()
    knots = np.array([low]) if basis.period is not None else basis.knots.clip(low, high)
    if basis.is_discrete or low == high:
        return np.unique(knots)
    if size == _SURFACE_GRID_SIZE:
        start, stop = (low, high) if basis.period else (knots[0], knots[-1])
        return np.linspace(float(start), float(stop), size)
    cell_count = (size - len(knots)) // 2
    cells = ((values - low) / (high - low) * (cell_count - 1e-6)).astype(np.intp)
    minima, maxima = np.full(cell_count, high), np.full(cell_count, low)
    np.minimum.at(minima, cells, values)
    np.maximum.at(maxima, cells, values)
    return np.unique(np.concatenate([knots, minima, maxima]))
