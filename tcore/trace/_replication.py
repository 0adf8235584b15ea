"""Replications for simulation studies: stacks of simulated targets, and permuted samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tcore.core import Sample, compute_slices, encode_points
from tcore.resampling import MonteCarloTest
from tcore.trace._backend import AngleBackend, AngleSummary, stack_summaries
from tcore.trace._dependent import DependentEstimate
from tcore.trace._distributions import compute_moment_pvalue, compute_normal_pvalue
from tcore.trace._embedding import embed_rows
from tcore.trace._estimator import TraceEstimator
from tcore.trace._kernels import KERNELS
from tcore.trace._moments import (
    compute_dense_moments,
)
from tcore.trace._options import TraceOptions
from tcore.trace._pairwise_backend import PairwiseBackend
from tcore.trace._permutation import create_permutation_sampler
from tcore.trace._pvalue import MAX_TAIL_PVALUE
from tcore.trace._scalar_backend import ScalarBackend, ScalarBatch
from tcore.trace._stacked import StackedBatch
from tcore.trace._statistic import Estimate, compute_statistics
from tcore.utils import FloatArray, IntArray, create_rng, run_checkpoint

# With fewer rows the moments are seldom valid, and the full test is cheap.
_MIN_DECISION_ROWS = 40
_MAX_SINGLE_PRECISION_VALUE = 1e6
_MAX_MATRIX_ROWS = 768
_MAX_STACK_CELLS = 1 << 22


def compute_stack_size(n: int) -> int:
    """Return how many targets to pass to `replicate_statistics` at once.

    Threads that make many short calls contend for the GIL, and large stacks exceed the CPU cache.

    Parameters
    ----------
    n : int
        The number of rows of each target.

    Returns
    -------
    int

    Examples
    --------
    >>> compute_stack_size(256)
    64
    """
    return max(1, _MAX_STACK_CELLS // n**2)


def replicate_statistics(
    targets: Sequence[FloatArray],
    labelings: Sequence[IntArray],
    permutations: IntArray | None,
    options: TraceOptions,
    *,
    with_skewness: bool = True,
) -> list[Estimate]:
    """Estimate T for simulated targets, without validation and in single precision.

    Parameters
    ----------
    targets : sequence of k arrays of shape (n, p)
        Used as given: `options.standardize` is not applied.
    labelings : sequence of arrays of shape (n,)
        Labels from `compute_slices`. All labelings share the angles of each target.
    permutations : ndarray of shape (k, n), or None
        Row i of target j gets the label ``labels[permutations[j, i]]``.
    options : TraceOptions
        Supplies the kernel and γ.
    with_skewness : bool
        Whether to compute the skewness of the first target, which costs more than its statistic.
        The skewness of the other targets is not meaningful.

    Returns
    -------
    list of Estimate
        One for each labeling, with attributes of shape (k,).

    Examples
    --------
    >>> target = np.repeat([[0.0, 1.0], [1.0, 0.0]], 3, axis=0)
    >>> labels = np.repeat([0, 1], 3)
    >>> [estimate] = replicate_statistics([target], [labels], None, TraceOptions())
    >>> estimate.statistic.tolist()
    [1.0]
    """
    if permutations is None:
        permutations = np.tile(np.arange(len(targets[0])), (len(targets), 1))
    stacks = [labels[permutations] for labels in labelings]
    if all(labels.min() >= 0 for labels in labelings):
        return _estimate_stacks(targets, stacks, options, with_skewness)
    estimates = []
    for stack in stacks:
        subsets = [target[labels >= 0] for target, labels in zip(targets, stack, strict=True)]
        sliced = stack[stack >= 0].reshape(len(stack), -1)
        estimates += _estimate_stacks(subsets, [sliced], options, with_skewness)
    return estimates


def decide_by_moments(sample: Sample, options: TraceOptions, alpha: float) -> bool | None:
    """Return whether the test rejects at level `alpha`, if the moments alone decide that.

    This uses single precision and computes no interval, so it is several times faster than
    `compute_trace_test`.

    Parameters
    ----------
    sample : Sample
    options : TraceOptions
    alpha : float

    Returns
    -------
    bool or None
        None if the test needs more than the moments of independent rows.

    Examples
    --------
    >>> from tcore.core import validate_sample
    >>> day = np.arange(200) / 200
    >>> options = TraceOptions(kernel="gaussian")
    >>> decide_by_moments(validate_sample(np.cos(12 * day), day), options, 0.05)
    True
    """
    target, predictors = sample.target, sample.predictors
    if (
        not _MIN_DECISION_ROWS <= len(sample) <= _MAX_MATRIX_ROWS
        or (sample.groups is not None or sample.time is not None or predictors.column_count > 1)
        or options.method == "permutation"
        or any(levels is not None for levels in target.levels)
    ):
        return None
    points = encode_points(target, standardize=options.standardize)
    if max(points.max(), -points.min()) > _MAX_SINGLE_PRECISION_VALUE:
        return None
    labels = compute_slices(predictors, options.slices).labels
    is_normal = options.method == "normal"
    [estimate] = replicate_statistics(
        [points], [labels], None, options, with_skewness=not is_normal
    )
    if not estimate.moments.sigma[0]:
        return None
    if is_normal:
        return bool(compute_normal_pvalue(estimate.normalized)[0] <= alpha)
    pvalue = compute_moment_pvalue(estimate.normalized, estimate.skewness, estimate.spread)[0]
    # The far-tail correction can only raise a p-value, and never above MAX_TAIL_PVALUE.
    if pvalue <= alpha < MAX_TAIL_PVALUE or not estimate.is_moment_approximation_valid[0]:
        return None
    return bool(pvalue <= alpha)


def _estimate_stacks(
    targets: Sequence[FloatArray],
    label_stacks: list[IntArray],
    options: TraceOptions,
    with_skewness: bool,
) -> list[Estimate]:
    (n, column_count), kernel = targets[0].shape, KERNELS[options.kernel]
    batch: ScalarBatch | StackedBatch | _BackendBatch
    if column_count == 1 and not kernel.has_gamma:
        values = np.array(targets, np.float64)[:, :, 0]
        order, row_counts = np.argsort(values), np.full(len(targets), n)
        batch = ScalarBatch.from_sorted(np.take_along_axis(values, order, 1), row_counts, False)
        label_stacks = [np.take_along_axis(stack, order, 1) for stack in label_stacks]
    elif n <= _MAX_MATRIX_ROWS:
        batch = StackedBatch(targets, kernel, options.gamma, with_skewness)
    else:
        embeddings = (embed_rows(t.astype(np.float64), kernel, options.gamma) for t in targets)
        batch = _BackendBatch([PairwiseBackend(e, np.arange(n), None, 0) for e in embeddings])
    return [compute_statistics(batch, stack) for stack in label_stacks]


@dataclass(frozen=True, eq=False)
class _BackendBatch:
    """One backend for each test."""

    backends: list[AngleBackend]

    def summarize(self, labels: IntArray, *, with_moments: bool = True) -> AngleSummary:
        summaries = []
        for backend, row in zip(self.backends, labels, strict=True):
            run_checkpoint()
            summaries.append(backend.summarize(row, with_moments=with_moments))
        return stack_summaries(summaries)


@dataclass(frozen=True, eq=False)
class NullSampler:
    """Draws the normalized trace correlation of one sample under the null hypothesis.

    Attributes
    ----------
    test : MonteCarloTest
        The test of T₁ − T₂.
    unit : float
        The value of T₁ − T₂ at a normalized statistic of 1.
    statistic_per_unit : float
        The factor from the normalized statistic to T.
    skewness, spread : float
        The skewness and standard deviation of the normalized statistic.
    n, slices : int
        The numbers of rows and of slices that are resampled.
    notes : tuple of str
    """

    test: MonteCarloTest
    unit: float
    statistic_per_unit: float
    skewness: float
    spread: float
    n: int
    slices: int
    notes: tuple[str, ...]

    def draw(self, count: int, rng: np.random.Generator) -> FloatArray:
        """Return `count` normalized statistics."""
        size = self.test.max_batch_size
        batches = [self.test.draw(min(size, count - start), rng) for start in range(0, count, size)]
        return np.concatenate(batches) / self.unit if self.unit else np.zeros(count)


def build_null_sampler(sample: Sample, options: TraceOptions) -> NullSampler:
    """Return a sampler of the null distribution, under the sample's resampling scheme.

    Parameters
    ----------
    sample : Sample
    options : TraceOptions

    Returns
    -------
    NullSampler

    Examples
    --------
    >>> from tcore.core import validate_sample
    >>> sample = validate_sample(*np.random.default_rng(0).normal(size=(2, 100)))
    >>> build_null_sampler(sample, TraceOptions()).draw(5, np.random.default_rng(1)).shape
    (5,)
    """
    estimator = TraceEstimator(sample, options)
    sliced = estimator.slice_rows()
    if not estimator.scheme.is_exchangeable and isinstance(
        estimate := estimator.estimate(), DependentEstimate
    ):
        unit, shape = estimate.null_std, (estimate.skewness, estimate.spread)
        counts = len(sliced.sample), sliced.count
        return NullSampler(
            estimate.test, unit, unit / estimate.overall, *shape, *counts, sliced.notes
        )
    backend = sliced.backend.winsorize()
    rng = create_rng(estimator.seeds.resampling)
    sampler = create_permutation_sampler(backend, sliced.backend_labels, rng)
    indices = sampler.indices
    if len(indices) == len(backend):
        moments = backend.get_moments()
    elif isinstance(backend, ScalarBackend):
        moments = ScalarBackend(backend.positions[indices], indices).get_moments()
    else:
        moments = compute_dense_moments(backend.compute_angles(indices))[1]
    # Winsorizing preserves T₁ − T₂, but not T₁.
    is_winsorized = backend is not sliced.backend
    overall = float(sliced.backend.get_row_means().mean()) if is_winsorized else sampler.test.scale
    no_rows = np.empty(0)
    null = Estimate(
        overall, overall, 0.0, 0.0, moments, np.bincount(sampler.labels), no_rows, no_rows
    )
    unit = float(moments.sigma * null.paper_variance**0.5)
    return NullSampler(
        sampler.test,
        unit=unit,
        statistic_per_unit=unit / overall,
        skewness=float(null.skewness),
        spread=float(null.spread),
        n=len(indices),
        slices=min(len(null.slice_sizes), sliced.count),
        notes=sliced.notes + sampler.notes,
    )
