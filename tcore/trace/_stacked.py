"""The angles within each of a stack of simulated targets, in single precision.

A matrix of angles is symmetric, so only its lower triangle is computed, in panels of rows. Each
step handles the whole stack in one call, because threads that make short calls contend for the GIL.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from tcore.trace._backend import AngleSummary
from tcore.trace._embedding import (
    CANCELLATION_THRESHOLD_BY_ITEMSIZE,
    Embedding,
    embed_rows,
)
from tcore.trace._kernels import Kernel
from tcore.trace._moments import (
    AngleMoments,
    compute_centering_offsets,
    compute_dense_moments,
    compute_sigma,
)
from tcore.utils import FloatArray, IntArray, jit_compile_fastmath

_PANEL_ROWS = 64

# glibc returns freed memory to the system until it has once freed a block this large. The page
# faults from allocating each stack again would add half to the time of a simulation.
np.empty(1 << 24, np.uint8)


class StackedBatch:
    """One test for each target. If `with_skewness`, the first also gets its higher moments.

    A panel has shape (target_count, rows, stop), and holds the angles from the rows that end at
    `stop` to all rows before `stop`. Its last `rows` columns are a whole symmetric block.
    """

    def __init__(
        self,
        targets: Sequence[FloatArray],
        kernel: Kernel,
        gamma: float | None,
        with_skewness: bool,
    ) -> None:
        self._shape, self._with_skewness = (len(targets), len(targets[0])), with_skewness
        # Each target has its own default γ, and so needs its own embedding.
        groups = targets if kernel.has_gamma else [np.concatenate(targets)]
        by_group = [
            _generate_panels(embed_rows(rows, kernel, gamma, np.float32), len(targets[0]))
            for rows in groups
        ]
        self._panels = [
            parts[0] if len(parts) == 1 else np.concatenate(parts)
            for parts in zip(*by_group, strict=True)
        ]

    def summarize(self, labels: IntArray, *, with_moments: bool = True) -> AngleSummary:
        within_means = self._compute_mean_angles(labels.astype(np.int32))
        moments = self._moments if with_moments else AngleMoments()
        return AngleSummary(self._row_means, within_means, labels, moments)

    @cached_property
    def _row_means(self) -> FloatArray:
        return self._compute_mean_angles(np.zeros(self._shape, np.int32))

    @cached_property
    def _moments(self) -> AngleMoments:
        target_count, n = self._shape
        offsets = compute_centering_offsets(self._row_means).astype(np.float32)
        square_sums = np.zeros(target_count)
        for panel in self._panels:
            _add_centered_squares(panel, offsets, square_sums)
        sigma = compute_sigma(square_sums / (n * (n - 3)), self._row_means, np.float32)
        if not (self._with_skewness and sigma[0]):
            return AngleMoments(sigma)
        angles = np.empty((n, n), np.float32)
        for panel in self._panels:
            row_count, stop = panel.shape[1:]
            start = stop - row_count
            angles[start:stop, :stop], angles[:start, start:stop] = panel[0], panel[0, :, :start].T
        # Unit scale keeps the fourth powers within the range of single precision.
        angles *= np.float32(1 / sigma[0])
        return compute_dense_moments(angles)[1]._replace(sigma=sigma)

    def _compute_mean_angles(self, labels: IntArray) -> FloatArray:
        """Return each row's mean angle to the other rows with its label."""
        sums = np.zeros(self._shape, np.float32)
        for panel in self._panels:
            _add_within_sums(panel, labels, sums)
        keys = labels + (labels.max() + 1) * np.arange(len(labels))[:, None]
        return np.asarray(sums / (np.bincount(keys.ravel())[keys] - 1))


def _generate_panels(embedding: Embedding, n: int) -> Iterator[FloatArray]:
    squared_norms = embedding.squared_norms.reshape(-1, n)
    points = embedding.points.reshape(*squared_norms.shape, -1)
    threshold = CANCELLATION_THRESHOLD_BY_ITEMSIZE[points.itemsize]
    for start in range(0, n, _PANEL_ROWS):
        stop = min(start + _PANEL_ROWS, n)
        panel = points[:, start:stop] @ points[:, :stop].mT
        _convert_panel(panel, points, squared_norms, threshold)
        yield embedding.kernel.convert_to_angles(panel, embedding.gamma)


@jit_compile_fastmath
def _convert_panel(
    panel: FloatArray, all_points: FloatArray, all_squared_norms: FloatArray, threshold: float
) -> None:
    """Overwrite inner products with squared distances, recomputing those lost to cancellation."""
    _, row_count, stop = panel.shape
    for k in range(len(panel)):
        points, squared_norms = all_points[k], all_squared_norms[k]
        for i in range(stop - row_count, stop):
            row, row_square = panel[k, i - (stop - row_count)], squared_norms[i]
            min_square, cancelled_count = threshold * row_square, np.int32(0)
            row[i] = -np.inf  # This keeps the diagonal out of the count.
            for j in range(stop):
                row[j] = (row_square - row[j]) + (squared_norms[j] - row[j])
                cancelled_count = np.int32(cancelled_count + (row[j] < min_square))
            row[i] = 0
            for j in range(stop if cancelled_count else 0):
                if row[j] < min_square:
                    total = np.float32(0)
                    for column in range(points.shape[1]):
                        total += (points[i, column] - points[j, column]) ** 2
                    row[j] = total


@jit_compile_fastmath
def _add_within_sums(panel: FloatArray, labelings: IntArray, out: FloatArray) -> None:
    _, row_count, stop = panel.shape
    start = stop - row_count
    for k in range(len(panel)):
        labels, sums = labelings[k], out[k]
        for i in range(row_count):
            row, label, total = panel[k, i], labels[start + i], np.float32(0)
            for j in range(stop):
                total += row[j] * np.float32(labels[j] == label)
            for j in range(start):
                sums[j] += row[j] * np.float32(labels[j] == label)
            sums[start + i] += total


@jit_compile_fastmath
def _add_centered_squares(panel: FloatArray, all_offsets: FloatArray, out: FloatArray) -> None:
    _, row_count, stop = panel.shape
    start = stop - row_count
    for k in range(len(panel)):
        offsets = all_offsets[k]
        for i in range(row_count):
            row, offset, total = panel[k, i], offsets[start + i], np.float32(0)
            for j in range(start + i):
                centered = row[j] - (offset + offsets[j])
                total += centered * centered
            out[k] += 2 * total
