"""From a sample and its options to a backend, slices, estimates and p-values."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tcore.core import (
    Sample,
    Slicing,
    Variable,
    argsort_rows,
    compute_slices,
    find_run_starts,
    get_default_slice_count,
    standardize_columns,
)
from tcore.resampling import ResamplingScheme, create_column_scheme, create_scheme
from tcore.trace._backend import AngleBackend, CategoricalBackend
from tcore.trace._borders import estimate_border_variance, has_border_variance
from tcore.trace._dependent import DependentEstimate, DependentNull, apply_cluster_variance
from tcore.trace._embedding import check_magnitude, check_resolution, embed_rows
from tcore.trace._grouped import merge_slices
from tcore.trace._held_out import FOLD_COUNT, MIN_FOLD_ROWS, HeldOutPredictions
from tcore.trace._kernels import KERNELS
from tcore.trace._options import TraceOptions
from tcore.trace._pairwise_backend import PairwiseBackend
from tcore.trace._pvalue import Significance, compute_pvalue
from tcore.trace._scalar_backend import ScalarBackend
from tcore.trace._statistic import Estimate, compute_statistics
from tcore.utils import (
    FloatArray,
    IntArray,
    Seed,
    UndefinedError,
    check_integer,
    create_rng,
    limit_blas_threads,
    spawn_seeds,
)

_MIN_ROWS_FOR_THREAD = 50_000
_MIN_BLOCK_ROWS = 4
# Folds share training rows, which a null distribution for fixed slices does not allow for.
_HELD_OUT_PVALUE_FACTOR = 2
# A default slice holds at least this multiple of the square root of the number of groups.
_MIN_RELATIVE_GROUP_COUNT = 0.75


class Seeds(NamedTuple):
    """Independent seeds for the random steps of one test."""

    slicing: Seed
    backend: Seed
    resampling: Seed
    folds: Seed

    @classmethod
    def spawn(cls, rng: Seed) -> Self:
        return cls(*spawn_seeds(rng, len(cls._fields)))


def create_backend(
    target: Variable, options: TraceOptions, seed: Seed, *tie_breakers: FloatArray
) -> AngleBackend:
    """Return the cheapest backend for `target`.

    Random blocks are assigned in sorted order. Tables in `tie_breakers` order the rows with equal
    targets, so that the assignment does not depend on the order of the input.
    """
    n, kernel, block_count = len(target), KERNELS[options.kernel], options.blocks
    if block_count is not None:
        block_count = check_integer("blocks", block_count, 1, n // _MIN_BLOCK_ROWS)
    if block_count in (None, 1):
        if target.is_categorical:
            codes = target.values[:, 0].astype(np.intp)
            return CategoricalBackend(codes, kernel, options.gamma, seed)
        if target.is_scalar and not kernel.has_gamma:
            return ScalarBackend.from_values(target.values[:, 0], standardize=options.standardize)
    order = argsort_rows(target.values, *tie_breakers)
    numbers, class_codes = target.values[order], None
    is_numeric = np.array([levels is None for levels in target.levels])
    if not is_numeric.all():
        class_codes = numbers[:, ~is_numeric].astype(np.int32)
        numbers = numbers[:, is_numeric] if is_numeric.any() else np.zeros((n, 1))
    if options.standardize:
        numbers = standardize_columns(numbers, common_scale=target.matrix_shape is not None)
    check_magnitude(numbers, target.name)
    embedding = embed_rows(numbers, kernel, options.gamma, codes=class_codes)
    return PairwiseBackend(embedding, order, block_count, seed)


@dataclass(frozen=True, eq=False)
class SlicedSample:
    """The rows of a sample that have a slice.

    Attributes
    ----------
    sample : Sample
    backend : AngleBackend
    labels : ndarray
        Each row's slice, in the order of `sample`.
    backend_labels : ndarray
        The sets of rows that T₂ compares, in the order of `backend`.
    backend_indices : ndarray
        The index of each row of `backend` in the estimator's sample.
    count : int
        The number of slices.
    notes : tuple of str
    backend_folds : ndarray or None
        The fold of each row of `backend`, if the slices are held out.
    """

    sample: Sample
    backend: AngleBackend
    labels: IntArray
    backend_labels: IntArray
    backend_indices: IntArray
    count: int
    notes: tuple[str, ...]
    backend_folds: IntArray | None


class TraceEstimator:
    """T(target | predictors) of one sample. Slicings with different H share one backend.

    Parameters
    ----------
    sample : Sample
    options : TraceOptions
    folds : ndarray, optional
        Each row's fold for held-out slices. They may follow the target's groups or time, so the
        null hypothesis then does too. By default, the resampling scheme assigns them.

    Examples
    --------
    >>> from tcore.core import validate_sample
    >>> day = np.arange(400) / 400
    >>> estimator = TraceEstimator(validate_sample(np.cos(12 * day), day), TraceOptions())
    >>> [round(float(estimator.estimate(slices).statistic), 2) for slices in (10, 20)]
    [0.68, 0.84]
    """

    def __init__(
        self, sample: Sample, options: TraceOptions, folds: IntArray | None = None
    ) -> None:
        self.options, self.seeds = options, Seeds.spawn(options.rng)
        self.sample = sample
        if folds is None:
            self.scheme = create_scheme(sample)
        else:
            self.scheme = create_column_scheme(sample.target, sample.groups, sample.time)
        self._order: IntArray | slice = slice(None)
        self._folds = folds
        # Folds and surrogates are drawn by row index, which must not depend on the input's order.
        if folds is None and (self._may_hold_out or not self.scheme.is_exchangeable):
            self._order = sample.argsort_by_content()
            self.sample = sample.take(self._order)
            self.scheme = create_scheme(self.sample)
        self._null = DependentNull(self.scheme, self.sample.target, self.seeds.resampling)
        self._backend: AngleBackend | None = None
        self._last_slicing: tuple[int | None, SlicedSample] | None = None

    def slice_rows(self, slices: int | None = None) -> SlicedSample:
        """Slice the rows by the predictors. `slices` defaults to that of the options."""
        slices = self.options.slices if slices is None else check_integer("slices", slices, 2)
        if self._last_slicing is None or self._last_slicing[0] != slices:
            if self.is_held_out(slices):
                slicing = self._predictions.compute_slices(slices)
                sliced = self._apply_slicing(slicing, self._predictions.folds)
            else:
                sliced = self._apply_slicing(self._slice_by_predictors(slices))
                if slices is None and not self.scheme.is_exchangeable:
                    sliced = coarsen_slices(sliced, self.scheme, sliced.backend_indices)
            self._last_slicing = slices, sliced
        return self._last_slicing[1]

    def is_held_out(self, slices: int | None = None) -> bool:
        """Return whether slices come from held-out predictions, and not from the predictors."""
        if not self._may_hold_out or self.options.slicing == "held_out":
            return self._may_hold_out
        # If each distinct row of predictors can have its own slice, no fit can do better.
        count = slices or self.options.slices or get_default_slice_count(len(self.sample))
        return self._distinct_row_count > count

    # The matrix products are small, and idle BLAS threads spin on the cores that the tiles use.
    @limit_blas_threads()
    def estimate(self, slices: int | None = None, *, with_moments: bool = True) -> Estimate:
        """Return T, with its standard error and null moments unless `with_moments` is false."""
        sliced = self.slice_rows(slices)
        estimate = self._estimate_sliced(sliced, with_moments)
        if not with_moments:
            return estimate
        if self.sample.predictors.is_scalar and not self.is_held_out(slices):
            estimate = add_border_variance(estimate, sliced)
        if self.scheme.name == "rows":
            return estimate
        return apply_cluster_variance(estimate, self.scheme.clusters[sliced.backend_indices])

    def compute_influence(self, estimate: Estimate) -> FloatArray:
        """Return each row's influence on `estimate`, in the order of the sample that was passed.

        The variance of T is about that of their mean. A row without a slice has influence 0.
        """
        influence, reordered = np.zeros((2, len(self.sample)))
        influence[self.slice_rows().backend_indices] = estimate.influence
        reordered[self._order] = influence
        return np.asarray(reordered)

    @limit_blas_threads()
    def run_test(self) -> tuple[Estimate, Significance]:
        """Return the estimate and the p-value."""
        estimate = self.estimate()
        significance = self._compute_pvalue(self.slice_rows(), estimate)
        if not self.is_held_out() or self.options.method == "normal":
            return estimate, significance
        # Held-out slices find what the regression can fit, and k-means slices any local pattern.
        tests = [significance._replace(pvalue=_HELD_OUT_PVALUE_FACTOR * significance.pvalue)]
        with suppress(UndefinedError):
            clustered = self._apply_slicing(self._slice_by_predictors(self.options.slices))
            tests.append(self._compute_pvalue(clustered, self._estimate_sliced(clustered, True)))
        best = min(tests, key=lambda test: test.pvalue)
        return estimate, best._replace(pvalue=min(len(tests) * best.pvalue, 1.0))

    def _estimate_sliced(self, sliced: SlicedSample, with_moments: bool) -> Estimate:
        backend, labels = sliced.backend, sliced.backend_labels
        if self.scheme.is_exchangeable:
            estimate = compute_statistics(backend, labels, with_moments=with_moments)
        else:
            estimate = self._null.estimate(
                backend, labels, sliced.backend_indices, folds=sliced.backend_folds
            )
        check_resolution(estimate.overall)
        return estimate

    def _compute_pvalue(self, sliced: SlicedSample, estimate: Estimate) -> Significance:
        options, seed = self.options, self.seeds.resampling
        if isinstance(estimate, DependentEstimate):
            return estimate.compute_pvalue(options, seed)
        return compute_pvalue(sliced.backend, sliced.backend_labels, estimate, options, seed)

    @property
    def _may_hold_out(self) -> bool:
        slicing, has_several = self.options.slicing, self.sample.predictors.column_count > 1
        is_requested = slicing == "held_out" or (slicing == "auto" and has_several)
        return is_requested and len(self.sample) >= FOLD_COUNT * MIN_FOLD_ROWS

    @cached_property
    def _distinct_row_count(self) -> int:
        values = self.sample.predictors.values
        return int(np.count_nonzero(find_run_starts(values[argsort_rows(values)])))

    @cached_property
    @limit_blas_threads()
    def _predictions(self) -> HeldOutPredictions:
        rng, folds = create_rng(self.seeds.folds), self._folds
        if folds is None:
            # A null of exchangeable rows would mistake the effect of a time block for dependence.
            scheme = (
                ResamplingScheme(len(self.sample)) if self.scheme.is_exchangeable else self.scheme
            )
            folds = scheme.assign_folds(FOLD_COUNT, rng)
        sizes = np.unique_counts(folds).counts
        if len(sizes) < 2 or sizes.min() < 2 or len(folds) - sizes.max() < 2 * MIN_FOLD_ROWS:
            folds = ResamplingScheme(len(folds)).assign_folds(FOLD_COUNT, rng)
        return HeldOutPredictions.fit(self.sample, self._get_backend(self.sample), folds, rng)

    def _slice_by_predictors(self, slices: int | None) -> Slicing:
        sample, seed = self.sample, self.seeds.slicing
        if sample.predictors.is_categorical or len(sample) < _MIN_ROWS_FOR_THREAD:
            return compute_slices(sample.predictors, slices, seed)
        # Sorting the target and sorting the predictor take most of the time, and are independent.
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(compute_slices, sample.predictors, slices, seed)
            self._get_backend(sample)
        return future.result()

    def _apply_slicing(self, slicing: Slicing, folds: IntArray | None = None) -> SlicedSample:
        sample, labels, indices = self.sample, slicing.labels, None
        # Only a categorical predictor excludes rows, and the same rows for every H.
        if sample.predictors.is_categorical and labels.min() < 0:
            indices = np.flatnonzero(labels >= 0)
            sample, labels = sample.take(indices), labels[indices]
            sample.validate()
        backend, cells = self._get_backend(sample), labels
        if folds is not None:
            cells = np.unique_inverse(folds * slicing.count + labels).inverse_indices
        backend_indices = backend.order if indices is None else indices[backend.order]
        notes = sample.notes + slicing.notes + self.scheme.notes
        return SlicedSample(
            sample,
            backend,
            labels,
            cells[backend.order],
            backend_indices,
            slicing.count,
            notes,
            None if folds is None else folds[backend.order],
        )

    def _get_backend(self, sample: Sample) -> AngleBackend:
        if self._backend is None or len(self._backend) != len(sample):
            self._backend = create_backend(
                sample.target, self.options, self.seeds.backend, sample.predictors.values
            )
        return self._backend


def coarsen_slices(
    sliced: SlicedSample, scheme: ResamplingScheme, indices: IntArray
) -> SlicedSample:
    """Base the default H on the number of groups, if a numeric predictor varies between groups.

    `indices` locates the backend's rows in the scheme.
    """
    if scheme.name != "groups" or not sliced.sample.predictors.is_scalar:
        return sliced
    min_group_count = max(2, round(_MIN_RELATIVE_GROUP_COUNT * scheme.cluster_count**0.5))
    merged = merge_slices(sliced.backend_labels, scheme.clusters[indices], min_group_count)
    count = int(merged.max()) + 1
    if not 2 <= count < sliced.count:
        return sliced
    labels = np.empty_like(merged)
    labels[sliced.backend.order] = merged
    note = (
        f"Used {count:,} slices, not {sliced.count:,}: each needs rows of {min_group_count} groups."
    )
    notes = (*sliced.notes, note)
    return replace(sliced, labels=labels, backend_labels=merged, count=count, notes=notes)


def add_border_variance[E: Estimate](estimate: E, sliced: SlicedSample) -> E:
    """Add the variance from the borders of a numeric predictor's slices."""
    backend, z = sliced.backend, estimate.normalized / estimate.spread
    if not has_border_variance(z, len(backend), sliced.count):
        return estimate
    predictor = sliced.sample.predictors.values[backend.order, 0]
    variance = estimate_border_variance(backend, predictor, sliced.backend_labels, estimate.overall)
    return replace(estimate, border_variance=variance)
