"""The Monte Carlo test behind every resampled p-value."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tcore.resampling._schemes import ResamplingScheme
from tcore.utils import FloatArray, IntArray, check_integer, get_final_result, run_checkpoint

# Maps permutations of shape (count, n) to statistics of shape (count,) that rise with dependence.
type PermutationStatistic = Callable[[IntArray], FloatArray]

MAX_RESAMPLES = 10_000_000
# The floor of every p-value, so that none underflows to 0.
MIN_PVALUE = 1e-300
# At this many exceedances, the p-value's relative standard error is about a third.
DEFAULT_STOP_AFTER = 10

_TIE_TOLERANCE = 1e-10
_MIN_BATCH_SIZE = 32
_MAX_BATCH_CELLS = 1 << 19
_TAIL_FRACTION = 0.1


@dataclass(frozen=True)
class MonteCarloTest:
    """A one-sided test of `observed` against null replicates.

    Attributes
    ----------
    observed : float
        The statistic of the data.
    draw : callable
        ``draw(count, rng)`` returns `count` statistics under the null hypothesis.
    max_batch_size : int
        The largest `count` to request at once.
    scale : float
        The magnitude of the terms of the statistic, which sets the tolerance for ties.
    """

    observed: float
    draw: Callable[[int, np.random.Generator], FloatArray]
    max_batch_size: int
    scale: float = 1.0

    @classmethod
    def from_scheme(
        cls,
        statistic: PermutationStatistic,
        scheme: ResamplingScheme,
        *,
        max_batch_size: int = MAX_RESAMPLES,
        scale: float = 1.0,
    ) -> Self:
        """Compare the identity permutation with the null permutations of `scheme`.

        Under a permutation, row i pairs ``predictors[i]`` with ``target[permutation[i]]``.
        """
        return cls(
            float(statistic(np.arange(scheme.n)[None])[0]),
            lambda count, rng: statistic(scheme.generate_permutations(count, rng)),
            max(1, min(max_batch_size, _MAX_BATCH_CELLS // scheme.n)),
            scale,
        )

    def find_exceedances(self, replicates: FloatArray) -> IntArray:
        """Return the indices of the `replicates` that reach `observed`, up to rounding error."""
        tolerance = _TIE_TOLERANCE * (self.scale + abs(self.observed))
        return np.flatnonzero(replicates >= self.observed - tolerance)

    def compute_pvalue(
        self,
        n_resamples: int,
        rng: np.random.Generator,
        *,
        stop_after: int | None = None,
        extrapolate: bool = False,
    ) -> float:
        """Return (1 + exceedances) / (1 + n_resamples).

        With `stop_after`, sampling ends at that many exceedances, and the p-value is their
        fraction of the replicates (Besag and Clifford, 1991). With `extrapolate`, a statistic
        beyond every replicate gets the p-value of `estimate_tail_pvalue`.
        """
        batches: list[FloatArray] = []
        steps = self._iterate_pvalues(
            n_resamples, rng, stop_after, batches if extrapolate else None
        )
        pvalue = get_final_result(steps)
        if extrapolate and pvalue == 1 / (1 + n_resamples):
            return float(estimate_tail_pvalue(self.observed, np.concatenate(batches)))
        return pvalue

    def iterate_decisions(
        self, alpha: float, n_resamples: int, rng: np.random.Generator
    ) -> Iterator[bool]:
        """Yield, after each batch, whether p <= `alpha` is still possible. The last is final."""
        stop_after = compute_stopping_threshold(alpha, n_resamples)
        for lower_bound in self._iterate_pvalues(n_resamples, rng, stop_after):
            yield lower_bound <= alpha

    def _iterate_pvalues(
        self,
        n_resamples: int,
        rng: np.random.Generator,
        stop_after: int | None,
        batches: list[FloatArray] | None = None,
    ) -> Iterator[float]:
        """Yield a lower bound on the p-value after each batch; the last value is the p-value."""
        resample_count = exceedance_count = 0
        while resample_count < n_resamples:
            size = n_resamples if stop_after is None else max(_MIN_BATCH_SIZE, resample_count // 2)
            size = min(size, n_resamples - resample_count, self.max_batch_size)
            run_checkpoint()
            replicates = self.draw(size, rng)
            if batches is not None:
                batches.append(replicates)
            exceedances = self.find_exceedances(replicates)
            if stop_after is not None and exceedance_count + len(exceedances) >= stop_after:
                last_index = int(exceedances[stop_after - exceedance_count - 1])
                yield stop_after / (resample_count + last_index + 1)
                return
            resample_count += size
            exceedance_count += len(exceedances)
            yield (1 + exceedance_count) / (1 + n_resamples)


def check_resample_count(n_resamples: object) -> int:
    return check_integer("n_resamples", n_resamples, 1, MAX_RESAMPLES)


def compute_stopping_threshold(alpha: float, n_resamples: int) -> int:
    """Return the number of exceedances at which p > `alpha` is certain.

    >>> compute_stopping_threshold(0.05, 999)
    50
    """
    return max(1, int(alpha * (1 + n_resamples) + 1e-9))


def estimate_tail_pvalue(observed: float | FloatArray, replicates: FloatArray) -> FloatArray:
    """Return Monte Carlo p-values that extend below 1 / (1 + len(replicates)).

    `replicates` has shape (count, *observed.shape). Beyond the largest replicate, the top tenth is
    taken to be exponential, which is conservative for a normal or gamma tail. The formula is the
    predictive distribution, which allows for the error in the estimated scale.
    """
    count = len(replicates)
    reached = replicates >= observed - _TIE_TOLERANCE * (1 + np.abs(observed))
    pvalue = (1 + reached.sum(axis=0)) / (1 + count)
    tail_size = int(_TAIL_FRACTION * count)
    threshold, *tail = np.sort(replicates, axis=0)[-tail_size - 1 :]
    total_excess = np.sum(tail, axis=0) - tail_size * threshold
    is_beyond = ~reached.any(axis=0) & (total_excess > 0)
    excess = np.where(is_beyond, observed - threshold, 0) / np.where(is_beyond, total_excess, 1)
    tail_pvalue = np.maximum((tail_size + 1) / (count + 1) * (1 + excess) ** -tail_size, MIN_PVALUE)
    return np.asarray(np.where(is_beyond, np.minimum(pvalue, tail_pvalue), pvalue))
