"""Held-out correlation and importance, and the selection of interactions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import ceil

import numpy as np

from tcore.ace._basis import MONOTONE_CONSTRAINTS, Term
from tcore.ace._constraints import MonotoneCone, remove_span
from tcore.ace._design import build_design_matrix, select_blocks, split_rows
from tcore.ace._fit import DEFAULT_KAPPA, AdditiveFit, Fitter
from tcore.ace._moments import SufficientStatistics, TrainingData
from tcore.ace._penalty import compute_whitener
from tcore.resampling import ResamplingScheme
from tcore.utils import FloatArray, InputError, IntArray

FOLD_COUNT = 5
MAX_AUTO_INTERACTION_PREDICTORS = 20

# Folds are scored until this many rows are held out, when the standard error is below 0.003.
_MAX_HELD_OUT_ROWS = 200_000
_SCREENING_BIN_COUNTS = (2, 3, 5)
_MIN_ROWS_PER_SCREENING_CELL = 5
_MIN_SCREENING_Z = 3.0
_MIN_IMPORTANCE_Z = 2.0
_CANDIDATES_PER_STEP = 2


@dataclass(frozen=True, eq=False)
class Fold:
    """The fitter of one training set, and the indices of the rows that it excludes."""

    held_out: IntArray
    fitter: Fitter


def iterate_splits(fold_labels: IntArray) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield the training and held-out indices of as many folds as the precision requires."""
    labels = np.flatnonzero(np.bincount(fold_labels))
    for label in labels[: ceil(len(labels) * _MAX_HELD_OUT_ROWS / len(fold_labels))]:
        is_held_out = fold_labels == label
        if not is_held_out.all():
            yield np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)


def build_folds(data: TrainingData, terms: Sequence[Term], fold_labels: IntArray) -> list[Fold]:
    """Choose knots and smoothing anew for each fold. A fold with a constant target is skipped."""
    return [
        Fold(held_out, fitter)
        for training, held_out in iterate_splits(fold_labels)
        if (fitter := Fitter.from_data(data, terms, training))
    ]


def compute_held_out_correlation(
    data: TrainingData, folds: Sequence[Fold], fits: Sequence[AdditiveFit]
) -> float:
    """Pool the covariances of the fitted and the actual scores over each fold's held-out rows."""
    pooled = np.zeros((2, 2))
    for fold, fit in zip(folds, fits, strict=True):
        rows, loadings = data.take(fold.held_out), _compute_loadings(fold.fitter, fit)
        pair = np.array([fit.compute_scores(rows.predictors), fit.target.transform(rows.target)])
        pair -= pair[:, :1]  # A constant becomes exactly 0, which centering alone might not give.
        pair -= np.average(pair, axis=1, weights=rows.sample_weight, keepdims=True)
        if rows.sample_weight is not None:
            pair *= np.sqrt(rows.sample_weight)[:, None]
        flattened = (pair @ loadings).reshape(2, -1)
        pooled += flattened @ flattened.T
    scale = np.sqrt(pooled[0, 0] * pooled[1, 1])
    return float(np.clip(pooled[0, 1] / scale, -1, 1)) if scale > 0 else 0.0


def estimate_importances(
    data: TrainingData,
    folds: Sequence[Fold],
    fits: Sequence[AdditiveFit],
    term_names: Sequence[str],
) -> FloatArray:
    """Return each row's contribution to each term's importance, with shape (terms, n).

    A term's importance is the mean of its row: the increase in held-out squared error when the
    term is removed and the others are refitted to the same g, which has variance 1.
    """
    increases, weights = np.zeros((len(term_names), len(data))), np.zeros(len(data))
    for fold, fit in zip(folds, fits, strict=True):
        loadings = _compute_loadings(fold.fitter, fit)
        refits = _refit_without_terms(fold.fitter.statistics, fit, term_names)
        for chunk in split_rows(len(fold.held_out)):
            indices = fold.held_out[chunk]
            rows = data.take(indices)
            weights[indices] = rows.weights
            design = build_design_matrix(select_blocks(fit.terms, rows.predictors))
            actual = fit.target.transform(rows.target)
            errors = (actual - design.multiply(fit.coefficients)) @ loadings
            for name, coefficients in refits.items():
                reduced_errors = (actual - design.multiply(coefficients)) @ loadings
                increase = (reduced_errors**2 - errors**2).sum(axis=1)
                increases[term_names.index(name), indices] = increase
    return increases * (weights / weights.mean()) if folds else increases


def _refit_without_terms(
    statistics: SufficientStatistics, fit: AdditiveFit, term_names: Sequence[str]
) -> dict[str, FloatArray]:
    """Return the coefficients of `fit` without each of its terms that is in `term_names`."""
    whitener = compute_whitener(statistics, fit.penalty_diagonal)
    whitened = whitener @ fit.target.covariances
    cone, refits = None, {}
    if fit.target.directions is not None:
        cone = MonotoneCone.from_directions(statistics, whitener, fit.target.directions)
    for j, term in enumerate(fit.terms):
        if term.name not in term_names:
            continue
        removed = whitener[:, statistics.term_indices == j]
        reduced = remove_span(whitened, removed)
        if cone is not None and (is_other := cone.term_indices != j).any():
            normals = remove_span(cone.normals[:, is_other], removed)
            reduced = replace(cone, normals=normals).project(reduced[:, 0])[0][:, None]
        refits[term.name] = reduced
    if not refits:
        return {}
    coefficients = statistics.expand_parameters(whitener.T @ np.hstack(list(refits.values())))
    return dict(zip(refits, np.hsplit(coefficients, len(refits)), strict=True))


def select_interactions(
    data: TrainingData,
    initial_terms: Sequence[Term],
    fold_labels: IntArray,
    max_count: int,
    min_gain: float,
    kappa: float | None,
    baseline: float | None = None,
) -> list[Term]:
    """Add pairs while each is important and raises the held-out correlation by `min_gain`.

    `baseline` is the held-out correlation of `initial_terms`, if the caller has computed it.
    """
    terms = list(initial_terms)
    while len(terms) < len(initial_terms) + max_count:
        for candidate in screen_interactions(data, terms)[:_CANDIDATES_PER_STEP]:
            if baseline is None:
                baseline_fits = _fit_folds(data, terms, fold_labels, kappa)
                baseline = compute_held_out_correlation(data, *baseline_fits)
            try:
                folds, fits = _fit_folds(data, [*terms, candidate], fold_labels, kappa)
            except InputError:  # The pair would exceed MAX_COEFFICIENTS.
                continue
            correlation = compute_held_out_correlation(data, folds, fits)
            if (
                correlation > baseline + min_gain
                and _compute_importance_z(data, folds, fits, candidate) > _MIN_IMPORTANCE_Z
            ):
                terms.append(candidate)
                baseline = correlation
                break
        else:
            break
    return terms[len(initial_terms) :]


def screen_interactions(data: TrainingData, terms: Sequence[Term]) -> list[Term]:
    """Return the new pairs whose cell means explain the residuals of `terms`, strongest first."""
    fitter = Fitter.from_data(data, terms)
    if fitter is None:
        return []
    # If the additive fit finds nothing, its g is arbitrary, so g = y is screened too.
    fits = [fitter.fit(kappa) for kappa in (DEFAULT_KAPPA, 1.0)]
    residuals = [
        fit.target.transform(data.target) - fit.compute_scores(data.predictors) for fit in fits
    ]
    responses = np.vstack(
        [each.T[:3] / (each.T[:3].std(axis=1)[:, None] + 1e-9) for each in residuals]
    )
    eligible = [
        term
        for term in terms
        if not term.is_interaction and term.constraint not in MONOTONE_CONSTRAINTS
    ]
    bin_counts = [
        count
        for count in _SCREENING_BIN_COUNTS
        if count**2 * _MIN_ROWS_PER_SCREENING_CELL <= len(data)
    ]
    bins = {
        (term.name, count): _bin_column(data, term.column_indices[0], count)
        for term in eligible
        for count in bin_counts
    }
    existing, scored = {frozenset(term.column_indices) for term in terms}, []
    for first, second in combinations(eligible, 2):
        candidate = build_interaction(first, second)
        scores = [
            _score_cell_means(bins[first.name, count], bins[second.name, count], responses)
            for count in bin_counts
        ]
        z = max(scores, default=0.0)
        if z > _MIN_SCREENING_Z and frozenset(candidate.column_indices) not in existing:
            scored.append((z, candidate))
    return [term for _, term in sorted(scored, key=lambda item: -item[0])]


def build_interaction(first: Term, second: Term) -> Term:
    return Term(f"{first.name} × {second.name}", first.column_indices + second.column_indices)


def _fit_folds(
    data: TrainingData, terms: Sequence[Term], fold_labels: IntArray, kappa: float | None
) -> tuple[list[Fold], list[AdditiveFit]]:
    folds = build_folds(data, terms, fold_labels)
    return folds, [fold.fitter.fit(kappa) for fold in folds]


def _compute_importance_z(
    data: TrainingData, folds: Sequence[Fold], fits: Sequence[AdditiveFit], term: Term
) -> float:
    (increases,) = estimate_importances(data, folds, fits, [term.name])
    if data.clusters is not None:
        increases = np.bincount(data.clusters, increases)[np.unique(data.clusters)]
    variance = ResamplingScheme(len(increases)).estimate_mean_variance(increases)
    return float(increases.mean() / (variance**0.5 + 1e-100))


def _compute_loadings(fitter: Fitter, fit: AdditiveFit) -> FloatArray:
    """Return the matrix that maps scores to the scale of the class indicators, with norm 1.

    On that scale each class counts by its frequency, as in Goodman and Kruskal's τ.
    """
    coefficients = fit.target.coefficients
    if coefficients.shape[1] == 1:
        return np.ones((1, 1))
    loadings = coefficients.T * fitter.statistics.target_means
    return np.asarray(loadings / np.linalg.norm(loadings))


def _bin_column(data: TrainingData, column_index: int, bin_count: int) -> IntArray:
    """Return quantile bins, or one bin for each of the commonest values or classes."""
    values = data.predictors[:, column_index]
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if data.level_counts[column_index] is None and len(distinct) > bin_count:
        midranks = counts.cumsum() - counts / 2
        return np.asarray((midranks * bin_count / len(values)).astype(np.intp)[codes])
    frequency_ranks = np.argsort(np.argsort(-counts, stable=True))
    return np.asarray(np.minimum(frequency_ranks, 2 * bin_count)[codes])


def _score_cell_means(first: IntArray, second: IntArray, responses: FloatArray) -> float:
    """Return the largest chi-square of a response's cell means, as a Wilson–Hilferty z-score."""
    cells = first * (second.max() + 1) + second
    sizes = np.maximum(np.bincount(cells), 1)
    chi_square = max((np.bincount(cells, each) ** 2 / sizes).sum() for each in responses)
    degrees_of_freedom = max(int(first.max() * second.max()), 1)
    variance = 2 / (9 * degrees_of_freedom)
    return float((np.cbrt(chi_square / degrees_of_freedom) - 1 + variance) / variance**0.5)
