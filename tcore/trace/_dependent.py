"""Estimates and p-values for rows that are not exchangeable: groups, time series and panels."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from threading import Lock
from typing import Any

import numpy as np
from scipy import special

from tcore.core import Variable, argsort_rows
from tcore.resampling import MonteCarloTest, ResamplingScheme, estimate_tail_pvalue
from tcore.trace._backend import AngleBackend
from tcore.trace._distributions import compute_moment_pvalue, compute_normal_pvalue
from tcore.trace._grouped import GroupedAngles, compute_cluster_products, merge_slices
from tcore.trace._options import TraceOptions
from tcore.trace._pvalue import Significance
from tcore.trace._statistic import Estimate, compute_statistics
from tcore.utils import FloatArray, IntArray, Seed, create_rng

# With fewer groups, sign flips cannot give small p-values, so the scheme's permutations are used.
_MIN_GROUPS_FOR_SIGN_FLIPS = 12
_MIN_REPLICATES, _MAX_REPLICATES = 49, 199
_MAX_STORED_CELLS = 40_000_000
_MAX_BATCH_CELLS = 1 << 18
# Larger folds are split into interleaved parts, which keeps pairwise work linear in n.
_MAX_STRATUM_ROWS = 1024
_MAX_SIGN_FLIP_BATCH = 4096


@dataclass(frozen=True, eq=False, kw_only=True)
class DependentEstimate(Estimate):
    """An estimate whose null distribution comes from a resampling scheme.

    `overall` is the null expectation of `within`, as it is for exchangeable rows.

    Attributes
    ----------
    test : MonteCarloTest
        Its statistic has null mean 0, and standard deviation `null_std`.
    null_std, null_skewness : float
    default_significance : Significance
        The p-value of the "auto" method.
    """

    test: MonteCarloTest
    null_std: float
    null_skewness: float
    default_significance: Significance

    @property
    def null_variance(self) -> float:
        return float(self.null_std / self.moments.sigma) ** 2 if self.moments.sigma else 0.0

    @property
    def normalized(self) -> float:
        return self.test.observed / self.null_std if self.null_std else 0.0

    @property
    def spread(self) -> float:
        return 1.0

    @property
    def skewness(self) -> float:
        return self.null_skewness

    def compute_pvalue(self, options: TraceOptions, seed: Seed) -> Significance:
        match options.method:
            case "normal":
                return Significance(float(compute_normal_pvalue(self.normalized)), "normal")
            case "moments":
                pvalue = compute_moment_pvalue(self.normalized, self.skewness, 1.0)
                return Significance(float(pvalue), "moments")
            case "permutation":
                rng = create_rng(seed)
                return Significance(
                    self.test.compute_pvalue(options.n_resamples, rng), "permutation"
                )
        return self.default_significance


class DependentNull:
    """The null hypothesis of `scheme` for one target. All its tests share the replicates."""

    def __init__(self, scheme: ResamplingScheme, target: Variable, seed: Seed) -> None:
        self.scheme, self._target, self._seed = scheme, target, seed
        self._recipients: IntArray | None = None
        self._lock = Lock()

    def estimate(
        self,
        backend: AngleBackend,
        labels: IntArray,
        indices: IntArray,
        *,
        folds: IntArray | None = None,
        reverse: bool = False,
    ) -> DependentEstimate:
        """Estimate T for the backend's rows, which are the scheme's rows at `indices`.

        Slices that are nested in `folds` are compared with their folds, since a fold of adjacent
        times is homogeneous whatever the predictors. With `reverse`, the scheme's target is
        the sliced variable, and not the backend's.
        """
        clusters = self.scheme.clusters[indices]
        group_count = np.count_nonzero(np.bincount(clusters))
        if self.scheme.name == "groups" and group_count >= _MIN_GROUPS_FOR_SIGN_FLIPS:
            merged = merge_slices(labels, clusters, 2)
            if merged.any():
                return _estimate_between_groups(GroupedAngles(backend, clusters), merged)
        row_numbers = np.full(self.scheme.n, -1)
        row_numbers[indices] = np.arange(len(indices))
        labels_by_rank = labels[np.argsort(self._target.values[indices, 0])] if reverse else labels
        estimate, strata = compute_statistics(backend, labels), None
        if folds is not None:
            part_count = -(-np.bincount(folds).max() // _MAX_STRATUM_ROWS)
            strata = np.unique_inverse(folds * part_count + indices % part_count).inverse_indices
            overall = compute_statistics(backend, strata, with_moments=False).within
            estimate = replace(estimate, overall=overall, difference=overall - estimate.within)

        def compute_differences(recipients: IntArray) -> FloatArray:
            # Among a subset of rows, the subset's own values are assigned by rank.
            rows = row_numbers[recipients]
            rows = rows[rows >= 0].reshape(len(rows), -1)
            labelings = labels[rows]
            if reverse:
                np.put_along_axis(labelings, rows, labels_by_rank, axis=1)
            replicates = compute_statistics(backend, labelings, with_moments=False)
            if strata is None:
                return np.asarray(replicates.difference)
            overall = compute_statistics(backend, strata[rows], with_moments=False).within
            scale = estimate.overall / np.where(overall > 0, overall, np.inf)
            return np.asarray((overall - replicates.within) * scale)

        return self._estimate_by_resampling(estimate, compute_differences)

    def _estimate_by_resampling(
        self, estimate: Estimate, compute_differences: Callable[[IntArray], FloatArray]
    ) -> DependentEstimate:
        recipients, batch_size = self._get_recipients(), self._batch_size
        batches = np.split(recipients, range(batch_size, len(recipients), batch_size))
        replicates = np.concatenate([compute_differences(batch) for batch in batches])
        mean, std = float(replicates.mean()), float(replicates.std())
        # If every replicate is a perfect fit, the slices carry no information about the target.
        is_degenerate = std <= 1e-12 * estimate.overall or not estimate.moments.sigma
        overall = (estimate.overall or 1.0) if is_degenerate else estimate.overall - mean
        difference = 0.0 if is_degenerate else float(estimate.difference - mean)
        std, scores = (0.0, 0 * replicates) if is_degenerate else (std, (replicates - mean) / std)
        pvalue = 1.0 if is_degenerate else float(estimate_tail_pvalue(difference / std, scores))
        test = MonteCarloTest(
            difference,
            lambda count, rng: compute_differences(self._draw_recipients(count, rng)) - mean,
            batch_size,
            float(estimate.overall),
        )
        return DependentEstimate(
            **_get_fields(replace(estimate, overall=overall, difference=difference)),
            test=test,
            null_std=std,
            null_skewness=float(np.mean(scores**3)),
            default_significance=Significance(pvalue, "permutation"),
        )

    @property
    def _batch_size(self) -> int:
        return max(1, _MAX_BATCH_CELLS // self.scheme.n)

    def _get_recipients(self) -> IntArray:
        with self._lock:
            if self._recipients is None:
                count = np.clip(
                    _MAX_STORED_CELLS // self.scheme.n, _MIN_REPLICATES, _MAX_REPLICATES
                )
                self._recipients = self._draw_recipients(int(count), create_rng(self._seed))
            return self._recipients

    def _draw_recipients(self, count: int, rng: np.random.Generator) -> IntArray:
        """Return, for each null replicate, the rows that receive the target's sorted values."""
        n = self.scheme.n
        ranks, recipients = np.empty(n, np.intp), np.empty((count, n), np.int32)
        ranks[argsort_rows(self._target.values)] = np.arange(n)
        for start in range(0, count, self._batch_size):
            batch = recipients[start : start + self._batch_size]
            permutations = self.scheme.generate_permutations(len(batch), rng)
            np.put_along_axis(batch, ranks[permutations], np.arange(n), axis=1)
        return recipients


def apply_cluster_variance[E: Estimate](estimate: E, clusters: IntArray) -> E:
    """Raise the influence variance to its cluster-robust value.

    It is scaled so that a normal 95% interval has the width of the t interval.
    """
    sums = np.bincount(clusters, estimate.influence)[np.bincount(clusters) > 0]
    count = max(len(sums), 2)
    inflation = (
        (special.stdtrit(count - 1, 0.975) / special.ndtri(0.975)) ** 2 * count / (count - 1)
    )
    variance = inflation * float(sums @ sums) / len(clusters)
    return replace(estimate, influence_variance=max(estimate.influence_variance, variance))


def _estimate_between_groups(angles: GroupedAngles, labels: IntArray) -> DependentEstimate:
    estimate, products = (
        compute_statistics(angles, labels),
        compute_cluster_products(angles, labels),
    )
    count = int(np.count_nonzero(products.any(axis=1)))
    flip_std = (2 * float(np.vdot(products, products))) ** 0.5 if estimate.moments.sigma else 0.0
    # Centering removes degrees of freedom from ΣM², as it does from ΣA² for independent rows.
    inflation = (max(count - 1, 1) / max(count - 3, 1)) ** 0.5
    scaled = products / (flip_std or np.inf)
    skewness = 8 * float(np.vdot(scaled @ scaled, scaled))
    pvalue = float(compute_moment_pvalue(scaled.sum(), skewness, inflation)) if flip_std else 1.0

    def flip_signs(batch_size: int, rng: np.random.Generator) -> FloatArray:
        signs = rng.choice([-1.0, 1.0], (batch_size, len(products)))
        return np.asarray(inflation * np.vecdot(signs @ products, signs))

    return DependentEstimate(
        **_get_fields(estimate),
        test=MonteCarloTest(
            float(products.sum()), flip_signs, _MAX_SIGN_FLIP_BATCH, float(estimate.overall)
        ),
        null_std=flip_std * inflation,
        null_skewness=skewness,
        default_significance=Significance(min(max(pvalue, 0.5 ** (count - 1)), 1.0), "moments"),
    )


def _get_fields(estimate: Estimate) -> dict[str, Any]:
    return {field.name: getattr(estimate, field.name) for field in fields(estimate)}
