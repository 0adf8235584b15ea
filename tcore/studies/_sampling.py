"""The inputs of a study: its measures, and samples from a model or from pilot data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from tcore.core import Sample, Variable, as_variable, validate_sample
from tcore.measures import Measure, MeasureLike, resolve_measure, select_changed_options
from tcore.models import CLASS_LABELS, Columns, Model, ModelLike, resolve_model
from tcore.trace import KERNELS, METHODS
from tcore.utils import DataLike, InputError, IntArray, check_choice, check_integer

# A model, or data as (target, predictors).
type Source = ModelLike | tuple[DataLike, DataLike]

DEFAULT_ROWS = 256
MIN_ROWS = 8
MAX_ROWS = 20_000


def resolve_source(
    source: Source, parameters: Mapping[str, object], groups: DataLike, time: DataLike
) -> Model | Sample:
    """Return the model, or the validated data, that a study's first argument stands for."""
    if isinstance(source, str | Model) or callable(source):
        if groups is not None or time is not None:
            raise InputError("groups and time apply to data only: a model returns its own.")
        return resolve_model(source)
    if not isinstance(source, tuple | list) or len(source) != 2:
        raise InputError(
            "source must be a model's name, a function, or data as a pair (target, predictors), "
            f"not {type(source).__name__}."
        )
    if parameters:
        raise InputError(f"Data take no model parameter, such as {next(iter(parameters))}.")
    return validate_sample(*source, groups=groups, time=time)


def configure_measure(
    measure: MeasureLike, kernel: str, kappa: float | None, standardize: bool, method: str = "auto"
) -> Measure:
    """Return `measure` with the study's options. An instance keeps those left at their defaults."""
    check_choice("kernel", kernel, KERNELS)
    check_choice("method", method, METHODS)
    options = select_changed_options(None, kernel, kappa, standardize)
    if method != "auto":
        options["method"] = method
    return resolve_measure(measure).with_options(**options)


def apply_slices(measure: Measure, slices: object, source: Model | Sample) -> Measure:
    """Set the measure's H to `slices`, or else to its own, or else to the model's default."""
    if slices is not None:
        return measure.with_options(slices=check_integer("slices", slices, 2))
    if isinstance(source, Model) and measure.options.get("slices") is None:
        return measure.with_options(slices=source.default_slices)
    return measure


def check_measure_input(measure: Measure, sample: Sample) -> None:
    """Raise `InputError` if `measure` cannot take all rows of `sample`."""
    if message := measure.check_input(sample):
        raise InputError(message)
    if measure.max_rows is not None and len(sample) > measure.max_rows:
        raise InputError(
            f"{measure.title} takes at most {measure.max_rows:,} rows, not n={len(sample):,}."
        )


def get_dropped_row_notes(sample: Sample) -> tuple[str, ...]:
    """Return the notes of a model's sample if it lost rows, as its other samples will too."""
    is_complete = len(sample) == sample.input_row_count
    return () if is_complete else tuple(f"In one sample: {note}" for note in sample.notes)


def has_independent_rows(sample: Sample) -> bool:
    return sample.groups is None and sample.time is None


@dataclass(frozen=True)
class ModelSampler:
    """Draws samples of `n` rows from a model with validated parameters."""

    model: Model
    n: int
    parameters: dict[str, Any]

    @classmethod
    def create(cls, model: Model, n: object, parameters: Mapping[str, object]) -> Self:
        row_count = DEFAULT_ROWS if n is None else check_integer("n", n, MIN_ROWS, MAX_ROWS)
        return cls(model, row_count, model.validate_parameters(parameters))

    def draw_sample(self, rng: np.random.Generator, *, allow_float32: bool = False) -> Sample:
        return self._build_sample(self._draw_columns(rng), allow_float32)

    def draw_null_sample(self, rng: np.random.Generator) -> Sample:
        """Take x and y from separate draws, which keeps any serial or within-group correlation."""
        columns = self._draw_columns(rng)
        return self._build_sample(columns | {"y": self._draw_columns(rng)["y"]}, False)

    def _draw_columns(self, rng: np.random.Generator) -> Columns:
        return self.model.draw_columns(self.n, rng, self.parameters)

    def _build_sample(self, columns: Columns, allow_float32: bool) -> Sample:
        model = self.model
        names = ("x", "y") if model.target == "x" else ("y", "x")
        if model.requires_validation or model.extra_columns:
            target, predictors = (columns[name] for name in names)
            groups, time = columns.get("groups"), columns.get("time")
            return validate_sample(target, predictors, groups=groups, time=time, names=names)
        x = columns["x"] if allow_float32 else columns["x"].astype(np.float64, copy=False)
        y = columns["y"].astype(np.float64, copy=False)
        variables = {"x": _wrap_array(x, "x", False), "y": _wrap_array(y, "y", model.categorical)}
        return Sample.from_variables(variables[names[0]], variables[names[1]])


@dataclass(frozen=True, eq=False)
class PilotSampler:
    """Draws `n` rows of a pilot without replacement, since duplicates would look like dependence.

    Groups are drawn whole, and a time series as one window. `pilot` comes from `sort_pilot`.
    """

    pilot: Sample
    n: int

    def draw_sample(self, rng: np.random.Generator) -> Sample:
        return self.pilot.take(self._draw_indices(rng))

    @cached_property
    def _group_indices(self) -> list[IntArray]:
        assert self.pilot.groups is not None
        labels = self.pilot.groups.values[:, 0]
        order = np.argsort(labels, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)

    def _draw_indices(self, rng: np.random.Generator) -> IntArray:
        pilot = self.pilot
        if pilot.groups is not None:
            # No more than n groups are needed, since each has at least one row.
            groups = self._group_indices
            drawn = rng.choice(len(groups), min(self.n, len(groups)), replace=False)
            return np.concatenate([groups[index] for index in drawn])[: self.n]
        if pilot.time is not None:
            return rng.integers(len(pilot) - self.n + 1) + np.arange(self.n)
        return rng.choice(len(pilot), self.n, replace=False)


def sort_pilot(sample: Sample) -> Sample:
    """Sort by time and then by content, so that the input's row order cannot change a result."""
    sample = sample.sort_by_content()
    if sample.time is None:
        return sample
    return sample.take(np.argsort(sample.time.values[:, 0], kind="stable"))


def _wrap_array(values: np.ndarray, name: str, is_categorical: bool) -> Variable:
    template = _get_template(values.shape[1:], name, is_categorical)
    table = values.reshape(len(values), -1)
    return Variable(name, table, template.columns, template.levels, template.matrix_shape)


@lru_cache(maxsize=128)
def _get_template(shape: tuple[int, ...], name: str, is_categorical: bool) -> Variable:
    """Naming a matrix's cells, or finding levels, would take longer than drawing the sample."""
    return as_variable(CLASS_LABELS if is_categorical else np.zeros((1, *shape)), name)
