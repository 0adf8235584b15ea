"""Shares the processor between sessions: long jobs run round-robin, after page updates.

Scheduling is cooperative. A thread is never preempted, and only waits where it asks to.
"""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tcore.utils import get_cpu_count

# An update that takes longer no longer makes jobs wait.
_UPDATE_PRIORITY_SECONDS = 1.0
# Prevents starvation, and deadlock with a thread that waits for this one's cached result.
_TIMEOUT_SECONDS = 3.0


class Scheduler:
    """A queue of jobs' threads. The first `slot_count` may run, unless an update is pending."""

    def __init__(self, slot_count: int) -> None:
        self._slot_count = slot_count
        self._condition = threading.Condition()
        self._update_start_times: dict[int, float] = {}
        self._job_queue: list[int] = []

    @contextmanager
    def register_update(self) -> Iterator[None]:
        """Make jobs wait for the current thread, until it leaves the block or runs a job itself."""
        with self._condition:
            self._update_start_times[threading.get_ident()] = time.monotonic()
        try:
            yield
        finally:
            self.release()

    def wait_for_time_slice(self) -> None:
        """Move the current thread to the end of the job queue, and block until it may run."""
        thread_id, deadline = threading.get_ident(), time.monotonic() + _TIMEOUT_SECONDS
        with self._condition:
            self.release()
            self._job_queue.append(thread_id)
            while (remaining := deadline - time.monotonic()) > 0 and (
                self.has_pending_update() or thread_id not in self._job_queue[: self._slot_count]
            ):
                # No notification comes when an update's priority expires.
                self._condition.wait(min(remaining, _UPDATE_PRIORITY_SECONDS / 4))

    def has_pending_update(self) -> bool:
        """Return whether another thread has recently begun to update a page."""
        current_id, cutoff = threading.get_ident(), time.monotonic() - _UPDATE_PRIORITY_SECONDS
        with self._condition:
            return any(
                thread_id != current_id and start_time > cutoff
                for thread_id, start_time in self._update_start_times.items()
            )

    def release(self) -> None:
        """End the current thread's update or time slice, if it has one."""
        thread_id = threading.get_ident()
        with self._condition:
            self._update_start_times.pop(thread_id, None)
            self._job_queue = [each for each in self._job_queue if each != thread_id]
            self._condition.notify_all()


# NumPy releases the GIL in most calls, and by default waits up to 5 ms to reacquire it each time.
sys.setswitchinterval(0.001)
# One core is reserved for updates.
scheduler = Scheduler(max(1, get_cpu_count() - 1))
