"""Measures by name."""

import re
from collections.abc import Iterable

from tcore.measures._base import Measure
from tcore.measures._correlation import ChatterjeeXi, Pearson, Spearman
from tcore.measures._distance import DistanceCorrelation, Eccfic, Ecd, Hsic
from tcore.measures._function import FunctionMeasure, Mgc, MutualInformation, StatisticFunction
from tcore.measures._hhg import Hhg
from tcore.measures._multiscale import Multiscale
from tcore.measures._papers import MaximalCorrelation, TraceCorrelation
from tcore.utils import InputError, check_choice

type MeasureLike = str | Measure | StatisticFunction

_BUILT_IN_MEASURES: tuple[Measure, ...] = (
    TraceCorrelation(),
    MaximalCorrelation(),
    Pearson(),
    Spearman(),
    ChatterjeeXi(),
    DistanceCorrelation(),
    Hsic(),
    Hhg(),
    Ecd(),
    Eccfic(),
    Multiscale(),
    Mgc(),
    MutualInformation(),
)
MEASURES: dict[str, Measure] = {measure.name: measure for measure in _BUILT_IN_MEASURES}
_BUILT_IN_NAMES = frozenset(MEASURES)


def resolve_measure(measure: MeasureLike) -> Measure:
    """Return the `Measure` for a name, a `Measure` or a ``function(x, y) -> float``."""
    if isinstance(measure, Measure):
        return measure
    if callable(measure):
        name = getattr(measure, "__name__", type(measure).__name__)
        return FunctionMeasure(name=name, function=measure)
    check_choice("measure", measure, MEASURES)
    return MEASURES[measure]


def resolve_measures(measures: Iterable[MeasureLike] | None = None) -> list[Measure]:
    """Resolve each of `measures`. The default is every registered measure that is not expensive."""
    if measures is None:
        return [measure for measure in MEASURES.values() if not measure.is_expensive]
    if isinstance(measures, str | Measure) or callable(measures):
        measures = [measures]
    resolved = [resolve_measure(measure) for measure in measures]
    if not resolved:
        raise InputError("measures must hold at least one measure, but is empty.")
    return resolved


def register_measure(name: str, function: StatisticFunction) -> Measure:
    """Make a function available by name wherever a measure is accepted.

    Parameters
    ----------
    name : str
        Letters, digits and underscores. It may replace an earlier registration, but not a built-in
        measure.
    function : callable
        ``function(x, y) -> float``, where larger values mean more dependence. x holds the
        predictors and y the target, as float arrays in their input shapes, with classes as codes.

    Returns
    -------
    Measure
        The registered measure. Its p-value comes from permutations.

    Examples
    --------
    >>> import numpy as np
    >>> from tcore import independence_test
    >>> measure = register_measure("covariance", lambda x, y: abs(np.cov(x, y)[0, 1]))
    >>> independence_test(range(20), range(20), measure="covariance").pvalue
    0.001
    >>> del MEASURES["covariance"]
    """
    if not isinstance(name, str) or not re.fullmatch(r"\w{1,40}", name):
        raise InputError(f"name must be 1 to 40 letters, digits or underscores, not {name!r}.")
    if name in _BUILT_IN_NAMES:
        raise InputError(f"name must not be that of a built-in measure, but is {name!r}.")
    if not callable(function):
        raise InputError(f"function must be callable, not {function!r}.")
    MEASURES[name] = FunctionMeasure(name=name, function=function)
    return MEASURES[name]
