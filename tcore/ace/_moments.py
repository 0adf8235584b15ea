"""The training rows, their knots, and the one pass that reduces them to sufficient statistics."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from tcore.ace._basis import (
    MAX_CLASSES,
    Basis,
    Term,
    build_class_basis,
    build_linear_basis,
    build_numeric_basis,
    build_periodic_basis,
    reparameterize_target,
    reparameterize_term,
)
from tcore.ace._design import build_design_matrix, select_blocks, split_rows
from tcore.core import Variable
from tcore.utils import FloatArray, InputError, IntArray, map_parallel

MAX_COEFFICIENTS = 1_500

# Threads repay their start-up cost from about this many cells.
_MIN_PARALLEL_CELLS = 150_000
_MAX_INTERACTION_CLASSES = 12
_RIDGE = 1e-10


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Finite rows. A level count is None for a numeric column.

    `predictors` has shape (n, columns), in column-major order. `clusters` is None for independent
    rows, and `sample_weight` for equal weights.
    """

    target: FloatArray
    predictors: FloatArray
    target_level_count: int | None
    level_counts: tuple[int | None, ...]
    sample_weight: FloatArray | None = None
    clusters: IntArray | None = None

    @classmethod
    def from_variables(
        cls, target: Variable, predictors: Variable, sample_weight: FloatArray | None = None
    ) -> Self:
        """Copy the values, since some results are computed long after the call."""
        target_count, *counts = (
            None if levels is None else len(levels) for levels in target.levels + predictors.levels
        )
        return cls(
            target.values[:, 0].copy(),
            np.array(predictors.values, order="F"),
            target_count,
            tuple(counts),
            None if sample_weight is None else sample_weight / sample_weight.max(),
        )

    def __len__(self) -> int:
        return len(self.target)

    @property
    def weights(self) -> FloatArray:
        """`sample_weight`, or ones."""
        return np.ones(len(self)) if self.sample_weight is None else self.sample_weight

    @property
    def effective_row_count(self) -> float:
        """Kish's effective sample size."""
        weights = self.sample_weight
        return len(self) if weights is None else float(weights.sum() ** 2 / (weights @ weights))

    def take(self, indices: IntArray | slice) -> Self:
        columns = self.predictors.T
        columns = columns[:, indices] if isinstance(indices, slice) else columns.take(indices, 1)
        return type(self)(
            self.target[indices],
            columns.T,
            self.target_level_count,
            self.level_counts,
            None if self.sample_weight is None else self.sample_weight[indices],
            None if self.clusters is None else self.clusters[indices],
        )

    def map_tasks[Task, Output](
        self, function: Callable[[Task], Output], tasks: Sequence[Task]
    ) -> Iterator[Output]:
        """Map `function` over `tasks`, in threads if there are enough cells to gain from them."""
        is_large = self.predictors.size + len(self) >= _MIN_PARALLEL_CELLS
        return map_parallel(function, tasks) if is_large else map(function, tasks)


@dataclass(frozen=True, eq=False)
class SufficientStatistics:
    """Covariances of the parameters: G of the predictors, B₀ of the target, and C between them.

    Attributes
    ----------
    n : float
        The effective number of rows.
    gram : ndarray
        The weighted sums of products of all basis functions, from which the rest is derived.
    term_means, target_means : ndarray
        The means of the basis functions.
    costs, term_indices : ndarray
        The roughness cost and the term of each predictor parameter.
    """

    n: float
    terms: Sequence[Term]
    target_basis: Basis
    gram: FloatArray
    term_means: Sequence[FloatArray]
    target_means: FloatArray
    reparameterizations: Sequence[FloatArray]
    target_reparameterization: FloatArray
    predictor_covariance: FloatArray
    cross_covariance: FloatArray
    target_covariance: FloatArray
    costs: FloatArray
    term_indices: IntArray

    @classmethod
    def from_gram(
        cls, terms: Sequence[Term], target_basis: Basis, gram: FloatArray, n: float
    ) -> Self:
        # The target's basis functions sum to 1, so summing over them leaves the column sums.
        sums = gram[-target_basis.size :].sum(axis=0)
        total_weight = sums[-target_basis.size :].sum()
        means = sums / total_weight
        bounds = list(accumulate((term.size for term in terms), initial=0))
        term_means = [means[start:stop] for start, stop in pairwise(bounds)]
        target_means = means[bounds[-1] :]
        matrices, costs = zip(
            *map(reparameterize_term, terms, term_means, strict=True), strict=True
        )
        target_matrix = reparameterize_target(target_basis, target_means)
        all_matrices = (*matrices, target_matrix)
        covariance: FloatArray = gram * (1 / total_weight)
        covariance -= means[:, None] * means
        covariance = project_rows(all_matrices, project_rows(all_matrices, covariance).T)
        term_indices = np.arange(len(costs)).repeat([len(cost) for cost in costs])
        split = len(term_indices)
        return cls(
            n=n,
            terms=terms,
            target_basis=target_basis,
            gram=gram,
            term_means=term_means,
            target_means=target_means,
            reparameterizations=matrices,
            target_reparameterization=target_matrix,
            predictor_covariance=covariance[:split, :split].copy(),
            cross_covariance=covariance[:split, split:].copy(),
            target_covariance=covariance[split:, split:].copy(),
            costs=np.concatenate(costs),
            term_indices=term_indices,
        )

    @cached_property
    def widths(self) -> FloatArray | None:
        """The increments of g = y, scaled to at most 1. None for a categorical target."""
        basis = self.target_basis
        if basis.level_knots is not None:
            return None
        widths = basis.knots[1:] - basis.knots[:-1]
        return np.asarray(widths / widths.max())

    @cached_property
    def is_line(self) -> np.ndarray:
        """Whether each predictor parameter is the slope of a straight line."""
        return np.asarray(self.costs == 0)

    @cached_property
    def penalty_costs(self) -> FloatArray:
        """`costs`, with each straight line charged by its variance."""
        return np.where(self.is_line, self.predictor_covariance.diagonal() + _RIDGE, self.costs)

    @property
    def is_target_constant(self) -> bool:
        return bool(np.count_nonzero(self.target_means) < 2)

    def expand_parameters(self, parameters: FloatArray) -> FloatArray:
        """Map columns of predictor parameters to basis coefficients, centering every term."""
        blocks, start = [], 0
        for term, matrix, means in zip(
            self.terms, self.reparameterizations, self.term_means, strict=True
        ):
            coefficients = matrix @ parameters[start : start + matrix.shape[1]]
            is_categorical = not term.is_interaction and term.bases[0].level_knots is not None
            blocks.append(_center_coefficients(coefficients, means, is_categorical))
            start += matrix.shape[1]
        return np.concatenate(blocks)

    def expand_target_parameters(self, parameters: FloatArray) -> FloatArray:
        """Map columns of target parameters to centered basis coefficients."""
        coefficients = self.target_reparameterization @ parameters
        return _center_coefficients(coefficients, self.target_means, self.widths is None)


def count_target_intervals(n: int) -> int:
    return min(max(round(3 * n ** (1 / 3)), 4), 40)


def count_predictor_intervals(n: int, predictor_count: int) -> int:
    """Allow many intervals, since a penalty removes surplus knots but cannot add missing ones.

    The cost of tuning is cubic in the total number of knots, so many predictors get fewer each,
    until the pass over the rows dominates the cost.
    """
    by_cost = max(150 // predictor_count, min(round(1.25 * n ** (1 / 3)), 24))
    by_limit = (MAX_COEFFICIENTS - 100) // predictor_count - 3
    return max(min(n // (3 + predictor_count), by_cost, by_limit, 36), 4)


def choose_bases(
    data: TrainingData, terms: Sequence[Term], interval_count: int, target_interval_count: int
) -> tuple[list[Term], Basis]:
    """Return `terms` with their bases, and the target's basis.

    The first terms must be the main effects, in column order.
    """
    # An interaction has the square of its margins' coefficients.
    margin_interval_count = min(max(round(len(data) ** 0.25), 2), 9, interval_count)

    def choose_basis(j: int, is_margin: bool) -> Basis:
        values, level_count, main_effect = data.predictors[:, j], data.level_counts[j], terms[j]
        count = margin_interval_count if is_margin else interval_count
        if level_count is not None:
            max_classes = _MAX_INTERACTION_CLASSES if is_margin else MAX_CLASSES
            return build_class_basis(values, level_count, max_classes)
        if main_effect.constraint == "linear":
            return build_linear_basis(values)
        if main_effect.period is not None:
            return build_periodic_basis(main_effect.period, count)
        max_knots = count + 3 if is_margin else None
        return build_numeric_basis(values, count, is_cubic=True, max_discrete_knots=max_knots)

    def add_bases(term: Term) -> Term:
        bases = tuple(choose_basis(j, term.is_interaction) for j in term.column_indices)
        return replace(term, bases=bases)

    if data.target_level_count is None:
        target_basis = build_numeric_basis(data.target, target_interval_count, is_cubic=False)
    else:
        target_basis = build_class_basis(data.target, data.target_level_count)
    return list(data.map_tasks(add_bases, terms)), target_basis


def compute_gram(data: TrainingData, terms: Sequence[Term], target_basis: Basis) -> FloatArray:
    """Return the weighted sums of products of the terms' and then the target's basis functions."""

    def compute_chunk(rows: slice) -> FloatArray:
        chunk = data.take(rows)
        blocks = [*select_blocks(terms, chunk.predictors), [(target_basis, chunk.target)]]
        return build_design_matrix(blocks).compute_gram(chunk.sample_weight)

    return reduce(np.add, data.map_tasks(compute_chunk, split_rows(len(data))))


def compute_statistics(data: TrainingData, terms: Sequence[Term]) -> SufficientStatistics:
    """Choose the default knots, and reduce the rows."""
    n, predictor_count = data.predictors.shape
    interval_counts = count_predictor_intervals(n, predictor_count), count_target_intervals(n)
    terms, target_basis = choose_bases(data, terms, *interval_counts)
    coefficient_count = sum(term.size for term in terms) + target_basis.size
    if coefficient_count > MAX_COEFFICIENTS:
        raise InputError(
            f"These terms need {coefficient_count:,} coefficients, and ACE fits at most "
            f"{MAX_COEFFICIENTS:,}. Remove interactions, or the predictors with the most classes."
        )
    gram = compute_gram(data, terms, target_basis)
    return SufficientStatistics.from_gram(terms, target_basis, gram, data.effective_row_count)


def project_rows(reparameterizations: Sequence[FloatArray], matrix: FloatArray) -> FloatArray:
    """Map rows that belong to basis functions to rows that belong to parameters."""
    bounds = accumulate(map(len, reparameterizations), initial=0)
    blocks = zip(reparameterizations, pairwise(bounds), strict=True)
    return np.concatenate([block.T @ matrix[start:stop] for block, (start, stop) in blocks])


def _center_coefficients(
    coefficients: FloatArray, means: FloatArray, is_categorical: bool
) -> FloatArray:
    centered = coefficients - means @ coefficients
    if is_categorical and means[-1] == 0:
        centered[-1] = 0.0  # Without rare classes to estimate from, an unseen class gets the mean.
    return np.asarray(centered)
