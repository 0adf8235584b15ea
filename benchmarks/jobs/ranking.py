"""Ranking columns"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import ppscore
from scipy import stats

from benchmarks.timing import (
    Row,
    compare_durations,
    format_duration,
    measure_interleaved,
    measure_seconds,
)
from tcore.selection import all_pairs, rank_columns
from tcore.utils import map_parallel

TARGET = "y"
# ppscore fits trees to one column after another, so a few columns give its time for them all.
_COLUMNS_FOR_PPSCORE = 100
_MAX_GROWTH = 15


def create_table(rows: int, columns: int) -> pd.DataFrame:
    """Normal columns, and a target that depends on the first two."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns))
    y = x[:, 0] ** 2 + np.sin(3 * x[:, 1]) + rng.standard_normal(rows)
    return pd.DataFrame(x).add_prefix("x").assign(**{TARGET: y})


def create_survey(rows: int, columns: int) -> pd.DataFrame:
    """The same table as a survey: rounded, in part ratings, and with missing values."""
    frame, rng = create_table(rows, columns).round(2), np.random.default_rng(1)
    frame.iloc[:, 2:-1:2] = frame.iloc[:, 2:-1:2].round()
    frame.iloc[:, :-1] = frame.iloc[:, :-1].mask(rng.random((rows, columns)) < 0.05)
    return frame


def run_xi_loop(frame: pd.DataFrame, workers: int = 1) -> None:
    target, columns = frame[TARGET].to_numpy(), frame.drop(columns=TARGET).to_numpy().T

    def test_column(column: np.ndarray) -> object:
        present = ~np.isnan(column)
        return stats.chatterjeexi(column[present], target[present])

    list(map_parallel(test_column, columns, workers))


def measure_ppscore_seconds(frame: pd.DataFrame) -> float:
    subset = frame.iloc[:, -1 - _COLUMNS_FOR_PPSCORE :]
    with warnings.catch_warnings(action="ignore"):
        ppscore.predictors(subset.iloc[:, -2:], TARGET)
        start = time.perf_counter()
        ppscore.predictors(subset, TARGET)
    return (time.perf_counter() - start) * (len(frame.columns) - 1) / _COLUMNS_FOR_PPSCORE


def compare_with_peers(
    create: Callable[[int, int], pd.DataFrame], rows: int, columns: int
) -> Iterator[Row]:
    frame, is_plain = create(rows, columns), create is create_table
    job = (
        f"{columns:,} columns × {rows:,} rows{'' if is_plain else ', with ties and missing values'}"
    )
    seconds, loop = measure_interleaved(
        partial(rank_columns, frame, TARGET), partial(run_xi_loop, frame)
    )
    yield compare_durations(job, seconds, "a loop of `chatterjeexi`", loop, 3 if is_plain else 4)
    if is_plain:
        threaded = measure_seconds(partial(run_xi_loop, frame, -1))
        yield compare_durations(job, seconds, "that loop on a thread per core", threaded)
        peer = f"`ppscore.predictors` (scaled up from {_COLUMNS_FOR_PPSCORE} columns)"
        yield compare_durations(job, seconds, peer, measure_ppscore_seconds(frame), 20)


def run() -> Iterator[Row]:
    for create in (create_table, create_survey):
        yield from compare_with_peers(create, 20_000, 200)
        yield from compare_with_peers(create, 100, 4_000)
    small, large = (
        measure_seconds(partial(rank_columns, create_table(n, 10), TARGET)) for n in (10**5, 10**6)
    )
    growth = (
        f"{format_duration(small)} and {format_duration(large)}: {large / small:.1f} times as long"
    )
    yield Row("10 columns × 10⁵ and 10⁶ rows", growth, "about 10", large / small < _MAX_GROWTH)
    seconds = measure_seconds(partial(rank_columns, create_table(300, 10), TARGET))
    yield Row("10 columns × 300 rows", format_duration(seconds))
    plain = create_table(2_000, 50)
    plain_seconds = measure_seconds(partial(rank_columns, plain, TARGET))
    structures = {"date": pd.date_range("2020", periods=2_000), "patient": np.arange(2_000) // 10}
    for name, values in structures.items():
        seconds = measure_seconds(partial(rank_columns, plain.assign(**{name: values}), TARGET))
        ratio = seconds / plain_seconds
        yield Row(f"A needless {name} column", f"{ratio:.1f} times as long", "3", ratio <= 3)
    seconds = measure_seconds(partial(rank_columns, plain, TARGET, covariates=["x0"]))
    yield Row("50 columns × 2,000 rows, given a covariate", format_duration(seconds))
    seconds = measure_seconds(partial(all_pairs, create_table(20_000, 49)))
    yield Row("All pairs of 50 columns × 20,000 rows", format_duration(seconds))
