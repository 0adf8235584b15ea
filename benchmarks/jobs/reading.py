"""Reading a file, with detection, against pandas given the file's settings"""

import subprocess
import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.timing import (
    Row,
    compare_durations,
    format_duration,
    measure_interleaved,
    measure_seconds,
)
from tcore.io import read_table
from tcore.utils import InputError

_CSV_TARGET, _XLSX_TARGET = 2, 1
_CATEGORY_TYPES = {"shop": "category", "product": "category"}
# Prints the increase in peak memory, in kB, from reading one file. It requires Linux.
_MEMORY_SCRIPT = """
import io, pathlib, re, sys, tcore
def get_peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
tcore.read_table(io.BytesIO(b"a\\n" + b"0.5\\n" * 300_000))
baseline = get_peak()
tcore.read_table(sys.argv[1])
print(get_peak() - baseline)
"""


def run() -> Iterator[Row]:
    yield _compare_csv("CSV, 10³ rows × 10 numbers", _to_csv(_draw_numbers(10**3)), target=None)
    for row_count, size in ((10**5, "10⁵"), (10**6, "10⁶")):
        content = _to_csv(_draw_numbers(row_count))
        yield _compare_csv(f"CSV, {size} rows × 10 numbers", content)
    yield _measure_memory("The same, peak memory", content)
    yield _compare_csv(
        "The same with decimal commas, a title and a footnote",
        b"Report\n\n" + content.replace(b",", b";").replace(b".", b",") + b"\nSource: survey\n",
        sep=";",
        decimal=",",
        skiprows=2,
        nrows=row_count,
    )
    yield _compare_csv(
        "CSV, 10⁵ rows × 10 numbers of 17 digits", _to_csv(_draw_numbers(10**5, decimals=20))
    )
    frame = _draw_numbers(10**5).to_pandas()
    yield _compare_csv(
        "CSV, 10⁵ rows × 10 numbers, 5% NA",
        frame.mask(frame.abs() < 0.063).to_csv(index=False, na_rep="NA").encode(),
    )
    for row_count, size in ((10**5, "10⁵"), (10**6, "10⁶")):
        content = _to_csv(_draw_mixed(row_count))
        types = {"parse_dates": ["day", "timestamp"], "dtype": _CATEGORY_TYPES}
        yield _compare_csv(f"CSV, {size} rows × 10 numbers, dates and labels", content, **types)
    accented = content.replace(b"south", "süd".encode())
    yield _compare_csv("The same, with a label that is not ASCII", accented, **types)
    wide = _to_csv(_draw_numbers(200, column_count=10_000))
    yield _compare_csv("CSV, 200 rows × 10,000 numbers", wide, target=None)

    workbook = BytesIO()
    _draw_numbers(10**4).to_pandas().to_excel(workbook, index=False)
    seconds, pandas_seconds = measure_interleaved(
        lambda: read_table(workbook), lambda: pd.read_excel(workbook, engine="calamine")
    )
    yield compare_durations(
        "xlsx, 10⁴ rows × 10 numbers",
        seconds,
        "`pandas.read_excel` with calamine",
        pandas_seconds,
        _XLSX_TARGET,
    )

    oversized = b"a,b\n" + b"1.5,2.5\n" * 6_000_000
    seconds = measure_seconds(lambda: _assert_refused(oversized))
    yield Row("Refusing a CSV of 6 × 10⁶ rows", format_duration(seconds))


def _compare_csv(
    job: str, content: bytes, target: float | None = _CSV_TARGET, **pandas_options: Any
) -> Row:
    # pandas reads a path on several threads, but a buffer on one.
    with TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        path.write_bytes(content)
        seconds, pandas_seconds = measure_interleaved(
            lambda: read_table(path), lambda: pd.read_csv(path, **pandas_options)
        )
    return compare_durations(job, seconds, "`pandas.read_csv`", pandas_seconds, target)


def _measure_memory(job: str, content: bytes) -> Row:
    with TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        path.write_bytes(content)
        kilobytes = int(subprocess.check_output([sys.executable, "-c", _MEMORY_SCRIPT, path]))
    return Row(job, f"{kilobytes / 2**10:,.0f} MB for a file of {len(content) / 2**20:,.0f} MB")


def _assert_refused(content: bytes) -> None:
    try:
        read_table(BytesIO(content))
    except InputError:
        return
    raise AssertionError("read_table accepted a file with more than MAX_ROWS rows.")


def _draw_numbers(row_count: int, column_count: int = 10, decimals: int = 6) -> pa.Table:
    values = np.random.default_rng(0).normal(size=(column_count, row_count)).round(decimals)
    return pa.table({f"x{index}": column for index, column in enumerate(values)})


def _draw_mixed(row_count: int) -> pa.Table:
    rng = np.random.default_rng(1)
    numbers = _draw_numbers(row_count, column_count=6)
    columns = {
        "day": rng.integers(18_000, 19_000, row_count).astype("M8[D]"),
        "timestamp": rng.integers(10**9, 2 * 10**9, row_count).astype("M8[s]"),
        "shop": rng.choice(["north", "south", "east", "west"], row_count),
        "product": rng.choice([f"item {index}" for index in range(500)], row_count),
    }
    return pa.table(dict(zip(numbers.column_names, numbers.columns, strict=True)) | columns)


def _to_csv(table: pa.Table) -> bytes:
    file = BytesIO()
    csv.write_csv(table, file, csv.WriteOptions(quoting_style="none"))
    return file.getvalue()
