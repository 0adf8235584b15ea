import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from tcore.utils import limit_blas_threads, map_parallel, spawn_seeds


@pytest.mark.parametrize("workers", [1, 3, -1, map])
def test_map_parallel_is_independent_of_workers(workers):
    def draw(seed):
        return np.random.default_rng(seed).random()

    expected = [draw(seed) for seed in spawn_seeds(7, 20)]
    assert list(map_parallel(draw, spawn_seeds(7, 20), workers)) == expected


def test_map_parallel_stops_when_closed():
    thread_count, items = threading.active_count(), count()
    results = map_parallel(abs, items, 2)
    assert list(islice(results, 3)) == [0, 1, 2]
    results.close()
    assert next(items) < 10
    assert threading.active_count() <= thread_count


def test_blas_limit_applies_in_each_thread_in_turn():
    """threadpoolctl ignores other threads' limits for as long as one thread controls OpenBLAS."""

    def get_limited_thread_counts():
        with limit_blas_threads():
            return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with ThreadPoolExecutor(1) as pool:
        for _ in range(2):
            assert get_limited_thread_counts() == {1}
            assert pool.submit(get_limited_thread_counts).result() == {1}
