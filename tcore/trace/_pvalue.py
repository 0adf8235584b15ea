"""The p-value of trace correlation for exchangeable rows."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from tcore.resampling import DEFAULT_STOP_AFTER, MIN_PVALUE
from tcore.trace._backend import AngleBackend, AngleBatch
from tcore.trace._distributions import (
    ChiSquareSum,
    compute_moment_pvalue,
    compute_normal_pvalue,
    match_chi_square,
)
from tcore.trace._moments import SliceWeights
from tcore.trace._options import TraceOptions
from tcore.trace._permutation import (
    MAX_ENUMERATED_ROWS,
    compute_exact_pvalue,
    create_permutation_sampler,
)
from tcore.trace._statistic import Estimate, compute_statistics
from tcore.utils import BoolArray, FloatArray, IntArray, Seed, create_rng

MAX_TAIL_PVALUE = 0.01
# A slice is small if it has fewer rows than one of these, and under a quarter of the mean size.
_SMALL_SLICE_LIMITS = (30, 300)
_MIN_SMALL_SLICE_WEIGHT, _MAX_SMALL_SLICE_WEIGHT = 0.1, 0.5
# Splitting a batch by slice size costs as much as one separate test per this many cells.
_CELLS_PER_SEPARATE_TEST = 10_000


class Significance(NamedTuple):
    pvalue: float
    method: str
    notes: tuple[str, ...] = ()


class _SizeSplit(NamedTuple):
    """The large and the small slices of one test, or of each test of a batch.

    It `is_valid` if merging the small slices makes the three moments valid. `weight` is the small
    slices' share of the level.
    """

    is_valid: BoolArray
    is_large: BoolArray
    weight: FloatArray

    @classmethod
    def from_estimate(cls, estimate: Estimate) -> Self:
        sizes, n, count = estimate.slice_sizes, estimate.weights.n, estimate.weights.count
        is_valid, is_large = np.zeros(np.shape(n), bool), sizes > 0
        for max_limit in _SMALL_SLICE_LIMITS:
            is_above = sizes >= np.minimum(n / count / 4, max_limit)[..., None]
            large_count = is_above.sum(axis=-1)
            if not (is_new := ~is_valid & (large_count >= 2) & (large_count < count)).any():
                continue
            is_above = np.where(is_new[..., None], is_above, is_large)
            merged_sizes = np.zeros_like(sizes)
            test_indices = np.indices(sizes.shape)[:-1]
            np.add.at(merged_sizes, (*test_indices, _compute_merged_labels(is_above)), sizes)
            weights = SliceWeights.from_sizes(merged_sizes)
            is_new = is_new & weights.is_moment_approximation_valid(estimate.moments)
            is_valid, is_large = is_valid | is_new, np.where(is_new[..., None], is_above, is_large)
        small_fraction = (sizes * ~is_large).sum(axis=-1) / n
        weight = np.clip(small_fraction, _MIN_SMALL_SLICE_WEIGHT, _MAX_SMALL_SLICE_WEIGHT)
        return cls(is_valid, is_large, weight)

    def merge_small_slices(self, labels: IntArray) -> IntArray:
        return self._relabel(labels, _compute_merged_labels(self.is_large))

    def merge_large_slices(self, labels: IntArray) -> IntArray:
        return self._relabel(labels, np.where(self.is_large, 0, np.cumsum(~self.is_large, axis=-1)))

    def _relabel(self, labels: IntArray, new_labels: IntArray) -> IntArray:
        """Padding, and the tests without a valid split, keep their labels."""
        is_changed = self.is_valid[..., None] & (labels >= 0)
        return np.where(is_changed, np.take_along_axis(new_labels, labels, axis=-1), labels)


def _compute_merged_labels(is_large: BoolArray) -> IntArray:
    """Each small slice joins the preceding large one, which is its neighbor if y is numeric."""
    return np.maximum(np.cumsum(is_large, axis=-1) - 1, 0)


def compute_pvalue(
    backend: AngleBackend, labels: IntArray, estimate: Estimate, options: TraceOptions, seed: Seed
) -> Significance:
    """Test one slicing. The "auto" method uses three moments if valid, and else permutations."""
    method = options.method
    if method == "normal":
        return Significance(float(compute_normal_pvalue(estimate.normalized)), method)
    if method == "moments" or (method == "auto" and estimate.is_moment_approximation_valid):
        return Significance(compute_calibrated_pvalue(estimate), "moments")
    if len(backend) <= MAX_ENUMERATED_ROWS:
        return Significance(compute_exact_pvalue(backend, labels), "permutation")
    if method == "auto" and (test := _test_by_slice_size(backend, labels, estimate, options, seed)):
        return test
    return _test_by_permutation(backend, labels, estimate, options, seed)


def _test_by_slice_size(
    backend: AngleBackend, labels: IntArray, estimate: Estimate, options: TraceOptions, seed: Seed
) -> Significance | None:
    """If only small slices invalidate the three moments, test them and the large ones separately.

    Otherwise two rows in a class of their own would dominate the null variance. The level is split
    between the tests by weighted Bonferroni.
    """
    split = _SizeSplit.from_estimate(estimate)
    if not split.is_valid:
        return None
    weight, merged = float(split.weight), split.merge_small_slices(labels)
    pvalue = compute_calibrated_pvalue(compute_statistics(backend, merged)) / (1 - weight)
    if pvalue * weight > 1 / (options.n_resamples + 1):
        contrast = split.merge_large_slices(labels)
        estimate = compute_statistics(backend, contrast)
        # Within one standard deviation of its null mean, the second p-value is taken to be 1.
        if estimate.normalized > estimate.spread:
            test = _test_by_permutation(backend, contrast, estimate, options, seed)
            if test.pvalue / weight < min(pvalue, 1.0):
                return test._replace(pvalue=test.pvalue / weight)
    return Significance(min(pvalue, 1.0), "moments")


def _test_by_permutation(
    backend: AngleBackend, labels: IntArray, estimate: Estimate, options: TraceOptions, seed: Seed
) -> Significance:
    method = options.method
    if method == "auto":
        bound = _compute_upper_bound(backend, estimate)
        if bound < 1 / (options.n_resamples + 1):
            note = "The p-value is an upper bound: it is too small for permutations to measure."
            return Significance(max(bound, MIN_PVALUE), "permutation", (note,))
    rng = create_rng(seed)
    sampler = create_permutation_sampler(backend, labels, rng)
    stop_after = DEFAULT_STOP_AFTER if method == "auto" else None
    pvalue = sampler.test.compute_pvalue(options.n_resamples, rng, stop_after=stop_after)
    return Significance(pvalue, "permutation", sampler.notes)


def compute_pvalues(
    angles: AngleBatch,
    get_backend: Callable[[int], AngleBackend],
    labels: IntArray,
    estimate: Estimate,
    options: TraceOptions,
    seed: Seed,
) -> tuple[FloatArray, BoolArray]:
    """Return `compute_pvalue` for each test of a batch, and whether it used permutations.

    Array expressions serve the tests for which Pearson III is the complete answer.
    """
    pvalues, is_final = _compute_moment_pvalues(estimate)
    is_final &= estimate.is_moment_approximation_valid
    if np.count_nonzero(~is_final) > 1 + labels.size / _CELLS_PER_SEPARATE_TEST:
        split_pvalues, is_split_final = _test_batch_by_slice_size(angles, labels, estimate)
        pvalues, is_final = np.where(is_final, pvalues, split_pvalues), is_final | is_split_final
    is_final &= options.method == "auto"
    is_permuted = np.zeros(len(labels), bool)
    for k in np.flatnonzero(~is_final).tolist():
        backend = get_backend(k)
        row = labels[k, : len(backend)]
        test = compute_pvalue(backend, row, estimate.select(k), options, seed)
        pvalues[k], is_permuted[k] = test.pvalue, test.method == "permutation"
    return pvalues, is_permuted


def _compute_moment_pvalues(estimate: Estimate) -> tuple[FloatArray, BoolArray]:
    """Return a batch's Pearson III p-values, and where `compute_calibrated_pvalue` keeps them."""
    pvalues = compute_moment_pvalue(estimate.normalized, estimate.skewness, estimate.spread)
    return pvalues, (estimate.moments.leading_eigenvalue == 0) | (pvalues >= MAX_TAIL_PVALUE)


def _test_batch_by_slice_size(
    angles: AngleBatch, labels: IntArray, estimate: Estimate
) -> tuple[FloatArray, BoolArray]:
    """Return the large slices' p-values, and where `_test_by_slice_size` would give just those."""
    split = _SizeSplit.from_estimate(estimate)
    is_split = split.is_valid & np.logical_not(estimate.is_moment_approximation_valid)
    merged = compute_statistics(angles, split.merge_small_slices(labels))
    contrast = compute_statistics(angles, split.merge_large_slices(labels))
    pvalues, is_final = _compute_moment_pvalues(merged)
    is_final &= is_split & (estimate.weights.n > MAX_ENUMERATED_ROWS)
    is_final &= contrast.normalized <= contrast.spread
    return np.minimum(pvalues / (1 - split.weight), 1.0), is_final


def compute_calibrated_pvalue(estimate: Estimate) -> float:
    """Return the Pearson III p-value, raised where one eigenvalue dominates the far tail."""
    if estimate.moments.sigma == 0:
        return 1.0
    z, spread = estimate.normalized, estimate.spread
    pvalue = float(compute_moment_pvalue(z, estimate.skewness, spread))
    has_one_term = estimate.moments.leading_eigenvalue == 0 and estimate.block_weights is None
    if pvalue >= MAX_TAIL_PVALUE or has_one_term:
        return pvalue
    tail_pvalue = float(_fit_tail_distribution(estimate).pvalue(z / spread))
    return max(pvalue, min(tail_pvalue, MAX_TAIL_PVALUE))


def _fit_tail_distribution(estimate: Estimate) -> ChiSquareSum:
    """Return a distribution with unit variance and the first three moments of the statistic.

    Its terms are the limit law's leading term, the rest of the slices' part, and the blocks' part.
    """
    moments, weights, unit = estimate.moments, estimate.weights, estimate.null_variance**-0.5
    variance = weights.variance * unit**2
    third_moment = weights.compute_third_moment(moments) * unit**3
    degrees_of_freedom = float(weights.count - 1)
    max_scale = (0.49 * variance / degrees_of_freedom) ** 0.5
    scale = min(moments.leading_eigenvalue / weights.n**2 * unit, max_scale)
    terms = [(scale, degrees_of_freedom)] if scale > 0 else []
    variance -= 2 * degrees_of_freedom * scale**2
    third_moment -= 8 * degrees_of_freedom * scale**3
    terms.append(match_chi_square(variance, third_moment, scale or np.inf))
    if (blocks := estimate.block_weights) is not None:
        third_moment = blocks.compute_third_moment(moments) * unit**3
        terms.append(match_chi_square(blocks.variance * unit**2, -third_moment, np.inf))
    return ChiSquareSum(*np.array(terms).T)


def _compute_upper_bound(backend: AngleBackend, estimate: Estimate) -> float:
    """Return a conservative p-value that needs no resampling."""
    bound = 1.0
    # Cantelli's inequality needs the exact σ, which the block-wise estimator does not give.
    if backend.blocks is None:
        bound = 1 / (1 + max(float(estimate.normalized / estimate.spread), 0) ** 2)
    if estimate.within == 0:
        # Each slice holds one of K values: at most K^H assignments, each of probability Πc!/n!.
        counts = np.diff(np.flatnonzero(backend.find_run_starts()), append=len(backend))
        log_probability = special.gammaln(counts + 1).sum() - special.gammaln(len(backend) + 1)
        log_bound = log_probability + estimate.weights.count * np.log(len(counts))
        bound = min(bound, float(np.exp(min(log_bound, 0))))
    return bound
