"""Confidence bands: the jackknife variance of each transformation, and its smoothing bias."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from tcore.ace._cholesky import invert_cholesky
from tcore.ace._curves import Grids
from tcore.ace._fit import AdditiveFit, Fitter
from tcore.ace._moments import SufficientStatistics, TrainingData, compute_gram
from tcore.ace._penalty import Penalties, compute_whitener
from tcore.utils import FloatArray, IntArray

JACKKNIFE_FOLD_COUNT = 32

_MIN_VARIANCE_RATIO = 1e-6
# Together, these limit the cached fitters to about 200 MB.
_MAX_CACHED_COEFFICIENTS, _MAX_CACHED_JACKKNIVES = 210, 6
# Least recently used first. An entry is released with its key.
_cached_fitters: WeakKeyDictionary[Jackknife, list[Fitter]] = WeakKeyDictionary()


class Jackknife:
    """The delete-a-fold jackknife, with knots and penalties held fixed."""

    def __init__(self, fitter: Fitter, fold_labels: IntArray) -> None:
        self._fitter, self._fold_labels = fitter, fold_labels
        self._was_used = False
        self.fold_count = int(fold_labels.max()) + 1

    def estimate_errors(
        self, grids: Grids, fit: AdditiveFit, kappa: float | None, algorithm: str
    ) -> list[FloatArray]:
        """Return the root mean squared error of each array of `grids.evaluate(fit)`.

        The squared smoothing bias is its mean under the prior that the penalty implies (Nychka,
        1988). The errors are NaN if fewer than two folds can be deleted.
        """
        fitter, estimate = self._fitter, grids.evaluate(fit)
        # A line that was shrunk to 0 is not known to be 0, so replicates leave lines unpenalized.
        diagonal = np.where(
            fitter.statistics.is_line,
            np.minimum(fit.penalty_diagonal, fitter.smoother.diagonal),
            fit.penalty_diagonal,
        )
        replicates = []
        for replicate_fitter in self._get_replicate_fitters():
            target = replicate_fitter.fit_target(kappa, algorithm)
            is_compatible = len(replicate_fitter.statistics.costs) == len(diagonal)
            penalty = diagonal if is_compatible else replicate_fitter.smoother.diagonal
            values = grids.evaluate(replicate_fitter.regress_terms(target, penalty))
            # The sign of a free g is arbitrary.
            is_reversed = kappa is None and np.cov(values[0], estimate[0])[0, 1] < 0
            replicates.append([-each for each in values] if is_reversed else values)
        if (count := len(replicates)) < 2:
            return [np.full(len(each), np.nan) for each in estimate]
        variances = [(count - 1) * np.var(each, axis=0) for each in zip(*replicates, strict=True)]
        biases = _estimate_squared_biases(grids, fitter, fit, diagonal, kappa)
        return [np.sqrt(variance + bias) for variance, bias in zip(variances, biases, strict=True)]

    def _get_replicate_fitters(self) -> Iterable[Fitter]:
        """The fitters do not depend on κ, so they are cached once a second κ needs them."""
        is_first_use, self._was_used = not self._was_used, True
        iterator = _iterate_replicate_fitters(self._fitter, self._fold_labels)
        if is_first_use or len(self._fitter.statistics.gram) > _MAX_CACHED_COEFFICIENTS:
            return iterator
        fitters = _cached_fitters[self] = _cached_fitters.pop(self, []) or list(iterator)
        for stale_key in list(_cached_fitters)[:-_MAX_CACHED_JACKKNIVES]:
            _cached_fitters.pop(stale_key, [])
        return fitters


def _iterate_replicate_fitters(fitter: Fitter, fold_labels: IntArray) -> Iterator[Fitter]:
    """Yield the fitter without each fold in turn, by subtracting the fold's Gram matrix."""
    data, full, smoother = fitter.get_data(), fitter.statistics, fitter.smoother

    def take_other_folds(label: int) -> TrainingData:
        return data.take(np.flatnonzero(fold_labels != label))

    for label in np.flatnonzero(np.bincount(fold_labels)).tolist():
        deleted = data.take(np.flatnonzero(fold_labels == label))
        gram = full.gram - compute_gram(deleted, full.terms, full.target_basis)
        gram[gram < 1e-11 * full.gram] = 0.0  # An emptied basis function must be exactly 0.
        statistics = SufficientStatistics.from_gram(full.terms, full.target_basis, gram, full.n)
        # Without its one extreme row, the target has next to no variance on the same knots.
        is_collapsed = full.widths is not None and (
            full.widths @ statistics.target_covariance @ full.widths
            < _MIN_VARIANCE_RATIO * (full.widths @ full.target_covariance @ full.widths)
        )
        if not (statistics.is_target_constant or is_collapsed):
            start = smoother.quotient.start
            yield replace(
                fitter,
                statistics=statistics,
                smoother=Penalties(statistics).build_smoother(smoother.weights, start),
                get_data=partial(take_other_folds, label),
            )


def _estimate_squared_biases(
    grids: Grids, fitter: Fitter, fit: AdditiveFit, diagonal: FloatArray, kappa: float | None
) -> list[FloatArray]:
    statistics, smoother = fitter.statistics, fitter.smoother
    noise = (1 - fit.sample_correlation**2) / statistics.n
    whitener = compute_whitener(statistics, diagonal)
    # The prior variance is noise / penalty, with the noise that the penalty was tuned for.
    inflation = 1.0 if fit.design_effects is None else fit.design_effects[statistics.term_indices]
    scales = np.sqrt(noise * inflation * diagonal)
    factor = statistics.expand_parameters(whitener.T @ whitener * scales)
    blocks = np.split(factor, np.cumsum([term.size for term in fit.terms])[:-1])
    term_biases = [
        ((grid.design @ block) ** 2).sum(axis=1)
        for grid, block in zip(grids.terms, blocks, strict=True)
    ]
    # g is the regression of Σf on its basis, divided by the squared correlation.
    root = invert_cholesky(smoother.quotient.denominator)
    eigenvalues, eigenvectors = np.linalg.eigh(Penalties(statistics).roughness)
    scale = smoother.weights[-1] / statistics.n * noise / max(fit.sample_correlation**2, 1e-2)
    factor = root.T @ root @ eigenvectors * np.sqrt(scale * np.maximum(eigenvalues, 0))
    deviations = grids.target.design @ statistics.expand_target_parameters(factor)
    return [(deviations**2).sum(axis=1) * (kappa != 1), *term_biases]


def tabulate_bands(grids: Grids, fit: AdditiveFit, margins: Sequence[FloatArray]) -> pd.DataFrame:
    """Return g and every f, plus and minus `margins`, in long format."""
    names = [grids.target.columns[0].name, *(term.name for term in fit.terms)]
    estimates = grids.evaluate(fit)
    sizes, estimate, margin = (
        list(map(len, estimates)),
        np.concatenate(estimates),
        np.concatenate(margins),
    )
    inputs: list[list[object]] = [[], []]
    for grid, size in zip([grids.target, *grids.terms], sizes, strict=True):
        points = [each.ravel() for each in np.meshgrid(*grid.decode_axes(), indexing="ij")]
        # Iterating over an Index gives Python numbers and Timestamps, which can share a column.
        inputs[0].extend(pd.Index(points[0]))
        inputs[1].extend(pd.Index(points[1]) if len(points) > 1 else [np.nan] * size)
    columns = {
        "term": np.repeat(names, sizes),
        "x": inputs[0],
        "estimate": estimate,
        "low": estimate - margin,
        "high": estimate + margin,
        "function": np.repeat(["g", "f"], [sizes[0], sum(sizes[1:])]),
    }
    has_interactions = any(term.is_interaction for term in fit.terms)
    return pd.DataFrame(columns | ({"x2": inputs[1]} if has_interactions else {}))
