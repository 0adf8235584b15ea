"""One point of a power study: draw samples, and count the rejections of each test."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from tcore.core import Sample, compute_slices
from tcore.measures import Measure, PreparedSample
from tcore.models import Model
from tcore.resampling import check_resample_count
from tcore.studies._sampling import (
    MAX_ROWS,
    MIN_ROWS,
    ModelSampler,
    PilotSampler,
    apply_slices,
    check_measure_input,
    get_dropped_row_notes,
    has_independent_rows,
    sort_pilot,
)
from tcore.studies.power_formula import (
    MAX_PLANNED_ROWS,
    PlannedTest,
    PowerFormula,
    has_power_formula,
)
from tcore.studies.replication import (
    check_replication_count,
    compute_wilson_interval,
    run_replications,
)
from tcore.trace import TraceOptions, decide_by_moments
from tcore.utils import (
    FloatArray,
    InputError,
    IntArray,
    Seed,
    UndefinedError,
    Workers,
    check_integer,
    check_number,
    create_replication_rng,
    create_rng,
    draw_root_seed,
    run_checkpoint,
)

# With more rows than this in a subsample, the formula is accurate and much cheaper.
_MAX_BLENDED_ROWS = 1_000
# A batch costs about this many pair operations, counting each test's overhead as 10,000.
_BATCH_COST, _TEST_OVERHEAD = 1_500_000, 10_000
_MAX_BATCH_COUNT = 2_000


@dataclass(frozen=True)
class PowerExperiment:
    """The tests to run on each sample. A measure that is None is not simulated."""

    sampler: ModelSampler | PilotSampler
    measures: tuple[Measure | None, ...]
    alpha: float
    n_resamples: int

    def run_tests(self, rng: np.random.Generator) -> list[bool]:
        """Return whether each test rejects on one sample. An undefined test does not reject."""
        rejections = [False] * len(self.measures)
        if not any(self.measures):
            return rejections
        try:
            sample = self.sampler.draw_sample(rng)
            sample.validate()
        except UndefinedError:
            return rejections
        # All tests get one seed, so that none depends on which others are in the study.
        prepared, seed = PreparedSample(sample), draw_root_seed(rng)
        for index, measure in enumerate(self.measures):
            run_checkpoint()
            with suppress(UndefinedError):
                rejections[index] = measure is not None and self._decide(measure, prepared, seed)
        return rejections

    def validate(self) -> tuple[str, ...]:
        """Raise `InputError` if a measure cannot take these samples, and return notes on them."""
        measures = [measure for measure in self.measures if measure is not None]
        if not measures:
            return ()
        with suppress(UndefinedError):
            sample = self.sampler.draw_sample(create_rng(0))
            for measure in measures:
                check_measure_input(measure, sample)
            is_model = isinstance(self.sampler, ModelSampler)
            notes = get_dropped_row_notes(sample) if is_model else ()
            return notes + _describe_tests(sample, measures)
        return ()

    def _decide(self, measure: Measure, prepared: PreparedSample, seed: int) -> bool:
        if measure.has_moment_null:
            options = TraceOptions(**measure.options, rng=seed)
            decision = decide_by_moments(prepared.sample, options, self.alpha)
            if decision is not None:
                return decision
        return measure.evaluate(prepared, seed).is_significant(self.alpha, self.n_resamples)


@dataclass(frozen=True, eq=False)
class PowerPoint:
    """An experiment, and how to turn its rejection counts into power.

    `predictions` holds the formula's power, low and high, with a column for each test. The result
    is their average with the simulation's, which has weight `simulation_weights`.
    `pilot_fraction` is n/N for a pilot of N rows, and 0 for a model.
    """

    experiment: PowerExperiment
    measures: tuple[Measure, ...]
    predictions: FloatArray
    simulation_weights: FloatArray
    pilot_fraction: float = 0.0

    def estimate_power(self, counts: IntArray, reps: int) -> FloatArray:
        """Return the rows power, low and high, with a column for each test."""
        # An average over subsamples is a U-statistic, so by Hoeffding's bound its variance is at
        # most that of N/n independent trials.
        effective_count = 1 / (1 / reps + self.pilot_fraction)
        fractions = counts / reps
        simulated = np.array([fractions, *compute_wilson_interval(fractions, effective_count)])
        weights = self.simulation_weights
        return np.asarray(weights * simulated + (1 - weights) * self.predictions)


@dataclass(eq=False)
class PowerDesign:
    """What the points of a power study share. `settings` are n, slices and model parameters."""

    source: Model | Sample
    measures: tuple[Measure, ...]
    settings: Mapping[str, Any]
    alpha: float
    n_resamples: int | None
    rng: Seed
    _formulas: dict[int, PowerFormula] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.alpha = check_number("alpha", self.alpha, 0, 1, inclusive=False)
        self._resample_count = _choose_resample_count(self.n_resamples, self.alpha)

    def create_point(self, overrides: Mapping[str, Any]) -> PowerPoint:
        parameters = {**self.settings, **overrides}
        n, slices = parameters.pop("n"), parameters.pop("slices")
        measures = tuple(apply_slices(measure, slices, self.source) for measure in self.measures)
        if isinstance(self.source, Model):
            sampler = ModelSampler.create(self.source, n, parameters)
            experiment = PowerExperiment(sampler, measures, self.alpha, self._resample_count)
            count = len(measures)
            return PowerPoint(experiment, measures, np.zeros((3, count)), np.ones(count))
        if parameters:
            raise InputError(f"On data only n and slices can vary, not {next(iter(parameters))}.")
        n = len(self.source) if n is None else check_integer("n", n, 4, MAX_PLANNED_ROWS)
        return self._create_pilot_point(n, measures)

    def validate_points(self, points: Sequence[PowerPoint]) -> tuple[str, ...]:
        """Raise `InputError` if the study cannot run, and return its notes."""
        notes = [note for point in points for note in point.experiment.validate()]
        if isinstance(self.source, Sample):
            notes = [*self.source.notes, *notes, *self._describe_pilot(points)]
        return tuple(dict.fromkeys(notes))

    @property
    def max_subsample_rows(self) -> int:
        """Larger subsamples of a pilot overlap so much that they only repeat the pilot's result."""
        return min(len(self._pilot) // 2, MAX_ROWS)

    def get_formula(self, index: int) -> PowerFormula | None:
        """Return the formula for test `index` on the pilot, if there is one."""
        measure = self.measures[index]
        if isinstance(self.source, Model) or not (measure.has_moment_null and self._has_formula):
            return None
        if index not in self._formulas:
            kernel, standardize = measure.options["kernel"], measure.options["standardize"]
            self._formulas[index] = PowerFormula(self.source, kernel, standardize, self.rng)
        return self._formulas[index]

    def plan_test(self, measure: Measure) -> PlannedTest:
        options = measure.options
        return PlannedTest(options["slices"], self.alpha, options["method"] == "normal")

    @cached_property
    def _has_formula(self) -> bool:
        return has_power_formula(self._pilot)

    @cached_property
    def _pilot(self) -> Sample:
        assert isinstance(self.source, Sample)
        return sort_pilot(self.source)

    def _describe_pilot(self, points: Sequence[PowerPoint]) -> Iterator[str]:
        weights = np.concatenate([point.simulation_weights for point in points])
        is_missing = np.concatenate([np.isnan(point.predictions[0]) for point in points])
        limit = (
            f"from {MIN_ROWS} rows to half of the pilot ({self.max_subsample_rows:,}), and only "
            "trace correlation has a formula, for independent rows"
        )
        if is_missing.all():
            raise InputError(f"n is out of range for this pilot: subsamples take {limit}.")
        if weights.any():
            yield f"Simulated on subsamples of the pilot's {len(self._pilot):,} rows."
        if ((weights < 1) & ~is_missing).any():
            yield "Where n is too large to subsample, trace correlation's power is from a formula."
        if is_missing.any():
            yield f"Some powers are missing: subsamples take {limit}."

    def _create_pilot_point(self, n: int, measures: tuple[Measure, ...]) -> PowerPoint:
        predictions, weights = np.full((3, len(measures)), np.nan), np.zeros(len(measures))
        can_subsample = MIN_ROWS <= n <= self.max_subsample_rows
        for index, measure in enumerate(measures):
            if formula := self.get_formula(index):
                predictions[:, index] = formula.predict_power(n, self.plan_test(measure))
                # The formula takes over during one doubling of n, so that the curve has no jump.
                max_rows = min(self.max_subsample_rows, _MAX_BLENDED_ROWS)
                weights[index] = can_subsample * np.clip(np.log2(max_rows / n), 0, 1)
            elif can_subsample:
                predictions[:, index], weights[index] = 0, 1
        simulated = tuple(m if w else None for m, w in zip(measures, weights, strict=True))
        sampler = PilotSampler(self._pilot, n)
        experiment = PowerExperiment(sampler, simulated, self.alpha, self._resample_count)
        return PowerPoint(experiment, measures, predictions, weights, n / len(self._pilot))


def _choose_resample_count(n_resamples: int | None, alpha: float) -> int:
    """By default, allow 10 exceedances: more permutations than that add almost no power."""
    min_count = int(np.ceil(1 / alpha - 1 - 1e-9))
    if n_resamples is None:
        n_resamples = max(min(max(round(10 / alpha) - 1, 199), 999), min_count)
    if (count := check_resample_count(n_resamples)) < min_count:
        raise InputError(
            f"n_resamples={count} is too small for alpha={alpha:g}: the minimum p-value is "
            f"1 / (n_resamples + 1). Use n_resamples >= {min_count}."
        )
    return count


def count_rejections(
    experiments: Sequence[PowerExperiment], reps: int, rng: Seed, workers: Workers
) -> Generator[tuple[int, IntArray]]:
    """Yield the replications so far, and the rejections of each experiment's tests in them.

    A replication has the same seed in every experiment, which keeps curves smooth.
    """
    reps = check_replication_count(reps)
    cost = sum(
        sum(map(bool, each.measures)) * (each.sampler.n**2 + _TEST_OVERHEAD) for each in experiments
    )
    batch_size = max(_BATCH_COST // max(cost, 1), reps // _MAX_BATCH_COUNT, 1)
    steps = run_replications(
        partial(_run_experiments, experiments),
        reps,
        rng=rng,
        workers=workers,
        max_batch_size=batch_size,
        first_batch_size=1,
    )

    def accumulate_counts() -> Generator[tuple[int, IntArray]]:
        counts = np.zeros((len(experiments), len(experiments[0].measures)), np.int64)
        with closing(steps):
            for step in steps:
                counts = counts + step.result
                yield step.done, counts

    return accumulate_counts()


def _run_experiments(
    experiments: Sequence[PowerExperiment], root_seed: int, indices: range
) -> IntArray:
    rejections = [
        [each.run_tests(create_replication_rng(root_seed, index)) for each in experiments]
        for index in indices
    ]
    return np.asarray(np.sum(rejections, axis=0))


def _describe_tests(sample: Sample, measures: Sequence[Measure]) -> tuple[str, ...]:
    notes: tuple[str, ...] = ()
    if not has_independent_rows(sample):
        structure = "groups" if sample.time is None else "time"
        notes += (f"Each test is given the sample's {structure}.",)
    sliced = next((measure for measure in measures if "slices" in measure.option_names), None)
    if sliced and sample.predictors.is_scalar:
        notes += compute_slices(sample.predictors, sliced.options["slices"]).notes
    return notes
