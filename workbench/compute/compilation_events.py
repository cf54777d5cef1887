"""Notifications of kernel compilation, for listeners that must not import numba."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[bool], None]] = []


def notify_listeners(is_compiling: bool) -> None:
    for listener in _listeners.copy():
        listener(is_compiling)


@contextmanager
def register_listener(listener: Callable[[bool], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
