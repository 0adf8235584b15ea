"""Surrogates of a numeric time series or panel, as permutations of its rows.

The coefficients of a series in the cosine basis are nearly independent, whether it is white
noise, an autoregression or a random walk (Müller and Watson, 2008). Random signs on them give a
series with the same spectrum and no relation to any other. No model is fitted.
"""

import numpy as np
lazy from scipy import fft, special

from tcore.core import compute_ranks
from tcore.resampling._diagnostics import compute_autocorrelations
from tcore.resampling._partition import Partition, argsort_random_keys
from tcore.utils import FloatArray, IntArray

# With at least this many rows per time point, the means over rows show a shared time effect.
_MIN_ROWS_PER_TIME = 3
_MAX_SKEWNESS = 1.0
_MAX_KURTOSIS = 4.5
_MAX_CUTOFF = 8
_BISECTION_STEPS = 7
_CALIBRATION_DRAWS = 6


class SurrogateSampler:
    """Splits a target into time effects, group effects and residuals, and randomizes each."""

    def __init__(self, values: FloatArray, times: Partition, groups: Partition | None) -> None:
        self._times, self._groups = times, groups
        self._value_order = np.argsort(values, stable=True)
        self._series_order = times.order if groups is None else groups.argsort(times.labels)
        scores = _compute_scores(values, self._series_order)
        self._has_time_effect = groups is None or times.mean_size >= _MIN_ROWS_PER_TIME
        if groups is not None:
            if not self._has_time_effect:
                # The rows form either one series or one per group, whichever is smoother.
                centered = groups.center(scores)
                pooled, within = (
                    compute_autocorrelations(series, 1)[0]
                    for series in (times.compute_means(centered), centered[self._series_order])
                )
                self._has_time_effect = pooled > max(within, 0)
            is_dense = times.mean_size >= _MIN_ROWS_PER_TIME
            self._group_means = groups.compute_means(times.center(scores) if is_dense else scores)
            scores = scores - self._group_means[groups.labels]
        time_means = times.compute_means(scores) * self._has_time_effect
        self._time_coefficients = fft.dct(time_means)
        self._residuals = scores - time_means[times.labels]

    def draw(self, rng: np.random.Generator) -> IntArray:
        """Return the permutation that gives the observed values the ranks of one surrogate."""
        times, groups = self._times, self._groups
        surrogate = _draw_series(self._time_coefficients, rng)[times.labels]
        if groups is not None:
            surrogate += self._group_means[groups.draw_donors(rng)][groups.labels]
            residuals = self._draw_group_series(groups, rng)
            surrogate += times.center(residuals) if self._has_time_effect else residuals
        elif times.mean_size > 1:
            surrogate[times.order] += self._residuals[times.draw_shuffled_order(rng)]
        permutation = np.empty(len(surrogate), np.intp)
        permutation[argsort_random_keys(surrogate)] = self._value_order
        return permutation

    def _draw_group_series(self, groups: Partition, rng: np.random.Generator) -> FloatArray:
        residuals = np.empty(len(self._residuals))
        for size in np.unique(groups.sizes):
            rows = self._series_order[groups.starts[groups.sizes == size, None] + np.arange(size)]
            residuals[rows] = _draw_series(fft.dct(self._residuals[rows]), rng)
        return residuals


class DiscreteSurrogateSampler(SurrogateSampler):
    """Surrogates of one series of classes or heavily tied values.

    Rounding a surrogate to the observed values makes it less persistent. So its spectrum is
    low-pass filtered, at the cutoff where it changes value as often as the target does.
    """

    def __init__(self, values: FloatArray, times: Partition) -> None:
        super().__init__(values, times, None)
        order, coefficients = times.order, self._time_coefficients
        frequencies = np.arange(times.count)
        observed_changes = np.count_nonzero(np.diff(values[order]))
        low, high = 0.0, np.log(_MAX_CUTOFF * times.count)
        for _ in range(_BISECTION_STEPS):
            middle, rng = (low + high) / 2, np.random.default_rng(0)
            self._time_coefficients = coefficients / np.hypot(1, frequencies / np.exp(middle))
            draws = (values[self.draw(rng)][order] for _ in range(_CALIBRATION_DRAWS))
            changes = np.mean([np.count_nonzero(np.diff(draw)) for draw in draws])
            low, high = (low, middle) if changes > observed_changes else (middle, high)


def _compute_scores(values: FloatArray, series_order: IntArray) -> FloatArray:
    """Return the values, or if they are far from normal, the transform with the most even steps.

    Normal scores alone would not do: they roughen a random walk that is skewed by chance.
    """
    scores = _standardize_values(values)
    if abs(np.mean(scores**3)) <= _MAX_SKEWNESS and np.mean(scores**4) <= _MAX_KURTOSIS:
        return scores
    transforms = [scores, np.asarray(special.ndtri(compute_ranks(values)))]
    if values.min() > 0:
        transforms.append(np.log(values))

    def compute_step_kurtosis(transform: FloatArray) -> float:
        squares = np.diff(transform[series_order]) ** 2
        return float(np.mean(squares**2) / np.mean(squares) ** 2)

    return min(transforms, key=compute_step_kurtosis)


def _standardize_values(values: FloatArray) -> FloatArray:
    scaled = values / np.abs(values).max()
    return np.asarray((scaled - scaled.mean()) / scaled.std())


def _draw_series(coefficients: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return the series that has these cosine coefficients, with random signs."""
    signs = 1 - 2 * rng.integers(2, size=coefficients.shape, dtype=np.int8)
    return np.asarray(fft.idct(coefficients * signs))
