"""A target paired with its predictors, validated once for every method."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tcore.core._conversion import as_variable
from tcore.core._ordering import argsort_rows
from tcore.core._variable import Variable
from tcore.utils import DataLike, FloatArray, InputError, IntArray, UndefinedError

_MIN_ROWS = 4
_AUTOCORRELATION_ROWS = 500
_MIN_REPORTED_AUTOCORRELATION = 0.4


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete rows of an analysis.

    Attributes
    ----------
    target, predictors : Variable
        What is explained, and what explains it.
    indices : ndarray
        The index of each row among the `input_row_count` input rows.
    notes : tuple of str
        What was dropped or assumed so far.
    conditioning : Variable or None
        The columns to allow for in a conditional test.
    groups, time : Variable or None
        One column each: the subject and the time of each row.
    sample_weight : ndarray or None
        A positive weight for each row.
    """

    target: Variable
    predictors: Variable
    indices: IntArray
    input_row_count: int
    notes: tuple[str, ...] = ()
    conditioning: Variable | None = None
    groups: Variable | None = None
    time: Variable | None = None
    sample_weight: FloatArray | None = None

    @classmethod
    def from_variables(
        cls,
        target: Variable,
        predictors: Variable,
        *,
        groups: Variable | None = None,
        time: Variable | None = None,
    ) -> Self:
        """Pair complete variables of equal length, without validation."""
        n = len(target)
        return cls(target, predictors, np.arange(n), n, groups=groups, time=time)

    def __len__(self) -> int:
        return len(self.indices)

    def take(self, indices: IntArray, *notes: str) -> Self:
        """Return the rows at `indices`, with `notes` appended."""
        return replace(
            self,
            target=self.target.take(indices),
            predictors=self.predictors.take(indices),
            indices=self.indices[indices],
            notes=self.notes + notes,
            conditioning=None if self.conditioning is None else self.conditioning.take(indices),
            groups=None if self.groups is None else self.groups.take(indices),
            time=None if self.time is None else self.time.take(indices),
            sample_weight=None if self.sample_weight is None else self.sample_weight[indices],
        )

    def swap(self) -> Self:
        """Exchange the target and the predictors."""
        return replace(self, target=self.predictors, predictors=self.target)

    def argsort_by_content(self) -> IntArray:
        """Return the indices that sort rows by predictors, then target, then all other columns."""
        variables = (self.predictors, self.target, self.conditioning, self.time, self.groups)
        tables = [variable.values for variable in variables if variable is not None]
        if self.sample_weight is not None:
            tables.append(self.sample_weight[:, None])
        return argsort_rows(*tables)

    def sort_by_content(self) -> Self:
        """Sort the rows. After this, a seeded draw does not depend on the input's row order."""
        return self.take(self.argsort_by_content())

    def validate(self, min_rows: int = _MIN_ROWS) -> None:
        """Raise `InputError` if there are under `min_rows` rows, or a variable is constant."""
        if len(self) < min_rows:
            raise InputError(
                f"At least {min_rows} usable rows are needed, but {self.target.name} and "
                f"{self.predictors.name} have {len(self):,} out of {self.input_row_count:,}."
            )
        for variable in (self.target, self.predictors, self.conditioning):
            if variable is not None and variable.is_constant:
                subject = "column" if variable.column_count == 1 else "every column of"
                raise UndefinedError(f"Undefined: {subject} {variable.name} is constant.")


def validate_sample(
    target: DataLike,
    predictors: DataLike,
    *,
    conditioning: DataLike = None,
    groups: DataLike = None,
    time: DataLike = None,
    sample_weight: DataLike = None,
    names: tuple[str, str] = ("x", "y"),
    min_rows: int = _MIN_ROWS,
) -> Sample:
    """Convert and align the inputs, and drop the rows with a missing value in any of them.

    `names` are the default names of `target` and `predictors`. Without `time`, a DatetimeIndex or
    PeriodIndex on either of them is the time.
    """
    inputs = {
        "target": target,
        "predictors": predictors,
        "conditioning": conditioning,
        "groups": groups,
        "time": time,
        "sample_weight": sample_weight,
    }
    inputs = {role: data for role, data in inputs.items() if data is not None}
    default_names = {"target": names[0], "predictors": names[1], "conditioning": "z"}
    variables = {
        role: _convert_input(data, role, default_names.get(role, role))
        for role, data in inputs.items()
    }
    n = len(variables["target"])
    for variable in variables.values():
        if len(variable) != n:
            name = variables["target"].name
            raise InputError(f"{name} has {n:,} rows but {variable.name} has {len(variable):,}.")
    index, notes = _align_variables(inputs, variables)
    if time is None and isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        variables["time"] = as_variable(index, "the index")

    complete = np.logical_and.reduce([each.find_complete_rows() for each in variables.values()])
    weights = variables.pop("sample_weight").values[:, 0] if sample_weight is not None else None
    sample = Sample(
        indices=np.arange(n), input_row_count=n, notes=notes, sample_weight=weights, **variables
    )
    if not complete.all():
        note = f"Left out {n - complete.sum():,} of {n:,} rows with a missing or infinite value."
        sample = sample.take(np.flatnonzero(complete), note)
    sample = _drop_zero_weights(sample)
    sample.validate(min_rows)
    return _note_serial_correlation(sample)


def _convert_input(data: DataLike, role: str, name: str) -> Variable:
    if role in ("target", "predictors", "conditioning"):
        return as_variable(data, name)
    if isinstance(data, str):
        raise InputError(f"{role} must have one value per row, not the text {data!r}.")
    variable = as_variable(data, name)
    if variable.column_count > 1:
        raise InputError(f"{role} must be one column, not {variable.column_count:,}.")
    if role != "groups" and variable.is_categorical:
        allowed = "numbers or dates" if role == "time" else "numbers"
        raise InputError(f"{role} must hold {allowed}, but {variable.name} holds labels.")
    return variable


def _align_variables(
    inputs: dict[str, DataLike], variables: dict[str, Variable]
) -> tuple[pd.Index | None, tuple[str, ...]]:
    """Reorder, in `variables`, each pandas input whose index is a permutation of the first's."""
    indexes = {
        role: data.index
        for role, data in inputs.items()
        if isinstance(data, pd.Series | pd.DataFrame)
    }
    if not indexes:
        return None, ()
    (reference_role, reference), *others = indexes.items()
    notes = []
    for role, index in others:
        if index.equals(reference):
            continue
        pair = f"{variables[reference_role].name} and {variables[role].name}"
        if not (index.isin(reference).all() and reference.isin(index).all()):
            notes.append(f"Paired {pair} by position, since their index labels differ.")
        elif index.is_unique:
            variables[role] = variables[role].take(index.get_indexer(reference))
            notes.append(f"Paired {pair} by index label, since their row orders differ.")
        else:
            raise InputError(
                f"{pair} have the same repeated index labels in different orders, so their rows "
                "cannot be paired. Make the labels unique, or pass arrays to pair by position."
            )
    return reference, tuple(notes)


def _drop_zero_weights(sample: Sample) -> Sample:
    weights = sample.sample_weight
    if weights is None or (weights > 0).all():
        return sample
    if weights.min() < 0:
        raise InputError(f"sample_weight must not be negative, but holds {weights.min():g}.")
    note = f"Left out {np.count_nonzero(weights == 0):,} of {len(sample):,} rows with zero weight."
    return sample.take(np.flatnonzero(weights), note)


def _note_serial_correlation(sample: Sample) -> Sample:
    """Row order alone is ambiguous: a sorted table is autocorrelated, as a time series is."""
    if sample.time is not None or sample.groups is not None:
        return sample
    if not (_is_autocorrelated(sample.target) and _is_autocorrelated(sample.predictors)):
        return sample
    note = (
        f"{sample.target.name} and {sample.predictors.name} are both serially correlated in row "
        "order. If the rows are a time series, the p-value is too small: pass time=."
    )
    return replace(sample, notes=(*sample.notes, note))


def _is_autocorrelated(variable: Variable) -> bool:
    """Whether a numeric column has a high lag-1 autocorrelation, and is not itself the sort key."""
    numeric = [j for j, levels in enumerate(variable.levels[:8]) if levels is None]
    values = variable.values[:_AUTOCORRELATION_ROWS, numeric]
    with np.errstate(all="ignore"):
        steps, centered = values[1:] - values[:-1], values - values.mean(axis=0)
        ratio = np.vecdot(steps.T, steps.T) / np.vecdot(centered.T, centered.T)
    autocorrelation = 1 - ratio * len(values) / (2 * len(steps))
    steps = steps[:, autocorrelation > max(_MIN_REPORTED_AUTOCORRELATION, 4 / len(values) ** 0.5)]
    return bool(steps.size and ((steps < 0).any(axis=0) & (steps > 0).any(axis=0)).any())
