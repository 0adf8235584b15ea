"""The permutation test of independence.

Its statistic is the squared correlation under smoothing and a search that are fixed in advance.
The observed pairing and the permuted ones are treated alike, so the test is exact.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tcore.ace._basis import Term
from tcore.ace._cholesky import invert_cholesky
from tcore.ace._design import build_design_matrix, evaluate_basis, select_blocks
from tcore.ace._moments import (
    SufficientStatistics,
    TrainingData,
    choose_bases,
    compute_gram,
    count_target_intervals,
    project_rows,
)
from tcore.ace._penalty import Penalties
from tcore.ace._solver import build_box, run_coordinate_ascent
from tcore.resampling import MonteCarloTest, ResamplingScheme
from tcore.utils import FloatArray, IntArray, jit_compile

BLOCK_COUNT = 16

_MAX_TARGET_INTERVALS = 16
_TOTAL_INTERVALS = 52
_MAX_ROW_PERMUTATION_CELLS = 4_000
_MAX_BATCH_CELLS = 1 << 17
_BOUND_MARGIN = 1e-6  # Exceeds rounding error, and the tolerance for ties.
_SWEEP_COUNT = 3
# Penalty weights per row. They grow with n to keep the degrees of freedom, and so the power.
_PREDICTOR_WEIGHT = 1 / 250
_TARGET_WEIGHT = 1 / 20


class PermutationTest:
    """The pass over the rows that the tests at every κ share.

    With an exchangeable `scheme`, the rows of `data` must be in random order. Sample weights and
    monotone constraints are ignored, since neither is part of the null hypothesis.
    """

    def __init__(
        self,
        data: TrainingData,
        terms: Sequence[Term],
        scheme: ResamplingScheme,
        seed: Sequence[int],
    ) -> None:
        data, self._seed = replace(data, sample_weight=None), seed
        self._statistic = FixedPenaltyStatistic(data, terms)
        self._max_bounds: dict[tuple[int, int | None], float] = {}
        self._pairing: RowPairing | BlockPairing
        if not scheme.is_exchangeable:
            self._pairing, self._scheme = RowPairing(self._statistic, data), scheme
        elif data.predictors.size + 2 * len(data) <= _MAX_ROW_PERMUTATION_CELLS:
            self._pairing = RowPairing(self._statistic, data)
            self._scheme = ResamplingScheme(len(data))
        else:
            self._pairing = BlockPairing(self._statistic, data)
            self._scheme = ResamplingScheme(BLOCK_COUNT)

    def build_test(self, kappa: float | None) -> MonteCarloTest:
        def compute_statistics(permutations: IntArray) -> FloatArray:
            return self._statistic.maximize(self._pairing.compute_whitened(permutations), kappa)

        batch_size = self._statistic.batch_size
        return MonteCarloTest.from_scheme(
            compute_statistics, self._scheme, max_batch_size=batch_size
        )

    def compute_pvalue(
        self, kappa: float | None, n_resamples: int, stop_after: int | None
    ) -> float:
        """Return the p-value of `build_test`, maximizing only the replicates that could count.

        Every κ has the same permutations and upper bounds, so the largest bound is cached.
        """
        test, key, max_bounds = self.build_test(kappa), (n_resamples, stop_after), []
        threshold, min_pvalue = test.observed - _BOUND_MARGIN, 1 / (1 + n_resamples)
        if self._max_bounds.get(key, np.inf) < threshold:
            return min_pvalue

        def draw_replicates(count: int, rng: np.random.Generator) -> FloatArray:
            whitened = self._pairing.compute_whitened(
                self._scheme.generate_permutations(count, rng)
            )
            replicates = self._statistic.compute_upper_bounds(whitened)
            max_bounds.append(float(replicates.max()))
            if (is_candidate := replicates >= threshold).any():
                replicates[is_candidate] = self._statistic.maximize(whitened[is_candidate], kappa)
            return replicates

        pvalue = replace(test, draw=draw_replicates).compute_pvalue(
            n_resamples, np.random.default_rng(self._seed), stop_after=stop_after
        )
        if pvalue == min_pvalue:  # Otherwise the test may have stopped early.
            self._max_bounds[key] = max(max_bounds)
        return pvalue


class FixedPenaltyStatistic:
    """The test statistic, as a function of the cross products of the two design matrices."""

    def __init__(self, data: TrainingData, terms: Sequence[Term]) -> None:
        n, predictor_count = data.predictors.shape
        default_count = count_target_intervals(n)
        interval_count = min(default_count, max(_TOTAL_INTERVALS // (predictor_count + 1), 3))
        self.terms, self.target_basis = choose_bases(
            data, terms, interval_count, min(default_count, _MAX_TARGET_INTERVALS)
        )
        gram = compute_gram(data, self.terms, self.target_basis)
        statistics = SufficientStatistics.from_gram(self.terms, self.target_basis, gram, n)
        penalties, self._widths = Penalties(statistics), statistics.widths
        # Tuned weights would depend on the observed pairing.
        weights = [weight * max(_PREDICTOR_WEIGHT * n, 1.0) for weight in penalties.unit_weights]
        weights[-1] = _TARGET_WEIGHT * n
        smoother = penalties.build_smoother(weights, np.ones(len(statistics.target_covariance)))
        self._denominator = smoother.quotient.denominator + penalties.tail_penalty
        self._target_whitener = invert_cholesky(self._denominator)
        size = len(gram) - self.target_basis.size
        self._left = smoother.whitener @ project_rows(statistics.reparameterizations, np.eye(size))
        # Centering one side is enough to turn products into covariances.
        matrix = statistics.target_reparameterization
        self._right = (matrix - statistics.target_means @ matrix) / n
        self.batch_size = max(1, _MAX_BATCH_CELLS // (size * self.target_basis.size))

    def whiten(self, cross_products: FloatArray) -> FloatArray:
        return np.asarray(self._left @ cross_products @ self._right)

    def compute_upper_bounds(self, whitened: FloatArray) -> FloatArray:
        """Bound `maximize` at every κ, by the norm of the squared canonical correlations."""
        both = whitened.reshape(-1, whitened.shape[2]) @ self._target_whitener.T
        flattened = _compute_grams(both.reshape(whitened.shape)).reshape(len(whitened), -1)
        return np.asarray(np.sqrt(np.vecdot(flattened, flattened)))

    def maximize(self, whitened: FloatArray, kappa: float | None) -> FloatArray:
        """Return the squared correlation at `kappa`, for each matrix of the stack `whitened`."""
        if kappa is None or self._widths is None:
            both = whitened @ self._target_whitener.T
            tall = both.mT if both.shape[1] < both.shape[2] else both
            return np.linalg.eigvalsh(_compute_grams(tall))[:, -1]
        numerators, box = _compute_grams(whitened), build_box(kappa, self._widths)
        low, high, _ = box
        is_lower_half = np.arange(len(low)) < len(low) / 2
        starts = np.where([is_lower_half, ~is_lower_half | (len(low) == 1)], high, low)
        points = np.tile(starts, (len(numerators), 1, 1))
        values = run_coordinate_ascent(numerators, self._denominator, box, points, _SWEEP_COUNT)
        return np.asarray(values.max(axis=1))


class RowPairing:
    """Pairs the predictors' rows with any permutation of the target's."""

    def __init__(self, statistic: FixedPenaltyStatistic, data: TrainingData) -> None:
        self._statistic = statistic
        self._predictors = build_design_matrix(select_blocks(statistic.terms, data.predictors))
        self._target = evaluate_basis(statistic.target_basis, data.target)

    def compute_whitened(self, permutations: IntArray) -> FloatArray:
        cross_products = self._predictors.compute_cross_products(self._target, permutations)
        return self._statistic.whiten(cross_products)


class BlockPairing:
    """Pairs equal blocks of the predictors' rows with any permutation of the target's blocks.

    These permutations form a group, so the test stays exact. With the products of all pairs of
    blocks precomputed, a replicate's cost is independent of n. Remainder rows are not permuted.
    """

    def __init__(self, statistic: FixedPenaltyStatistic, data: TrainingData) -> None:
        length = len(data) // BLOCK_COUNT
        blocks = np.arange(BLOCK_COUNT * length).reshape(BLOCK_COUNT, length)
        target = evaluate_basis(statistic.target_basis, data.target)

        def compute_products(start: int, pairings: IntArray = blocks) -> FloatArray:
            predictors = data.predictors[start : start + pairings.shape[1]]
            design = build_design_matrix(select_blocks(statistic.terms, predictors))
            return statistic.whiten(design.compute_cross_products(target, pairings))

        starts = range(0, blocks.size, length)
        self._products = np.array(list(data.map_tasks(compute_products, starts)))
        self._products[0] += compute_products(blocks.size, np.arange(blocks.size, len(data))[None])

    def compute_whitened(self, permutations: IntArray) -> FloatArray:
        count = len(permutations)
        totals = np.zeros((count, *self._products.shape[2:]))
        products = self._products.reshape(BLOCK_COUNT, BLOCK_COUNT, -1)
        _add_paired_blocks(products, permutations, totals.reshape(count, -1))
        return totals


@jit_compile
def _add_paired_blocks(products: FloatArray, permutations: IntArray, totals: FloatArray) -> None:
    for i in range(len(permutations)):
        for block in range(len(products)):
            total, addend = totals[i], products[block, permutations[i, block]]
            for k in range(len(total)):
                total[k] += addend[k]


def _compute_grams(stack: FloatArray) -> FloatArray:
    """Return M′M for each matrix. The copy keeps NumPy on its fast path for stacks."""
    return stack.mT.copy() @ stack
