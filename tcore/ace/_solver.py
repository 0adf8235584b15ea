"""The global maximum of s′As / s′Bs over the transformations that κ allows.

s holds g's increment over each interval. Correlation is scale-invariant, so slopes from κ to 1/κ
(Domanovitz and Erez, definition 1) are equivalent to increments from κ² to 1 times the widths.

A `box` has three rows: the lower bounds, the upper bounds, and a vector whose product with s must
stay nonnegative (zeros if there is no such condition). Local searches update points in place.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from tcore.utils import FloatArray, IntArray, jit_compile_fastmath

_MAX_ITERATIONS = 300
_CERTIFICATE_TOLERANCE = 1e-9
_LEADING_VECTOR_COUNT = 3
_TRIAL_SWEEP_COUNT = 8
_CANDIDATE_COUNT = 6


@dataclass(frozen=True, eq=False)
class Solution:
    """The best s found, its quotient, and whether that is proved to be the global maximum."""

    point: FloatArray
    value: float
    certified: bool


@dataclass(frozen=True, eq=False)
class RayleighQuotient:
    """A and B, with the increments of g = y (None if y is unordered) and an initial g."""

    numerator: FloatArray
    denominator: FloatArray
    widths: FloatArray | None
    start: FloatArray

    @cached_property
    def spectrum(self) -> tuple[FloatArray, FloatArray]:
        """Generalized eigenvalues, largest first, and their eigenvectors as rows with v′Bv = 1."""
        values, vectors, _ = lapack.dsygv(self.numerator, self.denominator)
        return values[::-1], vectors.T[::-1]

    def solve(self, kappa: float | None) -> Solution:
        if kappa is None or self.widths is None:
            values, vectors = self.spectrum
            return Solution(vectors[0], float(values[0]), True)
        box = build_box(kappa, self.widths)
        local = self.solve_locally(self.project_into_box(box, self.start), box)
        return local if local.certified else self._solve_from_vertices(local, box)

    def solve_path(self, kappas: Sequence[float]) -> list[Solution]:
        """Solve for each κ. Adjacent κ share solutions, so the values never increase with κ."""
        grid = sorted(set(kappas))
        solutions = [self.solve(kappa) for kappa in grid]
        if self.widths is not None:
            upwards = [(i, i - 1) for i in range(1, len(grid))]
            for i, neighbor in upwards + [(j, i) for i, j in reversed(upwards)]:
                if not solutions[i].certified:
                    box = build_box(grid[i], self.widths)
                    retried = self.solve_locally(
                        self.project_into_box(box, solutions[neighbor].point), box
                    )
                    solutions[i] = max(solutions[i], retried, key=lambda solution: solution.value)
                # A point that is feasible for a larger κ is feasible for a smaller one.
                if neighbor > i and solutions[neighbor].value > solutions[i].value:
                    better = solutions[neighbor]
                    solutions[i] = Solution(better.point, better.value, solutions[i].certified)
        by_kappa = dict(zip(grid, solutions, strict=True))
        return [by_kappa[kappa] for kappa in kappas]

    def project_into_box(self, box: FloatArray, point: FloatArray) -> FloatArray:
        """Scale `point` to the center of the box, and clip it to the bounds."""
        low, high = box[0], box[1]
        if not low.any():
            return np.asarray(point / (point / high).max())
        center = np.sqrt(low * high)
        scale = (center @ self.denominator @ center / (point @ self.denominator @ point)) ** 0.5
        return np.asarray(np.minimum(np.maximum(scale * point, low), high))

    def solve_locally(self, point: FloatArray, box: FloatArray) -> Solution:
        value = maximize_locally(self.numerator, self.denominator, box, point)
        return Solution(point, value, self._is_global(point, value, box))

    def _is_global(self, point: FloatArray, value: float, box: FloatArray) -> bool:
        """Try to prove that a local maximum R is global: t′(RB − A)t ≥ 0 for all feasible t."""
        low, high = box[0], box[1]
        if (low == high).all():
            return True
        slack = (value + _CERTIFICATE_TOLERANCE) * self.denominator - self.numerator
        # Leaving a bound loses at least this much, which may outweigh any curvature.
        multipliers = np.abs(value * (self.denominator @ point) - self.numerator @ point)
        if lapack.dpotrf(slack + np.diag(2 * multipliers / (high - low)))[1] == 0:
            return True
        values, vectors = self.spectrum
        if len(values) > 1 and value <= values[1]:
            return False
        # With one eigenvalue above R, all better points lie in two opposite convex cones. A local
        # maximum rules out its own. In the other, a local maximum of this quotient is global.
        axis = self.denominator @ vectors[0]
        axis *= -np.sign(axis @ point)
        vertex = np.where(axis > 0, high, low)
        if axis @ vertex <= 0:
            return True
        gain = values[0] * axis[:, None] * axis
        return maximize_locally(gain, slack + gain, np.array([low, high, axis]), vertex) <= 1

    def _solve_from_vertices(self, incumbent: Solution, box: FloatArray) -> Solution:
        """Run a few sweeps from many vertices of the box, then converge from the best ones."""
        size = box.shape[1]
        leading = self.spectrum[1][:_LEADING_VECTOR_COUNT]
        signs = np.concatenate([leading, leading @ self.denominator]) > 0
        prefixes = np.tri(size, dtype=bool)
        vertices = np.concatenate([prefixes, ~prefixes, np.eye(size, dtype=bool), signs, ~signs])
        points = np.where(vertices[vertices.any(axis=1)], box[1], box[0])
        values = run_coordinate_ascent(
            self.numerator[None], self.denominator, box, points[None], _TRIAL_SWEEP_COUNT
        )[0]
        _, distinct = np.unique(np.round(-values / (values.max() + 1e-300), 6), return_index=True)
        candidates = points[distinct[:_CANDIDATE_COUNT]]
        local_maxima = [
            maximize_locally(self.numerator, self.denominator, box, point) for point in candidates
        ]
        point, value = candidates[np.argmax(local_maxima)], max(local_maxima)
        if value <= incumbent.value * (1 + 1e-12):
            return incumbent
        return Solution(point, value, self._is_global(point, value, box))


def find_top_eigenvector(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    """Return the top generalized eigenvector, for half the cost of the whole spectrum."""
    size = len(numerator)
    return np.asarray(lapack.dsygvx(numerator, denominator, range="I", il=size, iu=size)[1][:, 0])


def build_box(kappa: float, widths: FloatArray) -> FloatArray:
    """Return the box of g's increments at `kappa`."""
    box = np.zeros((3, len(widths)))
    # At kappa = 0 all upper bounds are equivalent, and equal ones are robust to outliers in y.
    box[1] = widths if kappa else 1.0
    box[0] = kappa**2 * widths
    return box


def run_coordinate_ascent(
    numerators: FloatArray, denominator: FloatArray, box: FloatArray, points: FloatArray, count: int
) -> FloatArray:
    """Run `count` sweeps from each `points[i, j]` under `numerators[i]`; return the quotients."""
    values = np.empty(points.shape[:2])
    _sweep_batch(numerators, denominator, box, points, count, np.empty((2, box.shape[1])), values)
    return values


def maximize_locally(
    numerator: FloatArray,
    denominator: FloatArray,
    box: FloatArray,
    point: FloatArray,
    tolerance: float = 1e-13,
) -> float:
    """Alternate sweeps and Newton steps until the quotient converges, and return it."""
    size = len(point)
    products, system = np.empty((2, size)), np.empty((size + 2, size))
    free = np.empty(size, np.intp)
    value, damping = -1.0, 1e-3
    for _ in range(_MAX_ITERATIONS):
        previous, value = value, _sweep_coordinates(numerator, denominator, box, point, 1, products)
        if not value - previous > tolerance * value:
            break
        damping = _take_newton_step(
            numerator, denominator, box, point, products, value, damping / 10, system, free
        )
    return value


@jit_compile_fastmath
def _sweep_coordinates(
    numerator: FloatArray,
    denominator: FloatArray,
    box: FloatArray,
    point: FloatArray,
    count: int,
    products: FloatArray,
) -> float:
    """Maximize exactly along each coordinate in turn. Leaves As and Bs in `products`."""
    size = len(point)
    # The quotient is scale-invariant, so scaling up to the upper bounds relaxes the lower ones.
    max_fraction = 0.0
    for k in range(size):
        fraction = abs(point[k]) / box[1, k]
        max_fraction = fraction if fraction > max_fraction else max_fraction
    if max_fraction < 1.0 - 1e-12:
        for k in range(size):
            point[k] /= max_fraction
    a = b = half_space = 0.0
    recomputed_b, k = 1.0, 0
    for iteration in range(count * size + 1):
        # Running sums lose digits as they shrink.
        if b < 0.1 * recomputed_b or iteration == count * size:
            a = b = half_space = 0.0
            for i in range(size):
                p = q = 0.0
                for j in range(size):
                    p += numerator[i, j] * point[j]
                    q += denominator[i, j] * point[j]
                products[0, i] = p
                products[1, i] = q
                a += p * point[i]
                b += q * point[i]
                half_space += box[2, i] * point[i]
            recomputed_b = b
            if iteration == count * size:
                break
        p, q, pp, qq = products[0, k], products[1, k], numerator[k, k], denominator[k, k]
        c2, c1, c0 = pp * q - p * qq, pp * b - a * qq, p * b - a * q
        stationary = point[k] + 2 * c0 / (math.sqrt(abs(c1 * c1 - 4 * c2 * c0)) - c1)
        best, best_gain = point[k], 0.0
        for choice in range(3):
            candidate = box[choice, k] if choice < 2 else stationary
            step = candidate - point[k]
            new_b = b + step * (2 * q + step * qq)
            scaled_gain = step * (2 * c0 + step * c1)  # b × new_b × the increase in the quotient.
            is_feasible = (
                (box[0, k] <= candidate)
                & (candidate <= box[1, k])
                & (half_space + step * box[2, k] >= 0)
            )
            # Rounding must not choose between equally good points, or row order would matter.
            is_significant = (new_b > 1e-6 * b) & (scaled_gain > 1e-14 * a * b)
            if is_feasible & is_significant & (scaled_gain > best_gain * new_b):
                best, best_gain = candidate, scaled_gain / new_b
        if best_gain > 0:
            step = best - point[k]
            point[k] = best
            a += step * (2 * p + step * pp)
            b += step * (2 * q + step * qq)
            half_space += step * box[2, k]
            for j in range(size):
                products[0, j] += step * numerator[k, j]
                products[1, j] += step * denominator[k, j]
        k = k + 1 if k + 1 < size else 0
    return a / b


@jit_compile_fastmath
def _sweep_batch(
    numerators: FloatArray,
    denominator: FloatArray,
    box: FloatArray,
    points: FloatArray,
    count: int,
    products: FloatArray,
    values: FloatArray,
) -> None:
    for i in range(len(points)):
        for j in range(points.shape[1]):
            values[i, j] = _sweep_coordinates(
                numerators[i], denominator, box, points[i, j], count, products
            )


@jit_compile_fastmath
def _take_newton_step(
    numerator: FloatArray,
    denominator: FloatArray,
    box: FloatArray,
    point: FloatArray,
    products: FloatArray,
    value: float,
    damping: float,
    system: FloatArray,
    free: IntArray,
) -> float:
    """Move the coordinates that are off their bounds by (σB − A)⁻¹(As − RBs), at quotient R.

    σ = R(1 + damping) is raised until the matrix is positive definite, and then every point on the
    segment exceeds R. A coordinate that reaches its bound is fixed there for the rest of the step.
    Returns the damping that was needed.
    """
    size = len(point)
    step = size + 1  # `system` holds a Cholesky factor, then the gradient's row, then the step's.
    remaining = 1.0
    for _ in range(size + 30):
        count = 0
        for k in range(size):
            if box[0, k] < point[k] < box[1, k]:
                free[count] = k
                count += 1
        shift = value * (1.0 + damping)
        is_definite = True
        # Treating the gradient as one more row makes the factorization solve forwards too.
        for j in range(count):
            column, inverse_pivot = free[j], 0.0
            for i in range(j, count + 1):
                if i < count:
                    entry = shift * denominator[column, free[i]] - numerator[column, free[i]]
                else:
                    entry = remaining * (products[0, column] - value * products[1, column])
                for k in range(j):
                    entry -= system[i, k] * system[j, k]
                if i == j:
                    is_definite = entry > 0
                    inverse_pivot = 1.0 / math.sqrt(entry)
                system[i, j] = entry * inverse_pivot
            if not is_definite:
                break
        if not is_definite:
            damping = 10 * damping + 1e-12
            continue
        length, blocked = 1.0, -1
        for reverse_index in range(count):
            i = count - 1 - reverse_index
            entry = system[count, i]
            for j in range(i + 1, count):
                entry -= system[j, i] * system[step, j]
            system[step, i] = move = entry / system[i, i]
            distance = box[1 if move > 0 else 0, free[i]] - point[free[i]]
            if abs(distance) < length * abs(move):
                length, blocked = distance / move, i
        for i in range(count):
            point[free[i]] += length * system[step, i]
        if blocked < 0:
            break
        point[free[blocked]] = box[1 if system[step, blocked] > 0 else 0, free[blocked]]
        remaining *= 1.0 - length
    return damping
