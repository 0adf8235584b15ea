"""A control variate for the block-wise estimator, from a low-rank approximation of the angles.

Blocks multiply the null variance by up to twice their number. With A_ij ≈ −φ_i·φ_j from the Nyström
method, sums over all pairs take linear time. Only the approximation error is left to the blocks.
"""

import numpy as np

from tcore.trace._embedding import Embedding
from tcore.trace._moments import MAX_DENSE_ROWS, center_angles
from tcore.utils import FloatArray, IntArray, jit_compile_fastmath, map_parallel

_MIN_LANDMARKS, _MAX_LANDMARKS = 48, 384
_MAX_LANDMARK_CELLS = 30_000_000
_CHUNK_ROWS = 512
_TASK_COUNT = 8


class LowRankAngles:
    """The features φ of `embedding`.

    `residual_fraction` is the fraction of ΣA² that they do not explain.
    """

    def __init__(self, embedding: Embedding, rng: np.random.Generator) -> None:
        self._embedding, n = embedding, len(embedding)
        count = int(np.clip(_MAX_LANDMARK_CELLS // n, _MIN_LANDMARKS, _MAX_LANDMARKS))
        indices = rng.choice(n, count + MAX_DENSE_ROWS, replace=False)
        self._landmarks, validation = embedding[indices[:count]], embedding[indices[count:]]
        angles = self._landmarks.compute_angles(self._landmarks)
        means = angles.mean(axis=0)
        eigenvalues, eigenvectors = np.linalg.eigh(means + means[:, None] - means.mean() - angles)
        is_kept = eigenvalues > max(eigenvalues[count // 2], 1e-9 * eigenvalues[-1])
        self._projection = eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept])
        self._center = means @ self._projection
        # The Nyström method shrinks the angles, so the coefficient is fitted on other rows.
        features, exact = self._compute_features(validation), validation.compute_angles(validation)
        approximate = -features @ features.T
        np.fill_diagonal(approximate, 0)
        center_angles(approximate)
        center_angles(exact)
        product = float(np.vdot(exact, approximate))
        self._coefficient = product / (float(np.vdot(approximate, approximate)) or np.inf)
        explained = self._coefficient * product / (float(np.vdot(exact, exact)) or np.inf)
        self.residual_fraction = max(1 - explained, 0.0)

    def compute_corrections(
        self, blocks: IntArray, parts: IntArray, labels: IntArray
    ) -> tuple[float, float]:
        """Return what to add to T₁ from `blocks`, and to T₂ from `parts` of the slices `labels`."""
        n, width = len(blocks), self._projection.shape[1] + 2
        partitions = np.stack([blocks, parts + blocks.max() + 1])
        shape = int(partitions.max()) + 1, width

        def sum_chunks(starts: IntArray) -> FloatArray:
            sums, buffer = np.zeros(shape), np.empty(_CHUNK_ROWS * len(self._landmarks))
            for start in starts.tolist():
                rows = slice(start, start + _CHUNK_ROWS)
                features = self._compute_features(self._embedding[rows], buffer)
                for partition in partitions:
                    _add_features(features, partition[rows], sums)
            return sums

        tasks = np.array_split(np.arange(0, n, _CHUNK_ROWS), _TASK_COUNT)
        sums = np.sum(list(map_parallel(sum_chunks, tasks, -1)), axis=0)
        block_sums, part_sums = np.split(sums, [blocks.max() + 1])
        part_labels, slice_sums = (
            np.empty(len(part_sums), np.intp),
            np.zeros((labels.max() + 1, width)),
        )
        part_labels[parts] = labels
        np.add.at(slice_sums, part_labels, part_sums)
        overall = _compute_mean(block_sums.sum(axis=0)[None]) - _compute_mean(block_sums)
        within = _compute_mean(slice_sums) - _compute_mean(part_sums)
        return self._coefficient * overall, self._coefficient * within

    def _compute_features(self, rows: Embedding, buffer: FloatArray | None = None) -> FloatArray:
        features = rows.compute_angles(self._landmarks, buffer) @ self._projection
        features -= self._center
        return np.asarray(features)


def _compute_mean(sums: FloatArray) -> float:
    """Return the mean of −φ_i·φ_j within sets, from each set's (size, Σ‖φ‖², Σφ)."""
    sizes, squared_norms, totals = sums[:, 0], sums[:, 1], sums[:, 2:]
    pair_sums = np.vecdot(totals, totals) - squared_norms
    return -float((pair_sums / np.maximum(sizes - 1, 1)).sum() / sizes.sum())


@jit_compile_fastmath
def _add_features(features: FloatArray, labels: IntArray, sums: FloatArray) -> None:
    for i in range(len(features)):
        row, totals, squared_norm = features[i], sums[labels[i], 2:], 0.0
        for k in range(len(row)):
            totals[k] += row[k]
            squared_norm += row[k] * row[k]
        sums[labels[i], 0] += 1
        sums[labels[i], 1] += squared_norm
