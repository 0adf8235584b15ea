"""Ridge regression on flexible functions of the conditioning columns."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from tcore.measures._features import EncodedColumn, compute_rank_cosines, expand_cosine
from tcore.resampling import Whitener
from tcore.utils import FloatArray, IntArray

_MAX_LANDMARKS = 120
_MAX_CLASSES = 200
_MAX_ADDITIVE_TERMS = 200
_MAX_TIME_FREQUENCIES = 100
_MAX_PAIRED_COLUMNS = 8
_INDEX_FREQUENCIES = 10
_INDEX_STEPS = 6
_INDEX_KNOTS = np.linspace(-3, 3, 11)
_MAX_INDEX_ROWS = 600
# Penalties half a decade apart, for a basis whose terms have a variance of about 1 or less.
_PENALTIES = np.logspace(-4, 5, 19)


class Residualizer:
    """Removes from any features what the conditioning columns predict of them.

    One eigendecomposition of the basis serves every feature and every penalty.
    """

    def __init__(self, basis: FloatArray, whitener: Whitener | None = None) -> None:
        self._basis, self._whitener = basis, whitener
        whitened = self.whiten(basis).astype(np.float64)
        whitened -= whitened.mean(axis=1, keepdims=True)
        eigenvalues, rotation = np.linalg.eigh(whitened @ whitened.T)
        is_kept = eigenvalues > 1e-8 * eigenvalues.max(initial=1)
        eigenvalues = eigenvalues[is_kept]
        self.n = whitened.shape[1]
        self._rotation = rotation[:, is_kept].T / np.sqrt(eigenvalues)[:, None]
        self._eigenvectors = (self._rotation @ whitened).astype(np.float32)
        self._shrinkage = (eigenvalues / (eigenvalues + _PENALTIES[:, None])).astype(np.float32)

    def whiten(self, values: FloatArray) -> FloatArray:
        return values if self._whitener is None else self._whitener.whiten(values)

    def compute_residuals(self, features: FloatArray) -> tuple[FloatArray, IntArray]:
        """Return the whitened residuals of `features` of shape (..., n), and their penalties."""
        whitened = self.whiten(features)
        residuals, coefficients, penalty_indices = self._fit(whitened.reshape(-1, self.n))
        residuals -= coefficients @ self._eigenvectors
        return residuals.reshape(whitened.shape), penalty_indices.reshape(whitened.shape[:-1])

    def subtract_fit(self, rows: FloatArray) -> FloatArray:
        """Return the residuals of `rows` of shape (count, n), without whitening them."""
        if self._whitener is None:
            return self.compute_residuals(rows)[0]
        coefficients = self._fit(self.whiten(rows))[1]
        return np.asarray(rows - coefficients @ self._rotation @ self._basis, np.float32)

    def _fit(self, rows: FloatArray) -> tuple[FloatArray, FloatArray, IntArray]:
        """Return the centered rows, their shrunken coefficients and their penalty indices.

        The penalty is a decade below the best by generalized cross-validation, since bias
        makes the test liberal where variance only costs power.
        """
        centered = rows - rows.mean(axis=1, keepdims=True)
        coefficients, shrinkage = centered @ self._eigenvectors.T, self._shrinkage
        explained = coefficients**2 @ (shrinkage * (2 - shrinkage)).T
        errors = np.maximum(np.vecdot(centered, centered)[:, None] - explained, 0)
        degrees_of_freedom = self.n - 1 - 1.2 * shrinkage.sum(axis=1)
        criterion = np.where(
            degrees_of_freedom > self.n / 4, errors / np.maximum(degrees_of_freedom, 1) ** 2, np.inf
        )
        penalty_indices = np.maximum(criterion.argmin(axis=1) - 2, 0)
        return centered, coefficients * shrinkage[penalty_indices], penalty_indices

    def compute_variance_inflation(self, first: IntArray, second: IntArray) -> FloatArray:
        """Return how far products of residuals understate the variance of their sum.

        Residuals at the penalty indices `first` and `second` share the directions that were fitted.
        """
        retained = (1 - self._shrinkage.astype(np.float64)) ** 2
        unfitted = self.n - 1 - retained.shape[1]
        traces = retained.sum(axis=1) + unfitted
        inflation = self.n * (retained @ retained.T + unfitted) / np.outer(traces, traces)
        return np.asarray(inflation[first[..., :, None], second])


def build_basis(columns: Sequence[EncodedColumn], target_features: FloatArray) -> FloatArray:
    """Return additive terms, kernel features, and functions of the target's best single index."""
    n = target_features.shape[-1]
    if not columns:
        return np.empty((0, n))
    frequency_count = max(min(round(6 + n ** (1 / 3) / 2), _MAX_ADDITIVE_TERMS // len(columns)), 2)
    linear, numeric, terms = [], [], []
    for column in columns:
        if column.cosine is not None and column.score is not None:
            numeric.append(column.score)
            linear.append(column.score[None])
            count = min(n // 6, _MAX_TIME_FREQUENCIES) if column.is_time else 0
            terms.append(expand_cosine(column.cosine, max(count, frequency_count)))
        if column.classes is not None:
            linear.append(column.compute_indicators(_MAX_CLASSES) * 2)
    points = np.vstack(linear)
    terms.append(3 * points)
    # Polynomials follow the tails, where cosines of ranks are flat.
    terms += [np.array([score**2, score**3 / 6]) for score in numeric]
    terms += [a * b / 2 for a, b in combinations(numeric[:_MAX_PAIRED_COLUMNS], 2)]
    if len(numeric) > 1:
        scores = np.array(numeric, np.float64)
        index, slopes = _fit_single_index(scores, target_features[0])
        # These terms absorb the error in the index's direction, to first order.
        terms.append(3 * scores * slopes / (slopes.std() + 1e-12))
        terms.append(2 * expand_cosine(compute_rank_cosines(index[None])[0], _INDEX_FREQUENCIES))
    if len(columns) > 1:
        terms.append(2 * _compute_kernel_features(points, len(columns)))
    return np.vstack(terms)


def _fit_single_index(points: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the projection of `points` that best predicts `target`, and the fit's slopes.

    Gauss-Newton steps start from the linear direction and from the most curved ones.
    """
    step = max(1, len(target) // _MAX_INDEX_ROWS)
    rows, response = points[:, ::step], target[::step] - target[::step].mean()
    center = rows.mean(axis=1, keepdims=True)
    rows = rows - center
    gram = rows @ rows.T + np.eye(len(rows))
    curvature = np.linalg.eigh(np.linalg.solve(gram, (rows * response) @ rows.T))[1]
    directions = np.array([np.linalg.solve(gram, rows @ response), *curvature.T[[0, -1]]])
    best_error, best_direction, best_coefficients = np.inf, directions[0], _INDEX_KNOTS
    for _ in range(_INDEX_STEPS):
        directions /= (directions @ rows).std(axis=1, keepdims=True) + 1e-12
        offsets = (directions @ rows)[:, None] - _INDEX_KNOTS[:, None]
        bumps = np.exp(-2 * offsets**2)
        normal_matrix = bumps @ bumps.mT + 0.1 * np.eye(len(_INDEX_KNOTS))
        coefficients = np.linalg.solve(normal_matrix, (bumps @ response)[..., None]).mT
        residuals = response - (coefficients @ bumps)[:, 0]
        errors = np.vecdot(residuals, residuals)
        if errors.min() < best_error:
            best_error, best_direction = errors.min(), directions[errors.argmin()].copy()
            best_coefficients = coefficients[errors.argmin(), 0]
        jacobian = coefficients @ (-4 * offsets * bumps) * rows
        damped = jacobian @ jacobian.mT + 1e-3 * gram
        directions += np.linalg.solve(damped, jacobian @ residuals[..., None])[..., 0]
    index = best_direction @ (points - center)
    offsets = index - _INDEX_KNOTS[:, None]
    return index, best_coefficients @ (-4 * offsets * np.exp(-2 * offsets**2))


def _compute_kernel_features(points: FloatArray, column_count: int) -> FloatArray:
    """Return Nyström features of a Matérn 5/2 kernel, for points of shape (dimension, n)."""
    n = points.shape[1]
    indices = np.random.default_rng(0).choice(n, min(_MAX_LANDMARKS, n // 2), replace=False)
    scaled = points.astype(np.float64) * np.sqrt(5 / (3 * column_count))
    norms = np.square(scaled).sum(axis=0)
    distances = np.sqrt(
        np.maximum(norms + norms[indices, None] - 2 * scaled.T[indices] @ scaled, 0)
    )
    kernel = (1 + distances + distances**2 / 3) * np.exp(-distances)
    eigenvalues, eigenvectors = np.linalg.eigh(kernel[:, indices])
    is_kept = eigenvalues > 1e-6 * eigenvalues[-1]
    return np.asarray((eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept])).T @ kernel)
