"""The statistic T = 1 − T₂/T₁ with its null moments and standard error, for a batch of tests."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from tcore.trace._backend import AngleBatch
from tcore.trace._moments import AngleMoments, ScalarOrArray, SliceWeights
from tcore.utils import FloatArray, IntArray, check_number, jit_compile


@dataclass(frozen=True, eq=False)
class Estimate:
    """T and its moments. Each attribute is a number, or an array over the tests of a batch.

    Attributes
    ----------
    overall, within, difference : float or ndarray
        T₁, T₂ and T₁ − T₂.
    influence_variance : float or ndarray
        The variance of the rows' influence values on T.
    moments : AngleMoments
    slice_sizes : ndarray
        Along the last axis, padded with zeros.
    within_means, influence : ndarray
        Each row's mean angle within its slice, and its influence value, in the backend's order.
    block_weights : SliceWeights or None
        What blocks add to the null moments, if the means are block-wise.
    border_variance : float or ndarray
        The variance of T that comes from the borders of the slices.
    """

    overall: ScalarOrArray
    within: ScalarOrArray
    difference: ScalarOrArray
    influence_variance: ScalarOrArray
    moments: AngleMoments
    slice_sizes: IntArray
    within_means: FloatArray
    influence: FloatArray
    block_weights: SliceWeights | None = None
    border_variance: ScalarOrArray = 0.0

    def select(self, index: int) -> Estimate:
        """Return the estimate of one test of a batch."""
        moments = (value[index] if np.ndim(value) else value for value in self.moments)
        return Estimate(
            self.overall[index],
            self.within[index],
            self.difference[index],
            self.influence_variance[index],
            AngleMoments(*moments),
            self.slice_sizes[index],
            self.within_means[index],
            self.influence[index],
            self.block_weights,
        )

    @cached_property
    def weights(self) -> SliceWeights:
        sizes = self.slice_sizes
        return (
            SliceWeights.from_sizes(sizes)
            if sizes.ndim > 1
            else get_slice_weights(tuple(sizes.tolist()))
        )

    @property
    def statistic(self) -> ScalarOrArray:
        """T, or 0 for a constant target."""
        return self.difference / np.where(self.overall > 0, self.overall, np.inf)

    @property
    def null_variance(self) -> ScalarOrArray:
        """The variance of (T₁ − T₂)/σ. Blocks act as a second, independent slicing."""
        return self.weights.variance + (self.block_weights.variance if self.block_weights else 0)

    @cached_property
    def paper_variance(self) -> ScalarOrArray:
        """2/(n·c_n) of Theorem 1, which exceeds `null_variance` by about H/(H − 1)."""
        return self.null_variance + 2 / (self.weights.n * (self.weights.n - 1))

    @cached_property
    def normalized(self) -> ScalarOrArray:
        """The paper's test statistic (section 2.3), or 0 if no slicing can change T."""
        sigma = np.where(self.moments.sigma > 0, self.moments.sigma, np.inf)
        return self.difference / (sigma * self.paper_variance**0.5)

    @property
    def spread(self) -> ScalarOrArray:
        """The standard deviation of `normalized` under permutation."""
        return (self.null_variance / self.paper_variance) ** 0.5

    @property
    def skewness(self) -> ScalarOrArray:
        third_moment = self.weights.compute_third_moment(self.moments)
        if self.block_weights:
            third_moment = third_moment - self.block_weights.compute_third_moment(self.moments)
        return third_moment / self.null_variance**1.5

    @property
    def is_moment_approximation_valid(self) -> ScalarOrArray:
        is_valid = self.weights.is_moment_approximation_valid(self.moments)
        if self.block_weights:
            return is_valid & self.block_weights.is_moment_approximation_valid(self.moments)
        return is_valid

    @property
    def stderr(self) -> ScalarOrArray:
        """The standard error from the influence values, bounded below by that under the null."""
        scale = self.moments.sigma * (self.within / self.overall) / self.overall
        variance = self.influence_variance / self.weights.n + self.border_variance
        return np.sqrt(np.maximum(variance, self.null_variance * scale**2))


def compute_statistics(
    backend: AngleBatch, labels: IntArray, *, with_moments: bool = True
) -> Estimate:
    """Estimate T for `labels` of shape (n,), or (k, n) for k tests, in the backend's row order.

    Slices are numbered from 0, and −1 pads the end of a row. Without `with_moments`, the result
    holds T but neither its null distribution nor its influence values.
    """
    summary = backend.summarize(labels, with_moments=with_moments)
    labelings = np.atleast_2d(summary.labels)
    slice_totals = np.zeros((len(labelings), int(labelings.max()) + 1, 3))
    results = np.empty((3, len(labelings)))
    influence = np.empty((len(labelings), labelings.shape[1] * with_moments))
    row_means, within_means = np.atleast_2d(summary.row_means, summary.within_means)
    _reduce_mean_angles(row_means, within_means, labelings, slice_totals, influence, results)
    overall, within, influence_variance = results.reshape(3, *labels.shape[:-1])
    return Estimate(
        overall,
        within,
        overall - within if summary.difference is None else summary.difference,
        influence_variance,
        summary.moments,
        slice_totals[..., 0].astype(np.intp).reshape(*labels.shape[:-1], -1),
        summary.within_means,
        influence if labels.ndim > 1 else influence[0],
        summary.block_weights,
    )


def compute_confidence_interval(
    statistic: ScalarOrArray, stderr: ScalarOrArray, level: float
) -> tuple[ScalarOrArray, ScalarOrArray]:
    """Return the normal confidence interval for T, truncated at 1.

    Parameters
    ----------
    statistic, stderr : float or ndarray
    level : float
        The confidence level, between 0 and 1.

    Returns
    -------
    low, high : float or ndarray

    Examples
    --------
    >>> np.round(compute_confidence_interval(0.9, 0.1, 0.95), 3).tolist()
    [0.704, 1.0]
    """
    level = check_number("level", level, 0, 1, inclusive=False)
    margin = special.ndtri((1 + level) / 2) * stderr
    return statistic - margin, np.minimum(statistic + margin, 1.0)


@lru_cache(maxsize=1024)
def get_slice_weights(slice_sizes: tuple[int, ...]) -> SliceWeights:
    """Slices of equal counts have the same sizes in every replication of a study."""
    return SliceWeights.from_sizes(np.array(slice_sizes))


@jit_compile
def _reduce_mean_angles(
    all_row_means: FloatArray,
    all_within_means: FloatArray,
    all_labels: IntArray,
    all_slice_totals: FloatArray,
    out_influence: FloatArray,
    out: FloatArray,
) -> None:
    """Write T₁, T₂ and the variance of the influence values into column k of `out`.

    With a the row mean, v the within-slice mean and v̄ its slice's mean of v, a row's influence
    value is −(2v − v̄ − T₂ − 2(T₂/T₁)(a − T₁))/T₁. Slice totals are (size, v̄, sum of squares).
    """
    for k in range(len(all_labels)):
        row_means, within_means = all_row_means[k % len(all_row_means)], all_within_means[k]
        labels, totals = all_labels[k], all_slice_totals[k]
        n, overall, within = 0, 0.0, 0.0
        while n < len(labels) and labels[n] >= 0:
            label = np.uintp(labels[n])
            totals[label, 0] += 1
            totals[label, 1] += within_means[n]
            overall += row_means[n]
            n += 1
        overall /= n
        for h in range(len(totals)):
            within += totals[h, 1] / n
            totals[h, 1] /= max(totals[h, 0], 1.0)
        ratio, scale = within / overall, -1 / overall
        for i in range(min(n, out_influence.shape[1])):
            label = np.uintp(labels[i])
            influence = 2 * within_means[i] - totals[label, 1] - within
            influence -= 2 * ratio * (row_means[i] - overall)
            totals[label, 2] += influence * influence
            out_influence[k, i] = scale * influence
        square_sum = 0.0
        for h in range(len(totals)):
            # Rows of a small slice share pairs, so their influence values are correlated.
            square_sum += totals[h, 2] * (1 + 2 / max(totals[h, 0] * (totals[h, 0] - 1), 1.0))
        out[0, k], out[1, k], out[2, k] = overall, within, square_sum / (n * overall * overall)
