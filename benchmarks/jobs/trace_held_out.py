"""Trace correlation with several predictors: held-out and k-means slices against the true T."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.timing import Row
from tcore.trace import trace_correlation
from tcore.utils import FloatArray

type Design = Callable[[FloatArray, FloatArray], FloatArray]

ROW_COUNT, SAMPLE_COUNT, NULL_SAMPLE_COUNT = 2_000, 10, 1_000
DESIGNS: dict[str, tuple[int, Design]] = {
    "Sum of 5, no noise": (5, lambda x, noise: x.sum(axis=1)),
    "Sum of 5, noise": (5, lambda x, noise: x.sum(axis=1) + noise),
    "x₁² + noise, among 6": (6, lambda x, noise: x[:, 0] ** 2 + 0.25 * noise),
    "x₁x₂ + noise, among 5": (5, lambda x, noise: x[:, 0] * x[:, 1] + 0.25 * noise),
    "Only the spread depends on x₁, among 3": (3, lambda x, noise: np.exp(x[:, 0]) * noise),
    "Independent, 5 columns": (5, lambda x, noise: noise),
    "x₁x₂ + sin(x₁x₃), no noise, among 6": (
        6,
        lambda x, noise: x[:, 0] * x[:, 1] + np.sin(x[:, 0] * x[:, 2]),
    ),
}


def estimate_population_value(column_count: int, design: Design, rng: np.random.Generator) -> float:
    """Return 1 − E|a − a′| / E|a − a″|, where the angles a and a′ share their predictors."""
    x = rng.normal(size=(200_000, column_count))
    first, second = (np.arctan(design(x, noise)) for noise in rng.normal(size=(2, len(x))))
    return float(1 - np.abs(first - second).mean() / np.abs(first - second[::-1]).mean())


def run() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for name, (column_count, design) in DESIGNS.items():
        expected = estimate_population_value(column_count, design, rng)
        tables = rng.normal(size=(SAMPLE_COUNT, ROW_COUNT, column_count))
        samples = [(design(x, rng.normal(size=ROW_COUNT)), x) for x in tables]
        held_out, kmeans = (
            np.mean([trace_correlation(*sample, slicing=slicing).statistic for sample in samples])
            for slicing in ("held_out", "kmeans")
        )
        measured = f"**{held_out:z.2f}** (population: {expected:z.2f}, k-means: {kmeans:z.2f})"
        yield Row(name, measured)
    for n, column_count in ((60, 5), (200, 3)):
        tables = rng.normal(size=(NULL_SAMPLE_COUNT, n, 1 + column_count))
        rate = np.mean([trace_correlation(t[:, 0], t[:, 1:]).pvalue <= 0.05 for t in tables])
        job = f"Rejections at level 0.05, {n} × {column_count}; {NULL_SAMPLE_COUNT:,} tests"
        yield Row(job, f"**{rate:.1%}**", "at most 6.5%", bool(rate <= 0.065))
