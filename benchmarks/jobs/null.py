"""Simulating the null density"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy import stats

from benchmarks.timing import (
    Row,
    compare_durations,
    format_duration,
    measure_interleaved,
    measure_seconds,
)
from tcore.studies.null import null_batches, null_distribution
from tcore.utils import FloatArray, Workers, get_cpu_count, map_parallel, spawn_seeds

REPS, ROWS, MATRIX_SIZE, SLICES = 10_000, 256, 10, 16
_CHUNK_COUNT = 20


def simulate_with_numpy(seed: np.random.SeedSequence) -> FloatArray:
    """Run one chunk of the replications in plain NumPy, each fully vectorized.

    Rows are exchangeable under the null, so y is not drawn: the slices are runs of rows.
    """
    rng, n, size = np.random.default_rng(seed), ROWS, ROWS // SLICES
    factor = np.linalg.cholesky(
        0.5 ** np.abs(np.subtract.outer(np.arange(MATRIX_SIZE), np.arange(MATRIX_SIZE)))
    )
    normalized = np.empty(REPS // _CHUNK_COUNT)
    for index in range(len(normalized)):
        x = (factor @ rng.standard_normal((n, MATRIX_SIZE, MATRIX_SIZE))).reshape(n, -1)
        lifted = np.column_stack([np.ones(n), x])
        lifted /= np.linalg.norm(lifted, axis=1, keepdims=True)
        angles = np.arccos(np.clip(lifted @ lifted.T, -1, 1))
        np.fill_diagonal(angles, 0)
        row_sums, total = angles.sum(axis=1), angles.sum()
        within = np.einsum("hihj->", angles.reshape(SLICES, size, SLICES, size)) / (n * (size - 1))
        squares = (
            np.vdot(angles, angles)
            - 2 * row_sums @ row_sums / (n - 2)
            + total**2 / ((n - 1) * (n - 2))
        )
        variance = 2 * squares / (n * (n - 3)) * SLICES * size / (n**2 * (size - 1))
        normalized[index] = (total / (n * (n - 1)) - within) / np.sqrt(variance)
    return normalized


def run() -> Iterator[Row]:
    def run_tcore(workers: Workers) -> FloatArray:
        options = {"n": ROWS, "slices": SLICES, "reps": REPS, "workers": workers}
        return null_distribution("quadratic", m=0, **options).normalized

    def run_numpy(workers: int) -> FloatArray:
        return np.concatenate(
            list(map_parallel(simulate_with_numpy, spawn_seeds(0, _CHUNK_COUNT), workers))
        )

    if stats.ks_2samp(run_tcore(-1), run_numpy(-1)).pvalue < 1e-3:
        raise AssertionError("The two simulations do not draw from the same distribution.")
    job = f"{REPS:,} null replications, n = {ROWS}, {MATRIX_SIZE}×{MATRIX_SIZE}"
    seconds, numpy_seconds = measure_interleaved(
        lambda: run_tcore(-1), lambda: run_numpy(1), min_repeats=3
    )
    yield compare_durations(job, seconds, "a plain NumPy loop", numpy_seconds, 6)
    yield compare_durations(
        job, seconds, "that loop on a thread per core", measure_seconds(lambda: run_numpy(-1))
    )
    with ProcessPoolExecutor(get_cpu_count(), get_context("spawn")) as pool:
        process_seconds = measure_seconds(lambda: run_tcore(pool.map))
    yield compare_durations(
        "The same, with `workers=pool.map`", process_seconds, "a plain NumPy loop", numpy_seconds
    )
    first_seconds = measure_seconds(lambda: next(null_batches("quadratic", reps=REPS)))
    yield Row(
        "The first curve of that simulation",
        format_duration(first_seconds),
        "1 s",
        first_seconds < 1,
    )
