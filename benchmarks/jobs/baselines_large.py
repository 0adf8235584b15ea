"""The baseline measures on large samples, against each peer's default call"""

import time
from collections.abc import Iterator
from functools import partial

import dcor
from hyppo.independence import Hsic
from scipy import stats

from benchmarks.timing import Row, compare_durations, measure_seconds
from tcore import independence_test, simulate


def run() -> Iterator[Row]:
    x, y = simulate("exponential", n=200_000, noise=2.0, rng=7)
    for measure, title, peer, target in (
        ("pearson", "Pearson", stats.pearsonr, 0.5),
        ("spearman", "Spearman", stats.spearmanr, 2),
        ("xi", "ξ", stats.chatterjeexi, 2),
    ):
        seconds = measure_seconds(partial(independence_test, x, y, measure=measure))
        peer_seconds = measure_seconds(partial(peer, x, y))
        yield compare_durations(
            f"{title} test, n = 200,000", seconds, "SciPy", peer_seconds, target
        )

    x, y = x[:100_000], y[:100_000]
    seconds = measure_seconds(partial(independence_test, x, y, measure="dcor"))
    peer_seconds = min(
        measure_seconds(partial(dcor.distance_correlation, x, y, method=method))
        for method in ("mergesort", "avl")
    )
    job = "Distance correlation test, n = 100,000"
    yield compare_durations(job, seconds, "`dcor`'s statistic alone", peer_seconds, 2)

    # hyppo holds several n × n matrices, so it runs once, after a small warm-up.
    x, y = x[:10_000], y[:10_000]
    seconds = measure_seconds(partial(independence_test, x, y, measure="hsic"))
    Hsic().test(x[:100], y[:100])
    start = time.perf_counter()
    Hsic().test(x, y)
    yield compare_durations(
        "HSIC test, n = 10,000", seconds, "hyppo", time.perf_counter() - start, 2
    )
