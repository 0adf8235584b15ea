"""The distribution of a measure under independence, by simulation or by resampling."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from tcore.core import BaseResult
from tcore.measures import Measure, MeasureLike
from tcore.studies._null_tasks import NullBatch, create_null_task
from tcore.studies._sampling import Source, configure_measure, resolve_source
from tcore.studies.replication import Progress, check_replication_count, run_replications
from tcore.trace import compute_moment_pvalue, compute_normal_pvalue
from tcore.utils import (
    DataLike,
    FloatArray,
    Seed,
    UndefinedError,
    Workers,
    check_integer,
    check_number,
    get_final_result,
    track_progress,
)

MAX_SLICINGS = 20

# The first result waits for enough values to estimate a density, but for a few batches at most.
_MIN_FIRST_REPS, _MAX_FIRST_BATCHES = 32, 4


@dataclass(frozen=True, eq=False)
class NullDistribution(BaseResult):
    """Replicates of a statistic under independence.

    Attributes
    ----------
    statistic : ndarray
        The measure's statistic in each replication.
    normalized : ndarray
        The paper's normalized trace correlation. For another measure, `statistic` standardized by
        its own mean and standard deviation.
    skewness, spread : float
        The skewness and standard deviation of `normalized` when independent rows are permuted. For
        a model they are averaged over the first sample of each batch. For another measure they are
        those of the replicates.
    n, reps : int
        The rows in each sample, and the number of replicates.
    slices : int or None
        H, for trace correlation.
    notes : tuple of str
    attempted_reps : int
        `reps` plus the samples on which the measure was undefined.
    measure : Measure
    scheme_pvalues : ndarray
        For a model with time or groups, the p-values of the test that allows for them, in the
        first 1,000 replications. Otherwise empty.
    """

    normalized: FloatArray = field(repr=False)
    statistic: FloatArray = field(repr=False)
    skewness: float
    spread: float
    n: int
    slices: int | None
    reps: int
    notes: tuple[str, ...]
    attempted_reps: int = field(repr=False)
    measure: Measure = field(repr=False)
    scheme_pvalues: FloatArray = field(repr=False)

    def size(self, alpha: float = 0.05) -> dict[str, float]:
        """Return the fraction of replicates that each test rejects at level `alpha`.

        "normal" compares `normalized` with N(0, 1), and "moments" with a Pearson III distribution.
        "scheme" is the test that allows for a model's time or groups, if it has either.
        """
        alpha = check_number("alpha", alpha, 0, 1, inclusive=False)
        pvalues = {
            "normal": compute_normal_pvalue(self.normalized),
            "moments": compute_moment_pvalue(self.normalized, self.skewness, self.spread),
            "scheme": self.scheme_pvalues,
        }
        return {test: float(np.mean(p <= alpha)) for test, p in pvalues.items() if len(p)}

    def summarize(self) -> dict[str, str]:
        """Return the labelled values that a notebook shows."""
        return {
            "Measure": self.measure.title,
            "Replications": f"{self.reps:,}",
            "Rows": f"{self.n:,}",
            "Mean": f"{self.statistic.mean():z.4f}",
            "Standard deviation": f"{self.statistic.std():.4f}",
            "95th percentile": f"{np.quantile(self.statistic, 0.95):z.4f}",
        }


def null_distribution(
    source: Source,
    *,
    measure: MeasureLike = "tc",
    n: int | None = None,
    slices: int | None = None,
    reps: int = 10_000,
    kernel: str = "linear",
    kappa: float | None = 0.1,
    standardize: bool = False,
    alternative: bool = False,
    groups: DataLike = None,
    time: DataLike = None,
    rng: Seed = 0,
    workers: Workers = -1,
    progress: bool = False,
    **parameters: object,
) -> NullDistribution:
    """Replicate a measure with the target made independent of the predictors.

    Parameters
    ----------
    source : str, Model, callable or tuple
        A model, which is drawn again for each replication, or data as ``(target, predictors)``,
        which are resampled. Serial and within-group correlation are kept.
    measure : str, Measure or callable
    n : int, optional
        The rows in each sample, 256 by default. For data, the maximum number of rows to use.
    slices : int, optional
        H; by default the model's own, or else round(√n).
    reps : int
        The number of replications.
    kernel, standardize
        As for `trace_correlation`.
    kappa : float or None
        As for `maximal_correlation`.
    alternative : bool
        Leave a model's samples as drawn, which gives the distribution under dependence.
    groups, time : array-like, optional
        The subject or the time of each row of data. A model returns its own.
    rng : int or Generator
        The seed. It fixes the result whatever the `workers`.
    workers : int or callable
        A number of threads (-1 for every core), or a callable like `map`. Data are always
        resampled on threads.
    progress : bool
        Show a progress bar.
    **parameters
        The model's parameters.

    Returns
    -------
    NullDistribution

    Examples
    --------
    >>> null = null_distribution("quadratic", slices=16, reps=200)
    >>> null.normalized.shape, null.slices
    ((200,), 16)
    """
    results = null_batches(
        source,
        measure=measure,
        n=n,
        slices=slices,
        reps=reps,
        kernel=kernel,
        kappa=kappa,
        standardize=standardize,
        alternative=alternative,
        groups=groups,
        time=time,
        rng=rng,
        workers=workers,
        **parameters,
    )
    return get_final_result(
        track_progress(
            results, lambda null: (null.attempted_reps, reps), description="Null", enabled=progress
        )
    )


def null_batches(
    source: Source,
    *,
    measure: MeasureLike = "tc",
    n: int | None = None,
    slices: int | None = None,
    reps: int = 10_000,
    kernel: str = "linear",
    kappa: float | None = 0.1,
    standardize: bool = False,
    alternative: bool = False,
    groups: DataLike = None,
    time: DataLike = None,
    rng: Seed = 0,
    workers: Workers = -1,
    **parameters: object,
) -> Generator[NullDistribution]:
    """Yield the result of `null_distribution` after each batch of replications.

    Parameters
    ----------
    source, measure, n, slices, reps, kernel, kappa, standardize, alternative, groups, time
        As for `null_distribution`.
    rng, workers, **parameters
        As for `null_distribution`.

    Returns
    -------
    generator of NullDistribution
        Closing it stops the work.

    Examples
    --------
    >>> [null.reps for null in null_batches("cosine", n=32, reps=250)]
    [100, 200, 250]
    """
    results = null_batches_by_slices(
        source,
        measure=measure,
        n=n,
        slices=[slices],
        reps=reps,
        kernel=kernel,
        kappa=kappa,
        standardize=standardize,
        alternative=alternative,
        groups=groups,
        time=time,
        rng=rng,
        workers=workers,
        **parameters,
    )
    return _unpack_results(results)


def null_batches_by_slices(
    source: Source,
    *,
    slices: Sequence[int | None],
    measure: MeasureLike = "tc",
    n: int | None = None,
    reps: int = 10_000,
    kernel: str = "linear",
    kappa: float | None = 0.1,
    standardize: bool = False,
    alternative: bool = False,
    groups: DataLike = None,
    time: DataLike = None,
    rng: Seed = 0,
    workers: Workers = -1,
    **parameters: object,
) -> Generator[tuple[NullDistribution, ...]]:
    """Yield the null distribution for several numbers of slices, which share their samples.

    Parameters
    ----------
    slices : list of int or None
        Each H; None is the model's own, or else round(√n).
    source, measure, n, reps, kernel, kappa, standardize, alternative, groups, time
        As for `null_distribution`.
    rng, workers, **parameters
        As for `null_distribution`.

    Returns
    -------
    generator of tuple of NullDistribution
        One distribution for each H, after each batch. Closing the generator stops the work.

    Examples
    --------
    >>> *_, nulls = null_batches_by_slices("line", n=64, slices=[2, 8], reps=100)
    >>> [null.slices for null in nulls]
    [2, 8]
    """
    check_integer("The length of slices", len(slices), 1, MAX_SLICINGS)
    reps = check_replication_count(reps)
    measure = configure_measure(measure, kernel, kappa, standardize)
    resolved = resolve_source(source, parameters, groups, time)
    task = create_null_task(resolved, measure, slices, n, parameters, alternative, rng)
    steps = run_replications(
        task.run_batch,
        reps,
        rng=rng,
        workers=workers if task.is_picklable or not callable(workers) else -1,
        max_batch_size=task.batch_size,
    )
    first_reps = min(_MIN_FIRST_REPS, _MAX_FIRST_BATCHES * task.batch_size, reps)
    return _accumulate_batches(steps, measure, first_reps)


def _unpack_results(
    results: Generator[tuple[NullDistribution, ...]],
) -> Generator[NullDistribution]:
    with closing(results):
        for (null,) in results:
            yield null


def _accumulate_batches(
    steps: Generator[Progress[list[NullBatch]]], measure: Measure, first_reps: int
) -> Generator[tuple[NullDistribution, ...]]:
    accumulators: list[_NullAccumulator] = []
    with closing(steps):
        for step in steps:
            if not accumulators:
                accumulators = [_NullAccumulator(each, step.total, measure) for each in step.result]
            # A batch in which every sample was undefined has an empty result.
            for accumulator, batch in zip(accumulators, step.result, strict=False):
                accumulator.add_batch(batch)
            if accumulators and step.done >= first_reps:
                yield tuple(accumulator.build_result(step.done) for accumulator in accumulators)
    if not accumulators:
        raise UndefinedError(f"Undefined: {measure.title} has no value on any sample; increase n.")


class _NullAccumulator:
    """The batches so far at one number of slices. Results are views, so they copy nothing."""

    def __init__(self, first: NullBatch, reps: int, measure: Measure) -> None:
        self._first, self._measure = first, measure
        self._values = np.empty((2, reps))
        self._pvalues: list[float] = []
        self._value_count = self._batch_count = 0
        self._skewness = self._spread = 0.0

    def add_batch(self, batch: NullBatch) -> None:
        start, self._value_count = self._value_count, self._value_count + len(batch.statistic)
        self._values[:, start : self._value_count] = batch.normalized, batch.statistic
        self._pvalues += batch.scheme_pvalues
        self._batch_count += 1
        self._skewness += (batch.skewness - self._skewness) / self._batch_count
        self._spread += (batch.spread - self._spread) / self._batch_count

    def build_result(self, attempt_count: int) -> NullDistribution:
        notes = self._first.notes
        if undefined_count := attempt_count - self._value_count:
            notes += (f"Left out {undefined_count:,} samples on which the measure is undefined.",)
        normalized, statistic = self._values[:, : self._value_count]
        skewness, spread = self._skewness, self._spread
        if not self._measure.has_moment_null:
            normalized = (statistic - statistic.mean()) / (statistic.std() or 1.0)
            skewness, spread = float(normalized**2 @ normalized) / len(normalized), 1.0
        return NullDistribution(
            normalized=normalized,
            statistic=statistic,
            skewness=skewness,
            spread=spread,
            n=self._first.n,
            slices=self._first.slices,
            reps=self._value_count,
            notes=notes,
            attempted_reps=attempt_count,
            measure=self._measure,
            scheme_pvalues=np.array(self._pvalues),
        )
