"""Measures built on a distance or kernel matrix: distance correlation, HSIC, ECD and ECCFIC."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tcore.core import Direction, Sample, compute_slices, compute_within_class_sums, double_center
from tcore.measures._base import (
    Evaluation,
    Measure,
    PermutationEvaluation,
    get_identity_permutation,
    refit_under_null,
    select_sorted_rows,
)
from tcore.measures._large_sample import (
    BlockFunction,
    PairwiseSums,
    sum_absolute_differences,
    sum_blocks,
)
from tcore.measures._prepared import (
    MAX_MATRIX_ROWS,
    PreparedSample,
    PreparedVariable,
    compute_gaussian_dissimilarities,
)
from tcore.resampling import PermutationStatistic
from tcore.utils import (
    FloatArray,
    IntArray,
    Seed,
    UndefinedError,
    create_rng,
    jit_compile_fastmath,
    spawn_seeds,
)

# Beyond this size, the statistic is summed without matrices and its null is approximated.
_MAX_PERMUTED_ROWS = 1_000
# Summing all pairs of this many rows takes about a second.
_MAX_QUADRATIC_ROWS = 10_000
# One row of a matrix serves this many permutations while it is in the CPU cache.
_PERMUTATION_BLOCK_SIZE = 16


@dataclass(frozen=True, kw_only=True)
class _CovarianceMeasure(Measure):
    """The inner product of two double-centered pairwise matrices."""

    max_rows = _MAX_QUADRATIC_ROWS

    standardize: bool = False

    @abstractmethod
    def _convert_distances(self, distances: FloatArray, variable: PreparedVariable) -> FloatArray:
        """Return the dissimilarities for some of the distances of `variable`."""

    def _sum_pairs(self, prepared: PreparedSample) -> PairwiseSums:
        return sum_blocks(self._create_block_functions(prepared), len(prepared.sample))

    def _create_block_functions(
        self, prepared: PreparedSample
    ) -> tuple[BlockFunction, BlockFunction]:
        def compute_block(variable: PreparedVariable, rows: slice, columns: slice) -> FloatArray:
            return self._convert_distances(variable.compute_distance_block(rows, columns), variable)

        target, predictors = prepared.get_variables(self.standardize)
        return partial(compute_block, target), partial(compute_block, predictors)

    @abstractmethod
    def _convert_cosines(self, cosines: FloatArray, norm_product: float) -> FloatArray:
        """Map cosines of the centered matrices, whose root mean squares multiply to the second."""

    def _create_statistic(
        self, centered: FloatArray, matrix: FloatArray, variable: PreparedVariable
    ) -> tuple[PermutationStatistic, int]:
        """Return Σ A[i, j] B[π(i), π(j)] over i < j, up to a constant, and its cost."""
        if not variable.variable.is_categorical:
            return partial(_sum_permuted_products, centered, matrix), centered.size // 2
        # B has one value within classes and another between them.
        labels, sizes = variable.labels, np.bincount(variable.labels)
        weights = np.full(len(sizes), matrix[0, 0] - matrix[0, np.argmax(labels != labels[0])])
        statistic = partial(compute_within_class_sums, centered, labels, weights)
        return statistic, int(sizes @ sizes) // 2

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        if len(prepared.sample) <= _MAX_PERMUTED_ROWS:
            return self._evaluate_matrices(prepared, rng)
        matrices = self._create_block_functions(prepared)
        for matrix in matrices:  # Fill the variables' caches before several threads use them.
            matrix(slice(1), slice(1))
        sums = self._sum_pairs(prepared)
        (first, product), (_, second) = sums.compute_centered_products()
        scale = float(first * second) ** 0.5
        cosine = np.clip(product / scale, 0, 1)
        return _LargeSampleEvaluation(
            statistic=float(self._convert_cosines(cosine, scale / sums.n**2)),
            strength=float(cosine**0.5),
            approximate_pvalue=sums.compute_pvalue(matrices)
            if prepared.scheme.is_exchangeable
            else None,
            measure=self,
            prepared=prepared,
            rng=rng,
        )

    def _evaluate_matrices(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        fixed, permuted, is_swapped = prepared.order_by_permutation_cost(self.standardize)
        centered = double_center(self._convert_distances(fixed.distances, fixed))
        matrix = self._convert_distances(permuted.distances, permuted)
        # Only one matrix needs centering; the other's centered norm follows from its row means.
        means = matrix.mean(axis=1)
        square_sum = np.vdot(matrix, matrix) - matrix.size * (means.mean() ** 2 + 2 * means.var())
        scale = float(np.vdot(centered, centered) * square_sum) ** 0.5
        cosine = float(np.clip(np.vdot(centered, matrix) / scale, 0, 1))
        sum_products, cost = self._create_statistic(centered, matrix, permuted)

        def convert_scores(scores: FloatArray) -> FloatArray:
            observed = sum_products(get_identity_permutation(len(matrix))) / scale
            cosines = np.clip(cosine + 2 * (scores - observed), 0, 1)
            return self._convert_cosines(cosines, scale / matrix.size)

        return PermutationEvaluation(
            statistic=float(self._convert_cosines(np.array(cosine), scale / matrix.size)),
            strength=cosine**0.5,
            scheme=prepared.scheme,
            rng=rng,
            compute_scores=lambda permutations: sum_products(permutations) / scale,
            convert_scores=convert_scores,
            cost=cost,
            permutes_predictors=is_swapped,
        )


@dataclass(frozen=True, kw_only=True)
class _LargeSampleEvaluation(Evaluation):
    """Without an accurate `approximate_pvalue`, the test permutes a subsample."""

    statistic: float
    strength: float
    approximate_pvalue: float | None
    measure: _CovarianceMeasure
    prepared: PreparedSample
    rng: Seed

    @property
    def n(self) -> int:
        return len(self.prepared.sample)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.approximate_pvalue is not None or self.n <= MAX_MATRIX_ROWS:
            return self.prepared.scheme.notes
        note = f"The p-value is from {MAX_MATRIX_ROWS:,} of the {self.n:,} rows, drawn at random."
        return (note, *self._fallback.notes)

    def compute_pvalue(self, n_resamples: int, stop_after: int | None = None) -> float:
        return self.approximate_pvalue or self._fallback.compute_pvalue(n_resamples, stop_after)

    def is_significant(self, alpha: float, n_resamples: int) -> bool:
        if self.approximate_pvalue is None:
            return self._fallback.is_significant(alpha, n_resamples)
        return self.approximate_pvalue <= alpha

    def draw_null_statistics(self, count: int, rng: Seed | None = None) -> FloatArray:
        return refit_under_null(self.measure, self.prepared, count, self.rng, rng)

    @cached_property
    def _fallback(self) -> Evaluation:
        prepared = self.prepared
        if self.n > MAX_MATRIX_ROWS:
            prepared = PreparedSample(
                select_sorted_rows(prepared.sample, MAX_MATRIX_ROWS, self.rng)
            )
        return self.measure._evaluate_matrices(prepared, self.rng)


@dataclass(frozen=True, kw_only=True)
class DistanceCorrelation(_CovarianceMeasure):
    """Székely, Rizzo and Bakirov's distance correlation, as a V-statistic."""

    name = "dcor"
    title = "Distance correlation"
    description = "Whether rows that are far apart in one variable are far apart in the other."

    def select_rows(self, sample: Sample, rng: Seed) -> Sample:
        return select_sorted_rows(sample, None if _is_collinear(sample) else self.max_rows, rng)

    def _convert_distances(self, distances: FloatArray, variable: PreparedVariable) -> FloatArray:
        return distances

    def _sum_pairs(self, prepared: PreparedSample) -> PairwiseSums:
        if not _is_collinear(prepared.sample):
            return super()._sum_pairs(prepared)
        # The points of a binary variable are one-hot, and either column has the same distances.
        target, predictors = prepared.get_variables(self.standardize)
        return sum_absolute_differences(target.points[:, 0], predictors.points[:, 0])

    def _convert_cosines(self, cosines: FloatArray, norm_product: float) -> FloatArray:
        return np.sqrt(cosines)

    def _create_statistic(
        self, centered: FloatArray, matrix: FloatArray, variable: PreparedVariable
    ) -> tuple[PermutationStatistic, int]:
        if not variable.variable.is_scalar:
            return super()._create_statistic(centered, matrix, variable)
        return partial(_sum_scalar_products, centered, variable.points[:, 0]), centered.size // 12


@dataclass(frozen=True, kw_only=True)
class Hsic(_CovarianceMeasure):
    """Gretton and others' HSIC, with a Gaussian kernel at each variable's median distance."""

    name = "hsic"
    title = "HSIC"
    description = (
        "Whether rows alike in one variable, by a Gaussian kernel, are alike in the other."
    )

    def _convert_distances(self, distances: FloatArray, variable: PreparedVariable) -> FloatArray:
        return compute_gaussian_dissimilarities(distances, variable.median_distances[1])

    def _convert_cosines(self, cosines: FloatArray, norm_product: float) -> FloatArray:
        return cosines * norm_product


@dataclass(frozen=True, kw_only=True)
class _SlicedMeasure(Measure):
    """The fraction of the target's mean dissimilarity that lies between the predictors' slices."""

    direction = Direction.X_FROM_Y
    max_rows = MAX_MATRIX_ROWS

    slices: int | None = None
    standardize: bool = False

    @abstractmethod
    def _compute_dissimilarities(self, target: PreparedVariable) -> FloatArray: ...

    def _convert_fractions(self, fractions: FloatArray) -> FloatArray:
        return np.maximum(fractions, 0)

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        sample = prepared.sample
        slicing = compute_slices(sample.predictors, self.slices, create_rng(spawn_seeds(rng, 1)[0]))
        indices = np.flatnonzero(slicing.labels >= 0)
        if len(indices) < len(sample):
            prepared = PreparedSample(sample.take(indices))
            if prepared.sample.target.is_constant:
                name = sample.target.name
                raise UndefinedError(f"Undefined: {name} is constant in the rows used.")
        matrix = self._compute_dissimilarities(prepared.get_variables(self.standardize)[0])
        labels = slicing.labels[indices].astype(np.intp)
        n, sizes = len(labels), np.bincount(labels)
        weights = 2 / (n * sizes * matrix.mean())

        def compute_scores(permutations: IntArray) -> FloatArray:
            return 1 - compute_within_class_sums(matrix, labels, weights, permutations)

        statistic = float(self._convert_fractions(compute_scores(get_identity_permutation(n)))[0])
        return PermutationEvaluation(
            statistic=statistic,
            strength=statistic,
            scheme=prepared.scheme,
            rng=rng,
            compute_scores=compute_scores,
            convert_scores=self._convert_fractions,
            cost=int(sizes @ sizes) // 2,
            permutes_predictors=True,
            own_notes=slicing.notes,
        )


@dataclass(frozen=True, kw_only=True)
class Ecd(_SlicedMeasure):
    """Yin and Yuan's expected conditional difference, as a correlation."""

    name = "ecd"
    title = "ECD"
    description = (
        "How much smaller the distances between targets are within slices of the predictor."
    )

    def _compute_dissimilarities(self, target: PreparedVariable) -> FloatArray:
        return target.distances

    def _convert_fractions(self, fractions: FloatArray) -> FloatArray:
        return np.sqrt(super()._convert_fractions(fractions))


@dataclass(frozen=True, kw_only=True)
class Eccfic(_SlicedMeasure):
    """Ke and Yin's criterion: ECD's ratio for the dissimilarity 1 − K of a Gaussian kernel K."""

    name = "eccfic"
    title = "ECCFIC"
    description = (
        "How much more alike targets are, by a Gaussian kernel, within slices of the predictor."
    )

    def _compute_dissimilarities(self, target: PreparedVariable) -> FloatArray:
        bandwidth = float(np.hypot(*target.median_distances)) / 2**0.5
        return compute_gaussian_dissimilarities(target.distances, bandwidth)


def _is_collinear(sample: Sample) -> bool:
    """Return whether each variable's points lie on a line: it is one number, or two classes."""
    return all(
        variable.is_scalar or (variable.is_categorical and len(np.unique(variable.values)) == 2)
        for variable in (sample.target, sample.predictors)
    )


def _sum_scalar_products(
    matrix: FloatArray, values: FloatArray, permutations: IntArray
) -> FloatArray:
    sums = np.zeros(len(permutations))
    _accumulate_scalar_products(matrix, values[permutations], sums)
    return sums


def _sum_permuted_products(
    fixed: FloatArray, permuted: FloatArray, permutations: IntArray
) -> FloatArray:
    sums = np.zeros(len(permutations))
    # An unsigned index needs no wraparound check.
    inverses = np.empty((_PERMUTATION_BLOCK_SIZE, len(fixed)), np.uint32)
    _accumulate_permuted_products(fixed, permuted, permutations.astype(np.uint32), inverses, sums)
    return sums


@jit_compile_fastmath
def _accumulate_scalar_products(
    matrix: FloatArray, permuted_values: FloatArray, sums: FloatArray
) -> None:
    for start in range(0, len(sums), _PERMUTATION_BLOCK_SIZE):
        for i in range(len(matrix)):
            for draw in range(start, min(start + _PERMUTATION_BLOCK_SIZE, len(sums))):
                row, values, total = matrix[i], permuted_values[draw], 0.0
                for j in range(i):
                    total += row[j] * abs(values[j] - values[i])
                sums[draw] += total


@jit_compile_fastmath
def _accumulate_permuted_products(
    fixed: FloatArray,
    permuted: FloatArray,
    permutations: IntArray,
    inverses: IntArray,
    sums: FloatArray,
) -> None:
    """`inverses` is workspace for the inverses of one block of permutations."""
    for start in range(0, len(sums), _PERMUTATION_BLOCK_SIZE):
        block = permutations[start : start + _PERMUTATION_BLOCK_SIZE]
        for draw in range(len(block)):
            for i in range(len(fixed)):
                inverses[draw, block[draw, i]] = i
        for k in range(len(permuted)):
            for draw in range(len(block)):
                i = inverses[draw, k]
                fixed_row, permuted_row, permutation, total = (
                    fixed[i],
                    permuted[k],
                    block[draw],
                    0.0,
                )
                for j in range(i):
                    total += fixed_row[j] * permuted_row[permutation[j]]
                sums[start + draw] += total
