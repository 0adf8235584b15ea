"""Sparse design matrices: basis functions evaluated at the rows, and sums of their products."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from tcore.ace._basis import Basis, Term
from tcore.utils import FloatArray, IntArray, jit_compile, jit_compile_fastmath

# One basis with its values, or two for their tensor product.
type Block = Sequence[tuple[Basis, FloatArray]]

# At most this many functions of one basis are nonzero at any value.
_BANDWIDTH = 4
# The design matrix of this many rows fits in the processor's cache.
_CHUNK_ROWS = 8_192


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """A sum of bands. In row i, band j holds `values[j, i]` from column `offsets[j, i]` on.

    Unless `is_cubic[j]`, only the first two values of band j are nonzero. Block k consists of the
    bands from `band_bounds[k]` to `band_bounds[k + 1]`: one, or several for a tensor product.
    """

    offsets: IntArray
    values: FloatArray
    is_cubic: Sequence[bool]
    band_bounds: Sequence[int]
    size: int

    def multiply_blocks(self, coefficients: FloatArray) -> FloatArray:
        """Return each block's product with `coefficients`, with shape (blocks, rows)."""
        products = np.empty(self.offsets.shape)
        padded = np.append(coefficients, np.zeros(_BANDWIDTH))
        _multiply_bands(self.offsets, self.values, padded, products)
        if len(products) == len(self.band_bounds) - 1:
            return products
        return np.add.reduceat(products, self.band_bounds[:-1])

    def multiply(self, coefficients: FloatArray) -> FloatArray:
        """Return the product with a matrix of `coefficients`, with shape (rows, its columns)."""
        return np.column_stack([self.multiply_blocks(each).sum(axis=0) for each in coefficients.T])

    def to_dense(self) -> FloatArray:
        """Return the matrix with shape (rows, `size`)."""
        dense = np.zeros((self.offsets.shape[1], self.size + _BANDWIDTH))
        rows = np.arange(len(dense))[:, None]
        for offsets, values in zip(self.offsets, self.values, strict=True):
            dense[rows, offsets[:, None] + np.arange(_BANDWIDTH)] += values
        return dense[:, : self.size]

    def scale_rows(self, factors: FloatArray) -> DesignMatrix:
        return replace(self, values=self.values * factors[:, None])

    def compute_gram(self, sample_weight: FloatArray | None = None) -> FloatArray:
        """Return X′WX, where W is the diagonal matrix of `sample_weight`."""
        sums = np.zeros((1, self.size + _BANDWIDTH, self.size + _BANDWIDTH))
        weighted = self if sample_weight is None else self.scale_rows(sample_weight)
        identity = np.arange(self.offsets.shape[1])[None]
        for start, stop in pairwise(self.band_bounds):
            left = self.offsets[:stop], self.values[:stop]
            for j in range(start, stop):
                right = self.offsets[j], weighted.values[j]
                _accumulate_products(*left, *right, self.is_cubic[j], identity, sums)
        # Only the blocks on and above the diagonal were filled, and no product is negative.
        upper = sums[0, : self.size, : self.size]
        return np.maximum(upper, upper.T)

    def compute_cross_products(self, hats: DesignMatrix, pairings: IntArray) -> FloatArray:
        """Return X′Z for each pairing, where row i of Z is row `pairing[i]` of one band of hats."""
        sums = np.zeros((len(pairings), self.size + _BANDWIDTH, hats.size))
        right = hats.offsets[0], hats.values[0]
        _accumulate_products(self.offsets, self.values, *right, False, pairings, sums)
        return sums[:, : self.size]


def build_design_matrix(blocks: Sequence[Block]) -> DesignMatrix:
    """Evaluate each block's bases at its values, which must be finite."""
    band_counts = [1 if len(block) == 1 else 2 + 2 * block[0][0].is_cubic for block in blocks]
    band_bounds = list(accumulate(band_counts, initial=0))
    offsets = np.empty((band_bounds[-1], len(blocks[0][0][1])), np.uint32)
    values = np.empty((*offsets.shape, _BANDWIDTH))
    is_cubic: list[bool] = []
    size = 0
    for block, (start, stop) in zip(blocks, pairwise(band_bounds), strict=True):
        basis, column = block[-1]
        positions = np.ascontiguousarray(basis.locate_values(column))
        knots = basis.padded_knots
        _evaluate_splines(positions, knots, basis.is_cubic, size, offsets[start], values[start])
        is_cubic += [basis.is_cubic] * (stop - start)
        if len(block) == 1:
            size += basis.size
            continue
        outer, steps = build_design_matrix([block[:1]]), np.arange(stop - start)
        offsets[start:stop] = offsets[start] + basis.size * (outer.offsets + steps[:, None])
        values[start:stop] = values[start] * outer.values[0].T[steps, :, None]
        size += basis.size * outer.size
    return DesignMatrix(offsets, values, is_cubic, band_bounds, size)


def select_blocks(terms: Sequence[Term], predictors: FloatArray) -> list[Block]:
    """Pair each term's bases with its columns of `predictors`, which has shape (rows, columns)."""
    return [
        [
            (basis, predictors[:, j])
            for basis, j in zip(term.bases, term.column_indices, strict=True)
        ]
        for term in terms
    ]


def evaluate_basis(basis: Basis, values: FloatArray) -> DesignMatrix:
    return build_design_matrix([[(basis, values)]])


def split_rows(row_count: int) -> list[slice]:
    """Return slices of a few thousand rows each. No rows give one empty slice."""
    return [slice(i, i + _CHUNK_ROWS) for i in range(0, max(row_count, 1), _CHUNK_ROWS)]


@jit_compile
def _evaluate_splines(
    positions: FloatArray,
    knots: FloatArray,
    is_cubic: bool,
    first_column: int,
    offsets: IntArray,
    values: FloatArray,
) -> None:
    lowest, highest = knots[0], knots[len(knots) - 1]
    for i in range(len(positions)):
        position = positions[i] if positions[i] > lowest else lowest
        position = position if position < highest else highest
        # Branchless bisection, since branches on the data would be mispredicted.
        k, span = 2, len(knots) - 5
        while span > 1:
            half = span >> 1
            k += half * (knots[np.uint64(k + half)] <= position)
            span -= half
        offsets[i] = first_column + k - 2
        left1, right1 = position - knots[k], knots[k + 1] - position
        w1 = left1 / (left1 + right1)
        w0, w2, w3 = 1.0 - w1, 0.0, 0.0
        if is_cubic:  # Two more steps of the Cox–de Boor recurrence.
            left2, right2 = position - knots[k - 1], knots[k + 2] - position
            left3, right3 = position - knots[k - 2], knots[k + 3] - position
            a, b = w0 / (right1 + left2), w1 / (right2 + left1)
            w0, w1, w2 = right1 * a, left2 * a + right2 * b, left1 * b
            a, b, c = w0 / (right1 + left3), w1 / (right2 + left2), w2 / (right3 + left1)
            w0, w1, w2, w3 = right1 * a, left3 * a + right2 * b, left2 * b + right3 * c, left1 * c
        values[i, 0] = w0
        values[i, 1] = w1
        values[i, 2] = w2
        values[i, 3] = w3


@jit_compile_fastmath
def _accumulate_products(
    offsets: IntArray,
    values: FloatArray,
    right_offsets: IntArray,
    right_values: FloatArray,
    is_right_cubic: bool,
    pairings: IntArray,
    sums: FloatArray,
) -> None:
    # Unsigned indices skip numba's check for a negative index.
    for pairing in range(len(pairings)):
        for j in range(len(offsets)):
            for i in range(offsets.shape[1]):
                right_row = np.uint64(pairings[pairing, i])
                first_row, column = offsets[j, i], right_offsets[right_row]
                w0, w1 = right_values[right_row, 0], right_values[right_row, 1]
                w2, w3 = right_values[right_row, 2], right_values[right_row, 3]
                for k in range(_BANDWIDTH):
                    row, value = np.uint64(first_row + k), values[j, i, k]
                    sums[pairing, row, column] += value * w0
                    sums[pairing, row, np.uint64(column + 1)] += value * w1
                    if is_right_cubic:
                        sums[pairing, row, np.uint64(column + 2)] += value * w2
                        sums[pairing, row, np.uint64(column + 3)] += value * w3


@jit_compile
def _multiply_bands(
    offsets: IntArray, values: FloatArray, coefficients: FloatArray, products: FloatArray
) -> None:
    for j in range(len(offsets)):
        for i in range(offsets.shape[1]):
            total = 0.0
            for k in range(_BANDWIDTH):
                total += values[j, i, k] * coefficients[offsets[j, i] + k]
            products[j, i] = total
