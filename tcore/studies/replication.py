"""The one loop that runs Monte Carlo replications in batches."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from tcore.utils import (
    FloatArray,
    Seed,
    Workers,
    check_integer,
    draw_root_seed,
    limit_blas_threads,
    map_parallel,
)

MAX_REPLICATIONS = 1_000_000
_Z_95 = 1.959964

type ReplicationTask[Output] = Callable[[int, range], Output]


@dataclass(frozen=True)
class Progress[Output]:
    """The `result` of one batch, after which `done` of `total` replications are complete."""

    done: int
    total: int
    result: Output


def run_replications[Output](
    task: ReplicationTask[Output],
    count: int,
    *,
    rng: Seed = 0,
    workers: Workers = -1,
    max_batch_size: int = 1,
    first_batch_size: int | None = None,
) -> Generator[Progress[Output]]:
    """Run `count` replications in batches, and yield each batch's result in order.

    The batches depend on the arguments alone, never on `workers` or on a clock, so one seed gives
    one result. Closing the generator stops the work.

    Parameters
    ----------
    task : callable
        ``task(root_seed, indices)`` runs the replications in the range `indices`, with random
        numbers from ``create_replication_rng(root_seed, index)``.
    count : int
        The number of replications.
    rng : int or Generator
        The seed from which `root_seed` is drawn.
    workers : int or callable
        A number of threads (-1 for every core), or a callable like `map`.
    max_batch_size : int
        The number of replications in a batch.
    first_batch_size : int, optional
        If given, batches start at this size and double up to `max_batch_size`.

    Returns
    -------
    generator of Progress

    Examples
    --------
    >>> steps = run_replications(lambda root_seed, indices: list(indices), 5, max_batch_size=3)
    >>> [(step.done, step.result) for step in steps]
    [(3, [0, 1, 2]), (5, [3, 4])]
    """
    count = check_replication_count(count)
    batches = list(_split_range(count, first_batch_size or max_batch_size, max_batch_size))
    return _iterate_progress(partial(_run_batch, task, draw_root_seed(rng)), batches, workers)


def check_replication_count(reps: object) -> int:
    return check_integer("reps", reps, 1, MAX_REPLICATIONS)


def compute_wilson_interval(
    fraction: FloatArray | float, trial_count: float
) -> tuple[FloatArray, FloatArray]:
    """Return Wilson's 95% interval. Unlike SciPy's, this takes arrays and an effective count."""
    prior = _Z_95**2 / trial_count
    center = (fraction + prior / 2) / (1 + prior)
    margin = np.sqrt(prior * fraction * (1 - fraction) + prior**2 / 4) / (1 + prior)
    return np.clip(center - margin, 0, fraction), np.clip(center + margin, fraction, 1)


def _split_range(count: int, size: int, max_size: int) -> Iterator[range]:
    start = 0
    while start < count:
        yield range(start, min(start + size, count))
        start, size = start + size, min(2 * size, max_size)


def _iterate_progress[Output](
    run_batch: Callable[[range], Output], batches: list[range], workers: Workers
) -> Generator[Progress[Output]]:
    with closing(map_parallel(run_batch, batches, workers)) as results:
        for indices, result in zip(batches, results, strict=True):
            yield Progress(indices.stop, batches[-1].stop, result)


def _run_batch[Output](task: ReplicationTask[Output], root_seed: int, indices: range) -> Output:
    # The limit is set here so that it also holds in a worker process.
    with limit_blas_threads():
        return task(root_seed, indices)
