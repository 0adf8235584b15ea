"""One sample, and the work on it that every κ and algorithm shares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import comb

import numpy as np

from tcore.ace._bands import JACKKNIFE_FOLD_COUNT, Jackknife
from tcore.ace._basis import MAX_CLASSES, Basis, Term
from tcore.ace._columns import Column
from tcore.ace._cross_validation import (
    FOLD_COUNT,
    MAX_AUTO_INTERACTION_PREDICTORS,
    Fold,
    build_folds,
    iterate_splits,
    select_interactions,
)
from tcore.ace._curves import Grids
from tcore.ace._fit import DEFAULT_KAPPA, Fitter
from tcore.ace._inference import PermutationTest
from tcore.ace._moments import TrainingData
from tcore.core import Sample, argsort_rows
from tcore.resampling import MAX_RESAMPLES, MonteCarloTest, ResamplingScheme, create_scheme
from tcore.utils import FloatArray, IntArray, UndefinedError, join_names

_MIN_RELIABLE_ROWS_PER_PREDICTOR = 10
# An outlier is at least this many central ranges away from the central range.
_OUTLIER_DISTANCE = 5
_MAX_RESAMPLE_MULTIPLIER = 20
_MAX_SELECTION_ROWS = 10_000
_MAX_PAIRS = 4
# Gains in held-out correlation.
_MIN_SELECTION_GAIN = 0.002
_MIN_SUGGESTION_GAIN = 0.02


class AceContext:
    """The rows, their resampling scheme, and the fitters of the whole sample and of each fold.

    `terms` are the main effects and any named interactions. If `selects_interactions`, further
    pairs are selected from the data, separately within each fold.
    """

    def __init__(
        self, sample: Sample, terms: Sequence[Term], selects_interactions: bool, seed: int
    ) -> None:
        self.seed, self.selects_interactions = seed, selects_interactions
        (self.target,) = Column.from_variable(sample.target)
        self.predictors = Column.from_variable(sample.predictors)
        self.scheme = ResamplingScheme(len(sample))
        if sample.groups is not None or sample.time is not None:
            sample = sample.sort_by_content()
            self.scheme = create_scheme(sample)
        self._is_structured = self.scheme.name != "rows"
        data = TrainingData.from_variables(sample.target, sample.predictors, sample.sample_weight)
        is_clustered = self._is_structured and self.scheme.cluster_count < len(sample)
        self.data = replace(data, clusters=self.scheme.clusters) if is_clustered else data

        self._fixed_terms, self.terms = terms, list(terms)
        if selects_interactions:
            self.terms += self._select_interactions(terms, np.arange(len(sample)))
        fitter = Fitter.from_data(self.data, self.terms)
        if fitter is None or fitter.statistics.predictor_covariance.diagonal().max() < 1e-14:
            name = (sample.target if fitter is None else sample.predictors).name
            raise UndefinedError(
                f"Undefined: no class of {name} occurs twice, so it looks like an identifier."
            )
        self.fitter = fitter
        self._outliers = find_outlier_indices(self.data.target, fitter.statistics.target_basis)
        self._outlier_input_indices = sample.indices[self._outliers]
        self.notes = (*sample.notes, *self.scheme.notes, *self._iterate_notes())

    @cached_property
    def grids(self) -> Grids:
        return Grids.from_data(self.data, self.fitter.statistics, self.target, self.predictors)

    @cached_property
    def jackknife(self) -> Jackknife:
        return Jackknife(self.fitter, self.assign_folds(JACKKNIFE_FOLD_COUNT))

    @cached_property
    def shuffled_indices(self) -> IntArray:
        """A random order of the rows, which depends only on their content and the seed."""
        return self._create_rng().permutation(self._content_order)

    @cached_property
    def folds(self) -> list[Fold]:
        labels = self.assign_folds(FOLD_COUNT)
        if not self.selects_interactions:
            return build_folds(self.data, self.terms, labels)
        folds = []
        for training, held_out in iterate_splits(labels):
            pairs = self._select_interactions(self._fixed_terms, training)
            if fitter := Fitter.from_data(self.data, [*self._fixed_terms, *pairs], training):
                folds.append(Fold(held_out, fitter))
        return folds

    def find_missed_interaction(
        self, kappa: float | None, get_baseline: Callable[[], float]
    ) -> Term | None:
        """Return a pair that would raise the held-out correlation at `kappa` materially.

        `get_baseline` returns the exact solver's correlation on `folds`.
        """
        if not 2 <= len(self.predictors) <= MAX_AUTO_INTERACTION_PREDICTORS:
            return None
        has_same_folds = len(self.data) <= _MAX_SELECTION_ROWS and not self.selects_interactions
        baseline = get_baseline() if has_same_folds else None
        pairs = self._select_interactions(
            self.terms, self.shuffled_indices, 1, _MIN_SUGGESTION_GAIN, kappa, baseline
        )
        return pairs[0] if pairs else None

    def assign_folds(self, fold_count: int) -> IntArray:
        """Return each row's fold, which depends only on the rows' content and the seed."""
        labels = np.empty(len(self.data), np.intp)
        fold_count = min(fold_count, self.scheme.cluster_count)
        labels[self._content_order] = self.scheme.assign_folds(fold_count, self._create_rng())
        return labels

    def compute_pvalue(
        self, kappa: float | None, n_resamples: int, stop_after: int | None
    ) -> float:
        """Test the fixed terms and the first selected pair, with Bonferroni's correction."""
        kappa = self._get_test_kappa(kappa)
        pvalue = self._test.compute_pvalue(kappa, n_resamples, stop_after)
        if not self.selects_interactions:
            return pvalue
        multiplicity = comb(len(self.predictors), 2)
        if len(self.terms) > len(self._fixed_terms) and pvalue > 1 / (1 + n_resamples):
            count = (1 + n_resamples) * min(multiplicity, _MAX_RESAMPLE_MULTIPLIER) - 1
            pair_pvalue = self._pair_test.compute_pvalue(
                kappa, min(count, MAX_RESAMPLES), stop_after
            )
            pvalue = min(pvalue, multiplicity * pair_pvalue)
        return min(2 * pvalue, 1.0)

    def build_test(self, kappa: float | None) -> MonteCarloTest:
        """Return the permutation test of the terms that were fixed in advance."""
        return self._test.build_test(self._get_test_kappa(kappa))

    def describe_outliers(self, kappa: float | None, algorithm: str) -> tuple[str, ...]:
        """Name the rows that dominate a fit whose g cannot flatten them, and refit without them."""
        count, can_flatten = len(self._outliers), algorithm == "exact" and not kappa
        if can_flatten or count == 0 or self._inlier_fitter is None:
            return ()
        values = self.data.target[self._outliers]
        furthest = np.argmax(np.abs(values - np.median(self.data.target)))
        row = (
            f"row {self._outlier_input_indices[furthest] + 1:,} "
            f"(counting from 1; value {values[furthest]:.3g})"
        )
        rows, pronoun = (row, "it") if count == 1 else (f"{count:,} rows, led by {row}", "them")
        correlation = self._inlier_fitter.fit_target(kappa, algorithm).correlation
        return (
            f"Most of the variance of {self.target.name} comes from {rows}; without {pronoun} the "
            f"correlation is {correlation:.3f}. The exact solver at κ = 0 can flatten such values.",
        )

    def _select_interactions(
        self,
        terms: Sequence[Term],
        indices: IntArray,
        max_count: int = _MAX_PAIRS,
        min_gain: float = _MIN_SELECTION_GAIN,
        kappa: float | None = DEFAULT_KAPPA,
        baseline: float | None = None,
    ) -> list[Term]:
        """Select pairs on a bounded random subsample of the rows at `indices`."""
        shuffled = self.shuffled_indices
        rows = shuffled[np.isin(shuffled, indices, kind="table")][:_MAX_SELECTION_ROWS]
        labels = self.assign_folds(FOLD_COUNT)[rows]
        data = self.data.take(rows)
        return select_interactions(data, terms, labels, max_count, min_gain, kappa, baseline)

    def _get_test_kappa(self, kappa: float | None) -> float | None:
        # With outliers in y, kappa > 0 gives low power, so use kappa = 0. Outlier detection depends
        # only on y, so it is permutation-invariant and the test stays exact.
        return 0.0 if kappa and len(self._outliers) else kappa

    def _create_rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, 0])

    @cached_property
    def _content_order(self) -> IntArray:
        data = self.data
        if self._is_structured:  # The rows were sorted before the scheme was created.
            return np.arange(len(data))
        weights = [] if data.sample_weight is None else [data.sample_weight[:, None]]
        return argsort_rows(data.target[:, None], data.predictors[:, ::-1], *weights)

    @cached_property
    def _inlier_fitter(self) -> Fitter | None:
        inliers = np.delete(np.arange(len(self.data)), self._outliers)
        return Fitter.from_data(self.data, self.terms, inliers)

    @cached_property
    def _test(self) -> PermutationTest:
        return PermutationTest(
            self._get_test_data(), self._fixed_terms, self.scheme, [self.seed, 1]
        )

    @cached_property
    def _pair_test(self) -> PermutationTest:
        pair, data = self.terms[len(self._fixed_terms)], self._get_test_data()
        indices = pair.column_indices
        terms = [replace(self.terms[j], column_indices=(i,)) for i, j in enumerate(indices)]
        data = replace(
            data,
            predictors=data.predictors[:, indices],
            level_counts=tuple(data.level_counts[j] for j in indices),
        )
        terms.append(replace(pair, column_indices=(0, 1)))
        return PermutationTest(data, terms, self.scheme, [self.seed, 2])

    def _get_test_data(self) -> TrainingData:
        if not self.scheme.is_exchangeable:
            return self.data
        return self.data.take(self.shuffled_indices)

    def _iterate_notes(self) -> Iterator[str]:
        statistics, n = self.fitter.statistics, len(self.data)
        bases = [term.bases[0] for term in statistics.terms if not term.is_interaction]
        for column, basis, values in (
            *zip(self.predictors, bases, self.data.predictors.T, strict=True),
            (self.target, statistics.target_basis, self.data.target),
        ):
            if len(basis.knots) == 2 and values.min() == values.max():
                yield f"{column.name} is constant, so its f is 0."
            elif column.is_nominal and (
                pooled_count := np.count_nonzero(basis.locate_values(values) == basis.knots[-1])
            ):
                yield (
                    f"{column.name} has classes that occur once or are not among its {MAX_CLASSES} "
                    f"commonest; they count as one class, with {pooled_count:,} of the rows."
                )
        if self.target.is_nominal:
            yield f"{self.target.name} has unordered classes, so κ does not apply and g is free."
        count = len(self.predictors)
        if count > 1 and n < _MIN_RELIABLE_ROWS_PER_PREDICTOR * count:
            yield (
                f"{n} rows are few for {count} predictors, so the in-sample correlation is "
                "optimistic. Use the cross-validated one."
            )
        if self.data.sample_weight is not None:
            yield (
                f"The weighted rows count as {statistics.n:,.0f} equal ones. "
                "The p-value tests the rows without weights."
            )
        if self.selects_interactions:
            names = [term.name for term in self.terms[len(self._fixed_terms) :]]
            yield (
                f"Added {join_names(names)}, which improved the fit on held-out rows."
                if names
                else "No interaction improved the fit on held-out rows."
            )


def find_outlier_indices(target: FloatArray, basis: Basis) -> IntArray:
    """Return the rows far outside the central range, if they hold most of the target's variance."""
    no_indices = np.empty(0, np.intp)
    bottom, top = basis.central_range
    margin = _OUTLIER_DISTANCE * (top - bottom)
    minimum, maximum = basis.knots[0], basis.knots[-1]
    if bottom == top or (bottom - margin <= minimum and maximum <= top + margin):
        return no_indices
    is_outlier = (target < bottom - margin) | (target > top + margin)
    scaled = (target - bottom) / (maximum - minimum)
    is_dominant = scaled[~is_outlier].var() < scaled.var() / 2
    return np.flatnonzero(is_outlier) if is_dominant else no_indices
