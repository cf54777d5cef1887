"""What the painting code omits while it draws an exported figure."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class FigureStyle(NamedTuple):
    labels: bool = True  # the names of items and markers
    legend: bool = True
    selection: bool = True


_style: ContextVar[FigureStyle | None] = ContextVar("figure_style", default=None)


def get_figure_style() -> FigureStyle:
    return _style.get() or FigureStyle()


@contextmanager
def use_figure_style(style: FigureStyle) -> Iterator[None]:
    token = _style.set(style)
    try:
        yield
    finally:
        _style.reset(token)
