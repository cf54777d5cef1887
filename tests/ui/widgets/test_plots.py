"""Tick labels of plot axes."""

import numpy as np
import pytest

from ui.widgets.application import get_application
from ui.widgets.cell_axis import CellAxis
from ui.widgets.plot import NumberAxis


def get_tick_labels(axis, low, high, pixels):
    ((spacing, ticks),) = axis.tickValues(low, high, pixels)
    return axis.tickStrings(ticks, 1, spacing)


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        ((5.6, 6.3), ["5.6", "5.8", "6", "6.2"]),
        ((0.009, 2000), ["0.01", "0.1", "1", "10", "100", "1,000"]),
    ],
)
def test_log_axis_has_labels_for_any_span(span, expected):
    get_application()
    axis = NumberAxis("left")
    axis.setLogMode(True)
    assert get_tick_labels(axis, *np.log10(span) - 1e-9, 200) == expected


def test_cell_axis_shows_only_labels_that_fit():
    get_application()
    axis = CellAxis("left")
    axis.show_names(1000, "c{}".format)
    assert get_tick_labels(axis, -2, 3, 300) == ["c0", "c1", "c2"]
    assert 10 < len(get_tick_labels(axis, 0, 1000, 300)) < 30
