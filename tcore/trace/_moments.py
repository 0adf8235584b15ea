"""The exact permutation moments of T₁ − T₂ = −Σ W_ij A_ij, from sums over A and over W.

A holds the U-centered angles: A_ij = d_ij − α_i − α_j off the diagonal, with the offsets α chosen
so that every row sums to 0. W is w_h − b within slice h and −b between slices, where
w_h = 1/(n(n_h − 1)) and b = 1/(n(n − 1)), so its sums depend on the slice sizes alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from tcore.utils import FloatArray, IntArray, jit_compile_fastmath

# One number, or an array with one for each test of a batch. Formulas on these broadcast.
type ScalarOrArray = Any

# Up to this many rows every moment is exact. Beyond it, the third is estimated from about as many.
MAX_DENSE_ROWS = 300

_POWER_ITERATIONS = 12
_ROUNDING_ERROR_ULPS = 500

# One row for each pattern in which three pairs can share rows: its multiplicity, the rows that it
# covers, and its sum of products as a combination of (sum of cubes, trace of the cube).
TRIPLE_PATTERNS = (
    (4, 2, 1, 0),
    (24, 3, -1, 0),
    (8, 3, 0, 1),
    (14, 4, 2, 0),
    (24, 4, 1, -1),
    (12, 5, -4, 2),
    (1, 6, 16, -8),
)
# The multiplicities times the outer products of the coefficients, by the number of covered rows.
_PATTERN_MATRICES = sum(
    multiplicity * np.outer(np.arange(1, 7) == row_count, np.outer(coefficients, coefficients))
    for multiplicity, row_count, *coefficients in TRIPLE_PATTERNS
)
_MIN_EFFECTIVE_PAIRS = 4
_MIN_EFFECTIVE_ROWS = 20
_MIN_EFFECTIVE_ROWS_IF_DISCRETE = 300


class AngleMoments(NamedTuple):
    """The sums that describe A. `sigma` is 0 if no slicing can change the statistic."""

    sigma: ScalarOrArray = 0.0  # √(ΣA² / (n(n − 3)))
    cube_sum: ScalarOrArray = 0.0  # ΣA³ / σ³
    cube_trace: ScalarOrArray = 0.0  # trace(A³) / σ³
    leading_eigenvalue: ScalarOrArray = 0.0  # Of −A / σ; 0 if the tail needs no correction.
    effective_rows: ScalarOrArray = 0.0  # (ΣA²)² / Σ_i (Σ_j A_ij²)²
    kurtosis: ScalarOrArray = np.inf  # n(n − 1) ΣA⁴ / (ΣA²)²
    extreme_fraction: ScalarOrArray = 1.0  # The fraction of angles equal to 0 or the maximum.


@dataclass(frozen=True)
class SliceWeights:
    """The sums that describe W. `effective_rows` and `kurtosis` are defined as for A."""

    n: ScalarOrArray
    count: ScalarOrArray
    variance: ScalarOrArray  # Of (T₁ − T₂)/σ under permutation.
    cube_sum_coefficient: ScalarOrArray
    cube_trace_coefficient: ScalarOrArray
    effective_rows: ScalarOrArray
    kurtosis: ScalarOrArray

    @classmethod
    def from_sizes(cls, slice_sizes: IntArray) -> Self:
        """The last axis of `slice_sizes` indexes slices, and may be padded with zeros."""
        sizes, count = slice_sizes.astype(np.float64), (slice_sizes > 0).sum(axis=-1)
        n = sizes.sum(axis=-1)
        inside, outside = np.maximum(sizes - 1, 0), n[..., None] - sizes
        # Entries of W are in units of b: −1 between slices, and `within` inside them.
        b, within = 1 / (n * (n - 1)), outside / np.maximum(inside, 1)
        row_squares = inside * within * within + outside
        row_cubes = inside * within * within * within
        square_sum = np.vecdot(sizes, row_squares)
        cube_sum = np.vecdot(sizes, row_cubes - outside)
        cube_trace = (count - 1) * n**3 - row_cubes.sum(axis=-1)
        # A pattern that covers more than n rows does not occur, and gets the weight 1/∞.
        factors = n[..., None] - np.arange(6)
        inverse_factorials = 1 / np.where(factors > 0, factors, np.inf).cumprod(axis=-1)
        sum_by_sum, sum_by_trace, _, trace_by_trace = (inverse_factorials @ _PATTERN_MATRICES).T
        return cls(
            n=n,
            count=count,
            variance=2 * square_sum * b**2,
            cube_sum_coefficient=-(sum_by_sum * cube_sum + sum_by_trace * cube_trace) * b**3,
            cube_trace_coefficient=-(sum_by_trace * cube_sum + trace_by_trace * cube_trace) * b**3,
            effective_rows=square_sum**2 / np.vecdot(sizes, row_squares**2),
            kurtosis=np.vecdot(sizes, row_cubes * within + outside) / (b * square_sum**2),
        )

    def compute_third_moment(self, moments: AngleMoments) -> ScalarOrArray:
        """Return the third moment of (T₁ − T₂)/σ under permutation."""
        return (
            self.cube_sum_coefficient * moments.cube_sum
            + self.cube_trace_coefficient * moments.cube_trace
        )

    def is_moment_approximation_valid(self, moments: AngleMoments) -> ScalarOrArray:
        """Whether enough pairs and rows contribute for Pearson III to fit the permutation law."""
        pair_count = self.n * (self.n - 1) / (2 * moments.kurtosis * self.kurtosis)
        row_count = moments.effective_rows * self.effective_rows / self.n
        is_discrete = (moments.kurtosis < 2) | (moments.extreme_fraction >= 0.25)
        min_rows = np.where(is_discrete, _MIN_EFFECTIVE_ROWS_IF_DISCRETE, _MIN_EFFECTIVE_ROWS)
        return (pair_count >= _MIN_EFFECTIVE_PAIRS) & (row_count >= min_rows)


def compute_pair_weights(slice_sizes: IntArray) -> FloatArray:
    """Return the weight in T₂ of one unordered pair in each slice."""
    return np.asarray(2 / (slice_sizes.sum() * (slice_sizes - 1.0)))


def compute_centering_offsets(row_means: FloatArray) -> FloatArray:
    """Return α, given each row's mean angle to the other rows along the last axis."""
    n = row_means.shape[-1]
    return np.asarray((row_means * (n - 1) - row_means.sum(axis=-1, keepdims=True) / 2) / (n - 2))


def center_angles(angles: FloatArray) -> FloatArray:
    """Overwrite a matrix of angles with A, and return each row's mean angle before centering."""
    row_means = angles.sum(axis=1, dtype=np.float64) / (len(angles) - 1)
    subtract_offsets(angles, compute_centering_offsets(row_means).astype(angles.dtype))
    return np.asarray(row_means)


@jit_compile_fastmath
def subtract_offsets(angles: FloatArray, offsets: FloatArray) -> None:
    """Subtract offsets[i] + offsets[j] from each entry off the diagonal."""
    for i in range(len(angles)):
        row, offset = angles[i], offsets[i]
        for j in range(len(row)):
            row[j] -= offset + offsets[j]
        row[i] = 0


def compute_sigma(
    variance: ScalarOrArray, row_means: FloatArray, dtype: type = np.float64
) -> ScalarOrArray:
    """Return √`variance`, or 0 if that is within the rounding error of angles in `dtype`."""
    rounding_error = _ROUNDING_ERROR_ULPS * float(np.finfo(dtype).eps)
    min_variance = rounding_error**2 * np.vecdot(row_means, row_means) / row_means.shape[-1]
    return np.sqrt(np.where(variance > min_variance, variance, 0.0))


def compute_concentration(row_squares: FloatArray, fourth_power_sum: float) -> tuple[float, float]:
    """Return the `effective_rows` and `kurtosis` of a matrix M, from its rows' ΣM² and its ΣM⁴."""
    n, total = len(row_squares), float(row_squares.sum())
    return total**2 / float(row_squares @ row_squares), n * (n - 1) * fourth_power_sum / total**2


def compute_extreme_fraction(angles: FloatArray) -> float:
    return np.count_nonzero((angles == 0) | (angles >= angles.max() * (1 - 1e-9))) / angles.size


def compute_cube_sums(matrix: FloatArray) -> tuple[float, float]:
    """Return the sum of cubed entries, and the trace of the cube, of a symmetric matrix."""
    buffer = matrix * matrix
    cube_sum = float(np.vdot(buffer, matrix))
    return cube_sum, float(np.vdot(np.matmul(matrix, matrix.T, out=buffer), matrix))


def compute_dense_moments(angles: FloatArray) -> tuple[FloatArray, AngleMoments]:
    """Return each row's mean angle and the exact moments. `angles` is overwritten."""
    n, extreme_fraction = len(angles), compute_extreme_fraction(angles)
    row_means = center_angles(angles)
    row_squares = np.vecdot(angles, angles)
    sigma = float(compute_sigma(row_squares.sum() / (n * (n - 3)), row_means))
    if sigma == 0:
        return row_means, AngleMoments()
    angles *= 1 / sigma
    cube_sums, eigenvalue = compute_cube_sums(angles), _estimate_leading_eigenvalue(angles)
    squares = np.square(angles, out=angles)
    concentration = compute_concentration(row_squares / sigma**2, float(np.vdot(squares, squares)))
    return row_means, AngleMoments(sigma, *cube_sums, eigenvalue, *concentration, extreme_fraction)


def estimate_third_moments(
    moments: AngleMoments,
    compute_angles: Callable[[IntArray], FloatArray],
    offsets: FloatArray,
    row_squares: FloatArray,
    rng: np.random.Generator,
) -> AngleMoments:
    """Return `moments` with `cube_sum`, `cube_trace` and `leading_eigenvalue` from a subsample.

    Rows are drawn in proportion to their part of ΣA², so that rare values are included, and are
    weighted by inverse probability (Horvitz and Thompson).
    """
    n = len(offsets)
    probabilities = row_squares * (0.8 / row_squares.sum()) + 0.2 / n
    probabilities = np.minimum(MAX_DENSE_ROWS * probabilities, 1)
    indices = np.flatnonzero(rng.random(n) < probabilities)
    centered = compute_angles(indices)
    subtract_offsets(centered, offsets[indices])
    scaled = np.multiply(centered, 1 / moments.sigma, out=centered).astype(np.float32)
    row_weights = (probabilities[indices] ** -0.5).astype(np.float32)
    weighted = scaled * row_weights * row_weights[:, None]
    squares = weighted * weighted
    # ΣA² is known exactly, which gives a ratio estimator for the other sums.
    correction = (n * (n - 3) / max(float(squares.sum()), 1.0)) ** 0.5
    return moments._replace(
        cube_sum=float(np.vdot(squares, scaled)) * correction**3,
        cube_trace=float(np.vdot(weighted @ weighted.T, weighted)) * correction**3,
        leading_eigenvalue=_estimate_leading_eigenvalue(weighted) * correction,
    )


def _estimate_leading_eigenvalue(matrix: FloatArray) -> float:
    """Return the largest eigenvalue of −`matrix`, by power iteration.

    Convergence is slow only if no eigenvalue dominates, and then the tail needs no correction.
    """
    vector = matrix[np.einsum("ij,ij->i", matrix, matrix).argmax()]
    if not vector.any():
        return 0.0
    for _ in range(_POWER_ITERATIONS):
        unit_vector = vector / np.sqrt(vector @ vector)
        vector = matrix @ unit_vector
    return max(-float(unit_vector @ vector), 0.0)
