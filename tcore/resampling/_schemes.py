"""The interface of resampling schemes, and the scheme for independent rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tcore.core import Variable
from tcore.utils import FloatArray, IntArray


def generate_permutations(count: int, n: int, rng: np.random.Generator) -> IntArray:
    """Return `count` uniformly random permutations of range(n), one per row."""
    permutations = np.tile(np.arange(n), (count, 1))
    return rng.permuted(permutations, axis=1, out=permutations)


@dataclass(frozen=True, eq=False)
class ResamplingScheme:
    """How to resample the `n` rows of one sample. This base class is for independent rows.

    Every array refers to the row order of that sample.
    """

    n: int

    @property
    def name(self) -> str:
        """The structure that resampling preserves: "rows", "groups" or "time"."""
        return "rows"

    @property
    def notes(self) -> tuple[str, ...]:
        """What a result should say about its null distribution."""
        return ()

    @property
    def is_exchangeable(self) -> bool:
        """Whether uniform permutations, and formulas derived from them, give a valid null."""
        return True

    def is_needed_for(self, predictors: Variable) -> bool:
        """Whether uniform permutations would be invalid for testing the target on `predictors`."""
        return False

    @cached_property
    def clusters(self) -> IntArray:
        """Each row's cluster, numbered from 0. Different clusters are nearly independent."""
        return np.arange(self.n)

    @cached_property
    def cluster_count(self) -> int:
        return int(self.clusters.max()) + 1

    def generate_permutations(self, count: int, rng: np.random.Generator) -> IntArray:
        """Return indices of shape (count, n), such that ``target[indices]`` is a null replicate."""
        return generate_permutations(count, self.n, rng)

    def assign_folds(self, fold_count: int, rng: np.random.Generator) -> IntArray:
        """Return each row's cross-validation fold. A cluster is never split."""
        folds = np.empty(self.cluster_count, np.intp)
        folds[rng.permutation(self.cluster_count)] = np.arange(self.cluster_count) % fold_count
        return folds[self.clusters]

    def draw_bootstrap_weights(self, count: int, rng: np.random.Generator) -> IntArray:
        """Return how often each row occurs in `count` bootstrap samples of whole clusters."""
        size = self.cluster_count
        draws = rng.integers(size, size=(count, size)) + size * np.arange(count)[:, None]
        multiplicities = np.bincount(draws.ravel(), minlength=count * size).reshape(count, size)
        return multiplicities[:, self.clusters]

    def estimate_mean_variance(self, values: FloatArray) -> float:
        """Return the cluster-robust variance of the mean of one value per row.

        It has ``cluster_count - 1`` degrees of freedom.
        """
        sums = np.bincount(self.clusters, values - values.mean())
        return float(sums @ sums) / self.n**2 * len(sums) / max(len(sums) - 1, 1)
