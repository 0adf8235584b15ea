"""Roughness penalties on f and g, and the choice of their weights by Fellner–Schall updates.

Tuning has two stages. The first gives one set of weights for the search for g at every κ, so that
the correlation never increases with κ. The second retunes the regression of the chosen g.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tcore.ace._basis import Basis, compute_target_penalty
from tcore.ace._cholesky import invert_cholesky
from tcore.ace._moments import SufficientStatistics
from tcore.ace._regression import RegressionSummary, summarize_regression
from tcore.ace._solver import (
    RayleighQuotient,
    Solution,
    build_box,
    find_top_eigenvector,
    maximize_locally,
)
from tcore.utils import FloatArray

_MIN_WEIGHT = 1e-4
_MAX_WEIGHT_PER_ROW = 1000.0
_RIDGE = 1e-10
_TAIL_PENALTY = 15.0
_MAX_FREE_TAIL_PENALTY = 0.5  # As a multiple of g's variance.
_LINE_WEIGHT_PER_PREDICTOR = 3.0
_ROWS_PER_SHRUNK_LINE = 100
_MAX_SEARCH_ITERATIONS = 4
_MAX_REGRESSION_ITERATIONS = 12
_PILOT_TOLERANCE = 1e-2  # Loose, since the next iteration continues from the pilot.
# Tuning stops when degrees of freedom × change in log weight is below a tolerance. The degrees of
# freedom vary as about the fourth root of a weight, so 4 is a change of about one.
_SEARCH_TOLERANCE = 4.0
_REGRESSION_TOLERANCE = 1.0
_MAX_STEP_FACTOR = 10.0
# f and g are fitted to each other, so a degree of freedom costs more than one row.
_ROWS_PER_DEGREE_OF_FREEDOM = 2.0
_MIN_UNSMOOTHED_ROWS = 20
_TINY = 1e-100


@dataclass(frozen=True, eq=False)
class Smoother:
    """The penalized problem, with H = G + diag(`diagonal`).

    `whitener` is the lower-triangular W with W′W = H⁻¹, and `quotient` has A = C′H⁻¹C.
    """

    weights: Sequence[float]
    diagonal: FloatArray
    whitener: FloatArray
    quotient: RayleighQuotient


class Penalties:
    """The penalties of the search for g, as functions of their weights.

    The weights are, in order: one for each term's curvature; one for all straight lines, which
    keeps many predictors from interpolating few rows; and one for g's curvature.

    `tail_penalty`, added to B, excludes a g that isolates the most extreme row. Such a g has a
    correlation near 1 whenever that row is also extreme in a predictor.
    """

    def __init__(self, statistics: SufficientStatistics) -> None:
        self.statistics = statistics
        n, term_count = statistics.n, len(statistics.terms)
        size = len(statistics.target_covariance)
        self.groups = np.where(statistics.is_line, term_count, statistics.term_indices)
        line_count = np.count_nonzero(statistics.penalty_costs[statistics.is_line] > 2 * _RIDGE)
        line_weight = _LINE_WEIGHT_PER_PREDICTOR * (int(line_count) - 1)
        self.max_weights = [_MAX_WEIGHT_PER_ROW * n] * (term_count + 2)
        self.max_weights[term_count] = max(line_weight, _MIN_WEIGHT)
        self.unit_weights = [min(max_weight, 1.0) for max_weight in self.max_weights]

        self.variance = statistics.target_covariance.copy()
        self.variance.flat[:: size + 1] *= 1 + _RIDGE
        self.tail_penalty = np.zeros((size, size))
        self.roughness: FloatArray = np.zeros((size, size))
        self.nullity = size
        if statistics.widths is not None:
            self.roughness, self.nullity = compute_target_penalty(statistics.widths)
            for end in (0, -1):
                row_count = max(n * statistics.target_means[end], 1.0)
                self.tail_penalty[end, end] += _TAIL_PENALTY / (n * row_count**2)

    def build_smoother(self, weights: Sequence[float], start: FloatArray) -> Smoother:
        statistics = self.statistics
        diagonal = np.array(weights)[self.groups] * statistics.penalty_costs / statistics.n
        whitener = compute_whitener(statistics, diagonal)
        whitened = whitener @ statistics.cross_covariance
        denominator = self.variance + (weights[-1] / statistics.n) * self.roughness
        quotient = RayleighQuotient(whitened.T @ whitened, denominator, statistics.widths, start)
        return Smoother(weights, diagonal, whitener, quotient)


def tune_smoother(statistics: SufficientStatistics) -> Smoother:
    """Choose the weights for the search for g.

    Each iteration fits two pilots, a free g and an increasing one, and keeps the smaller of their
    proposed weights, so that neither end of the κ path is oversmoothed.
    """
    penalties = Penalties(statistics)
    weights = _initialize_weights(penalties)
    is_ordered = statistics.widths is not None
    pilots = np.ones((1 + is_ordered, len(statistics.target_covariance)))
    increasing_box = build_box(0.0, pilots[0])
    for _ in range(_MAX_SEARCH_ITERATIONS):
        smoother = penalties.build_smoother(weights, pilots[-1])
        numerator = smoother.quotient.numerator
        denominator = smoother.quotient.denominator + penalties.tail_penalty
        pilots[0] = find_top_eigenvector(numerator, denominator)
        if is_ordered:
            maximize_locally(numerator, denominator, increasing_box, pilots[1], _PILOT_TOLERANCE)
        weights, change = _update_search_weights(penalties, smoother, pilots)
        if change < _SEARCH_TOLERANCE:
            break
    return penalties.build_smoother(weights, pilots[-1])


def tune_regression(
    statistics: SufficientStatistics,
    smoother: Smoother,
    covariances: FloatArray,
    design_effects: Sequence[float],
) -> tuple[FloatArray, FloatArray]:
    """Return the penalty diagonal and the whitener for regressing standardized responses.

    `covariances` has a column for each response. Among several terms, each straight line has its
    own weight, so that an irrelevant term shrinks to 0. `design_effects` multiplies each term's
    residual variance, to allow for correlated rows.
    """
    n, term_count, costs = statistics.n, len(statistics.terms), statistics.penalty_costs
    groups = statistics.term_indices + term_count * statistics.is_line
    *curvature_weights, line_weight, _ = smoother.weights
    weights = curvature_weights + [line_weight] * term_count
    max_weights = [_MAX_WEIGHT_PER_ROW * n] * len(weights)
    if term_count == 1:
        max_weights[1] = _MIN_WEIGHT
    # With few rows per term, shrinking a weak line to 0 costs more than it saves.
    line_shrinkage = min(n / (_ROWS_PER_SHRUNK_LINE * term_count), 1.0)
    inflation = [*design_effects, *(line_shrinkage * effect for effect in design_effects)]
    diagonal, whitener, responses = smoother.diagonal, smoother.whitener, covariances.T.copy()
    for _ in range(_MAX_REGRESSION_ITERATIONS):
        summary = summarize_regression(whitener, diagonal, responses, costs, groups, len(weights))
        proposed = _propose_regression_weights(summary, weights, inflation, n)
        proposed = list(map(min, proposed, max_weights, strict=True))
        if _measure_change(weights, proposed, summary.degrees_of_freedom) < _REGRESSION_TOLERANCE:
            break
        weights, diagonal = proposed, np.array(proposed)[groups] * costs / n
        whitener = compute_whitener(statistics, diagonal)
    return diagonal, whitener


def solve_free(statistics: SufficientStatistics, smoother: Smoother) -> Solution:
    """Return the best free g, unless it rests on an extreme row and so would not generalize.

    In that case, return the better of the tail-penalized and the monotone solutions, uncertified.
    """
    quotient = smoother.quotient
    solution, tail_penalty = quotient.solve(None), Penalties(statistics).tail_penalty
    if solution.point @ tail_penalty @ solution.point < _MAX_FREE_TAIL_PENALTY:
        return solution
    point = find_top_eigenvector(quotient.numerator, quotient.denominator + tail_penalty)
    value = float(point @ quotient.numerator @ point / (point @ quotient.denominator @ point))
    best = max(Solution(point, value, False), quotient.solve(0.0), key=lambda each: each.value)
    return replace(best, certified=best.value >= solution.value * (1 - 1e-9))


def compute_whitener(statistics: SufficientStatistics, diagonal: FloatArray) -> FloatArray:
    """Return a W with W′W = (G + diag(`diagonal`))⁻¹."""
    return invert_cholesky(statistics.predictor_covariance, diagonal)


def _initialize_weights(penalties: Penalties) -> list[float]:
    """Return small weights that grow with the number of knots, to save iterations.

    A column with many rows at each value starts unsmoothed. Otherwise a rough g that fits exactly,
    such as parity, would lose to a smooth one that fits approximately.
    """
    statistics, weights = penalties.statistics, penalties.unit_weights.copy()

    def initialize_weight(basis: Basis, means: FloatArray) -> float:
        if not basis.is_discrete:
            return max(basis.size / 12, 1)
        min_row_count = statistics.n * means[means > 0].min()
        return _MIN_WEIGHT if min_row_count > _MIN_UNSMOOTHED_ROWS - 0.5 else 1.0

    for j, (term, means) in enumerate(zip(statistics.terms, statistics.term_means, strict=True)):
        if not term.is_interaction:
            weights[j] = initialize_weight(term.bases[0], means)
    weights[-1] = initialize_weight(statistics.target_basis, statistics.target_means)
    return weights


def _update_search_weights(
    penalties: Penalties, smoother: Smoother, pilots: FloatArray
) -> tuple[list[float], float]:
    """Return each next weight (noise × degrees of freedom / roughness), and the step's size."""
    statistics, weights, n = penalties.statistics, smoother.weights, penalties.statistics.n
    # The predictors' weights come from the regression of g on their bases.
    summary = summarize_regression(
        smoother.whitener,
        smoother.diagonal,
        pilots @ statistics.cross_covariance.T,
        statistics.penalty_costs,
        penalties.groups,
        len(weights) - 1,
    )
    variances = np.vecdot(pilots @ penalties.variance, pilots).tolist()
    # The target's weight comes from the regression of Σf on its basis.
    root = invert_cholesky(smoother.quotient.denominator)
    inverse, gradients = root.T @ root, pilots @ smoother.quotient.numerator
    fitted = gradients @ inverse
    curvatures = np.vecdot(fitted @ penalties.roughness, fitted).tolist()
    target_explained = np.vecdot(fitted, gradients).tolist()

    ratios = []
    for i, curvature in enumerate(map(abs, curvatures)):
        noise = variances[i] - summary.explained[i] - summary.penalties[i]
        fitted_variance = summary.explained[i] - summary.penalties[i]
        target_noise = fitted_variance - target_explained[i] - weights[-1] / n * curvature
        predictor_ratios = (noise / (each + _TINY) for each in summary.roughness[i])
        ratios.append([*predictor_ratios, target_noise / (curvature + _TINY)])
    degrees_of_freedom = [*summary.degrees_of_freedom, float(np.vdot(inverse, penalties.variance))]
    residual_fraction = _compute_residual_fraction(sum(degrees_of_freedom), n)
    degrees_of_freedom[-1] -= penalties.nullity

    proposed = []
    for j, pilot_ratios in enumerate(zip(*ratios, strict=True)):
        weight = max(min(pilot_ratios) * degrees_of_freedom[j] / residual_fraction, _MIN_WEIGHT)
        # Convergence is slow when a straight line fits, so increases are over-relaxed.
        weight *= max(weight / weights[j], 1) ** 0.5
        proposed.append(min(weight, penalties.max_weights[j]))
    return proposed, _measure_change(weights, proposed, degrees_of_freedom)


def _propose_regression_weights(
    summary: RegressionSummary, weights: Sequence[float], inflation: Sequence[float], n: float
) -> list[float]:
    # Each response counts by its explained variance, so that noise scores do not dominate.
    explained = [a + b + _TINY for a, b in zip(summary.explained, summary.penalties, strict=True)]
    scale = sum(explained) * max(1 - sum(explained) / len(explained), 1e-12)
    residual_fraction = _compute_residual_fraction(sum(summary.degrees_of_freedom), n)
    proposed = []
    for j, roughness in enumerate(zip(*summary.roughness, strict=True)):
        degrees_of_freedom = summary.degrees_of_freedom[j] + _TINY
        signal = math.sumprod(roughness, explained) / scale + _TINY
        ratio = inflation[j] * degrees_of_freedom / (residual_fraction * signal * weights[j])
        # For a group of one parameter, this step reaches the fixed point of the plain update.
        leverage = summary.squared_leverages[j] / degrees_of_freedom
        acceleration = leverage / max(1 - (1 - leverage) * ratio, _TINY)
        ratio *= min(max(acceleration, 1 / _MAX_STEP_FACTOR), _MAX_STEP_FACTOR)
        proposed.append(max(weights[j] * ratio, _MIN_WEIGHT))
    return proposed


def _measure_change(
    weights: Sequence[float], proposed: Sequence[float], degrees_of_freedom: Sequence[float]
) -> float:
    triples = zip(weights, proposed, degrees_of_freedom, strict=True)
    return max(count * abs(math.log(new / old)) for old, new, count in triples)


def _compute_residual_fraction(degrees_of_freedom: float, n: float) -> float:
    return max(1 - _ROWS_PER_DEGREE_OF_FREEDOM * degrees_of_freedom / n, 0.1)
