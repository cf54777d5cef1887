"""Graphical genotypes: each individual's calls along a linkage group, raw or corrected."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from ui.methods.markers.base import NO_GROUP_MESSAGE, get_marker_analyzer, has_genotypes
from ui.session import Session
from ui.views.base import View
from ui.widgets import painting, theme
from ui.widgets.cell_axis import CellAxis, find_cell
from ui.widgets.controls import ChoiceBox, ElidedLabel
from ui.widgets.legend import LegendEntry
from ui.widgets.painting import PlotFrame
from ui.widgets.plot import Plot
from workbench.methods.markers.datasets import CALL_LETTERS, MISSING, NOT_A, NOT_B, A, B, H

if TYPE_CHECKING:
    from workbench.methods.markers.review.graphical_genotypes import GraphicalGenotypes

CALLED, CORRECTED = "As called", "Corrected"
ALL_INDIVIDUALS, RECOMBINANTS = "All individuals", "Those with a crossover here"
ERROR_CODE = 7  # unused as a call, since no call allows all three genotypes
CALL_LABELS = {A: "A", H: "H", B: "B", NOT_B: "not B", NOT_A: "not A", MISSING: "missing"}
MAX_TAGS = 6  # selected markers that get a name label; more would overlap


def _get_call_colours() -> dict[int, QColor]:
    colours = theme.get_colours()
    codominant = {
        A: colours.get_series_colour(4),
        H: colours.get_series_colour(2),
        B: colours.get_series_colour(1),
        ERROR_CODE: colours.foreground,
    }
    dominant = {
        NOT_B: theme.with_opacity(colours.get_series_colour(0), 0.9),
        NOT_A: theme.with_opacity(colours.get_series_colour(3), 0.9),
    }
    return {call: QColor(colour) for call, colour in codominant.items()} | dominant


class GenotypeView(View):
    name, title = "genotypes", "Genotypes"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.genotypes: GraphicalGenotypes | None = None
        self._selected_by_click = False
        self._marker_axis = CellAxis("bottom")
        self._individual_axis = CellAxis("left")
        self.plot = Plot(axisItems={"bottom": self._marker_axis, "left": self._individual_axis})
        self.mode_choice = ChoiceBox(self._update_legend, [CALLED, CORRECTED])
        self.individuals_choice = ChoiceBox(self.refresh_content, [ALL_INDIVIDUALS, RECOMBINANTS])
        axes = self.add_plot(
            self.plot, self._paint_genotypes, self._describe_cell, self._select_marker
        )
        axes.invertY()
        advice = ElidedLabel("In a sound order, each row changes colour seldom.", "muted")
        self.controls.addWidget(self.mode_choice)
        self.controls.addWidget(self.individuals_choice)
        self.controls.addWidget(advice, 1)

    @classmethod
    def supports_map(cls, session: Session) -> bool:
        return has_genotypes(session)

    def refresh_content(self) -> None:
        session = self.session
        clicked = self._selected_by_click
        self._selected_by_click = False
        map = session.map
        group = session.group
        rows = session.rows
        analyzer = get_marker_analyzer(session)
        only_recombinants = self.individuals_choice.currentText() == RECOMBINANTS
        if group is None:
            self.show_placeholder(NO_GROUP_MESSAGE)
        elif clicked:
            self.plot.axes.request_repaint()
        else:
            self.submit_task(
                lambda _: analyzer.build_graphical_genotypes(map, group, rows, only_recombinants),
                self._show_genotypes,
            )

    def _show_genotypes(self, genotypes: "GraphicalGenotypes") -> None:
        self.genotypes, analysis, axes = genotypes, genotypes.analysis, self.plot.axes
        if not len(genotypes.individuals):
            self.show_placeholder("No individual has a crossover here.")
            return
        names = genotypes.get_row_names()
        cm = analysis.cm[analysis.loci]
        self._marker_axis.show_names(len(cm), lambda column: f"{cm[column]:.1f}")
        self._individual_axis.show_names(len(names), names.__getitem__)
        axes.set_labels("Markers in map order, with their cM", "")
        axes.set_default_range(genotypes.initial_columns, (0, len(names)), 0)
        self._update_legend()

    def _update_legend(self) -> None:
        if not self.genotypes:
            return
        raw, call_colours = self.mode_choice.currentText() == CALLED, _get_call_colours()
        keys = [
            LegendEntry(CALL_LABELS[call], call_colours[call])
            for call in self.genotypes.list_call_types(raw)
        ]
        if raw:
            keys += [
                LegendEntry("likely error", call_colours[ERROR_CODE]),
                LegendEntry("missing", theme.get_colours().border, "outline"),
            ]
        self.plot.axes.set_legend(keys, self.genotypes.title)
        self.plot.axes.request_repaint()

    def _paint_genotypes(self, painter: QPainter, frame: PlotFrame) -> None:
        if not (genotypes := self.genotypes):
            return
        markers, colours = genotypes.analysis.markers, theme.get_colours()
        left, right = np.clip([frame.left, frame.right + 1], 0, len(markers)).astype(int)
        if right <= left or not len(genotypes.individuals):
            return
        count = min(right - left, int(frame.width))
        columns = left + np.arange(count) * (right - left) // count
        cells = genotypes.get_corrected_calls(columns)
        if self.mode_choice.currentText() == CALLED:
            calls = genotypes.get_raw_calls(columns)
            cells = np.where((calls != MISSING) & (calls & cells == 0), ERROR_CODE, calls)
        palette = np.zeros((8, 4), np.uint8)
        for call, colour in _get_call_colours().items():
            palette[call] = colour.red(), colour.green(), colour.blue(), colour.alpha()
        corners = (
            QPointF(frame.to_pixel_x(left), frame.to_pixel_y(0)),
            QPointF(frame.to_pixel_x(right), frame.to_pixel_y(cells.shape[1])),
        )
        painting.draw_image(painter, QRectF(*corners), palette[cells.T])
        selected = left + np.flatnonzero(np.isin(markers[left:right], self.session.rows))
        if len(selected):
            runs = np.split(selected, np.flatnonzero(np.diff(selected) > 1)[:200] + 1)
            starts, ends = np.array([(run[0], run[-1] + 1) for run in runs]).T
            outline = frame.to_pixel_x(starts), 1, frame.to_pixel_x(ends), frame.height - 1
            painting.draw_boxes(
                painter, outline, None, painting.create_pen(colours.foreground, 1.5)
            )
            tagged = selected[:MAX_TAGS]
            names = genotypes.context.data.names[markers[tagged]].tolist()
            widths = np.array([painter.fontMetrics().horizontalAdvance(n) + 8 for n in names])
            x, beside = frame.to_pixel_x(tagged) + 2, frame.to_pixel_x(tagged + 1) + 2
            beside = np.where(beside + widths > frame.width, x - 2 - widths, beside)
            x = np.where(widths <= frame.to_pixel_x(1) - frame.to_pixel_x(0), x, beside)
            painting.draw_labels(painter, frame, x, np.full(len(tagged), 9), names)

    def _find_cell(self, point: QPointF) -> tuple[int, int] | None:
        return find_cell(point, (self._individual_axis.cell_count, self._marker_axis.cell_count))

    def _describe_cell(self, point: QPointF) -> str:
        if not (cell := self._find_cell(point)) or not (genotypes := self.genotypes):
            return ""
        column, row, data = np.array(cell[1:]), cell[0], genotypes.context.data
        call = genotypes.get_raw_calls(column)[0, row]
        corrected = genotypes.get_corrected_calls(column)[0, row]
        lod = genotypes.compute_error_lods(column)[0, row]
        return (
            f"{data.names[genotypes.analysis.markers[cell[1]]]} in "
            f"{genotypes.get_row_names()[row]}\n"
            f"Called: {CALL_LABELS[call]}. Likeliest: {CALL_LETTERS[corrected]}."
            + (f"\nError LOD {lod:.1f}" if lod > 0 else "")
        )

    def _select_marker(self, point: QPointF) -> None:
        if (cell := self._find_cell(point)) and self.genotypes:
            self._selected_by_click = True  # keep the user's zoom
            self.session.select_rows(self.genotypes.analysis.markers[[cell[1]]])
