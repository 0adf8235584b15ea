"""Basis functions, the terms built from them, and their roughness penalties.

A reparameterization is a matrix that maps parameters to basis coefficients. For a predictor it is
chosen so that the penalty is diagonal in the parameters.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod

import numpy as np

from tcore.core import find_run_starts
from tcore.utils import FloatArray, IntArray

MAX_CLASSES = 100
MONOTONE_CONSTRAINTS = ("increasing", "decreasing", "monotone")
CONSTRAINTS = (*MONOTONE_CONSTRAINTS, "linear", "periodic")

_MAX_DISCRETE_VALUES = 32
_MIN_ROWS_PER_DISCRETE_VALUE = 5
_MIN_ROWS_BEYOND_KNOT = 3
_TRIMMED_ROW_COUNT = 2
_RANK_TREND_COST = 0.2
_INTERACTION_RIDGE_COST = 0.01


@dataclass(frozen=True, eq=False)
class Basis:
    """Hat functions or cubic B-splines on `knots`, constant beyond the first and the last.

    Attributes
    ----------
    level_knots : ndarray or None
        For a categorical column, the knot of each class code, which turns the hats into
        indicators. The last knot is for rare and unseen classes, and code -1 maps to it.
    central_range : tuple of float
        The range of a numeric column without the outer 2% at either end.
    is_discrete : bool
        Whether there is a knot for each value or class.
    period : float or None
        If given, values are reduced modulo `period`, and the knots span one period.
    """

    knots: FloatArray
    is_cubic: bool = False
    level_knots: FloatArray | None = None
    central_range: tuple[float, float] = (0.0, 0.0)
    is_discrete: bool = False
    period: float | None = None

    @property
    def size(self) -> int:
        return len(self.knots) + 2 * self.is_cubic

    @cached_property
    def padded_knots(self) -> FloatArray:
        """The knots with two more at each end, as the B-spline recurrence needs."""
        if self.period is not None:
            return np.asarray(np.arange(-2, len(self.knots) + 2) * self.knots[1])
        return self.knots[_get_padding_indices(len(self.knots))]

    @cached_property
    def line_coefficients(self) -> FloatArray:
        """The coefficients of f = x, scaled to [0, 1]. For cubics, the Greville abscissae."""
        line = (self.padded_knots if self.is_cubic else self.knots) - self.knots[0]
        if self.is_cubic:
            line = line[:-2] + line[1:-1] + line[2:]
        return np.asarray(line / line[-1])

    def locate_values(self, values: FloatArray) -> FloatArray:
        """Map `values` to the axis of the knots."""
        if self.level_knots is not None:
            return self.level_knots[values.astype(np.intp)]
        return values if self.period is None else values % self.period


@dataclass(frozen=True, eq=False)
class Term:
    """One summand f of the additive model: a function of one predictor, or of a pair.

    `bases` has one basis for each of `column_indices`, and is empty until knots are chosen.
    """

    name: str
    column_indices: tuple[int, ...]
    constraint: str | None = None
    period: float | None = None
    bases: tuple[Basis, ...] = ()

    @property
    def is_interaction(self) -> bool:
        return len(self.column_indices) > 1

    @cached_property
    def size(self) -> int:
        return prod(basis.size for basis in self.bases)


def build_numeric_basis(
    values: FloatArray,
    interval_count: int,
    *,
    is_cubic: bool,
    max_discrete_knots: int | None = None,
) -> Basis:
    """Place knots at order statistics. A column with few distinct values has a hat on each."""
    n, sorted_values = len(values), np.sort(values)
    order_statistics = sorted_values[_get_knot_ranks(n, interval_count)]
    (low, high, *central), knots = order_statistics[:4].tolist(), order_statistics[4:]
    central_range = (central[0], central[1])
    if knots[0] == knots[-1]:
        return build_linear_basis(knots)
    is_new_value = sorted_values[1:] != sorted_values[:-1]
    max_distinct = min(
        max_discrete_knots or _MAX_DISCRETE_VALUES, n // _MIN_ROWS_PER_DISCRETE_VALUE
    )
    if np.count_nonzero(is_new_value) < max_distinct:
        distinct = sorted_values[np.append(True, is_new_value)]
        return Basis(distinct, central_range=central_range, is_discrete=True)
    if is_cubic and low < high:  # An outlier must not stretch the outer piece of a spline.
        span = high - low
        knots = np.minimum(np.maximum(knots, low - span), high + span)
    return Basis(knots[find_run_starts(knots)], is_cubic, central_range=central_range)


def build_linear_basis(values: FloatArray) -> Basis:
    low, high = float(values.min()), float(values.max())
    return Basis(np.array([low, high if high > low else low + max(1.0, abs(low))]))


def build_periodic_basis(period: float, interval_count: int) -> Basis:
    knots = np.linspace(0, period, max(interval_count, 4) + 1)
    return Basis(knots, is_cubic=True, period=period)


def build_class_basis(codes: FloatArray, level_count: int, max_classes: int = MAX_CLASSES) -> Basis:
    """Give an indicator to each of the commonest classes that occur twice, and one to the rest."""
    counts = np.bincount(codes.astype(np.intp), minlength=level_count)
    commonest = np.argsort(-counts, stable=True)[:max_classes]
    selected_codes = np.sort(commonest[counts[commonest] >= 2])
    pooled_knot = max(len(selected_codes), 1)
    level_knots = np.full(level_count + 1, float(pooled_knot))
    level_knots[selected_codes] = np.arange(len(selected_codes))
    return Basis(np.arange(pooled_knot + 1.0), level_knots=level_knots, is_discrete=True)


def reparameterize_term(term: Term, basis_means: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the reparameterization of `term`, and the roughness cost of each parameter.

    The only parameter with cost 0 is the straight line f = x of a numeric main effect.
    """
    if not term.is_interaction:
        return _reparameterize_basis(term.bases[0])
    joint_means = basis_means.reshape(term.bases[0].size, -1)
    margins, margin_costs = [], []
    for basis, means in zip(term.bases, (joint_means.sum(1), joint_means.sum(0)), strict=True):
        margin, costs = _reparameterize_basis(basis)
        # Centered margins exclude the main effects from the tensor product.
        margin = margin - means @ margin
        if basis.level_knots is not None:
            margin, costs = margin[:, means > 0], np.zeros(np.count_nonzero(means > 0))
        elif basis.period is None:
            margin[:, 0] /= np.linalg.norm(margin[:, 0])
        margins.append(margin)
        margin_costs.append(costs)
    return np.kron(*margins), np.add.outer(*margin_costs).ravel() + _INTERACTION_RIDGE_COST


def reparameterize_target(basis: Basis, basis_means: FloatArray) -> FloatArray:
    """The parameters are g's increments, or the scores of all classes but one."""
    if basis.level_knots is None:
        return _get_cumulative_sum_matrix(basis.size)
    return np.eye(basis.size)[:, np.flatnonzero(basis_means > 0)[1:]]


def compute_target_penalty(widths: FloatArray) -> tuple[FloatArray, int]:
    """Return the penalty matrix Ω on g's increments, and the dimension of its null space.

    It sums squared second differences of g at the knots, with g = y projected out.
    """
    differences, penalty = _get_difference_matrices(len(widths))
    curvature = differences @ widths
    squared_norm = float(curvature @ curvature)
    if squared_norm < 1e-16:  # With evenly spaced knots, g = y is in the null space already.
        return penalty, 1
    gradient = curvature @ differences
    return penalty - gradient[:, None] * (gradient / squared_norm), 2


def _reparameterize_basis(basis: Basis) -> tuple[FloatArray, FloatArray]:
    if basis.level_knots is not None:
        return np.eye(basis.size), np.ones(basis.size)
    if basis.period is not None:
        return _get_periodic_eigenvectors(len(basis.knots) - 1)
    eigenvectors, costs = _get_penalty_eigenvectors(len(basis.knots), basis.is_cubic)
    reparameterization = eigenvectors.copy()
    reparameterization[:, 0] = basis.line_coefficients
    return reparameterization, costs


@lru_cache(maxsize=128)
def _get_penalty_eigenvectors(knot_count: int, is_cubic: bool) -> tuple[FloatArray, FloatArray]:
    """Diagonalize the penalty on changes of slope, with the knots taken as evenly spaced.

    The first column is reserved for the straight line.
    """
    uniform = Basis(np.arange(float(knot_count)), is_cubic)
    ranks = uniform.line_coefficients * (knot_count - 1)
    if len(ranks) == 2:
        return np.zeros((2, 1)), np.zeros(1)
    slopes = np.diff(np.eye(len(ranks)), axis=0) / np.diff(ranks)[:, None]
    curvatures = np.diff(slopes, axis=0)
    costs, eigenvectors = np.linalg.eigh(curvatures.T @ curvatures)
    # A trend in the knots' ranks has no curvature, so it gets a fraction of the smallest cost.
    trend = ranks - ranks.mean()
    eigenvectors[:, 1] = trend / np.linalg.norm(trend)
    costs[:2] = 0.0, _RANK_TREND_COST * costs[2]
    return eigenvectors, costs


@lru_cache(maxsize=64)
def _get_periodic_eigenvectors(interval_count: int) -> tuple[FloatArray, FloatArray]:
    """Diagonalize the penalty on cyclic second differences. The last three coefficients wrap."""
    identity = np.eye(interval_count)
    curvatures = np.roll(identity, 1, axis=0) - 2 * identity + np.roll(identity, -1, axis=0)
    costs, eigenvectors = np.linalg.eigh(curvatures.T @ curvatures)
    return eigenvectors[np.arange(interval_count + 3) % interval_count, 1:], costs[1:]


@lru_cache(maxsize=256)
def _get_knot_ranks(n: int, interval_count: int) -> IntArray:
    """Return the ranks of the trimmed range, of the central range, and then of the knots.

    Knots are denser in the tails, where transformations have the most curvature.
    """
    tail = max(1, n // 50)
    ranges = [_TRIMMED_ROW_COUNT, n - 1 - _TRIMMED_ROW_COUNT, tail, n - 1 - tail]
    uniform = np.linspace(0, 1, interval_count + 1)
    ranks = np.rint((n - 1) * (uniform / 2 + (1 - np.cos(np.pi * uniform)) / 4)).astype(np.intp)
    interior = ranks[(ranks >= _MIN_ROWS_BEYOND_KNOT) & (ranks < n - _MIN_ROWS_BEYOND_KNOT)]
    return np.concatenate([ranges, [0], interior, [n - 1]]).clip(0, n - 1)


@lru_cache(maxsize=256)
def _get_padding_indices(knot_count: int) -> IntArray:
    return np.arange(-2, knot_count + 2).clip(0, knot_count - 1)


@lru_cache(maxsize=64)
def _get_cumulative_sum_matrix(size: int) -> FloatArray:
    return np.tri(size, size - 1, -1)


@lru_cache(maxsize=64)
def _get_difference_matrices(size: int) -> tuple[FloatArray, FloatArray]:
    differences = np.diff(np.eye(size), axis=0)
    return differences, differences.T @ differences
