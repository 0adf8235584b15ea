"""Heller, Heller and Gorfine's test: a 2 × 2 χ² for the balls around every pair of rows.

Each row ranks the others by distance, once. A ball is then a bit set over those ranks, and the size
of an intersection is a population count, so a permutation needs no sort.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tcore.measures._base import (
    Evaluation,
    Measure,
    PermutationEvaluation,
    get_identity_permutation,
)
from tcore.measures._prepared import PreparedSample
from tcore.utils import FloatArray, IntArray, Seed, jit_compile, jit_compile_fastmath

type RankArray = NDArray[np.uint16]
type WordArray = NDArray[np.uint64]

_ZERO, _ONE, _ALL_BITS = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
# A rank's word index is `rank >> _WORD_SHIFT`, and its bit index is `rank & _BIT_MASK`.
_WORD_SHIFT, _BIT_MASK = np.uint64(6), np.uint64(63)


class NeighborRanks(NamedTuple):
    """At [i, j]: the rank of row j by distance from row i, and the last rank tied with it."""

    ranks: RankArray
    last_ranks: RankArray


@dataclass(frozen=True, kw_only=True)
class Hhg(Measure):
    """Heller, Heller and Gorfine's sum of χ². Its strength is the root mean square φ."""

    name = "hhg"
    title = "HHG"
    description = "Whether each row has the same near neighbors in both variables, at every scale."
    max_rows = 1_000

    standardize: bool = False

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        fixed, permuted, is_swapped = prepared.order_by_permutation_cost(self.standardize)
        n = len(prepared.sample)
        order, neighbors = rank_neighbors(fixed.distances)
        if permuted.variable.is_categorical:
            # This loop moves the fixed variable's rows, as the inverse permutation would.
            sizes, is_swapped = np.bincount(permuted.labels), not is_swapped
            class_order = np.argsort(permuted.labels, stable=True)
            bounds = np.append(0, np.cumsum(sizes))
            compute_scores = partial(_compute_class_statistics, neighbors, class_order, bounds)
            pair_count = int(sizes @ sizes)
        else:
            last_ranks = np.take_along_axis(neighbors.last_ranks, order, axis=1)
            other = rank_neighbors(permuted.distances)[1]
            compute_scores = partial(
                _compute_statistics, order.T.copy(), last_ranks.T.copy(), other
            )
            pair_count = n * n
        statistic = float(compute_scores(get_identity_permutation(n))[0])
        return PermutationEvaluation(
            statistic=statistic,
            # χ² / (n − 2) is the squared φ coefficient of one table.
            strength=(statistic / (n * (n - 1) * (n - 2))) ** 0.5,
            scheme=prepared.scheme,
            rng=rng,
            compute_scores=compute_scores,
            cost=5 * pair_count,
            permutes_predictors=is_swapped,
        )


def rank_neighbors(distances: FloatArray) -> tuple[RankArray, NeighborRanks]:
    """Sort the rows by distance from each row, with the row itself before its duplicates."""
    order = np.argsort(distances - np.eye(len(distances)), axis=1).astype(np.uint16)
    neighbors = NeighborRanks(np.empty_like(order), np.empty_like(order))
    _fill_ranks(distances, order, neighbors)
    return order, neighbors


@jit_compile
def _fill_ranks(distances: FloatArray, order: RankArray, neighbors: NeighborRanks) -> None:
    n = len(distances)
    for i in range(n):
        last_rank, radius = n - 1, np.inf
        for rank in range(n - 1, -1, -1):
            j = order[i, rank]
            if distances[i, j] < radius:
                last_rank, radius = rank, distances[i, j]
            neighbors.ranks[i, j] = rank
            neighbors.last_ranks[i, j] = last_rank


@jit_compile
def _count_bits(word: np.uint64) -> np.uint64:
    """LLVM compiles this idiom to one instruction."""
    word = word - ((word >> _ONE) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@jit_compile
def _get_prefix_mask(rank: np.uint64) -> np.uint64:
    return (np.uint64(2) << (rank & _BIT_MASK)) - _ONE


@jit_compile_fastmath
def _compute_chi_square(n: int, first_rank: int, second_rank: int, joint_count: np.int32) -> float:
    """The pair itself is excluded from both balls. An empty margin makes `deviation` 0."""
    m, r, c = n - 2.0, first_rank - 1.0, second_rank - 1.0
    deviation, margins = m * (joint_count - 2.0) - r * c, r * (m - r) * c * (m - c)
    return float(m * deviation * deviation / (margins if margins > 0 else 1.0))


def _count_words(bit_count: int) -> int:
    return (bit_count + 63) // 64


def _compute_statistics(
    order: RankArray, last_ranks: RankArray, other: NeighborRanks, permutations: IntArray
) -> FloatArray:
    n, statistics = len(order), np.empty(len(permutations))
    remaining, balls = np.empty((2, _count_words(n), n), np.uint64)
    workspace: tuple[Any, ...] = (
        remaining,
        balls,
        np.empty(n, np.uint16),
        np.empty(n, np.uint16),
        np.empty(n, np.int32),
    )
    for draw, permutation in enumerate(permutations.astype(np.uint32)):
        remaining.fill(_ALL_BITS)
        statistics[draw] = _sum_over_pairs(order, last_ranks, *other, permutation, *workspace)
    return statistics


@jit_compile_fastmath
def _sum_over_pairs(
    order: RankArray,
    last_ranks: RankArray,
    other_ranks: RankArray,
    other_last_ranks: RankArray,
    permutation: IntArray,
    remaining: WordArray,
    balls: WordArray,
    current_ranks: RankArray,
    current_last_ranks: RankArray,
    joint_counts: IntArray,
) -> float:
    """Shrink the fixed variable's balls around all rows in lockstep, so that each pass vectorizes.

    `order[t, i]` is the row of rank t from row i, and `last_ranks[t, i]` the last rank tied with
    it. Bits stand for ranks in the other variable. `balls` copies `remaining` where a tie ends.
    """
    n, total = len(order), 0.0
    for step in range(n - 1):
        t = n - 1 - step
        for i in range(n):
            center, neighbor = permutation[i], permutation[order[t, i]]
            current_ranks[i] = other_ranks[center, neighbor]
            current_last_ranks[i] = other_last_ranks[center, neighbor]
            joint_counts[i] = 0
        for w in range(len(balls)):
            word = np.uint64(w)
            for i in range(n):
                rank, last = np.uint64(current_ranks[i]), np.uint64(current_last_ranks[i])
                copy_mask = _ZERO - np.uint64(last_ranks[t, i] == t)
                balls[w, i] = ball = (remaining[w, i] & copy_mask) | (balls[w, i] & ~copy_mask)
                remaining[w, i] ^= np.uint64(rank >> _WORD_SHIFT == word) << (rank & _BIT_MASK)
                full_mask = _ZERO - np.uint64(last >> _WORD_SHIFT > word)
                edge_mask = _ZERO - np.uint64(last >> _WORD_SHIFT == word)
                mask = full_mask | edge_mask & _get_prefix_mask(last)
                joint_counts[i] += _count_bits(ball & mask)
        for i in range(n):
            total += _compute_chi_square(
                n, last_ranks[t, i], current_last_ranks[i], joint_counts[i]
            )
    return total


def _compute_class_statistics(
    neighbors: NeighborRanks, class_order: IntArray, bounds: IntArray, permutations: IntArray
) -> FloatArray:
    """A ball that reaches another class holds every row, so only same-class pairs contribute."""
    workspace = np.empty((2, _count_words(len(class_order))), np.uint64)
    members = permutations.take(class_order, axis=1).astype(np.uint32)
    return np.array([_sum_within_classes(*neighbors, each, bounds, *workspace) for each in members])


@jit_compile_fastmath
def _sum_within_classes(
    ranks: RankArray,
    last_ranks: RankArray,
    members: IntArray,
    bounds: IntArray,
    words: WordArray,
    prefix_counts: WordArray,
) -> float:
    total = 0.0
    for h in range(len(bounds) - 1):
        group = members[bounds[h] : bounds[h + 1]]
        for i in group:
            for w in range(len(words)):
                words[w] = _ZERO
            for j in group:
                rank = np.uint64(ranks[i, j])
                words[rank >> _WORD_SHIFT] |= _ONE << (rank & _BIT_MASK)
            count = _ZERO
            for w in range(len(words)):
                prefix_counts[w] = count
                count += _count_bits(words[w])
            for j in group:
                last = np.uint64(last_ranks[i, j])
                word = last >> _WORD_SHIFT
                count = prefix_counts[word] + _count_bits(words[word] & _get_prefix_mask(last))
                if j != i:
                    total += _compute_chi_square(
                        len(members), last_ranks[i, j], len(group) - 1, np.int32(count)
                    )
    return total
