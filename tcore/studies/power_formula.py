"""The power of the trace correlation test at any sample size, predicted from a pilot sample."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy import special, stats

from tcore.core import Sample, get_default_slice_count
from tcore.resampling import create_scheme
from tcore.trace import TraceEstimator, TraceOptions, compute_confidence_interval
from tcore.utils import Seed, check_integer, limit_blas_threads

MAX_PLANNED_ROWS = 10**9
_MIN_PLANNED_ROWS = 4


@dataclass(frozen=True)
class _Effect:
    """The terms of the formula, estimated from the pilot at one number of slices.

    `noise` is σ²/T₁², and `tau_squared` the variance of the influence values. `max_slice_count` is
    the limit that classes or ties put on H in a sample of any size.
    """

    statistic: float
    interval: tuple[float, float]
    noise: float
    tau_squared: float
    skewness: float
    slice_count: int
    max_slice_count: int | None


@dataclass(frozen=True)
class PlannedTest:
    """A test at level `alpha` in `slices` slices, where None is round(√n).

    If `is_normal`, it is the paper's test against N(0, 1); otherwise it is calibrated.
    """

    slices: int | None
    alpha: float
    is_normal: bool


def has_power_formula(pilot: Sample) -> bool:
    """Return whether the rows are independent, as the formula assumes."""
    return create_scheme(pilot).is_exchangeable


class PowerFormula:
    """Predicts power from a pilot, which is sliced again for each H because T depends on H."""

    def __init__(self, pilot: Sample, kernel: str, standardize: bool, rng: Seed) -> None:
        self._estimator = TraceEstimator(
            pilot, TraceOptions(kernel=kernel, standardize=standardize, rng=rng)
        )
        self._pilot = pilot
        self._effects: dict[int, _Effect] = {}
        self._required_rows: dict[tuple[float, PlannedTest], int | None] = {}

    def predict_power(self, n: int, test: PlannedTest) -> tuple[float, float, float]:
        """Return the power at the pilot's T, and at the two ends of T's 95% interval."""
        effect, slice_count = self._get_effect(n, test.slices)
        if not test.is_normal and self._estimator.is_held_out(effect.slice_count):
            # The test splits its level between held-out and k-means slices.
            test = replace(test, alpha=test.alpha / 2)
        power, low, high = (
            _compute_power(effect, statistic, n, slice_count, test)
            for statistic in (effect.statistic, *effect.interval)
        )
        return power, min(low, power), max(high, power)

    def predict_printed_power(self, n: int, test: PlannedTest) -> float:
        """Evaluate the formula of section 2.3 as printed, which omits the null variance."""
        effect, slice_count = self._get_effect(n, test.slices)
        paper_variance = _compute_paper_variance(effect, n, slice_count)
        margin = max(effect.statistic, 0) + special.ndtri(test.alpha) * paper_variance**0.5
        std = np.sqrt(effect.tau_squared / n)
        return float(special.ndtr(margin / std) if std else margin > 0)

    def find_required_rows(self, power: float, test: PlannedTest) -> int | None:
        """Return the n at which `power` is reached, or None if T's interval includes 0 there."""
        if (power, test) not in self._required_rows:
            n = _find_first_size(lambda n: self.predict_power(n, test)[0] >= power, test)
            self._required_rows[power, test] = n if n and self.has_signal(n, test) else None
        return self._required_rows[power, test]

    def find_row_bounds(self, power: float, test: PlannedTest) -> tuple[int | None, int | None]:
        """Return the n at which `power` is reached for the largest and the smallest plausible T."""
        return (
            _find_first_size(lambda n: self.predict_power(n, test)[2] >= power, test),
            _find_first_size(lambda n: self.predict_power(n, test)[1] >= power, test),
        )

    def has_signal(self, n: int, test: PlannedTest) -> bool:
        """Whether T's 95% interval excludes 0, at the number of slices for n rows."""
        return self._get_effect(n, test.slices)[0].interval[0] > 0

    def _get_effect(self, n: int, slices: int | None) -> tuple[_Effect, int]:
        """Return the pilot's terms for a test on n rows, and that test's number of slices."""
        n = check_integer("n", n, _MIN_PLANNED_ROWS, MAX_PLANNED_ROWS)
        slice_count = min(slices or get_default_slice_count(n), n // 2)
        # The pilot cannot resolve more than √N slices. T rises with H, so this errs low.
        pilot_slices = slices or min(slice_count, get_default_slice_count(len(self._pilot)))
        if pilot_slices not in self._effects:
            self._effects[pilot_slices] = self._estimate_effect(pilot_slices)
        effect = self._effects[pilot_slices]
        return effect, min(effect.max_slice_count or slice_count, n // 2)

    @limit_blas_threads()
    def _estimate_effect(self, slices: int) -> _Effect:
        estimate = self._estimator.estimate(slices)
        row_count, slice_count = estimate.weights.n, int(estimate.weights.count)
        noise = float(estimate.moments.sigma / estimate.overall) ** 2
        # The pilot's own null variance inflates the variance of its influence values.
        inflation = 2 * noise * estimate.null_variance * row_count
        # Classes and ties limit H in a larger sample too; a shortage of rows limits only the pilot.
        is_limited = self._pilot.predictors.is_categorical or slice_count < min(
            slices, row_count // 2
        )
        return _Effect(
            statistic=float(estimate.statistic),
            interval=compute_confidence_interval(estimate.statistic, estimate.stderr, 0.95),
            noise=noise,
            tau_squared=max(float(estimate.influence_variance - inflation), 0.0),
            skewness=float(estimate.skewness),
            slice_count=slice_count,
            max_slice_count=slice_count if is_limited else None,
        )


def _find_first_size(is_sufficient: Callable[[int], bool], test: PlannedTest) -> int | None:
    sizes = range(2 * (test.slices or _MIN_PLANNED_ROWS), MAX_PLANNED_ROWS)
    index = bisect_left(sizes, True, key=is_sufficient)
    return sizes[index] if index < len(sizes) else None


def _compute_paper_variance(effect: _Effect, n: int, slice_count: int) -> float:
    """Return the null variance of T that the paper's test assumes, for slices of equal size."""
    return 2 * effect.noise * slice_count / (n * (n - slice_count))


def _compute_power(
    effect: _Effect, statistic: float, n: int, slice_count: int, test: PlannedTest
) -> float:
    """Approximate T by a weighted sum of noncentral chi-squares, with mean `statistic`."""
    statistic = max(statistic, 0.0)
    paper_variance = _compute_paper_variance(effect, n, slice_count)
    null_variance = paper_variance * (slice_count - 1) / slice_count
    if not null_variance:
        return 0.0
    # The noncentral part has variance 4λT/n, and no eigenvalue λ exceeds σ/T₁. Without this bound,
    # sampling error in τ² would give power where T is 0.
    signal_variance = min(effect.tau_squared, 4 * effect.noise**0.5 * statistic) / n
    std = np.sqrt(null_variance + signal_variance)
    if test.is_normal:
        margin = statistic + special.ndtri(test.alpha) * paper_variance**0.5
        return float(special.ndtr(margin / std))
    null_skewness = effect.skewness * np.sqrt((effect.slice_count - 1) / (slice_count - 1))
    critical_value = stats.pearson3.isf(test.alpha, null_skewness, scale=null_variance**0.5)
    third_cumulant = null_skewness * null_variance**1.5
    if statistic:
        third_cumulant += 1.5 * signal_variance**2 / statistic  # 24λ²T/n²
    return float(stats.pearson3.sf(critical_value, third_cumulant / std**3, statistic, std))
