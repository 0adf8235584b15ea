"""Trace correlation of grouped rows, from the pairs of rows in different groups only.

Rows of one subject predict each other, so their pairs are left out of T₁ and T₂ alike. Let M[g, h]
be the sum of A·W over the pairs between groups g and h. Then T₁ − T₂ = −ΣM, and flipping one sign
per group gives its null distribution, with variance 2ΣM² and third cumulant −8·trace(M³).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tcore.trace._backend import (
    AngleBackend,
    AngleSummary,
    CategoricalBackend,
    argsort_labels,
    cross_labels,
)
from tcore.trace._pairwise_backend import PairwiseBackend
from tcore.trace._scalar_backend import ScalarBackend
from tcore.utils import FloatArray, IntArray, jit_compile, jit_compile_fastmath

# Unions of independent groups are independent, so M needs no more rows than this.
_MAX_CLUSTERS = 64
_STRIP_ROWS = 64


@dataclass(frozen=True, eq=False)
class GroupedAngles:
    """The angles of `backend` between rows with different `groups`, in the backend's order."""

    backend: AngleBackend
    groups: IntArray

    def summarize(self, labels: IntArray, *, with_moments: bool = True) -> AngleSummary:
        backend = self.backend
        moments = backend.summarize(labels, with_moments=with_moments).moments
        parts = backend.split_slices(labels)
        within_means = self._exclude_own_group(backend.compute_mean_angles(parts), parts)
        return AngleSummary(self.compute_row_means(), within_means, labels, moments)

    def compute_row_means(self) -> FloatArray:
        return self._exclude_own_group(self.backend.get_row_means(), self.backend.get_blocks())

    def _exclude_own_group(self, means: FloatArray, labels: IntArray) -> FloatArray:
        """Return row values whose mean in each label is the mean angle between its groups."""
        cells = cross_labels(labels, self.groups)
        sizes, cell_sizes = np.bincount(labels), np.bincount(cells)[cells]
        pair_counts = sizes[labels] - cell_sizes
        sums = means * (sizes[labels] - 1)
        sums -= self.backend.compute_mean_angles(cells) * (cell_sizes - 1)
        pair_totals = np.maximum(np.bincount(labels, pair_counts), 1)
        label_means = (np.bincount(labels, sums) / pair_totals)[labels]
        deviations = (sums - pair_counts * label_means) * (sizes / pair_totals)[labels]
        return np.asarray(label_means + deviations)


def merge_slices(labels: IntArray, groups: IntArray, min_group_count: int) -> IntArray:
    """Merge consecutive slices until each one holds rows of at least `min_group_count` groups."""
    _, first_rows = np.unique(cross_labels(labels, groups), return_index=True)
    group_counts = np.bincount(labels[first_rows])
    if group_counts.min() >= min_group_count:
        return labels
    merged, merged_count = np.empty(len(group_counts), np.intp), 0
    pending_groups: set[int] = set()
    for h, slice_groups in enumerate(np.split(groups[first_rows], np.cumsum(group_counts)[:-1])):
        merged[h] = merged_count
        pending_groups.update(slice_groups.tolist())
        if len(pending_groups) >= min_group_count:
            merged_count, pending_groups = merged_count + 1, set()
    return np.asarray(np.minimum(merged, max(merged_count - 1, 0))[labels])


class _PairWeights(NamedTuple):
    """W_ij = by_slice[h] if rows i and j share slice h, minus offsets[i] + offsets[j]."""

    labels: IntArray
    by_slice: FloatArray
    offsets: FloatArray
    clusters: IntArray


def compute_cluster_products(angles: GroupedAngles, labels: IntArray) -> FloatArray:
    """Return −M, with a zero diagonal, for at most `_MAX_CLUSTERS` unions of groups."""
    backend = angles.backend.winsorize()
    weights = _compute_pair_weights(labels, _assign_clusters(angles.groups))
    row_means = GroupedAngles(backend, angles.groups).compute_row_means()
    offsets = row_means - row_means.mean() / 2
    products = np.zeros((weights.clusters.max() + 1,) * 2)
    match backend:
        case ScalarBackend(positions=positions):
            _add_separable_products(-positions - offsets, positions - offsets, weights, products)
        case CategoricalBackend(angle=angle, class_sizes=sizes):
            _add_separable_products(-offsets, angle - offsets, weights, products)
            # Rows are sorted by class, and the angle within a class is 0, not `angle`.
            for stop, size in zip(np.cumsum(sizes).tolist(), sizes.tolist(), strict=True):
                subset = _select_rows(weights, slice(stop - size, stop))
                _add_separable_products(np.zeros(size), np.full(size, -angle), subset, products)
        case PairwiseBackend():
            blocks = backend.get_blocks()
            for indices in np.split(argsort_labels(blocks), np.cumsum(np.bincount(blocks))[:-1]):
                embedding, subset = backend.embedding[indices], _select_rows(weights, indices)
                buffer, row_offsets = np.empty(_STRIP_ROWS * len(indices)), offsets[indices]
                for start in range(0, len(indices), _STRIP_ROWS):
                    stop = start + _STRIP_ROWS
                    strip = embedding[start:stop].compute_angles(embedding[:stop], buffer)
                    _add_strip_products(strip, start, row_offsets, *subset, products)
            products *= blocks.max() + 1
    np.fill_diagonal(products, 0)
    return np.asarray(-(products + products.T))


def _assign_clusters(groups: IntArray) -> IntArray:
    """Assign groups to clusters in turn, by decreasing size."""
    sizes = np.bincount(groups)
    clusters = np.empty(len(sizes), np.intp)
    clusters[np.argsort(-sizes, stable=True)] = np.arange(len(sizes)) % _MAX_CLUSTERS
    return clusters[groups]


def _compute_pair_weights(labels: IntArray, clusters: IntArray) -> _PairWeights:
    """Center W over the pairs between clusters."""
    n, sizes, cells = len(labels), np.bincount(labels), cross_labels(labels, clusters)
    within_counts = sizes[labels] - np.bincount(cells)[cells]
    by_slice = sizes / (n * np.maximum(np.bincount(labels, within_counts), 1))
    row_sums, pair_counts = by_slice[labels] * within_counts, n - np.bincount(clusters)[clusters]
    offsets = row_sums / pair_counts - row_sums.sum() / pair_counts.sum() / 2
    return _PairWeights(labels, by_slice, offsets, clusters)


def _select_rows(weights: _PairWeights, indices: IntArray | slice) -> _PairWeights:
    labels, by_slice, offsets, clusters = weights
    return _PairWeights(labels[indices], by_slice, offsets[indices], clusters[indices])


def _add_separable_products(
    p: FloatArray, q: FloatArray, weights: _PairWeights, products: FloatArray
) -> None:
    """Add A_ij·W_ij for each i < j to `products`, if A_ij = p_i + q_j. This takes O(n) time."""
    slice_sums = np.zeros((len(weights.by_slice), 2, len(products)))
    _scan_separable_products(p, q, *weights, slice_sums, np.zeros((4, len(products))), products)


@jit_compile_fastmath
def _scan_separable_products(
    p: FloatArray,
    q: FloatArray,
    labels: IntArray,
    slice_weights: FloatArray,
    weight_offsets: FloatArray,
    clusters: IntArray,
    slice_sums: FloatArray,
    sums: FloatArray,
    products: FloatArray,
) -> None:
    """For each cluster's earlier rows, keep Σp and Σ1 by slice, and Σp, Σ1, Σpβ and Σβ in all."""
    for j in range(len(p)):
        cluster, offset, weight = clusters[j], weight_offsets[j], slice_weights[labels[j]]
        row, within, value = products[cluster], slice_sums[labels[j]], q[j]
        for g in range(len(row)):
            row[g] += (
                weight * (within[0, g] + value * within[1, g])
                - offset * (sums[0, g] + value * sums[1, g])
                - (sums[2, g] + value * sums[3, g])
            )
        within[0, cluster] += p[j]
        within[1, cluster] += 1
        sums[0, cluster] += p[j]
        sums[1, cluster] += 1
        sums[2, cluster] += p[j] * offset
        sums[3, cluster] += offset


@jit_compile
def _add_strip_products(
    strip: FloatArray,
    first_row: int,
    angle_offsets: FloatArray,
    labels: IntArray,
    slice_weights: FloatArray,
    weight_offsets: FloatArray,
    clusters: IntArray,
    products: FloatArray,
) -> None:
    for i in range(first_row, first_row + len(strip)):
        angles, row, weight = strip[i - first_row], products[clusters[i]], slice_weights[labels[i]]
        for j in range(i):
            centered = angles[j] - angle_offsets[i] - angle_offsets[j]
            pair_weight = weight * (labels[j] == labels[i]) - weight_offsets[i] - weight_offsets[j]
            row[np.uintp(clusters[j])] += centered * pair_weight
