"""Warm timings of Python and R calls, and the rows that report them."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tcore.utils import FloatArray

_SECONDS_PER_TIMING = 2.0
_MAX_REPEATS = 25
_R_ROUND_COUNT = 7


@dataclass(frozen=True)
class Row:
    """One row of the report. `met` is None if there is no target."""

    job: str
    measured: str
    target: str = ""
    met: bool | None = None


def compare_durations(
    job: str, seconds: float, peer: str, peer_seconds: float, target: float | None = None
) -> Row:
    """Return a row with the speedup over `peer`, which should be at least `target`."""
    speedup = peer_seconds / seconds
    durations = f"{format_duration(seconds)} against {format_duration(peer_seconds)}"
    measured = f"**{speedup:,.1f}×**: {durations} for {peer}"
    if target is None:
        return Row(job, measured)
    return Row(job, measured, f"{target:g}×", speedup >= target)


def format_duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the median duration of `function`, after one warm-up call."""
    return measure_interleaved(function, min_repeats=1)[0]


def measure_interleaved(*functions: Callable[[], object], min_repeats: int = 5) -> list[float]:
    """Return each function's median duration. They alternate, so the host's load affects all."""
    for function in functions:
        function()
    durations: list[list[float]] = [[] for _ in functions]
    for repeat in range(_MAX_REPEATS):
        total_seconds = sum(map(sum, durations))
        if repeat >= min_repeats and total_seconds >= _SECONDS_PER_TIMING * len(functions):
            break
        for function, function_durations in zip(functions, durations, strict=True):
            start = time.perf_counter()
            function()
            function_durations.append(time.perf_counter() - start)
    return list(map(statistics.median, durations))


def run_r(code: str, **matrices: FloatArray) -> FloatArray:
    """Run R `code` with each array bound to its name as a matrix, and return its `result`."""
    with tempfile.TemporaryDirectory() as directory:
        lines = []
        for name, matrix in matrices.items():
            np.asarray(matrix, dtype=np.float64).T.tofile(Path(directory, name))
            values = f"readBin('{name}', 'double', {matrix.size})"
            lines.append(f"{name} <- matrix({values}, nrow = {len(matrix)})")
        lines += [code, "writeBin(as.double(result), 'result')"]
        Path(directory, "job.R").write_text("\n".join(lines))
        subprocess.run(["Rscript", "job.R"], cwd=directory, check=True, stdout=subprocess.DEVNULL)
        return np.fromfile(Path(directory, "result"))


def measure_interleaved_with_r(
    function: Callable[[], object], expression: str, **matrices: FloatArray
) -> tuple[float, float]:
    """Return the median durations of `function` and of an R expression, over alternating rounds."""
    rounds = [
        (measure_seconds(function), measure_seconds_in_r(expression, **matrices))
        for _ in range(_R_ROUND_COUNT)
    ]
    seconds, r_seconds = map(statistics.median, zip(*rounds, strict=True))
    return seconds, r_seconds


def measure_seconds_in_r(expression: str, **matrices: FloatArray) -> float:
    """Like `measure_seconds`, for an R expression that is timed inside R."""
    code = f"""
        invisible({expression})
        times <- c()
        while (sum(times) < {_SECONDS_PER_TIMING} && length(times) < {_MAX_REPEATS}) {{
            start <- Sys.time()
            invisible({expression})
            times <- c(times, as.double(Sys.time() - start, units = "secs"))
        }}
        result <- median(times)
    """
    return float(run_r(code, **matrices)[0])
