"""The pool of worker processes, and its fallback to the server's own process."""

import os
import subprocess
import sys
import threading
import time
from functools import partial

import psutil
import pytest

from tcore.ui.workers import WorkerPool
from tcore.utils import InputError, check_integer
from tests.helpers.workers import wait_until_ready


def run_task(pool, task, fallback, affinity=None):
    return pool.submit_task(task, fallback, affinity)()


@pytest.fixture
def pool():
    pool = WorkerPool(2)
    pool.start(int)
    wait_until_ready(pool)
    yield pool
    pool.stop()


def test_task_runs_in_worker_until_pool_stops(pool):
    assert run_task(pool, os.getpid, lambda: None) not in (None, os.getpid())
    pool.stop()
    assert run_task(pool, os.getpid, lambda: "fallback") == "fallback"


def test_task_avoids_busy_worker_unless_affinity_matches(pool, tmp_path):
    def wait_for_file():
        while not (tmp_path / "done").exists():
            time.sleep(0.01)
        return os.getpid()

    get_busy_pid = pool.submit_task(wait_for_file, pytest.fail, affinity=1)
    get_matching_pid = pool.submit_task(os.getpid, pytest.fail, affinity=1)
    other_pid = run_task(pool, os.getpid, pytest.fail, affinity=2)
    (tmp_path / "done").touch()
    assert get_matching_pid() == get_busy_pid() != other_pid


def test_single_core_starts_no_worker():
    pool = WorkerPool(1)
    pool.start(int)
    assert pool._workers == []


def test_input_error_reaches_caller(pool):
    with pytest.raises(InputError, match="slices"):
        run_task(pool, partial(check_integer, "slices", 0, 2), lambda: None)


def test_unpicklable_task_falls_back_and_keeps_pool(pool):
    assert run_task(pool, threading.Lock().locked, lambda: "fallback") == "fallback"
    assert len(pool._workers) == 2


def test_crashed_worker_falls_back_and_pool_restarts(pool):
    assert run_task(pool, partial(os._exit, 1), lambda: "fallback") == "fallback"
    pool.start(int)
    wait_until_ready(pool)
    assert len(pool._workers) == 2
    assert run_task(pool, partial(abs, -3), lambda: None) == 3


def test_crash_makes_every_queued_task_fall_back(pool):
    def crash():
        time.sleep(0.2)
        os._exit(1)

    waits = [pool.submit_task(crash, lambda: "fallback", affinity=1) for _ in range(3)]
    assert [wait_for_result() for wait_for_result in waits] == ["fallback"] * 3


def test_workers_exit_when_server_is_killed():
    script = (
        "from tcore.ui.workers import WorkerPool; pool = WorkerPool(2); pool.start(int); "
        "[each.startup.result() for each in pool._workers]; print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as server:
        server.stdout.readline()
        assert len(psutil.Process(server.pid).children()) >= 2
        server.kill()
        # The children share the server's stdout, which reaches its end when all have exited.
        assert server.communicate(timeout=120)[0] == b""
