"""JIT compilation of inner loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

# Reassociation lets loops vectorize. The flags that assume no NaN or infinity are omitted.
_FASTMATH_FLAGS = {"reassoc", "contract", "nsz", "arcp"}


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A disk cache whose write failures, such as a full disk, only cost a later recompilation."""

    def load_overload(self, signature: object, target_context: object) -> object:
        # The base class first imports the whole compiler, which takes 0.2 s. Loading needs only the
        # runtime's symbols, as long as no compiled function hashes text.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


def jit_compile[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use and cache it on disk. It releases the GIL.

    numba's `parallel=True` is not used: its default thread pool aborts the process when two
    sessions' threads enter it at once.
    """
    return _create_dispatcher(function, fastmath=False)


def jit_compile_fastmath[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_compile`, for a function whose sums may be evaluated in any order."""
    return _create_dispatcher(function, fastmath=_FASTMATH_FLAGS)


def _create_dispatcher[Function: Callable[..., Any]](
    function: Function, *, fastmath: bool | set[str]
) -> Function:
    # Nothing passes these functions as values, so their C wrappers would only slow compilation.
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(fastmath=fastmath, **options)(function)
    with suppress(RuntimeError):  # No cache directory is writable.
        dispatcher._cache = _OptionalCache(function)  # numba has no public hook for this.
    return cast(Function, dispatcher)
