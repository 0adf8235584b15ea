import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from tcore.ui import cache, state
from tcore.ui.cache import CacheInput, cache_public_result, cache_result, clear_private_cache

MEGABYTE = 1 << 20


@dataclass(frozen=True)
class Data(CacheInput):
    name: str
    is_public: bool = True
    nbytes: int = 0


@pytest.fixture
def start_session(monkeypatch):
    """Empty both caches, and return a function that switches to a new session."""
    monkeypatch.setattr(cache, "public_cache", cache.ResultCache(32 * MEGABYTE))
    monkeypatch.setattr(cache, "private_cache", cache.ResultCache(32 * MEGABYTE))

    def switch_session(session=None):
        session = session or state.SessionState()
        monkeypatch.setattr(state, "get_session", lambda: session)
        return session

    switch_session()
    return switch_session


def create_token(*arguments, **keywords):
    return object()


def test_cache_result_computes_equal_arguments_once(start_session):
    get_token = cache_result(create_token)
    tokens = [get_token(Data(name), size=size) for name, size in ["a1", "a2", "b1", "a1"]]
    assert len(set(tokens)) == 3
    assert tokens[0] is tokens[3]


@pytest.mark.parametrize(
    ("decorator", "arguments", "is_shared"),
    [
        (cache_result, [Data("a")], True),
        (cache_result, [Data("a", is_public=False)], False),
        (cache_result, [Data("a"), Data("b", is_public=False)], False),
        (cache_result, ["an undeclared argument"], False),
        (cache_result, [(Data("a"),)], False),
        (cache_public_result, ["a"], True),
        (cache_public_result, [Data("a", is_public=False)], False),
    ],
)
def test_result_is_shared_only_if_declared_public(start_session, decorator, arguments, is_shared):
    get_token = decorator(create_token)
    first = get_token(*arguments)
    assert get_token(*arguments) is first
    start_session()
    assert (get_token(*arguments) is first) == is_shared


def test_clear_private_cache_affects_only_current_session(start_session):
    get_token, data = cache_result(create_token), Data("a", is_public=False)
    other_session = start_session()
    other_token = get_token(data)
    start_session()
    token = get_token(data)
    clear_private_cache()
    assert get_token(data) is not token
    start_session(other_session)
    assert get_token(data) is other_token


def test_concurrent_requests_share_one_computation(start_session):
    requests = threading.Semaphore(0)

    @cache_public_result
    def compute_after_all_requests():
        for _ in range(4):
            assert requests.acquire(timeout=60)
        return object()

    def request(_):
        requests.release()
        return compute_after_all_requests()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(request, range(4)))) == 1


def test_private_capacity_is_shared_by_all_sessions(start_session):
    get_token = cache_result(create_token)
    for index in range(40):
        start_session()
        get_token(Data(str(index), is_public=False, nbytes=3 * MEGABYTE // 2))
    assert len(cache.private_cache) == 16


def test_result_of_input_above_capacity_is_cached(start_session):
    get_token, data = cache_result(create_token), Data("a", nbytes=100 * MEGABYTE)
    assert get_token(data) is get_token(data)
