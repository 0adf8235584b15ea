"""Pages whose results come from worker processes equal those that the server computes."""

import pytest

from tcore.ui import cache, warmup
from tcore.ui.workers import WorkerPool
from tcore.utils import ASSETS_DIRECTORY
from tests.helpers.workers import wait_until_ready


@pytest.fixture(scope="module")
def pool():
    pool = WorkerPool(2)
    pool.start(warmup.warm_up_worker)
    wait_until_ready(pool)
    yield pool
    pool.stop()


@pytest.fixture
def use_workers(pool, monkeypatch):
    """Return a function that enables the pool without a fallback, and returns its list of tasks."""

    def enable_pool():
        tasks = []

        def submit_task(task, fallback, affinity):
            tasks.append(task)
            return pool.submit_task(task, lambda: pytest.fail("The worker failed."), affinity)

        monkeypatch.setattr(cache.worker_pool, "submit_task", submit_task)
        monkeypatch.setattr(cache, "public_cache", cache.ResultCache(1 << 30))
        return tasks

    return enable_pool


def assert_same_page(app, expected):
    assert (app.metrics, app.page_text) == (expected.metrics, expected.page_text)
    assert app.figures == expected.figures


@pytest.mark.parametrize(
    "link",
    [
        "trace?source=quadratic&view=evidence",
        "trace?source=penguins&view=settings",
        "ace?source=ozone&kappa=0.3",
        "ace?source=log_noise&view=algorithms",
    ],
)
def test_public_source_gives_same_page(open_link, use_workers, link):
    expected = open_link(link)
    tasks = use_workers()
    assert_same_page(open_link(link), expected)
    assert tasks


@pytest.mark.parametrize("page", ["trace", "ace"])
def test_upload_gives_same_page_and_is_not_retained(open_page, use_workers, page):
    content = (ASSETS_DIRECTORY / "data" / "penguins.csv").read_bytes()
    expected = open_page(page).upload("birds.csv", content)
    app = open_page(page)
    tasks = use_workers()
    assert_same_page(app.upload("birds.csv", content), expected)
    private_tasks = [task for task in tasks if not task.args[2].is_public]
    assert private_tasks
    entry_count = len(cache._worker_cache)
    for task in private_tasks:
        task()
    assert len(cache._worker_cache) == entry_count


def test_large_table_stays_in_server(open_link, use_workers, monkeypatch):
    monkeypatch.setattr(cache, "_MAX_TRANSFER_SIZE", 1_000)
    tasks = use_workers()
    assert open_link("ace?source=ozone").metrics
    assert tasks == []
