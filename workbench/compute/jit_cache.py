"""The cache location of numba kernels: the user's cache, under a digest of all their inputs.

numba itself watches only a kernel's own file, so it keeps stale code when a constant or a kernel in
another file changes. `KernelCacheLocator` has the interface that its setting CACHE_LOCATOR_CLASSES
requires.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import cache
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np

from workbench.compute.installation import get_cache_directory


class KernelCacheLocator:
    def __init__(self, function: Callable[..., Any]) -> None:
        modules = function.__module__, "workbench.compute.jit"
        key_parts = [numba.__version__, np.__version__, vars(numba.config)["BOUNDSCHECK"]]
        key_parts += [
            part for name in modules for part in _iter_key_parts(sys.modules[name], set())
        ]
        self._path = (
            get_cache_directory() / hashlib.sha256(ascii(key_parts).encode()).hexdigest()[:24]
        )

    @classmethod
    def from_function(cls, function: Callable[..., Any], _: str) -> "KernelCacheLocator":
        return cls(function)

    def get_cache_path(self) -> str:
        return str(self._path)

    def ensure_cache_path(self) -> None:
        self._path.mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> str:
        return self._path.name

    def get_disambiguator(self) -> str:
        return "kernel"


def _iter_key_parts(module: ModuleType, visited: set[str]) -> Iterator[object]:
    """Yield the source digest and constants of `module` and of the kernel modules it imports."""
    visited.add(module.__name__)
    yield module.__name__, _compute_source_digest(str(module.__file__))
    package = f"{module.__name__.partition('.')[0]}."
    for name, value in list(vars(module).items()):
        if isinstance(value, np.ndarray):
            yield name, value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).digest()
        elif _is_constant(value) and not name.startswith("__"):
            yield name, value
        elif (origin := _get_defining_module(value)).startswith(package) and origin not in visited:
            yield from _iter_key_parts(sys.modules[origin], visited)


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, Number | str | bytes | np.dtype)


def _get_defining_module(value: Any) -> str:
    if inspect.ismodule(value):
        return value.__name__
    is_record = inspect.isclass(value) and issubclass(value, tuple)
    return value.__module__ if is_record or type(value).__module__.startswith("numba.") else ""


@cache
def _compute_source_digest(path: str) -> str:
    return hashlib.sha256(Path(path).with_suffix(".py").read_text("utf-8").encode()).hexdigest()
