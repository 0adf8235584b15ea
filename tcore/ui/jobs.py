"""Long computations that draw partial results, can be stopped, and are shared between sessions.

A job has no worker thread. Each session that displays it calls `advance()`, so it is suspended
when no session displays it.
"""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tcore.ui import state
from tcore.ui.cache import cache_result
from tcore.ui.scheduler import scheduler
from tcore.utils import checkpoint_handler, limit_blas_threads

_TIME_SLICE_SECONDS = 0.15
# Even while pages are being updated, a job runs for this long in each time slice.
_MIN_TIME_SLICE_SECONDS = 0.02
# A step that takes longer can be interrupted, at the cost of repeating all earlier steps.
_MAX_ATOMIC_STEP_SECONDS = 2.0
_MIN_REDRAW_SECONDS = 0.5
_MAX_REDRAW_SECONDS = 2.0
# The cache's allowance for the arrays of a suspended iterator.
_JOB_SIZE = 4 << 20


class IncrementalJob[Result]:
    """An iterator of cumulative results, and the latest result that it has yielded.

    `create_results` must return the same results each time that it is called.
    """

    def __init__(self, create_results: Callable[[], Iterator[Result]]) -> None:
        self.latest: Result | None = None
        self.finished = False
        self._create_results = create_results
        self._results: Iterator[tuple[int, Result]] | None = enumerate(create_results())
        self._result_count = 0
        self._error: Exception | None = None
        self._lock = threading.Lock()

    def advance(self, poll: Callable[[], object] = lambda: None) -> None:
        """Compute for one time slice, or wait for as long while another session does.

        During a long step, `poll` is called regularly, and may raise to interrupt the step.
        """
        if self._error:
            raise self._error
        if self.latest is not None:
            scheduler.release()
        if not self._lock.acquire(timeout=_TIME_SLICE_SECONDS):
            return
        try:
            with limit_blas_threads():
                self._run_time_slice(poll)
        except Exception as error:
            self._error = error
            raise
        except BaseException:  # Streamlit has interrupted a step, which ends the iterator.
            self._results = None
            raise
        finally:
            scheduler.release()
            self._lock.release()

    def _run_time_slice(self, poll: Callable[[], object]) -> None:
        if self._results is None:
            self._results = enumerate(self._create_results())
        # The first result does not queue, and ends the slice so that it is drawn immediately.
        is_first = self.latest is None
        time_slice = _TimeSlice(poll, is_queued=not is_first)
        with checkpoint_handler.set(time_slice.renew_if_over):
            for index, result in self._results:
                if index >= self._result_count:
                    self.latest, self._result_count = result, index + 1
                if is_first or time_slice.was_renewed or time_slice.is_over():
                    return
        self.finished = self._error is None


class _TimeSlice:
    """A job's use of a scheduler slot. A step that outlasts the slice queues again."""

    def __init__(self, poll: Callable[[], object], *, is_queued: bool) -> None:
        if is_queued:
            scheduler.wait_for_time_slice()
        self.was_renewed = False
        self._poll, self._start_time, self._used_seconds = poll, time.monotonic(), 0.0

    def is_over(self) -> bool:
        seconds = time.monotonic() - self._start_time
        return seconds >= _TIME_SLICE_SECONDS or (
            seconds >= _MIN_TIME_SLICE_SECONDS and scheduler.has_pending_update()
        )

    def renew_if_over(self) -> None:
        if not self.is_over():
            return
        self._used_seconds += time.monotonic() - self._start_time
        if self._used_seconds >= _MAX_ATOMIC_STEP_SECONDS:
            self._poll()
        scheduler.wait_for_time_slice()
        self.was_renewed, self._start_time = True, time.monotonic()


@dataclass(frozen=True)
class _Snapshot[Result]:
    """A job's result when Stop was clicked. Other sessions may advance the job afterwards."""

    job: IncrementalJob[Result]
    result: Result | None
    requested_count: int


def cache_job[**Parameters, Result](
    generate_results: Callable[Parameters, Iterator[Result]], *, is_public: bool = False
) -> Callable[Parameters, IncrementalJob[Result]]:
    """Turn a function that yields cumulative results into one that returns their cached job.

    Arguments follow the rules of `cache_result`. Pass `workers=1` to the study.
    """

    @wraps(generate_results)
    def create_job(*args: Parameters.args, **kwargs: Parameters.kwargs) -> IncrementalJob[Result]:
        return IncrementalJob(partial(generate_results, *args, **kwargs))

    return cache_result(create_job, is_public=is_public, extra_size=_JOB_SIZE)


def cache_public_job[**Parameters, Result](
    generate_results: Callable[Parameters, Iterator[Result]],
) -> Callable[Parameters, IncrementalJob[Result]]:
    """Like `cache_job`, for a function whose arguments hold no user's data."""
    return cache_job(generate_results, is_public=True)


def run_with_progress[Result](
    job: IncrementalJob[Result],
    draw: Callable[[Result], None],
    get_fraction_done: Callable[[Result], float],
    key: str = "stop",
) -> Result | None:
    """Show progress and a Stop button, and call `draw` on results until the job ends or stops.

    Returns the last result drawn. A second job on one page needs its own `key`.
    """
    display = _JobDisplay(draw, get_fraction_done, key)
    snapshot = _get_snapshots().get(key)
    if snapshot is None or snapshot.job is not job:
        return display.run(job)
    state.get_or_create("stopped jobs", list[str]).append(key)
    return display.render_stopped(snapshot.result)


def run_replications_with_progress[Result](
    get_job: Callable[[int], IncrementalJob[Result]],
    replication_count: int,
    draw: Callable[[Result], None],
    count_done: Callable[[Result], int],
) -> tuple[Result | None, int]:
    """Like `run_with_progress`, for a simulation whose size is the `reps` parameter.

    After Stop, the link and the page's other tabs use the number of replications completed.

    Parameters
    ----------
    get_job : callable
        Returns the cached job for a number of replications. A shorter run must equal the start of
        a longer one.
    replication_count : int
    draw : callable
    count_done : callable
        Returns the number of replications in a result.

    Returns
    -------
    result
        The last result drawn, or None if the job was stopped before its first.
    int
        The number of replications that reproduces the result, for the snippet.
    """
    display = _JobDisplay(draw, lambda result: count_done(result) / replication_count, "stop")
    snapshot = _get_snapshots().get(display.key)
    if snapshot is None:
        return display.run(get_job(replication_count), replication_count), replication_count
    if snapshot.result is None:
        return display.render_stopped(None), replication_count
    completed_count = count_done(snapshot.result)
    state.set_view_parameter("reps", completed_count)
    if get_job(snapshot.requested_count) is snapshot.job:
        return display.render_stopped(snapshot.result), completed_count
    result = display.run(get_job(completed_count), completed_count)
    display.render_resume_button(result)
    return result, completed_count


def has_stopped_job() -> bool:
    """Return whether the page shows a partial result that its link does not reproduce."""
    return bool(state.get_or_create("stopped jobs", list[str]))


class _JobDisplay[Result]:
    """A progress bar with its button, and the container in which a job's results are drawn."""

    def __init__(
        self, draw: Callable[[Result], None], get_fraction_done: Callable[[Result], float], key: str
    ) -> None:
        self.key = key
        self._draw, self._get_fraction_done = draw, get_fraction_done
        self._status, self._canvas = st.empty(), st.empty()

    def run(self, job: IncrementalJob[Result], requested_count: int = 0) -> Result | None:
        def stop() -> None:
            if not job.finished:
                _get_snapshots()[self.key] = _Snapshot(job, job.latest, requested_count)

        drawn = None
        if not job.finished:
            progress_bar = self._render_status(job.latest, "Stop", stop)

            def update_progress() -> None:
                # Streamlit interrupts a run only when the script calls it.
                progress_bar.progress(self._get_progress(job.latest))

            next_draw_time, interval = 0.0, _MIN_REDRAW_SECONDS
            while not job.finished:
                if job.latest is not drawn and time.monotonic() > next_draw_time:
                    drawn = self._render_result(job.latest)
                    next_draw_time = time.monotonic() + interval
                    interval = min(1.5 * interval, _MAX_REDRAW_SECONDS)
                job.advance(update_progress)
                update_progress()
        self._status.empty()
        return drawn if job.latest is drawn else self._render_result(job.latest)

    def render_stopped(self, result: Result | None) -> Result | None:
        self.render_resume_button(result)
        return self._render_result(result)

    def render_resume_button(self, result: Result | None) -> None:
        self._render_status(result, "Resume", lambda: _get_snapshots().pop(self.key, None))

    def _render_status(
        self, result: Result | None, label: str, on_click: Callable[[], Any]
    ) -> DeltaGenerator:
        key = self.key if label == "Stop" else f"resume-{self.key}"
        with self._status.container(
            horizontal=True, vertical_alignment="center", key=f"progress-{key}"
        ):
            progress_bar = st.progress(self._get_progress(result))
            help = "Stopping keeps what has been drawn so far."
            st.button(label, key=key, on_click=state.register_callback(key, on_click), help=help)
        return progress_bar

    def _render_result(self, result: Result | None) -> Result | None:
        if result is not None:
            with self._canvas.container():
                self._draw(result)
        return result

    def _get_progress(self, result: Result | None) -> float:
        return 0.0 if result is None else self._get_fraction_done(result)


def _get_snapshots() -> dict[str, _Snapshot[Any]]:
    values = state.get_session().transient_values
    snapshots: dict[str, _Snapshot[Any]] = values.setdefault("snapshots", {})
    return snapshots
