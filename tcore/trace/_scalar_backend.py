"""Scalar targets under the linear kernel: d = |atan x − atan x′|, so sorting gives every sum."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from tcore.core import find_run_starts
from tcore.trace._backend import AngleBackend, AngleSummary
from tcore.trace._embedding import check_resolution
from tcore.trace._moments import AngleMoments, ScalarOrArray
from tcore.utils import BoolArray, FloatArray, IntArray, jit_compile

_MAD_TO_STD = 1.4826
# The end points are clipped if they widen the range of the positions by more than this factor.
_MAX_RANGE_RATIO = 1e3


class ScalarBackend(AngleBackend):
    """Rows as increasing `positions` on an arc. Every sum is exact, and takes O(n) time."""

    def __init__(self, positions: FloatArray, order: IntArray) -> None:
        super().__init__(order)
        self.positions = positions

    @classmethod
    def from_values(cls, values: FloatArray, *, standardize: bool = False) -> Self:
        order = np.argsort(values)
        batch = ScalarBatch.from_sorted(values[order][None], np.array([len(order)]), standardize)
        return cls(batch.positions[0], order)

    def compute_mean_angles(self, labels: IntArray) -> FloatArray:
        labelings = np.atleast_2d(labels)
        row_counts = np.full(len(labelings), len(self))
        return _compute_mean_angles(self.positions[None], row_counts, labelings).reshape(
            labels.shape
        )

    def compute_angles(self, indices: IntArray) -> FloatArray:
        differences = np.subtract.outer(self.positions[indices], self.positions[indices])
        return np.abs(differences, out=differences)

    def find_run_starts(self) -> BoolArray:
        return find_run_starts(self.positions)

    def summarize(self, labels: IntArray, *, with_moments: bool = True) -> AngleSummary:
        moments = self.get_moments() if with_moments else AngleMoments()
        difference = None
        if (winsorized := self.winsorize()) is not self:
            within = winsorized.compute_mean_angles(labels).mean(axis=-1)
            difference = (winsorized.get_row_means().mean() - within) * (
                winsorized.get_moments().sigma > 0
            )
        within_means = self.compute_mean_angles(labels)
        return AngleSummary(self.get_row_means(), within_means, labels, moments, None, difference)

    def winsorize(self) -> ScalarBackend:
        # Moving an end point adds one constant to all of its angles, which centering removes.
        first, low, high, last = self.positions[[0, 1, -2, -1]]
        if not _has_extreme_ends(first, low, high, last):
            return self
        return ScalarBackend(np.clip(self.positions, low, high), self.order)

    def compute_permuted_within(
        self, indices: IntArray, labels: IntArray, permutations: IntArray
    ) -> FloatArray:
        """Return T₂ of the rows at increasing `indices`, if row i has `labels[permutation[i]]`."""
        sizes, sums = np.bincount(labels).astype(np.float64), np.empty(len(permutations))
        weights, state = 2 / (len(indices) * (sizes - 1)), np.empty((len(sizes), 2))
        positions = self.positions[indices]
        _sum_permuted_within(positions, labels, sizes, weights, permutations, state, sums)
        return sums

    def _compute_moments(self) -> tuple[FloatArray, AngleMoments]:
        row_means = self.get_row_means()
        if (winsorized := self.winsorize()) is not self:
            return row_means, winsorized.get_moments()
        if self.positions[0] < self.positions[-1]:
            check_resolution(self.positions[-1] - self.positions[0])
        moments = np.empty((len(AngleMoments._fields), 1))
        _fill_moments(self.positions[None], np.array([len(self)]), row_means[None], moments)
        return row_means, AngleMoments(*moments[:, 0].tolist())


@dataclass(frozen=True, eq=False)
class ScalarBatch:
    """One scalar target for each test. Target k is `positions[k, :row_counts[k]]`."""

    positions: FloatArray
    row_counts: IntArray

    @classmethod
    def from_sorted(cls, values: FloatArray, row_counts: IntArray, standardize: bool) -> Self:
        """Overwrite `values`, whose rows are increasing up to `row_counts`, with positions."""
        _convert_to_positions(values, row_counts, standardize)
        return cls(values, row_counts)

    def get_backend(self, index: int) -> ScalarBackend:
        n = self.row_counts[index]
        return ScalarBackend(self.positions[index, :n], np.arange(n))

    def summarize(self, labels: IntArray, *, with_moments: bool = True) -> AngleSummary:
        positions, counts = self.positions, self.row_counts
        row_means = _compute_mean_angles(positions, counts, np.zeros_like(labels[:1]))
        within_means = _compute_mean_angles(positions, counts, labels)
        if not with_moments:
            return AngleSummary(row_means, within_means, labels, AngleMoments())
        moments = np.empty((len(AngleMoments._fields), len(counts)))
        _fill_moments(positions, counts, row_means, moments)
        difference = None
        upper_ends = np.take_along_axis(
            positions, np.column_stack([counts - 2, counts - 1]), axis=1
        )
        for k in np.flatnonzero(_has_extreme_ends(*positions[:, :2].T, *upper_ends.T)).tolist():
            if difference is None:
                difference = (row_means - within_means).sum(axis=1) / counts
            summary = self.get_backend(k).summarize(labels[k, : counts[k]])
            moments[:, k], difference[k] = summary.moments, summary.difference
        return AngleSummary(
            row_means, within_means, labels, AngleMoments(*moments), None, difference
        )


def _has_extreme_ends(
    first: ScalarOrArray, second: ScalarOrArray, penultimate: ScalarOrArray, last: ScalarOrArray
) -> ScalarOrArray:
    return last - first > _MAX_RANGE_RATIO * (penultimate - second)


def _compute_mean_angles(
    positions: FloatArray, row_counts: IntArray, labels: IntArray
) -> FloatArray:
    """`positions` and `labels` have one row for each of `row_counts`, or one for all."""
    means = np.empty((len(row_counts), positions.shape[1]))
    state = np.empty((int(labels.max()) + 1, 2, 3))
    _fill_mean_angles(positions, row_counts, labels, state, means)
    return means


@jit_compile
def _convert_to_positions(values: FloatArray, row_counts: IntArray, standardize: bool) -> None:
    """Write atan x − atan m for the median m, as one arctangent, which is accurate near 1e9."""
    for k in range(len(values)):
        row, n = values[k], row_counts[k]
        center, scale = 0.0, 1.0
        if standardize:
            center = row[(n - 1) // 2] / 2 + row[n // 2] / 2
            scale = _estimate_scale(row, n, center)
        median = (row[n // 2] - center) / scale
        norm = max(1.0, abs(median))
        previous, position = math.nan, 0.0
        for i in range(n):
            if row[i] != previous:
                previous = row[i]
                value = (previous - center) / scale
                cosine = value * (median / norm) + 1 / norm
                sine = (value / 2 - median / 2) * (2 / norm)
                is_acute = 0 < cosine < math.inf
                position = math.atan(sine / cosine) if is_acute else math.atan2(sine, cosine)
            row[i] = position


@jit_compile
def _estimate_scale(sorted_values: FloatArray, n: int, median: float) -> float:
    """Return the scale of `standardize_columns`, by merging the deviations on either side."""
    left, right = (n - 1) // 2, (n - 1) // 2 + 1
    previous = current = 0.0
    for _ in range(n // 2 + 1):
        below = median - sorted_values[left] if left >= 0 else math.inf
        above = sorted_values[right] - median if right < n else math.inf
        previous, current = current, min(below, above)
        left -= below <= above
        right += below > above
    deviation = current if n % 2 else previous / 2 + current / 2
    if deviation > 0:
        return _MAD_TO_STD * deviation
    unit = max(median - sorted_values[0], sorted_values[n - 1] - median)
    if unit == 0:
        return 1.0
    total = square_sum = 0.0
    for i in range(n):
        value = (sorted_values[i] - median) / unit
        total += value
        square_sum += value * value
    return float(unit * math.sqrt(square_sum / n - (total / n) ** 2))


@jit_compile
def _fill_mean_angles(
    all_positions: FloatArray,
    row_counts: IntArray,
    all_labels: IntArray,
    state: FloatArray,
    all_means: FloatArray,
) -> None:
    """Scan each way. `state[label, direction]` is (rows seen, last position, sum of angles).

    Only non-negative differences are added, so a slice of equal values gives exactly 0.
    """
    for k in range(len(row_counts)):
        positions, labels = all_positions[k % len(all_positions)], all_labels[k % len(all_labels)]
        n, means = row_counts[k], all_means[k]
        for i in range(n, len(means)):
            means[i] = 0.0
        if len(state) == 1:  # The same scans, faster with the state in registers.
            left_sum = right_sum = means[0] = 0.0
            for i in range(1, n):
                left_sum += i * (positions[i] - positions[i - 1])
                means[i] = left_sum
            for i in range(n - 1, -1, -1):
                right_sum += (n - 1 - i) * (positions[min(i + 1, n - 1)] - positions[i])
                means[i] = (means[i] + right_sum) / (n - 1)
            continue
        for label in range(len(state)):
            for field in range(3):
                state[label, 0, field] = state[label, 1, field] = 0.0
        for i in range(n):
            h = np.uintp(labels[i])
            state[h, 0, 2] += state[h, 0, 0] * (positions[i] - state[h, 0, 1])
            state[h, 0, 0] += 1
            state[h, 0, 1] = positions[i]
            means[i] = state[h, 0, 2]
        for i in range(n - 1, -1, -1):
            h = np.uintp(labels[i])
            state[h, 1, 2] += state[h, 1, 0] * (state[h, 1, 1] - positions[i])
            state[h, 1, 0] += 1
            state[h, 1, 1] = positions[i]
            means[i] = (means[i] + state[h, 1, 2]) / max(state[h, 0, 0] - 1, 1.0)


@jit_compile
def _fill_moments(
    all_positions: FloatArray, row_counts: IntArray, all_row_means: FloatArray, out: FloatArray
) -> None:
    """Write the fields of `AngleMoments` into column k of `out`, for each target k.

    For i < j, A_ij = p_i + q_j, where p = −position − α and q = position − α. Each sum expands into
    power sums of p over earlier rows (p0, p1, …) and of q over later rows (q0, q1, …).
    """
    for k in range(len(row_counts)):
        positions, row_means, n = all_positions[k], all_row_means[k], row_counts[k]
        total = 0.0
        for j in range(n):
            total += row_means[j]
        slope, intercept = (n - 1) / (n - 2), total / 2 / (n - 2)
        q1 = q2 = min_count = 0.0
        for j in range(n):
            q = positions[j] - (slope * row_means[j] - intercept)
            q1 += q
            q2 += q * q
            min_count += positions[j] == positions[0]
        p0 = p1 = p2 = p3 = p4 = 0.0
        squares = cubes = fourths = traces = row_fourths = tie_count = run_length = 0.0
        for j in range(n):
            offset = slope * row_means[j] - intercept
            p, q, q0 = -positions[j] - offset, positions[j] - offset, n - 1 - p0
            q1 -= q
            q2 -= q * q
            earlier_squares = p2 + q * (2 * p1 + q * p0)
            row_squares = earlier_squares + q2 + p * (2 * q1 + p * q0)
            squares += 2 * earlier_squares
            row_fourths += row_squares * row_squares
            cubes += p3 + q * (3 * p2 + q * (3 * p1 + q * p0))
            fourths += p4 + q * (4 * p3 + q * (6 * p2 + q * (4 * p1 + q * p0)))
            traces += (p2 + q * p1) * (q1 + p * q0) + (p1 + q * p0) * (q2 + p * q1)
            run_length = run_length + 1 if j > 0 and positions[j] == positions[j - 1] else 0.0
            tie_count += run_length
            p0 += 1
            p1 += p
            p2 += p * p
            p3 += p * p * p
            p4 += p * p * p * p
        sigma = math.sqrt(max(squares, 0.0) / (n * (n - 3.0)))
        is_degenerate = not sigma > 1e-14 * (positions[n - 1] - positions[0])
        pair_count = n * (n - 1.0)
        out[0, k] = 0.0 if is_degenerate else sigma
        out[1, k] = 0.0 if is_degenerate else 2 * cubes / (sigma * sigma * sigma)
        out[2, k] = 0.0 if is_degenerate else 6 * traces / (sigma * sigma * sigma)
        out[3, k] = 0.0
        out[4, k] = 0.0 if is_degenerate else squares * squares / row_fourths
        out[5, k] = math.inf if is_degenerate else pair_count * 2 * fourths / (squares * squares)
        out[6, k] = 2 * (tie_count + min_count * (run_length + 1)) / pair_count


@jit_compile
def _sum_permuted_within(
    positions: FloatArray,
    labels: IntArray,
    sizes: FloatArray,
    weights: FloatArray,
    permutations: IntArray,
    state: FloatArray,
    sums: FloatArray,
) -> None:
    """An interval with k of its slice's m rows to the left lies between k(m − k) pairs."""
    for index in range(len(permutations)):
        for h in range(len(sizes)):
            state[h, 0] = state[h, 1] = 0.0
        total = 0.0
        for i in range(len(positions)):
            h = labels[permutations[index, i]]
            left_count = state[h, 0]
            pair_count = left_count * (sizes[h] - left_count)
            total += weights[h] * pair_count * (positions[i] - state[h, 1])
            state[h, 0] = left_count + 1
            state[h, 1] = positions[i]
        sums[index] = total
