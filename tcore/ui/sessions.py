"""Release of a session's memory after its browser tab has closed.

Streamlit removes an expired session only when another session disconnects, and a session's
reference cycles then survive until a full garbage collection. On an idle server, neither happens.
"""

import asyncio
import gc
from typing import cast
from uuid import UUID

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.stats import ACTIVE_SESSIONS_FAMILY, GaugeStat
lazy import pyarrow as pa

from tcore.ui import state
from tcore.ui.cache import private_cache
from tcore.ui.workers import worker_pool
lazy from tcore.ui.warmup import warm_up_worker

_POLLS_PER_TIMEOUT = 12
# Fewer sessions seldom overlap, so workers would only add memory.
_MIN_SESSIONS_FOR_WORKERS = 5


def schedule_session_release() -> None:
    """Close the current session once it has been disconnected for the timeout. Idempotent."""
    context = get_script_run_ctx()
    if context is None or "session monitor" in st.session_state:
        return
    monitor = _SessionMonitor(context.session_id, state.get_session().id)
    st.session_state["session monitor"] = monitor
    monitor.loop.call_soon_threadsafe(monitor.poll)


def adjust_worker_pool() -> None:
    """Start the worker processes at `_MIN_SESSIONS_FOR_WORKERS`, and stop them at one session."""
    statistics = runtime.get_instance().stats_mgr.get_stats([ACTIVE_SESSIONS_FAMILY])
    gauges = statistics.get(ACTIVE_SESSIONS_FAMILY, [])
    session_count = sum(each.value for each in gauges if isinstance(each, GaugeStat))
    if session_count >= _MIN_SESSIONS_FOR_WORKERS:
        worker_pool.start(warm_up_worker)
    elif session_count <= 1:
        worker_pool.stop()


def release_uploaded_file(file_id: str) -> None:
    """Remove Streamlit's own reference to the bytes of one of the current session's files."""
    if context := get_script_run_ctx():
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)  # type: ignore[attr-defined]


def collect_garbage() -> None:
    """Free unreachable tables, and return Arrow's unused memory to the operating system."""
    gc.unfreeze()
    gc.collect()
    # Automatic collections then skip the survivors, and so do not stall a page for 0.2 s.
    gc.freeze()
    pa.default_memory_pool().release_unused()


class _SessionMonitor:
    """Polls one session on the server's event loop, the only thread that may close it."""

    def __init__(self, session_id: str, cache_id: UUID) -> None:
        self._session_id, self._cache_id = session_id, cache_id
        self._runtime = runtime.get_instance()
        self._app_session = self._runtime.get_app_session(session_id)
        self.loop = cast(asyncio.Future[None], self._runtime.stopped).get_loop()
        # The session must be closed before its time to live ends, while Streamlit can find it.
        timeout = st.get_option("server.disconnectedSessionTTL") / 2
        self._poll_interval = timeout / _POLLS_PER_TIMEOUT
        self._disconnected_poll_count = 0

    def poll(self) -> None:
        is_connected = self._runtime.is_active_session(self._session_id)
        self._disconnected_poll_count = 0 if is_connected else self._disconnected_poll_count + 1
        if self._disconnected_poll_count < _POLLS_PER_TIMEOUT:
            self.loop.call_later(self._poll_interval, self.poll)
            return
        self._runtime.close_session(self._session_id)
        if self._app_session:
            # Streamlit's message loop keeps a reference to the session that it served last.
            self._app_session.session_state.clear()
        private_cache.remove_session(self._cache_id)
        adjust_worker_pool()
        self.loop.call_later(self._poll_interval, collect_garbage)
