"""Worker processes for many concurrent sessions, since the server's threads share one GIL."""

import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from cachetools import LRUCache
lazy import cloudpickle
lazy from loky import ProcessPoolExecutor

from tcore.utils import InputError, get_cpu_count

# The server itself, which still draws every page, cannot keep more of them busy.
_MAX_WORKER_COUNT = 4
_MAX_AFFINITY_KEYS = 1_024

_logger = logging.getLogger(__name__)


class _Worker:
    """One process with its own queue.

    It uses loky because the standard library's workers would run Streamlit's `__main__`, a page.
    """

    def __init__(self, parent_pipe: Connection, warm_up: Callable[[], object]) -> None:
        self.executor = ProcessPoolExecutor(
            1, initializer=_initialize_worker, initargs=(parent_pipe, warm_up)
        )
        self.startup: Future[int] = self.executor.submit(os.getpid)
        self.pending = set[Future[Any]]()

    @property
    def is_ready(self) -> bool:
        startup = self.startup
        return startup.done() and not startup.cancelled() and startup.exception() is None

    def submit(self, task: bytes) -> Future[Any]:
        # Unpickled within the task, since a failure to unpickle a task breaks the executor.
        future: Future[Any] = self.executor.submit(_call_pickled, task)
        self.pending.add(future)
        future.add_done_callback(self.pending.discard)
        return future


class WorkerPool:
    """Runs tasks in processes once they are ready, and otherwise calls their fallback."""

    def __init__(self, worker_count: int) -> None:
        self._worker_count = worker_count
        self._lock = threading.Lock()
        self._workers: list[_Worker] = []
        self._workers_by_affinity = LRUCache[int, _Worker](_MAX_AFFINITY_KEYS)
        self._parent_pipe: tuple[Connection, Connection] | None = None

    def start(self, warm_up: Callable[[], object]) -> None:
        """Start the processes in the background, unless they are running. Each calls `warm_up`."""
        with self._lock:
            while self._worker_count > 1 and len(self._workers) < self._worker_count:
                reader, _ = self._parent_pipe = self._parent_pipe or Pipe(duplex=False)
                self._workers.append(_Worker(reader, warm_up))

    def stop(self) -> None:
        """Let the processes finish their tasks and exit."""
        for worker in self._workers.copy():
            self._remove_worker(worker)

    def submit_task[Result](
        self,
        task: Callable[[], Result],
        fallback: Callable[[], Result],
        affinity: int | None = None,
    ) -> Callable[[], Result]:
        """Queue `task`, and return a function that waits for its result.

        That function calls `fallback` if no worker can give the result. Tasks with the same
        `affinity` go to the same worker, whose cache they share.
        """
        if (worker := self._select_worker(affinity)) is None:
            return fallback
        try:
            future = worker.submit(cloudpickle.dumps(task))
        except Exception as error:
            self._handle_failure(worker, error)
            return fallback

        def wait_for_result() -> Result:
            try:
                result: Result = future.result()
            except InputError:
                raise
            except Exception as error:
                self._handle_failure(worker, error)
                return fallback()
            return result

        return wait_for_result

    def _select_worker(self, affinity: int | None) -> _Worker | None:
        with self._lock:
            ready = [worker for worker in self._workers if worker.is_ready]
            if affinity is not None and self._workers_by_affinity.get(affinity) in ready:
                return self._workers_by_affinity[affinity]
            worker = min(ready, key=lambda each: len(each.pending), default=None)
            if affinity is not None and worker is not None:
                self._workers_by_affinity[affinity] = worker
            return worker

    def _handle_failure(self, worker: _Worker, error: Exception) -> None:
        # The message is omitted, since it may quote a user's data.
        _logger.warning("A worker failed with %s; the server computes instead.", type(error))
        if isinstance(error, BrokenExecutor):
            self._remove_worker(worker)

    def _remove_worker(self, worker: _Worker) -> None:
        with self._lock:
            self._workers = [each for each in self._workers if each is not worker]
        worker.executor.shutdown(wait=False)


def _initialize_worker(parent_pipe: Connection, warm_up: Callable[[], object]) -> None:
    threading.Thread(target=_exit_with_parent, args=(parent_pipe,), daemon=True).start()
    warm_up()


def _exit_with_parent(parent_pipe: Connection) -> None:
    """Nothing is written to the pipe, so it becomes readable only when the server has exited."""
    try:
        parent_pipe.poll(None)
    finally:
        os._exit(0)


def _call_pickled(task: bytes) -> object:
    return cloudpickle.loads(task)()


worker_pool = WorkerPool(min(get_cpu_count(), _MAX_WORKER_COUNT))
