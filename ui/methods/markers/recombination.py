"""The heat map of a genetic map: LOD above the diagonal, recombination fraction below it."""

import numpy as np
from PySide6.QtCore import QPointF

from ui.methods.markers.base import get_marker_analyzer, has_genotypes
from ui.session import Session
from ui.views.heat_map import HeatMapData, HeatMapView
from ui.widgets import theme
from ui.widgets.background import ResultCallback, Task
from ui.widgets.legend import LegendEntry
from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray
from workbench.core.charts import Columns


class RecombinationMap(HeatMapView):
    fractions: FloatArray

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return has_genotypes(session)

    def get_table(self) -> Columns | None:
        if not (pairs := super().get_table()):
            return None
        return {**pairs, "fraction": self.fractions[np.triu_indices(len(self.fractions), 1)]}

    def submit_task(self, work: Task, draw: ResultCallback) -> None:
        analyzer = get_marker_analyzer(self.session)

        def compute_with_fractions(job: Job) -> tuple[HeatMapData, FloatArray]:
            heat = work(job)
            linkage = analyzer.compute_linkages(heat.rows, heat.rows)
            return heat, np.where(linkage.shared_count > 0, linkage.fraction, np.nan)

        def draw_with_fractions(result: tuple[HeatMapData, FloatArray]) -> None:
            draw(result[0])
            if self.matrix is result[0]:
                self._draw_fractions(*result)

        super().submit_task(compute_with_fractions, draw_with_fractions)

    def _draw_fractions(self, heat: HeatMapData, fractions: FloatArray) -> None:
        self.fractions = fractions
        below = np.tril_indices(len(fractions), -1)
        self._pixels[below] = theme.get_colours().to_rgba(1 - 2 * fractions[below])
        keys = [
            LegendEntry("Upper right, LOD: 0", shape="none"),
            LegendEntry(f"{heat.max_score:.3g}", shape="ramp"),
            LegendEntry("Lower left, recombination fraction: 0.5", shape="none"),
            LegendEntry("0", shape="ramp"),
        ]
        keys += [LegendEntry("selected", theme.get_colours().warning)] * bool(
            len(self.session.rows)
        )
        self.plot.axes.set_legend(keys)

    def _get_tooltip(self, point: QPointF) -> str:
        if not (cell := self._find_cell(point)) or not self.matrix or cell[0] == cell[1]:
            return super()._get_tooltip(point)
        first, second = self.matrix.map.names(self.matrix.rows[cell])
        return (
            f"{first} and {second}\nLOD {self.matrix.scores[*cell]:.1f}, "
            f"recombination fraction {self.fractions[*cell]:.3f}"
        )
