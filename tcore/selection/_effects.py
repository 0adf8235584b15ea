"""The target's mean in each slice of a column: held-out R², direction of the effect, and rates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tcore.core import Variable, compute_ranks, find_run_starts
from tcore.utils import BoolArray, FloatArray, IntArray, jit_compile

# For R², the target's less frequent classes are pooled into the last of this many.
_MAX_TARGET_CLASSES = 20
_COARSE_SLICE_COUNT = 8
# The minimum size of a rise or fall, in standard errors and relative to the range of the means.
_MIN_MOVE_STDERRS_COARSE = 3.5
_MIN_MOVE_STDERRS_FINE = 4.5
_MIN_MOVE_FRACTION = 0.15
_MIN_TREND_STDERRS = 2.5
_DIRECTIONS = {(1,): "increasing", (-1,): "decreasing", (-1, 1): "U-shaped", (1, -1): "peaked"}


@dataclass(frozen=True, eq=False)
class EncodedTarget:
    """The target as one vector per row, `values[i]` times the unit vector `components[i]`.

    A number has one component and a class is one-hot, so that one formula gives R² for both.
    `scores` holds the mid-ranks scaled to [0, 1], or the 0/1 indicator if `is_binary`.
    """

    values: FloatArray
    components: IntArray
    scores: FloatArray
    is_binary: bool
    is_ordered: bool

    @classmethod
    def from_variable(cls, target: Variable) -> Self:
        values = target.values[:, 0]
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        is_binary = len(counts) == 2
        scores = codes.astype(np.float64) if is_binary else compute_ranks(values)
        if target.is_categorical:
            by_frequency = np.argsort(np.argsort(-counts, stable=True))
            components = np.minimum(by_frequency, _MAX_TARGET_CLASSES - 1)[codes]
            return cls(np.ones(len(values)), components, scores, is_binary, is_ordered=is_binary)
        centered = values / 2 - np.median(values / 2)
        scaled = centered / np.abs(centered).max()
        return cls(scaled, np.zeros(len(values), np.intp), scores, is_binary, is_ordered=True)


@dataclass(frozen=True, eq=False)
class SliceSums:
    """Sums of an `EncodedTarget`, with axes (column, slice, fold) and then the component."""

    counts: FloatArray
    squares: FloatArray
    score_sums: FloatArray
    sums: FloatArray

    @classmethod
    def from_labels(cls, labels: IntArray, target: EncodedTarget, folds: IntArray) -> Self:
        """`labels[j, i]` is the slice of row i in column j, or -1 if the row is not used."""
        shape = (len(labels), max(int(labels.max()) + 1, 1), int(folds.max()) + 1)
        cells = np.zeros((*shape, 3 + int(target.components.max()) + 1))
        _accumulate(labels, folds, target.values, target.components, target.scores, cells)
        return cls(cells[..., 0], cells[..., 1], cells[..., 2], cells[..., 3:])

    def compute_r2(self) -> FloatArray:
        """1 − SSE of the held-out slice means / SSE of the held-out overall mean.

        Each fold is held out in turn, or each row if there is only one fold.
        """
        pooled = [
            part.sum(axis=1, keepdims=True) for part in (self.counts, self.squares, self.sums)
        ]
        if self.counts.shape[2] == 1:
            errors = _sum_leave_one_out_errors(self.counts, self.squares, self.sums)
            baseline = _sum_leave_one_out_errors(*pooled)
        else:
            overall_means = _compute_training_means(pooled[0], pooled[2], 0.0)
            means = _compute_training_means(self.counts, self.sums, overall_means)
            errors = _sum_errors(self.counts, self.squares, self.sums, means)
            baseline = _sum_errors(pooled[0], pooled[1], pooled[2], overall_means)
        return np.asarray(1 - errors / np.where(baseline > 0, baseline, np.nan))

    def get_mean_scores(self) -> tuple[FloatArray, FloatArray]:
        """The row count and the mean score of each slice. An empty slice has a mean of NaN."""
        counts = self.counts.sum(axis=2)
        return counts, self.score_sums.sum(axis=2) / np.where(counts > 0, counts, np.nan)


def compute_rates(counts: FloatArray, rates: FloatArray, is_numeric: BoolArray) -> FloatArray:
    """The rates in each numeric column's first and last slice, or the extremes over classes."""
    last = np.count_nonzero(counts, axis=1) - 1
    ends = rates[:, 0], rates[np.arange(len(rates)), last]
    extremes = np.fmin.reduce(rates, axis=1), np.fmax.reduce(rates, axis=1)
    return np.where(is_numeric, ends, extremes)


def describe_direction(labels: IntArray, scores: FloatArray) -> str:
    """Name the course of the mean of `scores` over the slices of one numeric column.

    >>> describe_direction(np.repeat([0, 1, 2], 100), np.repeat([0.7, 0.2, 0.6], 100))
    'U-shaped'
    """
    labels, scores = labels[labels >= 0], scores[labels >= 0] - scores[labels >= 0].mean()
    fine = np.array([np.bincount(labels, scores**power) for power in range(3)])
    positions = (np.cumsum(fine[0]) - fine[0] / 2) / len(labels)
    starts = np.flatnonzero(find_run_starts((positions * _COARSE_SLICE_COUNT).astype(np.intp)))
    moves = max(
        _find_moves(np.add.reduceat(fine, starts, axis=1), _MIN_MOVE_STDERRS_COARSE),
        _find_moves(fine, _MIN_MOVE_STDERRS_FINE),
        key=len,
    )
    if len(moves) > 1:
        return _DIRECTIONS.get(moves, "oscillating")
    # One clear move confirms a weaker trend.
    return describe_trend(labels, scores, 1.0 if moves else _MIN_TREND_STDERRS)


def describe_trend(
    labels: IntArray, scores: FloatArray, min_stderrs: float = _MIN_TREND_STDERRS
) -> str:
    """Name the sign of the rank correlation between slice `labels` and `scores`."""
    labels, scores = labels[labels >= 0], scores[labels >= 0]
    counts = np.bincount(labels)
    positions = (np.cumsum(counts) - counts / 2) / len(labels)
    products = (positions[labels] - 0.5) * (scores - scores.mean())
    trend = products.sum() / max(float(np.linalg.norm(products)), np.finfo(float).tiny)
    return _DIRECTIONS[int(np.sign(trend)),] if abs(trend) > min_stderrs else "no trend"


def _find_moves(power_sums: FloatArray, min_stderrs: float) -> tuple[int, ...]:
    """Return the signs of the alternating rises and falls of the slices' means.

    `power_sums` holds each slice's sums of the centered scores to the powers 0, 1 and 2.
    """
    counts, sums, squares = power_sums
    means = sums / counts
    # A small slice can have no variance by chance, so the overall variance is a lower bound.
    variances = np.maximum(squares / counts - means**2, squares.sum() / counts.sum()) / counts
    min_move = _MIN_MOVE_FRACTION * np.ptp(means)
    moves: list[int] = []
    origins = {1: 0, -1: 0}  # The slices from which a rise and a fall would start.
    for index in range(1, len(means)):
        for sign, origin in tuple(origins.items()):
            move = sign * (means[index] - means[origin])
            noise = min_stderrs * (variances[index] + variances[origin]) ** 0.5
            if move < 0:
                origins[sign] = index
            elif move > max(noise, min_move) and moves[-1:] != [sign]:
                moves.append(sign)
                origins = {1: index, -1: index}
                break
    return tuple(moves)


def _sum_leave_one_out_errors(
    counts: FloatArray, squares: FloatArray, sums: FloatArray
) -> FloatArray:
    """A leave-one-out residual is the in-sample residual times n / (n − 1)."""
    within = squares - np.vecdot(sums, sums) / np.maximum(counts, 1)
    inflation = (counts / np.maximum(counts - 1, 1)) ** 2
    return np.asarray((np.maximum(within, 0) * inflation).sum(axis=(1, 2)))


def _compute_training_means(
    counts: FloatArray, sums: FloatArray, default: FloatArray | float
) -> FloatArray:
    """Each slice's mean over the other folds, or `default` if it has no rows in them."""
    training_counts = (counts.sum(axis=2, keepdims=True) - counts)[..., None]
    means = (sums.sum(axis=2, keepdims=True) - sums) / np.maximum(training_counts, 1)
    return np.where(training_counts > 0, means, default)


def _sum_errors(
    counts: FloatArray, squares: FloatArray, sums: FloatArray, means: FloatArray
) -> FloatArray:
    errors = squares - 2 * np.vecdot(means, sums) + counts * np.vecdot(means, means)
    return np.asarray(np.maximum(errors, 0).sum(axis=(1, 2)))


@jit_compile
def _accumulate(
    labels: IntArray,
    folds: IntArray,
    values: FloatArray,
    components: IntArray,
    scores: FloatArray,
    cells: FloatArray,
) -> None:
    for j in range(labels.shape[0]):
        for i in range(labels.shape[1]):
            label, fold = labels[j, i], folds[i]
            if label >= 0:
                cells[j, label, fold, 0] += 1
                cells[j, label, fold, 1] += values[i] * values[i]
                cells[j, label, fold, 2] += scores[i]
                cells[j, label, fold, 3 + components[i]] += values[i]
