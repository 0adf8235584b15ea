"""Slices by predictions of the target that were fitted on other folds.

k-means slices ignore the target, so T falls as irrelevant predictors are added. Rows are compared
only within a fold, because predictions from different folds depend on each other's targets.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from tcore.core import (
    Sample,
    Slicing,
    as_variable,
    compute_ranks,
    compute_slices,
    get_default_slice_count,
)
from tcore.trace._backend import AngleBackend
from tcore.trace._pairwise_backend import PairwiseBackend
from tcore.trace._regression import (
    FeatureEncoder,
    Regression,
    compute_principal_axes,
    standardize_robustly,
)
from tcore.utils import FloatArray, IntArray, Seed, UndefinedError, create_rng, run_checkpoint

FOLD_COUNT = 5
MIN_FOLD_ROWS = 4

_MAX_TRAINING_ROWS = 10_000
_MAX_TRAINING_CELLS = 4_000_000
_CHUNK_ROWS = 8192
_MAX_RESPONSES = 12
_LANDMARK_COUNT = 64
_NEIGHBOR_COUNT = 8


@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    """Each row's fold, and its predicted features of the target, in the sample's order."""

    folds: IntArray
    predictions: FloatArray
    seed: int

    @classmethod
    def fit(cls, sample: Sample, backend: AngleBackend, folds: IntArray, seed: Seed) -> Self:
        rng, predictors = create_rng(seed), sample.predictors
        max_rows = max(_MAX_TRAINING_CELLS // predictors.column_count, _MAX_TRAINING_ROWS // 10)
        indices = np.sort(rng.permutation(len(sample))[: min(max_rows, _MAX_TRAINING_ROWS)])
        encoder = FeatureEncoder(predictors, indices)
        features = encoder.encode(indices)
        responses = _compute_responses(sample, backend, indices, rng)
        is_scalar, is_all_encoded = sample.target.is_scalar, len(indices) == len(sample)
        predictions = np.empty((len(sample), 1 if is_scalar else responses.shape[1]))
        for fold in np.unique(folds):
            run_checkpoint()
            training = np.flatnonzero(folds[indices] != fold)
            model = Regression(features.take(training), encoder.terms, responses[training], rng)
            columns = slice(None)
            if is_scalar:
                best = _select_response(model.cv_predictions, responses[training, 0])
                columns = slice(best, best + 1)
            held_out = np.flatnonzero(folds == fold)
            for chunk in np.split(held_out, range(_CHUNK_ROWS, len(held_out), _CHUNK_ROWS)):
                rows = features.take(chunk) if is_all_encoded else encoder.encode(chunk)
                predictions[chunk] = model.predict(rows)[:, columns]
        return cls(folds, predictions, int(rng.integers(1 << 63)))

    def compute_slices(self, slices: int | None) -> Slicing:
        """Cut each fold into at most `slices` slices, numbered by their first prediction."""
        labels = np.zeros(len(self.folds), np.intp)
        requested = slices or get_default_slice_count(len(labels))
        for fold in np.unique(self.folds):
            indices = np.flatnonzero(self.folds == fold)
            predictions = self.predictions[indices]
            count = slices or max(min(requested, len(indices) // MIN_FOLD_ROWS), 2)
            # As a stack of matrices, the columns keep their relative scales in k-means.
            variable = as_variable(predictions[:, :, None], "predictions")
            with suppress(UndefinedError):
                clusters = compute_slices(variable, count, self.seed).labels
                means = np.bincount(clusters, predictions[:, 0]) / np.bincount(clusters)
                labels[indices] = np.argsort(np.argsort(means))[clusters]
        count = int(labels.max()) + 1
        note = f"Sliced by held-out predictions: up to {count:,} slices in each of "
        return Slicing(labels, count, (f"{note}{len(np.unique(self.folds))} folds.",))


def _compute_responses(
    sample: Sample, backend: AngleBackend, indices: IntArray, rng: np.random.Generator
) -> FloatArray:
    """Return functions of the target whose conditional means determine the slices."""
    values = sample.target.values[indices]
    if sample.target.is_scalar:
        ranks = compute_ranks(values[:, 0])
        # The first two find changes in location, and the last finds changes in spread.
        scores = special.ndtri(ranks), standardize_robustly(values), np.cos(2 * np.pi * ranks)
        return np.column_stack(scores)
    if sample.target.is_categorical or not isinstance(backend, PairwiseBackend):
        sizes = np.bincount(values[:, 0].astype(np.intp))
        count = 1 if np.count_nonzero(sizes) <= 2 else min(np.count_nonzero(sizes), _MAX_RESPONSES)
        return np.asarray(values == np.argsort(-sizes, stable=True)[:count], np.float64)
    # Principal coordinates of the angles, by the Nyström method.
    embedding = backend.embedding[np.argsort(backend.order)[indices]]
    angles = embedding.compute_angles(embedding[rng.permutation(len(indices))[:_LANDMARK_COUNT]])
    angles -= angles.mean(axis=1, keepdims=True)
    components = angles @ compute_principal_axes(angles, _MAX_RESPONSES)
    scales = components.std(axis=0)
    return np.asarray(
        components / np.sqrt(np.maximum(scales, 1e-6 * scales[0]) * scales[0] + 1e-300)
    )


def _select_response(predictions: FloatArray, normal_scores: FloatArray) -> int:
    """Return the column of `predictions` whose neighbors are closest in the target's ranks."""
    ranks = special.ndtr(normal_scores)[np.argsort(predictions.T, stable=True)]
    lags = range(1, min(_NEIGHBOR_COUNT, len(normal_scores) // 2) + 1)
    distances = sum(np.abs(ranks[:, lag:] - ranks[:, :-lag]).mean(axis=1) for lag in lags)
    return int(np.argmin(distances))
