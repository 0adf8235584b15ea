"""Columns that are sorted and sliced once, on the rows where each has a value."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from tcore.core import Variable, argsort_approximately, compute_slices, find_slice_starts
from tcore.resampling import ResamplingScheme
from tcore.trace._backend import AngleBackend
from tcore.trace._dependent import DependentNull
from tcore.trace._estimator import (
    Seeds,
    create_backend,
)
from tcore.trace._kernels import KERNELS
from tcore.trace._options import TraceOptions
from tcore.trace._pairwise_backend import MAX_EXACT_ROWS
from tcore.utils import (
    BoolArray,
    FloatArray,
    IntArray,
    UndefinedError,
    jit_compile,
)

MIN_ROWS = 4


class SortedColumns:
    """Columns that are sorted and sliced once, for use as targets and as predictors.

    Parameters
    ----------
    variable : Variable
        Numeric or categorical columns, which may be constant or have missing values.
    options : TraceOptions

    Attributes
    ----------
    values, order, sorted_values : ndarray of shape (p, n)
        The columns, their argsort with missing values last, and the sorted columns.
    labels : ndarray of shape (p, n)
        Each row's slice by each column, or −1 if it has none.
    row_counts, slice_counts : ndarray of shape (p,)
        Each column's numbers of present values and of slices.

    Examples
    --------
    >>> from tcore.core import as_variable
    >>> column = as_variable([5, 1, np.nan, 2, 9], "x")
    >>> SortedColumns(column, TraceOptions()).labels.tolist()
    [[1, 0, -1, 0, 1]]
    """

    def __init__(self, variable: Variable, options: TraceOptions) -> None:
        self.variable, self.options = variable, options
        self._nulls: dict[ResamplingScheme, DependentNull] = {}
        self._dependent_masks: dict[ResamplingScheme | None, BoolArray] = {}
        values = np.ascontiguousarray(variable.values.T)
        self.is_present = np.isfinite(values)
        self.row_counts = np.count_nonzero(self.is_present, axis=1)
        self.is_numeric = np.array([levels is None for levels in variable.levels])
        is_complete = self.row_counts.min() == len(variable)
        self.values = values if is_complete else np.where(self.is_present, values, np.nan)
        self.order, self.sorted_values = _sort_each_row(self.values)
        self.labels, self.slice_counts = _slice_sorted_rows(
            self.sorted_values, self.order, self.row_counts, options.slices, len(variable)
        )
        for index in np.flatnonzero(~self.is_numeric).tolist():
            self._slice_classes(index)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def is_scalar(self) -> BoolArray:
        """Whether each column, as a target, has a `ScalarBackend`."""
        options = self.options
        is_linear = not KERNELS[options.kernel].has_gamma and options.blocks is None
        return np.asarray(self.is_numeric & is_linear)

    @cached_property
    def backend(self) -> AngleBackend | None:
        """The backend of a single complete column, unless it would depend on the predictor."""
        is_exact = (
            self.is_scalar[0] or not self.is_numeric[0] or self.row_counts[0] <= MAX_EXACT_ROWS
        )
        if not is_exact or self.options.blocks is not None:
            return None
        return create_backend(self.variable, self.options, Seeds.spawn(self.options.rng).backend)

    def get_null(self, scheme: ResamplingScheme) -> DependentNull:
        """Return the null hypothesis of a single complete column, which keeps its replicates."""
        null = DependentNull(scheme, self.variable, Seeds.spawn(self.options.rng).resampling)
        return self._nulls.setdefault(scheme, null)

    def find_dependent(self, scheme: ResamplingScheme | None) -> BoolArray:
        """Return whether each column needs the null hypothesis of `scheme`."""
        if scheme in self._dependent_masks:
            return self._dependent_masks[scheme]
        is_dependent = np.zeros(len(self), bool)
        if scheme is not None and not scheme.is_exchangeable:
            for index in np.flatnonzero(self.row_counts >= MIN_ROWS).tolist():
                median = self.sorted_values[index, self.row_counts[index] // 2]
                values = np.where(self.is_present[index], self.values[index], median)
                column = replace(self.variable.select([index]), values=values[:, None])
                is_dependent[index] = scheme.is_needed_for(column)
        return self._dependent_masks.setdefault(scheme, is_dependent)

    def _slice_classes(self, index: int) -> None:
        is_present = self.is_present[index]
        self.labels[index], self.slice_counts[index] = -1, 0
        with suppress(UndefinedError):
            slicing = compute_slices(self.variable.select([index]).take(is_present))
            self.labels[index, is_present], self.slice_counts[index] = slicing.labels, slicing.count


def slice_target_by_column(
    target: SortedColumns, columns: SortedColumns
) -> tuple[IntArray, BoolArray]:
    """Slice the target on each column's rows. Also return whether all those rows have a slice."""
    n = len(target.variable)
    if columns.row_counts.min() == n:
        is_sliced = target.slice_counts[0] >= 2 and target.labels.min() >= 0
        return np.repeat(target.labels, len(columns), axis=0), np.full(len(columns), is_sliced)
    if not target.is_numeric[0]:
        labels = np.where(columns.is_present, target.labels, -1)
        sizes = np.array(
            [np.bincount(row + 1, minlength=target.labels.max() + 2) for row in labels]
        )
        has_singleton = (sizes[:, 1:] == 1).any(axis=1) | (n - sizes[:, 0] < columns.row_counts)
        return labels, ~has_singleton & (np.count_nonzero(sizes[:, 1:], axis=1) >= 2)
    values, order, counts = compress_target(target, np.where(columns.is_present, np.arange(n), -1))
    labels, slice_counts = _slice_sorted_rows(values, order, counts, columns.options.slices, n)
    return labels, slice_counts >= 2


def compress_target(
    target: SortedColumns, labels: IntArray
) -> tuple[FloatArray, IntArray, IntArray]:
    """For each row of `labels`, return the sorted target, labels and count where label ≥ 0."""
    values, sorted_labels = np.empty(labels.shape), np.empty_like(labels)
    counts = np.empty(len(labels), np.intp)
    _fill_compressed(
        target.sorted_values[0], target.order[0], labels, values, sorted_labels, counts
    )
    return values, sorted_labels, counts


def _sort_each_row(values: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the argsort of each row, with `np.nan` last, and the sorted rows."""
    order = argsort_approximately(values)
    sorted_values = gather_rows(values, order)
    for k in np.flatnonzero((sorted_values[:, 1:] < sorted_values[:, :-1]).any(axis=1)).tolist():
        correction = np.argsort(sorted_values[k], stable=True)  # Fast on nearly sorted values.
        order[k], sorted_values[k] = order[k, correction], sorted_values[k, correction]
    return order, sorted_values


def _slice_sorted_rows(
    sorted_values: FloatArray, order: IntArray, row_counts: IntArray, slices: int | None, n: int
) -> tuple[IntArray, IntArray]:
    """Return the labels of `compute_slices` in the original order, and the numbers of slices."""
    requested = np.maximum(np.rint(np.sqrt(row_counts)), 2) if slices is None else min(slices, n)
    requested = np.broadcast_to(requested, len(order)).astype(np.intp)
    labels, slice_counts = np.full(order.shape, -1), np.zeros(len(order), np.intp)
    starts = np.empty(requested.max() + 1, np.intp)
    _fill_labels(sorted_values, order, row_counts, requested, starts, labels, slice_counts)
    return labels, slice_counts


def gather_rows(values: np.ndarray, indices: IntArray) -> np.ndarray:
    """Return `np.take_along_axis(values, indices, axis=1)` for 8-byte values, but faster."""
    gathered = np.empty(indices.shape, values.dtype)
    # Viewing floats as integers saves a second compilation.
    _fill_gathered(values.view(np.int64), indices, gathered.view(np.int64))
    return gathered


@jit_compile
def _fill_gathered(values: IntArray, indices: IntArray, out_values: IntArray) -> None:
    for k in range(len(indices)):
        for i in range(indices.shape[1]):
            out_values[k, i] = values[k, np.uintp(indices[k, i])]


@jit_compile
def _fill_compressed(
    sorted_target: FloatArray,
    order: IntArray,
    labels: IntArray,
    out_values: FloatArray,
    out_labels: IntArray,
    out_counts: IntArray,
) -> None:
    for k in range(len(labels)):
        count = 0
        for i in range(len(order)):
            label = labels[k, order[i]]
            out_values[k, count], out_labels[k, count] = sorted_target[i], label
            count += label >= 0
        for i in range(count, len(order)):
            out_values[k, i], out_labels[k, i] = 0.0, -1
        out_counts[k] = count


@jit_compile
def _fill_labels(
    sorted_values: FloatArray,
    order: IntArray,
    row_counts: IntArray,
    requested_counts: IntArray,
    starts: IntArray,
    out_labels: IntArray,
    out_counts: IntArray,
) -> None:
    for k in range(len(order)):
        n = row_counts[k]
        if n < MIN_ROWS:
            continue
        count = find_slice_starts(sorted_values[k, :n], requested_counts[k], starts)
        starts[count], out_counts[k] = n, count
        for h in range(count):
            for i in range(starts[h], starts[h + 1]):
                out_labels[k, order[k, i]] = h
