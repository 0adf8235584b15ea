"""The speed of the conditional test and of forward selection."""

import resource
import time
from collections.abc import Iterator
from functools import partial

import tcore
from benchmarks.jobs.conditional import compute_kci_pvalue, compute_pvalue, draw_designs
from benchmarks.jobs.selection import DESIGNS, draw_table
from benchmarks.timing import Row, compare_durations, measure_seconds, measure_seconds_in_r


def run() -> Iterator[Row]:
    data = draw_designs(2_000, 3, 1, seed=0)["Square"]
    kci_seconds = measure_seconds(partial(compute_kci_pvalue, *data))
    for job, function in (
        ("Conditional p-value, n = 2,000", compute_pvalue),
        ("The same with partial T and its interval", tcore.compute_conditional_dependence),
    ):
        yield compare_durations(
            job, measure_seconds(partial(function, *data)), "KCI", kci_seconds, 50
        )

    x, noise = draw_table(2_000, 100, seed=100)
    y = DESIGNS["ab + a − c + noise"](*x.T[:3], noise)
    foci_seconds = measure_seconds_in_r("FOCI::foci(y[, 1], x, numCores = 2)", x=x, y=y[:, None])
    seconds = measure_seconds(partial(tcore.select_columns, x, y))
    yield compare_durations("Selection, 2,000 × 100", seconds, "FOCI", foci_seconds, 10)

    x, noise = draw_table(100_000, 200, seed=100)
    start = time.perf_counter()
    tcore.select_columns(x, DESIGNS["Additive, curved"](*x.T[:3], noise))
    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    measured, is_met = f"{seconds:.0f} s, {gigabytes:.1f} GB", seconds <= 60 and gigabytes <= 2
    yield Row("Selection, 100,000 × 200", measured, "60 s, 2 GB", is_met)
