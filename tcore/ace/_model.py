"""A fitted ACE model, which holds none of the training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from tcore.ace._columns import Column, encode_columns
from tcore.ace._cross_validation import Fold
from tcore.ace._fit import AdditiveFit, Fitter
from tcore.ace._prediction import (
    ConditionalMean,
    InvertibleTransform,
    LinearDiscriminant,
    ResidualQuantiles,
    estimate_linear_weight,
    invert_target,
    is_monotone,
)
from tcore.core import to_pandas
from tcore.utils import DataLike, FloatArray, InputError, check_choice, check_number

PREDICTION_KINDS = ("mean", "median", "inverse")


@dataclass(frozen=True, eq=False)
class AceTransformer:
    """The transformations f and g, applied to user data."""

    _target: Column = field(repr=False)
    _predictors: Sequence[Column] = field(repr=False)
    _fit: AdditiveFit = field(repr=False)

    @property
    def term_names(self) -> tuple[str, ...]:
        """The names of the predictors, and then of the interactions."""
        return tuple(term.name for term in self._fit.terms)

    def transform(self, x: DataLike) -> FloatArray | pd.DataFrame:
        """Return each term's f. See `AceResult.f`."""
        x = to_pandas(x)
        predictors = encode_columns(x, "x", self._predictors)
        is_missing = np.isnan(predictors)
        values = self._fit.transform(np.nan_to_num(predictors))
        for j, term in enumerate(self._fit.terms):
            values[is_missing[:, term.column_indices].any(axis=1), j] = np.nan
        if isinstance(x, pd.DataFrame | pd.Series):
            return pd.DataFrame(values, x.index, self.term_names)
        return values

    def transform_target(self, y: DataLike) -> FloatArray:
        """Return g. See `AceResult.g`."""
        target = encode_columns(y, "y", [self._target])[:, 0]
        g = self._fit.target.transform(np.nan_to_num(target))[:, 0]
        return np.where(np.isnan(target), np.nan, g)


@dataclass(frozen=True, eq=False)
class AceModel(AceTransformer):
    """What `AceResult.model` returns: a model to store or deploy, without the training rows.

    `transform` and `transform_target` are the result's `f` and `g`. `predict`, `predict_proba` and
    `predict_interval` are its methods of those names.

    Examples
    --------
    >>> import pickle, tcore
    >>> x = np.linspace(1, 2, 200)
    >>> stored = pickle.dumps(tcore.maximal_correlation(x, x**2).model)
    >>> pickle.loads(stored).predict([1.5]).round(2)
    array([2.25])
    """

    _discriminant: LinearDiscriminant | None = field(repr=False)
    _mean: ConditionalMean | None = field(repr=False)
    _quantiles: ResidualQuantiles | None = field(repr=False)

    @classmethod
    def from_fits(
        cls,
        transformer: AceTransformer,
        fitter: Fitter,
        folds: Sequence[Fold],
        fold_fits: Sequence[AdditiveFit],
    ) -> Self:
        """Estimate the target's distribution given the scores. Quantiles use held-out rows."""
        target, fit = transformer._target, transformer._fit
        data = fitter.get_data()
        scores, weights = fit.compute_scores(data.predictors), data.weights
        discriminant = mean = quantiles = None
        if target.levels is not None:
            discriminant = LinearDiscriminant.from_scores(scores, data.target, weights)
        if not target.is_nominal and is_monotone(fit.target):
            transform, scores = InvertibleTransform.from_fit(fit.target), scores[:, 0]
            residuals = transform.apply(data.target) - scores
            mean = ConditionalMean.from_fit(
                fitter, fit, estimate_linear_weight(data, folds, fold_fits)
            )
            # Rows outside the scored folds keep their in-sample values.
            for fold, fold_fit in zip(folds, fold_fits, strict=True):
                if is_monotone(fold_fit.target):
                    rows, indices = data.take(fold.held_out), fold.held_out
                    scores[indices] = fold_fit.compute_scores(rows.predictors)[:, 0]
                    transformed = InvertibleTransform.from_fit(fold_fit.target).apply(rows.target)
                    residuals[indices] = transformed - scores[indices]
            quantiles = ResidualQuantiles.from_residuals(scores, residuals, data)
        return cls(target, transformer._predictors, fit, discriminant, mean, quantiles)

    def predict(self, x: DataLike, kind: str = "mean") -> np.ndarray:
        """Predict the target. See `AceResult.predict`."""
        check_choice("kind", kind, PREDICTION_KINDS)
        if self._discriminant is not None and self._target.is_nominal:
            scores = self._compute_scores(x)
            codes = self._discriminant.predict_codes(scores)
            return self._target.decode(np.where(np.isnan(scores[:, 0]), np.nan, codes))
        mean, quantiles = self._get_distribution()
        if kind == "mean":
            return self._target.decode(self._apply_to_complete_rows(mean.predict, x))
        scores = self._compute_scores(x)[:, 0]
        if kind == "median":
            transform = InvertibleTransform.from_fit(self._fit.target)
            return self._target.decode(transform.invert(quantiles.compute_quantile(scores, 0.5)))
        return self._target.decode(invert_target(self._fit.target, scores))

    def predict_proba(self, x: DataLike) -> pd.DataFrame:
        """Predict the probability of each class. See `AceResult.predict_proba`."""
        if self._discriminant is None:
            raise InputError(
                f"predict_proba needs a categorical target, but {self._target.name} is numeric. "
                "Convert it to a pandas Categorical, or use predict."
            )
        x = to_pandas(x)
        return pd.DataFrame(
            self._discriminant.predict_probabilities(self._compute_scores(x)),
            x.index if isinstance(x, pd.DataFrame | pd.Series) else None,
            self._target.decode(self._discriminant.codes.astype(float)).tolist(),
        )

    def predict_interval(self, x: DataLike, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Return the bounds of a prediction interval. See `AceResult.predict_interval`."""
        level = check_number("level", level, 0, 1, inclusive=False)
        quantiles, scores = self._get_distribution()[1], self._compute_scores(x)[:, 0]
        tail = (1 - quantiles.calibrate_level(level)) / 2
        bounds = (quantiles.compute_quantile(scores, p) for p in (tail, 1 - tail))
        low, high = InvertibleTransform.from_fit(self._fit.target).invert_interval(*bounds)
        return self._target.decode(low), self._target.decode(high)

    def _compute_scores(self, x: DataLike) -> FloatArray:
        return self._apply_to_complete_rows(self._fit.compute_scores, x)

    def _apply_to_complete_rows(
        self, function: Callable[[FloatArray], FloatArray], x: DataLike
    ) -> FloatArray:
        predictors = encode_columns(x, "x", self._predictors)
        outputs = function(np.nan_to_num(predictors))
        outputs[np.isnan(predictors).any(axis=1)] = np.nan
        return outputs

    def _get_distribution(self) -> tuple[ConditionalMean, ResidualQuantiles]:
        name = self._target.name
        if self._target.is_nominal:
            raise InputError(
                f"predict_interval needs an ordered target, but {name} has unordered classes. "
                "Use predict_proba."
            )
        if self._mean is None or self._quantiles is None:
            raise InputError(
                f"g is not monotone, so it cannot be inverted to predict {name}. "
                "Use a kappa from 0 to 1, not free ACE (kappa=None)."
            )
        return self._mean, self._quantiles
