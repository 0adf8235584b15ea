"""Ridge regression, with each response's penalty chosen by generalized cross-validation (GCV)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
lazy from scipy.linalg import eigvalsh_tridiagonal, lapack

from tcore.utils import FloatArray, IntArray

_RELATIVE_PENALTIES = np.logspace(-7, 2, 19)
# Counting each degree of freedom 1.4 times corrects GCV's tendency to undersmooth.
_GCV_INFLATION = 1.4
_LAPACK_BLOCK_SIZE = 8


@dataclass(frozen=True, eq=False)
class Ridge:
    """A fitted regression. The last axis of each array runs over the responses."""

    coefficients: FloatArray
    intercepts: FloatArray
    degrees_of_freedom: FloatArray
    gcv_gains: FloatArray

    def predict(self, design: FloatArray) -> FloatArray:
        return np.asarray(design @ self.coefficients + self.intercepts)


class RidgeProblem:
    """A least-squares problem with an intercept, which can be fitted under several penalties."""

    def __init__(self, design: FloatArray, responses: FloatArray) -> None:
        self._design_means, self._response_means = design.mean(axis=0), responses.mean(axis=0)
        self._design = design - self._design_means
        self._responses = responses - self._response_means
        self._totals = np.vecdot(self._responses.T, self._responses.T)

    def fit_scaled(self, scales: FloatArray) -> Ridge:
        """Penalize the squared coefficients of the features ``design * scales``."""
        if len(self._design) < len(scales):
            features = self._design * scales
            path = _PenaltyPath.solve(features @ features.T, self._responses)
            # In this dual form, the residuals are the penalty times the solutions.
            weights, *scores = self._select_penalties(path, path.penalties**2 * path.squares)
            return self._build_ridge(scales[:, None] * (features.T @ weights), *scores)
        gram, cross_products = self._products
        path = _PenaltyPath.solve(scales[:, None] * gram * scales, scales[:, None] * cross_products)
        weights, *scores = self._select_penalties(path, self._totals - path.explained_squares)
        return self._build_ridge(scales[:, None] * weights, *scores)

    def fit_transformed(self, transform: FloatArray) -> Ridge:
        """Penalize the squared coefficients of the features ``design @ transform``."""
        gram, cross_products = self._products
        path = _PenaltyPath.solve(transform.T @ gram @ transform, transform.T @ cross_products)
        weights, *scores = self._select_penalties(path, self._totals - path.explained_squares)
        return self._build_ridge(transform @ weights, *scores)

    @cached_property
    def _products(self) -> tuple[FloatArray, FloatArray]:
        return self._design.T @ self._design, self._design.T @ self._responses

    def _select_penalties(
        self, path: _PenaltyPath, errors: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each response's solution, degrees of freedom and score at its minimum score."""
        used_fractions = _GCV_INFLATION * path.degrees_of_freedom / (len(self._design) - 1)
        inflation = np.maximum(1 - used_fractions, 1e-9)[:, None] ** -2
        scores = np.maximum(errors, 1e-9 * self._totals) * inflation
        best = scores.argmin(axis=0)
        return path.get_solutions(best), path.degrees_of_freedom[best], scores.min(axis=0)

    def _build_ridge(
        self, coefficients: FloatArray, degrees_of_freedom: FloatArray, scores: FloatArray
    ) -> Ridge:
        intercepts = self._response_means - self._design_means @ coefficients
        gains = np.where(self._totals > 0, 1 - scores / np.maximum(self._totals, 1e-300), 0.0)
        return Ridge(coefficients, intercepts, degrees_of_freedom, gains)


@dataclass(frozen=True, eq=False)
class _PenaltyPath:
    """The solutions b of (G + λI)b = c, for each penalty λ and each column c.

    They are found in the basis Q that makes G tridiagonal, for a third of the cost of eigenvectors.
    `rotated_solutions` has the shape (columns, penalties, size), and `penalties` is a column.
    """

    penalties: FloatArray
    degrees_of_freedom: FloatArray
    rotated_right_side: FloatArray
    rotated_solutions: FloatArray
    reflectors: tuple[FloatArray, FloatArray]

    @classmethod
    def solve(cls, gram: FloatArray, right_side: FloatArray) -> Self:
        size, count = len(gram), len(_RELATIVE_PENALTIES)
        # The zero row and column give LAPACK's reflectors the layout of a QR factorization.
        padded = np.zeros((size + 1, size + 1), order="F")
        padded[1:, 1:] = gram
        packed, diagonal, off_diagonal, factors, _ = lapack.dsytrd(
            padded, lower=True, lwork=_LAPACK_BLOCK_SIZE * size, overwrite_a=True
        )
        reflectors = np.asfortranarray(packed[1:, :-1]), factors
        max_eigenvalue = eigvalsh_tridiagonal(
            diagonal, off_diagonal, "i", (size, size), check_finite=False
        )[0]
        penalties = _RELATIVE_PENALTIES[:, None] * max(max_eigenvalue, 1e-12)
        # One block-diagonal system holds every penalty, since `off_diagonal` starts with 0.
        system = (diagonal[1:] + penalties).ravel(), np.tile(off_diagonal, count)[1:]
        rotated = _apply_reflectors(reflectors, right_side, "T")
        solutions = lapack.dptsv(*system, np.tile(rotated.T, count).T, overwrite_b=True)[2]
        traces = _compute_inverse_diagonal(*system).reshape(count, size).sum(axis=1)
        degrees_of_freedom = size - penalties[:, 0] * traces
        solutions = solutions.T.reshape(-1, count, size)
        return cls(penalties, degrees_of_freedom, rotated, solutions, reflectors)

    @property
    def squares(self) -> FloatArray:
        """b′b, with shape (penalties, columns)."""
        return np.asarray(np.vecdot(self.rotated_solutions, self.rotated_solutions).T)

    @property
    def explained_squares(self) -> FloatArray:
        """2b′c − b′Gb, by which b lowers the residual sum of squares if c is X′y and G is X′X."""
        products = np.matvec(self.rotated_solutions, self.rotated_right_side.T).T
        return np.asarray(products + self.penalties * self.squares)

    def get_solutions(self, penalty_indices: IntArray) -> FloatArray:
        """Return each column's b at its own penalty, with shape (size, columns)."""
        selected = self.rotated_solutions[np.arange(len(penalty_indices)), penalty_indices]
        return _apply_reflectors(self.reflectors, selected.T, "N")


def _compute_inverse_diagonal(diagonal: FloatArray, off_diagonal: FloatArray) -> FloatArray:
    """Return the diagonal of a tridiagonal matrix's inverse, from its pivots in both directions."""
    forward = lapack.dpttrf(diagonal, off_diagonal)[0]
    backward = lapack.dpttrf(diagonal[::-1], off_diagonal[::-1])[0][::-1]
    return np.asarray(1 / (forward + backward - diagonal))


def _apply_reflectors(
    reflectors: tuple[FloatArray, FloatArray], matrix: FloatArray, operation: str
) -> FloatArray:
    """Return Q times `matrix` if `operation` is "N", and Q′ times `matrix` if it is "T"."""
    return np.asarray(lapack.dormqr("L", operation, *reflectors, matrix, matrix.shape[1])[0])
