"""Linear transformations of rows that remove most of their dependence, as in GLS.

A flexible regression on dependent rows fits their shared noise, and no resampling of its
residuals can undo that. After whitening it does not.
"""

from collections.abc import Sequence

import numpy as np
lazy from scipy import sparse

from tcore.core import Variable
from tcore.resampling._diagnostics import compute_autocorrelations
from tcore.resampling._partition import Partition
from tcore.utils import FloatArray, IntArray

# Below this fraction of variance within groups, each group is one observation.
_MIN_WITHIN_FRACTION = 0.02
_MIN_TIED_ROWS = 1.5


class Whitener:
    """Shrinks group means and quasi-differences in time, as far as any of `series` requires."""

    def __init__(
        self, series: Sequence[FloatArray], groups: Variable | None, time: Variable | None
    ) -> None:
        self._mean_shrinkages: list[tuple[Partition, FloatArray]] = []
        self._aggregation: Partition | None = None
        self._previous_rows: IntArray | None = None
        self._autocorrelation = 0.0
        subjects, times = (
            None if variable is None else Partition.from_values(variable.values[:, 0])
            for variable in (groups, time)
        )
        for units in (subjects, times):
            if units is not None and units.count < len(units.labels):
                within = min(_estimate_within_fraction(values, units) for values in series)
                if within < _MIN_WITHIN_FRACTION and units is subjects:
                    self._aggregation = units
                    return
                within = max(within, _MIN_WITHIN_FRACTION)
                retained = np.sqrt(within / (within + units.sizes * (1 - within)))
                self._mean_shrinkages.append((units, 1 - retained))
        if times is None or (subjects is None and times.mean_size >= _MIN_TIED_ROWS):
            return
        subjects = subjects or Partition(np.zeros(len(times.labels), np.intp))
        order = subjects.argsort(times.labels)
        self._autocorrelation = max(
            float(compute_autocorrelations(self.whiten(values)[order], 1)[0]) for values in series
        )
        self._previous_rows = np.empty_like(order)
        self._previous_rows[order] = np.roll(order, 1)
        first_rows = order[subjects.starts]
        self._previous_rows[first_rows] = first_rows

    @property
    def keeps_rows(self) -> bool:
        """Whether the output has the rows of the input, and not one row per group."""
        return self._aggregation is None

    def aggregate(self, values: FloatArray) -> FloatArray:
        """Bring `values`, of shape (..., n), to the rows of the output without whitening them."""
        return values if self._aggregation is None else _average_units(values, self._aggregation)

    def whiten(self, values: FloatArray) -> FloatArray:
        """Transform `values`, of shape (..., n), along the last axis."""
        values = values - values.mean(axis=-1, keepdims=True)
        if self._aggregation is not None:
            return self.aggregate(values)
        for units, shrinkage in self._mean_shrinkages:
            values -= (shrinkage * _average_units(values, units))[..., units.labels]
        if self._previous_rows is not None:
            values -= self._autocorrelation * values[..., self._previous_rows]
        return values


def _average_units(values: FloatArray, units: Partition) -> FloatArray:
    n = len(units.labels)
    weights = (1 / units.sizes[units.labels]).astype(values.dtype)
    matrix = sparse.csr_array((weights, units.labels, np.arange(n + 1)), (n, units.count))
    return np.asarray(values.reshape(values.size // n, n) @ matrix).reshape(
        *values.shape[:-1], units.count
    )


def _estimate_within_fraction(values: FloatArray, units: Partition) -> float:
    deviations = units.center(values)
    within = float(deviations @ deviations) / (len(values) - units.count)
    return min(within / (float(values.var(ddof=1)) or 1.0), 1.0)
