"""The result of `maximal_correlation`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
lazy from scipy.special import stdtrit

from tcore.ace._bands import tabulate_bands
from tcore.ace._columns import Column
from tcore.ace._context import AceContext
from tcore.ace._cross_validation import compute_held_out_correlation, estimate_importances
from tcore.ace._curves import Transformations
from tcore.ace._fit import DEFAULT_KAPPA, AdditiveFit, TargetFit
from tcore.ace._forms import find_familiar_form
from tcore.ace._model import AceModel, AceTransformer
from tcore.ace._prediction import LinearDiscriminant
from tcore.core import Result
from tcore.resampling import DEFAULT_STOP_AFTER, MonteCarloTest, check_resample_count
from tcore.utils import (
    DataLike,
    FloatArray,
    InputError,
    check_choice,
    check_integer,
    check_number,
    format_pvalue,
    limit_blas_threads,
)

ALGORITHMS = ("exact", "alternating", "regularized", "avas")
DEFAULT_RESAMPLE_COUNT = 999


@dataclass(frozen=True, eq=False, repr=False)
class AceResult(Result):
    """Transformations f of the predictors and g of the target, and how well Σf follows g.

    Everything beyond the fields is computed on first use.

    Attributes
    ----------
    correlation : float
        What the search for g maximizes: the in-sample correlation less a roughness penalty. It is
        optimistic, so quote `cv_correlation`.
    certified : bool
        Whether `correlation` is proved to be the global maximum.
    kappa : float or None
        The bound on g's slopes, or None if g is free.
    algorithm, target, predictors, direction : str or tuple of str
        What was fitted.

    Examples
    --------
    >>> import tcore
    >>> ozone = tcore.load_dataset("ozone").frame
    >>> result = tcore.maximal_correlation(ozone[["sbtp", "day"]], ozone["upo3"])
    >>> round(result.cv_correlation, 1), result.compute_importances()["term"].tolist()
    (0.8, ['sbtp', 'day'])
    """

    correlation: float
    kappa: float | None
    algorithm: str
    certified: bool
    n: int
    target: str
    predictors: tuple[str, ...]
    direction: str
    notes: tuple[str, ...]
    _context: AceContext = field(repr=False)
    _target_fit: TargetFit = field(repr=False)

    @classmethod
    def _from_context(
        cls, context: AceContext, kappa: float | None, algorithm: str, direction: str
    ) -> Self:
        notes = context.notes
        if context.target.is_nominal:
            if algorithm != "exact":
                raise InputError(
                    f"algorithm={algorithm!r} fits an increasing g, but the classes of "
                    f"{context.target.name} have no order. Use algorithm='exact'."
                )
            kappa = None
        elif algorithm in ("alternating", "avas"):
            if kappa not in (0, DEFAULT_KAPPA):
                notes += (f"The {algorithm} algorithm takes no κ: it only keeps g increasing.",)
            kappa = 0.0
        target_fit = context.fitter.fit_target(kappa, algorithm)
        return cls(
            correlation=target_fit.correlation,
            kappa=kappa,
            algorithm=algorithm,
            certified=target_fit.certified,
            n=len(context.data),
            target=context.target.name,
            predictors=tuple(column.name for column in context.predictors),
            direction=direction,
            notes=(*notes, *context.describe_outliers(kappa, algorithm)),
            _context=context,
            _target_fit=target_fit,
        )

    def __repr__(self) -> str:
        names = ("kappa", "algorithm", "certified", "n", "target", "predictors", "notes")
        details = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return (
            f"AceResult(cv_correlation={self.cv_correlation:z.4f}, "
            f"correlation={self.correlation:.4f}, {details})"
        )

    @property
    def statistic(self) -> float:
        """The headline figure, `cv_correlation`."""
        return self.cv_correlation

    @cached_property
    def cv_correlation(self) -> float:
        """The correlation on held-out rows, over five folds. About 0 on noise; may be negative.

        For three or more classes it covers all of them: it correlates the class indicators with
        their fitted values.
        """
        return compute_held_out_correlation(
            self._context.data, self._context.folds, self._fold_fits
        )

    @cached_property
    def cv_accuracy(self) -> float | None:
        """The fraction of held-out rows classified correctly. None for an ordered target."""
        if not self._context.target.is_nominal:
            return None
        correct = total = 0.0
        for fold, fit in zip(self._context.folds, self._fold_fits, strict=True):
            training, rows = fold.fitter.get_data(), self._context.data.take(fold.held_out)
            scores = fit.compute_scores(training.predictors)
            classifier = LinearDiscriminant.from_scores(scores, training.target, training.weights)
            predicted = classifier.predict_codes(fit.compute_scores(rows.predictors))
            correct += float(rows.weights @ (predicted == rows.target))
            total += float(rows.weights.sum())
        return correct / total if total else None

    @property
    def cv_rows(self) -> int:
        """The number of held-out rows: all, or beyond 200,000 only those of the first folds."""
        return sum(len(fold.held_out) for fold in self._context.folds)

    @cached_property
    def pvalue(self) -> float:
        """The p-value for independence from up to 999 permutations, so at least 0.001."""
        return self.permutation_pvalue(DEFAULT_RESAMPLE_COUNT, DEFAULT_STOP_AFTER)

    @property
    def sample_correlation(self) -> float:
        """Pearson's correlation of Σf and g on the fitted rows."""
        return self._fit.sample_correlation

    @property
    def realised_kappa(self) -> float | None:
        """√(minimum slope / maximum slope) of g. None if g is free."""
        return None if self.kappa is None else self._target_fit.realised_kappa

    @property
    def interactions(self) -> tuple[tuple[str, ...], ...]:
        """The pairs of predictors that have an interaction term, whether named or selected."""
        pairs = (term.column_indices for term in self._context.terms if term.is_interaction)
        return tuple(tuple(self.predictors[j] for j in pair) for pair in pairs)

    @cached_property
    def model(self) -> AceModel:
        """The fitted model without the training rows."""
        context = self._context
        with limit_blas_threads():
            return AceModel.from_fits(
                self._transformer, context.fitter, context.folds, self._fold_fits
            )

    def permutation_pvalue(
        self, n_resamples: int = DEFAULT_RESAMPLE_COUNT, stop_after: int | None = None
    ) -> float:
        """Test independence by `n_resamples` permutations, or until `stop_after` exceedances."""
        n_resamples = check_resample_count(n_resamples)
        if stop_after is not None:
            stop_after = check_integer("stop_after", stop_after, 1)
        with limit_blas_threads():
            return self._context.compute_pvalue(self.kappa, n_resamples, stop_after)

    def build_test(self) -> MonteCarloTest:
        """Return the permutation test, of a squared correlation at fixed smoothing."""
        return self._context.build_test(self.kappa)

    def f(self, x: DataLike) -> FloatArray | pd.DataFrame:
        """Transform predictors.

        f is constant beyond the fitted range, and an unseen class counts as a rare one.

        Parameters
        ----------
        x : array-like or DataFrame
            Columns are matched by name, or by position if they have none of the fitted names.

        Returns
        -------
        ndarray or DataFrame
            One column per term, with NaN for a missing value. Labeled input gives a DataFrame.
        """
        return self._transformer.transform(x)

    def g(self, y: DataLike) -> FloatArray:
        """Transform target values. g has mean 0 and variance 1 on the fitted rows."""
        return self._transformer.transform_target(y)

    def predict(self, x: DataLike, kind: str = "mean") -> np.ndarray:
        """Predict the target in its own type: numbers, dates or labels.

        Parameters
        ----------
        x : array-like or DataFrame
            As for `f`. A row with a missing value gives NaN.
        kind : {"mean", "median", "inverse"}
            The conditional mean, the conditional median, or the paper's g⁻¹(Σf). Unordered classes
            always give the most probable class.

        Returns
        -------
        ndarray of shape (n,)
        """
        return self.model.predict(x, kind)

    def predict_proba(self, x: DataLike) -> pd.DataFrame:
        """Return the probability of each class of a categorical target, one column per class."""
        return self.model.predict_proba(x)

    def predict_interval(self, x: DataLike, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper bounds that hold a new target value with probability `level`.

        They come from the held-out residuals of rows with a similar Σf.
        """
        return self.model.predict_interval(x, level)

    def at(self, kappa: float | None, *, algorithm: str | None = None) -> Self:
        """Return the result for another κ or algorithm, without another pass over the rows."""
        algorithm = self.algorithm if algorithm is None else algorithm
        kappa = check_options(kappa, algorithm)
        return self._from_context(self._context, kappa, algorithm, self.direction)

    def path(self, kappas: Iterable[float]) -> pd.DataFrame:
        """Return the exact solver's correlation at each of `kappas`. It never increases with κ."""
        if not isinstance(kappas, Iterable):
            raise InputError(f"kappas must be a list of numbers from 0 to 1, not {kappas!r}.")
        checked = [check_number("kappa", kappa, 0, 1) for kappa in kappas]
        path = pd.DataFrame(
            self._context.fitter.solve_path(checked), columns=["correlation", "certified"]
        )
        path.insert(0, "kappa", checked)
        path.attrs["result_type"] = "ace_path"
        return path

    def curves(self) -> Transformations:
        """Return g and each f, on grids that are the same for every κ."""
        return self._context.grids.build_transformations(self._fit)

    def compute_bands(self, level: float = 0.95) -> pd.DataFrame:
        """Compute pointwise confidence bands for g and every f, on the grids of `curves`.

        They come from a jackknife that deletes rows, whole groups or blocks of time, and they
        allow for the bias of smoothing.

        Parameters
        ----------
        level : float
            The coverage, averaged along each curve.

        Returns
        -------
        DataFrame
            Columns term, x, estimate, low, high and function ("g" or "f"). With interactions, x2
            holds the value of the second predictor.
        """
        multiplier = _compute_t_multiplier(level, self._context.jackknife.fold_count)
        margins = [multiplier * errors for errors in self._band_errors]
        bands = tabulate_bands(self._context.grids, self._fit, margins)
        bands.attrs["result_type"] = "ace_bands"
        return bands

    def compute_importances(self, level: float = 0.95) -> pd.DataFrame:
        """Compute the held-out R² of g that is lost when each term is removed.

        The other terms are refitted, so a predictor that another can replace scores about 0.

        Parameters
        ----------
        level : float
            The confidence level of the intervals.

        Returns
        -------
        DataFrame
            Columns term, importance, low and high, in descending order of importance.
        """
        importances, errors = self._importances
        margins = _compute_t_multiplier(level, self._context.scheme.cluster_count) * errors
        table = pd.DataFrame(
            {
                "term": self._transformer.term_names,
                "importance": importances,
                "low": importances - margins,
                "high": importances + margins,
            }
        ).sort_values("importance", ascending=False, kind="stable", ignore_index=True)
        table.attrs["result_type"] = "ace_importances"
        return table

    def suggest_forms(self) -> pd.DataFrame:
        """Find the curves that are close to a familiar form, up to scale and shift.

        Returns
        -------
        DataFrame
            Columns term, function, form, r2 (at least 0.98; NaN for a flat f) and description.
        """
        context, target, rows = self._context, self._target_fit, []
        curves = [
            ("g", context.target, target.basis, target.coefficients[:, 0], context.data.target)
        ]
        for j, coefficients in enumerate(self._fit.split_coefficients()[: len(self.predictors)]):
            basis, values = self._fit.terms[j].bases[0], context.data.predictors[:, j]
            curves.append(("f", context.predictors[j], basis, coefficients, values))
        for function, column, basis, coefficients, values in curves:
            if match := find_familiar_form(column, basis, coefficients, values):
                form, r2 = match
                closeness = "flat" if np.isnan(r2) else f"close to {form} (R² = {r2:.3f})"
                description = f"{function}({column.name}) is {closeness}."
                rows.append((column.name, function, form, r2, description))
        return pd.DataFrame(rows, columns=["term", "function", "form", "r2", "description"])

    def suggest_interaction(self) -> tuple[str, ...] | None:
        """Return a pair of predictors whose interaction this fit misses, or None.

        The pair adds at least 0.02 to the held-out correlation. Up to 20 predictors are searched.
        """
        return self._missed_pair

    def sample_rows(self, max_count: int) -> tuple[pd.DataFrame, pd.Series]:
        """Return the predictors and the target of at most `max_count` random fitted rows."""
        context = self._context
        rows = context.data.take(
            context.shuffled_indices[: check_integer("max_count", max_count, 1)]
        )
        columns = map(Column.to_series, context.predictors, rows.predictors.T, strict=True)
        return pd.concat(columns, axis=1), context.target.to_series(rows.target)

    def build_typical_row(self) -> pd.DataFrame:
        """Return one row of predictors to edit and predict: medians, and the commonest classes."""
        pairs = zip(self._context.predictors, self._context.data.predictors.T, strict=True)
        return pd.concat([column.find_typical_value(values) for column, values in pairs], axis=1)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, and the held-out and in-sample figures."""
        names = ("cv_correlation", "cv_accuracy", "sample_correlation", "interactions")
        return super().to_dict() | {name: getattr(self, name) for name in names}

    def summarize(self) -> dict[str, str]:
        """Return the labeled, formatted values that the command prints and notebooks show."""
        summary = {"Correlation on held-out rows": f"{self.cv_correlation:z.4f}"}
        if self.cv_accuracy is not None:
            summary["Accuracy on held-out rows"] = f"{self.cv_accuracy:.1%}"
        if self._missed_pair is not None:
            summary["Missed interaction"] = " × ".join(self._missed_pair)
        status = "the maximum" if self.certified else "the best found"
        resampling = f"up to {DEFAULT_RESAMPLE_COUNT} permutations"
        return summary | {
            "Correlation in the sample": f"{self.correlation:.4f} ({status})",
            "p-value": f"{format_pvalue(self.pvalue)} ({resampling})",
            "Rows": f"{self.n:,}",
            "Kappa": "free" if self.kappa is None else f"{self.kappa:g}",
            "Algorithm": self.algorithm,
        }

    @cached_property
    def _missed_pair(self) -> tuple[str, ...] | None:
        def get_baseline() -> float:
            exact = self if self.algorithm == "exact" else self.at(self.kappa, algorithm="exact")
            return exact.cv_correlation

        with limit_blas_threads():
            term = self._context.find_missed_interaction(self.kappa, get_baseline)
        return None if term is None else tuple(self.predictors[j] for j in term.column_indices)

    @cached_property
    def _fit(self) -> AdditiveFit:
        with limit_blas_threads():
            return self._context.fitter.fit_terms(self._target_fit)

    @property
    def _transformer(self) -> AceTransformer:
        return AceTransformer(self._context.target, self._context.predictors, self._fit)

    @cached_property
    def _fold_fits(self) -> list[AdditiveFit]:
        with limit_blas_threads():
            return [fold.fitter.fit(self.kappa, self.algorithm) for fold in self._context.folds]

    @cached_property
    def _band_errors(self) -> list[FloatArray]:
        context = self._context
        with limit_blas_threads():
            return context.jackknife.estimate_errors(
                context.grids, self._fit, self.kappa, self.algorithm
            )

    @cached_property
    def _importances(self) -> tuple[FloatArray, FloatArray]:
        """Each term's importance, and its standard error."""
        context, names = self._context, self._transformer.term_names
        with limit_blas_threads():
            increases = estimate_importances(context.data, context.folds, self._fold_fits, names)
        variances = list(map(context.scheme.estimate_mean_variance, increases))
        return increases.mean(axis=1), np.sqrt(variances)


def check_options(kappa: float | None, algorithm: str) -> float | None:
    """Validate `algorithm`, and return the validated `kappa`."""
    check_choice("algorithm", algorithm, ALGORITHMS)
    if kappa is None and algorithm != "regularized":
        return None
    return check_number("kappa", kappa, 0, 1)


def _compute_t_multiplier(level: float, cluster_count: int) -> float:
    level = check_number("level", level, 0, 1, inclusive=False)
    return float(stdtrit(max(cluster_count - 1, 1), (1 + level) / 2))
