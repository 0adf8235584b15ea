"""The order in which the scheduler lets threads run."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tcore.ui import scheduler as scheduler_module
from tcore.ui.scheduler import Scheduler


@pytest.fixture
def scheduler(monkeypatch):
    monkeypatch.setattr(scheduler_module, "_UPDATE_PRIORITY_SECONDS", 600)
    monkeypatch.setattr(scheduler_module, "_TIMEOUT_SECONDS", 600)
    return Scheduler(slot_count=1)


def wait_until_queued(scheduler, thread_count):
    deadline = time.monotonic() + 60
    while len(scheduler._job_queue) < thread_count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_jobs_wait_for_update_then_run_in_order_of_arrival(scheduler):
    order = []

    def run_job(index):
        scheduler.wait_for_time_slice()
        order.append(index)
        scheduler.release()

    with ThreadPoolExecutor(4) as pool, scheduler.register_update():
        for index in range(4):
            pool.submit(run_job, index)
            wait_until_queued(scheduler, index + 1)
        assert order == []
    assert order == [0, 1, 2, 3]


@pytest.mark.parametrize("limit", ["_UPDATE_PRIORITY_SECONDS", "_TIMEOUT_SECONDS"])
def test_slow_update_does_not_starve_job(scheduler, monkeypatch, limit):
    monkeypatch.setattr(scheduler_module, limit, 0.05)
    with ThreadPoolExecutor(1) as pool, scheduler.register_update():
        assert pool.submit(scheduler.wait_for_time_slice).exception(timeout=60) is None


def test_thread_does_not_wait_for_itself(scheduler):
    with scheduler.register_update(), ThreadPoolExecutor(1) as pool:
        assert not scheduler.has_pending_update()
        assert pool.submit(scheduler.has_pending_update).result()
