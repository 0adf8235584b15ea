"""Many tests between single columns, with the numbers that `trace_correlation` gives.

Each column is sorted once for both directions, and tests are evaluated in batches. A column may
have missing values, and each test uses the rows where its column is present.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tcore.core import Sample
from tcore.resampling import ResamplingScheme
from tcore.trace._backend import AngleBackend, AngleBatch
from tcore.trace._borders import estimate_border_variance, has_border_variance
from tcore.trace._columns import (
    MIN_ROWS,
    SortedColumns,
    compress_target,
    gather_rows,
    slice_target_by_column,
)
from tcore.trace._dependent import DependentEstimate, DependentNull, apply_cluster_variance
from tcore.trace._embedding import check_resolution
from tcore.trace._estimator import (
    Seeds,
    SlicedSample,
    TraceEstimator,
    add_border_variance,
    coarsen_slices,
)
from tcore.trace._pvalue import compute_pvalues
from tcore.trace._scalar_backend import ScalarBatch
from tcore.trace._statistic import Estimate, compute_statistics
from tcore.utils import (
    BoolArray,
    FloatArray,
    InputError,
    IntArray,
    UndefinedError,
)

SCORE_DTYPE = np.dtype(
    [
        ("statistic", float),
        ("stderr", float),
        ("pvalue", float),
        ("permuted", bool),
        ("n", int),
        ("slices", int),
    ]
)


class _Batch(NamedTuple):
    """The tests of the columns at `indices`."""

    indices: IntArray
    angles: AngleBatch
    get_backend: Callable[[int], AngleBackend]
    labels: IntArray


def screen_columns(
    target: SortedColumns, columns: SortedColumns, scheme: ResamplingScheme | None = None
) -> np.ndarray:
    """Test T(target | column) for each column.

    Parameters
    ----------
    target : SortedColumns
        One complete column.
    columns : SortedColumns
        The predictors, with the options of the tests.
    scheme : ResamplingScheme, optional
        From `create_column_scheme`, in the target's row order. By default, rows are independent.

    Returns
    -------
    ndarray of `SCORE_DTYPE`
        One record for each column. T is undefined where "slices" is 0.

    Examples
    --------
    >>> from tcore.core import as_variable
    >>> from tcore.trace import TraceOptions
    >>> x, options = np.linspace(-1, 1, 400), TraceOptions()
    >>> square, line = (SortedColumns(as_variable(v, "x"), options) for v in (x**2, x))
    >>> screen_columns(square, line)["statistic"].round(1).tolist()
    [0.9]
    """
    options, scores = columns.options, np.zeros(len(columns), SCORE_DTYPE)
    scores["n"] = columns.row_counts
    scores[["statistic", "stderr", "pvalue"]] = np.nan
    is_dependent, seed = columns.find_dependent(scheme), Seeds.spawn(options.rng).resampling
    # A cluster-robust standard error needs the rows of each test, which a batch does not keep.
    is_clustered = scheme is not None and scheme.name != "rows"
    is_pending = columns.slice_counts >= 2
    for batch in _iterate_batches(target, columns, is_pending & (not is_clustered)):
        indices, estimate = batch.indices, compute_statistics(batch.angles, batch.labels)
        check_resolution(estimate.overall.min())
        scores["statistic"][indices] = estimate.statistic
        scores["stderr"][indices] = _compute_stderr(target, columns, batch, estimate)
        scores["n"][indices], scores["slices"][indices] = estimate.weights.n, estimate.weights.count
        scores["pvalue"][indices], scores["permuted"][indices] = compute_pvalues(
            batch.angles, batch.get_backend, batch.labels, estimate, options, seed
        )
        is_pending[indices] = False
    for index in np.flatnonzero(is_pending).tolist():
        with suppress(UndefinedError):
            estimator = TraceEstimator(_pair_column(target, columns, index), options)
            sliced = estimator.slice_rows()
            if scheme is not None and is_dependent[index]:
                dependent, sliced = _estimate_dependent(target.get_null(scheme), estimator)
                estimate, test = dependent, dependent.compute_pvalue(options, seed)
                if columns.is_numeric[index]:
                    estimate = add_border_variance(estimate, sliced)
            else:
                estimate, test = estimator.run_test()
            if scheme is not None and is_clustered:
                clusters = scheme.clusters[sliced.sample.indices[sliced.backend.order]]
                estimate = apply_cluster_variance(estimate, clusters)
            statistics = estimate.statistic, estimate.stderr, test.pvalue
            is_permuted = test.method == "permutation"
            scores[index] = *statistics, is_permuted, len(sliced.sample), sliced.count
    return scores


def compute_forward_statistics(
    target: SortedColumns, columns: SortedColumns, scheme: ResamplingScheme | None = None
) -> FloatArray:
    """Return T(target | column) for each column, without tests.

    Parameters
    ----------
    target, columns, scheme
        See `screen_columns`.

    Returns
    -------
    ndarray
        NaN where T is undefined.

    Examples
    --------
    >>> from tcore.core import as_variable
    >>> from tcore.trace import TraceOptions
    >>> x, options = np.linspace(-1, 1, 400), TraceOptions()
    >>> square, line = (SortedColumns(as_variable(v, "x"), options) for v in (x**2, x))
    >>> compute_forward_statistics(square, line).round(1).tolist()
    [0.9]
    """
    statistics, is_pending = np.full(len(columns), np.nan), columns.slice_counts >= 2
    is_dependent = columns.find_dependent(scheme)
    with suppress(InputError):
        for indices, angles, _, labels in _iterate_batches(
            target, columns, is_pending & ~is_dependent
        ):
            statistics[indices] = compute_statistics(angles, labels, with_moments=False).statistic
            is_pending[indices] = False
    for index in np.flatnonzero(is_pending).tolist():
        column_scheme = scheme if is_dependent[index] else None
        statistics[index] = _compute_one_statistic(target, columns, index, column_scheme)
    return statistics


def compute_reverse_statistics(
    target: SortedColumns, columns: SortedColumns, scheme: ResamplingScheme | None = None
) -> FloatArray:
    """Return T(column | target) for each column, without tests.

    Parameters
    ----------
    target, columns, scheme
        See `screen_columns`.

    Returns
    -------
    ndarray
        NaN where T is undefined.

    Examples
    --------
    >>> from tcore.core import as_variable
    >>> from tcore.trace import TraceOptions
    >>> x, options = np.linspace(-1, 1, 400), TraceOptions()
    >>> square, line = (SortedColumns(as_variable(v, "x"), options) for v in (x**2, x))
    >>> compute_reverse_statistics(square, line).round(1).tolist()
    [0.2]
    """
    options, counts = columns.options, columns.row_counts
    statistics = np.full(len(columns), np.nan)
    is_pending = _is_varying(columns.sorted_values, counts)
    labels, is_sliced = slice_target_by_column(target, columns)
    is_dependent = columns.find_dependent(scheme)
    indices = np.flatnonzero(is_pending & is_sliced & columns.is_scalar & ~is_dependent)
    if len(indices):
        sorted_values = columns.sorted_values[indices]
        batch = ScalarBatch.from_sorted(sorted_values, counts[indices], options.standardize)
        sorted_labels = gather_rows(*_select_rows(indices, labels, columns.order))
        statistics[indices] = compute_statistics(batch, sorted_labels, with_moments=False).statistic
        is_pending[indices] = False
    for index in np.flatnonzero(is_pending).tolist():
        column_scheme = scheme if is_dependent[index] else None
        statistics[index] = _compute_one_statistic(
            target, columns, index, column_scheme, reverse=True
        )
    return statistics


def _compute_one_statistic(
    target: SortedColumns,
    columns: SortedColumns,
    index: int,
    scheme: ResamplingScheme | None,
    *,
    reverse: bool = False,
) -> float:
    try:
        sample = _pair_column(target, columns, index)
        estimator = TraceEstimator(sample.swap() if reverse else sample, columns.options)
        if scheme is None:
            return float(estimator.estimate(with_moments=False).statistic)
        estimate, _ = _estimate_dependent(target.get_null(scheme), estimator, reverse=reverse)
        return float(estimate.statistic)
    except InputError:
        return np.nan


def _estimate_dependent(
    null: DependentNull, estimator: TraceEstimator, *, reverse: bool = False
) -> tuple[DependentEstimate, SlicedSample]:
    sliced = estimator.slice_rows()
    indices = sliced.sample.indices[sliced.backend.order]
    if estimator.options.slices is None:
        sliced = coarsen_slices(sliced, null.scheme, indices)
    return null.estimate(sliced.backend, sliced.backend_labels, indices, reverse=reverse), sliced


def _compute_stderr(
    target: SortedColumns, columns: SortedColumns, batch: _Batch, estimate: Estimate
) -> FloatArray:
    weights, variances = estimate.weights, np.zeros(len(batch.indices))
    has_borders = has_border_variance(
        estimate.normalized / estimate.spread, weights.n, weights.count
    )
    for k in np.flatnonzero(has_borders & columns.is_numeric[batch.indices]).tolist():
        backend, values = batch.get_backend(k), columns.values[batch.indices[k]]
        is_complete = len(backend) == len(values)
        predictor = values[backend.order if is_complete else target.order[0]]
        predictor, labels = predictor[~np.isnan(predictor)], batch.labels[k, : len(backend)]
        variances[k] = estimate_border_variance(backend, predictor, labels, estimate.overall[k])
    return np.asarray(replace(estimate, border_variance=variances).stderr)


def _iterate_batches(
    target: SortedColumns, columns: SortedColumns, is_sliced: BoolArray
) -> Iterator[_Batch]:
    """Yield the selected columns that slice all rows, then, for a scalar target, the others."""
    is_complete = columns.labels.min(axis=1) >= 0
    indices = np.flatnonzero(is_sliced & is_complete)
    if len(indices) and not target.variable.is_constant and (backend := target.backend):
        labels = _select_rows(indices, columns.labels)[0].take(backend.order, axis=1)
        yield _Batch(indices, backend, lambda _: backend, labels)
    indices = np.flatnonzero(is_sliced & ~is_complete)
    if len(indices) and target.is_scalar[0]:
        values, labels, counts = compress_target(target, *_select_rows(indices, columns.labels))
        varying = np.flatnonzero(_is_varying(values, counts))
        if len(varying):
            values, labels, counts = _select_rows(varying, values, labels, counts)
            batch = ScalarBatch.from_sorted(values, counts, columns.options.standardize)
            yield _Batch(indices[varying], batch, batch.get_backend, labels)


def _pair_column(target: SortedColumns, columns: SortedColumns, index: int) -> Sample:
    sample = Sample.from_variables(target.variable, columns.variable.select([index]))
    sample = sample.take(np.flatnonzero(columns.is_present[index]))
    if len(sample) < MIN_ROWS:
        raise UndefinedError(f"Undefined: {sample.predictors.name} has under {MIN_ROWS} values.")
    sample.validate()
    return sample


def _is_varying(sorted_values: FloatArray, row_counts: IntArray) -> BoolArray:
    maxima = sorted_values[np.arange(len(row_counts)), row_counts - 1]
    return np.asarray((row_counts >= MIN_ROWS) & (sorted_values[:, 0] < maxima))


def _select_rows(indices: IntArray, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    """Index each array with increasing `indices`, without a copy if they select every row."""
    return arrays if len(indices) == len(arrays[0]) else tuple(array[indices] for array in arrays)
