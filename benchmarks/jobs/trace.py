"""Trace correlation, p-value included."""

import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.lib.introspect import opt_func_info
from scipy.stats import chatterjeexi
lazy from hyppo.independence import Dcorr

from benchmarks.timing import Row, compare_durations, format_duration, measure_seconds
from tcore.core import as_variable
from tcore.trace import trace_correlation
from tcore.utils import FloatArray

# Job, rows, columns, peer and the ratio to reach.
COMPARISONS = (
    ("TC, 2,000 × 100", 2_000, 100, "hyppo `Dcorr().test`", 25),
    ("TC, 5,000 × 100", 5_000, 100, "hyppo `Dcorr().test`", 25),
    ("TC, scalar x, n = 10⁶", 1_000_000, 1, "`chatterjeexi`", 3),
)
WITHOUT_AVX512 = {
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "OPENBLAS_CORETYPE": "Haswell",
}


def _draw_sample(n: int, columns: int) -> tuple[FloatArray, FloatArray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, columns))
    return x[:, 0] if columns == 1 else x, x[:, 0] ** 2 + rng.normal(size=n)


def _time_comparison(n: int, columns: int) -> tuple[float, float]:
    x, y = _draw_sample(n, columns)
    peer = chatterjeexi if columns == 1 else Dcorr().test
    return measure_seconds(lambda: trace_correlation(x, y)), measure_seconds(lambda: peer(x, y))


def _time_comparisons_without_avx512() -> FloatArray:
    command = [sys.executable, "-m", __name__]
    output = subprocess.check_output(command, env=os.environ | WITHOUT_AVX512, text=True)
    return np.loadtxt(output.splitlines())


def _measure_peak_megabytes(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def run() -> Iterator[Row]:
    ratios = []
    for job, n, columns, peer, target in COMPARISONS:
        seconds, peer_seconds = _time_comparison(n, columns)
        ratios.append(peer_seconds / seconds)
        yield compare_durations(job, seconds, peer, peer_seconds, target)
    durations = _time_comparisons_without_avx512()
    for (job, _, _, peer, _), (seconds, peer_seconds), ratio in zip(
        COMPARISONS, durations, ratios, strict=True
    ):
        yield compare_durations(
            f"{job}, AVX-512 off", seconds, peer, peer_seconds, round(ratio / 2, 1)
        )

    exact = partial(trace_correlation, *_draw_sample(20_000, 100))
    seconds, megabytes = measure_seconds(exact), _measure_peak_megabytes(exact)
    measured = f"**{megabytes:.0f} MB** beyond the data, {format_duration(seconds)}"
    yield Row("Exact TC, 20,000 × 100", measured, "300 MB", megabytes < 300)
    for n in (100_000, 1_000_000):
        x, y = _draw_sample(n, 10)
        classes = np.array(list("abcde"))[np.digitize(x[:, 0], [-1, 0, 1, 2])]
        calls = {
            "Block-wise TC, x in 10 columns": partial(trace_correlation, x, y),
            "Block-wise TC, Gaussian kernel": partial(
                trace_correlation, y, x[:, 0], kernel="gaussian"
            ),
            "TC, y in 10 columns": partial(trace_correlation, y, x),
            "TC, x in 5 classes": partial(trace_correlation, as_variable(classes, "x"), y),
        }
        for job, call in calls.items():
            measured = (
                f"{format_duration(measure_seconds(call))}, {_measure_peak_megabytes(call):.0f} MB"
            )
            yield Row(f"{job}, n = {n:,}", measured)
    x, y = _draw_sample(2_000, 6)
    seconds = measure_seconds(partial(trace_correlation, y + x[:, 1] * x[:, 2], x))
    yield Row("Held-out TC, 2,000 × 6", format_duration(seconds), "1 s", seconds < 1)
    for n in (300, 100_000):
        x, y = _draw_sample(n, 1)
        baseline = measure_seconds(partial(trace_correlation, x, y))
        for name, values in {"time": np.arange(n), "groups": np.arange(n) // 10}.items():
            ratio = measure_seconds(partial(trace_correlation, x, y, **{name: values})) / baseline
            job = f"TC with an unnecessary `{name}`, n = {n:,}"
            yield Row(job, f"{ratio:.1f} times as long", "at most 3", ratio <= 3)


if __name__ == "__main__":
    in_use = opt_func_info("arccos", "float64")["arccos"]["dd"]["current"]
    if "512" in in_use or "V4" in in_use:
        sys.exit(f"NumPy still uses {in_use}.")
    for comparison in COMPARISONS:
        print(*_time_comparison(*comparison[1:3]))
