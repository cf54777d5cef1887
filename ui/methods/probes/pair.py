"""Two clones: which probes they agree on, and how far they probably overlap."""

from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from ui.session import Session, SessionChange
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.chart import draw_chart
from ui.widgets.controls import create_label
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import PlotGrid
from workbench.core.array_types import IntArray, TextArray
from workbench.core.charts import Chart, Columns, Series
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import LN_10
from workbench.maps.model import UNPLACED, Map

if TYPE_CHECKING:
    from workbench.methods.probes.review.analyzer import ProbeAnalyzer
    from workbench.methods.probes.review.comparison import ProbePairComparison

# Times the other probes; above it, those that hit neither clone are not drawn.
MAX_NEGATIVE_FACTOR = 2
EMPTY_TEXT = "Select a clone to compare it with its best overlap, or Ctrl-click two."


class ProbePairData(NamedTuple):
    names: list[str]
    comparison: "ProbePairComparison"
    probes: TextArray  # names, parallel to `comparison.probes`
    shown: IntArray  # indices into `probes`, in drawing order
    mapped_overlap: float | None  # None if the clones are not in one contig
    explanation: str


def _compare_items(analyzer: "ProbeAnalyzer", map: Map, items: list[int]) -> ProbePairData:
    if len(items) == 1:
        links = analyzer.find_links(np.array(items))
        if not len(links.score):
            reason = analyzer.explain_flaw(items[0])
            raise WorkbenchError(f"{map.items[items[0]]} overlaps no other clone. {reason}")
        best = links.score.argmax()
        items = [items[0], int(links.first[best] + links.second[best]) - items[0]]
    explanation = analyzer.explain_pair(*items)
    if not analyzer.probes.usable[items].all():
        raise WorkbenchError(explanation)
    comparison = analyzer.compare_clones(*items)
    placements = map.placements
    rows = map.best_rows[items]
    shown = np.lexsort((-np.abs(comparison.weights), comparison.kinds))
    hit_count = comparison.counts[:3].sum()
    shown = shown if comparison.counts[3] <= MAX_NEGATIVE_FACTOR * hit_count else shown[:hit_count]
    same_group = placements.group[rows[0]] == placements.group[rows[1]] != UNPLACED
    mapped_overlap = (
        max(placements.end[rows].min() - placements.start[rows].max(), 0) if same_group else None
    )
    probes = analyzer.table.probes[comparison.probes]
    return ProbePairData(
        map.items[items].tolist(), comparison, probes, shown, mapped_overlap, explanation
    )


class ProbePairView(View):
    name, title = "pair", "Pair"
    observed_changes = SessionChange.EDIT | SessionChange.SELECTION

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pair: ProbePairData | None = None
        self.plot = PlotGrid()
        self.explanation_label = create_label(role="caption", wrap=True)
        self.agreement = self.plot.add_axes(0, 0, x_label="Probes", y_label="log10 ratio")
        self.curve = self.plot.add_axes(0, 1)
        for column, stretch in enumerate((3, 2)):
            self.plot.ci.layout.setColumnStretchFactor(column, stretch)
        self.agreement.set_paint_callback(self._paint_bars)
        self.agreement.tooltip_callback = self._describe_probe
        self.agreement.setMouseEnabled(True, False)
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.explanation_label)
        self.enable_context_menu(self.plot)

    def get_table(self) -> Columns | None:
        if not (pair := self.pair):
            return None
        calls = {
            f"on {name}": row for name, row in zip(pair.names, pair.comparison.calls, strict=True)
        }
        return {"probe": pair.probes, **calls, "log10_ratio": pair.comparison.weights / LN_10}

    def refresh_content(self) -> None:
        map, analyzer = self.session.map, cast("ProbeAnalyzer", self.session.analyzer)
        if items := self.session.selected_items[:2].tolist():
            self.submit_task(lambda _: _compare_items(analyzer, map, items), self._show_pair)
        else:
            self.show_placeholder(EMPTY_TEXT)

    def _show_pair(self, pair: ProbePairData) -> None:
        self.pair = pair
        comparison = pair.comparison
        self.explanation_label.setText(pair.explanation)
        keys = [
            LegendEntry(f"{text} ({count:,})", colour)
            for text, count, colour in zip(
                self._get_kind_labels(), comparison.counts, _get_kind_colours(), strict=True
            )
        ]
        self.agreement.set_legend(keys, "Hits")
        weights = comparison.weights[pair.shown] / LN_10
        y_range = weights.min(initial=-0.01), weights.max(initial=0.01)
        self.agreement.set_default_range((0, max(len(weights), 1)), y_range, 0.03)
        self.agreement.request_repaint()
        series = [
            Series(
                "from this pair",
                np.linspace(0, 100, len(comparison.posterior)),
                comparison.posterior,
            )
        ]
        if pair.mapped_overlap is not None:
            series.append(Series.create_marker_lines("in the map", 100 * pair.mapped_overlap))
        axis_labels = "Overlap (% of a clone)", "Posterior density"
        draw_chart(self.curve, Chart("Overlap", *axis_labels, tuple(series)))

    def _get_kind_labels(self) -> list[str]:
        assert self.pair
        return ["both", *(f"only {name}" for name in self.pair.names), "neither"]

    def _paint_bars(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (pair := self.pair):
            return
        kinds = pair.comparison.kinds[pair.shown]
        weights = pair.comparison.weights[pair.shown] / LN_10
        gap = 0.1 if frame.to_pixel_x(1) - frame.to_pixel_x(0) > 8 else 0
        for kind, colour in enumerate(_get_kind_colours()):
            indices = np.flatnonzero(kinds == kind)
            bars = (
                frame.to_pixel_x(indices + gap),
                frame.to_pixel_y(weights[indices]),
                frame.to_pixel_x(indices + 1 - gap),
                frame.to_pixel_y(0),
            )
            painting.draw_boxes(painter, bars, colour)
        zero = frame.to_pixel_y(0)
        painting.draw_lines(
            painter, (0, zero, frame.width, zero), painting.create_pen(theme.get_colours().muted)
        )

    def _describe_probe(self, point: QPointF) -> str:
        if not (pair := self.pair) or not 0 <= point.x() < len(pair.shown):
            return ""
        index = pair.shown[int(point.x())]
        kind = self._get_kind_labels()[pair.comparison.kinds[index]]
        weight = pair.comparison.weights[index] / LN_10
        return f"{pair.probes[index]} hits {kind}: {weight:+.2f} for an overlap"


def _get_kind_colours() -> tuple[str, ...]:
    colours = theme.get_colours()
    return colours.series[0], colours.bad, colours.warning, colours.neutral
