"""Held-out trace correlations of nested sets of columns, and the partial trace correlation."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot
from typing import NamedTuple, Self

import numpy as np

from tcore.core import Sample, Variable
from tcore.resampling import ResamplingScheme, create_column_scheme
from tcore.trace import FOLD_COUNT, TraceEstimator, TraceOptions
from tcore.utils import FloatArray, IntArray, UndefinedError, create_rng

_MIN_UNEXPLAINED_FRACTION = 1e-9


class JointTrace(NamedTuple):
    """A held-out T, with its standard error and each row's influence on it."""

    statistic: float
    stderr: float
    influence: FloatArray


class PartialTrace(NamedTuple):
    """(`joint` − `baseline`) / (1 − `baseline`), with its standard error."""

    statistic: float
    stderr: float
    baseline: float
    joint: float


@dataclass(frozen=True, eq=False)
class JointTraceEstimator:
    """Estimates T(target | columns) on the same folds for any columns, which may hold NaN."""

    target: Variable
    groups: Variable | None
    time: Variable | None
    options: TraceOptions

    def take(self, indices: IntArray) -> Self:
        groups, time = (None if v is None else v.take(indices) for v in (self.groups, self.time))
        return replace(self, target=self.target.take(indices), groups=groups, time=time)

    def exclude_structure(self, columns: Variable) -> Self:
        """Drop the groups or time if they are among `columns`: folds must then mix them."""
        groups, time = (
            None if structure is None or columns.contains(structure) else structure
            for structure in (self.groups, self.time)
        )
        is_unchanged = groups is self.groups and time is self.time
        return self if is_unchanged else replace(self, groups=groups, time=time)

    def estimate(self, columns: Variable) -> JointTrace:
        sample = Sample.from_variables(
            self.target, _fill_missing(columns), groups=self.groups, time=self.time
        )
        estimator = TraceEstimator(sample, replace(self.options, slicing="held_out"), self._folds)
        estimate = estimator.estimate()
        influence = estimator.compute_influence(estimate)
        return JointTrace(float(estimate.statistic), float(estimate.stderr), influence)

    @cached_property
    def scheme(self) -> ResamplingScheme:
        return create_column_scheme(self.target, self.groups, self.time)

    @cached_property
    def _folds(self) -> IntArray:
        return self.scheme.assign_folds(FOLD_COUNT, create_rng(self.options.rng))


class PartialTraceEstimator:
    """Estimates T(target | conditioning) once, for any number of added predictors."""

    def __init__(self, joint: JointTraceEstimator, conditioning: Variable) -> None:
        self._joint, self._conditioning = joint.exclude_structure(conditioning), conditioning

    def estimate(self, predictors: Variable) -> PartialTrace:
        if (estimator := self._joint.exclude_structure(predictors)) is not self._joint:
            return PartialTraceEstimator(estimator, self._conditioning).estimate(predictors)
        baseline, baseline_stderr, baseline_influence = self._baseline
        unexplained = 1 - baseline
        if unexplained < _MIN_UNEXPLAINED_FRACTION:
            names = f"{self._conditioning.name} already determines {estimator.target.name}"
            raise UndefinedError(f"Undefined: {names} exactly.")
        joint, joint_stderr, influence = estimator.estimate(
            Variable.concatenate([self._conditioning, predictors])
        )
        statistic = (joint - baseline) / unexplained
        # The delta method, with both estimates on the same rows.
        paired_influence = (influence - (1 - statistic) * baseline_influence) / unexplained
        stderr = estimator.scheme.estimate_mean_variance(paired_influence) ** 0.5
        if estimator.scheme.name != "rows":
            # Few clusters, nested in folds, understate how differently the two fits vary. So the
            # fits are taken to be independent, if that gives the larger error.
            unpaired = hypot(joint_stderr, (1 - statistic) * baseline_stderr) / unexplained
            stderr = max(stderr, unpaired)
        return PartialTrace(statistic, stderr, baseline, joint)

    @cached_property
    def _baseline(self) -> JointTrace:
        return self._joint.estimate(self._conditioning)


def _fill_missing(variable: Variable) -> Variable:
    """Give missing values a class of their own, or a number below every other."""
    is_missing = np.isnan(variable.values)
    if not is_missing.any():
        return variable
    values, levels = variable.values.copy(), list(variable.levels)
    for j in np.flatnonzero(is_missing.any(axis=0)):
        present, classes = values[~is_missing[:, j], j], levels[j]
        if classes is None:
            values[is_missing[:, j], j] = present.min() - present.std() if len(present) else 0
        else:
            values[is_missing[:, j], j] = len(classes)
            levels[j] = classes.insert(len(classes), "(missing)")
    return replace(variable, values=values, levels=tuple(levels))
