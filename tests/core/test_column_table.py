from dataclasses import dataclass

import numpy as np
import pytest

from workbench.core.column_table import ColumnTable


@dataclass(frozen=True, eq=False)
class Points(ColumnTable):
    x: np.ndarray
    label: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class WeightedPoints(ColumnTable):
    points: Points
    weight: np.ndarray


@pytest.mark.parametrize("rows", [np.array([1, 2]), np.array([False, True, True]), slice(1, 3)])
def test_row_selection_covers_nested_and_absent_columns(rows):
    table = WeightedPoints(Points(np.array([10, 20, 30])), np.array([0.1, 0.2, 0.3]))
    (x, label), weight = table.select_rows(rows)
    assert (x.tolist(), label, weight.tolist()) == ([20, 30], None, [0.2, 0.3])
