"""The linear-time form of the multiscale test, for many columns against one target.

Trace correlation at its default slice count covers the fine scales. This adds the coarse ones: the
correlations between the normal scores (trend) and squared centered ranks (spread) of both sides.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy import special

from tcore.core import Variable, compute_ranks
from tcore.resampling import MIN_PVALUE, ResamplingScheme
from tcore.utils import BoolArray, FloatArray, IntArray, Seed, create_rng, jit_compile

type _PowerSums = tuple[float, float, float, float]

# Shares of the level for (trend, spread), on each side.
_FEATURE_WEIGHTS = np.array([0.85, 0.15])
_MAX_TARGET_CLASSES = 8
_MIN_ROWS = 20
# A correlation whose permutation distribution is further from normal than this is not used.
_MAX_NULL_SKEWNESS = _MAX_NULL_KURTOSIS = 0.07
_NULL_REPLICATE_COUNT = 64
_QUANTILE_TABLE_SIZE = 4_096
_MAX_CHUNK_CELLS = 1 << 17


@dataclass(frozen=True, eq=False)
class MultiscaleScreen:
    """Tests numeric columns against one target. One instance serves every batch of columns.

    Attributes
    ----------
    target : Variable
        One complete column, numeric or categorical.
    scheme : ResamplingScheme or None
        The scheme of the target's rows, for the columns that need it.
    rng : int or numpy.random.Generator
        The seed of the scheme's null replicates.
    """

    target: Variable
    scheme: ResamplingScheme | None = None
    rng: Seed = 0

    def compute_pvalues(
        self,
        columns: FloatArray,
        trace_pvalues: FloatArray,
        *,
        order: IntArray | None = None,
        needs_scheme: BoolArray | bool = True,
    ) -> FloatArray:
        """Return each column's p-value over all scales.

        Parameters
        ----------
        columns : ndarray of shape (p, n)
            One numeric column per row, with NaN for a missing value.
        trace_pvalues : ndarray of shape (p,)
            The p-values of trace correlation. One is returned unchanged where the coarse scales
            have no accurate p-value.
        order : ndarray of shape (p, n), optional
            ``np.argsort(columns, axis=1)``, if it is already known.
        needs_scheme : bool or ndarray of shape (p,)
            Whether each column is tested under `scheme`, rather than as independent rows.
        """
        order = np.argsort(columns, axis=1) if order is None else order
        is_dependent = self.scheme is not None and not self.scheme.is_exchangeable
        uses_scheme = np.broadcast_to(np.logical_and(needs_scheme, is_dependent), len(columns))
        coarse, step = np.empty(len(columns)), max(1, _MAX_CHUNK_CELLS // len(self.target))
        for start in range(0, len(columns), step):
            chunk = slice(start, start + step)
            coarse[chunk] = self._test_chunk(columns[chunk], order[chunk], uses_scheme[chunk])
        # Simes's combination of two p-values.
        combined = np.minimum(
            2 * np.minimum(coarse, trace_pvalues), np.maximum(coarse, trace_pvalues)
        )
        return np.where(np.isnan(coarse), trace_pvalues, combined)

    @cached_property
    def _target_features(self) -> tuple[FloatArray, FloatArray]:
        """Standardized features of shape (n, m), and their shares of the level."""
        values = self.target.values[:, 0]
        if self.target.is_scalar:
            ranks = compute_ranks(values)
            features = np.column_stack([special.ndtri(ranks), (ranks - 0.5) ** 2])
            weights = _FEATURE_WEIGHTS
        else:
            sizes = np.bincount(values.astype(np.intp))
            classes = np.argsort(-sizes, stable=True)[: np.count_nonzero(sizes)]
            features = np.equal.outer(values, classes[:_MAX_TARGET_CLASSES]).astype(np.float64)
            weights = np.full(features.shape[1], 1 / features.shape[1])
        if len(np.unique(values)) == 2:  # Every feature of a binary target is the same test.
            features, weights = features[:, :1], np.ones(1)
        return (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-6), weights

    @cached_property
    def _target_powers(self) -> FloatArray:
        """The first four powers of the features, of shape (n, 4m)."""
        features = self._target_features[0]
        squares = features * features
        return np.hstack([features, squares, squares * features, squares * squares])

    @cached_property
    def _null_features(self) -> FloatArray:
        """The features of the scheme's null replicates, of shape (n, replicates × m)."""
        assert self.scheme is not None
        permutations = self.scheme.generate_permutations(
            _NULL_REPLICATE_COUNT, create_rng(self.rng)
        )
        features = self._target_features[0]
        return np.asarray(features[permutations.T].reshape(len(features), -1))

    @cached_property
    def _normal_quantiles(self) -> FloatArray:
        midpoints = (np.arange(_QUANTILE_TABLE_SIZE) + 0.5) / _QUANTILE_TABLE_SIZE
        return np.asarray(special.ndtri(midpoints))

    def _test_chunk(
        self, columns: FloatArray, order: IntArray, uses_scheme: BoolArray
    ) -> FloatArray:
        """Return Bonferroni's p-value over the pairs of features; NaN if none is accurate."""
        (count, n), (target_features, target_weights) = columns.shape, self._target_features
        features, power_sums = np.zeros((count, 2, n)), np.empty((count, 2, 4))
        _fill_rank_features(columns, order, self._normal_quantiles, features, power_sums)
        is_present = ~np.isnan(columns)
        row_counts = np.count_nonzero(is_present, axis=1)[:, None, None]
        target_sums = is_present.astype(np.float64) @ self._target_powers
        target_sums = target_sums.reshape(count, 4, -1).transpose(0, 2, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean, *column_moments = _compute_moments(power_sums / row_counts)
            target_moments = _compute_moments(target_sums / row_counts)[1:]
            variance, skewness, kurtosis = (
                first[:, :, None] * second[:, None, :]
                for first, second in zip(column_moments, target_moments, strict=True)
            )
            products = (features.reshape(-1, n) @ target_features).reshape(count, 2, -1)
            products -= mean[:, :, None] * target_sums[:, None, :, 0]
            z = np.abs(products) / np.sqrt(variance * row_counts**2 / (row_counts - 1))
            pvalues = 2 * special.ndtr(-z)
            if uses_scheme.any():
                offsets = mean[uses_scheme, :, None] * is_present[uses_scheme, None, :]
                null = (features[uses_scheme] - offsets).reshape(-1, n) @ self._null_features
                null = null.reshape(-1, 2, _NULL_REPLICATE_COUNT, len(target_weights))
                t = np.abs(products[uses_scheme] - null.mean(axis=2)) / null.std(axis=2, ddof=1)
                t /= np.sqrt(1 + 1 / _NULL_REPLICATE_COUNT)
                scheme_pvalues = 2 * special.stdtr(_NULL_REPLICATE_COUNT - 1, -t)
                pvalues[uses_scheme] = np.maximum(scheme_pvalues, pvalues[uses_scheme])
            is_accurate = (
                (row_counts >= _MIN_ROWS)
                & (variance > 1e-12)
                & (np.abs(skewness) <= _MAX_NULL_SKEWNESS * np.sqrt(row_counts))
                & (kurtosis <= _MAX_NULL_KURTOSIS * row_counts)
            )
        adjusted = np.where(
            is_accurate, pvalues / np.outer(_FEATURE_WEIGHTS, target_weights), np.nan
        )
        return np.asarray(np.fmin.reduce(adjusted, axis=(1, 2)).clip(MIN_PVALUE, 1))


def _compute_moments(raw: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Return the mean, variance, skewness and excess kurtosis from four raw moments."""
    first, second, third, fourth = np.moveaxis(raw, -1, 0)
    variance = second - first**2
    skewness = (third - 3 * first * second + 2 * first**3) / variance**1.5
    central_fourth = fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4
    return first, variance, skewness, central_fourth / variance**2 - 3


@jit_compile
def _fill_rank_features(
    columns: FloatArray,
    order: IntArray,
    quantiles: FloatArray,
    features: FloatArray,
    power_sums: FloatArray,
) -> None:
    """Write both features of each present value, and the sums of their first four powers."""
    for j in range(len(columns)):
        column, rows, count = columns[j], order[j], columns.shape[1]
        while count > 0 and np.isnan(column[rows[count - 1]]):
            count -= 1
        start, score_sums, spread_sums = 0, (0.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0)
        while start < count:
            stop, value = start + 1, column[np.uintp(rows[start])]
            while stop < count and column[np.uintp(rows[stop])] == value:
                stop += 1
            rank = (start + stop) / (2 * count)
            score, spread = quantiles[np.uintp(rank * len(quantiles))], (rank - 0.5) ** 2
            score_sums = _add_powers(score_sums, score, stop - start)
            spread_sums = _add_powers(spread_sums, spread, stop - start)
            for index in range(start, stop):
                row = np.uintp(rows[index])
                features[j, 0, row], features[j, 1, row] = score, spread
            start = stop
        for k in range(4):
            power_sums[j, 0, k], power_sums[j, 1, k] = score_sums[k], spread_sums[k]


@jit_compile
def _add_powers(sums: _PowerSums, value: float, count: int) -> _PowerSums:
    """Return `sums` plus `count` times the first four powers. A tuple stays in registers."""
    first, square = count * value, value * value
    second = first * value
    return sums[0] + first, sums[1] + second, sums[2] + first * square, sums[3] + second * square
