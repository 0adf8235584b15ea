import errno

from numba.core.caching import IndexDataCacheFile

from tcore.utils import jit_compile


def increment(value):
    return value + 1


def test_jit_compile_survives_failed_cache_write(monkeypatch):
    attempts = []

    def fail(*arguments):
        attempts.append(arguments)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", fail)
    assert jit_compile(increment)(1) == 2
    assert len(attempts) == 1
