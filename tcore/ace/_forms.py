"""The familiar form, such as a logarithm or a parabola, that a transformation resembles."""

from collections.abc import Iterator

import numpy as np

from tcore.ace._basis import Basis
from tcore.ace._columns import Column
from tcore.ace._design import evaluate_basis
from tcore.utils import FloatArray

_QUANTILE_LEVELS = (np.arange(400) + 0.5) / 400
_MIN_FORM_R2 = 0.98
_MAX_EMPTY_INTERVAL_FRACTION = 0.6
_MAX_FLAT_STD = 0.01
_NEGLIGIBLE_MISFIT = 1e-3


def find_familiar_form(
    column: Column, basis: Basis, coefficients: FloatArray, values: FloatArray
) -> tuple[str, float] | None:
    """Return the simplest form of which the curve is nearly a linear function, and the R²."""
    if column.levels is not None:
        return None
    points = np.sort(values)[np.rint((len(values) - 1) * _QUANTILE_LEVELS).astype(np.intp)]
    curve = evaluate_basis(basis, points).multiply_blocks(coefficients)[0]
    if curve.std() < _MAX_FLAT_STD:
        return "a constant", np.nan
    # Few distinct values, or two distant clusters, fit every form.
    steps = np.diff(points)
    if np.count_nonzero(steps) < 3 or steps.max() > _MAX_EMPTY_INTERVAL_FRACTION * steps.sum():
        return None
    curve -= curve.mean()
    forms, complexities, features = zip(
        *_iterate_forms(column, points, float(values.min())), strict=True
    )
    centered = np.array(features)
    centered -= centered.mean(axis=1, keepdims=True)
    centered /= np.abs(centered).max(axis=1, keepdims=True) + 1e-300
    r2 = (centered @ curve) ** 2 / (np.vecdot(centered, centered) * (curve @ curve) + 1e-300)
    r2[-1] += r2[0]  # A parabola includes the straight line, to which its feature is orthogonal.
    r2 = np.minimum(r2, 1.0)
    misfits = complexities * (1 - r2 + _NEGLIGIBLE_MISFIT)
    candidates = [(misfits[i], forms[i], float(r2[i])) for i in np.flatnonzero(r2 >= _MIN_FORM_R2)]
    return min(candidates)[1:] if candidates else None


def _iterate_forms(
    column: Column, points: FloatArray, minimum: float
) -> Iterator[tuple[str, float, FloatArray]]:
    """Yield each form, the factor by which its misfit is penalized, and its feature."""
    scaled = points / np.abs(points).max()
    standardized = (scaled - scaled.mean()) / scaled.std()
    name = column.name
    yield "a straight line", 1, standardized
    if not column.is_date:
        if minimum > 0:
            yield f"log({name})", 2, np.log(points)
            yield f"1/{name}", 2, minimum / points
        elif minimum == 0:
            yield f"log(1 + {name})", 2, np.log1p(points)
        if minimum >= 0:
            yield f"sqrt({name})", 2, np.sqrt(scaled)
        yield f"{name}²", 2, scaled**2
        yield f"{name}³", 2, scaled * scaled**2
        if points.min() < 0 < points.max():
            yield f"|{name}|", 2, np.abs(scaled)
        if 0.1 < np.ptp(points) < 20:
            yield f"exp({name})", 2, np.exp(points - points.max())
    yield "a parabola", 8, standardized * (standardized - np.mean(standardized * standardized**2))
