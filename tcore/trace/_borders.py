"""The part of T's variance that comes from the borders of the slices being sample quantiles.

Influence values treat the borders as fixed. For a nearly noiseless relationship, their movement
is most of the variance, and is often of second order, so it is simulated instead of linearized.
"""

from functools import cache

import numpy as np

from tcore.core import argsort_rows, find_run_starts
from tcore.trace._backend import AngleBackend
from tcore.trace._embedding import select_evenly_spaced
from tcore.trace._moments import ScalarOrArray
from tcore.utils import FloatArray, IntArray, jit_compile

_MAX_ROWS = 256
# With fewer rows per slice, the influence values' small-slice correction covers the borders.
_MIN_ROWS_PER_SLICE = 4
_MIN_SUBSAMPLE_Z = 2
_REPLICATE_COUNT = 48


def has_border_variance(z: ScalarOrArray, n: ScalarOrArray, count: ScalarOrArray) -> ScalarOrArray:
    """Whether the subsample shows dependence. If not, moving its borders only resamples noise."""
    row_count = np.minimum(n, _MAX_ROWS)
    return (z * row_count / n > _MIN_SUBSAMPLE_Z) & (count * _MIN_ROWS_PER_SLICE <= row_count)


def estimate_border_variance(
    backend: AngleBackend, predictor: FloatArray, labels: IntArray, overall: float
) -> float:
    """Return the variance of T over random borders. Arrays are in the backend's order."""
    n = len(backend)
    order = argsort_rows(predictor[:, None], np.arange(n, dtype=np.float64)[:, None])
    slice_count = int(labels.max()) + 1
    if np.count_nonzero(find_run_starts(predictor[order])) == slice_count:
        return 0.0
    indices = order[select_evenly_spaced(n, _MAX_ROWS)]
    row_count = len(indices)
    # A border moves forward to the next untied value, as it does in `compute_slices`.
    cuts = np.append(np.flatnonzero(find_run_starts(predictor[indices])), row_count)
    borders = cuts[np.searchsorted(cuts, _draw_borders(row_count, slice_count))]
    within = np.empty(len(borders))
    _fill_within(backend.compute_angles(indices), borders, within)
    return float((within / overall).var()) * row_count / n


@jit_compile
def _fill_within(angles: FloatArray, borders: IntArray, out: FloatArray) -> None:
    """Write T₂ for each row of `borders`. `angles[a, b]` becomes the sum over a ≤ i < j ≤ b."""
    n = len(angles)
    for a in range(n - 2, -1, -1):
        row, next_row, total = angles[a], angles[a + 1], 0.0
        for b in range(a + 1, n):
            total += row[b]
            row[b] = total + next_row[b]
    for k in range(len(borders)):
        total, row_count = 0.0, 0
        for h in range(borders.shape[1] - 1):
            start, stop = borders[k, h], borders[k, h + 1]
            if stop - start > 1:
                total += 2 * angles[start, stop - 1] / (stop - start - 1)
                row_count += stop - start
        out[k] = total / row_count


@cache
def _draw_borders(row_count: int, slice_count: int) -> IntArray:
    """The population ranks of sample quantiles have Dirichlet spacings."""
    concentration = np.full(slice_count, row_count / slice_count)
    spacings = np.random.default_rng(0).dirichlet(concentration, _REPLICATE_COUNT)
    borders = np.rint(row_count * np.cumsum(spacings, axis=1)).astype(np.intp)
    return np.pad(borders, ((0, 0), (1, 0)))
