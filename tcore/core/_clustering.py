"""Slices for several predictors, by k-means (section 5 of the paper).

scikit-learn's `KMeans` takes longer to import than this takes to run, and allows clusters of one.
"""

import numpy as np

from tcore.core._encoding import encode_points
from tcore.core._ordering import argsort_rows, find_run_starts
from tcore.core._variable import Variable
from tcore.utils import FloatArray, IntArray, map_parallel

MAX_CLUSTERS = 1000

_MIN_TRAINING_ROWS = 2000
_TRAINING_ROWS_PER_CLUSTER = 10
_MAX_ITERATIONS = 10
# Iteration stops when less than this fraction of the rows changes cluster.
_CONVERGENCE_TOLERANCE = 0.02
_CHUNK_CELLS = 1 << 17
_MIN_CHUNKS_FOR_THREADS = 32
_MAX_ONE_HOT_CLASSES = 64
_CLASS_CODE_LENGTH = 32


def compute_clusters(
    predictors: Variable, max_cluster_count: int, rng: np.random.Generator
) -> IntArray:
    """Return labels of clusters of at least two rows. Columns are standardized first."""
    order = argsort_rows(predictors.values)
    points = _encode_predictors(predictors.take(order), rng)
    is_run_start = find_run_starts(points)
    run_indices = np.cumsum(is_run_start) - 1
    # Each distinct row is assigned once, so that rounding cannot separate equal rows.
    distinct, multiplicities = points[is_run_start], np.bincount(run_indices)
    centers = distinct
    if len(distinct) > max_cluster_count:
        centers = _fit_centers(points, max_cluster_count, rng)
    assignments = _find_nearest_centers(distinct, centers)
    is_kept = np.bincount(assignments, multiplicities, len(centers)) > 1
    labels = np.zeros(len(predictors), np.intp)
    if is_kept.any():
        is_singleton = ~is_kept[assignments]
        assignments = (np.cumsum(is_kept) - 1)[assignments]
        assignments[is_singleton] = _find_nearest_centers(distinct[is_singleton], centers[is_kept])
        labels[order] = assignments[run_indices]
    return labels


def _encode_predictors(predictors: Variable, rng: np.random.Generator) -> FloatArray:
    """Encode a column with many classes by random unit vectors, which are nearly equidistant."""
    class_counts = [0 if levels is None else len(levels) for levels in predictors.levels]
    if max(class_counts) <= _MAX_ONE_HOT_CLASSES:
        return encode_points(predictors, standardize=True)
    parts = []
    for column, class_count in zip(predictors.split(), class_counts, strict=True):
        if class_count <= _MAX_ONE_HOT_CLASSES:
            parts.append(encode_points(column, standardize=True))
        else:
            vectors = rng.normal(size=(class_count, _CLASS_CODE_LENGTH))
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            parts.append(vectors[column.values[:, 0].astype(np.intp)])
    return np.hstack(parts)


def _fit_centers(points: FloatArray, cluster_count: int, rng: np.random.Generator) -> FloatArray:
    """Run Lloyd's algorithm on a subsample, dropping each row that forms a cluster by itself."""
    size = max(_MIN_TRAINING_ROWS, _TRAINING_ROWS_PER_CLUSTER * cluster_count)
    points = points[rng.permutation(len(points))[:size]]
    centers = _init_kmeans_plusplus(points, cluster_count, rng)
    previous: IntArray = np.full(len(points), -1)
    for _ in range(_MAX_ITERATIONS):
        assignments = _find_nearest_centers(points, centers)
        if np.mean(assignments != previous) < _CONVERGENCE_TOLERANCE:
            break
        sizes = np.bincount(assignments, minlength=len(centers))
        cells = (assignments[:, None] * points.shape[1] + np.arange(points.shape[1])).ravel()
        sums = np.bincount(cells, points.ravel(), centers.size).reshape(centers.shape)
        centers, previous = sums / np.maximum(sizes, 1)[:, None], assignments
        is_too_small, is_kept = sizes < 2, sizes[assignments] > 1
        if is_too_small.any() and is_kept.sum() >= 2 * len(centers):
            points, previous = points[is_kept], assignments[is_kept]
            replacements = rng.choice(len(points), is_too_small.sum(), replace=False)
            centers[is_too_small] = points[replacements]
    return centers


def _init_kmeans_plusplus(
    points: FloatArray, cluster_count: int, rng: np.random.Generator
) -> FloatArray:
    """Draw each center with probability proportional to its squared distance from the others."""
    squared_norms = np.einsum("ij,ij->i", points, points)
    indices, min_squares = [0], np.full(len(points), np.inf)
    for uniform in rng.random(cluster_count - 1):
        last = indices[-1]
        squares = squared_norms + squared_norms[last] - 2 * (points @ points[last])
        cumulative = np.cumsum(np.clip(squares, 0, min_squares, out=min_squares))
        indices.append(int(np.searchsorted(cumulative, uniform * cumulative[-1])))
    return points[indices]


def _find_nearest_centers(points: FloatArray, centers: FloatArray) -> IntArray:
    half_squared_norms = np.einsum("ij,ij->i", centers, centers) / 2
    chunk_size = max(1, _CHUNK_CELLS // len(centers))

    def assign_chunk(start: int) -> IntArray:
        scores = points[start : start + chunk_size] @ centers.T
        scores -= half_squared_norms
        return np.asarray(scores.argmax(axis=1))

    starts = range(0, max(len(points), 1), chunk_size)
    workers = -1 if len(starts) >= _MIN_CHUNKS_FOR_THREADS else 1
    return np.concatenate(list(map_parallel(assign_chunk, starts, workers)))
