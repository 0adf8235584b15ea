"""T₁ − T₂ under uniform permutations of the rows, at a cost per permutation that is bounded in n.

There are five samplers, each for one shape of data. Permutations are applied to the sorted labels,
so that a seeded result does not depend on the order of tied rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np
lazy from scipy.stats import random_table

from tcore.core import compute_within_class_sums
from tcore.resampling import MonteCarloTest
from tcore.trace._backend import AngleBackend, argsort_labels
from tcore.trace._moments import center_angles, compute_pair_weights
from tcore.trace._scalar_backend import ScalarBackend
from tcore.utils import BoolArray, FloatArray, IntArray, jit_compile, jit_compile_fastmath

MAX_ENUMERATED_ROWS = 7

_MAX_SCALAR_ROWS = 20_000
_MAX_MATRIX_ROWS = 2_048
_MAX_RARE_ROWS = 512
_MAX_DISTINCT_VALUES = 512
_MAX_TABLE_CELLS = 20_000
_MAX_BATCH_CELLS = 1 << 17
# Approximate nanoseconds to permute a row, to draw a cell of a table, and to look up a pair.
_ROW_COST, _CELL_COST, _PAIR_COST = 8, 60, 0.7


@dataclass(frozen=True, eq=False)
class PermutationSampler:
    """A Monte Carlo test of T₁ − T₂ on the backend's rows at `indices`. `test.scale` is T₁."""

    test: MonteCarloTest
    indices: IntArray
    labels: IntArray
    notes: tuple[str, ...] = ()


class _ArrangementStatistic(NamedTuple):
    """T₁ − T₂ as a function of arrangements: ordered selections of distinct row indices."""

    compute_differences: Callable[[IntArray], FloatArray]
    observed_arrangement: IntArray
    overall: float

    def create_test(self, n: int) -> MonteCarloTest:
        length = len(self.observed_arrangement)

        def draw(count: int, rng: np.random.Generator) -> FloatArray:
            arrangements = np.empty((count, length), np.intp)
            _draw_arrangements(np.arange(n), rng.random((count, length)), arrangements)
            return self.compute_differences(arrangements)

        observed = float(self.compute_differences(self.observed_arrangement[None])[0])
        return MonteCarloTest(observed, draw, max(1, _MAX_BATCH_CELLS // length), self.overall)


def create_permutation_sampler(
    backend: AngleBackend, labels: IntArray, rng: np.random.Generator
) -> PermutationSampler:
    """Choose the cheapest sampler. A large sample is subsampled, unless its target is discrete."""
    backend, n, sizes = backend.winsorize(), len(backend), np.bincount(labels)
    indices: IntArray = np.arange(n)
    value_codes = np.cumsum(backend.find_run_starts()) - 1
    value_counts = np.bincount(value_codes)
    if 0 < n - value_counts.max() <= min(n // 4, _MAX_RARE_ROWS):
        statistic = _create_sparse_statistic(backend, value_codes != value_counts.argmax(), labels)
        return PermutationSampler(statistic.create_test(n), indices, labels)

    is_scalar = isinstance(backend, ScalarBackend)
    max_rows = _MAX_SCALAR_ROWS if is_scalar else _MAX_MATRIX_ROWS
    cell_count = len(value_counts) * len(sizes)
    permutation_cost = n * _ROW_COST + (0 if is_scalar else float(sizes @ sizes) / 2 * _PAIR_COST)
    is_table_small = len(value_counts) <= _MAX_DISTINCT_VALUES and cell_count <= _MAX_TABLE_CELLS
    if is_table_small and (n > max_rows or cell_count * _CELL_COST < permutation_cost):
        return PermutationSampler(_create_table_test(backend, value_codes, labels), indices, labels)

    notes: tuple[str, ...] = ()
    if n > max_rows:
        indices = _subsample_slices(labels, max_rows, rng)
        labels = np.unique(labels[indices], return_inverse=True)[1]
        notes = (f"Permuted {len(indices):,} of the {n:,} rows, drawn at random within slices.",)
    if isinstance(backend, ScalarBackend):
        statistic = _create_scalar_statistic(backend, indices, labels)
    elif 3 * np.bincount(labels).max() >= 2 * len(indices):
        statistic = _create_complement_statistic(backend.compute_angles(indices), labels)
    else:
        statistic = _create_matrix_statistic(backend.compute_angles(indices), labels)
    return PermutationSampler(statistic.create_test(len(indices)), indices, labels, notes)


def compute_exact_pvalue(backend: AngleBackend, labels: IntArray) -> float:
    """Enumerate all permutations of at most `MAX_ENUMERATED_ROWS` rows."""
    n = len(backend)
    statistic = _create_matrix_statistic(backend.winsorize().compute_angles(np.arange(n)), labels)
    differences = statistic.compute_differences(np.array(list(permutations(range(n)))))
    return len(statistic.create_test(n).find_exceedances(differences)) / len(differences)


def _create_scalar_statistic(
    backend: ScalarBackend, indices: IntArray, labels: IntArray
) -> _ArrangementStatistic:
    identity, sorted_labels = np.arange(len(indices))[None], np.sort(labels)
    overall = float(backend.compute_permuted_within(indices, np.zeros_like(labels), identity)[0])
    return _ArrangementStatistic(
        lambda batch: overall - backend.compute_permuted_within(indices, sorted_labels, batch),
        _rank_labels(labels),
        overall,
    )


def _create_matrix_statistic(angles: FloatArray, labels: IntArray) -> _ArrangementStatistic:
    overall = float(center_angles(angles).mean())
    sorted_labels, weights = np.sort(labels), -compute_pair_weights(np.bincount(labels))
    return _ArrangementStatistic(
        lambda batch: compute_within_class_sums(angles, sorted_labels, weights, batch),
        _rank_labels(labels),
        overall,
    )


def _create_complement_statistic(angles: FloatArray, labels: IntArray) -> _ArrangementStatistic:
    """A's rows sum to 0, so its sum within the largest slice equals that in the complement."""
    overall = float(center_angles(angles).mean())
    sizes, order = np.bincount(labels), argsort_labels(labels)
    complement, weights = order[labels[order] != sizes.argmax()], compute_pair_weights(sizes)
    other_labels = labels[complement]
    shares_slice = np.equal.outer(other_labels, other_labels)
    pair_weights = -weights[sizes.argmax()] - shares_slice * weights[other_labels]

    def compute_differences(arrangements: IntArray) -> FloatArray:
        sums = np.empty(len(arrangements))
        _sum_weighted_submatrices(angles, pair_weights, arrangements, sums)
        return sums

    return _ArrangementStatistic(compute_differences, complement, overall)


def _create_sparse_statistic(
    backend: AngleBackend, is_rare: BoolArray, labels: IntArray
) -> _ArrangementStatistic:
    """If all other rows have the modal value, only the labels of the rare rows matter."""
    n, indices = len(backend), np.flatnonzero(is_rare)
    angles = backend.compute_angles(np.append(indices, is_rare.argmin()))
    angles_to_mode = angles[-1, :-1]
    # After centering at the mode, every pair that includes a modal row contributes 0.
    centered = np.tril(angles[:-1, :-1] - angles_to_mode - angles_to_mode[:, None], -1)
    centered_mean = float(centered.sum()) * 2 / (n * (n - 1))
    sorted_labels, weights = np.sort(labels), compute_pair_weights(np.bincount(labels))

    def compute_differences(arrangements: IntArray) -> FloatArray:
        sums = np.empty(len(arrangements))
        _sum_within_labels(centered, weights, sorted_labels[arrangements], sums)
        return centered_mean - sums

    overall = centered_mean + 2 * float(angles_to_mode.sum()) / n
    return _ArrangementStatistic(compute_differences, _rank_labels(labels)[indices], overall)


def _create_table_test(
    backend: AngleBackend, value_codes: IntArray, labels: IntArray
) -> MonteCarloTest:
    """For a discrete target, draw the contingency table of slices by values directly."""
    n, sizes, counts = len(backend), np.bincount(labels), np.bincount(value_codes)
    angles = backend.compute_angles(np.cumsum(counts) - 1)
    overall = float(counts @ angles @ counts) / (n * (n - 1))
    weights, distribution = compute_pair_weights(sizes) / 2, random_table(sizes, counts)

    def compute_differences(tables: IntArray) -> FloatArray:
        rows = tables.reshape(-1, len(counts)).astype(np.float64)
        sums = np.einsum("ij,ij->i", rows @ angles, rows).reshape(-1, len(sizes))
        return np.asarray(overall - sums @ weights)

    cell_count = len(sizes) * len(counts)
    observed_table = np.bincount(labels * len(counts) + value_codes, minlength=cell_count)
    return MonteCarloTest(
        float(compute_differences(observed_table)[0]),
        lambda count, rng: compute_differences(distribution.rvs(count, random_state=rng)),
        max(1, _MAX_BATCH_CELLS // cell_count),
        overall,
    )


def _subsample_slices(labels: IntArray, max_rows: int, rng: np.random.Generator) -> IntArray:
    """Keep small slices whole. The selection depends only on `labels`, so the test stays exact."""
    sizes = np.bincount(labels)
    if 2 * len(sizes) > max_rows:
        quotas = 2 * (rng.permutation(len(sizes)) < max_rows // 2)
    else:
        sorted_sizes = np.sort(sizes)
        remaining_rows = max_rows - np.cumsum(sorted_sizes) + sorted_sizes
        quotas = np.minimum(sizes, (remaining_rows // np.arange(len(sizes), 0, -1)).max())
    slices = np.split(argsort_labels(labels), np.cumsum(sizes)[:-1])
    drawn = [rng.choice(slices[h], quotas[h], replace=False) for h in np.flatnonzero(quotas)]
    return np.sort(np.concatenate(drawn))


def _rank_labels(labels: IntArray) -> IntArray:
    """Return each row's index among the sorted labels."""
    ranks = np.empty(len(labels), np.intp)
    ranks[argsort_labels(labels)] = np.arange(len(labels))
    return ranks


@jit_compile
def _draw_arrangements(pool: IntArray, uniforms: FloatArray, arrangements: IntArray) -> None:
    """Run partial Fisher–Yates shuffles, which NumPy does not offer for a batch."""
    for index in range(len(uniforms)):
        for i in range(uniforms.shape[1]):
            j = i + int(uniforms[index, i] * (len(pool) - i))
            pool[i], pool[j] = pool[j], pool[i]
            arrangements[index, i] = pool[i]


@jit_compile_fastmath
def _sum_weighted_submatrices(
    matrix: FloatArray, pair_weights: FloatArray, arrangements: IntArray, sums: FloatArray
) -> None:
    for index in range(len(arrangements)):
        indices, total = arrangements[index], 0.0
        for i in range(len(indices)):
            row, weights = matrix[indices[i]], pair_weights[i]
            for j in range(i):
                total += weights[j] * row[np.uintp(indices[j])]
        sums[index] = total


@jit_compile_fastmath
def _sum_within_labels(
    matrix: FloatArray, weights: FloatArray, labelings: IntArray, sums: FloatArray
) -> None:
    for index in range(len(labelings)):
        labels, total = labelings[index], 0.0
        for i in range(len(labels)):
            row, row_sum = matrix[i], 0.0
            for j in range(i):
                row_sum += row[j] * (labels[j] == labels[i])
            total += weights[labels[i]] * row_sum
        sums[index] = total
