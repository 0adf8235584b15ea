"""The target given the fitted scores: conditional means, quantiles and class probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tcore.ace._cross_validation import Fold
from tcore.ace._fit import AdditiveFit, Fitter, TargetFit
from tcore.ace._moments import TrainingData
from tcore.utils import FloatArray, IntArray

_FLAT_TOLERANCE = 1e-9
# Flat stretches of g are given this total rise, in standard deviations, to make g invertible.
_MIN_TOTAL_INCREMENT = 0.04
_BOUNDARY_MARGIN = 0.02
_ROWS_PER_WINDOW = 150
_MAX_WINDOW_COUNT = 16
_GRID_SIZE = 192
_PROBABILITIES = np.linspace(0, 1, 1_001)
_NOMINAL_LEVELS = np.linspace(0, 1, 41)
_COVERAGE_TOLERANCE = 0.01
_MAX_CALIBRATION_ROWS = 20_000
_RESIDUAL_BIN_COUNT = 200
_WEIGHT_PRIOR_VARIANCE = 0.1
_COVARIANCE_RIDGE = 1e-9


@dataclass(frozen=True, eq=False)
class InvertibleTransform:
    """A strictly increasing version of a monotone g, as its values at `knots`."""

    knots: FloatArray
    values: FloatArray

    @classmethod
    def from_fit(cls, target: TargetFit) -> Self:
        g = target.coefficients[:, 0]
        increments = np.maximum(np.diff(g), _MIN_TOTAL_INCREMENT / len(g))
        values = np.append(0, increments.cumsum())
        return cls(target.basis.knots, values + (g - values).mean())

    def apply(self, target: FloatArray) -> FloatArray:
        return np.asarray(np.interp(target, self.knots, self.values))

    def invert(self, scores: FloatArray) -> FloatArray:
        return np.asarray(np.interp(scores, self.values, self.knots))

    def invert_interval(self, low: FloatArray, high: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Invert both bounds. One that is near the end of g's range is extended to it.

        Otherwise a bound just above 0 would miss every row of a target that is often exactly 0.
        """
        low = np.where(low < self.values[0] + _BOUNDARY_MARGIN, self.values[0], low)
        high = np.where(high > self.values[-1] - _BOUNDARY_MARGIN, self.values[-1], high)
        return self.invert(low), self.invert(high)


@dataclass(frozen=True, eq=False)
class ResidualQuantiles:
    """Quantiles of g(y) − Σf in overlapping windows of Σf, centered at `centers`.

    `coverages` has the observed coverage of the central interval at each of `_NOMINAL_LEVELS`.
    """

    centers: FloatArray
    quantiles: FloatArray
    coverages: FloatArray

    @classmethod
    def from_residuals(cls, scores: FloatArray, residuals: FloatArray, data: TrainingData) -> Self:
        order = np.lexsort((scores, residuals))
        scores, residuals, sample_weight = scores[order], residuals[order], data.weights[order]
        centers, quantiles = _choose_window_centers(scores), []
        positions = np.interp(scores, centers, np.arange(len(centers)))
        for index in range(len(centers)):
            rows = np.flatnonzero(np.abs(positions - index) < 1)
            weights = sample_weight[rows] * (1 - np.abs(positions[rows] - index))
            # The weighted form of the plotting position i / (n + 1).
            extra = weights @ weights / weights.sum()
            probabilities = (weights.cumsum() + (extra - weights) / 2) / (weights.sum() + extra)
            quantiles.append(np.interp(_PROBABILITIES, probabilities, residuals[rows]))
        uncalibrated = cls(centers, np.array(quantiles), _NOMINAL_LEVELS)
        rows = np.arange(0, len(scores), len(scores) // _MAX_CALIBRATION_ROWS + 1)
        scores, transformed = scores[rows], scores[rows] + residuals[rows]
        # Bounds are clipped to the range of y, so an extreme value can be missed on one side only.
        target = data.target[order[rows]]
        is_minimum, is_maximum = target == data.target.min(), target == data.target.max()
        coverages = []
        for level in _NOMINAL_LEVELS:
            low, high = (
                uncalibrated.compute_quantile(scores, 0.5 + s * level) for s in (-0.5, 0.5)
            )
            is_covered = ((low <= transformed) | is_maximum) & ((transformed <= high) | is_minimum)
            coverages.append(sample_weight[rows] @ is_covered)
        return replace(uncalibrated, coverages=np.array(coverages) / sample_weight[rows].sum())

    def compute_quantile(self, scores: FloatArray, probability: float) -> FloatArray:
        """Return the conditional quantile of g(y) at each score."""
        offsets = [np.interp(probability, _PROBABILITIES, row) for row in self.quantiles]
        return np.asarray(scores + np.interp(scores, self.centers, offsets))

    def calibrate_level(self, level: float) -> float:
        """Return the nominal level that covers `level`. Ties in y, as at 0, make it smaller."""
        excess = float(np.interp(level, _NOMINAL_LEVELS, self.coverages)) - level
        if excess < _COVERAGE_TOLERANCE:
            return level
        return float(np.interp(level + _COVERAGE_TOLERANCE, self.coverages, _NOMINAL_LEVELS))


@dataclass(frozen=True, eq=False)
class SmearingEstimate:
    """E[y | Σf] for one `fit`, tabulated on a `grid` of scores."""

    fit: AdditiveFit
    grid: FloatArray
    means: FloatArray

    @classmethod
    def from_data(cls, fit: AdditiveFit, data: TrainingData) -> Self:
        """Average g⁻¹(score + residual) over the rows with similar scores.

        This is Duan's smearing estimate, localized to allow for heteroscedastic residuals.
        """
        transform = InvertibleTransform.from_fit(fit.target)
        scores = fit.compute_scores(data.predictors)[:, 0]
        residuals = transform.apply(data.target) - scores
        low, high = min(transform.values[0], scores.min()), max(transform.values[-1], scores.max())
        padding = 2 * residuals.std()
        grid = np.union1d(np.linspace(low - padding, high + padding, _GRID_SIZE), transform.values)
        centers, means = _choose_window_centers(scores), np.zeros(len(grid))
        row_positions, grid_positions = (
            np.interp(each, centers, np.arange(len(centers))) for each in (scores, grid)
        )
        scaled = (residuals - residuals.min()) / (np.ptp(residuals) + 1e-300)
        bins = (_RESIDUAL_BIN_COUNT * scaled).astype(np.intp)
        for index in range(len(centers)):
            rows = np.flatnonzero(np.abs(row_positions - index) < 1)
            weights = data.weights[rows] * (1 - np.abs(row_positions[rows] - index))
            sizes = np.bincount(bins[rows], weights)
            offsets = (
                np.bincount(bins[rows], weights * residuals[rows])[sizes > 0] / sizes[sizes > 0]
            )
            mixture = np.maximum(1 - np.abs(grid_positions - index), 0)
            smeared = transform.invert(grid[mixture > 0, None] + offsets)
            means[mixture > 0] += mixture[mixture > 0] * (
                smeared @ (sizes[sizes > 0] / sizes.sum())
            )
        return cls(fit, grid, means)

    def predict(self, predictors: FloatArray) -> FloatArray:
        scores = self.fit.compute_scores(predictors)[:, 0]
        return np.asarray(np.interp(scores, self.grid, self.means))


@dataclass(frozen=True, eq=False)
class ConditionalMean:
    """E[y | x], as a weighted mean of the smearing estimates with the fitted g and with g = y.

    The g that maximizes the correlation need not minimize the squared error in y's units, so
    `linear_weight` is estimated on held-out rows.
    """

    transformed: SmearingEstimate
    linear: SmearingEstimate
    linear_weight: float

    @classmethod
    def from_fit(cls, fitter: Fitter, fit: AdditiveFit, linear_weight: float = 0.0) -> Self:
        data = fitter.get_data()
        transformed, linear = (SmearingEstimate.from_data(f, data) for f in (fit, fitter.fit(1.0)))
        return cls(transformed, linear, linear_weight)

    def predict(self, predictors: FloatArray) -> FloatArray:
        transformed = self.transformed.predict(predictors)
        return transformed + self.linear_weight * (self.linear.predict(predictors) - transformed)


def estimate_linear_weight(
    data: TrainingData, folds: Sequence[Fold], fits: Sequence[AdditiveFit]
) -> float:
    """Return the least-squares weight of `ConditionalMean.linear`, shrunk toward 1/2."""
    errors, differences = np.zeros((2, len(data)))
    for fold, fit in zip(folds, fits, strict=True):
        if is_monotone(fit.target):
            mean, rows = ConditionalMean.from_fit(fold.fitter, fit), data.take(fold.held_out)
            transformed = mean.transformed.predict(rows.predictors)
            errors[fold.held_out] = rows.target - transformed
            differences[fold.held_out] = mean.linear.predict(rows.predictors) - transformed
    scale = np.sqrt(data.weights) / np.ptp(data.target)
    errors, differences = errors * scale, differences * scale
    if (squared_norm := differences @ differences) < 1e-20:
        return 0.0
    weight = errors @ differences / squared_norm
    variance = np.sum(((errors - weight * differences) * differences) ** 2) / squared_norm**2
    reliability = _WEIGHT_PRIOR_VARIANCE / (_WEIGHT_PRIOR_VARIANCE + variance)
    return float(np.clip(0.5 + reliability * (weight - 0.5), 0, 1))


@dataclass(frozen=True, eq=False)
class LinearDiscriminant:
    """Linear discriminant analysis of all class scores, for the classes with `codes`."""

    codes: IntArray
    slopes: FloatArray
    intercepts: FloatArray

    @classmethod
    def from_scores(cls, scores: FloatArray, target: FloatArray, sample_weight: FloatArray) -> Self:
        codes, labels = np.unique(target.astype(np.intp), return_inverse=True)
        sizes = np.bincount(labels, sample_weight)
        sums = [np.bincount(labels, sample_weight * score) for score in scores.T]
        means = np.column_stack(sums) / sizes[:, None]
        deviations = scores - means[labels]
        covariance = (deviations.T * sample_weight) @ deviations / sizes.sum()
        covariance += _COVARIANCE_RIDGE * np.eye(len(covariance))
        slopes = np.linalg.solve(covariance, means.T)
        return cls(codes, slopes, np.log(sizes) - np.vecdot(means, slopes.T) / 2)

    def predict_probabilities(self, scores: FloatArray) -> FloatArray:
        logits = scores @ self.slopes + self.intercepts
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def predict_codes(self, scores: FloatArray) -> IntArray:
        return np.asarray(self.codes[np.argmax(scores @ self.slopes + self.intercepts, axis=1)])


def is_monotone(target: TargetFit) -> bool:
    return bool(np.diff(target.coefficients[:, 0]).min() >= -_FLAT_TOLERANCE)


def invert_target(target: TargetFit, scores: FloatArray) -> FloatArray:
    """Return g⁻¹(`scores`), with each flat stretch of g reduced to its midpoint."""
    knots, g = target.basis.knots, target.coefficients[:, 0]
    increasing = np.flatnonzero(np.diff(g) > _FLAT_TOLERANCE)
    first, last = np.append(0, increasing + 1), np.append(increasing, len(g) - 1)
    return np.asarray(np.interp(scores, g[first], (knots[first] + knots[last]) / 2))


def _choose_window_centers(scores: FloatArray) -> FloatArray:
    count = min(max(len(scores) // _ROWS_PER_WINDOW, 1), _MAX_WINDOW_COUNT)
    return np.unique(np.quantile(scores, (np.arange(count) + 0.5) / count, method="nearest"))
