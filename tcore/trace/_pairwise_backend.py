"""Any target under any kernel: all pairs in tiles, or the block-wise estimator of section 2.2."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from tcore.core import find_run_starts
from tcore.trace._backend import AngleBackend, AngleSummary, argsort_labels, stack_summaries
from tcore.trace._embedding import Embedding, check_resolution
from tcore.trace._low_rank import LowRankAngles
from tcore.trace._moments import (
    MAX_DENSE_ROWS,
    AngleMoments,
    SliceWeights,
    compute_concentration,
    compute_dense_moments,
    compute_extreme_fraction,
    compute_sigma,
    estimate_third_moments,
)
from tcore.utils import (
    BoolArray,
    FloatArray,
    IntArray,
    Seed,
    create_rng,
    jit_compile_fastmath,
    map_parallel,
    spawn_seeds,
)

MAX_EXACT_ROWS = 20_000

_MIN_BLOCK_ROWS = 500
# The control variate is skipped if blocks add less than this fraction to the null variance.
_MAX_VARIANCE_RATIO = 0.2
_LANDMARK_COUNT = 32
_CHUNK_ROWS = 2048
_TILE_ROWS, _TILE_COLUMNS = 128, 512
_CELLS_PER_TASK = 200_000


def get_default_block_count(n: int) -> int:
    """Blocks shrink as n grows, which bounds the number of pairs."""
    block_rows = max(MAX_EXACT_ROWS**2 / (2 * n), _MIN_BLOCK_ROWS)
    return 1 if n <= MAX_EXACT_ROWS else round(n / block_rows)


class PairwiseBackend(AngleBackend):
    """Rows as embedded points.

    An explicit `block_count` gives the paper's estimator. The default has a control variate.
    """

    def __init__(
        self, embedding: Embedding, order: IntArray, block_count: int | None, seed: Seed
    ) -> None:
        super().__init__(order)
        self.embedding, self.gamma = embedding, embedding.gamma
        self.block_count = block_count or get_default_block_count(len(order))
        self._has_control_variate = block_count is None
        block_seed, self._split_seed, self._moment_seed, self._landmark_seed = spawn_seeds(seed, 4)
        if self.block_count > 1:
            self.blocks = create_rng(block_seed).permutation(len(order)) % self.block_count

    def compute_mean_angles(self, labels: IntArray) -> FloatArray:
        sums, _ = self._sum_within_partition(labels, np.zeros(len(self)), labels)
        return _divide_by_pair_counts(sums[2], labels)

    def compute_angles(self, indices: IntArray) -> FloatArray:
        selected = self.embedding[indices]
        return selected.compute_angles(selected)

    def find_run_starts(self) -> BoolArray:
        is_start, codes = find_run_starts(self.embedding.points), self.embedding.codes
        return is_start if codes is None else is_start | find_run_starts(codes)

    def summarize(self, labels: IntArray, *, with_moments: bool = True) -> AngleSummary:
        if self.blocks is not None:
            if labels.ndim == 1:
                return self._summarize_blocks(labels, with_moments)
            return stack_summaries([self._summarize_blocks(row, with_moments) for row in labels])
        needs_full_pass = with_moments and self._cached_moments is None
        if needs_full_pass and labels.ndim == 1 and len(self) > MAX_DENSE_ROWS:
            # The pass over all pairs for the moments also accumulates the within-slice sums.
            row_means, moments, sums = self._compute_tiled_moments(labels)
            self._cached_moments = row_means, moments
            return AngleSummary(row_means, _divide_by_pair_counts(sums, labels), labels, moments)
        return super().summarize(labels, with_moments=with_moments)

    def split_slices(self, labels: IntArray) -> IntArray:
        """Split slices that are larger than a block at random, so that the cost is linear in n."""
        if self.blocks is None:
            return labels
        n, sizes = len(self), np.bincount(labels)
        part_counts = -(-sizes // -(-n // self.block_count))
        permutation = create_rng(self._split_seed).permutation(n)
        ranks = np.empty(n, np.intp)
        ranks[permutation[argsort_labels(labels[permutation])]] = np.arange(n)
        first_parts = np.cumsum(part_counts) - part_counts
        return np.asarray(first_parts[labels] + ranks % part_counts[labels])

    @cached_property
    def _low_rank_angles(self) -> LowRankAngles:
        return LowRankAngles(self.embedding, create_rng(self._landmark_seed))

    def _summarize_blocks(self, labels: IntArray, with_moments: bool) -> AngleSummary:
        blocks, parts = self.get_blocks(), self.split_slices(labels)
        summary = super().summarize(parts, with_moments=with_moments)
        block_weights = SliceWeights.from_sizes(np.bincount(blocks))
        exact, split = (SliceWeights.from_sizes(np.bincount(each)) for each in (labels, parts))
        added_variance = split.variance + block_weights.variance - exact.variance
        if not self._has_control_variate or added_variance < _MAX_VARIANCE_RATIO * exact.variance:
            return summary._replace(block_weights=block_weights)
        overall, within = self._low_rank_angles.compute_corrections(blocks, parts, labels)
        # The residual angles have a flat spectrum, so their contribution has no skewness.
        block_weights = replace(
            block_weights,
            variance=added_variance * max(self._low_rank_angles.residual_fraction, 1e-6),
            cube_sum_coefficient=0.0,
            cube_trace_coefficient=0.0,
        )
        within_means = summary.within_means + (within if summary.within_means.any() else 0)
        row_means = summary.row_means + overall
        return AngleSummary(row_means, within_means, labels, summary.moments, block_weights)

    def _sum_within_partition(
        self, partition: IntArray, offsets: FloatArray, labels: IntArray
    ) -> tuple[FloatArray, float]:
        sizes = np.bincount(partition)
        if len(sizes) == 1:
            return _sum_tiles(self.embedding, sizes, offsets, labels)
        order, sums = argsort_labels(partition), np.empty((3, len(self)))
        sums[:, order], fourth_power_sum = _sum_tiles(
            self.embedding[order], sizes, offsets[order], labels[order]
        )
        return sums, fourth_power_sum

    def _compute_moments(self) -> tuple[FloatArray, AngleMoments]:
        if len(self) > MAX_DENSE_ROWS:
            return self._compute_tiled_moments(np.zeros(len(self), np.intp))[:2]
        row_means, moments = compute_dense_moments(self.compute_angles(np.arange(len(self))))
        return row_means if self.blocks is None else self.get_row_means(), moments

    def _compute_tiled_moments(
        self, labels: IntArray
    ) -> tuple[FloatArray, AngleMoments, FloatArray]:
        """Return the row means, the moments, and each row's sum of angles within its label."""
        n, rng = len(self), create_rng(self._moment_seed)
        # Exact centering would need a separate pass for the row sums. Approximate offsets give
        # ΣA² exactly after a correction, and the higher sums accurately enough.
        offsets, extreme_fraction = self._estimate_offsets(rng)
        blocks = self.get_blocks()
        (sums, squares, within_sums), fourths = self._sum_within_partition(blocks, offsets, labels)
        sizes = np.bincount(blocks).astype(np.float64)
        m = sizes[blocks]
        row_means = (sums + (m - 2) * offsets + np.bincount(blocks, offsets)[blocks]) / (m - 1)
        check_resolution(row_means.mean())
        corrections = (sums - (np.bincount(blocks, sums) / (2 * sizes - 2))[blocks]) / (m - 2)
        square_sum = squares.sum() - 2 * (corrections @ sums)
        sigma = float(compute_sigma(square_sum / (sizes @ (sizes - 3)), row_means))
        if sigma == 0 or square_sum < 1e-12 * squares.sum():
            return row_means, AngleMoments(), within_sums
        fraction = float(sizes @ (sizes - 1)) / (n * (n - 1))
        effective_rows, kurtosis = compute_concentration(squares / fraction, fourths / fraction)
        moments = AngleMoments(sigma, 0.0, 0.0, 0.0, effective_rows, kurtosis, extreme_fraction)
        # Within a small block, the exact offsets have a higher variance than the approximate ones.
        if sizes.min() > _LANDMARK_COUNT:
            offsets = offsets + corrections
        moments = estimate_third_moments(moments, self.compute_angles, offsets, squares, rng)
        return row_means, moments, within_sums

    def _estimate_offsets(self, rng: np.random.Generator) -> tuple[FloatArray, float]:
        """Return centering offsets and `extreme_fraction`, from the angles to landmark rows."""
        n = len(self)
        # Rows are sorted, so one draw from each interval of indices is a stratified sample.
        bounds = np.arange(_LANDMARK_COUNT + 1) * n // _LANDMARK_COUNT
        indices = rng.integers(bounds[:-1], bounds[1:])
        landmarks, buffer = self.embedding[indices], np.empty(_CHUNK_ROWS * _LANDMARK_COUNT)
        chunks = (self.embedding[start : start + _CHUNK_ROWS] for start in range(0, n, _CHUNK_ROWS))
        means = np.concatenate([c.compute_angles(landmarks, buffer).mean(axis=1) for c in chunks])
        means[indices] *= _LANDMARK_COUNT / (_LANDMARK_COUNT - 1)
        extreme_fraction = compute_extreme_fraction(landmarks.compute_angles(landmarks))
        return means - means[indices].mean() / 2, extreme_fraction


def _divide_by_pair_counts(sums: FloatArray, labels: IntArray) -> FloatArray:
    return np.asarray(sums / np.maximum(np.bincount(labels) - 1, 1)[labels])


def _sum_tiles(
    embedding: Embedding, sizes: IntArray, offsets: FloatArray, labels: IntArray
) -> tuple[FloatArray, float]:
    """Sum over the pairs within consecutive parts of the given `sizes`, a cached tile at a time.

    With B_ij = d_ij − offsets_i − offsets_j, return three sums for each row (ΣB, ΣB², and Σd over
    the rows with its label) and the total ΣB⁴.
    """
    n = len(embedding)
    part_starts = np.repeat(np.cumsum(sizes) - sizes, sizes)

    def sum_strips(strip_starts: range) -> tuple[slice, FloatArray, float]:
        first = int(part_starts[strip_starts.start])
        rows, sums = slice(first, strip_starts.stop), np.zeros((3, strip_starts.stop - first))
        row_data = part_starts[rows] - first, offsets[rows], labels[rows]
        buffer, fourth_power_sum = np.empty(_TILE_ROWS * _TILE_COLUMNS), 0.0
        for start in strip_starts:
            stop = min(start + _TILE_ROWS, n)
            strip = embedding[start:stop]
            for column in range(part_starts[start], stop, _TILE_COLUMNS):
                columns = embedding[column : min(column + _TILE_COLUMNS, stop)]
                tile = strip.compute_angles(columns, buffer)
                fourth_power_sum += _add_tile(tile, start - first, column - first, *row_data, sums)
        return rows, sums, fourth_power_sum

    tasks = list(_partition_strips(part_starts))
    totals, fourth_power_total = np.zeros((3, n)), 0.0
    for rows, sums, fourths in map_parallel(sum_strips, tasks, -1 if len(tasks) > 2 else 1):
        totals[:, rows] += sums
        fourth_power_total += 2 * fourths
    return totals, fourth_power_total


def _partition_strips(part_starts: IntArray) -> Iterator[range]:
    """Yield ranges of strips with at least `_CELLS_PER_TASK` cells, the longest strips first."""
    stop, cell_count = len(part_starts), 0
    for start in reversed(range(0, len(part_starts), _TILE_ROWS)):
        cell_count += _TILE_ROWS * (start + _TILE_ROWS - int(part_starts[start]))
        if cell_count >= _CELLS_PER_TASK or start == 0:
            yield range(start, stop, _TILE_ROWS)
            stop, cell_count = start, 0


@jit_compile_fastmath
def _add_tile(
    tile: FloatArray,
    first_row: int,
    first_column: int,
    part_starts: IntArray,
    offsets: FloatArray,
    labels: IntArray,
    sums: FloatArray,
) -> float:
    """Add each pair below the diagonal and within a part to the sums of both of its rows."""
    fourth_power_sum = 0.0
    for i in range(first_row, first_row + len(tile)):
        start, stop = max(part_starts[i], first_column), min(i, first_column + tile.shape[1])
        if start >= stop:
            continue
        angles = tile[i - first_row, start - first_column :]
        column_offsets, row_offset = offsets[start:stop], offsets[i]
        column_sums, column_squares = sums[0, start:stop], sums[1, start:stop]
        row_sum = row_squares = row_within = 0.0
        for j in range(stop - start):
            value = angles[j] - (row_offset + column_offsets[j])
            square = value * value
            column_sums[j] += value
            column_squares[j] += square
            row_sum += value
            row_squares += square
            fourth_power_sum += square * square
        column_labels, column_within, label = labels[start:stop], sums[2, start:stop], labels[i]
        for j in range(stop - start):
            value = angles[j] * (column_labels[j] == label)
            column_within[j] += value
            row_within += value
        sums[0, i] += row_sum
        sums[1, i] += row_squares
        sums[2, i] += row_within
    return fourth_power_sum
