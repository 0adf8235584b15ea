"""Pairwise distance matrices, their centering, and their sums under permutations."""

import numpy as np
lazy from scipy.spatial.distance import cdist

from tcore.utils import FloatArray, IntArray, jit_compile, jit_compile_fastmath

# Up to this many columns, subtraction is as fast as a matrix product, and keeps ties exact.
_MAX_DIRECT_COLUMNS = 8
# A squared distance below this fraction of the squared norms has lost digits to cancellation.
_CANCELLATION_THRESHOLD = 1e-3
_UNDERFLOW_THRESHOLD = 1e-280


def rescale_points(points: FloatArray) -> FloatArray:
    """Multiply by the power of two that brings the largest magnitude into [0.5, 1)."""
    return np.asarray(np.ldexp(points, -np.frexp(np.abs(points).max())[1], order="C"))


def compute_distances(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the Euclidean distances between two sets of rows from `rescale_points`.

    Equal rows are at distance exactly 0, and distances keep their relative accuracy beside an
    outlier of any size.
    """
    if left.shape[1] == 1:
        differences: FloatArray = left - right.T
        return np.abs(differences, out=differences)
    if left.shape[1] <= _MAX_DIRECT_COLUMNS:
        squares = cdist(left, right, "sqeuclidean")
        left_norms, right_norms = np.zeros(len(left)), np.zeros(len(right))
    else:
        center = np.median(right[:: 1 + len(right) // 64], axis=0)
        left_centered, right_centered = left - center, right - center
        left_norms = np.vecdot(left_centered, left_centered)
        right_norms = np.vecdot(right_centered, right_centered)
        squares = (-2 * left_centered) @ right_centered.T
    _convert_to_distances(squares, left, right, left_norms, right_norms)
    return np.asarray(squares)


@jit_compile
def _convert_to_distances(
    squares: FloatArray,
    left: FloatArray,
    right: FloatArray,
    left_norms: FloatArray,
    right_norms: FloatArray,
) -> None:
    """Add the squared norms and take roots in place, recomputing the inaccurate entries."""
    for i in range(len(left)):
        for j in range(len(right)):
            norms = left_norms[i] + right_norms[j]
            square = squares[i, j] + norms
            if square > _CANCELLATION_THRESHOLD * norms + _UNDERFLOW_THRESHOLD:
                squares[i, j] = np.sqrt(square)
                continue
            largest = total = 0.0
            for k in range(left.shape[1]):
                largest = max(largest, abs(left[i, k] - right[j, k]))
            if largest > 0:
                for k in range(left.shape[1]):
                    total += ((left[i, k] - right[j, k]) / largest) ** 2
            squares[i, j] = largest * np.sqrt(total)


def double_center(matrix: FloatArray) -> FloatArray:
    """Return a copy of a symmetric matrix whose rows and columns have mean 0."""
    offsets = matrix.mean(axis=1)
    offsets -= offsets.mean() / 2
    centered: FloatArray = matrix - offsets
    centered -= offsets[:, None]
    return centered


def compute_within_class_sums(
    matrix: FloatArray, labels: IntArray, weights: FloatArray, permutations: IntArray
) -> FloatArray:
    """For each permutation, sum weights[h] × matrix[i, j] over the pairs i < j in class h.

    Row i takes the class `labels[permutation[i]]`. Labels run from 0 to len(weights) − 1.
    `matrix` may be a stack, with one matrix for each permutation.
    """
    n, sums = len(labels), np.empty(len(permutations))
    bounds = np.append(0, np.cumsum(np.bincount(labels, minlength=len(weights))))
    members, next_index = np.empty(n, np.uint32), np.empty(len(weights), np.int64)
    stack = matrix.reshape(-1, n, n)
    _sum_by_class(stack, labels, bounds, weights, permutations, members, next_index, sums)
    return sums


@jit_compile_fastmath
def _sum_by_class(
    stack: FloatArray,
    labels: IntArray,
    bounds: IntArray,
    weights: FloatArray,
    permutations: IntArray,
    members: IntArray,
    next_index: IntArray,
    sums: FloatArray,
) -> None:
    for draw in range(len(permutations)):
        for h in range(len(weights)):
            next_index[h] = bounds[h]
        for i in range(len(labels)):
            h = labels[permutations[draw, i]]
            members[next_index[h]] = i
            next_index[h] += 1
        matrix, total = stack[draw % len(stack)], 0.0
        for h in range(len(weights)):
            group = members[bounds[h] : bounds[h + 1]]
            within = 0.0
            for a in range(1, len(group)):
                row = matrix[group[a]]
                for b in range(a):
                    within += row[group[b]]
            total += weights[h] * within
        sums[draw] = total
