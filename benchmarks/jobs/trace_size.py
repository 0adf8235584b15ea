"""Trace correlation: how often the default test rejects independent data."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.timing import Row
from tcore.core import validate_sample
from tcore.models import simulate
from tcore.trace import TraceEstimator, TraceOptions, compute_normal_pvalue
from tcore.trace._pvalue import compute_pvalue
from tcore.trace._statistic import compute_statistics
from tcore.utils import DataLike, FloatArray, limit_blas_threads

type Sampler = Callable[[np.random.Generator], tuple[DataLike, DataLike]]

PERMUTATION_COUNT = 100


def draw_scalar(rng: np.random.Generator) -> tuple[DataLike, DataLike]:
    return rng.normal(size=256), rng.random(256)


def draw_matrix(rng: np.random.Generator) -> tuple[DataLike, DataLike]:
    return simulate("quadratic", n=256, rng=rng)


def create_binary_sampler(ones: int, *sizes: int) -> Sampler:
    classes = np.repeat(np.arange(len(sizes)), sizes).astype(str)
    return lambda rng: (np.arange(len(classes)) < ones, classes)


def create_normal_sampler(columns: int, *sizes: int) -> Sampler:
    classes = np.repeat(np.arange(len(sizes)), sizes).astype(str)
    return lambda rng: (rng.normal(size=(len(classes), columns)), classes)


SPARSE_CASES = {
    "2% binary x, classes of 2 and 198": create_binary_sampler(4, 2, 198),
    "2% binary x, 4 classes of 50": create_binary_sampler(4, *[50] * 4),
    "5% binary x, 100 classes of 2": create_binary_sampler(10, *[2] * 100),
    "0.5% binary x, 4 classes of 1,000": create_binary_sampler(20, *[1000] * 4),
    "Scalar x, classes of 3 and 197": create_normal_sampler(1, 3, 197),
    "Scalar x, classes of 2, 3, 100 and 100": create_normal_sampler(1, 2, 3, 100, 100),
    "5 columns, classes of 2, 2 and 96": create_normal_sampler(5, 2, 2, 96),
}


@limit_blas_threads()
def simulate_pvalues(draw: Sampler, slices: int | None, samples: int) -> FloatArray:
    """Return the default and the normal p-value of `PERMUTATION_COUNT` permutations per sample."""
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(samples):
        options = TraceOptions(slices=slices, rng=rng)
        sliced = TraceEstimator(validate_sample(*draw(rng)), options).slice_rows()
        for _ in range(PERMUTATION_COUNT):
            labels = rng.permutation(sliced.backend_labels)
            estimate = compute_statistics(sliced.backend, labels)
            default = compute_pvalue(sliced.backend, labels, estimate, options, rng)
            pvalues.append((default.pvalue, compute_normal_pvalue(estimate.normalized)))
    return np.array(pvalues)


def _build_row(job: str, pvalues: FloatArray, min_rate: float) -> Row:
    (body, normal_body), (tail, normal_tail) = [(pvalues <= a).mean(axis=0) for a in (0.05, 0.001)]
    return Row(
        f"{job}; {len(pvalues):,} tests",
        f"**{body:.1%}** at 0.05, **{tail:.2%}** at 0.001 "
        f"(normal test: {normal_body:.1%}, {normal_tail:.2%})",
        f"{min_rate:.0%} to 6%; at most 0.2%",
        bool(min_rate <= body <= 0.06 and tail <= 0.002),
    )


def run() -> Iterator[Row]:
    for name, draw in (("Scalar x", draw_scalar), ("10×10 x", draw_matrix)):
        for slices in (2, 4, 16):
            yield _build_row(
                f"{name}, n = 256, H = {slices}", simulate_pvalues(draw, slices, 400), 0.04
            )
    for name, draw in SPARSE_CASES.items():
        yield _build_row(name, simulate_pvalues(draw, None, 100), 0)
