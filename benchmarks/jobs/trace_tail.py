"""Trace correlation: the far tail against permutations, and the block-wise test's size."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.timing import Row
from tcore.core import validate_sample
from tcore.trace import (
    TraceEstimator,
    TraceOptions,
    build_null_sampler,
    compute_moment_pvalue,
    trace_correlation,
)
from tcore.trace._pvalue import compute_calibrated_pvalue
from tcore.utils import map_parallel, spawn_seeds


def compute_tail_ratios(
    n: int, slices: int, correlation: float, levels: list[float], resample_count: int
) -> list[tuple[float, float]]:
    """Each level over the default and the Pearson III p-value, at its permutation quantile.

    x has 100 standard normal columns, with the same correlation between any two.
    """
    rng = np.random.default_rng(0)
    x = correlation**0.5 * rng.normal(size=(n, 1))
    x = x + (1 - correlation) ** 0.5 * rng.normal(size=(n, 100))
    y = rng.random(n)
    sample, options = validate_sample(x, y), TraceOptions(slices=slices)
    sampler = build_null_sampler(sample, options)
    parts = map_parallel(
        lambda seed: sampler.draw(resample_count // 20, np.random.default_rng(seed)),
        spawn_seeds(rng, 20),
    )
    quantiles = np.quantile(np.concatenate(list(parts)), 1 - np.array(levels))
    estimate = TraceEstimator(sample, options).estimate()
    unit = estimate.difference / estimate.normalized
    return [
        (
            level / compute_calibrated_pvalue(replace(estimate, difference=unit * z)),
            level / float(compute_moment_pvalue(z, estimate.skewness, estimate.spread)),
        )
        for level, z in zip(levels, quantiles, strict=True)
    ]


def compute_blockwise_sizes(
    n: int, columns: int, slices: int, blocks: int, reps: int
) -> list[float]:
    rng = np.random.default_rng(0)
    pvalues = [
        trace_correlation(
            rng.normal(size=(n, columns)), rng.random(n), slices=slices, blocks=blocks, rng=rng
        ).pvalue
        for _ in range(reps)
    ]
    return [float(np.mean(np.less_equal(pvalues, level))) for level in (0.05, 0.001)]


def run() -> Iterator[Row]:
    for n, slices, correlation in ((256, 2, 0.03), (256, 2, 0.3), (256, 16, 0.03), (400, 4, 0.03)):
        (near, near_uncorrected), (far, far_uncorrected) = compute_tail_ratios(
            n, slices, correlation, [1e-4, 1e-5], 3_000_000
        )
        yield Row(
            f"100 columns correlated {correlation}, n = {n}, H = {slices}; 3 million permutations",
            f"True p over the default: {near:.1f} at 1e-4, **{far:.1f}** at 1e-5 "
            f"(Pearson III alone: {near_uncorrected:.1f}, {far_uncorrected:.1f})",
            "within 3×",
            1 / 3 <= far <= 3,
        )
    for columns, slices, blocks in ((1, 2, 20), (5, 2, 4), (5, 25, 6)):
        body, tail = compute_blockwise_sizes(600, columns, slices, blocks, 10_000)
        yield Row(
            f"Block-wise, 600 × {columns}, H = {slices}, B = {blocks}; 10,000 tests",
            f"**{body:.1%}** at 0.05, **{tail:.2%}** at 0.001",
            "4% to 6%; at most 0.2%",
            0.04 <= body <= 0.06 and tail <= 0.002,
        )
