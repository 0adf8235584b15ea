"""Monotone predictor transformations.

A spline is monotone if its coefficients are, which is a set of inequalities Dβ ≥ 0. In whitened
coordinates, the constrained regression is the projection of the free one onto a cone.
"""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np
from scipy.optimize import nnls

from tcore.ace._basis import MONOTONE_CONSTRAINTS
from tcore.ace._moments import SufficientStatistics
from tcore.ace._solver import RayleighQuotient, Solution, build_box
from tcore.utils import FloatArray, IntArray

_MAX_ITERATIONS = 50
_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class MonotoneCone:
    """The whitened parameters z with `normals.T @ z` ≥ 0.

    `term_indices` has the term of each column of `normals`. `directions` has, for each term, 1 if
    it must increase, -1 if it must decrease, and 0 if it is free.
    """

    normals: FloatArray
    term_indices: IntArray
    directions: IntArray

    @classmethod
    def from_directions(
        cls, statistics: SufficientStatistics, whitener: FloatArray, directions: IntArray
    ) -> Self:
        matrices = statistics.reparameterizations
        bounds = list(accumulate((matrix.shape[1] for matrix in matrices), initial=0))
        constrained = np.flatnonzero(directions)
        blocks = [
            directions[j] * whitener[:, bounds[j] : bounds[j + 1]] @ np.diff(matrices[j], axis=0).T
            for j in constrained.tolist()
        ]
        normals = np.hstack(blocks)
        term_indices = constrained.repeat([block.shape[1] for block in blocks])
        return cls(normals / np.linalg.norm(normals, axis=0), term_indices, directions)

    def project(self, point: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the nearest point of the cone, and the normals of its active constraints."""
        multipliers = _solve_multipliers(self.normals, point)
        return point + self.normals @ multipliers, self.normals[:, multipliers > 0]

    def reverse_term(self, term_index: int) -> Self:
        """Return the cone in which one term has the opposite direction."""
        directions = self.directions.copy()
        directions[term_index] *= -1
        normals = np.where(self.term_indices == term_index, -self.normals, self.normals)
        return replace(self, normals=normals, directions=directions)


def has_monotone_terms(statistics: SufficientStatistics) -> bool:
    return any(term.constraint in MONOTONE_CONSTRAINTS for term in statistics.terms)


def choose_cone(
    statistics: SufficientStatistics, whitener: FloatArray, covariances: FloatArray
) -> MonotoneCone:
    """Return the constraints for regressing one g. A "monotone" term gets its better direction."""
    whitened = whitener @ covariances
    directions = np.zeros(len(statistics.terms), np.intp)
    parameters = whitener.T @ whitened
    undirected = []
    for j, term in enumerate(statistics.terms):
        if term.constraint == "monotone":
            indices = np.flatnonzero(statistics.term_indices == j)
            trend = statistics.predictor_covariance[indices[0], indices] @ parameters[indices]
            directions[j] = 1 if trend >= 0 else -1
            undirected.append(j)
        elif term.constraint in MONOTONE_CONSTRAINTS:
            directions[j] = 1 if term.constraint == "increasing" else -1
    cone = MonotoneCone.from_directions(statistics, whitener, directions)
    if not undirected:
        return cone
    multipliers = _solve_multipliers(cone.normals, whitened)
    for j in undirected:
        projection, is_term = whitened + cone.normals @ multipliers, cone.term_indices == j
        # Any multipliers bound the norm from above. Refitting one term's rules out most reversals.
        normals = cone.normals[:, is_term]
        bound = projection - normals @ multipliers[is_term]
        bound -= normals @ _solve_multipliers(-normals, bound)
        if bound @ bound <= projection @ projection:
            continue
        candidate = cone.reverse_term(j)
        proposed = _solve_multipliers(candidate.normals, whitened)
        if np.linalg.norm(whitened + candidate.normals @ proposed) > np.linalg.norm(projection):
            cone, multipliers = candidate, proposed
    return cone


def solve_constrained(
    statistics: SufficientStatistics,
    whitener: FloatArray,
    quotient: RayleighQuotient,
    kappa: float | None,
) -> tuple[Solution, IntArray]:
    """Maximize the correlation over g and monotone f. Return the solution and the directions.

    The maximum is certified if the certified solution for free f is feasible, or if g is fixed and
    every choice of directions was tried, since the problem is then convex.
    """
    relaxed = quotient.solve(kappa)
    whitened_cross = whitener @ statistics.cross_covariance
    is_fixed = kappa == 1 or len(relaxed.point) == 1
    starts = [orient_target(statistics, relaxed.point)]
    if statistics.widths is not None and not is_fixed:
        starts.append(statistics.widths)
    results = []
    for start in starts:
        cone = choose_cone(statistics, whitener, statistics.cross_covariance @ start)
        point, value = _maximize_in_cone(statistics, quotient, whitened_cross, cone, start, kappa)
        if value >= relaxed.value * (1 - 1e-9):
            return Solution(point, value, relaxed.certified), cone.directions
        results.append((value, point, cone.directions))
    value, point, directions = max(results, key=lambda result: result[0])
    undirected_count = sum(term.constraint == "monotone" for term in statistics.terms)
    return Solution(point, value, is_fixed and undirected_count <= 1), directions


def orient_target(statistics: SufficientStatistics, point: FloatArray) -> FloatArray:
    """Scale g's parameters to variance 1, and to a positive covariance with y or its class code."""
    gradient = statistics.target_covariance @ point
    widths = statistics.widths
    trend = gradient @ (np.arange(1.0, len(point) + 1) if widths is None else widths)
    return np.asarray(point / np.copysign(float(gradient @ point) ** 0.5, trend))


def remove_span(vectors: FloatArray, directions: FloatArray) -> FloatArray:
    """Project `vectors` onto the orthogonal complement of the columns of `directions`."""
    orthonormal = np.linalg.qr(directions)[0]
    return np.asarray(vectors - orthonormal @ (orthonormal.T @ vectors))


def _solve_multipliers(normals: FloatArray, point: FloatArray) -> FloatArray:
    """By Moreau's decomposition, `point` + `normals` @ multipliers is the cone's nearest point."""
    return np.asarray(nnls(normals, -point, maxiter=30 * len(point))[0])


def _maximize_in_cone(
    statistics: SufficientStatistics,
    quotient: RayleighQuotient,
    whitened_cross: FloatArray,
    cone: MonotoneCone,
    point: FloatArray,
    kappa: float | None,
) -> tuple[FloatArray, float]:
    """Ascend from g's parameters `point`, and return a local maximum with its value."""

    def evaluate_point(point: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        projection, active = cone.project(whitened_cross @ point)
        value = projection @ projection / (point @ quotient.denominator @ point)
        return float(value), projection, active

    def maximize_target(factor: FloatArray) -> FloatArray:
        restricted = replace(quotient, numerator=factor.T @ factor)
        if kappa is None or quotient.widths is None:
            return orient_target(statistics, restricted.solve(None).point)
        box = build_box(kappa, quotient.widths)
        return restricted.solve_locally(restricted.project_into_box(box, point), box).point

    value, projection, active = evaluate_point(point)
    for _ in range(0 if kappa == 1 else _MAX_ITERATIONS):
        # First optimize g and f jointly on the active face. If that leaves the cone and loses,
        # optimize g for the current f, which cannot lose.
        for factor in (remove_span(whitened_cross, active), projection[None] @ whitened_cross):
            if value < 1e-14:
                return point, 0.0
            candidate = maximize_target(factor)
            evaluation = evaluate_point(candidate)
            if evaluation[0] > value * (1 + _TOLERANCE):
                point, (value, projection, active) = candidate, evaluation
                break
        else:
            break
    return point, value
