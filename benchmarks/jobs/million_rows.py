"""Ten columns at 100,000 and 1,000,000 rows, through the library and the pages."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import tcore
from benchmarks.timing import Row, format_duration, measure_seconds
from tcore.ui.navigation import PAGES
from tests.helpers.browser import Tab, launch_chromium, run_server

SMALL_ROW_COUNT, LARGE_ROW_COUNT = 100_000, 1_000_000
# Sorting, and falling out of the processor's cache, allow somewhat more than ten times.
MAX_GROWTH = 15


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        small, large = (
            _write_table(Path(directory, f"{n}.csv"), n) for n in (SMALL_ROW_COUNT, LARGE_ROW_COUNT)
        )
        for (job, small_job), large_job in zip(
            _create_jobs(small).items(), _create_jobs(large).values(), strict=True
        ):
            small_seconds, small_size = _measure_cost(small_job)
            large_seconds, large_size = _measure_cost(large_job)
            growth = max(large_seconds / small_seconds, large_size / small_size)
            measured = (
                f"{format_duration(small_seconds)} → {format_duration(large_seconds)}; "
                f"{small_size:,.0f} → {large_size:,.0f} MB of arrays"
            )
            yield Row(job, measured, f"{MAX_GROWTH}× at most", growth <= MAX_GROWTH)
        yield from _measure_pages(large)


def _write_table(path: Path, n: int) -> Path:
    rng = np.random.default_rng(n)
    x = pd.DataFrame(rng.normal(size=(n, 8)), columns=list("abcdefgh"))
    x["group"] = rng.choice(["north", "south", "east", "west"], n)
    x.insert(0, "y", np.sin(2 * x["a"]) + x["b"] ** 2 + (x["group"] == "east") + rng.normal(size=n))
    x.round(4).to_csv(path, index=False)
    return path


def _create_jobs(path: Path) -> dict[str, Callable[[], object]]:
    frame = tcore.read_table(path).frame
    x, y = frame.drop(columns="y"), frame["y"]
    return {
        "Reading a CSV": partial(tcore.read_table, path),
        "TC of one column": partial(tcore.trace_correlation, y, x["a"]),
        "TC of nine columns, in blocks": partial(tcore.trace_correlation, x, y),
        "ACE on nine predictors": partial(tcore.maximal_correlation, x, y),
        "Ranking": partial(tcore.rank_columns, frame, "y"),
    }


def _measure_cost(job: Callable[[], object]) -> tuple[float, float]:
    seconds = measure_seconds(job)
    tracemalloc.start()
    job()
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return seconds, megabytes


def _measure_pages(path: Path) -> Iterator[Row]:
    with run_server() as server, launch_chromium() as browser:
        tab, received = Tab(browser, server.url), list[int]()
        tab.page.on("websocket", lambda s: s.on("framereceived", lambda f: received.append(len(f))))
        tab.open("data")
        steps = {"Uploading a million rows": partial(tab.upload, path)} | {
            f"Then opening {PAGES[name]}": partial(tab.go_to, PAGES[name])
            for name in ("trace", "null", "power", "ace", "compare", "rank")
        }
        for job, step in steps.items():
            received.clear()
            start = time.perf_counter()
            alerts = step().get_alerts()
            seconds, kilobytes = time.perf_counter() - start, sum(received) / 1e3
            measured = f"complete in {format_duration(seconds)}; {kilobytes:,.0f} kB sent"
            yield Row(job, measured, "no error; 1 MB", not alerts and kilobytes < 1_000)
