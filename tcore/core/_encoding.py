"""Variables as points in Euclidean space: one-hot classes and robust scaling."""

import numpy as np

from tcore.core._variable import Variable
from tcore.utils import FloatArray, InputError

MAX_ONE_HOT_CELLS = 250_000_000
_MAD_TO_STD = 1.4826


def encode_points(variable: Variable, *, standardize: bool = False) -> FloatArray:
    """Return one row per observation: the numeric columns, then each class as a 0/1 column."""
    numeric = [j for j, levels in enumerate(variable.levels) if levels is None]
    categorical = [j for j, levels in enumerate(variable.levels) if levels is not None]
    numbers = variable.values[:, numeric] if categorical else variable.values
    if standardize and numeric:
        numbers = standardize_columns(numbers, common_scale=variable.matrix_shape is not None)
    if not categorical:
        return numbers
    return np.hstack([numbers, *(_encode_one_hot(variable, j) for j in categorical)])


def standardize_columns(numbers: FloatArray, *, common_scale: bool = False) -> FloatArray:
    """Center each column at its median, and divide by a robust estimate of its standard deviation.

    The cells of a matrix need `common_scale`, or a nearly blank pixel would outweigh the rest.
    """
    centered = numbers - np.median(numbers, axis=0)
    axis = None if common_scale else 0
    scale = _MAD_TO_STD * np.median(np.abs(centered), axis=axis, overwrite_input=True)
    if not np.all(scale):
        # Dividing by a power of two is exact, and keeps the squares in range.
        unit = np.ldexp(0.5, np.frexp(np.abs(centered).max(axis=axis))[1])
        scale = np.where(scale > 0, scale, (centered / unit).std(axis=axis) * unit)
    centered /= np.where(scale > 0, scale, 1.0)
    return np.asarray(centered)


def _encode_one_hot(variable: Variable, column_index: int) -> FloatArray:
    codes = variable.values[:, column_index].astype(np.intp)
    classes = np.flatnonzero(np.bincount(codes))
    if len(codes) * len(classes) > MAX_ONE_HOT_CELLS:
        raise InputError(
            f"{variable.columns[column_index]} has {len(classes):,} classes in {len(codes):,} "
            f"rows, which is too many to compare (the limit is {MAX_ONE_HOT_CELLS:,} classes × "
            "rows): merge its rare classes or leave it out."
        )
    return np.equal.outer(codes, classes).astype(np.float64)
