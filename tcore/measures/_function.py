"""Measures that call a function once per permutation: a user's, MGC and mutual information."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
lazy from scipy.stats import multiscale_graphcorr
lazy from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from tcore.core import Direction, Sample, Variable, standardize_columns
from tcore.measures._base import Evaluation, Measure, PermutationEvaluation
from tcore.measures._prepared import PreparedSample
from tcore.utils import FloatArray, InputError, IntArray, Seed, UndefinedError

type StatisticFunction = Callable[[Any, Any], float]

_MIN_MGC_ROWS = 5
# Measured in robust standard deviations. scikit-learn adds noise in proportion to the largest.
_MAX_MI_MAGNITUDE = 1e4


@dataclass(frozen=True, kw_only=True)
class FunctionMeasure(Measure):
    """A user's ``function(x, y) -> float``, where x holds the predictors and y the target."""

    direction = Direction.Y_FROM_X

    function: StatisticFunction
    name: str  # type: ignore[misc]

    @property
    def title(self) -> str:  # type: ignore[override]
        return self.name

    @property
    def description(self) -> str:  # type: ignore[override]
        return "A user-defined measure."

    @property
    def options(self) -> dict[str, Any]:
        return {}

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        target, predictors = map(_to_array, (prepared.sample.target, prepared.sample.predictors))
        return _evaluate_function(
            lambda permutation: self._call(predictors.copy(), target[permutation]), prepared, rng
        )

    def _call(self, x: FloatArray, y: FloatArray) -> float:
        call = f"The measure {self.name!r}, called with x of shape {x.shape} and y of {y.shape},"
        try:
            value: object = self.function(x, y)
        except Exception as error:
            raise InputError(f"{call} raised {type(error).__name__}: {error}") from error
        if not isinstance(value, Real):
            raise InputError(f"{call} must return one number, not {type(value).__name__}.")
        if not math.isfinite(value):
            raise UndefinedError(f"{call} returned {value}.")
        return float(value)


@dataclass(frozen=True, kw_only=True)
class Mgc(Measure):
    """Multiscale graph correlation, by `scipy.stats.multiscale_graphcorr`."""

    name = "mgc"
    title = "MGC"
    description = "Distance correlation among nearest neighbors, at the best neighborhood size."
    max_rows = 250
    is_expensive = True

    standardize: bool = False

    def check_input(self, sample: Sample) -> str | None:
        if len(sample) < _MIN_MGC_ROWS:
            return f"MGC needs at least {_MIN_MGC_ROWS} rows, not {len(sample)}."
        return None

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        target, predictors = prepared.get_variables(self.standardize)

        def compute_statistic(permutation: IntArray) -> float:
            permuted = target.distances[np.ix_(permutation, permutation)]
            # SciPy warns that its own test, which is not used, has too few replications.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                result = multiscale_graphcorr(
                    predictors.distances, permuted, compute_distance=None, reps=0
                )
            return float(result.statistic)

        return _evaluate_function(compute_statistic, prepared, rng)


@dataclass(frozen=True, kw_only=True)
class MutualInformation(Measure):
    """Mutual information I in nats, by scikit-learn. Its strength is √(1 − exp(−2I))."""

    name = "mi"
    title = "Mutual information"
    description = "How much knowing one variable tells about the other, from nearest neighbors."
    max_rows = 3_000
    is_expensive = True

    def check_input(self, sample: Sample) -> str | None:
        for variable in (sample.predictors, sample.target):
            if variable.column_count > 1:
                count = variable.column_count
                return f"{self.title} needs one column a side, but {variable.name} has {count:,}."
            if variable.is_categorical and len(np.unique(variable.values)) == len(variable):
                return f"{self.title} needs a class with two rows, but {variable.name} has none."
        return None

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        sample = prepared.sample
        target, predictor = (
            variable.values
            if variable.is_categorical
            else standardize_columns(variable.values).clip(-_MAX_MI_MAGNITUDE, _MAX_MI_MAGNITUDE)
            for variable in (sample.target, sample.predictors)
        )
        estimate = partial(
            mutual_info_classif if sample.target.is_categorical else mutual_info_regression,
            predictor,
            discrete_features=sample.predictors.is_categorical,
            random_state=0,
        )

        def compute_statistic(permutation: IntArray) -> float:
            # scikit-learn warns of a regression problem when there are many classes.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                return float(estimate(target[permutation, 0])[0])

        return _evaluate_function(
            compute_statistic, prepared, rng, lambda nats: math.sqrt(-math.expm1(-2 * nats))
        )


def _to_array(variable: Variable) -> FloatArray:
    """Return the values in the shape of the input: a vector, a table or a stack of matrices."""
    if variable.matrix_shape is not None:
        return variable.values.reshape(len(variable), *variable.matrix_shape)
    return variable.values[:, 0] if variable.column_count == 1 else variable.values


def _evaluate_function(
    compute_statistic: Callable[[IntArray], float],
    prepared: PreparedSample,
    rng: Seed,
    convert_to_strength: Callable[[float], float] = float,
) -> Evaluation:
    statistic = compute_statistic(np.arange(len(prepared.sample)))
    # The tolerance for ties is absolute, and a user's statistic may be in any unit.
    unit = abs(statistic) or 1.0
    return PermutationEvaluation(
        statistic=statistic,
        strength=convert_to_strength(statistic),
        scheme=prepared.scheme,
        rng=rng,
        compute_scores=lambda batch: np.array([compute_statistic(each) for each in batch]) / unit,
        convert_scores=lambda scores: scores * unit,
    )
