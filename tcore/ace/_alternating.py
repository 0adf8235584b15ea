"""Iterative algorithms for g: Algorithms 1 to 3 of Domanovitz and Erez, and Tibshirani's AVAS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression

from tcore.ace._basis import Basis
from tcore.ace._design import build_design_matrix, evaluate_basis, select_blocks, split_rows
from tcore.ace._moments import SufficientStatistics, TrainingData, project_rows
from tcore.utils import FloatArray

# Maps the covariances of a g with the predictor parameters to the parameters of its regression.
type Regression = Callable[[FloatArray], FloatArray]

_MAX_TARGET_BINS = 1_000
_MAX_ITERATIONS = 500
_TOLERANCE = 1e-8
_MAX_AVAS_ITERATIONS = 20
_AVAS_TOLERANCE = 1e-2
_VARIANCE_BIN_COUNT = 64


@dataclass(frozen=True, eq=False)
class BinnedTarget:
    """The target's distinct values, pooled if there are many, so that an iteration is cheap.

    `cross_covariance` has the covariance of each predictor parameter with each bin's indicator.
    """

    values: FloatArray
    fractions: FloatArray
    cross_covariance: FloatArray

    @classmethod
    def from_data(cls, data: TrainingData, statistics: SufficientStatistics) -> Self:
        edges = np.unique(data.target)
        if len(edges) > _MAX_TARGET_BINS:
            edges = edges[np.arange(_MAX_TARGET_BINS) * len(edges) // _MAX_TARGET_BINS]
        bins = np.searchsorted(edges, data.target, side="right") - 1
        weights = data.weights
        sizes = np.bincount(bins, weights)
        values = edges + np.bincount(bins, weights * (data.target - edges[bins])) / sizes

        sums = -np.outer(np.concatenate(statistics.term_means), sizes)
        indicators = evaluate_basis(Basis(edges), edges)
        for rows in split_rows(len(data)):
            design = build_design_matrix(select_blocks(statistics.terms, data.predictors[rows]))
            weighted = design.scale_rows(weights[rows])
            sums += weighted.compute_cross_products(indicators, bins[None, rows])[0]
        total = sizes.sum()
        return cls(
            values, sizes / total, project_rows(statistics.reparameterizations, sums / total)
        )

    def fit_monotone(self, regress: Regression) -> FloatArray:
        """Return g at `values` by Algorithms 1 and 2. `regress` is the limit of the inner loop."""
        g, explained = self._standardize(self.values), 0.0
        for _ in range(_MAX_ITERATIONS):
            covariances = self.cross_covariance @ g
            parameters = regress(covariances)
            previous, explained = explained, float(parameters @ covariances)
            if explained - previous < _TOLERANCE:  # e² of equation 8 is 1 − explained.
                break
            conditional_means = parameters @ self.cross_covariance / self.fractions
            g = self._standardize(isotonic_regression(conditional_means, weights=self.fractions).x)
        return g

    def regularize(self, g: FloatArray, kappa: float) -> FloatArray:
        """Apply Algorithm 3: add κy to the inverse of g, invert again, and add κy once more.

        On the graph of g the two inversions are one shear, which is also defined where g is flat.
        Both axes are standardized first, or the result would depend on the units of y.
        """
        z = self._standardize(self.values)
        return self._standardize(np.interp(z, z + kappa * g, g) + kappa * z)

    def _standardize(self, increasing: FloatArray) -> FloatArray:
        centered = (increasing - increasing[0]) / (increasing[-1] - increasing[0])
        centered -= self.fractions @ centered
        return np.asarray(centered / np.sqrt(self.fractions @ centered**2))


def fit_avas(
    data: TrainingData, statistics: SufficientStatistics, regress: Regression
) -> FloatArray:
    """Return the increments of a g with variance 1 that stabilizes the residual variance.

    Each iteration estimates the residual standard deviation σ as a function of Σf, and composes g
    with the integral of 1/σ (Tibshirani, 1988).
    """
    knots = statistics.target_basis.knots
    designs = [
        build_design_matrix(select_blocks(statistics.terms, data.predictors[rows]))
        for rows in split_rows(len(data))
    ]

    def standardize(increments: FloatArray) -> tuple[FloatArray, FloatArray]:
        increments = increments / np.sqrt(increments @ statistics.target_covariance @ increments)
        return increments, statistics.expand_target_parameters(increments)

    increments, g = standardize(np.diff(knots) / np.ptp(knots))
    for _ in range(_MAX_AVAS_ITERATIONS):
        parameters = regress(statistics.cross_covariance @ increments)
        coefficients = statistics.expand_parameters(parameters[:, None])
        scores = np.concatenate([design.multiply(coefficients)[:, 0] for design in designs])
        if np.ptp(scores) < 1e-9:
            break
        residuals = np.interp(data.target, knots, g) - scores
        log_scales = _smooth_log_scale(scores, residuals, data.weights, (g[1:] + g[:-1]) / 2)
        previous, (increments, g) = g, standardize(increments * np.exp(-log_scales))
        if statistics.target_means @ (g - previous) ** 2 < _AVAS_TOLERANCE**2:
            break
    return increments


def _smooth_log_scale(
    scores: FloatArray, residuals: FloatArray, weights: FloatArray, points: FloatArray
) -> FloatArray:
    """Estimate log E|residual| at the scores `points`, by binned local linear regression."""
    order = np.argsort(scores)
    bin_count = min(_VARIANCE_BIN_COUNT, max(len(order) // 10, 2))
    # Edges are values, so that tied scores share a bin whatever the row order.
    edges = scores[order[np.arange(1, bin_count) * len(order) // bin_count]]
    bins = np.unique(np.searchsorted(edges, scores, side="right"), return_inverse=True)[1]
    sizes = np.bincount(bins, weights)
    centers = np.bincount(bins, weights * scores) / sizes
    log_scales = np.log(np.bincount(bins, weights * np.abs(residuals)) / sizes + 1e-3)
    distances = centers - points.clip(centers[0], centers[-1])[:, None]
    bandwidth = 2 * scores.std() * len(order) ** -0.2
    bandwidths = np.maximum(bandwidth, np.abs(distances).min(axis=1, keepdims=True))
    kernel = sizes * np.exp(-0.5 * (distances / bandwidths) ** 2)
    kernel /= kernel.sum(axis=1, keepdims=True)
    offsets = np.vecdot(kernel, distances)
    deviations = distances - offsets[:, None]
    spread = np.vecdot(kernel, deviations**2) + 1e-2 * bandwidth**2
    return np.asarray(kernel @ log_scales - offsets * ((kernel * deviations) @ log_scales) / spread)
