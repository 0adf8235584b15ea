"""Every measure on the same rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tcore.core import Sample, Variable, as_variable, validate_sample
from tcore.measures import (
    MEASURES,
    MeasureLike,
    PreparedSample,
    resolve_measures,
    select_changed_options,
)
from tcore.resampling import DEFAULT_STOP_AFTER, subsample_rows
from tcore.utils import (
    DataLike,
    FloatArray,
    InputError,
    Seed,
    UndefinedError,
    create_rng,
    limit_blas_threads,
)

# All measures use the same rows, and HHG's test is interactive up to about this many.
MAX_ROWS = 500
_RESAMPLE_COUNT = 99


@limit_blas_threads()
def compare_measures(
    target: DataLike,
    predictors: DataLike,
    *,
    measures: Sequence[MeasureLike] | None = None,
    groups: DataLike = None,
    time: DataLike = None,
    outliers: Sequence[tuple[float, float]] = (),
    test: bool = True,
    slices: int | None = None,
    kernel: str = "linear",
    kappa: float | None = 0.1,
    standardize: bool = False,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Ask each measure how well the predictors explain the target, on at most 500 rows.

    Parameters
    ----------
    target, predictors : array_like
        Vectors, tables or stacks of matrices, with one row per observation.
    measures : sequence of str, Measure or callable, optional
        By default, every registered measure except "mgc" and "mi", whose tests are slow.
    groups, time : array_like, optional
        The subject and the time of each row, for rows that are not independent.
    outliers : sequence of (float, float)
        Further rows, each as (predictor, target). Each is a new group, after the last time.
    test : bool
        Whether to compute p-values, from at most 99 permutations.
    slices, kernel, kappa, standardize, rng
        As for `independence_test`.

    Returns
    -------
    pandas.DataFrame
        The columns `measure`, `strength` and, with `test`, `pvalue`. A measure that does not
        support the data has NaN, and its reason is in ``attrs["notes"]``.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 100)
    >>> compare_measures(x**2, x, measures=["pearson", "xi"])["strength"].abs().round(1).tolist()
    [0.0, 0.9]
    """
    options = select_changed_options(slices, kernel, kappa, standardize)
    resolved = [measure.with_options(**options) for measure in resolve_measures(measures)]
    sample = select_compared_rows(target, predictors, groups=groups, time=time, rng=rng)
    if len(outliers):
        sample = _append_outliers(sample, outliers)
    prepared = PreparedSample(sample.swap().sort_by_content().swap())
    rows, notes = [], list(sample.notes)
    for measure in resolved:
        strength = pvalue = np.nan
        if message := measure.check_input(sample):
            notes.append(message)
        else:
            try:
                evaluation = measure.evaluate(prepared, rng)
                if test:
                    pvalue = evaluation.compute_pvalue(_RESAMPLE_COUNT, DEFAULT_STOP_AFTER)
                strength = evaluation.strength
                notes.extend(evaluation.notes)
            except UndefinedError as error:
                notes.append(f"{measure.title} has no value. {error}")
        rows.append((measure.name, strength, pvalue))
    frame = pd.DataFrame(rows, columns=["measure", "strength", "pvalue"])
    frame.attrs = {"notes": tuple(dict.fromkeys(notes)), "result_type": "comparison"}
    return frame if test else frame.drop(columns="pvalue")


def select_compared_rows(
    target: DataLike,
    predictors: DataLike,
    *,
    groups: DataLike = None,
    time: DataLike = None,
    rng: Seed = 0,
) -> Sample:
    """Return the complete rows, or a subsample of `MAX_ROWS` of them."""
    # Rows are drawn in the order of the target, and the predictors' default name is x.
    swapped = validate_sample(predictors, target, groups=groups, time=time)
    return subsample_rows(swapped, MAX_ROWS, create_rng(rng)).swap()


def compute_magnitudes(comparison: pd.DataFrame) -> pd.Series:
    """Return each non-negative `strength`: its magnitude if signed, and otherwise at least 0."""
    signed_names = [name for name, measure in MEASURES.items() if measure.signed]
    strength = comparison["strength"]
    return strength.abs().where(comparison["measure"].isin(signed_names), strength.clip(lower=0))


def _append_outliers(sample: Sample, outliers: Sequence[tuple[float, float]]) -> Sample:
    if not (sample.predictors.is_scalar and sample.target.is_scalar):
        raise InputError("Outliers can be added only to one numeric column on each side.")
    try:
        predictor_values, target_values = np.array(outliers, np.float64).T[:, :, None]
    except TypeError, ValueError, IndexError:
        raise InputError("Each outlier must be a pair of numbers: (predictor, target).") from None

    def append_values(variable: Variable, values: FloatArray) -> Variable:
        return replace(variable, values=np.vstack([variable.values, values]))

    def append_new_keys(variable: Variable | None) -> Variable | None:
        if variable is None:
            return None
        keys = np.unique(variable.values)
        step = np.median(np.diff(keys)) if len(keys) > 1 else 1
        new_keys = keys[-1] + step * np.arange(1, len(outliers) + 1)
        return as_variable(np.append(variable.values, new_keys), variable.name)

    extended = validate_sample(
        append_values(sample.target, target_values),
        append_values(sample.predictors, predictor_values),
        groups=append_new_keys(sample.groups),
        time=append_new_keys(sample.time),
    )
    return replace(extended, notes=sample.notes + extended.notes)
