"""The test of whether predictors add information about a target, given conditioning columns.

Under conditional independence, the residual of any function of a predictor is uncorrelated with
the residual of any function of the target. Each component below sums such products over rows.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from tcore.core import Variable, as_variable
from tcore.measures._features import (
    FREQUENCY_COUNT,
    EncodedColumn,
    FeatureBlock,
    compute_rank_cosines,
    expand_cosine,
    iterate_feature_blocks,
)
from tcore.measures._residualizer import Residualizer, build_basis
from tcore.resampling import (
    MIN_PVALUE,
    ResamplingScheme,
    Whitener,
    create_column_scheme,
    estimate_tail_pvalue,
)
from tcore.utils import FloatArray, IntArray, map_parallel

# Each component's fraction of the level.
_RANK_WEIGHT, _RESIDUAL_WEIGHT, _INTERACTION_WEIGHT = 0.25, 0.55, 0.2
_HARMONIC_MEAN_FACTOR = 1.5
_MAX_TARGET_FEATURES = 8
_MAX_MODIFIERS = 10
# Residual variance that every predictor feature is assumed to have. Without it, the smoothing
# bias in a near-copy of a conditioning column would be significant.
_VARIANCE_FLOOR = 2e-3
_MIN_COPY_FRACTION = 1 - 1e-5
_RESAMPLE_COUNT = 299
_MAX_REPLICATE_CELLS = 1 << 23
_MIN_CELLS_FOR_THREADS = 50_000


class ConditionalScores(NamedTuple):
    """One value per predictor. `zscores` order predictors whose p-values underflow."""

    pvalues: FloatArray
    zscores: FloatArray
    explained_fractions: FloatArray  # Of a predictor's features, by the conditioning columns.


class _Residuals(NamedTuple):
    values: FloatArray
    penalty_indices: IntArray


class ConditionalTest:
    """Tests any number of predictors against one target and one set of conditioning columns.

    Attributes
    ----------
    remainder : ndarray
        What the conditioning columns do not predict of the target, in each row.
    notes : tuple of str
        How the groups and time were used.
    """

    def __init__(
        self,
        target: EncodedColumn,
        conditioning: Sequence[EncodedColumn],
        groups: Variable | None = None,
        time: Variable | None = None,
        seed: int = 0,
    ) -> None:
        self._seed, self._is_conditional = seed, bool(conditioning)
        features = target.compute_features()[:_MAX_TARGET_FEATURES]
        scores = features[0] if target.score is None else target.score
        basis = build_basis(conditioning, features)
        self._residualizer = Residualizer(basis)
        self.remainder = self._residualizer.subtract_fit(scores[None])[0]
        self._scheme = _choose_scheme([self.remainder, scores], groups, time)
        self.notes = self._scheme.notes
        self._whitener = None
        if not self._scheme.is_exchangeable:
            self._whitener = Whitener([self.remainder, scores], groups, time)
            self._residualizer = Residualizer(basis, self._whitener)
            whitened = self._residualize(scores).values
            structure = (groups, time) if self._whitener.keeps_rows else (None, None)
            self._scheme = _choose_scheme([whitened], *structure)
        self._rank_residuals = self._target_residuals = self._residualize(features)
        if conditioning:
            if target.score is not None:
                self._target_residuals = self._expand_residuals(scores[None], 0)
            modifiers = _compute_modifiers(conditioning)
            self._modifiers = self._whitener.aggregate(modifiers) if self._whitener else modifiers

    def score_columns(
        self, columns: Sequence[EncodedColumn], max_pvalue: float = 1.0
    ) -> ConditionalScores:
        """Test each of `columns` on its own. See `score_block` for `max_pvalue`."""
        scores = np.empty((3, len(columns)))
        blocks = iterate_feature_blocks(columns)
        workers = -1 if len(columns) * len(self.remainder) > _MIN_CELLS_FOR_THREADS else 1
        for indices, block_scores in map_parallel(
            lambda item: (item[0], self.score_block(item[1], max_pvalue)), blocks, workers
        ):
            scores[:, indices] = block_scores
        return ConditionalScores(*scores)

    def score_block(self, block: FeatureBlock, max_pvalue: float = 1.0) -> ConditionalScores:
        """Test each predictor of `block`.

        A p-value above `max_pvalue` may be only a lower bound, which saves resampling.
        """
        residuals = self._residualize(block.features)
        weights, components = zip(*self._iterate_components(block, residuals), strict=True)
        tests = np.array([self._test_products(*component) for component in components])
        pvalues, zscores = _combine_pvalues(tests[:, 0], weights), tests[:, 1].max(axis=0)
        if not self._scheme.is_exchangeable:
            is_structured = np.array(
                [
                    pvalue <= max_pvalue and self._scheme.is_needed_for(as_variable(each[:2].T, ""))
                    for pvalue, each in zip(pvalues, residuals.values, strict=True)
                ]
            )
            if is_structured.any():
                resampled = [
                    self._resample_products(predictor.values[is_structured], target)
                    for predictor, target in components
                ]
                # The scheme allows for dependent rows, and the formula for unequal variances.
                pvalues[is_structured] = np.maximum(
                    pvalues[is_structured], _combine_pvalues(np.array(resampled), weights)
                )
        features = self._residualizer.whiten(block.features)
        variances = np.maximum(features.var(axis=-1).sum(axis=-1), 1e-12)
        explained = 1 - residuals.values.var(axis=-1).sum(axis=-1) / variances
        # The residuals of a monotone copy are rounding error, which their ranks would magnify.
        pvalues[explained > _MIN_COPY_FRACTION] = 1
        return ConditionalScores(pvalues, zscores, explained)

    def _iterate_components(
        self, block: FeatureBlock, residuals: _Residuals
    ) -> Iterator[tuple[float, tuple[_Residuals, _Residuals]]]:
        # In dependent rows, how far z moves a variable's rank drifts with the variable's level.
        if self._whitener is None or not self._is_conditional:
            yield _RANK_WEIGHT, (residuals, self._rank_residuals)
        if not self._is_conditional:
            return
        # Where the conditioning columns move a variable, ranks of its residuals show more.
        if block.scores is not None:
            residuals = self._expand_residuals(block.scores)
        yield _RESIDUAL_WEIGHT, (residuals, self._target_residuals)
        # A pure interaction shows only in products with functions of the conditioning columns.
        count = 1 if block.scores is not None else FREQUENCY_COUNT
        leading = _Residuals(residuals.values[:, :count], residuals.penalty_indices[:, :count])
        values, penalty_indices = (array[:2] for array in self._target_residuals)
        products = (values[:, None] * self._modifiers).reshape(-1, values.shape[-1])
        modified = _Residuals(products, np.repeat(penalty_indices, len(self._modifiers)))
        yield _INTERACTION_WEIGHT, (leading, modified)

    def _residualize(self, features: FloatArray) -> _Residuals:
        return _Residuals(*self._residualizer.compute_residuals(features))

    def _expand_residuals(self, scores: FloatArray, index: int | slice = slice(None)) -> _Residuals:
        cosines = compute_rank_cosines(self._residualizer.subtract_fit(scores))[index]
        return self._residualize(expand_cosine(cosines, FREQUENCY_COUNT))

    def _test_products(
        self, predictor: _Residuals, target: _Residuals
    ) -> tuple[FloatArray, FloatArray]:
        """Return p-values and z-scores for the squared norm of the sum of the rows' products.

        With p_i the products in row i, the statistic is the sum of p_i · p_j over i ≠ j. Random
        signs on the rows give its cumulants, and these a Pearson III distribution.
        """
        count, _, n = predictor.values.shape
        inflation = self._residualizer.compute_variance_inflation(
            predictor.penalty_indices, target.penalty_indices
        ).reshape(count, -1)
        products = (predictor.values[:, :, None] * target.values).reshape(count, -1, n)
        sums = (predictor.values @ target.values.T).reshape(count, -1).astype(np.float64)
        moments = (products @ products.mT).astype(np.float64)
        squared_target = np.square(target.values).sum(axis=0)
        norms = np.square(predictor.values).sum(axis=1) * squared_target
        floor = _VARIANCE_FLOOR * float(squared_target.sum())
        statistic = np.vecdot(sums, sums / inflation) - norms.sum(axis=1, dtype=np.float64)
        squares = np.einsum("pij,pij->p", moments, moments)
        off_diagonal = np.maximum(1 - np.vecdot(norms, norms) / np.maximum(squares, 1e-30), 1e-6)
        std = np.sqrt(2 * (squares * off_diagonal + floor**2)) + 1e-30
        third = 8 * np.einsum("pij,pij->p", moments @ moments, moments) * off_diagonal**1.5
        shape = 4 / np.maximum(third / std**3, 0.05) ** 2
        quantile = np.maximum(shape + statistic / std * np.sqrt(shape), 0)
        # Wilson and Hilferty's cube root makes a gamma variable nearly normal.
        zscores = (np.cbrt(quantile / shape) - 1 + 1 / (9 * shape)) * np.sqrt(9 * shape)
        return special.gammaincc(shape, quantile), zscores

    @cached_property
    def _permutations(self) -> IntArray:
        rng = np.random.default_rng(self._seed)
        return self._scheme.generate_permutations(_RESAMPLE_COUNT, rng).astype(np.int32)

    def _resample_products(self, predictors: FloatArray, target: _Residuals) -> FloatArray:
        """Return p-values from null replicates of the target's residuals under the scheme."""
        count, _, n = predictors.shape
        rows = predictors.reshape(-1, n)

        def compute_statistics(targets: FloatArray) -> FloatArray:
            sums = (targets.reshape(-1, n) @ rows.T).reshape(*targets.shape[:2], count, -1)
            return np.asarray(np.square(sums, dtype=np.float64).sum(axis=(0, 3)) / n)

        batch_count = 1 + self._permutations.size * len(target.values) // _MAX_REPLICATE_CELLS
        replicates = [
            compute_statistics(target.values[:, permutations])
            for permutations in np.array_split(
                self._permutations, min(batch_count, _RESAMPLE_COUNT)
            )
        ]
        observed = compute_statistics(target.values[:, None])[0]
        return estimate_tail_pvalue(observed, np.concatenate(replicates))


class PairScore(NamedTuple):
    """The indices of the best pair, its p-value, and that adjusted for the products compared."""

    first: int
    second: int
    pvalue: float
    adjusted_pvalue: float


def screen_pairs(test: ConditionalTest, columns: Sequence[EncodedColumn]) -> PairScore:
    """Find the two `columns` whose product says most about what remains of the target."""
    by_column = [column.compute_features()[:2] for column in columns]
    column_indices = np.repeat(np.arange(len(columns)), [len(each) for each in by_column])
    features = np.vstack(by_column)
    features -= features.mean(axis=1, keepdims=True)
    squares, zscores = features**2, np.zeros((len(features), len(features)))
    for target in expand_cosine(compute_rank_cosines(test.remainder[None])[0], 2):
        centered = target - target.mean()
        variances = np.maximum(squares * centered**2 @ squares.T, 1e-12)
        zscores = np.maximum(zscores, (features * centered @ features.T) ** 2 / variances)
    is_pair = column_indices[:, None] < column_indices
    a, b = np.unravel_index(np.where(is_pair, zscores, -1).argmax(), zscores.shape)
    product = EncodedColumn.from_values("", features[a].astype(np.float64) * features[b])
    pvalue = float(test.score_columns([product]).pvalues[0])
    return PairScore(column_indices[a], column_indices[b], pvalue, pvalue * is_pair.sum())


def _choose_scheme(
    targets: Sequence[FloatArray], groups: Variable | None, time: Variable | None
) -> ResamplingScheme:
    """Return the scheme of the first of `targets` that is not exchangeable, or else of the last."""
    for values in targets:
        scheme = create_column_scheme(as_variable(values, "The target"), groups, time)
        if not scheme.is_exchangeable:
            break
    return scheme


def _compute_modifiers(conditioning: Sequence[EncodedColumn]) -> FloatArray:
    """Return the leading features of the conditioning columns, the latest column first."""
    count = 2 if 2 * len(conditioning) <= _MAX_MODIFIERS else 1
    features = [column.compute_features()[:count] for column in conditioning[::-1][:_MAX_MODIFIERS]]
    return np.vstack([each - each.mean(axis=1, keepdims=True) for each in features])


def _combine_pvalues(pvalues: FloatArray, weights: Sequence[float]) -> FloatArray:
    """Return the weighted harmonic mean (Wilson, 2019), inflated to hold its level."""
    mean = sum(weights) / (np.array(weights) @ (1 / np.maximum(pvalues, MIN_PVALUE)))
    return np.asarray(np.minimum(mean * (_HARMONIC_MEAN_FACTOR if len(weights) > 1 else 1), 1))
