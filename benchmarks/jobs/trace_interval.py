"""Trace correlation: how often the 95% interval covers the mean of T."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.timing import Row
from tcore.models import simulate
from tcore.trace import trace_correlation
from tcore.utils import DataLike

type Sampler = Callable[[int], tuple[DataLike, DataLike]]

SAMPLE_COUNT = 1_000


def create_model_sampler(name: str, m: int, delta: float) -> Sampler:
    return lambda seed: simulate(name, n=256, rng=seed, m=m, delta=delta)


def create_line_sampler(slope: float) -> Sampler:
    def draw(seed: int) -> tuple[DataLike, DataLike]:
        rng = np.random.default_rng(seed)
        y = rng.uniform(-1, 1, 256)
        return slope * y + 0.5 * rng.normal(size=256), y

    return draw


CASES = (
    ("Scalar x = y + noise", create_line_sampler(1), (2, 16, 128)),
    ("Scalar x, independent", create_line_sampler(0), (2, 16, 128)),
    ("Model 3, m = 5, δ = 0.5", create_model_sampler("quadratic", 5, 0.5), (16, 128)),
    ("Model 4, m = 10, δ = 0.2", create_model_sampler("w_shape", 10, 0.2), (16,)),
    ("Model 5, m = 10, δ = 0.5", create_model_sampler("cosine", 10, 0.5), (16,)),
    ("Model 3, m = 10, no noise", create_model_sampler("quadratic", 10, 0), (16,)),
    ("Model 4, m = 10, no noise", create_model_sampler("w_shape", 10, 0), (8, 16, 64)),
)


def compute_coverage(draw: Sampler, slices: int, reps: int) -> float:
    results = [
        trace_correlation(*draw(seed), slices=slices, method="normal") for seed in range(reps)
    ]
    mean = np.mean([result.statistic for result in results])
    low, high = np.transpose([result.confidence_interval(0.95) for result in results])
    return float(np.mean((low <= mean) & (mean <= high)))


def run() -> Iterator[Row]:
    for name, draw, counts in CASES:
        rates = [
            f"{compute_coverage(draw, slices, SAMPLE_COUNT):.1%} at H = {slices}"
            for slices in counts
        ]
        yield Row(f"{name}, n = 256; {SAMPLE_COUNT:,} samples", ", ".join(rates))
