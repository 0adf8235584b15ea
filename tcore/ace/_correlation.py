"""The semi-κ-monotone maximal correlation of Domanovitz and Erez (definition 2)."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from tcore.ace._basis import CONSTRAINTS, MONOTONE_CONSTRAINTS, Term
from tcore.ace._context import AceContext
from tcore.ace._cross_validation import MAX_AUTO_INTERACTION_PREDICTORS, build_interaction
from tcore.ace._fit import DEFAULT_KAPPA, AdditiveFit, Fitter
from tcore.ace._moments import TrainingData
from tcore.ace._result import AceResult, check_options
from tcore.core import Direction, Sample, Variable, validate_sample
from tcore.utils import (
    DataLike,
    InputError,
    Seed,
    check_choice,
    check_column,
    check_number,
    create_rng,
    limit_blas_threads,
)

type Constraint = str | tuple[str, float]

MIN_ROWS = 10
_MIN_ROWS_PER_PREDICTOR = 2
MAX_PREDICTORS = 100


def maximal_correlation(
    x: DataLike,
    y: DataLike,
    *,
    kappa: float | None = DEFAULT_KAPPA,
    algorithm: str = "exact",
    constraints: Mapping[str, Constraint] | None = None,
    interactions: str | Iterable[Sequence[Hashable]] | None = None,
    sample_weight: DataLike = None,
    groups: DataLike = None,
    time: DataLike = None,
    rng: Seed = 0,
) -> AceResult:
    """Find the f₁, …, fₚ and g that maximize the correlation of Σfⱼ(xⱼ) and g(y).

    Parameters
    ----------
    x : array-like or DataFrame
        The predictors: numbers, dates or classes. An array's columns are named x1, x2, ….
    y : array-like
        The target, one column.
    kappa : float or None
        g's slopes lie between `kappa` and 1/`kappa`. So 0 only keeps g from decreasing, 1 gives
        the correlation ratio, and None is classical ACE, with g free.
    algorithm : {"exact", "alternating", "regularized", "avas"}
        The exact solver; the paper's Algorithms 1 and 2; its Algorithm 3; or Tibshirani's AVAS,
        whose g stabilizes the residual variance. "alternating" and "avas" take no `kappa`.
    constraints : mapping, optional
        For each named predictor: "increasing", "decreasing", "monotone", "linear" or
        ``("periodic", period)``. The period of a date column is in days.
    interactions : list of pairs of names, or "auto", optional
        The pairs that get a joint term. "auto" adds those that help on held-out rows.
    sample_weight : array-like, optional
        A nonnegative weight for each row. Only their ratios matter.
    groups, time : array-like, optional
        The subject and the time of each row. Folds, permutations, smoothing and bands then allow
        for dependence between rows.
    rng : int or Generator
        The seed of the folds and the permutations.

    Returns
    -------
    AceResult

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(-1, 1, 200)
    >>> result = maximal_correlation(x, np.exp(x**2))
    >>> round(result.cv_correlation, 2), result.pvalue
    (1.0, 0.001)
    """
    kappa = check_options(kappa, algorithm)
    seed = int(create_rng(rng).bit_generator.random_raw())
    sample = validate_sample(
        y,
        x,
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        names=("y", "x"),
        min_rows=MIN_ROWS,
    )
    if message := check_ace_input(sample):
        raise InputError(message)
    terms = _apply_constraints(sample, {} if constraints is None else constraints)
    is_auto = isinstance(interactions, str) and interactions == "auto"
    if is_auto and len(terms) > MAX_AUTO_INTERACTION_PREDICTORS:
        raise InputError(
            f"interactions='auto' takes at most {MAX_AUTO_INTERACTION_PREDICTORS} predictors, "
            f"not {len(terms)}. Name the pairs, or use select_columns first."
        )
    if not is_auto and interactions is not None:
        terms += _build_interactions(terms, interactions)
    direction = Direction.Y_FROM_X.describe(sample.predictors.name, sample.target.name)
    with limit_blas_threads():
        context = AceContext(sample, terms, is_auto and len(terms) > 1, seed)
        return AceResult._from_context(context, kappa, algorithm, direction)


def fit_additive_model(
    target: Variable, predictors: Variable, kappa: float | None = DEFAULT_KAPPA
) -> AdditiveFit | None:
    """Fit f and g to complete rows, without validation, folds or notes.

    Returns None if the target is constant. `compute_scores` applies the fit to other rows.
    """
    data = TrainingData.from_variables(target, predictors)
    fitter = Fitter.from_data(data, _build_main_effects(predictors))
    return None if fitter is None else fitter.fit(kappa)


def check_ace_input(sample: Sample) -> str | None:
    """Return the reason why ACE cannot fit `sample`, or None if it can."""
    target, count = sample.target, sample.predictors.column_count
    if target.column_count > 1:
        return f"ACE takes one target column, but {target.name} has {target.column_count:,}."
    if count > MAX_PREDICTORS:
        return f"ACE takes at most {MAX_PREDICTORS} predictors, not {count:,}."
    min_rows = max(MIN_ROWS, _MIN_ROWS_PER_PREDICTOR * count)
    if len(sample) < min_rows:
        subject = "ACE needs" if min_rows == MIN_ROWS else f"{count} predictors need"
        return f"{subject} at least {min_rows} usable rows, but there are {len(sample)}."
    return None


def _build_main_effects(predictors: Variable) -> list[Term]:
    """Return one term per column. A repeated name gets a suffix, so that term names are unique."""
    occurrences: Counter[str] = Counter()
    terms = []
    for j, name in enumerate(predictors.columns):
        occurrences[name] += 1
        terms.append(
            Term(name if occurrences[name] == 1 else f"{name} ({occurrences[name]})", (j,))
        )
    return terms


def _find_term_index(terms: Sequence[Term], name: Hashable) -> int:
    names = [term.name for term in terms]
    check_column(str(name), names)
    return names.index(str(name))


def _apply_constraints(sample: Sample, constraints: Mapping[str, Any]) -> list[Term]:
    if not isinstance(constraints, Mapping):
        raise InputError(
            f"constraints must map predictor names to constraints, not {constraints!r}."
        )
    terms = _build_main_effects(sample.predictors)
    for name, constraint in constraints.items():
        j, parameter = _find_term_index(terms, name), f"constraints[{name!r}]"
        is_pair = isinstance(constraint, tuple | list) and len(constraint) == 2
        kind, period = constraint if is_pair else (constraint, None)
        check_choice(parameter, kind, CONSTRAINTS)
        if (kind == "periodic") != is_pair:
            raise InputError(
                f"{parameter} must have a period if and only if it is periodic, as in "
                f"('periodic', 365), not {constraint!r}."
            )
        if is_pair:
            period = check_number(f"The period in {parameter}", period, 0, inf, inclusive=False)
        if sample.predictors.levels[j] is not None:
            raise InputError(
                f"{parameter} is {kind!r}, but the classes of {name} have no order. "
                "Make it an ordered Categorical, or remove the constraint."
            )
        is_multiclass = sample.target.is_categorical and len(set(sample.target.values[:, 0])) > 2
        if kind in MONOTONE_CONSTRAINTS and is_multiclass:
            raise InputError(
                f"{parameter} is {kind!r}, but the classes of the target {sample.target.name} have "
                "no order. Make it an ordered Categorical, or remove the constraint."
            )
        terms[j] = replace(terms[j], constraint=kind, period=period)
    return terms


def _build_interactions(
    main_effects: Sequence[Term], pairs: str | Iterable[Sequence[Hashable]]
) -> list[Term]:
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise InputError(f"interactions must be 'auto' or a list of pairs of names, not {pairs!r}.")
    interactions: dict[frozenset[int], Term] = {}
    for pair in pairs:
        is_pair = isinstance(pair, tuple | list) and len(pair) == 2
        indices = [_find_term_index(main_effects, name) for name in pair] if is_pair else []
        if len(set(indices)) != 2:
            raise InputError(f"interactions must hold pairs of different predictors, not {pair!r}.")
        members = [main_effects[j] for j in indices]
        for term in members:
            if term.constraint in MONOTONE_CONSTRAINTS:
                raise InputError(
                    f"{term.name} is constrained to be {term.constraint}, which the interaction "
                    f"{pair!r} could violate. Remove one of the two."
                )
        interactions.setdefault(frozenset(indices), build_interaction(*members))
    return list(interactions.values())
