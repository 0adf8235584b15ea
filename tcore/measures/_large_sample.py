"""Distance correlation and HSIC without n × n matrices, and their three-moment p-value.

Both are inner products of two dissimilarity matrices with zero diagonals, so both follow from the
row sums and the sums of products of those matrices.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tcore.core import double_center
from tcore.utils import FloatArray, IntArray, jit_compile, map_parallel
lazy from tcore.trace import compute_moment_pvalue

# Maps a slice of rows and a slice of columns to that block of a dissimilarity matrix.
type BlockFunction = Callable[[slice, slice], FloatArray]

# A block of this size stays in the CPU cache.
_BLOCK_SIZE = 256
_SKEWNESS_ROWS = 512
# The moments describe the null only if this many rows are influential in both variables at once.
_MIN_JOINT_EFFECTIVE_ROWS = 20
# Likewise for pairs of rows, which matters when both variables have very many classes.
_MIN_JOINT_EFFECTIVE_PAIRS = 20


@dataclass(frozen=True)
class PairwiseSums:
    """Sums over two dissimilarity matrices.

    Attributes
    ----------
    row_sums : ndarray of shape (2, n)
    products : ndarray of shape (2, 2)
        The sum of the elementwise products of each two matrices.
    """

    row_sums: FloatArray
    products: FloatArray

    @property
    def n(self) -> int:
        return len(self.row_sums[0])

    def compute_centered_products(self, *, unbiased: bool = False) -> FloatArray:
        """Return `products` after double centering, or after U-centering if `unbiased`."""
        n, totals = self.n, self.row_sums.sum(axis=1)
        first, second = (n - 2, n - 1) if unbiased else (n, n)
        row_term = 2 * (self.row_sums @ self.row_sums.T) / first
        return np.asarray(self.products - row_term + np.outer(totals, totals) / (first * second))

    def compute_pvalue(self, matrices: tuple[BlockFunction, BlockFunction]) -> float | None:
        """Return the Pearson III p-value for exchangeable rows, or None if it is inaccurate."""
        n = self.n
        # The diagonal of a double-centered matrix holds the squared norms in its feature space.
        norms = 2 * self.row_sums - self.row_sums.mean(axis=1, keepdims=True)
        effective_rows = norms.sum(axis=1) ** 2 / np.vecdot(norms, norms)
        if effective_rows.prod() < _MIN_JOINT_EFFECTIVE_ROWS * n:
            return None
        rows = slice(0, n, math.ceil(n / _SKEWNESS_ROWS))
        cubes, kurtoses = np.transpose([_compute_shape(each(rows, rows)) for each in matrices])
        if n**2 / 2 < _MIN_JOINT_EFFECTIVE_PAIRS * kurtoses.prod():
            return None
        (first, product), (_, second) = self.compute_centered_products(unbiased=True)
        z = product / math.sqrt(first * second) * math.sqrt(n * (n - 3) / 2)
        return float(compute_moment_pvalue(z, math.sqrt(8) * cubes.prod(), 1))


def sum_blocks(matrices: tuple[BlockFunction, BlockFunction], n: int) -> PairwiseSums:
    """Sum over all pairs in O(n²) time and O(n) memory."""
    bands = [slice(start, start + _BLOCK_SIZE) for start in range(0, n, _BLOCK_SIZE)]

    def sum_band(index: int) -> tuple[FloatArray, FloatArray]:
        rows, row_sums, products = bands[index], np.zeros((2, n)), np.zeros((2, 2))
        for columns in bands[: index + 1]:
            blocks = np.array([matrix(rows, columns) for matrix in matrices])
            first, second = blocks
            cross = np.vdot(first, second)
            gram = np.array([[np.vdot(first, first), cross], [cross, np.vdot(second, second)]])
            row_sums[:, rows] += blocks.sum(axis=2)
            products += gram
            if columns is not rows:  # The transposed block is not visited.
                row_sums[:, columns] += blocks.sum(axis=1)
                products += gram
        return row_sums, products

    row_sums, products = zip(*map_parallel(sum_band, range(len(bands))), strict=True)
    return PairwiseSums(np.sum(row_sums, axis=0), np.sum(products, axis=0))


def sum_absolute_differences(first: FloatArray, second: FloatArray) -> PairwiseSums:
    """Sum over the distance matrices of two vectors in O(n log n) time (Huo and Székely, 2016)."""
    n, row_sums = len(first), np.empty((2, len(first)))
    orders = np.argsort(first), np.argsort(second)
    centered = []
    for values, order, output in zip((first, second), orders, row_sums, strict=True):
        centered.append(values - values[order[n // 2]])
        sorted_values = centered[-1][order]
        cumulative = np.cumsum(sorted_values)
        output[order] = (
            (2 * np.arange(1, n + 1) - n) * sorted_values + cumulative[-1] - 2 * cumulative
        )
    ranks = np.empty(n, np.intp)
    ranks[orders[1]] = np.arange(n)
    x, y = (each[orders[0]] for each in centered)
    cross = 2 * _sum_distance_products(x, y, ranks[orders[0]])
    first_square, second_square = (2 * n**2 * each.var() for each in centered)
    return PairwiseSums(row_sums, np.array([[first_square, cross], [cross, second_square]]))


@jit_compile
def _sum_distance_products(x: FloatArray, y: FloatArray, y_ranks: IntArray) -> float:
    """Return Σ (x[i] − x[j]) |y[i] − y[j]| over j < i, for increasing x.

    A Fenwick tree over the ranks of y holds the sums of 1, x, y and xy over the earlier rows.
    """
    tree, total = np.zeros((len(x) + 1, 4)), 0.0
    x_total = y_total = xy_total = 0.0
    for i in range(len(x)):
        count = x_sum = y_sum = xy_sum = 0.0
        node = y_ranks[i]
        while node > 0:
            count, x_sum = count + tree[node, 0], x_sum + tree[node, 1]
            y_sum, xy_sum = y_sum + tree[node, 2], xy_sum + tree[node, 3]
            node &= node - 1
        # Rows with a smaller y count positively, and the other earlier rows negatively.
        total += (2 * count - i) * x[i] * y[i] + (2 * xy_sum - xy_total)
        total -= x[i] * (2 * y_sum - y_total) + y[i] * (2 * x_sum - x_total)
        x_total, y_total, xy_total = x_total + x[i], y_total + y[i], xy_total + x[i] * y[i]
        node = y_ranks[i] + 1
        while node <= len(x):
            tree[node, 0] += 1
            tree[node, 1] += x[i]
            tree[node, 2] += y[i]
            tree[node, 3] += x[i] * y[i]
            node += node & -node
    return total


def _compute_shape(dissimilarities: FloatArray) -> tuple[float, float]:
    """Return tr M³ / ‖M‖³ and the kurtosis of the entries, for the centered matrix M."""
    centered = -double_center(dissimilarities)
    np.fill_diagonal(centered, 0)
    norm = np.linalg.norm(centered)
    if norm == 0:  # The subsample missed a rare value. One dominant eigenvalue is the worst case.
        return 1.0, 1.0
    centered /= norm
    squares = centered * centered
    cubes = np.vdot(centered @ centered, centered)
    return float(cubes), float(squares.size * np.vdot(squares, squares))
