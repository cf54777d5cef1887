"""The decorator for numba kernels: serial, without the GIL, and cached on disk."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

from workbench.compute import compilation_events
from workbench.compute.installation import is_cache_writable

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise; infinities and NaN keep their meaning.
_FASTMATH_FLAGS: Any = {"reassoc", "contract", "arcp", "nsz"}
_CACHE_LOCATOR = "workbench.compute.jit_cache.KernelCacheLocator"
_config: Any = numba.config  # numba creates its attributes at import
_config_lock = threading.Lock()


def kernel(function: Function) -> Function:
    """Decorate `function` as a kernel."""
    with _config_lock:
        # Restored afterwards, because a notebook may define other kernels.
        previous = _config.CACHE_LOCATOR_CLASSES
        _config.CACHE_LOCATOR_CLASSES = _CACHE_LOCATOR
        try:
            compile_function = numba.njit(
                cache=is_cache_writable(), nogil=True, error_model="numpy", fastmath=_FASTMATH_FLAGS
            )
            return cast(Function, compile_function(function))
        finally:
            _config.CACHE_LOCATOR_CLASSES = previous


def define_intrinsic(generate_code: Callable[..., Any]) -> Callable[..., Any]:
    """`numba.extending.intrinsic`, typed as kernels call it: without the typing context."""
    return intrinsic(generate_code)


@define_intrinsic
def popcount(_: Any, word: Any) -> Any:
    """Return the number of set bits in `word`. Callable only inside a kernel."""
    return word(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


class _CompilationListener(event.Listener):
    _depth = 0  # a kernel's compilation includes that of the kernels which it calls

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            compilation_events.notify_listeners(True)

    def on_end(self, _: event.Event) -> None:
        self._depth = max(self._depth - 1, 0)
        if self._depth == 0:
            compilation_events.notify_listeners(False)


event.register("numba:compile", _CompilationListener())
