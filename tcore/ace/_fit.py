"""From training rows to fitted transformations, for any κ and algorithm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from tcore.ace._alternating import BinnedTarget, fit_avas
from tcore.ace._basis import Basis, Term
from tcore.ace._constraints import (
    MonotoneCone,
    choose_cone,
    has_monotone_terms,
    orient_target,
    solve_constrained,
)
from tcore.ace._design import build_design_matrix, evaluate_basis, select_blocks, split_rows
from tcore.ace._moments import SufficientStatistics, TrainingData, compute_statistics
from tcore.ace._penalty import (
    Smoother,
    compute_whitener,
    solve_free,
    tune_regression,
    tune_smoother,
)
from tcore.ace._solver import Solution
from tcore.utils import FloatArray, IntArray, run_checkpoint

DEFAULT_KAPPA = 0.1

_DESIGN_EFFECT_ITERATIONS = 3
# Below this, Σf is rounding error, whose shape could still correlate with g.
_MIN_FITTED_VARIANCE = 1e-16


@dataclass(frozen=True, eq=False)
class TargetFit:
    """The result of the search for g.

    `coefficients` has one column for a numeric target. For k classes it has k - 1 uncorrelated
    scores, of which g is the first. Each has mean 0 and variance 1. `covariances` has their
    covariances with the predictor parameters, and `directions` is as in `MonotoneCone`.
    """

    basis: Basis
    coefficients: FloatArray
    covariances: FloatArray
    correlation: float
    certified: bool
    directions: IntArray | None

    @property
    def realised_kappa(self) -> float:
        """The largest κ for which some multiple of g is κ-increasing."""
        slopes = np.diff(self.coefficients[:, 0]) / np.diff(self.basis.knots)
        return float(max(slopes.min() / slopes.max(), 0.0) ** 0.5)

    def transform(self, target: FloatArray) -> FloatArray:
        """Return the scores of finite `target` values, with shape (n, scores)."""
        designs = (evaluate_basis(self.basis, target[rows]) for rows in split_rows(len(target)))
        return np.concatenate([design.multiply(self.coefficients) for design in designs])


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    """The regression of the target's scores on the terms. Each term has mean 0.

    `coefficients` has a column for each score, and `penalty_diagonal` is what was added to G.
    For clustered rows, `design_effects` has the factor by which each term's variance is inflated.
    """

    terms: Sequence[Term]
    coefficients: FloatArray
    target: TargetFit
    sample_correlation: float
    penalty_diagonal: FloatArray
    design_effects: FloatArray | None = None

    def split_coefficients(self) -> list[FloatArray]:
        """Return the coefficients of each term's f."""
        bounds = accumulate((term.size for term in self.terms), initial=0)
        return [self.coefficients[start:stop, 0] for start, stop in pairwise(bounds)]

    def transform(self, predictors: FloatArray) -> FloatArray:
        """Return each term's f at finite `predictors`, with shape (n, terms)."""
        chunks = (select_blocks(self.terms, predictors[r]) for r in split_rows(len(predictors)))
        f = self.coefficients[:, 0]
        return np.hstack([build_design_matrix(chunk).multiply_blocks(f) for chunk in chunks]).T

    def compute_scores(self, predictors: FloatArray) -> FloatArray:
        """Return the fitted value of each score at finite `predictors`. The first is Σf."""
        chunks = (select_blocks(self.terms, predictors[r]) for r in split_rows(len(predictors)))
        return np.concatenate([build_design_matrix(c).multiply(self.coefficients) for c in chunks])


@dataclass(frozen=True, eq=False)
class Fitter:
    """The work on one set of rows that every κ and algorithm shares.

    `get_data` returns the rows. It is called only where the sufficient statistics do not suffice,
    so that a fold does not hold a copy of its rows.
    """

    statistics: SufficientStatistics
    smoother: Smoother
    get_data: Callable[[], TrainingData]
    is_clustered: bool

    @classmethod
    def from_data(
        cls, data: TrainingData, terms: Sequence[Term], indices: IntArray | None = None
    ) -> Self | None:
        """Reduce the rows at `indices`, or all. Return None if the target's basis is constant."""
        get_data = partial(data.take, slice(None) if indices is None else indices)
        statistics = compute_statistics(get_data(), terms)
        if statistics.is_target_constant:
            return None
        return cls(statistics, tune_smoother(statistics), get_data, data.clusters is not None)

    def fit(self, kappa: float | None, algorithm: str = "exact") -> AdditiveFit:
        return self.fit_terms(self.fit_target(kappa, algorithm))

    def fit_target(self, kappa: float | None, algorithm: str = "exact") -> TargetFit:
        run_checkpoint()
        if algorithm == "exact":
            return self._fit_exactly(kappa)
        if algorithm == "avas":
            basis, g, covariances = self._avas_target
        else:
            binned, g = self._monotone_target
            g = binned.regularize(g, kappa) if kappa else g
            basis, covariances = Basis(binned.values), binned.cross_covariance @ g
        correlation = _compute_root(float(covariances @ self._regress(covariances)))
        directions = None
        if has_monotone_terms(self.statistics):
            directions = choose_cone(
                self.statistics, self.smoother.whitener, covariances
            ).directions
        return TargetFit(basis, g[:, None], covariances[:, None], correlation, False, directions)

    def fit_terms(self, target: TargetFit) -> AdditiveFit:
        """Regress the scores of `target` on the terms, with penalties tuned for them."""
        tune = partial(tune_regression, self.statistics, self.smoother, target.covariances)
        if not self.is_clustered:
            return self.regress_terms(target, *tune([1.0] * len(self.statistics.terms)))
        data = self.get_data()
        residuals = g = target.transform(data.target)[:, 0]
        pilot = self.regress_terms(target, self.smoother.diagonal, self.smoother.whitener)
        term_values = pilot.transform(data.predictors)
        # The pilot's residuals are no guide, since it may have interpolated the cluster means.
        for _ in range(_DESIGN_EFFECT_ITERATIONS):
            design_effects = _estimate_design_effects(data, term_values, residuals)
            fit = self.regress_terms(target, *tune(design_effects.tolist()))
            residuals = g - fit.transform(data.predictors).sum(axis=1)
        return replace(fit, design_effects=design_effects)

    def regress_terms(
        self, target: TargetFit, diagonal: FloatArray, whitener: FloatArray | None = None
    ) -> AdditiveFit:
        """Regress the scores of `target` on the terms, with the penalty `diagonal`."""
        statistics = self.statistics
        whitener = compute_whitener(statistics, diagonal) if whitener is None else whitener
        whitened: FloatArray = whitener @ target.covariances
        if target.directions is not None:
            cone = MonotoneCone.from_directions(statistics, whitener, target.directions)
            whitened = cone.project(whitened[:, 0])[0][:, None]
        parameters = whitener.T @ whitened
        first = parameters[:, 0]
        variance = float(first @ statistics.predictor_covariance @ first)
        is_zero = variance < _MIN_FITTED_VARIANCE
        squared = 0.0 if is_zero else float(first @ target.covariances[:, 0]) ** 2 / variance
        coefficients = statistics.expand_parameters(parameters * (not is_zero))
        return AdditiveFit(statistics.terms, coefficients, target, _compute_root(squared), diagonal)

    def solve_path(self, kappas: Sequence[float]) -> list[tuple[float, bool]]:
        """Return the exact solver's correlation at each κ, and whether it is certified."""
        if not has_monotone_terms(self.statistics):
            solutions = self.smoother.quotient.solve_path(kappas)
            return [(_compute_root(each.value), each.certified) for each in solutions]
        by_kappa, best = {}, 0.0
        for kappa in sorted(set(kappas), reverse=True):  # The feasible sets are nested.
            solution = self._solve(kappa)[0]
            best = max(best, solution.value)
            by_kappa[kappa] = (_compute_root(best), solution.certified)
        return [by_kappa[kappa] for kappa in kappas]

    def _solve(self, kappa: float | None) -> tuple[Solution, IntArray | None]:
        smoother = self.smoother
        if has_monotone_terms(self.statistics):
            return solve_constrained(self.statistics, smoother.whitener, smoother.quotient, kappa)
        if kappa is None:
            return solve_free(self.statistics, smoother), None
        return smoother.quotient.solve(kappa), None

    def _fit_exactly(self, kappa: float | None) -> TargetFit:
        statistics, (solution, directions) = self.statistics, self._solve(kappa)
        points = [solution.point]
        if statistics.widths is None:
            points += list(self.smoother.quotient.spectrum[1][1:])
        parameters = np.array([orient_target(statistics, point) for point in points]).T
        return TargetFit(
            statistics.target_basis,
            statistics.expand_target_parameters(parameters),
            statistics.cross_covariance @ parameters,
            _compute_root(solution.value),
            solution.certified,
            directions,
        )

    def _regress(self, covariances: FloatArray) -> FloatArray:
        whitener = self.smoother.whitener
        whitened: FloatArray = whitener @ covariances
        if has_monotone_terms(self.statistics):
            whitened = choose_cone(self.statistics, whitener, covariances).project(whitened)[0]
        return whitener.T @ whitened

    @cached_property
    def _monotone_target(self) -> tuple[BinnedTarget, FloatArray]:
        binned = BinnedTarget.from_data(self.get_data(), self.statistics)
        return binned, binned.fit_monotone(self._regress)

    @cached_property
    def _avas_target(self) -> tuple[Basis, FloatArray, FloatArray]:
        statistics = self.statistics
        increments = fit_avas(self.get_data(), statistics, self._regress)
        g = statistics.expand_target_parameters(increments)
        return statistics.target_basis, g, statistics.cross_covariance @ increments


def _estimate_design_effects(
    data: TrainingData, term_values: FloatArray, residuals: FloatArray
) -> FloatArray:
    """Return each term's Moulton factor: 1 + (cluster size - 1) × two intraclass correlations."""
    assert data.clusters is not None
    sizes = np.bincount(data.clusters)
    excess_size = sizes @ sizes / len(data) - 1
    correlations = []
    for values in (residuals, *term_values.T):
        centered = values - values.mean()
        sums = np.bincount(data.clusters, centered)
        ratio = (sums @ sums + 1e-100) / (centered @ centered + 1e-100)
        correlations.append(np.clip((ratio - 1) / max(excess_size, 1e-9), 0, 1))
    return np.asarray(1 + excess_size * correlations[0] * np.array(correlations[1:]))


def _compute_root(squared_correlation: float) -> float:
    """Return the correlation, clipped to [0, 1] against rounding error."""
    return float(min(max(squared_correlation, 0.0), 1.0) ** 0.5)
