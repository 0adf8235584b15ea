"""The interface to the angles between a target's rows, and its implementation for classes."""

from abc import ABC, abstractmethod
from math import comb
from typing import NamedTuple, Protocol

import numpy as np

from tcore.core import find_run_starts
from tcore.trace._embedding import embed_rows
from tcore.trace._kernels import Kernel
from tcore.trace._moments import (
    MAX_DENSE_ROWS,
    AngleMoments,
    ScalarOrArray,
    SliceWeights,
    compute_centering_offsets,
    compute_concentration,
    compute_dense_moments,
    estimate_third_moments,
)
from tcore.utils import BoolArray, FloatArray, IntArray, Seed, create_rng


class AngleSummary(NamedTuple):
    """The input of the statistic. Arrays have shape (n,), or (k, n) for a batch of k tests.

    Attributes
    ----------
    row_means, within_means : ndarray
        Each row's mean angle to all other rows, and to the other rows with its label.
    labels : ndarray
        The slices, or their parts under the block-wise estimator. −1 marks padding.
    moments : AngleMoments
    block_weights : SliceWeights or None
        What blocks add to the null moments, if the means are block-wise.
    difference : float, ndarray or None
        T₁ − T₂, if the backend has a more accurate value than the difference of the two means.
    """

    row_means: FloatArray
    within_means: FloatArray
    labels: IntArray
    moments: AngleMoments
    block_weights: SliceWeights | None = None
    difference: ScalarOrArray = None


class AngleBatch(Protocol):
    """The angles of k tests: one target for each row of `labels`, or one for all."""

    def summarize(self, labels: IntArray, *, with_moments: bool = True) -> AngleSummary: ...


class AngleBackend(ABC):
    """The angles of one target, whatever the slices.

    Rows are sorted by content: row i here is row `order[i]` of the sample. Every array that a
    method takes or returns is in this order.
    """

    gamma: float | None = None
    # Each row's block, if the overall mean angle is estimated block-wise.
    blocks: IntArray | None = None

    def __init__(self, order: IntArray) -> None:
        self.order = order
        self._cached_moments: tuple[FloatArray, AngleMoments] | None = None
        self._cached_row_means: FloatArray | None = None

    def __len__(self) -> int:
        return len(self.order)

    @abstractmethod
    def compute_mean_angles(self, labels: IntArray) -> FloatArray:
        """Return each row's mean angle to the other rows with its label, or 0 if there are none."""

    @abstractmethod
    def compute_angles(self, indices: IntArray) -> FloatArray:
        """Return a new matrix of the angles between the rows at `indices`."""

    @abstractmethod
    def find_run_starts(self) -> BoolArray:
        """Return whether each row differs from the preceding row."""

    @abstractmethod
    def _compute_moments(self) -> tuple[FloatArray, AngleMoments]:
        """Return each row's mean angle to all others, and the moments of the centered angles."""

    def get_moments(self) -> AngleMoments:
        if self._cached_moments is None:
            self._cached_moments = self._compute_moments()
        return self._cached_moments[1]

    def get_blocks(self) -> IntArray:
        return np.zeros(len(self), np.intp) if self.blocks is None else self.blocks

    def get_row_means(self) -> FloatArray:
        """Return each row's mean angle to all other rows, or to those of its block."""
        if self._cached_moments is not None:
            return self._cached_moments[0]
        if self._cached_row_means is None:
            self._cached_row_means = self.compute_mean_angles(self.get_blocks())
        return self._cached_row_means

    def split_slices(self, labels: IntArray) -> IntArray:
        """Return the sets within which pairs are compared: the slices, unless there are blocks."""
        return labels

    def summarize(self, labels: IntArray, *, with_moments: bool = True) -> AngleSummary:
        moments = self.get_moments() if with_moments else AngleMoments()
        if labels.ndim == 1:
            within_means = self.compute_mean_angles(labels)
        else:
            within_means = np.array([self.compute_mean_angles(row) for row in labels])
        return AngleSummary(self.get_row_means(), within_means, labels, moments)

    def winsorize(self) -> AngleBackend:
        """Return a backend with the same centered angles, in which T₁ − T₂ has no cancellation."""
        return self


class CategoricalBackend(AngleBackend):
    """One categorical column. All unequal rows are one angle apart, so counts give every sum."""

    def __init__(self, codes: IntArray, kernel: Kernel, gamma: float | None, seed: Seed) -> None:
        super().__init__(argsort_labels(codes))
        class_sizes = np.bincount(codes)
        self.class_sizes = class_sizes[class_sizes > 0]
        self.codes = np.repeat(np.arange(len(self.class_sizes)), self.class_sizes)
        pair = embed_rows(np.eye(2), kernel, gamma)
        self.angle = float(pair.compute_angles(pair)[0, 1])
        self.gamma, self.seed = pair.gamma, seed

    def compute_mean_angles(self, labels: IntArray) -> FloatArray:
        cells = cross_labels(self.codes, labels)
        sizes = np.bincount(labels)[labels]
        unequal_counts = sizes - np.bincount(cells)[cells]
        return np.asarray(unequal_counts / np.maximum(sizes - 1, 1) * self.angle)

    def compute_angles(self, indices: IntArray) -> FloatArray:
        return np.asarray(np.not_equal.outer(self.codes[indices], self.codes[indices]) * self.angle)

    def find_run_starts(self) -> BoolArray:
        return find_run_starts(self.codes)

    def _compute_moments(self) -> tuple[FloatArray, AngleMoments]:
        n, sizes = len(self), self.class_sizes
        if n <= MAX_DENSE_ROWS:
            return compute_dense_moments(self.compute_angles(np.arange(n)))
        row_means = np.repeat((n - sizes) / (n - 1) * self.angle, sizes)
        if sizes.max() in (1, n - 1):
            return row_means, AngleMoments()
        offsets = compute_centering_offsets(row_means)
        class_offsets = offsets[np.cumsum(sizes) - 1]
        row_squares = np.repeat(self._sum_row_powers(class_offsets, 2), sizes)
        fourth_power_sum = float(sizes @ self._sum_row_powers(class_offsets, 4))
        effective_rows, kurtosis = compute_concentration(row_squares, fourth_power_sum)
        sigma = float(np.sqrt(row_squares.sum() / (n * (n - 3))))
        moments = AngleMoments(sigma, effective_rows=effective_rows, kurtosis=kurtosis)
        return row_means, estimate_third_moments(
            moments, self.compute_angles, offsets, row_squares, create_rng(self.seed)
        )

    def _sum_row_powers(self, offsets: FloatArray, power: int) -> FloatArray:
        """Return Σ_j A_ij^power for one row of each class, by the binomial theorem."""
        sums = (self.class_sizes - 1) * (-2 * offsets) ** power
        for k in range(power + 1):
            terms = self.class_sizes * (-offsets) ** k
            sums += comb(power, k) * (self.angle - offsets) ** (power - k) * (terms.sum() - terms)
        return np.asarray(np.maximum(sums, 0))


def stack_summaries(summaries: list[AngleSummary]) -> AngleSummary:
    """Combine the summaries of tests whose slices have equal sizes into that of a batch."""
    return AngleSummary(
        np.array([summary.row_means for summary in summaries]),
        np.array([summary.within_means for summary in summaries]),
        np.array([summary.labels for summary in summaries]),
        AngleMoments(*np.transpose([summary.moments for summary in summaries])),
        summaries[0].block_weights,
    )


def argsort_labels(labels: IntArray) -> IntArray:
    """Return a stable argsort. NumPy uses radix sort for the narrow integer types."""
    return np.argsort(labels.astype(np.min_scalar_type(labels.max())), stable=True)


def cross_labels(first: IntArray, second: IntArray) -> IntArray:
    """Return labels below 4n that are equal exactly where both inputs are."""
    cells = first * (second.max() + 1) + second
    return np.unique(cells, return_inverse=True)[1] if cells.max() >= 4 * len(cells) else cells
