"""The interface of a measure of dependence, and of its evaluation on one sample."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from tcore.core import Direction, Result, Sample
from tcore.measures._prepared import PreparedSample
from tcore.resampling import (
    MAX_RESAMPLES,
    MonteCarloTest,
    PermutationStatistic,
    ResamplingScheme,
    subsample_rows,
)
from tcore.utils import (
    FloatArray,
    IntArray,
    Seed,
    create_rng,
    get_cpu_count,
    map_parallel,
    spawn_seeds,
)

# Starting threads costs about as much as this many iterations of an inner loop.
_MIN_THREADED_COST = 3_000_000
# Batches of this cost hide the overhead of a call, and still let a test stop early.
_DECISION_BATCH_COST = 200_000
_MIN_DECISION_BATCH_SIZE = 2
_MAX_BATCH_CELLS = 1 << 19


@dataclass(frozen=True)
class IndependenceResult(Result):
    """The result of `independence_test`.

    Attributes
    ----------
    measure : str
        The name of the measure.
    statistic, pvalue : float
        The measure's own statistic, and its p-value under independence.
    strength : float
        The statistic on a scale that ends at 1.
    n : int
        The number of rows used.
    direction : str
        The question that the measure asks, in words.
    notes : tuple of str
        What was dropped or assumed.
    """

    measure: str
    statistic: float
    pvalue: float
    strength: float
    n: int
    direction: str
    notes: tuple[str, ...]


class Evaluation(ABC):
    """A measure on one sample. The p-value and the null replicates are computed on request.

    Attributes
    ----------
    statistic : float
        The measure's own statistic.
    strength : float
        The statistic on a common scale: near 0 under independence, and at most 1 in magnitude.
    n : int
        The number of rows used.
    notes : tuple of str
        What the measure dropped or assumed, beyond the sample's own notes.
    """

    if TYPE_CHECKING:  # A subclass provides each as a field or as a property.

        @property
        def statistic(self) -> float: ...
        @property
        def strength(self) -> float: ...
        @property
        def n(self) -> int: ...
        @property
        def notes(self) -> tuple[str, ...]: ...

    @abstractmethod
    def compute_pvalue(self, n_resamples: int, stop_after: int | None = None) -> float:
        """Return the p-value from at most `n_resamples` replicates or `stop_after` exceedances."""

    @abstractmethod
    def draw_null_statistics(self, count: int, rng: Seed | None = None) -> FloatArray:
        """Return `count` null replicates of `statistic`, by default from the evaluation's seed."""

    @abstractmethod
    def is_significant(self, alpha: float, n_resamples: int) -> bool:
        """Return whether the p-value is at most `alpha`, resampling only until that is decided."""

    def build_result(
        self, measure: str, direction: str, notes: tuple[str, ...], n_resamples: int
    ) -> IndependenceResult:
        """Run the test. `notes` are those of the sample."""
        pvalue = self.compute_pvalue(n_resamples)
        notes = tuple(dict.fromkeys(notes + self.notes))
        return IndependenceResult(
            measure, self.statistic, pvalue, self.strength, self.n, direction, notes
        )


@dataclass(frozen=True, kw_only=True)
class Measure(ABC):
    """A measure of dependence with its options. Instances are immutable and picklable.

    A subclass declares its options as dataclass fields, sets the attributes below, and implements
    `evaluate_prepared`.

    Attributes
    ----------
    name, title, description : str
        The registry key, the display name, and one sentence on what it measures.
    direction : Direction
        Which of `independence_test`'s x and y is the target.
    max_rows : int or None
        The size of the subsample that is used for a larger sample.
    signed : bool
        Whether the sign of the statistic tells an increasing relation from a decreasing one.
    is_expensive : bool
        Whether a test takes seconds on a few hundred rows, so that it is run only on request.
    has_moment_null : bool
        Whether the statistic is trace correlation, which has formulas for its null and its power.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str]
    direction: ClassVar[Direction] = Direction.SYMMETRIC
    max_rows: ClassVar[int | None] = None
    signed: ClassVar[bool] = False
    is_expensive: ClassVar[bool] = False
    has_moment_null: ClassVar[bool] = False

    @property
    def options(self) -> dict[str, Any]:
        """The current value of each option."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def option_names(self) -> tuple[str, ...]:
        return tuple(self.options)

    def with_options(self, **options: Any) -> Self:
        """Return a copy with those of `options` that this measure has."""
        return replace(self, **{name: options[name] for name in self.options if name in options})

    def check_input(self, sample: Sample) -> str | None:
        """Return a sentence on why `sample` is unsupported, or None."""
        return None

    def arrange[T](self, target: T, predictors: T) -> tuple[T, T]:
        """Return the (x, y) for which `independence_test` explains `target` by `predictors`."""
        if self.direction is Direction.X_FROM_Y:
            return target, predictors
        return predictors, target

    def select_rows(self, sample: Sample, rng: Seed) -> Sample:
        """Return the rows to evaluate, in an order that does not depend on the input's."""
        return select_sorted_rows(sample, self.max_rows, rng)

    def evaluate(self, sample: Sample | PreparedSample, rng: Seed = 0) -> Evaluation:
        """Evaluate on all rows of a sample that passes `check_input`, in the given order."""
        prepared = sample if isinstance(sample, PreparedSample) else PreparedSample(sample)
        return self.evaluate_prepared(prepared, rng)

    @abstractmethod
    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        """Implement `evaluate`."""


@dataclass(frozen=True, kw_only=True)
class PermutationEvaluation(Evaluation):
    """An evaluation whose null distribution comes from the scheme's permutations.

    Attributes
    ----------
    compute_scores : callable
        Maps permutations to scores that rise with `statistic`; 1e-10 must be rounding error.
    convert_scores : callable
        Maps scores to the scale of `statistic`.
    cost : int
        The inner-loop iterations per permutation. At 0, `compute_scores` is never threaded.
    permutes_predictors : bool
        Whether `compute_scores` applies a permutation to the predictors instead of the target.
    two_sided : bool
        Whether the test compares the magnitudes of the scores.
    approximate_pvalue : float or None
        A large-sample p-value that is accurate for this sample, and replaces resampling.
    """

    statistic: float
    strength: float
    scheme: ResamplingScheme
    rng: Seed
    compute_scores: PermutationStatistic
    convert_scores: Callable[[FloatArray], FloatArray] = np.asarray
    cost: int = 0
    permutes_predictors: bool = False
    two_sided: bool = False
    approximate_pvalue: float | None = None
    own_notes: tuple[str, ...] = ()

    @property
    def n(self) -> int:
        return self.scheme.n

    @property
    def notes(self) -> tuple[str, ...]:
        return self.own_notes + self.scheme.notes

    def compute_pvalue(self, n_resamples: int, stop_after: int | None = None) -> float:
        if self.approximate_pvalue is not None:
            return self.approximate_pvalue
        test = self._build_test(MAX_RESAMPLES)
        return test.compute_pvalue(n_resamples, create_rng(self.rng), stop_after=stop_after)

    def is_significant(self, alpha: float, n_resamples: int) -> bool:
        if self.approximate_pvalue is not None:
            return self.approximate_pvalue <= alpha
        batch_size = _DECISION_BATCH_COST // self.cost if self.cost else 0
        test = self._build_test(max(batch_size, _MIN_DECISION_BATCH_SIZE))
        return all(test.iterate_decisions(alpha, n_resamples, create_rng(self.rng)))

    def draw_null_statistics(self, count: int, rng: Seed | None = None) -> FloatArray:
        seed = self.rng if rng is None else rng
        return self.convert_scores(draw_replicates(self._compute_scores, self.scheme, count, seed))

    def _build_test(self, max_batch_size: int) -> MonteCarloTest:
        def compute_test_scores(permutations: IntArray) -> FloatArray:
            scores = self._compute_scores(permutations)
            return np.abs(scores) if self.two_sided else scores

        return MonteCarloTest.from_scheme(
            compute_test_scores, self.scheme, max_batch_size=max_batch_size
        )

    def _compute_scores(self, permutations: IntArray) -> FloatArray:
        # The inverse of a uniform permutation is uniform, so exchangeable rows need no inversion.
        if self.permutes_predictors and not self.scheme.is_exchangeable:
            permutations = np.argsort(permutations, axis=1)
        if self.cost * len(permutations) < _MIN_THREADED_COST or len(permutations) == 1:
            return self.compute_scores(permutations)
        chunks = np.array_split(permutations, min(get_cpu_count(), len(permutations)))
        return np.concatenate(list(map_parallel(self.compute_scores, chunks)))


def draw_replicates(
    statistic: PermutationStatistic, scheme: ResamplingScheme, count: int, rng: Seed
) -> FloatArray:
    """Return `statistic` on `count` null permutations, drawn in batches of bounded memory."""
    generator, batch_size = create_rng(rng), max(1, _MAX_BATCH_CELLS // scheme.n)
    sizes = (min(batch_size, count - start) for start in range(0, count, batch_size))
    return np.concatenate([statistic(scheme.generate_permutations(k, generator)) for k in sizes])


def refit_under_null(
    measure: Measure, prepared: PreparedSample, count: int, seed: Seed, rng: Seed | None
) -> FloatArray:
    """Evaluate `measure` with `seed` on null replicates, drawn by `rng` or else by `seed`."""
    sample = prepared.sample

    def refit(permutations: IntArray) -> FloatArray:
        samples = (replace(sample, target=sample.target.take(each)) for each in permutations)
        return np.array([measure.evaluate(each, seed).statistic for each in samples])

    return draw_replicates(refit, prepared.scheme, count, seed if rng is None else rng)


def select_sorted_rows(sample: Sample, max_rows: int | None, rng: Seed) -> Sample:
    """Return at most `max_rows` rows, sorted by content."""
    if max_rows is not None and len(sample) > max_rows:
        sample = subsample_rows(sample, max_rows, create_rng(spawn_seeds(rng, 2)[1]))
        sample.validate()
    return sample.sort_by_content()


def get_identity_permutation(n: int) -> IntArray:
    """Return the batch that holds only the identity permutation."""
    return np.arange(n)[None]
