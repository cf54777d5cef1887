"""A contig's consensus bands, and each clone's matched, missing and extra bands beneath them."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QCheckBox

from ui.methods.clones.base import BandsView
from ui.methods.clones.gel_axis import format_band, format_band_value
from ui.methods.clones.lane_plot import LanePlot, get_lane_at
from ui.session import Session
from ui.widgets import painting, theme
from ui.widgets.controls import ElidedLabel, format_tooltip
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
    IntArray,
)
from workbench.core.charts import Columns
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import format_count
from workbench.maps.model import NO_ROWS, Map
from workbench.methods.clones.layout.burying import UNBURIED, bury_clones
from workbench.methods.clones.review.band_fits import BandFit, compute_band_fit, create_fit_table

if TYPE_CHECKING:
    from workbench.methods.clones.review.consensus_map import ConsensusMap

LANE_PITCH, LANE_HALF_HEIGHT = 15, 0.34  # pixels; fraction of the pitch
HEADER_LANES = 2  # lanes that the consensus itself occupies
EXTRA_BAND_MARGIN = 0.08  # fraction of the width, for the last clone's extra bands
MAX_ZOOM_OUT = 3  # times the range that the visible clones cover
MAX_LISTED_BANDS = 12  # in a tooltip


class ConsensusData(NamedTuple):
    """A contig's consensus, and which of its clones are listed."""

    map: Map
    group: int
    consensus: "ConsensusMap"
    listed: IntArray  # indices into the group's rows

    @property
    def rows(self) -> IntArray:
        return self.map.rows(self.group)[self.listed]


class ConsensusView(BandsView):
    name, title = "consensus", "Consensus"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.data: ConsensusData | None = None
        self.fits: list[BandFit] = []
        self._rows: IntArray = NO_ROWS  # of the visible lanes
        self._span = 0, 0.0
        self.lanes = LanePlot(LANE_PITCH, HEADER_LANES)
        self._summary = ElidedLabel(role="muted")
        self.hide_buried = QCheckBox("Hide buried clones")
        self.hide_buried.setToolTip(
            format_tooltip("A clone is buried if nine tenths of it lie in another.")
        )
        self.controls.addWidget(self.hide_buried)
        self.controls.addWidget(self._summary, 1)
        self.body.addWidget(self.lanes)
        self.enable_context_menu(self.lanes.plot)
        self.hide_buried.clicked.connect(self.refresh_content)
        self.lanes.page_changed.connect(self._show_page)
        self.lanes.axes.set_paint_callback(self._paint_lanes)
        self.lanes.axes.tooltip_callback = self._get_tooltip
        self.lanes.axes.clicked.connect(self._select_clone)

    def refresh_content(self) -> None:
        analyzer, map, group = self._analyzer, self.session.map, self.session.group
        hide, datasets = self.hide_buried.isChecked(), self.session.project.datasets_of(map)
        if group is None:
            self.show_placeholder("This map has no contigs.")
            return

        def load_consensus(_: Job) -> ConsensusData:
            consensus = analyzer.get_group_scores(map, group).detail
            if not len(consensus.position):
                raise WorkbenchError("The clones of this contig have no bands to agree on.")
            listed = np.arange(len(map.rows(group)))
            if hide:
                items = map.placements.item[map.rows(group)]
                listed = listed[bury_clones(map, datasets, group)[items] == UNBURIED]
            return ConsensusData(map, group, consensus, listed)

        self.submit_task(load_consensus, self._show_consensus)

    def _show_consensus(self, data: ConsensusData) -> None:
        self.data = data
        rows = data.rows
        selected = np.flatnonzero(np.isin(rows, self.session.rows))
        visible = selected[(selected >= self.lanes.page.start) & (selected < self.lanes.page.stop)]
        self.lanes.set_count(len(rows), next(iter([*visible, *selected[:1]]), None))
        colours, clone_count = theme.get_colours(), len(data.map.rows(data.group))
        keys = [
            LegendEntry("matched", colours.good),
            LegendEntry("missing", colours.warning),
            LegendEntry("extra (no place in the consensus)", colours.bad, "dot"),
        ]
        self.lanes.axes.set_legend(keys, data.map.groups[data.group].name)
        self.lanes.axes.set_labels("Consensus bands, from left to right", "")
        hidden = f", {clone_count - len(rows):,} of them buried" * (clone_count > len(rows))
        self._summary.set_full_text(
            f"{format_count(len(data.consensus.position), 'consensus band')} from "
            f"{format_count(clone_count, 'clone')}{hidden}. "
            "A consensus band's height is the share of clones that show it."
        )
        self._show_page()

    def _show_page(self) -> None:
        if not (data := self.data):
            return
        map, group, consensus, listed = data
        rows = data.rows[self.lanes.page]
        self.fits = [
            compute_band_fit(map, group, consensus, member) for member in listed[self.lanes.page]
        ]
        lanes = [-0.5 - HEADER_LANES / 2, *range(len(rows))]
        self.lanes.set_labels("left", lanes, ["Consensus", *map.names(rows)])
        notes = [f"{len(fit.matched)} / {len(fit.missing)} / {len(fit.extra)}" for fit in self.fits]
        self.lanes.set_labels("right", lanes, ["matched / missing / extra", *notes])
        columns = np.concatenate([NO_ROWS, *(part for fit in self.fits for part in fit[:2])])
        first, last = (columns.min(), columns.max()) if len(columns) else (0, 0)
        span = first, last + 2 + EXTRA_BAND_MARGIN * (last - first)
        if span != self._span or not np.array_equal(rows, self._rows):
            self.lanes.axes.setLimits(maxXRange=MAX_ZOOM_OUT * (span[1] - span[0]))
            self.lanes.axes.set_default_range(
                span, (-0.5 - HEADER_LANES, max(len(rows), 6) - 0.5), 0
            )
        self._rows = rows
        self._span = span
        self.lanes.axes.request_repaint()

    def _paint_lanes(self, painter: QPainter, frame: PlotFrame) -> None:
        """Paint consensus band k, counted from 0, at x = k + 1."""
        if not (data := self.data):
            return
        colours, consensus = theme.get_colours(), data.consensus
        width = max(round(0.7 * (frame.to_pixel_x(1) - frame.to_pixel_x(0))), 1)

        def paint_bands(
            columns: IntArray, top: FloatArray | float, bottom: float, colour: str
        ) -> None:
            left = np.rint(frame.to_pixel_x(columns + 1) - width / 2)
            painting.draw_boxes(painter, (left, top, left + width, bottom), colour)

        visible = np.arange(
            max(int(frame.left) - 1, 0), min(int(frame.right), len(consensus.depth))
        )
        fraction = consensus.support[visible] / np.maximum(consensus.depth[visible], 1)
        paint_bands(
            visible,
            frame.to_pixel_y(-0.75 - fraction * (HEADER_LANES - 0.4)),
            frame.to_pixel_y(-0.75),
            colours.muted,
        )
        for lane, (row, fit) in enumerate(zip(self._rows, self.fits, strict=True)):
            top, bottom = np.rint(
                frame.to_pixel_y(lane + np.array([-LANE_HALF_HEIGHT, LANE_HALF_HEIGHT]))
            )
            if row in self.session.rows:
                painting.draw_boxes(
                    painter, (0, top - 2, frame.width, bottom + 2), colours.highlight
                )
            paint_bands(fit.matched, top, bottom, colours.good)
            paint_bands(fit.missing, top + (bottom - top) // 2, bottom, colours.warning)
            right = frame.to_pixel_x(
                np.append(fit.matched, fit.missing).max(initial=self._span[0]) + 1.5
            )
            x = right + 6 + 5 * np.arange(len(fit.extra))
            painting.draw_dots(
                painter, frame, x, np.full(len(x), frame.to_pixel_y(lane)), colours.bad, 4
            )

    def _get_tooltip(self, point: QPointF) -> str:
        if not (data := self.data):
            return ""
        consensus, library = data.consensus, self._analyzer.library
        column = int(np.clip(round(point.x()) - 1, 0, len(consensus.position) - 1))
        value = format_band_value(library, consensus.value[column], consensus.channel[column])
        support_text = f"{consensus.support[column]} of {consensus.depth[column]} clones"
        summary = f"Consensus band {value}: in {support_text}"
        if (lane := get_lane_at(point.y(), len(self._rows))) is None:
            return summary
        fit, (name,) = self.fits[lane], data.map.names(self._rows[lane : lane + 1])
        if column in fit.missing:
            return f"{summary}\nMissing from {name}"
        if column in fit.matched:
            return (
                f"{summary}\nIn {name}: {format_band(library, fit.bands[fit.matched == column][0])}"
            )
        extra = [format_band(library, band) for band in fit.extra[:MAX_LISTED_BANDS]]
        ellipsis = "…" * (len(fit.extra) > MAX_LISTED_BANDS)
        return f"{name}\nExtra bands: {'; '.join(extra) or 'none'}{ellipsis}"

    def _select_clone(self, point: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        if (lane := get_lane_at(point.y(), len(self._rows))) is not None:
            self.session.pick_rows(int(self._rows[lane]), modifiers)

    def get_table(self) -> Columns | None:
        data = self.data
        return data and create_fit_table(data.map, data.group, data.consensus)
