"""Several kernels on one variable, and their inner products with another's under permutation.

Rows are grouped into cells: distinct values, rank bins, Voronoi cells or classes. A kernel is a
matrix over cells, so a sample of any size reduces to one contingency table.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tcore.core import Variable, argsort_rows, compute_distances, encode_points, find_run_starts
from tcore.trace import TRIPLE_PATTERNS
from tcore.utils import FloatArray, IntArray, jit_compile

_MAX_UNBINNED_ROWS = 100
_BIN_COUNT = 48
_MAX_VORONOI_CELLS = 256
_ASSIGNMENT_CHUNK_ROWS = 4_096
_MAX_CLASSES = 1_000
# Measured: a step over pairs of rows takes as long as this many in a product of tables.
_PAIR_COST = 10
_MAX_PAIRWISE_ROWS = 2_048
_SLICE_COUNTS = (2, 4, 8, 16, 32)
# A constant loop length lets the compiler unroll `_scatter_pairs`, which makes it 3 times as fast.
_MAX_KERNEL_COUNT = 5 + len(_SLICE_COUNTS)
_MIN_ROWS_PER_SLICE = 3
# In robust standard deviations: where the "mean" kernel winsorizes, and where all kernels do.
_WINSORIZING_LIMIT, _OVERFLOW_LIMIT = 3.0, 1e100


class KernelKey(NamedTuple):
    """A kernel's family, with its slice count ("window") or its factor on γ ("gaussian")."""

    family: str
    parameter: int | None = None


LINEAR: KernelKey = KernelKey("linear")
WIDE_GAUSSIAN: KernelKey = KernelKey("gaussian", 1)
NARROW_GAUSSIAN: KernelKey = KernelKey("gaussian", 8)
MEAN: KernelKey = KernelKey("mean")
SPREAD: KernelKey = KernelKey("spread")
CLASSES: KernelKey = KernelKey("classes")


def get_window_keys(n: int) -> list[KernelKey]:
    max_slices = max(n / _MIN_ROWS_PER_SLICE, _SLICE_COUNTS[0])
    return [KernelKey("window", slices) for slices in _SLICE_COUNTS if slices <= max_slices]


@dataclass(frozen=True, eq=False)
class KernelBank:
    """U-centered kernels of unit norm over the pairs i ≠ j.

    Attributes
    ----------
    keys : list of KernelKey
    cells : ndarray of shape (n,)
        The cell of each row.
    kernels : ndarray of shape (len(keys), cell count, cell count)
        The value for two different rows in the given cells.
    """

    keys: list[KernelKey]
    cells: IntArray
    kernels: FloatArray

    @cached_property
    def counts(self) -> IntArray:
        return np.bincount(self.cells)

    @cached_property
    def diagonals(self) -> FloatArray:
        return np.diagonal(self.kernels, axis1=1, axis2=2).copy()

    @cached_property
    def single_precision(self) -> NDArray[np.float32]:
        return self.kernels.astype(np.float32)

    @cached_property
    def packed_by_cell(self) -> NDArray[np.float32]:
        """Each kernel's lower triangle, with the diagonal."""
        return np.ascontiguousarray(self.single_precision[:, *np.tril_indices(len(self.counts))])

    @cached_property
    def packed_by_row(self) -> NDArray[np.float32]:
        """The kernels of each pair of rows i > j, padded with zeros."""
        first, second = (self.cells[rows] for rows in np.tril_indices(len(self.cells), -1))
        packed = np.zeros((len(first), _MAX_KERNEL_COUNT), np.float32)
        packed[:, : len(self.keys)] = self.single_precision[:, first, second].T
        return packed

    def compute_cubic_sums(self) -> tuple[FloatArray, FloatArray]:
        """Return Σ M³ and tr M³ for each kernel's n × n matrix M, whose diagonal is 0."""
        counts, sums = self.counts.astype(float), []
        scales = np.sqrt(np.outer(counts, counts))
        # One kernel at a time, so that the temporary arrays stay in the processor's cache.
        for kernel, diagonal in zip(self.kernels, self.diagonals, strict=True):
            squares, weighted = kernel**2, kernel * scales
            diagonal_cubes = diagonal**3 @ counts
            cubes = (squares * kernel) @ counts @ counts - diagonal_cubes
            trace = np.vdot(weighted @ weighted.T, weighted) + 2 * diagonal_cubes
            sums.append((cubes, trace - 3 * (diagonal * (squares @ counts)) @ counts))
        cubes, traces = np.transpose(sums)
        return cubes, traces


def build_kernel_bank(variable: Variable) -> KernelBank:
    """Return the kernels of the multiscale test. They do not depend on the units of a column."""
    if variable.is_categorical:
        cells = _assign_class_cells(variable.values[:, 0].astype(np.intp))
        return _normalize_kernels([CLASSES], np.eye(cells.max() + 1)[None], cells)
    n = len(variable)
    with np.errstate(over="ignore"):
        points = encode_points(variable, standardize=True).clip(-_OVERFLOW_LIMIT, _OVERFLOW_LIMIT)
    if variable.is_scalar:
        cells, representatives = _assign_rank_cells(variable.values[:, 0])
        counts, points = np.bincount(cells), points[representatives]
        ranks = (np.cumsum(counts) - counts / 2) / n
        distances, rank_distances = np.abs(points - points.T), np.abs(ranks - ranks[:, None])
        radii = np.abs(ranks - 0.5)
    else:
        cells = _assign_voronoi_cells(points)
        counts = np.bincount(cells)
        points = np.column_stack([np.bincount(cells, column) / counts for column in points.T])
        distances = compute_distances(points, points)
        order, rank_distances = np.argsort(distances, axis=1), np.empty_like(distances)
        neighbor_ranks = (np.cumsum(counts[order], axis=1) - counts[order] / 2) / n
        np.put_along_axis(rank_distances, order, neighbor_ranks, axis=1)
        center = counts @ points.clip(-_WINSORIZING_LIMIT, _WINSORIZING_LIMIT) / n
        radii = np.linalg.norm(points - center, axis=1)
    winsorized = points.clip(-_WINSORIZING_LIMIT, _WINSORIZING_LIMIT)
    spreads = _compute_weighted_ranks(radii, counts) ** 2
    directions = np.column_stack([np.ones(len(points)), points])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    window_keys = get_window_keys(n)
    keys = [LINEAR, MEAN, SPREAD, WIDE_GAUSSIAN, NARROW_GAUSSIAN, *window_keys]
    # Filled in place: allocating each kernel takes longer than computing it.
    stack = np.empty((len(keys), *distances.shape))
    linear, mean, spread, wide, narrow, *windows = stack
    np.negative(np.arccos((directions @ directions.T).clip(-1, 1)), out=linear)
    np.fill_diagonal(linear, 0)
    np.matmul(winsorized, winsorized.T, out=mean)
    np.outer(spreads, spreads, out=spread)
    median = _compute_median_distance(distances, counts)
    # Beyond 7 median distances the kernel is 0 to double precision.
    gaussian = np.exp(-((np.minimum(distances, 7 * median) / median) ** 2))
    np.negative(np.arccos((1 + gaussian) / 2), out=wide)
    np.negative(np.arccos((1 + ((gaussian**2) ** 2) ** 2) / 2), out=narrow)
    for key, output in zip(window_keys, windows, strict=True):
        window = np.maximum(1 - rank_distances * key.parameter, 0)
        np.add(window, window.T, out=output)
    return _normalize_kernels(keys, stack, cells)


def _assign_class_cells(codes: IntArray) -> IntArray:
    """Number the classes by decreasing size. Those beyond `_MAX_CLASSES` share the last cell."""
    size_ranks = np.argsort(np.argsort(-np.bincount(codes), stable=True))
    return np.asarray(np.minimum(size_ranks, _MAX_CLASSES - 1)[codes])


def _assign_rank_cells(values: FloatArray) -> tuple[IntArray, IntArray]:
    """Return each row's cell, and the index of each cell's median row. Ties share a cell."""
    order, n = np.argsort(values), len(values)
    starts = np.flatnonzero(find_run_starts(values[order]))
    if n > _MAX_UNBINNED_ROWS and len(starts) > _BIN_COUNT:
        midranks = starts + np.diff(starts, append=n) // 2
        starts = starts[find_run_starts(midranks * _BIN_COUNT // n)]
    sizes = np.diff(starts, append=n)
    cells = np.empty(n, np.intp)
    cells[order] = np.repeat(np.arange(len(starts)), sizes)
    return cells, order[starts + sizes // 2]


def _assign_voronoi_cells(points: FloatArray) -> IntArray:
    """Return each row's nearest center. The centers must not depend on the order of the rows."""
    order = argsort_rows(points)
    distinct = order[find_run_starts(points[order])]
    center_count = min(len(distinct), _MAX_VORONOI_CELLS)
    centers = points[distinct[np.linspace(0, len(distinct) - 1, center_count).round().astype(int)]]
    chunks = np.array_split(points, 1 + len(points) // _ASSIGNMENT_CHUNK_ROWS)
    return np.concatenate([compute_distances(each, centers).argmin(axis=1) for each in chunks])


def _compute_weighted_ranks(values: FloatArray, counts: IntArray) -> FloatArray:
    """Return mid-ranks in (0, 1), treating values that differ by rounding error as tied."""
    inverse = np.unique(np.log1p(values).astype(np.float32), return_inverse=True)[1]
    totals = np.bincount(inverse, counts)
    return np.asarray((np.cumsum(totals) - totals / 2)[inverse] / totals.sum())


def _compute_median_distance(distances: FloatArray, counts: IntArray) -> float:
    """Return the median positive distance over pairs of rows."""
    is_positive = distances > 0
    if counts.min() == counts.max():
        return float(np.median(distances[is_positive]))
    weights = np.outer(counts, counts)[is_positive]
    return float(np.quantile(distances[is_positive], 0.5, weights=weights, method="inverted_cdf"))


def _normalize_kernels(keys: list[KernelKey], stack: FloatArray, cells: IntArray) -> KernelBank:
    """U-center and scale the kernels of `stack`, in place."""
    counts, n = np.bincount(cells), len(cells)
    diagonals = np.diagonal(stack, axis1=1, axis2=2)  # A view, which follows the centering.
    row_sums = stack @ counts - diagonals
    offsets = row_sums / (n - 2) - (row_sums @ counts)[:, None] / (2 * (n - 1) * (n - 2))
    stack -= offsets[:, :, None]
    stack -= offsets[:, None, :]
    # A cell of one row has no pair within it.
    singletons = np.flatnonzero(counts == 1)
    stack[:, singletons, singletons] = 0
    norms = np.sqrt([each**2 @ counts @ counts for each in stack] - diagonals**2 @ counts)
    # A kernel that is constant under permutation leaves only rounding error.
    stack /= np.where(norms > 1e-11 * n, norms, np.inf)[:, None, None]
    return KernelBank(keys, cells, stack)


@dataclass(frozen=True, eq=False)
class KernelProducts:
    """The inner products of every predictor kernel with every target kernel.

    Each product is a cosine, with mean 0 under uniform permutations. Arrays of them have the
    trailing shape (predictor kernels, target kernels).
    """

    predictors: KernelBank
    target: KernelBank

    @property
    def n(self) -> int:
        return len(self.target.cells)

    @property
    def null_std(self) -> float:
        return math.sqrt(2 / (self.n * (self.n - 3)))

    def compute_null_skewness(self) -> FloatArray:
        """Return the exact skewness of each product under uniform permutations."""
        left, right = self.predictors.compute_cubic_sums(), self.target.compute_cubic_sums()
        # Each pattern adds count · P(A) · P(B) / (n)_order, where P = a·Σ M³ + b·tr M³.
        third_moments = sum(
            np.outer(a * left[0] + b * left[1], a * right[0] + b * right[1])
            * (count / math.perm(self.n, order))
            for count, order, a, b in TRIPLE_PATTERNS
            if order <= self.n
        )
        return np.asarray(third_moments / self.null_std**3)

    @cached_property
    def uses_tables(self) -> bool:
        """Whether a contingency table of cells is faster or smaller than all pairs of rows."""
        rows, columns = len(self.predictors.counts), len(self.target.counts)
        table_cost = rows * columns * (rows + columns)
        return self.n > _MAX_PAIRWISE_ROWS or table_cost < _PAIR_COST * self.n**2

    def compute_from_permutations(self, permutations: IntArray) -> FloatArray:
        if self.uses_tables:
            shape = len(self.predictors.counts), len(self.target.counts)
            codes = self.predictors.cells * shape[1] + self.target.cells[permutations]
            tables = (np.bincount(each, minlength=math.prod(shape)) for each in codes)
            return np.array([self.compute_from_table(table.reshape(shape)) for table in tables])
        if len(self.target.counts) <= len(self.predictors.counts):
            return _compute_pairwise_products(self.predictors, self.target, permutations)
        inverses = np.argsort(permutations, axis=1)
        return _compute_pairwise_products(self.target, self.predictors, inverses).mT

    def compute_from_table(self, table: IntArray) -> FloatArray:
        counts, first, second = table.astype(np.float32), self.predictors, self.target
        left, right = first.single_precision @ counts, counts @ second.single_precision
        all_pairs = left.reshape(len(left), -1) @ right.reshape(len(right), -1).T
        return np.asarray(all_pairs - first.diagonals @ counts @ second.diagonals.T)


def _compute_pairwise_products(
    fixed: KernelBank, permuted: KernelBank, permutations: IntArray
) -> FloatArray:
    """Sum the kernels of `fixed` over the pairs of rows in each pair of `permuted`'s cells."""
    kernels = permuted.packed_by_cell
    sums = np.empty((kernels.shape[1], _MAX_KERNEL_COUNT), np.float32)
    products = np.empty((len(permutations), len(kernels), _MAX_KERNEL_COUNT), np.float32)
    for cells, output in zip(permuted.cells[permutations], products, strict=True):
        sums.fill(0)
        _scatter_pairs(fixed.packed_by_row, cells, sums)
        np.matmul(kernels, sums, out=output)
    return np.asarray(2.0 * products.mT[:, : len(fixed.keys)], np.float64)


@jit_compile
def _scatter_pairs(values: NDArray[np.float32], cells: IntArray, sums: NDArray[np.float32]) -> None:
    pair = 0
    for i in range(len(cells)):
        for j in range(i):
            high, low = max(cells[i], cells[j]), min(cells[i], cells[j])
            total = sums[np.uint64((high * (high + 1) >> 1) + low)]
            addend = values[np.uint64(pair + j)]
            for k in range(_MAX_KERNEL_COUNT):
                total[k] += addend[k]
        pair += i
