"""Measures for two numeric columns: Pearson's r, Spearman's ρ and Chatterjee's ξ."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
lazy from scipy import special

from tcore.core import Direction, Sample, argsort_rows, compute_ranks, find_run_starts
from tcore.measures._base import (
    Evaluation,
    Measure,
    PermutationEvaluation,
    get_identity_permutation,
)
from tcore.measures._prepared import PreparedSample
from tcore.resampling import MIN_PVALUE
from tcore.utils import (
    FloatArray,
    IntArray,
    Seed,
    create_rng,
    jit_compile,
    jit_compile_fastmath,
    spawn_seeds,
)

# Up to this size permutations are instant, so no approximation is used.
_MAX_PERMUTED_ROWS = 1_000
# The largest skewness and excess kurtosis of the permutation distribution that count as normal.
_MAX_NULL_SKEWNESS = _MAX_NULL_KURTOSIS = 0.05
# Light tails make the approximation conservative: at this bound, a nominal 5% is about 4.6%.
_MIN_NULL_KURTOSIS = -0.5
# ξ is normal when at least this many rows lie outside the target's most frequent value.
_MIN_XI_MINORITY_ROWS = 500


def compute_pearson(columns: FloatArray, target: FloatArray) -> FloatArray:
    """Return Pearson's correlation of each column with the target.

    Parameters
    ----------
    columns : ndarray of shape (p, n)
        One column per row. NaN marks a missing value, and each column uses its own complete rows.
    target : ndarray of shape (n,)
        Finite values.

    Returns
    -------
    ndarray of shape (p,)
        NaN where either side is constant on the rows used.

    Examples
    --------
    >>> compute_pearson(np.array([[1, 2, 3, np.nan], [4, 3, 2, 1]]), np.arange(4.0)).round(9)
    array([ 1., -1.])
    """
    correlations, target = np.empty(len(columns)), np.ascontiguousarray(target)
    _correlate_columns(np.ascontiguousarray(columns), target, correlations)
    return correlations


def compute_spearman(
    columns: FloatArray, target: FloatArray, order: IntArray | None = None
) -> FloatArray:
    """Return Spearman's correlation of each column with the target.

    Parameters
    ----------
    columns, target : ndarray
        As for `compute_pearson`. Both sides are ranked within each column's complete rows.
    order : ndarray of shape (p, n), optional
        ``np.argsort(columns, axis=1)``, if it is already known.

    Returns
    -------
    ndarray of shape (p,)

    Examples
    --------
    >>> compute_spearman(np.array([[1, 10, np.nan, 1000]]), np.arange(4.0)).round(9)
    array([1.])
    """
    order = np.argsort(columns, axis=1) if order is None else order
    correlations, target = np.empty(len(columns)), np.ascontiguousarray(target)
    columns = np.ascontiguousarray(columns)
    _correlate_ranks(columns, order, target, np.argsort(target), correlations)
    return correlations


@dataclass(frozen=True, kw_only=True)
class _ScalarMeasure(Measure):
    """A measure of one numeric column against another, whose null is normal for large n."""

    def check_input(self, sample: Sample) -> str | None:
        for variable in (sample.predictors, sample.target):
            if not variable.is_scalar:
                actual = (
                    "is categorical"
                    if variable.is_categorical
                    else f"has {variable.column_count:,} columns"
                )
                return (
                    "Each of Pearson, Spearman and Chatterjee's ξ needs one numeric column on "
                    f"each side, but {variable.name} {actual}."
                )
        return None

    def select_rows(self, sample: Sample, rng: Seed) -> Sample:
        """Leave a large sample unsorted: sorting it would take longer than the test."""
        is_unstructured = sample.groups is None and sample.time is None
        if is_unstructured and len(sample) > _MAX_PERMUTED_ROWS:
            return sample
        return super().select_rows(sample, rng)


@dataclass(frozen=True, kw_only=True)
class Pearson(_ScalarMeasure):
    """Pearson's correlation, with a two-sided test."""

    name = "pearson"
    title = "Pearson"
    description = "How close the points are to a straight line."
    signed = True

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        return _evaluate_correlation(*_get_columns(prepared.sample), prepared, rng)


@dataclass(frozen=True, kw_only=True)
class Spearman(_ScalarMeasure):
    """Spearman's rank correlation, with a two-sided test."""

    name = "spearman"
    title = "Spearman"
    description = "How close the points are to a curve that only rises or only falls."
    signed = True

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        target, predictor = map(compute_ranks, _get_columns(prepared.sample))
        return _evaluate_correlation(target, predictor, prepared, rng)


@dataclass(frozen=True, kw_only=True)
class ChatterjeeXi(_ScalarMeasure):
    """Chatterjee's ξ, in the form that allows ties in the target."""

    name = "xi"
    title = "Chatterjee's ξ"
    description = "How little the target's rank jumps between neighbors in the predictor."
    direction = Direction.Y_FROM_X

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        sample, scheme, n = prepared.sample, prepared.scheme, len(prepared.sample)
        target, predictor = _get_columns(sample)
        order: IntArray = np.argsort(predictor)
        notes: tuple[str, ...] = ()
        if not np.diff(predictor[order]).all():
            # A sort would order ties by the target, which looks like dependence.
            shuffled: IntArray = create_rng(spawn_seeds(rng, 1)[0]).permutation(n)
            if n > _MAX_PERMUTED_ROWS:
                shuffled = sample.argsort_by_content()[shuffled]
            order = shuffled[np.argsort(predictor[shuffled], stable=True)]
            notes = (f"Ties in {sample.predictors.name} were broken at random.",)
        target_order = np.argsort(target)
        starts = np.flatnonzero(find_run_starts(target[target_order]))
        sizes = np.diff(starts, append=n).astype(np.float64)
        ranks = np.empty(n)
        ranks[target_order] = np.repeat(starts + sizes, sizes.astype(np.intp))
        scale = n / (2 * float((sizes * starts) @ (n - starts)))
        ordered_ranks = ranks[order]

        def compute_scores(permutations: IntArray) -> FloatArray:
            # Uniform permutations may act on the ordered ranks, which saves a gather.
            if scheme.is_exchangeable:
                permuted = ordered_ranks[permutations]
            else:
                permuted = ranks[permutations[:, order]]
            return np.asarray(1 - scale * np.abs(np.diff(permuted)).sum(axis=1))

        statistic, pvalue = float(compute_scores(get_identity_permutation(n))[0]), None
        if _allows_approximation(prepared) and n - sizes.max() >= _MIN_XI_MINORITY_ROWS:
            z = statistic * math.sqrt(n / _compute_xi_variance(sizes / n))
            pvalue = max(float(special.ndtr(-z)), MIN_PVALUE)
        return PermutationEvaluation(
            statistic=statistic,
            strength=statistic,
            scheme=scheme,
            rng=rng,
            compute_scores=compute_scores,
            cost=10 * n,
            approximate_pvalue=pvalue,
            own_notes=notes,
        )


def _get_columns(sample: Sample) -> tuple[FloatArray, FloatArray]:
    target, predictors = sample.target.values, sample.predictors.values
    return np.ascontiguousarray(target[:, 0]), np.ascontiguousarray(predictors[:, 0])


def _allows_approximation(prepared: PreparedSample) -> bool:
    return len(prepared.sample) > _MAX_PERMUTED_ROWS and prepared.scheme.is_exchangeable


def _compute_xi_variance(probabilities: FloatArray) -> float:
    """Return the limit of n·Var(ξ) under independence (Chatterjee, 2021, Theorem 2.2).

    `probabilities` are those of the target's distinct values, in increasing order.
    """
    cdf = np.cumsum(probabilities)
    survival = 1 - cdf + probabilities
    # The minimum of two independent values of the cdf takes the k-th value with this probability.
    minimum_probabilities = probabilities * (2 * survival - probabilities)
    conditional_means = np.cumsum(probabilities * cdf) + cdf * (1 - cdf)
    numerator = (
        minimum_probabilities @ cdf**2
        - 2 * probabilities @ conditional_means**2
        + (minimum_probabilities @ cdf) ** 2
    )
    return float(numerator / (probabilities @ (survival * (1 - survival))) ** 2)


def _evaluate_correlation(
    target: FloatArray, predictor: FloatArray, prepared: PreparedSample, rng: Seed
) -> Evaluation:
    n = len(target)
    target_unit, predictor_unit = np.empty((2, n))
    statistic, pvalue = _correlate(target, predictor, target_unit, predictor_unit), None
    if _allows_approximation(prepared) and _is_null_normal(target_unit, predictor_unit):
        # Under permutation r has variance 1 / (n − 1), as in this beta distribution.
        pvalue = max(float(special.betainc(n / 2 - 1, 0.5, 1 - statistic**2)), MIN_PVALUE)

    @cache
    def get_sorted_columns() -> tuple[FloatArray, FloatArray]:
        if not _allows_approximation(prepared):
            return target_unit, predictor_unit
        order = argsort_rows(target[:, None], predictor[:, None])
        return target_unit[order], predictor_unit[order]

    def compute_scores(permutations: IntArray) -> FloatArray:
        permuted, fixed = get_sorted_columns()
        return np.asarray(permuted[permutations] @ fixed)

    return PermutationEvaluation(
        statistic=statistic,
        strength=statistic,
        scheme=prepared.scheme,
        rng=rng,
        compute_scores=compute_scores,
        cost=5 * n,
        two_sided=True,
        approximate_pvalue=pvalue,
    )


@jit_compile_fastmath
def _is_null_normal(first: FloatArray, second: FloatArray) -> bool:
    """Check the leading terms of the third and fourth cumulants of r, for two unit vectors."""
    n = len(first)
    first_cubes = second_cubes = first_fourths = second_fourths = 0.0
    for i in range(n):
        first_cubes += first[i] ** 3
        second_cubes += second[i] ** 3
        first_fourths += first[i] ** 4
        second_fourths += second[i] ** 4
    skewness = np.sqrt(n) * first_cubes * second_cubes
    kurtosis = n * (first_fourths - 3 / n) * (second_fourths - 3 / n)
    return bool(
        abs(skewness) <= _MAX_NULL_SKEWNESS and _MIN_NULL_KURTOSIS <= kurtosis <= _MAX_NULL_KURTOSIS
    )


@jit_compile
def _center_at_first(values: FloatArray, output: FloatArray) -> float:
    """Write half of each difference from the first value, and return the largest magnitude.

    This is exact for timestamps, whose mean is not, and halving prevents overflow.
    """
    origin, largest = values[0] / 2, 0.0
    for i in range(len(values)):
        output[i] = values[i] / 2 - origin
        largest = max(largest, abs(output[i]))
    return largest


@jit_compile_fastmath
def _normalize(values: FloatArray, largest: float) -> None:
    """Give `values` mean 0 and norm 1 in place. Dividing by `largest` keeps squares in range."""
    factor, total, square_sum = 1 / max(largest, 1e-300), 0.0, 0.0
    for i in range(len(values)):
        values[i] *= factor
        total += values[i]
    mean = total / len(values)
    for i in range(len(values)):
        square_sum += (values[i] - mean) ** 2
    factor = 1 / np.sqrt(square_sum)
    for i in range(len(values)):
        values[i] = (values[i] - mean) * factor


@jit_compile_fastmath
def _correlate(
    first: FloatArray, second: FloatArray, first_unit: FloatArray, second_unit: FloatArray
) -> float:
    """Return Pearson's r, and write the centered unit vectors, which may overwrite the inputs."""
    if len(first) < 2:
        return np.nan
    first_range = _center_at_first(first, first_unit)
    second_range = _center_at_first(second, second_unit)
    if first_range == 0 or second_range == 0:
        return np.nan
    _normalize(first_unit, first_range)
    _normalize(second_unit, second_range)
    total = 0.0
    for i in range(len(first)):
        total += first_unit[i] * second_unit[i]
    return min(max(total, -1.0), 1.0)


@jit_compile
def _correlate_columns(columns: FloatArray, target: FloatArray, output: FloatArray) -> None:
    work = np.empty((2, len(target)))
    for j in range(len(columns)):
        column, count = columns[j], 0
        for i in range(len(column)):
            work[0, count], work[1, count] = column[i], target[i]
            count += np.isfinite(column[i])
        first, second = work[0, :count], work[1, :count]
        output[j] = _correlate(first, second, first, second)


@jit_compile
def _rank_complete_rows(
    values: FloatArray, order: IntArray, column: FloatArray, row_count: int, ranks: FloatArray
) -> float:
    """Write centered mid-ranks among the `row_count` rows where `column` is finite.

    Returns their sum of squares. The ranks of the other rows are arbitrary.
    """
    start, rank, squares = 0, -row_count / 2, 0.0
    while start < len(order):
        stop, count, value = start + 1, int(np.isfinite(column[order[start]])), values[order[start]]
        while stop < len(order) and values[np.uintp(order[stop])] == value:
            count += np.isfinite(column[np.uintp(order[stop])])
            stop += 1
        midrank = rank + count / 2
        for k in range(start, stop):
            ranks[np.uintp(order[k])] = midrank
        start, rank, squares = stop, rank + count, squares + count * midrank * midrank
    return squares


@jit_compile
def _correlate_ranks(
    columns: FloatArray,
    order: IntArray,
    target: FloatArray,
    target_order: IntArray,
    output: FloatArray,
) -> None:
    ranks = np.empty(len(target))
    for j in range(len(columns)):
        column, rows = columns[j], order[j]
        count = 0
        for value in column:
            count += np.isfinite(value)
        target_squares = _rank_complete_rows(target, target_order, column, count, ranks)
        # Each run of tied values contributes its rank times the sum of its target ranks.
        start, rank, products, squares = 0, -count / 2, 0.0, 0.0
        while start < len(rows):
            stop, value, run_sum = start + 1, column[rows[start]], ranks[rows[start]]
            while stop < len(rows) and column[np.uintp(rows[stop])] == value:
                run_sum += ranks[np.uintp(rows[stop])]
                stop += 1
            if np.isfinite(value):
                midrank = rank + (stop - start) / 2
                products += midrank * run_sum
                squares += midrank * midrank * (stop - start)
                rank += stop - start
            start = stop
        correlation = products / np.sqrt(squares * target_squares)
        output[j] = np.sign(correlation) if abs(correlation) > 1 else correlation
