"""Parallel map, and the BLAS thread limit that goes with it."""

import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from tcore.utils._progress import checkpoint_handler
from tcore.utils._validation import check_integer

# As in SciPy: a thread count (-1 for every core), or a callable like `map`.
type Workers = int | Callable[[Any, Any], Iterable[Any]]

_thread_state = threading.local()
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_reference_count = 0


def get_cpu_count() -> int:
    return os.process_cpu_count() or 1


def map_parallel[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], workers: Workers = -1
) -> Generator[Output]:
    """Yield `function(item)` in order. Prefetching is bounded, so closing this stops the work.

    A nested call from a worker thread runs serially in that thread.
    """
    if callable(workers):
        yield from workers(function, items)
        return
    thread_count = get_cpu_count() if workers == -1 else check_integer("workers", workers, 1)
    if thread_count == 1 or getattr(_thread_state, "is_worker", False):
        yield from map(function, items)
        return
    with limit_blas_threads(), ThreadPoolExecutor(thread_count, initializer=_mark_worker) as pool:
        yield from pool.map(function, items, buffersize=2 * thread_count)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, since its idle threads spin on the cores that ours need.

    The limit is process-wide, so it is reference-counted.
    """
    global _blas_reference_count
    with _blas_lock:
        if _blas_reference_count == 0:
            controller = _find_blas_libraries("scipy.linalg" in sys.modules)
            _blas_limit.enter_context(controller.limit(limits=1))
        _blas_reference_count += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_reference_count -= 1
            if _blas_reference_count == 0:
                _blas_limit.close()


def _mark_worker() -> None:
    _thread_state.is_worker = True
    checkpoint_handler.set(lambda: None)  # A free-threaded build would inherit the caller's.


@cache
def _find_blas_libraries(is_scipy_loaded: bool) -> ThreadpoolController:
    """SciPy loads its own BLAS, so the search is repeated after that."""
    return ThreadpoolController().select(user_api="blas")
