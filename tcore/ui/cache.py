"""The cache of results.

`st.cache_data` hashes only a sample of a large table, and so returns stale results. Here the key
is the arguments themselves, and an upload is compared by a digest of all its bytes.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import partial, wraps
from importlib import import_module
from inspect import unwrap
from typing import Any, NamedTuple
from uuid import UUID

from cachetools import LRUCache, cached

from tcore.ui import state
from tcore.ui.workers import worker_pool
from tcore.utils import limit_blas_threads

_MEGABYTE = 1 << 20
_PUBLIC_CAPACITY = 512 * _MEGABYTE
# For all sessions together.
_PRIVATE_CAPACITY = 1024 * _MEGABYTE
_WORKER_CAPACITY = 64 * _MEGABYTE
# Larger data would take too long to copy, and would block the workers' queue.
_MAX_TRANSFER_SIZE = 2 * _MEGABYTE
_BASE_ENTRY_SIZE = _MEGABYTE // 2
# Results from the same columns share their arrays, so one page's results must always fit.
_MIN_ENTRY_COUNT = 16


class CacheInput(ABC):
    """An argument that holds data, and declares whether results from it may be shared."""

    @property
    @abstractmethod
    def is_public(self) -> bool:
        """Whether every user can obtain the same data."""

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """The size of the data that a cached result keeps alive or may copy."""

    @property
    def transfer_size(self) -> int:
        """The size of the data that pickling copies."""
        return self.nbytes

    @property
    def affinity(self) -> int | None:
        """A hash that is equal for inputs whose results reuse the same cached work, if any do."""
        return None


class _Key(NamedTuple):
    session_id: UUID | None
    function: tuple[str, str]
    arguments: Hashable


class _Entry(NamedTuple):
    result: Any
    size: int


class ResultCache:
    """A thread-safe LRU cache. Concurrent requests for one key wait for one computation."""

    def __init__(self, capacity: int) -> None:
        max_entry_size = capacity // _MIN_ENTRY_COUNT
        self._entries = LRUCache[_Key, _Entry](capacity, lambda e: min(e.size, max_entry_size))
        self._condition = threading.Condition()
        memoize = cached(self._entries, key=lambda key, compute: key, condition=self._condition)
        self.get_or_compute = memoize(lambda key, compute: compute())

    def __len__(self) -> int:
        return len(self._entries)

    def remove_session(self, session_id: UUID | None) -> None:
        with self._condition:
            for key in [key for key in self._entries if key.session_id == session_id]:
                del self._entries[key]


public_cache = ResultCache(_PUBLIC_CAPACITY)
private_cache = ResultCache(_PRIVATE_CAPACITY)
_worker_cache = ResultCache(_WORKER_CAPACITY)
# In a worker process, the private results of the current task.
_task_cache = ContextVar[ResultCache | None]("task_cache", default=None)


def cache_result[**Parameters, Result](
    function: Callable[Parameters, Result], *, is_public: bool = False, extra_size: int = 0
) -> Callable[Parameters, Result]:
    """Compute `function` once for equal arguments, which must be hashable.

    A result is private to the session, unless there are `CacheInput` arguments and all of them
    are public. It must not be modified, and `function` must not call Streamlit.

    Parameters
    ----------
    function : callable
    is_public : bool
        Share the results of calls that have no `CacheInput` argument.
    extra_size : int
        The bytes that each result holds in addition to its input.
    """
    # A page redefines its functions in every run, so the function object cannot be the key.
    function_id = (unwrap(function).__code__.co_filename, function.__qualname__)

    @wraps(function)
    def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        inputs = [value for value in (*args, *kwargs.values()) if isinstance(value, CacheInput)]

        def compute_entry() -> _Entry:
            with limit_blas_threads():
                result = function(*args, **kwargs)
            retained = [result] if isinstance(result, CacheInput) else inputs
            data_size = max((data.nbytes for data in retained), default=0)
            return _Entry(result, _BASE_ENTRY_SIZE + extra_size + data_size)

        is_shared = all(data.is_public for data in inputs) if inputs else is_public
        cache, session_id = _select_cache(is_shared)
        key = _Key(session_id, function_id, (args, tuple(kwargs.items())))
        result: Result = cache.get_or_compute(key, compute_entry).result
        return result

    return wrapper


def cache_public_result[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Like `cache_result`, for a function whose arguments hold no user's data."""
    return cache_result(function, is_public=True)


class WorkerFunction[Input: CacheInput, *Options, Result]:
    """A decorator like `cache_result`, but a worker process computes the result if one is ready.

    `function` must be defined at the top level of a module, and its result must be small.
    """

    def __init__(self, function: Callable[[Input, *Options], Result]) -> None:
        name = function.__module__, function.__name__

        @wraps(function)
        def submit(data: Input, *options: *Options) -> Callable[[], Result]:
            @limit_blas_threads()
            def compute() -> Result:
                return function(data, *options)

            get_result: Callable[[], Result] = compute
            if data.transfer_size <= _MAX_TRANSFER_SIZE:
                task = partial(_run_in_worker, *name, data, *options)
                affinity = data.affinity if data.is_public else None
                get_result = worker_pool.submit_task(task, compute, affinity)
            return cached({}, condition=threading.Condition())(get_result)

        self._submit = cache_result(submit)

    def __call__(self, data: Input, *options: *Options) -> Result:
        return self._submit(data, *options)()

    def prefetch(self, data: Input, *options: *Options) -> None:
        """Let a worker start on the result while the page continues. Without one, do nothing."""
        self._submit(data, *options)


def _run_in_worker(module_name: str, function_name: str, *args: object) -> Any:
    task_cache = ResultCache(_WORKER_CAPACITY)
    try:
        with _task_cache.set(task_cache):
            return getattr(import_module(module_name), function_name)(*args)
    finally:
        # Otherwise the private results could last until a garbage collection.
        task_cache.remove_session(None)


def _select_cache(is_shared: bool) -> tuple[ResultCache, UUID | None]:
    """Return the cache for a result, and the session that owns the result."""
    if (task_cache := _task_cache.get()) is not None:
        return _worker_cache if is_shared else task_cache, None
    return (public_cache, None) if is_shared else (private_cache, state.get_session().id)


def clear_private_cache() -> None:
    """Remove the current session's private results."""
    private_cache.remove_session(state.get_session().id)
