"""ACE: time to fit."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.timing import (
    Row,
    compare_durations,
    format_duration,
    measure_interleaved_with_r,
    measure_seconds,
    measure_seconds_in_r,
)
from tcore.ace import Constraint, maximal_correlation
from tcore.utils import FloatArray

_SHAPES: tuple[Callable[[FloatArray], FloatArray], ...] = (
    lambda u: np.sin(3 * u),
    np.square,
    np.positive,
    np.abs,
)
_TARGET_SPEEDUPS = {700: 2, 10_000: 2, 100_000: 6}
_MAX_CONSTRAINED_SLOWDOWN = 5
_GAM = """{
    fit <- mgcv::gam(y ~ s(X1) + s(X2) + s(X3) + s(X4) + s(X5), method = "REML",
                     data = data.frame(x, y = y[, 1]))
    predict(fit, data.frame(x)[1:120, ], type = "terms", se.fit = TRUE)
}"""


def draw_additive_sample(
    n: int, rng: np.random.Generator, *, predictor_count: int
) -> tuple[FloatArray, FloatArray]:
    """log y is a sum of a sine, a parabola, a line, a V and noise. Other predictors are noise."""
    x = rng.uniform(-1, 1, (n, predictor_count))
    signal = sum(shape(column) for shape, column in zip(_SHAPES, x.T, strict=False))
    return x, np.exp(signal + 0.5 * rng.standard_normal(n))


def run() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for predictor_count, name in ((1, "1 predictor"), (5, "5 predictors")):
        for n, target in _TARGET_SPEEDUPS.items():
            x, y = draw_additive_sample(n, rng, predictor_count=predictor_count)
            seconds, peer_seconds = measure_interleaved_with_r(
                partial(_fit_curves, x, y), "acepack::ace(x, y)", x=x, y=y
            )
            job = f"{name}, n = {n:,}"
            yield compare_durations(job, seconds, "R `acepack::ace`", peer_seconds, target)

    x, y = draw_additive_sample(10_000, rng, predictor_count=5)
    seconds = measure_seconds(lambda: maximal_correlation(x, y).compute_bands())
    peer_seconds = measure_seconds_in_r(_GAM, x=x, y=y)
    yield compare_durations("Fit with bands, 10,000 × 5", seconds, "R `mgcv::gam`", peer_seconds, 5)

    free_seconds = measure_seconds(partial(_fit_curves, x, y))
    for constraint in ("increasing", "monotone"):
        constraints = {f"x{j}": constraint for j in range(1, 6)}
        slowdown = measure_seconds(partial(_fit_curves, x, y, constraints)) / free_seconds
        yield Row(
            f"Every predictor {constraint}, 10,000 × 5",
            f"**{slowdown:.1f}×** the {format_duration(free_seconds)} of a free fit",
            f"At most {_MAX_CONSTRAINED_SLOWDOWN}×",
            slowdown <= _MAX_CONSTRAINED_SLOWDOWN,
        )
    for n in (2_000, 100_000):
        x, y = draw_additive_sample(n, rng, predictor_count=10)
        seconds = measure_seconds(partial(_compute_page_results, x, y))
        job = f"Fit, 21 values of κ, bands, importances and p-value: {n:,} × 10"
        yield Row(job, format_duration(seconds))


def _fit_curves(
    x: FloatArray, y: FloatArray, constraints: dict[str, Constraint] | None = None
) -> float:
    # f is fitted on first use, which reading its correlation with g triggers.
    return maximal_correlation(x, y, constraints=constraints).sample_correlation


def _compute_page_results(x: FloatArray, y: FloatArray) -> object:
    result = maximal_correlation(x, y)
    frames = [result.at(kappa).curves() for kappa in np.linspace(0, 1, 21)]
    return frames, result.compute_bands(), result.compute_importances(), result.pvalue
