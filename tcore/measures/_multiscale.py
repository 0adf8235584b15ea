"""The multiscale test: trace correlation at every scale, kernel and direction, in one p-value.

Each component is an inner product of a kernel on the target with a kernel on the predictors. Three
moments turn each into a p-value, and their weighted harmonic mean is calibrated by resampling.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
lazy from scipy.stats import random_table

from tcore.core import Sample
from tcore.measures._base import (
    Evaluation,
    IndependenceResult,
    Measure,
    draw_replicates,
    get_identity_permutation,
)
from tcore.measures._kernel_bank import (
    CLASSES,
    LINEAR,
    MEAN,
    NARROW_GAUSSIAN,
    SPREAD,
    WIDE_GAUSSIAN,
    KernelKey,
    KernelProducts,
    build_kernel_bank,
    get_window_keys,
)
from tcore.measures._prepared import PreparedSample
from tcore.resampling import MonteCarloTest, compute_stopping_threshold
from tcore.utils import FloatArray, IntArray, Seed, create_rng, spawn_seeds
lazy from tcore.trace import compute_moment_pvalue

# Shares of the level. A kernel's share against windows is divided among scales and directions.
_SYMMETRIC_WEIGHTS = {MEAN: 0.32, NARROW_GAUSSIAN: 0.16, SPREAD: 0.05}
_WINDOW_WEIGHTS = {
    LINEAR: 0.03,
    WIDE_GAUSSIAN: 0.03,
    NARROW_GAUSSIAN: 0.04,
    MEAN: 0.11,
    SPREAD: 0.06,
}
# Variance that changes steadily is common, so its component has a further share.
_COARSE_SPREAD_WEIGHT = 0.20

_STOP_AFTER = 20
_PILOT_RESAMPLES = 199
# Beyond the last replicate, the p-value is this multiple of the harmonic mean.
_TAIL_SAFETY_FACTOR = 10
# Below this tail p-value, a few replicates suffice to confirm that the moments are not misleading.
_DECISIVE_PVALUE, _CONFIRMATION_RESAMPLES = 1e-5, 99
# From this size, drawing a random table is faster than permuting rows.
_MIN_RANDOM_TABLE_ROWS = 20_000
# Products are in single precision, so ties need a tolerance of 1e-4.
_TIE_SCALE = 1e6


@dataclass(frozen=True)
class MultiscaleResult(IndependenceResult):
    """The result of the multiscale test.

    Attributes
    ----------
    statistic : float
        −log₁₀ of the weighted harmonic mean of the components' p-values.
    strongest_component : str
        The scale, kernel and direction that carry the most evidence, in words.
    evidence : pandas.DataFrame
        One row per component, strongest first. `direction` is "forward" (the target within slices
        of the predictors; for `independence_test`, y within slices of x), "reverse" or
        "symmetric". The other columns are `kernel`, `gamma_factor` (a multiple of the default γ),
        `slices`, `weight`, and `pvalue`, which is approximate and not adjusted for multiplicity.
    """

    strongest_component: str
    evidence: pd.DataFrame = field(repr=False, compare=False)

    def summarize(self) -> dict[str, str]:
        """Return the labelled, formatted values that notebooks show."""
        return super().summarize() | {"Strongest evidence": self.strongest_component}


@dataclass(frozen=True, kw_only=True)
class Multiscale(Measure):
    """The multiscale test. Its strength is the root of the largest cosine of two kernels."""

    name = "multiscale"
    title = "Multiscale"
    description = "Trace correlation at every scale, kernel and direction, with trend and spread."

    def evaluate_prepared(self, prepared: PreparedSample, rng: Seed) -> Evaluation:
        return _MultiscaleEvaluation(prepared, rng)


@dataclass(eq=False)
class _MultiscaleEvaluation(Evaluation):
    prepared: PreparedSample
    rng: Seed

    @property
    def statistic(self) -> float:
        return float(self._compute_statistics(self._observed))

    @property
    def strength(self) -> float:
        return float(np.sqrt(self._observed[self._weights > 0].max().clip(0, 1)))

    @property
    def n(self) -> int:
        return len(self.prepared.sample)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.prepared.scheme.notes

    def compute_pvalue(self, n_resamples: int, stop_after: int | None = None) -> float:
        tail_pvalue = _TAIL_SAFETY_FACTOR * 10**-self.statistic
        if tail_pvalue < _DECISIVE_PVALUE:
            n_resamples = min(n_resamples, _CONFIRMATION_RESAMPLES)
        pvalue = self._test.compute_pvalue(
            n_resamples, create_rng(self.rng), stop_after=stop_after or _STOP_AFTER
        )
        return min(pvalue, tail_pvalue) if pvalue == 1 / (1 + n_resamples) else pvalue

    def is_significant(self, alpha: float, n_resamples: int) -> bool:
        stop_after = compute_stopping_threshold(alpha, n_resamples)
        return self.compute_pvalue(n_resamples, stop_after) <= alpha

    def draw_null_statistics(self, count: int, rng: Seed | None = None) -> FloatArray:
        seed = self.rng if rng is None else rng
        return draw_replicates(self._compute_permuted_statistics, self.prepared.scheme, count, seed)

    def build_result(
        self, measure: str, direction: str, notes: tuple[str, ...], n_resamples: int
    ) -> MultiscaleResult:
        result, evidence = (
            super().build_result(measure, direction, notes, n_resamples),
            self._evidence,
        )
        description = _describe_component(evidence.iloc[0], self.prepared.sample)
        return MultiscaleResult(**vars(result), strongest_component=description, evidence=evidence)

    @cached_property
    def _products(self) -> KernelProducts:
        sample = self.prepared.sample
        return KernelProducts(*map(build_kernel_bank, (sample.predictors, sample.target)))

    @cached_property
    def _observed(self) -> FloatArray:
        identity = get_identity_permutation(self.n)
        return np.asarray(self._products.compute_from_permutations(identity)[0])

    @cached_property
    def _weights(self) -> FloatArray:
        """A categorical variable has one kernel, which takes the weights of all its components."""
        predictor_keys, target_keys = self._products.predictors.keys, self._products.target.keys
        weights = np.zeros((len(predictor_keys), len(target_keys)))
        for (predictor_key, target_key), weight in _assign_weights(self.n).items():
            row = 0 if CLASSES in predictor_keys else predictor_keys.index(predictor_key)
            column = 0 if CLASSES in target_keys else target_keys.index(target_key)
            weights[row, column] += weight
        return weights

    @cached_property
    def _null_moments(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The mean, standard deviation and skewness of each weighted component."""
        products, scheme, is_used = self._products, self.prepared.scheme, self._weights > 0
        skewness = products.compute_null_skewness()[is_used]
        if scheme.is_exchangeable:
            return np.zeros_like(skewness), np.full_like(skewness, products.null_std), skewness
        # The pilot has its own stream, so the test's replicates stay exchangeable with the data.
        seed = spawn_seeds(self.rng, 3)[2]
        pilot = draw_replicates(products.compute_from_permutations, scheme, _PILOT_RESAMPLES, seed)
        pilot = pilot[:, is_used]
        mean, std = pilot.mean(axis=0), np.maximum(pilot.std(axis=0), products.null_std)
        return mean, std, np.maximum(skewness, np.mean(((pilot - mean) / std) ** 3, axis=0))

    def _compute_permuted_statistics(self, permutations: IntArray) -> FloatArray:
        return self._compute_statistics(self._products.compute_from_permutations(permutations))

    def _compute_component_pvalues(self, products: FloatArray) -> FloatArray:
        mean, std, skewness = self._null_moments
        return compute_moment_pvalue(products[..., self._weights > 0] - mean, skewness, std)

    def _compute_statistics(self, products: FloatArray) -> FloatArray:
        weights = self._weights[self._weights > 0]
        return np.asarray(np.log10((1 / self._compute_component_pvalues(products)) @ weights))

    @cached_property
    def _test(self) -> MonteCarloTest:
        products, scheme = self._products, self.prepared.scheme

        def draw_tables(count: int, rng: np.random.Generator) -> FloatArray:
            margins = products.predictors.counts, products.target.counts
            tables = random_table.rvs(*margins, size=count, random_state=rng)
            return self._compute_statistics(np.array([*map(products.compute_from_table, tables)]))

        if scheme.is_exchangeable and self.n >= _MIN_RANDOM_TABLE_ROWS:
            return MonteCarloTest(self.statistic, draw_tables, 8, _TIE_SCALE)
        return MonteCarloTest.from_scheme(
            self._compute_permuted_statistics, scheme, scale=_TIE_SCALE
        )

    @property
    def _evidence(self) -> pd.DataFrame:
        predictors, target = self._products.predictors, self._products.target
        rows = [
            _label_component(
                predictors.keys[i], target.keys[j], len(predictors.counts), len(target.counts)
            )
            for i, j in np.argwhere(self._weights > 0)
        ]
        weights = self._weights[self._weights > 0]
        pvalues = self._compute_component_pvalues(self._observed)
        order = np.argsort(pvalues / weights, stable=True)
        directions, kernels, gamma_factors, slices = zip(*(rows[i] for i in order), strict=True)
        columns = {
            "direction": directions,
            "kernel": kernels,
            "gamma_factor": pd.array(gamma_factors, "Int64"),
            "slices": pd.array(slices, "Int64"),
        }
        return pd.DataFrame(columns | {"weight": weights[order], "pvalue": pvalues[order]})


def _assign_weights(n: int) -> dict[tuple[KernelKey, KernelKey], float]:
    """Return the weight of each (predictor kernel, target kernel). The weights sum to 1."""
    weights = defaultdict(float, {(key, key): value for key, value in _SYMMETRIC_WEIGHTS.items()})
    windows = get_window_keys(n)
    directed = [(windows[0], SPREAD, _COARSE_SPREAD_WEIGHT)] + [
        (window, key, weight / len(windows))
        for key, weight in _WINDOW_WEIGHTS.items()
        for window in windows
    ]
    for window, key, weight in directed:
        weights[window, key] += weight / 2
        weights[key, window] += weight / 2
    return weights


def _label_component(
    predictor_key: KernelKey, target_key: KernelKey, predictor_cells: int, target_cells: int
) -> tuple[str, str, int | None, int | None]:
    """Return the direction, kernel, γ factor and number of slices.

    Windows, or else classes, are the slices; the other variable's kernel names the component.
    """
    if predictor_key == target_key:
        direction, key, slices = "symmetric", target_key, None
    elif predictor_key.family == "window" or (
        predictor_key == CLASSES and target_key.family != "window"
    ):
        direction, key, slices = "forward", target_key, predictor_key.parameter or predictor_cells
    else:
        direction, key, slices = "reverse", predictor_key, target_key.parameter or target_cells
    return direction, key.family, key.parameter, slices


def _describe_component(component: pd.Series, sample: Sample) -> str:
    target, predictors = sample.target.name, sample.predictors.name
    kernel = component["kernel"]
    if component["direction"] == "symmetric":
        subject = {
            "mean": "a linear trend between",
            "spread": "the distances from the center in",
            "gaussian": "the close neighbors in",
            "classes": "the classes of",
        }[kernel]
        return f"{subject} {target} and {predictors}"
    if component["direction"] == "reverse":
        target, predictors = predictors, target
    slices = f"{target} across {component['slices']} slices of {predictors}"
    if kernel == "linear":
        return f"{slices}, by the linear kernel"
    if kernel == "gaussian":
        width = "a narrow" if component["gamma_factor"] > 1 else "the"
        return f"{slices}, by {width} Gaussian kernel"
    return f"the {kernel} of {slices}"
