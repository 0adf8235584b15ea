"""Partial trace correlation: what predictors add about a target, given other columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tcore.core import Result, Variable, validate_sample
from tcore.measures._conditional_test import ConditionalScores, ConditionalTest
from tcore.measures._features import EncodedColumn, build_joint_block, encode_columns
from tcore.measures._partial_trace import JointTraceEstimator, PartialTraceEstimator
from tcore.trace import TraceOptions, compute_confidence_interval
from tcore.utils import (
    DataLike,
    FloatArray,
    InputError,
    Seed,
    UndefinedError,
    check_integer,
    draw_root_seed,
    format_count,
    format_pvalue,
    limit_blas_threads,
)

MIN_CONDITIONAL_ROWS = 30
MAX_CONDITIONAL_COLUMNS = 50
_MIN_ROWS_PER_COLUMN = 5
# A screen estimates each T on this many rows, where its standard error is about 0.01.
_MAX_SCREEN_ROWS = 5_000


@dataclass(frozen=True, repr=False)
class ConditionalResult(Result):
    """The result of `compute_conditional_dependence`.

    Attributes
    ----------
    statistic : float
        Partial trace correlation, (`joint` − `baseline`) / (1 − `baseline`). It is near 0, and may
        be negative, if x adds nothing to z, and 1 if x and z determine y.
    pvalue : float
        For the null hypothesis that x and y are independent given z.
    stderr : float
        The standard error of `statistic`.
    baseline, joint : float
        The held-out T(y | z) and T(y | x, z).
    n : int
        The number of rows used.
    direction : str
        The question, in words.
    notes : tuple of str
        What was dropped or assumed.
    """

    statistic: float
    pvalue: float
    stderr: float
    baseline: float
    joint: float
    n: int
    direction: str
    notes: tuple[str, ...]
    predictors_name: str = field(repr=False)
    conditioning_name: str = field(repr=False)

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return an interval for the mean of `statistic` at this sample size."""
        low, high = compute_confidence_interval(self.statistic, self.stderr, level)
        return float(low), float(high)

    def summarize(self) -> dict[str, str]:
        """Return the labelled, formatted values that notebooks show."""
        low, high = self.confidence_interval()
        return {
            "Partial trace correlation": f"{self.statistic:z.4f}",
            "95% interval": f"{low:z.4f} to {high:z.4f}",
            "p-value": format_pvalue(self.pvalue),
            "T given z": f"{self.baseline:z.4f}",
            "T given x and z": f"{self.joint:z.4f}",
            "Rows": f"{self.n:,}",
        }


@limit_blas_threads()
def compute_conditional_dependence(
    x: DataLike,
    y: DataLike,
    z: DataLike,
    *,
    groups: DataLike = None,
    time: DataLike = None,
    slices: int | None = None,
    kernel: str = "linear",
    standardize: bool = True,
    rng: Seed = 0,
) -> ConditionalResult:
    """Measure and test what x adds about y, once z is known.

    Parameters
    ----------
    x : array-like
        The predictors: up to 50 columns of numbers, dates or classes.
    y : array-like
        The target: one such column.
    z : array-like
        The conditioning columns: up to 50.
    groups, time : array-like, optional
        Each row's subject and time, where the rows are not independent.
    slices : int, optional
        The number of slices H of both trace correlations.
    kernel : {"linear", "gaussian", "laplacian", "imq"}
        The kernel of both trace correlations.
    standardize : bool
        Whether to center and scale y for the statistic. The p-value does not depend on units.
    rng : int or Generator
        The seed of the folds and of any resampling.

    Returns
    -------
    ConditionalResult

    Examples
    --------
    >>> z, x_noise, y_noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> x = z + x_noise
    >>> compute_conditional_dependence(x, z + y_noise, z).pvalue > 0.05
    True
    >>> compute_conditional_dependence(x, z + x**2 + y_noise, z).pvalue < 1e-6
    True
    """
    if z is None:
        raise InputError("z must hold the conditioning columns, not None.")
    seed = draw_root_seed(rng)
    options = TraceOptions(slices=slices, kernel=kernel, standardize=standardize, rng=seed)
    sample = validate_sample(y, x, conditioning=z, groups=groups, time=time, names=("y", "x"))
    sample = sample.sort_by_content()
    target, predictors, conditioning = sample.target, sample.predictors, sample.conditioning
    assert conditioning is not None
    _validate_roles(target, predictors, conditioning)
    joint = JointTraceEstimator(target, sample.groups, sample.time, options)
    joint = joint.exclude_structure(predictors)
    test = ConditionalTest(
        encode_columns(target)[0], encode_columns(conditioning), joint.groups, joint.time, seed
    )
    pvalue = test.score_block(build_joint_block(encode_columns(predictors))).pvalues[0]
    return ConditionalResult(
        **PartialTraceEstimator(joint, conditioning).estimate(predictors)._asdict(),
        pvalue=float(pvalue),
        n=len(sample),
        direction=f"what {predictors.name} adds about {target.name}, given {conditioning.name}",
        notes=sample.notes + test.notes,
        predictors_name=predictors.name,
        conditioning_name=conditioning.name,
    )


class ConditionalScreen:
    """Tests many columns, one at a time, against one target and one set of conditioning columns.

    A missing value in a column counts as a value of its own, so every test uses every row.
    """

    def __init__(
        self,
        target: EncodedColumn,
        conditioning: Sequence[EncodedColumn],
        groups: Variable | None,
        time: Variable | None,
        seed: int,
    ) -> None:
        self._target, self._conditioning = target, conditioning
        self._groups, self._time, self._seed = groups, time, seed
        self.test = ConditionalTest(target, conditioning, groups, time, seed)

    def score_columns(
        self, columns: Sequence[EncodedColumn], max_pvalue: float = 1.0
    ) -> ConditionalScores:
        """Test each of `columns`. A p-value above `max_pvalue` may be only a lower bound."""
        scores = np.array(self.test.score_columns(columns, max_pvalue))
        for j, column in enumerate(columns):
            # Dependence on the groups or time column itself is then the question.
            groups, time = (
                None if structure is None or structure.name == column.name else structure
                for structure in (self._groups, self._time)
            )
            if groups is not self._groups or time is not self._time:
                test = ConditionalTest(self._target, self._conditioning, groups, time, self._seed)
                scores[:, [j]] = test.score_columns([column], max_pvalue)
        return ConditionalScores(*scores)


class PartialTraceScreen:
    """Partial trace correlations and p-values of many columns, for a ranking with covariates.

    `target`, `conditioning`, `groups` and `time` must be complete, and sorted by content.
    """

    def __init__(
        self,
        target: Variable,
        conditioning: Variable,
        groups: Variable | None,
        time: Variable | None,
        options: TraceOptions,
    ) -> None:
        _validate_size(len(target), conditioning.column_count)
        encoded, seed = encode_columns(conditioning), draw_root_seed(options.rng)
        self._screen = ConditionalScreen(encode_columns(target)[0], encoded, groups, time, seed)
        self._rows = np.arange(0, len(target), -(-len(target) // _MAX_SCREEN_ROWS))
        joint = JointTraceEstimator(target, groups, time, options).take(self._rows)
        self._estimator = PartialTraceEstimator(joint, conditioning.take(self._rows))

    @property
    def remainder(self) -> FloatArray:
        """What the conditioning columns do not predict of the target, in each row."""
        return np.asarray(self._screen.test.remainder)

    @property
    def notes(self) -> tuple[str, ...]:
        return self._screen.test.notes

    def compute_pvalues(self, columns: Variable) -> FloatArray:
        """Return each column's p-value. Columns may hold NaN."""
        return self._screen.score_columns(encode_columns(columns)).pvalues

    def compute_statistics(self, columns: Variable) -> tuple[FloatArray, FloatArray]:
        """Return each column's partial trace correlation and its standard error."""
        estimates = [self._estimator.estimate(each) for each in columns.take(self._rows).split()]
        statistics, stderrs, _, _ = np.reshape(estimates, (-1, 4)).T
        return statistics, stderrs


def _validate_roles(target: Variable, predictors: Variable, conditioning: Variable) -> None:
    if target.column_count > 1:
        raise InputError(f"y must be one column, not {target.column_count:,}.")
    for name, variable in (("x", predictors), ("z", conditioning)):
        check_integer(
            f"The column count of {name}", variable.column_count, 1, MAX_CONDITIONAL_COLUMNS
        )
    _validate_size(len(target), predictors.column_count + conditioning.column_count)
    for column in (*predictors.split(), target):
        if (conditioning.values == column.values).all(axis=0).any():
            raise InputError(f"{column.name} is also in z: remove it from one of the two.")
    for column in conditioning.split():
        if column.is_constant:
            raise UndefinedError(f"Undefined: column {column.name} of z is constant.")


def _validate_size(row_count: int, column_count: int) -> None:
    min_rows = max(MIN_CONDITIONAL_ROWS, _MIN_ROWS_PER_COLUMN * column_count)
    if row_count < min_rows:
        raise InputError(
            f"A conditional test on {format_count(column_count, 'column')} needs at least "
            f"{min_rows:,} usable rows, not {row_count:,}."
        )
