"""A sample with the intermediate results that several measures share."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
lazy from scipy.spatial.distance import squareform

from tcore.core import (
    Sample,
    Variable,
    argsort_rows,
    compute_distances,
    encode_points,
    rescale_points,
)
from tcore.resampling import ResamplingScheme, create_scheme
from tcore.utils import FloatArray, IntArray

# A permutation test holds up to four n × n matrices, and visits every pair in every permutation.
MAX_MATRIX_ROWS = 3_000


@dataclass(eq=False)
class PreparedVariable:
    """A variable whose distances are computed on first use."""

    variable: Variable
    standardize: bool = False

    @cached_property
    def labels(self) -> IntArray:
        """The class of each row of a single column, numbered consecutively from 0."""
        return np.unique(self.variable.values[:, 0], return_inverse=True)[1]

    @cached_property
    def points(self) -> FloatArray:
        """The rows in Euclidean space, in an arbitrary unit."""
        return rescale_points(encode_points(self.variable, standardize=self.standardize))

    @cached_property
    def distances(self) -> FloatArray:
        return self.compute_distance_block(slice(None), slice(None))

    def compute_distance_block(
        self, rows: slice | IntArray, columns: slice | IntArray
    ) -> FloatArray:
        if self.variable.is_categorical:
            return np.not_equal.outer(self.labels[rows], self.labels[columns]).astype(np.float64)
        return compute_distances(self.points[rows], self.points[columns])

    @cached_property
    def median_distances(self) -> tuple[float, float]:
        """The lower and upper medians of the distances, among at most `MAX_MATRIX_ROWS` rows."""
        if len(self.variable) <= MAX_MATRIX_ROWS:
            return _compute_median_distances(self.distances)
        # These include the first and last row in sorted order, so they are not all equal.
        positions = np.linspace(0, len(self.variable) - 1, MAX_MATRIX_ROWS).round().astype(np.intp)
        indices = argsort_rows(self.variable.values)[positions]
        return _compute_median_distances(self.compute_distance_block(indices, indices))


@dataclass(eq=False)
class PreparedSample:
    """A sample that caches its distances and its resampling scheme between measures."""

    sample: Sample
    _variables: dict[bool, tuple[PreparedVariable, PreparedVariable]] = field(
        default_factory=dict, init=False, repr=False
    )

    @cached_property
    def scheme(self) -> ResamplingScheme:
        return create_scheme(self.sample)

    def get_variables(self, standardize: bool) -> tuple[PreparedVariable, PreparedVariable]:
        """Return the target and the predictors."""
        if standardize not in self._variables:
            self._variables[standardize] = (
                PreparedVariable(self.sample.target, standardize),
                PreparedVariable(self.sample.predictors, standardize),
            )
        return self._variables[standardize]

    def order_by_permutation_cost(
        self, standardize: bool
    ) -> tuple[PreparedVariable, PreparedVariable, bool]:
        """Return (fixed, permuted, whether `permuted` is the predictors), for a symmetric measure.

        The cheapest variable to permute is categorical, then scalar, then multivariate.
        """
        target, predictors = self.get_variables(standardize)
        target_rank, predictor_rank = (
            (each.variable.is_categorical, each.variable.is_scalar) for each in (target, predictors)
        )
        if predictor_rank > target_rank:
            return target, predictors, True
        return predictors, target, False


def _compute_median_distances(distances: FloatArray) -> tuple[float, float]:
    """Return the lower and upper median over pairs; over the positive ones if most are 0."""
    pairs = squareform(distances, checks=False)
    zero_count = len(pairs) - np.count_nonzero(pairs)
    skipped_count = zero_count if zero_count > len(pairs) // 2 else 0
    upper = (skipped_count + len(pairs)) // 2
    pairs.partition(upper)
    lower = pairs[upper] if (len(pairs) - skipped_count) % 2 else pairs[:upper].max()
    return float(lower), float(pairs[upper])


def compute_gaussian_dissimilarities(distances: FloatArray, bandwidth: float) -> FloatArray:
    """Return 1 − exp(−(distances / bandwidth)²)."""
    # Beyond 7 bandwidths the kernel is 0 to double precision, and exp is slow near underflow.
    kernel: FloatArray = np.minimum(distances, 7 * bandwidth)
    kernel /= bandwidth
    kernel *= kernel
    np.negative(kernel, out=kernel)
    np.exp(kernel, out=kernel)
    return np.subtract(1, kernel, out=kernel)
