from itertools import count

import pytest

from tcore.ui import jobs
from tcore.ui.jobs import IncrementalJob, cache_public_job
from tcore.utils import InputError, run_checkpoint


def test_advance_returns_after_first_result():
    job = IncrementalJob(lambda: count(1))
    job.advance()
    assert (job.latest, job.finished) == (1, False)


def test_cache_job_returns_one_job_for_equal_arguments():
    started = []

    @cache_public_job
    def count_to(last):
        started.append(last)
        yield from range(1, last + 1)

    while not count_to(5).finished:
        count_to(5).advance()
    assert (count_to(5).latest, count_to(6).latest, started) == (5, None, [5])


def test_advance_raises_error_in_every_session():
    def raise_error():
        raise InputError("No rows.")
        yield

    job = IncrementalJob(raise_error)
    for _ in range(2):
        with pytest.raises(InputError, match="No rows"):
            job.advance()
    assert not job.finished


def test_interrupted_step_is_repeated_without_losing_results(monkeypatch):
    monkeypatch.setattr(jobs, "_TIME_SLICE_SECONDS", 0)
    monkeypatch.setattr(jobs, "_MAX_ATOMIC_STEP_SECONDS", 0)

    def generate_results():
        for value in range(1, 5):
            run_checkpoint()
            yield value

    def interrupt():
        raise KeyboardInterrupt

    job = IncrementalJob(generate_results)
    job.advance()
    job.advance()
    with pytest.raises(KeyboardInterrupt):
        job.advance(interrupt)
    assert (job.latest, job.finished) == (2, False)
    shown = []
    while not job.finished:
        job.advance()
        shown.append(job.latest)
    assert shown == [2, 2, 3, 4, 4]
