"""Helpers for the pool of worker processes."""


def wait_until_ready(pool):
    for worker in pool._workers:
        worker.startup.result(timeout=600)
