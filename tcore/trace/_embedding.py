"""Rows as points whose Euclidean distances determine their angles."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tcore.trace._kernels import Kernel
from tcore.utils import FloatArray, InputError, IntArray, jit_compile_fastmath

_GAMMA_ROW_COUNT = 500
_CENTER_ROW_COUNT = 15
_MAX_MAGNITUDE = 1e100
_MIN_ANGLE = 1e-60
# A squared distance below this fraction of a squared norm is recomputed by subtraction.
CANCELLATION_THRESHOLD_BY_ITEMSIZE: dict[int, Any] = {4: np.float32(1e-3), 8: np.float64(1e-4)}


@dataclass(frozen=True, eq=False)
class Embedding:
    """Centered points, with the kernel that maps their squared distances to angles.

    Categorical columns are stored as `codes`, not as one-hot columns. Each column in which rows i
    and j differ adds ``code_scales[i] * code_scales[j]`` to their squared distance.
    """

    points: FloatArray
    squared_norms: FloatArray
    kernel: Kernel
    gamma: float | None
    codes: IntArray | None = None
    code_scales: FloatArray | None = None

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, indices: IntArray | slice) -> Self:
        points, squared_norms = self.points[indices], self.squared_norms[indices]
        if self.codes is None or self.code_scales is None:
            return type(self)(points, squared_norms, self.kernel, self.gamma)
        codes, code_scales = self.codes[indices], self.code_scales[indices]
        return type(self)(points, squared_norms, self.kernel, self.gamma, codes, code_scales)

    def compute_squared_distances(
        self, other: Self, buffer: FloatArray | None = None
    ) -> FloatArray:
        """Return a len(self) × len(other) matrix, stored in the flat `buffer` if given."""
        shape = len(self), len(other)
        if buffer is None:
            squares = np.empty(shape, self.points.dtype)
        else:
            squares = buffer[: shape[0] * shape[1]].reshape(shape)
        _fill_squared_distances(
            self.points, self.squared_norms, other.points, other.squared_norms, squares
        )
        if self.codes is not None and other.codes is not None:
            other_codes = np.ascontiguousarray(other.codes.T)
            _add_mismatches(self.codes, self.code_scales, other_codes, other.code_scales, squares)
        return squares

    def compute_angles(self, other: Self, buffer: FloatArray | None = None) -> FloatArray:
        """Return the angle between each row and each row of `other`; exactly 0 for equal rows."""
        squares = self.compute_squared_distances(other, buffer)
        return self.kernel.convert_to_angles(squares, self.gamma)


def embed_rows(
    rows: FloatArray,
    kernel: Kernel,
    gamma: float | None,
    dtype: type[np.floating[Any]] = np.float64,
    codes: IntArray | None = None,
) -> Embedding:
    """Embed numeric `rows` and class `codes`. The default `gamma` is 1 over the median r^power."""
    rows = np.require(rows, requirements=["C", "W"])
    code_scales = None
    if codes is not None:
        codes, code_scales = np.ascontiguousarray(codes), np.full(len(rows), 2**0.5)
        if not kernel.has_gamma:
            # Equal one-hot columns act like the constant 1 that the linear kernel prepends.
            constant = 1 + codes.shape[1]
            code_scales = (2 * (constant + np.vecdot(rows, rows))) ** -0.5
            rows = rows / constant**0.5
    center = _find_center(rows)
    if not kernel.has_gamma:
        points = np.empty((len(rows), rows.shape[1] + 1), dtype)
        squared_norms = np.empty(len(rows), dtype)
        _project_to_sphere(rows, center, points, squared_norms)
        return Embedding(points, squared_norms, kernel, None, codes, code_scales)
    points = (rows - center).astype(dtype, copy=False)
    squared_norms = np.einsum("ij,ij->i", points, points)
    embedding = Embedding(points, squared_norms, kernel, gamma, codes, code_scales)
    return replace(embedding, gamma=_estimate_gamma(embedding)) if gamma is None else embedding


def compute_squared_distances(points: FloatArray) -> FloatArray:
    """Return the squared Euclidean distances between rows, by one matrix product.

    Parameters
    ----------
    points : ndarray of shape (n, p)

    Returns
    -------
    ndarray of shape (n, n)
        Exactly 0 for equal rows.

    Examples
    --------
    >>> compute_squared_distances(np.array([[0.0, 0.0], [3.0, 4.0]])).tolist()
    [[0.0, 25.0], [25.0, 0.0]]
    """
    centered = np.ascontiguousarray(points - _find_center(points))
    squared_norms, squares = np.vecdot(centered, centered), np.empty((len(points), len(points)))
    _fill_squared_distances(centered, squared_norms, centered, squared_norms, squares)
    return squares


def select_evenly_spaced(n: int, max_count: int) -> IntArray:
    """Return at most `max_count` evenly spaced indices, including 0 and n − 1."""
    count = min(n, max_count)
    return np.arange(count) * (n - 1) // (count - 1)


def check_magnitude(rows: FloatArray, name: str) -> None:
    if max(rows.max(), -rows.min()) > _MAX_MAGNITUDE:
        raise InputError(f"{name} has values beyond {_MAX_MAGNITUDE:g}: rescale it or drop them.")


def check_resolution(mean_angle: float) -> None:
    if not mean_angle > _MIN_ANGLE:
        raise InputError(
            "The angles between the rows are too small to measure: use standardize=True, "
            "or a larger gamma."
        )


def _find_center(rows: FloatArray) -> FloatArray:
    """Return an approximate column-wise median, which is an observed value in each column."""
    subsample = np.sort(rows[select_evenly_spaced(len(rows), _CENTER_ROW_COUNT)], axis=0)
    return np.asarray(subsample[len(subsample) // 2])


def _fill_squared_distances(
    left: FloatArray,
    left_squared_norms: FloatArray,
    right: FloatArray,
    right_squared_norms: FloatArray,
    out: FloatArray,
) -> None:
    if left.shape[1] == 1:
        _fill_squared_differences(left.ravel(), right.ravel(), out)
        return
    # The copy selects BLAS's gemm, which is faster than syrk at these sizes.
    np.matmul(left.copy() if np.may_share_memory(left, right) else left, right.T, out=out)
    threshold = CANCELLATION_THRESHOLD_BY_ITEMSIZE[out.itemsize]
    _convert_inner_products(out, left, left_squared_norms, right, right_squared_norms, threshold)


def _estimate_gamma(embedding: Embedding) -> float:
    subsample = embedding[select_evenly_spaced(len(embedding), _GAMMA_ROW_COUNT)]
    lower_triangle = np.tri(len(subsample), k=-1, dtype=bool)
    squares = subsample.compute_squared_distances(subsample)[lower_triangle]
    squares = squares[squares > 0].astype(np.float64, copy=False)
    powers = squares if embedding.kernel.power == 2 else np.sqrt(squares)
    median = float(np.median(powers, overwrite_input=True)) if len(powers) else 0.0
    check_resolution(median ** (0.5 / embedding.kernel.power))
    return 1 / median


@jit_compile_fastmath
def _project_to_sphere(
    rows: FloatArray, center: FloatArray, points: FloatArray, squared_norms: FloatArray
) -> None:
    """Write (u − u₀)/2, where u = (1, x)/‖(1, x)‖ and u₀ is the u of `center`.

    Squared distances between these points are sin²(d/2). They are computed from x − center,
    because the difference of two rounded unit vectors cannot resolve unit steps near 1e9.
    """
    column_count = rows.shape[1]
    center_square = 1.0
    for k in range(column_count):
        center_square += center[k] * center[k]
    center_norm = np.sqrt(center_square)
    for i in range(len(rows)):
        row, point = rows[i], points[i]
        square, square_difference = 1.0, 0.0
        for k in range(column_count):
            # The store keeps fastmath from reassociating this difference into the sum below.
            point[k] = row[k] - center[k]
            square += np.float64(row[k]) * row[k]
            square_difference += np.float64(point[k]) * (row[k] + center[k])
        norm = np.sqrt(square)
        shorter = row if norm < center_norm else center
        stretch = square_difference / ((norm + center_norm) * min(norm, center_norm))
        scale = 0.5 / max(norm, center_norm)
        point[column_count] = -stretch * scale
        total = (stretch * scale) ** 2
        for k in range(column_count):
            value = (point[k] - stretch * shorter[k]) * scale
            point[k] = value
            total += value * value
        squared_norms[i] = total


@jit_compile_fastmath
def _fill_squared_differences(left: FloatArray, right: FloatArray, out: FloatArray) -> None:
    for i in range(len(left)):
        row, value = out[i], left[i]
        for j in range(len(right)):
            row[j] = (value - right[j]) * (value - right[j])


@jit_compile_fastmath
def _add_mismatches(
    left_codes: IntArray,
    left_scales: Any,
    right_columns: IntArray,
    right_scales: Any,
    out: FloatArray,
) -> None:
    for i in range(len(out)):
        row, scale = out[i], left_scales[i]
        for k in range(len(right_columns)):
            column, code = right_columns[k], left_codes[i, k]
            for j in range(len(row)):
                row[j] += scale * right_scales[j] * (column[j] != code)


@jit_compile_fastmath
def _convert_inner_products(
    products: FloatArray,
    left: FloatArray,
    left_squared_norms: FloatArray,
    right: FloatArray,
    right_squared_norms: FloatArray,
    cancellation_threshold: float,
) -> None:
    """Overwrite inner products with squared distances."""
    for i in range(len(left)):
        row, left_square = products[i], left_squared_norms[i]
        min_square = cancellation_threshold * left_square
        for start in range(0, len(row), 64):
            chunk, right_squares = row[start : start + 64], right_squared_norms[start : start + 64]
            has_cancellation = False
            for j in range(len(chunk)):
                chunk[j] = (left_square - chunk[j]) + (right_squares[j] - chunk[j])
                has_cancellation |= chunk[j] < min_square
            if has_cancellation:
                for j in range(len(chunk)):
                    if chunk[j] < min_square:
                        total = min_square - min_square
                        for k in range(left.shape[1]):
                            difference = left[i, k] - right[start + j, k]
                            total += difference * difference
                        chunk[j] = total
