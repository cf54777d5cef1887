"""Flawed clones by plate and well, where a bad pipette tip or a spill shows as a pattern."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from ui.methods.clones.base import BandsView
from ui.methods.clones.lane_plot import get_lane_at
from ui.session import Session, SessionChange
from ui.widgets import painting, theme
from ui.widgets.background import LatestTaskRunner
from ui.widgets.controls import ChoiceBox, create_label, create_splitter
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from ui.widgets.table import TableWidget
from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
    IntArray,
    TextArray,
)
from workbench.core.charts import Columns
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import format_count
from workbench.maps.model import Map
from workbench.methods.clones.library.plates import (
    NO_PLATE,
    Wells,
    count_flaws_by_plate,
    format_well,
    parse_wells,
)

FLAWS, BANDS, ALL_PLATES = "Flaws on one plate", "Bands on one plate", "Flaws over all plates"
# Each flaw's letter, and its index among the theme's colours.
MARKS = {
    "chimeric": ("X", 3),
    "contaminated": ("C", 1),
    "failed": ("F", 5),
    "off scale": ("O", 0),
    "questionable": ("Q", 4),
    "shifted": ("S", 2),
}
OTHER_MARK = "?", 6
HINT = "Click a well to select its clone. Flaws in a line or a patch point to the bench."


class PlateData(NamedTuple):
    map: Map
    wells: Wells
    flaws: TextArray  # per clone
    band_counts: IntArray
    median_band_count: float
    table: Columns  # one row per plate
    flagged_by_well: IntArray  # over all plates
    clones_by_well: IntArray


def summarize_plates(map: Map, wells: Wells, band_counts: IntArray) -> PlateData:
    if not len(wells.plate_names):
        raise WorkbenchError("The clones' names tell no plate and well, as b0297K22 would.")
    flaws = map.placements.flaw[map.best_rows]
    median_count, table = float(np.median(band_counts)), count_flaws_by_plate(wells, flaws)
    by_well = wells.count_by_well(flaws != ""), wells.count_by_well(np.ones(len(flaws), bool))
    return PlateData(map, wells, flaws, band_counts, median_count, table, *by_well)


class PlateView(BandsView):
    name, title = "plates", "Plates"
    observed_changes = SessionChange.EDIT | SessionChange.SELECTION

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.plates: PlateData | None = None
        self.plate = 0
        self._grid: IntArray = np.empty((0, 0), np.int64)
        self.mode = ChoiceBox(self._show_plate, [FLAWS, BANDS, ALL_PLATES])
        self.plot = Plot()
        self.list = TableWidget()
        self.reason = create_label(role="caption", wrap=True)
        self._explanation_runner = LatestTaskRunner(self, session.failed.emit)
        self.controls.addWidget(self.mode)
        self.controls.addWidget(self.reason, 1)
        self.reason.setProperty("role", "muted")
        self.body.addWidget(create_splitter(self.plot, self.list, 0.53))
        axes = self.plot.axes
        axes.invertY()
        axes.setMouseEnabled(False, False)
        for side in ("left", "bottom"):
            axes.getAxis(side).setStyle(tickLength=0, textFillLimits=[])
        axes.set_paint_callback(self._paint_plate)
        axes.tooltip_callback = self._get_tooltip
        axes.clicked.connect(self._select_well)
        self.list.rows_selected.connect(self._choose_plate)
        self.enable_context_menu(self.plot)

    def refresh_content(self) -> None:
        map, analyzer = self.session.map, self._analyzer
        if SessionChange.MAP in self.pending_changes:
            self.plates = None
        cached_wells = self.plates and self.plates.wells

        def load_plates(_: Job) -> PlateData:
            return summarize_plates(
                map, cached_wells or parse_wells(map.items), analyzer.library.band_counts
            )

        if self.pending_changes & (SessionChange.MAP | SessionChange.EDIT):
            self.submit_task(load_plates, self._show_plates)
        else:
            self._follow_selection()

    def _show_plates(self, plates: PlateData) -> None:
        if not self.plates:
            self.plate = int(plates.table["flagged"].argmax())
        self.plates = plates
        self.list.show_columns(plates.table)
        self._follow_selection()

    def _follow_selection(self) -> None:
        if not (plates := self.plates):
            return
        items, analyzer = self.session.selected_items, self._analyzer
        on_plates = plates.wells.plate[items]
        if self.plate not in on_plates:
            self.plate = int(next(iter(on_plates[on_plates != NO_PLATE]), self.plate))
        self.list.highlight_rows([self.plate])
        self._show_plate()
        self._explanation_runner.cancel_task()
        self.reason.setText(HINT)
        if len(items) == 1 and plates.flaws[item := int(items[0])]:
            prefix = f"{plates.map.items[item]} is flagged as {plates.flaws[item]}. "
            explain = partial(analyzer.explain_flaw, item)
            self._explanation_runner.submit_task(lambda _: prefix + explain(), self.reason.setText)

    def _choose_plate(self, rows: IntArray) -> None:
        if len(rows):
            self.plate = int(rows[0])
            if self.mode.currentText() == ALL_PLATES:
                self.mode.setCurrentText(FLAWS)
            self._show_plate()

    def _show_plate(self) -> None:
        if not (plates := self.plates):
            return
        axes, (rows, columns) = self.plot.axes, plates.wells.shape
        self._grid = plates.wells.get_plate_grid(self.plate, preferred=plates.flaws != "")
        axes.getAxis("left").setTicks([[(row, format_well(row, 0)[0]) for row in range(rows)]])
        axes.getAxis("bottom").setTicks([[(n, str(n + 1)) for n in range(columns)]])
        axes.set_default_range((-0.5, columns - 0.5), (-0.5, rows - 0.5), 0)
        title, mode = f"Plate {plates.wells.plate_names[self.plate]}", self.mode.currentText()
        if mode == FLAWS:
            flaws = sorted(set(plates.flaws[self._grid[self._grid >= 0]].tolist()) - {""})
            marks = {flaw: MARKS.get(flaw, OTHER_MARK) for flaw in flaws}
            keys = [
                LegendEntry(f"{mark[0]} {flaw}", theme.get_colours().get_series_colour(mark[1]))
                for flaw, mark in marks.items()
            ]
            axes.set_legend([LegendEntry("sound", theme.get_colours().border), *keys], title)
        else:
            unit = "bands" if mode == BANDS else "flagged clones"
            max_label = f"{self._get_well_values()[1]:,.0f} {unit}"
            keys = [LegendEntry("0", shape="none"), LegendEntry(max_label, shape="ramp")]
            axes.set_legend(keys, title if mode == BANDS else "All plates")
        axes.request_repaint()

    def _get_well_values(self) -> tuple[FloatArray, float]:
        """Return the values by which wells are shaded, and the top of the scale."""
        assert self.plates
        if self.mode.currentText() == BANDS:
            counts = np.where(self._grid >= 0, self.plates.band_counts[self._grid], np.nan)
            return counts, max(2 * self.plates.median_band_count, 1)
        flagged = self.plates.flagged_by_well
        return np.where(self.plates.clones_by_well > 0, flagged, np.nan), max(flagged.max(), 1)

    def _paint_plate(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (plates := self.plates):
            return
        colours, mode = theme.get_colours(), self.mode.currentText()
        row, column = np.indices(self._grid.shape)
        corners = np.rint(
            [
                frame.to_pixel_x(column - 0.5),
                frame.to_pixel_y(row - 0.5),
                frame.to_pixel_x(column + 0.5),
                frame.to_pixel_y(row + 0.5),
            ]
        )
        filled = self._grid >= 0
        painting.draw_boxes(painter, (0, 0, frame.width, frame.height), colours.panel)
        if mode == FLAWS:
            painting.draw_boxes(painter, tuple(corners[:, filled]), colours.border)
            for well in zip(*np.nonzero(filled & (plates.flaws[self._grid] != "")), strict=True):
                letter, colour = MARKS.get(plates.flaws[self._grid[well]], OTHER_MARK)
                painting.draw_boxes(
                    painter, tuple(corners[:, *well]), colours.get_series_colour(colour)
                )
                painting.draw_text(
                    painter,
                    frame.to_pixel_x(well[1]),
                    frame.to_pixel_y(well[0]),
                    letter,
                    "black",
                    0.5,
                )
        else:
            values, top = self._get_well_values()
            bounds = QRectF(0, 0, frame.width, frame.height)
            painting.draw_image(painter, bounds, colours.to_rgba(values / top))
        painting.draw_boxes(
            painter, tuple(corners.reshape(4, -1)), None, painting.create_pen(colours.background)
        )
        if mode != ALL_PLATES:
            selected = corners[:, np.isin(self._grid, self.session.selected_items)]
            painting.draw_boxes(
                painter, tuple(selected), None, painting.create_pen(colours.foreground, 2)
            )

    def _get_well_at(self, point: QPointF) -> tuple[int, int] | None:
        row, column = map(get_lane_at, (point.y(), point.x()), self._grid.shape)
        return None if row is None or column is None else (row, column)

    def _get_tooltip(self, point: QPointF) -> str:
        if not (plates := self.plates) or not (well := self._get_well_at(point)):
            return ""
        if self.mode.currentText() == ALL_PLATES:
            clones = format_count(plates.clones_by_well[well], "clone")
            return f"{format_well(*well)}: {plates.flagged_by_well[well]:,} of {clones} flagged"
        if (item := self._grid[well]) < 0:
            return f"{format_well(*well)}: no clone"
        bands = format_count(plates.band_counts[item], "band")
        return f"{plates.map.items[item]}: {bands}, {plates.flaws[item] or 'sound'}"

    def _select_well(self, point: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        if not (plates := self.plates) or not (well := self._get_well_at(point)):
            return
        if self.mode.currentText() == ALL_PLATES:
            wells = plates.wells
            in_well = (wells.plate != NO_PLATE) & (wells.row == well[0]) & (wells.column == well[1])
            self.session.select_items(np.flatnonzero(in_well & (plates.flaws != "")))
        elif self._grid[well] >= 0:
            self.session.pick_rows(int(plates.map.best_rows[self._grid[well]]), modifiers)
