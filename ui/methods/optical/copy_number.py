"""Observed and expected coverage, and the copy number calls."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF

from ui.methods.optical.base import AlignmentMapView
from ui.session import Session, SessionChange
from ui.widgets.chart import draw_chart
from ui.widgets.controls import ChoiceBox, ElidedLabel, create_splitter
from ui.widgets.formatting import format_distance
from ui.widgets.plot import PlotGrid
from ui.widgets.table import TableWidget
from workbench.core.array_types import IntArray
from workbench.core.charts import Columns
from workbench.core.formatting import format_count

if TYPE_CHECKING:
    from workbench.methods.optical.copy_number.coverage import CopyNumberSegments
    from workbench.methods.optical.review.alignment.coverage_charts import CoverageCharts

REFERENCE_SCOPE, CONTIG_SCOPE = "Whole reference", "This contig"
AXIS_WIDTH, MAX_LABELLED_CONTIGS = 52, 60  # pixels; more contig labels would overlap
TABLE_COLUMNS = ("reference", "from_Mb", "to_Mb", "copies", "log10_odds")
COLUMN_TOOLTIPS = {
    "copies": "Molecules found over molecules expected, times the ploidy.",
    "log10_odds": "How much better this copy number explains the count than the normal one.",
}


class CopyNumberViewData(NamedTuple):
    charts: "CoverageCharts"
    segments: "CopyNumberSegments"
    table: Columns


class CopyNumberView(AlignmentMapView):
    name, title = "copy-number", "Copy number"
    observed_changes = SessionChange.EDIT | SessionChange.GROUP

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.data: CopyNumberViewData | None = None
        self.scope = ChoiceBox(self.refresh_content, [REFERENCE_SCOPE, CONTIG_SCOPE])
        self.summary = ElidedLabel(role="muted")
        self.plot = PlotGrid()
        self.segment_table = TableWidget(COLUMN_TOOLTIPS)
        self.count_axes, self.copy_axes = self.plot.add_axes(0), self.plot.add_axes(1)
        self.count_axes.hideAxis("bottom")
        self.count_axes.setXLink(self.copy_axes)
        self.plot.ci.layout.setRowStretchFactor(0, 2)
        self.plot.ci.layout.setRowStretchFactor(1, 3)
        for axes in (self.count_axes, self.copy_axes):
            axes.getAxis("left").setWidth(AXIS_WIDTH)
            axes.setMouseEnabled(y=False)
            axes.clicked.connect(self._on_plot_clicked)
        self.controls.addWidget(self.scope)
        self.controls.addWidget(self.summary, 1)
        self.body.addWidget(create_splitter(self.plot, self.segment_table, 0.64))
        self.segment_table.rows_selected.connect(self._on_segment_selected)

    def get_table(self) -> Columns | None:
        return self.data.table if self.data else None

    def refresh_content(self) -> None:
        analyzer, map = self.analyzer, self.session.map
        group = self.session.group if self.scope.currentText() == CONTIG_SCOPE else None
        if self.pending_changes == SessionChange.GROUP and group is None and self.data:
            return

        def compute_data(_: object) -> CopyNumberViewData:
            from workbench.methods.optical.copy_number.coverage import require_coverage
            from workbench.methods.optical.review.alignment.coverage_charts import (
                create_coverage_charts,
            )
            from workbench.methods.optical.review.alignment.tables import create_segments_table

            coverage = require_coverage(analyzer.get_coverage(map))
            charts = create_coverage_charts(coverage, analyzer.context.reference, group)
            return CopyNumberViewData(
                charts, coverage.segments, create_segments_table(analyzer.context, coverage)
            )

        self.submit_task(compute_data, self._draw_data)

    def _draw_data(self, data: CopyNumberViewData) -> None:
        self.data = data
        charts = data.charts
        count = len(data.segments.group)
        draw_chart(self.count_axes, charts.counts)
        draw_chart(self.copy_axes, charts.copies)
        middles = (charts.bounds[:-1] + charts.bounds[1:]) / 2
        show_labels = 1 < len(middles) <= MAX_LABELLED_CONTIGS
        ticks = [list(zip(middles.tolist(), charts.names.tolist(), strict=True))]
        self.copy_axes.getAxis("bottom").setTicks(ticks if show_labels else None)
        if show_labels:
            self.copy_axes.set_labels("", charts.copies.y_label)
        self.segment_table.show_columns({name: data.table[name] for name in TABLE_COLUMNS})
        self.segment_table.setVisible(bool(count))
        headline = (
            format_count(count, "segment") + " of changed copy number"
            if count
            else "No gain or loss"
        )
        self.summary.set_full_text(
            f"{headline}. A point stands for {format_distance(charts.window_bp, 'bp')}; "
            "gaps and ends are left out. Click to go there."
        )

    def _show_region(self, group: int, start: float, end: float) -> None:
        self.session.show_group(group)
        margin = (end - start) / 2
        self.session.reveal_requested.emit(start - margin, end + margin)

    def _on_plot_clicked(self, point: QPointF) -> None:
        if self.data:
            charts = self.data.charts
            index = int(np.searchsorted(charts.bounds[1:-1], point.x()))
            bp = (point.x() - charts.bounds[index]) * 1e6
            self._show_region(
                int(charts.groups[index]), bp - charts.window_bp, bp + charts.window_bp
            )

    def _on_segment_selected(self, rows: IntArray) -> None:
        if self.data and len(rows):
            group, start, end = (column[rows[0]] for column in self.data.segments[:3])
            self._show_region(int(group), start, end)
