"""Exceptions in slots and paint events, which Qt prints and does not propagate."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def describe_internal_error(error: BaseException) -> str:
    return f"That failed through a fault of the program ({error!r})."


@contextmanager
def redirect_unhandled_errors(report_error: Callable[[str], object]) -> Iterator[None]:
    """Pass the description of each such exception in the block to `report_error`."""
    previous_hook = sys.excepthook
    sys.excepthook = lambda _, error, __: report_error(describe_internal_error(error))
    try:
        yield
    finally:
        sys.excepthook = previous_hook
