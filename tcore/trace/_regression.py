"""The regression behind held-out slices: additive ridge, class effects, then kernel ridge.

Each stage fits the residuals of the previous ones, with a penalty chosen by generalized
cross-validation. The kernel stage finds interactions. It learns its metric from the outer product
of its own gradients, which removes irrelevant directions.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tcore.core import Variable
from tcore.trace._ridge import Ridge, RidgeProblem
from tcore.utils import FloatArray, IntArray

_MAX_ONE_HOT_CLASSES = 32
_MAX_NUMERIC_COLUMNS = 128
_MAX_COSINES_PER_COLUMN, _MAX_COSINES = 12, 160
_QUANTILE_COUNT = 65
_MAX_STANDARD_SCORE = 5
_REWEIGHTING_STEPS = 2
_LANDMARK_COUNT = 96
_METRIC_STEPS = 3
_MIN_KERNEL_GAIN = 0.01


class Features(NamedTuple):
    """The additive basis, the kernel's coordinates, and the codes of columns with many classes."""

    basis: FloatArray
    coordinates: FloatArray
    codes: IntArray

    def take(self, indices: IntArray) -> Features:
        return Features(self.basis[indices], self.coordinates[indices], self.codes[indices])


class FeatureEncoder:
    """Encodes rows of `predictors`, with scales and quantiles from the rows at `indices`."""

    def __init__(self, predictors: Variable, indices: IntArray) -> None:
        self._values, levels = predictors.values, predictors.levels
        class_counts = [0 if each is None else len(each) for each in levels]
        self._numeric = [j for j, count in enumerate(class_counts) if count == 0]
        self._coded = [j for j, count in enumerate(class_counts) if count > _MAX_ONE_HOT_CLASSES]
        self._one_hot = [
            (j, c) for j, c in enumerate(class_counts) if 0 < c <= _MAX_ONE_HOT_CLASSES
        ]
        numbers = self._values[indices][:, self._numeric]
        self._center, self._scale = _estimate_location_and_scale(numbers)
        self._projection: FloatArray | None = None
        if len(self._numeric) > _MAX_NUMERIC_COLUMNS:
            self._projection = compute_principal_axes(
                self._standardize(numbers), _MAX_NUMERIC_COLUMNS
            )
            self._projection /= (self._standardize(numbers) @ self._projection[:, 0]).std() or 1.0
        sorted_scores = np.sort(self._compute_scores(numbers), axis=0)
        knots = sorted_scores[np.linspace(0, len(indices) - 1, _QUANTILE_COUNT).astype(np.intp)]
        self._knots = [np.unique(column) for column in knots.T]
        self._knot_ranks = [np.linspace(0, np.pi, len(each)) for each in self._knots]
        column_count = len(self._knots)
        cosine_count = min(_MAX_COSINES_PER_COLUMN, _MAX_COSINES // max(column_count, 1))
        self._frequencies = np.arange(1, cosine_count + 1)
        widths = [cosine_count + 2] * column_count + [count for _, count in self._one_hot] + [1]
        # The index of the predictor that each column of the basis belongs to.
        self.terms = np.repeat(np.arange(len(widths)), widths)

    def encode(self, indices: IntArray) -> Features:
        values = self._values[indices]
        scores = self._compute_scores(values[:, self._numeric])
        ranks = np.empty_like(scores)
        for j, knots in enumerate(self._knots):
            ranks[:, j] = np.interp(scores[:, j], knots, self._knot_ranks[j])
        clipped = np.clip(scores, -_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)[:, :, None]
        cosines = np.cos((ranks[:, :, None] * self._frequencies).astype(np.float32))
        curves = np.concatenate([clipped, clipped**2 / 3, cosines / self._frequencies], axis=2)
        # The last column keeps both matrices non-empty if every predictor has many classes.
        indicators = [values[:, [j]] == np.arange(count) for j, count in self._one_hot]
        indicators.append(np.zeros((len(values), 1)))
        return Features(
            np.hstack([curves.reshape(len(values), -1), *indicators]),
            np.hstack([clipped[:, :, 0], *indicators]),
            values[:, self._coded].astype(np.intp),
        )

    def _standardize(self, numbers: FloatArray, limit: float = _MAX_STANDARD_SCORE) -> FloatArray:
        with np.errstate(over="ignore"):
            return np.asarray(np.clip((numbers - self._center) / self._scale, -limit, limit))

    def _compute_scores(self, numbers: FloatArray) -> FloatArray:
        if self._projection is None:
            return self._standardize(numbers, 1e100)
        return self._standardize(numbers) @ self._projection


def standardize_robustly(numbers: FloatArray) -> FloatArray:
    """Return columns with about unit variance, and with outliers clipped."""
    center, scale = _estimate_location_and_scale(numbers)
    with np.errstate(over="ignore"):
        scores = (numbers - center) / scale
    return np.asarray(np.clip(scores, -_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE))


def compute_principal_axes(matrix: FloatArray, count: int) -> FloatArray:
    """Return the leading `count` right singular vectors of the column-centered `matrix`."""
    centered = matrix - matrix.mean(axis=0)
    if len(centered) < centered.shape[1]:
        return np.array(np.linalg.svd(centered, full_matrices=False).Vh[:count].T)
    return np.array(np.linalg.eigh(centered.T @ centered).eigenvectors[:, : -count - 1 : -1])


def _estimate_location_and_scale(numbers: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the median, and a quarter of the range of the central 95% (or else of all) values."""
    ranks = np.rint(np.array([0, 0.025, 0.5, 0.975, 1]) * (len(numbers) - 1)).astype(np.intp)
    minimum, low, median, high, maximum = np.sort(numbers, axis=0)[ranks]
    scale = np.where(high > low, high / 4 - low / 4, maximum / 4 - minimum / 4)
    return median, np.where(scale > 0, scale, 1.0)


@dataclass(frozen=True, eq=False)
class _KernelRidge:
    """Nyström ridge regression with a Matérn 3/2 kernel on ``coordinates @ metric``."""

    metric: FloatArray
    landmarks: FloatArray
    ridge: Ridge
    is_active: np.ndarray

    @classmethod
    def fit(
        cls, coordinates: FloatArray, responses: FloatArray, rng: np.random.Generator
    ) -> Self | None:
        """Return None if the isotropic kernel improves no response."""
        indices = rng.permutation(len(coordinates))[: min(_LANDMARK_COUNT, len(coordinates) // 2)]
        metric: FloatArray = np.eye(coordinates.shape[1])
        is_active = None
        for step in range(_METRIC_STEPS + 1):
            metric = metric / ((coordinates @ metric).var(axis=0).sum() ** 0.5 or 1.0)
            points = coordinates @ metric
            kernel, decay = _evaluate_kernel(points, points[indices])
            eigenvalues, eigenvectors = np.linalg.eigh(kernel[indices])
            is_kept = eigenvalues > 1e-9 * eigenvalues[-1]
            whitening = eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept])
            ridge = RidgeProblem(kernel, responses).fit_transformed(whitening)
            # Only the first GCV score is unbiased: later metrics are fitted to the responses.
            is_active = ridge.gcv_gains > _MIN_KERNEL_GAIN if is_active is None else is_active
            if not is_active.any():
                return None
            model = cls(metric, points[indices], ridge, is_active)
            if step < _METRIC_STEPS:
                metric = model._compute_next_metric(points, decay)
        return model

    def predict(self, coordinates: FloatArray) -> FloatArray:
        kernel, _ = _evaluate_kernel(coordinates @ self.metric, self.landmarks)
        return np.asarray(self.ridge.predict(kernel) * self.is_active)

    def _compute_next_metric(self, points: FloatArray, decay: FloatArray) -> FloatArray:
        """Return the square root of the mean outer product of the fit's gradients."""
        outer_products = np.zeros_like(self.metric)
        for weights in self.ridge.coefficients.T[self.is_active]:
            gradients = decay @ (weights[:, None] * self.landmarks)
            gradients -= (decay @ weights)[:, None] * points
            outer_products += gradients.T @ gradients
        eigenvalues, eigenvectors = np.linalg.eigh(self.metric @ outer_products @ self.metric.T)
        return np.asarray(eigenvectors * np.maximum(eigenvalues, 0) ** 0.5)


def _evaluate_kernel(points: FloatArray, landmarks: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return (1 + r)·exp(−r), and exp(−r), which is its derivative divided by −r."""
    distances = points @ (-2 * landmarks.T)
    distances += np.vecdot(points, points)[:, None]
    distances += np.vecdot(landmarks, landmarks)
    np.sqrt(np.abs(distances, out=distances), out=distances)
    decay = np.exp(-distances)
    distances += 1
    return np.multiply(distances, decay, out=distances), decay


class Regression:
    """The fitted stages. `cv_predictions` approximates leave-one-out predictions of `responses`."""

    def __init__(
        self, features: Features, terms: IntArray, responses: FloatArray, rng: np.random.Generator
    ) -> None:
        self._additive = _fit_additive(features.basis, terms, responses)
        residuals = responses - self._additive.predict(features.basis)
        degrees_of_freedom = 1 + self._additive.degrees_of_freedom
        self._class_effects = []
        for codes in features.codes.T:
            effects, effect_count = _fit_class_effects(codes, residuals)
            self._class_effects.append(effects)
            residuals, degrees_of_freedom = (
                residuals - effects[codes],
                degrees_of_freedom + effect_count,
            )
        self._kernel = _KernelRidge.fit(features.coordinates, residuals, rng)
        if self._kernel is not None:
            residuals = residuals - self._kernel.predict(features.coordinates)
            degrees_of_freedom += self._kernel.ridge.degrees_of_freedom * self._kernel.is_active
        leverage = np.minimum(degrees_of_freedom / len(responses), 0.9)
        self.cv_predictions = responses - residuals / (1 - leverage)

    def predict(self, features: Features) -> FloatArray:
        predictions = self._additive.predict(features.basis)
        for codes, effects in zip(features.codes.T, self._class_effects, strict=True):
            predictions += effects[np.minimum(codes, len(effects) - 1)]
        if self._kernel is not None:
            predictions += self._kernel.predict(features.coordinates)
        return predictions


def _fit_additive(basis: FloatArray, terms: IntArray, responses: FloatArray) -> Ridge:
    """Reweight the penalty by term, which approximates the group lasso."""
    problem = RidgeProblem(basis, responses)
    ridge = problem.fit_scaled(np.ones(len(terms)))
    for _ in range(_REWEIGHTING_STEPS):
        scales = np.bincount(terms, (ridge.coefficients**2).sum(axis=1)) ** 0.25
        ridge = problem.fit_scaled(scales[terms] / (scales.max() or 1.0))
    return ridge


def _fit_class_effects(codes: IntArray, residuals: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return random-effect class means, with a last row of zeros, and their degrees of freedom."""
    sizes = np.bincount(codes, minlength=codes.max() + 2)[:, None]
    sums = np.column_stack([np.bincount(codes, column, len(sizes)) for column in residuals.T])
    means = sums / np.maximum(sizes, 1)
    within_squares = ((residuals - means[codes]) ** 2).sum(axis=0)
    noise = np.maximum(within_squares / max(len(codes) - np.count_nonzero(sizes), 1), 1e-12)
    signal = np.maximum(residuals.var(axis=0) - noise, 0)
    shrinkage = sizes * signal / (sizes * signal + noise)
    return means * shrinkage, shrinkage.sum(axis=0)
