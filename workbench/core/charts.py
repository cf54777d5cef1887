"""Charts and tables as plain data, shared by the window, the report and the exports."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.array_types import AnyArray, IntArray
from workbench.core.datasets import to_text_array

Columns = Mapping[str, AnyArray]  # a table: heading -> values


@dataclass(frozen=True, eq=False)
class Series:
    """For "bars", `x` holds the edges, one more than `y`. A "mark" is a vertical line at each x."""

    label: str
    x: AnyArray
    y: AnyArray
    style: Literal["line", "dashed", "points", "bars", "mark"] = "line"
    items: IntArray | None = None  # the item behind each point, so that a click selects it

    @classmethod
    def create_marker_lines(cls, label: str, x: ArrayLike) -> "Series":
        positions = np.atleast_1d(x)
        return cls(label, positions, np.zeros(len(positions)), "mark")


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    caption: str = ""  # what to look for, in plain words
    log_x: bool = False
    log_y: bool = False

    def to_columns(self) -> Columns:
        """Return a table with one row for each point."""
        parts = [
            (
                np.full(len(series.x), series.label),
                series.x,
                np.append(series.y, np.full(len(series.x), np.nan))[: len(series.x)],
            )
            for series in self.series
        ]
        labels, x, y = (np.concatenate(column) for column in zip(*parts, strict=True))
        return {"series": to_text_array(labels), f"x: {self.x_label}": x, f"y: {self.y_label}": y}
