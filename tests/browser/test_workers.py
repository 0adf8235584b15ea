"""Worker processes start and stop with the number of connected sessions."""

import time
from contextlib import ExitStack

import psutil
from websockets.sync.client import connect

from tcore.utils import APP_DIRECTORY, get_cpu_count
from tests.helpers.browser import TIMEOUT_MS, run_server


def count_workers(server):
    children = (p for p in psutil.process_iter(["ppid", "cmdline"]) if p.info["ppid"] == server.pid)
    return sum("LokyProcess" in str(child.info["cmdline"]) for child in children)


def test_workers_follow_session_count(new_tab):
    with run_server(cwd=APP_DIRECTORY) as server:
        tab = new_tab(server.url).open("trace")
        assert count_workers(server) == 0
        address = f"{server.url.replace('http', 'ws')}/_stcore/stream"
        with ExitStack() as connections:
            for _ in range(4):
                connections.enter_context(connect(address, proxy=None))
            tab.open("ace")
            assert (count_workers(server) > 0) == (get_cpu_count() > 1)
        tab.open("trace")
        deadline = time.monotonic() + 4 * TIMEOUT_MS / 1000
        while count_workers(server):
            assert time.monotonic() < deadline
            time.sleep(0.2)
