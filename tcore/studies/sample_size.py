"""The sample size at which a test reaches a given power."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from math import ceil, floor, sqrt
from typing import NamedTuple

from scipy.special import ndtri

from tcore.core import BaseResult, Sample
from tcore.measures import MeasureLike
from tcore.studies._power_experiment import PowerDesign, count_rejections
from tcore.studies._sampling import MAX_ROWS, MIN_ROWS, Source, configure_measure, resolve_source
from tcore.studies.power_formula import MAX_PLANNED_ROWS
from tcore.studies.replication import check_replication_count
from tcore.utils import (
    DataLike,
    InputError,
    Seed,
    Workers,
    check_integer,
    check_number,
    draw_root_seed,
    get_final_result,
    track_progress,
)

# Bisection stops when its two ends differ by this ratio, which is about one point of power.
_RESOLUTION = 1.025
# A candidate n is decided early when its power is this many standard errors from the target.
_DECISIVE_Z = 3.3
_MIN_DECISIVE_REPS = 7
_MAX_STARTING_DOUBLINGS = 8


class PowerEstimate(NamedTuple):
    """The power at one sample size, with its 95% interval."""

    n: int
    power: float
    low: float
    high: float
    reps: int


@dataclass(frozen=True)
class SampleSizeResult(BaseResult):
    """The result of `find_sample_size`.

    Attributes
    ----------
    n : int or None
        The number of rows. It is None if the power is not reached, and `notes` say why.
    low, high : int or None
        A 95% interval for n, from Monte Carlo error and from the size of a pilot. `high` is None
        if there is no upper bound.
    power : float
        The estimated power at n, or at the largest sample size tried.
    target_power, alpha : float
        The requested power and level.
    measure : str
        The measure's name.
    reps : int
        The replications behind `power`; 0 if it comes from the formula.
    notes : tuple of str
    is_final : bool
        False while `sample_size_batches` is searching; `n` is then the current candidate.
    estimates : tuple of PowerEstimate
        The power at each sample size tried.
    """

    n: int | None
    low: int | None
    high: int | None
    power: float
    target_power: float
    alpha: float
    measure: str
    reps: int
    notes: tuple[str, ...] = ()
    is_final: bool = field(default=True, repr=False)
    estimates: tuple[PowerEstimate, ...] = field(default=(), repr=False)

    def describe_interval(self) -> str:
        """Return the interval for n in words."""
        if self.low is None:
            return "none"
        return f"{self.low:,} or more" if self.high is None else f"{self.low:,} to {self.high:,}"

    def summarize(self) -> dict[str, str]:
        """Return the labelled values that a notebook shows."""
        return {
            "Measure": self.measure,
            f"n for {self.target_power:.0%} power": "unknown" if self.n is None else f"{self.n:,}",
            "95% interval": self.describe_interval(),
            "Level": f"{self.alpha:g}",
        }


def find_sample_size(
    source: Source,
    measure: MeasureLike = "tc",
    power: float = 0.8,
    alpha: float = 0.05,
    *,
    max_n: int | None = None,
    reps: int = 1_000,
    slices: int | None = None,
    kernel: str = "linear",
    method: str = "auto",
    kappa: float | None = 0.1,
    n_resamples: int | None = None,
    standardize: bool = False,
    groups: DataLike = None,
    time: DataLike = None,
    rng: Seed = 0,
    workers: Workers = -1,
    progress: bool = False,
    **parameters: object,
) -> SampleSizeResult:
    """Find the number of rows at which a measure's test reaches `power`, by simulation.

    The search doubles n and then bisects, on the power that `power_curve` gives. Power can dip
    where round(√n) slices cut across a pattern, so n is a size that reaches `power`, and a
    slightly smaller one that was tried does not.

    Parameters
    ----------
    source : str, Model, callable or tuple
        A model, or pilot data as ``(target, predictors)``.
    measure : str, Measure or callable
    power : float
        The required power, above `alpha` and below 1.
    alpha : float
        The level of the test.
    max_n : int, optional
        The largest sample to simulate; by default 20,000, or the measure's limit.
    reps : int
        The replications at each n that is close to the answer. Others stop early.
    slices, kernel, method, kappa, n_resamples, standardize, groups, time
        As for `power_curve`.
    rng, workers, progress, **parameters
        As for `power_curve`.

    Returns
    -------
    SampleSizeResult

    Examples
    --------
    Fisher's z gives n = 29 for a correlation of 0.5.

    >>> result = find_sample_size("normal", "pearson", rho=0.5, reps=300)
    >>> result.low <= 29 <= result.high
    True
    """
    results = sample_size_batches(
        source,
        measure,
        power,
        alpha,
        max_n=max_n,
        reps=reps,
        slices=slices,
        kernel=kernel,
        method=method,
        kappa=kappa,
        n_resamples=n_resamples,
        standardize=standardize,
        groups=groups,
        time=time,
        rng=rng,
        workers=workers,
        **parameters,
    )
    return get_final_result(
        track_progress(
            results, lambda result: (result.reps, reps), description="Sample size", enabled=progress
        )
    )


def sample_size_batches(
    source: Source,
    measure: MeasureLike = "tc",
    power: float = 0.8,
    alpha: float = 0.05,
    *,
    max_n: int | None = None,
    reps: int = 1_000,
    slices: int | None = None,
    kernel: str = "linear",
    method: str = "auto",
    kappa: float | None = 0.1,
    n_resamples: int | None = None,
    standardize: bool = False,
    groups: DataLike = None,
    time: DataLike = None,
    rng: Seed = 0,
    workers: Workers = -1,
    **parameters: object,
) -> Generator[SampleSizeResult]:
    """Yield the state of `find_sample_size` after each batch of replications.

    Parameters
    ----------
    source, measure, power, alpha, max_n, reps, slices, kernel, method, kappa, n_resamples
        As for `find_sample_size`.
    standardize, groups, time, rng, workers, **parameters
        As for `find_sample_size`.

    Returns
    -------
    generator of SampleSizeResult
        Only the last has `is_final` set. Closing the generator stops the work.

    Examples
    --------
    >>> first, *_, last = sample_size_batches("line", "pearson", reps=20)
    >>> first.is_final, last.is_final
    (False, True)
    """
    if "n" in parameters:
        raise InputError("n is the result of find_sample_size: limit the search with max_n.")
    test = configure_measure(measure, kernel, kappa, standardize, method)
    resolved = resolve_source(source, parameters, groups, time)
    # Every candidate n must reuse one stream, which a Generator passed on as it is would not.
    seed = rng if isinstance(rng, int) else draw_root_seed(rng)
    settings = {**parameters, "n": None, "slices": slices}
    design = PowerDesign(resolved, (test,), settings, alpha, n_resamples, seed)
    power = check_number("power", power, design.alpha, 1, inclusive=False)
    max_n = MAX_ROWS if max_n is None else check_integer("max_n", max_n, MIN_ROWS, MAX_ROWS)
    return _SampleSizeSearch(design, power, max_n, check_replication_count(reps), workers).run()


class _SampleSizeSearch:
    def __init__(
        self, design: PowerDesign, power: float, max_n: int, reps: int, workers: Workers
    ) -> None:
        self._design, self._power, self._reps, self._workers = design, power, reps, workers
        (self._measure,) = design.measures
        self._formula = design.get_formula(0)
        self._max_n = min(max_n, self._measure.max_rows or max_n)
        if self._formula:
            self._max_n = MAX_PLANNED_ROWS
        elif isinstance(design.source, Sample):
            self._max_n = min(self._max_n, design.max_subsample_rows)
        self._min_n = self._find_min_rows()
        self._estimates: dict[int, PowerEstimate] = {}

    def run(self) -> Generator[SampleSizeResult]:
        lower_n, upper_n = self._min_n - 1, self._min_n
        while not (yield from self._is_power_reached(upper_n)):
            if upper_n == self._max_n:
                yield self._build_failure(upper_n)
                return
            lower_n, upper_n = upper_n, min(2 * upper_n, self._max_n)
        while upper_n > max(lower_n + 1, lower_n * _RESOLUTION):
            middle = (lower_n + upper_n) // 2
            if (yield from self._is_power_reached(middle)):
                upper_n = middle
            else:
                lower_n = middle
        if 0 < self._estimates[upper_n].reps < self._reps:
            yield from self._is_power_reached(upper_n, stop_early=False)
        yield self._build_success(upper_n)

    def _find_min_rows(self) -> int:
        """Return the first of 8, 16, 32, … rows that the measure accepts."""
        errors = []
        for n in (MIN_ROWS << exponent for exponent in range(_MAX_STARTING_DOUBLINGS)):
            if n > max(self._max_n, MIN_ROWS):
                break
            try:
                self._design.validate_points([self._design.create_point({"n": n})])
            except InputError as error:
                errors.append(error)
            else:
                return n
        raise errors[0]

    def _is_power_reached(
        self, n: int, *, stop_early: bool = True
    ) -> Generator[SampleSizeResult, None, bool]:
        point = self._design.create_point({"n": n})
        (weight,) = point.simulation_weights
        reps = self._reps if weight else 1
        steps = count_rejections([point.experiment], reps, self._design.rng, self._workers)
        with closing(steps):
            for done, (counts,) in steps:
                power, low, high = point.estimate_power(counts, done)[:, 0].tolist()
                self._estimates[n] = PowerEstimate(n, power, low, high, done if weight else 0)
                yield replace(self._create_result(n), is_final=False)
                stderr = weight * sqrt(self._power * (1 - self._power) / done)
                is_decided = abs(power - self._power) > _DECISIVE_Z * stderr
                if stop_early and is_decided and done >= _MIN_DECISIVE_REPS:
                    break
        return self._estimates[n].power >= self._power

    def _create_result(self, n: int, *notes: str) -> SampleSizeResult:
        estimate = self._estimates[n]
        return SampleSizeResult(
            n=n,
            low=None,
            high=None,
            power=estimate.power,
            target_power=self._power,
            alpha=self._design.alpha,
            measure=self._measure.name,
            reps=estimate.reps,
            notes=notes,
            estimates=tuple(sorted(self._estimates.values())),
        )

    def _build_failure(self, n: int) -> SampleSizeResult:
        if self._formula:
            note = "The pilot shows no clear dependence: T's 95% interval includes 0."
        else:
            note = f"Power is below {self._power:.0%} at {n:,} rows, the largest sample simulated."
            if isinstance(self._design.source, Sample) and n == self._design.max_subsample_rows:
                note += " Subsamples take at most half of the pilot."
        return replace(self._create_result(n, note), n=None, low=None if self._formula else n + 1)

    def _build_success(self, n: int) -> SampleSizeResult:
        point = self._design.create_point({"n": n})
        test = self._design.plan_test(point.measures[0]) if self._formula else None
        if self._formula and test and not self._estimates[n].reps:
            if not self._formula.has_signal(n, test):
                return self._build_failure(n)
            low, high = self._formula.find_row_bounds(self._power, test)
        else:
            low, high = self._extrapolate_interval(self._estimates[n])
        notes = self._design.validate_points([point])
        if n == self._min_n:
            notes += (f"{n} rows is the smallest sample tried.",)
        result = self._create_result(n, *notes)
        return replace(result, low=min(low or n, n), high=high and max(high, n))

    def _extrapolate_interval(self, estimate: PowerEstimate) -> tuple[int, int | None]:
        """Convert the interval for the power at n into one for the required n.

        Φ⁻¹(power) − Φ⁻¹(alpha) grows as √n for a z-test. It grows faster for the tests that are
        quadratic in the data, so for those the interval is conservative.
        """
        powers = [self._power, estimate.low, estimate.high]
        target_z, low_z, high_z = ndtri(powers) - ndtri(self._design.alpha)
        low = max(floor(estimate.n * (target_z / high_z) ** 2), self._min_n)
        return low, ceil(estimate.n * (target_z / low_z) ** 2) if low_z > 0 else None
