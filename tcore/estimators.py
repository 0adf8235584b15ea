"""scikit-learn estimators: ACE regression, and feature selection by dependence."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, check_X_y, column_or_1d, validate_data

from tcore.ace import DEFAULT_KAPPA, MIN_ROWS, Constraint, maximal_correlation
from tcore.core import to_pandas
from tcore.measures import MIN_CONDITIONAL_ROWS
from tcore.selection import rank_columns, select_columns
from tcore.utils import (
    BoolArray,
    DataLike,
    FloatArray,
    InputError,
    check_choice,
    check_integer,
    check_number,
)

__all__ = ["AceRegressor", "DependenceSelector", "score_features"]

_TARGET_TYPES = ("auto", "numeric", "categorical")
_SELECTION_METHODS = ("forward", "marginal")
_MAX_AUTO_CLASSES = 20
_MIN_RANKED_ROWS = 4

type _RandomState = int | np.random.RandomState | None


def score_features(
    X: DataLike, y: DataLike, *, target_type: str = "auto"
) -> tuple[FloatArray, FloatArray]:
    """Score each feature by trace correlation: a `score_func` for `SelectKBest` or `SelectFdr`.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The features. Rows count as independent.
    y : array-like of shape (n_samples,)
        Numbers or class labels.
    target_type : {"auto", "numeric", "categorical"}
        With "auto", an integer dtype with at most 20 values holds class labels.

    Returns
    -------
    scores : ndarray of shape (n_features,)
        T(y | feature), or NaN for a constant feature, which scikit-learn ranks last.
    pvalues : ndarray of shape (n_features,)
        The unadjusted p-values of `rank_columns`; 1 for a constant feature.

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest
    >>> X = np.random.default_rng(0).normal(size=(300, 4))
    >>> SelectKBest(score_features, k=1).fit(X, X[:, 2] ** 2).get_support(indices=True)
    array([2])
    """
    if not _is_table(X):
        X, y = check_X_y(X, y, ensure_all_finite="allow-nan")
    frame = pd.DataFrame(to_pandas(X))
    frame = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    target = _convert_target(y, target_type)
    ranking = rank_columns(frame, target, keep=frame.columns, groups=None, time=None)
    scores = ranking.set_index("column").reindex(frame.columns)
    return scores["tc"].to_numpy(), scores["pvalue"].fillna(1.0).to_numpy()


class AceRegressor(RegressorMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The additive model g(y) = Σfⱼ(xⱼ) + noise, as a regressor and as a transformer to the fⱼ.

    A table's columns may be numbers, dates or classes. Missing values are not accepted.

    Parameters
    ----------
    kappa, algorithm, constraints, interactions
        As for `maximal_correlation`. An array's features are named x0, x1, ….
    kind : {"mean", "median", "inverse"}
        What `predict` estimates of y.
    random_state : int, RandomState or None
        The seed of the folds.

    Attributes
    ----------
    model_ : AceModel
        The fitted model, which holds no training rows.
    correlation_, cv_correlation_ : float
        The correlation of Σf and g in sample, and on held-out rows.
    n_features_in_, feature_names_in_
        The number of features, and their names if `X` has string column names.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    >>> y = np.exp(X[:, 0] ** 2 + X[:, 1])
    >>> round(AceRegressor().fit(X[:200], y[:200]).score(X[200:], y[200:]), 1)
    1.0
    """

    def __init__(
        self,
        *,
        kappa: float = DEFAULT_KAPPA,
        algorithm: str = "exact",
        constraints: Mapping[str, Constraint] | None = None,
        interactions: str | Iterable[Sequence[Hashable]] | None = None,
        kind: str = "mean",
        random_state: _RandomState = 0,
    ) -> None:
        self.kappa = kappa
        self.algorithm = algorithm
        self.constraints = constraints
        self.interactions = interactions
        self.kind = kind
        self.random_state = random_state

    def fit(
        self, X: DataLike, y: DataLike, *, groups: DataLike = None, time: DataLike = None
    ) -> Self:
        """Fit f and g. `groups` and `time` hold each row's subject and time, if rows depend."""
        frame, y = _validate_training_data(self, X, y, MIN_ROWS)
        result = maximal_correlation(
            frame,
            y.astype(np.float64),
            kappa=check_number("kappa", self.kappa, 0, 1),
            algorithm=self.algorithm,
            constraints=self.constraints,
            interactions=self.interactions,
            groups=None if groups is None else column_or_1d(groups),
            time=None if time is None else column_or_1d(time),
            rng=_draw_seed(self.random_state),
        )
        self.model_ = result.model
        self.correlation_, self.cv_correlation_ = result.correlation, result.cv_correlation
        return self

    def predict(self, X: DataLike) -> FloatArray:
        """Predict y, in its own units."""
        frame = _validate_features(self, X)
        return self.model_.predict(frame, kind=self.kind)

    def predict_interval(self, X: DataLike, level: float = 0.9) -> tuple[FloatArray, FloatArray]:
        """Return the lower and upper bounds of a prediction interval with coverage `level`."""
        frame = _validate_features(self, X)
        return self.model_.predict_interval(frame, level)

    def transform(self, X: DataLike) -> FloatArray:
        """Return each term's f, with one column per feature and then per interaction."""
        frame = _validate_features(self, X)
        return np.array(self.model_.transform(frame))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        check_is_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([*names, *self.model_.term_names[len(names) :]], dtype=object)


class DependenceSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Select the features on which the target depends, in any shape.

    A table's columns may be numbers, dates or classes, and may have missing values. IDs, free text
    and copies of the target are never selected.

    Parameters
    ----------
    method : {"forward", "marginal"}
        `select_columns`, which leaves out redundant features, or the significant features of
        `rank_columns`. Under 30 rows no conditional test is valid, so both use the latter.
    alpha : float
        The level of each step, or the false discovery rate if `method` is "marginal".
    max_features : int, optional
        An upper limit on the number selected.
    target_type : {"auto", "numeric", "categorical"}
        With "auto", an integer dtype with at most 20 values holds class labels.
    random_state : int, RandomState or None
        The seed of any resampling.

    Attributes
    ----------
    support_ : ndarray of bool
        Whether each feature was selected.
    result_ : SelectionResult or DataFrame
        The result of `select_columns` or `rank_columns`.
    n_features_in_, feature_names_in_
        The number of features, and their names if `X` has string column names.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 5))
    >>> DependenceSelector().fit(X, X[:, 1] + X[:, 3] ** 2).get_feature_names_out().tolist()
    ['x1', 'x3']
    """

    def __init__(
        self,
        *,
        method: str = "forward",
        alpha: float = 0.05,
        max_features: int | None = None,
        target_type: str = "auto",
        random_state: _RandomState = 0,
    ) -> None:
        self.method = method
        self.alpha = alpha
        self.max_features = max_features
        self.target_type = target_type
        self.random_state = random_state

    def fit(
        self, X: DataLike, y: DataLike, *, groups: Hashable = "auto", time: Hashable = "auto"
    ) -> Self:
        """Select the features. `groups` and `time` name columns of `X`, as in `rank_columns`."""
        check_choice("method", self.method, _SELECTION_METHODS)
        alpha = check_number("alpha", self.alpha, 0, 1, inclusive=False)
        limit = self.max_features
        limit = None if limit is None else check_integer("max_features", limit, 1)
        frame, labels = _validate_training_data(self, X, y, _MIN_RANKED_ROWS)
        target = _convert_target(y if _is_categorical(y) else labels, self.target_type)
        options: dict[str, Any] = {"groups": groups, "time": time}
        options["rng"] = _draw_seed(self.random_state)
        if self.method == "forward" and len(frame) >= MIN_CONDITIONAL_ROWS:
            options |= {} if limit is None else {"max_columns": limit}
            self.result_ = select_columns(frame, target, alpha, **options)
            selected = self.result_.selected_columns
        else:
            self.result_ = ranking = rank_columns(frame, target, **options)
            selected = ranking["column"][ranking["pvalue_adjusted"] <= alpha].tolist()[:limit]
        self.support_: BoolArray = frame.columns.isin(selected)
        return self

    def _get_support_mask(self) -> BoolArray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.allow_nan = True
        return tags


def _is_table(data: DataLike) -> bool:
    return isinstance(to_pandas(data), pd.DataFrame)


def _is_categorical(data: DataLike) -> bool:
    return isinstance(getattr(data, "dtype", None), pd.CategoricalDtype)


def _validate_training_data(
    estimator: BaseEstimator, X: DataLike, y: DataLike, min_rows: int
) -> tuple[pd.DataFrame, np.ndarray]:
    y = validate_data(estimator, y=y)  # This resets the feature names, so it must come first.
    frame = _convert_features(estimator, X, reset=True, ensure_min_samples=min_rows)
    check_consistent_length(frame, y)
    return frame, y


def _validate_features(estimator: BaseEstimator, X: DataLike) -> pd.DataFrame:
    check_is_fitted(estimator)
    return _convert_features(estimator, X, reset=False)


def _convert_features(
    estimator: BaseEstimator, X: DataLike, *, reset: bool, ensure_min_samples: int = 1
) -> pd.DataFrame:
    """Validate `X` as scikit-learn does, except that a table keeps its dates and classes."""
    allows_nan = get_tags(estimator).input_tags.allow_nan
    X = to_pandas(X)
    X = validate_data(
        estimator,
        X,
        reset=reset,
        skip_check_array=isinstance(X, pd.DataFrame),
        ensure_all_finite="allow-nan" if allows_nan else True,
        ensure_min_samples=ensure_min_samples,
    )
    frame = pd.DataFrame(X).reset_index(drop=True)
    default_names = [f"x{j}" for j in range(frame.shape[1])]
    frame = frame.set_axis(getattr(estimator, "feature_names_in_", default_names), axis=1)
    is_invalid = frame.isna() | frame.isin([np.inf, -np.inf])
    if not allows_nan and is_invalid.any(axis=None):
        name = frame.columns[is_invalid.any()][0]
        raise InputError(f"Input X contains NaN or infinity in {name}: impute it first.")
    return frame


def _convert_target(y: DataLike, target_type: str) -> pd.Series:
    check_choice("target_type", target_type, _TARGET_TYPES)
    target = pd.Series(pd.Categorical(y) if _is_categorical(y) else column_or_1d(y, warn=True))
    has_labels = target.dtype.kind in "iu" and target.nunique() <= _MAX_AUTO_CLASSES
    if target_type == "categorical" or (target_type == "auto" and has_labels):
        return target.astype("category")
    return target.astype(np.float64) if target_type == "numeric" else target


def _draw_seed(random_state: _RandomState) -> int:
    """An integer is used as it is, so that an estimator agrees with the function that it wraps."""
    if isinstance(random_state, int):
        return random_state
    return int(check_random_state(random_state).randint(2**31 - 1))
