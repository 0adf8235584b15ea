"""Power studies: how often each test rejects when there is a dependence."""

from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from tcore.core import Sample
from tcore.measures import Measure, MeasureLike
from tcore.models import Model, ModelLike, resolve_model
from tcore.studies._power_experiment import (
    PowerDesign,
    PowerPoint,
    count_rejections,
)
from tcore.studies._sampling import ModelSampler, Source, configure_measure, resolve_source
from tcore.studies.power_formula import PlannedTest, PowerFormula, has_power_formula
from tcore.studies.replication import check_replication_count
from tcore.trace import METHODS
from tcore.utils import (
    DataLike,
    InputError,
    Seed,
    Workers,
    check_choice,
    check_integer,
    check_number,
    create_replication_rng,
    draw_root_seed,
    get_final_result,
    track_progress,
)

MAX_POINTS = 200
_DEFAULT_REPS = 1_000
_PILOT_TEST_BUDGET, _MIN_PILOT_REPS = 10_000, 100
# A scalar target under the linear kernel needs only a sort; any other visits every pair.
_SORTED_PILOT_ROWS = 40_000
_PAIRWISE_PILOT_ROWS = 4_000

type Vary = Mapping[str, Iterable[Any]]


def power_curve(
    source: Source,
    vary: Vary,
    *,
    n: int | None = None,
    slices: int | None = None,
    reps: int | None = None,
    measures: Sequence[MeasureLike] = ("tc",),
    kernel: str = "linear",
    kernels: Sequence[str] | None = None,
    method: str = "auto",
    kappa: float | None = 0.1,
    alpha: float = 0.05,
    n_resamples: int | None = None,
    standardize: bool = False,
    groups: DataLike = None,
    time: DataLike = None,
    rng: Seed = 0,
    workers: Workers = -1,
    progress: bool = False,
    **parameters: object,
) -> pd.DataFrame:
    """Estimate the power of each measure's test over the values of one or two settings.

    Parameters
    ----------
    source : str, Model, callable or tuple
        A model, or pilot data as ``(target, predictors)``. Up to half of a pilot's rows, power is
        simulated on subsamples. Beyond that, trace correlation has a formula and other measures
        have NaN.
    vary : dict
        One or two of "n", "slices" and the model's parameters, each with its values.
    n : int, optional
        The rows in each sample: by default 256, or as many as the pilot has.
    slices : int, optional
        H; by default the model's own, or else round(√n) at each n.
    reps : int, optional
        The samples drawn at each point; by default 1,000. A pilot with more than 10 points and
        tests to simulate shares 10,000 samples between them, with at least 100 each.
    measures : list of str, Measure or callable
        Each asks how well the predictors explain the target.
    kernel, method : str
        As for `trace_correlation`.
    kernels : list of str, optional
        Replaces `kernel` with several, each in its own row.
    kappa : float or None
        As for `maximal_correlation`.
    alpha : float
        The level of every test.
    n_resamples : int, optional
        The maximum number of permutations per test; by default 199 at level 0.05, and more at
        lower levels. A test stops once it can no longer reject.
    standardize : bool
        Scale each sample robustly first.
    groups, time : array-like, optional
        The subject or the time of each row of pilot data. A model returns its own.
    rng : int or Generator
        The seed. It fixes the result whatever the `workers`.
    workers : int or callable
        A number of threads (-1 for every core), or a callable like `map`.
    progress : bool
        Show a progress bar.
    **parameters
        The model's parameters.

    Returns
    -------
    DataFrame
        A row for each point and test: the varied settings, `measure`, `kernel`, `power`, its 95%
        interval from `low` to `high`, and `reps` (0 where nothing was simulated).
        ``attrs["notes"]`` holds the notes.

    Examples
    --------
    >>> curve = power_curve("line", {"noise": [0.1, 0.2]}, n=40, reps=20, measures=["tc", "xi"])
    >>> curve[["noise", "measure", "power"]]
       noise measure  power
    0    0.1      tc    1.0
    1    0.1      xi    1.0
    2    0.2      tc    1.0
    3    0.2      xi    1.0
    """
    frames = power_batches(
        source,
        vary,
        n=n,
        slices=slices,
        reps=reps,
        measures=measures,
        kernel=kernel,
        kernels=kernels,
        method=method,
        kappa=kappa,
        alpha=alpha,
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
            frames,
            lambda frame: (frame["reps"].max(), frame.attrs["total_reps"]),
            description="Power",
            enabled=progress,
        )
    )


def power_batches(
    source: Source,
    vary: Vary,
    *,
    n: int | None = None,
    slices: int | None = None,
    reps: int | None = None,
    measures: Sequence[MeasureLike] = ("tc",),
    kernel: str = "linear",
    kernels: Sequence[str] | None = None,
    method: str = "auto",
    kappa: float | None = 0.1,
    alpha: float = 0.05,
    n_resamples: int | None = None,
    standardize: bool = False,
    groups: DataLike = None,
    time: DataLike = None,
    rng: Seed = 0,
    workers: Workers = -1,
    **parameters: object,
) -> Generator[pd.DataFrame]:
    """Yield the result of `power_curve` after each batch of replications.

    Parameters
    ----------
    source, vary, n, slices, reps, measures, kernel, kernels, method, kappa, alpha, n_resamples
        As for `power_curve`.
    standardize, groups, time, rng, workers, **parameters
        As for `power_curve`.

    Returns
    -------
    generator of DataFrame
        Closing it stops the work. The frame after k replications equals that of ``reps=k``.

    Examples
    --------
    >>> [int(frame["reps"][0]) for frame in power_batches("line", {"n": [20]}, reps=7)]
    [1, 3, 7]
    """
    grid = _expand_grid(vary)
    kernels = [kernel] if kernels is None else kernels
    tests = _configure_tests(measures, kernels, kappa, standardize, method)
    resolved = resolve_source(source, parameters, groups, time)
    settings = {**parameters, "n": n, "slices": slices}
    design = PowerDesign(resolved, tests, settings, alpha, n_resamples, rng)
    points = [design.create_point(overrides) for overrides in grid]
    return _generate_frames(design, grid, points, reps, workers)


def power_batches_by_model(
    models: Sequence[ModelLike],
    *,
    measures: Sequence[MeasureLike],
    n: int | None = None,
    slices: int | None = None,
    reps: int = 1_000,
    kernel: str = "linear",
    method: str = "auto",
    kappa: float | None = 0.1,
    alpha: float = 0.05,
    n_resamples: int | None = None,
    rng: Seed = 0,
    workers: Workers = -1,
    **parameters: object,
) -> Generator[pd.DataFrame]:
    """Yield the frames of `power_batches`, with one point for each model.

    Parameters
    ----------
    models : list of str, Model or callable
        Each must take all of `parameters`.
    measures, n, slices, reps, kernel, method, kappa, alpha, n_resamples, rng, workers, **parameters
        As for `power_curve`.

    Returns
    -------
    generator of DataFrame
        The first column is `model`, the model's name.

    Examples
    --------
    >>> *_, frame = power_batches_by_model(["line", "ring"], measures=["xi"], n=30, reps=5)
    >>> frame["model"].tolist()
    ['line', 'ring']
    """
    check_integer("The number of models", len(models), 1, MAX_POINTS)
    resolved = [resolve_model(model) for model in models]
    tests = _configure_tests(measures, [kernel], kappa, False, method)
    settings = {**parameters, "n": n, "slices": slices}
    design = PowerDesign(resolved[0], tests, settings, alpha, n_resamples, rng)
    points = [replace(design, source=model).create_point({}) for model in resolved]
    grid = [{"model": model.name} for model in resolved]
    return _generate_frames(design, grid, points, reps, workers)


def analytic_power(
    source: Source,
    vary: Vary,
    *,
    n: int | None = None,
    slices: int | None = None,
    kernel: str = "linear",
    method: str = "auto",
    alpha: float = 0.05,
    standardize: bool = False,
    rng: Seed = 0,
    **parameters: object,
) -> pd.DataFrame:
    """Predict the power of the trace correlation test from a formula, without simulating it.

    Parameters
    ----------
    source : str, Model, callable or tuple
        A model, from which one large pilot is drawn, or pilot data as ``(target, predictors)``.
        Rows must be independent.
    vary, n, slices, kernel, method, alpha, standardize, rng, **parameters
        As for `power_curve`.

    Returns
    -------
    DataFrame
        The varied settings, `corrected` (the power), `paper` (the formula as printed), `low` and
        `high` (the power at the ends of T's 95% interval), and `n_for_80`, which is missing if
        that interval includes 0. `find_sample_size` is more accurate for small n.

    Examples
    --------
    >>> frame = analytic_power("faint_trend", {"n": [50, 200]}, slices=4)
    >>> bool(frame["corrected"][0] < 0.5 < 0.8 < frame["corrected"][1])
    True
    """
    grid = _expand_grid(vary)
    check_choice("method", method, METHODS)
    alpha = check_number("alpha", alpha, 0, 1, inclusive=False)
    resolved, root_seed = resolve_source(source, parameters, None, None), draw_root_seed(rng)
    formula, pilot_parameters, rows = None, None, []
    for overrides in grid:
        settings: dict[str, Any] = {**parameters, "n": n, "slices": slices, **overrides}
        row_count, slice_count = settings.pop("n"), settings.pop("slices")
        if slice_count is not None:
            slice_count = check_integer("slices", slice_count, 2)
        if isinstance(resolved, Model):
            sampler = ModelSampler.create(resolved, row_count, settings)
            row_count, slice_count = sampler.n, slice_count or resolved.default_slices
        elif settings:
            raise InputError(f"On data only n and slices can vary, not {next(iter(settings))}.")
        if formula is None or settings != pilot_parameters:
            pilot = (
                _draw_pilot(sampler, kernel, root_seed) if isinstance(resolved, Model) else resolved
            )
            if not has_power_formula(pilot):
                raise InputError("The formula needs independent rows: use power_curve instead.")
            formula, pilot_parameters = PowerFormula(pilot, kernel, standardize, rng), settings
        test = PlannedTest(slice_count, alpha, method == "normal")
        row_count = len(pilot) if row_count is None else row_count
        power, low, high = formula.predict_power(row_count, test)
        rows.append(
            overrides
            | {"corrected": power, "paper": formula.predict_printed_power(row_count, test)}
            | {"low": low, "high": high, "n_for_80": formula.find_required_rows(0.8, test)}
        )
    frame = pd.DataFrame(rows).astype({"n_for_80": "Int64"})
    frame.attrs = {
        "result_type": "analytic_power",
        "notes": resolved.notes if isinstance(resolved, Sample) else (),
        "varied": tuple(vary),
        "alpha": alpha,
    }
    return frame


def _configure_tests(
    measures: Sequence[MeasureLike],
    kernels: Sequence[str],
    kappa: float | None,
    standardize: bool,
    method: str,
) -> tuple[Measure, ...]:
    """Return one test per measure, or per kernel for a measure that has that option."""
    for name, values in (("measures", measures), ("kernels", kernels)):
        if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
            raise InputError(f"{name} must be a list with at least one entry, not {values!r}.")
    tests = (
        configure_measure(measure, kernel, kappa, standardize, method)
        for measure, kernel in product(measures, kernels)
    )
    return tuple(dict.fromkeys(tests))


def _label_tests(measures: Sequence[Measure]) -> Iterator[tuple[str, str | None, str]]:
    """Yield each test's name, kernel and title. Tests that would look alike are numbered."""
    counts: Counter[tuple[str, str | None]] = Counter()
    for measure in measures:
        kernel = measure.options.get("kernel")
        counts[measure.name, kernel] += 1
        suffix = f" ({count})" if (count := counts[measure.name, kernel]) > 1 else ""
        yield measure.name + suffix, kernel, measure.title + suffix


def _expand_grid(vary: Vary) -> list[dict[str, Any]]:
    """Return every combination of the varied settings. The last setting changes fastest."""
    if not (
        isinstance(vary, Mapping)
        and 1 <= len(vary) <= 2
        and all(np.iterable(values) and not isinstance(values, str) for values in vary.values())
    ):
        raise InputError(
            f"vary must map one or two settings to their values, as in {{'n': [50, 100]}}, "
            f"not {vary!r}."
        )
    axes = [list(islice(values, MAX_POINTS + 1)) for values in vary.values()]
    if not 1 <= prod(map(len, axes)) <= MAX_POINTS:
        raise InputError(f"vary must give from 1 to {MAX_POINTS} points for {' and '.join(vary)}.")
    return [dict(zip(vary, values, strict=True)) for values in product(*axes)]


def _draw_pilot(sampler: ModelSampler, kernel: str, root_seed: int) -> Sample:
    def draw_rows(row_count: int) -> Sample:
        return replace(sampler, n=row_count).draw_sample(create_replication_rng(root_seed, 0))

    pilot = draw_rows(_PAIRWISE_PILOT_ROWS)
    is_sortable = (
        kernel == "linear" and pilot.target.column_count == pilot.predictors.column_count == 1
    )
    return draw_rows(_SORTED_PILOT_ROWS) if is_sortable else pilot


def _generate_frames(
    design: PowerDesign,
    grid: list[dict[str, Any]],
    points: list[PowerPoint],
    reps: int | None,
    workers: Workers,
) -> Generator[pd.DataFrame]:
    """Validate the study at once, and return the generator that runs it."""
    tests = list(_label_tests(design.measures))
    labels = pd.DataFrame(
        overrides | {"measure": name, "kernel": kernel}
        for overrides, (name, kernel, _) in product(grid, tests)
    )
    attrs = {
        "result_type": "power_curve",
        "notes": design.validate_points(points),
        "varied": tuple(grid[0]),
        "alpha": design.alpha,
        "titles": {name: title for name, _, title in tests},
        "is_pilot": isinstance(design.source, Sample),
    }
    is_simulated = np.concatenate([point.simulation_weights for point in points]) > 0
    experiments = [point.experiment for point in points]
    if reps is None:
        test_count = int(is_simulated.sum()) if attrs["is_pilot"] else 0
        reps = min(max(_PILOT_TEST_BUDGET // max(test_count, 1), _MIN_PILOT_REPS), _DEFAULT_REPS)
    reps = attrs["total_reps"] = check_replication_count(reps)
    steps = count_rejections(experiments, reps if is_simulated.any() else 1, design.rng, workers)

    def build_frames() -> Generator[pd.DataFrame]:
        with closing(steps):
            for done, counts in steps:
                power, low, high = np.hstack(
                    [p.estimate_power(row, done) for p, row in zip(points, counts, strict=True)]
                )
                columns = {"power": power, "low": low, "high": high, "reps": done * is_simulated}
                frame = pd.concat([labels, pd.DataFrame(columns)], axis=1)
                frame.attrs = attrs
                yield frame

    return build_frames()
