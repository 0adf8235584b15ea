"""Trace correlation and maximal correlation as measures."""

from dataclasses import dataclass, replace
from functools import cached_property

from tcore.core import Direction, Sample
from tcore.measures._base import Evaluation, Measure, refit_under_null
from tcore.measures._prepared import PreparedSample
from tcore.resampling import compute_stopping_threshold
from tcore.utils import FloatArray, Seed, create_rng
lazy from tcore.ace import AceResult, check_ace_input, maximal_correlation
lazy from tcore.trace import TraceOptions, TraceResult, build_null_sampler, compute_trace_test


@dataclass(frozen=True, kw_only=True)
class TraceCorrelation(Measure):
    """Zhao and Zhu's trace correlation, with the options and the test of `trace_correlation`."""

    name = "tc"
    title = "Trace correlation"
    description = "How much smaller the angles between targets are within slices of the predictor."
    direction = Direction.X_FROM_Y
    has_moment_null = True

    slices: int | None = None
    kernel: str = "linear"
    standardize: bool = False
    method: str = "auto"

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        return _TraceEvaluation(self, prepared, rng)


@dataclass(frozen=True, kw_only=True)
class MaximalCorrelation(Measure):
    """The in-sample maximal correlation. Its strength is the cross-validated correlation."""

    name = "ace"
    title = "ACE"
    description = (
        "The best correlation of an f(predictor) and a rising g(target), on held-out rows."
    )
    direction = Direction.Y_FROM_X

    kappa: float | None = 0.1

    def check_input(self, sample: Sample) -> str | None:
        return check_ace_input(sample)

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        return _AceEvaluation(self, prepared, rng)


@dataclass(eq=False)
class _TraceEvaluation(Evaluation):
    measure: TraceCorrelation
    prepared: PreparedSample
    rng: Seed
    _result: TraceResult | None = None

    @property
    def result(self) -> TraceResult:
        """The last test's result; without one, the statistic with its cheapest p-value."""
        return self._result or self._run_test("normal", 1)

    @property
    def statistic(self) -> float:
        return self.result.statistic

    @property
    def strength(self) -> float:
        return self.result.statistic

    @property
    def n(self) -> int:
        return self.result.n

    @property
    def notes(self) -> tuple[str, ...]:
        return self.result.notes

    def compute_pvalue(self, n_resamples: int, stop_after: int | None = None) -> float:
        return self._run_test(self.measure.method, n_resamples).pvalue

    def is_significant(self, alpha: float, n_resamples: int) -> bool:
        return self.compute_pvalue(n_resamples) <= alpha

    def draw_null_statistics(self, count: int, rng: Seed | None = None) -> FloatArray:
        sampler = build_null_sampler(self.prepared.sample, self._options)
        generator = create_rng(self.rng if rng is None else rng)
        return sampler.draw(count, generator) * sampler.statistic_per_unit

    @property
    def _options(self) -> TraceOptions:
        return TraceOptions(rng=self.rng, **self.measure.options)

    def _run_test(self, method: str, n_resamples: int) -> TraceResult:
        options = replace(self._options, method=method, n_resamples=n_resamples)
        self._result = compute_trace_test(self.prepared.sample, options)
        return self._result


@dataclass(eq=False)
class _AceEvaluation(Evaluation):
    measure: MaximalCorrelation
    prepared: PreparedSample
    rng: Seed

    @cached_property
    def result(self) -> AceResult:
        sample = self.prepared.sample
        return maximal_correlation(
            sample.predictors,
            sample.target,
            kappa=self.measure.kappa,
            groups=sample.groups,
            time=sample.time,
            rng=self.rng,
        )

    @property
    def statistic(self) -> float:
        return self.result.correlation

    @property
    def strength(self) -> float:
        return self.result.cv_correlation

    @property
    def n(self) -> int:
        return self.result.n

    @property
    def notes(self) -> tuple[str, ...]:
        return self.result.notes

    def compute_pvalue(self, n_resamples: int, stop_after: int | None = None) -> float:
        return self.result.permutation_pvalue(n_resamples, stop_after)

    def is_significant(self, alpha: float, n_resamples: int) -> bool:
        stop_after = compute_stopping_threshold(alpha, n_resamples)
        return self.compute_pvalue(n_resamples, stop_after) <= alpha

    def draw_null_statistics(self, count: int, rng: Seed | None = None) -> FloatArray:
        return refit_under_null(self.measure, self.prepared, count, self.rng, rng)
