"""The trace correlation of Zhao and Zhu, with its test and confidence interval."""

from dataclasses import dataclass, field, replace

import numpy as np

from tcore.core import Direction, Result, Sample, validate_sample
from tcore.trace._backend import AngleBackend
from tcore.trace._distributions import compute_normal_pvalue
from tcore.trace._estimator import TraceEstimator
from tcore.trace._options import TraceOptions
from tcore.trace._statistic import compute_confidence_interval
from tcore.utils import DataLike, FloatArray, IntArray, Seed, format_pvalue


@dataclass(frozen=True)
class TraceResult(Result):
    """The result of `trace_correlation`.

    Attributes
    ----------
    statistic : float
        T = 1 − `within` / `overall`: 0 under independence, and 1 if x is a function of y.
    normalized, normal_pvalue : float
        The paper's test statistic, and its p-value under N(0, 1).
    pvalue : float
        The calibrated p-value, computed by `method`.
    stderr : float
        The standard error of T.
    n, slices : int
        The numbers of rows and of slices used.
    slicing : str
        What defines the slices: "quantiles", "classes", "held_out" or "kmeans".
    kernel : str
    gamma : float or None
    overall, within : float
        The mean angle between rows under independence, and within slices.
    skewness, spread : float
        The skewness and standard deviation of `normalized` under the null hypothesis.
    direction : str
        What T measures, in words.
    notes : tuple of str
    labels : ndarray
        Each input row's slice, or −1 if the row was left out.
    within_by_slice : ndarray
        The mean angle within each slice.
    sample : Sample
        The rows used.
    options : TraceOptions
    """

    statistic: float
    normalized: float
    pvalue: float
    normal_pvalue: float
    stderr: float
    n: int
    slices: int
    method: str
    slicing: str
    kernel: str
    gamma: float | None
    overall: float
    within: float
    skewness: float
    spread: float
    direction: str
    notes: tuple[str, ...]
    labels: IntArray = field(repr=False, compare=False)
    within_by_slice: FloatArray = field(repr=False, compare=False)
    sample: Sample = field(repr=False, compare=False)
    options: TraceOptions = field(repr=False, compare=False)

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return a confidence interval for the mean of T at this number of slices."""
        low, high = compute_confidence_interval(self.statistic, self.stderr, level)
        return float(low), float(high)

    def summarize(self) -> dict[str, str]:
        low, high = self.confidence_interval()
        return {
            "Trace correlation": f"{self.statistic:z.4f}",
            "95% interval": f"{low:z.4f} to {high:z.4f}",
            "p-value": f"{format_pvalue(self.pvalue)} ({self.method})",
            "Normalized": f"{self.normalized:z.2f}",
            "Paper's p-value": f"{format_pvalue(self.normal_pvalue)} (normal)",
            "Rows": f"{self.n:,}",
            "Slices": f"{self.slices:,}",
            "Kernel": self.kernel + ("" if self.gamma is None else f", γ = {self.gamma:.3g}"),
            "Numbers": "standardized" if self.options.standardize else "as given",
        }

    def __repr__(self) -> str:
        notes = f", notes={self.notes!r}" if self.notes else ""
        return (
            f"TraceResult(statistic={self.statistic:.4g}, stderr={self.stderr:.2g}, "
            f"pvalue={format_pvalue(self.pvalue)}, n={self.n}, slices={self.slices}, "
            f"method={self.method!r}, direction={self.direction!r}{notes})"
        )


def trace_correlation(
    x: DataLike,
    y: DataLike,
    *,
    groups: DataLike = None,
    time: DataLike = None,
    slices: int | None = None,
    slicing: str = "auto",
    kernel: str = "linear",
    gamma: float | None = None,
    standardize: bool = False,
    blocks: int | None = None,
    method: str = "auto",
    symmetric: bool = False,
    n_resamples: int = 9999,
    rng: Seed = 0,
) -> TraceResult:
    """Measure how far x is a function of y, and test their independence.

    Parameters
    ----------
    x : array_like
        The target: a vector, a table or a stack of matrices. Columns may be categorical.
    y : array_like
        The predictors, of the same kinds. One numeric column is cut into slices of equal counts,
        and each class of a categorical column is a slice. For several columns, see `slicing`.
    groups : array_like, optional
        Each row's subject. Rows of one group need not be independent.
    time : array_like, optional
        Each row's time. The default is a DatetimeIndex of x or y, if there is one.
    slices : int, optional
        H, the number of slices. The default is round(√n).
    slicing : {"auto", "held_out", "kmeans"}
        "held_out" slices by predictions of x that were fitted on other folds. "kmeans" is the
        paper's clustering of several predictors. "auto" is "held_out" for several predictors,
        unless they have at most H distinct rows.
    kernel : {"linear", "gaussian", "laplacian", "imq"}
    gamma : float, optional
        The γ of the nonlinear kernels. The default is 1 over the median r² (r for "laplacian").
    standardize : bool
        Whether to center and scale x robustly. The statistic depends on the units of x.
    blocks : int, optional
        B for the paper's block-wise estimator; 1 uses all pairs. By default, blocks replace
        pairwise work beyond 20,000 rows.
    method : {"auto", "moments", "permutation", "normal"}
        "moments" is Pearson III, and "normal" is the paper's test. "auto" uses "moments" unless too
        few pairs contribute to the statistic.
    symmetric : bool
        Whether to return the larger of T(x | y) and T(y | x), with twice the smaller p-value.
    n_resamples : int
        The maximum number of permutations.
    rng : int, Generator or None
        The seed for permutations, blocks, folds and k-means.

    Returns
    -------
    TraceResult

    Examples
    --------
    >>> day = np.arange(400) / 400
    >>> result = trace_correlation(np.cos(12 * day), day)
    >>> round(result.statistic, 2), result.slices, result.pvalue < 1e-12
    (0.84, 20, True)
    """
    options = TraceOptions(
        slices=slices,
        kernel=kernel,
        gamma=gamma,
        standardize=standardize,
        blocks=blocks,
        method=method,
        n_resamples=n_resamples,
        slicing=slicing,
        rng=rng,
    )
    sample = validate_sample(x, y, groups=groups, time=time)
    result = compute_trace_test(sample, options)
    if symmetric:
        return _combine_directions(result, compute_trace_test(sample.swap(), options))
    return result


def compute_trace_test(sample: Sample, options: TraceOptions) -> TraceResult:
    """Run `trace_correlation` on a validated sample.

    Parameters
    ----------
    sample : Sample
    options : TraceOptions

    Returns
    -------
    TraceResult

    Examples
    --------
    >>> sample = validate_sample([1, 2, 3, 7, 8, 9], list("aaabbb"))
    >>> compute_trace_test(sample, TraceOptions()).pvalue
    0.1
    """
    estimator = TraceEstimator(sample, options)
    estimate, significance = estimator.run_test()
    sliced = estimator.slice_rows()
    sample, backend, labels = sliced.sample, sliced.backend, sliced.labels
    sorted_labels = labels[backend.order] if estimator.is_held_out() else sliced.backend_labels
    within_sums = np.bincount(sorted_labels, estimate.within_means)
    within_by_slice = within_sums / np.bincount(labels)
    if len(sample) < sample.input_row_count or (sample.indices[1:] < sample.indices[:-1]).any():
        labels = np.full(sample.input_row_count, -1)
        labels[sample.indices] = sliced.labels
    return TraceResult(
        statistic=float(estimate.statistic),
        normalized=float(estimate.normalized),
        pvalue=significance.pvalue,
        normal_pvalue=float(compute_normal_pvalue(estimate.normalized)),
        stderr=float(estimate.stderr),
        n=len(sample),
        slices=sliced.count,
        method=significance.method,
        slicing=_get_slicing_name(estimator),
        kernel=options.kernel,
        gamma=backend.gamma,
        overall=float(estimate.overall),
        within=float(estimate.within),
        skewness=float(estimate.skewness),
        spread=float(estimate.spread),
        direction=Direction.X_FROM_Y.describe(sample.target.name, sample.predictors.name),
        notes=sliced.notes + _describe_blocks(backend) + significance.notes,
        labels=labels,
        within_by_slice=within_by_slice,
        sample=sample,
        options=options,
    )


def _get_slicing_name(estimator: TraceEstimator) -> str:
    predictors = estimator.sample.predictors
    if estimator.is_held_out():
        return "held_out"
    if predictors.column_count > 1:
        return "kmeans"
    return "quantiles" if predictors.is_scalar else "classes"


def _describe_blocks(backend: AngleBackend) -> tuple[str, ...]:
    if backend.blocks is None:
        return ()
    count = int(backend.blocks.max()) + 1
    return (
        f"Used the block-wise estimator: pairs were compared within {count:,} random blocks "
        f"of about {len(backend) // count:,} rows.",
    )


def _combine_directions(forward: TraceResult, reverse: TraceResult) -> TraceResult:
    """Return the larger statistic, with the Bonferroni-adjusted smaller p-value."""
    larger = max(forward, reverse, key=lambda result: result.statistic)
    more_significant = min(forward, reverse, key=lambda result: result.pvalue)
    notes = (*forward.notes, *reverse.notes, f"The larger T says {larger.direction}.")
    names = forward.sample.target.name, forward.sample.predictors.name
    return replace(
        larger,
        pvalue=min(2 * more_significant.pvalue, 1.0),
        normal_pvalue=min(2 * forward.normal_pvalue, 2 * reverse.normal_pvalue, 1.0),
        method=more_significant.method,
        direction=Direction.SYMMETRIC.describe(*names),
        notes=tuple(dict.fromkeys(notes)),
    )
