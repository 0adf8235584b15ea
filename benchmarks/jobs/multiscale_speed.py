"""The speed of the multiscale test"""

import time
from collections.abc import Iterator
from functools import partial

from scipy import stats

from benchmarks.timing import Row, compare_durations, measure_seconds
from tcore import independence_test, simulate

run_test = partial(independence_test, measure="multiscale")


def run() -> Iterator[Row]:
    # The time of SciPy's test does not depend on the data, so one run serves every row.
    start = time.perf_counter()
    stats.multiscale_graphcorr(*simulate("sine", n=200))
    peer_seconds = time.perf_counter() - start
    # Resampling stops early unless the p-value is between about 1e-5 and 0.02.
    for label, model, noise in (
        ("clear dependence", "ring", 0.15),
        ("independence", "independence", 0.15),
        ("all 999 permutations", "sine", 2.0),
    ):
        seconds = measure_seconds(partial(run_test, *simulate(model, n=200, noise=noise)))
        yield compare_durations(f"n = 200, {label}", seconds, "SciPy's MGC", peer_seconds, 100)
    for model in ("sine", "independence"):
        x, y = simulate(model, n=1_000_000)
        seconds = measure_seconds(partial(run_test, x, y))
        peer_seconds = measure_seconds(partial(stats.chatterjeexi, x, y))
        yield compare_durations(f"n = 1,000,000, {model}", seconds, "SciPy's ξ", peer_seconds, 0.33)
